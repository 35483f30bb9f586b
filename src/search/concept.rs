//! Finds the things that a query speaks of, and the terms by which a document may speak of each.

use super::intent::leading_verb;
use super::phrases::PhraseMatch;
use super::term::Term;
use super::vocabulary::VOCABULARY;
use super::word::{Word, WordClass};

const MAX_CONCEPTS: usize = 16;
/// The concepts of a query have no more than this many alternatives together.
const MAX_ALTERNATIVES: usize = 48;

// These say what a word counts for, where an ordinary one counts for 1.
const GENERIC_VERB_WEIGHT: f32 = 0.3;
const IN_PHRASE_WEIGHT: f32 = 0.6;
const AFTER_PREPOSITION_WEIGHT: f32 = 0.9;
const CALLER_WEIGHT: f32 = 0.7;
const VAGUE_WEIGHT: f32 = 0.7;
const RELATED_WEIGHT: f32 = 0.75;

/// One word of a query. A document scores for the best of the word's alternatives that it has.
pub struct Concept {
    pub word: Word,
    /// The terms that may stand for the word. The word's own stem is the first.
    pub alternatives: Vec<Alternative>,
}

/// A term that may stand for a word of a query.
pub struct Alternative {
    pub term: Term,
    pub weight: f32,
}

/// Returns the concepts of a query, given its words with the verb at the front, and its tokens as they were typed.
pub fn find_concepts(words: &[Word], tokens: &[String]) -> Vec<Concept> {
    let mut verb_length = 0;
    // The words of a generic verb say no more than the intent does.
    let mut generic_verb_length = 0;
    if let Some(verb) = leading_verb(words) {
        verb_length = verb.length;
        if verb.value.is_generic {
            generic_verb_length = verb.length;
        }
    }

    let mut concepts: Vec<Concept> = Vec::new();
    let mut is_after_preposition = false;
    // A phrase counts only if it reaches past the one before it.
    let mut phrase_end = generic_verb_length.saturating_sub(1);
    for (at, &word) in words.iter().enumerate() {
        if word.class == WordClass::Preposition && at > verb_length && word.spelling != Term::of_spelling("of") {
            is_after_preposition = true;
        }
        let related = VOCABULARY.related.longest(&words[at..]).filter(|phrase| at + phrase.length > phrase_end);
        if word.class != WordClass::Content && related.is_none() {
            continue;
        }
        let weight = concept_weight(word, is_after_preposition);
        let is_in_phrase = at < phrase_end || related.as_ref().is_some_and(|phrase| phrase.length > 1);
        let stem_weight = own_stem_weight(word, at < generic_verb_length, is_in_phrase);

        let mut alternatives = vec![Alternative { term: word.stem, weight: weight * stem_weight }];
        if let Some(term) = compound_with_next(word, tokens) {
            alternatives.push(Alternative { term, weight });
        }
        if let Some(phrase) = related {
            add_related(&mut alternatives, word, &phrase, weight);
            phrase_end = at + phrase.length;
        }
        if concepts.iter().all(|known| known.word.stem != word.stem) {
            concepts.push(Concept { word, alternatives });
        }
    }
    apply_limits(&mut concepts);
    concepts
}

/// Returns the weight that all the alternatives of a word share.
fn concept_weight(word: Word, is_after_preposition: bool) -> f32 {
    let weight = if is_after_preposition { AFTER_PREPOSITION_WEIGHT } else { 1.0 };
    if VOCABULARY.vague.any_starts_with(word.stem) { weight * VAGUE_WEIGHT } else { weight }
}

/// Returns how much a word's own stem counts for among its alternatives.
fn own_stem_weight(word: Word, is_in_generic_verb: bool, is_in_phrase: bool) -> f32 {
    let is_participle = word.is_inflected && !word.is_plural;
    if word.class != WordClass::Content {
        0.0
    } else if is_in_generic_verb || (is_participle && VOCABULARY.is_generic_verb(word)) {
        GENERIC_VERB_WEIGHT
    } else if is_in_phrase {
        IN_PHRASE_WEIGHT
    } else if word.stem == VOCABULARY.caller {
        CALLER_WEIGHT
    } else {
        1.0
    }
}

/// Returns the term of a word and the next one written as one, for "git ignore" and "ConfigMap".
fn compound_with_next(word: Word, tokens: &[String]) -> Option<Term> {
    let pair = tokens.windows(2).find(|pair| Term::of_spelling(&pair[0]) == word.spelling)?;
    Some(Term::of_stem(&pair.concat()))
}

/// Adds the meanings of the phrase that starts at `word`. Those of a single word are less sure than a longer phrase's.
fn add_related(alternatives: &mut Vec<Alternative>, word: Word, phrase: &PhraseMatch<'_, Vec<Term>>, weight: f32) {
    for &term in phrase.value {
        if phrase.length > 1 {
            alternatives.push(Alternative { term, weight });
        } else if term != word.stem {
            alternatives.push(Alternative { term, weight: weight * RELATED_WEIGHT });
        }
    }
}

/// Drops the last concepts, and the last alternatives of the concepts that have most.
fn apply_limits(concepts: &mut Vec<Concept>) {
    concepts.truncate(MAX_CONCEPTS);
    let total: usize = concepts.iter().map(|concept| concept.alternatives.len()).sum();
    for _ in MAX_ALTERNATIVES..total {
        if let Some(largest) = concepts.iter_mut().max_by_key(|concept| concept.alternatives.len()) {
            largest.alternatives.pop();
        }
    }
}
