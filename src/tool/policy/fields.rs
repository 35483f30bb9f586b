//! The rules that judge one field by its name and schema: whether it holds a secret, or asks for a deletion.

use serde_json::Value;

use super::field_search::{ITSELF, innermost};
use super::risk::HARMING;
use super::tables::{DISCLAIMERS, Tables};
use super::terms::{self, Term};
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas, Types};
use crate::tool::schema_fields;

/// In an object that is named for a secret, the fields of these names hold it.
const INNER_SECRETS: [&str; 2] = ["key", "value"];

/// Returns whether a field that agents could select by name must be kept from them.
pub fn is_sensitive_field(name: &str) -> bool {
    let terms = terms::of(name);
    terms::first_in(&terms, Tables::SENSITIVE).is_some() || names_secret(&terms)
}

/// Returns the secrets that a field of a result holds.
pub fn secrets_in_result<'s>(terms: &[Term], id: SchemaId, schemas: &'s Schemas) -> Vec<&'s str> {
    let schema = &schemas[innermost(id, schemas)];
    if names_secret(terms) || has_password_format(schema) || is_described_as_secret(terms, &schemas[id]) {
        return secrets_within(id, schemas);
    }
    if is_environment(terms, id, schemas) {
        return vec![ITSELF];
    }
    if schema.object().is_none_or(|object| object.properties.is_empty()) {
        return secrets_in_example(schema);
    }
    // A schema such as `ApiKey` says what its `key` is, whatever the field that holds it is called.
    if !schema.name.is_empty() && names_secret(&terms::of(&schema.name)) {
        return secrets_within(id, schemas);
    }
    Vec::new()
}

/// Returns whether a field holds variables as a map, as a list of `NAME=value` or as one text.
fn is_environment(terms: &[Term], id: SchemaId, schemas: &Schemas) -> bool {
    let Some(last) = terms.last() else { return false };
    if !last.is_in(Tables::ENVIRONMENTS) || schemas.properties(innermost(id, schemas)).next().is_some() {
        return false;
    }
    // A single text under `env` is the name of a stage, such as `production`.
    let types = schemas.named_types(id);
    types.intersects(Types::OBJECT | Types::ARRAY) || (last.is_plural && types.contains(Types::STRING))
}

/// Returns the secrets that an input sets.
pub fn secrets_in_input<'s>(terms: &[Term], id: SchemaId, schemas: &'s Schemas) -> Vec<&'s str> {
    // Many APIs take their caller's own credential, or a reference to a card or an upload, under such a name.
    let is_presented = terms.last().is_some_and(|last| last.entry.ends_with("token") || last.entry == "api_key");
    if is_presented || !(names_secret(terms) || has_password_format(&schemas[innermost(id, schemas)])) {
        return Vec::new();
    }
    secrets_within(id, schemas)
}

/// Returns the harm that an input can ask for, as a choice of action or as a request of its own within a batch.
pub fn harm_in_input<'s>(terms: &[Term], id: SchemaId, schemas: &'s Schemas) -> Vec<&'s str> {
    let verb = terms.iter().find(|term| !term.is_in(Tables::FILLERS));
    // A flag such as `delete_branch` is an option of the operation, and not what the operation is for.
    if verb.is_some_and(|verb| verb.is_in(Tables::DELETING))
        && schemas.named_types(id).intersects(Types::OBJECT | Types::ARRAY)
    {
        return vec![ITSELF];
    }
    harmful_choices(terms, id, schemas)
}

/// Returns the harmful choices of an input that says what the operation does, such as `action`.
pub fn harmful_choices<'s>(terms: &[Term], id: SchemaId, schemas: &'s Schemas) -> Vec<&'s str> {
    let chooses_action = match terms {
        [only] => only.is_verb_in(Tables::ACTION_FIELDS),
        [first, second] => first.is_verb_in(Tables::ACTION_FIELDS) && second.is_in(Tables::STATE_FIELDS),
        _ => false,
    };
    if !chooses_action {
        return Vec::new();
    }
    let mut choices: Vec<_> =
        schema_fields::choices(schemas.parts_and_branches(id)).filter_map(Value::as_str).collect();
    // A patch removes a field as readily as it replaces one, and either is an ordinary update.
    if choices.iter().any(|choice| choice.eq_ignore_ascii_case("replace")) {
        return Vec::new();
    }
    choices.retain(|choice| terms::first_in(&terms::of(choice), HARMING).is_some());
    choices
}

/// Returns whether a name is that of a secret. Its last word decides, so `secretName` and `tokenUrl` are none.
pub fn names_secret(terms: &[Term]) -> bool {
    let Some(position) = terms.iter().rposition(|term| !term.is_in(Tables::ENCODINGS)) else { return false };
    let last = terms[position];
    if last.entry == "token" && terms[..position].last().is_some_and(|before| before.is_in(Tables::PLAIN_TOKENS)) {
        return false;
    }
    last.is_in(Tables::SECRET_FIELDS)
}

/// Most keys are names, so a key that its own name does not explain is a secret only if its description says so.
fn is_described_as_secret(terms: &[Term], schema: &Schema) -> bool {
    /// A description names its subject within this many words, as in "The full API key".
    const SUBJECT_WORDS: usize = 4;
    /// Those words fit in this many bytes.
    const SUBJECT_BYTES: usize = 48;
    if terms.last().is_none_or(|last| last.entry != "key") {
        return false;
    }
    let start = &schema.description[..schema.description.floor_char_boundary(SUBJECT_BYTES)];
    terms::of(start).iter().take(SUBJECT_WORDS).any(|term| term.is_in(Tables::SECRET_TOPICS))
}

/// Returns what can hold the secret in a value that is named for one. A flag, a number or a choice cannot.
fn secrets_within(id: SchemaId, schemas: &Schemas) -> Vec<&str> {
    let value = innermost(id, schemas);
    let description = schema_fields::description(None, schemas.parts_and_branches(id)).to_ascii_lowercase();
    let is_choice = schema_fields::choices(schemas.parts_and_branches(value)).next().is_some();
    if is_choice || DISCLAIMERS.iter().any(|disclaimer| description.contains(disclaimer)) {
        return Vec::new();
    }
    let mut fields: Vec<_> = schemas.properties(value).collect();
    if !fields.is_empty() {
        fields.retain(|(name, _)| INNER_SECRETS.iter().any(|inner| inner.eq_ignore_ascii_case(name)));
        fields.retain(|(_, schema)| !schemas[*schema].write_only);
        return fields.into_iter().map(|(name, _)| name).collect();
    }
    let types = schemas.named_types(value);
    if types.is_empty() || types.intersects(Types::STRING | Types::OBJECT) { vec![ITSELF] } else { Vec::new() }
}

/// Returns the secrets in the example of a schema, which is all that some specs say of an object's fields.
fn secrets_in_example(schema: &Schema) -> Vec<&str> {
    let mut secrets = Vec::new();
    for rule in &schema.rules {
        if let Rule::Note("example", example) = rule
            && let Some(members) = example.as_object()
        {
            let texts = members.iter().filter(|(_, value)| value.is_string()).map(|(name, _)| name.as_str());
            secrets.extend(texts.filter(|name| names_secret(&terms::of(name))));
        }
    }
    secrets
}

fn has_password_format(schema: &Schema) -> bool {
    schema.rules.iter().any(|rule| matches!(rule, Rule::Note("format", format) if **format == "password"))
}
