//! OpenAPI's parameter styles. Delimiters are written as they are and values are escaped, so the
//! two can never be confused.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::encode_error::EncodeError;
use crate::json::{Kind, Node};
use crate::spec::{Serialization, Style};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const BUT_SLASHES: &AsciiSet = &RESERVED.remove(b'/');
/// `allowReserved`, less the characters that would end a value or change its meaning: `& ; # +`.
const BUT_HARMLESS: &AsciiSet = &BUT_SLASHES
    .remove(b':')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'=');

#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    All,
    AllButSlashes,
    AllButHarmless,
    Nothing,
}

impl Escape {
    fn write(self, out: &mut String, text: &str) {
        match self {
            Self::All => out.extend(utf8_percent_encode(text, RESERVED)),
            Self::AllButSlashes => out.extend(utf8_percent_encode(text, BUT_SLASHES)),
            Self::AllButHarmless => out.extend(utf8_percent_encode(text, BUT_HARMLESS)),
            Self::Nothing => out.push_str(text),
        }
    }

    fn write_list(self, out: &mut String, items: &[Cow<'_, str>], delimiter: char) {
        for (n, item) in items.iter().enumerate() {
            match delimiter {
                _ if n == 0 => {}
                ',' | '.' => out.push(delimiter),
                _ => self.write(out, delimiter.encode_utf8(&mut [0; 4])),
            }
            self.write(out, item);
        }
    }
}

/// A value as one piece of text. Where no style says how to nest, that is its JSON.
pub fn text_of(node: Node<'_>) -> Cow<'_, str> {
    if node.is_null() { "".into() } else { node.text() }
}

/// An array's items, or an object's keys and values in turn.
fn flat(node: Node<'_>) -> Vec<Cow<'_, str>> {
    node.items().map(text_of).chain(node.members().flat_map(|(key, value)| [key, text_of(value)])).collect()
}

fn delimiter_of(style: Style) -> char {
    if let Style::Delimited(delimiter) = style { delimiter } else { ',' }
}

/// The styles of paths and headers: `simple`, `label` and `matrix`.
pub fn write_plain(out: &mut String, name: &str, value: Node<'_>, serialization: Serialization, escape: Escape) {
    let Serialization { style, explode, .. } = serialization;
    let (prefix, between) = match style {
        Style::Label => (".", "."),
        Style::Matrix => (";", ";"),
        _ => ("", ","),
    };
    let write = |out: &mut String, before: &str, name: Option<&str>, items: &[Cow<'_, str>]| {
        out.push_str(before);
        if let Some(name) = name {
            escape.write(out, name);
            if style != Style::Matrix || items.iter().any(|item| !item.is_empty()) {
                out.push('=');
            }
        }
        escape.write_list(out, items, delimiter_of(style));
    };
    let name = (style == Style::Matrix).then_some(name);
    let before = |n| if n == 0 { prefix } else { between };
    match value.kind() {
        _ if style == Style::Json => escape.write(out, &value.compact()),
        Kind::Array if explode => {
            value.items().enumerate().for_each(|(n, item)| write(out, before(n), name, &[text_of(item)]))
        }
        Kind::Object if explode => {
            value.members().enumerate().for_each(|(n, (key, item))| write(out, before(n), Some(&key), &[text_of(item)]))
        }
        Kind::Array | Kind::Object => write(out, prefix, name, &flat(value)),
        _ => write(out, prefix, name, &[text_of(value)]),
    }
}

/// Takes a name, and the items of its value with the character between them.
pub type Emit<'a> = dyn FnMut(&str, &[Cow<'_, str>], char) -> Result<(), EncodeError> + 'a;

/// The styles that make named pairs, for queries, cookies and forms.
pub fn for_each_pair(
    name: &str,
    value: Node<'_>,
    serialization: Serialization,
    emit: &mut Emit<'_>,
) -> Result<(), EncodeError> {
    let Serialization { style, explode, .. } = serialization;
    match value.kind() {
        _ if style == Style::Json => emit(name, &[value.compact()], ','),
        _ if style == Style::DeepObject => nested(name, value, emit),
        Kind::Array if explode => value.items().try_for_each(|item| emit(name, &[text_of(item)], ',')),
        Kind::Object if explode => {
            value.members().filter(|(_, member)| !member.is_null()).try_for_each(|(key, member)| match member.kind() {
                Kind::Object => nested(&key, member, emit),
                _ => for_each_pair(&key, member, serialization, emit),
            })
        }
        Kind::Array | Kind::Object => emit(name, &flat(value), delimiter_of(style)),
        _ => emit(name, &[text_of(value)], ','),
    }
}

fn nested(name: &str, value: Node<'_>, emit: &mut Emit<'_>) -> Result<(), EncodeError> {
    /// Each leaf repeats the names above it, so a long one would multiply the request's size.
    const MAX_NAME: usize = 1024;
    if !value.is_container() {
        return emit(name, &[text_of(value)], ',');
    }
    value.items().enumerate().try_for_each(|(n, item)| nested(&format!("{name}[{n}]"), item, emit))?;
    value.members().try_for_each(|(key, member)| match key {
        key if key.is_empty() || key.contains(['[', ']']) => Err(EncodeError::BracketInKey(key.into())),
        key if name.len() + key.len() > MAX_NAME => Err(EncodeError::ReservedKey(key.into())),
        key => nested(&format!("{name}[{key}]"), member, emit),
    })
}

/// A query, a form or a `Cookie` header that is being written.
pub struct Pairs<'a> {
    out: &'a mut String,
    /// What goes before the next pair.
    next: &'static str,
    between: &'static str,
}

impl<'a> Pairs<'a> {
    pub fn query(target: &'a mut String) -> Self {
        Self { next: if target.contains('?') { "&" } else { "?" }, between: "&", out: target }
    }

    pub fn form(out: &'a mut String) -> Self {
        Self { next: "", between: "&", out }
    }

    pub fn cookies(out: &'a mut String) -> Self {
        Self { next: if out.is_empty() { "" } else { "; " }, between: "; ", out }
    }

    /// Appends text that is already encoded.
    pub fn literal(&mut self, text: &str) {
        self.out.push_str(std::mem::replace(&mut self.next, self.between));
        self.out.push_str(text);
    }

    pub fn whole(&mut self, text: &str) -> Result<(), EncodeError> {
        self.literal("");
        Escape::All.write(self.out, text);
        Ok(())
    }

    /// `is_free` judges each name that comes from the value's keys.
    pub fn write(
        &mut self,
        name: &str,
        value: Node<'_>,
        serialization: Serialization,
        is_free: &dyn Fn(&str) -> bool,
    ) -> Result<(), EncodeError> {
        let escape = match serialization {
            Serialization { style: Style::Cookie, .. } => Escape::Nothing,
            Serialization { allow_reserved: true, .. } => Escape::AllButHarmless,
            _ => Escape::All,
        };
        for_each_pair(name, value, serialization, &mut |key, items, delimiter| {
            if key != name && (key.len() > 1024 || !is_free(key)) {
                return Err(EncodeError::ReservedKey(key.into()));
            }
            let is_cookie_text =
                |item: &Cow<'_, str>| item.bytes().all(|byte| byte.is_ascii_graphic() && !b"\";\\".contains(&byte));
            if escape == Escape::Nothing && !items.iter().all(is_cookie_text) {
                return Err(EncodeError::NotACookie);
            }
            self.literal("");
            Escape::All.write(self.out, key);
            self.out.push('=');
            escape.write_list(self.out, items, delimiter);
            Ok(())
        })
    }
}

/// Each way in which a request may spell `text`, so that it can be found there again.
pub fn spellings(text: &str) -> Vec<String> {
    let encoded = [RESERVED, BUT_SLASHES, BUT_HARMLESS].map(|set| utf8_percent_encode(text, set).to_string());
    let (in_forms, quoted) = (encoded.clone().map(|encoded| encoded.replace("%20", "+")), crate::json::quote(text));
    let in_json = &quoted[1..quoted.len() - 1];
    let others = [utf8_percent_encode(in_json, RESERVED).to_string(), in_json.into(), text.into()];
    encoded.into_iter().chain(in_forms).chain(others).collect()
}
