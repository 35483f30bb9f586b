//! Finds the fields that hold an id, and that an input such as `expand` turns into a resource with a secret.
//!
//! Such a field does not hold its operation back, because it leads to nearly every resource of its API. The guard
//! refuses to expand it.

use std::collections::BTreeSet;

use super::field_search::{self, Direction, FieldSearch};
use super::fields;
use super::judge::RESULT_DEPTH;
use crate::config::ApiConfig;
use crate::field_path::{self, ANY_DEPTH};
use crate::spec::schema::Schemas;

/// Returns the names of those fields. A secret that the whole API removes at any depth does not count.
pub fn references_to_secrets<'s>(config: &ApiConfig, schemas: &'s Schemas) -> BTreeSet<&'s str> {
    let removed: Vec<_> = config.results.remove.iter().map(|path| field_path::to_dotted(path)).collect();
    let removed: Vec<_> = removed.iter().map(String::as_str).filter(|path| path.starts_with(ANY_DEPTH)).collect();
    let mut search = FieldSearch::new(schemas, Direction::Result, fields::secrets_in_result, RESULT_DEPTH);
    let mut names = BTreeSet::new();
    for (name, id) in schemas.all_properties() {
        let Some(branches) = field_search::reference_branches(field_search::innermost(id, schemas), schemas) else {
            continue;
        };
        if branches.iter().any(|branch| search.find("", *branch, &removed).is_some()) {
            names.insert(name);
        }
    }
    names
}
