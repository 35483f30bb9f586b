//! The rules that tell from an operation's words that it touches secrets, access, or what lies beneath the API.

use super::concern::Evidence;
use super::facts::Wording;
use super::tables::Tables;
use super::terms;

/// Finds the words that make any operation sensitive, even one that only reads.
pub fn in_any_operation(wording: &Wording) -> Option<Evidence> {
    if let Some((_, evidence)) = wording.find(|term| term.is_in(Tables::SENSITIVE | Tables::INTERNAL)) {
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
    let topic = terms::first_in(&wording.summary, Tables::SECRET_TOPICS)?;
    Some(Evidence::Summary(topic.entry))
}

/// Finds the words that make an operation sensitive if it writes.
pub fn in_write(wording: &Wording) -> Option<Evidence> {
    if let Some((_, evidence)) = wording.find(|term| term.is_in(Tables::PRIVILEGES | Tables::ACCESS)) {
        return Some(evidence);
    }
    if let Some(term) = terms::first_in(&wording.placeholders, Tables::PRIVILEGES) {
        return Some(Evidence::Path(term.entry));
    }
    let term = terms::first_in(wording.ending(), Tables::RUNNING)?;
    Some(if wording.segments.is_empty() { Evidence::Name(term.entry) } else { Evidence::Path(term.entry) })
}
