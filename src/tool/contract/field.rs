//! A tool's arguments and its result as trees of fields, in which a field can be found by its path.

use crate::diagnostic::nearest;
use crate::field_path::{self, KeyMatch};
use crate::spec::schema::{Schema, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::failure::{Failure, Issue};
use crate::tool::schema_fields;
use crate::tool::signature::Argument;

/// The name by which a path refers to a tool's result.
pub const RESULT: &str = "result";

/// An argument, the result, or a field within one of them.
#[derive(Clone)]
pub struct ContractField<'a> {
    pub name: &'a str,
    /// The schemas that are declared for the field. Several parts or branches of its object may each declare one.
    pub ids: Vec<SchemaId>,
    pub is_required: bool,
    /// This is set if the field is a whole argument, which may have a description and hide some of its fields.
    pub argument: Option<&'a Argument>,
    /// The fields of arguments are shown with descriptions and without the read-only ones. Those of results are not.
    pub is_input: bool,
    pub schemas: &'a Schemas,
}

impl<'a> ContractField<'a> {
    pub fn of_argument(argument: &'a Argument, schemas: &'a Schemas) -> Self {
        Self {
            name: &argument.name,
            ids: vec![argument.schema],
            is_required: argument.required,
            argument: Some(argument),
            is_input: true,
            schemas,
        }
    }

    pub fn of_result(id: SchemaId, schemas: &'a Schemas) -> Self {
        Self { name: RESULT, ids: vec![id], is_required: false, argument: None, is_input: false, schemas }
    }

    /// Returns the parts and branches of all the field's schemas.
    pub fn parts_and_branches(&self) -> impl Iterator<Item = &'a Schema> {
        parts_and_branches(self.schemas, &self.ids)
    }

    /// Returns the types that the schemas name. A schema with properties and no type is taken for an object.
    pub fn types(&self) -> Types {
        let named: Types = self.ids.iter().map(|id| self.schemas.named_types(*id)).collect();
        if named.is_empty() && self.parts_and_branches().any(|part| part.object().is_some()) {
            return Types::OBJECT;
        }
        named
    }

    /// Returns the items of a list, under the list's own name. They have no schemas if the field is no list.
    pub fn items(&self) -> Self {
        Self { ids: schema_fields::item_schemas(self.parts_and_branches()).collect(), ..*self }
    }

    /// Returns the properties of the field, or those of its items if it is a list or a list of lists.
    pub fn children(&self) -> Vec<Self> {
        let schemas = self.schemas;
        let items = self.items();
        let owners = [&self.ids[..], &items.ids, &items.items().ids].concat();
        let required = schema_fields::required_names(schemas.parts(&owners).into_iter().map(|id| &schemas[id]));
        let mut children = Vec::new();
        for (name, ids) in schema_fields::by_name(parts_and_branches(schemas, &owners)) {
            let is_read_only = self.is_input && parts_and_branches(schemas, &ids).any(|part| part.read_only);
            if !is_read_only && !schema_fields::is_bound(self.argument, name) {
                let is_required = required.contains(name)
                    && !self.argument.is_some_and(Argument::is_patch)
                    && !ids.iter().any(|id| schemas[*id].has_default);
                children.push(Self { name, ids, is_required, argument: None, ..*self });
            }
        }
        children
    }
}

/// Returns the field at `path`, which starts with the name of one of `fields`.
pub fn find<'a>(mut fields: Vec<ContractField<'a>>, mut path: &str) -> Result<ContractField<'a>, Failure> {
    loop {
        let found = fields.iter().find_map(|field| Some((field, field_path::match_key(path, field.name)?)));
        match found {
            Some((field, KeyMatch::Whole)) => return Ok(field.clone()),
            Some((field, KeyMatch::Prefix { rest })) => {
                fields = field.children();
                path = rest;
            }
            None => return Err(unknown_field(&fields, path).into()),
        }
    }
}

fn unknown_field(fields: &[ContractField<'_>], path: &str) -> Issue {
    let names: Vec<_> = fields.iter().map(|field| field.name).collect();
    let problem = format!("`{}` is not there", text::shorten(path, 100));
    let expected = format!("one of: {}", text::shorten(&names.join(", "), 1000));
    let nearest_name = nearest(field_path::first_step(path), names.iter().copied());
    let suggestion = nearest_name.map(|name| format!("Did you mean `{name}`?"));
    Issue { suggestion, ..Issue::new("path", problem, expected) }
}

fn parts_and_branches<'s>(schemas: &'s Schemas, ids: &[SchemaId]) -> impl Iterator<Item = &'s Schema> {
    ids.iter().flat_map(|id| schemas.parts_and_branches(*id))
}
