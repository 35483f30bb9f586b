//! Splits a name or a sentence into terms, each of which knows the tables that list it.

use std::rc::Rc;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::tables::{ENTRIES, INFLECTIONS, LEADING_VERBS, TRAILING_NOUNS, Tables};
use crate::text;

/// One word of a text, or two that a table lists as a pair.
#[derive(Clone, Copy, Debug, Default)]
pub struct Term {
    /// The entry as its tables spell it. It is empty if no table has the word.
    pub entry: &'static str,
    /// Whether it has the ending of a plural. A verb has that too, in "Deletes a user".
    pub is_plural: bool,
    tables: Tables,
    starts_pair: bool,
}

/// Every spelling of every entry, in lower case and with pairs run together.
static TERMS: LazyLock<HashMap<String, Term>> = LazyLock::new(index_tables);

/// Keeps the terms of names, since a spec repeats a few of them thousands of times.
#[derive(Default)]
pub struct TermCache(HashMap<Box<str>, Rc<[Term]>>);

impl TermCache {
    pub fn of(&mut self, name: &str) -> Rc<[Term]> {
        if let Some(known) = self.0.get(name) {
            return known.clone();
        }
        self.0.entry(name.into()).insert_entry(of(name).into()).get().clone()
    }
}

impl Term {
    /// Returns whether any of these tables has the term.
    pub fn is_in(self, tables: Tables) -> bool {
        self.tables.intersects(tables)
    }

    /// Returns whether the term is in any of these tables, in the form that a command has.
    pub fn is_verb_in(self, tables: Tables) -> bool {
        self.is_in(tables) && !self.is_plural
    }
}

/// Returns the first of the terms that is in any of these tables.
pub fn first_in(terms: &[Term], tables: Tables) -> Option<Term> {
    terms.iter().copied().find(|term| term.is_in(tables))
}

/// Returns the terms of a text, in order.
pub fn of(text: &str) -> Vec<Term> {
    // A name keeps `oauth2token` and `delete2` as single words, and that must not hide what they say.
    let words = text::word_slices(text).flat_map(|word| word.split(|c: char| c.is_ascii_digit()));
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let mut terms = Vec::new();
    let mut spelling = String::with_capacity(32);
    while let Some(word) = words.next() {
        spelling.clear();
        spelling.push_str(word);
        spelling.make_ascii_lowercase();
        let Some(mut term) = TERMS.get(&spelling).copied() else {
            push_unlisted(&spelling, &mut terms);
            continue;
        };
        if term.starts_pair
            && let Some(next) = words.peek()
        {
            spelling.push_str(next);
            spelling.make_ascii_lowercase();
            if let Some(pair) = TERMS.get(&spelling)
                && pair.entry.contains('_')
            {
                term = *pair;
                words.next();
            }
        }
        terms.push(term);
    }
    terms
}

/// Adds a word that no table has, with any listed verb or noun that was run together with it.
fn push_unlisted(word: &str, terms: &mut Vec<Term>) {
    /// Most words are too short to be two.
    const MIN_LENGTH: usize = 7;
    let unlisted = Term { is_plural: word.ends_with('s'), ..Term::default() };
    if word.len() < MIN_LENGTH {
        terms.push(unlisted);
        return;
    }
    for verb in LEADING_VERBS {
        if let Some(rest) = word.strip_prefix(verb)
            && rest.len() > 2
            && !INFLECTIONS.contains(&rest)
        {
            terms.push(TERMS[verb]);
        }
    }
    let singular = word.strip_suffix('s').unwrap_or(word);
    for noun in TRAILING_NOUNS {
        if let Some(start) = singular.strip_suffix(noun) {
            terms.push(TERMS.get(start).copied().unwrap_or_default());
            terms.push(TERMS[noun]);
            return;
        }
    }
    terms.push(unlisted);
}

fn index_tables() -> HashMap<String, Term> {
    let mut tables_of = HashMap::<&str, Tables>::default();
    for (table, entries) in ENTRIES {
        for entry in entries.split(' ') {
            *tables_of.entry(entry).or_default() |= *table;
        }
    }

    let mut terms = HashMap::default();
    for (&entry, &own_tables) in &tables_of {
        let mut tables = own_tables;
        // A pair is as sensitive as any of its words, and names a secret if its last word does.
        if let Some((first, last)) = entry.split_once('_') {
            let of_word = |word: &str| tables_of.get(word).copied().unwrap_or_default();
            tables |= of_word(first) & Tables::SENSITIVE;
            tables |= of_word(last) & (Tables::SENSITIVE | Tables::SECRET_FIELDS);
        }
        let term = Term { entry, tables, is_plural: false, starts_pair: false };
        let spelling = entry.replace('_', "");
        terms.entry(plural(&spelling)).or_insert(Term { is_plural: true, ..term });
        terms.insert(spelling, term);
    }
    for (first, _) in tables_of.keys().filter_map(|entry| entry.split_once('_')) {
        terms.entry(first.to_owned()).or_default().starts_pair = true;
    }
    terms
}

fn plural(word: &str) -> String {
    if let Some(stem) = word.strip_suffix('y')
        && !stem.ends_with(['a', 'e', 'o', 'u'])
    {
        return format!("{stem}ies");
    }
    if word.ends_with(['s', 'x']) || word.ends_with("sh") || word.ends_with("ch") {
        return format!("{word}es");
    }
    format!("{word}s")
}
