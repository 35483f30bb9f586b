//! What `read_docs` says of a GraphQL tool's selection, and of the named types that it leads to.

use std::collections::HashSet;
use std::fmt::Write;

use super::plan::GraphqlPlan;
use crate::spec::graphql::{TypeId, TypeKind};
use crate::spec::schema::{Rule, Schemas};
use crate::text;

impl GraphqlPlan {
    /// A part of the tool's contract.
    pub fn describe_selection(&self) -> Option<String> {
        let root = self.root_field().filter(|_| self.is_selective())?;
        let (returns, usual) = (self.view.graph.name(root.returns), self.default_selection(root).as_ref().ok()?);
        Some(format!(
            "\n## Selection\n\nUnless `fields` gives other paths into the result, this is selected:{}\n\n\
             Each named type is a page of these docs, starting with \"{returns}\".\n",
            text::shorten(&usual.text, 2000)
        ))
    }

    /// `None` unless the tool's arguments or its result can hold the type.
    pub fn describe_type(&self, name: &str, schemas: &Schemas) -> Option<String> {
        let graph = &self.view.graph;
        let id = graph.find(name).filter(|id| self.reaches(*id))?;
        let (named, schema) = (&graph[id], &schemas[graph[id].schema]);
        let kind = match named.kind {
            TypeKind::Scalar => "A scalar",
            TypeKind::Enum => "An enum",
            TypeKind::Object => "An object",
            TypeKind::Interface => "An interface",
            TypeKind::Union => "A union",
            TypeKind::Input => "An input object",
            TypeKind::OneOf => "An input object that takes exactly one of its fields",
        };
        let mut out = format!("# {name}\n\n{kind}. {}\n\n", text::abridge(&schema.description, 2000));
        for field in named.fields.iter().filter(|field| graph.is_selectable(field) && !self.pins.holds(id, field)) {
            let default = field.default.as_ref().map(|default| format!(" = {default}")).unwrap_or_default();
            let deprecated = if field.is_deprecated { " (deprecated)" } else { "" };
            let prose = text::abridge(&field.description, 240).replace('\n', " ");
            let stop = if prose.is_empty() { "" } else { ". " };
            _ = writeln!(out, "- {}: {}{default}{deprecated}{stop}{prose}", field.name, field.written);
        }
        let choices =
            schema.rules.iter().flat_map(|rule| if let Rule::Enum(choices) = rule { &**choices } else { &[] });
        let members = named.members.iter().map(|member| graph.name(*member));
        let one_of: Vec<_> = choices.filter_map(serde_json::Value::as_str).chain(members).collect();
        out.extend((!one_of.is_empty()).then(|| format!("\nIt is one of: {}\n", one_of.join(", "))));
        Some(out)
    }

    fn reaches(&self, goal: TypeId) -> bool {
        let graph = &self.view.graph;
        let inputs = self.variables.iter().map(|variable| variable.field.of);
        let (mut waiting, mut seen): (Vec<_>, _) =
            (inputs.chain(self.root_field().map(|root| root.returns)).collect(), HashSet::new());
        while let Some(id) = waiting.pop() {
            if id == goal {
                return true;
            }
            let fields = graph[id].fields.iter().filter(|field| graph.is_selectable(field)).map(|field| field.of);
            waiting.extend(fields.chain(graph[id].members.iter().copied()).filter(|next| seen.insert(*next)));
        }
        false
    }
}
