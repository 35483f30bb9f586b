//! Bound fields of input objects. The agent cannot give one, and the gateway sets it in every object that has it.

use std::collections::HashMap;
use std::sync::Arc;

use crate::backend::bound_input::{Bindings, BoundInput};
use crate::backend::http::Limit;
use crate::json::{Kind, Node};
use crate::spec::graphql::{Field, Graph, GraphqlOperation, Translator, TypeId, TypeKind};
use crate::spec::schema::{Schema, SchemaId, Schemas};
use crate::tool::Failure;

/// A bound field is looked for this many levels below a variable.
const MAX_DEPTH: usize = 3;

/// The fields of a schema's input objects that one set of bindings names.
#[derive(Default)]
pub struct Pins {
    fields: HashMap<TypeId, Vec<BoundInput>>,
    /// These are copies of the input objects' schemas, without the bound fields.
    replaced: HashMap<TypeId, SchemaId>,
}

impl Pins {
    pub fn new(graph: &Graph, schemas: &mut Schemas, bound_names: &[&str]) -> Arc<Self> {
        let input_objects: Vec<_> = graph.ids().filter(|id| graph[*id].is_input_object()).collect();
        let mut pins = Self::default();
        for &id in &input_objects {
            for name in bound_names {
                if let Some(field) = leaf_field(graph, id, name) {
                    pins.fields.entry(id).or_default().push(BoundInput::new(
                        name,
                        graph[field.type_id].schema,
                        schemas,
                    ));
                }
            }
        }
        if pins.fields.is_empty() {
            return pins.into();
        }
        // Input objects refer to each other, so every copy is made before any is filled.
        for &id in &input_objects {
            let Schema { name, description, .. } = &schemas[graph[id].schema];
            let copy = Schema { name: name.clone(), description: description.clone(), ..Schema::default() };
            pins.replaced.insert(id, schemas.add(copy));
        }
        for (&id, &copy) in &pins.replaced {
            let mut translator = Translator { graph, schemas, replaced: &pins.replaced };
            schemas[copy].rules = translator.rules(id, |field| !pins.holds(id, field));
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
            && graph[variable.type_id]
                .fields
                .iter()
                .any(|field| field.is_required() && !self.holds(variable.type_id, field))
    }

    /// Returns whether the variable carries a bound field, and so is sent even if the agent leaves it out.
    pub fn is_always_sent(&self, graph: &Graph, variable: &Field) -> bool {
        let is_goal = |id| !self.set_in(graph, id).is_empty();
        TypeSearch { graph, enters_lists: false, is_goal: &is_goal }.reaches_goal(variable, MAX_DEPTH)
    }

    pub fn bound(&self) -> impl Iterator<Item = &BoundInput> {
        self.fields.values().flatten()
    }

    /// Returns whether this field of the input object `id` is bound.
    pub fn holds(&self, id: TypeId, field: &Field) -> bool {
        self.fields.get(&id).is_some_and(|inputs| inputs.iter().any(|input| *input.name == *field.name))
    }

    /// Returns the bound fields that the gateway adds to an object of this type.
    fn set_in(&self, graph: &Graph, id: TypeId) -> &[BoundInput] {
        match self.fields.get(&id) {
            Some(inputs) if takes_added_fields(graph, id) => inputs,
            _ => &[],
        }
    }
}

/// Writes the variables of one call.
pub struct VariableWriter<'a> {
    pub pins: &'a Pins,
    pub graph: &'a Graph,
    pub bindings: Bindings<'a>,
    pub limit: Limit,
}

impl VariableWriter<'_> {
    /// Writes a checked value of the type `of`, with the bound fields added. `None` stands for an empty object.
    pub fn write(&self, of: TypeId, value: Option<Node<'_>>, out: &mut String) -> Result<(), Failure> {
        let Some(value) = value else { return self.write_object(of, None, out) };
        if !value.is_container() || !self.pins.replaced.contains_key(&of) {
            out.push_str(value.raw());
            return Ok(());
        }
        if value.kind() == Kind::Object {
            return self.write_object(of, Some(value), out);
        }
        out.push('[');
        for item in value.items() {
            self.write(of, Some(item), out)?;
            out.push(',');
        }
        close(out, ']');
        Ok(())
    }

    fn write_object(&self, of: TypeId, given: Option<Node<'_>>, out: &mut String) -> Result<(), Failure> {
        out.push('{');
        if let Some(given) = given {
            for (name, member) in given.members() {
                let Some(field) = self.graph[of].field(&name) else { continue };
                out.extend(["\"", &field.name, "\":"]);
                self.write(field.type_id, Some(member), out)?;
                out.push(',');
            }
        }
        for input in self.pins.set_in(self.graph, of) {
            out.extend(["\"", &input.name, "\":", input.value(self.bindings)?.text(), ","]);
        }
        close(out, '}');
        // Each object gains the bound fields, so a list of empty ones grows many times over.
        self.limit.check(out.len()).map_err(|error| error.at("arguments"))
    }
}

/// Returns whether binding `name` would set a field of an input object in every call of the operation.
pub fn can_pin(graph: &Graph, operation: &GraphqlOperation, name: &str) -> bool {
    let is_goal = |id| takes_added_fields(graph, id) && leaf_field(graph, id, name).is_some();
    // An empty list writes nothing, but an empty list of filters may read everything.
    let search = TypeSearch { graph, enters_lists: operation.is_mutation, is_goal: &is_goal };
    operation.variables.iter().any(|variable| search.reaches_goal(variable, MAX_DEPTH))
}

/// Looks for a type that a variable must always hold.
struct TypeSearch<'a> {
    graph: &'a Graph,
    enters_lists: bool,
    is_goal: &'a dyn Fn(TypeId) -> bool,
}

impl TypeSearch<'_> {
    /// Returns whether the field's type is a goal, or its required fields lead to one within `depth` levels.
    fn reaches_goal(&self, field: &Field, depth: usize) -> bool {
        if field.is_list() && !self.enters_lists {
            return false;
        }
        if (self.is_goal)(field.type_id) {
            return true;
        }
        depth > 0
            && self.graph[field.type_id]
                .fields
                .iter()
                .any(|inner| inner.is_required() && self.reaches_goal(inner, depth - 1))
    }
}

/// A `@oneOf` object takes no field beside the agent's, so there a bound field is only taken away.
fn takes_added_fields(graph: &Graph, id: TypeId) -> bool {
    graph[id].kind == TypeKind::Input
}

fn leaf_field<'g>(graph: &'g Graph, id: TypeId, name: &str) -> Option<&'g Field> {
    graph[id].field(name).filter(|field| graph[field.type_id].is_leaf())
}

/// Ends a list or an object whose every entry was followed by a comma.
fn close(out: &mut String, bracket: char) {
    if out.ends_with(',') {
        out.pop();
    }
    out.push(bracket);
}
