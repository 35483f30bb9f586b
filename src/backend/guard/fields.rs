//! Refuses a field that gives a bound input another value, or that turns on a switch for secrets.

use std::collections::HashSet;
use std::sync::Arc;

use super::field_value::FieldValue;
use super::keys::{FoldedKey, NamePosition};
use super::raw_text::{self, TextSyntax};
use super::switches::{self, Place};
use super::violation::Violation;
use crate::backend::bound_input::Bindings;
use crate::config::{ApiConfig, Binding, BoundValues, ToolRule};
use crate::json::{self, Kind, Node, Tree};
use crate::spec::schema::Schemas;
use crate::tool::policy;

/// JSON in a string, within JSON in a string and so on, is followed this many times and then refused.
const MAX_EMBEDDINGS: usize = 3;
/// This much of a file is read to tell what it is.
const MAX_FILE_START_BYTES: usize = 4096;

/// The properties of an API that the guard must know by name. All its tools share this.
#[derive(Default)]
pub struct SpecialFields {
    /// The strings of these hold JSON, by the spec.
    json_texts: HashSet<Box<str>>,
    /// These hold an id, or a resource with a secret if they are expanded. The names are folded.
    references_to_secrets: Vec<Box<str>>,
}

impl SpecialFields {
    pub fn new(config: &ApiConfig, schemas: &Schemas) -> Self {
        let references = policy::references_to_secrets(config, schemas);
        Self {
            json_texts: schemas.json_text_properties(),
            references_to_secrets: references.into_iter().map(|name| FoldedKey::new(name).into_name()).collect(),
        }
    }
}

/// What is guarded in the messages of one tool.
pub struct GuardedNames {
    bound: Box<[BoundName]>,
    guards_switches: bool,
    keeps_escaped_slashes: bool,
    special_fields: Arc<SpecialFields>,
}

struct BoundName {
    name: Box<str>,
    folded: Box<str>,
    /// A name that confines the caller is guarded at any depth. A version or a credential is reserved only at the top.
    is_pin: bool,
}

impl BoundName {
    fn new(name: &str, is_pin: bool) -> Self {
        Self { name: name.into(), folded: FoldedKey::new(name).into_name(), is_pin }
    }
}

impl GuardedNames {
    pub fn new(config: &ApiConfig, rule: &ToolRule, special_fields: Arc<SpecialFields>) -> Self {
        let pins = config.pins();
        let mut bound = Vec::new();
        for (name, binding) in config.bindings(rule) {
            let is_pin = matches!(binding, Binding::Claim { .. })
                || rule.bind.contains_key(name)
                || pins.iter().any(|(pin, _)| pin == name);
            bound.push(BoundName::new(name, is_pin));
        }
        Self {
            bound: bound.into(),
            guards_switches: rule.enabled != Some(true),
            keeps_escaped_slashes: config.keeps_escaped_slashes,
            special_fields,
        }
    }

    /// Returns what is guarded in the query of a redirect, where no bound name may have another value.
    pub fn of_redirect(values: &BoundValues) -> Self {
        Self {
            bound: values.keys().map(|name| BoundName::new(name, true)).collect(),
            guards_switches: false,
            keeps_escaped_slashes: false,
            special_fields: Arc::default(),
        }
    }

    /// Returns whether the operator says that an escaped slash stays within its segment of a path.
    pub fn keeps_escaped_slashes(&self) -> bool {
        self.keeps_escaped_slashes
    }

    pub fn guards_switches(&self) -> bool {
        self.guards_switches
    }

    pub fn has_pins(&self) -> bool {
        self.bound.iter().any(|bound| bound.is_pin)
    }

    /// Returns false if no field of this text can be refused, so that it need not be parsed.
    pub fn may_be_in(&self, text: &str) -> bool {
        let has_references = !self.special_fields.references_to_secrets.is_empty();
        self.has_pins() || (self.guards_switches && (has_references || switches::may_be_in(text)))
    }
}

/// Judges the fields in one part of one call's message.
#[derive(Clone, Copy)]
pub struct FieldGuard<'a> {
    names: &'a GuardedNames,
    bindings: Bindings<'a>,
    place: Place,
    /// The fields are within this many strings.
    embeddings: usize,
}

impl<'a> FieldGuard<'a> {
    pub fn new(names: &'a GuardedNames, bindings: Bindings<'a>, place: Place) -> Self {
        Self { names, bindings, place, embeddings: 0 }
    }

    /// Returns whether this is a bound input under its own name and with its own value.
    pub fn is_bound_input(&self, key: &str, value: FieldValue<'_>) -> bool {
        self.names.bound.iter().any(|bound| bound.name.eq_ignore_ascii_case(key) && self.has_value_of(bound, value))
    }

    /// Judges a name and a value of a query, a form or a header, and the JSON that the value may be.
    pub fn check_pair(&self, key: &str, value: &str) -> Result<(), Violation> {
        if self.is_bound_input(key, FieldValue::Text(value)) {
            return Ok(());
        }
        self.check_field(key, FieldValue::Text(value))?;
        self.check_embedded(value)
    }

    /// Judges the pairs that a header's value may list, as in `user=ann; tenant=acme`.
    pub fn check_listed_pairs(&self, value: &str) -> Result<(), Violation> {
        for item in value.split([',', ';', '&', '?']) {
            for (at, _) in item.match_indices('=') {
                let key = item[..at].trim_end().rsplit([' ', '\t', '=']).next().unwrap_or_default();
                self.check_field(key, FieldValue::Text(item[at + 1..].trim()))?;
            }
        }
        Ok(())
    }

    /// Judges one field, and nothing that lies within its value.
    pub fn check_field(&self, key: &str, value: FieldValue<'_>) -> Result<(), Violation> {
        if self.is_bound_input(key, value) {
            return Ok(());
        }
        self.check_pins(key, value)?;
        if !self.names.guards_switches {
            return Ok(());
        }
        let references = &self.names.special_fields.references_to_secrets;
        if switches::reveals(key, value, self.place) || switches::expands_any(key, value, references) {
            return Err(Violation::SwitchTurnedOn(key.into()));
        }
        Ok(())
    }

    /// Judges every field within a JSON value.
    pub fn check_json(&self, root: Node<'_>) -> Result<(), Violation> {
        if let Some(text) = root.as_str() {
            return self.check_embedded(&text);
        }
        for object in root.descendants().filter(|node| node.is_object()) {
            for (key, value) in object.members() {
                self.check_field(&key, FieldValue::Json(value))?;
                if self.names.special_fields.json_texts.contains(&*key) {
                    self.check_json_texts(value)?;
                }
            }
            self.check_patch_operation(object)?;
        }
        Ok(())
    }

    /// Judges JSON that the agent gave as text, which the check of the arguments has not looked into.
    pub fn check_json_document(&self, root: Node<'_>) -> Result<(), Violation> {
        if let Some(key) = root.repeated_key() {
            return Err(Violation::RepeatedKey(key.text().into()));
        }
        self.check_json(root)
    }

    /// Judges a text that is not parsed.
    pub fn check_text(&self, text: &str, syntax: TextSyntax) -> Result<(), Violation> {
        if !self.names.may_be_in(text) {
            return Ok(());
        }
        if self.names.has_pins() && !raw_text::can_be_searched(text) {
            return Err(Violation::Unreadable);
        }
        // What looks like an escape may be none where it stands, as in a comment, so both readings are searched.
        let unescaped = raw_text::unescape(text);
        if unescaped != text {
            self.check_text_fields(&unescaped, syntax)?;
        }
        self.check_text_fields(text, syntax)
    }

    /// Judges a file whose type says nothing of fields. If it starts as data does, a server may parse it all the same.
    pub fn check_file(&self, bytes: &[u8]) -> Result<(), Violation> {
        if !self.names.has_pins() {
            return Ok(());
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        // These heed the byte order mark of UTF-16.
        let (start, ..) = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(MAX_FILE_START_BYTES)]);
        let Some(syntax) = TextSyntax::by_start(&start) else { return Ok(()) };
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if let Ok(tree) = Tree::parse(&*text, json::MAX_DEPTH) {
            return self.check_json(tree.root());
        }
        self.check_text_fields(&raw_text::unescape(&text), syntax)
    }

    fn check_text_fields(&self, text: &str, syntax: TextSyntax) -> Result<(), Violation> {
        for field in raw_text::fields(text, syntax) {
            if field.may_be_aliased {
                self.check_pins(field.name, FieldValue::Unknown)?;
            }
            match field.value {
                Some(value) if syntax != TextSyntax::Prose => self.check_field(field.name, FieldValue::Text(value))?,
                Some(value) => self.check_pins(field.name, FieldValue::Text(value))?,
                None => self.check_pins(field.name, FieldValue::Unknown)?,
            }
        }
        Ok(())
    }

    /// A pinned name may come again, as in the items of a bulk request, but it can only repeat the bound value.
    fn check_pins(&self, key: &str, value: FieldValue<'_>) -> Result<(), Violation> {
        if !self.names.has_pins() {
            return Ok(());
        }
        let folded = FoldedKey::new(key);
        // Some servers read `tenant!=acme` as a comparison.
        let has_operator = !key.ends_with(|last: char| last.is_alphanumeric() || last == ']');
        for bound in self.names.bound.iter().filter(|bound| bound.is_pin) {
            match folded.position_of(&bound.folded) {
                NamePosition::Absent => {}
                NamePosition::Last if !has_operator && self.has_value_of(bound, value) => {}
                NamePosition::Last | NamePosition::Inner => return Err(Violation::BoundName(key.into())),
            }
        }
        Ok(())
    }

    fn has_value_of(&self, bound: &BoundName, value: FieldValue<'_>) -> bool {
        if let Some(given) = value.scalar()
            && let Some(own) = self.bindings.text(&bound.name)
        {
            // A parameter that is written as JSON has its quotes.
            if given == own || (matches!(value, FieldValue::Text(_)) && given == json::quote(&own)) {
                return true;
            }
        }
        self.bindings.claim(&bound.name).is_some_and(|claim| value.stays_within(&claim))
    }

    /// Judges a string, or each string of a list, as JSON.
    fn check_json_texts(&self, value: Node<'_>) -> Result<(), Violation> {
        for text in std::iter::once(value).chain(value.items()).filter_map(Node::as_str) {
            self.check_embedded(&text)?;
        }
        Ok(())
    }

    /// Judges a text as JSON, if it starts as JSON with fields does.
    fn check_embedded(&self, text: &str) -> Result<(), Violation> {
        let text = text.trim_start_matches('\u{feff}').trim_start();
        if !text.starts_with(['{', '[', '"']) {
            return Ok(());
        }
        if self.embeddings == MAX_EMBEDDINGS {
            return Err(Violation::Unreadable);
        }
        match Tree::parse(text, json::MAX_DEPTH) {
            Ok(tree) => Self { embeddings: self.embeddings + 1, ..*self }.check_json_document(tree.root()),
            // This is a quoted phrase, as in a search.
            Err(_) if text.starts_with('"') => Ok(()),
            // Many parsers take more than JSON, such as comments or single quotes.
            Err(_) => self.check_text(text, TextSyntax::Markup),
        }
    }

    /// Judges the fields that an operation of a JSON Patch, or of a SCIM patch, points to.
    fn check_patch_operation(&self, object: Node<'_>) -> Result<(), Violation> {
        let Some(operation) = members_named(object, "op").next() else { return Ok(()) };
        let mut values = members_named(object, "value");
        let mut value = values.next().map_or(FieldValue::Unknown, FieldValue::Json);
        let sets_value = ["add", "replace", "test"].iter().any(|name| name.eq_ignore_ascii_case(&operation.text()));
        let is_ambiguous = values.next().is_some() || members_named(object, "op").count() > 1;
        if !sets_value || is_ambiguous {
            value = FieldValue::Unknown;
        }
        for pointer in members_named(object, "path") {
            self.check_pointer(pointer, value)?;
        }
        for pointer in members_named(object, "from") {
            self.check_pointer(pointer, FieldValue::Unknown)?;
        }
        Ok(())
    }

    fn check_pointer(&self, pointer: Node<'_>, value: FieldValue<'_>) -> Result<(), Violation> {
        if pointer.kind() != Kind::String {
            return Ok(());
        }
        let decoded = percent_encoding::percent_decode_str(&pointer.text()).decode_utf8_lossy().into_owned();
        let steps = decoded.trim_matches(['#', '/', ' ']);
        if steps.is_empty() && self.names.has_pins() {
            return Err(Violation::WholeDocumentPatch);
        }
        self.check_field(&steps.replace('/', ".").replace("~1", "/"), value)
    }
}

/// Returns the values of the members that a reader which ignores case would take for `name`.
fn members_named<'a>(object: Node<'a>, name: &'static str) -> impl Iterator<Item = Node<'a>> {
    object.members().filter(move |(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
