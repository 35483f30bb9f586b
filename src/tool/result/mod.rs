//! The last steps of a call: from a backend's decoded answer to what the agent reads.

mod answer;
mod continuation;
mod cut;
mod envelope;
mod hidden;
mod hidden_checks;
mod key_search;
mod masking;
mod media;
mod next_call;
mod paging;
mod paths;
mod piece;
mod position;
mod present;
mod rules;
mod sanitize;
mod several_blocks;

pub use answer::{Answer, Content, Decoded, PageHints, SelectedFields};
pub use continuation::Continuation;
pub use envelope::{Envelope, Frame, FrameKind, Members};
pub use hidden::{REMOVED, last_key};
pub use hidden_checks::DescribedResults;
pub use media::{image_type, is_binary_file};
pub use paging::{
    LinkQuery, NextLinks, Paging, PagingFacts, is_about_next_page, is_next_header, is_paging_container,
    is_paging_header,
};
pub use present::ToolResult;
pub use rules::ResultRules;
pub use sanitize::Sanitized;
