//! Asking a server for its schema, and its answer as SDL, so that one reader serves both.

use std::fmt::Write;

use apollo_compiler::{Name, ast};

use crate::json::{self, Node};

/// The bodies of the requests to try in turn: servers refuse a query that is newer than they are.
pub fn requests() -> [String; 2] {
    [("isOneOf", "(includeDeprecated: true)"), ("", "")].map(|(one_of, all)| {
        let reference = (0..7).fold("kind name".to_owned(), |inner, _| format!("kind name ofType {{ {inner} }}"));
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
    })
}

/// The schema in an answer, which may have been saved with or without its `data`.
pub fn schema_in(answer: Node<'_>) -> Option<Node<'_>> {
    answer.get("data").unwrap_or(answer).get("__schema").filter(|schema| schema.get("types").is_some())
}

/// Whatever has no valid name is left out, and a type that cannot be made out is written as one that
/// does not exist. So the text always parses, and a flaw costs only what refers to it.
pub fn to_sdl(schema: Node<'_>) -> String {
    let mut out = String::new();
    for keyword in ["query", "mutation", "subscription"] {
        if let Some(name) = schema.get(&format!("{keyword}Type")).and_then(name_of) {
            _ = writeln!(out, "{}schema {{ {keyword}: {name} }}", if out.is_empty() { "" } else { "extend " });
        }
    }
    for (name, named) in list(schema, "types").filter(|(name, _)| super::schemas::built_in(name).is_none()) {
        write_type(&mut out, &name, named);
    }
    out
}

fn write_type(out: &mut String, name: &str, named: Node<'_>) -> Option<()> {
    let names = |key, before: &str, between| {
        let names = list(named, key).map(|(name, _)| name).collect::<Vec<_>>().join(between);
        if names.is_empty() { names } else { format!("{before} {names}") }
    };
    let (keyword, rest, members) = match &*named.get_str("kind")? {
        "SCALAR" => ("scalar", String::new(), ""),
        "OBJECT" => ("type", names("interfaces", "implements", " & "), "fields"),
        "INTERFACE" => ("interface", names("interfaces", "implements", " & "), "fields"),
        "UNION" => ("union", names("possibleTypes", "=", " | "), ""),
        "ENUM" => ("enum", String::new(), "enumValues"),
        "INPUT_OBJECT" => ("input", if is_set(named, "isOneOf") { "@oneOf" } else { "" }.into(), "inputFields"),
        _ => return None,
    };
    write_description(out, named);
    _ = write!(out, "{keyword} {name} {rest}");
    write_members(out, named, members, ['{', '}']);
    out.push('\n');
    Some(())
}

fn write_members(out: &mut String, owner: Node<'_>, key: &str, [open, close]: [char; 2]) {
    let is_writable = |name: &str| key != "enumValues" || !matches!(name, "true" | "false" | "null");
    let mut members = list(owner, key).filter(|(name, _)| is_writable(name)).peekable();
    if members.peek().is_none() {
        return;
    }
    out.push(open);
    for (name, member) in members {
        write_description(out, member);
        out.push_str(&name);
        if key == "fields" {
            write_members(out, member, "args", ['(', ')']);
        }
        if key != "enumValues" {
            let written = member.get("type").and_then(|written| reference(written, 0));
            _ = write!(out, ": {}", written.as_deref().unwrap_or("__Unknown"));
        }
        if let Some(default) = member.get_str("defaultValue").filter(|_| matches!(key, "args" | "inputFields")) {
            _ = write!(out, " = {}", literal(&default).as_deref().unwrap_or("null"));
        }
        out.push_str(if is_set(member, "isDeprecated") { " @deprecated\n" } else { "\n" });
    }
    out.push(close);
}

fn write_description(out: &mut String, owner: Node<'_>) {
    if let Some(description) = owner.get_str("description").filter(|text| !text.is_empty()) {
        out.extend([&json::quote(&description), " "]);
    }
}

fn reference(node: Node<'_>, depth: usize) -> Option<String> {
    const MAX_WRAPPERS: usize = 16;
    let inner = || reference(node.get("ofType").filter(|_| depth < MAX_WRAPPERS)?, depth + 1);
    match node.get_str("kind").as_deref() {
        Some("NON_NULL") => Some(format!("{}!", inner()?.trim_end_matches('!'))),
        Some("LIST") => Some(format!("[{}]", inner()?)),
        _ => name_of(node),
    }
}

/// Some servers give a default as their own language prints it.
fn literal(text: &str) -> Option<String> {
    let document = ast::Document::parse(format!("input I {{ f: T = {text} }}"), "").ok()?;
    let input = document.definitions.first()?.as_input_object_type_definition()?;
    Some(input.fields.first()?.default_value.as_ref()?.to_string())
}

fn list<'a>(owner: Node<'a>, key: &str) -> impl Iterator<Item = (String, Node<'a>)> + use<'a> {
    owner.get(key).into_iter().flat_map(Node::items).filter_map(|item| Some((name_of(item)?, item)))
}

fn name_of(node: Node<'_>) -> Option<String> {
    node.get_str("name").filter(|name| Name::is_valid_syntax(name) && !name.starts_with("__")).map(Into::into)
}

fn is_set(node: Node<'_>, key: &str) -> bool {
    node.get(key).is_some_and(|flag| flag.raw() == "true")
}
