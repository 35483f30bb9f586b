//! Text to the words that search compares: split, stemmed, and with one spelling for each thing.

use frostem::{Algorithm, Stemmer};

use super::vocabulary::{Class, VOCABULARY};
use crate::text;

/// Anything longer is a digest or an example, and slow to stem.
const MAX_WORD_BYTES: usize = 48;

/// The hash of a stem or a spelling. An index keeps no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(pub u32);

impl Term {
    /// `word` is in lower case.
    pub fn of_stem(word: &str) -> Self {
        Self::hash(0x811c_9dc5, &Stemmer::new(Algorithm::English).stem(word))
    }

    pub fn of_spelling(word: &str) -> Self {
        Self::hash(0x050c_5d1f, word)
    }

    pub fn of_name(name: &str) -> Self {
        Self::hash(0x2545_f491, name)
    }

    /// Which of `count` equal ranges of hashes it lies in.
    pub fn bucket(self, count: usize) -> usize {
        ((u64::from(self.0) * count as u64) >> 32) as usize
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
    /// A plural or a participle.
    pub is_inflected: bool,
    may_have_other_name: bool,
}

impl Word {
    pub fn new(word: &str) -> Self {
        let (spelling, word) = (Term::of_spelling(word), word.to_lowercase());
        let stem = Term::of_stem(&word);
        let class = VOCABULARY.class(spelling);
        let ends = |endings: &[&str]| class == Class::Content && endings.iter().any(|ending| word.ends_with(ending));
        let is_plural = word.len() > 2 && ends(&["s"]) && !ends(&["ss", "us", "is"]);
        let is_inflected = is_plural || (word.len() > 5 && ends(&["ed", "ing"]));
        Self { stem, spelling, class, is_plural, is_inflected, may_have_other_name: VOCABULARY.same.has_start(stem) }
    }
}

/// Reads many texts, and remembers their words, since stemming is slow.
pub struct Reader {
    /// A word has one place, given by its spelling, and displaces whatever was there.
    recent: Vec<Option<Word>>,
}

impl Default for Reader {
    fn default() -> Self {
        Self { recent: vec![None; 1 << 13] }
    }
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
        let mut words = Vec::with_capacity(32);
        for run in runs {
            if has_humps(run) && may_split(run) {
                words.extend(text::words(run).iter().map(|word| self.word(word)));
            } else {
                words.push(self.word(run));
            }
        }
        unify(&mut words);
        words
    }

    fn word(&mut self, word: &str) -> Word {
        let spelling = Term::of_spelling(word);
        let place = spelling.bucket(self.recent.len());
        let known = self.recent[place].filter(|known| known.spelling == spelling);
        *self.recent[place].insert(known.unwrap_or_else(|| Word::new(word)))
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
