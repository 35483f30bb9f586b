//! API descriptions to one [`Operation`] model.
//!
//! A spec is not trusted. It is read without recursion over its references, a flaw costs only what
//! it touches, and every file comes through a [`Loader`], which decides what may be read.

pub mod bundle;
mod document;
mod file;
mod flaw;
pub mod graphql;
pub mod json_schema;
mod lenient;
mod lookup;
mod model;
mod openapi;
mod overlay;
mod references;
pub mod schema;
mod yaml;

use std::collections::BTreeMap;

use crate::diagnostic::{Code, Diagnostic, Place};
use document::{Document, Text};
pub use file::{File, Loader, too_large};
pub use model::{
    Body, BodyFormat, Description, FieldEncoding, Location, Operation, Operations, Parameter, Serialization, Style,
};
pub use openapi::security;

pub struct Options<'a> {
    /// For all files together, once unpacked.
    pub max_bytes: usize,
    /// Values for the variables of server URLs, over the spec's defaults.
    pub server_variables: &'a BTreeMap<String, String>,
}

/// What an operator adds to a spec.
#[derive(Default)]
pub struct Additions {
    pub overlays: Vec<File>,
    /// Files of named GraphQL operations.
    pub operations: Vec<File>,
}

/// Reads a description. Flaws that leave it usable are added to `findings`.
pub fn read(
    spec: File,
    Additions { overlays, operations }: Additions,
    loader: &mut dyn Loader,
    options: &Options<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let max_bytes = options.max_bytes;
    let operations: Vec<_> = operations.into_iter().map(|file| Text::of(file, max_bytes)).collect::<Result<_, _>>()?;
    let overlays: Vec<_> = overlays
        .into_iter()
        .map(|file| Document::parse(Text::of(file, max_bytes)?, max_bytes))
        .collect::<Result<_, _>>()?;
    let spec = Text::of(spec, max_bytes)?;
    if spec.is_sdl() {
        if let Some(overlay) = overlays.first() {
            let finding = Code::BadOverlay.says("an overlay cannot patch GraphQL SDL").at(Place::file(&overlay.name));
            return Err(finding.remedy("remove it, or give the schema as introspection JSON"));
        }
        return graphql::read(&spec, &operations, findings);
    }
    let mut document = Document::parse(spec, max_bytes)?;
    if !overlays.is_empty() {
        document = overlay::apply(document, &overlays, max_bytes, findings)?;
    }
    if let Some(schema) = graphql::introspection::schema_in(document.tree.root()) {
        let (text, name) = (graphql::introspection::to_sdl(schema), format!("{} (as SDL)", document.name));
        return graphql::read(&Text { address: document.address, name, text }, &operations, findings);
    }
    if let Some(file) = operations.first() {
        let finding = Code::BadValue.says("named operations need a GraphQL schema as `spec`");
        return Err(finding.remedy("remove `graphql.operations`").at(Place::file(&file.name)));
    }
    let arena = typed_arena::Arena::new();
    openapi::read(references::Documents::new(&arena, document, loader, max_bytes), options, findings)
}

/// A glance that tells a description from what a GraphQL endpoint answers to a GET: an error, or a web page.
pub fn may_be_description(bytes: &[u8]) -> bool {
    let mentions = |key: &&str| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    let is_page = bytes.trim_ascii_start().starts_with(b"<");
    bytes.starts_with(&document::GZIP_MARK)
        || graphql::is_sdl(bytes)
        || (!is_page && ["openapi", "swagger", "__schema"].iter().any(mentions))
}
