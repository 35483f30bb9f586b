//! Selection sets, from the paths in `fields` or by default.
//!
//! A set refers to fields of the schema, and is written from their names. So no caller's text becomes query text.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Write;

use super::View;
use crate::diagnostic::nearest;
use crate::spec::graphql::{Field, Graph, TypeId, TypeKind};
use crate::text;
use crate::tool::Issue;

/// Stands between a field's name and a number, in an alias that the reply loses again.
pub const ALIAS_MARK: &str = "__alias";
const TYPENAME: &str = "__typename";
/// By default, an interface with more implementations than this gives only its own fields.
const MAX_IMPLEMENTATIONS: usize = 8;
/// Where not every scalar fits, these come first.
const IDENTIFYING: [&str; 7] = ["id", "name", "title", "login", "number", "message", "url"];
/// The types that one call's paths may be tried against. Unions within unions multiply them.
const MAX_STEPS: usize = 50_000;

/// A selection set, ready to be sent.
pub struct Selection {
    /// Empty for a scalar.
    pub text: String,
    /// The paths of the result that were asked for. Empty if all of it was.
    pub paths: Vec<String>,
}

struct Set<'g> {
    of: TypeId,
    fields: Vec<(&'g Field, Set<'g>)>,
    /// One for each member of a union or interface that adds fields.
    fragments: Vec<Set<'g>>,
}

struct Selector<'g> {
    graph: &'g Graph,
    /// For each default selection that a path ends in.
    room: usize,
    steps: Cell<usize>,
}

/// The step of a path that a type does not have, and how many steps were left after it.
struct Miss<'p>(TypeId, &'p str, usize);

impl Selection {
    /// `argument` is what the caller knows `fields` as. No paths give the default selection.
    pub fn new(view: &View, of: TypeId, paths: &[String], argument: &str) -> Result<Self, Vec<Issue>> {
        let graph = &view.graph;
        // A custom scalar may hold JSON, which the paths then apply to.
        if graph[of].is_leaf() {
            return Ok(Self { text: String::new(), paths: paths.to_vec() });
        }
        let (mut set, room) = (Set::new(of), view.max_fields / paths.len().max(1));
        let selector = Selector { graph, room: room.max(1), steps: Cell::new(0) };
        let mut issues = Vec::new();
        for (n, path) in paths.iter().enumerate() {
            let (steps, at) =
                (path.split('.').take(view.max_depth + 1).collect::<Vec<_>>(), format!("{argument}[{n}]"));
            if steps.len() > view.max_depth {
                issues.push(Issue::new(
                    at,
                    "the path is too deep",
                    format!("a depth of at most {} steps", view.max_depth),
                ));
            } else if let Err(miss) = selector.check(of, &steps) {
                issues.push(selector.explain(at, &miss));
            } else {
                selector.add(&mut set, &steps);
            }
        }
        if selector.steps.get() > MAX_STEPS || set.size() > view.max_fields {
            issues =
                vec![Issue::new(argument, "the paths select too many fields", format!("at most {}", view.max_fields))];
        }
        if !issues.is_empty() {
            return Err(issues);
        }
        let mut kept = Vec::new();
        if paths.is_empty() {
            selector.fill(&mut set, room, true);
        } else {
            selector.mark_nested_pages(&mut set);
            set.paths(graph, "", &mut kept);
        }
        if graph.is_connection(of) {
            selector.add_page_info(&mut set, &["hasNextPage", "endCursor", "hasPreviousPage", "startCursor"]);
        }
        let mut text = String::new();
        set.write(view, &mut text);
        Ok(Self { text, paths: kept })
    }
}

impl<'g> Selector<'g> {
    fn check<'p>(&self, of: TypeId, path: &[&'p str]) -> Result<(), Miss<'p>> {
        let (named, Some((step, rest))) = (&self.graph[of], path.split_first()) else { return Ok(()) };
        let mut furthest = Miss(of, step, rest.len());
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            return Err(furthest);
        }
        if let Some(field) = self.selectable(of, step) {
            return self.check(field.of, rest);
        }
        if rest.is_empty() && !named.is_leaf() && matches!(*step, TYPENAME | "*") {
            return Ok(());
        }
        for member in &named.members {
            match self.check(*member, self.below(*member, path)) {
                Ok(()) => return Ok(()),
                Err(miss) if miss.2 < furthest.2 => furthest = miss,
                Err(_) => {}
            }
        }
        Err(furthest)
    }

    /// `path` has been checked.
    fn add(&self, set: &mut Set<'g>, path: &[&str]) {
        let Some((step, rest)) = path.split_first().filter(|(step, _)| **step != "*") else {
            return self.fill(set, self.room, false);
        };
        if let Some(field) = self.selectable(set.of, step) {
            return self.add(set.field(field), rest);
        }
        if *step == TYPENAME && !self.graph[set.of].is_abstract() {
            set.fragment(set.of);
        }
        for member in self.graph[set.of].members.iter().filter(|_| *step != TYPENAME) {
            let path = self.below(*member, path);
            // The same field in a fragment and beside it would come back twice.
            if self.selectable(set.of, path.first().unwrap_or(&"")).is_some() && self.check(set.of, path).is_ok() {
                self.add(set, path);
            } else if self.check(*member, path).is_ok() {
                self.add(set.fragment(*member), path);
            }
        }
    }

    /// A path may name the member of a union that it is meant for.
    fn below<'p, 's>(&self, member: TypeId, path: &'p [&'s str]) -> &'p [&'s str] {
        if path.first() == Some(&self.graph.name(member)) { &path[1..] } else { path }
    }

    fn selectable(&self, of: TypeId, name: &str) -> Option<&'g Field> {
        self.graph[of].field(name).filter(|field| self.graph.is_selectable(field))
    }

    /// Adds the default selection, in about `room` fields.
    fn fill(&self, set: &mut Set<'g>, room: usize, is_whole_result: bool) {
        let (graph, named) = (self.graph, &self.graph[set.of]);
        let usable = || named.fields.iter().filter(|field| !field.is_deprecated && graph.is_selectable(field));
        let inner: Vec<_> = if graph.is_connection(set.of) {
            self.selectable(set.of, "nodes").or_else(|| self.selectable(set.of, "edges")).into_iter().collect()
        } else if named.field("cursor").is_some() {
            self.selectable(set.of, "node").into_iter().collect()
        } else if is_whole_result && named.field("id").is_none() && named.field("nodeId").is_none() {
            // With no identity of its own it is a wrapper, such as a mutation's payload.
            let is_plain =
                |of: TypeId| !graph[of].is_leaf() && !graph.is_connection(of) && graph[of].field("cursor").is_none();
            usable().filter(|field| is_plain(field.of)).take(room / 4).collect()
        } else {
            Vec::new()
        };
        let has_fragments = named.kind == TypeKind::Union || named.members.len() <= MAX_IMPLEMENTATIONS;
        let members = &named.members[..named.members.len().min(if has_fragments { room / 2 } else { 0 })];
        let mut scalars: Vec<_> = usable().filter(|field| graph[field.of].is_leaf()).collect();
        let own_room = if inner.is_empty() && members.is_empty() { room } else { room / 2 };
        if scalars.len() > own_room {
            scalars.sort_by_key(|field| !IDENTIFYING.contains(&&*field.name));
            scalars.truncate(own_room);
        }
        let share = ((room - scalars.len()) / (inner.len() + members.len()).max(1)).saturating_sub(1);
        scalars.into_iter().for_each(|field| _ = set.field(field));
        // Every step down leaves less room, so a cycle ends.
        for field in inner.into_iter().filter(|_| share > 0) {
            self.fill(set.field(field), share, false);
        }
        for member in members.iter().filter(|_| share > 0) {
            self.fill(
                set.fragment(*member),
                share,
                is_whole_result && named.kind == TypeKind::Union && is_payload(graph, *member),
            );
        }
    }

    /// Only a connection's first page is selected, so the result must say whether there are more.
    fn mark_nested_pages(&self, set: &mut Set<'g>) {
        for (field, inner) in &mut set.fields {
            self.mark_nested_pages(inner);
            if self.graph.is_connection(field.of) && inner.fields.iter().any(|(field, _)| field.is_list()) {
                self.add_page_info(inner, &["hasNextPage"]);
            }
        }
        set.fragments.iter_mut().for_each(|fragment| self.mark_nested_pages(fragment));
    }

    fn add_page_info(&self, set: &mut Set<'g>, names: &[&str]) {
        for path in names.iter().map(|name| ["pageInfo", name]) {
            if self.check(set.of, &path).is_ok() {
                self.add(set, &path);
            }
        }
    }

    fn explain(&self, at: String, &Miss(of, step, _): &Miss<'_>) -> Issue {
        let (graph, named, owner) = (self.graph, &self.graph[of], self.graph.name(of));
        if named.is_leaf() {
            return Issue::new(at, format!("a `{owner}` has no fields"), "a path that ends there");
        }
        if named.field(step).is_some() {
            return Issue::new(
                at,
                format!("`{owner}.{step}` needs arguments, which `fields` cannot give"),
                "another field",
            );
        }
        let owners = std::iter::once(&of).chain(&named.members);
        let fields = owners.flat_map(|id| &graph[*id].fields).filter(|field| graph.is_selectable(field));
        let names: indexmap::IndexSet<_> = fields.map(|field| &*field.name).collect();
        let further =
            [vec!["nodes", step], vec!["edges", "node", step]].into_iter().find(|path| self.check(of, path).is_ok());
        let meant = further.map(|path| path.join(".")).or_else(|| nearest(step, names.iter().copied()).map(Into::into));
        let expected = format!("one of: {}", text::shorten(&Vec::from_iter(names).join(", "), 1500));
        Issue {
            suggestion: meant.map(|name| format!("Did you mean `{name}`?")),
            ..Issue::new(at, format!("`{owner}` has no field `{}`", text::shorten(step, 80)), expected)
        }
    }
}

fn is_payload(graph: &Graph, id: TypeId) -> bool {
    ["Payload", "Success", "Result"].iter().any(|ending| graph.name(id).ends_with(ending))
}

impl<'g> Set<'g> {
    fn new(of: TypeId) -> Self {
        Self { of, fields: Vec::new(), fragments: Vec::new() }
    }

    fn field(&mut self, field: &'g Field) -> &mut Self {
        let at = self.fields.iter().position(|(known, _)| known.name == field.name).unwrap_or(self.fields.len());
        self.fields.extend((at == self.fields.len()).then(|| (field, Self::new(field.of))));
        &mut self.fields[at].1
    }

    /// Any fragment brings `__typename` with it, so an empty one asks for only that.
    fn fragment(&mut self, member: TypeId) -> &mut Self {
        let at = self.fragments.iter().position(|known| known.of == member).unwrap_or(self.fragments.len());
        self.fragments.extend((at == self.fragments.len()).then(|| Self::new(member)));
        &mut self.fragments[at]
    }

    fn size(&self) -> usize {
        self.fields.iter().map(|(_, inner)| 1 + inner.size()).chain(self.fragments.iter().map(Self::size)).sum()
    }

    fn has_typename(&self, graph: &Graph) -> bool {
        graph[self.of].is_abstract() || !self.fragments.is_empty() || self.fields.is_empty()
    }

    fn paths(&self, graph: &Graph, prefix: &str, out: &mut Vec<String>) {
        out.extend(self.has_typename(graph).then(|| format!("{prefix}{TYPENAME}")));
        for (field, inner) in self.fields.iter().chain(self.fragments.iter().flat_map(|fragment| &fragment.fields)) {
            match graph[field.of].is_leaf() {
                true => out.push(format!("{prefix}{}", field.name)),
                false => inner.paths(graph, &format!("{prefix}{}.", field.name), out),
            }
        }
    }

    fn write(&self, view: &View, out: &mut String) {
        let graph = &view.graph;
        out.push_str(" {");
        out.extend(self.has_typename(graph).then_some([" ", TYPENAME]).into_iter().flatten());
        self.fields.iter().for_each(|(field, inner)| inner.write_field(view, field, out));
        // Fields of one name must agree in type, even in fragments that exclude each other.
        let mut written: HashMap<_, _> = self.fields.iter().map(|(field, _)| (&field.name, &field.written)).collect();
        for (n, fragment) in self.fragments.iter().enumerate() {
            let is_new = |(field, _): &&(&Field, _)| self.fields.iter().all(|(own, _)| own.name != field.name);
            let mut fields = fragment.fields.iter().filter(is_new).peekable();
            if fields.peek().is_none() {
                continue;
            }
            _ = write!(out, " ... on {} {{", graph.name(fragment.of));
            for (field, inner) in fields {
                match written.get(&field.name) {
                    None => _ = written.insert(&field.name, &field.written),
                    Some(first) if **first == field.written && graph[field.of].is_leaf() => {}
                    Some(_) => _ = write!(out, " {}{ALIAS_MARK}{n}:", field.name),
                }
                inner.write_field(view, field, out);
            }
            out.push_str(" }");
        }
        out.push_str(" }");
    }

    fn write_field(&self, view: &View, field: &Field, out: &mut String) {
        out.extend([" ", &field.name]);
        if let Some(size) = view.graph.page_size(field) {
            _ = write!(out, "({}: {})", size.name, view.page_size);
        }
        if !view.graph[field.of].is_leaf() {
            self.write(view, out);
        }
    }
}
