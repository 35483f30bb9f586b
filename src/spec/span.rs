//! Tells how many segments of a path a value takes, from the signs of its placeholder or the `pattern` of its schema.

use std::sync::LazyLock;

use regex::Regex;

/// How many segments of the path a value takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Span {
    One,
    Any,
    /// The value is a resource name of gRPC, such as `shelves/*/books/*`. In it, `**` is any number of segments.
    Shape(String),
}

impl Span {
    /// Returns the shape that a schema's `pattern` stands for, if it spells out a resource name segment by segment.
    pub fn of_pattern(pattern: &str) -> Option<Self> {
        static ANY_TEXT: LazyLock<Regex> = LazyLock::new(|| regex(r"^((\[[^\]]+\]|\\[dw])([*+?]|\{[0-9,]+\})?)+$"));
        static CHOICE_OF_WORDS: LazyLock<Regex> = LazyLock::new(|| regex(r"^\((\?:)?[A-Za-z|]+\)$"));

        let unanchored = pattern.trim_start_matches('^').trim_end_matches('$');
        // The slash of `[^/]` divides no segments.
        let pattern = unanchored.replace(r"\/", "/").replace("[^/]", r"\w").replace(r"\.", ".");
        if !pattern.contains('/') {
            return None;
        }
        let mut segments = Vec::new();
        let mut has_word = false;
        for segment in pattern.split('/') {
            if matches!(segment, ".*" | ".+") {
                segments.push("**");
            } else if is_segment_of_shape(segment) {
                has_word |= segment.starts_with(|first: char| first.is_ascii_alphabetic());
                segments.push(segment);
            } else if CHOICE_OF_WORDS.is_match(segment) {
                has_word = true;
                segments.push("*");
            } else if ANY_TEXT.is_match(segment) {
                segments.push("*");
            } else {
                return None;
            }
        }
        // A pattern such as `[^/]+/[^/]+` may describe an id whose slash the API wants escaped.
        if has_word { Self::of_shape(&segments.join("/")) } else { None }
    }

    /// Reads the signs of routers: `{name=books/*}`, `{name=**}`, `{name:path}`, `{name:.*}`, `{*name}` and `{Key+}`.
    pub(super) fn of_signs(variable: &str) -> Self {
        let Some((_, pattern)) = variable.split_once(['=', ':']) else {
            let takes_any = variable.starts_with('*') || variable.ends_with('+') || variable.ends_with("...");
            return if takes_any { Self::Any } else { Self::One };
        };
        match pattern.trim() {
            "**" | ".*" | ".+" | "path" => Self::Any,
            pattern => Self::of_shape(pattern).unwrap_or(Self::One),
        }
    }

    /// Returns whether nothing limits the number of segments.
    pub fn is_unlimited(&self) -> bool {
        match self {
            Self::One => false,
            Self::Any => true,
            Self::Shape(shape) => shape.contains("**"),
        }
    }

    fn of_shape(shape: &str) -> Option<Self> {
        if shape.contains('/') && shape.split('/').all(is_segment_of_shape) && shape.matches("**").count() <= 1 {
            return Some(Self::Shape(shape.into()));
        }
        None
    }
}

fn is_segment_of_shape(text: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    matches!(text, "*" | "**") || (!text.is_empty() && text.bytes().all(is_plain))
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}
