//! Ways in which real services state their next page, and replies that only seem to be whole.

use super::*;

const TEXT: &str = "string";
const NUMBER: &str = "integer";

/// Asserts that a first call to an operation with these parameters, answered by `body`, leads to the call `next`.
#[track_caller]
fn assert_leads_to(parameters: &[(&str, &str)], body: Value, next: Value) {
    let result = one_call(parameters, json!({}), Reply::json(body));
    assert_eq!(next_position(&result), Some(next), "{result:?}");
}

#[track_caller]
fn assert_admits_more(result: &ToolResult) {
    assert_eq!(next_call(result), None, "{result:?}");
    assert_contains(result.notes(), &["may be more"]);
}

#[test]
fn a_cursor_may_come_back_under_the_name_of_its_parameter() {
    let items = items_of(0..2);
    let truncated = json!({"Users": items, "IsTruncated": true, "Marker": "b"});
    assert_leads_to(&[("Marker", TEXT)], truncated, json!({"Marker": "b"}));
    assert_leads_to(&[("pageToken", TEXT)], json!({"rows": items, "pageToken": "b"}), json!({"pageToken": "b"}));
    assert_leads_to(&[("offset", TEXT)], json!({"records": items, "offset": "b"}), json!({"offset": "b"}));
    let beside_page = [("page", NUMBER), ("search_after", TEXT)];
    assert_leads_to(&beside_page, json!({"data": items, "search_after": "b"}), json!({"search_after": "b"}));
}

#[test]
fn the_position_of_this_page_is_not_taken_for_the_next() {
    let numbered = Reply::json(json!({"data": [1], "page": 1}));
    assert_admits_more(&one_call(&[("page", TEXT)], json!({}), numbered));
    let last = Reply::json(json!({"data": [1], "cursor": "this", "next_cursor": null}));
    assert_eq!(next_call(&one_call(&[("cursor", TEXT)], json!({}), last)), None);
}

#[test]
fn a_position_in_several_parts_is_followed_whole() {
    let parameters = [("key_marker", TEXT), ("version_marker", TEXT), ("run", TEXT)];
    let body = json!({"data": [1], "NextKeyMarker": "k", "NextVersionMarker": "v", "next_run": "tomorrow"});
    assert_leads_to(&parameters, body, json!({"key_marker": "k", "version_marker": "v"}));

    let body = json!({"data": [1], "continue": {"listcontinue": "k", "continue": "-"}});
    assert_leads_to(&[("listcontinue", TEXT), ("continue", TEXT)], body, json!({"listcontinue": "k", "continue": "-"}));
}

#[test]
fn a_page_number_is_not_sent_as_the_cursor_that_stands_beside_it() {
    let body = json!({"data": [1], "pages": {"next": {"page": 2, "starting_after": "b"}}});
    assert_leads_to(&[("starting_after", TEXT)], body, json!({"starting_after": "b"}));
}

#[test]
fn an_id_is_not_sent_where_the_reply_has_a_cursor() {
    let after = [("after", TEXT)];
    let page = |key: &str| json!({"data": items_of(0..2), "meta": {"has_more": true, key: "b"}});
    assert_leads_to(&after, page("after_cursor"), json!({"after": "b"}));
    assert_admits_more(&one_call(&after, json!({}), Reply::json(page("scroll_cursor"))));
}

#[test]
fn a_cursor_that_is_not_understood_does_not_pass_for_the_last_page() {
    let reply = Reply::json(json!({"data": [1], "scroll_cursor": "c"}));
    assert_admits_more(&one_call(&[("cursor", TEXT)], json!({"cursor": "b"}), reply));
}

#[test]
fn a_link_header_may_have_letters_that_are_not_escaped() {
    let reply = Reply::json(json!([1])).header("link", r#"</list?after=Åsa>; rel="next""#);
    assert_eq!(next_call(&one_call(&[("after", TEXT)], json!({}), reply)), Some(json!({"after": "Åsa"})));
}

#[test]
fn links_of_hal_and_hydra_are_followed() {
    let page = [("page", NUMBER)];
    let hal = json!({"_embedded": {"orders": [1]}, "_links": {"next": {"href": "/list?page=1{&sort,projection}"}}});
    assert_leads_to(&page, hal, json!({"page": 1}));
    let hydra = json!({"hydra:member": [1], "hydra:view": {"hydra:next": "/list?page=2"}});
    assert_leads_to(&page, hydra, json!({"page": 2}));
}

#[test]
fn an_offset_that_is_an_id_is_taken_from_the_reply() {
    let body = json!({"deals": [1, 2], "hasMore": true, "offset": 9041});
    assert_leads_to(&[("offset", NUMBER)], body, json!({"offset": 9041}));
}

#[test]
fn an_offset_that_may_count_the_rows_of_groups_is_not_guessed() {
    let parameters = [("offset", NUMBER), ("limit", NUMBER)];
    let groups = json!([{"day": "Monday", "rows": items_of(0..3)}, {"day": "Tuesday", "rows": items_of(3..7)}]);
    let call =
        |arguments, total| one_call(&parameters, arguments, Reply::json(json!({"data": groups, "total": total})));
    assert_admits_more(&call(json!({"limit": 7}), 40));
    assert_admits_more(&call(json!({}), 7));
    assert_eq!(next_position(&call(json!({"limit": 2}), 7)), Some(json!({"limit": 2, "offset": 2})));

    let orders = json!({"data": [{"id": 1, "lines": items_of(0..7)}], "total": 7});
    assert_leads_to(&parameters, orders, json!({"offset": 1}));
}

#[test]
fn a_server_that_gives_an_earlier_page_ends_the_count() {
    for (name, asked, stated) in [("page", 5, 4), ("offset", 30, 0)] {
        let reply = Reply::json(json!({"data": [1], name: stated}));
        let result = one_call(&[(name, NUMBER)], json!({name: asked}), reply);
        assert_admits_more(&result);
        assert_contains(result.notes(), &["may have been shown before"]);
    }
}

#[test]
fn a_server_that_ignores_its_offset_shows_nothing_twice() {
    let upstream = Upstream::replying(Reply::json(json!(items_of(0..4))));
    let gateway = Site::new().pair("pages", &spec(&[("list", vec![("offset", NUMBER)])]), &upstream, "").serve();
    let client = gateway.client("/mcp/pages");
    let second = client.call("list", next_call(&client.call("list", json!({}))).unwrap());
    assert_eq!(second.json(), json!([]));
    assert_admits_more(&second);
}

#[test]
fn an_offset_that_is_described_as_a_page_number_counts_pages() {
    let upstream = Upstream::replying(Reply::json(json!(items_of(0..4))));
    for (description, next) in [("The page number, starting at 0.", 1), ("The page offset, starting at 0.", 4)] {
        let mut spec: Value = serde_json::from_str(&spec(&[("list", vec![("offset", NUMBER)])])).unwrap();
        spec["paths"]["/list"]["get"]["parameters"][0]["description"] = description.into();
        let gateway = Site::new().pair("pages", &spec.to_string(), &upstream, "").serve();
        let result = gateway.client("/mcp/pages").call("list", json!({}));
        assert_eq!(next_position(&result), Some(json!({"offset": next})));
    }
}

#[test]
fn a_page_of_a_round_length_is_not_ended_by_a_number_that_may_mean_something_else() {
    for (key, number) in [("total", 30), ("size", 4096)] {
        assert_leads_to(&[("offset", NUMBER)], json!({"data": items_of(0..30), key: number}), json!({"offset": 30}));
    }
    let whole = Reply::json(json!({"data": items_of(0..30), "total": 30, "limit": 100}));
    assert_eq!(next_call(&one_call(&[("offset", NUMBER)], json!({}), whole)), None);
}

#[test]
fn an_empty_page_is_not_the_last_if_the_totals_say_otherwise() {
    let filtered = Reply::json(json!({"data": [], "total_pages": 3}));
    assert_eq!(next_call(&one_call(&[("page", NUMBER)], json!({"page": 2}), filtered)), Some(json!({"page": 3})));
    let elsewhere = Reply::json(json!({"found": [1], "data": {}, "total": 9}));
    assert_admits_more(&one_call(&[("offset", NUMBER)], json!({}), elsewhere));
    let overshot = Reply::json(json!({"data": [], "total_pages": 4}));
    assert_admits_more(&one_call(&[("offset", NUMBER)], json!({"offset": 30}), overshot));
}

#[test]
fn plain_values_under_a_usual_name_are_not_counted_beside_a_list_of_objects() {
    let reply = Reply::json(json!({"matches": items_of(0..7), "values": [1, 2]}));
    assert_admits_more(&one_call(&[("offset", NUMBER)], json!({}), reply));
}

#[test]
fn the_replys_own_page_size_tells_its_lists_apart() {
    let body = json!({"issues": [1, 2, 3], "watchers": [1], "maxResults": 3});
    assert_leads_to(&[("startAt", NUMBER)], body, json!({"startAt": 3}));
}

#[test]
fn signs_of_more_are_admitted_where_no_parameter_is_understood() {
    let cases = [
        ("sort", json!({"data": [1, 2], "total": 9})),
        ("sort", json!({"tree": [1, 2], "truncated": true})),
        ("rowOffset", json!([1, 2])),
        ("exclusive_start_key", json!({"data": [1, 2]})),
    ];
    for (parameter, body) in cases {
        assert_admits_more(&one_call(&[(parameter, TEXT)], json!({}), Reply::json(body)));
    }
}

#[test]
fn a_sum_or_a_time_zone_is_no_sign_of_more() {
    let upstream = Upstream::replying(Reply::json(json!({"items": [1, 2], "by_day": [3], "total": 4999})));
    let spec = spec(&[("cart", vec![("utc_offset", NUMBER)]), ("stats", vec![])]);
    let gateway = Site::new().pair("pages", &spec, &upstream, "").serve();
    let client = gateway.client("/mcp/pages");
    assert!(!client.call("cart", json!({})).0.to_string().contains("may be more"));
    upstream.reply(Reply::json(json!({"by_day": [3], "total": 4999})));
    assert!(!client.call("stats", json!({})).0.to_string().contains("may be more"));
}

/// The result of one call to an operation that has `parameter`, and whose reply has a declared header.
fn call_with_header(parameter: &str, (name, value): (&str, &str), settings: &str) -> ToolResult {
    let mut spec: Value = serde_json::from_str(&spec(&[("list", vec![(parameter, TEXT)])])).unwrap();
    spec["paths"]["/list"]["get"]["responses"] = json!({"200": {"description": "", "headers": {name: {}}}});
    let upstream = Upstream::replying(Reply::json("[1]").header(name, value));
    let gateway = Site::new().pair("pages", &spec.to_string(), &upstream, settings).serve();
    gateway.client("/mcp/pages").call("list", json!({}))
}

#[test]
fn declared_headers_give_a_cursor_or_a_range() {
    let result = call_with_header("pageToken", ("x-page-token", "b"), "");
    assert_eq!(next_call(&result), Some(json!({"pageToken": "b"})));
    assert_admits_more(&call_with_header("sort", ("content-range", "items 0-0/9"), ""));
}

#[test]
fn a_link_in_a_declared_header_shows_no_removed_field() {
    let link = ("x-next-link", "/list?email=hidden-value");
    let result = call_with_header("email", link, "results.remove = ['**.email']");
    assert!(!result.0.to_string().contains("hidden-value"), "{result:?}");
}

#[test]
fn a_graphql_list_keeps_its_cursor_whatever_fields_are_asked_for() {
    let schema = "type Query { flat(nextToken: String): Flat! nested(cursor: String): Nested! }
        type Flat { items: [Thing!]! nextToken: String } type Nested { items: [Thing!]! pagination: Pagination! }
        type Pagination { nextCursor: String } type Thing { id: ID! }";
    // Like a real server, this gives only what was selected.
    let upstream = Upstream::answering(|request| {
        let request = request.json();
        let selected = request["query"].as_str().unwrap().split_once("items").unwrap().1;
        let is_first = !request["variables"].to_string().contains("second");
        let cursor = if is_first { json!("second") } else { Value::Null };
        let mut page = json!({"items": items_of(if is_first { 0..2 } else { 2..3 })});
        if selected.contains("nextCursor") {
            page["pagination"] = json!({"nextCursor": cursor});
        } else if selected.contains("nextToken") {
            page["nextToken"] = cursor;
        }
        Reply::json(json!({"data": {"flat": page, "nested": page}}))
    });
    let site = Site::new();
    let config = format!("spec = 'a.graphql'\nbase_url = '{}'\nexpose = 'read'", upstream.url());
    let gateway = site.write("a.graphql", schema).write("a.toml", config).serve();

    for tool in ["query_flat", "query_nested"] {
        let results = follow(&gateway.client("/mcp/a"), tool, json!({"fields": ["items.id"]}));
        assert_eq!(ids_in(&results), [0, 1, 2], "{tool}");
        assert_eq!(results[0].json(), json!({"items": [{"id": "i0"}, {"id": "i1"}]}));
    }
}
