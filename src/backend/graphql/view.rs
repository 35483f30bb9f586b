//! A GraphQL schema as config leaves it. What is hidden is taken out of the graph, so no selection can reach it.

use std::collections::{BTreeSet, HashSet};

use super::barred::TypeQueries;
use super::filters::{self, HiddenFilters};
use crate::config::{ApiConfig, Binding};
use crate::diagnostic::{Code, Diagnostic};
use crate::spec::graphql::{
    Coordinate, Coordinates, Field, Graph, GraphqlOperation, NamedType, OperationText, TypeId, TypeKind, built_in,
};
use crate::spec::schema::{Rule, Schemas, Types};
use crate::text;
use crate::tool::{Reporter, is_about_next_page, policy};

/// The part of a schema that agents can reach, and the limits on what they select.
pub struct View {
    pub graph: Graph,
    pub max_depth: usize,
    pub max_fields: usize,
    pub page_size: usize,
    /// Unions and interfaces give these types, whatever becomes of the queries for them.
    pub allowed_types: HashSet<TypeId>,
    excluded: Coordinates,
    sensitive: Coordinates,
    /// These nested fields take an argument that the API pins, which a selection would leave out.
    unbound: Coordinates,
    filters: HiddenFilters,
}

/// Returns whether an entry of `exclude` names fields, as `Type.field`, and not tools.
pub fn is_coordinate(pattern: &str) -> bool {
    pattern.contains('.')
}

impl View {
    pub fn new(
        graph: Graph,
        operations: &[GraphqlOperation],
        schemas: &mut Schemas,
        config: &ApiConfig,
        reporter: &mut Reporter<'_>,
    ) -> Self {
        let exclusions = config.exclude.iter().enumerate().filter(|(_, pattern)| is_coordinate(pattern));
        let mut excluded = fields_named_by(&graph, exclusions, &["exclude"], reporter);
        let allowances = config.graphql.allow.iter().enumerate().filter(|(_, pattern)| is_coordinate(pattern));
        let allowed = fields_named_by(&graph, allowances, &["graphql", "allow"], reporter);
        let allowed_types = allowed_types(&graph, config, reporter);
        exclude_through_interfaces(&graph, &mut excluded);
        set_scalar_types(&graph, schemas, config, reporter);

        let is_undecided = |field: &Coordinate| !allowed.contains(field) && !excluded.contains(field);
        // A field such as `nextToken` has a sensitive word, but only marks a place in a list.
        let is_sensitive = |field: &Field| policy::is_sensitive_field(&field.name) && !is_about_next_page(&field.name);
        let mut sensitive = result_fields(&graph, is_sensitive);
        sensitive.retain(is_undecided);
        report_held_back(&graph, &sensitive, "for a sensitive word", reporter);

        let unbound = fields_that_escape_pins(&graph, config, is_undecided, reporter);

        let mut filters = filters::find(&graph, operations, &(&excluded | &sensitive), schemas);
        // A bound field is not the agent's to give, and must still be set.
        filters.input_fields.retain(|field| is_undecided(field) && !is_bound_anywhere(&field.1, config));
        report_held_back(&graph, &filters.input_fields, "for filtering by a hidden field", reporter);

        let mut view = Self {
            graph,
            max_depth: config.graphql.max_depth.get().into(),
            max_fields: config.graphql.max_fields.get().into(),
            page_size: config.graphql.page_size.get().into(),
            allowed_types,
            excluded,
            sensitive,
            unbound,
            filters,
        };
        view.remove_hidden_fields(schemas);
        view
    }

    pub fn hidden_fields(&self) -> BTreeSet<String> {
        self.hidden().map(|field| written(&self.graph, field)).collect()
    }

    /// Returns an excluded field that the operation is or selects, if there is one.
    pub fn excluded_field(&self, operation: &GraphqlOperation) -> Option<String> {
        let field = used_fields(operation).into_iter().find(|field| self.excluded.contains(field))?;
        Some(written(&self.graph, &field))
    }

    /// Returns the names of the root fields that a written operation selects.
    pub fn selected_root_fields<'o>(&self, operation: &'o GraphqlOperation) -> Vec<&'o str> {
        let OperationText::Written { uses, .. } = &operation.document else { return Vec::new() };
        uses.iter().filter(|(owner, _)| self.graph[*owner].is_root).map(|(_, name)| &**name).collect()
    }

    /// Returns a sensitive field that the operation selects or passes through, if there is one.
    pub fn selected_sensitive_field(&self, operation: &GraphqlOperation) -> Option<String> {
        let field = used_fields(operation).into_iter().find(|field| self.sensitive.contains(field))?;
        Some(written(&self.graph, &field))
    }

    /// Returns whether an argument of a query filters its result by a hidden field.
    pub fn is_hidden_filter(&self, operation: &GraphqlOperation, argument: &Field) -> bool {
        let OperationText::OfField { returns, .. } = operation.document else { return false };
        !operation.is_mutation
            && !argument.is_required()
            && self.filters.arguments.contains(&(returns, argument.name.clone()))
    }

    pub fn leads_to_root(&self, operation: &GraphqlOperation) -> bool {
        matches!(operation.document, OperationText::OfField { returns, .. } if self.graph[returns].is_root)
    }

    /// Reports the types that no query is served for, and leaves restricted ones out of what the docs say of unions.
    pub fn note_barred_types(&self, queries: &TypeQueries, schemas: &mut Schemas, reporter: &mut Reporter<'_>) {
        let graph = &self.graph;
        let restricted: HashSet<_> = queries.restricted().into_iter().collect();
        for id in graph.ids().filter(|id| graph[*id].kind == TypeKind::Union) {
            let shown = graph[id].members.iter().filter(|member| !restricted.contains(member));
            schemas[graph[id].schema].rules = [Rule::AnyOf(shown.map(|member| graph[*member].schema).collect())].into();
        }
        let mut names: Vec<_> = queries.unserved().into_iter().map(|id| graph.name(id)).collect();
        if names.is_empty() {
            return;
        }
        names.sort_unstable();
        let count = text::count(names.len(), "type");
        let list = names.join(", ");
        let list = text::shorten(&list, 2000);
        let message = format!(
            "{count} held back in unions and interfaces, for having no query that is served without rules: {list}"
        );
        let remedy = "enable a query that returns the type, or name the type in `graphql.allow`";
        reporter.report(Code::HeldBack.says(message).remedy(remedy), &["graphql", "allow"]);
    }

    fn hidden(&self) -> impl Iterator<Item = &Coordinate> {
        self.excluded.iter().chain(&self.sensitive).chain(&self.unbound).chain(&self.filters.input_fields)
    }

    /// Fields that lead back to a root go too. Through one, a tool could do the work of all, without their rules.
    fn remove_hidden_fields(&mut self, schemas: &mut Schemas) {
        let roots: Vec<_> = self.graph.ids().filter(|id| self.graph[*id].is_root).collect();
        let hidden: Coordinates = self.hidden().cloned().collect();
        for id in self.graph.ids() {
            let named = &mut self.graph[id];
            let field_count = named.fields.len();
            named.members.retain(|member| !roots.contains(member));
            if named.is_root {
                named.fields.clear();
            }
            named.fields.retain(|field| !roots.contains(&field.type_id) && !hidden.contains(&(id, field.name.clone())));
            if named.fields.len() < field_count {
                remove_lost_properties(named, schemas);
            }
        }
    }
}

fn is_bound_anywhere(name: &str, config: &ApiConfig) -> bool {
    config.bind.contains_key(name) || config.tools.values().any(|rule| rule.bind.contains_key(name))
}

/// Returns the fields that every call of the operation selects.
fn used_fields(operation: &GraphqlOperation) -> Vec<Coordinate> {
    match &operation.document {
        OperationText::OfField { groups, owner, name, .. } => {
            let of_groups = groups.iter().map(|group| (group.owner, group.field.name.clone()));
            of_groups.chain([(*owner, name.clone())]).collect()
        }
        OperationText::Written { uses, .. } => uses.clone(),
    }
}

/// Makes a type's schema show only the fields that the type still has.
fn remove_lost_properties(named: &NamedType, schemas: &mut Schemas) {
    let is_kept = |name: &str| named.field(name).is_some();
    for rule in &mut schemas[named.schema].rules {
        if let Rule::Object(object) = rule {
            object.properties = object.properties.iter().filter(|(name, _)| is_kept(name)).cloned().collect();
            object.required = object.required.iter().filter(|name| is_kept(name)).cloned().collect();
        }
    }
}

/// Gives each custom scalar that `graphql.scalars` names the type that it says.
fn set_scalar_types(graph: &Graph, schemas: &mut Schemas, config: &ApiConfig, reporter: &mut Reporter<'_>) {
    let is_custom = |id: &TypeId| graph[*id].kind == TypeKind::Scalar && built_in(graph.name(*id)).is_none();
    for (name, kind) in &config.graphql.scalars {
        let Some(id) = graph.find(name).filter(is_custom) else {
            let finding = Code::BadValue.says(format!("the schema has no custom scalar `{name}`"));
            let known = graph.ids().filter(is_custom).map(|id| graph.name(id));
            reporter.report(finding.suggest(name, known), &["graphql", "scalars", name]);
            continue;
        };
        schemas[graph[id].schema].rules = match Types::named(kind.into()) {
            Some(types) => [Rule::Type(types)].into(),
            None => [].into(),
        };
    }
}

/// Returns the types that `graphql.allow` names without a field.
fn allowed_types(graph: &Graph, config: &ApiConfig, reporter: &mut Reporter<'_>) -> HashSet<TypeId> {
    let mut types = HashSet::new();
    for (index, pattern) in config.graphql.allow.iter().enumerate().filter(|(_, pattern)| !is_coordinate(pattern)) {
        let matching: Vec<_> = graph.ids().filter(|id| text::matches_glob(pattern, graph.name(*id))).collect();
        if matching.is_empty() {
            let finding = Code::RuleUnmatched.says(format!("the schema has no type `{pattern}`"));
            let finding = finding.remedy("write it as `Type` or `Type.field`, with the names that the schema has");
            let known = graph.ids().map(|id| graph.name(id));
            reporter.report(finding.suggest(pattern, known), &["graphql", "allow", &index.to_string()]);
        }
        types.extend(matching);
    }
    types
}

/// Returns the fields that the patterns of one config list match. Each pattern comes with its index in that list.
fn fields_named_by<'p>(
    graph: &Graph,
    patterns: impl Iterator<Item = (usize, &'p String)>,
    key: &[&str],
    reporter: &mut Reporter<'_>,
) -> Coordinates {
    let mut fields = Coordinates::new();
    for (index, pattern) in patterns {
        match fields_matching(graph, pattern) {
            Ok(matching) => {
                for (owner, name) in matching {
                    // What is said of an interface's field holds for that field of each type that implements it.
                    fields.extend(graph[owner].members.iter().map(|member| (*member, name.clone())));
                    fields.insert((owner, name));
                }
            }
            Err(finding) => reporter.report(finding, &[key, &[&index.to_string()]].concat()),
        }
    }
    fields
}

fn fields_matching(graph: &Graph, pattern: &str) -> Result<Vec<Coordinate>, Diagnostic> {
    let (type_pattern, field_pattern) = pattern.split_once('.').unwrap_or((pattern, ""));
    let owners: Vec<_> = graph.ids().filter(|id| text::matches_glob(type_pattern, graph.name(*id))).collect();
    let mut found = Vec::new();
    for &owner in &owners {
        for field in &graph[owner].fields {
            if text::matches_glob(field_pattern, &field.name) {
                found.push((owner, field.name.clone()));
            }
        }
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let finding = Code::RuleUnmatched.says(format!("the schema has no field `{pattern}`"));
    let finding = finding.remedy("write it as `Type.field`, with the names that the schema has");
    let finding = if owners.is_empty() {
        finding.suggest(type_pattern, graph.ids().map(|id| graph.name(id)))
    } else {
        finding.suggest(field_pattern, owners.iter().flat_map(|id| &graph[*id].fields).map(|field| &*field.name))
    };
    Err(if pattern.contains('*') { finding.as_warning() } else { finding })
}

/// An interface would give the excluded field of a type that implements it, so that field of it is excluded too.
fn exclude_through_interfaces(graph: &Graph, excluded: &mut Coordinates) {
    for id in graph.ids().filter(|id| graph[*id].kind == TypeKind::Interface) {
        for field in &graph[id].fields {
            if graph[id].members.iter().any(|member| excluded.contains(&(*member, field.name.clone()))) {
                excluded.insert((id, field.name.clone()));
            }
        }
    }
}

/// Returns the matching fields of results. A root field is not among them: it is a tool, and is held back as one.
fn result_fields(graph: &Graph, is_match: impl Fn(&Field) -> bool) -> Coordinates {
    let mut fields = Coordinates::new();
    for id in graph.ids().filter(|id| !graph[*id].is_input_object() && !graph[*id].is_root) {
        for field in graph[id].fields.iter().filter(|field| is_match(field)) {
            fields.insert((id, field.name.clone()));
        }
    }
    fields
}

/// Returns and reports the nested fields that a selection would leave without their pinned argument.
fn fields_that_escape_pins(
    graph: &Graph,
    config: &ApiConfig,
    is_undecided: impl Fn(&Coordinate) -> bool,
    reporter: &mut Reporter<'_>,
) -> Coordinates {
    let mut all = Coordinates::new();
    for (name, binding) in config.pins() {
        let takes_pin = |field: &Field| field.takes(name);
        let mut fields = result_fields(graph, |field| takes_pin(field) && graph.is_selectable(field));
        fields.retain(&is_undecided);
        let reason = match binding {
            Binding::Claim { .. } => format!("for taking `{name}`, which is bound to a claim"),
            Binding::Value(_) => format!("for taking `{name}`, which `bind` pins"),
        };
        report_held_back(graph, &fields, &reason, reporter);
        all.extend(fields);
    }
    all
}

fn report_held_back(graph: &Graph, fields: &Coordinates, reason: &str, reporter: &mut Reporter<'_>) {
    if fields.is_empty() {
        return;
    }
    let mut names: Vec<_> = fields.iter().map(|field| written(graph, field)).collect();
    names.sort_unstable();
    let count = text::count(names.len(), "field");
    let finding =
        Code::HeldBack.says(format!("{count} held back {reason}: {}", text::shorten(&names.join(", "), 2000)));
    reporter.report(finding.remedy("to let agents use one, name it in `graphql.allow`"), &["spec"]);
}

fn written(graph: &Graph, (owner, name): &Coordinate) -> String {
    format!("{}.{name}", graph.name(*owner))
}
