//! An OpenAPI description cut down to some of its operations, as one document that refers to no other.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Map, Value, json};
use url::Url;

use super::document::{Document, Text};
use super::graphql::introspection;
use super::references::{Documents, Identity, identity, reference_in};
use super::{File, Loader, overlay};
use crate::diagnostic::Diagnostic;
use crate::json::{Kind, Node};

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
const KEPT_IN_PATH_ITEM: [&str; 4] = ["summary", "description", "servers", "parameters"];
/// Holds the targets that have no usual place in the root document.
const ANNEX: &str = "x-bundled";

/// Hands out files that were already read, and nothing else.
pub struct Known<'a>(pub &'a [File]);

impl Loader for Known<'_> {
    fn load(&mut self, address: &Url) -> Result<File, String> {
        self.0.iter().find(|file| file.address == *address).cloned().ok_or_else(|| "it is not part of the spec".into())
    }
}

/// A spec as one file. A GraphQL schema stays whole.
pub enum Bundle {
    OpenApi(Value),
    Introspection(String),
    Sdl(String),
}

/// `routes` are such as `GET /orders/{id}`.
pub fn bundle(
    spec: File,
    overlays: Vec<File>,
    loader: &mut dyn Loader,
    routes: &HashSet<&str>,
    max_bytes: usize,
) -> Result<Bundle, Diagnostic> {
    let spec = Text::of(spec, max_bytes)?;
    if spec.is_sdl() {
        return Ok(Bundle::Sdl(spec.text));
    }
    let mut document = Document::parse(spec, max_bytes)?;
    if !overlays.is_empty() {
        let parse = |file| Document::parse(Text::of(file, max_bytes)?, max_bytes);
        let overlays: Vec<_> = overlays.into_iter().map(parse).collect::<Result<_, _>>()?;
        document = overlay::apply(document, &overlays, max_bytes, &mut Vec::new())?;
    }
    if introspection::schema_in(document.tree.root()).is_some() {
        return Ok(Bundle::Introspection(document.tree.text().into()));
    }
    let arena = typed_arena::Arena::new();
    let documents = Documents::new(&arena, document, loader, max_bytes);
    Ok(Bundle::OpenApi(Bundler { documents, pointers: HashMap::new(), uncopied: VecDeque::new() }.bundle(routes)))
}

struct Bundler<'a> {
    documents: Documents<'a>,
    /// The reference that leads to each target in the bundle.
    pointers: HashMap<Identity, String>,
    /// Targets, each with the keys of its place. A queue, so that no chain of references is too long.
    uncopied: VecDeque<(Vec<String>, Node<'a>)>,
}

impl<'a> Bundler<'a> {
    fn bundle(mut self, routes: &HashSet<&str>) -> Value {
        let root = self.documents.root.tree.root();
        let mut bundle = Value::Object(self.copy_members(root, &KEPT_AT_ROOT));
        let paths = self.documents.member(root, "paths").ok().flatten().into_iter().flat_map(Node::members);
        bundle["paths"] =
            paths.filter_map(|(path, item)| Some((path.clone(), self.path_item(&path, item, routes)?))).collect();
        let components = self.documents.member(root, "components").ok().flatten().unwrap_or(root);
        if let Ok(Some(schemes)) = self.documents.member(components, "securitySchemes") {
            bundle["components"] = json!({"securitySchemes": self.copy(schemes)});
        }
        while let Some((keys, target)) = self.uncopied.pop_front() {
            *keys.iter().fold(&mut bundle, |at, key| &mut at[key]) = self.copy(target);
        }
        bundle
    }

    fn path_item(&mut self, path: &str, written: Node<'a>, routes: &HashSet<&str>) -> Option<Value> {
        let item = self.documents.follow(written).ok()?;
        let slash = if path.starts_with('/') { "" } else { "/" };
        let is_wanted = |method: &str| routes.contains(&*format!("{method} {slash}{path}"));
        let beside = written.members().filter(|(key, _)| item.get(key).is_none());
        let usual =
            self.operations(item.members().chain(beside).filter(|(key, _)| is_wanted(&key.to_ascii_uppercase())));
        let further = item.get("additionalOperations").into_iter().flat_map(Node::members);
        let further = self.operations(further.filter(|(method, _)| is_wanted(method)));
        if usual.is_empty() && further.is_empty() {
            return None;
        }
        let mut copy = self.copy_members(item, &KEPT_IN_PATH_ITEM);
        copy.extend(usual);
        copy.extend((!further.is_empty()).then(|| ("additionalOperations".into(), further.into())));
        Some(copy.into())
    }

    fn operations(&mut self, written: impl Iterator<Item = (Cow<'a, str>, Node<'a>)>) -> Map<String, Value> {
        let copy = |(method, node): (Cow<'a, str>, _)| {
            let operation = self.documents.follow(node).ok()?;
            Some((method.into_owned(), self.copy(operation)))
        };
        written.filter_map(copy).collect()
    }

    fn copy_members(&mut self, object: Node<'a>, keys: &[&str]) -> Map<String, Value> {
        let kept = object.members().filter(|(key, _)| keys.contains(&&**key));
        kept.map(|(key, value)| (key.into_owned(), self.copy(value))).collect()
    }

    /// A reference that leads nowhere stays as it is, and so costs what it did before.
    fn copy(&mut self, node: Node<'a>) -> Value {
        match node.kind() {
            Kind::Array => node.items().map(|item| self.copy(item)).collect(),
            Kind::Object => {
                let mut copy: Value = node.members().map(|(key, value)| (key, self.copy(value))).collect();
                if let Some(pointer) = reference_in(node).and_then(|reference| self.pointer(reference)) {
                    copy["$ref"] = pointer.into();
                }
                copy
            }
            _ => node.to_value(),
        }
    }

    fn pointer(&mut self, reference: Node<'a>) -> Option<String> {
        let root = identity(self.documents.root.tree.root());
        // The whole root would bring every operation back.
        let target = self.documents.target(reference).ok().filter(|target| identity(*target) != root)?;
        if let Some(known) = self.pointers.get(&identity(target)) {
            return Some(known.clone());
        }
        let text = reference.text();
        let steps: Vec<_> = text.trim().split(['/', '#']).collect();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let is_at_home = identity(reference).0 == root.0 && steps.iter().all(|step| step.chars().all(is_plain));
        let keys = match *steps {
            ["", "", "components", kind, name] if is_at_home && kind != "securitySchemes" => {
                ["components", kind, name].map(String::from).to_vec()
            }
            ["", "", kind @ ("definitions" | "parameters" | "responses"), name]
                if is_at_home
                    && self
                        .documents
                        .root
                        .tree
                        .root()
                        .get(kind)
                        .is_some_and(|all| all.range().contains(&target.range().start)) =>
            {
                [kind, name].map(String::from).to_vec()
            }
            // The last step names the schema in a listing.
            _ => {
                let name = steps.last()?.replace(|c| !is_plain(c), "");
                vec![ANNEX.into(), self.pointers.len().to_string(), if name.is_empty() { "_".into() } else { name }]
            }
        };
        let pointer = format!("#/{}", keys.join("/"));
        self.pointers.insert(identity(target), pointer.clone());
        self.uncopied.push_back((keys, target));
        Some(pointer)
    }
}
