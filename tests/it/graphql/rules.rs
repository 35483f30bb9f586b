use super::*;

const OPERATIONS: &str = "
# The orders that wait.
query OpenOrders($count: Int = 5) { allOrders(first: $count, filter: {state: OPEN}) { nodes { ...Brief } } }
query Contact($id: ID!) { order(id: $id) { customer { email } } }
query Login($id: ID!) { order(id: $id) { customer { passwordHash } } }
mutation Undo($id: ID!) { cancelOrder(id: $id) { id } }
fragment Brief on Order { id total }
";

#[test]
fn root_fields_are_tools_under_the_usual_rules_of_exposure() {
    let shop = Shop::open("exclude = ['query_s*', 'Query.party']");
    assert_eq!(shop.client.names(), ["mutation_comment", "mutation_place_order", "query_all_orders", "query_order"]);
    for tool in shop.client.list() {
        assert_eq!(tool["annotations"]["readOnlyHint"], tool["name"].as_str().unwrap().starts_with("query_"));
    }
    assert_contains(
        findings(&site(&shop.upstream, ""), 0),
        &[
            "destructive: mutation_cancel_order",
            "`key`: query_api_keys",
            "query_root",
            "subscription not served: orderPlaced",
        ],
    );
}

#[test]
fn an_excluded_field_is_out_of_reach_through_every_edge() {
    let shop = Shop::open("exclude = ['Customer.email', 'OrderInput.isFree']");
    shop.refused("query_order", json!({"id": 1, "fields": ["customer.email"]}));
    shop.refused("query_search", json!({"text": "a", "fields": ["email"]}));
    shop.refused("query_party", json!({"by": {"id": 1}, "fields": ["Customer.email"]}));
    shop.refused("mutation_place_order", json!({"input": {"order": {"tenant": "a", "total": 1, "isFree": true}}}));
    assert!(!shop.query("query_search", json!({"text": "a"})).contains("email"));
    let by_interface = shop.query("query_party", json!({"by": {"id": 1}, "fields": ["email"]}));
    assert_contains(by_interface, &["{ __typename ... on Supplier { email } }"]);
    Shop::open("exclude = ['Party.email']").refused("query_order", json!({"id": 1, "fields": ["customer.email"]}));
}

#[test]
fn no_edge_leads_back_to_a_root() {
    let shop = Shop::open("tools.query_root.enabled = true");
    shop.refused("query_root", json!({"fields": ["apiKeys"]}));
    let input = json!({"order": {"tenant": "a", "total": 1}});
    shop.refused("mutation_place_order", json!({"input": input, "fields": ["query.settings"]}));
}

#[test]
fn a_sensitive_field_is_out_of_reach_until_it_is_allowed() {
    let arguments = json!({"id": 1, "fields": ["customer.passwordHash"]});
    Shop::open("").refused("query_order", arguments.clone());
    assert_contains(
        Shop::open("graphql.allow = ['Customer.passwordHash']").query("query_order", arguments),
        &["passwordHash"],
    );
}

#[test]
fn a_rule_that_matches_nothing_is_an_error() {
    let settings =
        "exclude = ['Customer.emial']\ngraphql = { allow = ['Custmer.name'], scalars = { Mony = 'number' } }";
    assert_contains(findings(&site(&Upstream::start(), settings), 1), &["`email`?", "`Customer`?", "`Money`?"]);
}

#[test]
fn a_named_operation_is_a_tool_under_the_same_rules() {
    let settings = "graphql.operations = ['own.graphql']\nexclude = ['query_*', 'mutation_*', 'Customer.email']";
    let shop = Shop::with_files(settings, &[("own.graphql", OPERATIONS)]);
    assert_eq!(shop.client.names(), ["open_orders"]);
    assert_eq!(shop.client.list()[0]["description"], "The orders that wait.");
    let body = shop.sent("open_orders", json!({"count": 2}));
    assert_eq!((&body["operationName"], &body["variables"]), (&json!("OpenOrders"), &json!({"count": 2})));
    let data = json!({"allOrders": {"nodes": []}});
    assert_eq!(shop.answered(&json!({"data": data}), "open_orders", json!({})).json(), data);
    let said = findings(site(&shop.upstream, settings).write("own.graphql", OPERATIONS), 0);
    assert_contains(said, &["selects `Customer.email`", "`password`: login", "destructive: undo"]);
}

#[test]
fn a_named_operation_that_does_not_fit_the_schema_is_an_error_at_its_line() {
    let site = site(&Upstream::start(), "graphql.operations = ['own.graphql']");
    for (operation, said) in [("query A { setings }", "setings"), ("{ settings }", "no name"), ("query A {", "syntax")]
    {
        assert_contains(findings(site.write("own.graphql", format!("\n{operation}")), 1), &["own.graphql:2", said]);
    }
}

#[test]
fn the_docs_show_the_types_that_a_callers_tools_lead_to_without_what_is_hidden() {
    let shop = Shop::open("mode = 'compact'\nexclude = ['Customer.email', 'mutation_*']\nbind.tenant = 'acme'");
    let page = |name: &str| shop.client.call("read_docs", json!({"page": name}));
    assert_contains(page("query_order").text(), &["query order", "{ id state total placedAt }", "\"Order\""]);
    assert_contains(page("Customer").text(), &["Someone who buys.", "- orders: OrderConnection!"]);
    assert_contains(page("Found").text(), &["Order, Customer"]);
    assert_contains(page("State").text(), &["OPEN, SHIPPED"]);
    for (name, hidden) in
        [("Customer", "email"), ("Customer", "password"), ("query_order", "email"), ("OrderFilter", "tenant")]
    {
        assert!(!page(name).text().contains(hidden), "{name} shows {hidden}");
    }
    assert!(page("OrderInput").is_error());
    let found = shop.client.call("search_docs", json!({"query": "list all orders"})).json();
    assert_eq!(found["operations"][0]["name"], "query_all_orders");
}
