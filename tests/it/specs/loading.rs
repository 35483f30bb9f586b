//! Files, references and servers.

use super::*;

#[test]
fn a_spec_gives_the_same_tools_however_it_was_saved() {
    let site = Site::new();
    let clean = tools(&print(&site, NOTES, ""));
    let as_json = serde_saphyr::from_str::<Value>(NOTES).unwrap().to_string();
    let forms: [Vec<u8>; 6] = [
        format!("\u{feff}{}", NOTES.replace('\n', "\r\n")).into(),
        format!("\u{feff}{NOTES}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("# Notes\n---\n{}---\n", NOTES.replace("\"200\"", "200").replace("3.1.0", "3.1")).into(),
        NOTES.replace("required: true", "required: yes").into(),
        gzip(as_json.as_bytes()),
        as_json.into(),
    ];
    for form in forms {
        assert_eq!(tools(&print(&site, form, "")), clean);
    }
}

#[test]
fn yaml_scalars_mean_what_their_schema_says() {
    let spec = "swagger: 2.0
x-shared: &query { in: query, type: string }
paths:
  /a:
    get:
      parameters:
        - { <<: *query, name: code, enum: [NO, off, 1.10, 007, 2031-05-06] }
        - { <<: *query, name: size, type: integer, minimum: +1, maximum: 99999999999999999999999 }";
    let output = print(&Site::new(), spec, "");
    assert_eq!(argument(&output, "code")["enum"], json!(["NO", "off", "1.10", "007", "2031-05-06"]));
    assert_eq!(argument(&output, "size"), json!({"type": "integer", "minimum": 1}));
}

#[test]
fn a_flaw_costs_only_what_it_touches_and_is_located() {
    let spec = "openapi: 3.0.0
paths:
  /lost: { get: { parameters: [$ref: '#/nowhere'] } }
  /kept:
    post:
      summary: First
      summary: Second
      requestBody: { content: { application/json: { schema: { properties: { a: { required: true } } } } } }
  kept: { POST: {} }";
    let output = print(&Site::new(), spec, "");
    assert_eq!(names(&output), ["post_kept"]);
    assert_eq!(tools(&output)[0]["description"], "Second");
    assert_eq!(argument(&output, "body")["required"], json!(["a"]));
    let warnings = ["GET /lost is not served", "spec.yaml:3", "duplicate key", "`required: true`", "`operationId`"];
    assert_contains(&output.stderr, &warnings);
    assert_contains(output.stderr, &["POST kept is not served: it repeats"]);
}

#[test]
fn a_file_that_is_no_spec_is_refused_with_the_cause() {
    for (text, cause) in [
        (&b""[..], "empty"),
        (b"name: x", "no `openapi` or `swagger` key"),
        (b"openapi: 4.0.0", "not supported"),
        (b"openapi: 3.0.0", "no `paths`"),
        (b"openapi: 3.0.0\npaths: [", "not valid YAML"),
        (b"openapi: 3.0.0\n# caf\xe9", "line 2 is not UTF-8"),
    ] {
        assert_contains(print(&Site::new(), text, "").exited(1).stderr, &[cause]);
    }
}

#[test]
fn references_reach_every_kind_of_target() {
    let site = Site::new();
    site.write("parts/one.yaml", "Count: { $ref: '../two words.json#/0' }");
    site.write("two words.json", r#"[{"type": "integer"}]"#);
    let components = json!({
        "a/b~{c}": {"type": "integer"},
        "Named": {"$id": "urn:count", "type": "integer"},
        "Anchored": {"$anchor": "count", "type": "integer"},
    });
    for reference in [
        "parts/one.yaml#/Count",
        "two%20words.json#/0",
        "#/components/schemas/a~1b~0%7Bc%7D",
        "urn:count",
        "#count",
        "#/$defs/Own",
    ] {
        let schema = json!({"items": {"$ref": reference}, "$defs": {"Own": {"type": "integer"}}});
        let body = argument(&print(&site, taking(&schema, &components), ""), "body");
        assert_eq!(body["items"]["type"], "integer", "{reference}");
    }
}

#[test]
fn references_stay_among_the_specs_own_files() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let private = r#"{"description": "for-no-one-else"}"#;
    site.secret("for-no-one-else")
        .write("../outside.json", private)
        .write("notes.txt", private)
        .write("key.json", private);
    site.write("other.toml", "spec = 'x.yaml'\nauth = { type = 'bearer', token = { file = 'key.json' } }");
    for (link, target) in [("link.json", "../outside.json"), ("up", ".."), ("alias.json", "key.json")] {
        std::os::unix::fs::symlink(target, site.path(link)).unwrap();
    }
    std::fs::hard_link(site.path("key.json"), site.path("twin.json")).unwrap();
    for (reference, cause) in [
        ("../outside.json", "outside"),
        ("%2e%2e/outside.json", "outside"),
        ("..%2Foutside.json", "outside"),
        (&format!("file://{}", site.path("../outside.json").display()), "outside"),
        ("link.json", "outside"),
        ("up/outside.json", "outside"),
        ("notes.txt", "only .json and .yaml"),
        ("key.json", "as a secret"),
        ("alias.json", "as a secret"),
        ("twin.json", "as a secret"),
        (&format!("{}/a.json", upstream.url()), "only to files"),
    ] {
        let output = print(&site, taking(&json!({"$ref": reference}), &json!({})), "");
        assert_contains(&output.stderr, &["is not served", cause]);
    }
    assert!(upstream.requests().is_empty());
}

#[test]
fn a_spec_from_a_url_reaches_only_its_own_origin() {
    let (site, other) = (Site::new(), Upstream::start());
    site.write("local.json", "{}");
    let item = |reference: String| json!({"$ref": reference});
    let paths = json!({
        "/near": item("parts/item.json".into()),
        "/far": item(format!("{}/item.json", other.url())),
        "/file": item(format!("file://{}", site.path("local.json").display())),
    });
    let home = Upstream::answering(move |request| match request.path() {
        "/v1/parts/item.json" => Reply::json(json!({"get": {}})),
        _ => Reply::json(json!({"openapi": "3.0.0", "paths": paths})),
    });
    let output = site.run(&["print-tools", "--spec", &format!("{}/v1/spec.json", home.url())]);
    assert_eq!(names(&output), ["get_near"]);
    assert_contains(output.stderr, &["/far is not served", "/file is not served", "only to its own origin"]);
    assert!(other.requests().is_empty());
}

#[test]
fn without_a_base_url_the_spec_says_where_to_call() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let (url, host) = (upstream.url(), upstream.address.to_string());
    let variables = json!({"host": {"default": host}, "stage": {"enum": ["beta", "live"]}});
    let templated = json!({"openapi": "3.0.0", "servers": [{"url": "http://{host}/{stage}/", "variables": variables}]});
    let cases = [
        (templated.clone(), "", "/beta/a"),
        (templated, "server_variables = { stage = 'live' }", "/live/a"),
        (json!({"swagger": "2.0", "host": host, "basePath": "v1", "schemes": ["http"]}), "", "/v1/a"),
        (json!({"swagger": "2.0", "host": url, "basePath": "/"}), "", "/a"),
    ];
    for (mut spec, settings, target) in cases {
        spec["paths"] = json!({"/a": {"get": {}}});
        site.write("a.json", spec.to_string()).write("a.toml", format!("spec = 'a.json'\nexpose = 'read'\n{settings}"));
        assert_eq!(site.serve().client("/mcp/a").call("get_a", json!({})).json()["path"], target);
    }
}

#[test]
fn a_relative_server_starts_from_the_specs_url() {
    let spec = json!({"openapi": "3.0.0", "servers": [{"url": "../v2"}], "paths": {"/a": {"get": {}}}});
    let (site, upstream) = (Site::new(), Upstream::replying(Reply::json(spec)));
    site.write("a.toml", format!("spec = '{}/api/docs/spec.json'\nexpose = 'read'", upstream.url()));
    let gateway = site.serve();
    gateway.client("/mcp/a").wait_for_tools(&["get_a"]);
    gateway.client("/mcp/a").call("get_a", json!({})).text();
    assert_eq!(upstream.last_request().target, "/api/v2/a");
}
