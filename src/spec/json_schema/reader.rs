//! Walks a schema and all that it refers to, and adds each to [`Schemas`].
//!
//! A schema that another one holds gets an id at once and is read later, so no chain of
//! references is too long and no cycle needs care.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::dialect::Dialect;
use super::keywords;
use crate::json::{Kind, Node};
use crate::spec::flaw::Flaw;
use crate::spec::lenient;
use crate::spec::lookup::NodeId;
use crate::spec::references::{BrokenReference, Documents, is_plain_in_reference, reference_in};
use crate::spec::schema::{Object, Pattern, Rule, Schema, SchemaId, Schemas, Types};
use crate::text;

/// The most characters that a schema's name has.
const MAX_NAME_LENGTH: usize = 100;

/// The ids that the schemas of one spec have been given. It outlasts a [`SchemaReader`], so that a schema which
/// many operations share is read once.
#[derive(Default)]
pub struct SchemaIds<'a> {
    by_node: HashMap<NodeId, SchemaId>,
    /// The schemas that have an id and are still to be read.
    unread: Vec<(SchemaId, Node<'a>)>,
}

/// A reader of the JSON Schema that is in `documents`.
pub struct SchemaReader<'r, 'a> {
    pub dialect: Dialect,
    pub documents: &'r mut Documents<'a>,
    pub ids: &'r mut SchemaIds<'a>,
    /// The graph to which schemas are added.
    pub schemas: &'r mut Schemas,
    /// The list to which flaws are added.
    pub flaws: &'r mut Vec<Flaw<'a>>,
}

impl<'a> SchemaReader<'_, 'a> {
    /// Reads the schema at `node`. It fails only if `node` itself is a broken reference: a broken schema further
    /// in is a flaw, which leaves that part unchecked.
    pub fn read(&mut self, node: Node<'a>) -> Result<SchemaId, BrokenReference<'a>> {
        if let Some(reference) = reference_in(node) {
            self.checked_target(reference)?;
        }
        let root = self.id_of(node);
        while let Some((id, node)) = self.ids.unread.pop() {
            let name = std::mem::take(&mut self.schemas[id].name);
            self.schemas[id] = Schema { name, ..self.read_keywords(node) };
        }
        Ok(root)
    }

    /// Returns what `reference` points at, if the references from there end in a definition.
    fn checked_target(&mut self, reference: Node<'a>) -> Result<Node<'a>, BrokenReference<'a>> {
        let target = self.documents.target(reference)?;
        self.documents.definition_of(target)?;
        Ok(target)
    }

    /// Returns the id of the schema at `node`. References that say nothing of their own share the id of what
    /// they lead to.
    fn id_of(&mut self, mut node: Node<'a>) -> SchemaId {
        let mut targets = Vec::new();
        let mut last_reference = None;
        let id = loop {
            if let Some(&id) = self.ids.by_node.get(&NodeId::of(node)) {
                break id;
            }
            let Some(reference) = reference_in(node) else { break self.new_id(node, last_reference) };
            let target = match self.checked_target(reference) {
                Ok(target) => target,
                Err(error) => {
                    self.flaws.push(Flaw::new(error.reference, format!("{error}; any value passes there")));
                    break SchemaId::ANY;
                }
            };
            if !is_only_reference(node) {
                break self.new_id(node, last_reference);
            }
            last_reference = Some(reference);
            targets.push(NodeId::of(target));
            node = target;
        };
        for target in targets {
            self.ids.by_node.insert(target, id);
        }
        id
    }

    /// Gives an id to a schema that has none, and queues it to be read. The reference that led to it names it.
    fn new_id(&mut self, node: Node<'a>, reference: Option<Node<'a>>) -> SchemaId {
        if !node.is_object() {
            return if lenient::boolean(node) == Some(false) { SchemaId::NOTHING } else { SchemaId::ANY };
        }
        let name = reference.map(name_in).unwrap_or_default();
        let id = self.schemas.add(Schema { name, ..Schema::default() });
        self.ids.by_node.insert(NodeId::of(node), id);
        self.ids.unread.push((id, node));
        id
    }

    fn ids_of_items(&mut self, list: Node<'a>) -> Box<[SchemaId]> {
        list.items().map(|schema| self.id_of(schema)).collect()
    }

    /// Reads the keywords of one schema, in one pass over its members.
    fn read_keywords(&mut self, node: Node<'a>) -> Schema {
        let mut schema = Schema::default();
        let mut rules = Vec::new();
        let ignores_limits = self.dialect.ignores_limits_beside_reference && reference_in(node).is_some();
        let types = if ignores_limits { None } else { self.types_of(node) };
        if let Some(types) = types {
            rules.push(Rule::Type(types));
            schema.nullable = types.contains(Types::NULL) && node.get("enum").is_none();
        }

        let dialect = self.dialect;
        let mut has_object_keywords = false;
        let mut has_array_keywords = false;
        for (keyword, value) in node.members() {
            schema.is_json_text |= matches!(&*keyword, "contentMediaType" | "format") && value.raw().contains("json");
            schema.is_base64 |= keyword == "contentEncoding" && is_base64(value);
            schema.has_default |= keyword == "default" && !value.is_null() && !is_constant(node);
            match &*keyword {
                "description" => schema.description = self.documents.prose(node, "description").into(),
                "readOnly" => schema.read_only = lenient::boolean(value) == Some(true),
                "writeOnly" => schema.write_only = lenient::boolean(value) == Some(true),
                "nullable" | "x-nullable" if dialect.has_nullable => {
                    schema.nullable |= lenient::boolean(value) == Some(true);
                }
                "type" => schema.binary |= dialect.has_binary_strings && value.is_text("file"),
                "format" if dialect.has_binary_strings && value.is_text("binary") => schema.binary = true,
                "contentMediaType" if node.get("contentEncoding").is_none_or(|name| name.is_text("binary")) => {
                    schema.has_media_type = true;
                    schema.binary |= (dialect.is_binary_media_type)(&value.text());
                }
                "properties" | "additionalProperties" | "patternProperties" => has_object_keywords = true,
                "required" => has_object_keywords |= value.kind() == Kind::Array,
                "items" | "prefixItems" => has_array_keywords = true,
                _ => {
                    if let Some(rule) = self.rule_of(node, &keyword, value, types) {
                        rules.push(rule);
                    }
                }
            }
        }
        if has_object_keywords {
            rules.push(Rule::Object(self.read_object(node).into()));
        }
        if has_array_keywords {
            rules.push(self.read_items(node));
        }
        if ignores_limits {
            remove_limits(&mut rules);
        }

        if schema.description.is_empty() && node.get("type").is_some() {
            schema.description = descriptive_title(node);
        }
        schema.binary &= types.is_none_or(|types| types.contains(Types::STRING));
        if schema.binary {
            // The fact that bytes are base64 replaces what the spec says of their length and form.
            rules.retain(|rule| matches!(rule, Rule::Type(_) | Rule::Items { .. }));
        }
        Schema { rules: rules.into(), ..schema }
    }

    /// Reads a keyword of `schema` that makes a rule by itself.
    fn rule_of(&mut self, schema: Node<'a>, keyword: &str, value: Node<'a>, types: Option<Types>) -> Option<Rule> {
        match keyword {
            "enum" => keywords::choices(value.items(), types),
            "const" => keywords::choices(std::iter::once(value), types),
            "pattern" => keywords::pattern(value),
            "uniqueItems" if lenient::boolean(value) == Some(true) => Some(Rule::UniqueItems),
            "contentEncoding" if value.is_text("base64") => Some(Rule::Note("format", Value::from("byte").into())),
            "contentEncoding" if value.is_text("base64url") => Some(Rule::Note("format", value.to_value().into())),
            "$ref" if value.kind() == Kind::String => {
                let target = match self.documents.target(value) {
                    Ok(target) => self.id_of(target),
                    Err(_) => SchemaId::ANY,
                };
                Some(Rule::AllOf([target].into()))
            }
            "allOf" => Some(Rule::AllOf(self.ids_of_items(value))),
            "anyOf" | "oneOf" => {
                let branches = self.ids_of_items(value);
                if branches.is_empty() { None } else { Some(Rule::AnyOf(branches)) }
            }
            _ => keywords::limit(schema, keyword, value).or_else(|| keywords::note(keyword, value, types)),
        }
    }

    /// Returns the types that a schema allows, or `None` if it does not say.
    fn types_of(&mut self, schema: Node<'a>) -> Option<Types> {
        let mut types = None;
        if let Some(written) = schema.get("type") {
            types = self.parse_types(written);
            if types.is_none() {
                let shown = text::shorten(written.raw(), 40);
                self.flaws.push(Flaw::new(written, format!("{shown} is not a type; any value passes there")));
            }
        }
        if self.dialect.has_int_or_string && schema.get("format").is_some_and(|format| format.is_text("int-or-string"))
        {
            return Some(Types::STRING | Types::INTEGER);
        }
        types
    }

    /// Reads the value of `type`, which is one name or a list of them.
    fn parse_types(&self, written: Node<'a>) -> Option<Types> {
        if !written.is_container() {
            return self.type_named(written);
        }
        let types: Types = written.items().map(|name| self.type_named(name)).collect::<Option<_>>()?;
        if types.is_empty() { None } else { Some(types) }
    }

    fn type_named(&self, name: Node<'a>) -> Option<Types> {
        if self.dialect.has_binary_strings && name.is_text("file") {
            return Some(Types::STRING);
        }
        Types::named(&name.text())
    }

    fn read_object(&mut self, node: Node<'a>) -> Object {
        let mut required: Vec<Box<str>> = lenient::items(node.get("required")).map(|name| name.text().into()).collect();
        let mut properties = Vec::new();
        for (name, property) in lenient::members(self.documents.usable_member(node, "properties")) {
            if lenient::is_true(property, "required") {
                let message = format!("`required: true` on the property `{name}` is read as if its object listed it");
                self.flaws.push(Flaw::new(property, message));
                required.push(name.as_ref().into());
            }
            properties.push((name.as_ref().into(), self.id_of(property)));
        }
        let mut seen = HashSet::new();
        required.retain(|name| seen.insert(name.clone()));

        let patterns = lenient::members(node.get("patternProperties"))
            .map(|(pattern, schema)| (Pattern::new(&pattern), self.id_of(schema)))
            .collect();
        let others = match node.get("additionalProperties") {
            // Subtypes add properties that their base does not know.
            Some(_) if self.dialect.has_discriminator && node.get("discriminator").is_some() => SchemaId::ANY,
            Some(others) => self.id_of(others),
            None => SchemaId::ANY,
        };
        Object { properties: properties.into(), required: required.into(), patterns, others }
    }

    fn read_items(&mut self, node: Node<'a>) -> Rule {
        let items = node.get("items");
        // Before `prefixItems`, a tuple was written as a list under `items`.
        if let Some(tuple) = items
            && tuple.kind() == Kind::Array
        {
            return Rule::Items { prefix: self.ids_of_items(tuple), rest: SchemaId::ANY };
        }
        let prefix = node.get("prefixItems").map(|tuple| self.ids_of_items(tuple)).unwrap_or_default();
        let rest = items.map_or(SchemaId::ANY, |items| self.id_of(items));
        Rule::Items { prefix, rest }
    }
}

fn is_base64(encoding: Node<'_>) -> bool {
    encoding.is_text("base64") || encoding.is_text("base64url")
}

/// Returns whether a schema allows one value. Such a field tells the branches of a union apart, so an API needs it even
/// if it has a default.
fn is_constant(schema: Node<'_>) -> bool {
    schema.get("const").is_some() || schema.get("enum").is_some_and(|choices| choices.items().count() == 1)
}

/// Leaves the rules that describe a value, without those that would refuse one. Properties stay, since authors who write
/// them beside a `$ref` mean to add them, and the search for secrets and bound names must see them.
fn remove_limits(rules: &mut Vec<Rule>) {
    rules.retain(|rule| matches!(rule, Rule::AllOf(_) | Rule::Note(..) | Rule::Object(_) | Rule::Items { .. }));
    for rule in rules {
        if let Rule::Object(object) = rule {
            object.required = [].into();
            if object.others == SchemaId::NOTHING {
                object.others = SchemaId::ANY;
            }
        }
    }
}

/// Returns the last step of a reference, with nothing in it that another reference would have to escape.
fn name_in(reference: Node<'_>) -> Box<str> {
    let text = reference.text();
    let step = text.rsplit(['/', '#']).next().unwrap_or_default();
    step.chars().filter(|c| is_plain_in_reference(*c)).take(MAX_NAME_LENGTH).collect()
}

/// Returns whether a schema has nothing beside its `$ref` but extensions that mean nothing here.
fn is_only_reference(schema: Node<'_>) -> bool {
    schema.members().all(|(key, _)| key == "$ref" || (key.starts_with("x-") && key != "x-nullable"))
}

/// Returns the schema's title if it can serve as its description, and otherwise nothing.
/// Generators make short titles from names; a longer one is somebody's description.
fn descriptive_title(schema: Node<'_>) -> Box<str> {
    match schema.get_str("title") {
        Some(title) if title.split(' ').count() > 3 => title.into(),
        _ => Box::default(),
    }
}
