//! The rules that tell from an operation's words that it touches secrets, access, or what lies beneath the API.

use super::concern::Evidence;
use super::facts::Wording;
use super::tables::{PROCESS_VARIABLES, Tables};
use super::terms::{self, Term};
use crate::text;

/// Finds the words that make any operation sensitive, even one that only reads.
pub fn in_any_operation(wording: &Wording) -> Option<Evidence> {
    if let Some((_, evidence)) =
        wording.find(|term| term.is_in(Tables::SENSITIVE | Tables::REVEALING | Tables::INTERNAL))
    {
        return Some(evidence);
    }
    if let Some(term) = terms::first_in(&wording.placeholders, Tables::SENSITIVE) {
        return Some(Evidence::Path(term.entry));
    }
    if let Some((_, evidence)) = wording.find(|term| term.is_in(Tables::RAW))
        && wording.is_about(Tables::STORAGE)
    {
        return Some(evidence);
    }
    if let Some(evidence) = secret_as_subject(wording) {
        return Some(evidence);
    }
    let topic = terms::first_in(main_clause(&wording.summary), Tables::SECRET_TOPICS | Tables::REVEALING)?;
    Some(Evidence::Summary(topic.entry))
}

/// Finds a secret that ends the name or the path, as in `GET /cards/{id}/cvv`.
fn secret_as_subject(wording: &Wording) -> Option<Evidence> {
    if let Some(last) = wording.name.last()
        && last.is_in(Tables::SECRET_FIELDS)
    {
        return Some(Evidence::Name(last.entry));
    }
    let last_segment = wording.segments.last()?;
    // `/env` holds variables, whereas `/envs` lists stages such as production.
    if let [only] = **last_segment
        && only.entry == "env"
        && !only.is_plural
    {
        return Some(Evidence::Path(only.entry));
    }
    let term = terms::first_in(last_segment, Tables::SECRET_FIELDS)?;
    Some(Evidence::Path(term.entry))
}

/// Finds a word for the variables of a process, as in `printEnv`. A plural lists stages such as production.
pub fn environment_in_name(name: &str) -> Option<Evidence> {
    let words = text::words(name);
    if words.last().is_some_and(|last| last == "environment") {
        return Some(Evidence::Name("environment"));
    }
    let entry = PROCESS_VARIABLES.into_iter().find(|entry| words.iter().any(|word| word == entry))?;
    Some(Evidence::Name(entry))
}

/// Returns the part of a summary that says what is done, without what follows `for` or `by`.
fn main_clause(summary: &[Term]) -> &[Term] {
    summary.split(|term| term.is_in(Tables::PREPOSITIONS)).next().unwrap_or_default()
}

/// Finds the words that make an operation sensitive if it writes.
pub fn in_write(wording: &Wording) -> Option<Evidence> {
    if let Some((_, evidence)) = wording.find(|term| term.is_in(Tables::ACCESS)) {
        return Some(evidence);
    }
    if let Some(term) = terms::first_in(main_clause(&wording.summary), Tables::ACCESS) {
        return Some(Evidence::Summary(term.entry));
    }
    let term = terms::first_in(wording.ending(), Tables::RUNNING)?;
    Some(if wording.segments.is_empty() { Evidence::Name(term.entry) } else { Evidence::Path(term.entry) })
}
