//! A flat index over JSON text, and the cheap handles that walk it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use super::compact::compact;
use super::scan::{self, Kind, SyntaxError};
use super::unescape::unescape;

/// The index of a longer text gets all its room at once, because growing would hold the old and the new together.
const MAX_GUESSED_BYTES: usize = 1 << 20;

/// Checked JSON text, with one token for each key and value in document order.
pub struct Tree<'a> {
    text: Cow<'a, str>,
    tokens: Vec<Token>,
}

/// One key or value, by its offsets in the text.
#[derive(Clone, Copy)]
struct Token {
    start: u32,
    end: u32,
    /// The index of the first token after this one and all that it holds.
    next: u32,
    kind: Kind,
    /// Whether this is a string that holds a backslash.
    escaped: bool,
    /// Whether this is a key that its object repeats later.
    shadowed: bool,
}

impl scan::Sink for Vec<Token> {
    #[inline(always)]
    fn scalar(&mut self, kind: Kind, range: Range<usize>, escaped: bool) {
        let next = self.len() as u32 + 1;
        self.push(Token { start: range.start as u32, end: range.end as u32, next, kind, escaped, shadowed: false });
    }

    #[inline(always)]
    fn open(&mut self, kind: Kind, start: usize) -> usize {
        self.scalar(kind, start..start, false);
        self.len() - 1
    }

    #[inline(always)]
    fn close(&mut self, mark: usize, end: usize) {
        let next = self.len() as u32;
        let token = &mut self[mark];
        token.end = end as u32;
        token.next = next;
    }
}

impl<'a> Tree<'a> {
    /// Checks and indexes `text`, which may nest up to `max_depth` levels.
    pub fn parse(text: impl Into<Cow<'a, str>>, max_depth: usize) -> Result<Self, SyntaxError> {
        Self::parse_or_return(text.into(), max_depth).map_err(|(error, _)| error)
    }

    /// Parses like [`Self::parse`], but gives the text back with an error.
    pub fn parse_or_return(text: Cow<'a, str>, max_depth: usize) -> Result<Self, (SyntaxError, Cow<'a, str>)> {
        let mut tokens = Vec::with_capacity(expected_tokens(&text));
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

    /// Returns the memory that the tree takes beside any text that it borrows.
    pub fn owned_bytes(&self) -> usize {
        let text_bytes = match &self.text {
            Cow::Borrowed(_) => 0,
            Cow::Owned(text) => text.len(),
        };
        text_bytes + size_of_val(self.tokens.as_slice())
    }

    /// Returns the node whose [`Node::index`] this is.
    pub fn node(&self, index: u32) -> Node<'_> {
        Node { tree: self, index }
    }

    /// Returns every key and value, in document order.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.tokens.len() as u32).map(|index| self.node(index))
    }

    /// Hides each member whose key comes again in the same object, and returns the indexes of the hidden keys.
    pub fn keep_last_of_repeated_keys(&mut self) -> Vec<u32> {
        let mut keys = Vec::new();
        let mut hidden = Vec::new();
        for object in self.nodes().filter(|node| node.kind() == Kind::Object && node.may_repeat_a_key()) {
            keys.clear();
            keys.extend(object.entries().map(|(key, _)| (key.text(), key.index)));
            // Any order does that puts equal keys side by side, in document order. Lengths are the cheapest to compare.
            keys.sort_unstable_by(|a, b| a.0.len().cmp(&b.0.len()).then_with(|| a.cmp(b)));
            for [(key, index), (next_key, _)] in keys.array_windows() {
                if key == next_key {
                    hidden.push(*index);
                }
            }
        }
        for &index in &hidden {
            self.tokens[index as usize].shadowed = true;
        }
        hidden
    }
}

/// Returns the most memory that an index of `text` can take, together with those of any JSON inside its strings.
pub fn max_index_bytes(text: &[u8]) -> usize {
    max_tokens(text) * size_of::<Token>()
}

/// Every token but the first lies in an array or an object, and follows a bracket, a comma or a colon.
fn max_tokens(text: &[u8]) -> usize {
    let Some(first_bracket) = memchr::memchr2(b'[', b'{', text) else { return 1 };
    let count = |separator| memchr::memchr_iter(separator, &text[first_bracket..]).count();
    1 + count(b'[') + count(b'{') + count(b',') + count(b':')
}

fn expected_tokens(text: &str) -> usize {
    if text.len() > MAX_GUESSED_BYTES { max_tokens(text.as_bytes()) } else { text.len() / 6 + 1 }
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

    /// Returns the number that identifies this node within its tree. Nodes later in the text have higher ones.
    pub fn index(self) -> u32 {
        self.index
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.token().kind
    }

    /// Returns where the value is in the tree's text, in bytes.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.token().start as usize..self.token().end as usize
    }

    /// Returns the value as it was written.
    #[inline]
    pub fn raw(self) -> &'a str {
        &self.tree.text[self.range()]
    }

    /// Returns the value as JSON without white space.
    pub fn compact(self) -> Cow<'a, str> {
        compact(self.raw()).unwrap_or(Cow::Borrowed(self.raw()))
    }

    /// Returns a string's content, or any other value's compact JSON.
    #[inline(always)]
    pub fn text(self) -> Cow<'a, str> {
        let token = self.token();
        let raw = self.raw();
        match token.kind {
            Kind::String if token.escaped => Cow::Owned(unescape(&raw[1..raw.len() - 1])),
            Kind::String => Cow::Borrowed(&raw[1..raw.len() - 1]),
            Kind::Array | Kind::Object => self.compact(),
            Kind::Null | Kind::Boolean | Kind::Number => Cow::Borrowed(raw),
        }
    }

    /// Returns a string's content, or `None` for any other value.
    #[inline]
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        if self.kind() == Kind::String { Some(self.text()) } else { None }
    }

    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    pub fn is_object(self) -> bool {
        self.kind() == Kind::Object
    }

    /// Returns whether this is an array or an object.
    pub fn is_container(self) -> bool {
        matches!(self.kind(), Kind::Array | Kind::Object)
    }

    /// Returns an array's items. Any other value has none.
    #[inline]
    pub fn items(self) -> impl Iterator<Item = Node<'a>> + Clone + use<'a> {
        let Range { start: mut at, end } = self.tokens_inside(Kind::Array);
        std::iter::from_fn(move || {
            if at >= end {
                return None;
            }
            let item = self.tree.node(at);
            at = item.token().next;
            Some(item)
        })
    }

    /// Returns an object's keys, as nodes, with their values. Any other value has none.
    #[inline]
    pub fn entries(self) -> impl Iterator<Item = (Node<'a>, Node<'a>)> + Clone + use<'a> {
        let Range { start: mut at, end } = self.tokens_inside(Kind::Object);
        let all = std::iter::from_fn(move || {
            if at >= end {
                return None;
            }
            let key = self.tree.node(at);
            let value = self.tree.node(at + 1);
            at = value.token().next;
            Some((key, value))
        });
        all.filter(|(key, _)| !key.token().shadowed)
    }

    /// Returns an object's keys, as text, with their values. Any other value has none.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Node<'a>)> + Clone + use<'a> {
        self.entries().map(|(key, value)| (key.text(), value))
    }

    /// Returns the value of the first member named `key`.
    #[inline]
    pub fn get(self, key: &str) -> Option<Node<'a>> {
        self.entries().find(|(name, _)| name.is_text(key)).map(|(_, value)| value)
    }

    /// Returns the value of the first member named `key`, if that is a string.
    pub fn get_str(self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    /// Returns whether this is the string `text`.
    #[inline]
    pub fn is_text(self, text: &str) -> bool {
        let token = self.token();
        let length_fits = token.escaped || (token.end - token.start) as usize == text.len() + 2;
        length_fits && token.kind == Kind::String && self.text() == text
    }

    /// Counts this value and all the keys and values that it holds, at any depth.
    pub fn size(self) -> usize {
        (self.token().next - self.index) as usize
    }

    /// Returns this value and all the keys and values that it holds, in document order.
    pub fn descendants(self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        (self.index..self.token().next).map(move |index| self.tree.node(index))
    }

    /// Returns false if no object within this value has two keys that are the same, or the same but for case. It is a
    /// quick test that clears most values.
    pub fn may_have_similar_keys(self) -> bool {
        !self.raw().is_ascii() || self.descendants().any(|node| node.is_object() && node.may_repeat_a_key())
    }

    /// Returns a key that an object within this value has for the second time, however it is escaped.
    pub fn repeated_key(self) -> Option<Node<'a>> {
        for object in self.descendants().filter(|node| node.is_object() && node.may_repeat_a_key()) {
            let mut seen = HashSet::new();
            if let Some((key, _)) = object.entries().find(|(key, _)| !seen.insert(key.text())) {
                return Some(key);
            }
        }
        None
    }

    /// Returns the path from this node down to `descendant`: each step, with the node that it reaches. The path to
    /// a key ends at its value.
    pub fn path_to(self, descendant: Node<'a>) -> impl Iterator<Item = (Step<'a>, Node<'a>)> + use<'a> {
        std::iter::successors(self.step_towards(descendant), move |(_, node)| node.step_towards(descendant))
    }

    /// Returns the child of this node that is `descendant` or holds it, and the step that leads there.
    fn step_towards(self, descendant: Node<'a>) -> Option<(Step<'a>, Node<'a>)> {
        if self.index >= descendant.index {
            return None;
        }
        let reaches_descendant = |child: &Node<'_>| descendant.index < child.token().next;
        if self.kind() == Kind::Array {
            let (position, item) = self.items().enumerate().find(|(_, item)| reaches_descendant(item))?;
            return Some((Step::Index(position), item));
        }
        let (key, value) = self.entries().find(|(_, value)| reaches_descendant(value))?;
        Some((Step::Key(key.text()), value))
    }

    /// Returns an owned copy, for the few places that edit or keep a value.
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

    /// Returns the member or item that `step` names.
    pub fn step(self, step: &Step<'_>) -> Option<Node<'a>> {
        match step {
            Step::Key(key) => self.get(key),
            Step::Index(n) => self.items().nth(*n),
        }
    }

    /// Returns false if the keys of this object certainly differ. It is a quick test that clears nearly every
    /// object: keys that differ at most in ASCII case have the same hash, unless one is written with escapes.
    fn may_repeat_a_key(self) -> bool {
        let mut seen = [false; 256];
        for (key, _) in self.entries() {
            let hash = usize::from(sample_hash(&self.tree.text.as_bytes()[key.range()]));
            if key.token().escaped || seen[hash] {
                return true;
            }
            seen[hash] = true;
        }
        false
    }

    /// Returns the indexes of the tokens that this node holds. The range is empty unless the node is of this `kind`.
    #[inline]
    fn tokens_inside(self, kind: Kind) -> Range<u32> {
        let end = if self.kind() == kind { self.token().next } else { 0 };
        self.index + 1..end
    }
}

/// Hashes a string in its quotes by its length and its first, middle and last byte, whatever their case.
#[inline]
fn sample_hash(quoted: &[u8]) -> u8 {
    let samples =
        [quoted.len() as u8, quoted[1] | 0x20, quoted[quoted.len() / 2] | 0x20, quoted[quoted.len() - 2] | 0x20];
    samples.iter().fold(0, |hash: u8, byte| hash.wrapping_mul(31).wrapping_add(*byte))
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.raw())
    }
}
