//! What a config has to say about how its spec is read.

use std::collections::BTreeMap;

use super::file::File;

/// The settings with which a spec is read.
pub struct Options<'a> {
    /// The most bytes that all files may take together, once they are unpacked.
    pub max_bytes: usize,
    /// The values for the variables of server URLs, which take the place of the spec's defaults.
    pub server_variables: &'a BTreeMap<String, String>,
}

/// The files that an operator adds to a spec.
#[derive(Default)]
pub struct Additions {
    pub overlays: Vec<File>,
    /// The files of named GraphQL operations.
    pub operations: Vec<File>,
}
