//! Hides email addresses, card numbers and the operator's own patterns in text and in JSON, in linear time.
//!
//! The finders each mark what they find in plain text. This file runs them on a text and on what its escapes stand for.

mod cards;
mod emails;
mod escapes;
mod in_json;
mod marks;
mod pattern;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use marks::MASKED;
use marks::Marks;
pub use pattern::{Pattern, PatternError};

use crate::{json, text};

/// JSON within a string is followed through this many layers, and so are the escapes of any text.
const MAX_LAYERS: usize = 4;

/// One kind of value that is hidden.
#[derive(Clone, Debug, PartialEq)]
pub enum Mask {
    Email,
    Card,
    Pattern(Arc<Pattern>),
}

/// The masks of one API. Clones share what was compiled.
#[derive(Clone, Debug, Default)]
pub struct Masks(Arc<[Mask]>);

impl fmt::Display for Mask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Email => f.write_str("email"),
            Self::Card => f.write_str("card"),
            Self::Pattern(pattern) => write!(f, "pattern {}", pattern.as_str()),
        }
    }
}

impl Masks {
    pub fn new(masks: &[Mask]) -> Self {
        if masks.is_empty() { Self::default() } else { Self(masks.into()) }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_slice(&self) -> &[Mask] {
        &self.0
    }

    /// Returns the masked text, or `None` if it has nothing to hide. JSON and lines of JSON stay valid.
    pub fn in_text(&self, text: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        self.in_text_within(text, MAX_LAYERS)
    }

    /// Returns the masked JSON, or `None` if it has nothing to hide. `json` must be valid.
    pub fn in_json(&self, json: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        self.in_json_within(json, MAX_LAYERS)
    }

    /// Masks a text in place.
    pub fn apply(&self, text: &mut String) {
        if let Some(masked) = self.in_text(text) {
            *text = masked;
        }
    }

    /// Masks a text and then shortens it. In the other order, a part of a value could be left that no mask finds.
    pub fn shorten<'t>(&self, text: &'t str, max_bytes: usize) -> Cow<'t, str> {
        match self.in_text(text) {
            Some(masked) => text::shorten(&masked, max_bytes).into_owned().into(),
            None => text::shorten(text, max_bytes),
        }
    }

    fn in_json_within(&self, json: &str, layers_left: usize) -> Option<String> {
        // One scan of the whole clears every token that has no escape, unless a pattern speaks of a token's ends.
        let is_anchored = |mask: &Mask| matches!(mask, Mask::Pattern(pattern) if pattern.is_anchored());
        let are_plain_tokens_clear = !self.0.iter().any(is_anchored) && self.mark_literally(json).is_empty();
        if are_plain_tokens_clear && !escapes::may_be_in(json) {
            return None;
        }
        in_json::replace_tokens(json, are_plain_tokens_clear, |token| self.in_text_within(token, layers_left))
    }

    fn in_text_within(&self, text: &str, layers_left: usize) -> Option<String> {
        if layers_left > 0 && is_json_container(text) {
            return self.in_json_within(text, layers_left - 1);
        }
        if layers_left > 0 && text.contains(['{', '[']) && text.split('\n').all(json::is_line_of_stream) {
            return self.in_stream(text, layers_left - 1);
        }
        self.in_plain_text(text)
    }

    fn in_stream(&self, text: &str, layers_left: usize) -> Option<String> {
        let mut masked = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let (label, value) = json::split_label(line);
            if is_json_container(value) {
                masked.extend([label, self.in_json_within(value, layers_left).as_deref().unwrap_or(value)]);
            } else {
                masked.push_str(self.in_plain_text(line).as_deref().unwrap_or(line));
            }
        }
        if masked == text { None } else { Some(masked) }
    }

    fn in_plain_text(&self, text: &str) -> Option<String> {
        self.mark(text, MAX_LAYERS).replace_in(text)
    }

    /// Marks what is to be hidden, whether it is written out or escaped.
    fn mark(&self, text: &str, layers_left: usize) -> Marks {
        let mut marks = self.mark_literally(text);
        if layers_left > 0
            && let Some(unescaped) = escapes::undo(text)
        {
            let inner_marks = self.mark(&unescaped, layers_left - 1);
            marks.has_given_up |= inner_marks.has_given_up;
            let mut origins = escapes::Origins::new(text);
            for range in inner_marks.ranges() {
                marks.add(origins.of(range));
            }
        }
        marks
    }

    fn mark_literally(&self, text: &str) -> Marks {
        let mut marks = Marks::default();
        for mask in self.0.iter() {
            match mask {
                Mask::Email => emails::mark(text, &mut marks),
                Mask::Card => cards::mark(text, &mut marks),
                Mask::Pattern(pattern) => pattern.mark(text, &mut marks),
            }
        }
        marks
    }
}

fn is_json_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && json::compact(text).is_ok()
}
