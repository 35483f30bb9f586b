//! Finds the names in a config that a newer spec no longer has.

use std::collections::{BTreeSet, HashSet};

use crate::cli::session::Session;
use crate::config::ApiConfig;
use crate::diagnostic::{Code, Diagnostic};

/// Returns the names under `tools` and in `exclude` that have lost their operations. The findings about such
/// names are taken out of the session, since the update deals with them.
pub fn take_vanished_names<'a>(session: &mut Session, config: &'a ApiConfig) -> BTreeSet<&'a str> {
    let mut unmatched_keys = HashSet::new();
    for loaded in session.pairs.values_mut() {
        let unmatched = loaded.findings.extract_if(.., |finding| finding.code == Code::RuleUnmatched);
        unmatched_keys.extend(unmatched.filter(Diagnostic::is_error).map(|finding| finding.key));
    }
    let is_unmatched = |table: &str, key: &str| unmatched_keys.contains([table.to_owned(), key.to_owned()].as_slice());
    let mut vanished = BTreeSet::new();
    for name in config.tools.keys() {
        if is_unmatched("tools", name) {
            vanished.insert(name.as_str());
        }
    }
    for (index, name) in config.exclude.iter().enumerate() {
        if is_unmatched("exclude", &index.to_string()) {
            vanished.insert(name.as_str());
        }
    }
    vanished
}
