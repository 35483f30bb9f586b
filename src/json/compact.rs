//! Removes the white space between the tokens of JSON text.

use std::borrow::Cow;
use std::ops::Range;

use super::scan::{self, MAX_DEPTH, SyntaxError};

/// Checks that `text` is JSON, and returns it without the white space between its tokens.
pub fn compact(text: &str) -> Result<Cow<'_, str>, SyntaxError> {
    let text = text.trim_matches([' ', '\t', '\r', '\n']);
    let mut compactor = Compactor { text, output: String::new(), copied_to: 0 };
    scan::scan(text, MAX_DEPTH, &mut compactor)?;
    if compactor.copied_to == 0 {
        return Ok(Cow::Borrowed(text));
    }
    Ok(Cow::Owned(compactor.output + &text[compactor.copied_to..]))
}

/// A sink that copies the text between the runs of white space.
struct Compactor<'a> {
    text: &'a str,
    output: String,
    /// The offset in `text` up to which `output` is complete. It stays zero while there is nothing to remove.
    copied_to: usize,
}

impl scan::Sink for Compactor<'_> {
    fn white_space(&mut self, range: Range<usize>) {
        if self.copied_to == 0 {
            self.output.reserve(self.text.len());
        }
        self.output.push_str(&self.text[self.copied_to..range.start]);
        self.copied_to = range.end;
    }
}
