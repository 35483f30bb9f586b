use super::*;

const ORDER: &str = "{ id state total placedAt }";

#[test]
fn the_default_is_scalars_with_the_nodes_of_a_connection_and_the_objects_of_a_payload() {
    let shop = Shop::open("");
    assert_eq!(shop.query("query_order", json!({"id": 1})), format!("query ($id: ID!) {{ order(id: $id) {ORDER} }}"));
    assert_contains(
        shop.query("query_all_orders", json!({})),
        &["totalCount", ORDER, "pageInfo { hasNextPage endCursor"],
    );
    let placed = shop.query("mutation_place_order", json!({"input": {"order": {"tenant": "a", "total": 1}}}));
    assert!(placed.ends_with(&format!("placeOrder(input: $input) {{ order {ORDER} }} }}")), "{placed}");
    assert_eq!(shop.query("query_settings", json!({})), "query { settings }");
    let party = shop.query("query_party", json!({"by": {"id": 1}}));
    assert_contains(party, &["{ __typename name email ... on Customer { id state } ... on Supplier { rating } }"]);
}

#[test]
fn fields_of_one_name_and_two_types_come_back_under_that_name() {
    let shop = Shop::open("");
    assert_contains(shop.query("query_search", json!({"text": "a"})), &["... on Order", "state__alias1: state"]);
    let response = json!({"data": {"search": [{"state": "OPEN"}, {"state__alias1": "Ohio", "name": "x__alias1"}]}});
    let found = shop.answered(&response, "query_search", json!({"text": "a"})).json();
    assert_eq!(found, json!([{"state": "OPEN"}, {"state": "Ohio", "name": "x__alias1"}]));
}

#[test]
fn fields_drive_the_selection() {
    let shop = Shop::open("");
    let of_order = |fields: &[&str]| shop.query("query_order", json!({"id": 1, "fields": fields}));
    assert_contains(
        of_order(&["code", "customer.name", "customer.__typename"]),
        &["{ code customer { __typename name } }"],
    );
    assert_contains(of_order(&["*", "customer"]), &["placedAt customer { id name email state }"]);
    assert_contains(
        of_order(&["customer.orders.nodes.id"]),
        &["orders(first: 20) { nodes { id } pageInfo { hasNextPage } }"],
    );
    let found = shop.query("query_search", json!({"text": "a", "fields": ["id", "Customer.state"]}));
    assert_contains(found, &["{ __typename ... on Order { id } ... on Customer { id state } }"]);
}

#[test]
fn a_path_that_the_schema_lacks_is_refused_with_what_is_there() {
    let shop = Shop::open("");
    let refused = |path: &str| shop.refused("query_order", json!({"id": 1, "fields": [path]}));
    assert_contains(refused("customer.nmae"), &["`Customer` has no field", "Did you mean `name`?"]);
    assert_contains(refused("price"), &["needs arguments"]);
    for path in ["id } apiKeys {", "id.x", "", "a: id", "__schema.types.name", "__typename.x"] {
        refused(path);
    }
    assert_contains(shop.refused("query_all_orders", json!({"fields": ["id"]})), &["Did you mean `nodes.id`?"]);
}

#[test]
fn depth_and_the_number_of_fields_are_capped() {
    let deep = format!("{}id", "customer.orders.nodes.".repeat(3));
    assert_contains(Shop::open("").refused("query_order", json!({"id": 1, "fields": [deep]})), &["too deep"]);
    let shop = Shop::open("graphql.max_fields = 2");
    assert_contains(shop.query("query_order", json!({"id": 1})), &["{ id state }"]);
    assert_contains(shop.refused("query_order", json!({"id": 1, "fields": ["id", "state", "total"]})), &["too many"]);
}

#[test]
fn config_can_replace_the_default_and_is_checked_at_load() {
    let shop = Shop::open("tools.query_order.fields = ['customer.name']");
    assert_contains(shop.query("query_order", json!({"id": 1})), &["{ customer { name } }"]);
    assert_contains(shop.query("query_order", json!({"id": 1, "fields": []})), &[ORDER]);
    let site = site(&shop.upstream, "tools.query_order.fields = ['custmer']");
    assert_contains(findings(&site, 1), &["shop.toml:4", "`customer`"]);
}
