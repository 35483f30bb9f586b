//! Applies an API's masks to every part of a reply.

use std::borrow::Cow;

use serde_json::Value;

use super::answer::{Answer, Content, STILL_CODED};
use super::envelope::{FrameKind, Members};
use super::media;
use crate::json;
use crate::mask::{MASKED, Masks};
use crate::tool::failure::Failure;

const WITHHELD: &str = "[withheld: this cannot be masked, and may hold a value that is to be hidden]";
/// The placeholder as it is written in a URI. Clients refuse a whole result for one URI that they cannot parse.
const MASKED_IN_URI: &str = "%5Bmasked%5D";

/// Says that a block may hold a value that is to be hidden, and cannot be masked.
struct Unmaskable;

/// Returns whether a block had to be withheld.
pub fn mask_answer(answer: &mut Answer, masks: &Masks) -> bool {
    for note in &mut answer.notes {
        masks.apply(note);
    }
    let has_one_block = answer.blocks.len() == 1;
    let mut has_withheld = false;
    let mut has_masked_file = false;
    for block in &mut answer.blocks {
        match masked_block(block, masks) {
            Ok(None) => {}
            Ok(Some(masked)) => match std::mem::replace(block, masked) {
                Content::Bytes { .. } => has_masked_file = true,
                Content::Json(text) | Content::Text(text) if has_one_block => answer.unmasked_body = Some(text),
                Content::Json(_) | Content::Text(_) => {}
            },
            Err(Unmaskable) => {
                *block = Content::Text(WITHHELD.into());
                has_withheld = true;
            }
        }
        mask_label(block, masks);
    }
    if let Some(envelope) = &mut answer.envelope {
        // Structured content often repeats a file as base64, where no value would be found.
        if has_withheld || has_masked_file {
            envelope.structured = None;
        }
        if let Some(masked) = envelope.structured.as_deref().and_then(|json| masks.in_json(json)) {
            envelope.structured = Some(masked);
        }
        for members in envelope.all_members() {
            mask_members(members, masks);
        }
        // A link stays one only while its text is its URI.
        for (block, frame) in answer.blocks.iter_mut().zip(&envelope.frames) {
            if let (FrameKind::Link, Some(Value::String(uri))) = (&frame.kind, frame.members.get("uri"))
                && uri.contains(MASKED_IN_URI)
            {
                *block = Content::Text(uri.clone());
            }
        }
    }
    has_withheld
}

pub fn mask_error(failure: &mut Failure, body: Option<&mut Content>, masks: &Masks) {
    masks.apply(&mut failure.message);
    for step in &mut failure.next_steps {
        masks.apply(step);
    }
    let Some(body) = body else { return };
    match masked_block(body, masks) {
        Ok(None) => {}
        Ok(Some(masked)) => *body = masked,
        Err(Unmaskable) => *body = Content::Text(WITHHELD.into()),
    }
    mask_label(body, masks);
}

/// A media type may have parameters, such as a file's name.
fn mask_label(block: &mut Content, masks: &Masks) {
    if let Content::Bytes { media_type, .. } = block {
        masks.apply(media_type);
    }
}

/// Masks the value of each member that the protocol defines, in a way that leaves it valid there.
pub fn mask_members(members: &mut Members, masks: &Masks) {
    members.retain(|key, value| {
        let Some(masked) = masks.in_json(&json::to_string(value)) else { return true };
        let masked = match key.as_str() {
            // This is one of the protocol's own words.
            "type" => return true,
            // These are optional, and have no place for a placeholder.
            "annotations" | "icons" | "size" => return false,
            "uri" => masked.replace(MASKED, MASKED_IN_URI),
            _ => masked,
        };
        *value = serde_json::from_str(&masked).unwrap_or_else(|_| Value::Object(Members::new()));
        true
    });
}

/// Returns what takes the place of a block, or `None` if it has nothing to hide.
fn masked_block(block: &Content, masks: &Masks) -> Result<Option<Content>, Unmaskable> {
    match block {
        Content::Json(json) => Ok(masks.in_json(json).map(Content::Json)),
        Content::Text(text) => Ok(masks.in_text(text).map(Content::Text)),
        Content::Bytes { media_type, .. } if media_type == STILL_CODED => Err(Unmaskable),
        Content::Bytes { bytes, .. } if media::is_binary_file(bytes) => Ok(None),
        Content::Bytes { media_type, bytes } => masked_bytes(media_type, bytes, masks),
    }
}

/// Masks bytes that may be text. Those that are not UTF-8 are read by their byte order mark, or else as Latin-1.
fn masked_bytes(media_type: &str, bytes: &[u8], masks: &Masks) -> Result<Option<Content>, Unmaskable> {
    let utf8 = simdutf8::basic::from_utf8(bytes).ok();
    let text = utf8.map_or_else(|| encoding_rs::WINDOWS_1252.decode(bytes).0, Cow::from);
    let Some(masked) = masks.in_text(&text) else { return Ok(None) };
    // A format such as MessagePack or tar counts its bytes, so a placeholder would ruin it.
    if text.bytes().any(|byte| byte < 0x20 && !b"\t\n\x0c\r\x1b\x1e".contains(&byte)) {
        return Err(Unmaskable);
    }
    if utf8.is_none() {
        return Ok(Some(Content::Text(masked)));
    }
    Ok(Some(Content::Bytes { media_type: media_type.into(), bytes: masked.into() }))
}
