//! The `result` of each method, written straight into the response.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use serde_json::json;

use super::Version;
use crate::access::EndpointKind;
use crate::call::{Listing, Question};
use crate::catalog::CatalogView;
use crate::json;
use crate::tool::{Content, Failure, ToolResult};

/// Names the one question that a call may ask.
pub const APPROVAL: &str = "approval";
const CAPABILITIES: &str = r#""capabilities":{"tools":{"listChanged":true}}"#;
const SERVER_INFO: &str = concat!(r#"{"name":"toolgate","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);
/// A client that does not listen for changes sees one this soon.
const TTL_MS: &str = "10000";

/// Writes the members of one result object.
pub struct ResultWriter<'a> {
    pub out: &'a mut Vec<u8>,
    pub version: Version,
}

impl ResultWriter<'_> {
    fn put<const N: usize>(&mut self, pieces: [&str; N]) {
        pieces.iter().for_each(|piece| self.out.extend_from_slice(piece.as_bytes()));
    }

    fn string(&mut self, text: &str) {
        json::write_string(self.out, text);
    }

    /// Closes the result and the response.
    pub fn finish(&mut self) {
        if self.version.is_modern() {
            self.put([r#","resultType":"complete","_meta":{"io.modelcontextprotocol/serverInfo":"#, SERVER_INFO, "}"]);
        }
        self.put(["}}"]);
    }

    pub fn initialize(&mut self, version: Version, view: CatalogView<'_>) {
        self.put([r#""protocolVersion":""#, version.as_str(), r#"","serverInfo":"#, SERVER_INFO]);
        self.introduction(view);
    }

    pub fn discover(&mut self, view: CatalogView<'_>) {
        self.put([r#""supportedVersions":"#, &json::to_string(&Version::ALL.map(Version::as_str))]);
        self.introduction(view);
        self.caching_hints(view);
    }

    fn introduction(&mut self, view: CatalogView<'_>) {
        self.put([",", CAPABILITIES, r#","instructions":"#]);
        self.string(&Listing::of(view).instructions(view));
    }

    pub fn tools(&mut self, view: CatalogView<'_>) {
        self.put([r#""tools":["#]);
        for (n, (name, definition)) in Listing::of(view).entries(view).enumerate() {
            self.put([if n == 0 { "" } else { "," }]);
            definition.write(self.out, name);
        }
        self.put(["]"]);
        self.caching_hints(view);
    }

    fn caching_hints(&mut self, view: CatalogView<'_>) {
        let varies_by_caller = view.catalog.gateway.access.is_some() && view.endpoint_kind != EndpointKind::Public;
        if self.version.is_modern() {
            self.put([
                r#","ttlMs":"#,
                TTL_MS,
                r#","cacheScope":"#,
                if varies_by_caller { r#""private""# } else { r#""public""# },
            ]);
        }
    }

    /// Asks the client to ask its user, and to repeat the call with the answer. It closes the response.
    pub fn ask_person(&mut self, question: &Question) {
        let form = json!({"mode": "form", "message": question.message, "requestedSchema": {"type": "object", "properties": {}}});
        let requests = json!({APPROVAL: {"method": "elicitation/create", "params": form}}).to_string();
        self.put([
            r#""resultType":"input_required","inputRequests":"#,
            &requests,
            r#","requestState":"#,
            &json::quote(&question.state),
            "}}",
        ]);
    }

    pub fn failure(&mut self, failure: &Failure) {
        self.put([r#""content":["#]);
        self.text_block(&json::to_string(failure));
        self.put([r#"],"isError":true"#]);
    }

    pub fn tool_result(&mut self, result: &ToolResult, tool: &str) {
        self.put([r#""content":["#]);
        for (position, block) in result.blocks.iter().enumerate() {
            if position > 0 {
                self.put([","]);
            }
            match block {
                Content::Json(text) | Content::Text(text) => {
                    self.out.reserve(text.len() * if result.is_structured { 3 } else { 2 });
                    self.text_block(text);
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
        match result.blocks.first() {
            Some(Content::Json(json))
                if result.is_structured && (json.starts_with('{') || self.version.is_modern()) =>
            {
                self.put([r#","structuredContent":"#, json]);
            }
            // Before 2026-07-28 it must be an object.
            Some(Content::Json(json)) if result.is_structured => {
                self.put([r#","structuredContent":{"result":"#, json, "}"])
            }
            _ => {}
        }
    }

    fn text_block(&mut self, text: &str) {
        self.put([r#"{"type":"text","text":"#]);
        self.string(text);
        self.put(["}"]);
    }

    fn bytes_block(&mut self, media_type: &str, bytes: &[u8], tool: &str) {
        let (data, media_type_json) = (STANDARD.encode(bytes), json::quote(media_type));
        match media_type.split('/').next() {
            Some(kind @ ("image" | "audio")) => {
                self.put([r#"{"type":""#, kind, r#"","mimeType":"#, &media_type_json, r#","data":""#, &data, "\"}"])
            }
            _ => {
                self.put([r#"{"type":"resource","resource":{"uri":"toolgate://result/"#, tool]);
                self.put([r#"","mimeType":"#, &media_type_json, r#","blob":""#, &data, "\"}}"]);
            }
        }
    }
}
