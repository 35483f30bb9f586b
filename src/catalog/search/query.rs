//! A request in plain words to what it asks for: an action, and the things that it speaks of.

use super::action::{Actions, Intent};
use super::vocabulary::{Class, VOCABULARY};
use super::words::{self, Term, Word};
use crate::text;

const MAX_BYTES: usize = 512;
const MAX_CONCEPTS: usize = 16;
const MAX_TERMS: usize = 64;

pub struct Query {
    pub intent: Intent,
    pub concepts: Vec<Concept>,
}

/// One word of a query. A document scores for the best of its readings.
pub struct Concept {
    pub word: Word,
    /// Terms with their weights, the word's own stem first.
    pub readings: Vec<(Term, f32)>,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_BYTES)];
        let runs = split(text);
        let mut words: Vec<_> = runs.iter().map(|run| Word::new(run)).collect();
        words::unify(&mut words);
        let mut words = &words[..];
        while let Some((length, ())) = VOCABULARY.openings.longest(words).filter(|(length, _)| *length < words.len()) {
            words = &words[length..];
        }
        let verb = VOCABULARY.verbs.longest(words).filter(|_| !words[0].is_plural);
        let verb_length = verb.map_or(0, |(length, _)| length);
        let is_generic = verb.is_some_and(|(_, verb)| verb.is_generic);
        let mut intent = Intent::of_query(verb.map(|(_, verb)| verb.intent), &words[verb_length..]);

        let mut concepts: Vec<Concept> = Vec::new();
        let (mut is_setting, mut phrase_end) = (false, 0);
        for (at, word) in words.iter().enumerate() {
            is_setting |= word.class == Class::Preposition && at > verb_length;
            let weight = if is_setting { 0.85 } else { 1.0 };
            let related = VOCABULARY.related.longest(&words[at..]).filter(|(length, _)| at + length > phrase_end);
            let is_in_phrase = at < phrase_end || related.is_some_and(|(length, _)| length > 1);
            let own = match () {
                () if word.class != Class::Content => 0.0,
                () if at < verb_length && is_generic => 0.3,
                () if is_in_phrase => 0.6,
                () if word.stem == VOCABULARY.me => 0.7,
                () => 1.0,
            };
            let mut readings = vec![(word.stem, weight * own)];
            if let Some((length, meanings)) = related {
                let likeness = if length > 1 { 1.0 } else { 0.75 };
                readings.extend(meanings.iter().map(|&meaning| (meaning, weight * likeness)));
                phrase_end = at + length;
            }
            readings.extend(compound(&runs, word).map(|term| (term, weight)));
            if (own > 0.0 || related.is_some()) && concepts.iter().all(|known| known.word.stem != word.stem) {
                concepts.push(Concept { word: *word, readings });
            }
        }
        // Operations take ids, so a thing that is called by its name has to be searched for first.
        let search = Word::new("search");
        if has_proper_name(text) && concepts.iter().all(|known| known.word.stem != search.stem) {
            concepts.push(Concept { word: search, readings: vec![(search.stem, 0.5)] });
            intent.possible |= Actions::SEARCH;
        }
        bound(&mut concepts);
        Self { intent, concepts }
    }
}

fn has_proper_name(text: &str) -> bool {
    let is_capitalised = |run: &str| run.len() > 2 && run.starts_with(char::is_uppercase) && !words::has_humps(run);
    words::runs(text).skip(1).any(is_capitalised)
}

/// `getUser` gives its parts.
fn split(text: &str) -> Vec<String> {
    let parts = |run: &str| {
        let parts = if words::has_humps(run) { text::words(run) } else { Vec::new() };
        if parts.len() > 1 { parts } else { vec![run.to_lowercase()] }
    };
    words::runs(text).flat_map(parts).collect()
}

/// The word and the next as one, for "web hook" and "re-run".
fn compound(runs: &[String], word: &Word) -> Option<Term> {
    let pair = runs.windows(2).find(|pair| Term::of_spelling(&pair[0]) == word.spelling)?;
    Some(Term::of_stem(&pair.concat()))
}

/// Drops the last words, and the last readings of the words that have most.
fn bound(concepts: &mut Vec<Concept>) {
    concepts.truncate(MAX_CONCEPTS);
    let total: usize = concepts.iter().map(|concept| concept.readings.len()).sum();
    for _ in MAX_TERMS..total {
        concepts
            .iter_mut()
            .map(|concept| &mut concept.readings)
            .max_by_key(|readings| readings.len())
            .and_then(Vec::pop);
    }
}
