//! A selection set. It refers to fields of the schema and is written from their names, so no caller's
//! text becomes query text.

use std::collections::HashMap;
use std::fmt::Write;

use super::view::View;
use crate::spec::graphql::{Field, Graph, TypeId};

/// Stands between a field's name and a number, in an alias that the reply loses again.
pub const ALIAS_MARK: &str = "__alias";
pub const TYPENAME: &str = "__typename";

pub struct Set<'g> {
    pub of: TypeId,
    pub fields: Vec<(&'g Field, Set<'g>)>,
    /// One for each member of a union or interface that adds fields.
    pub fragments: Vec<Set<'g>>,
}

impl<'g> Set<'g> {
    pub fn new(of: TypeId) -> Self {
        Self { of, fields: Vec::new(), fragments: Vec::new() }
    }

    pub fn field(&mut self, field: &'g Field) -> &mut Self {
        let at = self.fields.iter().position(|(known, _)| known.name == field.name).unwrap_or(self.fields.len());
        self.fields.extend((at == self.fields.len()).then(|| (field, Self::new(field.of))));
        &mut self.fields[at].1
    }

    /// Any fragment brings `__typename` with it, so an empty one asks for only that.
    pub fn fragment(&mut self, member: TypeId) -> &mut Self {
        let at = self.fragments.iter().position(|known| known.of == member).unwrap_or(self.fragments.len());
        self.fragments.extend((at == self.fragments.len()).then(|| Self::new(member)));
        &mut self.fragments[at]
    }

    pub fn size(&self) -> usize {
        self.fields.iter().map(|(_, inner)| 1 + inner.size()).chain(self.fragments.iter().map(Self::size)).sum()
    }

    fn has_typename(&self, graph: &Graph) -> bool {
        graph[self.of].is_abstract() || !self.fragments.is_empty() || self.fields.is_empty()
    }

    pub fn paths(&self, graph: &Graph, prefix: &str, out: &mut Vec<String>) {
        out.extend(self.has_typename(graph).then(|| format!("{prefix}{TYPENAME}")));
        for (field, inner) in self.fields.iter().chain(self.fragments.iter().flat_map(|fragment| &fragment.fields)) {
            match graph[field.of].is_leaf() {
                true => out.push(format!("{prefix}{}", field.name)),
                false => inner.paths(graph, &format!("{prefix}{}.", field.name), out),
            }
        }
    }

    pub fn write(&self, view: &View, out: &mut String) {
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
