//! Next links whose parameters the spec omits, which an agent follows by a token.

use super::*;

const KEY: &str = "made-up-upstream-key";

fn people(upstream: &Upstream, settings: &str) -> Site {
    let parameters = vec![("$top", "integer"), ("$skip", "integer"), ("team", "string"), ("tenant", "string")];
    let site = Site::new();
    site.pair(
        "a",
        &spec(&[("people", parameters.clone()), ("others", parameters), ("bare", vec![])]),
        upstream,
        settings,
    );
    site
}

/// Serves 25 people, with links that repeat the whole query and end in `extra`.
fn linking(extra: &'static str) -> Upstream {
    Upstream::answering(move |request| {
        let mut query = query_of(request);
        let start = query.remove("$skiptoken").map_or(0, |token| token.parse().unwrap());
        let mut body = json!({"value": items_of(start..25.min(start + 10))});
        if start < 20 {
            let repeated: String = query.iter().map(|(name, value)| format!("{name}={value}&")).collect();
            let link = format!("http://127.0.0.1{}?{repeated}$skiptoken={}{extra}", request.path(), start + 10);
            body["@odata.nextLink"] = link.into();
        }
        Reply::json(body)
    })
}

#[test]
fn a_link_is_followed_by_arguments_that_the_listed_schema_has() {
    let upstream = linking("");
    for style in ["portable", "faithful"] {
        let gateway = people(&upstream, &format!("schemas = '{style}'")).serve();
        let client = gateway.client("/mcp/a");
        for name in ["people", "bare"] {
            let results = follow(&client, name, json!({}));
            assert_eq!(ids_in(&results), Vec::from_iter(0..25));
            assert!(!results[2].0.to_string().contains("may be more"));

            let tools = client.list();
            let schema = &tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"];
            assert_eq!(schema["properties"]["_continue"]["type"], "string");
            assert!(jsonschema::is_valid(schema, &next_call(&results[0]).unwrap()));
        }
    }
}

#[test]
fn a_token_opens_only_for_its_caller_tool_and_arguments() {
    let upstream = linking("");
    let site = people(&upstream, "");
    admit(&site, &[("ann", &["a:read"]), ("bob", &["a:read"])]);
    let gateway = site.serve();
    let ann = gateway.client("/mcp/a").bearer("ak_ann");
    let next = next_call(&ann.call("people", json!({"team": "red"}))).unwrap();
    let token = next["_continue"].as_str().unwrap();
    let altered = format!("{}{}", if token.starts_with('A') { 'B' } else { 'A' }, &token[1..]);

    let refused = [
        gateway.client("/mcp/a").bearer("ak_bob").call("people", next.clone()),
        ann.call("others", next.clone()),
        ann.call("people", json!({"team": "blue", "_continue": token})),
        ann.call("people", json!({"_continue": token})),
        ann.call("people", json!({"team": "red", "_continue": altered})),
        ann.call("people", json!({"team": "red", "_continue": "$skiptoken=10"})),
    ];
    for result in refused {
        assert_contains(result.failure("INVALID_ARGUMENTS"), &["_continue", "start again"]);
    }
    assert_eq!(upstream.requests().len(), 1);

    let with_fields = json!({"_continue": token, "fields": ["value.id"], "team": "red"});
    assert_eq!(ids_in(&[ann.call("people", with_fields)]), Vec::from_iter(10..20));
}

#[test]
fn a_link_can_neither_reveal_nor_replace_what_the_operator_sets() {
    let upstream = linking("&tenant=other&Tenant[]=other&key=other&_method=DELETE");
    let settings = "bind.tenant = { env = 'TENANT' }
        auth = { type = 'api_key', in = 'query', name = 'key', value = { env = 'KEY' } }";
    let site = people(&upstream, settings);
    let gateway = site.secret_env("KEY", KEY).secret_env("TENANT", "made-up-tenant-name").serve();

    assert_eq!(ids_in(&follow(&gateway.client("/mcp/a"), "people", json!({}))), Vec::from_iter(0..25));
    assert_eq!(upstream.last_request().target, format!("/people?tenant=made-up-tenant-name&$skiptoken=20&key={KEY}"));

    upstream.reply(Reply::json(json!({"value": [1], "nextLink": "/people?token=b;tenant=other"})));
    follow(&gateway.client("/mcp/a"), "people", json!({}));
    assert_contains(&upstream.last_request().target, &["&token=b%3Btenant=other&"]);
}

#[test]
fn a_cursor_that_holds_a_secret_is_not_offered() {
    let upstream = Upstream::replying(Reply::json(json!({"data": [1], "next_cursor": format!("b.{KEY}")})));
    let site = Site::new();
    let settings = "auth = { type = 'bearer', token = { env = 'KEY' } }";
    site.pair("a", &spec(&[("people", vec![("cursor", "string")])]), &upstream, settings);
    let gateway = site.secret_env("KEY", KEY).serve();

    let result = gateway.client("/mcp/a").call("people", json!({}));
    assert_eq!(next_call(&result), None);
    assert_contains(result.notes(), &["may be more"]);
}

#[test]
fn a_link_never_leads_off_the_operations_route() {
    let elsewhere = Upstream::start();
    let upstream = Upstream::start();
    let gateway = people(&upstream, "").serve();
    let client = gateway.client("/mcp/a");
    let link_to = |url: String| upstream.reply(Reply::json(json!({"value": [1], "nextLink": url})));

    for path in ["/admin", "/people/../admin", "/people/2"] {
        link_to(format!("{}{path}?token=x", upstream.url()));
        let result = client.call("people", json!({}));
        assert_eq!(next_call(&result), None);
        assert_contains(result.notes(), &["may be more"]);
    }

    // The second page links to itself, which ends the walk.
    link_to(format!("{}/people?token=x", elsewhere.url()));
    let results = follow(&client, "people", json!({}));
    assert_eq!(results.len(), 2);
    assert_contains(results[1].notes(), &["may be more"]);
    assert_eq!(upstream.last_request().target, "/people?token=x");
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn a_token_works_on_a_replica_with_the_same_signing_key() {
    let upstream = linking("");
    let replica = |key: &str| {
        let site = people(&upstream, "");
        site.write("gateway.toml", "signing_key = { env = 'SIGNING' }").secret_env("SIGNING", key).serve()
    };
    let next = next_call(&replica("the-first-signing-key").client("/mcp/a").call("people", json!({}))).unwrap();

    let result = replica("the-first-signing-key").client("/mcp/a").call("people", next.clone());
    assert_eq!(ids_in(&[result]), Vec::from_iter(10..20));
    replica("another-signing-key").client("/mcp/a").call("people", next).failure("INVALID_ARGUMENTS");
}

#[test]
fn the_files_of_an_api_are_not_enough_to_make_a_token() {
    let upstream = linking("");
    let site = people(&upstream, "");
    let notes = site.run(&["call", "--config", "a.toml", "people"]).exited(0).stderr;
    let next = notes.split_once("with these arguments: ").unwrap().1.lines().next().unwrap();
    let stdio = site.stdio(&["--config", "a.toml"], MODERN);
    stdio.call("people", serde_json::from_str(next).unwrap()).failure("INVALID_ARGUMENTS");

    let next = next_call(&people(&upstream, "").serve().client("/mcp/a").call("people", json!({}))).unwrap();
    people(&upstream, "").serve().client("/mcp/a").call("people", next).failure("INVALID_ARGUMENTS");
}

#[test]
fn a_token_works_through_execute_stdio_and_the_command_line() {
    let upstream = linking("");
    let site = people(&upstream, "mode = 'compact'");
    let stdio = site.stdio(&["--config", "a.toml"], MODERN);
    let execute = |arguments: Value| stdio.call("execute", json!({"operation": "people", "arguments": arguments}));
    let second = execute(next_call(&execute(json!({}))).unwrap());
    assert_eq!(ids_in(&[second]), Vec::from_iter(10..20));

    let call = |arguments: &str| site.run(&["call", "--config", "a.toml", "people", arguments]).exited(0);
    let notes = call("{}").stderr;
    let next = notes.split_once("with these arguments: ").unwrap().1.lines().next().unwrap();
    assert_eq!(call(next).json()["value"][0]["id"], "i10");
}
