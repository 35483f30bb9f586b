//! Makes an answer fit a model: keeps what was asked for, cuts what is still too long, and works out how to go on.
//!
//! Where a list was cut, going on to the API's next page would skip the rest of this one. So the next call asks for
//! the same page again, with `_skip` set to the place that has been reached.

use std::sync::LazyLock;

use super::answer::{Answer, Content, PageHints};
use super::continuation::Continuation;
use super::cut::{self, Omission};
use super::envelope::Envelope;
use super::next_call::{ArgumentChange, with_changes};
use super::paging::{NextLinks, NextPage, Page, PagedList, Paging};
use super::paths::Projection;
use super::piece::{self, Piece};
use super::position::{self, Position};
use super::several_blocks::{cut_together, join_texts};
use crate::field_path;
use crate::json::{self, Node, Step, Tree};
use crate::text;
use crate::tool::arguments::CheckedArguments;
use crate::tool::signature::SKIP;

const MAX_OMISSION_NOTES: usize = 5;
const CUT_READ: &str = "To fit more, name only what you need in `fields`.";
const CUT_WRITE: &str = "The call succeeded, so do not repeat it. Use a read to see the rest.";
const TRIAL: &str =
    "The API does not say whether its pages count from 0 or 1, so the next call may get this page again.";
const SHOWN_BEFORE: &str = "This is the page that was shown last, so it is left out.";
const MASKED_WAY_ON: &str = "The next page is reached by a value that is masked.";
const STUCK: &str = "The API gave an earlier page than was asked for, so these items may have been shown before.";

/// For paging, these stand for a reply that is not JSON and for one that is empty.
static OPAQUE_BODY: LazyLock<Tree<'static>> = LazyLock::new(|| parse(r#""""#).expect("the text is a constant"));
static EMPTY_BODY: LazyLock<Tree<'static>> = LazyLock::new(|| parse("null").expect("the text is a constant"));

/// What a successful call gives the agent.
#[derive(Debug)]
pub struct ToolResult {
    pub blocks: Vec<Content>,
    pub continuation: Option<Continuation>,
    /// If this is set, JSON is also given as `structuredContent`.
    pub is_structured: bool,
    /// The call has changed something, so it is a success even if this result cannot be delivered.
    pub is_of_write: bool,
    /// A model is only told of a block of bytes that is larger. A person who runs a command gets it whole.
    pub max_binary_bytes: usize,
    /// This is set if an MCP server's result is more than blocks of plain text.
    pub envelope: Option<Box<Envelope>>,
    notes: Vec<String>,
}

/// How one tool's answers are made to fit.
pub struct Presentation {
    pub max_chars: usize,
    pub max_binary_bytes: usize,
    /// These paths are kept unless a call names its own.
    pub default_fields: Box<[String]>,
    /// Only a read has this, since only a read can be called again to see more of its result.
    pub paging: Option<Box<Paging>>,
    pub is_structured: bool,
}

impl ToolResult {
    /// Makes the result of a write of which nothing can be shown but this note.
    pub fn of_write(note: String) -> Self {
        Self {
            blocks: Vec::new(),
            continuation: None,
            is_structured: false,
            is_of_write: true,
            max_binary_bytes: 0,
            envelope: None,
            notes: vec![note],
        }
    }

    /// Returns whether an MCP server's tool reports in this result that it has failed.
    pub fn is_error(&self) -> bool {
        self.envelope.as_ref().is_some_and(|envelope| envelope.is_error)
    }

    /// Returns the lines that are shown after the blocks. The last one says how to go on, if there is more.
    pub fn note_lines(&self) -> Vec<String> {
        let mut lines = self.notes.clone();
        if let Some(continuation) = &self.continuation {
            lines.push(continuation.to_string());
        }
        lines
    }
}

pub fn present(
    answer: Answer,
    presentation: &Presentation,
    arguments: &CheckedArguments<'_>,
    links: &dyn NextLinks,
) -> ToolResult {
    let Answer { mut blocks, notes, page_hints, selected_fields, continuation, mut envelope, unmasked_body } = answer;
    let is_error = envelope.as_ref().is_some_and(|envelope| envelope.is_error);
    let are_fields_known = selected_fields.as_ref().is_some_and(|selected| selected.are_known);
    let asked_fields = match selected_fields {
        Some(selected) => Some(selected.paths),
        None => arguments.fields().map(|fields| fields.iter().map(|path| field_path::to_dotted(path)).collect()),
    };
    let no_hints = PageHints::default();
    let mut presenter = Presenter {
        presentation,
        page_hints: page_hints.as_deref().unwrap_or(&no_hints),
        unmasked_body: unmasked_body.as_deref(),
        asked_fields: asked_fields.as_deref(),
        are_fields_known,
        arguments,
        links,
        notes,
        continuation,
    };
    if !is_error && blocks.len() > 1 {
        join_texts(&mut blocks, envelope.as_deref_mut(), presentation.max_chars, !presenter.fields().is_empty());
    }
    if is_error {
        cut_together(&mut blocks, presentation.max_chars, &mut presenter.notes);
    } else if let Some((main_block, other_blocks)) = blocks.split_first_mut() {
        presenter.fit_main_block(main_block);
        cut_together(other_blocks, presentation.max_chars, &mut presenter.notes);
    } else {
        presenter.go_on_from_other_than_json(EMPTY_BODY.root());
    }
    // Structured content repeats the blocks, so it would bring back all that was taken out of them.
    if let Some(envelope) = &mut envelope
        && !envelope.promises_structure
    {
        envelope.structured.take_if(|json| !presenter.is_wanted_as_it_is(json));
    }
    let Presenter { notes, continuation, .. } = presenter;
    ToolResult {
        blocks,
        continuation,
        is_structured: presentation.is_structured,
        is_of_write: false,
        max_binary_bytes: presentation.max_binary_bytes,
        envelope,
        notes,
    }
}

/// Holds what one call asks of its result, and collects what the agent must be told.
struct Presenter<'a> {
    presentation: &'a Presentation,
    page_hints: &'a PageHints,
    unmasked_body: Option<&'a str>,
    /// An empty list asks for everything, despite config's default.
    asked_fields: Option<&'a [String]>,
    are_fields_known: bool,
    arguments: &'a CheckedArguments<'a>,
    links: &'a dyn NextLinks,
    notes: Vec<String>,
    continuation: Option<Continuation>,
}

impl<'a> Presenter<'a> {
    fn fit_main_block(&mut self, block: &mut Content) {
        match block {
            Content::Json(json) => {
                if self.paging_of(json).is_none() && self.is_wanted_as_it_is(json) {
                    return;
                }
                let fitted = match parse(json) {
                    Some(tree) => self.fit_json(tree.root()).map(Content::Json),
                    None => Some(Content::Text(self.fit_text(json))),
                };
                if let Some(fitted) = fitted {
                    *block = fitted;
                }
            }
            Content::Text(text) => {
                let is_wanted_as_it_is = self.is_wanted_as_it_is(text);
                if self.paging_of(text).is_none() && is_wanted_as_it_is {
                    return;
                }
                // Some APIs label their JSON as text.
                let compact = json::compact(text).unwrap_or_default();
                let fitted = match parse(&compact) {
                    Some(tree) if tree.root().is_container() => {
                        Content::Json(self.fit_json(tree.root()).unwrap_or_else(|| tree.text().into()))
                    }
                    _ => Content::Text(self.fit_text(text)),
                };
                if !is_wanted_as_it_is {
                    *block = fitted;
                }
            }
            Content::Bytes { .. } => self.go_on_from_other_than_json(EMPTY_BODY.root()),
        }
    }

    fn is_repeatable(&self) -> bool {
        self.presentation.paging.is_some()
    }

    /// Returns how the tool is paged, if a reply with this text may be one page of several.
    fn paging_of(&self, text: &str) -> Option<&'a Paging> {
        let paging = self.presentation.paging.as_deref()?;
        let is_paged = self.arguments.continuation().is_some() || paging.may_apply_to(self.page_hints, text);
        if is_paged { Some(paging) } else { None }
    }

    /// Most results need no work, and are not even parsed.
    fn is_wanted_as_it_is(&self, text: &str) -> bool {
        self.fields().is_empty() && self.arguments.skip().is_none() && text.len() <= self.presentation.max_chars
    }

    fn fields(&self) -> &'a [String] {
        self.asked_fields.unwrap_or(&self.presentation.default_fields)
    }

    fn fit_text(&mut self, text: &str) -> String {
        if self.asked_fields.is_some_and(|fields| !fields.is_empty()) {
            self.notes.push("The reply is not JSON, so no fields were selected.".into());
        }
        let (kept, cut_at) = self.shorten_text(text, Position::count_in(self.arguments.skip()));
        match cut_at {
            Some(seen) if self.is_repeatable() => self.continuation = Some(self.rest_from(seen.into())),
            Some(_) => self.notes.push(CUT_WRITE.into()),
            None => self.go_on_from_other_than_json(OPAQUE_BODY.root()),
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

    /// Returns what is shown of the body, or `None` if that is all of it.
    fn fit_json(&mut self, body: Node<'_>) -> Option<String> {
        let projected = self.project(body).and_then(|text| Tree::parse(text, json::MAX_DEPTH).ok());
        let wanted = projected.as_ref().map_or(body, Tree::root);
        let shown = match self.presentation.paging.as_deref() {
            Some(paging) => self.fit_read(body, wanted, paging),
            None => self.shorten_node(wanted),
        };
        shown.or_else(|| Some(projected?.text().to_owned()))
    }

    /// Works out how a read goes on. Returns the piece of `wanted` that is shown, or `None` if that is all of it.
    fn fit_read(&mut self, body: Node<'_>, wanted: Node<'_>, paging: &Paging) -> Option<String> {
        let page = self.paging_of(body.raw()).map(|paging| self.page(paging, body));
        // Masks can make two pages look alike, and can spoil a link. So the way on is read from what the API sent.
        let unmasked_body = if page.is_some() { self.unmasked_body.and_then(parse_loose) } else { None };
        let unmasked_page = unmasked_body.as_ref().map(|tree| self.page(paging, tree.root()));
        if let Some(page) = unmasked_page.as_ref().or(page.as_ref()).filter(|page| page.has_been_shown()) {
            self.notes.push(SHOWN_BEFORE.into());
            self.go_on_from(page);
            return Some(if body.is_object() { "{}" } else { "[]" }.into());
        }
        let mut shown = None;
        if self.arguments.skip().is_some() || !cut::fits(wanted, self.presentation.max_chars) {
            // The main part is chosen in the whole body, so that `_skip` keeps its meaning when `fields` change.
            let main = match page.as_ref().and_then(|page| page.list.likeliest()) {
                Some(list) => list,
                None => position::main_part(body, PagedList::find(body, paging.shape()).likeliest()),
            };
            let (text, is_last_piece) = self.next_piece(body, wanted, main);
            if !is_last_piece {
                return Some(text);
            }
            shown = Some(text);
        }
        // To go on from a page whose lists `fields` left out would skip their items.
        if let Some(page) = page
            && (page.list.all().is_empty() || page.list.all().iter().any(|list| is_kept(*list, body, wanted)))
        {
            self.go_on_from(unmasked_page.as_ref().unwrap_or(&page));
        }
        shown
    }

    /// Returns the piece that follows what `_skip` says has been seen, and whether it is the last.
    fn next_piece(&mut self, body: Node<'_>, wanted: Node<'_>, main: Node<'_>) -> (String, bool) {
        let main_depth = body.path_to(main).count();
        let start = Position::read(self.arguments.skip(), main_depth);
        let Piece { text, omissions, rest, starts_inside_item } =
            piece::next(body, wanted, main, &start, self.presentation.max_chars);
        if starts_inside_item {
            self.notes.push("The first item here is the rest of the last one that was shown.".into());
        }
        if !omissions.is_empty() {
            self.note_omissions(wanted, &omissions);
        }
        let Some(rest) = rest else { return (text, true) };
        self.continuation = Some(self.rest_from(rest.to_argument(main_depth)));
        (text, false)
    }

    fn rest_from(&self, skip: serde_json::Value) -> Continuation {
        Continuation::Rest(with_changes(self.arguments.root(), vec![ArgumentChange::of(SKIP, skip)]))
    }

    /// Goes on by the reply's headers, since its content says nothing that can be read.
    fn go_on_from_other_than_json(&mut self, stand_in: Node<'_>) {
        if let Some(paging) = self.paging_of("") {
            self.go_on_from(&self.page(paging, stand_in));
        }
    }

    fn page<'p>(&self, paging: &'p Paging, body: Node<'p>) -> Page<'p>
    where
        'a: 'p,
    {
        Page::new(paging, self.page_hints, self.arguments, self.links, body)
    }

    fn go_on_from(&mut self, page: &Page<'_>) {
        let arguments = self.arguments.root();
        self.continuation = Some(match page.next() {
            NextPage::Certain(changes) => Continuation::NextPage(with_changes(arguments, changes)),
            NextPage::Likely(changes) => Continuation::PossibleNextPage(with_changes(arguments, changes)),
            NextPage::Trial(changes) => {
                self.notes.push(TRIAL.into());
                Continuation::PossibleNextPage(with_changes(arguments, changes))
            }
            NextPage::Stuck => {
                self.notes.push(STUCK.into());
                Continuation::Unknown
            }
            NextPage::Masked => {
                self.notes.push(MASKED_WAY_ON.into());
                Continuation::OutOfReach
            }
            NextPage::Unreachable => Continuation::OutOfReach,
            NextPage::Unknown => Continuation::Unknown,
            NextPage::End => return,
        });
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
            if !projection.found_any() && !self.is_repeatable() {
                return None;
            }
            return Some(kept);
        }
        // Config's default may be meant for the API's other operations.
        if !projection.found_any() || kept.len() >= body.raw().len() {
            return None;
        }
        if self.is_repeatable() {
            self.notes.push("Only the default fields are shown. `fields: []` gives all.".into());
        }
        Some(kept)
    }

    /// Returns the JSON cut to fit, or `None` if it fits as it is.
    fn shorten_node(&mut self, node: Node<'_>) -> Option<String> {
        let max_chars = self.presentation.max_chars;
        if cut::length(node.raw()) <= max_chars {
            return None;
        }
        let (shortened, omissions) = cut::cut(node, max_chars);
        self.note_omissions(node, &omissions);
        Some(shortened)
    }

    fn note_omissions(&mut self, root: Node<'_>, omissions: &[Omission<'_>]) {
        for omission in omissions.iter().rev().take(MAX_OMISSION_NOTES) {
            self.notes.push(describe_omission(root, omission));
        }
        let advice = if self.is_repeatable() { CUT_READ } else { CUT_WRITE };
        self.notes.push(advice.into());
    }
}

fn parse(compact_json: &str) -> Option<Tree<'_>> {
    Tree::parse(compact_json, json::MAX_DEPTH).ok()
}

/// Parses JSON that may have white space.
fn parse_loose(text: &str) -> Option<Tree<'_>> {
    Tree::parse(json::compact(text).ok()?, json::MAX_DEPTH).ok()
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

/// Returns whether `wanted`, which is `body` with only some fields, still has `list`.
fn is_kept(list: Node<'_>, body: Node<'_>, wanted: Node<'_>) -> bool {
    body.path_to(list).try_fold(wanted, |node, (step, _)| node.step(&step)).is_some()
}
