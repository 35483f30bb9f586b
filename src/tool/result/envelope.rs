//! What an MCP server says around the blocks of a result.
//!
//! The text and the bytes of its blocks are taken out, to be sanitized and cut as any other API's are. What is left is
//! kept here, so that the blocks can be written again as the server had them.

use serde_json::{Map, Value};

pub type Members = Map<String, Value>;

#[derive(Debug, Default)]
pub struct Envelope {
    /// There is one for each block.
    pub frames: Vec<Frame>,
    /// This is `structuredContent`, as compact JSON.
    pub structured: Option<String>,
    /// The tool is listed with a schema for its structured content, so clients refuse a result that lacks any of that.
    pub promises_structure: bool,
    /// The tool itself reports that it has failed.
    pub is_error: bool,
    /// These are the other members of the result, such as `_meta` or a prompt's `description`.
    pub members: Members,
}

/// One block without its text or its bytes.
#[derive(Debug, Default)]
pub struct Frame {
    pub kind: FrameKind,
    /// These are members such as `annotations`.
    pub members: Members,
    /// In a prompt, this says who speaks the block.
    pub role: Option<String>,
}

#[derive(Debug, Default)]
pub enum FrameKind {
    #[default]
    Text,
    /// It is an image or a sound, as its `type` says.
    Media,
    /// It holds a resource, which has these members.
    Resource(Members),
    /// It points to a resource. Its text is the URI.
    Link,
}

impl Envelope {
    /// Returns the members of the result, of its blocks and of their resources, in which a server may put any data.
    pub(super) fn all_members(&mut self) -> Vec<&mut Members> {
        let mut found = vec![&mut self.members];
        for frame in &mut self.frames {
            found.push(&mut frame.members);
            if let FrameKind::Resource(resource) = &mut frame.kind {
                found.push(resource);
            }
        }
        found
    }
}
