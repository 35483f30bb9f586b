//! Names of tools and arguments: plain enough for every client, and the same however a spec is ordered.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::spec::{Operation, Parameter};
use crate::text;

const MAX_LENGTH: usize = 64;

pub const BUILT_IN: [&str; 5] = ["search_docs", "read_docs", "execute", "query_docs", "submit_docs_feedback"];

pub fn is_valid(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_plain && name.len() <= MAX_LENGTH && name.starts_with(|c: char| !c.is_ascii_digit()) && !BUILT_IN.contains(&name)
}

/// The words that an operation's name is made of.
pub fn words(operation: &Operation) -> Vec<String> {
    let of_id = operation.id.as_deref().map(text::words).filter(|words| !words.is_empty());
    of_id.unwrap_or_else(|| text::words(&format!("{} {}", operation.method, operation.path)))
}

/// A name for each operation. Where several want one, none gets it: a rule written for that name
/// then fails to load, rather than passing to another operation when the spec changes.
pub fn of_operations(operations: &[Operation], words: &[Vec<String>]) -> Vec<String> {
    let mut names: Vec<_> = words.iter().map(|words| fit(&words.join("_"))).collect();
    let is_taken = |name: &str| BUILT_IN.contains(&name);
    let by_method = |n: usize| text::words(operations[n].verb()).join("_");
    let by_route = |n: usize| digest(&operations[n].route());
    tell_apart(&mut names, is_taken, &[&by_method, &by_route]);
    names
}

pub fn prefixed(api: &str, tool: &str) -> String {
    fit(&format!("{}_{tool}", api.replace(['-', '.'], "_")))
}

/// A name for each parameter. `taken` are those that no parameter may have.
pub fn of_parameters(parameters: &[&Parameter], taken: &[&str]) -> Vec<String> {
    let plain: Vec<_> = parameters.iter().map(|parameter| plain_argument(&parameter.name)).collect();
    let claim = |n: usize| (parameters[n].location, parameters[n].name != plain[n], &parameters[n].name);
    let mut keepers = HashMap::new();
    for (n, name) in plain.iter().enumerate() {
        keepers
            .entry(name)
            .and_modify(|keeper: &mut usize| *keeper = std::cmp::min_by_key(*keeper, n, |&n| claim(n)))
            .or_insert(n);
    }
    let keeps = |n: usize| keepers[&plain[n]] == n && !taken.contains(&&*plain[n]);
    let name =
        |n: usize| if keeps(n) { plain[n].clone() } else { with_suffix(&plain[n], parameters[n].location.as_str()) };
    let mut names: Vec<_> = (0..plain.len()).map(name).collect();
    let counts = counts(&names);
    for (n, name) in names.iter_mut().enumerate().filter(|(n, name)| !keeps(*n) && counts[&**name] > 1) {
        *name = with_suffix(name, &digest(&parameters[n].name));
    }
    names
}

fn plain_argument(name: &str) -> String {
    let spelled = name.replace('<', " lt ").replace('>', " gt ");
    let runs = spelled.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|run| !run.is_empty());
    match runs.collect::<Vec<_>>().join("_") {
        plain if plain.is_empty() => format!("param_{}", digest(name)),
        plain => shortened(plain),
    }
}

/// Gives clashing names the first kind of suffix that makes each unique.
fn tell_apart(names: &mut [String], is_taken: impl Fn(&str) -> bool, suffixes: &[&dyn Fn(usize) -> String]) {
    let mut used = counts(names);
    let mut clashing: Vec<_> = (0..names.len()).filter(|&n| used[&names[n]] > 1 || is_taken(&names[n])).collect();
    for suffix in suffixes {
        let tried: Vec<_> = clashing.iter().map(|&n| with_suffix(&names[n], &suffix(n))).collect();
        tried.iter().for_each(|name| *used.entry(name.clone()).or_default() += 1);
        let mut tried = tried.into_iter();
        clashing.retain(|&n| tried.next().filter(|name| used[name] == 1).map(|name| names[n] = name).is_none());
    }
}

fn counts(names: &[String]) -> HashMap<String, usize> {
    let mut counts = HashMap::with_capacity(names.len());
    names.iter().for_each(|name| *counts.entry(name.clone()).or_default() += 1);
    counts
}

fn fit(name: &str) -> String {
    shortened(if name.starts_with(|c: char| c.is_ascii_digit()) { format!("op_{name}") } else { name.into() })
}

fn shortened(name: String) -> String {
    if name.len() <= MAX_LENGTH { name } else { with_suffix(&name, &digest(&name)) }
}

fn with_suffix(name: &str, suffix: &str) -> String {
    let suffix = &suffix[..suffix.len().min(16)];
    format!("{}_{suffix}", name[..name.len().min(MAX_LENGTH - 1 - suffix.len())].trim_end_matches('_'))
}

fn digest(text: &str) -> String {
    text::hex(&Sha256::digest(text)[..4])
}
