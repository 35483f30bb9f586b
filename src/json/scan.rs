//! Checks text against the grammar of RFC 8259 in one pass, and reports each token to a [`Sink`].

use std::ops::Range;

/// How deeply a document may nest, unless a limit says otherwise.
pub const MAX_DEPTH: usize = 512;

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// Why a text is not JSON, and the offset of the byte at which that shows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct SyntaxError {
    pub offset: usize,
    pub problem: Problem,
}

/// What is wrong with a text that is not JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the text ends too early")]
    Truncated,
    #[error("nesting is deeper than {0} levels")]
    TooDeep(usize),
    #[error("the text is above 4 GiB")]
    TooLong,
}

/// A receiver of tokens, which get to it in document order. An object's keys arrive as strings.
pub trait Sink {
    /// Receives a value that is neither an array nor an object. `escaped` says that a string holds a backslash.
    fn scalar(&mut self, _kind: Kind, _range: Range<usize>, _escaped: bool) {}
    /// Receives the start of an array or object, and returns a mark that comes back with the matching `close`.
    fn open(&mut self, _kind: Kind, _start: usize) -> usize {
        0
    }
    /// Receives the offset after the end of an array or object.
    fn close(&mut self, _mark: usize, _end: usize) {}
    /// Receives a run of white space between two tokens.
    fn white_space(&mut self, _range: Range<usize>) {}
}

/// Checks that `text` is one JSON value, and reports its tokens to `sink`.
pub fn scan(text: &str, max_depth: usize, sink: &mut impl Sink) -> Result<(), SyntaxError> {
    if u32::try_from(text.len()).is_err() {
        return Err(SyntaxError { offset: 0, problem: Problem::TooLong });
    }
    let mut scanner = Scanner { bytes: text.as_bytes(), max_depth, sink, error: None };
    let start = scanner.skip_white_space(0);
    if let Some(value_end) = scanner.value(start, 0) {
        let end = scanner.skip_white_space(value_end);
        if end < text.len() {
            scanner.expected(end, "the end of the text");
        }
    }
    match scanner.error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// The rules of the grammar, one in each method. A rule takes the offset where it starts and returns the one after
/// its end, or `None` once it has set `error`. Passing offsets, and leaving the error aside, keeps the whole state
/// in registers.
struct Scanner<'a, S> {
    bytes: &'a [u8],
    max_depth: usize,
    sink: &'a mut S,
    error: Option<SyntaxError>,
}

impl<S: Sink> Scanner<'_, S> {
    #[inline(always)]
    fn value(&mut self, at: usize, depth: usize) -> Option<usize> {
        let (kind, end) = match self.byte(at) {
            b'"' => return self.string(at),
            b'{' => return self.container::<true>(at, depth + 1),
            b'[' => return self.container::<false>(at, depth + 1),
            b't' => (Kind::Boolean, self.word(at, b"true")),
            b'f' => (Kind::Boolean, self.word(at, b"false")),
            b'n' => (Kind::Null, self.word(at, b"null")),
            _ => (Kind::Number, number_end(self.bytes, at)),
        };
        let Some(end) = end else { return self.expected(at, "a value") };
        self.sink.scalar(kind, at..end, false);
        Some(end)
    }

    /// Scans an object if `OBJECT` is true, and otherwise an array.
    fn container<const OBJECT: bool>(&mut self, start: usize, depth: usize) -> Option<usize> {
        if depth > self.max_depth {
            self.error = Some(SyntaxError { offset: start, problem: Problem::TooDeep(self.max_depth) });
            return None;
        }
        let kind = if OBJECT { Kind::Object } else { Kind::Array };
        let closer = if OBJECT { b'}' } else { b']' };
        let mark = self.sink.open(kind, start);
        let mut at = self.skip_white_space(start + 1);
        if self.byte(at) != closer {
            loop {
                if OBJECT {
                    at = self.key(at)?;
                }
                at = self.value(at, depth)?;
                at = self.skip_white_space(at);
                match self.byte(at) {
                    b',' => at = self.skip_white_space(at + 1),
                    byte if byte == closer => break,
                    _ => return self.expected(at, if OBJECT { "`,` or `}`" } else { "`,` or `]`" }),
                }
            }
        }
        self.sink.close(mark, at + 1);
        Some(at + 1)
    }

    /// Scans a key and its colon, and returns the offset of the value.
    #[inline(always)]
    fn key(&mut self, at: usize) -> Option<usize> {
        if self.byte(at) != b'"' {
            return self.expected(at, "a key in double quotes");
        }
        let end = self.string(at)?;
        let colon = self.skip_white_space(end);
        if self.byte(colon) != b':' {
            return self.expected(colon, "`:`");
        }
        Some(self.skip_white_space(colon + 1))
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        let mut at = start + 1;
        let mut escaped = false;
        loop {
            at = plain_text_end(self.bytes, at);
            match self.byte(at) {
                b'"' => break,
                b'\\' => {
                    at = self.escape(at)?;
                    escaped = true;
                }
                _ => return self.expected(at, "a closing quote before this control character"),
            }
        }
        self.sink.scalar(Kind::String, start..at + 1, escaped);
        Some(at + 1)
    }

    #[inline(always)]
    fn escape(&mut self, at: usize) -> Option<usize> {
        match self.byte(at + 1) {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(at + 2),
            b'u' if (2..6).all(|n| self.byte(at + n).is_ascii_hexdigit()) => Some(at + 6),
            _ => self.expected(at + 1, "an escape such as \\n or \\u00e9"),
        }
    }

    #[inline(always)]
    fn word(&self, at: usize, word: &[u8]) -> Option<usize> {
        if self.bytes[at..].starts_with(word) { Some(at + word.len()) } else { None }
    }

    #[inline(always)]
    fn skip_white_space(&mut self, start: usize) -> usize {
        if self.byte(start) > b' ' {
            return start;
        }
        let mut at = start;
        while matches!(self.byte(at), b' ' | b'\n' | b'\r' | b'\t') {
            at += 1;
        }
        if at > start {
            self.sink.white_space(start..at);
        }
        at
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        byte_at(self.bytes, at)
    }

    /// Records that `what` should have come at `offset`. It always returns `None`, for the rule to pass on.
    #[cold]
    fn expected(&mut self, offset: usize, what: &'static str) -> Option<usize> {
        let problem = if offset < self.bytes.len() { Problem::Expected(what) } else { Problem::Truncated };
        self.error = Some(SyntaxError { offset, problem });
        None
    }
}

/// A word in which each of the eight bytes is one. Multiplying it by a byte repeats that byte.
const ONES: u64 = u64::MAX / 255;

/// Returns the offset of the next quote, backslash or control character. It tests eight bytes at a time.
#[inline(always)]
fn plain_text_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let quotes = flag_bytes_equal_to(word, b'"');
        let backslashes = flag_bytes_equal_to(word, b'\\');
        let controls = flag_bytes_below(word, b' ');
        let hits = (quotes | backslashes | controls) & (ONES * 0x80);
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}

/// Returns the position of the first backslash in `bytes`, or 8 if there is none.
#[inline(always)]
pub fn first_backslash(bytes: [u8; 8]) -> usize {
    let hits = flag_bytes_equal_to(u64::from_le_bytes(bytes), b'\\') & (ONES * 0x80);
    hits.trailing_zeros() as usize / 8
}

/// Sets the high bit of each byte of `word` that is below `limit`. The other bits mean nothing.
///
/// A borrow can flag a byte wrongly, but only after a true hit, so the first flag is always right.
#[inline(always)]
fn flag_bytes_below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word
}

/// Flags the bytes of `word` that equal `byte`, in the way of [`flag_bytes_below`].
#[inline(always)]
fn flag_bytes_equal_to(word: u64, byte: u8) -> u64 {
    flag_bytes_below(word ^ (ONES * u64::from(byte)), 1)
}

/// Returns the offset after the number that begins at `start`, or `None` if no number begins there.
#[inline(always)]
pub fn number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let has_minus = byte_at(bytes, start) == b'-';
    let mut at = start + usize::from(has_minus);
    at = if byte_at(bytes, at) == b'0' { at + 1 } else { digits_end(bytes, at)? };
    if byte_at(bytes, at) == b'.' {
        at = digits_end(bytes, at + 1)?;
    }
    if matches!(byte_at(bytes, at), b'e' | b'E') {
        let has_sign = matches!(byte_at(bytes, at + 1), b'+' | b'-');
        at = digits_end(bytes, at + 1 + usize::from(has_sign))?;
    }
    Some(at)
}

/// Returns the offset after the digits that begin at `start`, or `None` if there is no digit.
#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while byte_at(bytes, at).is_ascii_digit() {
        at += 1;
    }
    if at > start { Some(at) } else { None }
}

/// Returns the byte at `at`. Past the end it returns NUL, which no rule of the grammar accepts.
#[inline(always)]
fn byte_at(bytes: &[u8], at: usize) -> u8 {
    bytes.get(at).copied().unwrap_or(0)
}
