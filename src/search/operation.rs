//! Works out what an operation does from its method, its path, its summary and its name.

use super::action::Actions;
use super::vocabulary::VOCABULARY;
use super::word::{Word, WordClass};

/// Returns the actions of an operation.
///
/// `last_segment` is the last word of the path, unless the path ends in a placeholder.
pub fn infer_actions(method: &str, last_segment: Option<Word>, summary: &[Word], name: &[Word]) -> Actions {
    let stated = stated_actions(summary, name);
    let is_collection = last_segment.is_some_and(|word| word.is_plural);
    match method {
        "GET" | "HEAD" | "OPTIONS" | "QUERY" => return kind_of_read(stated, name, is_collection),
        "DELETE" => return Actions::DELETE,
        "PATCH" => return Actions::UPDATE,
        _ => {}
    }
    // The other methods are used for anything, so the operation's own verb counts first.
    if !stated.is_empty() && Actions::READ.contains(stated) {
        return kind_of_read(stated, name, is_collection);
    }
    if stated == Actions::DELETE {
        return Actions::DELETE;
    }
    if method == "PUT" {
        return if stated == Actions::UPDATE { Actions::UPDATE } else { Actions::CREATE | Actions::UPDATE };
    }
    if !stated.is_empty() {
        stated & Actions::WRITE
    } else if is_collection {
        Actions::CREATE | Actions::ACT
    } else if last_segment.is_none() {
        Actions::UPDATE | Actions::ACT
    } else {
        Actions::ACT
    }
}

/// Returns the actions of the generic verb that starts the summary, or else of the first one in the name.
fn stated_actions(summary: &[Word], name: &[Word]) -> Actions {
    let first_content = summary.iter().take_while(|word| word.class != WordClass::Content).count();
    match leading_generic_verb(&summary[first_content..]) {
        Some(actions) => actions,
        None => generic_verbs(name).next().unwrap_or_default(),
    }
}

/// Tells a search from a listing, and both from the reading of one thing.
fn kind_of_read(stated: Actions, name: &[Word], is_collection: bool) -> Actions {
    let is_stated = |kind| stated == kind || generic_verbs(name).any(|actions| actions == kind);
    if is_stated(Actions::SEARCH) {
        Actions::SEARCH
    } else if is_stated(Actions::LIST) {
        Actions::LIST
    } else if is_collection {
        Actions::LIST | Actions::GET
    } else {
        Actions::GET
    }
}

/// Returns the actions of each generic verb among `words`.
fn generic_verbs(words: &[Word]) -> impl Iterator<Item = Actions> {
    (0..words.len()).filter_map(|at| leading_generic_verb(&words[at..]))
}

fn leading_generic_verb(words: &[Word]) -> Option<Actions> {
    let verb = VOCABULARY.verbs.longest(words)?.value;
    if verb.is_generic { Some(verb.intent.likely) } else { None }
}
