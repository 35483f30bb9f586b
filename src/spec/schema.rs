//! Schemas of every dialect as one graph of rules.
//!
//! Schemas refer to each other by id, so a cyclic or much-shared one is held once, and the tools
//! of an API share all of them.

use std::collections::HashSet;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde_json::{Number, Value};

/// A look through the parts of a schema ends after this many, so that no question about one is dear.
pub const MAX_PARTS: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SchemaId(u32);

impl SchemaId {
    pub const ANY: Self = Self(0);
    pub const NOTHING: Self = Self(1);
    pub const STRING: Self = Self(2);
    pub const BYTES: Self = Self(3);
    pub const BOOLEAN: Self = Self(4);
    pub const INTEGER: Self = Self(5);
    pub const OBJECT: Self = Self(6);
    pub const STRINGS: Self = Self(7);
}

#[derive(Debug)]
pub struct Schemas(Vec<Schema>);

#[derive(Debug, Default)]
pub struct Schema {
    /// What references call it, if any do.
    pub name: Box<str>,
    pub description: Box<str>,
    /// A value must meet them all.
    pub rules: Box<[Rule]>,
    /// Null passes, whatever the rules say.
    pub nullable: bool,
    /// It takes other types only as a courtesy, so a portable listing shows just the first, and no null.
    pub is_listed_plainly: bool,
    pub read_only: bool,
    /// Bytes, which an argument gives as base64.
    pub binary: bool,
}

#[derive(Debug)]
pub enum Rule {
    Type(Types),
    Enum(Box<[Value]>),
    Bound(Bound, Number),
    Pattern(Box<Pattern>),
    UniqueItems,
    Items {
        prefix: Box<[SchemaId]>,
        rest: SchemaId,
    },
    Object(Box<Object>),
    AllOf(Box<[SchemaId]>),
    /// `oneOf` too: real specs' branches overlap, and their APIs do not mind.
    AnyOf(Box<[SchemaId]>),
    /// A keyword that is shown but not enforced, such as `format` or `default`.
    Note(&'static str, Box<Value>),
}

#[derive(Debug)]
pub struct Object {
    pub properties: Box<[(Box<str>, SchemaId)]>,
    pub required: Box<[Box<str>]>,
    pub patterns: Box<[(Pattern, SchemaId)]>,
    pub others: SchemaId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Minimum,
    Maximum,
    ExclusiveMinimum,
    ExclusiveMaximum,
    MultipleOf,
    MinLength,
    MaxLength,
    MinItems,
    MaxItems,
    MinProperties,
    MaxProperties,
}

impl Bound {
    pub const KEYWORDS: [(&str, Self); 11] = [
        ("minimum", Self::Minimum),
        ("maximum", Self::Maximum),
        ("exclusiveMinimum", Self::ExclusiveMinimum),
        ("exclusiveMaximum", Self::ExclusiveMaximum),
        ("multipleOf", Self::MultipleOf),
        ("minLength", Self::MinLength),
        ("maxLength", Self::MaxLength),
        ("minItems", Self::MinItems),
        ("maxItems", Self::MaxItems),
        ("minProperties", Self::MinProperties),
        ("maxProperties", Self::MaxProperties),
    ];

    pub fn keyword(self) -> &'static str {
        Self::KEYWORDS[self as usize].0
    }

    /// The types of value that it says something about.
    pub fn applies_to(self) -> Types {
        match self {
            Self::MinLength | Self::MaxLength => Types::STRING,
            Self::MinItems | Self::MaxItems => Types::ARRAY,
            Self::MinProperties | Self::MaxProperties => Types::OBJECT,
            _ => Types::NUMBER,
        }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Types: u8 {
        const STRING = 1;
        /// Includes the integers.
        const NUMBER = 2 | 4;
        const INTEGER = 4;
        const BOOLEAN = 8;
        const ARRAY = 16;
        const OBJECT = 32;
        const NULL = 64;
    }
}

impl Types {
    const NAMES: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, types)| *types)
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if number.as_i128().is_some() => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    /// Each JSON Schema type in the set, with its name.
    pub fn each(self) -> impl Iterator<Item = (&'static str, Self)> {
        let is_implied = move |types| types == Self::INTEGER && self.contains(Self::NUMBER);
        Self::NAMES.into_iter().filter(move |(_, types)| self.contains(*types) && !is_implied(*types))
    }
}

/// An ECMA-262 pattern, compiled for a linear-time engine when first used.
#[derive(Debug)]
pub struct Pattern {
    pub source: Box<str>,
    compiled: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn new(source: &str) -> Self {
        Self { source: source.into(), compiled: OnceLock::new() }
    }

    /// `None` if the pattern cannot be compiled.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let compile = || {
            RegexBuilder::new(&jsonschema_regex::to_standard_regex(&self.source).ok()?).size_limit(1 << 20).build().ok()
        };
        Some(self.compiled.get_or_init(compile).as_ref()?.is_match(text))
    }
}

impl Default for Schemas {
    fn default() -> Self {
        let of = |types| Schema::new([Rule::Type(types)]);
        let bytes = Schema { binary: true, ..of(Types::STRING) };
        let strings =
            Schema::new([Rule::Type(Types::ARRAY), Rule::Items { prefix: [].into(), rest: SchemaId::STRING }]);
        Self(vec![
            Schema::default(),
            of(Types::empty()),
            of(Types::STRING),
            bytes,
            of(Types::BOOLEAN),
            of(Types::INTEGER),
            of(Types::OBJECT),
            strings,
        ])
    }
}

impl Schema {
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        Self { rules: rules.into_iter().collect(), ..Self::default() }
    }

    pub fn object(&self) -> Option<&Object> {
        self.rules.iter().find_map(|rule| if let Rule::Object(object) = rule { Some(&**object) } else { None })
    }
}

impl Object {
    pub fn property(&self, name: &str) -> Option<SchemaId> {
        self.properties.iter().find(|(known, _)| **known == *name).map(|(_, schema)| *schema)
    }
}

impl std::ops::Index<SchemaId> for Schemas {
    type Output = Schema;

    fn index(&self, id: SchemaId) -> &Schema {
        &self.0[id.0 as usize]
    }
}

impl std::ops::IndexMut<SchemaId> for Schemas {
    fn index_mut(&mut self, id: SchemaId) -> &mut Schema {
        &mut self.0[id.0 as usize]
    }
}

impl Schemas {
    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn add(&mut self, schema: Schema) -> SchemaId {
        self.0.push(schema);
        SchemaId(self.0.len() as u32 - 1)
    }

    /// The schemas in `ids` and all that they include by `allOf`, each once, nearest first.
    pub fn parts(&self, ids: &[SchemaId]) -> Vec<SchemaId> {
        self.closure(ids, false)
    }

    /// Like [`Self::parts`], through the branches of unions too.
    pub fn parts_and_branches(&self, id: SchemaId) -> impl Iterator<Item = &Schema> {
        self.closure(&[id], true).into_iter().map(|id| &self[id])
    }

    /// The properties that any part or branch declares.
    pub fn properties(&self, id: SchemaId) -> impl Iterator<Item = (&str, SchemaId)> {
        let objects = self.parts_and_branches(id).filter_map(Schema::object);
        objects.flat_map(|object| object.properties.iter().map(|(name, schema)| (&**name, *schema)))
    }

    /// The types that any part or branch names. Empty if none does.
    pub fn named_types(&self, id: SchemaId) -> Types {
        self.named_types_of_any(&[id]).0
    }

    /// Like [`Self::named_types`], for the branches of a union. Also returns how many schemas it looked at.
    pub fn named_types_of_any(&self, ids: &[SchemaId]) -> (Types, usize) {
        let all = self.closure(ids, true);
        let rules = all.iter().flat_map(|id| &self[*id].rules);
        (rules.filter_map(|rule| if let Rule::Type(types) = rule { Some(*types) } else { None }).collect(), all.len())
    }

    /// Whether the value is bytes, or an array of them.
    pub fn holds_bytes(&self, id: SchemaId) -> bool {
        let has_binary_items = |rule: &Rule| match rule {
            Rule::Items { rest, .. } => self.parts_and_branches(*rest).any(|schema| schema.binary),
            _ => false,
        };
        self.parts_and_branches(id).any(|schema| schema.binary || schema.rules.iter().any(has_binary_items))
    }

    fn closure(&self, ids: &[SchemaId], branches: bool) -> Vec<SchemaId> {
        // Nearly every closure is tiny, and then a scan beats hashing.
        const FEW: usize = 16;
        let (mut found, mut beyond_few, mut room) = (Vec::new(), HashSet::new(), MAX_PARTS);
        let mut add = |found: &mut Vec<SchemaId>, ids: &[SchemaId]| {
            for &id in ids.iter().take(room) {
                room -= 1;
                if !found[..found.len().min(FEW)].contains(&id) && (found.len() < FEW || beyond_few.insert(id)) {
                    found.push(id);
                }
            }
        };
        add(&mut found, ids);
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            for rule in &self[id].rules {
                match rule {
                    Rule::AllOf(parts) => add(&mut found, parts),
                    Rule::AnyOf(parts) if branches => add(&mut found, parts),
                    _ => {}
                }
            }
            next += 1;
        }
        found
    }
}
