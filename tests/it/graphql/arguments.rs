use super::*;

#[test]
fn values_travel_as_variables_to_the_endpoint_as_it_was_given() {
    let (shop, text) = (Shop::open(""), r#"") { apiKeys } #"#);
    let body = shop.sent("query_search", json!({"text": text, "fields": ["id"]}));
    assert_eq!(body["variables"], json!({"text": text}));
    assert_contains(&body["query"], &["query ($text: String!) { search(text: $text) {"]);
    assert_eq!(shop.upstream.only_request().target, "/graphql/");
}

#[test]
fn arguments_keep_their_names_and_the_gateways_own_make_way() {
    let arguments = json!({"tenant": "a", "body": "Hello", "fields": ["x"]});
    assert_eq!(Shop::open("").sent("mutation_comment", arguments.clone())["variables"], arguments);
}

#[test]
fn input_objects_are_repaired_and_checked_at_any_depth() {
    let shop = Shop::open("");
    let filter = json!({"or": [{"or": [{"state": "OPEN", "tenant": null}]}]});
    let body = shop.sent("query_all_orders", json!({"first": "5", "filter": filter.to_string()}));
    assert_eq!(body["variables"], json!({"first": 5, "filter": filter}));
    let issues = shop.refused("query_all_orders", json!({"filter": {"or": [{"state": "LOST", "tennant": "a"}]}}));
    assert_contains(issues, &["SHIPPED", "tennant"]);
    assert_contains(shop.refused("mutation_place_order", json!({"input": {"order": {"tenant": "a"}}})), &["total"]);
}

#[test]
fn a_one_of_input_takes_exactly_one_value() {
    let shop = Shop::open("");
    shop.sent("query_party", json!({"by": {"name": "Acme"}}));
    for by in [json!({}), json!({"id": 1, "name": "Acme"}), json!({"id": null})] {
        shop.refused("query_party", json!({"by": by}));
    }
}

#[test]
fn a_custom_scalar_takes_anything_until_config_maps_it() {
    let order = |total: Value| json!({"input": {"order": {"tenant": "a", "total": total}}});
    Shop::open("").sent("mutation_place_order", order(json!({"cents": 5})));
    let shop = Shop::open("graphql.scalars = { Money = 'string' }");
    shop.sent("mutation_place_order", order(json!("0.05")));
    assert_contains(shop.refused("mutation_place_order", order(json!({"cents": 5}))), &["string"]);
}

#[test]
fn a_binding_pins_arguments_and_the_fields_of_input_objects() {
    let shop = Shop::open("bind.tenant = 'acme'");
    let variables = |tool, arguments| shop.sent(tool, arguments)["variables"].clone();
    assert_eq!(variables("mutation_comment", json!({"body": "Hi"})), json!({"tenant": "acme", "body": "Hi"}));
    assert_eq!(variables("query_all_orders", json!({})), json!({"filter": {"tenant": "acme"}}));
    assert_eq!(
        variables("query_all_orders", json!({"filter": {"or": [{"state": "OPEN"}]}})),
        json!({"filter": {"or": [{"state": "OPEN", "tenant": "acme"}], "tenant": "acme"}})
    );
    assert_eq!(
        variables("mutation_place_order", json!({"input": {"order": {"total": 5}}})),
        json!({"input": {"order": {"total": 5, "tenant": "acme"}}})
    );
    shop.refused("mutation_comment", json!({"body": "Hi", "tenant": "other"}));
    shop.refused("query_all_orders", json!({"filter": {"or": [{"tenant": "other"}]}}));
    assert!(!json!(shop.client.list()).to_string().contains("tenant"));
}

#[test]
fn a_tools_own_binding_touches_no_other_tool() {
    let shop = Shop::open("tools.query_all_orders.bind.tenant = 'acme'");
    assert_eq!(shop.sent("query_all_orders", json!({}))["variables"], json!({"filter": {"tenant": "acme"}}));
    let order = json!({"input": {"order": {"tenant": "other", "total": 5}}});
    assert_eq!(shop.sent("mutation_place_order", order.clone())["variables"], order);
}

#[test]
fn a_listing_gives_each_value_one_plain_type() {
    let tools = Shop::open("").client.list();
    let arguments = |name| &tools.iter().find(|tool| tool["name"] == name).unwrap()["inputSchema"]["properties"];
    assert_eq!(arguments("query_order")["id"], json!({"type": "string"}));
    let filter = &arguments("query_all_orders")["filter"]["properties"];
    assert_eq!(filter["state"], json!({"type": "string", "enum": ["OPEN", "SHIPPED"]}));
    let order = &arguments("mutation_place_order")["input"]["properties"]["order"]["properties"];
    assert_eq!(order["total"], json!({"description": "Of the type Money."}));
}
