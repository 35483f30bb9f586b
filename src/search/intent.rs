//! Finds the verb of a query, and works out what the query asks to have done.

use super::action::{Actions, Intent};
use super::phrases::PhraseMatch;
use super::term::Term;
use super::vocabulary::{VOCABULARY, Verb};
use super::word::{Word, WordClass};

const GET_OR_LIST: Actions = Actions::GET.union(Actions::LIST);

/// Drops any opening such as "how do I", and moves the words of the verb to the front.
pub fn move_verb_to_front(words: &mut Vec<Word>) {
    while let Some(opening) = VOCABULARY.openings.longest(words)
        && opening.length < words.len()
    {
        words.drain(..opening.length);
    }
    // The two words of a verb may stand apart, as in "turn it off".
    if let Some(at) = (1..words.len()).find(|&at| completes_verb(words, at)) {
        words[1..=at].rotate_right(1);
        return;
    }
    let is_command = leading_verb(words).is_some_and(|verb| !verb.value.is_also_noun);
    if is_command {
        return;
    }
    // Keywords come in any order, as in "label delete".
    let mut keywords = words.iter().take_while(|word| word.class == WordClass::Content);
    if let Some(at) = keywords.position(|word| !word.is_inflected && VOCABULARY.is_generic_verb(*word)) {
        words[..=at].rotate_right(1);
    }
}

/// Returns whether the word at this position ends its clause, and makes a verb together with the first word.
fn completes_verb(words: &[Word], at: usize) -> bool {
    let ends_clause = words.get(at + 1).is_none_or(|next| next.class == WordClass::Preposition);
    ends_clause
        && words[at].class != WordClass::Content
        && VOCABULARY.verbs.longest(&[words[0], words[at]]).is_some_and(|verb| verb.length == 2)
}

/// Returns the verb that `words` start with. "Closed issues" has none, and "closing an issue" has one.
pub fn leading_verb(words: &[Word]) -> Option<PhraseMatch<'static, Verb>> {
    let verb = VOCABULARY.verbs.longest(words)?;
    let has_article = words.get(verb.length).is_some_and(|next| next.class == WordClass::Article);
    let is_adjective_or_noun = verb.length == 1 && words[0].is_inflected && !has_article;
    if is_adjective_or_noun { None } else { Some(verb) }
}

/// Returns what a query asks to have done. Its verb, if it has one, must be at the front.
pub fn infer_intent(words: &[Word]) -> Intent {
    let mut intent = match leading_verb(words) {
        Some(verb) => intent_with_verb(verb.value, &words[verb.length..]),
        None => intent_without_known_verb(words),
    };
    let later_clauses = words.split(|word| word.spelling == Term::of_spelling("and")).skip(1);
    for verb in later_clauses.filter_map(leading_verb) {
        intent.likely |= verb.value.intent.likely;
    }
    intent
}

fn intent_with_verb(verb: &Verb, rest: &[Word]) -> Intent {
    let is_plural = has_plural_object(rest);
    let mut intent = verb.intent;
    // The verb may be no verb at all, as in "open issues" and "commit history".
    if verb.is_also_noun && rest.first().is_some_and(|next| next.class == WordClass::Content) {
        intent.possible |= intent.likely;
        intent.likely = if is_plural { GET_OR_LIST } else { GET_OR_LIST | intent.likely };
    }
    choose_get_or_list(intent, is_plural)
}

fn intent_without_known_verb(words: &[Word]) -> Intent {
    // A word just before "a" or "the" is a verb, and most of the verbs that read are known.
    if let [first, second, ..] = words
        && first.class == WordClass::Content
        && !first.is_plural
        && second.class == WordClass::Article
    {
        return Intent { likely: Actions::WRITE - Actions::DELETE, possible: Actions::all() };
    }
    let intent = Intent { likely: GET_OR_LIST, possible: Actions::READ | Actions::ACT };
    choose_get_or_list(intent, has_plural_object(words))
}

/// Returns whether there is a plural between the first content word and the next preposition.
fn has_plural_object(words: &[Word]) -> bool {
    let from_object = words.iter().skip_while(|word| word.class != WordClass::Content);
    from_object.take_while(|word| word.class != WordClass::Preposition).any(|word| word.is_plural)
}

/// Narrows an intent that could be to get or to list, by whether its object is a plural.
fn choose_get_or_list(mut intent: Intent, is_plural: bool) -> Intent {
    if intent.likely.contains(GET_OR_LIST) {
        intent.likely -= if is_plural { Actions::GET } else { Actions::LIST };
        // "History" is singular, and asks for a list.
        intent.possible |= Actions::LIST;
    }
    intent
}
