//! Reads one file of a spec into indexed JSON that remembers where each node was written.

use std::io::Read;

use url::Url;

use super::file::{File, too_large};
use super::{format, yaml};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::json::{self, Node, Tree};

/// A file that has been unpacked and decoded.
pub struct DecodedFile {
    pub address: Url,
    pub name: String,
    pub text: String,
}

/// A parsed file. Its tree is JSON, whether the file was JSON or YAML.
pub struct Document {
    pub address: Url,
    pub name: String,
    pub tree: Tree<'static>,
    /// The indexes of the keys that lost to a later one of the same name.
    pub repeated_keys: Vec<u32>,
    origin: Origin,
}

/// What a document's tree was made from, which is what findings point into.
enum Origin {
    Json,
    Yaml {
        text: String,
        offsets: yaml::Offsets,
    },
    /// Overlays made this from another document.
    Patched(Box<Document>),
}

impl DecodedFile {
    /// Unpacks and decodes a file, which may then take `max_bytes`.
    pub fn of(file: File, max_bytes: usize) -> Result<Self, Diagnostic> {
        let File { address, name, bytes } = file;
        let text = unpack(bytes.into(), max_bytes).map_err(|finding| finding.at(Place::file(&name)))?;
        Ok(Self { address, name, text })
    }

    /// Returns whether the file is a GraphQL schema in SDL, by its name or by how it starts.
    pub fn is_sdl(&self) -> bool {
        let name = self.name.trim_end_matches(".gz");
        let has_graphql_ending = [".graphql", ".graphqls", ".gql"].iter().any(|ending| name.ends_with(ending));
        (has_graphql_ending && !self.text.trim_start().starts_with('{')) || format::is_sdl(self.text.as_bytes())
    }

    /// Returns whether the file is to be read as JSON, and not as YAML. A file that is named and starts like JSON
    /// is JSON even when it is broken, so that the error speaks of JSON.
    fn is_json(&self) -> bool {
        let start = self.text.trim_start();
        if self.name.trim_end_matches(".gz").ends_with(".json") && start.starts_with(['{', '[']) {
            return true;
        }
        start.starts_with('{') && json::compact(&self.text).is_ok()
    }
}

impl Document {
    /// Unpacks, decodes and parses a file.
    pub fn read(file: File, max_bytes: usize) -> Result<Self, Diagnostic> {
        Self::parse(DecodedFile::of(file, max_bytes)?, max_bytes)
    }

    /// Parses JSON or YAML. The aliases of YAML may add `max_bytes` at most.
    pub fn parse(file: DecodedFile, max_bytes: usize) -> Result<Self, Diagnostic> {
        if file.is_json() { Self::parse_json(file) } else { Self::parse_yaml(file, max_bytes) }
    }

    fn parse_json(file: DecodedFile) -> Result<Self, Diagnostic> {
        let DecodedFile { address, name, text } = file;
        match Tree::parse_or_return(text.into(), json::MAX_DEPTH) {
            Ok(tree) => Ok(Self::new(address, name, tree, Origin::Json)),
            Err((error, text)) => {
                let place = Place::at_offset(&name, &text, error.offset);
                Err(Code::SpecSyntax.says(format!("not valid JSON: {error}")).at(place))
            }
        }
    }

    fn parse_yaml(file: DecodedFile, max_bytes: usize) -> Result<Self, Diagnostic> {
        let DecodedFile { address, name, text } = file;
        let place_of = |offset| Place::at_offset(&name, &text, offset);
        let (json, offsets) =
            yaml::to_json(&text, max_bytes).map_err(|error| error.finding.at(place_of(error.offset)))?;
        let tree = Tree::parse(json, json::MAX_DEPTH).map_err(|error| {
            Code::SpecTooLarge.says(error.to_string()).at(place_of(offsets.in_source(error.offset)))
        })?;
        Ok(Self::new(address, name, tree, Origin::Yaml { text, offsets }))
    }

    fn new(address: Url, name: String, mut tree: Tree<'static>, origin: Origin) -> Self {
        Self { address, name, repeated_keys: tree.keep_last_of_repeated_keys(), tree, origin }
    }

    /// Returns the document that overlays made of this one, which has `tree` as its content.
    pub fn patched(self, tree: Tree<'static>) -> Self {
        Self::new(self.address.clone(), self.name.clone(), tree, Origin::Patched(Box::new(self)))
    }

    /// Returns the file as it was before any overlay.
    pub fn original(&self) -> &Self {
        if let Origin::Patched(original) = &self.origin { original } else { self }
    }

    /// Returns where `node` was written. For what an overlay added, that is the nearest node around it.
    pub fn place(&self, node: Node<'_>) -> Place {
        let start = node.range().start;
        match &self.origin {
            Origin::Json => Place::at_offset(&self.name, self.tree.text(), start),
            Origin::Yaml { text, offsets } => {
                // A block of YAML begins on the line after its key, and the key is what a reader looks for.
                let follows_key = node.is_container() && self.tree.text()[..start].ends_with(':');
                let json_offset = if follows_key { start - 1 } else { start.max(1) };
                Place::at_offset(&self.name, text, offsets.in_source(json_offset))
            }
            Origin::Patched(original) => {
                let mut nearest = original.tree.root();
                for (step, _) in self.tree.root().path_to(node) {
                    let Some(child) = nearest.step(&step) else { break };
                    nearest = child;
                }
                original.place(nearest)
            }
        }
    }
}

/// Undoes gzip if the file is packed with it, and decodes the text.
fn unpack(mut bytes: Vec<u8>, max_bytes: usize) -> Result<String, Diagnostic> {
    if format::is_gzip(&bytes) {
        let mut plain = Vec::new();
        let read = flate2::read::MultiGzDecoder::new(&*bytes).take(max_bytes as u64 + 1).read_to_end(&mut plain);
        read.map_err(|error| Code::SpecUnreadable.says(format!("cannot unpack it: {error}")))?;
        bytes = plain;
    }
    if bytes.len() > max_bytes {
        return Err(too_large(max_bytes));
    }
    crate::text::decode(bytes).map_err(|error| Code::SpecUnreadable.says(error.to_string()))
}
