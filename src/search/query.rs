//! A request in plain words to what it asks for: an action, and the things that it speaks of.

use super::action::Intent;
use super::vocabulary::{Class, VOCABULARY, Verb};
use super::words::{self, Term, Word};
use crate::text;

const MAX_BYTES: usize = 512;
const MAX_CONCEPTS: usize = 16;
const MAX_READINGS: usize = 48;

// What a word counts for, where an ordinary one counts for 1.
const GENERIC_VERB: f32 = 0.3;
const IN_PHRASE: f32 = 0.6;
const IN_SETTING: f32 = 0.9;
const ME: f32 = 0.7;
const VAGUE: f32 = 0.7;
const RELATED: f32 = 0.75;

pub struct Query {
    pub intent: Intent,
    pub concepts: Vec<Concept>,
    /// It calls something by a capitalised name.
    pub has_proper_name: bool,
    /// The whole of it, taken as the name of a tool.
    pub name: Term,
    /// Its words as they were typed, among which may be the name of an API.
    pub spellings: Vec<Term>,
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
        let words = from_verb(&runs);
        let verb = leading_verb(&words);
        let verb_length = verb.map_or(0, |(length, _)| length);
        let generic_length = verb.filter(|(_, verb)| verb.is_generic).map_or(0, |_| verb_length);
        let is_capitalised = |run: &str| run.len() > 2 && run.starts_with(char::is_uppercase) && !words::has_humps(run);
        let mut intent = Intent::of_query(verb.map(|(_, verb)| verb), &words[verb_length..]);
        let later_clauses = words.split(|word| word.spelling == Term::of_spelling("and")).skip(1);
        intent.likely |= later_clauses.filter_map(leading_verb).map(|(_, verb)| verb.intent.likely).collect();
        let spellings = words::runs(text).map(Term::of_spelling);
        Self {
            intent,
            concepts: bounded(concepts(&words, verb_length, generic_length, &runs)),
            name: Term::of_name(&runs.join("_")),
            spellings: spellings.filter(|&spelling| VOCABULARY.class(spelling) == Class::Content).collect(),
            has_proper_name: words::runs(text).skip(1).any(is_capitalised),
        }
    }

    pub fn speaks_of_caller(&self) -> bool {
        self.concepts.iter().any(|concept| concept.word.stem == VOCABULARY.me)
    }
}

/// Lower-case words. `getUser` gives its parts.
fn split(text: &str) -> Vec<String> {
    let parts = |run: &str| if words::has_humps(run) { text::words(run) } else { vec![run.to_lowercase()] };
    words::runs(text).flat_map(parts).collect()
}

/// The words after any "how do I", with a verb like "turn it off" put together.
fn from_verb(runs: &[String]) -> Vec<Word> {
    let mut words: Vec<_> = runs.iter().map(|run| Word::new(run)).collect();
    words::unify(&mut words);
    while let Some((length, ())) = VOCABULARY.openings.longest(&words).filter(|(length, _)| *length < words.len()) {
        words.drain(..length);
    }
    let completes_verb = |&at: &usize| {
        words.get(at + 1).is_none_or(|next| next.class == Class::Preposition)
            && words[at].class != Class::Content
            && VOCABULARY.verbs.longest(&[words[0], words[at]]).is_some_and(|(length, _)| length == 2)
    };
    // Keywords come in any order: "label delete".
    let is_verb = |word: &Word| !word.is_inflected && VOCABULARY.is_generic_verb(*word);
    let keywords = || words.iter().take_while(|word| word.class == Class::Content);
    let is_command = leading_verb(&words).is_some_and(|(_, verb)| !verb.is_also_noun);
    if let Some(at) = (1..words.len()).find(completes_verb) {
        words[1..=at].rotate_right(1);
    } else if let Some(at) = keywords().position(is_verb).filter(|_| !is_command) {
        words[..=at].rotate_right(1);
    }
    words
}

/// With its length. "Closed issues" has none, and "closing an issue" has one.
fn leading_verb(words: &[Word]) -> Option<(usize, Verb)> {
    let (length, &verb) = VOCABULARY.verbs.longest(words)?;
    let has_article = words.get(length).is_some_and(|next| next.class == Class::Article);
    (has_article || length > 1 || !words[0].is_inflected).then_some((length, verb))
}

/// The first `verb_length` words are the verb, and the first `generic_length` say no more than the intent does.
fn concepts(words: &[Word], verb_length: usize, generic_length: usize, runs: &[String]) -> Vec<Concept> {
    let mut concepts: Vec<Concept> = Vec::new();
    let (mut is_setting, mut phrase_end) = (false, generic_length.saturating_sub(1));
    for (at, &word) in words.iter().enumerate() {
        is_setting |= word.class == Class::Preposition && at > verb_length && word.spelling != Term::of_spelling("of");
        let weight = if is_setting { IN_SETTING } else { 1.0 };
        let weight = if VOCABULARY.vague.has_start(word.stem) { weight * VAGUE } else { weight };
        let related = VOCABULARY.related.longest(&words[at..]).filter(|(length, _)| at + length > phrase_end);
        let is_in_phrase = at < phrase_end || related.is_some_and(|(length, _)| length > 1);
        let own = match () {
            () if word.class != Class::Content => 0.0,
            () if at < generic_length => GENERIC_VERB,
            () if word.is_inflected && !word.is_plural && VOCABULARY.is_generic_verb(word) => GENERIC_VERB,
            () if is_in_phrase => IN_PHRASE,
            () if word.stem == VOCABULARY.me => ME,
            () => 1.0,
        };
        let mut readings = vec![(word.stem, weight * own)];
        readings.extend(compound(runs, word).map(|term| (term, weight)));
        if let Some((length, meanings)) = related {
            let likeness = if length > 1 { 1.0 } else { RELATED };
            let others = meanings.iter().filter(|&&meaning| length > 1 || meaning != word.stem);
            readings.extend(others.map(|&meaning| (meaning, weight * likeness)));
            phrase_end = at + length;
        }
        if (own > 0.0 || related.is_some()) && concepts.iter().all(|known| known.word.stem != word.stem) {
            concepts.push(Concept { word, readings });
        }
    }
    concepts
}

/// The word and the next as one, for "git ignore" and "ConfigMap".
fn compound(runs: &[String], word: Word) -> Option<Term> {
    let pair = runs.windows(2).find(|pair| Term::of_spelling(&pair[0]) == word.spelling)?;
    Some(Term::of_stem(&pair.concat()))
}

/// Drops the last words, and the last readings of the words that have most.
fn bounded(mut concepts: Vec<Concept>) -> Vec<Concept> {
    concepts.truncate(MAX_CONCEPTS);
    let total: usize = concepts.iter().map(|concept| concept.readings.len()).sum();
    for _ in MAX_READINGS..total {
        let readings = concepts.iter_mut().map(|concept| &mut concept.readings);
        readings.max_by_key(|readings| readings.len()).and_then(Vec::pop);
    }
    concepts
}
