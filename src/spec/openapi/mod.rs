//! Reads Swagger 2.0 and OpenAPI 3.0 to 3.2.
//!
//! One reader takes all versions, and accepts each version's keywords in any of them: real specs
//! mix them. Only what stands beside a `$ref` is read by the version.

mod bodies;
mod media_types;
mod operations;
mod parameters;
mod patches;
mod placeholders;
mod reader;
mod responses;
mod security;
mod servers;
mod uploads;
mod xml;

use super::description::{Description, Operations};
use super::flaw::{Flaw, MAX_LOCATED, report_flaws};
use super::options::Options;
use super::references::Documents;
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::json::Node;
use reader::Reader;

/// Reads the description at the root of `documents`. Flaws that leave it usable are added to `findings`.
pub fn read(
    documents: Documents<'_>,
    options: &Options<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let mut reader = Reader::new(documents);
    let root = reader.root;
    check_version(root).map_err(|flaw| not_a_spec(flaw, &reader.documents))?;
    let paths = find_paths(&mut reader).map_err(|flaw| not_a_spec(flaw, &reader.documents))?;

    let server = servers::read(&mut reader, root, options.server_variables);
    let operations = operations::read(&mut reader, paths, server.as_deref(), options)?;
    if operations.served.is_empty()
        && let Some(first) = operations.skipped.first()
    {
        let message = format!("no operation can be served; {}", first.message);
        return Err(not_a_spec(Flaw::new(first.node, message), &reader.documents));
    }
    let title = root.get("info").map(|info| reader.documents.prose(info, "title")).unwrap_or_default();
    let credentials = security::credential_parameters(&mut reader);
    let security = security::read(&mut reader);

    report_skipped(&reader.documents, &operations.skipped, findings);
    report_flaws(&reader.documents, &reader.flaws, findings);
    Ok(Description {
        title,
        server,
        credentials,
        security,
        operations: Operations::Http(operations.served),
        unread_operations: operations.unread,
        schemas: reader.schemas,
        unreadable: reader.documents.unreadable,
    })
}

fn check_version(root: Node<'_>) -> Result<(), Flaw<'_>> {
    let Some(version) = root.get("openapi").or_else(|| root.get("swagger")) else {
        if root.get("tools").is_some() {
            return Err(Flaw::new(
                root,
                "this is the listing of an MCP server, so the config needs `mcp.url` or `mcp.command`",
            ));
        }
        return Err(Flaw::new(root, "this is not an API description: it has no `openapi` or `swagger` key"));
    };
    if !matches!(version.text().split('.').next(), Some("2" | "3")) {
        return Err(Flaw::new(version, format!("version {} is not supported", version.raw())));
    }
    Ok(())
}

/// Returns the object under `paths`. A description that has only webhooks or components may do without one.
fn find_paths<'a>(reader: &mut Reader<'a>) -> Result<Option<Node<'a>>, Flaw<'a>> {
    let root = reader.root;
    if let Some(paths) = reader.documents.member(root, "paths")?
        && paths.is_object()
    {
        return Ok(Some(paths));
    }
    let written = root.get("paths");
    if written.is_none() && (root.get("webhooks").is_some() || root.get("components").is_some()) {
        return Ok(None);
    }
    Err(Flaw::new(written.unwrap_or(root), "the description has no `paths`; is the file complete?"))
}

/// Returns the error for a flaw that leaves nothing of the description usable.
fn not_a_spec(flaw: Flaw<'_>, documents: &Documents<'_>) -> Diagnostic {
    Code::NotASpec.says(flaw.message).at(documents.place(flaw.node))
}

/// Adds a warning for every operation that is not served.
fn report_skipped(documents: &Documents<'_>, skipped: &[Flaw<'_>], findings: &mut Vec<Diagnostic>) {
    for (position, flaw) in skipped.iter().enumerate() {
        let place = if position < MAX_LOCATED { documents.place(flaw.node) } else { Place::file(&documents.root.name) };
        findings.push(Code::OperationSkipped.says(&flaw.message).at(place));
    }
}
