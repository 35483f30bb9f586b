//! Bound fields of input objects. The agent cannot give one, and the gateway sets it in every object that has it.

use std::collections::HashMap;
use std::sync::Arc;

use super::View;
use crate::config::Binding;
use crate::json::{Kind, Node};
use crate::spec::Operation;
use crate::spec::graphql::{Entry, Field, Graph, Translator, TypeId, TypeKind};
use crate::spec::schema::{Schema, SchemaId, Schemas};
use crate::tool::request::Bound;
use crate::tool::{Claims, Failure};

/// How far below an argument a bound field is looked for.
const MAX_DEPTH: usize = 3;

#[derive(Default)]
pub struct Pins {
    fields: HashMap<TypeId, Vec<Bound>>,
    /// Copies of the input objects' schemas, without the bound fields.
    replaced: HashMap<TypeId, SchemaId>,
}

impl Pins {
    pub fn new(view: &View, schemas: &mut Schemas, bindings: &[(&String, &Binding)]) -> Arc<Self> {
        let (graph, mut pins) = (&view.graph, Self::default());
        let inputs = || graph.ids().filter(|id| graph[*id].is_input_object());
        for id in inputs() {
            for (name, binding) in bindings {
                if let Some(field) = leaf(graph, id, name) {
                    pins.fields.entry(id).or_default().push(Bound::new(name, binding, graph[field.of].schema, schemas));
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

    /// Takes the bound fields out of the operation's parameters.
    pub fn apply(&self, view: &View, schemas: &mut Schemas, operation: &mut Operation) {
        let (Some(entry), graph) = (operation.graphql.as_ref().filter(|_| !self.fields.is_empty()), &view.graph) else {
            return;
        };
        for (parameter, variable) in operation.parameters.iter_mut().zip(&entry.variables) {
            parameter.schema = Translator { graph, schemas, replaced: &self.replaced }.parameter(variable);
            // An argument that is left out must not take the binding with it.
            let needs_more =
                || graph[variable.of].fields.iter().any(|field| field.is_required() && !self.holds(variable.of, field));
            parameter.required |= self.is_always_sent(graph, variable) && needs_more();
        }
    }

    /// Whether the variable carries a bound field, and so is sent even if the agent leaves it out.
    pub fn is_always_sent(&self, graph: &Graph, variable: &Field) -> bool {
        leads_to(graph, variable, false, MAX_DEPTH, &|id| self.set_in(graph, id).next().is_some())
    }

    pub fn bound(&self) -> impl Iterator<Item = &Bound> {
        self.fields.values().flatten()
    }

    /// Writes a checked value of the type `of`, with the bound fields added. `None` is an empty object.
    pub fn write(
        &self,
        graph: &Graph,
        of: TypeId,
        value: Option<Node<'_>>,
        claims: &dyn Claims,
        out: &mut String,
    ) -> Result<(), Failure> {
        if let Some(value) = value.filter(|value| !value.is_container() || !self.replaced.contains_key(&of)) {
            out.push_str(value.raw());
            return Ok(());
        }
        let is_list = value.is_some_and(|value| value.kind() == Kind::Array);
        out.push(if is_list { '[' } else { '{' });
        for item in value.into_iter().flat_map(Node::items) {
            self.write(graph, of, Some(item), claims, out)?;
            out.push(',');
        }
        for (name, member) in value.into_iter().flat_map(Node::members) {
            let Some(field) = graph[of].field(&name) else { continue };
            out.extend(["\"", &field.name, "\":"]);
            self.write(graph, field.of, Some(member), claims, out)?;
            out.push(',');
        }
        for bound in self.set_in(graph, of).filter(|_| !is_list) {
            out.extend(["\"", &bound.name, "\":", bound.value(claims)?.text(), ","]);
        }
        out.truncate(out.trim_end_matches(',').len());
        out.push(if is_list { ']' } else { '}' });
        Ok(())
    }

    fn set_in(&self, graph: &Graph, id: TypeId) -> impl Iterator<Item = &Bound> {
        self.fields.get(&id).filter(|_| has_room(graph, id)).into_iter().flatten()
    }

    pub(super) fn holds(&self, id: TypeId, field: &Field) -> bool {
        self.fields.get(&id).is_some_and(|bound| bound.iter().any(|bound| *bound.name == *field.name))
    }
}

impl View {
    /// Whether binding `name` would pin a field of an input object in every call of the operation.
    pub fn can_pin(&self, entry: &Entry, name: &str) -> bool {
        let has_it = |id| has_room(&self.graph, id) && leaf(&self.graph, id, name).is_some();
        // An empty list writes nothing, but an empty list of filters may read everything.
        entry.variables.iter().any(|variable| leads_to(&self.graph, variable, entry.is_mutation, MAX_DEPTH, &has_it))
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
