//! One file of a spec, as indexed JSON that remembers where each node was written.

use std::io::Read;

use url::Url;

use super::{File, yaml};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::json::{self, Node, Tree};

pub const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];

/// A file, unpacked and decoded.
pub struct Text {
    pub address: Url,
    pub name: String,
    pub text: String,
}

pub struct Document {
    pub address: Url,
    pub name: String,
    pub tree: Tree<'static>,
    /// Keys that lost to a later one of the same name.
    pub repeated_keys: Vec<u32>,
    origin: Origin,
}

enum Origin {
    Json,
    Yaml {
        text: String,
        offsets: yaml::Offsets,
    },
    /// Overlays made this from another document.
    Patched(Box<Document>),
}

impl Text {
    pub fn of(File { address, name, bytes }: File, max_bytes: usize) -> Result<Self, Diagnostic> {
        let text = unpack(bytes.into(), max_bytes).map_err(|finding| finding.at(Place::file(&name)))?;
        Ok(Self { address, name, text })
    }

    pub fn is_sdl(&self) -> bool {
        let name = self.name.trim_end_matches(".gz");
        let is_named_so = [".graphql", ".graphqls", ".gql"].iter().any(|ending| name.ends_with(ending));
        (is_named_so && !self.text.trim_start().starts_with('{')) || super::graphql::is_sdl(self.text.as_bytes())
    }
}

impl Document {
    pub fn parse(Text { address, name, text }: Text, max_bytes: usize) -> Result<Self, Diagnostic> {
        let is_json = name.trim_end_matches(".gz").ends_with(".json") && text.trim_start().starts_with(['{', '[']);
        let is_json = is_json || (text.trim_start().starts_with('{') && json::compact(&text).is_ok());
        let (tree, origin) = if is_json {
            let tree = Tree::parse_or_return(text.into(), json::MAX_DEPTH).map_err(|(error, text)| {
                Code::SpecSyntax.says(format!("not valid JSON: {error}")).at(Place::at_offset(
                    &name,
                    &text,
                    error.offset,
                ))
            })?;
            (tree, Origin::Json)
        } else {
            let at = |offset| Place::at_offset(&name, &text, offset);
            let (json, offsets) =
                yaml::to_json(&text, max_bytes).map_err(|(finding, offset)| finding.at(at(offset)))?;
            let tree = Tree::parse(json, json::MAX_DEPTH)
                .map_err(|error| Code::SpecTooLarge.says(error.to_string()).at(at(offsets.in_source(error.offset))))?;
            (tree, Origin::Yaml { text, offsets })
        };
        Ok(Self::new(address, name, tree, origin))
    }

    fn new(address: Url, name: String, mut tree: Tree<'static>, origin: Origin) -> Self {
        Self { address, name, repeated_keys: tree.keep_last_of_repeated_keys(), tree, origin }
    }

    pub fn patched(self, tree: Tree<'static>) -> Self {
        Self::new(self.address.clone(), self.name.clone(), tree, Origin::Patched(Box::new(self)))
    }

    /// The file as it was before any overlay.
    pub fn original(&self) -> &Self {
        if let Origin::Patched(original) = &self.origin { original } else { self }
    }

    /// Where `node` was written. For what an overlay added, that is the nearest node around it.
    pub fn place(&self, node: Node<'_>) -> Place {
        // A block of YAML begins on the line after its key, and the key is what a reader looks for.
        let start = node.range().start.saturating_sub(1);
        match &self.origin {
            Origin::Json => Place::at_offset(&self.name, self.tree.text(), node.range().start),
            Origin::Yaml { text, offsets } => {
                let start =
                    if node.is_container() && self.tree.text().as_bytes()[start] == b':' { start } else { start + 1 };
                Place::at_offset(&self.name, text, offsets.in_source(start))
            }
            Origin::Patched(original) => {
                let root = original.tree.root();
                let same_way = self
                    .tree
                    .root()
                    .way_to(node)
                    .scan(root, |at, (step, _)| at.step(&step).inspect(|next| *at = *next));
                original.place(same_way.last().unwrap_or(root))
            }
        }
    }
}

fn unpack(mut bytes: Vec<u8>, max_bytes: usize) -> Result<String, Diagnostic> {
    if bytes.starts_with(&GZIP_MARK) {
        let mut plain = Vec::new();
        let read = flate2::read::MultiGzDecoder::new(&*bytes).take(max_bytes as u64 + 1).read_to_end(&mut plain);
        read.map_err(|error| Code::SpecUnreadable.says(format!("cannot unpack it: {error}")))?;
        bytes = plain;
    }
    if bytes.len() > max_bytes {
        return Err(super::too_large(max_bytes));
    }
    crate::text::decode(bytes).map_err(|error| Code::SpecUnreadable.says(error.to_string()))
}
