//! Following the notes of results, through each style of paging.

mod cuts;
mod generated;
mod links;
mod services;

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;

use super::*;

const PAGE_SIZE: usize = 7;

/// One page of `total` items, as a mock is about to send it.
struct Page {
    items: Vec<Value>,
    range: Range<usize>,
    total: usize,
}

impl Page {
    /// `next`, unless this is the last page.
    fn more<T>(&self, next: T) -> Option<T> {
        (self.range.end < self.total).then_some(next)
    }

    fn number(&self) -> usize {
        self.range.start / PAGE_SIZE + 1
    }

    fn cursor(&self) -> Option<String> {
        self.more(format!("at={}", self.range.end))
    }

    fn linking(&self, query: &str) -> Reply {
        let next = self.more(format!(r#"<http://127.0.0.1/items?{query}>; rel="next", "#)).unwrap_or_default();
        Reply::json(json!(self.items)).header("link", &format!(r#"{next}<http://127.0.0.1/items>; rel="first""#))
    }
}

struct Style {
    name: &'static str,
    /// The query parameter that says where a page starts, and its type.
    position: (&'static str, &'static str),
    /// The index of the first item, for the number in that parameter.
    start: fn(usize) -> usize,
    reply: fn(&Page) -> Reply,
    list_at: &'static str,
}

const fn style(
    name: &'static str,
    position: (&'static str, &'static str),
    start: fn(usize) -> usize,
    list_at: &'static str,
    reply: fn(&Page) -> Reply,
) -> Style {
    Style { name, position, start, reply, list_at }
}

const BY_INDEX: fn(usize) -> usize = |index| index;
const BY_PAGE: fn(usize) -> usize = |page| (page - 1) * PAGE_SIZE;

const STYLES: [Style; 14] = [
    style("link", ("page", "integer"), BY_PAGE, "", |page| {
        page.linking(&format!("page={}&tags=a,b", page.number() + 1))
    }),
    style("link_since", ("since", "integer"), BY_INDEX, "", |page| page.linking(&format!("since={}", page.range.end))),
    style("cursor", ("cursor", "string"), BY_INDEX, "data", |page| {
        Reply::json(json!({"data": page.items, "meta": {"next_cursor": page.cursor().unwrap_or_default()}}))
    }),
    style("next_url", ("from", "integer"), BY_INDEX, "data", |page| {
        let next = page.more(format!("http://127.0.0.1/items?from={}", page.range.end));
        Reply::json(json!({"data": page.items, "links": {"next": {"href": next}}}))
    }),
    style("page", ("page", "integer"), BY_PAGE, "", |page| Reply::json(json!(page.items))),
    style("page_total", ("page", "integer"), BY_PAGE, "data", |page| {
        Reply::json(json!({"data": page.items, "total_pages": page.total.div_ceil(PAGE_SIZE)}))
    }),
    style(
        "page_from_zero",
        ("page", "integer"),
        |page| page * PAGE_SIZE,
        "hits",
        |page| Reply::json(json!({"hits": page.items, "page": page.number() - 1})),
    ),
    style("page_header", ("page", "integer"), BY_PAGE, "", |page| {
        Reply::json(json!(page.items))
            .header("x-next-page", &page.more((page.number() + 1).to_string()).unwrap_or_default())
    }),
    style("offset", ("offset", "integer"), BY_INDEX, "", |page| Reply::json(json!(page.items))),
    style("offset_total", ("startAt", "integer"), BY_INDEX, "data", |page| {
        Reply::json(json!({"data": page.items, "total": page.total}))
    }),
    style(
        "offset_from_one",
        ("startIndex", "integer"),
        |index| index - 1,
        "Resources",
        |page| Reply::json(json!({"Resources": page.items, "totalResults": page.total})),
    ),
    style(
        "last_id",
        ("starting_after", "string"),
        |id| id + 1,
        "data",
        |page| Reply::json(json!({"data": page.items, "has_more": page.cursor().is_some(), "url": "/items"})),
    ),
    style("continue", ("continue", "string"), BY_INDEX, "items", |page| {
        let metadata: Value = page.cursor().map(|cursor| ("continue", cursor)).into_iter().collect();
        Reply::json(json!({"metadata": metadata, "items": page.items}))
    }),
    style("configured", ("resume", "string"), BY_INDEX, "data", |page| {
        Reply::json(json!({"data": page.items, "state": {"bookmark": page.cursor()}}))
    }),
];

fn spec(operations: &[(&str, Vec<(&str, &str)>)]) -> String {
    let parameter = |(name, kind): &(&str, &str)| json!({"name": name, "in": "query", "schema": {"type": kind}});
    let mut spec: Value =
        serde_json::from_str(&spec_of(&operations.iter().map(|(name, _)| *name).collect::<Vec<_>>())).unwrap();
    for (name, parameters) in operations {
        spec["paths"][format!("/{name}")]["get"]["parameters"] = parameters.iter().map(parameter).collect();
    }
    spec.to_string()
}

fn answer(request: &Received, items: &[Value]) -> Reply {
    let style = STYLES.iter().find(|style| style.name == &request.path()[1..]).unwrap();
    let query = request.target.split_once('?').unwrap().1;
    let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).collect();
    let position = query.get(style.position.0).map(|text| text.trim_start_matches("at=").parse().unwrap());
    let start = position.map_or(0, style.start).min(items.len());
    let range = start..items.len().min(start + PAGE_SIZE);
    (style.reply)(&Page { items: items[range.clone()].into(), range, total: items.len() })
}

#[test]
fn following_the_next_calls_yields_every_item_exactly_once() {
    let operations = STYLES.map(|style| (style.name, vec![style.position, ("limit", "integer"), ("tags", "array")]));
    let settings =
        "results.max_chars = 600\ntools.configured.paging = { cursor = \"resume\", next = \"state.bookmark\" }";
    let upstream = Upstream::start();
    let gateway = Site::new().pair("pages", &spec(&operations), &upstream, settings).serve();
    let client = gateway.client("/mcp/pages");

    for seed in 0..12 {
        let mut rng = Rng::with_seed(seed);
        let total = [0, PAGE_SIZE, 3 * PAGE_SIZE].get(seed as usize).copied().unwrap_or_else(|| rng.usize(1..30));
        let longest = [10, 300, 900][rng.usize(..3)];
        let item = |id| json!({"id": id, "text": "x".repeat(rng.usize(..longest))});
        let items: Vec<_> = (0..total).map(item).collect();
        upstream.answer(move |request| answer(request, &items));

        for Style { name, list_at, .. } in STYLES {
            let (mut next, mut seen) = (Some(json!({"limit": PAGE_SIZE, "tags": ["a", "b"]})), Vec::new());
            while let Some(mut arguments) = next {
                assert!(
                    seen.len() <= total && arguments["tags"] == json!(["a", "b"]),
                    "{name}, seed {seed}: {arguments}"
                );
                // An agent may take the advice to name `fields` at any point.
                arguments["fields"] = if rng.u8(..3) == 0 { json!([format!("{list_at}.id")]) } else { json!([]) };
                let result = client.call(name, arguments);
                let body = result.json();
                next = next_call(&result);
                if result.0.to_string().contains("shown last") {
                    continue;
                }
                let list = body.get(list_at).unwrap_or(&body).as_array().unwrap();
                seen.extend(list.iter().map(|item| item["id"].clone()));
                assert!(next.is_none() || !list.is_empty(), "{name}, seed {seed}: no progress in {result:?}");
            }
            assert_eq!(seen, (0..total).map(Value::from).collect::<Vec<_>>(), "{name}, seed {seed}");
        }
    }
}

/// The result of one call to an operation with these query parameters.
fn one_call(parameters: &[(&str, &str)], arguments: Value, reply: Reply) -> ToolResult {
    let upstream = Upstream::replying(reply);
    let gateway = Site::new().pair("pages", &spec(&[("list", parameters.into())]), &upstream, "").serve();
    gateway.client("/mcp/pages").call("list", arguments)
}

/// The next call, without the fingerprint of this page.
fn next_position(result: &ToolResult) -> Option<Value> {
    let mut arguments = next_call(result)?;
    arguments.as_object_mut().unwrap().remove("_skip");
    Some(arguments)
}

#[test]
fn a_call_that_goes_backwards_goes_on_backwards() {
    let reply = Reply::json(json!({"data": [{"id": "b"}, {"id": "c"}], "has_more": true}));
    let parameters = [("starting_after", "string"), ("ending_before", "string")];
    let result = one_call(&parameters, json!({"ending_before": "d"}), reply);
    assert_eq!(next_call(&result), Some(json!({"ending_before": "b"})));
}

#[test]
fn a_longer_list_beside_the_items_is_not_taken_for_them() {
    let reply = Reply::json(json!({"data": [1, 2], "included": ["a", "b", "c", "d"]}));
    let result = one_call(&[("offset", "integer")], json!({}), reply);
    assert_eq!(next_position(&result), Some(json!({"offset": 2})));
}

#[test]
fn a_link_that_no_argument_can_follow_is_admitted() {
    let reply = Reply::json("[1]").header("link", "</other?limit=50&undeclared=x>; rel=next");
    let result = one_call(&[("limit", "integer")], json!({}), reply);
    assert_eq!(next_call(&result), None);
    assert_contains(result.notes(), &["The API has more", "may be more"]);
}

#[test]
fn no_next_page_is_offered_when_fields_left_the_items_out() {
    let reply = Reply::json(json!({"data": [{"id": 1}], "next_cursor": "b"}));
    let result = one_call(&[("cursor", "string")], json!({"fields": ["id"]}), reply);
    assert_eq!(result.notes(), "The field `id` matches nothing. The result has: data, next_cursor");
}

#[test]
fn a_trial_finds_out_whether_pages_count_from_0_or_1() {
    for first in [0, 1] {
        let upstream = Upstream::answering(move |request| {
            let page: usize = query_of(request).get("page").map_or(first, |page| page.parse().unwrap());
            let start = 3 * page.saturating_sub(first);
            Reply::json(json!(items_of(start..8.min(start + 3))))
        });
        let spec = spec(&[("list", vec![("page", "integer")])]);
        let gateway = Site::new().pair("pages", &spec, &upstream, "").serve();
        for arguments in [json!({}), json!({"page": 0})] {
            let results = follow(&gateway.client("/mcp/pages"), "list", arguments);
            assert_eq!(ids_in(&results), Vec::from_iter(0..8), "from {first}");
            assert_contains(results[0].notes(), &["count from 0 or 1"]);
            assert_eq!(results[1].notes().contains("left out"), first == 1);
        }
    }
}

#[test]
fn a_last_page_that_comes_again_for_a_later_one_is_left_out() {
    let upstream = Upstream::answering(|request| {
        let page: usize = query_of(request)["page"].parse().unwrap();
        let start = 3 * (page.min(3) - 1);
        Reply::json(json!({"data": items_of(start..8.min(start + 3)), "total": 8}))
    });
    let gateway = Site::new().pair("pages", &spec(&[("list", vec![("page", "integer")])]), &upstream, "").serve();
    let results = follow(&gateway.client("/mcp/pages"), "list", json!({"page": 1}));
    assert_eq!(ids_in(&results), Vec::from_iter(0..8));
    assert_contains(results[3].notes(), &["left out"]);
}

#[test]
fn no_call_is_invented_where_the_style_is_unknown() {
    let cases = [
        (("limit", "integer"), json!([1, 2])),
        (("cursor", "string"), json!({"data": [1, 2], "where_to": "b"})),
        (("page", "integer"), json!({"text": "x", "has_more": true})),
        (("offset", "integer"), json!({"cats": [1, 2], "dogs": [3]})),
        (("offset", "integer"), json!({"a": "x", "b": "y"})),
        (("sort", "string"), json!({"data": [1, 2], "has_more": true})),
    ];
    for (parameter, body) in cases {
        let result = one_call(&[parameter], json!({}), Reply::json(&body));
        assert_eq!(next_call(&result), None, "{body}");
        assert_contains(result.notes(), &["may be more"]);
    }
}

#[test]
fn a_reply_that_says_it_is_whole_gets_no_note() {
    let cases = [
        (("offset", "integer"), json!({"data": [1, 2], "total": 2})),
        (("offset", "integer"), json!({"data": [], "errors": ["none"]})),
        (("page", "integer"), json!({"data": [1, 2], "page": 1, "per_page": 30})),
        (("cursor", "string"), json!({"data": [1, 2], "next_cursor": null})),
        (("sort", "string"), json!({"id": 1, "tags": ["a"], "next_run": "tomorrow"})),
    ];
    for (parameter, body) in cases {
        let result = one_call(&[parameter], json!({}), Reply::json(&body));
        assert_eq!(result.0["content"].as_array().unwrap().len(), 1, "{result:?}");
    }
}

#[test]
fn a_reply_that_is_not_labelled_or_written_as_json_is_paged_too() {
    let page = [("page", "integer")];
    let csv = Reply::bytes("text/csv", "id\n1").header("link", "</list?page=2>; rel=next");
    assert_eq!(next_call(&one_call(&page, json!({}), csv)), Some(json!({"page": 2})));
    let text = Reply::bytes("text/plain", r#"{"data": [1], "next_page": 2}"#);
    assert_eq!(next_call(&one_call(&page, json!({}), text)), Some(json!({"page": 2})));
    assert_contains(one_call(&page, json!({}), Reply::bytes("text/csv", "id\n1")).notes(), &["may be more"]);
}

#[test]
fn a_member_continues_the_parameter_that_it_is_named_after() {
    let reply = Reply::json(json!({"data": [1], "next_max_id": "17"}));
    assert_eq!(next_call(&one_call(&[("max_id", "string")], json!({}), reply)), Some(json!({"max_id": "17"})));
}

/// Each id of the form `i<number>` that these results show, in order.
fn ids_in(results: &[ToolResult]) -> Vec<usize> {
    let after_keys = results.iter().flat_map(|result| result.text().split(r#""id":"i"#).skip(1));
    after_keys.map(|rest| rest.split('"').next().unwrap().parse().unwrap()).collect()
}

fn items_of(ids: Range<usize>) -> Vec<Value> {
    ids.map(|id| json!({"id": format!("i{id}"), "text": "x".repeat(20)})).collect()
}

fn query_of(request: &Received) -> HashMap<String, String> {
    let query = request.target.split_once('?').unwrap_or_default().1;
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}
