use apollo_compiler::introspection::partial_execute;
use apollo_compiler::request::coerce_variable_values;

use super::*;

/// A server from before `@oneOf`, which refuses a query that asks for it.
fn answer(sdl: &str, request: &Received) -> Reply {
    if request.method != "POST" {
        return Reply::bytes("text/html", "<title>GraphiQL</title>");
    }
    let schema = Schema::parse_and_validate(sdl, "served").unwrap();
    match ExecutableDocument::parse_and_validate(&schema, request.json()["query"].as_str().unwrap(), "asked") {
        Ok(document) => {
            let operation = document.operations.get(None).unwrap();
            let variables = coerce_variable_values(&schema, operation, &Default::default()).unwrap();
            let response = partial_execute(&schema, &schema.implementers_map(), &document, operation, &variables);
            Reply::json(json!(response.unwrap()))
        }
        Err(invalid) => Reply::json(json!({"errors": [{"message": invalid.to_string()}]})).with_status(400),
    }
}

fn printed_tools(site: &Site, spec: &str) -> Value {
    site.run(&["print-tools", "--all", "--spec", spec]).exited(0).json()
}

#[test]
fn an_endpoint_gives_the_same_tools_as_its_sdl() {
    let (sdl, site) = (SHOP.replace("@oneOf", ""), Site::new());
    site.write("shop.graphql", &sdl);
    let upstream = Upstream::answering(move |request| answer(&sdl, request));
    let of_sdl = printed_tools(&site, site.path("shop.graphql").to_str().unwrap());
    assert_eq!(of_sdl["tools"].as_array().unwrap().len(), 10);
    assert_eq!(printed_tools(&site, &format!("{}/api", upstream.url())), of_sdl);
}

#[test]
fn an_endpoint_is_asked_with_the_credential_and_again_at_each_refresh() {
    let (upstream, site) = (Upstream::answering(|request| answer("type Query { one: Int }", request)), Site::new());
    let (url, auth) = (format!("{}/graphql", upstream.url()), "auth = { type = 'bearer', token = { env = 'TOKEN' } }");
    site.write("a.toml", format!("spec = '{url}'\nbase_url = '{url}'\nexpose = 'read'\nrefresh = '50ms'\n{auth}"));
    let gateway = site.secret_env("TOKEN", "s3cret-t0ken").serve();
    gateway.client("/mcp/a").wait_for_tools(&["query_one"]);
    upstream.answer(|request| answer("type Query { two: Int }", request));
    gateway.client("/mcp/a").wait_for_tools(&["query_two"]);
    assert!(upstream.requests().iter().all(|request| request.header("authorization") == Some("Bearer s3cret-t0ken")));

    let refusal = Reply::json(json!({"errors": [{"message": "Introspection is off for s3cret-t0ken"}]}));
    gateway.logs_after(&["SPC-007", "Introspection is off"], || upstream.reply(refusal));
    assert_eq!(gateway.client("/mcp/a").names(), ["query_two"]);
}

#[test]
fn introspection_json_is_read_with_or_without_data_and_a_flaw_costs_one_field() {
    let int = json!({"kind": "SCALAR", "name": "Int"});
    let fields = json!([
        {"name": "sound", "description": "Says \"hi\" 🙂", "type": int, "args": [{"name": "n", "type": int, "defaultValue": "<class>"}]},
        {"name": "lost", "type": {"kind": "OBJECT", "name": "Missing"}},
        {"name": "not a name", "type": int},
    ]);
    let schema = json!({"__schema": {"queryType": {"name": "Root"}, "types": [{"kind": "OBJECT", "name": "Root", "fields": fields}]}});
    for answer in [json!({"data": schema}), schema] {
        let site = Site::new();
        let tools =
            printed_tools(site.write("schema.json", answer.to_string()), site.path("schema.json").to_str().unwrap());
        assert_eq!(names_in(tools["tools"].as_array().unwrap()), ["query_sound"]);
        assert_eq!(tools["tools"][0]["description"], "Says \"hi\" 🙂");
    }
}

#[test]
fn a_flaw_in_sdl_is_a_warning_at_its_line_and_broken_syntax_is_an_error() {
    let site = site(&Upstream::start(), "");
    site.write("shop.graphql", "type Query {\n a: Int @unknown\n a: Int\n b(x: Query): Int\n c: Gone\n}");
    assert_contains(findings(&site, 0), &["shop.graphql:3", "shop.graphql:4", "`Query.b`", "`Gone` is not defined"]);
    assert_eq!(site.serve().client("/mcp/shop").names(), ["query_a"]);
    assert_contains(findings(site.write("shop.graphql", "type Query {\n a: Int"), 1), &["SPC-002", "shop.graphql:2"]);
    assert_contains(findings(site.write("shop.graphql", "type Order { a: Int }"), 1), &["SPC-003", "`Query`"]);
}

#[test]
fn a_type_with_empty_braces_costs_nothing_else() {
    let site = site(&Upstream::start(), "");
    site.write("shop.graphql", "type Mutation {}\ninput In {\n}\nenum Choice {}\ntype Query { a: Int }");
    assert_eq!(site.serve().client("/mcp/shop").names(), ["query_a"]);
}

#[test]
fn a_key_in_the_url_of_an_endpoint_that_is_also_the_spec_never_shows() {
    let upstream = Upstream::answering(|request| answer("type Query { one: String, two: String }", request));
    let site = Site::new();
    let config = "spec.env = 'URL'\nexpose = 'read'\ntools.query_two = { enabled = true, confirm = 'argument' }";
    site.write("a.toml", config).write("gateway.toml", "admin_listen = '127.0.0.1:0'").secret("hunter2");
    let gateway = site.env("URL", &format!("{}/hunter2-in-the-path/graphql", upstream.url())).serve();
    let client = gateway.client("/mcp/a");
    upstream.answer(|request| Reply::json(json!({"data": {"one": request.target}})));
    assert_eq!(client.call("query_one", json!({})).json(), json!("/[redacted]/graphql"));
    let failure = client.call("query_two", json!({})).failure("CONFIRMATION_REQUIRED");
    assert_contains(failure, &["/[set by the operator]/graphql"]);

    let revision = gateway.admin("/api/apis/a").get().json()["revision"].clone();
    let files = gateway.admin(&format!("/api/apis/a/revisions/{}", revision.as_str().unwrap())).get();
    assert_contains(files.json(), &["/redacted/graphql"]);
    gateway.stop();

    upstream.answer(|request| Reply::json(json!({"errors": [{"message": format!("No {}", request.target)}]})));
    assert_contains(site.run(&["validate"]).exited(1).stderr, &["No /redacted/graphql"]);
    assert_eq!(site.serve().client("/mcp/a").names(), ["query_one", "query_two"], "the stored schema serves");
}
