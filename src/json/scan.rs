//! The grammar of RFC 8259, in one pass that reports what it passes to a [`Sink`].

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct SyntaxError {
    pub offset: usize,
    pub problem: Problem,
}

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

/// Receives tokens in document order. An object's keys arrive as strings.
pub trait Sink {
    fn scalar(&mut self, _kind: Kind, _range: Range<usize>, _escaped: bool) {}
    /// Returns a mark that comes back with the matching `close`.
    fn open(&mut self, _kind: Kind, _start: usize) -> usize {
        0
    }
    fn close(&mut self, _mark: usize, _end: usize) {}
    fn gap(&mut self, _range: Range<usize>) {}
}

pub fn scan(text: &str, max_depth: usize, sink: &mut impl Sink) -> Result<(), SyntaxError> {
    if u32::try_from(text.len()).is_err() {
        return Err(SyntaxError { offset: 0, problem: Problem::TooLong });
    }
    let mut scanner = Scanner { bytes: text.as_bytes(), max_depth, sink, error: None };
    let start = scanner.skip_gap(0);
    if let Some(end) = scanner.value(start, 0).map(|end| scanner.skip_gap(end))
        && end < text.len()
    {
        scanner.expected(end, "the end of the text");
    }
    scanner.error.map_or(Ok(()), Err)
}

/// Each rule takes the offset where it starts and returns the one after its end. Passing offsets,
/// and leaving the error aside, keeps the whole state in registers.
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
        let end = end.or_else(|| self.expected(at, "a value"))?;
        self.sink.scalar(kind, at..end, false);
        Some(end)
    }

    fn container<const OBJECT: bool>(&mut self, start: usize, depth: usize) -> Option<usize> {
        if depth > self.max_depth {
            self.error = Some(SyntaxError { offset: start, problem: Problem::TooDeep(self.max_depth) });
            return None;
        }
        let (kind, closer) = if OBJECT { (Kind::Object, b'}') } else { (Kind::Array, b']') };
        let mark = self.sink.open(kind, start);
        let mut at = self.skip_gap(start + 1);
        if self.byte(at) != closer {
            loop {
                if OBJECT {
                    at = self.key(at)?;
                }
                at = self.value(at, depth)?;
                at = self.skip_gap(at);
                match self.byte(at) {
                    b',' => at = self.skip_gap(at + 1),
                    byte if byte == closer => break,
                    _ => return self.expected(at, if OBJECT { "`,` or `}`" } else { "`,` or `]`" }),
                }
            }
        }
        self.sink.close(mark, at + 1);
        Some(at + 1)
    }

    #[inline(always)]
    fn key(&mut self, at: usize) -> Option<usize> {
        if self.byte(at) != b'"' {
            return self.expected(at, "a key in double quotes");
        }
        let end = self.string(at)?;
        let colon = self.skip_gap(end);
        if self.byte(colon) != b':' {
            return self.expected(colon, "`:`");
        }
        Some(self.skip_gap(colon + 1))
    }

    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        let (mut at, mut escaped) = (start + 1, false);
        loop {
            at = plain_text_end(self.bytes, at);
            match self.byte(at) {
                b'"' => break,
                b'\\' => (at, escaped) = (self.escape(at)?, true),
                _ => return self.expected(at, "a closing quote before this control character"),
            }
        }
        self.sink.scalar(Kind::String, start..at + 1, escaped);
        Some(at + 1)
    }

    fn escape(&mut self, at: usize) -> Option<usize> {
        match self.byte(at + 1) {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(at + 2),
            b'u' if (2..6).all(|n| self.byte(at + n).is_ascii_hexdigit()) => Some(at + 6),
            _ => self.expected(at + 1, "an escape such as \\n or \\u00e9"),
        }
    }

    #[inline(always)]
    fn word(&self, at: usize, word: &[u8]) -> Option<usize> {
        self.bytes[at..].starts_with(word).then_some(at + word.len())
    }

    #[inline(always)]
    fn skip_gap(&mut self, start: usize) -> usize {
        if self.byte(start) > b' ' {
            return start;
        }
        let mut at = start;
        while matches!(self.byte(at), b' ' | b'\n' | b'\r' | b'\t') {
            at += 1;
        }
        if at > start {
            self.sink.gap(start..at);
        }
        at
    }

    /// Past the end this is NUL, which no rule accepts.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    #[cold]
    fn expected(&mut self, offset: usize, what: &'static str) -> Option<usize> {
        let problem = if offset < self.bytes.len() { Problem::Expected(what) } else { Problem::Truncated };
        self.error = Some(SyntaxError { offset, problem });
        None
    }
}

/// The offset of the next quote, backslash or control character, looking at eight bytes at a time.
#[inline(always)]
fn plain_text_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets a byte's high bit if the byte is below `limit`. A borrow can only mark bytes after a true hit.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let hits =
            (below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1) | below(word, 0x20)) & (ONES * 0x80);
        if hits != 0 {
            return at + hits.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + bytes[at..].iter().take_while(|&&byte| byte >= 0x20 && byte != b'"' && byte != b'\\').count()
}

#[inline(always)]
pub fn number_end(bytes: &[u8], start: usize) -> Option<usize> {
    let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
    let digits = |from: usize| {
        let mut at = from;
        while byte(at).is_ascii_digit() {
            at += 1;
        }
        (at > from).then_some(at)
    };
    let mut at = start + usize::from(byte(start) == b'-');
    at = if byte(at) == b'0' { at + 1 } else { digits(at)? };
    if byte(at) == b'.' {
        at = digits(at + 1)?;
    }
    if matches!(byte(at), b'e' | b'E') {
        at = digits(at + 1 + usize::from(matches!(byte(at + 1), b'+' | b'-')))?;
    }
    Some(at)
}
