//! The `result` of each method, written straight into the response.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::jsonrpc;
use super::request::Request;
use super::version::Version;
use crate::access::EndpointKind;
use crate::call::{Listing, Question};
use crate::catalog::CatalogView;
use crate::tool::{Content, Failure, ToolResult, image_type};
use crate::{json, text};

/// The name of the one question that a call may ask.
pub const APPROVAL: &str = "approval";
const CAPABILITIES: &str = r#""capabilities":{"tools":{"listChanged":true}}"#;
const SERVER_INFO: &str = concat!(r#"{"name":"toolgate","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
/// How long a client may cache a listing. One that does not listen for changes sees a change this soon.
const TTL_MS: &str = "10000";
/// Small responses fit into a buffer of this size, together with the room that escaping asks for.
const INITIAL_CAPACITY: usize = 8 << 10;

/// A response that is being written, up to somewhere inside its `result` object.
pub struct ResultWriter {
    out: Vec<u8>,
    version: Version,
}

impl ResultWriter {
    /// Begins the response to `request`.
    pub fn new(request: &Request<'_>) -> Self {
        let mut out = Vec::with_capacity(INITIAL_CAPACITY);
        jsonrpc::begin_response(&mut out, request.id.raw(), "result");
        out.push(b'{');
        Self { out, version: request.version }
    }

    /// Closes a complete result, and returns the text of the response.
    pub fn finish(mut self) -> Vec<u8> {
        if self.version.is_modern() {
            self.put([r#","resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":"#, SERVER_INFO, "}"]);
        }
        self.put(["}}"]);
        self.out
    }

    /// Returns a response that asks the client to put `question` to its user, and to repeat the call with the answer.
    pub fn finish_with_question(mut self, question: &Question) -> Vec<u8> {
        let no_fields = json!({"type": "object", "properties": {}});
        let form = json!({"mode": "form", "message": question.message, "requestedSchema": no_fields});
        let requests = json!({APPROVAL: {"method": "elicitation/create", "params": form}});
        self.put([r#""resultType":"input_required","inputRequests":"#, &requests.to_string()]);
        self.put([r#","requestState":"#, &json::quote(&question.state), "}}"]);
        self.out
    }

    /// Appends pieces of JSON text as they are.
    fn put<const N: usize>(&mut self, pieces: [&str; N]) {
        for piece in pieces {
            self.out.extend_from_slice(piece.as_bytes());
        }
    }

    /// Appends `text` as a JSON string.
    fn string(&mut self, text: &str) {
        json::write_string(&mut self.out, text);
    }

    /// Writes the result of an `initialize` that settled on `version`.
    pub fn initialize(&mut self, version: Version, view: CatalogView<'_>) {
        self.put([r#""protocolVersion":""#, version.as_str(), r#"","serverInfo":"#, SERVER_INFO]);
        self.capabilities_and_instructions(view);
    }

    /// Writes the result of `server/discover`.
    pub fn discover(&mut self, view: CatalogView<'_>) {
        self.put([r#""supportedVersions":"#, &json::to_string(&Version::ALL.map(Version::as_str))]);
        self.capabilities_and_instructions(view);
        self.caching_hints(view);
    }

    fn capabilities_and_instructions(&mut self, view: CatalogView<'_>) {
        self.put([",", CAPABILITIES, r#","instructions":"#]);
        self.string(&Listing::of(view).instructions(view));
    }

    /// Writes the result of `tools/list`.
    pub fn tools(&mut self, view: CatalogView<'_>) {
        self.put([r#""tools":["#]);
        for (position, (name, definition)) in Listing::of(view).entries(view).enumerate() {
            if position > 0 {
                self.put([","]);
            }
            definition.write(&mut self.out, name);
        }
        self.put(["]"]);
        self.caching_hints(view);
    }

    fn caching_hints(&mut self, view: CatalogView<'_>) {
        if !self.version.is_modern() {
            return;
        }
        let varies_by_caller = view.catalog.gateway.access.is_some() && view.endpoint_kind != EndpointKind::Public;
        let scope = if varies_by_caller { r#""private""# } else { r#""public""# };
        self.put([r#","ttlMs":"#, TTL_MS, r#","cacheScope":"#, scope]);
    }

    /// Writes the result of a call that failed.
    pub fn failure(&mut self, failure: &Failure) {
        self.put([r#""content":["#]);
        self.text_block(&json::to_string(failure));
        self.put([r#"],"isError":true"#]);
    }

    /// Writes the result of a call of `tool` that succeeded.
    pub fn tool_result(&mut self, result: &ToolResult, tool: &str) {
        self.put([r#""content":["#]);
        for (position, block) in result.blocks.iter().enumerate() {
            if position > 0 {
                self.put([","]);
            }
            match block {
                Content::Json(text) | Content::Text(text) => {
                    // Escaping may double the text, and a structured result repeats it.
                    let growth = if result.is_structured { 3 } else { 2 };
                    self.out.reserve(text.len() * growth);
                    self.text_block(text);
                }
                Content::Bytes { media_type, bytes } if bytes.len() > result.max_binary_bytes => {
                    self.text_block(&describe_file(media_type, bytes.len(), result.max_binary_bytes));
                }
                Content::Bytes { media_type, bytes } => self.bytes_block(media_type, bytes, tool),
            }
        }
        let notes = result.note_lines();
        if !notes.is_empty() {
            if !result.blocks.is_empty() {
                self.put([","]);
            }
            self.text_block(&notes.join("\n"));
        }
        self.put(["]"]);
        if result.is_structured
            && let Some(Content::Json(json)) = result.blocks.first()
        {
            self.structured_content(json);
        }
    }

    fn structured_content(&mut self, json: &str) {
        if json.starts_with('{') || self.version.is_modern() {
            self.put([r#","structuredContent":"#, json]);
        } else {
            // Before 2026-07-28, structured content must be an object.
            self.put([r#","structuredContent":{"result":"#, json, "}"]);
        }
    }

    fn text_block(&mut self, text: &str) {
        self.put([r#"{"type":"text","text":"#]);
        self.string(text);
        self.put(["}"]);
    }

    fn bytes_block(&mut self, media_type: &str, bytes: &[u8], tool: &str) {
        let data = STANDARD.encode(bytes);
        self.out.reserve(data.len() + INITIAL_CAPACITY);
        let media_type_json = json::quote(media_type);
        match playable_kind(media_type, bytes) {
            Some(kind) => {
                self.put([r#"{"type":""#, kind, r#"","mimeType":"#, &media_type_json, r#","data":""#, &data, "\"}"])
            }
            None => {
                self.put([r#"{"type":"resource","resource":{"uri":"toolgate://result/"#, tool]);
                self.put([r#"","mimeType":"#, &media_type_json, r#","blob":""#, &data, "\"}}"]);
            }
        }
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
