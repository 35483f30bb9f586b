//! Chooses what a GraphQL call selects: the paths in `fields`, or else a default.

use std::cell::Cell;

use indexmap::IndexSet;

use super::barred::BarredTypes;
use super::set::{SelectionSet, TYPENAME};
use super::view::View;
use crate::diagnostic::nearest;
use crate::field_path::{self, WILDCARD};
use crate::spec::graphql::{Field, Graph, TypeId, TypeKind};
use crate::text;
use crate::tool::{Issue, is_about_next_page, is_paging_container};

/// By default, an interface with more implementations than this gives only its own fields.
const MAX_IMPLEMENTATIONS: usize = 8;
/// A default selection goes deep enough to reach the scalars of the node in a payload's edge.
const MAX_DEFAULT_DEPTH: usize = 4;
/// One call's paths are tried against at most this many types. Unions within unions multiply them.
const MAX_WORK: usize = 50_000;

/// A selection set, ready to be sent.
pub struct FieldSelection {
    /// The text is empty for a scalar.
    pub text: String,
    /// These paths of the result were asked for. There are none if all of it was.
    pub paths: Vec<String>,
}

struct FieldSelector<'g> {
    graph: &'g Graph,
    barred: &'g BarredTypes,
    /// A path that ends in an object gets a default selection of about this many fields.
    default_size: usize,
    default_depth: usize,
    work_done: Cell<usize>,
}

/// The step of a path that a type does not have.
struct MissingStep<'p> {
    owner: TypeId,
    step: &'p str,
    steps_after: usize,
}

impl FieldSelection {
    /// Selects `paths` of the type `of`, or its default if there are none. `argument` is the caller's name for `fields`.
    pub fn new(
        view: &View,
        barred: &BarredTypes,
        of: TypeId,
        paths: &[String],
        argument: &str,
    ) -> Result<Self, Vec<Issue>> {
        let graph = &view.graph;
        // A custom scalar may hold JSON, which the paths then apply to.
        if graph[of].is_leaf() {
            return Ok(Self { text: String::new(), paths: paths.to_vec() });
        }
        let default_depth = view.max_depth.min(MAX_DEFAULT_DEPTH);
        let mut selector =
            FieldSelector { graph, barred, default_size: view.max_fields, default_depth, work_done: Cell::new(0) };
        let mut set = SelectionSet::new(of);
        let mut selected_paths = Vec::new();
        if paths.is_empty() {
            selector.add_default(&mut set, view.max_fields, default_depth, true);
        } else {
            set = selector.select_paths(view, of, paths, argument)?;
            selector.add_nested_page_info(&mut set);
            set.paths(graph, "", &mut selected_paths);
        }
        if graph.is_connection(of) {
            selector.add_page_info(&mut set, &["hasNextPage", "endCursor", "hasPreviousPage", "startCursor"]);
        } else if set.fields.iter().any(|(field, _)| field.is_list()) {
            selector.add_way_to_next_page(&mut set);
        }
        let mut text = String::new();
        set.write(view, &mut text);
        Ok(Self { text, paths: selected_paths })
    }
}

impl<'g> FieldSelector<'g> {
    fn select_paths(
        &mut self,
        view: &View,
        of: TypeId,
        paths: &[String],
        argument: &str,
    ) -> Result<SelectionSet<'g>, Vec<Issue>> {
        let paths: Vec<Vec<_>> =
            paths.iter().map(|path| field_path::steps(path).take(view.max_depth + 1).collect()).collect();
        let mut issues = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let at = || format!("{argument}[{index}]");
            if path.len() > view.max_depth {
                issues.push(Issue::new(at(), "the path is too deep", format!("a depth of at most {}", view.max_depth)));
            } else if let Err(missing) = self.check(of, path) {
                issues.push(self.explain(at(), &missing));
            }
        }
        // Once the work has run out, every path seems to miss, and that would be a false reason.
        if !issues.is_empty() && !self.is_out_of_work() {
            return Err(issues);
        }
        // The default selections that paths end in shrink until the whole is small enough.
        while self.default_size > 0 && !self.is_out_of_work() {
            let mut set = SelectionSet::new(of);
            for path in &paths {
                self.add_path(&mut set, path);
            }
            if set.size() <= view.max_fields && !self.is_out_of_work() {
                return Ok(set);
            }
            self.default_size /= 2;
        }
        let mut issue =
            Issue::new(argument, "the paths select too many fields", format!("at most {}", view.max_fields));
        issue.suggestion = Some("In a union or an interface, name the type that is meant, as in `Type.field`.".into());
        Err(vec![issue])
    }

    fn is_out_of_work(&self) -> bool {
        self.work_done.get() > MAX_WORK
    }

    fn count_work(&self, amount: usize) {
        self.work_done.set(self.work_done.get() + amount);
    }

    /// Checks that the type, or one of its members, has the path. The error is from the member that got furthest.
    fn check<'p>(&self, of: TypeId, path: &[&'p str]) -> Result<(), MissingStep<'p>> {
        let Some((step, rest)) = path.split_first() else { return Ok(()) };
        let mut furthest = MissingStep { owner: of, step, steps_after: rest.len() };
        if self.is_out_of_work() {
            return Err(furthest);
        }
        self.count_work(1);
        if let Some(field) = self.selectable(of, step) {
            return self.check(field.type_id, rest);
        }
        let named = &self.graph[of];
        if rest.is_empty() && !named.is_leaf() && matches!(*step, TYPENAME | WILDCARD) {
            return Ok(());
        }
        for member in self.barred.open_members(self.graph, of) {
            let Err(missing) = self.check(member, self.without_member_name(member, path)) else { return Ok(()) };
            if missing.steps_after < furthest.steps_after {
                furthest = missing;
            }
        }
        Err(furthest)
    }

    /// Adds a path that has been checked.
    fn add_path(&self, set: &mut SelectionSet<'g>, path: &[&str]) {
        let (step, rest) = match path.split_first() {
            Some((&step, rest)) if step != WILDCARD => (step, rest),
            _ => return self.add_default(set, self.default_size, self.default_depth, false),
        };
        if let Some(field) = self.selectable(set.of, step) {
            return self.add_path(set.field(field), rest);
        }
        if step == TYPENAME {
            if !self.graph[set.of].is_abstract() {
                set.fragment(set.of);
            }
            return;
        }
        for member in self.barred.open_members(self.graph, set.of) {
            let path = self.without_member_name(member, path);
            // The same field in a fragment and beside it would come back twice.
            let is_own_field = path.first().is_some_and(|step| self.selectable(set.of, step).is_some());
            if is_own_field && self.check(set.of, path).is_ok() {
                self.add_path(set, path);
            } else if self.check(member, path).is_ok() {
                self.add_path(set.fragment(member), path);
            }
        }
    }

    /// A path may begin with the name of the union's member that it is meant for.
    fn without_member_name<'p, 's>(&self, member: TypeId, path: &'p [&'s str]) -> &'p [&'s str] {
        if path.first() == Some(&self.graph.name(member)) { &path[1..] } else { path }
    }

    fn selectable(&self, of: TypeId, name: &str) -> Option<&'g Field> {
        self.graph[of].field(name).filter(|field| self.can_select(of, field))
    }

    fn can_select(&self, owner: TypeId, field: &Field) -> bool {
        self.graph.is_selectable(field) && self.barred.allows(self.graph, owner, field)
    }

    /// Returns the `node` field if the type is the edge of a connection.
    fn node_of_edge(&self, of: TypeId) -> Option<&'g Field> {
        let is_edge = self.graph[of].field("cursor").is_some() || self.graph.name(of).ends_with("Edge");
        if is_edge { self.selectable(of, "node") } else { None }
    }

    /// Adds the default selection, in about `size` fields and `depth` levels.
    fn add_default(&self, set: &mut SelectionSet<'g>, size: usize, depth: usize, is_whole_result: bool) {
        let named = &self.graph[set.of];
        let mut objects = Vec::new();
        if depth > 1 && !self.is_out_of_work() {
            objects = self.default_objects(set.of, size, is_whole_result);
        }
        let members = self.default_members(set.of, size);
        let nested_count = objects.len() + members.len();

        let mut scalars: Vec<_> =
            self.usable_fields(set.of).filter(|field| self.graph[field.type_id].is_leaf()).collect();
        let max_scalars = if nested_count == 0 { size } else { size / 2 };
        if scalars.len() > max_scalars {
            // Short names, such as `id`, `title` and `state`, tend to say the most.
            scalars.sort_by_key(|field| field.name.len());
            scalars.truncate(max_scalars);
        }
        self.count_work(1 + scalars.len());
        for field in &scalars {
            set.field(field);
        }

        let nested_size = ((size - scalars.len()) / nested_count.max(1)).saturating_sub(1);
        if nested_size == 0 {
            return;
        }
        for field in objects {
            self.add_default(set.field(field), nested_size, depth - 1, false);
        }
        for member in members {
            let is_result = is_whole_result && named.kind == TypeKind::Union && is_payload(self.graph, member);
            self.add_default(set.fragment(member), nested_size, depth, is_result);
        }
    }

    /// Returns the members that get a fragment in a default selection.
    fn default_members(&self, of: TypeId, size: usize) -> Vec<TypeId> {
        let named = &self.graph[of];
        let has_fragments = named.kind == TypeKind::Union
            || named.members.len() <= MAX_IMPLEMENTATIONS
            || named.fields.iter().any(|field| self.barred.moves_to_members(self.graph, of, field));
        if !has_fragments {
            return Vec::new();
        }
        self.barred.open_members(self.graph, of).take(size / 2).collect()
    }

    /// Returns the fields of objects that a default selection goes into.
    fn default_objects(&self, of: TypeId, size: usize, is_whole_result: bool) -> Vec<&'g Field> {
        let graph = self.graph;
        if graph.is_connection(of) {
            return Vec::from_iter(self.selectable(of, "nodes").or_else(|| self.selectable(of, "edges")));
        }
        if let Some(node) = self.node_of_edge(of) {
            return vec![node];
        }
        // A result with no identity of its own is a wrapper, such as a mutation's payload.
        let is_wrapper = is_whole_result && graph[of].field("id").is_none() && graph[of].field("nodeId").is_none();
        if !is_wrapper {
            return Vec::new();
        }
        // A payload often has both an object and the edge to it, and one of them is enough.
        let is_given_too = |node: &Field| self.usable_fields(of).any(|field| field.type_id == node.type_id);
        let is_wanted = |inner: TypeId| {
            !graph[inner].is_leaf()
                && !graph.is_connection(inner)
                && !self.node_of_edge(inner).is_some_and(is_given_too)
        };
        self.usable_fields(of).filter(|field| is_wanted(field.type_id)).take(size / 4).collect()
    }

    fn usable_fields(&self, of: TypeId) -> impl Iterator<Item = &'g Field> {
        self.graph[of].fields.iter().filter(move |field| !field.is_deprecated && self.can_select(of, field))
    }

    /// Only the first page of a nested connection is selected, so the result must say whether there are more.
    fn add_nested_page_info(&self, set: &mut SelectionSet<'g>) {
        for (field, inner) in &mut set.fields {
            self.add_nested_page_info(inner);
            if self.graph.is_connection(field.type_id) && inner.fields.iter().any(|(field, _)| field.is_list()) {
                self.add_page_info(inner, &["hasNextPage"]);
            }
        }
        for fragment in &mut set.fragments {
            self.add_nested_page_info(fragment);
        }
    }

    /// A page whose `nextToken` was not selected would pass for the last one.
    fn add_way_to_next_page(&self, set: &mut SelectionSet<'g>) {
        let leads_on = |field: &Field| self.graph[field.type_id].is_leaf() && is_about_next_page(&field.name);
        for field in self.usable_fields(set.of) {
            if leads_on(field) {
                set.field(field);
            } else if !field.is_list() && is_paging_container(&field.name) {
                for inner in self.usable_fields(field.type_id).filter(|inner| leads_on(inner)) {
                    set.field(field).field(inner);
                }
            }
        }
    }

    fn add_page_info(&self, set: &mut SelectionSet<'g>, names: &[&str]) {
        for name in names {
            let path = ["pageInfo", name];
            if self.check(set.of, &path).is_ok() {
                self.add_path(set, &path);
            }
        }
    }

    fn explain(&self, at: String, missing: &MissingStep<'_>) -> Issue {
        let MissingStep { owner, step, .. } = *missing;
        let graph = self.graph;
        let named = &graph[owner];
        let type_name = graph.name(owner);
        if named.is_leaf() {
            return Issue::new(at, format!("a `{type_name}` has no fields"), "a path that ends there");
        }
        if named.field(step).is_some_and(|field| !graph.is_selectable(field)) {
            let problem = format!("`{type_name}.{step}` needs arguments, which `fields` cannot give");
            return Issue::new(at, problem, "another field");
        }
        let mut names = IndexSet::new();
        for id in std::iter::once(owner).chain(self.barred.open_members(graph, owner)) {
            names.extend(graph[id].fields.iter().filter(|field| self.can_select(id, field)).map(|field| &*field.name));
        }
        let names = Vec::from_iter(names);

        let problem = format!("`{type_name}` has no field `{}`", text::shorten(step, 80));
        let mut issue = Issue::new(at, problem, format!("one of: {}", text::shorten(&names.join(", "), 1500)));
        issue.suggestion = self.likely_meant(owner, step, &names).map(|meant| format!("Did you mean `{meant}`?"));
        issue
    }

    /// Returns the same field within a connection's items, or else the name that is spelled most like it.
    fn likely_meant(&self, owner: TypeId, step: &str, names: &[&str]) -> Option<String> {
        for path in [&["nodes", step][..], &["edges", "node", step]] {
            if self.check(owner, path).is_ok() {
                return Some(path.join("."));
            }
        }
        nearest(step, names.iter().copied()).map(Into::into)
    }
}

fn is_payload(graph: &Graph, id: TypeId) -> bool {
    ["Payload", "Success", "Result"].iter().any(|ending| graph.name(id).ends_with(ending))
}
