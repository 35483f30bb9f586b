//! Writes a value into its place in a path, from which it cannot reach out.

use percent_encoding::percent_decode_str;

use super::encode_error::EncodeError;
use super::limited::LimitedText;
use super::styles::{self, Escape};
use crate::json::Node;
use crate::spec::Serialization;

/// Encoded text of the path template, and the place for a value that follows it.
pub struct PathPiece {
    pub literal: Box<str>,
    pub place: Option<ValuePlace>,
}

/// What one placeholder of a path takes.
#[derive(Clone, Default)]
pub struct ValuePlace {
    /// This is the index of its parameter in the plan.
    pub parameter: usize,
    /// The value's slashes are sent as they are.
    pub spans_segments: bool,
    /// The value must have these segments, of which `*` is any one and `**` any number.
    pub shape: Option<Box<str>>,
    /// The value is a string between single quotes.
    pub is_quoted: bool,
    /// The value ends the path, and may end with a slash.
    pub takes_folder: bool,
    /// The value may also be empty, which is the root folder.
    pub takes_root: bool,
    /// The template has a slash of its own after the value.
    pub precedes_slash: bool,
    /// The parameter is named as a secret, so the audit record does not show its value.
    pub is_secret: bool,
    /// If the value may be left out, this sign before it goes too.
    pub optional_sign: Option<&'static str>,
}

impl ValuePlace {
    /// Appends the value of the parameter `name` to a path that ends with the literal text before this place.
    pub fn write(
        &self,
        path: &mut LimitedText,
        name: &str,
        value: Node<'_>,
        serialization: Serialization,
    ) -> Result<(), EncodeError> {
        let start = path.as_str().len();
        let segment_start = path.as_str().rfind('/').map_or(0, |slash| slash + 1);
        styles::write_plain(path, name, value, serialization, self.escape(serialization))?;
        if self.is_quoted {
            double_quotes(path, start)?;
        }

        let written = &path.as_str()[start..];
        if self.takes_root && matches!(written, "" | "/") {
            path.truncate(if self.precedes_slash { start - 1 } else { start });
            return Ok(());
        }
        if let Some(shape) = &self.shape
            && !has_shape(written, shape)
        {
            return Err(EncodeError::WrongShape(shape.clone()));
        }
        let is_folder = self.takes_folder && written.ends_with('/');
        let end = path.as_str().len() - usize::from(is_folder);
        let is_missing = end == start && !self.is_quoted;
        if is_missing || path.as_str()[segment_start..end].split('/').any(changes_path) {
            return Err(EncodeError::ChangesPath);
        }
        if is_folder && self.precedes_slash {
            path.truncate(end);
        }
        Ok(())
    }

    fn escape(&self, serialization: Serialization) -> Escape {
        // Within quotes, a value must not write a quote in an escape of its own.
        let keeps_reserved = serialization.allow_reserved && !self.is_quoted;
        match (keeps_reserved, self.spans_segments) {
            (false, false) => Escape::All,
            (false, true) => Escape::AllButSlashes,
            (true, false) => Escape::AllButHarmlessInSegment,
            (true, true) => Escape::AllButHarmlessInPath,
        }
    }
}

/// Writes each quote from `start` on twice, which is how OData keeps it within its string.
fn double_quotes(path: &mut LimitedText, start: usize) -> Result<(), EncodeError> {
    let written = &path.as_str()[start..];
    // Some OData servers decode a key twice, and would find a quote here that has no second.
    if written.contains("%2527") || written.contains("%252527") {
        return Err(EncodeError::EscapedQuote);
    }
    if !written.contains("%27") {
        return Ok(());
    }
    let doubled = written.replace("%27", "%27%27");
    path.truncate(start);
    path.push(&doubled)
}

fn has_shape(value: &str, shape: &str) -> bool {
    let fits = |segment: Option<&str>, wanted: &str| segment.is_some_and(|segment| wanted == "*" || segment == wanted);
    let mut segments = value.split('/');
    let mut wanted_segments = shape.split('/');
    while let Some(wanted) = wanted_segments.next() {
        if wanted == "**" {
            return wanted_segments.rev().all(|wanted| fits(segments.next_back(), wanted));
        }
        if !fits(segments.next(), wanted) {
            return false;
        }
    }
    segments.next().is_none()
}

/// Returns whether a server would drop this encoded segment, or climb out of it.
fn changes_path(segment: &str) -> bool {
    if !segment.contains('%') {
        return matches!(segment, "" | "." | "..");
    }
    // Escapes that are not UTF-8 can be overlong spellings of a dot or a slash.
    let Ok(decoded) = percent_decode_str(segment).decode_utf8() else { return true };
    // Many servers decode `%2F` and `%5C` before they resolve dots, so dots are refused behind those too.
    decoded == "." || decoded.split(['/', '\\']).any(|part| part == "..")
}
