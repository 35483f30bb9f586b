//! Makes a result of several blocks fit, as MCP servers give them.

use super::answer::Content;
use super::cut;
use super::envelope::{Envelope, FrameKind};
use crate::json;

/// Servers give a list as a block for each item. To be trimmed or read in pieces, those must be one block.
pub fn join_texts(blocks: &mut Vec<Content>, envelope: Option<&mut Envelope>, max_chars: usize, has_fields: bool) {
    let mut frames = envelope.iter().flat_map(|envelope| &envelope.frames);
    if frames.any(|frame| !matches!(frame.kind, FrameKind::Text)) {
        return;
    }
    let Some(texts) = blocks.iter().map(Content::as_text).collect::<Option<Vec<_>>>() else { return };
    let are_too_long = texts.iter().map(|text| text.len()).sum::<usize>() > max_chars;
    if !are_too_long && !has_fields {
        return;
    }
    let items: Result<Vec<_>, _> = texts.iter().map(|text| json::compact(text)).collect();
    let joined = match items {
        Ok(items) => Content::Json(format!("[{}]", items.join(","))),
        // A first block of JSON that only has remarks after it is best trimmed as JSON.
        Err(_) if texts[1..].iter().map(|text| text.len()).sum::<usize>() <= max_chars => return,
        Err(_) => Content::Text(texts.join("\n\n")),
    };
    *blocks = vec![joined];
    if let Some(envelope) = envelope {
        envelope.frames.truncate(1);
    }
}

/// The blocks after the first are only cut, since `fields` and `_skip` can speak of just one. Together they may be
/// as long as that one.
pub fn cut_together(blocks: &mut [Content], max_chars: usize, notes: &mut Vec<String>) {
    let mut total = 0;
    for block in blocks {
        let Some(text) = block.as_text() else { continue };
        let room = max_chars.saturating_sub(total);
        let length = cut::length(text);
        total += length;
        if length > room {
            *block = Content::Text(text.chars().take(room).collect());
        }
    }
    if total > max_chars {
        notes.push(format!("Cut to fit: kept {max_chars} of {total} characters of the other blocks."));
    }
}
