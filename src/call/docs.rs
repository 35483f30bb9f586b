//! `search_docs`, `read_docs`, `query_docs` and `submit_docs_feedback`. They show only what the caller may run or read.

use std::sync::Arc;

use regex::RegexBuilder;
use serde_json::{Value, json};

use super::Outcome;
use super::built_in::no_such;
use crate::catalog::CatalogView;
use crate::diagnostic::nearest;
use crate::store::{Feedback, Store};
use crate::text;
use crate::tool::{Content, Failure, FailureCode, Issue, ToolResult};

const PAGE_SIZE: usize = 10;
const MAX_PAGES: usize = 100;
const PART_BYTES: usize = 12_000;
const MAX_MATCHES: usize = 50;
const EXCERPT_BYTES: usize = 300;
const MAX_PATTERN: usize = 200;
const MAX_FEEDBACK: usize = 2000;

pub fn search(view: CatalogView<'_>, query: &str, page: usize) -> ToolResult {
    let page = page.clamp(1, MAX_PAGES + 1);
    let (skipped, wanted) = ((page - 1) * PAGE_SIZE, page * PAGE_SIZE + 1);
    // With no words to rank by, everything comes in the order of its name.
    let (found, guides) = if query.contains(char::is_alphanumeric) {
        (view.search(query, wanted), view.search_guides(query, wanted))
    } else {
        (view.tools().take(wanted).collect(), view.guides().take(wanted).collect())
    };
    let has_more = found.len().max(guides.len()) == wanted && page < MAX_PAGES;
    let operations = found
        .iter()
        .skip(skipped)
        .take(PAGE_SIZE)
        .map(|listed| json!({"name": listed.name, "summary": listed.tool.summary}));
    let guides =
        guides.iter().skip(skipped).take(PAGE_SIZE).map(|(name, guide)| json!({"name": name, "summary": guide.title}));
    let mut answer = json!({"operations": operations.collect::<Value>(), "guides": guides.collect::<Value>()});
    if has_more {
        answer["next_page"] = (page + 1).into();
    }
    ToolResult::of(Content::Json(answer.to_string()))
}

pub fn read(view: CatalogView<'_>, page: &str, path: Option<&str>, offset: usize) -> Result<ToolResult, Failure> {
    let whole = match (view.find_allowed(page), view.guides().find(|(name, _)| name == page)) {
        (Some(listed), _) => listed.tool.contract(listed.name, path.filter(|path| !path.is_empty()))?.into(),
        (None, Some((_, guide))) => std::borrow::Cow::from(&*guide.text),
        (None, None) => named_type(view, page).ok_or_else(|| no_such_page(view, page))?.into(),
    };
    let start = whole.floor_char_boundary(offset);
    let part = &whole[start..whole.floor_char_boundary(start + PART_BYTES)];
    if start + part.len() == whole.len() {
        return Ok(ToolResult::of(Content::Text(part.into())));
    }
    let part = part.rfind('\n').filter(|end| *end > PART_BYTES / 2).map_or(part, |end| &part[..=end]);
    let mut next = json!({"page": page, "offset": start + part.len()});
    path.inspect(|path| next["path"] = (*path).into());
    let notes =
        vec![format!("This is part of {} bytes. For the rest, call again with these arguments: {next}", whole.len())];
    Ok(ToolResult { notes, ..ToolResult::of(Content::Text(part.into())) })
}

/// Where two APIs have a type of one name, the prefix that their tools have tells them apart.
fn named_type(view: CatalogView<'_>, page: &str) -> Option<String> {
    view.tools().find_map(|listed| {
        let prefix = listed.name.strip_suffix(&listed.tool.name).unwrap_or_default();
        listed.tool.named_type(page.strip_prefix(prefix).unwrap_or(page))
    })
}

fn no_such_page(view: CatalogView<'_>, page: &str) -> Failure {
    let guides: Vec<_> = view.guides().map(|(name, _)| name).collect();
    let near = match (nearest(page, guides.iter().map(String::as_str)), super::unknown(view, page)) {
        (Some(guide), _) => Some(guide.into()),
        (None, Outcome::Unknown(operation)) => operation,
        _ => None,
    };
    no_such("page", page, near.as_deref(), view)
}

/// The regex crate takes time linear in the text, whatever the pattern.
pub fn grep(view: CatalogView<'_>, pattern: &str, page: Option<&str>) -> Result<ToolResult, Failure> {
    let refuse = |problem: String| {
        Issue::new(
            "pattern",
            problem,
            format!("a regular expression of up to {MAX_PATTERN} characters, without lookaround"),
        )
    };
    if pattern.len() > MAX_PATTERN {
        return Err(refuse("it is too long".into()).into());
    }
    let regex = RegexBuilder::new(pattern)
        .case_insensitive(true)
        .size_limit(256 << 10)
        .build()
        .map_err(|error| refuse(error.to_string()))?;
    if let Some(page) = page.filter(|page| view.guides().all(|(name, _)| name != *page)) {
        return Err(no_such_page(view, page));
    }
    let mut matches = Vec::new();
    for (name, guide) in view.guides().filter(|(name, _)| page.is_none_or(|page| page == name)) {
        let lines = guide
            .text
            .split_inclusive('\n')
            .scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line.trim_end())));
        let found = lines.zip(1..).filter_map(|((offset, line), number): (_, usize)| {
            let shown = excerpt(line, regex.find(line)?.start());
            Some(json!({"page": name, "line": number, "offset": offset, "text": shown}))
        });
        matches.extend(found.take(MAX_MATCHES + 1 - matches.len()));
    }
    let notes = Vec::from_iter(
        (matches.len() > MAX_MATCHES)
            .then(|| format!("Only the first {MAX_MATCHES} matches are shown. Narrow the pattern, or give `page`.")),
    );
    matches.truncate(MAX_MATCHES);
    Ok(ToolResult { notes, ..ToolResult::of(Content::Json(json!({"matches": matches}).to_string())) })
}

/// The part of a line around the match that starts `at`. In Markdown a line is often a whole paragraph.
fn excerpt(line: &str, at: usize) -> &str {
    let start = at.saturating_sub(EXCERPT_BYTES / 3).min(line.len().saturating_sub(EXCERPT_BYTES));
    &line[line.floor_char_boundary(start)..line.floor_char_boundary(start + EXCERPT_BYTES)]
}

pub async fn feedback(
    view: CatalogView<'_>,
    store: &Arc<Store>,
    report: &str,
    page: Option<&str>,
) -> Result<ToolResult, Failure> {
    if report.trim().is_empty() || report.chars().count() > MAX_FEEDBACK {
        return Err(
            Issue::new("feedback", "it is empty or too long", format!("up to {MAX_FEEDBACK} characters")).into()
        );
    }
    let about = page.and_then(|page| match view.find_allowed(page) {
        Some(listed) => Some(listed.api.name.as_str()),
        None => page.split('/').next(),
    });
    let takers = || view.documented_apis().filter(|api| api.table.takes_feedback).map(|api| api.name.as_str());
    let api = takers().find(|api| Some(*api) == about).or_else(|| takers().next()).unwrap_or_default().into();
    let feedback = Feedback {
        api,
        caller: view.caller.id.clone(),
        org: view.caller.org.clone(),
        page: page.map(|page| text::shorten(page, 200).into()),
        text: report.into(),
    };
    tracing::info!(
        api = feedback.api,
        caller = feedback.caller,
        page = feedback.page,
        feedback = feedback.text,
        "an agent sent feedback on the docs"
    );
    match store.add_feedback(feedback).await {
        true => Ok(ToolResult::of(Content::Json(json!({"stored": true}).to_string()))),
        false => Err(Failure::new(FailureCode::Unavailable, "The feedback could not be stored.", "Go on without it.")),
    }
}
