//! Chooses what to select: by the paths in `fields`, or by default.

use std::cell::Cell;

use super::set::{Set, TYPENAME};
use super::view::View;
use crate::diagnostic::nearest;
use crate::field_path::{self, WILDCARD};
use crate::spec::graphql::{Field, Graph, TypeId, TypeKind};
use crate::text;
use crate::tool::Issue;

/// By default, an interface with more implementations than this gives only its own fields.
const MAX_IMPLEMENTATIONS: usize = 8;
/// Enough for a payload's edge's node's scalars.
const MAX_DEFAULT_DEPTH: usize = 4;
/// The types that one call's paths may be tried against. Unions within unions multiply them.
const MAX_STEPS: usize = 50_000;

/// A selection set, ready to be sent.
pub struct Selection {
    /// Empty for a scalar.
    pub text: String,
    /// The paths of the result that were asked for. Empty if all of it was.
    pub paths: Vec<String>,
}

struct Selector<'g> {
    graph: &'g Graph,
    /// For each default selection that a path ends in.
    room: usize,
    depth: usize,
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
        let depth = view.max_depth.min(MAX_DEFAULT_DEPTH);
        let mut selector = Selector { graph, room: view.max_fields, depth, steps: Cell::new(0) };
        let (mut set, mut kept) = (Set::new(of), Vec::new());
        if paths.is_empty() {
            selector.fill(&mut set, view.max_fields, depth, true);
        } else {
            let paths: Vec<Vec<_>> =
                paths.iter().map(|path| field_path::steps(path).take(view.max_depth + 1).collect()).collect();
            let issue = |(n, path): (usize, &Vec<&str>)| match path.len() > view.max_depth {
                true => Some(Issue::new(
                    format!("{argument}[{n}]"),
                    "the path is too deep",
                    format!("a depth of at most {}", view.max_depth),
                )),
                false => selector.check(of, path).err().map(|miss| selector.explain(format!("{argument}[{n}]"), &miss)),
            };
            let issues: Vec<_> = paths.iter().enumerate().filter_map(issue).collect();
            if !issues.is_empty() && !selector.is_spent() {
                return Err(issues);
            }
            let too_many = || Issue {
                suggestion: Some("In a union or an interface, name the type that is meant, as in `Type.field`.".into()),
                ..Issue::new(argument, "the paths select too many fields", format!("at most {}", view.max_fields))
            };
            set = selector.select(of, &paths).ok_or_else(|| vec![too_many()])?;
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
    /// The default selections that paths end in shrink until the whole fits the room.
    fn select(&mut self, of: TypeId, paths: &[Vec<&str>]) -> Option<Set<'g>> {
        let most = self.room;
        while self.room > 0 && !self.is_spent() {
            let mut set = Set::new(of);
            paths.iter().for_each(|path| self.add(&mut set, path));
            if set.size() <= most && !self.is_spent() {
                return Some(set);
            }
            self.room /= 2;
        }
        None
    }

    fn is_spent(&self) -> bool {
        self.steps.get() > MAX_STEPS
    }

    fn check<'p>(&self, of: TypeId, path: &[&'p str]) -> Result<(), Miss<'p>> {
        let (named, Some((step, rest))) = (&self.graph[of], path.split_first()) else { return Ok(()) };
        let mut furthest = Miss(of, step, rest.len());
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            return Err(furthest);
        }
        if let Some(field) = self.selectable(of, step) {
            return self.check(field.type_id, rest);
        }
        if rest.is_empty() && !named.is_leaf() && matches!(*step, TYPENAME | WILDCARD) {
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
        let Some((step, rest)) = path.split_first().filter(|(step, _)| **step != WILDCARD) else {
            return self.fill(set, self.room, self.depth, false);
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

    fn node_of_edge(&self, of: TypeId) -> Option<&'g Field> {
        self.selectable(of, "node")
            .filter(|_| self.graph[of].field("cursor").is_some() || self.graph.name(of).ends_with("Edge"))
    }

    /// Adds the default selection, in about `room` fields and `depth` levels.
    fn fill(&self, set: &mut Set<'g>, room: usize, depth: usize, is_whole_result: bool) {
        let (graph, named) = (self.graph, &self.graph[set.of]);
        let usable = || named.fields.iter().filter(|field| !field.is_deprecated && graph.is_selectable(field));
        let inner: Vec<_> = if depth == 1 || self.is_spent() {
            Vec::new()
        } else if graph.is_connection(set.of) {
            self.selectable(set.of, "nodes").or_else(|| self.selectable(set.of, "edges")).into_iter().collect()
        } else if let Some(node) = self.node_of_edge(set.of) {
            vec![node]
        } else if is_whole_result && named.field("id").is_none() && named.field("nodeId").is_none() {
            // With no identity of its own it is a wrapper, such as a mutation's payload.
            let is_repeated = |node: &Field| usable().any(|field| field.type_id == node.type_id);
            let is_wanted = |of: TypeId| {
                !graph[of].is_leaf() && !graph.is_connection(of) && !self.node_of_edge(of).is_some_and(is_repeated)
            };
            usable().filter(|field| is_wanted(field.type_id)).take(room / 4).collect()
        } else {
            Vec::new()
        };
        let has_fragments = named.kind == TypeKind::Union || named.members.len() <= MAX_IMPLEMENTATIONS;
        let members = &named.members[..named.members.len().min(if has_fragments { room / 2 } else { 0 })];
        let mut scalars: Vec<_> = usable().filter(|field| graph[field.type_id].is_leaf()).collect();
        let own_room = if inner.is_empty() && members.is_empty() { room } else { room / 2 };
        if scalars.len() > own_room {
            // Short names, such as `id`, `title` and `state`, tend to say the most.
            scalars.sort_by_key(|field| field.name.len());
            scalars.truncate(own_room);
        }
        let share = ((room - scalars.len()) / (inner.len() + members.len()).max(1)).saturating_sub(1);
        self.steps.set(self.steps.get() + 1 + scalars.len());
        scalars.into_iter().for_each(|field| _ = set.field(field));
        for field in inner.into_iter().filter(|_| share > 0) {
            self.fill(set.field(field), share, depth - 1, false);
        }
        for member in members.iter().filter(|_| share > 0) {
            self.fill(
                set.fragment(*member),
                share,
                depth,
                is_whole_result && named.kind == TypeKind::Union && is_payload(graph, *member),
            );
        }
    }

    /// Only a connection's first page is selected, so the result must say whether there are more.
    fn mark_nested_pages(&self, set: &mut Set<'g>) {
        for (field, inner) in &mut set.fields {
            self.mark_nested_pages(inner);
            if self.graph.is_connection(field.type_id) && inner.fields.iter().any(|(field, _)| field.is_list()) {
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
