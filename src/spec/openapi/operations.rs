//! Reads the operations under a spec's `paths`.

use std::collections::HashSet;

use http::Method;

use super::reader::Reader;
use super::{bodies, parameters, patches, responses, servers};
use crate::diagnostic::{Code, Diagnostic};
use crate::json::Node;
use crate::spec::flaw::Flaw;
use crate::spec::lenient;
use crate::spec::model::Operation;
use crate::spec::options::Options;
use crate::text;

/// The members of a path item that are operations.
const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// The size that the operations may reach with their references written out, unless the limit for specs is higher.
const MAX_EXPANSION: usize = 128 << 20;

/// The operations of a spec, and the reasons why others are not served.
#[derive(Default)]
pub struct OperationList<'a> {
    pub served: Vec<Operation>,
    pub skipped: Vec<Flaw<'a>>,
    /// The routes of the operations that are skipped, or that an overlay has removed.
    pub unread: Vec<Operation>,
}

/// Reads every operation under `paths`. `api_server` is the server of the API as a whole.
pub fn read<'a>(
    reader: &mut Reader<'a>,
    paths: Option<Node<'a>>,
    api_server: Option<&str>,
    options: &Options<'_>,
) -> Result<OperationList<'a>, Diagnostic> {
    let mut paths_reader = PathsReader {
        reader,
        options,
        api_server,
        list: OperationList::default(),
        routes: HashSet::new(),
        without_id: Vec::new(),
    };
    for (path, path_item) in lenient::members(paths) {
        if !path.starts_with("x-") {
            paths_reader.add_path_item(&path, path_item)?;
        }
    }
    paths_reader.add_routes_that_overlays_removed();

    let PathsReader { mut list, without_id, .. } = paths_reader;
    patches::mark_partial_bodies(&mut list.served, &reader.schemas);
    if let Some(&first) = without_id.first() {
        let operations = text::count(without_id.len(), "operation");
        let message = format!("no `operationId` on {operations}; the method and path make the name");
        reader.flaws.insert(0, Flaw::new(first, message));
    }
    Ok(list)
}

/// The state of one pass over the path items.
struct PathsReader<'r, 'a> {
    reader: &'r mut Reader<'a>,
    options: &'r Options<'r>,
    api_server: Option<&'r str>,
    list: OperationList<'a>,
    /// The method and path of each operation that is served.
    routes: HashSet<(Method, String)>,
    /// The served operations that have no `operationId`.
    without_id: Vec<Node<'a>>,
}

impl<'a> PathsReader<'_, 'a> {
    fn add_path_item(&mut self, path: &str, written: Node<'a>) -> Result<(), Diagnostic> {
        self.check_expansion(written)?;
        let path_item = match self.reader.documents.follow(written) {
            Ok(path_item) => path_item,
            Err(error) => {
                self.skip(path, &error.into());
                self.add_unread("GET", path, written, written);
                return Ok(());
            }
        };
        // What stands beside a `$ref` adds to its target.
        let beside_reference = written.members().filter(|(key, _)| path_item.get(key).is_none());
        for (key, node) in path_item.members().chain(beside_reference) {
            if METHODS.iter().any(|method| method.eq_ignore_ascii_case(&key)) {
                self.add_operation(&key.to_ascii_uppercase(), path, path_item, node);
                self.check_expansion(node)?;
            }
        }
        for (method, node) in lenient::members(path_item.get("additionalOperations")) {
            self.add_operation(&method, path, path_item, node);
            self.check_expansion(node)?;
        }
        Ok(())
    }

    /// Adds one operation to those that are served or to those that are skipped.
    fn add_operation(&mut self, method: &str, path: &str, path_item: Node<'a>, written: Node<'a>) {
        let operation = match self.read_operation(method, path, path_item, written) {
            Ok(operation) => operation,
            Err(flaw) => {
                self.skip(&format!("{method} {path}"), &flaw);
                self.add_unread(method, path, path_item, written);
                return;
            }
        };
        // With `get` and `GET`, or `a` and `/a`, nothing would tell the two tools apart.
        if !self.routes.insert((operation.method.clone(), operation.path.clone())) {
            self.skip(&format!("{method} {path}"), &Flaw::new(written, "it repeats an earlier method and path"));
            return;
        }
        if operation.id.is_none() {
            self.without_id.push(written);
        }
        self.reader.documents.expansion += estimate_bytes(&operation);
        self.list.served.push(operation);
    }

    /// An overlay takes an operation out of the spec, and not out of the API.
    fn add_routes_that_overlays_removed(&mut self) {
        let patched = self.reader.documents.root;
        let original = patched.original();
        if std::ptr::eq(patched, original) {
            return;
        }
        for (path, path_item) in lenient::members(original.tree.root().get("paths")) {
            for (key, _) in path_item.members() {
                let name = if key == "$ref" { "GET".into() } else { key.to_ascii_uppercase() };
                if !METHODS.iter().any(|method| method.eq_ignore_ascii_case(&name)) {
                    continue;
                }
                let route = (name.parse().unwrap_or_default(), with_leading_slash(&path));
                if !self.routes.contains(&route) {
                    self.list.unread.push(Operation::of_route(route.0, route.1));
                }
            }
        }
    }

    fn add_unread(&mut self, method: &str, path: &str, path_item: Node<'a>, operation: Node<'a>) {
        let server = self.own_server(path_item, operation);
        let method = method.parse().unwrap_or_default();
        self.list.unread.push(Operation { server, ..Operation::of_route(method, with_leading_slash(path)) });
    }

    fn read_operation(
        &mut self,
        method: &str,
        path: &str,
        path_item: Node<'a>,
        written: Node<'a>,
    ) -> Result<Operation, Flaw<'a>> {
        let node = self.reader.documents.follow(written)?;
        if !node.is_object() {
            return Err(Flaw::new(node, "it is not an object"));
        }
        let method = match Method::from_bytes(method.as_bytes()) {
            Ok(method) if method != Method::CONNECT => method,
            _ => return Err(Flaw::new(written, "its method cannot be sent")),
        };
        let server = self.own_server(path_item, node);

        let reader = &mut *self.reader;
        let id = reader.documents.prose(node, "operationId");
        let mut operation = Operation {
            id: if id.is_empty() { None } else { Some(id) },
            method,
            path: with_leading_slash(path),
            server,
            summary: reader.documents.prose(node, "summary"),
            description: reader.documents.prose(node, "description"),
            deprecated: lenient::is_true(node, "deprecated"),
            produces: responses::media_types(reader, node),
            returns: responses::schema(reader, node),
            other_returns: responses::other_schemas(reader, node),
            response_headers: responses::headers(reader, node),
            redirects: responses::redirects(reader, node),
            ..Operation::default()
        };
        if operation.summary.is_empty() && operation.description.is_empty() {
            operation.summary = reader.documents.prose(path_item, "summary");
            operation.description = reader.documents.prose(path_item, "description");
        }
        let declared = parameters::declared(reader, path_item, node)?;
        operation.path_template = parameters::path_template(&operation.path, &declared);
        operation.parameters = parameters::read(reader, &declared, &mut operation.path_template, node)?;
        operation.body = bodies::read(reader, node, &operation.method, &declared)?;
        Ok(operation)
    }

    /// Returns the server of an operation or else of its path item, unless that is the API's own.
    fn own_server(&mut self, path_item: Node<'a>, operation: Node<'a>) -> Option<String> {
        let variables = self.options.server_variables;
        let server = servers::read(self.reader, operation, variables)
            .or_else(|| servers::read(self.reader, path_item, variables));
        if server.as_deref() == self.api_server { None } else { server }
    }

    /// Refuses a spec whose operations have grown too large by the time that the reader is at `node`. Each operation
    /// holds a copy of what it refers to, schemas apart, so a small file could fill the memory.
    fn check_expansion(&self, node: Node<'a>) -> Result<(), Diagnostic> {
        let limit = MAX_EXPANSION.max(self.options.max_bytes);
        if self.reader.documents.expansion <= limit {
            return Ok(());
        }
        let message = format!("its references expand the operations beyond {}", text::byte_size(limit));
        Err(Code::SpecTooLarge.says(message).at(self.reader.documents.place(node)))
    }

    fn skip(&mut self, route: &str, flaw: &Flaw<'a>) {
        self.list.skipped.push(Flaw::new(flaw.node, format!("{route} is not served: {}", flaw.message)));
    }
}

fn with_leading_slash(path: &str) -> String {
    if path.starts_with('/') { path.into() } else { format!("/{path}") }
}

/// Returns roughly the bytes that an operation takes, here and as a tool.
fn estimate_bytes(operation: &Operation) -> usize {
    const OVERHEAD_PER_TEXT: usize = 64;
    let bytes_of = |text: &str| OVERHEAD_PER_TEXT + text.len();

    let mut bytes = bytes_of(&operation.path) + bytes_of(&operation.summary) + bytes_of(&operation.description);
    bytes += operation.id.as_deref().map_or(0, bytes_of);
    bytes += operation.server.as_deref().map_or(0, bytes_of);
    for media_type in &operation.produces {
        bytes += bytes_of(media_type);
    }
    for parameter in &operation.parameters {
        bytes += bytes_of(&parameter.name) + bytes_of(&parameter.description);
    }
    if let Some(body) = &operation.body {
        bytes += bytes_of(&body.description);
        let files = body.upload.iter().flat_map(|upload| &upload.files);
        for name in body.fields.iter().map(|(name, _)| name).chain(&body.untyped_fields).chain(files) {
            bytes += bytes_of(name);
        }
    }
    bytes
}
