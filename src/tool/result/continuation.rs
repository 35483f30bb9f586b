//! How to get the rest of a result. It stays data until it is shown to an agent.

use std::fmt;

use serde_json::Value;

/// The next call that an agent can make. Each variant that has arguments has all of them, not only those that change.
#[derive(Debug, PartialEq)]
pub enum Continuation {
    /// The result was cut to fit, and these arguments give what follows.
    Rest(Value),
    /// The result is a part of a document that has `total_bytes`.
    RestOfDocument { total_bytes: usize, arguments: Value },
    /// The API said that it has another page.
    NextPage(Value),
    /// Nothing says that the page is the last.
    PossibleNextPage(Value),
    /// The API said that it has more, but no argument is known to lead there.
    OutOfReach,
    /// Nothing says that the page is the last, and no argument is known to lead on.
    Unknown,
}

impl fmt::Display for Continuation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CALL: &str = "call again with these arguments";
        match self {
            Self::Rest(arguments) => write!(f, "For the rest, {CALL}: {arguments}"),
            Self::RestOfDocument { total_bytes, arguments } => {
                write!(f, "This is part of {total_bytes} bytes. For the rest, {CALL}: {arguments}")
            }
            Self::NextPage(arguments) => write!(f, "For the next page, {CALL}: {arguments}"),
            Self::PossibleNextPage(arguments) => write!(f, "There may be more. For the next page, {CALL}: {arguments}"),
            Self::OutOfReach => f.write_str(
                "The API has more, but no argument is known to lead there. Narrow the request, or say that there may \
                 be more.",
            ),
            Self::Unknown => f.write_str("There may be more, and no next call is known. See the tool's own arguments."),
        }
    }
}
