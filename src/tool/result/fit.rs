//! Makes a body fit: removes what config hides, keeps what was asked for, cuts what is still too
//! long, and says how to go on.
//!
//! Where a list was cut, going on by the API's next page would skip the rest of this one. So the
//! next call asks for the same page again, with `_skip` set to the items already shown.

use serde_json::{Map, Value};

use super::cut::{self, Omission};
use super::paged_part::{PagedPart, main_list};
use super::paging::{Next, Page, Paging};
use super::paging_parameters::{Change, PagingParameter};
use super::paths::{self, Projection};
use super::{Content, Reply};
use crate::config::{ApiConfig, ToolRule};
use crate::json::{self, Node, Step, Tree};
use crate::tool::signature::SKIP;

const MAX_OMISSION_NOTES: usize = 5;
const CUT_READ: &str = "To fit more, name only what you need in `fields`.";
const CUT_WRITE: &str = "The call succeeded, so do not repeat it. Use a read to see the rest.";

/// What config says of one tool's results.
pub struct ResultRules {
    max_chars: usize,
    fields: Vec<String>,
    remove: Vec<String>,
    paging: Option<Box<Paging>>,
}

/// What one call asks of its result.
#[derive(Default)]
pub struct ResultOptions {
    /// An empty list asks for everything, despite config's default.
    pub fields: Option<Vec<String>>,
    /// Whether a schema has vouched for `fields`, so that one which the reply lacks is no mistake.
    pub are_fields_known: bool,
    pub skip: usize,
    /// As JSON. Kept only for a read, which may be repeated.
    pub arguments: Option<String>,
}

impl ResultRules {
    pub fn new(config: &ApiConfig, rule: &ToolRule, knobs: Vec<PagingParameter>) -> Self {
        Self {
            max_chars: config.results.max_chars,
            fields: rule
                .fields
                .as_ref()
                .unwrap_or(&config.results.fields)
                .iter()
                .map(|path| paths::normalise(path))
                .collect(),
            remove: config.results.remove.iter().chain(&rule.remove).map(|path| paths::normalise(path)).collect(),
            paging: Paging::detect(knobs, rule.paging.as_ref().unwrap_or(&config.paging)).map(Box::new),
        }
    }

    /// An error's body may hold the hidden fields too.
    pub fn without_removed(&self, content: Content) -> Content {
        let (Content::Json(text) | Content::Text(text)) = &content else { return content };
        if self.remove.is_empty() {
            return content;
        }
        let hidden: Vec<_> = self.remove.iter().map(String::as_str).collect();
        let cleaned = |text: &str| {
            let (tree, mut out) = (parse(text).filter(|tree| tree.root().is_container())?, String::new());
            paths::remove(tree.root(), &hidden, &mut out);
            Some(out)
        };
        // What is nearly JSON, such as Python's with `NaN`, cannot be cleaned, and so is not shown.
        let quoted_keys: Vec<_> =
            hidden.iter().filter_map(|path| path.rsplit('.').next()).map(|key| format!("{key}\"")).collect();
        let is_one_value = text.trim_start().starts_with(['{', '[']) && text.lines().next().and_then(cleaned).is_none();
        let clean_line = |line: &str| {
            let (label, rest) = line.split_at(if line.starts_with("data:") { "data:".len() } else { 0 });
            match cleaned(rest) {
                Some(json) => format!("{label}{json}"),
                None if quoted_keys.iter().any(|key| line.contains(key)) => {
                    "[withheld: this is not valid JSON, and may hold a hidden field]".into()
                }
                None => line.into(),
            }
        };
        match (cleaned(text), &content) {
            (Some(json), _) => Content::Json(json),
            (None, Content::Text(_)) if is_one_value => Content::Text(clean_line(text)),
            // Logs and exports come as a JSON value on each line.
            (None, Content::Text(_)) => {
                let lines: Vec<_> = text.split('\n').map(clean_line).collect();
                Content::Text(lines.join("\n"))
            }
            (None, _) => content,
        }
    }

    pub fn apply(&self, content: Content, reply: &Reply, options: &ResultOptions, notes: &mut Vec<String>) -> Content {
        let (Content::Json(text) | Content::Text(text)) = &content else { return content };
        let is_json = matches!(content, Content::Json(_));
        let is_paged = is_json && self.paging.as_ref().is_some_and(|paging| paging.may_apply_to(reply));
        if !is_paged && self.fields(options).is_empty() && options.skip == 0 && text.len() <= self.max_chars {
            return content;
        }
        let arguments = options.arguments.as_deref().and_then(parse);
        let arguments = arguments.as_ref().map(Tree::root);
        let tree = if is_json { parse_compact(text) } else { parse(text).filter(|tree| tree.root().is_container()) };
        match tree {
            Some(tree) => Content::Json(self.json(tree.root(), reply, options, arguments, notes)),
            None => Content::Text(self.text(text, options, arguments, notes)),
        }
    }

    fn fields<'a>(&'a self, options: &'a ResultOptions) -> &'a [String] {
        options.fields.as_ref().unwrap_or(&self.fields)
    }

    fn text(
        &self,
        text: &str,
        options: &ResultOptions,
        arguments: Option<Node<'_>>,
        notes: &mut Vec<String>,
    ) -> String {
        if options.fields.as_ref().is_some_and(|fields| !fields.is_empty()) {
            notes.push("The reply is not JSON, so no fields were selected.".into());
        }
        let kept: String = text.chars().skip(options.skip).take(self.max_chars).collect();
        let (end, total) = (options.skip.saturating_add(self.max_chars), cut::length(text));
        if end < total {
            notes.push(format!("Cut to fit: kept {} of {total} characters.", self.max_chars));
            let rest = |arguments| next_call("For the rest", arguments, vec![(SKIP.into(), end.into())]);
            notes.push(arguments.map_or_else(|| CUT_WRITE.into(), rest));
        }
        kept
    }

    /// `arguments` are there only if the call may be repeated.
    fn json(
        &self,
        body: Node<'_>,
        reply: &Reply,
        options: &ResultOptions,
        arguments: Option<Node<'_>>,
        notes: &mut Vec<String>,
    ) -> String {
        let list = main_list(body);
        let page = self.paging.as_deref().zip(arguments).map(|(paging, arguments)| Page {
            paging,
            reply,
            arguments,
            body,
            list,
        });
        let projected = self.project(body, options, notes).and_then(|text| Tree::parse(text, json::MAX_DEPTH).ok());
        let wanted = projected.as_ref().map_or(body, Tree::root);

        // The bulk is chosen in the whole body if it can be, so that `_skip` keeps its meaning when `fields` change.
        let paged_list = list.filter(|_| page.is_some_and(|page| page.paging.may_apply_to(reply)));
        let usual = paged_list.map_or_else(|| PagedPart::of(body), |list| PagedPart::at(body, list));
        let is_list_wanted = paged_list.is_some() && usual.find(wanted).is_some();
        let bulk = if usual.find(wanted).is_some() { usual } else { PagedPart::of(wanted) };
        let unseen = bulk.without_first(wanted, options.skip);

        let shortened = self.shorten(&unseen, arguments.is_some(), notes);
        let seen = shortened.as_deref().and_then(parse_compact).map(|tree| options.skip + bulk.count(tree.root()));
        let next = match seen.filter(|seen| *seen < bulk.count(wanted)) {
            // Not even a part of one item fits, so the same call would make no progress.
            Some(seen) if seen == options.skip => None,
            Some(seen) => arguments.map(|arguments| {
                let by_offset = page.filter(|_| is_list_wanted).and_then(|page| page.offset_after(seen as u64));
                next_call("For the rest", arguments, vec![by_offset.unwrap_or((SKIP.into(), seen.into()))])
            }),
            // To go on from a list that `fields` left out would skip its items.
            None => page.filter(|_| is_list_wanted || list.is_none()).and_then(next_page),
        };
        notes.extend(next);
        shortened.unwrap_or(unseen)
    }

    /// `None` if the whole body is wanted.
    fn project(&self, body: Node<'_>, options: &ResultOptions, notes: &mut Vec<String>) -> Option<String> {
        let fields = Some(self.fields(options)).filter(|fields| !fields.is_empty())?;
        let (kept, projection) = Projection::apply(body, fields);
        let is_read = options.arguments.is_some();
        if options.are_fields_known {
            return Some(kept);
        }
        if options.fields.is_some() {
            notes.extend(projection.notes(body));
            // A write cannot be repeated to see what it returned.
            return (projection.found_any() || is_read).then_some(kept);
        }
        // Config's default may be meant for the API's other operations.
        let kept = (projection.found_any() && kept.len() < body.raw().len()).then_some(kept)?;
        notes.extend(is_read.then(|| "Only the default fields are shown. `fields: []` gives all.".into()));
        Some(kept)
    }

    /// `None` if it fits as it is.
    fn shorten(&self, text: &str, is_read: bool, notes: &mut Vec<String>) -> Option<String> {
        let tree = (cut::length(text) > self.max_chars).then(|| parse_compact(text))??;
        let (short, omissions) = cut::cut(tree.root(), self.max_chars);
        notes.extend(omissions.iter().rev().take(MAX_OMISSION_NOTES).map(|omission| describe(tree.root(), omission)));
        notes.push(if is_read { CUT_READ } else { CUT_WRITE }.into());
        Some(short)
    }
}

fn parse(text: &str) -> Option<Tree<'_>> {
    Tree::parse(json::compact(text).ok()?, json::MAX_DEPTH).ok()
}

fn parse_compact(text: &str) -> Option<Tree<'_>> {
    Tree::parse(text, json::MAX_DEPTH).ok()
}

fn describe(root: Node<'_>, omission: &Omission<'_>) -> String {
    let keys =
        root.way_to(omission.node).filter_map(|(step, _)| if let Step::Key(key) = step { Some(key) } else { None });
    let path = keys.collect::<Vec<_>>().join(".");
    let place = if path.is_empty() { String::new() } else { format!(" of `{}`", crate::text::shorten(&path, 200)) };
    format!("Cut to fit: kept {} of {} {}{place}.", omission.kept, omission.total, omission.unit)
}

fn next_page(page: Page<'_>) -> Option<String> {
    match page.next() {
        Next::Certain(changes) => Some(next_call("For the next page", page.arguments, changes)),
        Next::Likely(changes) => Some(next_call("There may be more. For the next page", page.arguments, changes)),
        Next::OutOfReach => {
            Some("The API has more, but no argument is known to lead there. Narrow the request.".into())
        }
        Next::End => None,
    }
}

fn next_call(purpose: &str, arguments: Node<'_>, changes: Vec<Change>) -> String {
    let kept = arguments.members().filter(|(name, _)| name != SKIP);
    let mut next: Map<_, _> = kept.map(|(name, value)| (name.into_owned(), value.to_value())).collect();
    for (name, value) in changes {
        match value {
            Value::Null => next.shift_remove(&name),
            value => next.insert(name, value),
        };
    }
    format!("{purpose}, call again with these arguments: {}", Value::Object(next))
}
