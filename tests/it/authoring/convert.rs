//! `toolgate init --from`.

use super::*;

fn convert(site: &Site, more: &Value) -> Output {
    let mut given = json!({"schemaVersion": "1.0", "project": {"name": "Orders"}, "tools": {}});
    given.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    run(site.write("mcp.config.json", given.to_string()), "init --from mcp.config.json --spec orders.yaml --json")
}

fn tool(route: &str, name: &str, risk: &str, bindings: &Value) -> Value {
    let (method, path) = route.split_once(' ').unwrap();
    json!({"enabled": true, "name": name, "description": format!("About {name}.\n\"Really.\""), "risk": risk,
           "sourceOperation": {"method": method, "path": path}, "bindings": bindings})
}

#[test]
fn a_converted_config_makes_the_same_calls() {
    let (upstream, site) = (Upstream::start(), with_spec(ORDERS));
    let bindings = json!({
        "tenant": {"source": "environment", "name": "TENANT"},
        "status": {"source": "tool-input", "inputName": "status"},
    });
    let given = json!({
        "api": {"baseUrl": {"source": "static", "value": upstream.url()}},
        "upstreamAuthentication":
            {"type": "apiKey", "in": "header", "name": "X-Key", "value": {"source": "secret", "name": "SHOP_KEY"}},
        "tools": {"a": tool("GET /orders", "find_orders", "READ_ONLY", &bindings)},
        "generation": {"packageName": "shop-mcp", "binName": "shop", "transports": ["stdio"]},
    });
    let summary = convert(&site, &given).exited(0).json();
    assert_eq!((&summary["warnings"], &summary["variables"]), (&json!([]), &json!(["SHOP_KEY", "TENANT"])));
    assert_eq!(config(&site)["package"], json!({"name": "shop-mcp", "bin": "shop", "transport": "stdio"}));
    assert_eq!(config(&site)["tools"]["list_orders"]["description"], "About find_orders.\n\"Really.\"");
    assert_eq!(tool_names(&site, ""), ["find_orders"]);

    run(site.env("TENANT", "acme").secret_env("SHOP_KEY", "s3cret-key"), "call find_orders").exited(0);
    let request = upstream.only_request();
    assert_eq!((&*request.target, request.header("x-key")), ("/orders?tenant=acme", Some("s3cret-key")));
}

#[test]
fn whatever_does_not_carry_over_is_reported() {
    let site = with_spec(ORDERS);
    let renamed = json!({"orderId": {"source": "tool-input", "inputName": "order_id"}});
    let mut get = tool("GET /orders/{orderId}", "list_orders", "PRIVILEGED", &renamed);
    get["retry"] = json!({"maxAttempts": 3});
    let given = json!({
        "mcpAccess": {"mode": "oauth2", "issuer": {"source": "environment", "name": "ISSUER"}, "requiredScopes": ["mcp"]},
        "upstreamAuthentication": {"type": "bearer", "token": {"source": "static", "value": "pasted-s3cret"}},
        "tools": {
            "get": get,
            "lost": tool("GET /lost", "lost", "READ_ONLY", &json!({})),
            "purge": tool("GET /cache", "purge_cache", "READ_ONLY", &json!({})),
        },
        "generation": {"emitDockerfile": true},
    });
    let warnings = convert(site.secret("pasted-s3cret"), &given).exited(0).json()["warnings"].clone();
    let subjects = warnings.as_array().unwrap().iter().map(|text| text.as_str().unwrap().split('`').nth(1).unwrap());
    let expected = "mcpAccess upstreamAuthentication.token generation.emitDockerfile tools.get.retry tools.get.name \
                    tools.get.risk tools.get.bindings.orderId tools.lost tools.purge.risk";
    assert_eq!(Vec::from_iter(subjects).join(" "), expected);
    site.assert_no_secret_in(&site.read("orders.toml"));
    assert_eq!(tool_names(&site, "--scopes mcp"), ["get_order", "purge_cache"]);
}

#[test]
fn another_kind_of_file_is_refused() {
    let site = with_spec(ORDERS);
    assert_contains(convert(&site, &json!({"schemaVersion": "2.0"})).exited(1).stderr, &["schemaVersion"]);
    assert_contains(run(&site, "init --from orders.yaml --spec orders.yaml").exited(1).stderr, &["not JSON"]);
    assert!(!site.path("orders.toml").exists());
}

#[test]
fn with_no_spec_given_the_one_beside_it_is_used_or_else_what_the_config_tells() {
    let mut find = tool("GET /orders", "find", "READ_ONLY", &json!({"tenant": {"source": "static", "value": "acme"}}));
    find["sourceOperation"]["operationId"] = "listOrders".into();
    let given = json!({"schemaVersion": "1.0", "project": {"name": "Orders"}, "tools": {"a": find}});
    let site = Site::new();
    let alone = run(site.write("mcp.config.json", given.to_string()), "init --from mcp.config.json").exited(0);
    assert_contains(alone.stderr, &["no spec was given or found"]);
    let rule = config(&site)["tools"]["list_orders"].clone();
    assert_eq!(tool_names(site.write("openapi.json", ORDERS), ""), ["find"]);

    site.remove("openapi.json").write("openapi.yaml", ORDERS);
    assert_eq!(run(&site, "init --from mcp.config.json --name orders --force").exited(0).stderr, "");
    assert_eq!((&config(&site)["spec"], &config(&site)["tools"]["list_orders"]), (&json!("openapi.yaml"), &rule));
}
