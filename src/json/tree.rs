//! A flat index over JSON text, and the cheap handles that walk it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use super::scan::{self, Kind, SyntaxError};

/// Checked JSON text, with one token for each key and value in document order.
pub struct Tree<'a> {
    text: Cow<'a, str>,
    tokens: Vec<Token>,
}

#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// The first token after this one and all that it holds.
    next: u32,
    kind: Kind,
    escaped: bool,
    /// A key that its object repeats later.
    shadowed: bool,
}

impl scan::Sink for Vec<Token> {
    #[inline(always)]
    fn scalar(&mut self, kind: Kind, range: Range<usize>, escaped: bool) {
        let (start, end, next) = (range.start as u32, range.end as u32, self.len() as u32 + 1);
        self.push(Token { start, end, next, kind, escaped, shadowed: false });
    }

    #[inline(always)]
    fn open(&mut self, kind: Kind, start: usize) -> usize {
        self.scalar(kind, start..start, false);
        self.len() - 1
    }

    #[inline(always)]
    fn close(&mut self, mark: usize, end: usize) {
        (self[mark].end, self[mark].next) = (end as u32, self.len() as u32);
    }
}

impl<'a> Tree<'a> {
    pub fn parse(text: impl Into<Cow<'a, str>>, max_depth: usize) -> Result<Self, SyntaxError> {
        Self::parse_or_return(text.into(), max_depth).map_err(|(error, _)| error)
    }

    /// Like [`Self::parse`], but gives the text back with an error.
    pub fn parse_or_return(text: Cow<'a, str>, max_depth: usize) -> Result<Self, (SyntaxError, Cow<'a, str>)> {
        let mut tokens = Vec::with_capacity((text.len() / 6).min(1 << 20) + 1);
        match scan::scan(&text, max_depth, &mut tokens) {
            Ok(()) => Ok(Self { text, tokens }),
            Err(error) => Err((error, text)),
        }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The node whose [`Node::index`] this is.
    pub fn node(&self, index: u32) -> Node<'_> {
        Node { tree: self, index }
    }

    /// Every key and value, in document order.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.tokens.len() as u32).map(|index| self.node(index))
    }

    /// Hides each member whose key comes again in the same object, and returns the hidden keys.
    pub fn keep_last_of_repeated_keys(&mut self) -> Vec<u32> {
        let (mut keys, mut hidden) = (Vec::new(), Vec::new());
        for object in self.nodes().filter(|node| node.kind() == Kind::Object && node.may_repeat_a_key()) {
            keys.clear();
            keys.extend(object.entries().map(|(key, _)| (key.text(), key.index)));
            keys.sort_unstable_by(|a, b| a.0.len().cmp(&b.0.len()).then_with(|| a.cmp(b)));
            hidden.extend(keys.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[0].1));
        }
        for &index in &hidden {
            self.tokens[index as usize].shadowed = true;
        }
        hidden
    }
}

/// One value of a [`Tree`].
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree<'a>,
    index: u32,
}

/// One step from a container to what it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Key(Cow<'a, str>),
    Index(usize),
}

impl<'a> Node<'a> {
    #[inline]
    fn token(self) -> &'a Token {
        &self.tree.tokens[self.index as usize]
    }

    pub fn tree(self) -> &'a Tree<'a> {
        self.tree
    }

    /// Identifies this node within its tree. Nodes later in the text have higher indexes.
    pub fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.token().kind
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.token().start as usize..self.token().end as usize
    }

    /// The value as it was written.
    #[inline]
    pub fn raw(self) -> &'a str {
        &self.tree.text[self.range()]
    }

    /// The value as JSON without white space.
    pub fn compact(self) -> Cow<'a, str> {
        super::compact(self.raw()).unwrap_or(Cow::Borrowed(self.raw()))
    }

    /// A string's content; any other value's compact JSON.
    #[inline]
    pub fn text(self) -> Cow<'a, str> {
        let (token, raw) = (self.token(), self.raw());
        match token.kind {
            Kind::String if token.escaped => Cow::Owned(unescape(&raw[1..raw.len() - 1])),
            Kind::String => Cow::Borrowed(&raw[1..raw.len() - 1]),
            Kind::Array | Kind::Object => self.compact(),
            Kind::Null | Kind::Boolean | Kind::Number => Cow::Borrowed(raw),
        }
    }

    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    pub fn is_container(self) -> bool {
        matches!(self.kind(), Kind::Array | Kind::Object)
    }

    /// An array's items. Nothing, for any other value.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        let (mut at, end) = self.inside(Kind::Array);
        std::iter::from_fn(move || {
            let item = (at < end).then(|| self.tree.node(at))?;
            at = item.token().next;
            Some(item)
        })
    }

    /// An object's keys, as nodes, with their values. Nothing, for any other value.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + Clone + use<'a> {
        let (mut at, end) = self.inside(Kind::Object);
        let all = std::iter::from_fn(move || {
            let entry = (at < end).then(|| (self.tree.node(at), self.tree.node(at + 1)))?;
            at = entry.1.token().next;
            Some(entry)
        });
        all.filter(|(key, _)| !key.token().shadowed)
    }

    /// An object's keys, as text, with their values.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Node<'a>)> + Clone + use<'a> {
        self.entries().map(|(key, value)| (key.text(), value))
    }

    /// The value of the first member named `key`.
    #[inline]
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entries().find(|(name, _)| name.is_text(key)).map(|(_, value)| value)
    }

    /// The value of the first member named `key`, if that is a string.
    pub fn get_str(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// Whether this is the string `text`.
    #[inline]
    pub fn is_text(self, text: &str) -> bool {
        let token = self.token();
        let fits = token.escaped || (token.end - token.start) as usize == text.len() + 2;
        fits && token.kind == Kind::String && self.text() == text
    }

    /// How many keys and values this is, with all that it holds.
    pub fn size(self) -> usize {
        (self.token().next - self.index) as usize
    }

    /// The way from this node down to `descendant`: each step, with the node that it reaches.
    /// The way to a key ends at its value.
    pub fn way_to(self, descendant: Node<'a>) -> impl Iterator<Item = (Step<'a>, Node<'a>)> + use<'a> {
        let reaches = move |node: &Node<'_>| descendant.index < node.token().next;
        let down = move |from: Node<'a>| match from.kind() {
            _ if from.index >= descendant.index => None,
            Kind::Array => {
                from.items().enumerate().find(|(_, item)| reaches(item)).map(|(n, item)| (Step::Index(n), item))
            }
            _ => from.entries().find(|(_, value)| reaches(value)).map(|(key, value)| (Step::Key(key.text()), value)),
        };
        std::iter::successors(down(self), move |(_, node)| down(*node))
    }

    /// An owned copy, for the few places that edit or keep a value.
    pub fn to_value(self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Boolean => Value::Bool(self.raw() == "true"),
            Kind::Number => self.raw().parse().map_or(Value::Null, Value::Number),
            Kind::String => Value::String(self.text().into_owned()),
            Kind::Array => self.items().map(Self::to_value).collect(),
            Kind::Object => self.members().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }

    pub fn step(self, step: &Step<'_>) -> Option<Node<'a>> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(n) => self.items().nth(*n),
        }
    }

    /// A quick look that clears nearly every object: keys that are the same leave the same mark.
    fn may_repeat_a_key(self) -> bool {
        let mut seen = [false; 256];
        self.entries().any(|(key, _)| {
            let text = key.raw().as_bytes();
            let mark = [text.len() as u8, text[1], text[text.len() / 2], text[text.len() - 2]]
                .iter()
                .fold(0_u8, |mark, byte| mark.wrapping_mul(31).wrapping_add(*byte));
            key.token().escaped || std::mem::replace(&mut seen[usize::from(mark)], true)
        })
    }

    #[inline]
    fn inside(self, kind: Kind) -> (u32, u32) {
        (self.index + 1, if self.kind() == kind { self.token().next } else { 0 })
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.raw())
    }
}

/// Decodes escapes that the scanner has checked. Half a surrogate pair becomes U+FFFD.
fn unescape(mut rest: &str) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        if escape.starts_with('u') {
            rest = &rest[plain.len()..];
            let units = std::iter::from_fn(|| {
                let (digits, after) = rest.strip_prefix("\\u")?.split_at(4);
                rest = after;
                u16::from_str_radix(digits, 16).ok()
            });
            text.extend(char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)));
        } else {
            text.push(match escape.as_bytes()[0] {
                b'b' => '\u{8}',
                b'f' => '\u{c}',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                other => char::from(other),
            });
            rest = &escape[1..];
        }
    }
    text + rest
}
