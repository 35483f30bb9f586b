//! Compact mode: three tools in place of the operations.

use super::*;

const COMPACT: &str = r#"mode = "compact""#;
const THREE: [&str; 3] = ["execute", "read_docs", "search_docs"];

fn numbered(count: usize) -> String {
    let names: Vec<_> = (0..count).map(|n| format!("get_thing{n:04}")).collect();
    spec_of(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

fn instructions(client: &Client) -> String {
    client.request("server/discover", json!({}))["result"]["instructions"].as_str().unwrap().into()
}

#[test]
fn auto_turns_compact_above_forty_tools_counted_over_the_endpoint() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.pair("forty", &numbered(40), &upstream, "").pair("more", &numbered(41), &upstream, "");
    let gateway = site.pair("forced", &numbered(41), &upstream, r#"mode = "direct""#).serve();

    assert_eq!(gateway.client("/mcp/forty").names().len(), 40);
    assert_eq!(gateway.client("/mcp/forced").names().len(), 41);
    assert_eq!(gateway.client("/mcp/more").names(), THREE);
    let all = gateway.client("/mcp");
    assert_eq!(all.names(), THREE);
    assert_contains(instructions(&all), &["forced, forty, more", "search_docs", "read_docs", "execute"]);
    assert_eq!(all.call("execute", json!({"operation": "forty_get_thing0007"})).json()["path"], "/get_thing0007");
    assert_eq!(all.call("more_get_thing0040", json!({})).json()["path"], "/get_thing0040");
}

#[test]
fn auto_turns_compact_when_few_tools_are_large() {
    let parameter = |n| json!({"name": format!("filter_{n}"), "in": "query", "schema": {"type": "string"}});
    let mut spec: Value = serde_json::from_str(&numbered(40)).unwrap();
    for item in spec["paths"].as_object_mut().unwrap().values_mut() {
        item["get"]["parameters"] = (0..50).map(parameter).collect();
    }
    let gateway = Site::new().pair("wide", &spec.to_string(), &Upstream::start(), "").serve();
    assert_eq!(gateway.client("/mcp/wide").names(), THREE);
}

#[test]
fn over_a_thousand_operations_and_every_docs_tool_are_listed_in_four_thousand_bytes() {
    let site = Site::new();
    site.write("intro.md", "# Intro");
    site.pair("big", &numbered(1234), &Upstream::start(), "guides = [\"intro.md\"]\ndocs.feedback = true");
    let gateway = site.serve();
    let client = gateway.client("/mcp/big");

    assert_eq!(client.names(), ["execute", "query_docs", "read_docs", "search_docs", "submit_docs_feedback"]);
    assert!(client.post(&client.message("tools/list", json!({}))).body.len() <= 4000);
    let second = client.call("search_docs", json!({"query": "", "page": 2})).json();
    assert_eq!(second["operations"].as_array().unwrap().len(), 10);
    assert_eq!((&second["operations"][0]["name"], &second["next_page"]), (&json!("get_thing0010"), &json!(3)));
}

#[test]
fn an_operation_is_found_by_a_nested_argument_and_its_example_call_runs() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, COMPACT).serve();
    let client = gateway.client("/mcp/shop");

    let found = client.call("search_docs", json!({"query": "postcode"})).json();
    assert_eq!(found["operations"][0], json!({"name": "create_order", "summary": "Create an order"}));
    let page = client.call("read_docs", json!({"page": "create_order"}));
    assert_contains(page.text(), &["Places it at once.", "POST /orders", "Risk: write", "Scopes: shop:write"]);
    assert_contains(page.text(), &[r#"required, one of "slow", "fast""#, r#"also takes """#, "- total: number"]);

    let example = page.text().lines().find(|line| line.starts_with('{')).unwrap();
    client.call("execute", serde_json::from_str(example).unwrap()).json();
    let sent = json!({"speed": "slow", "note": "<note>", "address": {"postcode": "<postcode>"}});
    assert_eq!(upstream.only_request().json(), sent);
}

#[test]
fn a_path_opens_a_nested_argument() {
    let gateway = shop(&Upstream::start(), COMPACT).serve();
    let open = |path| gateway.client("/mcp/shop").call("read_docs", json!({"page": "create_order", "path": path}));

    assert_contains(open("body.address").text(), &["- postcode: string, required"]);
    assert_contains(open("address").text(), &["- postcode: string, required"]);
    assert_contains(open("result.total").text(), &["number"]);
    assert_contains(open("body.adress").failure("INVALID_ARGUMENTS"), &["Did you mean `address`?"]);
}

#[test]
fn a_near_miss_gets_a_suggestion_and_sends_nothing() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, COMPACT).serve();
    let result = gateway.client("/mcp/shop").call("execute", json!({"operation": "list_ordres"}));
    assert_contains(result.failure("INVALID_ARGUMENTS"), &["Did you mean `list_orders`"]);
    assert!(upstream.requests().is_empty());
}

#[test]
fn execute_only_reads_on_the_readonly_endpoint_and_says_so() {
    let upstream = Upstream::start();
    let gateway = shop(&upstream, COMPACT).serve();
    let is_read_only = |path| {
        let execute = gateway.client(path).list().into_iter().find(|tool| tool["name"] == "execute");
        execute.unwrap()["annotations"]["readOnlyHint"] == true
    };
    assert!(is_read_only("/mcp/shop/readonly") && !is_read_only("/mcp/shop"));

    let delete = json!({"operation": "delete_order", "arguments": {"id": "7"}, "confirm": true});
    gateway.client("/mcp/shop/readonly").call("execute", delete).failure("INVALID_ARGUMENTS");
    assert!(upstream.requests().is_empty());
}

#[test]
fn nothing_reveals_what_the_caller_may_not_run() {
    let upstream = Upstream::start();
    let rules = "tools.list_payroll.roles = [\"hr\"]\ntools.list_orders.public = true";
    let site = shop(&upstream, &format!("{COMPACT}\n{rules}"));
    site.write("vault.md", "# Orders in the vault").api("vault", &upstream, r#"guides = ["vault.md"]"#);
    admit(&site, &[("reader", &["shop:read"])]);
    let gateway = site.serve();

    for client in [gateway.client("/mcp").bearer("ak_reader"), gateway.client("/mcp/public")] {
        let call = |tool, arguments| client.exchange(&client.call_message(tool, arguments)).to_string();
        let mut seen = vec![instructions(&client), json!(client.list()).to_string()];
        for query in ["", "orders", "salaries", "delete", "postcode", "notes"] {
            seen.push(call("search_docs", json!({"query": query})));
        }
        for name in ["shop_list_payroll", "shop_list_payrol", "shop_create_ordr", "vault_get_not", "vault/guides/vault"]
        {
            seen.push(call("execute", json!({"operation": name})));
            seen.push(call("read_docs", json!({"page": name})));
        }
        seen.push(call("read_docs", json!({"page": "shop_create_order"})));
        seen.push(call("query_docs", json!({"pattern": "orders"})));
        seen.push(call("shop_delete_ordr", json!({})));

        let seen = seen.join("\n");
        assert_contains(&seen, &["shop_list_orders"]);
        for hidden in ["payroll", "salaries", "create_order", "delete_order", "postcode", "vault"] {
            assert!(!seen.contains(hidden), "`{hidden}` shows in:\n{seen}");
        }
    }
    assert!(upstream.requests().is_empty());
}
