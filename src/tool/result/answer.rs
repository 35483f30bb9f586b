//! What a backend makes of a reply, in terms that belong to no protocol.

use bytes::Bytes;

use super::continuation::Continuation;
use super::envelope::Envelope;
use crate::tool::failure::Failure;

/// The media type of a body whose content coding could not be undone, whatever its own label says.
pub(super) const STILL_CODED: &str = "application/x-unknown-coding";

/// A decoded reply. It may still hold fields that config hides, so it is sanitized before anyone reads it.
pub enum Decoded {
    Answer(Answer),
    /// The upstream reported an error. Its body is quoted in the failure once it has been sanitized.
    Error {
        failure: Failure,
        body: Option<Content>,
    },
}

/// The whole of a successful reply.
#[derive(Default)]
pub struct Answer {
    /// The first block is the one that `fields` and paging apply to. An empty reply has none.
    pub blocks: Vec<Content>,
    /// Each note is a line for the agent about the reply, such as its status or a useful header.
    pub notes: Vec<String>,
    /// This is set if the reply says something of its pages outside its content.
    pub page_hints: Option<Box<PageHints>>,
    /// This is set if the backend has read `fields` in its own way.
    pub selected_fields: Option<SelectedFields>,
    /// This is set if the backend itself knows how the call goes on.
    pub continuation: Option<Continuation>,
    /// This is set if an MCP server's result is more than blocks of plain text.
    pub envelope: Option<Box<Envelope>>,
    /// This is the only block as it was before masks changed it. It is read for paging, and must never be shown.
    pub unmasked_body: Option<String>,
}

/// One block of a result.
#[derive(Debug)]
pub enum Content {
    /// The text is valid JSON, with no white space between its tokens.
    Json(String),
    Text(String),
    Bytes {
        media_type: String,
        bytes: Bytes,
    },
}

/// What a reply says of its pages outside its content, as HTTP does in headers. It is not masked.
#[derive(Default)]
pub struct PageHints {
    pub next_link: Option<String>,
    /// The reply links to the previous, first or last page.
    pub has_other_page_links: bool,
    /// These are the other headers that speak of pages, each with its name.
    pub headers: Vec<(String, String)>,
}

/// The paths that a result is trimmed to, in place of the call's `fields`.
#[derive(Clone)]
pub struct SelectedFields {
    pub paths: Vec<String>,
    /// If a schema has vouched for the paths, one that the reply lacks is no mistake of the agent's.
    pub are_known: bool,
}

impl Answer {
    pub fn of(block: Content) -> Self {
        Self { blocks: vec![block], ..Self::default() }
    }
}

impl Content {
    pub(super) fn as_text(&self) -> Option<&str> {
        match self {
            Self::Json(text) | Self::Text(text) => Some(text),
            Self::Bytes { .. } => None,
        }
    }
}
