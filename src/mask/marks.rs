//! The parts of one text that are to be hidden.

use std::ops::Range;

/// What is shown in place of a value.
pub const MASKED: &str = "[masked]";
const GIVEN_UP: &str = " [the rest is masked too, because it is too costly to search]";

/// Parts may be added in any order, and may overlap. Nothing is allocated for a text that has none.
#[derive(Default)]
pub struct Marks {
    /// There is a flag for each byte, up to the last one that is hidden.
    is_hidden: Vec<bool>,
    /// A search has stopped early, and has marked all the text that it did not get to.
    pub has_given_up: bool,
}

impl Marks {
    pub fn add(&mut self, range: Range<usize>) {
        if self.is_hidden.len() < range.end {
            self.is_hidden.resize(range.end, false);
        }
        self.is_hidden[range].fill(true);
    }

    pub fn is_empty(&self) -> bool {
        self.is_hidden.is_empty()
    }

    /// Returns the parts in order. Those that overlap or touch are one.
    pub fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.is_hidden.chunk_by(PartialEq::eq).filter_map(move |run| {
            let start = end;
            end += run.len();
            if run[0] { Some(start..end) } else { None }
        })
    }

    /// Returns the text with a placeholder for each part, or `None` if there is no part.
    pub fn replace_in(&self, text: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let mut masked = String::new();
        let mut copied_to = 0;
        for range in self.ranges() {
            masked.extend([&text[copied_to..range.start], MASKED]);
            copied_to = range.end;
        }
        masked.push_str(&text[copied_to..]);
        if self.has_given_up {
            masked.push_str(GIVEN_UP);
        }
        Some(masked)
    }
}
