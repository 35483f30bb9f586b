//! A result that is cut to fit shows each item of each of its lists once.

use super::*;

fn serving(upstream: &Upstream, settings: &str) -> Gateway {
    let spec = spec(&[("list", vec![("cursor", "string")]), ("plain", vec![])]);
    Site::new().pair("pages", &spec, upstream, &format!("results.max_chars = 600\n{settings}")).serve()
}

#[test]
fn a_cursor_beside_two_long_lists_waits_until_both_have_been_read() {
    let upstream = Upstream::answering(|request| match query_of(request).get("cursor") {
        None => Reply::json(json!({"open": items_of(0..40), "closed": items_of(40..80), "next_cursor": "b"})),
        Some(_) => Reply::json(json!({"open": items_of(80..81), "closed": items_of(81..120), "next_cursor": null})),
    });
    let gateway = serving(&upstream, "");
    let results = follow(&gateway.client("/mcp/pages"), "list", json!({}));
    assert_eq!(ids_in(&results), Vec::from_iter(0..120));
}

#[test]
fn a_long_list_within_an_item_goes_on_in_the_next_result() {
    let groups = json!([{"id": "i0", "members": items_of(1..50)}, {"id": "i50", "members": items_of(51..53)}]);
    let upstream = Upstream::replying(Reply::json(json!({"total": 2, "groups": groups})));
    let gateway = serving(&upstream, "");
    let results = follow(&gateway.client("/mcp/pages"), "plain", json!({}));
    assert_eq!(ids_in(&results), Vec::from_iter(0..53));
    assert_contains(results[1].notes(), &["The first item here is the rest of the last one"]);
    assert!(results.iter().all(|result| result.json()["total"] == 2));
}

#[test]
fn a_skip_that_is_no_position_is_refused() {
    let upstream = Upstream::replying(Reply::json("[1]"));
    let gateway = serving(&upstream, "");
    gateway.client("/mcp/pages").call("plain", json!({"_skip": "ten"})).failure("INVALID_ARGUMENTS");
}

#[test]
fn a_cursor_that_config_removes_does_not_pass_for_the_last_page() {
    let body = json!({"data": items_of(0..2), "meta": {"next_cursor": "hidden-value"}});
    let upstream = Upstream::replying(Reply::json(body));
    let gateway = serving(&upstream, "results.remove = ['meta']");
    for arguments in [json!({}), json!({"cursor": "a"})] {
        let result = gateway.client("/mcp/pages").call("list", arguments);
        assert_contains(result.notes(), &["may be more"]);
        assert!(!result.0.to_string().contains("hidden-value"));
    }
}

#[test]
fn both_lists_of_a_graphql_connection_are_read_before_its_next_page() {
    let schema = "type Query { things(first: Int, after: String): Things! }
        type Things { nodes: [Thing!]! edges: [Edge!]! pageInfo: PageInfo! }
        type Edge { node: Thing! } type Thing { id: ID! text: String }
        type PageInfo { hasNextPage: Boolean! endCursor: String }";
    let upstream = Upstream::answering(|request| {
        let start = if request.json()["variables"]["after"].is_null() { 0 } else { 30 };
        let nodes = items_of(start..start + 30);
        let edges: Vec<_> = nodes.iter().map(|node| json!({"node": node})).collect();
        let page_info = json!({"hasNextPage": start == 0, "endCursor": "b"});
        Reply::json(json!({"data": {"things": {"nodes": nodes, "edges": edges, "pageInfo": page_info}}}))
    });
    let site = Site::new();
    let config =
        format!("spec = 'a.graphql'\nbase_url = '{}'\nexpose = 'read'\nresults.max_chars = 600", upstream.url());
    let gateway = site.write("a.graphql", schema).write("a.toml", config).serve();
    let walk = |fields: Value| ids_in(&follow(&gateway.client("/mcp/a"), "query_things", json!({"fields": fields})));

    assert_eq!(walk(json!(["edges.node"])), Vec::from_iter(0..60));
    assert_eq!(walk(json!(["nodes", "edges.node"])), [0..30, 0..30, 30..60, 30..60].map(Vec::from_iter).concat());
}

/// Makes lists, maps and records within each other. Each item has the next id.
fn any_tree(rng: &mut Rng, depth: usize, next_id: &mut usize) -> Value {
    if depth == 0 {
        *next_id += 1;
        return json!({"id": format!("i{}", *next_id - 1), "text": "x".repeat(rng.usize(..40))});
    }
    let kind = rng.usize(..3);
    let width = rng.usize(..if depth == 1 { 14 } else { 4 });
    let mut inner = |rng: &mut Rng| any_tree(rng, depth - 1, next_id);
    match kind {
        0 if depth == 1 => (0..width).map(|_| inner(rng)).collect(),
        0 => (0..width).map(|_| json!({"list": [inner(rng)]})).collect(),
        1 => (0..width).map(|number| (format!("k{number}"), inner(rng))).collect(),
        _ => json!({"name": "n", "data": [inner(rng)], "other": (0..width).map(|_| inner(rng)).collect::<Value>()}),
    }
}

#[test]
fn any_nesting_of_lists_and_maps_is_read_whole_and_once() {
    let upstream = Upstream::start();
    let gateway = serving(&upstream, "");
    let client = gateway.client("/mcp/pages");
    let mut cut_count = 0;
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let mut total = 0;
        let depth = rng.usize(1..=3);
        upstream.reply(Reply::json(any_tree(rng, depth, &mut total)));

        let results = follow(&client, "plain", json!({}));
        let mut ids = ids_in(&results);
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(0..total), "seed {seed}");
        assert!(results.iter().all(|result| result.text().len() <= 600), "seed {seed}");
        cut_count += usize::from(results.len() > 1);
    }
    assert!(cut_count > 30, "only {cut_count} results were cut");
}
