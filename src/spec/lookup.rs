//! Finds the node that the fragment of a reference names: by JSON Pointer, by `$id` or by `$anchor`.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::json::{Kind, Node, Tree};

/// An array or object with this many keys and values, at any depth, gets an index of its children.
const MIN_INDEXED_SIZE: usize = 256;

/// A key that tells one file's tree from every other.
pub type TreeId = *const Tree<'static>;

/// A key that tells a node from every other node of every file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId {
    pub tree: TreeId,
    index: u32,
}

impl NodeId {
    pub fn of(node: Node<'_>) -> Self {
        Self { tree: std::ptr::from_ref(node.tree()).cast(), index: node.index() }
    }
}

type NodesByName<'a> = HashMap<Cow<'a, str>, Node<'a>>;

/// The indexes by which nodes are found. Each is built when it is first needed.
#[derive(Default)]
pub struct Lookup<'a> {
    /// The children of large containers, so that n references cost n and not n².
    children: HashMap<NodeId, NodesByName<'a>>,
    /// The schemas of each file, by their `$id` or `#$anchor`.
    named_schemas: HashMap<TreeId, NodesByName<'a>>,
    /// The objects of each file that have `$defs` or `definitions`, in document order.
    definition_owners: HashMap<TreeId, Vec<Node<'a>>>,
}

impl<'a> Lookup<'a> {
    /// Returns the node that the JSON Pointer names, starting at `root`.
    pub fn by_pointer(&mut self, root: Node<'a>, pointer: &str) -> Option<Node<'a>> {
        if matches!(pointer, "" | "/") {
            return Some(root);
        }
        let mut node = root;
        for step in pointer.trim_start_matches('/').split('/') {
            let name = unescape_step(step);
            node = match self.child(node, &name) {
                Some(child) => child,
                None => {
                    // The path may lead through a reference.
                    let target = self.local_target(root, node)?;
                    self.child(target, &name)?
                }
            };
        }
        Some(node)
    }

    /// Tries the JSON Pointer in each object around `reference` that has definitions, the innermost first.
    /// A schema that was pasted in whole still refers to its own `$defs`.
    pub fn in_enclosing_definitions(&mut self, reference: Node<'a>, pointer: &str) -> Option<Node<'a>> {
        let owners = self
            .definition_owners
            .entry(NodeId::of(reference).tree)
            .or_insert_with(|| reference.tree().nodes().filter(|node| has_definitions(*node)).collect());
        let earlier = &owners[..owners.partition_point(|owner| owner.index() < reference.index())];
        let enclosing: Vec<_> =
            earlier.iter().rev().filter(|owner| owner.range().contains(&reference.range().start)).copied().collect();
        enclosing.into_iter().find_map(|owner| self.by_pointer(owner, pointer))
    }

    /// Returns the schema in `tree` that has `name` as its `$id`, or as its `$anchor` after a `#`.
    pub fn by_name(&mut self, tree: &'a Tree<'a>, name: &str) -> Option<Node<'a>> {
        let schemas = self.named_schemas.entry(NodeId::of(tree.root()).tree).or_insert_with(|| index_names(tree));
        schemas.get(name).copied()
    }

    /// Returns what `node` refers to, if its `$ref` is a plain pointer from `root`.
    fn local_target(&mut self, root: Node<'a>, node: Node<'a>) -> Option<Node<'a>> {
        let reference = self.child(node, "$ref")?.as_str()?;
        let mut target = root;
        for step in reference.strip_prefix("#/")?.split('/') {
            target = self.child(target, step)?;
        }
        Some(target)
    }

    /// Returns the member of an object with this name, or the item of an array with this number.
    fn child(&mut self, node: Node<'a>, name: &str) -> Option<Node<'a>> {
        if node.size() >= MIN_INDEXED_SIZE {
            let children = self.children.entry(NodeId::of(node)).or_insert_with(|| index_children(node));
            children.get(name).copied()
        } else if node.kind() == Kind::Array {
            node.items().nth(name.parse().ok()?)
        } else {
            node.get(name)
        }
    }
}

fn unescape_step(step: &str) -> Cow<'_, str> {
    if step.contains('~') { step.replace("~1", "/").replace("~0", "~").into() } else { step.into() }
}

fn has_definitions(node: Node<'_>) -> bool {
    node.get("$defs").is_some() || node.get("definitions").is_some()
}

fn index_children(node: Node<'_>) -> NodesByName<'_> {
    if node.kind() == Kind::Array {
        node.items().enumerate().map(|(position, item)| (position.to_string().into(), item)).collect()
    } else {
        node.members().collect()
    }
}

fn index_names<'a>(tree: &'a Tree<'a>) -> NodesByName<'a> {
    let mut schemas = NodesByName::new();
    for schema in tree.nodes().filter(|node| node.is_object()) {
        if let Some(id) = schema.get_str("$id") {
            schemas.insert(id, schema);
        }
        if let Some(anchor) = schema.get_str("$anchor") {
            schemas.insert(format!("#{anchor}").into(), schema);
        }
    }
    schemas
}
