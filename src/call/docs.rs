//! `search_docs`, `read_docs`, `query_docs` and `submit_docs_feedback`. They show only what the caller may run or read.

use std::sync::Arc;

use regex::RegexBuilder;
use serde_json::{Value, json};

use super::Outcome;
use super::built_in::no_such;
use crate::catalog::Surface;
use crate::store::{Feedback, Store};
use crate::text;
use crate::tool::{Content, Failure, FailureCode, Issue, ToolResult};

const PAGE_SIZE: usize = 10;
const MAX_PAGES: usize = 100;
const PART_BYTES: usize = 12_000;
const MAX_MATCHES: usize = 50;
const MAX_PATTERN: usize = 200;
const MAX_FEEDBACK: usize = 2000;

pub fn search(surface: Surface<'_>, query: &str, page: usize) -> ToolResult {
    let page = page.clamp(1, MAX_PAGES + 1);
    let (skipped, wanted) = ((page - 1) * PAGE_SIZE, page * PAGE_SIZE + 1);
    // With no words to rank by, the operations come in the order of their names.
    let found = if query.contains(char::is_alphanumeric) {
        surface.search(query, wanted)
    } else {
        surface.tools().take(wanted).collect()
    };
    let guides = surface.search_guides(query, wanted);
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

pub fn read(surface: Surface<'_>, page: &str, path: Option<&str>, offset: usize) -> Result<ToolResult, Failure> {
    let whole = match (surface.find_allowed(page), surface.guides().find(|(name, _)| name == page)) {
        (Some(listed), _) => listed.tool.contract(listed.name, path.filter(|path| !path.is_empty()))?.into(),
        (None, Some((_, guide))) => std::borrow::Cow::from(&*guide.text),
        (None, None) => {
            let near = if let Outcome::Unknown(near) = super::unknown(surface, page) { near } else { None };
            return Err(no_such("page", page, near.as_deref(), surface));
        }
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

/// The regex crate takes time linear in the text, whatever the pattern.
pub fn grep(surface: Surface<'_>, pattern: &str, page: Option<&str>) -> Result<ToolResult, Failure> {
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
    let mut matches = Vec::new();
    for (name, guide) in surface.guides().filter(|(name, _)| page.is_none_or(|page| page == name)) {
        let lines = guide
            .text
            .split_inclusive('\n')
            .scan(0, |offset, line| Some((std::mem::replace(offset, *offset + line.len()), line.trim_end())));
        let found =
            lines.enumerate().filter(|(_, (_, line))| regex.is_match(line)).take(MAX_MATCHES + 1 - matches.len());
        matches.extend(found.map(|(n, (offset, line))| json!({"page": name, "line": n + 1, "offset": offset, "text": text::shorten(line, 300)})));
    }
    let notes = Vec::from_iter(
        (matches.len() > MAX_MATCHES)
            .then(|| format!("Only the first {MAX_MATCHES} matches are shown. Narrow the pattern, or give `page`.")),
    );
    matches.truncate(MAX_MATCHES);
    Ok(ToolResult { notes, ..ToolResult::of(Content::Json(json!({"matches": matches}).to_string())) })
}

pub async fn feedback(
    surface: Surface<'_>,
    store: &Arc<Store>,
    report: &str,
    page: Option<&str>,
) -> Result<ToolResult, Failure> {
    if report.trim().is_empty() || report.chars().count() > MAX_FEEDBACK {
        return Err(
            Issue::new("feedback", "it is empty or too long", format!("up to {MAX_FEEDBACK} characters")).into()
        );
    }
    let about = page
        .and_then(|page| surface.find_allowed(page))
        .map(|listed| listed.api)
        .filter(|api| api.table.takes_feedback);
    let api = about
        .or_else(|| surface.documented_apis().find(|api| api.table.takes_feedback))
        .map(|api| api.name.clone())
        .unwrap_or_default();
    let feedback = Feedback {
        api,
        caller: surface.caller.id.clone(),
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
