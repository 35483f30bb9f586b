//! A selection set as a tree.
//!
//! It refers to fields of the schema and is written from their names, so no caller's text becomes query text.

use std::collections::HashMap;
use std::fmt::Write;

use super::view::View;
use crate::spec::graphql::{Field, Graph, TypeId};

/// An alias is a field's name, this mark and a number. The mark and the number are taken out of the reply again.
pub const ALIAS_MARK: &str = "__alias";
pub const TYPENAME: &str = "__typename";

/// What is selected of one type.
pub struct SelectionSet<'g> {
    pub of: TypeId,
    pub fields: Vec<(&'g Field, SelectionSet<'g>)>,
    /// There is a fragment for each member of a union or an interface that adds fields.
    pub fragments: Vec<SelectionSet<'g>>,
}

impl<'g> SelectionSet<'g> {
    pub fn new(of: TypeId) -> Self {
        Self { of, fields: Vec::new(), fragments: Vec::new() }
    }

    /// Selects the field if it is not selected yet, and returns what is selected within it.
    pub fn field(&mut self, field: &'g Field) -> &mut Self {
        let index = self.fields.iter().position(|(known, _)| known.name == field.name).unwrap_or(self.fields.len());
        if index == self.fields.len() {
            self.fields.push((field, Self::new(field.type_id)));
        }
        &mut self.fields[index].1
    }

    /// Returns the fragment for a member, and adds it if it is new.
    ///
    /// Any fragment brings `__typename` with it, so an empty one asks for only that.
    pub fn fragment(&mut self, member: TypeId) -> &mut Self {
        let index = self.fragments.iter().position(|known| known.of == member).unwrap_or(self.fragments.len());
        if index == self.fragments.len() {
            self.fragments.push(Self::new(member));
        }
        &mut self.fragments[index]
    }

    /// Returns how many fields are selected, at every depth.
    pub fn size(&self) -> usize {
        let of_fields: usize = self.fields.iter().map(|(_, inner)| 1 + inner.size()).sum();
        let of_fragments: usize = self.fragments.iter().map(Self::size).sum();
        of_fields + of_fragments
    }

    /// Adds the dotted path of every selected leaf to `out`.
    pub fn paths(&self, graph: &Graph, prefix: &str, out: &mut Vec<String>) {
        if self.has_typename(graph) {
            out.push(format!("{prefix}{TYPENAME}"));
        }
        let of_fragments = self.fragments.iter().flat_map(|fragment| &fragment.fields);
        for (field, inner) in self.fields.iter().chain(of_fragments) {
            if graph[field.type_id].is_leaf() {
                out.push(format!("{prefix}{}", field.name));
            } else {
                inner.paths(graph, &format!("{prefix}{}.", field.name), out);
            }
        }
    }

    /// Appends the set as GraphQL, with its braces.
    pub fn write(&self, view: &View, out: &mut String) {
        out.push_str(" {");
        if self.has_typename(&view.graph) {
            out.extend([" ", TYPENAME]);
        }
        for (field, inner) in &self.fields {
            inner.write_field(view, field, out);
        }
        self.write_fragments(view, out);
        out.push_str(" }");
    }

    fn write_fragments(&self, view: &View, out: &mut String) {
        let graph = &view.graph;
        // Fields of one name must agree in type, even in fragments that exclude each other. One that may not gets an alias.
        let mut types_by_name = HashMap::new();
        for (number, fragment) in self.fragments.iter().enumerate() {
            let added: Vec<_> = fragment.fields.iter().filter(|(field, _)| !self.selects(field)).collect();
            if added.is_empty() {
                continue;
            }
            _ = write!(out, " ... on {} {{", graph.name(fragment.of));
            for (field, inner) in added {
                if let Some(first_type) = types_by_name.get(&field.name) {
                    if *first_type != &field.type_text || !graph[field.type_id].is_leaf() {
                        _ = write!(out, " {}{ALIAS_MARK}{number}:", field.name);
                    }
                } else {
                    types_by_name.insert(&field.name, &field.type_text);
                }
                inner.write_field(view, field, out);
            }
            out.push_str(" }");
        }
    }

    /// Appends `field`, with this set as what is selected within it.
    fn write_field(&self, view: &View, field: &Field, out: &mut String) {
        out.extend([" ", &field.name]);
        if let Some(size) = view.graph.page_size(field) {
            _ = write!(out, "({}: {})", size.name, view.page_size);
        }
        if !view.graph[field.type_id].is_leaf() {
            self.write(view, out);
        }
    }

    fn selects(&self, field: &Field) -> bool {
        self.fields.iter().any(|(own, _)| own.name == field.name)
    }

    /// `__typename` tells members apart, and fills a set that would else be empty.
    fn has_typename(&self, graph: &Graph) -> bool {
        graph[self.of].is_abstract() || !self.fragments.is_empty() || self.fields.is_empty()
    }
}
