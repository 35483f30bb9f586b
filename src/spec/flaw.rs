//! Collects what is wrong with the nodes of a spec, and turns it into findings.

use super::document::Document;
use super::references::{BrokenReference, Documents};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::json::Node;

/// Warnings of a kind beyond this many are counted but not located.
pub const MAX_LOCATED: usize = 100;

/// A finding about one node of a spec. To find a node's line costs a pass over its file, so only the flaws that
/// are shown become diagnostics.
#[derive(Clone)]
pub struct Flaw<'a> {
    pub node: Node<'a>,
    pub message: String,
}

impl<'a> Flaw<'a> {
    pub fn new(node: Node<'a>, message: impl Into<String>) -> Self {
        Self { node, message: message.into() }
    }
}

impl<'a> From<BrokenReference<'a>> for Flaw<'a> {
    fn from(error: BrokenReference<'a>) -> Self {
        Self::new(error.reference, error.to_string())
    }
}

/// Adds a warning to `findings` for each repeated key in `documents` and for each of the `flaws`.
pub fn report_flaws(documents: &Documents<'_>, flaws: &[Flaw<'_>], findings: &mut Vec<Diagnostic>) {
    let mut repeated_keys: usize = 0;
    for document in documents.all().into_iter().map(Document::original) {
        for &index in &document.repeated_keys {
            repeated_keys += 1;
            if repeated_keys <= MAX_LOCATED {
                let key = document.tree.node(index);
                let message = format!("duplicate key {}: the last one counts", key.raw());
                findings.push(Code::SpecFlaw.says(message).at(document.place(key)));
            }
        }
    }
    for flaw in flaws.iter().take(MAX_LOCATED) {
        findings.push(Code::SpecFlaw.says(&flaw.message).at(documents.place(flaw.node)));
    }
    let unlisted = repeated_keys.saturating_sub(MAX_LOCATED) + flaws.len().saturating_sub(MAX_LOCATED);
    if unlisted > 0 {
        let message = format!("{unlisted} more flaws are not listed");
        findings.push(Code::SpecFlaw.says(message).at(Place::file(&documents.root.name)));
    }
}
