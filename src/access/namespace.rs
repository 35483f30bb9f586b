//! Keeps the subjects of one issuer apart from those of another.

/// Returns the id of the caller who has `subject` at `issuer`.
///
/// An issuer's URL has no fragment, so no two callers can spell the same id. Stored counters are keyed by it.
pub fn subject_id(issuer: &str, subject: &str) -> String {
    format!("{issuer}#{subject}")
}
