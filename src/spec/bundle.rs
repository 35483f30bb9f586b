//! Cuts an OpenAPI description down to some of its operations, and writes it as one
//! document that refers to no other.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value, json};

use super::document::{DecodedFile, Document};
use super::file::{File, Loader};
use super::graphql::introspection;
use super::lookup::NodeId;
use super::references::{Documents, is_plain_in_reference, reference_in};
use super::{lenient, overlay};
use crate::diagnostic::Diagnostic;
use crate::json::{Kind, Node};

/// The members of the root that a bundle copies whole.
const KEPT_AT_ROOT: [&str; 12] = [
    "openapi",
    "swagger",
    "jsonSchemaDialect",
    "info",
    "servers",
    "host",
    "basePath",
    "schemes",
    "consumes",
    "produces",
    "security",
    "securityDefinitions",
];
/// The members of a path item that a bundle copies beside its operations.
const KEPT_IN_PATH_ITEM: [&str; 4] = ["summary", "description", "servers", "parameters"];
/// The member of a bundle that holds the targets which have no usual place in the root document.
const BUNDLED_KEY: &str = "x-bundled";

/// A spec as one file. A GraphQL schema stays whole.
pub enum Bundle {
    OpenApi(Value),
    Introspection(String),
    Sdl(String),
}

/// The methods and paths of some operations, such as `("GET", "/orders/{id}")`.
pub type Routes<'a> = HashSet<(&'a str, &'a str)>;

/// Bundles the operations that have one of these `routes`, after the overlays are applied.
pub fn bundle(
    spec: File,
    overlays: Vec<File>,
    loader: &mut dyn Loader,
    routes: &Routes<'_>,
    max_bytes: usize,
) -> Result<Bundle, Diagnostic> {
    let spec = DecodedFile::of(spec, max_bytes)?;
    if spec.is_sdl() {
        return Ok(Bundle::Sdl(spec.text));
    }
    let document = Document::parse(spec, max_bytes)?;
    let overlays: Vec<_> =
        overlays.into_iter().map(|file| Document::read(file, max_bytes)).collect::<Result<_, _>>()?;
    let document = overlay::apply(document, &overlays, max_bytes, &mut Vec::new())?;
    if introspection::schema_in(document.tree.root()).is_some() {
        return Ok(Bundle::Introspection(document.tree.text().into()));
    }
    let arena = typed_arena::Arena::new();
    let documents = Documents::new(&arena, document, loader, max_bytes);
    let bundler = Bundler { documents, pointers: HashMap::new(), uncopied: VecDeque::new() };
    Ok(Bundle::OpenApi(bundler.bundle(routes)))
}

/// The state of copying operations, and all that they refer to, into one document.
struct Bundler<'a> {
    documents: Documents<'a>,
    /// The reference that leads to each target in the bundle.
    pointers: HashMap<NodeId, String>,
    /// The targets that are still to be copied. They wait in a queue, so that no chain of references is too long.
    uncopied: VecDeque<UncopiedTarget<'a>>,
}

struct UncopiedTarget<'a> {
    node: Node<'a>,
    /// The keys that lead from the root of the bundle to its copy.
    keys: Vec<String>,
}

impl<'a> Bundler<'a> {
    fn bundle(mut self, routes: &Routes<'_>) -> Value {
        let root = self.documents.root.tree.root();
        let mut bundle = Value::Object(self.copy_members(root, &KEPT_AT_ROOT));

        let mut paths = Map::new();
        for (path, item) in lenient::members(self.documents.usable_member(root, "paths")) {
            if let Some(copy) = self.copy_path_item(&path, item, routes) {
                paths.insert(path.into_owned(), copy);
            }
        }
        bundle["paths"] = paths.into();

        let components = self.documents.usable_member(root, "components").unwrap_or(root);
        if let Some(schemes) = self.documents.usable_member(components, "securitySchemes") {
            bundle["components"] = json!({"securitySchemes": self.copy(schemes)});
        }

        while let Some(target) = self.uncopied.pop_front() {
            let mut destination = &mut bundle;
            for key in &target.keys {
                destination = &mut destination[key];
            }
            *destination = self.copy(target.node);
        }
        bundle
    }

    /// Copies a path item with those of its operations that are among `routes`, or returns `None` if none is.
    fn copy_path_item(&mut self, path: &str, written: Node<'a>, routes: &Routes<'_>) -> Option<Value> {
        let item = self.documents.follow(written).ok()?;
        let slash = if path.starts_with('/') { "" } else { "/" };
        let path = format!("{slash}{path}");
        let is_wanted = |method: &str| routes.contains(&(method, path.as_str()));

        let mut operations = Map::new();
        // What stands beside a `$ref` adds to its target.
        let beside_reference = written.members().filter(|(key, _)| item.get(key).is_none());
        for (method, operation) in item.members().chain(beside_reference) {
            if is_wanted(&method.to_ascii_uppercase()) {
                self.copy_operation(&method, operation, &mut operations);
            }
        }
        let mut additional = Map::new();
        for (method, operation) in lenient::members(item.get("additionalOperations")) {
            if is_wanted(&method) {
                self.copy_operation(&method, operation, &mut additional);
            }
        }
        if operations.is_empty() && additional.is_empty() {
            return None;
        }

        let mut copy = self.copy_members(item, &KEPT_IN_PATH_ITEM);
        copy.extend(operations);
        if !additional.is_empty() {
            copy.insert("additionalOperations".into(), additional.into());
        }
        Some(copy.into())
    }

    fn copy_operation(&mut self, method: &str, written: Node<'a>, copies: &mut Map<String, Value>) {
        if let Ok(operation) = self.documents.follow(written) {
            copies.insert(method.to_owned(), self.copy(operation));
        }
    }

    fn copy_members(&mut self, object: Node<'a>, keys: &[&str]) -> Map<String, Value> {
        let kept = object.members().filter(|(key, _)| keys.contains(&&**key));
        kept.map(|(key, value)| (key.into_owned(), self.copy(value))).collect()
    }

    /// Copies a node, with each reference rewritten to point into the bundle. A reference that leads nowhere
    /// stays as it is, and so costs what it did before.
    fn copy(&mut self, node: Node<'a>) -> Value {
        match node.kind() {
            Kind::Array => node.items().map(|item| self.copy(item)).collect(),
            Kind::Object => {
                let mut copy: Value = node.members().map(|(key, value)| (key, self.copy(value))).collect();
                if let Some(pointer) = reference_in(node).and_then(|reference| self.pointer_for(reference)) {
                    copy["$ref"] = pointer.into();
                }
                copy
            }
            _ => node.to_value(),
        }
    }

    /// Returns the reference that takes the place of `reference` in the bundle, and queues its target to be copied.
    fn pointer_for(&mut self, reference: Node<'a>) -> Option<String> {
        let target = self.documents.target(reference).ok()?;
        let target_id = NodeId::of(target);
        // The whole root would bring every operation back.
        if target_id == NodeId::of(self.documents.root.tree.root()) {
            return None;
        }
        if let Some(known) = self.pointers.get(&target_id) {
            return Some(known.clone());
        }
        let text = reference.text();
        let steps: Vec<_> = text.trim().split(['/', '#']).collect();
        let keys = self.usual_keys(reference, &steps, target).unwrap_or_else(|| self.bundled_keys(&steps));
        let pointer = format!("#/{}", keys.join("/"));
        self.pointers.insert(target_id, pointer.clone());
        self.uncopied.push_back(UncopiedTarget { node: target, keys });
        Some(pointer)
    }

    /// Returns the keys of a target that can stay where it is, among the components of the root file.
    fn usual_keys(&self, reference: Node<'a>, steps: &[&str], target: Node<'a>) -> Option<Vec<String>> {
        let root = self.documents.root.tree.root();
        let is_in_root_file = NodeId::of(reference).tree == NodeId::of(root).tree;
        if !is_in_root_file || !steps.iter().all(|step| step.chars().all(is_plain_in_reference)) {
            return None;
        }
        // A reference that starts with `#/` has two empty steps.
        let ["", "", keys @ ..] = steps else { return None };
        let is_usual = match keys {
            ["components", kind, _name] => *kind != "securitySchemes",
            [kind @ ("definitions" | "parameters" | "responses"), _name] => {
                root.get(kind).is_some_and(|section| section.range().contains(&target.range().start))
            }
            _ => false,
        };
        if !is_usual {
            return None;
        }
        Some(keys.iter().map(|key| (*key).to_owned()).collect())
    }

    /// Returns new keys under [`BUNDLED_KEY`]. They end in the reference's last step, which names the schema in
    /// a listing.
    fn bundled_keys(&self, steps: &[&str]) -> Vec<String> {
        let last_step = steps.last().copied().unwrap_or_default();
        let mut name = last_step.replace(|c| !is_plain_in_reference(c), "");
        if name.is_empty() {
            name.push('_');
        }
        vec![BUNDLED_KEY.into(), self.pointers.len().to_string(), name]
    }
}
