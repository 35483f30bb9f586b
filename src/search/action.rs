//! What an operation does, what a query asks to have done, and how well the two agree.

use super::vocabulary::{Class, VOCABULARY, Verb};
use super::words::Word;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Actions: u8 {
        const GET = 1;
        const LIST = 2;
        const SEARCH = 4;
        const CREATE = 8;
        const UPDATE = 16;
        const DELETE = 32;
        /// A change that has a verb of its own, such as "merge".
        const ACT = 64;
        const READ = 1 | 2 | 4;
        const WRITE = 8 | 16 | 32 | 64;
    }
}

impl Actions {
    /// `last_segment` is the last word of the path, unless that ends in a placeholder.
    pub fn of_operation(method: &str, last_segment: Option<Word>, summary: &[Word], name: &[Word]) -> Self {
        let said =
            |words: &[Word]| Some(VOCABULARY.verbs.longest(words).filter(|(_, verb)| verb.is_generic)?.1.intent.likely);
        let in_name = || (0..name.len()).filter_map(|at| said(&name[at..]));
        let summary = &summary[summary.iter().take_while(|word| word.class != Class::Content).count()..];
        let verb = said(summary).or_else(|| in_name().next()).unwrap_or_default();
        let is_collection = last_segment.is_some_and(|word| word.is_plural);
        let reading = match () {
            () if in_name().chain([verb]).any(|verb| verb == Self::SEARCH) => Self::SEARCH,
            () if in_name().chain([verb]).any(|verb| verb == Self::LIST) => Self::LIST,
            () if is_collection => Self::LIST | Self::GET,
            () => Self::GET,
        };
        match method {
            "GET" | "HEAD" | "OPTIONS" | "QUERY" => reading,
            "DELETE" => Self::DELETE,
            "PATCH" => Self::UPDATE,
            _ if !verb.is_empty() && Self::READ.contains(verb) => reading,
            _ if verb == Self::DELETE => verb,
            "PUT" if verb == Self::UPDATE => verb,
            "PUT" => Self::CREATE | Self::UPDATE,
            _ if !verb.is_empty() => verb & Self::WRITE,
            _ if is_collection => Self::CREATE | Self::ACT,
            _ if last_segment.is_none() => Self::UPDATE | Self::ACT,
            _ => Self::ACT,
        }
    }
}

/// What a query asks to have done.
#[derive(Clone, Copy, Default)]
pub struct Intent {
    pub likely: Actions,
    pub possible: Actions,
}

impl Intent {
    /// `rest` is what follows the verb, or the whole query if it starts with no known verb.
    pub fn of_query(verb: Option<Verb>, rest: &[Word]) -> Self {
        let object = rest.iter().skip_while(|word| word.class != Class::Content);
        let is_many = object.take_while(|word| word.class != Class::Preposition).any(|word| word.is_plural);
        let class = |at: usize| rest.get(at).map(|word| word.class);
        let reading = Actions::GET | Actions::LIST;
        let (mut likely, mut possible) = match verb {
            // "Open issues", "commit history".
            Some(Verb { intent, is_also_noun: true, .. }) if class(0) == Some(Class::Content) => {
                (if is_many { reading } else { reading | intent.likely }, intent.likely | intent.possible)
            }
            Some(Verb { intent, .. }) => (intent.likely, intent.possible),
            // A word just before "a" or "the" is a verb, and most of those that read are known.
            None if (class(0), class(1)) == (Some(Class::Content), Some(Class::Article)) && !rest[0].is_plural => {
                (Actions::WRITE - Actions::DELETE, Actions::all())
            }
            None => (reading, Actions::READ | Actions::ACT),
        };
        if likely.contains(reading) {
            likely -= if is_many { Actions::GET } else { Actions::LIST };
            // "History" is singular, and asks for a list.
            possible |= Actions::LIST;
        }
        Self { likely, possible }
    }

    /// From 0 to 1, for a document that does `done`.
    pub fn agreement(self, done: Actions) -> f32 {
        let both = |side| self.likely.intersects(side) && done.intersects(side);
        match () {
            () if self.likely.intersects(done) || done.is_empty() => 1.0,
            () if self.possible.intersects(done) => 0.85,
            () if both(Actions::READ) => 0.75,
            () if both(Actions::WRITE - Actions::DELETE) => 0.6,
            () => 0.45,
        }
    }
}
