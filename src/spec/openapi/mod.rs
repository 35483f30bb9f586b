//! Swagger 2.0 and OpenAPI 3.0 to 3.2.
//!
//! One reader takes all versions, and accepts each version's keywords in any of them: real specs
//! mix them, and their meanings do not collide.

mod bodies;
mod parameters;
pub mod security;
mod servers;

use std::collections::HashSet;

use http::Method;

use super::flaw::{Flaw, MAX_LOCATED, report_flaws};
use super::json_schema::{Dialect, SchemaIds, SchemaReader};
use super::lenient::{self, strings as texts};
use super::references::Documents;
use super::schema::{SchemaId, Schemas};
use super::{Description, Location, Operation, Options};
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::json::Node;
use crate::text;

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];

/// The keywords that Swagger and OpenAPI add to JSON Schema.
const DIALECT: Dialect = Dialect {
    has_nullable: true,
    // Swagger has no unions, so Kubernetes says it this way.
    has_int_or_string: true,
    has_discriminator: true,
    has_binary_strings: true,
    is_binary_media_type: |media_type| bodies::format_of(media_type) == super::BodyFormat::Bytes,
};

/// What the operations may come to with their references written out, unless the limit for specs is higher.
const MAX_EXPANSION: usize = 128 << 20;

struct Reader<'a, 'o> {
    documents: Documents<'a>,
    options: &'o Options<'o>,
    root: Node<'a>,
    schemas: Schemas,
    schema_ids: SchemaIds<'a>,
    flaws: Vec<Flaw<'a>>,
    skipped: Vec<Flaw<'a>>,
}

pub fn read(
    documents: Documents<'_>,
    options: &Options<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let root = documents.root.tree.root();
    let mut reader = Reader {
        documents,
        options,
        root,
        schemas: Schemas::default(),
        schema_ids: SchemaIds::default(),
        flaws: Vec::new(),
        skipped: Vec::new(),
    };
    let refusal = |reader: &Reader<'_, '_>, flaw: Flaw<'_>| {
        Code::NotASpec.says(flaw.message).at(reader.documents.place(flaw.node))
    };
    let paths = reader.paths().map_err(|flaw| refusal(&reader, flaw))?;
    let server = reader.server(root);
    let operations = reader.operations(paths, server.as_deref())?;
    if let Some(first) = reader.skipped.first().filter(|_| operations.is_empty()) {
        let message = format!("no operation can be served; {}", first.message);
        return Err(refusal(&reader, Flaw::new(first.node, message)));
    }
    let title = root.get("info").map(|info| reader.prose(info, "title")).unwrap_or_default();
    let (credentials, security) = (reader.credentials(), reader.security());
    reader.report(findings);
    Ok(Description {
        title,
        server,
        credentials,
        security,
        operations: super::model::Operations::Http(operations),
        schemas: reader.schemas,
        unreadable: reader.documents.unreadable,
    })
}

impl<'a> Reader<'a, '_> {
    fn paths(&mut self) -> Result<Option<Node<'a>>, Flaw<'a>> {
        let root = self.root;
        let version = root.get("openapi").or_else(|| root.get("swagger"));
        let version = version
            .ok_or_else(|| Flaw::new(root, "this is not an API description: it has no `openapi` or `swagger` key"))?;
        if !matches!(version.text().split('.').next(), Some("2" | "3")) {
            return Err(Flaw::new(version, format!("version {} is not supported", version.raw())));
        }
        match self.documents.member(root, "paths")? {
            Some(paths) if paths.is_object() => Ok(Some(paths)),
            None if root.get("paths").is_none()
                && ["webhooks", "components"].iter().any(|key| root.get(key).is_some()) =>
            {
                Ok(None)
            }
            _ => Err(Flaw::new(
                root.get("paths").unwrap_or(root),
                "the description has no `paths`; is the file complete?",
            )),
        }
    }

    fn operations(&mut self, paths: Option<Node<'a>>, server: Option<&str>) -> Result<Vec<Operation>, Diagnostic> {
        let (mut operations, mut nameless, mut routes) = (Vec::new(), Vec::new(), HashSet::new());
        for (path, written) in paths.into_iter().flat_map(Node::members).filter(|(path, _)| !path.starts_with("x-")) {
            self.check_expansion(written)?;
            let item = match self.documents.follow(written) {
                Ok(item) => item,
                Err(flaw) => {
                    self.skip(&path, &flaw.into());
                    continue;
                }
            };
            // What stands beside a `$ref` adds to its target.
            let beside = written.members().filter(|(key, _)| item.get(key).is_none());
            let usual = item
                .members()
                .chain(beside)
                .filter(|(key, _)| METHODS.iter().any(|method| method.eq_ignore_ascii_case(key)));
            let usual = usual.map(|(key, node)| (key.to_ascii_uppercase().into(), node));
            for (method, node) in usual.chain(item.get("additionalOperations").into_iter().flat_map(Node::members)) {
                match self.operation(&method, &path, item, node) {
                    // `get` and `GET`, or `a` and `/a`: nothing would tell the two tools apart.
                    Ok(operation) if !routes.insert((operation.method.clone(), operation.path.clone())) => {
                        self.skip(
                            &format!("{method} {path}"),
                            &Flaw::new(node, "it repeats an earlier method and path"),
                        );
                    }
                    Ok(mut operation) => {
                        operation.server.take_if(|own| Some(own.as_str()) == server);
                        nameless.extend(operation.id.is_none().then_some(node));
                        self.documents.expansion += weight(&operation);
                        operations.push(operation);
                    }
                    Err(flaw) => self.skip(&format!("{method} {path}"), &flaw),
                }
                self.check_expansion(node)?;
            }
        }
        if let Some(&first) = nameless.first() {
            let how_many = text::count(nameless.len(), "operation");
            self.flaws.insert(
                0,
                Flaw::new(first, format!("no `operationId` on {how_many}; the method and path make the name")),
            );
        }
        Ok(operations)
    }

    /// Each operation holds a copy of what it refers to, schemas apart, so a small file could fill the memory.
    fn check_expansion(&self, reached: Node<'a>) -> Result<(), Diagnostic> {
        let limit = MAX_EXPANSION.max(self.options.max_bytes);
        if self.documents.expansion <= limit {
            return Ok(());
        }
        let message = format!("its references expand the operations beyond {}", text::byte_size(limit));
        Err(Code::SpecTooLarge.says(message).at(self.documents.place(reached)))
    }

    fn operation(
        &mut self,
        method: &str,
        path: &str,
        item: Node<'a>,
        written: Node<'a>,
    ) -> Result<Operation, Flaw<'a>> {
        let node = self.documents.follow(written)?;
        if !node.is_object() {
            return Err(Flaw::new(node, "it is not an object"));
        }
        let method = Method::from_bytes(method.as_bytes()).ok().filter(|method| method != Method::CONNECT);
        let mut operation = Operation {
            id: Some(self.prose(node, "operationId")).filter(|id| !id.is_empty()),
            method: method.ok_or_else(|| Flaw::new(written, "its method cannot be sent"))?,
            path: if path.starts_with('/') { path.into() } else { format!("/{path}") },
            server: self.server(node).or_else(|| self.server(item)),
            summary: self.prose(node, "summary"),
            description: self.prose(node, "description"),
            deprecated: flag(node, "deprecated") == Some(true),
            produces: self.produces(node),
            returns: self.returns(node),
            ..Operation::default()
        };
        if operation.summary.is_empty() && operation.description.is_empty() {
            (operation.summary, operation.description) = (self.prose(item, "summary"), self.prose(item, "description"));
        }
        let declared = self.declared_parameters(item, node)?;
        operation.parameters = self.parameters(&declared, &operation, node)?;
        operation.body = self.body(node, &declared)?;
        Ok(operation)
    }

    fn successes(&mut self, operation: Node<'a>) -> Vec<Node<'a>> {
        let responses =
            self.documents.member(operation, "responses").ok().flatten().into_iter().flat_map(Node::members);
        responses
            .filter(|(status, _)| status.starts_with('2'))
            .filter_map(|(_, response)| self.documents.follow(response).ok())
            .collect()
    }

    fn produces(&mut self, operation: Node<'a>) -> Vec<String> {
        let contents = self.successes(operation).into_iter().filter_map(|response| response.get("content"));
        let mut types = texts(operation.get("produces").or_else(|| self.root.get("produces")));
        types.extend(contents.flat_map(Node::members).map(|(media_type, _)| media_type.into_owned()));
        types
    }

    /// No call depends on it, so its flaws are not worth a warning.
    fn returns(&mut self, operation: Node<'a>) -> Option<SchemaId> {
        let schema_of = |response: Node<'a>| {
            let media = response
                .get("content")
                .into_iter()
                .flat_map(Node::members)
                .min_by_key(|(media_type, _)| !media_type.contains("json"));
            media.map_or(response, |(_, media)| media).get("schema")
        };
        let (schema, flaws) = (self.successes(operation).into_iter().find_map(schema_of)?, self.flaws.len());
        let id = self.root_schema(Some(schema)).ok();
        self.flaws.truncate(flaws);
        id
    }

    fn credentials(&mut self) -> Vec<(Location, String)> {
        let components = self.documents.member(self.root, "components").ok().flatten();
        let schemes = self.documents.member(components.unwrap_or(self.root), "securitySchemes").ok().flatten();
        let schemes = schemes.into_iter().chain(self.root.get("securityDefinitions")).flat_map(Node::members);
        let key_of = |(_, scheme)| {
            let scheme = self.documents.follow(scheme).ok()?;
            Some((parameters::location(&scheme.get_str("in")?)?, scheme.get_str("name")?.into_owned()))
        };
        schemes.filter_map(key_of).collect()
    }

    /// The text under `key`, with the line ends of any system made the same.
    fn prose(&mut self, node: Node<'a>, key: &str) -> String {
        self.documents.prose(node, key)
    }

    /// Reads the schema of a parameter or body. If it cannot be read, the operation is not served.
    fn root_schema(&mut self, node: Option<Node<'a>>) -> Result<SchemaId, Flaw<'a>> {
        let Some(node) = node else { return Ok(SchemaId::ANY) };
        let mut reader = SchemaReader {
            dialect: DIALECT,
            documents: &mut self.documents,
            ids: &mut self.schema_ids,
            schemas: &mut self.schemas,
            flaws: &mut self.flaws,
        };
        Ok(reader.read(node)?)
    }

    fn skip(&mut self, what: &str, flaw: &Flaw<'a>) {
        self.skipped.push(Flaw::new(flaw.node, format!("{what} is not served: {}", flaw.message)));
    }

    fn report(&self, findings: &mut Vec<Diagnostic>) {
        let file = || Place::file(&self.documents.root.name);
        findings.extend(self.skipped.iter().enumerate().map(|(n, flaw)| {
            Code::OperationSkipped.says(&flaw.message).at(if n < MAX_LOCATED {
                self.documents.place(flaw.node)
            } else {
                file()
            })
        }));
        report_flaws(&self.documents, &self.flaws, findings);
    }
}

/// Roughly the bytes that an operation takes, here and as a tool.
fn weight(operation: &Operation) -> usize {
    const PER_TEXT: usize = 64;
    let Operation { id, path, server, summary, description, parameters, body, produces, .. } = operation;
    let own = [path, summary, description].into_iter().chain(id).chain(server).chain(produces);
    let of_parameters = parameters.iter().flat_map(|parameter| [&parameter.name, &parameter.description]);
    let of_body = body.iter().flat_map(|body| body.fields.iter().map(|(name, _)| name).chain([&body.description]));
    own.chain(of_parameters).chain(of_body).map(|text| PER_TEXT + text.len()).sum()
}

/// A boolean, also when it is quoted or spelled as in YAML 1.1.
fn flag(node: Node<'_>, key: &str) -> Option<bool> {
    lenient::boolean(node.get(key)?)
}
