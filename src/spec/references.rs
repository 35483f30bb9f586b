//! Follows a `$ref` to its target in any file of a spec, and opens files as references lead to them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use typed_arena::Arena;
use url::Url;

use super::document::Document;
use super::file::{LoadError, Loader};
use super::lookup::{Lookup, NodeId, TreeId};
use crate::diagnostic::{Diagnostic, Place};
use crate::json::{Kind, Node};
use crate::text;

/// A `$ref` that leads to no definition.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the reference {} {problem}", text::shorten(.reference.raw(), 300))]
pub struct BrokenReference<'a> {
    /// The string that is the value of the `$ref`.
    pub reference: Node<'a>,
    problem: ReferenceProblem,
}

#[derive(Clone, Debug, thiserror::Error)]
enum ReferenceProblem {
    #[error("points at nothing")]
    NoTarget,
    #[error("is part of a loop that never reaches a definition")]
    Loop,
    #[error("cannot be followed: {0}")]
    BadAddress(url::ParseError),
    #[error("cannot be followed: {0}")]
    BadFile(Arc<FileError>),
}

/// Why a file that a spec refers to cannot be used.
#[derive(Debug, thiserror::Error)]
enum FileError {
    #[error("{0}")]
    NotLoaded(LoadError),
    #[error("{0}")]
    NotParsed(Diagnostic),
}

/// The files of one spec: its root, and those that references have led to so far.
pub struct Documents<'a> {
    pub root: &'a Document,
    arena: &'a Arena<Document>,
    loader: &'a mut dyn Loader,
    /// The bytes that further files may still take.
    bytes_left: usize,
    by_address: HashMap<Url, Result<&'a Document, Arc<FileError>>>,
    by_tree: HashMap<TreeId, &'a Document>,
    lookup: Lookup<'a>,
    /// The definition that each target leads to, so that a chain of references is walked once.
    definitions: HashMap<NodeId, Result<Node<'a>, BrokenReference<'a>>>,
    /// The number of keys and values that [`Self::follow`] has handed out, counted each time.
    pub expansion: usize,
    /// The files that could not be read or parsed, each with the reason as people are to read it.
    pub unreadable: Vec<(Url, String)>,
}

impl<'a> Documents<'a> {
    /// Starts with the root file alone. All files together may take `max_bytes`.
    pub fn new(arena: &'a Arena<Document>, root: Document, loader: &'a mut dyn Loader, max_bytes: usize) -> Self {
        let root = &*arena.alloc(root);
        let addresses = own_uri(root).into_iter().chain([root.address.clone()]);
        Self {
            root,
            arena,
            loader,
            bytes_left: max_bytes.saturating_sub(root.tree.text().len()),
            by_address: addresses.map(|address| (address, Ok(root))).collect(),
            by_tree: HashMap::from([(NodeId::of(root.tree.root()).tree, root)]),
            lookup: Lookup::default(),
            definitions: HashMap::new(),
            expansion: 0,
            unreadable: Vec::new(),
        }
    }

    /// Returns the file and line where `node` was written.
    pub fn place(&self, node: Node<'_>) -> Place {
        self.document_of(node).place(node)
    }

    /// Returns every file that was read, in the order of their names.
    pub fn all(&self) -> Vec<&'a Document> {
        let mut all: Vec<_> = self.by_tree.values().copied().collect();
        all.sort_by_key(|document| &document.name);
        all
    }

    /// Returns `node`, or the definition that it stands for if it is a reference.
    pub fn follow(&mut self, node: Node<'a>) -> Result<Node<'a>, BrokenReference<'a>> {
        let Some(reference) = reference_in(node) else { return Ok(node) };
        let target = self.target(reference)?;
        let definition = self.definition_of(target)?;
        self.expansion += definition.size();
        Ok(definition)
    }

    /// Returns the member `key` of `node`, with references followed. A member that is null counts as absent.
    pub fn member(&mut self, node: Node<'a>, key: &str) -> Result<Option<Node<'a>>, BrokenReference<'a>> {
        match node.get(key) {
            Some(member) if !member.is_null() => self.follow(member).map(Some),
            _ => Ok(None),
        }
    }

    /// Returns the member like [`Self::member`], but a broken reference counts as absent too.
    pub fn usable_member(&mut self, node: Node<'a>, key: &str) -> Option<Node<'a>> {
        self.member(node, key).ok().flatten()
    }

    /// Returns the text under `key`, trimmed and with the line ends of any system made the same.
    /// It is empty if there is none.
    pub fn prose(&mut self, node: Node<'a>, key: &str) -> String {
        match self.usable_member(node, key) {
            Some(member) if !member.is_container() => member.text().trim().replace("\r\n", "\n"),
            _ => String::new(),
        }
    }

    /// Returns the definition that a reference's target is, or that it leads to through further references.
    pub fn definition_of(&mut self, target: Node<'a>) -> Result<Node<'a>, BrokenReference<'a>> {
        let mut chain = HashSet::new();
        let definition = self.walk_chain(target, &mut chain);
        for link in chain {
            self.definitions.insert(link, definition.clone());
        }
        definition
    }

    /// Follows references from `node` until one is known or a definition is reached. `chain` gets each new node.
    fn walk_chain(&mut self, mut node: Node<'a>, chain: &mut HashSet<NodeId>) -> Result<Node<'a>, BrokenReference<'a>> {
        loop {
            if let Some(known) = self.definitions.get(&NodeId::of(node)) {
                return known.clone();
            }
            let is_new = chain.insert(NodeId::of(node));
            let Some(reference) = reference_in(node) else { return Ok(node) };
            if !is_new {
                return Err(BrokenReference { reference, problem: ReferenceProblem::Loop });
            }
            node = self.target(reference)?;
        }
    }

    /// Returns the node that the text of one `$ref` points at, which may itself be a reference.
    pub fn target(&mut self, reference: Node<'a>) -> Result<Node<'a>, BrokenReference<'a>> {
        self.find_target(reference).map_err(|problem| BrokenReference { reference, problem })
    }

    fn find_target(&mut self, reference: Node<'a>) -> Result<Node<'a>, ReferenceProblem> {
        let text = reference.text();
        let text = text.trim();
        let (file, fragment) = text.split_once('#').unwrap_or((text, ""));
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();

        let base = self.base_of(self.document_of(reference), file)?;
        if let Some(target) = self.lookup.by_pointer(base, &fragment) {
            return Ok(target);
        }
        if let Some(target) = self.lookup.by_name(base.tree(), &format!("#{fragment}")) {
            return Ok(target);
        }
        let names_definition = fragment.starts_with("/$defs/") || fragment.starts_with("/definitions/");
        if file.is_empty()
            && names_definition
            && let Some(target) = self.lookup.in_enclosing_definitions(reference, &fragment)
        {
            return Ok(target);
        }
        Err(ReferenceProblem::NoTarget)
    }

    /// Returns the node that the part before the `#` of a reference names: the root of the referring file if
    /// that part is empty, a schema with that `$id`, or the root of another file.
    fn base_of(&mut self, referrer: &'a Document, file: &str) -> Result<Node<'a>, ReferenceProblem> {
        if file.is_empty() {
            return Ok(referrer.tree.root());
        }
        if let Some(schema) = self.lookup.by_name(&referrer.tree, file) {
            return Ok(schema);
        }
        let mut address = referrer.address.join(file).map_err(ReferenceProblem::BadAddress)?;
        if let Some(base) = own_uri(referrer)
            && let Ok(uri) = base.join(file)
        {
            if let Some(schema) = self.lookup.by_name(&referrer.tree, uri.as_str()) {
                return Ok(schema);
            }
            address = if self.by_address.contains_key(&uri) { uri } else { address_of(uri, &base, &referrer.address) };
        }
        let document = self.open(address).map_err(ReferenceProblem::BadFile)?;
        Ok(document.tree.root())
    }

    /// Returns the file at `address`. The loader is asked once for each address, whatever it answers.
    fn open(&mut self, address: Url) -> Result<&'a Document, Arc<FileError>> {
        if let Some(known) = self.by_address.get(&address) {
            return known.clone();
        }
        let opened = self.load(&address).map_err(Arc::new);
        if let Err(error) = &opened {
            self.unreadable.push((address.clone(), error.to_string()));
        }
        self.by_address.insert(address, opened.clone());
        opened
    }

    fn load(&mut self, address: &Url) -> Result<&'a Document, FileError> {
        let file = self.loader.load(address).map_err(FileError::NotLoaded)?;
        let document = Document::read(file, self.bytes_left).map_err(FileError::NotParsed)?;
        let document = &*self.arena.alloc(document);
        self.bytes_left = self.bytes_left.saturating_sub(document.tree.text().len());
        self.by_tree.insert(NodeId::of(document.tree.root()).tree, document);
        if let Some(uri) = own_uri(document) {
            self.by_address.entry(uri).or_insert(Ok(document));
        }
        Ok(document)
    }

    fn document_of(&self, node: Node<'_>) -> &'a Document {
        self.by_tree.get(&NodeId::of(node).tree).unwrap_or(&self.root)
    }
}

/// Returns the URI that a file gives itself in `$self`. Its references start from that, and others know it by that.
fn own_uri(document: &Document) -> Option<Url> {
    document.address.join(&document.tree.root().get_str("$self")?).ok()
}

/// Returns where the file that is known as `uri` is kept, given that the one known as `base` is at `base_address`.
///
/// The two lie to each other as their URIs do. If the URIs leave out the files' ending, it is the same for both.
fn address_of(uri: Url, base: &Url, base_address: &Url) -> Url {
    let Some(mut relative) = base.make_relative(&uri) else { return uri };
    if let Some(ending) = file_ending(base_address)
        && file_ending(base).is_none()
        && file_ending(&uri).is_none()
    {
        relative.push_str(ending);
    }
    base_address.join(&relative).unwrap_or(uri)
}

fn file_ending(address: &Url) -> Option<&'static str> {
    [".json", ".yaml", ".yml"].into_iter().find(|ending| address.path().ends_with(ending))
}

/// Returns the string that is a node's `$ref`. A property that happens to be named `$ref` is not one.
pub fn reference_in(node: Node<'_>) -> Option<Node<'_>> {
    node.get("$ref").filter(|reference| reference.kind() == Kind::String)
}

/// Returns whether a character can be in the step of a reference with no escape.
pub fn is_plain_in_reference(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-')
}
