//! The last steps of a call: from a backend's decoded answer to what the agent reads.

mod answer;
mod continuation;
mod cut;
mod hidden;
mod hidden_checks;
mod key_search;
mod paged_part;
mod paging;
mod paging_members;
mod paging_parameters;
mod paths;
mod present;
mod rules;
mod sanitize;

pub use answer::{Answer, Content, Decoded, PageHints, SelectedFields};
pub use continuation::Continuation;
pub use hidden_checks::DescribedResults;
pub use paging_parameters::PagingParameter;
pub use present::ToolResult;
pub use rules::ResultRules;
pub use sanitize::Sanitized;
