//! Finds the types that group mutations, as in `mutation { pages { flushCache } }`.
//!
//! To select a field of one is to run it, so a default selection would run them all. No schema marks
//! them, and they are told from payloads by their names and their shape.

use super::graph::{Field, Graph, TypeId, TypeKind};
use crate::text;

/// Makes a root of each group below `mutation`, and returns the names of the mutations that lead to one.
pub fn mark_as_roots(graph: &mut Graph, mutation: TypeId, query: Option<TypeId>) -> Vec<Box<str>> {
    let mut names = Vec::new();
    let mut owners = vec![mutation];
    while let Some(owner) = owners.pop() {
        let fields = &graph[owner].fields;
        let groups: Vec<_> =
            fields.iter().filter(|field| leads_to_group(graph, field, query)).map(|field| field.type_id).collect();
        if owner == mutation {
            names =
                fields.iter().filter(|field| groups.contains(&field.type_id)).map(|field| field.name.clone()).collect();
        }
        for group in groups {
            if !graph[group].is_root {
                graph[group].is_root = true;
                owners.push(group);
            }
        }
    }
    names
}

/// Returns whether the type of `field` looks like a group, and has not been marked yet.
fn leads_to_group(graph: &Graph, field: &Field, query: Option<TypeId>) -> bool {
    let candidate = &graph[field.type_id];
    if candidate.kind != TypeKind::Object || candidate.is_root {
        return false;
    }
    let has_no_arguments = field.arguments.is_empty();
    let inner_fields_need_arguments = candidate.fields.iter().any(|inner| !graph.is_selectable(inner));
    match text::words(graph.name(field.type_id)).last().map(String::as_str) {
        Some("mutations" | "ops") => true,
        // Some servers name a payload so.
        Some("mutation") => has_no_arguments || inner_fields_need_arguments,
        _ => {
            let is_queried =
                query.is_some_and(|query| graph[query].fields.iter().any(|read| read.type_id == field.type_id));
            has_no_arguments && inner_fields_need_arguments && candidate.field("id").is_none() && !is_queried
        }
    }
}
