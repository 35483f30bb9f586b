//! Queries that a schema puts into groups are tools, under the rules that hold for any query.

use super::*;

const GROUPED: &str = "type Query {
        reports: ReportQueries!
        users: Users
        branch(code: ID!): BranchQueries
        order(id: ID!): Order
        node(id: ID!): Node
    }
    type ReportQueries {
        sales(year: Int!, tenant: ID): [Row!]!
        latest: Row
        staff: StaffQuery
        purgeCache: Boolean
        passwordHash: String
    }
    type StaffQuery { payroll(month: Int): Payroll, heads: Int }
    type Users { list: [User], byName(name: String!): User, resetToken(name: String!): String }
    type BranchQueries { stock(item: ID!): Int }
    interface Node { id: ID! }
    type Row { id: ID!, total: Int! }
    type User { id: ID!, name: String }
    type Order implements Node { id: ID!, price(currency: String!): Int }
    type Payroll implements Node { id: ID!, salary: Int }";

fn grouped_site(upstream: &Upstream, settings: &str) -> Site {
    let site = site(upstream, settings);
    site.write("shop.graphql", GROUPED);
    site
}

fn open(settings: &str) -> Shop {
    Shop::with_files(settings, &[("shop.graphql", GROUPED)])
}

/// The body of the request that the call makes, which must be valid by the schema.
#[track_caller]
fn sent(shop: &Shop, tool: &str, arguments: Value) -> Value {
    shop.client.call(tool, arguments);
    let body = shop.upstream.last_request().json();
    let schema = Schema::parse_and_validate(GROUPED, "grouped").unwrap();
    ExecutableDocument::parse_and_validate(&schema, body["query"].as_str().unwrap(), "sent").unwrap();
    body
}

fn names_with(settings: &str, start: &str) -> Vec<String> {
    open(settings).client.names().into_iter().filter(|name| name.starts_with(start)).collect()
}

#[test]
fn each_query_of_a_group_is_a_tool_with_the_arguments_on_its_way() {
    let shop = open("");
    let tools = [
        "query_branch_stock",
        "query_node",
        "query_order",
        "query_reports_latest",
        "query_reports_sales",
        "query_reports_staff_heads",
        "query_reports_staff_payroll",
        "query_users",
        "query_users_by_name",
    ];
    assert_eq!(shop.client.names(), tools);
    for (tool, arguments, query) in [
        (
            "query_reports_sales",
            json!({"year": 2026}),
            "query ($year: Int!) { reports { sales(year: $year) { id total } } }",
        ),
        ("query_reports_staff_heads", json!({}), "query { reports { staff { heads } } }"),
        (
            "query_branch_stock",
            json!({"code": "n", "item": "7"}),
            "query ($code: ID!, $item: ID!) { branch(code: $code) { stock(item: $item) } }",
        ),
        ("query_users", json!({}), "query { users { list { id name } } }"),
    ] {
        assert_eq!(sent(&shop, tool, arguments.clone()), json!({"query": query, "variables": arguments}));
    }
}

#[test]
fn the_result_is_the_value_of_the_query_within_its_group() {
    let shop = open("");
    let call = |response| shop.answered(&response, "query_reports_latest", json!({"fields": ["total"]}));
    assert_eq!(call(json!({"data": {"reports": {"latest": {"total": 3}}}})).json(), json!({"total": 3}));
    assert_eq!(call(json!({"data": {"reports": null}})).json(), Value::Null);
    let failed = call(json!({"data": {"reports": null}, "errors": [{"message": "Closed"}]}));
    assert_contains(failed.failure("UPSTREAM_ERROR"), &["Closed"]);
}

#[test]
fn a_query_in_a_group_is_judged_by_its_own_name() {
    let said = findings(&grouped_site(&Upstream::start(), ""), 0);
    assert_contains(said, &["destructive: query_reports_purge_cache", "query_reports_password_hash", "reset_token"]);
}

#[test]
fn excluding_a_group_excludes_its_queries() {
    for exclusion in ["Query.reports", "query_reports", "*_reports", "query_reports_*"] {
        let settings = format!("exclude = ['{exclusion}']\ntools.query_reports_latest.enabled = true");
        assert_eq!(names_with(&settings, "query_reports"), [""; 0], "{exclusion}");
    }
    let kept = ["query_reports_latest", "query_reports_sales"];
    assert_eq!(names_with("exclude = ['ReportQueries.staff']", "query_reports"), kept);
    assert_eq!(names_with("exclude = ['query_users']", "query_users"), [""; 0]);
}

#[test]
fn expose_does_not_get_around_the_rules_of_a_group() {
    for rule in ["enabled = false", "scopes = ['people']", "remove = ['list.name']"] {
        let names = names_with(&format!("tools.query_users.{rule}"), "query_users_");
        assert_eq!(names, [""; 0], "{rule}");
    }
    for remove in ["results.remove = ['heads']", "results.remove = ['Heads']"] {
        assert_eq!(names_with(remove, "query_reports_staff"), ["query_reports_staff_payroll"]);
    }
    // A namespace is no tool, so a rule for it would restrict nothing.
    let said = findings(&grouped_site(&Upstream::start(), "tools.query_reports.scopes = ['money']"), 1);
    assert_contains(said, &["no operation is named `query_reports`"]);
}

#[test]
fn a_type_is_barred_with_its_query_in_a_group() {
    let arguments = || json!({"id": 1, "fields": ["Payroll.salary"]});
    assert_contains(&sent(&open(""), "query_node", arguments())["query"], &["salary"]);
    for settings in ["exclude = ['query_reports']", "tools.query_reports_staff_payroll.enabled = false"] {
        open(settings).refused("query_node", arguments());
    }
}

#[test]
fn a_bound_name_is_set_at_any_level_and_holds_back_the_queries_without_it() {
    for (bound, tool, arguments, variables) in [
        ("tenant", "query_reports_sales", json!({"year": 1}), json!({"year": 1, "tenant": "acme"})),
        ("code", "query_branch_stock", json!({"item": "7"}), json!({"code": "acme", "item": "7"})),
    ] {
        let shop = open(&format!("bind.{bound} = 'acme'"));
        assert_eq!(shop.client.names(), [tool]);
        assert_eq!(sent(&shop, tool, arguments.clone())["variables"], variables);
        let mut forged = arguments;
        forged[bound] = "globex".into();
        shop.refused(tool, forged);
    }
}

#[test]
fn data_is_not_taken_for_a_group() {
    let schema = "type Query { slowest: SqlQuery, shared: Shared, again: Shared, team(id: ID): TeamQueries }
        type SqlQuery { text: String, seconds: Int }
        type Shared { find(name: String!): Int }
        type TeamQueries { size: Int, member(id: ID!): String }";
    let shop = Shop::with_files("", &[("shop.graphql", schema)]);
    assert_eq!(shop.client.names(), ["query_again", "query_shared", "query_slowest", "query_team"]);
}

#[test]
fn interfaces_may_be_set_apart_by_commas_or_spaces() {
    for interfaces in ["Named, Priced", "Named Priced", "Named, # first\n Priced,", "& Named & Priced"] {
        let schema = format!(
            r#"type Query {{ "A type that implements A, B" priced: Priced }}
            interface Named {{ name: String }}
            interface Priced {{ price: Int }}
            type Lamp implements {interfaces} {{ name: String, price: Int, implements: Int }}
            type Desk implements Priced, Named @old {{ name: String, price: Int, legs: Int }}"#
        );
        let shop = Shop::with_files("", &[("shop.graphql", &schema)]);
        assert_eq!(shop.client.list()[0]["description"], "A type that implements A, B");
        shop.client.call("query_priced", json!({}));
        assert_contains(&shop.upstream.last_request().json()["query"], &["on Lamp { name implements }", "on Desk"]);
    }
    let site = site(&Upstream::start(), "");
    site.write("shop.graphql", "type Query { a: A }\ntype A implements B, C { a: Int }\ntype D { d }");
    assert_contains(findings(&site, 1), &["shop.graphql:3"]);
}
