//! The answer to whether a read has another page.

use crate::tool::result::next_call::ArgumentChange;

/// Whether another page follows, and which arguments must change to get it.
pub enum NextPage {
    /// The API said that there is more.
    Certain(Vec<ArgumentChange>),
    /// Nothing says that this page is the last.
    Likely(Vec<ArgumentChange>),
    /// The call gives either the next page or this one again, and carries what is needed to tell which.
    Trial(Vec<ArgumentChange>),
    /// The API gave an earlier page than the one that was asked for, so counting on would only repeat items.
    Stuck,
    /// The API said that there is more, but no argument leads there.
    Unreachable,
    /// The argument that leads on would show a masked value.
    Masked,
    /// Nothing says that this page is the last, and no argument is known to lead on.
    Unknown,
    /// This page is the last.
    End,
}
