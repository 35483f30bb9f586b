//! Reads a request in plain words as an action, and the things that the request speaks of.

use super::action::Intent;
use super::concept::{Concept, find_concepts};
use super::intent::{infer_intent, move_verb_to_front};
use super::split::{is_camel_case, tokens};
use super::term::Term;
use super::tokenizer::{parse_word, replace_synonyms};
use super::vocabulary::VOCABULARY;
use super::word::WordClass;
use crate::text;

const MAX_QUERY_BYTES: usize = 512;

/// What a request asks for.
pub struct Query {
    pub intent: Intent,
    pub concepts: Vec<Concept>,
    /// Whether the query calls something by a capitalised name.
    pub has_proper_name: bool,
    /// The whole query, taken as the name of a tool.
    pub as_tool_name: Term,
    /// The content words as they were typed, among which may be the name of an API.
    spellings: Vec<Term>,
}

impl Query {
    /// Reads a request. Only the start of a very long one counts.
    pub fn parse(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_QUERY_BYTES)];
        let lowercase = lowercase_tokens(text);
        let mut words: Vec<_> = lowercase.iter().map(|token| parse_word(token)).collect();
        replace_synonyms(&mut words);
        move_verb_to_front(&mut words);
        let spellings = tokens(text).map(Term::of_spelling);
        Self {
            intent: infer_intent(&words),
            concepts: find_concepts(&words, &lowercase),
            has_proper_name: tokens(text).skip(1).any(is_capitalised),
            as_tool_name: Term::of_name(&lowercase.join("_")),
            spellings: spellings.filter(|&spelling| VOCABULARY.class(spelling) == WordClass::Content).collect(),
        }
    }

    /// Returns whether the query has a word such as "my".
    pub fn mentions_caller(&self) -> bool {
        self.concepts.iter().any(|concept| concept.word.stem == VOCABULARY.caller)
    }

    /// Returns whether the query has any word of an API's name.
    pub fn mentions_api(&self, api_name: &str) -> bool {
        tokens(api_name).any(|token| self.spellings.contains(&Term::of_spelling(token)))
    }
}

/// Returns the tokens of a text in lower case. A token such as `getUser` gives its parts.
fn lowercase_tokens(text: &str) -> Vec<String> {
    let mut lowercase = Vec::new();
    for token in tokens(text) {
        if is_camel_case(token) {
            lowercase.extend(text::words(token));
        } else {
            lowercase.push(token.to_lowercase());
        }
    }
    lowercase
}

fn is_capitalised(token: &str) -> bool {
    token.len() > 2 && token.starts_with(char::is_uppercase) && !is_camel_case(token)
}
