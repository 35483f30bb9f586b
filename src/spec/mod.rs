//! Reads an API's spec, in OpenAPI, in GraphQL or as an MCP server's listing, into a [`Description`].
//!
//! A spec is not trusted. It is read without recursion over its references, a flaw costs only what
//! it touches, and every file comes through a [`Loader`], which decides what may be read.

pub mod bundle;
mod description;
mod document;
mod file;
mod flaw;
mod format;
pub mod graphql;
pub mod json_schema;
mod lenient;
mod lookup;
pub mod mcp;
mod model;
mod openapi;
mod options;
mod overlay;
mod path_template;
mod references;
mod router_syntax;
pub mod schema;
pub mod security;
mod span;
mod yaml;

use crate::diagnostic::{Code, Diagnostic, Place};
pub use description::{Description, Operations};
use document::{DecodedFile, Document};
pub use file::{File, KnownFiles, LoadError, Loader, too_large};
pub use format::may_be_description;
use graphql::{GraphqlSpec, introspection};
pub use model::{Body, BodyFormat, FieldEncoding, Location, Operation, Parameter, Serialization, Style, Upload};
pub use options::{Additions, Options};
pub use path_template::{Operator, PathTemplate, Placeholder, bare_name};
use references::Documents;
pub use span::Span;

/// Reads a spec in any of the formats. Flaws that leave it usable are added to `findings`.
pub fn read(
    spec: File,
    additions: Additions,
    loader: &mut dyn Loader,
    options: &Options<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let max_bytes = options.max_bytes;
    let operation_files: Vec<_> =
        additions.operations.into_iter().map(|file| DecodedFile::of(file, max_bytes)).collect::<Result<_, _>>()?;
    let overlays: Vec<_> =
        additions.overlays.into_iter().map(|file| Document::read(file, max_bytes)).collect::<Result<_, _>>()?;
    let spec = DecodedFile::of(spec, max_bytes)?;

    if spec.is_sdl() {
        if let Some(overlay) = overlays.first() {
            let finding = Code::BadOverlay.says("an overlay cannot patch GraphQL SDL").at(Place::file(&overlay.name));
            return Err(finding.remedy("remove it, or give the schema as introspection JSON"));
        }
        return read_graphql(&spec, &operation_files, findings);
    }

    let document = Document::parse(spec, max_bytes)?;
    let document = overlay::apply(document, &overlays, max_bytes, findings)?;
    if let Some(schema) = introspection::schema_in(document.tree.root()) {
        let text = introspection::to_sdl(schema);
        let sdl = DecodedFile { address: document.address, name: format!("{} (as SDL)", document.name), text };
        return read_graphql(&sdl, &operation_files, findings);
    }

    if let Some(file) = operation_files.first() {
        let finding = Code::BadValue.says("named operations need a GraphQL schema as `spec`");
        return Err(finding.remedy("remove `graphql.operations`").at(Place::file(&file.name)));
    }
    let arena = typed_arena::Arena::new();
    openapi::read(Documents::new(&arena, document, loader, max_bytes), options, findings)
}

/// Reads what is known of an MCP server.
pub fn read_listings(
    listings: mcp::Listings<'_>,
    max_bytes: usize,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let (server, schemas) = mcp::read(listings, max_bytes, findings)?;
    let title = server.title.clone();
    Ok(Description { title, operations: Operations::Mcp(Box::new(server)), schemas, ..Description::default() })
}

fn read_graphql(
    sdl: &DecodedFile,
    operation_files: &[DecodedFile],
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let GraphqlSpec { title, graph, operations, schemas } = graphql::read(sdl, operation_files, findings)?;
    Ok(Description { title, operations: Operations::Graphql { graph, operations }, schemas, ..Description::default() })
}
