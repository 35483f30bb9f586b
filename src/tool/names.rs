//! The names of tools and arguments. They are plain enough for every client, and do not depend on a spec's order.

use std::collections::HashMap;
use std::hash::BuildHasher;

use sha2::{Digest, Sha256};

use super::describer::OperationInfo;
use crate::text;

const MAX_LENGTH: usize = 64;
const MAX_SUFFIX_LENGTH: usize = 16;

/// No operation may take the name of one of the gateway's own tools.
pub const BUILT_IN: [&str; 5] = ["search_docs", "read_docs", "execute", "query_docs", "submit_docs_feedback"];

/// An input that needs a name as an argument.
pub struct InputName<'a> {
    /// The name that the spec gives it.
    pub name: &'a str,
    /// Of several inputs that want one name, the one with the lowest rank keeps it.
    pub rank: u8,
    /// This is added to its name if it does not keep it.
    pub suffix: &'static str,
}

/// Returns whether config may give a tool this name.
pub fn is_valid(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    is_plain && starts_well && name.len() <= MAX_LENGTH && !BUILT_IN.contains(&name)
}

/// Returns a name for each operation.
///
/// Where several want one name, none gets it. A rule written for that name then fails to load, rather than passing
/// to another operation when the spec changes.
pub(super) fn of_operations(operations: &[OperationInfo]) -> Vec<String> {
    let mut names: Vec<_> = operations.iter().map(|operation| tool_name(&operation.name_words.join("_"))).collect();
    let mut uses = count_uses(&names);
    for name in BUILT_IN {
        *uses.entry(name.into()).or_default() += 1;
    }
    let mut clashing: Vec<_> = (0..names.len()).filter(|&index| uses[&names[index]] > 1).collect();

    let by_verb: fn(&OperationInfo) -> String = |operation| text::words(&operation.route.verb).join("_");
    let by_route: fn(&OperationInfo) -> String = |operation| digest(&operation.route.to_string());
    for suffix_of in [by_verb, by_route] {
        let mut attempts = Vec::new();
        for index in std::mem::take(&mut clashing) {
            let attempt = with_suffix(&names[index], &suffix_of(&operations[index]));
            *uses.entry(attempt.clone()).or_default() += 1;
            attempts.push((index, attempt));
        }
        for (index, attempt) in attempts {
            if uses[&attempt] == 1 {
                names[index] = attempt;
            } else {
                clashing.push(index);
            }
        }
    }
    // Other operations can have been named after both suffixes.
    for index in clashing {
        while uses.contains_key(&names[index]) {
            let seed = format!("{} {}", names[index], operations[index].route);
            names[index] = with_suffix(&names[index], &digest(&seed));
        }
        uses.insert(names[index].clone(), 1);
    }
    names
}

/// Returns the name that a tool has where all APIs are served together. The tool `docs` of the API `search` is
/// `search_docs_api`, since the built-in tools are served there too.
pub(super) fn prefixed(api: &str, tool: &str) -> String {
    let name = tool_name(&format!("{}_{tool}", api.replace(['-', '.'], "_")));
    if BUILT_IN.contains(&name.as_str()) { with_suffix(&name, "api") } else { name }
}

/// Returns the rest of a name that starts as [`prefixed`] starts those of this API.
pub fn without_prefix<'a>(api: &str, name: &'a str) -> Option<&'a str> {
    name.strip_prefix(&tool_name(&api.replace(['-', '.'], "_")))?.strip_prefix('_')
}

/// Returns a hash of a tool's name, which takes less memory where a gateway knows of 100,000 operations.
pub(super) fn hash(name: &str) -> u64 {
    foldhash::quality::FixedState::default().hash_one(name)
}

/// Returns an argument's name for each input. No input gets one of the `reserved` names.
pub fn of_arguments(inputs: &[InputName<'_>], reserved: &[&str]) -> Vec<String> {
    let wanted: Vec<_> = inputs.iter().map(|input| plain_argument_name(input.name)).collect();
    // Among equal ranks, an input whose name needed no change comes first.
    let precedence = |index: usize| (inputs[index].rank, inputs[index].name != wanted[index], inputs[index].name);
    let mut keepers = HashMap::new();
    for (index, name) in wanted.iter().enumerate() {
        let keeper = keepers.entry(name).or_insert(index);
        if precedence(index) < precedence(*keeper) {
            *keeper = index;
        }
    }
    let keeps_name = |index: usize| keepers[&wanted[index]] == index && !reserved.contains(&wanted[index].as_str());

    let mut names = wanted.clone();
    for (index, name) in names.iter_mut().enumerate() {
        if !keeps_name(index) {
            *name = with_suffix(name, inputs[index].suffix);
        }
    }
    let uses = count_uses(&names);
    for (index, name) in names.iter_mut().enumerate() {
        if !keeps_name(index) && uses[name.as_str()] > 1 {
            *name = with_suffix(name, &digest(inputs[index].name));
        }
    }
    names
}

fn plain_argument_name(name: &str) -> String {
    let spelled_out = name.replace('<', " lt ").replace('>', " gt ");
    let runs = spelled_out.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|run| !run.is_empty());
    let plain = runs.collect::<Vec<_>>().join("_");
    if plain.is_empty() { format!("param_{}", digest(name)) } else { within_length(plain) }
}

fn count_uses(names: &[String]) -> HashMap<String, usize> {
    let mut uses = HashMap::with_capacity(names.len());
    for name in names {
        *uses.entry(name.clone()).or_default() += 1;
    }
    uses
}

fn tool_name(words: &str) -> String {
    if words.starts_with(|c: char| c.is_ascii_digit()) {
        return within_length(format!("op_{words}"));
    }
    within_length(words.into())
}

/// A name that is too long loses its end, and gains a digest that keeps it apart from others with the same start.
fn within_length(name: String) -> String {
    if name.len() <= MAX_LENGTH { name } else { with_suffix(&name, &digest(&name)) }
}

fn with_suffix(name: &str, suffix: &str) -> String {
    let suffix = &suffix[..suffix.len().min(MAX_SUFFIX_LENGTH)];
    let room = MAX_LENGTH - 1 - suffix.len();
    let start = name[..name.len().min(room)].trim_end_matches('_');
    format!("{start}_{suffix}")
}

fn digest(text: &str) -> String {
    text::hex(&Sha256::digest(text)[..4])
}
