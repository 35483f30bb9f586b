//! Text to the words that search compares: split, stemmed, and with one spelling for each thing.

use std::collections::HashMap;

use frostem::{Algorithm, Stemmer};

use super::vocabulary::{Class, VOCABULARY};
use crate::text;

/// Anything longer is a digest or an example, and slow to stem.
const MAX_WORD_BYTES: usize = 48;

/// The hash of a stem or a spelling. An index keeps no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

impl Term {
    pub fn of_stem(word: &str) -> Self {
        Self::hash(0x811c_9dc5, &Stemmer::new(Algorithm::English).stem(&word.to_lowercase()))
    }

    pub fn of_spelling(word: &str) -> Self {
        Self::hash(0x050c_5d1f, word)
    }

    /// FNV-1a, blind to ASCII case, with a last multiplication that spreads it over the high bits.
    fn hash(seed: u32, text: &str) -> Self {
        let step = |hash: u32, byte: u8| (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193);
        Self(text.bytes().fold(seed, step).wrapping_mul(0x9e37_79b1))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub stem: Term,
    /// Tells `reviewers` from `review`, which have one stem.
    pub spelling: Term,
    pub class: Class,
    pub is_plural: bool,
    may_have_other_name: bool,
}

impl Word {
    pub fn new(word: &str) -> Self {
        let (stem, spelling) = (Term::of_stem(word), Term::of_spelling(word));
        let class = VOCABULARY.class(spelling);
        let is_plural = word.len() > 2 && word.ends_with('s') && !["ss", "us", "is"].iter().any(|s| word.ends_with(s));
        let may_have_other_name = VOCABULARY.same.has_start(stem);
        Self { stem, spelling, class, is_plural: is_plural && class == Class::Content, may_have_other_name }
    }
}

/// Reads many texts, and stems each distinct word once.
#[derive(Default)]
pub struct Reader {
    known: HashMap<Term, Word>,
}

impl Reader {
    /// In prose, `OAuth` and `ConfigMap` are one word each. Addresses are left out.
    pub fn prose(&mut self, text: &str) -> Vec<Word> {
        let mut pieces = text.split("://");
        let first = pieces.next();
        let after_addresses = pieces.filter_map(|piece| Some(piece.split_once(char::is_whitespace)?.1));
        self.read(first.into_iter().chain(after_addresses).flat_map(runs), |run| run.starts_with(char::is_lowercase))
    }

    /// In a name, a capital starts a word.
    pub fn name(&mut self, text: &str) -> Vec<Word> {
        self.read(runs(text), |_| true)
    }

    fn read<'t>(&mut self, runs: impl Iterator<Item = &'t str>, may_split: impl Fn(&str) -> bool) -> Vec<Word> {
        let mut words = Vec::new();
        let mut add =
            |word: &str| words.push(*self.known.entry(Term::of_spelling(word)).or_insert_with(|| Word::new(word)));
        for run in runs {
            if has_humps(run) && may_split(run) {
                text::words(run).iter().for_each(|word| add(word));
            } else {
                add(run);
            }
        }
        unify(&mut words);
        words
    }
}

/// The runs of letters and digits. Scripts that are written without spaces give one for each character.
pub fn runs(text: &str) -> impl Iterator<Item = &str> {
    let is_ideograph = |c: char| ('\u{3040}'..='\u{9fff}').contains(&c);
    let mut rest = text;
    let all = std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let first = rest.chars().next()?;
        let end = rest.find(|c: char| !c.is_alphanumeric() || is_ideograph(c)).unwrap_or(rest.len());
        let run;
        (run, rest) = rest.split_at(end.max(first.len_utf8()));
        Some(run)
    });
    all.filter(|run| run.len() <= MAX_WORD_BYTES)
}

/// Whether it is written like `camelCase`.
pub fn has_humps(run: &str) -> bool {
    run.bytes().skip(1).any(|byte| byte.is_ascii_uppercase()) && run.is_ascii()
}

/// Replaces each word or phrase that has a usual name with that name.
pub fn unify(words: &mut Vec<Word>) {
    let (mut from, mut to) = (0, 0);
    while let Some(&word) = words.get(from) {
        let found = word.may_have_other_name.then(|| VOCABULARY.same.longest(&words[from..])).flatten();
        from += found.map_or(1, |(length, _)| length);
        words[to] = found.map_or(word, |(_, &stem)| Word { stem, class: Class::Content, ..words[from - 1] });
        to += 1;
    }
    words.truncate(to);
}
