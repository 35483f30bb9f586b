//! Builds the query that asks a server for its schema, and rewrites the answer as SDL, so that one reader serves
//! both forms.

use std::fmt::Write;

use apollo_compiler::{Name, ast};

use super::schemas::built_in;
use crate::json::{self, Node};
use crate::spec::lenient;

/// The number of list and non-null wrappers around a type that the query asks for.
const QUERIED_WRAPPERS: usize = 7;

/// The most wrappers around a type that are read from an answer.
const MAX_WRAPPERS: usize = 16;

/// Returns the bodies of the requests to try in turn. Servers refuse a query that is newer than they are.
pub fn requests() -> [String; 2] {
    [request("isOneOf", "(includeDeprecated: true)"), request("", "")]
}

/// Returns the body of one request. The arguments are the parts of the query that older servers do not know.
fn request(one_of: &str, all: &str) -> String {
    let mut reference = "kind name".to_owned();
    for _ in 0..QUERIED_WRAPPERS {
        reference = format!("kind name ofType {{ {reference} }}");
    }
    let query = format!(
        "query IntrospectionQuery {{ __schema {{ queryType {{ name }} mutationType {{ name }} \
         subscriptionType {{ name }} types {{ kind name description {one_of} \
         fields(includeDeprecated: true) {{ name description isDeprecated args{all} {{ ...Input }} type {{ ...Type }} }} \
         inputFields{all} {{ ...Input }} interfaces {{ kind name }} possibleTypes {{ kind name }} \
         enumValues(includeDeprecated: true) {{ name description }} }} }} }} \
         fragment Input on __InputValue {{ name description defaultValue type {{ ...Type }} }} \
         fragment Type on __Type {{ {reference} }}"
    );
    serde_json::json!({"query": query, "operationName": "IntrospectionQuery"}).to_string()
}

/// Returns the schema in an answer, which may have been saved with or without its `data`.
pub fn schema_in(answer: Node<'_>) -> Option<Node<'_>> {
    answer.get("data").unwrap_or(answer).get("__schema").filter(|schema| schema.get("types").is_some())
}

/// Writes the schema of an answer as SDL.
///
/// Whatever has no valid name is left out, and a type that cannot be made out is written as one that
/// does not exist. So the text always parses, and a flaw costs only what refers to it.
pub fn to_sdl(schema: Node<'_>) -> String {
    let mut out = String::new();
    for keyword in ["query", "mutation", "subscription"] {
        if let Some(name) = schema.get(&format!("{keyword}Type")).and_then(name_of) {
            let extend = if out.is_empty() { "" } else { "extend " };
            _ = writeln!(out, "{extend}schema {{ {keyword}: {name} }}");
        }
    }
    for (name, definition) in named_items(schema, "types") {
        if built_in(&name).is_none() {
            write_type(&mut out, &name, definition);
        }
    }
    out
}

/// A kind of list that a type or a field has in an answer.
#[derive(Clone, Copy, PartialEq)]
enum MemberList {
    Fields,
    Arguments,
    InputFields,
    EnumValues,
}

impl MemberList {
    fn key(self) -> &'static str {
        match self {
            Self::Fields => "fields",
            Self::Arguments => "args",
            Self::InputFields => "inputFields",
            Self::EnumValues => "enumValues",
        }
    }
}

fn write_type(out: &mut String, name: &str, definition: Node<'_>) {
    let Some(kind) = definition.get_str("kind") else { return };
    let (keyword, members) = match &*kind {
        "SCALAR" => ("scalar", None),
        "OBJECT" => ("type", Some(MemberList::Fields)),
        "INTERFACE" => ("interface", Some(MemberList::Fields)),
        "UNION" => ("union", None),
        "ENUM" => ("enum", Some(MemberList::EnumValues)),
        "INPUT_OBJECT" => ("input", Some(MemberList::InputFields)),
        _ => return,
    };
    write_description(out, definition);
    _ = write!(out, "{keyword} {name} ");
    match &*kind {
        "OBJECT" | "INTERFACE" => write_names(out, definition, "interfaces", "implements ", " & "),
        "UNION" => write_names(out, definition, "possibleTypes", "= ", " | "),
        "INPUT_OBJECT" if is_true(definition, "isOneOf") => out.push_str("@oneOf"),
        _ => {}
    }
    if let Some(members) = members {
        write_members(out, definition, members);
    }
    out.push('\n');
}

/// Writes the names in the list under `key`, with `lead` before the first and `separator` before each other.
fn write_names(out: &mut String, owner: Node<'_>, key: &str, lead: &str, separator: &str) {
    for (position, (name, _)) in named_items(owner, key).enumerate() {
        out.push_str(if position == 0 { lead } else { separator });
        out.push_str(&name);
    }
}

/// Writes a list of members in its brackets. An empty list is left out, since the grammar forbids one.
fn write_members(out: &mut String, owner: Node<'_>, list: MemberList) {
    let is_reserved = |name: &str| list == MemberList::EnumValues && matches!(name, "true" | "false" | "null");
    let mut members = named_items(owner, list.key()).filter(|(name, _)| !is_reserved(name)).peekable();
    if members.peek().is_none() {
        return;
    }
    out.push(if list == MemberList::Arguments { '(' } else { '{' });
    for (name, member) in members {
        write_description(out, member);
        out.push_str(&name);
        match list {
            MemberList::Fields => {
                write_members(out, member, MemberList::Arguments);
                write_member_type(out, member);
            }
            MemberList::Arguments | MemberList::InputFields => {
                write_member_type(out, member);
                write_default(out, member);
            }
            MemberList::EnumValues => {}
        }
        if is_true(member, "isDeprecated") {
            out.push_str(" @deprecated");
        }
        out.push('\n');
    }
    out.push(if list == MemberList::Arguments { ')' } else { '}' });
}

fn write_member_type(out: &mut String, member: Node<'_>) {
    let written = member.get("type").and_then(|reference| type_text(reference, 0));
    _ = write!(out, ": {}", written.as_deref().unwrap_or("__Unknown"));
}

fn write_default(out: &mut String, member: Node<'_>) {
    if let Some(default) = member.get_str("defaultValue") {
        _ = write!(out, " = {}", parse_literal(&default).as_deref().unwrap_or("null"));
    }
}

fn write_description(out: &mut String, owner: Node<'_>) {
    if let Some(description) = owner.get_str("description").filter(|text| !text.is_empty()) {
        out.push_str(&json::quote(&description));
        out.push(' ');
    }
}

/// Returns a reference to a type as GraphQL writes it, such as `[ID!]!`. `depth` counts the wrappers around it.
fn type_text(reference: Node<'_>, depth: usize) -> Option<String> {
    match reference.get_str("kind").as_deref() {
        Some("NON_NULL") => Some(format!("{}!", wrapped_type_text(reference, depth)?.trim_end_matches('!'))),
        Some("LIST") => Some(format!("[{}]", wrapped_type_text(reference, depth)?)),
        _ => name_of(reference),
    }
}

fn wrapped_type_text(wrapper: Node<'_>, depth: usize) -> Option<String> {
    if depth >= MAX_WRAPPERS {
        return None;
    }
    type_text(wrapper.get("ofType")?, depth + 1)
}

/// Returns `text` as a GraphQL value, if it is one. Some servers give a default as their own language prints it.
fn parse_literal(text: &str) -> Option<String> {
    let document = ast::Document::parse(format!("input I {{ f: T = {text} }}"), "").ok()?;
    let input = document.definitions.first()?.as_input_object_type_definition()?;
    Some(input.fields.first()?.default_value.as_ref()?.to_string())
}

/// Returns the items of the list under `key` that have a valid name, each with that name.
fn named_items<'a>(owner: Node<'a>, key: &str) -> impl Iterator<Item = (String, Node<'a>)> + use<'a> {
    lenient::items(owner.get(key)).filter_map(|item| Some((name_of(item)?, item)))
}

fn name_of(node: Node<'_>) -> Option<String> {
    node.get_str("name").filter(|name| Name::is_valid_syntax(name) && !name.starts_with("__")).map(Into::into)
}

fn is_true(node: Node<'_>, key: &str) -> bool {
    node.get(key).is_some_and(|flag| flag.raw() == "true")
}
