//! The types of a GraphQL schema, with every reference resolved, and the operations on them.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use crate::spec::schema::SchemaId;

/// The named types of a schema, indexed by [`TypeId`].
#[derive(Debug, Default)]
pub struct Graph {
    pub(super) types: IndexMap<Box<str>, NamedType>,
}

/// The position of a type in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub(super) usize);

/// A field with the type that has it, which is written as `Type.field`.
pub type Coordinate = (TypeId, Box<str>);
pub type Coordinates = HashSet<Coordinate>;

/// A type that the schema defines. Lists and non-null types are only wrappers around one.
#[derive(Debug)]
pub struct NamedType {
    pub kind: TypeKind,
    /// The fields of an object, an interface or an input object.
    pub fields: Vec<Field>,
    /// The objects that a union or an interface stands for.
    pub members: Vec<TypeId>,
    /// Whether its fields are operations: it is a root of the schema, or only groups queries or mutations.
    pub is_root: bool,
    /// The type's schema, which holds its description and an enum's values too.
    pub schema: SchemaId,
}

/// The kind of definition that a type has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Scalar,
    Enum,
    Object,
    Interface,
    Union,
    Input,
    /// An input object that takes exactly one of its fields.
    OneOf,
}

/// A field, an argument or a variable.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: Box<str>,
    pub description: Box<str>,
    /// The type within any lists.
    pub type_id: TypeId,
    /// The whole type as GraphQL writes it, such as `[ID!]!`.
    pub type_text: Box<str>,
    pub default: Option<Box<Value>>,
    pub arguments: Box<[Field]>,
    pub is_deprecated: bool,
}

/// A root field or a named operation, either of which can become a tool.
#[derive(Debug)]
pub struct GraphqlOperation {
    pub is_mutation: bool,
    pub description: String,
    pub is_deprecated: bool,
    /// The schema of a root field's result. A named operation has none.
    pub returns: Option<SchemaId>,
    /// The arguments of the root field and of its groups, or the variables of the named operation.
    pub variables: Box<[Field]>,
    pub document: OperationText,
    /// A query in a group has a path such as `reports/sales`, by which its risk is judged. Any other has none.
    pub segments: Box<str>,
}

/// The source of the GraphQL text that is sent for an operation.
#[derive(Debug)]
pub enum OperationText {
    /// The text is generated around a field of `owner`, which is a root type or is reached from one through `groups`.
    OfField { groups: Box<[Group]>, owner: TypeId, name: Box<str>, returns: TypeId },
    /// An operator wrote the text. `uses` are the fields that it selects, each with the type that has it.
    Written { name: Box<str>, text: String, uses: Vec<Coordinate>, variable_uses: Vec<VariableUse> },
}

/// A variable that a named operation gives to an argument or an input field, as its value or as a part of that.
#[derive(Debug)]
pub struct VariableUse {
    pub variable: String,
    pub input: String,
}

/// A field of `owner` on the way to a query, as `reports` is in `query { reports { sales } }`.
#[derive(Clone, Debug)]
pub struct Group {
    pub owner: TypeId,
    /// Every query in the group shares this.
    pub field: Arc<Field>,
}

impl Graph {
    /// Returns the type with this name.
    pub fn find(&self, name: &str) -> Option<TypeId> {
        self.types.get_index_of(name).map(TypeId)
    }

    pub fn name(&self, id: TypeId) -> &str {
        self.types.get_index(id.0).map_or("", |(name, _)| name)
    }

    pub fn ids(&self) -> impl Iterator<Item = TypeId> + use<> {
        (0..self.types.len()).map(TypeId)
    }

    /// Returns whether the type is a page of a list, as Relay defines one.
    pub fn is_connection(&self, id: TypeId) -> bool {
        let has_composite = |name| self[id].field(name).is_some_and(|field| !self[field.type_id].is_leaf());
        has_composite("pageInfo") && (has_composite("nodes") || has_composite("edges"))
    }

    /// Returns the argument that limits how many items the field gives, if it is a connection and the argument has
    /// no default.
    pub fn page_size<'f>(&self, field: &'f Field) -> Option<&'f Field> {
        let is_size =
            |argument: &&Field| &*argument.name == "first" && argument.type_text.trim_end_matches('!') == "Int";
        let size = field.arguments.iter().find(is_size)?;
        if self.is_connection(field.type_id) && size.default.is_none() { Some(size) } else { None }
    }

    /// Returns whether the field can be selected without a value from the caller.
    pub fn is_selectable(&self, field: &Field) -> bool {
        let is_page_size = |argument: &Field| self.page_size(field).is_some_and(|size| size.name == argument.name);
        field.arguments.iter().all(|argument| !argument.is_required() || is_page_size(argument))
    }
}

impl std::ops::Index<TypeId> for Graph {
    type Output = NamedType;

    fn index(&self, id: TypeId) -> &NamedType {
        &self.types[id.0]
    }
}

impl std::ops::IndexMut<TypeId> for Graph {
    fn index_mut(&mut self, id: TypeId) -> &mut NamedType {
        &mut self.types[id.0]
    }
}

impl NamedType {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| *field.name == *name)
    }

    /// Returns whether the type has no fields to select or to give.
    pub fn is_leaf(&self) -> bool {
        matches!(self.kind, TypeKind::Scalar | TypeKind::Enum)
    }

    pub fn is_input_object(&self) -> bool {
        matches!(self.kind, TypeKind::Input | TypeKind::OneOf)
    }

    /// Returns whether the type stands for one of several objects.
    pub fn is_abstract(&self) -> bool {
        matches!(self.kind, TypeKind::Interface | TypeKind::Union)
    }
}

impl Field {
    /// Returns whether an argument or input field must be given.
    pub fn is_required(&self) -> bool {
        self.type_text.ends_with('!') && self.default.is_none()
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.arguments.iter().any(|own| *own.name == *argument)
    }

    pub fn is_list(&self) -> bool {
        self.type_text.starts_with('[')
    }
}

impl GraphqlOperation {
    /// Returns the name of the root field, or the name that the operator gave the operation.
    pub fn name(&self) -> &str {
        match &self.document {
            OperationText::OfField { name, .. } | OperationText::Written { name, .. } => name,
        }
    }

    /// Returns the groups that the operation is in, from the outermost on.
    pub fn groups(&self) -> &[Group] {
        match &self.document {
            OperationText::OfField { groups, .. } => groups,
            OperationText::Written { .. } => &[],
        }
    }

    /// Returns the names of the operation's groups, and then its own.
    pub fn path(&self) -> impl Iterator<Item = &str> {
        self.groups().iter().map(|group| &*group.field.name).chain([self.name()])
    }

    /// Returns the word with which the operation's text starts.
    pub fn keyword(&self) -> &'static str {
        if self.is_mutation { "mutation" } else { "query" }
    }
}
