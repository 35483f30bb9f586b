//! Turns text into the words that search compares: split, stemmed, and with one name for each thing.

use super::split::{is_camel_case, tokens};
use super::term::Term;
use super::vocabulary::VOCABULARY;
use super::word::{Word, WordClass};
use crate::text;

const CACHE_SLOTS: usize = 1 << 13;

/// A reader of many texts, which remembers their words because stemming is slow.
pub struct Tokenizer {
    /// The recent words. A word has one slot, given by its spelling, and displaces whatever was there.
    cache: Vec<Option<Word>>,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self { cache: vec![None; CACHE_SLOTS] }
    }
}

impl Tokenizer {
    /// Returns the words of prose, in which `OAuth` and `ConfigMap` are one word each. URLs are left out.
    pub fn prose(&mut self, text: &str) -> Vec<Word> {
        let mut words = Vec::with_capacity(32);
        for (position, piece) in text.split("://").enumerate() {
            // Every piece but the first starts inside a URL.
            let piece = if position == 0 { piece } else { after_first_space(piece) };
            for token in tokens(piece) {
                if is_camel_case(token) && token.starts_with(char::is_lowercase) {
                    self.push_parts(token, &mut words);
                } else {
                    words.push(self.word(token));
                }
            }
        }
        replace_synonyms(&mut words);
        words
    }

    /// Returns the words of an identifier, in which a capital starts a word.
    pub fn identifier(&mut self, text: &str) -> Vec<Word> {
        let mut words = Vec::with_capacity(32);
        for token in tokens(text) {
            if is_camel_case(token) {
                self.push_parts(token, &mut words);
            } else {
                words.push(self.word(token));
            }
        }
        replace_synonyms(&mut words);
        words
    }

    /// Adds a word for each part of a token in camel case.
    fn push_parts(&mut self, token: &str, words: &mut Vec<Word>) {
        for part in text::words(token) {
            words.push(self.word(&part));
        }
    }

    fn word(&mut self, token: &str) -> Word {
        let spelling = Term::of_spelling(token);
        let slot = &mut self.cache[spelling.bucket(CACHE_SLOTS)];
        if let Some(cached) = *slot
            && cached.spelling == spelling
        {
            return cached;
        }
        *slot.insert(parse_word(token))
    }
}

fn after_first_space(text: &str) -> &str {
    text.split_once(char::is_whitespace).map_or("", |(_, after)| after)
}

/// Stems and classifies one token.
pub fn parse_word(token: &str) -> Word {
    let spelling = Term::of_spelling(token);
    let lowercase = token.to_lowercase();
    let stem = Term::of_stem(&lowercase);
    let class = VOCABULARY.class(spelling);
    let is_content = class == WordClass::Content;
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| lowercase.ends_with(ending));
    let is_plural =
        is_content && lowercase.len() > 2 && lowercase.ends_with('s') && !ends_with_any(&["ss", "us", "is"]);
    let is_participle = is_content && lowercase.len() > 5 && ends_with_any(&["ed", "ing"]);
    Word {
        stem,
        spelling,
        class,
        is_plural,
        is_inflected: is_plural || is_participle,
        may_start_synonym: VOCABULARY.synonyms.any_starts_with(stem),
    }
}

/// Replaces each word or phrase that has a usual name with that name.
pub fn replace_synonyms(words: &mut Vec<Word>) {
    let mut read = 0;
    let mut written = 0;
    while let Some(&word) = words.get(read) {
        if word.may_start_synonym
            && let Some(synonym) = VOCABULARY.synonyms.longest(&words[read..])
        {
            read += synonym.length;
            // The last word of a phrase says whether it is a plural, as in "pull requests".
            let last_word = words[read - 1];
            words[written] = Word { stem: *synonym.value, class: WordClass::Content, ..last_word };
        } else {
            read += 1;
            words[written] = word;
        }
        written += 1;
    }
    words.truncate(written);
}
