//! Suggests what a caller may have meant by a name that nothing has. Only what they may run is suggested.
//!
//! A suggestion is not worth a wait, so none comes from a search while an index is being built.

use crate::catalog::CatalogView;
use crate::diagnostic::nearest;
use crate::tool::{Failure, Issue};

/// Comparing spellings is dear, so among more tools than this only the best matches of a search are compared.
const MAX_COMPARED: usize = 2000;
const SEARCHED_SPELLINGS: usize = 50;
const SEARCHED_SUGGESTIONS: usize = 3;

/// Returns the name of the tool that `name` is most likely a misspelling of.
pub fn nearest_tool(name: &str, view: CatalogView<'_>) -> Option<String> {
    let mut candidates: Vec<_> = view.tools().take(MAX_COMPARED + 1).collect();
    if candidates.len() > MAX_COMPARED {
        candidates = view.search(name, SEARCHED_SPELLINGS);
    }
    nearest(name, candidates.iter().map(|listed| listed.name)).map(Into::into)
}

/// Returns the failure for an `argument` that names nothing. It offers `nearest`, and then what a search finds.
pub fn no_such_name(argument: &str, name: &str, nearest: Option<&str>, view: CatalogView<'_>) -> Failure {
    let mut suggested = Vec::from_iter(nearest);
    for found in view.search(name, SEARCHED_SUGGESTIONS) {
        if Some(found.name) != nearest {
            suggested.push(found.name);
        }
    }
    let mut issue = Issue::new(argument, "nothing has this name", "a name from search_docs");
    if !suggested.is_empty() {
        issue.suggestion = Some(format!("Did you mean `{}`?", suggested.join("` or `")));
    }
    issue.into()
}

/// Returns the failure for an `argument` that names an operation which is served to nobody. A similar name would be
/// another operation, so none is offered.
pub fn not_enabled(argument: &str) -> Failure {
    let mut failure =
        Failure::from(Issue::new(argument, "this operation is not enabled here", "a name from search_docs"));
    failure.next_steps = vec!["Tell the user. Only the gateway's operator can enable it.".into()];
    failure
}
