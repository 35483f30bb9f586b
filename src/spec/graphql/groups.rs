//! Types that group mutations, as in `mutation { pages { flushCache } }`.
//!
//! To select a field of one is to run it, so a default selection would run them all. No schema marks
//! them, and they are told from payloads by their names and their shape.

use super::{Field, Graph, TypeId, TypeKind};
use crate::text;

impl Graph {
    /// Makes a root of each group below `mutation`, and gives the names of its fields that lead to one.
    pub(super) fn root_groups(&mut self, mutation: TypeId, query: Option<TypeId>) -> Vec<Box<str>> {
        let (mut waiting, mut names) = (vec![mutation], Vec::new());
        while let Some(owner) = waiting.pop() {
            let fields = self[owner].fields.iter().filter(|field| self.leads_to_group(field, query));
            let groups: Vec<_> = fields.map(|field| field.of).collect();
            if owner == mutation {
                let leading = self[owner].fields.iter().filter(|field| groups.contains(&field.of));
                names.extend(leading.map(|field| field.name.clone()));
            }
            waiting.extend(groups.into_iter().filter(|group| !std::mem::replace(&mut self[*group].is_root, true)));
        }
        names
    }

    fn leads_to_group(&self, field: &Field, query: Option<TypeId>) -> bool {
        let (named, is_bare) = (&self[field.of], field.arguments.is_empty());
        let takes_arguments = named.fields.iter().any(|inner| !self.is_selectable(inner));
        let is_queried = query.is_some_and(|query| self[query].fields.iter().any(|read| read.of == field.of));
        let is_group = match text::words(self.name(field.of)).last().map(String::as_str) {
            Some("mutations" | "ops") => true,
            // Some servers name a payload so.
            Some("mutation") => is_bare || takes_arguments,
            _ => is_bare && takes_arguments && named.field("id").is_none() && !is_queried,
        };
        is_group && named.kind == TypeKind::Object && !named.is_root
    }
}
