//! Reads a request's path as routers do, and keeps track of which bytes came from a value.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::text;

/// In a skeleton, this stands for a byte of a value. No route has it.
const VALUE_BYTE: char = '\0';
/// This stands for an escaped slash that stays within its segment. No route has it.
const KEPT_SLASH: &str = "\u{1}";

/// What a router makes of `%2F`.
#[derive(Clone, Copy, PartialEq)]
pub enum EscapedSlash {
    /// The path is decoded first, so the slash ends a segment.
    Divides,
    IsKept,
}

/// A path that is decoded and in lower case.
pub struct PathReading {
    text: String,
    /// This is `text` with every byte of a value blanked.
    skeleton: String,
    escaped_slash: EscapedSlash,
}

/// One segment of a path, and the same bytes of its skeleton.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub text: &'a str,
    pub skeleton: &'a str,
    /// The slash before the segment came from a value.
    pub follows_value_slash: bool,
}

/// The segments that a router sees.
pub struct Segments<'a> {
    pub list: Vec<Segment<'a>>,
    /// A value has made a segment of the template vanish.
    pub has_lost_segment: bool,
    /// A value has spelled `..`, and so may have replaced what comes before it.
    pub has_climbed: bool,
    /// The path ends with a slash that came from a value.
    pub ends_with_value_slash: bool,
}

/// What a router takes away from each segment before it compares.
#[derive(Clone, Copy, PartialEq)]
pub enum Trimming {
    /// It keeps even the empty and `.` segments that a value makes, and gives them to a placeholder.
    Nothing,
    /// It drops the empty and `.` segments.
    EmptySegments,
    /// It also drops white space around the segment, and all from a `;` or a NUL on.
    Parameters,
}

impl PathReading {
    pub fn with_capacity(bytes: usize, escaped_slash: EscapedSlash) -> Self {
        Self { text: String::with_capacity(bytes), skeleton: String::with_capacity(bytes), escaped_slash }
    }

    /// Appends encoded text of the template.
    pub fn push_literal(&mut self, encoded: &str) {
        let start = self.text.len();
        self.push_decoded(encoded, 1);
        self.skeleton.push_str(&self.text[start..]);
    }

    /// Appends an encoded value. A proxy and the server behind it may each decode it, so `decodings` may be above one.
    pub fn push_value(&mut self, encoded: &str, decodings: usize) {
        let start = self.text.len();
        self.push_decoded(encoded, decodings);
        self.skeleton.extend(std::iter::repeat_n(VALUE_BYTE, self.text.len() - start));
    }

    fn push_decoded(&mut self, encoded: &str, decodings: usize) {
        if encoded.bytes().all(is_read_as_written) {
            return self.text.push_str(encoded);
        }
        if self.escaped_slash == EscapedSlash::Divides {
            return push_folded(&mut self.text, &decode_repeatedly(encoded, decodings));
        }
        for (position, segment) in encoded.split('/').enumerate() {
            if position > 0 {
                self.text.push('/');
            }
            self.text.push_str(&fold_segment(&decode_repeatedly(segment, decodings)));
        }
    }

    /// Returns whether routers may differ in what they trim from this path.
    pub fn can_be_trimmed(&self) -> bool {
        self.text.contains(|character: char| matches!(character, ';' | '\0') || character.is_whitespace())
    }

    /// Returns false if no segment before the last is empty, and none is `.`.
    pub fn may_have_empty_segments(&self) -> bool {
        self.text.as_bytes().windows(2).any(|pair| matches!(pair, b"//" | b"/."))
    }

    /// Splits the path at every slash, trims the segments and resolves `..`.
    pub fn segments(&self, trimming: Trimming) -> Segments<'_> {
        let mut segments = Segments {
            list: Vec::with_capacity(8),
            has_lost_segment: false,
            has_climbed: false,
            ends_with_value_slash: self.text.ends_with('/') && self.skeleton.ends_with(VALUE_BYTE),
        };
        // These are about the text since the last slash of the template.
        let mut has_value = false;
        let mut has_segment = false;
        let mut start = 0;
        for text in self.text.split('/') {
            let end = start + text.len();
            let mut segment = Segment { text, skeleton: &self.skeleton[start..end], follows_value_slash: has_segment };
            let ends_at_value_slash = self.skeleton[end..].starts_with(VALUE_BYTE);
            let is_of_value = ends_at_value_slash || segment.skeleton.contains(VALUE_BYTE);
            has_value |= is_of_value;
            if trimming == Trimming::Parameters {
                segment = segment.without_parameters();
            }
            match segment.text {
                "" | "." if trimming != Trimming::Nothing || !is_of_value => {}
                ".." => {
                    segments.has_climbed |= segment.skeleton != "..";
                    segments.has_lost_segment |= segments.list.pop().is_some();
                }
                _ => {
                    segments.list.push(segment);
                    has_segment = true;
                }
            }
            if !ends_at_value_slash {
                segments.has_lost_segment |= has_value && !has_segment;
                has_value = false;
                has_segment = false;
            }
            start = end + 1;
        }
        segments
    }
}

impl Segment<'_> {
    /// Returns the segment without a suffix such as `.json`, if it has one.
    pub fn without_format(self) -> Option<Self> {
        Some(self.slice(0, self.text.rfind('.')?))
    }

    fn without_parameters(self) -> Self {
        let before_parameters = self.text.split([';', '\0']).next().unwrap_or_default().trim_end();
        let end = before_parameters.len();
        self.slice(end - before_parameters.trim_start().len(), end)
    }

    fn slice(self, start: usize, end: usize) -> Self {
        Self { text: &self.text[start..end], skeleton: &self.skeleton[start..end], ..self }
    }
}

/// Returns text of a template as a reading would have it.
pub fn fold_literal(encoded: &str) -> String {
    let mut folded = String::with_capacity(encoded.len());
    push_folded(&mut folded, &decode(encoded));
    folded
}

/// Returns decoded text as a reading would have it within one segment.
pub fn fold_segment(decoded: &str) -> String {
    let mut folded = String::with_capacity(decoded.len());
    push_folded(&mut folded, decoded);
    folded.replace('/', KEPT_SLASH)
}

fn is_read_as_written(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'/' | b'-' | b'_')
}

fn decode_repeatedly(encoded: &str, decodings: usize) -> Cow<'_, str> {
    let mut text = decode(encoded);
    for _ in 1..decodings {
        text = decode(&text).into_owned().into();
    }
    text
}

fn decode(encoded: &str) -> Cow<'_, str> {
    percent_decode_str(encoded).decode_utf8_lossy()
}

fn push_folded(out: &mut String, text: &str) {
    for character in text.chars() {
        out.push(if character == '\\' { '/' } else { text::fold_case(character) });
    }
}
