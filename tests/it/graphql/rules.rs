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
            "sensitive: query_api_keys",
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
    assert_contains(
        said,
        &["selects `Customer.email`", "sensitive: login (`Customer.passwordHash`", "destructive: undo"],
    );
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
    let shop = Shop::open(
        "mode = 'compact'\nexclude = ['Customer.email', 'mutation_*']\nbind.tenant = 'acme'\n\
         optional_bindings = ['tenant']",
    );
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

#[test]
fn a_group_of_mutations_is_reached_only_by_named_operations() {
    let schema = "type Query { a: Int }
        type Mutation { pages: PageMutation, graph(id: ID!): GraphMutation, users: Users, add(a: Int): AddMutation }
        type PageMutation { build: Boolean, drafts: DraftOps }
        type DraftOps { deleteAll: Boolean }
        type GraphMutation { delete: Boolean, rename(to: String!): Boolean }
        type Users { reset: Boolean, create(name: String!): Boolean }
        type AddMutation { ok: Boolean }";
    let operations = "mutation Build { pages { build } } mutation Tidy { pages { drafts { deleteAll } } }";
    let site = site(&Upstream::start(), "graphql.operations = ['own.graphql']");
    site.write("shop.graphql", schema).write("own.graphql", operations);
    assert_contains(findings(&site, 0), &["groups not served: pages, graph, users", "destructive: tidy"]);
    assert_eq!(site.serve().client("/mcp/shop").names(), ["build", "mutation_add", "query_a"]);
}

#[test]
fn validate_names_the_fields_that_are_held_back() {
    let site = site(&Upstream::start(), "");
    assert_contains(findings(&site, 0), &["sensitive word: Customer.passwordHash", "`graphql.allow`"]);
}

#[test]
fn a_nested_field_is_not_selected_without_its_claim() {
    let site = site(&Upstream::start(), "bind.tenant = { claim = 'org' }");
    site.write("shop.graphql", "type Query { me(tenant: ID): User } type User { id: ID, sales(tenant: ID): Int }");
    let (key, access) = crate::access::api_key(&site, "ci", "org = 'acme'\nscopes = ['shop:read']");
    assert_contains(findings(site.write("gateway.toml", access), 0), &["bound to a claim: User.sales"]);
    let gateway = site.serve();
    let refused = gateway.client("/mcp/shop").bearer(&key).call("query_me", json!({"fields": ["sales"]}));
    assert_contains(refused.failure("INVALID_ARGUMENTS"), &["no field `sales`"]);
}

#[test]
fn a_bound_field_is_taken_out_of_a_one_of_object_and_not_added_to_it() {
    let shop = Shop::open("bind.id = '7'\ntools.query_party.enabled = true");
    shop.refused("query_party", json!({"by": {"id": 1}}));
    assert_eq!(shop.sent("query_party", json!({"by": {"name": "Ann"}}))["variables"], json!({"by": {"name": "Ann"}}));
}

#[test]
fn a_named_operation_gives_no_other_variable_to_a_bound_name() {
    let site = site(&Upstream::start(), "bind.tenant = 'acme'\ngraphql.operations = ['own.graphql']");
    let with_variable = |name: &str| {
        let filter = format!("{{tenant: $tenant, or: [{{tenant: ${name}, state: $state}}]}}");
        let declared = if name == "tenant" { String::new() } else { format!(", ${name}: String") };
        format!(
            "query Find($tenant: String, $state: State{declared}) {{ allOrders(filter: {filter}) {{ totalCount }} }}"
        )
    };
    findings(site.write("own.graphql", with_variable("tenant")), 0);
    let said = findings(site.write("own.graphql", with_variable("other")), 1);
    assert_contains(said, &["`Find` gives the agent's `$other` to `tenant`", "`$tenant`"]);
}
