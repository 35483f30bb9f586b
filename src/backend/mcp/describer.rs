//! Makes the tools of a server's listing.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::offerings;
use super::plan::McpPlan;
use crate::backend::bound_input::{BoundInput, collections_among};
use crate::backend::guard::{GuardedNames, SpecialFields};
use crate::config::{ApiConfig, BaseUrl, ToolRule};
use crate::spec::mcp::{McpServer, McpTool};
use crate::spec::schema::{Rule, Schema, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::policy::{Facts, StatedEffect};
use crate::tool::{
    Argument, ArgumentKind, Candidate, Describer, Destination, OperationInfo, PagingFacts, Reporter, Route, Signature,
    TableInputs, ToolParts, ToolTable, build_table,
};

/// This stands where other tools show the origin that they call.
pub const CHILD_ORIGIN: &str = "a child process";
/// These members of a server's entry are listed as they are.
const KEPT_MEMBERS: [&str; 6] = ["title", "inputSchema", "outputSchema", "annotations", "icons", "_meta"];

/// Returns the table, and a plan for each of its tools and then for each of its unlisted ones.
pub fn describe(
    mut server: McpServer,
    url: Option<&BaseUrl>,
    inputs: TableInputs<'_>,
    reporter: &mut Reporter<'_>,
) -> (ToolTable, Vec<McpPlan>) {
    let tools = std::mem::take(&mut server.tools);
    let mut uses_of_name = HashMap::new();
    for tool in &tools {
        *uses_of_name.entry(name_words(tool)).or_default() += 1;
    }
    let destination = match url {
        Some(url) => Destination { origin: url.origin(), base_path: String::new() },
        None => Destination { origin: CHILD_ORIGIN.into(), base_path: String::new() },
    };
    let TableInputs { api, config, .. } = inputs;
    let describer = McpDescriber {
        api,
        config,
        is_reviewed: server.is_reviewed,
        uses_of_name,
        destination: Arc::new(destination),
        special_fields: Arc::new(SpecialFields::new(config, &inputs.schemas)),
    };
    let (mut table, mut plans) = build_table(describer, tools, inputs, reporter);
    let methods = offerings::add_to(&mut table, api, config, server);
    plans.extend(methods.into_iter().map(McpPlan::of_request));
    (table, plans)
}

struct McpDescriber<'a> {
    api: &'a str,
    config: &'a ApiConfig,
    is_reviewed: bool,
    uses_of_name: HashMap<Vec<String>, usize>,
    destination: Arc<Destination>,
    special_fields: Arc<SpecialFields>,
}

impl Describer for McpDescriber<'_> {
    type Operation = McpTool;
    type Plan = McpPlan;

    fn take_info(&self, tool: &mut McpTool) -> OperationInfo {
        let description = match tool.text_of("description").trim() {
            "" => tool.text_of("title").trim(),
            description => description,
        };
        OperationInfo {
            name_words: name_words(tool),
            route: Route { verb: "tool".into(), path: tool.name.as_str().into() },
            summary: String::new(),
            description: description.into(),
            is_deprecated: false,
            returns: tool.output,
        }
    }

    fn facts<'o>(&self, tool: &'o McpTool) -> Facts<'o> {
        let effect = if tool.hint("destructiveHint") == Some(true) {
            StatedEffect::SaysItDestroys
        } else if tool.hint("readOnlyHint") == Some(true) && self.is_reviewed {
            StatedEffect::Reads
        } else {
            StatedEffect::Writes
        };
        Facts {
            effect,
            name: tool.name.as_str().into(),
            path: "",
            may_be_local: true,
            inputs: Vec::new(),
            body: None,
            results: Vec::from_iter(tool.output),
            selected_field: None,
        }
    }

    fn judges_by_description(&self) -> bool {
        false
    }

    fn has_input(&self, tool: &McpTool, name: &str, schemas: &Schemas) -> bool {
        schemas.properties(tool.input).any(|(property, _)| property == name)
    }

    fn parameter_names<'o>(&self, tool: &'o McpTool) -> Vec<&'o str> {
        let properties = tool.members.get("inputSchema").and_then(|schema| schema["properties"].as_object());
        properties.into_iter().flat_map(Map::keys).map(String::as_str).collect()
    }

    /// People know a tool by its server's name for it, or by the one that their client shows.
    fn is_other_spelling(&self, written: &str, candidate: &Candidate<'_, McpTool>) -> bool {
        let own_name = &candidate.operation.name;
        if written.contains('*') {
            let as_generated = written.to_ascii_lowercase().replace(['-', '.', '/', ' '], "_");
            return text::matches_glob(written, own_name) || text::matches_glob(&as_generated, &candidate.name);
        }
        let listed_name = candidate.rule.name.as_ref().unwrap_or(&candidate.name);
        let with_api = letters_and_digits(self.api).chain(letters_and_digits(listed_name));
        letters_and_digits(written).eq(letters_and_digits(own_name))
            || letters_and_digits(written).eq(letters_and_digits(listed_name))
            || letters_and_digits(written).eq(with_api)
    }

    fn is_withheld(&self, tool: &McpTool) -> bool {
        tool.is_withheld
    }

    fn may_change_unseen(&self) -> bool {
        !self.is_reviewed
    }

    /// Tools that want one name each get another, and so escape what config says under that name.
    fn reason_to_hold_back(&self, tool: &McpTool) -> Option<&'static str> {
        if !self.is_reviewed && self.uses_of_name[&name_words(tool)] > 1 {
            return Some("for having the name of another tool, spelled otherwise");
        }
        None
    }

    fn plan(
        &mut self,
        tool: McpTool,
        _: &str,
        rule: &ToolRule,
        schemas: &mut Schemas,
        _: &mut Reporter<'_>,
    ) -> (ToolParts, McpPlan) {
        let bindings = self.config.bindings(rule);
        let mut signature = Signature::with_room_for(0);
        let mut bound = Vec::new();
        for (name, schema) in properties(tool.input, schemas) {
            if bindings.iter().any(|(bound_name, _)| *bound_name == name) {
                bound.push(BoundInput::new(name, schema, schemas));
            } else {
                signature.add(argument(name, schema, tool.input, schemas));
            }
        }
        let candidates = signature.arguments.iter().enumerate().map(|(index, argument)| (argument.name.clone(), index));
        let paging = PagingFacts { candidates: candidates.collect(), ..PagingFacts::default() };
        if let Some(schema) = schema_of_others(&tool, schemas) {
            let kind = ArgumentKind::Others;
            signature.add(Argument { name: "*".into(), description: "".into(), schema, required: false, kind });
        }

        let entry = self.entry(&tool, rule, &bound);
        let plan = McpPlan {
            own_bindings: rule.bind.clone(),
            guarded_names: Some(GuardedNames::new(self.config, rule, self.special_fields.clone())),
            promises_structure: entry.contains_key("outputSchema"),
            reviewed_fingerprint: if self.is_reviewed { Some(tool.fingerprint) } else { None },
            ..McpPlan::of_tool(tool.name, bound, tool.mirrored)
        };
        let parts = ToolParts {
            signature,
            renamed_parameters: Vec::new(),
            bound_collections: collections_among(plan.bound_inputs()),
            paging,
            fields_description: None,
            is_idempotent: false,
            may_overwrite: false,
            destination: Some(self.destination.clone()),
            path_pattern: None,
            document: None,
            own_entry: Some(entry),
        };
        (parts, plan)
    }
}

impl McpDescriber<'_> {
    /// Returns the server's entry for the tool, without what config makes untrue.
    fn entry(&self, tool: &McpTool, rule: &ToolRule, bound: &[BoundInput]) -> Map<String, Value> {
        let mut entry = Map::new();
        for (key, value) in &tool.members {
            if KEPT_MEMBERS.contains(&key.as_str()) && !value.is_null() {
                entry.insert(key.clone(), value.clone());
            }
        }
        let results = &self.config.results;
        let loses_fields = !results.remove.is_empty()
            || !results.mask.is_empty()
            || !rule.remove.is_empty()
            || !rule.fields.as_ref().unwrap_or(&results.fields).is_empty();
        // Before 2026-07-28, only an object can be structured content.
        if loses_fields || entry.get("outputSchema").is_some_and(|schema| schema["type"] != "object") {
            entry.shift_remove("outputSchema");
        }
        if let Some(schema) = entry.get_mut("inputSchema") {
            for input in bound {
                hide_property(schema, &input.name);
            }
        }
        entry
    }
}

fn name_words(tool: &McpTool) -> Vec<String> {
    let words = text::words(&tool.name);
    if words.is_empty() { vec!["tool".into()] } else { words }
}

/// Returns what all spellings of a name have in common.
fn letters_and_digits(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Returns each property once. One that several parts or branches declare otherwise is left to the server to check.
fn properties(input: SchemaId, schemas: &Schemas) -> IndexMap<&str, SchemaId> {
    let mut properties = IndexMap::new();
    for (name, schema) in schemas.properties(input) {
        let known = properties.entry(name).or_insert(schema);
        if *known != schema {
            *known = SchemaId::ANY;
        }
    }
    // A name may be required without being declared.
    for name in required_names(input, schemas) {
        properties.entry(name).or_insert(SchemaId::ANY);
    }
    properties
}

fn required_names(input: SchemaId, schemas: &Schemas) -> impl Iterator<Item = &str> {
    let objects = schemas.parts(&[input]).into_iter().filter_map(|part| schemas[part].object());
    objects.flat_map(|object| &object.required).map(|name| &**name)
}

fn argument(name: &str, schema: SchemaId, input: SchemaId, schemas: &Schemas) -> Argument {
    let allows_null = |part: &Schema| {
        part.nullable || part.rules.iter().any(|rule| matches!(rule, Rule::Type(types) if types.contains(Types::NULL)))
    };
    let takes_null = schema == SchemaId::ANY
        || schemas.parts_and_branches(schema).any(allows_null)
        || schemas.choices(schema).any(Value::is_null);
    let description = schemas.parts_and_branches(schema).map(|part| &*part.description).find(|text| !text.is_empty());
    Argument {
        name: name.into(),
        description: description.unwrap_or_default().to_owned().into(),
        schema,
        required: required_names(input, schemas).any(|required| required == name),
        kind: if takes_null { ArgumentKind::NullableParameter } else { ArgumentKind::Parameter },
    }
}

/// Returns the schema of the arguments that are not declared, if the tool takes any.
///
/// JSON Schema allows them by default. A tool that lists its arguments seldom means that, and would ignore a misspelt one.
fn schema_of_others(tool: &McpTool, schemas: &Schemas) -> Option<SchemaId> {
    let written = tool.members.get("inputSchema").unwrap_or(&Value::Null);
    if written.get("patternProperties").is_some() {
        return Some(SchemaId::ANY);
    }
    let others = schemas[tool.input].object().map_or(SchemaId::ANY, |object| object.others);
    let declares_any = written.get("properties").is_some() || schemas.properties(tool.input).next().is_some();
    match written.get("additionalProperties") {
        Some(Value::Bool(false)) => None,
        None if declares_any => None,
        _ => Some(others),
    }
}

/// Takes a property out of a schema, and out of those that it is made of.
fn hide_property(schema: &mut Value, name: &str) {
    let target = schema["$ref"].as_str().and_then(|reference| reference.strip_prefix('#')).map(str::to_owned);
    if let Some(target) = target.and_then(|pointer| schema.pointer_mut(&pointer)) {
        hide_in_parts(target, name);
    }
    hide_in_parts(schema, name);
}

fn hide_in_parts(schema: &mut Value, name: &str) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.shift_remove(name);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|required| required != name);
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for part in schema.get_mut(keyword).and_then(Value::as_array_mut).into_iter().flatten() {
            hide_in_parts(part, name);
        }
    }
}
