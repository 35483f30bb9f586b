//! Makes a body fit: removes what config hides, keeps what was asked for, cuts what is still too
//! long, and says how to go on.
//!
//! Where a list was cut, going on by the API's next page would skip the rest of this one. So the
//! next call asks for the same page again, with `_skip` set to the items already shown.

use serde_json::Value;

use super::cut::{self, Omission};
use super::paging::{Knob, Next, Page, Paging};
use super::paths::{self, Projection};
use super::{Content, Reply};
use crate::config::{ApiConfig, ToolRule};
use crate::json::{self, Kind, Node, Step, Tree};
use crate::tool::signature::SKIP;

const MAX_OMISSION_NOTES: usize = 5;

/// What config says of one tool's results.
pub struct Fitting {
    max_chars: usize,
    fields: Vec<String>,
    remove: Vec<String>,
    paging: Option<Box<Paging>>,
}

/// What one call asks of its result.
#[derive(Default)]
pub struct Wishes {
    /// An empty list asks for everything, despite config's default.
    pub fields: Option<Vec<String>>,
    pub skip: usize,
    /// As JSON. Kept only for a read, which may be repeated.
    pub arguments: Option<String>,
}

impl Fitting {
    pub fn new(config: &ApiConfig, rule: &ToolRule, knobs: Vec<Knob>) -> Self {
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
        let Some(tree) = (!self.remove.is_empty()).then(|| parse(text)).flatten() else { return content };
        let mut out = String::with_capacity(text.len());
        paths::remove(tree.root(), &self.remove.iter().map(String::as_str).collect::<Vec<_>>(), &mut out);
        Content::Json(out)
    }

    pub fn apply(&self, content: Content, reply: &Reply, wishes: &Wishes, notes: &mut Vec<String>) -> Content {
        let fields = wishes.fields.as_ref().unwrap_or(&self.fields);
        let (Content::Json(text) | Content::Text(text)) = &content else { return content };
        let is_json = matches!(content, Content::Json(_));
        if fields.is_empty() && wishes.skip == 0 && text.len() <= self.max_chars && !(is_json && self.paging.is_some())
        {
            return content;
        }
        let arguments = wishes.arguments.as_deref().and_then(parse);
        let arguments = arguments.as_ref().map(Tree::root);
        let tree = if is_json {
            Tree::parse(text.as_str(), json::MAX_DEPTH).ok()
        } else {
            parse(text).filter(|tree| tree.root().is_container())
        };
        match tree {
            Some(tree) => Content::Json(self.json(tree.root(), reply, fields, wishes.skip, arguments, notes)),
            None => Content::Text(self.text(text, wishes, arguments, notes)),
        }
    }

    fn text(&self, text: &str, wishes: &Wishes, arguments: Option<Node<'_>>, notes: &mut Vec<String>) -> String {
        if wishes.fields.as_ref().is_some_and(|fields| !fields.is_empty()) {
            notes.push("The reply is not JSON, so no fields were selected.".into());
        }
        let kept: String = text.chars().skip(wishes.skip).take(self.max_chars).collect();
        let (end, total) = (wishes.skip.saturating_add(self.max_chars), cut::length(text));
        if end < total {
            notes.push(format!("Cut to fit: kept {} of {total} characters.", self.max_chars));
            notes.extend(
                arguments.map(|arguments| next_call("For the rest", arguments, vec![(SKIP.into(), end.into())])),
            );
        }
        kept
    }

    fn json(
        &self,
        body: Node<'_>,
        reply: &Reply,
        fields: &[String],
        skip: usize,
        arguments: Option<Node<'_>>,
        notes: &mut Vec<String>,
    ) -> String {
        let list = main_list(body);
        let way: Vec<_> = list.into_iter().flat_map(|list| body.way_to(list)).map(|(step, _)| step).collect();
        let mut text = list.map_or_else(|| body.raw().into(), |list| without_first(body, list, skip));
        if !fields.is_empty()
            && let Some(tree) = parse(&text)
        {
            let (kept, projection) = Projection::apply(tree.root(), fields);
            notes.extend(projection.notes(tree.root()));
            // A write cannot be repeated to see what it returned.
            if projection.found_any() || arguments.is_some() {
                drop(tree);
                text = kept;
            }
        }
        let mut kept_of_list = None;
        if cut::length(&text) > self.max_chars
            && let Some(tree) = parse(&text)
        {
            let (short, omissions) = cut::cut(tree.root(), self.max_chars);
            let shown_list = list.and(way.iter().try_fold(tree.root(), |node, step| node.step(step))).map(Node::index);
            kept_of_list = omissions
                .iter()
                .find(|omission| Some(omission.node.index()) == shown_list)
                .map(|omission| omission.kept);
            notes.extend(
                omissions.iter().rev().take(MAX_OMISSION_NOTES).map(|omission| describe(tree.root(), omission)),
            );
            notes.push("To fit more, name only what you need in `fields`.".into());
            drop(omissions);
            drop(tree);
            text = short;
        }
        let Some(arguments) = arguments else { return text };
        let next_page = || self.paging.as_ref()?.next(Page { reply, arguments, body, list });
        match (kept_of_list.map(|kept| skip + kept), next_page()) {
            (Some(shown), _) if shown == skip => {}
            (Some(shown), _) => {
                let by_offset = self.paging.as_ref().and_then(|paging| paging.after(shown as u64, arguments));
                notes.push(next_call(
                    "For the rest",
                    arguments,
                    vec![by_offset.unwrap_or((SKIP.into(), shown.into()))],
                ));
            }
            (None, Some(Next { changes, is_certain })) => {
                notes.push(next_call(
                    if is_certain { "For the next page" } else { "There may be more. For the next page" },
                    arguments,
                    changes,
                ));
            }
            (None, None) => {}
        }
        text
    }
}

fn parse(text: &str) -> Option<Tree<'_>> {
    Tree::parse(json::compact(text).ok()?, json::MAX_DEPTH).ok()
}

/// The longest array that is not inside another.
fn main_list(node: Node<'_>) -> Option<Node<'_>> {
    match node.kind() {
        Kind::Array => Some(node),
        _ => node.entries().filter_map(|(_, value)| main_list(value)).max_by_key(|list| list.raw().len()),
    }
}

fn without_first(body: Node<'_>, list: Node<'_>, count: usize) -> String {
    let text = body.tree().text();
    let resume_at = list.items().nth(count).map_or(list.range().end - 1, |item| item.range().start);
    [&text[..=list.range().start], &text[resume_at..]].concat()
}

fn describe(root: Node<'_>, omission: &Omission<'_>) -> String {
    let keys =
        root.way_to(omission.node).filter_map(|(step, _)| if let Step::Key(key) = step { Some(key) } else { None });
    let path = keys.collect::<Vec<_>>().join(".");
    let place = if path.is_empty() { String::new() } else { format!(" of `{}`", crate::text::shorten(&path, 200)) };
    format!("Cut to fit: kept {} of {} {}{place}.", omission.kept, omission.total, omission.unit)
}

fn next_call(purpose: &str, arguments: Node<'_>, changes: Vec<(String, Value)>) -> String {
    let kept =
        arguments.members().filter(|(name, _)| name != SKIP).map(|(name, value)| (name.into_owned(), value.to_value()));
    format!("{purpose}, call again with these arguments: {}", kept.chain(changes).collect::<Value>())
}
