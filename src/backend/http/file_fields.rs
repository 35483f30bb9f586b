//! Tells which fields of a multipart body are files.

use std::collections::HashMap;

use super::file;
use crate::spec::schema::{MAX_PARTS, Schema, SchemaId, Schemas};

pub struct FileFields {
    /// A file within an object has a name such as `user[avatar]`.
    declared: HashMap<String, FieldKind>,
    undeclared: FieldKind,
}

#[derive(Clone, Copy, PartialEq)]
enum FieldKind {
    File,
    FileIfDataUrl,
    /// This is an object with a file among its own fields, which JSON could not hold.
    HoldsFile,
    Other,
}

impl FileFields {
    /// Returns the fields of a body that has no files.
    pub fn none() -> Self {
        Self { declared: HashMap::new(), undeclared: FieldKind::Other }
    }

    pub fn new(form: SchemaId, untyped_fields: Vec<String>, schemas: &Schemas) -> Self {
        let mut declared = HashMap::new();
        for (name, _) in schemas.properties(form) {
            declared.insert(name.to_owned(), FieldKind::Other);
        }
        for name in untyped_fields {
            declared.insert(name, FieldKind::FileIfDataUrl);
        }
        let mut inner_fields_left = MAX_PARTS;
        for (name, field) in schemas.properties(form) {
            if schemas.holds_bytes(field) {
                declared.insert(name.to_owned(), FieldKind::File);
                continue;
            }
            for (inner_name, inner) in schemas.properties(field).take(inner_fields_left) {
                inner_fields_left -= 1;
                if schemas.holds_bytes(inner) {
                    declared.insert(name.to_owned(), FieldKind::HoldsFile);
                    declared.insert(format!("{name}[{inner_name}]"), FieldKind::File);
                }
            }
        }
        Self { declared, undeclared: kind_of_undeclared(form, schemas) }
    }

    /// Returns whether this text, as the value of a field or an item of its list, is a file.
    pub fn is_file(&self, name: &str, text: &str) -> bool {
        match self.declared.get(name).unwrap_or(&self.undeclared) {
            FieldKind::File => true,
            FieldKind::FileIfDataUrl => file::is_data_url(text),
            FieldKind::HoldsFile | FieldKind::Other => false,
        }
    }

    /// Returns whether a name such as `user[avatar]` or `user[photos][0]` is that of a file within an object.
    pub fn is_inner_file(&self, name: &str) -> bool {
        let without_index = name.split_inclusive(']').next().unwrap_or_default();
        self.declared.get(without_index) == Some(&FieldKind::File)
    }

    pub fn holds_file(&self, name: &str) -> bool {
        self.declared.get(name) == Some(&FieldKind::HoldsFile)
    }
}

fn kind_of_undeclared(form: SchemaId, schemas: &Schemas) -> FieldKind {
    let mut others = schemas.parts_and_branches(form).filter_map(Schema::object).map(|object| object.others);
    match others.find(|schema| *schema != SchemaId::ANY) {
        Some(schema) if schemas.holds_bytes(schema) => FieldKind::File,
        Some(schema) if !schemas.named_types(schema).is_empty() => FieldKind::Other,
        _ => FieldKind::FileIfDataUrl,
    }
}
