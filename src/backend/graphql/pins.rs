//! Bound fields of input objects. The agent cannot give one, and the gateway sets it in every object that has it.

use std::collections::HashMap;
use std::sync::Arc;

use super::view::View;
use crate::backend::bound_input::{Bindings, BoundInput};
use crate::json::{Kind, Node};
use crate::spec::graphql::{Field, Graph, GraphqlOperation, Translator, TypeId, TypeKind};
use crate::spec::schema::{Schema, SchemaId, Schemas};
use crate::tool::Failure;

/// How far below an argument a bound field is looked for.
const MAX_DEPTH: usize = 3;

#[derive(Default)]
pub struct Pins {
    fields: HashMap<TypeId, Vec<BoundInput>>,
    /// Copies of the input objects' schemas, without the bound fields.
    replaced: HashMap<TypeId, SchemaId>,
}

impl Pins {
    pub fn new(view: &View, schemas: &mut Schemas, bound_names: &[&str]) -> Arc<Self> {
        let (graph, mut pins) = (&view.graph, Self::default());
        let inputs = || graph.ids().filter(|id| graph[*id].is_input_object());
        for id in inputs() {
            for name in bound_names {
                if let Some(field) = leaf(graph, id, name) {
                    pins.fields.entry(id).or_default().push(BoundInput::new(name, graph[field.of].schema, schemas));
                }
            }
        }
        for id in inputs().filter(|_| !pins.fields.is_empty()) {
            let Schema { name, description, .. } = &schemas[graph[id].schema];
            let copy = Schema { name: name.clone(), description: description.clone(), ..Schema::default() };
            pins.replaced.insert(id, schemas.add(copy));
        }
        for (id, copy) in &pins.replaced {
            let mut translator = Translator { graph, schemas, replaced: &pins.replaced };
            let rules = translator.rules(*id, |field| !pins.holds(*id, field));
            schemas[*copy].rules = rules;
        }
        pins.into()
    }

    /// Returns the schema of a variable, without the bound fields.
    pub fn variable_schema(&self, graph: &Graph, variable: &Field, schemas: &mut Schemas) -> SchemaId {
        Translator { graph, schemas, replaced: &self.replaced }.parameter(variable)
    }

    /// Returns whether the agent must give the variable.
    pub fn is_required(&self, graph: &Graph, variable: &Field) -> bool {
        if variable.is_required() {
            return true;
        }
        // An argument that is left out must not take the binding with it. It can be left out only if the bound fields
        // are all that its object needs.
        self.is_always_sent(graph, variable)
            && graph[variable.of].fields.iter().any(|field| field.is_required() && !self.holds(variable.of, field))
    }

    /// Whether the variable carries a bound field, and so is sent even if the agent leaves it out.
    pub fn is_always_sent(&self, graph: &Graph, variable: &Field) -> bool {
        leads_to(graph, variable, false, MAX_DEPTH, &|id| self.set_in(graph, id).next().is_some())
    }

    pub fn bound(&self) -> impl Iterator<Item = &BoundInput> {
        self.fields.values().flatten()
    }

    /// Writes a checked value of the type `of`, with the bound fields added. `None` is an empty object.
    pub fn write(
        &self,
        graph: &Graph,
        of: TypeId,
        value: Option<Node<'_>>,
        bindings: Bindings<'_>,
        out: &mut String,
    ) -> Result<(), Failure> {
        if let Some(value) = value.filter(|value| !value.is_container() || !self.replaced.contains_key(&of)) {
            out.push_str(value.raw());
            return Ok(());
        }
        let is_list = value.is_some_and(|value| value.kind() == Kind::Array);
        out.push(if is_list { '[' } else { '{' });
        for item in value.into_iter().flat_map(Node::items) {
            self.write(graph, of, Some(item), bindings, out)?;
            out.push(',');
        }
        for (name, member) in value.into_iter().flat_map(Node::members) {
            let Some(field) = graph[of].field(&name) else { continue };
            out.extend(["\"", &field.name, "\":"]);
            self.write(graph, field.of, Some(member), bindings, out)?;
            out.push(',');
        }
        for bound in self.set_in(graph, of).filter(|_| !is_list) {
            out.extend(["\"", &bound.name, "\":", bound.value(bindings)?.text(), ","]);
        }
        out.truncate(out.trim_end_matches(',').len());
        out.push(if is_list { ']' } else { '}' });
        Ok(())
    }

    fn set_in(&self, graph: &Graph, id: TypeId) -> impl Iterator<Item = &BoundInput> {
        self.fields.get(&id).filter(|_| has_room(graph, id)).into_iter().flatten()
    }

    pub(super) fn holds(&self, id: TypeId, field: &Field) -> bool {
        self.fields.get(&id).is_some_and(|bound| bound.iter().any(|bound| *bound.name == *field.name))
    }
}

impl View {
    /// Whether binding `name` would pin a field of an input object in every call of the operation.
    pub fn can_pin(&self, operation: &GraphqlOperation, name: &str) -> bool {
        let has_it = |id| has_room(&self.graph, id) && leaf(&self.graph, id, name).is_some();
        // An empty list writes nothing, but an empty list of filters may read everything.
        operation
            .variables
            .iter()
            .any(|variable| leads_to(&self.graph, variable, operation.is_mutation, MAX_DEPTH, &has_it))
    }
}

/// A `@oneOf` object takes no field beside the agent's, so there a bound field is only taken away.
fn has_room(graph: &Graph, id: TypeId) -> bool {
    graph[id].kind == TypeKind::Input
}

fn leaf<'g>(graph: &'g Graph, id: TypeId, name: &str) -> Option<&'g Field> {
    graph[id].field(name).filter(|field| graph[field.of].is_leaf())
}

/// Whether the field's type is a goal, or its required fields lead to one.
fn leads_to(graph: &Graph, field: &Field, through_lists: bool, depth: usize, is_goal: &dyn Fn(TypeId) -> bool) -> bool {
    let mut required = graph[field.of].fields.iter().filter(|inner| depth > 0 && inner.is_required());
    (through_lists || !field.is_list())
        && (is_goal(field.of) || required.any(|inner| leads_to(graph, inner, through_lists, depth - 1, is_goal)))
}
