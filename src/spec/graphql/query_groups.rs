//! Finds the queries that a schema puts into groups, as in `query { reports { sales(year: 2026) } }`.
//!
//! No schema marks a group. It is an object without an `id` that only one field leads to, and its name and its
//! fields tell whether it is only a namespace or also has data of its own.

use std::collections::HashMap;

use super::graph::{Field, Graph, Group, TypeId, TypeKind};
use crate::text;

/// Groups are looked for this many levels below the root.
const MAX_DEPTH: usize = 4;
/// Every query in a group repeats the group's arguments, so a field that takes more than this is no group.
const MAX_ARGUMENTS: usize = 8;
/// A type whose name ends in one of these is a namespace, if any of its fields takes arguments.
const NAMESPACE_WORDS: [&str; 4] = ["api", "namespace", "ops", "query"];

/// A field that is a query, with the way to it from the root.
pub struct QueryField {
    pub groups: Vec<Group>,
    pub owner: TypeId,
    pub field: Field,
}

/// What the type of a field is to the queries below it.
#[derive(PartialEq)]
enum Role {
    /// Each of its fields is a query, and it is none itself.
    Namespace,
    /// It is a result. Those of its fields that require arguments are queries too, as no selection can give them any.
    ResultWithQueries,
    Result,
}

/// Returns every query at or below `root`, and makes a root of each namespace.
pub fn find_queries(graph: &mut Graph, root: TypeId) -> Vec<QueryField> {
    let mut search = Search { graph, uses: count_uses(graph), queries: Vec::new(), namespaces: Vec::new() };
    search.visit(root, &Role::Namespace, &[]);
    let Search { queries, namespaces, .. } = search;
    for namespace in namespaces {
        graph[namespace].is_root = true;
    }
    queries
}

struct Search<'g> {
    graph: &'g Graph,
    uses: HashMap<TypeId, usize>,
    queries: Vec<QueryField>,
    namespaces: Vec<TypeId>,
}

impl Search<'_> {
    fn visit(&mut self, owner: TypeId, owner_role: &Role, groups: &[Group]) {
        let graph = self.graph;
        for field in &graph[owner].fields {
            let role = self.role_of(field, groups);
            let is_query = *owner_role == Role::Namespace || !graph.is_selectable(field);
            if role == Role::Namespace {
                self.namespaces.push(field.type_id);
            } else if is_query {
                self.queries.push(QueryField { groups: groups.to_vec(), owner, field: field.clone() });
            }
            if role != Role::Result {
                let inner_groups = [groups, &[Group { owner, field: field.clone().into() }]].concat();
                self.visit(field.type_id, &role, &inner_groups);
            }
        }
    }

    fn role_of(&self, field: &Field, groups: &[Group]) -> Role {
        if groups.len() == MAX_DEPTH || !self.may_be_group(field) || self.repeats_argument(field, groups) {
            return Role::Result;
        }
        let inner_fields = &self.graph[field.type_id].fields;
        let takes_arguments = |inner: &Field| !inner.arguments.is_empty();
        let is_named_namespace = match &text::words(self.graph.name(field.type_id))[..] {
            [.., last] if last == "queries" => true,
            [_, .., last] => NAMESPACE_WORDS.contains(&last.as_str()) && inner_fields.iter().any(takes_arguments),
            _ => false,
        };
        if is_named_namespace {
            return Role::Namespace;
        }
        // With arguments and no such name, the field looks a thing up.
        if takes_arguments(field) {
            return Role::Result;
        }
        if inner_fields.iter().all(takes_arguments) { Role::Namespace } else { Role::ResultWithQueries }
    }

    fn may_be_group(&self, field: &Field) -> bool {
        let named = &self.graph[field.type_id];
        named.kind == TypeKind::Object
            && !named.is_root
            && !named.fields.is_empty()
            && !field.is_list()
            && field.arguments.len() <= MAX_ARGUMENTS
            && self.uses[&field.type_id] == 1
            && named.field("id").is_none()
            && !self.graph.is_connection(field.type_id)
    }

    /// A tool's arguments are those of all the fields on its way, and `bind` knows each only by its name.
    fn repeats_argument(&self, field: &Field, groups: &[Group]) -> bool {
        let on_the_way = groups.iter().map(|group| &*group.field).chain([field]);
        let inner_fields = &self.graph[field.type_id].fields;
        let mut outer_arguments = on_the_way.flat_map(|outer| &outer.arguments);
        outer_arguments.any(|argument| inner_fields.iter().any(|inner| inner.takes(&argument.name)))
    }
}

/// Counts the fields, unions and interfaces that lead to each type.
fn count_uses(graph: &Graph) -> HashMap<TypeId, usize> {
    let mut uses = HashMap::new();
    for id in graph.ids() {
        let of_fields = graph[id].fields.iter().map(|field| field.type_id);
        for used in of_fields.chain(graph[id].members.iter().copied()) {
            *uses.entry(used).or_default() += 1;
        }
    }
    uses
}
