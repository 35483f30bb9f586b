//! Keeps a type out of unions and interfaces unless the caller may run a query for it.
//!
//! Without this, `node` or `search` would do the work of a tool that is excluded, held back or limited to a role.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use crate::spec::graphql::{Field, Graph, TypeId, TypeKind};
use crate::text;
use crate::tool::{AccessRule, Claims};

/// Root fields of these names find objects of any kind, and so are the tools of no type.
const GENERIC_LOOKUPS: [&str; 4] = ["node", "nodes", "resource", "_entities"];

/// A field of the query root, with what config makes of it.
pub struct RootQuery {
    pub name: Box<str>,
    pub returns: TypeId,
    /// This is set if the field is served as a tool that no rule covers.
    pub access_rule: Option<AccessRule>,
    /// The tool has roles, scopes or rules of its own.
    pub has_own_access: bool,
    /// Config turns it off by name, or it is sensitive. Any other tool that is not served may just not be needed.
    pub is_forbidden: bool,
}

/// The queries for each type that a union or an interface stands for. A type that has none is open to all.
#[derive(Default)]
pub struct TypeQueries(HashMap<TypeId, Vec<Arc<RootQuery>>>);

/// The types that one tool must keep from some or all of its callers.
pub struct Barriers {
    queries: Arc<TypeQueries>,
    access_rule: AccessRule,
    returns: TypeId,
    is_mutation: bool,
    for_anyone: OnceLock<BarredTypes>,
}

/// The types that one selection leaves out.
#[derive(Clone, Default)]
pub struct BarredTypes {
    types: HashSet<TypeId>,
    /// The plain fields of these types may give a barred one, because they are the tool's own result. Behind a union
    /// or an interface no field does, or a caller could start from any object that refers to a barred one.
    own_types: Arc<HashSet<TypeId>>,
}

impl TypeQueries {
    /// `allowed` are the types that config opens whatever becomes of their queries.
    pub fn new(graph: &Graph, queries: Vec<RootQuery>, allowed: &HashSet<TypeId>) -> Self {
        let mut own = HashMap::<_, Vec<_>>::new();
        let mut shared = HashMap::<_, Vec<_>>::new();
        for query in queries.into_iter().map(Arc::new) {
            for item in item_types(graph, query.returns) {
                own.entry(item).or_default().push(query.clone());
                if is_generic(&query.name) {
                    continue;
                }
                for &member in &graph[item].members {
                    // `PayrollResult` is a `Payroll` or an error.
                    let is_about_member =
                        graph[item].kind == TypeKind::Union && graph.name(item).starts_with(graph.name(member));
                    let list = if is_about_member { &mut own } else { &mut shared };
                    list.entry(member).or_default().push(query.clone());
                }
            }
        }
        // A query that gives one of several types counts only for those that have no query of their own.
        let mut by_type = shared;
        by_type.extend(own);
        let members: HashSet<_> = graph.ids().flat_map(|id| graph[id].members.iter().copied()).collect();
        by_type.retain(|id, _| members.contains(id) && !allowed.contains(id));
        Self(by_type)
    }

    /// Returns the types for which no query is served.
    pub fn unserved(&self) -> Vec<TypeId> {
        self.types_where_all(|query| query.access_rule.is_none())
    }

    /// Returns the types for which no query is served to all who may read the API.
    pub fn restricted(&self) -> Vec<TypeId> {
        self.types_where_all(|query| query.access_rule.is_none() || query.has_own_access)
    }

    fn types_where_all(&self, holds: impl Fn(&RootQuery) -> bool) -> Vec<TypeId> {
        let mut types = Vec::new();
        for (id, queries) in &self.0 {
            if queries.iter().all(|query| holds(query)) {
                types.push(*id);
            }
        }
        types
    }
}

impl Barriers {
    pub fn new(queries: Arc<TypeQueries>, access_rule: AccessRule, returns: TypeId, is_mutation: bool) -> Self {
        Self { queries, access_rule, returns, is_mutation, for_anyone: OnceLock::new() }
    }

    /// Returns the types that are barred for a caller of whom it is only known that they may run this tool.
    pub fn for_anyone(&self, graph: &Graph) -> &BarredTypes {
        self.for_anyone.get_or_init(|| {
            let mut types = self.queries.types_where_all(|query| !self.is_open_to_every_caller(query));
            let is_lookup = !self.is_mutation && item_types(graph, self.returns).any(|id| graph[id].is_abstract());
            if is_lookup || types.is_empty() {
                return BarredTypes { types: types.into_iter().collect(), own_types: Arc::default() };
            }
            let mut own_types = reached_by_plain_fields(graph, self.returns);
            // An issue's author stays in reach, if its assignees show the same type anyway.
            types.retain(|id| !own_types.contains(id) || self.is_barred_on_purpose(*id));
            let types: HashSet<_> = types.into_iter().collect();
            own_types.retain(|id| graph[*id].fields.iter().any(|field| types.contains(&field.type_id)));
            own_types.shrink_to_fit();
            BarredTypes { types, own_types: own_types.into() }
        })
    }

    /// Returns the types that are barred for this caller, if those are fewer than for anyone.
    pub fn for_caller(&self, graph: &Graph, caller: &dyn Claims) -> Option<BarredTypes> {
        let for_anyone = self.for_anyone(graph);
        let mut fewer = None;
        for id in &for_anyone.types {
            let mut rules = self.queries.0[id].iter().filter_map(|query| query.access_rule.as_ref());
            if rules.any(|rule| caller.may_run(rule)) {
                fewer.get_or_insert_with(|| for_anyone.clone()).types.remove(id);
            }
        }
        fewer
    }

    fn is_barred_on_purpose(&self, id: TypeId) -> bool {
        self.queries.0[&id].iter().any(|query| query.is_forbidden || query.has_own_access)
    }

    /// Returns whether whoever may run this tool may also run the query.
    fn is_open_to_every_caller(&self, query: &RootQuery) -> bool {
        let own = &self.access_rule;
        let Some(needed) = &query.access_rule else { return false };
        if own.is_public && !needed.is_public {
            return false;
        }
        let has_role = !own.roles.is_empty() && own.roles.iter().all(|role| needed.roles.contains(role));
        if !needed.roles.is_empty() && !has_role {
            return false;
        }
        // A write shows its result without the API's scope for reading.
        if self.is_mutation && !query.has_own_access {
            return true;
        }
        needed.scopes.iter().all(|scope| own.scopes.contains(scope))
    }
}

impl BarredTypes {
    /// Returns the members of a union or an interface that may be selected.
    pub fn open_members<'a>(&'a self, graph: &'a Graph, of: TypeId) -> impl Iterator<Item = TypeId> + 'a {
        graph[of].members.iter().copied().filter(|member| !self.types.contains(member))
    }

    /// Returns whether a field of the type `owner` may be selected there.
    pub fn allows(&self, graph: &Graph, owner: TypeId, field: &Field) -> bool {
        if self.types.is_empty() {
            return true;
        }
        if self.types.contains(&field.type_id) && !self.own_types.contains(&owner) {
            return false;
        }
        !self.moves_to_members(graph, owner, field)
    }

    /// Returns whether a field of an interface must be selected of each open member, because a barred one has it too.
    /// An `id` only says that the object is there.
    pub fn moves_to_members(&self, graph: &Graph, owner: TypeId, field: &Field) -> bool {
        &*field.name != "id" && graph[owner].members.iter().any(|member| self.types.contains(member))
    }
}

fn is_generic(root_field: &str) -> bool {
    GENERIC_LOOKUPS.contains(&root_field) || text::words(root_field).iter().any(|word| word == "search")
}

/// Returns a result's type and, if that only wraps others as a connection or a page does, the types of its items.
fn item_types(graph: &Graph, returns: TypeId) -> impl Iterator<Item = TypeId> {
    let mut items = vec![returns];
    let is_connection = graph.is_connection(returns);
    if is_connection || (graph[returns].kind == TypeKind::Object && graph[returns].field("id").is_none()) {
        for field in &graph[returns].fields {
            let inner = &graph[field.type_id];
            if inner.is_leaf() || !(field.is_list() || inner.is_abstract()) {
                continue;
            }
            match inner.field("node") {
                Some(node) if &*field.name == "edges" => items.push(node.type_id),
                _ => items.push(field.type_id),
            }
        }
    }
    items.into_iter()
}

/// Returns the types that fields lead to from `start`, without passing through a union or an interface.
fn reached_by_plain_fields(graph: &Graph, start: TypeId) -> HashSet<TypeId> {
    let mut waiting = Vec::new();
    if graph[start].is_abstract() {
        // A mutation may return one of several payloads. Those have no `id`, and so cannot be looked up.
        waiting.extend(graph[start].members.iter().filter(|member| graph[**member].field("id").is_none()));
    } else {
        waiting.push(start);
    }
    let mut reached: HashSet<TypeId> = waiting.iter().copied().collect();
    while let Some(id) = waiting.pop() {
        for field in &graph[id].fields {
            let is_plain = graph[field.type_id].kind == TypeKind::Object && graph.is_selectable(field);
            if is_plain && reached.insert(field.type_id) {
                waiting.push(field.type_id);
            }
        }
    }
    reached
}
