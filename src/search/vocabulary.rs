//! What search knows of English and of software, read from the tables in `vocabulary/`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::action::{Actions, Intent};
use super::words::{self, Term, Word};

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::read);

pub struct Vocabulary {
    /// The usual name of a thing that has several.
    pub same: Phrases<Term>,
    /// What an API may call the thing that a query speaks of.
    pub related: Phrases<Vec<Term>>,
    pub verbs: Phrases<Verb>,
    /// Ways to begin a request that say nothing of it.
    pub openings: Phrases<()>,
    /// Words that requests often have, and are seldom about.
    pub vague: Phrases<()>,
    /// Stands for the caller: "my", "the authenticated user".
    pub me: Term,
    classes: HashMap<Term, Class>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Content,
    Filler,
    Article,
    /// What follows it is the setting of a request, more than its object.
    Preposition,
}

#[derive(Clone, Copy, Default)]
pub struct Verb {
    pub intent: Intent,
    /// It says no more than its intent does, as "get" does and "merge" does not.
    pub is_generic: bool,
    pub is_also_noun: bool,
}

impl Vocabulary {
    fn read() -> Self {
        let mut vocabulary = Self {
            same: Phrases::default(),
            related: Phrases::default(),
            verbs: Phrases::default(),
            openings: Phrases::default(),
            vague: Phrases::default(),
            me: Term::of_stem("myself"),
            classes: HashMap::new(),
        };
        for (name, other) in rows(include_str!("vocabulary/same.txt")) {
            let other: Vec<_> = words::runs(other).map(Term::of_stem).collect();
            vocabulary.same.entry(&other, Term::of_stem(name));
        }
        for (kind, phrase) in rows(include_str!("vocabulary/grammar.txt")) {
            match kind {
                "filler" => _ = vocabulary.classes.insert(Term::of_spelling(phrase), Class::Filler),
                "article" => _ = vocabulary.classes.insert(Term::of_spelling(phrase), Class::Article),
                "preposition" => _ = vocabulary.classes.insert(Term::of_spelling(phrase), Class::Preposition),
                "vague" => _ = vocabulary.vague.entry(&vocabulary.stems(phrase), ()),
                _ => _ = vocabulary.openings.entry(&vocabulary.stems(phrase), ()),
            }
        }
        for (kinds, phrase) in rows(include_str!("vocabulary/verbs.txt")) {
            let verb = vocabulary.verbs.entry(&vocabulary.stems(phrase), Verb::default());
            if kinds == "noun" {
                verb.is_also_noun = true;
                continue;
            }
            let (likely, possible) = kinds.split_once(" or ").unwrap_or((kinds, ""));
            let actions = |kinds: &str| kinds.to_uppercase().split(' ').filter_map(Actions::from_name).collect();
            verb.intent = Intent { likely: actions(likely), possible: actions(possible) };
            verb.is_generic = kinds.starts_with("generic");
        }
        for (meanings, phrase) in rows(include_str!("vocabulary/related.txt")) {
            let meanings = vocabulary.stems(meanings);
            vocabulary.related.entry(&vocabulary.stems(phrase), Vec::new()).extend(meanings);
        }
        vocabulary
    }

    pub fn class(&self, spelling: Term) -> Class {
        self.classes.get(&spelling).copied().unwrap_or(Class::Content)
    }

    /// Whether it is some form of "get", "update" or their like.
    pub fn is_generic_verb(&self, word: Word) -> bool {
        self.verbs.longest(&[word]).is_some_and(|(_, verb)| verb.is_generic)
    }

    /// The stems that a text with this phrase in it would have.
    fn stems(&self, phrase: &str) -> Vec<Term> {
        let mut stems: Vec<_> = words::runs(phrase).map(Term::of_stem).collect();
        let mut at = 0;
        while at < stems.len() {
            if let Some((length, &name)) = self.same.longest_of(&stems[at..].iter().copied()) {
                stems.splice(at..at + length, [name]);
            }
            at += 1;
        }
        stems
    }
}

/// A line `key: one, two` gives `(key, one)` and `(key, two)`.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(':'));
    lines.flat_map(|(key, phrases)| phrases.split(',').map(move |phrase| (key, phrase.trim())))
}

/// Values for sequences of stems, filed under the first stem.
pub struct Phrases<T>(HashMap<Term, Vec<(Vec<Term>, T)>>);

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Phrases<T> {
    /// The longest phrase that `words` begin with: its length and its value.
    pub fn longest(&self, words: &[Word]) -> Option<(usize, &T)> {
        self.longest_of(&words.iter().map(|word| word.stem))
    }

    pub fn has_start(&self, stem: Term) -> bool {
        self.0.contains_key(&stem)
    }

    fn longest_of(&self, stems: &(impl Iterator<Item = Term> + Clone)) -> Option<(usize, &T)> {
        let phrases = self.0.get(&stems.clone().next()?)?.iter();
        let found = phrases.filter(|(phrase, _)| stems.clone().take(phrase.len()).eq(phrase.iter().copied()));
        found.map(|(phrase, value)| (phrase.len(), value)).max_by_key(|(length, _)| *length)
    }

    fn entry(&mut self, phrase: &[Term], initial: T) -> &mut T {
        let phrases = self.0.entry(phrase[0]).or_default();
        let at = phrases.iter().position(|(known, _)| known == phrase).unwrap_or_else(|| {
            phrases.push((phrase.into(), initial));
            phrases.len() - 1
        });
        &mut phrases[at].1
    }
}
