//! A GraphQL schema as config leaves it. What is hidden is taken out of the graph, so no edge leads to it.

use std::collections::HashSet;

use crate::config::{ApiConfig, Binding, Source};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::graphql::{Document, Field, Graph, GraphqlOperation, TypeId, TypeKind, built_in};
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
    /// Nested fields with an argument that is bound to a claim, which a selection would leave out.
    unbound: Coordinates,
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
        let is_claimed = |argument: &Field| matches!(config.bind.get(&*argument.name), Some(Binding::Claim { .. }));
        let mut hold_back = |reason, is_meant: &dyn Fn(&Field) -> bool| {
            let mut fields = result_fields(&graph, is_meant);
            fields.retain(|field| !allowed.contains(field) && !excluded.contains(field));
            held_back(&graph, &fields, reason).into_iter().for_each(|finding| report(finding, &["spec"]));
            fields
        };
        let sensitive = hold_back("for a sensitive word", &|field| is_sensitive(&field.name));
        let unbound = hold_back("for taking an argument that is bound to a claim", &|field| {
            graph.is_selectable(field) && field.arguments.iter().any(is_claimed)
        });
        let limits = &config.graphql;
        let (max_depth, max_fields, page_size) =
            (limits.max_depth.get().into(), limits.max_fields.get().into(), limits.page_size.get().into());
        let mut view = Self { graph, max_depth, max_fields, page_size, excluded, sensitive, unbound };
        view.hide(schemas);
        view
    }

    /// Through a field that leads back to a root, one tool could do the work of all, without their rules.
    fn hide(&mut self, schemas: &mut Schemas) {
        let roots: Vec<_> = self.graph.ids().filter(|id| self.graph[*id].is_root).collect();
        let hidden: Coordinates = self.hidden().cloned().collect();
        let is_hidden = |id, field: &Field| hidden.contains(&(id, field.name.clone()));
        for id in self.graph.ids() {
            let named = &mut self.graph[id];
            named.members.retain(|member| !roots.contains(member));
            let before = named.fields.len();
            named.fields.retain(|field| !named.is_root && !roots.contains(&field.of) && !is_hidden(id, field));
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
        HashSet::<_>::from_iter(self.hidden()).into_iter().map(|field| coordinate(&self.graph, field))
    }

    fn hidden(&self) -> impl Iterator<Item = &(TypeId, Box<str>)> {
        self.excluded.iter().chain(&self.sensitive).chain(&self.unbound)
    }

    /// The excluded field that the operation selects, if there is one.
    pub fn excluded_field(&self, operation: &GraphqlOperation) -> Option<String> {
        let uses = match &operation.document {
            Document::OfField { root, name, .. } => &[(*root, name.clone())][..],
            Document::Written { uses, .. } => uses,
        };
        uses.iter().find(|field| self.excluded.contains(field)).map(|field| coordinate(&self.graph, field))
    }

    /// The words of what a written operation does, which count towards its risk as those of its name do.
    pub fn telling_words(&self, operation: &GraphqlOperation) -> Vec<String> {
        let Document::Written { uses, .. } = &operation.document else { return Vec::new() };
        let telling = uses.iter().filter(|field| self.graph[field.0].is_root || self.sensitive.contains(field));
        telling.flat_map(|(_, name)| text::words(name)).collect()
    }

    pub fn leads_to_root(&self, operation: &GraphqlOperation) -> bool {
        matches!(operation.document, Document::OfField { returns, .. } if self.graph[returns].is_root)
    }
}

fn coordinate(graph: &Graph, (owner, name): &(TypeId, Box<str>)) -> String {
    format!("{}.{name}", graph.name(*owner))
}

/// A root field is not among them: it is a tool, and is held back as one.
fn result_fields(graph: &Graph, is_meant: impl Fn(&Field) -> bool) -> Coordinates {
    let owners = graph.ids().filter(|id| !graph[*id].is_input_object() && !graph[*id].is_root);
    let fields = owners.flat_map(|id| graph[id].fields.iter().map(move |field| (id, field)));
    fields.filter(|(_, field)| is_meant(field)).map(|(id, field)| (id, field.name.clone())).collect()
}

fn held_back(graph: &Graph, fields: &Coordinates, reason: &str) -> Option<Diagnostic> {
    let mut names: Vec<_> = fields.iter().map(|field| coordinate(graph, field)).collect();
    names.sort_unstable();
    let (count, listed) = (text::count(names.len(), "field"), names.join(", "));
    let finding = Code::HeldBack.says(format!("{count} held back {reason}: {}", text::shorten(&listed, 2000)));
    (!names.is_empty()).then(|| finding.remedy("to let agents select one, name it in `graphql.allow`"))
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
