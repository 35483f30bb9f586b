//! A type whose queries are all barred is out of reach through `node`, unions and interfaces.

use super::*;
use crate::access::api_key;

const TYPES: &str = "interface Node { id: ID! }
    interface Paid { id: ID!, amount: Int }
    union Found = Order | Payroll
    type Order implements Node & Paid { id: ID!, amount: Int, total: Int, related: Found, owner: Paid, any: Node }
    type Payroll implements Node & Paid { id: ID!, amount: Int, salary: Int }
    type Payslip implements Node { id: ID!, payroll: Payroll }
    type PageInfo { hasNextPage: Boolean! }
    type PayrollEdge { node: Payroll }
    type PayrollConnection { edges: [PayrollEdge], pageInfo: PageInfo! }
    type PayrollPage { items: [Payroll], count: Int }
    type Missing { why: String }
    type StarPayload { starred: Node }
    type Mutation { touch(id: ID!): Node, star(id: ID!): StarPayload }
    union PayrollResult = Payroll | Missing
    type FoundConnection { nodes: [Found], pageInfo: PageInfo! }";

const LOOKUPS: &str = "node(id: ID!): Node, nodes(id: ID!): [Node], _entities(id: ID!): [Found]
    search(id: ID!): FoundConnection, paid(id: ID!): Paid, order(id: ID!): Order, query: Query";

/// Calls that would give a payroll's `salary`, with the paths that they ask for.
const WAYS_IN: [(&str, &str); 12] = [
    ("query_node", "Payroll.salary"),
    ("query_node", "salary"),
    ("query_node", "Payslip.payroll.salary"),
    ("query_nodes", "salary"),
    ("query_entities", "salary"),
    ("query_search", "nodes.salary"),
    ("query_paid", "salary"),
    ("query_order", "related.salary"),
    ("query_order", "owner.Payroll"),
    ("query_order", "any.payroll.salary"),
    ("mutation_touch", "Payslip.payroll.salary"),
    ("mutation_star", "starred.payroll.salary"),
];

/// A site whose only query for `Payroll` has the type `returns`.
fn payroll_site(upstream: &Upstream, returns: &str, settings: &str) -> Site {
    let site = site(upstream, settings);
    site.write("shop.graphql", format!("{TYPES} type Query {{ {LOOKUPS}, payroll(id: ID!): {returns} }}"));
    site
}

fn empty_upstream() -> Upstream {
    Upstream::replying(Reply::json(json!({"data": {}})))
}

#[track_caller]
fn assert_out_of_reach(client: &Client, upstream: &Upstream) {
    let before = upstream.requests().len();
    for (tool, path) in WAYS_IN {
        client.call(tool, json!({"id": 1, "fields": [path]})).failure("INVALID_ARGUMENTS");
        client.call(tool, json!({"id": 1}));
    }
    let requests = upstream.requests();
    assert_eq!(requests.len(), before + WAYS_IN.len());
    for request in &requests[before..] {
        let query = request.json()["query"].to_string();
        assert!(!query.contains("Payroll") && !query.contains("salary"), "{query}");
    }
}

#[track_caller]
fn assert_in_reach(client: &Client, upstream: &Upstream) {
    for (tool, path) in WAYS_IN {
        let before = upstream.requests().len();
        client.call(tool, json!({"id": 1, "fields": [path]}));
        assert_contains(&upstream.requests()[before].json()["query"], &["salary"]);
    }
}

#[test]
fn a_type_is_barred_with_its_query_whatever_that_wraps_it_in() {
    for returns in ["Payroll", "[Payroll!]!", "PayrollConnection", "PayrollPage", "PayrollResult"] {
        let upstream = empty_upstream();
        let gateway = payroll_site(&upstream, returns, "exclude = ['query_payroll']").serve();
        assert_out_of_reach(&gateway.client("/mcp/shop"), &upstream);
    }
}

#[test]
fn a_type_is_barred_however_its_query_is() {
    for settings in [
        "exclude = ['Query.payroll']",
        "tools.query_payroll.enabled = false",
        "tools.query_payroll.risk = 'destructive'",
    ] {
        let upstream = empty_upstream();
        let site = payroll_site(&upstream, "Payroll", settings);
        assert_contains(findings(&site, 0), &["no query that is served without rules: Payroll", "`graphql.allow`"]);
        assert_out_of_reach(&site.serve().client("/mcp/shop"), &upstream);
    }
}

#[test]
fn a_type_is_in_reach_if_its_query_is_served_or_config_allows_it() {
    for settings in ["", "exclude = ['query_payroll']\ngraphql.allow = ['Payroll']"] {
        let upstream = empty_upstream();
        assert_in_reach(&payroll_site(&upstream, "Payroll", settings).serve().client("/mcp/shop"), &upstream);
    }
}

#[test]
fn a_type_is_barred_for_a_caller_who_may_not_run_its_query() {
    for needed in ["roles = ['hr']", "scopes = ['hr']"] {
        let upstream = empty_upstream();
        let site = payroll_site(&upstream, "Payroll", &format!("tools.query_payroll.{needed}"));
        let (clerk, first) = api_key(&site, "clerk", "scopes = ['shop:read', 'shop:write']");
        let (officer, second) = api_key(&site, "officer", "scopes = ['shop:read', 'shop:write', 'hr']\nroles = ['hr']");
        let gateway = site.write("gateway.toml", first + &second).serve();
        assert_in_reach(&gateway.client("/mcp/shop").bearer(&officer), &upstream);
        assert_out_of_reach(&gateway.client("/mcp/shop").bearer(&clerk), &upstream);
    }
}

#[test]
fn a_public_tool_gives_no_type_that_only_known_callers_may_ask_for() {
    let upstream = empty_upstream();
    let site = payroll_site(&upstream, "Payroll", "tools.query_node.public = true");
    let (_, access) = api_key(&site, "clerk", "scopes = ['shop:read']");
    let gateway = site.write("gateway.toml", access).serve();
    let result = gateway.client("/mcp/shop/public").call("query_node", json!({"id": 1, "fields": ["salary"]}));
    result.failure("INVALID_ARGUMENTS");
}

#[test]
fn an_interfaces_fields_are_asked_only_of_its_open_members() {
    let upstream = empty_upstream();
    let gateway = payroll_site(&upstream, "Payroll", "exclude = ['query_payroll']").serve();
    gateway.client("/mcp/shop").call("query_paid", json!({"id": 1, "fields": ["id", "amount"]}));
    assert_contains(&upstream.only_request().json()["query"], &["{ __typename id ... on Order { amount } }"]);
}

#[test]
fn the_docs_do_not_show_a_barred_type() {
    let gateway = payroll_site(&empty_upstream(), "Payroll", "exclude = ['query_payroll']").serve();
    let page = |name: &str| gateway.client("/mcp/shop").call("read_docs", json!({"page": name}));
    assert!(page("Payroll").is_error());
    for name in ["query_node", "query_entities", "Found", "Node"] {
        let page = page(name);
        assert!(!page.text().contains("Payroll") && !page.text().contains("salary"), "{}", page.text());
    }
}

#[test]
fn a_type_that_a_tool_shows_anyway_stays_in_its_interfaces_unless_it_is_excluded() {
    let schema = "interface Actor { login: String } type User implements Actor { id: ID, login: String }
        type Issue { id: ID, author: Actor, assignee: User } type Query { issue: Issue, user: User }";
    let cases = [("", true), ("tools.query_user.enabled = false", false), ("exclude = ['query_user']", false)];
    for (settings, is_sent) in cases {
        let upstream = empty_upstream();
        let site = site(&upstream, &format!("tools.query_issue.enabled = true\n{settings}"));
        site.write("shop.toml", site.read("shop.toml").replace("expose = 'write'", "expose = 'none'"));
        let gateway = site.write("shop.graphql", schema).serve();
        gateway.client("/mcp/shop").call("query_issue", json!({"fields": ["author.login"]}));
        assert_eq!(upstream.requests().len(), usize::from(is_sent), "{settings}");
    }
}

#[test]
fn a_mutation_gives_what_its_own_payload_names() {
    let schema = "interface Node { id: ID! } type Memo implements Node { id: ID!, text: String }
        type Saved { memo: Memo } type Failed { why: String } union Outcome = Saved | Failed
        type Query { memo: Memo, node: Node } type Mutation { addMemo: Saved, editMemo: Outcome }";
    let upstream = empty_upstream();
    let gateway = site(&upstream, "exclude = ['query_memo']").write("shop.graphql", schema).serve();
    for tool in ["mutation_add_memo", "mutation_edit_memo"] {
        gateway.client("/mcp/shop").call(tool, json!({"fields": ["memo.text"]}));
    }
    assert_eq!(upstream.requests().len(), 2);
}

#[test]
fn a_literal_binding_holds_back_the_queries_and_fields_that_it_cannot_pin() {
    let upstream = empty_upstream();
    let site = site(&upstream, "bind.tenant = 'acme'");
    let schema = "type Query { me(tenant: ID): User, user(id: ID): User } type User { id: ID, sales(tenant: ID): Int }";
    let gateway = site.write("shop.graphql", schema).serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(client.names(), ["query_me"]);
    client.call("query_me", json!({"fields": ["sales"]})).failure("INVALID_ARGUMENTS");
}

#[test]
fn a_removed_field_shows_in_no_error_and_by_no_other_selection() {
    let shop = Shop::open("results.remove = ['customer.email', 'nodes.total']");
    let order = json!({"customer": {"email__alias1": "PRIVATE", "email": "PRIVATE"}});
    let quoting = json!([{"message": r#"Cannot save {"email": "PRIVATE"}"#}]);
    for (status, response) in [
        (500, json!({"data": {"order": order}, "errors": [{"message": "No."}]})),
        (200, json!({"data": {"order": null}, "errors": [order]})),
        (200, json!({"data": {"order": order}, "errors": quoting})),
        (200, json!({"data": {"order": {"customer": {"orders": {"nodes": [order]}}}}})),
        (200, json!({"data": {"order": {"customer": {"orders": {"edges": [{"node": {"total": "PRIVATE"}}]}}}}})),
    ] {
        shop.upstream.reply(Reply::json(response).with_status(status));
        let shown = shop.client.call("query_order", json!({"id": 1})).0.to_string();
        assert!(!shown.contains("PRIVATE"), "{shown}");
    }
}
