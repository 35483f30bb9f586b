//! Defines the word, which is the unit that search compares. `tokenizer.rs` makes words from text.

use super::term::Term;

/// A word of a query or a document, without its text.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub stem: Term,
    /// The exact spelling, which tells `reviewers` from `review` although they have one stem.
    pub spelling: Term,
    pub class: WordClass,
    pub is_plural: bool,
    /// Whether the word is a plural or a participle.
    pub is_inflected: bool,
    /// Whether some phrase in the table of synonyms starts with this word.
    pub may_start_synonym: bool,
}

/// The part that a word plays in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordClass {
    /// A word that says what the text is about.
    Content,
    Filler,
    Article,
    /// A word such as "in". What follows it is the context of a request, more than its object.
    Preposition,
}
