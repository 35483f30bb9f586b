//! `toolgate init`, and its `--update`.

use super::*;

fn secured(schemes: &str) -> String {
    format!("{ORDERS}  securitySchemes: {schemes}\n")
}

#[test]
fn a_draft_has_every_operation_disabled_and_says_what_to_set() {
    let site = with_spec(&secured("{ main: { type: http, scheme: Bearer } }"));
    let output = run(&site, "init --spec orders.yaml").exited(0);
    assert_contains(output.stdout, &["orders.toml", "6 operations, 0 enabled", "ORDERS_BASE_URL, ORDERS_TOKEN"]);
    let tools = config(&site)["tools"].as_object().unwrap().clone();
    assert_eq!(Vec::from_iter(tools.values()), [&json!({"enabled": false}); 6]);
    assert_contains(
        site.read("orders.toml"),
        &["# GET /tokens (read, sensitive: token): List tokens\n[tools.list_tokens]", "is http://127.0.0.1:9/v1"],
    );
    assert_contains(run(&site, "validate").exited(1).stderr, &["BND-005", "AUT-001"]);
    site.env("ORDERS_BASE_URL", "http://127.0.0.1:9").secret_env("ORDERS_TOKEN", "s3cret-token");
    run(&site, "validate").exited(0);
}

#[test]
fn a_draft_is_served_with_no_flag_at_all() {
    let (upstream, site) = (Upstream::start(), with_spec(ORDERS));
    run(&site, "init --spec orders.yaml --enable get_order").exited(0);
    site.env("ORDERS_BASE_URL", &upstream.url()).stdio(&[], MODERN).call("get_order", json!({"orderId": "7"})).json();
    assert_eq!(upstream.only_request().target, "/orders/7");
}

#[test]
fn enable_read_only_skips_what_is_destructive_or_sensitive() {
    let site = with_spec(ORDERS);
    let summary =
        run(&site, "init --spec orders.yaml --enable-read-only --enable delete_order --json").exited(0).json();
    let enabled = ["delete_order", "get_order", "list_orders"];
    assert_eq!(
        summary,
        json!({"out": "orders.toml", "operations": 6, "enabled": enabled, "variables": ["ORDERS_BASE_URL"], "warnings": []})
    );
    assert_eq!(tool_names(&site, ""), enabled);
}

#[test]
fn auth_comes_from_the_security_scheme() {
    let variable = |ending: &str| json!({"env": format!("ORDERS_{ending}")});
    let client = |token_url: Value, scopes: &[&str]| {
        json!({"type": "client_credentials", "token_url": token_url, "client_id": variable("CLIENT_ID"),
               "client_secret": variable("CLIENT_SECRET"), "scopes": scopes})
    };
    let flow = "{ type: oauth2, flows: { clientCredentials: { tokenUrl: 'http://127.0.0.1:9/t', scopes: { r: '', w: '' } } } }";
    let cases = [
        (
            "{ a: { type: apiKey, in: query, name: key } }".to_owned(),
            json!({"type": "api_key", "in": "query", "name": "key", "value": variable("API_KEY")}),
        ),
        (
            "{ a: { type: http, scheme: basic } }".into(),
            json!({"type": "basic", "username": variable("USERNAME"), "password": variable("PASSWORD")}),
        ),
        (format!("{{ a: {flow} }}"), client(json!("http://127.0.0.1:9/t"), &["r", "w"])),
        (
            format!("{{ a: {{ type: http, scheme: basic }}, b: {flow} }}\nsecurity: [{{ b: [r] }}]"),
            client(json!("http://127.0.0.1:9/t"), &["r"]),
        ),
        (
            "{ a: { type: oauth2, flow: application, tokenUrl: /token, scopes: { r: '' } } }".into(),
            client(variable("TOKEN_URL"), &["r"]),
        ),
    ];
    for (schemes, expected) in cases {
        let site = with_spec(&secured(&schemes));
        run(&site, "init --spec orders.yaml").exited(0);
        assert_eq!(config(&site)["auth"], expected, "{schemes}");
    }
}

#[test]
fn an_authorization_code_flow_gives_a_warning_and_no_auth() {
    let site = with_spec(&secured("{ a: { type: oauth2, flows: { authorizationCode: { tokenUrl: /t } } } }"));
    assert_contains(run(&site, "init --spec orders.yaml").exited(0).stderr, &["warning", "token exchange"]);
    assert_eq!(config(&site).get("auth"), None);
}

#[test]
fn a_spec_cannot_write_settings_through_its_text() {
    let spec = ORDERS.replace("Order Service API", r#""A\nexpose = 'write'\r\0""#);
    let site = with_spec(&spec.replace("Get an order", r#""x\renabled = true\x7f""#));
    run(&site, "init --spec orders.yaml").exited(0);
    assert_eq!(config(&site).get("expose"), None);
    assert_eq!(tool_names(&site, ""), [""; 0]);
}

#[test]
fn the_name_comes_from_the_flag_the_output_the_spec_or_its_title() {
    let cases = [
        ("--spec openapi.yaml", "order-service.toml", "ORDER_SERVICE_BASE_URL"),
        ("--spec 1shop.openapi.yaml", "1shop.toml", "API_1SHOP_BASE_URL"),
        ("--spec openapi.yaml --name till", "till.toml", "TILL_BASE_URL"),
        ("--spec openapi.yaml --out config/desk.toml", "config/desk.toml", "DESK_BASE_URL"),
    ];
    let site = Site::new();
    site.write("openapi.yaml", ORDERS).write("1shop.openapi.yaml", ORDERS).write("config/.keep", "");
    for (flags, out, variable) in cases {
        let summary = run(&site, &format!("init --json {flags}")).exited(0).json();
        assert_eq!((&summary["out"], &summary["variables"]), (&json!(out), &json!([variable])));
        assert_eq!(tool_names(&site, &format!("--all --config {out}")).len(), 6);
    }
    assert_contains(site.read("config/desk.toml"), &[r#"spec = "../openapi.yaml""#]);
}

#[test]
fn the_package_flags_fill_the_package_table() {
    let site = with_spec(ORDERS);
    run(&site, "init --spec orders.yaml --package-name @acme/orders-mcp --bin-name orders --transport http").exited(0);
    assert_eq!(config(&site)["package"], json!({"name": "@acme/orders-mcp", "bin": "orders", "transport": "http"}));
}

#[test]
fn bad_input_writes_nothing() {
    let cases = [
        ("--spec absent.yaml", 1, "SPC-001"),
        ("--spec orders.yaml --enable get_ordr", 1, "did you mean `get_order`"),
        ("--spec orders.yaml --out gateway.toml", 1, "gateway's own"),
        ("--spec orders.yaml --out public.toml", 1, "reserved"),
        ("--spec orders.yaml --out orders.yaml/orders.toml", 1, "cannot write"),
        ("--spec orders.yaml --enable get_*", 2, "glob"),
        ("--spec orders.yaml --package-name Orders", 2, "npm"),
        ("--spec orders.yaml --package-name @acme/a/b", 2, "npm"),
        ("--spec orders.yaml --bin-name ../orders", 2, "--bin-name"),
        ("--force", 2, "--spec"),
    ];
    let site = with_spec(ORDERS);
    for (flags, code, said) in cases {
        assert_contains(run(&site, &format!("init {flags}")).exited(code).stderr, &[said]);
        assert_eq!(site.directory().read_dir().unwrap().count(), 1, "{flags}");
    }
}

#[test]
fn an_existing_config_is_replaced_only_by_force() {
    let site = with_spec(ORDERS);
    site.write("orders.toml", "# mine");
    assert_contains(run(&site, "init --spec orders.yaml").exited(1).stderr, &["exists", "--force"]);
    assert_eq!(site.read("orders.toml"), "# mine");
    run(&site, "init --spec orders.yaml --force").exited(0);
    assert_eq!(config(&site)["spec"], "orders.yaml");
}

#[test]
fn update_adds_new_operations_disabled_and_keeps_the_rest_to_the_byte() {
    let edited = "spec   = 'orders.yaml' # ours\n\n[tools.old]\nenabled = true # on\nname = 'renamed'\n# roles = ['x']";
    let site = with_spec(&spec_of(&["old", "fresh"]));
    site.write("orders.toml", edited);
    assert_contains(run(&site, "init --update").exited(0).stdout, &["Added 1 operation"]);
    let updated = site.read("orders.toml");
    assert!(updated.starts_with(edited) && updated.ends_with("[tools.fresh]\nenabled = false\n"), "{updated}");
    assert_eq!(tool_names(&site, ""), ["renamed"]);
    assert_eq!(run(&site, "init --update --json").exited(0).json()["operations"], 0);
    assert_eq!(site.read("orders.toml"), updated);
}

#[test]
fn update_to_another_spec_withdraws_nothing_and_exposes_nothing() {
    let site = with_spec(&spec_of(&["old"]));
    site.write("newer.yaml", spec_of(&["old", "fresh"]));
    site.write("orders.toml", "# top\r\nspec = 'orders.yaml' # ours\r\nexpose = 'read'\r\n");
    run(&site, "init --update --spec newer.yaml").exited(0);
    assert_contains(site.read("orders.toml"), &["# top\r\nspec = \"newer.yaml\" # ours\r\n", "[tools.fresh]\r\n"]);
    assert_eq!(tool_names(&site, ""), ["old"]);
}

#[test]
fn update_does_not_free_a_renamed_operation_of_its_rules() {
    let site = with_spec(&spec_of(&["pay_slips"]));
    let config = "spec = 'orders.yaml'\nexpose = 'read'\n[tools.salaries]\nenabled = false\n";
    site.write("orders.toml", config);
    assert_contains(run(&site, "init --update").exited(1).stderr, &["`salaries`", "renamed"]);
    assert_eq!(site.read("orders.toml"), config);
}

#[test]
fn update_comments_out_the_entries_whose_operations_are_gone() {
    let site = with_spec(&spec_of(&["stays"]));
    let stays = "[tools.stays]\nenabled = true\n";
    let table = "[tools.gone]\nname = 'other'\ndescription = '''\nOne\n\nTwo'''\n[tools.gone.bind]\na = 'b'\n";
    let dotted = "tools.gone.enabled = true\ntools.gone.roles = [\n  'a',\n]\n";
    for gone in [table, dotted, "tools.gone = { enabled = true }\n"] {
        site.write("orders.toml", format!("spec = 'orders.yaml'\n{gone}{stays}"));
        assert_contains(run(&site, "init --update").exited(0).stderr, &["no longer has `gone`", "commented out"]);
        let commented: String = gone.lines().map(|line| format!("# {line}\n")).collect();
        assert_eq!(site.read("orders.toml"), format!("spec = 'orders.yaml'\n{commented}{stays}"));
        assert_eq!(tool_names(&site, ""), ["stays"]);
    }
    site.write("orders.toml", "spec = 'orders.yaml'\nexclude = ['gone']");
    assert_contains(run(&site, "init --update").exited(0).stderr, &["`gone`: take it out of `exclude`"]);
}

#[test]
fn a_draft_in_a_new_directory_finds_its_spec() {
    let site = with_spec(&spec_of(&["old"]));
    run(&site, "init --spec orders.yaml --out new/config/orders.toml --enable old").exited(0);
    assert_contains(site.read("new/config/orders.toml"), &["../../orders.yaml"]);
    assert_eq!(tool_names(&site, "--config new/config/orders.toml"), ["old"]);
}

#[test]
fn update_leaves_a_config_that_it_cannot_extend() {
    let site = with_spec(ORDERS);
    for (text, said) in [
        ("spec = 'orders.yaml'\ntools = {}", "[tools.<name>]"),
        ("spec = 'orders.yaml'\ntools = { gone = {}, get_order = { enabled = false } }", "[tools.<name>]"),
        ("spec = 'orders.yaml'\nx = 1", "CFG-003"),
    ] {
        assert_contains(run(site.write("orders.toml", text), "init --update").exited(1).stderr, &[said]);
        assert_eq!(site.read("orders.toml"), text);
    }
}

#[test]
fn a_graphql_schema_is_drafted_judged_and_tried_like_any_spec() {
    let site = Site::new();
    site.write("shop.graphql", "type Query { order(id: ID!): String }\ntype Mutation { placeOrder: String }");
    let summary = run(&site, "init --spec shop.graphql --enable-read-only --json").exited(0).json();
    assert_eq!((&summary["operations"], &summary["enabled"]), (&json!(2), &json!(["query_order"])));
    assert_contains(run(&site, "lint").exited(0).stdout, &["missing-description"]);
    site.env("SHOP_BASE_URL", "http://127.0.0.1:9/graphql");
    let shown = run(&site, r#"call query_order {"id":"7"} --dry-run"#).exited(0).stdout;
    assert_contains(shown, &["POST http://127.0.0.1:9/graphql", r#"{"id":"7"}"#]);
}

#[test]
fn schemes_that_are_required_together_all_get_a_credential() {
    let schemes = "{ spare: { type: apiKey, in: header, name: Spare }, key: { type: apiKey, in: query, name: id }, \
        app: { type: apiKey, in: query, name: api.key }, user: { type: http, scheme: bearer } }";
    let extra = |ending: &str| json!({"api.key": {"in": "query", "value": {"env": format!("ORDERS_{ending}")}}});
    for (security, kind, extra) in [
        ("[{ key: [], app: [] }]", "api_key", extra("API_KEY_2")),
        ("[{ app: [], user: [] }]", "bearer", extra("API_KEY")),
        ("[{ app: [], user: [] }, { user: [] }]", "bearer", Value::Null),
    ] {
        let site = with_spec(&secured(&format!("{schemes}\nsecurity: {security}")));
        let summary = run(&site, "init --spec orders.yaml --enable get_order --json").exited(0).json();
        assert_contains(&summary["warnings"], &["also has", "`spare`"]);
        assert_eq!(config(&site)["auth"]["type"], kind, "{security}");
        assert_eq!(config(&site)["extra_credentials"], extra, "{security}");
        for variable in summary["variables"].as_array().unwrap() {
            site.env(variable.as_str().unwrap(), "http://127.0.0.1:9");
        }
        run(&site, "validate").exited(0);
    }
}

#[test]
fn auth_prefers_a_header_and_a_scheme_that_is_not_deprecated() {
    let either = "[{ first: [] }, { second: [] }]";
    let cases = [
        ("in: query", "in: header", either, "second"),
        ("in: query", "in: header", "[]", "second"),
        ("in: cookie", "in: header", either, "second"),
        ("in: header, deprecated: true", "in: header", either, "second"),
        ("in: header, description: This option is DEPRECATED.", "in: query", either, "second"),
        ("in: query", "in: header, description: It replaces the deprecated key.", either, "second"),
        ("in: header", "in: query", "[{ second: [] }]", "second"),
        ("in: header", "in: header", either, "first"),
    ];
    for (first, second, security, expected) in cases {
        let first = format!("first: {{ type: apiKey, name: first, {first} }}");
        let second = format!("second: {{ type: apiKey, name: second, {second} }}");
        let site = with_spec(&secured(&format!("{{ {first}, {second} }}\nsecurity: {security}")));
        run(&site, "init --spec orders.yaml").exited(0);
        assert_eq!(config(&site)["auth"]["name"], expected, "{first} {second} {security}");
    }
}

#[test]
fn a_spec_without_operations_gives_no_config() {
    let site = with_spec(&spec_of(&[]));
    assert_contains(run(&site, "init --spec orders.yaml").exited(1).stderr, &["no usable operation"]);
    assert!(!site.path("orders.toml").exists());
}

#[test]
fn a_token_fetches_the_spec_and_becomes_the_drafts_credential() {
    for (flag, header, value) in
        [("", "authorization", "Bearer s3cret-token"), ("--token-header X-Token", "x-token", "s3cret-token")]
    {
        let upstream = Upstream::answering(move |request| match request.header(header) {
            Some(given) if given == value => Reply::json(spec_of(&["status"])),
            _ => Reply::status(403),
        });
        let site = Site::new();
        let init = format!("init --spec {}/orders.json --enable status", upstream.url());
        run(&site, &init).exited(1);
        assert_contains(run(&site, &format!("{init} --token-env SECRET")).exited(2).stderr, &["that is set"]);
        site.secret_env("SECRET", "s3cret-token").env("ORDERS_BASE_URL", &upstream.url());
        let output = run(&site, format!("{init} --token-env SECRET {flag}").trim()).exited(0);
        assert_contains(output.stdout, &["ORDERS_BASE_URL, SECRET"]);
        assert_contains(run(&site, "validate").exited(0).stdout, &["1 tool"]);
    }
}
