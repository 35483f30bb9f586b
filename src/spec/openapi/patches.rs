//! Recognises the bodies that change a part of a resource: JSON Patch, and a `PATCH` that shares its model.

use std::collections::HashSet;

use http::Method;

use crate::spec::model::Operation;
use crate::spec::schema::{Object, Rule, Schema, SchemaId, Schemas, Types};

pub const JSON_PATCH_HINT: &str = r#"A JSON Patch, such as [{"op":"replace","path":"/name","value":"x"}]."#;
const SCALARS: Types = Types::STRING.union(Types::NUMBER);

/// Returns whether `schema` describes a JSON Patch. Its media type does not tell, since ASP.NET lists that for any body.
pub fn is_json_patch(schemas: &Schemas, schema: SchemaId, method: &Method) -> bool {
    if is_named_json_patch(schemas, schema) {
        return true;
    }
    let Some(items) = items_of(schemas, schema) else { return false };
    let has_field = |field: &str| schemas.properties(items).any(|(name, _)| name.eq_ignore_ascii_case(field));
    let is_vague = schemas.properties(items).next().is_none() && !schemas.named_types(items).intersects(SCALARS);
    (has_field("op") && has_field("path")) || (is_vague && method == Method::PATCH)
}

/// Returns the schema of the argument for a body that is sent as a JSON Patch.
///
/// Generators describe the class that holds a patch, or the resource that it changes, and call each `value` an object.
pub fn json_patch_schema(schemas: &mut Schemas, declared: SchemaId) -> SchemaId {
    let types = schemas.named_types(declared);
    let is_object = types.contains(Types::OBJECT) && !types.contains(Types::ARRAY);
    if is_object && !is_named_json_patch(schemas, declared) {
        let standard = add_standard_schema(schemas);
        return schemas.add(Schema::new([Rule::AnyOf([standard, declared].into())]));
    }
    if is_object || takes_only_objects_as_values(schemas, declared) {
        return add_standard_schema(schemas);
    }
    declared
}

/// Returns the schema of a JSON Patch that is offered beside an object.
pub fn list_schema(schemas: &mut Schemas, declared: SchemaId) -> SchemaId {
    if schemas.named_types(declared).contains(Types::ARRAY) {
        return json_patch_schema(schemas, declared);
    }
    add_standard_schema(schemas)
}

/// Marks the body of each `PATCH` whose required fields are those of a model that is also created, replaced or returned
/// whole. They are required of the resource, and not of a change to it.
pub fn mark_partial_bodies(operations: &mut [Operation], schemas: &Schemas) {
    if operations.iter().all(|operation| operation.method != Method::PATCH) {
        return;
    }
    let mut whole_models = HashSet::new();
    for operation in &*operations {
        let mut models = Vec::from_iter(operation.returns);
        if let Some(body) = &operation.body
            && matches!(operation.method, Method::POST | Method::PUT)
        {
            models.push(body.schema);
            models.extend(items_of(schemas, body.schema));
        }
        whole_models.extend(schemas.parts(&models));
    }
    for operation in operations {
        if let Some(body) = &mut operation.body
            && operation.method == Method::PATCH
        {
            let mut requiring = schemas.parts(&[body.schema]);
            requiring.retain(|part| schemas[*part].object().is_some_and(|object| !object.required.is_empty()));
            body.is_partial = !requiring.is_empty() && requiring.iter().all(|part| whole_models.contains(part));
        }
    }
}

fn is_named_json_patch(schemas: &Schemas, schema: SchemaId) -> bool {
    let is_patch_name = |name: &str| name.ends_with("JsonPatch") || name.contains("JsonPatchDocument");
    schemas.parts(&[schema]).iter().any(|part| is_patch_name(&schemas[*part].name))
}

fn takes_only_objects_as_values(schemas: &Schemas, patch: SchemaId) -> bool {
    let Some(items) = items_of(schemas, patch) else { return false };
    schemas.properties(items).any(|(name, value)| {
        name == "value" && schemas.named_types(value) == Types::OBJECT && schemas.properties(value).next().is_none()
    })
}

fn items_of(schemas: &Schemas, list: SchemaId) -> Option<SchemaId> {
    schemas.parts(&[list]).iter().flat_map(|part| &schemas[*part].rules).find_map(|rule| match rule {
        Rule::Items { rest, .. } => Some(*rest),
        _ => None,
    })
}

/// Adds the list of operations that RFC 6902 defines.
fn add_standard_schema(schemas: &mut Schemas) -> SchemaId {
    let fields =
        [("op", SchemaId::STRING), ("path", SchemaId::STRING), ("from", SchemaId::STRING), ("value", SchemaId::ANY)];
    let object = Object {
        properties: fields.into_iter().map(|(name, schema)| (name.into(), schema)).collect(),
        required: ["op".into(), "path".into()].into(),
        patterns: [].into(),
        others: SchemaId::ANY,
    };
    let operation = schemas.add(Schema::new([Rule::Type(Types::OBJECT), Rule::Object(object.into())]));
    schemas.add(Schema::new([Rule::Type(Types::ARRAY), Rule::Items { prefix: [].into(), rest: operation }]))
}
