//! JSON Schema, in the dialects of Swagger and of each OpenAPI version, to [`Rule`]s.
//!
//! A schema that another one holds gets an id at once and is read later, so no chain of
//! references is too long and no cycle needs care.

use serde_json::{Number, Value};

use super::{Reader, as_flag, flag};
use crate::json::{self, Kind, Node};
use crate::spec::references::{Flaw, identity, reference_in};
use crate::spec::schema::{Bound, Object, Pattern, Rule, Schema, SchemaId, Types};

/// Shown to clients, never enforced. Those that hold schemas are kept only if they refer to no other.
const NOTES: [&str; 12] = [
    "format",
    "default",
    "example",
    "examples",
    "deprecated",
    "not",
    "if",
    "then",
    "else",
    "contains",
    "propertyNames",
    "dependentRequired",
];

/// A default or example longer than this helps no one.
const MAX_NOTE_BYTES: usize = 1000;

impl<'a> Reader<'a, '_> {
    /// Reads the schema of a parameter or body. Without it the operation is not served, whereas a
    /// broken schema further in only leaves that part unchecked.
    pub(super) fn root_schema(&mut self, node: Option<Node<'a>>) -> Result<SchemaId, Flaw<'a>> {
        let Some(node) = node else { return Ok(SchemaId::ANY) };
        if let Some(reference) = reference_in(node) {
            self.sound_target(reference)?;
        }
        let root = self.schema_id(node);
        while let Some((id, node)) = self.unread.pop() {
            let name = std::mem::take(&mut self.schemas[id].name);
            self.schemas[id] = Schema { name, ..self.schema(node) };
        }
        Ok(root)
    }

    /// What `reference` points at, if the way from there ends in a definition.
    fn sound_target(&mut self, reference: Node<'a>) -> Result<Node<'a>, Flaw<'a>> {
        let target = self.documents.target(reference)?;
        self.documents.end_of(target).map(|_| target)
    }

    fn schema_id(&mut self, mut node: Node<'a>) -> SchemaId {
        // References that say nothing of their own share the id of what they lead to.
        let (mut targets, mut last_reference) = (Vec::new(), None);
        let id = loop {
            if let Some(&id) = self.schema_ids.get(&identity(node)) {
                break id;
            }
            match reference_in(node).map(|reference| self.sound_target(reference)) {
                Some(Ok(target)) if is_bare(node) => {
                    (last_reference, node) = (reference_in(node), target);
                    targets.push(identity(target));
                }
                Some(Err(flaw)) => {
                    self.flaws.push(Flaw::new(flaw.node, format!("{}; any value passes there", flaw.message)));
                    break SchemaId::ANY;
                }
                _ if node.is_object() => {
                    let name = last_reference.map(name_in).unwrap_or_default();
                    let id = self.schemas.add(Schema { name, ..Schema::default() });
                    self.schema_ids.insert(identity(node), id);
                    self.unread.push((id, node));
                    break id;
                }
                _ if as_flag(node) == Some(false) => break SchemaId::NOTHING,
                _ => break SchemaId::ANY,
            }
        };
        self.schema_ids.extend(targets.into_iter().map(|target| (target, id)));
        id
    }

    fn schema(&mut self, node: Node<'a>) -> Schema {
        let (mut schema, mut rules) = (Schema::default(), Vec::new());
        let types = node.get("type").and_then(|written| self.types(written));
        // Swagger has no unions, so Kubernetes says it this way.
        let is_int_or_string = node.get("format").is_some_and(|format| format.is_text("int-or-string"));
        let types = if is_int_or_string { Some(Types::STRING | Types::INTEGER) } else { types };
        rules.extend(types.map(Rule::Type));
        schema.nullable = types.is_some_and(|types| types.contains(Types::NULL)) && node.get("enum").is_none();
        let (mut is_object, mut is_array) = (false, false);
        for (key, value) in node.members() {
            match &*key {
                "description" => schema.description = self.prose(node, "description").into(),
                "nullable" | "x-nullable" => schema.nullable |= as_flag(value) == Some(true),
                "readOnly" => schema.read_only = as_flag(value) == Some(true),
                "type" => schema.binary |= value.is_text("file"),
                "format" if value.is_text("binary") => schema.binary = true,
                "contentMediaType" if node.get("contentEncoding").is_none() => {
                    schema.binary |= super::bodies::format_of(&value.text()) == crate::spec::BodyFormat::Bytes;
                }
                "contentEncoding" if value.is_text("base64") => {
                    rules.push(Rule::Note("format", Value::from("byte").into()))
                }
                "properties" | "required" | "additionalProperties" | "patternProperties" => {
                    is_object |= key != "required" || value.kind() == Kind::Array
                }
                "items" | "prefixItems" => is_array = true,
                "enum" => rules.extend(choices(value.items(), types)),
                "const" => rules.extend(choices(std::iter::once(value), types)),
                "uniqueItems" if as_flag(value) == Some(true) => rules.push(Rule::UniqueItems),
                // A pattern between slashes was written for a language where they are not part of it.
                "pattern" => rules.extend(
                    value
                        .as_str()
                        .filter(|text| !text.starts_with("/^"))
                        .map(|text| Rule::Pattern(Pattern::new(&text).into())),
                ),
                "$ref" if value.kind() == Kind::String => {
                    let target = self.documents.target(value).map_or(SchemaId::ANY, |target| self.schema_id(target));
                    rules.push(Rule::AllOf([target].into()));
                }
                "allOf" => rules.push(Rule::AllOf(self.schema_ids_of(value))),
                "anyOf" | "oneOf" => rules
                    .extend(Some(self.schema_ids_of(value)).filter(|branches| !branches.is_empty()).map(Rule::AnyOf)),
                _ => rules.extend(bound(node, &key, value).or_else(|| note(&key, value, types))),
            }
        }
        if is_object {
            rules.push(Rule::Object(self.object(node).into()));
        }
        if is_array {
            rules.push(self.items(node));
        }
        if schema.description.is_empty() && node.get("type").is_some() {
            // Generators make titles of one word from names; a longer one is somebody's description.
            schema.description =
                node.get_str("title").filter(|title| title.split(' ').count() > 3).unwrap_or_default().into();
        }
        schema.binary &= types.is_none_or(|types| types.contains(Types::STRING));
        // The fact that bytes are base64 replaces what the spec says of their length and form.
        rules.retain(|rule| !schema.binary || matches!(rule, Rule::Type(_) | Rule::Items { .. }));
        Schema { rules: rules.into(), ..schema }
    }

    fn types(&mut self, written: Node<'a>) -> Option<Types> {
        let names = written.items().chain(Some(written).filter(|one| !one.is_container()));
        let types =
            names.map(|name| if name.is_text("file") { Some(Types::STRING) } else { Types::named(&name.text()) });
        let types = types.collect::<Option<Types>>().filter(|types| !types.is_empty());
        if types.is_none() {
            self.flaws.push(Flaw::new(
                written,
                format!("{} is not a type; any value passes there", crate::text::shorten(written.raw(), 40)),
            ));
        }
        types
    }

    fn object(&mut self, node: Node<'a>) -> Object {
        let mut required: Vec<Box<str>> = super::texts(node.get("required")).into_iter().map(Into::into).collect();
        let mut properties = Vec::new();
        let declared = self.documents.member(node, "properties").ok().flatten();
        for (name, property) in declared.into_iter().flat_map(Node::members) {
            if flag(property, "required") == Some(true) {
                self.flaws.push(Flaw::new(
                    property,
                    format!("`required: true` on the property `{name}` is read as if its object listed it"),
                ));
                required.push(name.as_ref().into());
            }
            properties.push((name.as_ref().into(), self.schema_id(property)));
        }
        let mut seen = std::collections::HashSet::new();
        required.retain(|name| seen.insert(name.clone()));
        let patterns = node.get("patternProperties").into_iter().flat_map(Node::members);
        let patterns = patterns.map(|(pattern, schema)| (Pattern::new(&pattern), self.schema_id(schema))).collect();
        // Subtypes add properties that their base does not know.
        let others = node.get("additionalProperties").filter(|_| node.get("discriminator").is_none());
        let others = others.map_or(SchemaId::ANY, |others| self.schema_id(others));
        Object { properties: properties.into(), required: required.into(), patterns, others }
    }

    fn items(&mut self, node: Node<'a>) -> Rule {
        let (tuple, rest) = match node.get("items") {
            Some(items) if items.kind() == Kind::Array => (Some(items), None),
            items => (node.get("prefixItems"), items),
        };
        let prefix = tuple.map(|tuple| self.schema_ids_of(tuple)).unwrap_or_default();
        Rule::Items { prefix, rest: rest.map_or(SchemaId::ANY, |rest| self.schema_id(rest)) }
    }

    fn schema_ids_of(&mut self, list: Node<'a>) -> Box<[SchemaId]> {
        list.items().map(|schema| self.schema_id(schema)).collect()
    }
}

/// The last step of a reference, with nothing in it that another reference would have to escape.
fn name_in(reference: Node<'_>) -> Box<str> {
    let text = reference.text();
    let step = text.rsplit(['/', '#']).next().unwrap_or_default();
    step.chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)).take(100).collect()
}

fn is_bare(reference: Node<'_>) -> bool {
    reference.members().all(|(key, _)| key == "$ref" || (key.starts_with("x-") && key != "x-nullable"))
}

fn choices<'a>(values: impl Iterator<Item = Node<'a>>, types: Option<Types>) -> Option<Rule> {
    let values: Box<[_]> = values.map(|value| typed(value, types)).collect();
    // Specs put the choices of an array's items on the array. No value could pass that.
    let fits = |value: &Value| types.is_none_or(|types| types.intersects(Types::of(value)));
    values.iter().any(fits).then_some(Rule::Enum(values))
}

/// A value as its schema's type means it: `1.10` among strings, or `"5"` among integers.
fn typed(value: Node<'_>, types: Option<Types>) -> Value {
    let types = types.unwrap_or(Types::all()) - Types::NULL;
    match value.kind() {
        Kind::Number | Kind::Boolean if types == Types::STRING => value.raw().into(),
        Kind::String if !types.contains(Types::STRING) => {
            let text = value.text();
            serde_json::from_str(&text).ok().or_else(|| number(&text).map(Value::from)).unwrap_or_else(|| text.into())
        }
        _ => value.to_value(),
    }
}

/// A number as JSON writes it, or as only YAML does: `.5`, `+1`, `007`, `0x1F`, `1_000`.
fn number(text: &str) -> Option<Number> {
    if json::is_number(text) {
        return text.parse().ok();
    }
    let text = text.replace('_', "");
    let (digits, radix) = text.strip_prefix("0x").map_or((&*text, 10), |digits| (digits, 16));
    i64::from_str_radix(digits, radix).map(Number::from).ok().or_else(|| Number::from_f64(text.parse().ok()?))
}

fn bound(schema: Node<'_>, key: &str, value: Node<'_>) -> Option<Rule> {
    let (_, bound) = Bound::KEYWORDS.into_iter().find(|(keyword, _)| *keyword == key)?;
    let bound = match bound {
        Bound::Minimum if flag(schema, "exclusiveMinimum") == Some(true) => Bound::ExclusiveMinimum,
        Bound::Maximum if flag(schema, "exclusiveMaximum") == Some(true) => Bound::ExclusiveMaximum,
        bound => bound,
    };
    let number = number(&value.text())?;
    let size = number.as_f64()?;
    match bound.applies_to() {
        Types::NUMBER => (bound != Bound::MultipleOf || size > 0.0).then_some(Rule::Bound(bound, number)),
        _ => (size >= 0.0).then(|| Rule::Bound(bound, (size as u64).into())),
    }
}

fn note(key: &str, value: Node<'_>, types: Option<Types>) -> Option<Rule> {
    let keyword = NOTES.into_iter().find(|keyword| *keyword == key)?;
    let has_its_form = match keyword {
        "format" => value.kind() == Kind::String,
        "examples" => value.kind() == Kind::Array,
        _ => !value.is_null(),
    };
    let is_usable = has_its_form
        && value.size() < MAX_NOTE_BYTES
        && !value.raw().contains("\"$ref\"")
        && value.compact().len() <= MAX_NOTE_BYTES;
    let types = types.filter(|_| matches!(keyword, "default" | "example"));
    is_usable.then(|| Rule::Note(keyword, typed(value, types).into()))
}
