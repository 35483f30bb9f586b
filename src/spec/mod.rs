//! API descriptions to one [`Operation`] model.
//!
//! A spec is not trusted. It is read without recursion over its references, a flaw costs only what
//! it touches, and every file comes through a [`Loader`], which decides what may be read.

pub mod bundle;
mod document;
mod model;
mod openapi;
mod overlay;
mod references;
pub mod schema;
mod yaml;

use std::collections::BTreeMap;

use bytes::Bytes;
use url::Url;

use crate::diagnostic::Diagnostic;
use document::Document;
pub use model::{Body, BodyFormat, Description, FieldEncoding, Location, Operation, Parameter, Serialization, Style};
pub use openapi::security;

/// A file as it is stored, with the name that findings call it by.
pub struct File {
    pub address: Url,
    pub name: String,
    pub bytes: Bytes,
}

/// Fetches the files that a spec refers to.
pub trait Loader {
    /// The error says why the file cannot or may not be read.
    fn load(&mut self, address: &Url) -> Result<File, String>;
}

pub struct Options<'a> {
    /// For all files together, once unpacked.
    pub max_bytes: usize,
    /// Values for the variables of server URLs, over the spec's defaults.
    pub server_variables: &'a BTreeMap<String, String>,
}

/// Reads a description. Flaws that leave it usable are added to `findings`.
pub fn read(
    spec: File,
    overlays: Vec<File>,
    loader: &mut dyn Loader,
    options: &Options<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let mut document = Document::parse(spec, options.max_bytes)?;
    if !overlays.is_empty() {
        let overlays: Vec<_> =
            overlays.into_iter().map(|file| Document::parse(file, options.max_bytes)).collect::<Result<_, _>>()?;
        document = overlay::apply(document, &overlays, options.max_bytes, findings)?;
    }
    let arena = typed_arena::Arena::new();
    openapi::read(references::Documents::new(&arena, document, loader, options.max_bytes), options, findings)
}

/// The finding for a spec beyond `limits.spec_bytes`.
pub fn too_large(max_bytes: usize) -> Diagnostic {
    let limit = crate::text::byte_size(max_bytes);
    crate::diagnostic::Code::SpecTooLarge.says(format!("the spec is too large: it is above the limit of {limit}"))
}
