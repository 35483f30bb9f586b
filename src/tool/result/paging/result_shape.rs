//! What an operation's path and the schema of its result say of its list, and of its way to the next page.

use super::names::{Meaning, is_paging_container, meaning_of, names_subject, usual_name};
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas, Types};

/// A result's schema is searched to this many levels of objects.
const MAX_LEVELS: usize = 3;
/// The search for lists ends after this many fields.
const MAX_FIELDS: usize = 100;

#[derive(Default)]
pub struct ResultShape {
    /// The word that says what the operation lists.
    pub(super) subject: Option<Box<str>>,
    pub(super) lists: Vec<DeclaredList>,
}

/// An array or a map that the schema of a result declares.
pub struct DeclaredList {
    pub path: Vec<Box<str>>,
    /// The type of its items is named after what the operation lists.
    pub holds_subject: bool,
    pub is_required: bool,
}

impl ResultShape {
    pub(super) fn new(subject: Option<Box<str>>, result: Option<SchemaId>, schemas: &Schemas) -> Self {
        let mut shape = Self { subject, lists: Vec::new() };
        let mut fields_left = MAX_FIELDS;
        // The search goes level by level, so that a large member does not hide a list that lies beside it.
        let mut level = Vec::from_iter(result.map(|schema| (Vec::new(), schema, true)));
        for _ in 0..=MAX_LEVELS {
            let mut next_level = Vec::new();
            for (path, schema, is_required) in level {
                if let Some(item) = item_schema(schema, path.len(), schemas) {
                    let is_subject = |name| names_subject(name, shape.subject.as_deref());
                    let holds_subject = schemas.parts_and_branches(item).any(|part| is_subject(&part.name));
                    shape.lists.push(DeclaredList { path, holds_subject, is_required });
                    continue;
                }
                for object in schemas.parts_and_branches(schema).filter_map(Schema::object) {
                    for (key, field) in object.properties.iter().take(fields_left) {
                        fields_left -= 1;
                        let field_path = [&path[..], std::slice::from_ref(key)].concat();
                        next_level.push((field_path, *field, object.required.contains(key)));
                    }
                }
            }
            level = next_level;
        }
        shape
    }

    pub(super) fn declared(&self, path: &[impl AsRef<str>]) -> Option<&DeclaredList> {
        self.lists.iter().find(|list| list.path.iter().map(|key| &**key).eq(path.iter().map(AsRef::as_ref)))
    }
}

/// Returns the schema of the items, if `schema` is that of an array or a map at this depth of a result.
fn item_schema(schema: SchemaId, depth: usize, schemas: &Schemas) -> Option<SchemaId> {
    let mut map_values = None;
    let mut has_fields = false;
    for rule in schemas.parts_and_branches(schema).flat_map(|part| &part.rules) {
        match rule {
            Rule::Items { rest, .. } => return Some(*rest),
            Rule::Object(object) if !object.properties.is_empty() => has_fields = true,
            Rule::Object(object) if ![SchemaId::ANY, SchemaId::NOTHING].contains(&object.others) => {
                map_values = Some(object.others);
            }
            _ => {}
        }
    }
    if schemas.named_types(schema).contains(Types::ARRAY) {
        return Some(SchemaId::ANY);
    }
    let values = map_values?;
    // A map of strings deep in a result holds labels, and not items.
    let value_types = schemas.named_types(values);
    let holds_items = value_types.contains(Types::OBJECT) || (depth <= 1 && !value_types.is_empty());
    if has_fields || !holds_items { None } else { Some(values) }
}

/// Returns whether the schema of a result declares a member that leads to the next page.
pub fn declares_next(result: SchemaId, schemas: &Schemas) -> bool {
    let is_next = |key: &str| meaning_of(&usual_name(key)) == Some(Meaning::Next);
    // Most keys fail this test, which is far cheaper than the others.
    let may_matter = |key: &str| ["ext", "ontinu", "eta", "ag", "inks", "ursor"].iter().any(|part| key.contains(part));
    schemas.properties(result).take(MAX_FIELDS).filter(|(key, _)| may_matter(key)).any(|(key, schema)| {
        is_next(key) || (is_paging_container(key) && schemas.properties(schema).any(|(key, _)| is_next(key)))
    })
}

/// Returns whether a schema says anything of what a result holds.
pub fn is_informative(result: SchemaId, schemas: &Schemas) -> bool {
    schemas.named_types(result).intersects(Types::ARRAY | Types::STRING) || schemas.properties(result).next().is_some()
}
