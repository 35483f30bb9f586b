//! Arguments to requests, and replies to results.

use apollo_compiler::{ExecutableDocument, Schema};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, LINK};
use http::{HeaderMap, HeaderValue};
use toolgate::tool::{Content, Prepared, Reply};

use super::*;

const FIELDS: &str = "id state items data nodes edges node customer orders name email price pageInfo endCursor \
    totalCount order query root hidden * __typename 0 items[] passwordHash";
/// As api.toml and `graphql_table` set it.
const MAX_CHARS: usize = 300;

/// A request that is built can be sent, and a refusal can be read.
pub fn prepare(tool: &Tool, arguments: &Value) -> Option<Prepared> {
    let arguments = Tree::parse(arguments.to_string(), 128).ok()?;
    let prepared = tool.prepare(Some(arguments.root()), &Nothing).map_err(|failure| assert_readable(&failure)).ok()?;
    let request = &prepared.request;
    assert!(request.target.parse::<http::Uri>().is_ok() || request.target.len() > 65_000, "{}", request.target);
    if request.headers.get(CONTENT_TYPE).is_some_and(|media_type| media_type == "application/json") {
        assert_json(&request.body);
    }
    assert!(tool.preview(request).starts_with(request.method.as_str()));
    Some(prepared)
}

fn assert_readable(failure: &Failure) {
    assert_json(toolgate::json::to_string(failure).as_bytes());
}

/// Makes the index of a tool, and arguments for it.
fn calls_of(table: &ToolTable, changes: usize) -> impl Fn(&mut Rng) -> (usize, Value) + use<> {
    let schemas: Vec<_> = table.tools.iter().map(|tool| parsed(&listed(tool))["inputSchema"].take()).collect();
    let steps: Vec<_> = FIELDS.split_whitespace().collect();
    move |rng| {
        let n = rng.usize(..schemas.len());
        let mut arguments = mutate::instance(rng, &schemas[n]);
        if schemas[n]["properties"].get("fields").is_some() && rng.bool() {
            let path = |rng: &mut Rng| (0..rng.usize(1..4)).map(|_| *rng.choice(&steps).unwrap()).collect::<Vec<_>>();
            arguments["fields"] = (0..rng.usize(..3)).map(|_| path(rng).join(".")).collect();
        }
        (n, mutate::tree(rng, &arguments, changes))
    }
}

#[test]
fn any_arguments_give_a_request_or_a_refusal() {
    let table = openapi_table();
    fuzz(1000, calls_of(&table, 3), move |(n, arguments)| prepare(&table.tools[n], &arguments).is_some());
}

#[test]
fn any_fields_give_a_valid_graphql_document_or_a_refusal() {
    let schema = Schema::parse_and_validate(format!("directive @oneOf on INPUT_OBJECT\n{GRAPHQL}"), "shop").unwrap();
    let table = shop_table();
    fuzz(600, calls_of(&table, 2), move |(n, arguments)| {
        let Some(prepared) = prepare(&table.tools[n], &arguments) else { return false };
        let body = parsed(&prepared.request.body);
        ExecutableDocument::parse_and_validate(&schema, body["query"].as_str().unwrap(), "query").unwrap();
        true
    });
}

fn fuzz_replies(table: ToolTable, bodies: Vec<Value>) {
    let call = calls_of(&table, 1);
    let make = move |rng: &mut Rng| {
        let link =
            mutate::bytes(rng, r#"<http://api.invalid/v1/orders?page=2&cursor=a%20b>; rel="next", </>; rel=last"#, 4);
        let media_type = rng.choice(["application/json", "application/json", "text/plain", "image/png", ""]).unwrap();
        let (status, body) = (rng.choice([200, 200, 200, 200, 206, 404]).unwrap(), rng.choice(&bodies).unwrap());
        (call(rng), status, media_type, rng.bool().then(|| Bytes::from(link)), mutate::json_text(rng, body))
    };
    fuzz(600, make, move |((n, arguments), status, media_type, link, body)| {
        let Some(prepared) = prepare(&table.tools[n], &arguments) else { return false };
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(media_type))]);
        headers.extend(link.and_then(|link| Some((LINK, HeaderValue::from_maybe_shared(link).ok()?))));
        let reply = Reply { status: http::StatusCode::from_u16(status).unwrap(), headers, body };
        match table.tools[n].result(&reply, &prepared.options).map(|result| result.content) {
            Ok(Some(Content::Json(json))) => {
                assert_json(json.as_bytes());
                assert!(json.chars().count() <= MAX_CHARS, "{json}");
                assert!(
                    !json.starts_with(r#"{"hidden":"#) || table.tools[n].route.verb.starts_with(['q', 'm']),
                    "{json}"
                );
            }
            Ok(Some(Content::Text(text))) => assert!(text.chars().count() <= MAX_CHARS, "{text}"),
            Ok(_) => {}
            Err(failure) => assert_readable(&failure),
        }
        true
    });
}

fn items() -> Value {
    (0..8)
        .map(|id| json!({"id": id, "hidden": true, "name": "Größe \"😀\"\n".repeat(id), "tags": [[id], {}]}))
        .collect()
}

#[test]
fn any_reply_gives_a_result_that_fits() {
    let page = json!({"hidden": 1, "items": items(), "next_cursor": "b", "has_more": true, "total": 90, "page": 1});
    let linked = json!({"data": items(), "links": {"next": "/v1/events?offset=8&limit=8"}, "meta": {"total_pages": 3}});
    fuzz_replies(openapi_table(), vec![items(), page, linked, json!({"hidden": 1, "note": "é\\".repeat(300)})]);
}

#[test]
fn any_graphql_reply_gives_a_result_that_fits() {
    let orders = json!({"nodes": items(), "pageInfo": {"hasNextPage": true, "endCursor": "b"}, "totalCount": 90});
    let errors = json!([{"message": "No", "path": ["order", 0], "extensions": {"code": "FORBIDDEN"}}]);
    let partial = json!({"data": {"search": [{"state__alias1": "Ohio"}], "order": null}, "errors": errors});
    fuzz_replies(shop_table(), vec![json!({"data": {"allOrders": orders}}), partial]);
}
