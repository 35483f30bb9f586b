//! Writes values in OpenAPI's parameter styles.
//!
//! Delimiters are written as they are and values are escaped, so the two can never be confused.

use std::borrow::Cow;
use std::fmt::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::encode_error::EncodeError;
use super::limited::LimitedText;
use crate::backend::guard::FieldGuard;
use crate::json::{Kind, Node};
use crate::spec::{Serialization, Style};

/// Each leaf of a nested value repeats the names above it, so a long name would multiply the request's size.
const MAX_NAME_BYTES: usize = 1024;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RESERVED_BUT_SLASHES: &AsciiSet = &RESERVED.remove(b'/');
/// `allowReserved` still escapes the characters that would end a value or change its meaning: `& ; # +`.
const RESERVED_BUT_HARMLESS: &AsciiSet = &RESERVED_BUT_HARMLESS_IN_PATH.remove(b'?');
const RESERVED_BUT_HARMLESS_IN_PATH: &AsciiSet = &RESERVED_BUT_HARMLESS_IN_SEGMENT.remove(b'/');
const RESERVED_BUT_HARMLESS_IN_SEGMENT: &AsciiSet = &RESERVED
    .remove(b':')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'=');

/// Which of a value's characters are percent-encoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    All,
    AllButSlashes,
    /// This and the next two are for `allowReserved`, and also keep the escapes that the value has.
    AllButHarmless,
    AllButHarmlessInPath,
    AllButHarmlessInSegment,
    Nothing,
}

impl Escape {
    fn write(self, out: &mut LimitedText, text: &str) -> Result<(), EncodeError> {
        match self {
            Self::All => write_escaped(out, text, RESERVED),
            Self::AllButSlashes => write_escaped(out, text, RESERVED_BUT_SLASHES),
            Self::AllButHarmless => write_keeping_escapes(out, text, RESERVED_BUT_HARMLESS),
            Self::AllButHarmlessInPath => write_keeping_escapes(out, text, RESERVED_BUT_HARMLESS_IN_PATH),
            Self::AllButHarmlessInSegment => write_keeping_escapes(out, text, RESERVED_BUT_HARMLESS_IN_SEGMENT),
            Self::Nothing => out.push(text),
        }
    }

    pub fn write_list(self, out: &mut LimitedText, items: Items<'_>, delimiter: char) -> Result<(), EncodeError> {
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                self.write_delimiter(out, delimiter)?;
            }
            self.write(out, &item)?;
        }
        Ok(())
    }

    /// A URL can hold a comma or a dot as it is, but not a space, a tab or a pipe.
    fn write_delimiter(self, out: &mut LimitedText, delimiter: char) -> Result<(), EncodeError> {
        let escape = if matches!(delimiter, ',' | '.') { Self::Nothing } else { self };
        escape.write(out, delimiter.encode_utf8(&mut [0; 4]))
    }
}

fn write_escaped(out: &mut LimitedText, text: &str, escaped: &'static AsciiSet) -> Result<(), EncodeError> {
    utf8_percent_encode(text, escaped).try_for_each(|piece| out.push(piece))
}

/// Escapes a percent sign only if no two hexadecimal digits follow it.
fn write_keeping_escapes(out: &mut LimitedText, text: &str, escaped: &'static AsciiSet) -> Result<(), EncodeError> {
    for (position, piece) in text.split('%').enumerate() {
        if position > 0 {
            let is_escape = piece.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
            out.push(if is_escape { "%" } else { "%25" })?;
        }
        write_escaped(out, piece, escaped)?;
    }
    Ok(())
}

/// The pieces of text that one value is written as, with a delimiter between them.
#[derive(Clone, Copy)]
pub enum Items<'a> {
    One(&'a str),
    /// These are an array's items, or an object's keys and values in turn.
    Within(Node<'a>),
}

impl<'a> Items<'a> {
    fn iter(self) -> impl Iterator<Item = Cow<'a, str>> {
        let (one, container) = match self {
            Self::One(text) => (Some(Cow::from(text)), None),
            Self::Within(container) => (None, Some(container)),
        };
        one.into_iter().chain(container.into_iter().flat_map(flatten))
    }
}

/// Returns a value as one piece of text. Where no style says how to nest, that is its JSON.
pub fn text_of(node: Node<'_>) -> Cow<'_, str> {
    if node.is_null() { "".into() } else { node.text() }
}

fn flatten(node: Node<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let keys_and_values = node.members().flat_map(|(key, value)| [key, text_of(value)]);
    node.items().map(text_of).chain(keys_and_values)
}

/// Judges the keys within a value. In a style such as `key,value,key,value`, the request does not show which they are.
pub fn check_keys_within(value: Node<'_>, guard: FieldGuard<'_>) -> Result<(), EncodeError> {
    if !value.is_container() {
        return Ok(());
    }
    guard.check_json(value).map_err(EncodeError::Refused)
}

fn delimiter_of(style: Style) -> char {
    match style {
        Style::Delimited(delimiter) => delimiter,
        _ => ',',
    }
}

/// Writes a value in one of the styles of paths and headers: `simple`, `label` or `matrix`.
pub fn write_plain(
    out: &mut LimitedText,
    name: &str,
    value: Node<'_>,
    serialization: Serialization,
    escape: Escape,
) -> Result<(), EncodeError> {
    let Serialization { style, explode, .. } = serialization;
    if style == Style::Json {
        return escape.write(out, &value.compact());
    }
    let mut writer = PlainWriter { out, style, escape, is_first: true };
    let name = if style == Style::Matrix { Some(name) } else { None };
    match value.kind() {
        Kind::Array if explode => value.items().try_for_each(|item| writer.write(name, Items::One(&text_of(item)))),
        Kind::Object if explode => {
            value.members().try_for_each(|(key, member)| writer.write(Some(&key), Items::One(&text_of(member))))
        }
        Kind::Array | Kind::Object => writer.write(name, Items::Within(value)),
        _ => writer.write(name, Items::One(&text_of(value))),
    }
}

/// Writes the pieces of one value of a path or a header, each after its style's sign.
struct PlainWriter<'a> {
    out: &'a mut LimitedText,
    style: Style,
    escape: Escape,
    is_first: bool,
}

impl PlainWriter<'_> {
    fn write(&mut self, name: Option<&str>, items: Items<'_>) -> Result<(), EncodeError> {
        let sign = match self.style {
            Style::Label => ".",
            Style::Matrix => ";",
            _ if self.is_first => "",
            _ => ",",
        };
        self.out.push(sign)?;
        self.is_first = false;
        if let Some(name) = name {
            self.escape.write(self.out, name)?;
            // RFC 6570 writes an empty matrix value as its name alone.
            if self.style != Style::Matrix || items.iter().any(|item| !item.is_empty()) {
                self.out.push("=")?;
            }
        }
        self.escape.write_list(self.out, items, delimiter_of(self.style))
    }
}

/// Receives one pair: its name, the items of its value, and the character that goes between them.
pub type PairSink<'a> = dyn FnMut(&str, Items<'_>, char) -> Result<(), EncodeError> + 'a;

/// Splits a value into named pairs, as the styles of queries, cookies and forms do.
pub fn for_each_pair(
    name: &str,
    value: Node<'_>,
    serialization: Serialization,
    sink: &mut PairSink<'_>,
) -> Result<(), EncodeError> {
    check_name_length(name)?;
    let Serialization { style, explode, .. } = serialization;
    if style == Style::Json {
        return sink(name, Items::One(&value.compact()), ',');
    }
    if style == Style::DeepObject {
        return for_each_leaf(&mut name.to_owned(), value, sink);
    }
    match value.kind() {
        Kind::Array if explode => value.items().try_for_each(|item| sink(name, Items::One(&text_of(item)), ',')),
        Kind::Object if explode => {
            for (key, member) in value.members() {
                match member.kind() {
                    Kind::Null => {}
                    Kind::Object => for_each_leaf(&mut key.into_owned(), member, sink)?,
                    _ => for_each_pair(&key, member, serialization, sink)?,
                }
            }
            Ok(())
        }
        Kind::Array | Kind::Object => sink(name, Items::Within(value), delimiter_of(style)),
        _ => sink(name, Items::One(&text_of(value)), ','),
    }
}

/// Gives each scalar within the value under a name with brackets, such as `filter[tags][0]`.
fn for_each_leaf(name: &mut String, value: Node<'_>, sink: &mut PairSink<'_>) -> Result<(), EncodeError> {
    check_name_length(name)?;
    if !value.is_container() {
        return sink(name, Items::One(&text_of(value)), ',');
    }
    let own_length = name.len();
    for (index, item) in value.items().enumerate() {
        _ = write!(name, "[{index}]");
        for_each_leaf(name, item, sink)?;
        name.truncate(own_length);
    }
    for (key, member) in value.members() {
        if key.is_empty() || key.contains(['[', ']']) {
            return Err(EncodeError::BracketInKey(key.into()));
        }
        name.extend(["[", &key, "]"]);
        for_each_leaf(name, member, sink)?;
        name.truncate(own_length);
    }
    Ok(())
}

pub fn check_name_length(name: &str) -> Result<(), EncodeError> {
    if name.len() > MAX_NAME_BYTES {
        return Err(EncodeError::KeyTooLong);
    }
    Ok(())
}

/// A query, a form or a `Cookie` header that is being written.
pub struct Pairs<'a> {
    out: &'a mut LimitedText,
    before_next: &'static str,
    separator: &'static str,
}

impl<'a> Pairs<'a> {
    pub fn query(target: &'a mut LimitedText) -> Self {
        let before_next = if target.as_str().contains('?') { "&" } else { "?" };
        Self { out: target, before_next, separator: "&" }
    }

    pub fn form(out: &'a mut LimitedText) -> Self {
        Self { out, before_next: "", separator: "&" }
    }

    pub fn cookies(out: &'a mut LimitedText) -> Self {
        let before_next = if out.as_str().is_empty() { "" } else { "; " };
        Self { out, before_next, separator: "; " }
    }

    /// Appends text that is already encoded.
    pub fn literal(&mut self, text: &str) -> Result<(), EncodeError> {
        self.begin_pair()?;
        self.out.push(text)
    }

    /// Appends text that has no name, for an operation whose whole query is one value.
    pub fn whole(&mut self, text: &str) -> Result<(), EncodeError> {
        self.begin_pair()?;
        Escape::All.write(self.out, text)
    }

    /// Appends one name with one value.
    pub fn pair(&mut self, name: &str, value: &str) -> Result<(), EncodeError> {
        self.whole(name)?;
        self.out.push("=")?;
        Escape::All.write(self.out, value)
    }

    /// Appends the pairs that a value becomes. `is_free` judges each name that comes from the value's keys.
    pub fn write(
        &mut self,
        name: &str,
        value: Node<'_>,
        serialization: Serialization,
        is_free: &dyn Fn(&str) -> bool,
    ) -> Result<(), EncodeError> {
        let escape = if serialization.style == Style::Cookie {
            Escape::Nothing
        } else if serialization.allow_reserved {
            Escape::AllButHarmless
        } else {
            Escape::All
        };
        for_each_pair(name, value, serialization, &mut |key, items, delimiter| {
            if key != name && !is_free(key) {
                return Err(EncodeError::reserved_key(key));
            }
            if escape == Escape::Nothing && !items.iter().all(|item| is_cookie_text(&item)) {
                return Err(EncodeError::NotACookie);
            }
            self.begin_pair()?;
            Escape::All.write(self.out, key)?;
            self.out.push("=")?;
            escape.write_list(self.out, items, delimiter)
        })
    }

    fn begin_pair(&mut self) -> Result<(), EncodeError> {
        let separator = std::mem::replace(&mut self.before_next, self.separator);
        self.out.push(separator)
    }
}

fn is_cookie_text(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\";\\".contains(&byte))
}
