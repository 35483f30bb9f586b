//! Looks up phrases of one or more words by their stems.

use std::collections::HashMap;

use super::term::Term;
use super::word::Word;

/// A map from sequences of stems to values. Each phrase is filed under its first stem.
pub struct Phrases<T>(HashMap<Term, Vec<Phrase<T>>>);

struct Phrase<T> {
    stems: Vec<Term>,
    value: T,
}

/// A phrase that was found at the start of some words.
pub struct PhraseMatch<'a, T> {
    /// The number of words that the phrase takes up.
    pub length: usize,
    pub value: &'a T,
}

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Phrases<T> {
    /// Returns the longest phrase that `words` begin with.
    pub fn longest(&self, words: &[Word]) -> Option<PhraseMatch<'_, T>> {
        self.longest_of_stems(&words.iter().map(|word| word.stem))
    }

    /// Returns the longest phrase that `stems` begin with.
    pub fn longest_of_stems(&self, stems: &(impl Iterator<Item = Term> + Clone)) -> Option<PhraseMatch<'_, T>> {
        let first_stem = stems.clone().next()?;
        let candidates = self.0.get(&first_stem)?;
        let longest = candidates
            .iter()
            .filter(|phrase| stems.clone().take(phrase.stems.len()).eq(phrase.stems.iter().copied()))
            .max_by_key(|phrase| phrase.stems.len())?;
        Some(PhraseMatch { length: longest.stems.len(), value: &longest.value })
    }

    /// Returns whether any phrase starts with this stem.
    pub fn any_starts_with(&self, stem: Term) -> bool {
        self.0.contains_key(&stem)
    }

    /// Returns the value of a phrase, which is `initial` if the phrase is new.
    pub fn get_or_insert(&mut self, stems: &[Term], initial: T) -> &mut T {
        let phrases = self.0.entry(stems[0]).or_default();
        let position = phrases.iter().position(|phrase| phrase.stems == stems).unwrap_or(phrases.len());
        if position == phrases.len() {
            phrases.push(Phrase { stems: stems.into(), value: initial });
        }
        &mut phrases[position].value
    }
}
