//! What a backend says of an operation so that it can be judged, and the terms that are read out of that.

use std::borrow::Cow;
use std::rc::Rc;

use super::concern::Evidence;
use super::tables::Tables;
use super::terms::{self, Term, TermCache};
use crate::spec::schema::SchemaId;

/// Only this much of a summary's first sentence is read.
const MAX_SENTENCE_BYTES: usize = 200;

/// What an operation does, as far as its protocol says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StatedEffect {
    Reads,
    /// The protocol allows a write, but APIs also search this way, as with `POST`.
    MayWrite,
    Writes,
    Deletes,
    /// An MCP tool has `destructiveHint`.
    SaysItDestroys,
}

/// What is known of an operation, beside its summary and description.
pub struct Facts<'a> {
    pub effect: StatedEffect,
    /// The name that the spec gives it. It is empty if there is none.
    pub name: Cow<'a, str>,
    /// Segments with slashes between them, which may hold `{placeholders}`. It is empty if the protocol has no paths.
    pub path: &'a str,
    /// Whether it may run on the server's own machine, as an MCP tool does, where `env` means the process's variables.
    pub may_be_local: bool,
    pub inputs: Vec<Input<'a>>,
    /// The schema of an object whose fields are inputs too.
    pub body: Option<SchemaId>,
    /// The schema of each result that it may have, the usual one first, if agents get all that they describe.
    pub results: Vec<SchemaId>,
    /// A sensitive field that the operation is known to select.
    pub selected_field: Option<String>,
}

/// A value that the caller gives.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub name: &'a str,
    pub schema: SchemaId,
    pub is_required: bool,
}

/// The terms of an operation's name, path and summary.
pub struct Wording {
    pub name: Vec<Term>,
    /// The literal segments of the path that have any words.
    pub segments: Vec<Rc<[Term]>>,
    pub placeholders: Vec<Term>,
    pub ends_in_placeholder: bool,
    /// The first sentence of the summary, or else of the description, from its verb on.
    pub summary: Vec<Term>,
}

impl Wording {
    pub fn new(facts: &Facts<'_>, summary: &str, description: &str, cache: &mut TermCache) -> Self {
        let mut segments = Vec::new();
        let mut placeholders = Vec::new();
        let path = facts.path.trim_end_matches('/').trim_end_matches(".json");
        for piece in path.split('}') {
            let (literal, placeholder) = piece.split_once('{').unwrap_or((piece, ""));
            for segment in literal.split('/').filter(|segment| !segment.is_empty()) {
                segments.push(cache.of(segment));
            }
            placeholders.extend_from_slice(&cache.of(placeholder));
        }
        segments.retain(|segment| !segment.is_empty());
        let mut summary = terms::of(first_sentence(if summary.is_empty() { description } else { summary }));
        let filler_count = summary.iter().take_while(|term| term.is_in(Tables::FILLERS)).count();
        summary.drain(..filler_count);
        let ends_in_placeholder = path.ends_with('}');
        Self { name: terms::of(without_method(&facts.name)), segments, placeholders, ends_in_placeholder, summary }
    }

    /// Returns the last literal segment of the path, or the name if there is none.
    pub fn ending(&self) -> &[Term] {
        match self.segments.last() {
            Some(segment) => segment,
            None => &self.name,
        }
    }

    /// Returns the first term of the name, or else of the literal path, that is wanted.
    pub fn find(&self, is_wanted: impl Fn(Term) -> bool) -> Option<(Term, Evidence)> {
        if let Some(&term) = self.name.iter().find(|term| is_wanted(**term)) {
            return Some((term, Evidence::Name(term.entry)));
        }
        let &term = self.segments.iter().flat_map(|segment| &**segment).find(|term| is_wanted(**term))?;
        Some((term, Evidence::Path(term.entry)))
    }

    /// Returns whether the name, or one of the last two segments, has a term of these tables. Earlier segments only
    /// say whose the thing is.
    pub fn is_about(&self, tables: Tables) -> bool {
        let last_segments = self.segments.iter().rev().take(2).flat_map(|segment| &**segment);
        self.name.iter().chain(last_segments).any(|term| term.is_in(tables))
    }
}

/// Returns a name without the method that generators append, as in `copyPadUsingGET_1`.
fn without_method(name: &str) -> &str {
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    unnumbered.strip_suffix("UsingGET").unwrap_or(name)
}

fn first_sentence(text: &str) -> &str {
    let text = text.trim_start();
    let start = &text[..text.floor_char_boundary(MAX_SENTENCE_BYTES)];
    let line = start.lines().next().unwrap_or_default();
    line.split(". ").next().unwrap_or_default()
}
