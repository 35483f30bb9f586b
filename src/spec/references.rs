//! The files of one spec, and the way from a `$ref` to its target in any of them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use typed_arena::Arena;
use url::Url;

use super::Loader;
use super::document::{Document, Text};
use crate::diagnostic::Place;
use crate::json::{Kind, Node, Tree};

/// Tells a node from every other node of every file.
pub type Identity = (*const Tree<'static>, u32);

pub fn identity(node: Node<'_>) -> Identity {
    (std::ptr::from_ref(node.tree()).cast(), node.index())
}

/// Something in the spec that cannot be used, and why.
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

type Index<'a> = HashMap<Cow<'a, str>, Node<'a>>;

pub struct Documents<'a> {
    arena: &'a Arena<Document>,
    loader: &'a mut dyn Loader,
    /// Bytes that further files may take.
    room: usize,
    pub root: &'a Document,
    by_address: HashMap<Url, Result<&'a Document, String>>,
    by_tree: HashMap<*const Tree<'static>, &'a Document>,
    /// Members of large objects, so that n references cost n and not n².
    indexes: HashMap<Identity, Index<'a>>,
    /// Schemas by their `$id` or `#$anchor`, for each file that was asked.
    names: HashMap<Identity, Index<'a>>,
    /// The objects with `$defs` or `definitions`, in document order, for each file that was asked.
    definers: HashMap<Identity, Vec<Node<'a>>>,
    /// Where the way from each target ends, so that a chain is walked once.
    ends: HashMap<Identity, Result<Node<'a>, Flaw<'a>>>,
    /// The keys and values that [`Self::follow`] has handed out, counted each time.
    pub expansion: usize,
    /// Files that could not be read or parsed, and why.
    pub unreadable: Vec<(Url, String)>,
}

impl<'a> Documents<'a> {
    pub fn new(arena: &'a Arena<Document>, root: Document, loader: &'a mut dyn Loader, max_bytes: usize) -> Self {
        let root = &*arena.alloc(root);
        Self {
            arena,
            loader,
            room: max_bytes.saturating_sub(root.tree.text().len()),
            root,
            by_address: HashMap::from([(root.address.clone(), Ok(root))]),
            by_tree: HashMap::from([(identity(root.tree.root()).0, root)]),
            indexes: HashMap::new(),
            names: HashMap::new(),
            definers: HashMap::new(),
            ends: HashMap::new(),
            expansion: 0,
            unreadable: Vec::new(),
        }
    }

    pub fn place(&self, node: Node<'_>) -> Place {
        self.holding(node).place(node)
    }

    /// Every file that was read, in the order of their names.
    pub fn all(&self) -> Vec<&'a Document> {
        let mut all: Vec<_> = self.by_tree.values().copied().collect();
        all.sort_by_key(|document| &document.name);
        all
    }

    /// `node`, or what it stands for if it is a reference.
    pub fn follow(&mut self, node: Node<'a>) -> Result<Node<'a>, Flaw<'a>> {
        let Some(reference) = reference_in(node) else { return Ok(node) };
        let target = self.target(reference)?;
        self.end_of(target).inspect(|end| self.expansion += end.size())
    }

    /// The definition that a reference's target is, or leads to.
    pub fn end_of(&mut self, mut node: Node<'a>) -> Result<Node<'a>, Flaw<'a>> {
        let mut chain = HashSet::new();
        let end = loop {
            if let Some(end) = self.ends.get(&identity(node)) {
                break end.clone();
            }
            let is_new = chain.insert(identity(node));
            match reference_in(node) {
                None => break Ok(node),
                Some(reference) if !is_new => {
                    break Err(broken(reference, "is part of a loop that never reaches a definition"));
                }
                Some(reference) => match self.target(reference) {
                    Ok(target) => node = target,
                    flaw => break flaw,
                },
            }
        };
        self.ends.extend(chain.into_iter().map(|link| (link, end.clone())));
        end
    }

    /// The member `key` of `node`, with references followed.
    pub fn member(&mut self, node: Node<'a>, key: &str) -> Result<Option<Node<'a>>, Flaw<'a>> {
        node.get(key).filter(|member| !member.is_null()).map(|member| self.follow(member)).transpose()
    }

    /// What the text of one `$ref` points at.
    pub fn target(&mut self, reference: Node<'a>) -> Result<Node<'a>, Flaw<'a>> {
        let (text, home) = (reference.text(), self.holding(reference));
        let (file, fragment) = text.trim().split_once('#').unwrap_or((text.trim(), ""));
        let root = match file {
            "" => home.tree.root(),
            _ => match self.named(home, file) {
                Some(schema) => schema,
                None => self
                    .open(home, file)
                    .map_err(|why| broken(reference, &format!("cannot be followed: {why}")))?
                    .tree
                    .root(),
            },
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let found = self.pointer(root, &fragment).or_else(|| self.named(self.holding(root), &format!("#{fragment}")));
        let is_local = file.is_empty() && (fragment.starts_with("/$defs/") || fragment.starts_with("/definitions/"));
        found
            .or_else(|| is_local.then(|| self.defined_around(reference, &fragment))?)
            .ok_or_else(|| broken(reference, "points at nothing"))
    }

    /// A schema that was pasted in whole still refers to its own `$defs`.
    fn defined_around(&mut self, reference: Node<'a>, pointer: &str) -> Option<Node<'a>> {
        let tree = reference.tree();
        let defines = |node: &Node<'_>| node.get("$defs").or_else(|| node.get("definitions")).is_some();
        let all = self.definers.entry(identity(tree.root())).or_insert_with(|| tree.nodes().filter(defines).collect());
        let before = &all[..all.partition_point(|node| node.index() < reference.index())];
        let around: Vec<_> =
            before.iter().rev().filter(|node| node.range().contains(&reference.range().start)).copied().collect();
        around.into_iter().find_map(|node| self.pointer(node, pointer))
    }

    fn holding(&self, node: Node<'_>) -> &'a Document {
        self.by_tree.get(&identity(node).0).unwrap_or(&self.root)
    }

    fn open(&mut self, from: &Document, file: &str) -> Result<&'a Document, String> {
        let address = from.address.join(file).map_err(|error| error.to_string())?;
        if let Some(known) = self.by_address.get(&address) {
            return known.clone();
        }
        let opened = self.loader.load(&address).and_then(|file| {
            let document = Text::of(file, self.room).and_then(|text| Document::parse(text, self.room));
            let document = &*self.arena.alloc(document.map_err(|finding| finding.to_string())?);
            self.room = self.room.saturating_sub(document.tree.text().len());
            self.by_tree.insert(identity(document.tree.root()).0, document);
            Ok(document)
        });
        self.unreadable.extend(opened.as_ref().err().map(|why| (address.clone(), why.clone())));
        self.by_address.insert(address, opened.clone());
        opened
    }

    fn pointer(&mut self, root: Node<'a>, pointer: &str) -> Option<Node<'a>> {
        let mut steps = pointer.trim_start_matches('/').split('/').filter(|_| !matches!(pointer, "" | "/"));
        steps.try_fold(root, |node, step| {
            let step =
                if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { Cow::from(step) };
            // The way may lead through a reference.
            self.child(node, &step).or_else(|| {
                let text = self.child(node, "$ref")?.as_str()?;
                let target = text.strip_prefix("#/")?.split('/').try_fold(root, |node, step| self.child(node, step))?;
                self.child(target, &step)
            })
        })
    }

    fn child(&mut self, node: Node<'a>, step: &str) -> Option<Node<'a>> {
        const LARGE: usize = 256;
        let items = || node.items().enumerate().map(|(n, item)| (n.to_string().into(), item));
        let index = || node.members().chain(items()).collect();
        match node.kind() {
            _ if node.size() >= LARGE => self.indexes.entry(identity(node)).or_insert_with(index).get(step).copied(),
            Kind::Array => node.items().nth(step.parse().ok()?),
            _ => node.get(step),
        }
    }

    fn named(&mut self, document: &'a Document, name: &str) -> Option<Node<'a>> {
        let names_of = |schema: Node<'a>| {
            let anchor = schema.get_str("$anchor").map(|anchor| format!("#{anchor}").into());
            [schema.get_str("$id"), anchor].into_iter().flatten().map(move |name| (name, schema))
        };
        let index = || document.tree.nodes().filter(|node| node.is_object()).flat_map(names_of).collect();
        self.names.entry(identity(document.tree.root())).or_insert_with(index).get(name).copied()
    }
}

fn broken<'a>(reference: Node<'a>, why: &str) -> Flaw<'a> {
    Flaw::new(reference, format!("the reference {} {why}", crate::text::shorten(reference.raw(), 300)))
}

/// The text of a node's `$ref`. A property that happens to be named `$ref` is not one.
pub fn reference_in(node: Node<'_>) -> Option<Node<'_>> {
    node.get("$ref").filter(|reference| reference.kind() == Kind::String)
}
