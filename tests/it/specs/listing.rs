//! What a client is shown: names, risks, exposure and schemas.

use super::*;

/// A spec with an operation for each `METHOD /path operationId`.
fn spec_with(routes: &[&str]) -> String {
    let mut spec = json!({"openapi": "3.0.0"});
    for route in routes {
        let parts: Vec<_> = route.splitn(3, ' ').collect();
        spec["paths"][parts[1]][parts[0].to_lowercase()] = json!({"operationId": parts.get(2)});
    }
    spec.to_string()
}

fn advertised(schema: &Value) -> Value {
    let node = json!({"type": "object", "properties": {"next": component("Node")}});
    let spec = taking(&json!({"properties": {"x": schema}}), &json!({"Node": node}));
    argument(&print(&Site::new(), spec, ""), "body")["properties"]["x"].take()
}

#[test]
fn names_are_snake_case_and_unique_in_any_order() {
    let long = format!("GET /h {}", "word".repeat(30));
    let mut routes = [
        "GET /a listHTTPRoutesV2",
        "GET /b repos/get-userIDs",
        "GET /c/{id}",
        "GET /d 2fa",
        "GET /e execute",
        "GET /f same",
        "PUT /f same",
        "GET /g 一覧",
        &long,
    ];
    let mut found = names(&print(&Site::new(), spec_with(&routes), ""));
    routes.reverse();
    assert_eq!(names(&print(&Site::new(), spec_with(&routes), "")), found);
    assert_eq!(found.pop().unwrap().len(), 64);
    let expected = "execute_get get_c_id get_g list_http_routes_v2 op_2fa repos_get_user_ids same_get same_put";
    assert_eq!(found.join(" "), expected);
}

#[test]
fn risk_comes_from_the_method_and_the_verbs_and_limits_exposure() {
    let routes =
        ["GET /a a", "HEAD /b b", "POST /c cSearch", "DELETE /d d", "GET /e eCancel", "GET /api-keys f", "POST /g g"];
    let site = Site::new();
    let all = tools(&print(&site, spec_with(&routes), "tools.g.risk = 'read'"));
    let hinted = |hint: &str| -> Value {
        all.iter().filter(|tool| tool["annotations"][hint] == true).map(|tool| tool["name"].clone()).collect()
    };
    assert_eq!(hinted("readOnlyHint"), json!(["a", "b", "f", "g"]));
    assert_eq!(hinted("destructiveHint"), json!(["d", "e_cancel"]));
    for (settings, enabled) in [
        ("", ""),
        ("expose = 'read'", "a b"),
        ("expose = 'write'", "a b c_search g"),
        ("expose = 'write'\nexclude = ['c_*']\ntools.a.enabled = false", "b g"),
        ("tools.d.enabled = true\ntools.f = { enabled = true, name = 'keys' }", "d keys"),
    ] {
        site.write("api.toml", format!("spec = 'spec.yaml'\n{settings}"));
        assert_eq!(names(&site.run(&["print-tools", "--config", "api.toml"])).join(" "), enabled, "{settings}");
    }
}

#[test]
fn schemas_use_only_what_every_client_accepts() {
    let cases = "
- [true, {}]
- [{ type: integer, default: none }, { type: integer }]
- [{ type: array }, { type: array, items: {} }]
- [{ type: [string, 'null'] }, { anyOf: [{ type: string }, { type: 'null' }] }]
- [{ enum: [a, a, b] }, { type: string, enum: [a, b] }]
- [{ type: integer, enum: [1, 2], description: Level }, { type: integer, description: 'Level. One of: 1, 2.' }]
- [{ oneOf: [const: 1, const: 2] }, { type: integer, description: 'One of: 1, 2.' }]
- [{ type: number, minimum: 1, exclusiveMinimum: true }, { type: number, exclusiveMinimum: 1 }]
- [{ type: string, pattern: '(?!a)b' }, { type: string, description: 'Must match (?!a)b' }]
- [{ type: string, description: '<p>One <b>two</b></p><p>Three</p>' }, { type: string, description: \"One two\\nThree\" }]
- [{ type: string, description: 'Bearer <code>' }, { type: string, description: 'Bearer <code>' }]
- - { description: Owner., anyOf: [{ type: string, format: uuid }, { type: 'null' }] }
  - { description: 'Owner. Format: uuid.', anyOf: [{ type: string }, { type: 'null' }] }
- - { allOf: [{ required: [a, id], properties: { a: {}, id: { readOnly: true } } }, { properties: { type: {} } }] }
  - { type: object, properties: { a: {}, type: {} }, required: [a] }
- [$ref: '#/components/schemas/Node', { type: object, properties: { next: { type: object } } }]";
    for (schema, shown) in serde_saphyr::from_str::<Vec<(Value, Value)>>(cases).unwrap() {
        assert_eq!(advertised(&schema), shown, "{schema}");
    }
}

#[test]
fn a_parameter_shows_its_example_and_that_it_is_deprecated() {
    let schema = json!({"type": "string", "description": "A day."});
    let since = json!({"name": "since", "in": "query", "deprecated": true, "example": "31.12.", "schema": schema});
    let spec = json!({"openapi": "3.0.0", "paths": {"/a": {"get": {"parameters": [since]}}}});
    let shown = argument(&print(&Site::new(), spec.to_string(), ""), "since");
    assert_eq!(shown["description"], "(Deprecated) A day.\nExample: \"31.12.\"");
}

#[test]
fn a_large_schema_folds_what_is_optional_first() {
    let fields: Value = (0..100).map(|n| (format!("field_{n}"), json!({"type": "string"}))).collect();
    let part = json!({"type": "object", "properties": fields});
    let schema = json!({"required": ["needed"], "properties": {"extra": part, "needed": part, "spare": part}});
    let output = print(&Site::new(), taking(&schema, &json!({})), "");
    assert!(tools(&output)[0]["inputSchema"].to_string().len() <= 5000);
    let body = argument(&output, "body");
    assert_eq!((&body["properties"]["needed"], &body["properties"]["extra"]), (&part, &json!({"type": "object"})));
}

#[test]
fn the_faithful_schema_keeps_the_specs_names() {
    let components = json!({"Node": {"properties": {"next": component("Node")}}});
    let output = print(&Site::new(), taking(&json!({"items": component("Node")}), &components), "schemas = 'faithful'");
    let (schema, reference) = (&tools(&output)[0]["inputSchema"], json!({"$ref": "#/$defs/Node"}));
    assert_eq!(schema["properties"]["body"]["items"], reference);
    assert_eq!(schema["$defs"]["Node"]["properties"]["next"], reference);
}

#[test]
fn a_digit_or_a_neutral_name_hides_no_risk() {
    let routes = ["POST /jobs/cancel doIt", "POST /a delete2", "GET /oauth2token b", "GET /jobs/cancel preview"];
    let site = Site::new();
    site.write("spec.yaml", spec_with(&routes)).write("api.toml", "spec = 'spec.yaml'\nexpose = 'write'");
    assert_eq!(names(&site.run(&["print-tools", "--config", "api.toml"])), ["preview"]);
}

#[test]
fn a_listed_name_leaves_room_for_a_clients_prefix_and_the_full_name_still_works() {
    let upstream = Upstream::start();
    let site = Site::new();
    let full = ["one", "two"].map(|end| format!("{}{end}", "word_".repeat(11)));
    let rule = format!("tools.{}.description = 'Ruled'", full[0]);
    let gateway = site.pair("inventory-system", &spec_of(&[&full[0], &full[1]]), &upstream, &rule).serve();
    for (server, path) in [("inventory-system", "/mcp/inventory-system"), ("toolgate", "/mcp")] {
        let client = gateway.client(path);
        let mut paths = Vec::new();
        for name in client.names() {
            assert!(format!("mcp__{server}__{name}").len() <= 64, "{name}");
            paths.push(client.call(&name, json!({})).json()["path"].take());
        }
        assert_eq!(paths, full.clone().map(|name| format!("/{name}")));
        assert_eq!(client.list()[0]["description"], "Ruled");
    }
    gateway.client("/mcp/inventory-system").call(&full[0], json!({})).json();
    let printed = names(&site.run(&["print-tools", "--config", "inventory-system.toml"]));
    assert_eq!(printed, gateway.client("/mcp/inventory-system").names());
    let all = names(&site.run(&["print-tools", "--all", "--dir", "."]));
    assert_eq!(all[0].len(), 64);
    gateway.client("/mcp").call(&all[0], json!({})).json();
}

#[test]
fn a_short_name_never_takes_the_place_of_another_tools_full_name() {
    let upstream = Upstream::start();
    let site = Site::new();
    let long = "word_".repeat(11) + "one";
    let short = site.pair("a", &spec_of(&[&long]), &upstream, "").serve().client("/mcp/a").names().remove(0);
    let gateway =
        site.pair("a", &spec_of(&[&long, "other"]), &upstream, &format!("tools.other.name = '{short}'")).serve();
    let client = gateway.client("/mcp/a");
    assert_eq!(client.call(&short, json!({})).json()["path"], "/other");
    assert!(client.names().contains(&long));
}
