//! A GraphQL schema as config leaves it. What is hidden is taken out of the graph, so no edge leads to it.

use std::collections::HashSet;

use crate::config::{ApiConfig, Source};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::graphql::{Document, Entry, Graph, TypeId, TypeKind, built_in};
use crate::spec::schema::{Rule, Schemas, Types};
use crate::text;
use crate::tool::policy;

type Coordinates = HashSet<(TypeId, Box<str>)>;

pub struct View {
    pub graph: Graph,
    pub max_depth: usize,
    pub max_fields: usize,
    pub page_size: usize,
    excluded: Coordinates,
    sensitive: Coordinates,
}

/// Whether an entry of `exclude` names fields, as `Type.field`, and not tools.
pub fn is_coordinate(pattern: &str) -> bool {
    pattern.contains('.')
}

impl View {
    pub fn new(
        graph: Graph,
        schemas: &mut Schemas,
        config: &ApiConfig,
        source: &Source,
        findings: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut report = |finding, key: &[&str]| findings.push(source.locate(finding, key));
        let mut matching = |patterns: &[String], key: &[&str], is_meant: fn(&str) -> bool| {
            let mut all = Coordinates::new();
            for (n, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| is_meant(pattern)) {
                match fields_matching(&graph, pattern) {
                    Ok(fields) => all.extend(fields),
                    Err(finding) => report(finding, &[key, &[&n.to_string()]].concat()),
                }
            }
            with_implementations(&graph, all)
        };
        let mut excluded = matching(&config.exclude, &["exclude"], is_coordinate);
        let allowed = matching(&config.graphql.allow, &["graphql", "allow"], |_| true);
        add_interfaces(&graph, &mut excluded);
        for (name, kind) in &config.graphql.scalars {
            let is_custom = |id: &TypeId| graph[*id].kind == TypeKind::Scalar && built_in(graph.name(*id)).is_none();
            match graph.find(name).filter(is_custom) {
                Some(id) => {
                    schemas[graph[id].schema].rules = Types::named(kind.into()).map(Rule::Type).into_iter().collect()
                }
                None => {
                    let finding = Code::BadValue.says(format!("the schema has no custom scalar `{name}`"));
                    let known = graph.ids().filter(is_custom).map(|id| graph.name(id));
                    report(finding.suggest(name, known), &["graphql", "scalars", name]);
                }
            }
        }
        // A root field is a tool, which is held back by its name.
        let results = graph.ids().filter(|id| !graph[*id].is_input_object() && !graph[*id].is_root);
        let sensitive = results
            .flat_map(|id| {
                graph[id]
                    .fields
                    .iter()
                    .filter(|field| is_sensitive(&field.name))
                    .map(move |field| (id, field.name.clone()))
            })
            .filter(|field| !allowed.contains(field))
            .collect();
        let limits = &config.graphql;
        let (max_depth, max_fields, page_size) =
            (limits.max_depth.get().into(), limits.max_fields.get().into(), limits.page_size.get().into());
        let mut view = Self { graph, max_depth, max_fields, page_size, excluded, sensitive };
        view.hide(schemas);
        view
    }

    /// Through a field that leads back to a root, one tool could do the work of all, without their rules.
    fn hide(&mut self, schemas: &mut Schemas) {
        let roots: Vec<_> = self.graph.ids().filter(|id| self.graph[*id].is_root).collect();
        let hidden: HashSet<_> = self.excluded.iter().chain(&self.sensitive).map(|(id, name)| (*id, &**name)).collect();
        for id in self.graph.ids() {
            let named = &mut self.graph[id];
            named.members.retain(|member| !roots.contains(member));
            let before = named.fields.len();
            named
                .fields
                .retain(|field| !named.is_root && !roots.contains(&field.of) && !hidden.contains(&(id, &field.name)));
            for rule in schemas[named.schema].rules.iter_mut().filter(|_| named.fields.len() < before) {
                if let Rule::Object(object) = rule {
                    object.properties =
                        object.properties.iter().filter(|(name, _)| named.field(name).is_some()).cloned().collect();
                    object.required =
                        object.required.iter().filter(|name| named.field(name).is_some()).cloned().collect();
                }
            }
        }
    }

    pub fn hidden_fields(&self) -> impl Iterator<Item = String> {
        self.excluded.union(&self.sensitive).map(|(owner, name)| format!("{}.{name}", self.graph.name(*owner)))
    }

    /// The excluded field that the operation selects, if there is one.
    pub fn excluded_field(&self, entry: &Entry) -> Option<String> {
        let uses = match &entry.document {
            Document::OfField { root, name, .. } => &[(*root, name.clone())][..],
            Document::Written { uses, .. } => uses,
        };
        let (owner, name) = uses.iter().find(|field| self.excluded.contains(field))?;
        Some(format!("{}.{name}", self.graph.name(*owner)))
    }

    /// The words of what a written operation does, which count towards its risk as those of its name do.
    pub fn telling_words(&self, entry: &Entry) -> Vec<String> {
        let Document::Written { uses, .. } = &entry.document else { return Vec::new() };
        let telling = uses.iter().filter(|field| self.graph[field.0].is_root || self.sensitive.contains(field));
        telling.flat_map(|(_, name)| text::words(name)).collect()
    }

    pub fn leads_to_root(&self, entry: &Entry) -> bool {
        matches!(entry.document, Document::OfField { returns, .. } if self.graph[returns].is_root)
    }
}

/// A token that only marks a page is no secret.
fn is_sensitive(field: &str) -> bool {
    !matches!(field, "nextToken" | "nextPageToken") && policy::sensitive_among(&text::words(field)).is_some()
}

fn fields_matching(graph: &Graph, pattern: &str) -> Result<Vec<(TypeId, Box<str>)>, Diagnostic> {
    let (owner, name) = pattern.split_once('.').unwrap_or((pattern, ""));
    let owners = || graph.ids().filter(|id| text::matches_glob(owner, graph.name(*id)));
    let fields = || owners().flat_map(|id| graph[id].fields.iter().map(move |field| (id, &field.name)));
    let found = fields().filter(|(_, field)| text::matches_glob(name, field)).map(|(id, field)| (id, field.clone()));
    Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty()).ok_or_else(|| {
        let finding = Code::RuleUnmatched.says(format!("the schema has no field `{pattern}`"));
        let finding = finding.remedy("write it as `Type.field`, with the names that the schema has");
        let finding = match owners().next() {
            Some(_) => finding.suggest(name, fields().map(|(_, field)| &**field)),
            None => finding.suggest(owner, graph.ids().map(|id| graph.name(id))),
        };
        if pattern.contains('*') { finding.as_warning() } else { finding }
    })
}

/// What is said of an interface's field holds for that field of each type that implements it.
fn with_implementations(graph: &Graph, fields: Coordinates) -> Coordinates {
    let with_members = |(id, name): (TypeId, Box<str>)| {
        graph[id].members.iter().copied().chain([id]).map(move |owner| (owner, name.clone()))
    };
    fields.into_iter().flat_map(with_members).collect()
}

/// An interface would give the excluded field of a type that implements it.
fn add_interfaces(graph: &Graph, excluded: &mut Coordinates) {
    for id in graph.ids().filter(|id| graph[*id].kind == TypeKind::Interface) {
        for field in &graph[id].fields {
            if graph[id].members.iter().any(|member| excluded.contains(&(*member, field.name.clone()))) {
                excluded.insert((id, field.name.clone()));
            }
        }
    }
}
