//! Specs that would exhaust the stack, the memory or the patience of a naive reader.

use super::*;

/// Schemas named 0 to `length`. Each refers to the next through `link`, and the last takes an integer `a`.
fn chain(length: usize, link: impl Fn(Value) -> Value) -> String {
    let mut components: Value = (0..length).map(|n| (n.to_string(), link(component(n + 1)))).collect();
    components[length.to_string()] = json!({"type": "object", "properties": {"a": {"type": "integer"}}});
    taking(&component(0), &components)
}

/// Lists the tool, and returns the issues of a call with this body.
fn issues(spec: &str, body: &Value) -> Value {
    let upstream = Upstream::start();
    let gateway = Site::new().pair("api", spec, &upstream, "").serve();
    let client = gateway.client("/mcp/api");
    assert!(client.names().contains(&"act".into()));
    client.call("act", json!({"body": body})).failure("INVALID_ARGUMENTS")["issues"].take()
}

#[test]
fn what_cannot_be_held_is_refused_with_the_cause() {
    let aliases: String = (0..40).map(|n| format!("a{0}: &a{0} [*a{n}, *a{n}]\n", n + 1)).collect();
    let shared: Value = (0..200).map(|n| (format!("/{n}"), json!({"$ref": "#/item"}))).collect();
    let echo = json!({"openapi": "3.1.0", "paths": shared, "item": {"get": {"summary": "a".repeat(1 << 20)}}});
    let cases: [(Vec<u8>, &str); 5] = [
        (format!("a0: &a0 text\n{aliases}").into(), "alias bomb"),
        (gzip(&vec![b' '; 1 << 20]).repeat(1000), "above the limit of 128 MiB"),
        (echo.to_string().into(), "references expand"),
        ("[".repeat(100_000).into(), "recursion limit"),
        ("- ".repeat(100_000).into(), "recursion limit"),
    ];
    for (spec, cause) in cases {
        assert_contains(print(&Site::new(), spec, "").exited(1).stderr, &[cause]);
    }
}

#[test]
fn a_file_above_the_limit_is_refused() {
    let site = Site::new();
    std::fs::File::create(site.path("huge.json")).unwrap().set_len((128 << 20) + 1).unwrap();
    assert_contains(site.run(&["print-tools", "--spec", "huge.json"]).exited(1).stderr, &["128 MiB"]);
}

#[test]
fn a_loop_with_no_schema_in_it_is_named() {
    let output = print(&Site::new(), taking(&component("A"), &json!({"A": component("B"), "B": component("A")})), "");
    assert_contains(output.exited(1).stderr, &["POST /act is not served", "loop"]);
}

#[test]
fn a_long_chain_of_references_is_followed_to_its_end() {
    assert_eq!(issues(&chain(30_000, |next| next), &json!({"a": true}))[0]["path"], "body.a");
}

#[test]
fn a_long_chain_of_parts_cannot_overflow_the_stack() {
    let issues = issues(&chain(10_000, |next| json!({"allOf": [next]})), &json!({}));
    assert_contains(issues, &["nested too deeply"]);
}

#[test]
fn exponentially_shared_schemas_are_listed_and_checked() {
    for keyword in ["allOf", "oneOf"] {
        let spec = chain(64, |next| json!({keyword: [next, next, next]}));
        assert_eq!(issues(&spec, &json!({"a": true}))[0]["path"], "body.a");
    }
    let branch = |next: &Value| json!({"properties": {"a": next, "b": next}});
    let spec = chain(40, |next| json!({"anyOf": [branch(&next), branch(&next)]}));
    let body = (0..=40).fold(json!(true), |inner, _| json!({"a": inner}));
    assert_eq!(issues(&spec, &body)[0]["path"], format!("body{}", ".a".repeat(41)));
}

#[test]
fn thousands_of_problems_make_a_short_answer() {
    let names = || (0..20_000).map(|n| format!("p{n}"));
    let properties: Value = names().map(|name| (name, json!({"type": "string"}))).collect();
    let spec = taking(&json!({"properties": properties, "required": names().collect::<Value>()}), &json!({}));
    assert_eq!(issues(&spec, &json!({})).as_array().unwrap().len(), 50);
}
