//! Everything that the spec says of a tool's arguments, as JSON Schema 2020-12.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use crate::spec::schema::{Rule, SchemaId, Schemas};
use crate::tool::signature::{Argument, Role, Signature};

/// Deeper schemas go into `$defs`, so that nesting has a bound.
const MAX_INLINE_DEPTH: usize = 16;

pub fn schema(signature: &Signature, schemas: &Schemas) -> Value {
    let mut writer = Writer {
        schemas,
        uses: count_uses(signature, schemas),
        definitions: IndexMap::new(),
        namesakes: HashMap::new(),
    };
    let properties: Map<_, _> =
        signature.arguments.iter().map(|argument| (argument.name.clone(), writer.argument(argument))).collect();
    let required: Vec<_> =
        signature.arguments.iter().filter(|argument| argument.required).map(|argument| &argument.name).collect();
    let mut root = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    });
    let mut next = 0;
    while let Some((id, name)) = writer.definitions.get_index(next).map(|(id, name)| (*id, name.clone())) {
        root["$defs"][name] = writer.inline(id, 0, None);
        next += 1;
    }
    root
}

fn count_uses(signature: &Signature, schemas: &Schemas) -> HashMap<SchemaId, usize> {
    let (mut uses, mut pending) =
        (HashMap::new(), signature.arguments.iter().map(|argument| argument.schema).collect::<Vec<_>>());
    while let Some(id) = pending.pop() {
        if *uses.entry(id).and_modify(|count| *count += 1).or_insert(1) > 1 {
            continue;
        }
        for rule in &schemas[id].rules {
            match rule {
                Rule::AllOf(ids) | Rule::AnyOf(ids) => pending.extend(ids),
                Rule::Items { prefix, rest } => pending.extend(prefix.iter().chain([rest])),
                Rule::Object(object) => {
                    pending.extend(
                        object
                            .properties
                            .iter()
                            .map(|(_, id)| id)
                            .chain(object.patterns.iter().map(|(_, id)| id))
                            .chain([&object.others]),
                    );
                }
                _ => {}
            }
        }
    }
    uses
}

struct Writer<'s> {
    schemas: &'s Schemas,
    uses: HashMap<SchemaId, usize>,
    definitions: IndexMap<SchemaId, String>,
    /// How many definitions have wanted each name.
    namesakes: HashMap<&'s str, usize>,
}

impl Writer<'_> {
    fn argument(&mut self, argument: &Argument) -> Value {
        let hides_fields = matches!(&argument.role, Role::Body { bound, .. } if !bound.is_empty());
        let mut schema = self.inline(argument.schema, 0, hides_fields.then_some(argument));
        if !argument.description.is_empty() {
            schema["description"] = argument.description.clone().into();
        }
        schema
    }

    /// `body` is set for the parts and branches of a body that has bound fields.
    fn child(&mut self, id: SchemaId, depth: usize, body: Option<&Argument>) -> Value {
        let is_leaf = !self.schemas[id].rules.iter().any(|rule| {
            matches!(rule, Rule::Object(_) | Rule::Items { .. } | Rule::AllOf(_) | Rule::AnyOf(_) | Rule::Enum(_))
        });
        let is_own = self.schemas[id].name.is_empty() && self.uses[&id] == 1;
        match id {
            SchemaId::NOTHING => false.into(),
            _ if is_leaf || (body.is_some() && depth < 3) || (is_own && depth < MAX_INLINE_DEPTH) => {
                self.inline(id, depth + 1, body)
            }
            _ => json!({"$ref": format!("#/$defs/{}", self.define(id))}),
        }
    }

    fn define(&mut self, id: SchemaId) -> &str {
        let name = Some(&*self.schemas[id].name).filter(|name| !name.is_empty()).unwrap_or("schema");
        self.definitions.entry(id).or_insert_with(|| {
            // No name from a spec holds a colon.
            match *self.namesakes.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                1 => name.into(),
                count => format!("{name}:{count}"),
            }
        })
    }

    fn inline(&mut self, id: SchemaId, depth: usize, body: Option<&Argument>) -> Value {
        let schemas = self.schemas;
        let (schema, mut out, mut all_of) = (&schemas[id], json!({}), Vec::new());
        for rule in &schema.rules {
            match rule {
                Rule::Type(types) => match &*types.each().map(|(name, _)| name).collect::<Vec<_>>() {
                    [] => out["not"] = json!({}),
                    [only] => out["type"] = json!(only),
                    several => out["type"] = json!(several),
                },
                Rule::Enum(choices) => out["enum"] = json!(choices),
                Rule::Bound(bound, limit) => out[bound.keyword()] = json!(limit),
                Rule::Pattern(pattern) => out["pattern"] = json!(pattern.source),
                Rule::UniqueItems => out["uniqueItems"] = true.into(),
                Rule::Note(keyword, value) => out[keyword] = (**value).clone(),
                Rule::Items { prefix, rest } => {
                    if !prefix.is_empty() {
                        out["prefixItems"] = prefix.iter().map(|id| self.child(*id, depth, None)).collect();
                    }
                    out["items"] = self.child(*rest, depth, None);
                }
                Rule::Object(object) => {
                    let is_given = |name: &str| !body.is_some_and(|body| body.hides(name));
                    let is_writable = |name: &str| object.property(name).is_none_or(|id| !schemas[id].read_only);
                    let properties = object.properties.iter().filter(|(name, _)| is_given(name));
                    out["properties"] = properties.map(|(name, id)| (&**name, self.child(*id, depth, None))).collect();
                    out["required"] = object
                        .required
                        .iter()
                        .map(|name| &**name)
                        .filter(|name| is_given(name) && is_writable(name))
                        .collect();
                    for (pattern, id) in &object.patterns {
                        out["patternProperties"][&*pattern.source] = self.child(*id, depth, None);
                    }
                    if object.others != SchemaId::ANY {
                        out["additionalProperties"] = self.child(object.others, depth, None);
                    }
                }
                Rule::AllOf(parts) => all_of.extend(parts.iter().map(|id| self.child(*id, depth, body))),
                Rule::AnyOf(branches) => {
                    let branches: Value = branches.iter().map(|id| self.child(*id, depth, body)).collect();
                    if out.get("anyOf").is_some() {
                        all_of.push(json!({"anyOf": branches}))
                    } else {
                        out["anyOf"] = branches
                    }
                }
            }
        }
        if !all_of.is_empty() {
            out["allOf"] = all_of.into();
        }
        if schema.binary {
            out["contentEncoding"] = "base64".into();
        }
        if schema.read_only {
            out["readOnly"] = true.into();
        }
        if schema.nullable && !out["type"].as_array().is_some_and(|types| types.contains(&"null".into())) {
            out = json!({"anyOf": [out, {"type": "null"}]});
        }
        if !schema.description.is_empty() {
            out["description"] = json!(schema.description);
        }
        out
    }
}
