//! Writes everything that the spec says of a tool's arguments, as JSON Schema 2020-12.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use super::input_schema::InputSchema;
use crate::spec::schema::{Object, Rule, Schema, SchemaId, Schemas, Types};
use crate::tool::schema_fields;
use crate::tool::signature::{Argument, ArgumentKind, Signature};

/// Deeper schemas go into `$defs`, so that nesting has a bound.
const MAX_INLINE_DEPTH: usize = 16;
/// To this depth, the parts and branches of a body are written in place, so that its bound fields can be left out.
const MAX_BODY_DEPTH: usize = 3;

/// Returns the schema of the object that holds all the arguments.
pub fn schema(signature: &Signature, schemas: &Schemas) -> InputSchema {
    let mut writer = SchemaWriter {
        schemas,
        use_counts: count_uses(signature, schemas),
        definitions: IndexMap::new(),
        name_counts: HashMap::new(),
    };
    let mut properties = Map::new();
    let mut required = Vec::new();
    for argument in &signature.arguments {
        properties.insert(argument.name.clone(), writer.argument(argument));
        if argument.required {
            required.push(&argument.name);
        }
    }
    let mut root = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    });
    // Writing one definition may add others to the end of the list.
    let mut next = 0;
    while let Some((&id, name)) = writer.definitions.get_index(next) {
        let name = name.clone();
        root["$defs"][name] = writer.inline(id, 0, None);
        next += 1;
    }
    InputSchema { json: to_raw_value(&root).expect("maps have string keys"), is_folded: false }
}

/// Counts the references to each schema that the arguments reach.
fn count_uses(signature: &Signature, schemas: &Schemas) -> HashMap<SchemaId, usize> {
    let mut use_counts = HashMap::new();
    let mut pending: Vec<_> = signature.arguments.iter().map(|argument| argument.schema).collect();
    while let Some(id) = pending.pop() {
        let count = use_counts.entry(id).or_insert(0);
        *count += 1;
        if *count > 1 {
            continue;
        }
        for rule in &schemas[id].rules {
            match rule {
                Rule::AllOf(ids) | Rule::AnyOf(ids) => pending.extend(ids),
                Rule::Items { prefix, rest } => {
                    pending.extend(prefix);
                    pending.push(*rest);
                }
                Rule::Object(object) => {
                    pending.extend(object.properties.iter().map(|(_, id)| id));
                    pending.extend(object.patterns.iter().map(|(_, id)| id));
                    pending.push(object.others);
                }
                _ => {}
            }
        }
    }
    use_counts
}

/// Turns schemas into JSON. Where a method takes `body`, that is set for a body that is a patch or has bound
/// fields, and for its parts and branches.
struct SchemaWriter<'s> {
    schemas: &'s Schemas,
    use_counts: HashMap<SchemaId, usize>,
    /// The schemas that go into `$defs`, with their names there.
    definitions: IndexMap<SchemaId, String>,
    /// The number of definitions that have wanted each name.
    name_counts: HashMap<&'s str, usize>,
}

impl SchemaWriter<'_> {
    fn argument(&mut self, argument: &Argument) -> Value {
        let body = match &argument.kind {
            ArgumentKind::Body { bound, is_patch, .. } if *is_patch || !bound.is_empty() => Some(argument),
            _ => None,
        };
        let mut schema = self.inline(argument.schema, 0, body);
        if !argument.description.is_empty() {
            schema["description"] = argument.description.clone().into();
        }
        schema
    }

    /// Returns a schema that lies within another, either written in place or as a reference to `$defs`.
    fn child(&mut self, id: SchemaId, depth: usize, body: Option<&Argument>) -> Value {
        if id == SchemaId::NOTHING {
            return false.into();
        }
        let schema = &self.schemas[id];
        let is_part_of_body = body.is_some() && depth < MAX_BODY_DEPTH;
        let is_unshared = schema.name.is_empty() && self.use_counts[&id] == 1;
        if is_leaf(schema) || is_part_of_body || (is_unshared && depth < MAX_INLINE_DEPTH) {
            return self.inline(id, depth + 1, body);
        }
        json!({"$ref": format!("#/$defs/{}", self.define(id))})
    }

    /// Returns the schema's name in `$defs`, and adds it there if it is new.
    fn define(&mut self, id: SchemaId) -> &str {
        let own_name = &*self.schemas[id].name;
        let name = if own_name.is_empty() { "schema" } else { own_name };
        self.definitions.entry(id).or_insert_with(|| {
            let count = self.name_counts.entry(name).or_insert(0);
            *count += 1;
            // No name from a spec holds a colon.
            if *count == 1 { name.into() } else { format!("{name}:{count}") }
        })
    }

    /// Returns the schema written out in full.
    fn inline(&mut self, id: SchemaId, depth: usize, body: Option<&Argument>) -> Value {
        let schema = &self.schemas[id];
        let mut out = self.rules(&schema.rules, depth, body);
        if schema.binary {
            out["contentEncoding"] = "base64".into();
        }
        if schema.read_only {
            out["readOnly"] = true.into();
        }
        if schema.nullable && !has_null_among_types(&out) {
            out = json!({"anyOf": [out, {"type": "null"}]});
        }
        if !schema.description.is_empty() {
            out["description"] = json!(schema.description);
        }
        out
    }

    /// Returns an object with the keywords of all the rules.
    fn rules(&mut self, rules: &[Rule], depth: usize, body: Option<&Argument>) -> Value {
        let mut out = json!({});
        let mut all_of = Vec::new();
        for rule in rules {
            match rule {
                Rule::Type(types) => add_types(&mut out, *types),
                Rule::Enum(choices) => out["enum"] = json!(choices),
                Rule::Limit(bound, limit) => out[bound.keyword()] = json!(limit),
                Rule::Pattern(pattern) => out["pattern"] = json!(pattern.source),
                Rule::UniqueItems => out["uniqueItems"] = true.into(),
                Rule::Note(keyword, value) => out[keyword] = (**value).clone(),
                Rule::Items { prefix, rest } => {
                    if !prefix.is_empty() {
                        out["prefixItems"] = prefix.iter().map(|id| self.child(*id, depth, None)).collect();
                    }
                    out["items"] = self.child(*rest, depth, None);
                }
                Rule::Object(object) => self.add_object(&mut out, object, depth, body),
                Rule::AllOf(parts) => all_of.extend(parts.iter().map(|id| self.child(*id, depth, body))),
                Rule::AnyOf(branches) => {
                    let branches: Value = branches.iter().map(|id| self.child(*id, depth, body)).collect();
                    if out.get("anyOf").is_some() {
                        all_of.push(json!({"anyOf": branches}));
                    } else {
                        out["anyOf"] = branches;
                    }
                }
            }
        }
        if !all_of.is_empty() {
            out["allOf"] = all_of.into();
        }
        out
    }

    fn add_object(&mut self, out: &mut Value, object: &Object, depth: usize, body: Option<&Argument>) {
        let properties = object.properties.iter().filter(|(name, _)| !schema_fields::is_bound(body, name));
        out["properties"] = properties.map(|(name, id)| (&**name, self.child(*id, depth, None))).collect();

        let is_set_by_api = |id: SchemaId| self.schemas[id].read_only || self.schemas[id].has_default;
        let must_be_given = |name: &&str| {
            !body.is_some_and(Argument::is_patch)
                && !schema_fields::is_bound(body, name)
                && !object.property(name).is_some_and(is_set_by_api)
        };
        out["required"] = object.required.iter().map(|name| &**name).filter(must_be_given).collect();

        for (pattern, id) in &object.patterns {
            out["patternProperties"][&*pattern.source] = self.child(*id, depth, None);
        }
        if object.others != SchemaId::ANY {
            out["additionalProperties"] = self.child(object.others, depth, None);
        }
    }
}

/// Returns whether the schema holds no other schema and no list of values, and so is cheap to repeat.
fn is_leaf(schema: &Schema) -> bool {
    !schema.rules.iter().any(|rule| {
        matches!(rule, Rule::Object(_) | Rule::Items { .. } | Rule::AllOf(_) | Rule::AnyOf(_) | Rule::Enum(_))
    })
}

fn add_types(out: &mut Value, types: Types) {
    let names: Vec<_> = types.each().map(|(name, _)| name).collect();
    match names.as_slice() {
        [] => out["not"] = json!({}),
        [only] => out["type"] = json!(only),
        several => out["type"] = json!(several),
    }
}

fn has_null_among_types(schema: &Value) -> bool {
    schema["type"].as_array().is_some_and(|names| names.iter().any(|name| name == "null"))
}
