//! Answers `search_docs`, `read_docs`, `query_docs` and `submit_docs_feedback`.
//!
//! They show only the tools that the caller may run, and the guides that they may read.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::BoxFuture;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

use super::suggest;
use crate::backend::{BuiltInHandler, BuiltInRequest};
use crate::catalog::CatalogView;
use crate::diagnostic::nearest;
use crate::store::{Feedback, Store};
use crate::text;
use crate::tool::{Answer, Content, Continuation, Failure, FailureCode, Issue};

const RESULTS_PER_PAGE: usize = 10;
const MAX_SEARCH_PAGES: usize = 100;
/// A longer page of the docs is read in several calls.
const PART_BYTES: usize = 12_000;
const MAX_MATCHES: usize = 50;
const EXCERPT_BYTES: usize = 300;
const MAX_PATTERN_BYTES: usize = 200;
const MAX_COMPILED_PATTERN_BYTES: usize = 256 << 10;
const MAX_FEEDBACK_CHARS: usize = 2000;

/// The docs as one caller sees them.
pub struct DocsHandler<'a> {
    pub view: CatalogView<'a>,
    pub store: &'a Arc<Store>,
}

impl BuiltInHandler for DocsHandler<'_> {
    fn answer(&self, request: BuiltInRequest) -> BoxFuture<'_, Result<Answer, Failure>> {
        Box::pin(async move {
            match request {
                BuiltInRequest::SearchDocs { query, page } => {
                    self.view.wait_for_indexes().await;
                    Ok(self.search(&query, page))
                }
                BuiltInRequest::ReadDocs { page, path, offset } => self.read(&page, path.as_deref(), offset),
                BuiltInRequest::QueryDocs { pattern, page } => self.query(&pattern, page.as_deref()),
                BuiltInRequest::SubmitFeedback { feedback, page } => {
                    self.store_feedback(feedback, page.as_deref()).await
                }
            }
        })
    }
}

impl<'a> DocsHandler<'a> {
    fn search(&self, query: &str, page: usize) -> Answer {
        let view = self.view;
        let page = page.clamp(1, MAX_SEARCH_PAGES + 1);
        let skipped = (page - 1) * RESULTS_PER_PAGE;
        // One more than the page holds shows whether there is another page.
        let wanted = page * RESULTS_PER_PAGE + 1;
        // With no words to rank by, everything comes in the order of its name.
        let has_words = query.contains(char::is_alphanumeric);
        let tools = if has_words { view.search(query, wanted) } else { view.tools().take(wanted).collect() };
        let guides = if has_words { view.search_guides(query, wanted) } else { view.guides().take(wanted).collect() };

        let tools_on_page = tools.iter().skip(skipped).take(RESULTS_PER_PAGE);
        let guides_on_page = guides.iter().skip(skipped).take(RESULTS_PER_PAGE);
        let shown_tools = tools_on_page.map(|listed| json!({"name": listed.name, "summary": listed.tool.summary}));
        let shown_guides = guides_on_page.map(|(name, guide)| json!({"name": name, "summary": guide.title}));
        let mut found = json!({"operations": Value::from_iter(shown_tools), "guides": Value::from_iter(shown_guides)});
        if tools.len().max(guides.len()) == wanted && page < MAX_SEARCH_PAGES {
            found["next_page"] = (page + 1).into();
        }
        json_answer(&found)
    }

    fn read(&self, page: &str, path: Option<&str>, offset: usize) -> Result<Answer, Failure> {
        let whole = self.page_text(page, path)?;
        let start = whole.floor_char_boundary(offset);
        let mut part = &whole[start..whole.floor_char_boundary(start + PART_BYTES)];
        if start + part.len() == whole.len() {
            return Ok(Answer::of(Content::Text(part.into())));
        }
        if let Some(line_end) = part.rfind('\n')
            && line_end > PART_BYTES / 2
        {
            part = &part[..=line_end];
        }
        let mut arguments = json!({"page": page, "offset": start + part.len()});
        if let Some(path) = path {
            arguments["path"] = path.into();
        }
        let mut answer = Answer::of(Content::Text(part.into()));
        answer.continuation = Some(Continuation::RestOfDocument { total_bytes: whole.len(), arguments });
        Ok(answer)
    }

    /// Returns the whole page of the tool, the guide or the named type that is called `page`.
    fn page_text(&self, page: &str, path: Option<&str>) -> Result<Cow<'a, str>, Failure> {
        if let Some(listed) = self.view.find_allowed(page) {
            let path = path.filter(|path| !path.is_empty());
            let backend_section = listed.backend().docs_section().unwrap_or_default();
            return Ok(listed.tool.contract(listed.name, path, &backend_section)?.into());
        }
        if let Some((_, guide)) = self.view.guides().find(|(name, _)| name == page) {
            return Ok(Cow::from(&*guide.text));
        }
        for listed in self.view.tools() {
            // Where two APIs have a type of one name, the prefix that their tools have tells them apart.
            let prefix = listed.name.strip_suffix(&listed.tool.name).unwrap_or_default();
            let type_name = page.strip_prefix(prefix).unwrap_or(page);
            if let Some(text) = listed.backend().type_page(type_name, listed.tool) {
                return Ok(text.into());
            }
        }
        Err(self.no_such_page(page))
    }

    fn no_such_page(&self, page: &str) -> Failure {
        if self.view.is_disabled(page) {
            return suggest::not_enabled("page");
        }
        let guides: Vec<_> = self.view.guides().map(|(name, _)| name).collect();
        let nearest_page = match nearest(page, guides.iter().map(String::as_str)) {
            Some(guide) => Some(guide.to_owned()),
            None => suggest::nearest_tool(page, self.view),
        };
        suggest::no_such_name("page", page, nearest_page.as_deref(), self.view)
    }

    fn query(&self, pattern: &str, page: Option<&str>) -> Result<Answer, Failure> {
        let regex = compile_pattern(pattern)?;
        if let Some(page) = page
            && !self.view.guides().any(|(name, _)| name == page)
        {
            return Err(self.no_such_page(page));
        }
        let mut matches = Vec::new();
        for (name, guide) in self.view.guides() {
            if page.is_none_or(|page| page == name) {
                find_matches(&regex, &name, &guide.text, &mut matches);
            }
        }
        let has_more = matches.len() > MAX_MATCHES;
        matches.truncate(MAX_MATCHES);
        let mut answer = json_answer(&json!({"matches": matches}));
        if has_more {
            let note = format!("Only the first {MAX_MATCHES} matches are shown. Narrow the pattern, or give `page`.");
            answer.notes.push(note);
        }
        Ok(answer)
    }

    async fn store_feedback(&self, text: String, page: Option<&str>) -> Result<Answer, Failure> {
        if text.trim().is_empty() || text.chars().count() > MAX_FEEDBACK_CHARS {
            let expected = format!("up to {MAX_FEEDBACK_CHARS} characters");
            return Err(Issue::new("feedback", "it is empty or too long", expected).into());
        }
        let feedback = Feedback {
            at: SystemTime::now(),
            api: self.api_for_feedback(page).into(),
            caller: self.view.caller.id.clone(),
            org: self.view.caller.org.clone(),
            page: page.map(|page| text::shorten(page, 200).into()),
            text,
        };
        tracing::info!(
            api = feedback.api,
            caller = feedback.caller,
            page = feedback.page,
            feedback = feedback.text,
            "an agent sent feedback on the docs"
        );
        if !self.store.add_feedback(feedback).await {
            return Err(Failure::new(
                FailureCode::Unavailable,
                "The feedback could not be stored.",
                "Go on without it.",
            ));
        }
        Ok(json_answer(&json!({"stored": true})))
    }

    /// Returns the API that the page belongs to if that takes feedback, and else the first API that does.
    fn api_for_feedback(&self, page: Option<&str>) -> &'a str {
        let owner = page.and_then(|page| match self.view.find_allowed(page) {
            Some(listed) => Some(listed.api.name.as_str()),
            None => page.split('/').next(),
        });
        let takers = self.view.documented_apis().filter(|api| api.table.takes_feedback);
        let names: Vec<_> = takers.map(|api| api.name.as_str()).collect();
        let chosen = names.iter().find(|name| Some(**name) == owner).or(names.first());
        chosen.copied().unwrap_or_default()
    }
}

fn json_answer(value: &Value) -> Answer {
    Answer::of(Content::Json(value.to_string()))
}

/// The regex crate takes time linear in the text, so only the pattern's size needs a limit.
fn compile_pattern(pattern: &str) -> Result<Regex, Issue> {
    let expected = format!("a regular expression of up to {MAX_PATTERN_BYTES} characters, without lookaround");
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(Issue::new("pattern", "it is too long", expected));
    }
    let compiled = RegexBuilder::new(pattern).case_insensitive(true).size_limit(MAX_COMPILED_PATTERN_BYTES).build();
    compiled.map_err(|error| Issue::new("pattern", error.to_string(), expected))
}

/// Adds the matching lines of one guide, until there is one more than can be shown.
fn find_matches(regex: &Regex, page: &str, text: &str, matches: &mut Vec<Value>) {
    let mut offset = 0;
    for (index, whole_line) in text.split_inclusive('\n').enumerate() {
        if matches.len() > MAX_MATCHES {
            return;
        }
        let line = whole_line.trim_end();
        if let Some(found) = regex.find(line) {
            let shown = excerpt(line, found.start());
            matches.push(json!({"page": page, "line": index + 1, "offset": offset, "text": shown}));
        }
        offset += whole_line.len();
    }
}

/// Returns the part of a line around a match, since in Markdown a line is often a whole paragraph.
fn excerpt(line: &str, match_start: usize) -> &str {
    let start = match_start.saturating_sub(EXCERPT_BYTES / 3).min(line.len().saturating_sub(EXCERPT_BYTES));
    &line[line.floor_char_boundary(start)..line.floor_char_boundary(start + EXCERPT_BYTES)]
}
