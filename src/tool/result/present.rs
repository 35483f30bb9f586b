//! Makes an answer fit a model: keeps what was asked for, cuts what is still too long, and works out how to go on.
//!
//! Where a list was cut, going on to the API's next page would skip the rest of this one. So the next call asks for
//! the same page again, with `_skip` set to the number of items already shown.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::answer::{Answer, Content, PageHints};
use super::continuation::Continuation;
use super::cut::{self, Omission};
use super::paged_part::{PagedPart, main_list};
use super::paging::{NextPage, Page, Paging};
use super::paging_parameters::ArgumentChange;
use super::paths::Projection;
use crate::field_path;
use crate::json::{self, Node, Step, Tree};
use crate::text;
use crate::tool::arguments::CheckedArguments;
use crate::tool::signature::SKIP;

const MAX_OMISSION_NOTES: usize = 5;
const CUT_READ: &str = "To fit more, name only what you need in `fields`.";
const CUT_WRITE: &str = "The call succeeded, so do not repeat it. Use a read to see the rest.";

/// What a successful call gives the agent.
#[derive(Debug)]
pub struct ToolResult {
    pub blocks: Vec<Content>,
    pub continuation: Option<Continuation>,
    /// If this is set, JSON is also given as `structuredContent`.
    pub is_structured: bool,
    notes: Vec<String>,
}

/// How one tool's answers are made to fit.
pub struct Presentation {
    pub max_chars: usize,
    /// These paths are kept unless a call names its own.
    pub default_fields: Vec<String>,
    pub paging: Option<Box<Paging>>,
    /// Only a read can be called again to see more of its result.
    pub is_repeatable: bool,
    pub is_structured: bool,
}

impl ToolResult {
    /// Returns the lines that are shown after the blocks. The last one says how to go on, if there is more.
    pub fn note_lines(&self) -> Vec<String> {
        let mut lines = self.notes.clone();
        if let Some(continuation) = &self.continuation {
            lines.push(continuation.to_string());
        }
        lines
    }
}

pub fn present(answer: Answer, presentation: &Presentation, arguments: &CheckedArguments<'_>) -> ToolResult {
    let Answer { mut blocks, notes, page_hints, selected_fields, continuation } = answer;
    let are_fields_known = selected_fields.as_ref().is_some_and(|selected| selected.are_known);
    let asked_fields = match selected_fields {
        Some(selected) => Some(selected.paths),
        None => arguments.fields().map(|fields| fields.iter().map(|path| field_path::to_dotted(path)).collect()),
    };
    let no_hints = PageHints::default();
    let mut presenter = Presenter {
        presentation,
        page_hints: page_hints.as_deref().unwrap_or(&no_hints),
        asked_fields: asked_fields.as_deref(),
        are_fields_known,
        skip: arguments.skip(),
        repeatable_arguments: if presentation.is_repeatable { Some(arguments.root()) } else { None },
        notes,
        continuation,
    };
    if let Some((main_block, other_blocks)) = blocks.split_first_mut() {
        presenter.fit_main_block(main_block);
        for block in other_blocks {
            presenter.fit_other_block(block);
        }
    }
    let Presenter { notes, continuation, .. } = presenter;
    ToolResult { blocks, continuation, is_structured: presentation.is_structured, notes }
}

/// Holds what one call asks of its result, and collects what the agent must be told.
struct Presenter<'a> {
    presentation: &'a Presentation,
    page_hints: &'a PageHints,
    /// An empty list asks for everything, despite config's default.
    asked_fields: Option<&'a [String]>,
    are_fields_known: bool,
    skip: usize,
    /// The call's arguments are here only if it may be repeated.
    repeatable_arguments: Option<Node<'a>>,
    notes: Vec<String>,
    continuation: Option<Continuation>,
}

impl<'a> Presenter<'a> {
    fn fit_main_block(&mut self, block: &mut Content) {
        match block {
            Content::Json(json) => {
                if !self.is_paged() && self.is_wanted_as_it_is(json) {
                    return;
                }
                let fitted = match parse(json) {
                    Some(tree) => Content::Json(self.fit_json(tree.root())),
                    None => Content::Text(self.fit_text(json)),
                };
                *block = fitted;
            }
            Content::Text(text) => {
                if self.is_wanted_as_it_is(text) {
                    return;
                }
                // Some APIs label their JSON as text.
                let compact = json::compact(text).unwrap_or_default();
                let fitted = match parse(&compact) {
                    Some(tree) if tree.root().is_container() => Content::Json(self.fit_json(tree.root())),
                    _ => Content::Text(self.fit_text(text)),
                };
                *block = fitted;
            }
            Content::Bytes { .. } => {}
        }
    }

    /// A block after the first is only cut, since `fields` and `_skip` can speak of just one.
    fn fit_other_block(&mut self, block: &mut Content) {
        match block {
            Content::Json(json) => {
                if let Some(shortened) = self.shorten_json(json) {
                    *json = shortened;
                }
            }
            Content::Text(text) => *text = self.shorten_text(text, 0).0,
            Content::Bytes { .. } => {}
        }
    }

    fn is_paged(&self) -> bool {
        self.presentation.paging.as_ref().is_some_and(|paging| paging.may_apply_to(self.page_hints))
    }

    /// Most results need no work, and are not even parsed.
    fn is_wanted_as_it_is(&self, text: &str) -> bool {
        self.fields().is_empty() && self.skip == 0 && text.len() <= self.presentation.max_chars
    }

    fn fields(&self) -> &'a [String] {
        self.asked_fields.unwrap_or(&self.presentation.default_fields)
    }

    fn fit_text(&mut self, text: &str) -> String {
        if self.asked_fields.is_some_and(|fields| !fields.is_empty()) {
            self.notes.push("The reply is not JSON, so no fields were selected.".into());
        }
        let (kept, cut_at) = self.shorten_text(text, self.skip);
        if let Some(seen) = cut_at {
            match self.repeatable_arguments {
                Some(arguments) => {
                    self.continuation = Some(Continuation::Rest(with_changes(arguments, vec![skip_to(seen)])));
                }
                None => self.notes.push(CUT_WRITE.into()),
            }
        }
        kept
    }

    /// Returns the characters that fit from `start` on, and where they end if the text goes on after them.
    fn shorten_text(&mut self, text: &str, start: usize) -> (String, Option<usize>) {
        let max_chars = self.presentation.max_chars;
        let kept = text.chars().skip(start).take(max_chars).collect();
        let end = start.saturating_add(max_chars);
        let total = cut::length(text);
        if end >= total {
            return (kept, None);
        }
        self.notes.push(format!("Cut to fit: kept {max_chars} of {total} characters."));
        (kept, Some(end))
    }

    fn fit_json(&mut self, body: Node<'_>) -> String {
        let list = main_list(body);
        let page = self.page(body, list);
        let projected = self.project(body).and_then(|text| Tree::parse(text, json::MAX_DEPTH).ok());
        let wanted = projected.as_ref().map_or(body, Tree::root);

        // The paged part is chosen in the whole body if it can be, so that `_skip` keeps its meaning when `fields` change.
        let paged_list = if page.is_some() { list } else { None };
        let mut part = match paged_list {
            Some(list) => PagedPart::at(body, list),
            None => PagedPart::of(body),
        };
        let is_part_wanted = part.find(wanted).is_some();
        if !is_part_wanted {
            part = PagedPart::of(wanted);
        }
        let is_list_wanted = paged_list.is_some() && is_part_wanted;

        // A first piece is cut from the tree that is at hand, so that a large reply is not copied and indexed again.
        let unseen =
            if self.skip == 0 { Cow::from(wanted.raw()) } else { part.without_first(wanted, self.skip).into() };
        let shortened = if self.skip == 0 { self.shorten_node(wanted) } else { self.shorten_json(&unseen) };
        if let Some(shown) = shortened.as_deref().and_then(parse) {
            let seen = self.skip + part.count(shown.root());
            if seen < part.count(wanted) {
                self.continuation = self.rest_after(seen, if is_list_wanted { page } else { None });
                return shown.text().to_owned();
            }
        }
        // To go on from a list that `fields` left out would skip its items.
        if let Some(page) = page
            && (is_list_wanted || list.is_none())
        {
            self.continuation = next_page(page);
        }
        shortened.unwrap_or_else(|| unseen.into_owned())
    }

    /// Returns the body as one page of several, if the tool and the reply may be paged.
    fn page<'b>(&self, body: Node<'b>, list: Option<Node<'b>>) -> Option<Page<'b>>
    where
        'a: 'b,
    {
        if !self.is_paged() {
            return None;
        }
        let paging = self.presentation.paging.as_deref()?;
        Some(Page { paging, hints: self.page_hints, arguments: self.repeatable_arguments?, body, list })
    }

    /// Returns the call that goes on after `seen` parts. `page` is given if those parts are the items of its list.
    fn rest_after(&self, seen: usize, page: Option<Page<'_>>) -> Option<Continuation> {
        // If not even a piece of one item fits, the same call would make no progress.
        if seen == self.skip {
            return None;
        }
        let arguments = self.repeatable_arguments?;
        let by_offset = page.and_then(|page| page.offset_after(seen as u64));
        let change = by_offset.unwrap_or_else(|| skip_to(seen));
        Some(Continuation::Rest(with_changes(arguments, vec![change])))
    }

    /// Returns the body with only the wanted fields, or `None` if all of it is to be shown.
    fn project(&mut self, body: Node<'_>) -> Option<String> {
        let fields = self.fields();
        if fields.is_empty() {
            return None;
        }
        let (kept, projection) = Projection::apply(body, fields);
        if self.are_fields_known {
            return Some(kept);
        }
        if self.asked_fields.is_some() {
            self.notes.extend(projection.notes(body));
            // A write cannot be repeated to see what it returned, so it is shown whole if no path matched.
            if !projection.found_any() && !self.presentation.is_repeatable {
                return None;
            }
            return Some(kept);
        }
        // Config's default may be meant for the API's other operations.
        if !projection.found_any() || kept.len() >= body.raw().len() {
            return None;
        }
        if self.presentation.is_repeatable {
            self.notes.push("Only the default fields are shown. `fields: []` gives all.".into());
        }
        Some(kept)
    }

    /// Returns the JSON cut to fit, or `None` if it fits as it is.
    fn shorten_json(&mut self, json: &str) -> Option<String> {
        if cut::length(json) <= self.presentation.max_chars {
            return None;
        }
        self.shorten_node(parse(json)?.root())
    }

    fn shorten_node(&mut self, node: Node<'_>) -> Option<String> {
        let max_chars = self.presentation.max_chars;
        if cut::length(node.raw()) <= max_chars {
            return None;
        }
        let (shortened, omissions) = cut::cut(node, max_chars);
        for omission in omissions.iter().rev().take(MAX_OMISSION_NOTES) {
            self.notes.push(describe_omission(node, omission));
        }
        let advice = if self.presentation.is_repeatable { CUT_READ } else { CUT_WRITE };
        self.notes.push(advice.into());
        Some(shortened)
    }
}

fn parse(compact_json: &str) -> Option<Tree<'_>> {
    Tree::parse(compact_json, json::MAX_DEPTH).ok()
}

fn describe_omission(root: Node<'_>, omission: &Omission<'_>) -> String {
    let mut keys = Vec::new();
    for (step, _) in root.path_to(omission.node) {
        if let Step::Key(key) = step {
            keys.push(key);
        }
    }
    let path = keys.join(".");
    let place = if path.is_empty() { String::new() } else { format!(" of `{}`", text::shorten(&path, 200)) };
    format!("Cut to fit: kept {} of {} {}{place}.", omission.kept, omission.total, omission.unit)
}

fn next_page(page: Page<'_>) -> Option<Continuation> {
    match page.next() {
        NextPage::Certain(changes) => Some(Continuation::NextPage(with_changes(page.arguments, changes))),
        NextPage::Likely(changes) => Some(Continuation::PossibleNextPage(with_changes(page.arguments, changes))),
        NextPage::Unreachable => Some(Continuation::OutOfReach),
        NextPage::End => None,
    }
}

fn skip_to(seen: usize) -> ArgumentChange {
    ArgumentChange { name: SKIP.into(), value: seen.into() }
}

/// Returns the arguments of the next call: those of this one without `_skip`, with the changes made.
fn with_changes(arguments: Node<'_>, changes: Vec<ArgumentChange>) -> Value {
    let kept = arguments.members().filter(|(name, _)| name != SKIP);
    let mut next: Map<_, _> = kept.map(|(name, value)| (name.into_owned(), value.to_value())).collect();
    for ArgumentChange { name, value } in changes {
        if value.is_null() {
            next.shift_remove(&name);
        } else {
            next.insert(name, value);
        }
    }
    Value::Object(next)
}
