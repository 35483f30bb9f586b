//! Reads what search knows of English and of software from the tables in `vocabulary/`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::action::{Actions, Intent};
use super::phrases::Phrases;
use super::split::tokens;
use super::term::Term;
use super::word::{Word, WordClass};

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::read);

/// The words and phrases that mean something special to search.
pub struct Vocabulary {
    /// The usual name for each other name of a thing.
    pub synonyms: Phrases<Term>,
    /// The words that an API may use for the thing that a query speaks of.
    pub related: Phrases<Vec<Term>>,
    pub verbs: Phrases<Verb>,
    /// The ways to begin a request that say nothing about it, such as "how do I".
    pub openings: Phrases<()>,
    /// The words that requests often have, and are seldom about.
    pub vague: Phrases<()>,
    /// The term that stands for the caller, whom a text calls "my" or "the authenticated user".
    pub caller: Term,
    classes: HashMap<Term, WordClass>,
}

/// What a verb asks for when a query starts with it.
#[derive(Clone, Copy, Default)]
pub struct Verb {
    pub intent: Intent,
    /// Whether the verb says no more than its intent does. "Get" is generic, and "merge" is not.
    pub is_generic: bool,
    pub is_also_noun: bool,
}

impl Vocabulary {
    /// Returns the class of the word with this spelling.
    pub fn class(&self, spelling: Term) -> WordClass {
        self.classes.get(&spelling).copied().unwrap_or(WordClass::Content)
    }

    /// Returns whether a word is some form of "get", "update" or their like.
    pub fn is_generic_verb(&self, word: Word) -> bool {
        self.verbs.longest(&[word]).is_some_and(|verb| verb.value.is_generic)
    }

    fn read() -> Self {
        let mut vocabulary = Self {
            synonyms: Phrases::default(),
            related: Phrases::default(),
            verbs: Phrases::default(),
            openings: Phrases::default(),
            vague: Phrases::default(),
            caller: Term::of_stem("myself"),
            classes: HashMap::new(),
        };
        // The synonyms come first, because they are replaced in the phrases of the other tables.
        vocabulary.read_synonyms();
        vocabulary.read_grammar();
        vocabulary.read_verbs();
        vocabulary.read_related();
        vocabulary
    }

    fn read_synonyms(&mut self) {
        for (usual_name, other_name) in rows(include_str!("vocabulary/same.txt")) {
            let stems: Vec<_> = tokens(other_name).map(Term::of_stem).collect();
            self.synonyms.get_or_insert(&stems, Term::of_stem(usual_name));
        }
    }

    fn read_grammar(&mut self) {
        for (kind, phrase) in rows(include_str!("vocabulary/grammar.txt")) {
            if let Some(class) = parse_class(kind) {
                self.classes.insert(Term::of_spelling(phrase), class);
            } else if kind == "vague" {
                self.vague.get_or_insert(&self.stems(phrase), ());
            } else {
                self.openings.get_or_insert(&self.stems(phrase), ());
            }
        }
    }

    fn read_verbs(&mut self) {
        for (kind, phrase) in rows(include_str!("vocabulary/verbs.txt")) {
            let verb = self.verbs.get_or_insert(&self.stems(phrase), Verb::default());
            if kind == "noun" {
                verb.is_also_noun = true;
                continue;
            }
            let (likely, possible) = kind.split_once(" or ").unwrap_or((kind, ""));
            verb.intent = Intent { likely: parse_actions(likely), possible: parse_actions(possible) };
            verb.is_generic = kind.starts_with("generic");
        }
    }

    fn read_related(&mut self) {
        for (meanings, phrase) in rows(include_str!("vocabulary/related.txt")) {
            let meanings = self.stems(meanings);
            self.related.get_or_insert(&self.stems(phrase), Vec::new()).extend(meanings);
        }
    }

    /// Returns the stems that a text with this phrase in it would have, once its synonyms are replaced.
    fn stems(&self, phrase: &str) -> Vec<Term> {
        let mut stems: Vec<_> = tokens(phrase).map(Term::of_stem).collect();
        let mut at = 0;
        while at < stems.len() {
            if let Some(synonym) = self.synonyms.longest_of_stems(&stems[at..].iter().copied()) {
                stems.splice(at..at + synonym.length, [*synonym.value]);
            }
            at += 1;
        }
        stems
    }
}

/// Reads a table, in which a line `key: one, two` gives `(key, one)` and `(key, two)`.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(':'));
    lines.flat_map(|(key, phrases)| phrases.split(',').map(move |phrase| (key, phrase.trim())))
}

fn parse_class(name: &str) -> Option<WordClass> {
    match name {
        "filler" => Some(WordClass::Filler),
        "article" => Some(WordClass::Article),
        "preposition" => Some(WordClass::Preposition),
        _ => None,
    }
}

/// Reads names of actions such as `get list`, and passes over any other word.
fn parse_actions(names: &str) -> Actions {
    names.to_uppercase().split(' ').filter_map(Actions::from_name).collect()
}
