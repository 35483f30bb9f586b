//! The graph of rules that schemas become, whichever format they were written in.
//!
//! Schemas refer to each other by id, so a cyclic or much-shared one is held once, and the tools
//! of an API share all of them.

use std::collections::HashSet;
use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use serde_json::{Number, Value};

/// A search through the parts of a schema ends after this many, so that no question about a schema is expensive.
pub const MAX_PARTS: usize = 2048;

/// The position of a schema in its [`Schemas`]. The constants are schemas that every `Schemas` has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SchemaId(u32);

impl SchemaId {
    /// The schema that every value passes.
    pub const ANY: Self = Self(0);
    /// The schema that no value passes.
    pub const NOTHING: Self = Self(1);
    pub const STRING: Self = Self(2);
    pub const BYTES: Self = Self(3);
    pub const BOOLEAN: Self = Self(4);
    pub const INTEGER: Self = Self(5);
    pub const OBJECT: Self = Self(6);
    /// The schema of an array of strings.
    pub const STRINGS: Self = Self(7);
}

/// All the schemas of one API, indexed by [`SchemaId`].
#[derive(Debug)]
pub struct Schemas(Vec<Schema>);

/// One schema: the rules for a value, and what is shown of it.
#[derive(Debug, Default)]
pub struct Schema {
    /// The name that references call it by. It is empty if none does.
    pub name: Box<str>,
    pub description: Box<str>,
    /// The rules, all of which a value must meet.
    pub rules: Box<[Rule]>,
    /// Whether null passes, whatever the rules say.
    pub nullable: bool,
    /// Whether it takes other types only as a courtesy, so that a portable listing shows just the first, and no
    /// null.
    pub is_listed_plainly: bool,
    /// Whether the API sets the value itself, and takes it in no request.
    pub read_only: bool,
    /// Whether the API takes the value in requests, and gives it in no result.
    pub write_only: bool,
    /// Whether the value is raw bytes, which an argument gives as base64.
    pub binary: bool,
    /// Whether the value is a string that holds JSON.
    pub is_json_text: bool,
    /// Whether the value has a `contentMediaType`, and so may be the content of a file.
    pub has_media_type: bool,
    /// Whether the value is a string whose `contentEncoding` is base64.
    pub is_base64: bool,
    /// Whether the API has a value of its own for it, so that a request may leave it out even where it is required.
    pub has_default: bool,
}

/// One thing that a schema says of a value.
#[derive(Debug)]
pub enum Rule {
    Type(Types),
    Enum(Box<[Value]>),
    Limit(LimitKind, Number),
    Pattern(Box<Pattern>),
    UniqueItems,
    /// The schemas of an array's first items, one each, and the schema of the rest.
    Items {
        prefix: Box<[SchemaId]>,
        rest: SchemaId,
    },
    Object(Box<Object>),
    AllOf(Box<[SchemaId]>),
    /// The branches of `anyOf` or of `oneOf`. Real specs' branches overlap, and their APIs do not mind.
    AnyOf(Box<[SchemaId]>),
    /// A keyword that is shown but not enforced, such as `format` or `default`.
    Note(&'static str, Box<Value>),
}

/// What a schema says of the members of an object.
#[derive(Debug)]
pub struct Object {
    pub properties: Box<[(Box<str>, SchemaId)]>,
    pub required: Box<[Box<str>]>,
    /// The schemas of the members whose names match a pattern.
    pub patterns: Box<[(Pattern, SchemaId)]>,
    /// The schema of the members that are not declared and match no pattern.
    pub others: SchemaId,
}

/// A kind of numeric limit on a value or on its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LimitKind {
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

impl LimitKind {
    /// The keyword of each variant, in the order of the variants.
    const KEYWORDS: [(&str, Self); 11] = [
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

    /// Returns the kind of limit that a JSON Schema keyword sets, if it sets one.
    pub fn named(keyword: &str) -> Option<Self> {
        Self::KEYWORDS.iter().find(|(known, _)| *known == keyword).map(|(_, kind)| *kind)
    }

    /// Returns the keyword that sets this limit in JSON Schema.
    pub fn keyword(self) -> &'static str {
        Self::KEYWORDS[self as usize].0
    }

    /// Returns the types of value that this limit says something about.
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
    /// A set of JSON Schema types.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Types: u8 {
        const STRING = 1;
        /// The numbers include the integers.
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

    /// Returns the type that JSON Schema calls `name`, in any case.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, types)| *types)
    }

    /// Returns the narrowest type that `value` has.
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

    /// Returns each JSON Schema type in the set, with its name. `number` stands for `integer` too.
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

    /// Returns whether the pattern is found in `text`, or `None` if the pattern cannot be compiled.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let regex = self.compiled.get_or_init(|| self.compile()).as_ref()?;
        Some(regex.is_match(text))
    }

    fn compile(&self) -> Option<Regex> {
        let standard = jsonschema_regex::to_standard_regex(&self.source).ok()?;
        RegexBuilder::new(&standard).size_limit(1 << 20).build().ok()
    }
}

impl Default for Schemas {
    fn default() -> Self {
        let of = |types| Schema::new([Rule::Type(types)]);
        let bytes = Schema { binary: true, ..of(Types::STRING) };
        let strings =
            Schema::new([Rule::Type(Types::ARRAY), Rule::Items { prefix: [].into(), rest: SchemaId::STRING }]);
        // The order is that of the constants of `SchemaId`.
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

    /// Returns what this schema itself, without its parts, says of the members of an object.
    pub fn object(&self) -> Option<&Object> {
        self.rules.iter().find_map(|rule| if let Rule::Object(object) = rule { Some(&**object) } else { None })
    }
}

impl Object {
    /// Returns the schema of the declared property `name`.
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

    /// Returns the schemas in `ids` and all that they include by `allOf`, each once, nearest first.
    pub fn parts(&self, ids: &[SchemaId]) -> Vec<SchemaId> {
        self.reachable(ids, Through::AllOf)
    }

    /// Returns what [`Self::parts`] does, and goes through the branches of unions too.
    pub fn parts_and_branches(&self, id: SchemaId) -> impl Iterator<Item = &Schema> {
        self.reachable(&[id], Through::AllOfAndAnyOf).into_iter().map(|id| &self[id])
    }

    /// Returns the properties that any part or branch declares.
    pub fn properties(&self, id: SchemaId) -> impl Iterator<Item = (&str, SchemaId)> {
        let objects = self.parts_and_branches(id).filter_map(Schema::object);
        objects.flat_map(|object| object.properties.iter().map(|(name, schema)| (&**name, *schema)))
    }

    /// Returns the values that any part or branch lists in an `enum`.
    pub fn choices(&self, id: SchemaId) -> impl Iterator<Item = &Value> {
        self.parts_and_branches(id).flat_map(|schema| &schema.rules).flat_map(|rule| match rule {
            Rule::Enum(values) => &**values,
            _ => &[],
        })
    }

    /// Returns what any part or branch has under a keyword such as `default`.
    pub fn notes(&self, id: SchemaId, keyword: &'static str) -> impl Iterator<Item = &Value> {
        self.parts_and_branches(id).flat_map(|schema| &schema.rules).filter_map(move |rule| match rule {
            Rule::Note(known, value) if *known == keyword => Some(&**value),
            _ => None,
        })
    }

    /// Returns the names of the properties, in any schema, that are a string which holds JSON, or a list of those.
    pub fn json_text_properties(&self) -> HashSet<Box<str>> {
        let mut names = HashSet::new();
        if !self.0.iter().any(|schema| schema.is_json_text) {
            return names;
        }
        for (name, id) in self.all_properties() {
            if self.is_or_lists(id, |schema| schema.is_json_text) {
                names.insert(name.into());
            }
        }
        names
    }

    /// Returns the properties of every object of the API.
    pub fn all_properties(&self) -> impl Iterator<Item = (&str, SchemaId)> {
        let objects = self.0.iter().filter_map(Schema::object);
        objects.flat_map(|object| &object.properties).map(|(name, id)| (&**name, *id))
    }

    /// Returns the types that any part or branch names. The set is empty if none does.
    pub fn named_types(&self, id: SchemaId) -> Types {
        self.named_types_of_any(&[id]).0
    }

    /// Returns what [`Self::named_types`] does for the branches of a union, and how many schemas it visited.
    pub fn named_types_of_any(&self, ids: &[SchemaId]) -> (Types, usize) {
        let all = self.reachable(ids, Through::AllOfAndAnyOf);
        let rules = all.iter().flat_map(|id| &self[*id].rules);
        let mut named = Types::empty();
        for rule in rules {
            if let Rule::Type(types) = rule {
                named |= *types;
            }
        }
        (named, all.len())
    }

    /// Returns whether the value is bytes, or an array of them.
    pub fn holds_bytes(&self, id: SchemaId) -> bool {
        self.is_or_lists(id, |schema| schema.binary)
    }

    /// Returns whether `is_match` holds for the value's schema, or for that of its items.
    fn is_or_lists(&self, id: SchemaId, is_match: fn(&Schema) -> bool) -> bool {
        let lists_match = |rule: &Rule| match rule {
            Rule::Items { rest, .. } => self.parts_and_branches(*rest).any(is_match),
            _ => false,
        };
        self.parts_and_branches(id).any(|schema| is_match(schema) || schema.rules.iter().any(lists_match))
    }

    /// Returns the schemas in `ids` and all that they include, each once, nearest first.
    fn reachable(&self, ids: &[SchemaId], through: Through) -> Vec<SchemaId> {
        let mut found = FoundSchemas { ids: Vec::new(), later_ids: HashSet::new(), visits_left: MAX_PARTS };
        found.add(ids);
        let mut next = 0;
        while let Some(&id) = found.ids.get(next) {
            for rule in &self[id].rules {
                match rule {
                    Rule::AllOf(parts) => found.add(parts),
                    Rule::AnyOf(branches) if through == Through::AllOfAndAnyOf => found.add(branches),
                    _ => {}
                }
            }
            next += 1;
        }
        found.ids
    }
}

/// The rules by which a search goes from one schema to others.
#[derive(Clone, Copy, PartialEq)]
enum Through {
    AllOf,
    AllOfAndAnyOf,
}

/// The schemas that a search has found, in order and each once.
struct FoundSchemas {
    ids: Vec<SchemaId>,
    /// The ids after the first [`Self::SCANNED`].
    later_ids: HashSet<SchemaId>,
    visits_left: usize,
}

impl FoundSchemas {
    /// This many ids are searched by a scan. Nearly every search finds fewer, and then a scan beats hashing.
    const SCANNED: usize = 16;

    #[inline]
    fn add(&mut self, ids: &[SchemaId]) {
        for &id in ids.iter().take(self.visits_left) {
            self.visits_left -= 1;
            let scanned = &self.ids[..self.ids.len().min(Self::SCANNED)];
            if scanned.contains(&id) {
                continue;
            }
            if self.ids.len() < Self::SCANNED || self.later_ids.insert(id) {
                self.ids.push(id);
            }
        }
    }
}
