//! Writes the blocks of a result: a REST reply's text and bytes, or an MCP server's blocks as that had them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::protocol::Version;
use crate::protocol::jsonrpc::put;
use crate::tool::{Content, Frame, FrameKind, Members, image_type};
use crate::{json, text};

/// This is room for what surrounds a file's bytes, and for the end of the response.
const SPARE_BYTES: usize = 8 << 10;

pub struct BlockWriter<'a> {
    pub out: &'a mut Vec<u8>,
    pub version: Version,
    /// A file that has no URI of its own is named after this tool.
    pub tool: &'a str,
    pub max_binary_bytes: usize,
}

impl BlockWriter<'_> {
    pub fn text(&mut self, text: &str) {
        put(self.out, [r#"{"type":"text","text":"#]);
        json::write_string(self.out, text);
        self.out.push(b'}');
    }

    pub fn block(&mut self, content: &Content, frame: Option<&Frame>) {
        match (content, frame) {
            (Content::Bytes { media_type, bytes }, _) if bytes.len() > self.max_binary_bytes => {
                self.text(&describe_file(media_type, bytes.len(), self.max_binary_bytes));
            }
            (_, Some(frame)) => self.framed(content, frame),
            (Content::Json(text) | Content::Text(text), None) => self.text(text),
            (Content::Bytes { media_type, bytes }, None) => self.file(media_type, bytes),
        }
    }

    fn file(&mut self, media_type: &str, bytes: &[u8]) {
        let media_type_json = json::quote(media_type);
        match playable_kind(media_type, bytes) {
            Some(kind) => {
                put(self.out, [r#"{"type":""#, kind, r#"","mimeType":"#, &media_type_json, r#","data":"#]);
                self.base64(bytes);
                self.out.push(b'}');
            }
            None => {
                put(self.out, [r#"{"type":"resource","resource":{"uri":"toolgate://result/"#, self.tool]);
                put(self.out, [r#"","mimeType":"#, &media_type_json, r#","blob":"#]);
                self.base64(bytes);
                put(self.out, ["}}"]);
            }
        }
    }

    /// Sanitizing may have put a text in place of a block's content. The block is then one of text.
    fn framed(&mut self, content: &Content, frame: &Frame) {
        match (&frame.kind, content) {
            (FrameKind::Resource(resource), _) => {
                put(self.out, [r#"{"type":"resource","resource":"#]);
                self.resource(content, resource);
            }
            (FrameKind::Media, Content::Bytes { media_type, bytes }) => {
                put(self.out, [r#"{"mimeType":"#, &json::quote(media_type), r#","data":"#]);
                self.base64(bytes);
            }
            (FrameKind::Text, Content::Json(text) | Content::Text(text)) => {
                put(self.out, [r#"{"type":"text","text":"#]);
                json::write_string(self.out, text);
            }
            // The first revision that is served has no links.
            (FrameKind::Link, Content::Text(uri))
                if frame.members["uri"] == **uri && self.version != Version::V2025_03_26 =>
            {
                put(self.out, [r#"{"type":"resource_link""#]);
            }
            _ => return self.block(content, None),
        }
        self.close_with(&frame.members);
    }

    /// Writes the contents of a resource, which has these other members.
    pub fn resource(&mut self, content: &Content, members: &Members) {
        match content {
            Content::Json(text) | Content::Text(text) => {
                put(self.out, [r#"{"text":"#]);
                json::write_string(self.out, text);
            }
            Content::Bytes { bytes, .. } => {
                put(self.out, [r#"{"blob":"#]);
                self.base64(bytes);
            }
        }
        self.close_with(members);
    }

    fn close_with(&mut self, members: &Members) {
        for (key, value) in members {
            put(self.out, [",", &json::quote(key), ":"]);
            json::write(self.out, value);
        }
        self.out.push(b'}');
    }

    fn base64(&mut self, bytes: &[u8]) {
        let data = STANDARD.encode(bytes);
        self.out.reserve(data.len() + SPARE_BYTES);
        put(self.out, ["\"", &data, "\""]);
    }
}

/// Returns the type of block in which a model can see or hear the bytes. An image in a format that a model does not
/// take would fail its whole conversation.
fn playable_kind(media_type: &str, bytes: &[u8]) -> Option<&'static str> {
    if image_type(bytes) == Some(media_type) {
        return Some("image");
    }
    if media_type.starts_with("audio/") { Some("audio") } else { None }
}

fn describe_file(media_type: &str, size: usize, max_size: usize) -> String {
    format!(
        "The call succeeded, and gave {size} bytes of {media_type}. A file above {} is not shown, so the same call \
         will not show it either. Ask the API for a smaller form or a link, or tell the user that the operator can \
         raise `results.max_binary_bytes`.",
        text::byte_size(max_size)
    )
}
