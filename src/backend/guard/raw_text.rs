//! Finds what may be fields in a text whose syntax the gateway does not parse, such as XML, YAML or CSV.
//!
//! It errs towards finding too much. A value counts only if it is plainly written right after its name.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Matches the escapes of JSON, YAML, XML and URLs. The first group is hexadecimal, and the second decimal.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    let hexadecimal = r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\x[0-9a-fA-F]{2}|%[0-7][0-9a-fA-F]|&#[xX][0-9a-fA-F]+;";
    Regex::new(&format!(r"({hexadecimal})|&#([0-9]+);|\\\r?\n[ \t]*")).expect("the pattern is a constant")
});

/// Matches what lets a document spell a name in a way that no search can follow.
static HIDDEN_SPELLINGS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)\x00|<!entity|encoding\s*=\s*["']utf-?7|!!binary"#).expect("the pattern is a constant")
});

static YAML_ALIAS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[\s{\[,])\*\S").expect("the pattern is a constant"));

/// Matches a text that, after any comments, starts a document of YAML or has a first member.
static YAML_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\A(?:#.*\n\s*)*(?:---|(?:- )?[\w.-]+:)\s").expect("the pattern is a constant"));

const COLUMN_SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
/// A value is looked for within this many bytes of its name.
const MAX_VALUE_BYTES: usize = 1024;
const QUOTES: [char; 2] = ['"', '\''];

/// How much of a text may be a field's name.
#[derive(Clone, Copy, PartialEq)]
pub enum TextSyntax {
    /// Text for people. A name counts where `=` or `:` follows it.
    Prose,
    /// XML, or JSON that does not parse. A name also counts as a tag, and between quotes.
    Markup,
    /// CSV and the like. The name of each column counts.
    Table,
    /// YAML, SQL and all else, where every word counts.
    Other,
}

/// A word that may be the name of a field.
pub struct TextField<'a> {
    pub name: &'a str,
    pub value: Option<&'a str>,
    /// An alias of YAML may repeat the name elsewhere, with another value.
    pub may_be_aliased: bool,
}

impl TextSyntax {
    /// Returns how to search a file that starts with this text, or `None` if that is not JSON, XML, YAML or a table.
    pub fn by_start(start: &str) -> Option<Self> {
        let start = start.trim_start();
        if start.starts_with(['{', '[', '<']) {
            return Some(Self::Markup);
        }
        if start.contains('\0') {
            return None;
        }
        // It may as well be a letter or a page, in which a word alone means nothing.
        if YAML_START.is_match(start) {
            return Some(Self::Prose);
        }
        if table_header(start).contains(COLUMN_SEPARATORS) { Some(Self::Table) } else { None }
    }
}

pub fn can_be_searched(text: &str) -> bool {
    !HIDDEN_SPELLINGS.is_match(text)
}

pub fn unescape(text: &str) -> Cow<'_, str> {
    ESCAPES.replace_all(text, |escape: &Captures<'_>| {
        let code = match (escape.get(1), escape.get(2)) {
            (Some(hexadecimal), _) => {
                let digits = hexadecimal.as_str().trim_matches(|character: char| !character.is_ascii_hexdigit());
                u32::from_str_radix(digits, 16).ok()
            }
            (None, Some(decimal)) => decimal.as_str().parse().ok(),
            (None, None) => None,
        };
        code.and_then(char::from_u32).map(String::from).unwrap_or_default()
    })
}

pub fn fields(text: &str, syntax: TextSyntax) -> Box<dyn Iterator<Item = TextField<'_>> + '_> {
    if syntax != TextSyntax::Table {
        return Box::new(words(text, syntax));
    }
    let columns = table_header(text).split(['\r', '\n']).flat_map(|line| line.split(COLUMN_SEPARATORS));
    Box::new(columns.map(|name| TextField { name, value: None, may_be_aliased: false }))
}

/// Returns the text up to the end of the row that names the columns. Comments and a `sep=` line may come before that
/// row, and a line break between quotes does not end it.
fn table_header(text: &str) -> &str {
    let mut end = 0;
    let mut is_quoted = false;
    let mut has_row_begun = false;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let start = line.trim().trim_start_matches('"');
        has_row_begun |= !start.is_empty() && !start.starts_with('#') && !start.starts_with("sep=");
        if has_row_begun && line.matches('"').count() % 2 == 1 {
            is_quoted = !is_quoted;
        }
        if has_row_begun && !is_quoted {
            break;
        }
    }
    &text[..end]
}

fn words(text: &str, syntax: TextSyntax) -> impl Iterator<Item = TextField<'_>> {
    let may_be_aliased = syntax == TextSyntax::Other && text.contains('&') && YAML_ALIAS.is_match(text);
    let mut searched_to = 0;
    std::iter::from_fn(move || {
        loop {
            let start = searched_to + text[searched_to..].find(is_in_name)?;
            let length = text[start..].find(|character| !is_in_name(character)).unwrap_or(text.len() - start);
            searched_to = start + length;
            let word = Word { before: &text[..start], name: &text[start..searched_to], after: &text[searched_to..] };
            if word.is_field(syntax) {
                return Some(TextField { name: word.name, value: word.value(syntax), may_be_aliased });
            }
        }
    })
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-' | '.' | '[' | ']')
}

/// A word, with all the text on either side of it.
struct Word<'a> {
    before: &'a str,
    name: &'a str,
    after: &'a str,
}

impl<'a> Word<'a> {
    fn is_field(&self, syntax: TextSyntax) -> bool {
        match syntax {
            TextSyntax::Prose => self.after_sign().is_some(),
            TextSyntax::Markup => self.after_sign().is_some() || self.opens_tag() || self.is_quoted(),
            TextSyntax::Table | TextSyntax::Other => true,
        }
    }

    /// Returns the text after the `=` or `:` that follows the word.
    fn after_sign(&self) -> Option<&'a str> {
        let unquoted = self.after.strip_prefix(QUOTES).unwrap_or(self.after);
        unquoted.trim_start().strip_prefix(['=', ':'])
    }

    fn opens_tag(&self) -> bool {
        match self.before.strip_suffix(':') {
            Some(with_prefix) => with_prefix.trim_end_matches(is_in_name).ends_with('<'),
            None => self.before.ends_with('<'),
        }
    }

    /// The last step of a quoted pointer, such as `"/tenant"`, counts too.
    fn is_quoted(&self) -> bool {
        self.after.starts_with(QUOTES) && self.before.ends_with(['"', '\'', '/', '@'])
    }

    fn value(&self, syntax: TextSyntax) -> Option<&'a str> {
        if self.opens_tag() {
            let (content, after_content) = nearby(self.after.strip_prefix('>')?).split_once('<')?;
            return if after_content.starts_with('/') { Some(content) } else { None };
        }
        let rest = nearby(self.after_sign()?).trim_start_matches(' ');
        for quote in QUOTES {
            if let Some(quoted) = rest.strip_prefix(quote) {
                // In YAML and SQL, a doubled quote is a part of the value.
                let (value, after_value) = quoted.split_once(quote)?;
                return Some(if after_value.starts_with(quote) { quoted } else { value });
            }
        }
        if syntax == TextSyntax::Other && self.after.trim_start().starts_with(':') {
            return Some(plain_yaml_value(rest));
        }
        rest.split(['\r', '\n', '&']).next()
    }
}

/// Returns the first line, or the whole text if the next line may go on with the value.
fn plain_yaml_value(text: &str) -> &str {
    let (value, later_lines) = text.split_once(['\r', '\n']).unwrap_or((text, ""));
    let next_line = later_lines.trim_start().lines().next().unwrap_or_default();
    let starts_anew = ["- ", "---", "...", "#", "}", "]"].iter().any(|start| next_line.starts_with(start));
    if next_line.is_empty() || next_line.contains(':') || starts_anew { value } else { text }
}

fn nearby(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_VALUE_BYTES)]
}
