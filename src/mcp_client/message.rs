//! One message of a server, parsed and without the API's secrets.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::HeaderMap;

use super::error::Error;
use crate::budget::{Account, Reservation};
use crate::json::{self, Node, Tree};
use crate::net;
use crate::protocol::jsonrpc;
use crate::upstream::Presented;

/// To work on a larger message would hold up the other calls on a serving thread.
const MAX_INLINE_BYTES: usize = 256 << 10;
/// Some parts of a message are copied into trees of values, which take far more memory than their text. Those of one
/// message may have this many keys and values.
pub const MAX_COPIED_VALUES: usize = 100_000;

pub struct Message {
    tree: Tree<'static>,
    _memory: Reservation,
}

impl Message {
    /// Returns `None` for a text that is not JSON. With a large one, this returns on a worker thread.
    pub(super) async fn read(
        bytes: Bytes,
        credential: &Presented<'_>,
        account: Account<'_>,
    ) -> Result<Option<Self>, Error> {
        prepare_to_read(&bytes, account).await?;
        let bytes = if credential.has_secrets() { redact(bytes, credential) } else { bytes };
        let Ok(text) = simdutf8::basic::from_utf8(&bytes) else { return Ok(None) };
        let text = text.trim_start_matches('\u{feff}').to_owned();
        drop(bytes);
        let Ok(tree) = Tree::parse(text, json::MAX_DEPTH) else { return Ok(None) };
        let memory = account.reserve(tree.owned_bytes()).map_err(net::Error::NoRoom)?;
        Ok(Some(Self { tree, _memory: memory }))
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root()
    }

    pub fn params(&self) -> Option<Node<'_>> {
        self.root().get("params")
    }

    /// Returns the `result` of a response, or else its `error`.
    pub fn outcome(&self) -> Result<Node<'_>, Node<'_>> {
        match jsonrpc::Message::read(self.root()) {
            Ok(jsonrpc::Message::Response { outcome, .. }) => outcome,
            _ => Err(self.root()),
        }
    }
}

/// Moves to a worker thread, if the message is large.
pub async fn prepare_to_read(bytes: &[u8], account: Account<'_>) -> Result<(), Error> {
    if bytes.len() > MAX_INLINE_BYTES {
        account.move_to_worker_to_read(bytes).await.map_err(net::Error::NoRoom)?;
    }
    Ok(())
}

/// Returns whether a text is a response, or else cannot be read for want of memory.
pub async fn is_response(bytes: &[u8], account: Account<'_>) -> bool {
    if prepare_to_read(bytes, account).await.is_err() {
        return true;
    }
    parse(bytes)
        .is_some_and(|tree| matches!(jsonrpc::Message::read(tree.root()), Ok(jsonrpc::Message::Response { .. })))
}

pub fn parse(bytes: &[u8]) -> Option<Tree<'_>> {
    let text = simdutf8::basic::from_utf8(bytes).ok()?;
    Tree::parse(text.trim_start_matches('\u{feff}'), json::MAX_DEPTH).ok()
}

/// Masks the secrets in what is no message, such as a line of a log, also if it is JSON with `\u` escapes.
pub fn redact_text(text: &mut Bytes, credential: &Presented<'_>) {
    let mut with_letters = String::new();
    if json::write_with_letters(&mut with_letters, &String::from_utf8_lossy(text)) {
        *text = with_letters.into();
    }
    credential.redact(&mut HeaderMap::new(), text);
}

/// Masks the secrets in a message, also where they are written with `\u` escapes or lie in a file's base64.
fn redact(mut bytes: Bytes, credential: &Presented<'_>) -> Bytes {
    let contains = |bytes: &[u8], text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
    if contains(&bytes, "\\u")
        && let Ok(text) = simdutf8::basic::from_utf8(&bytes)
    {
        let mut with_letters = String::with_capacity(text.len());
        if json::write_with_letters(&mut with_letters, text.trim_start_matches('\u{feff}')) {
            bytes = with_letters.into();
        }
    }
    if (contains(&bytes, "\"blob\"") || contains(&bytes, "\"data\""))
        && let Some(redacted) = redact_files(&bytes, credential)
    {
        bytes = redacted.into();
    }
    credential.redact(&mut HeaderMap::new(), &mut bytes);
    bytes
}

/// Returns the message with the secrets masked in its files, or `None` if none of them has one.
fn redact_files(bytes: &[u8], credential: &Presented<'_>) -> Option<String> {
    let tree = parse(bytes)?;
    let text = tree.text();
    let mut replacements = Vec::new();
    for (key, value) in tree.nodes().flat_map(Node::entries) {
        if !key.is_text("blob") && !key.is_text("data") {
            continue;
        }
        let Some(file) = value.as_str().and_then(|encoded| crate::text::decode_base64(&encoded)) else { continue };
        let file = Bytes::from(file);
        let mut redacted = file.clone();
        credential.redact(&mut HeaderMap::new(), &mut redacted);
        if redacted != file {
            replacements.push((value.range(), STANDARD.encode(redacted)));
        }
    }
    if replacements.is_empty() {
        return None;
    }
    replacements.sort_by_key(|(range, _)| range.start);
    let mut out = String::with_capacity(text.len());
    let mut copied_to = 0;
    for (range, encoded) in replacements {
        out.extend([&text[copied_to..range.start], "\"", &encoded, "\""]);
        copied_to = range.end;
    }
    Some(out + &text[copied_to..])
}
