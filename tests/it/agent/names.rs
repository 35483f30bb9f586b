//! No tool takes the name of a built-in tool, or of another API's.

use super::*;

#[test]
fn a_prefixed_name_leaves_the_built_in_tools_alone() {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.pair("search", &spec_of(&["docs"]), &upstream, "mode = 'compact'");
    site.pair("read", &spec_of(&["docs"]), &upstream, "");
    site.pair("submit-docs", &spec_of(&["other"]), &upstream, "tools.other.name = 'feedback'");
    let gateway = site.serve();
    let client = gateway.client("/mcp");
    let found = client.call("search_docs", json!({"query": ""})).json();
    let expected = ["read_docs_api", "search_docs_api", "submit_docs_feedback_api"];
    assert_eq!(names_in(found["operations"].as_array().unwrap()), expected);
    assert_contains(client.call("read_docs", json!({"page": "search_docs_api"})).text(), &["GET /docs"]);
    assert!(upstream.requests().is_empty());

    client.call("execute", json!({"operation": "search_docs_api"})).text();
    assert_eq!(upstream.only_request().target, "/docs");
    assert_eq!(gateway.client("/mcp/read").names(), ["docs"]);
}

#[test]
fn a_suffix_neither_gives_nor_leaves_a_built_in_name() {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.pair("a", &spec_of(&["read_docs", "read_docs_get"]), &upstream, "");
    let names = site.serve().client("/mcp/a").names();
    let by_route = names.iter().find(|name| *name != "read_docs_get").unwrap();
    site.pair("a", &spec_of(&["read_docs", "read_docs_get", by_route]), &upstream, "");
    let names = site.serve().client("/mcp/a").names();
    assert!(names.len() == 3 && !names.contains(&"read_docs".into()), "{names:?}");

    let spec = "openapi: 3.2.0\ninfo: { title: A, version: '1' }\npaths:\n  /a:\n    get: { operationId: search }\n    \
                additionalOperations: { DOCS: { operationId: search } }";
    let names = site.pair("a", spec, &upstream, "").serve().client("/mcp/a").names();
    assert!(names.len() == 2 && !names.contains(&"search_docs".into()), "{names:?}");
}

#[test]
fn a_name_that_two_apis_would_share_calls_neither() {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.pair("a_b", &spec_of(&["c"]), &upstream, "").pair("a", &spec_of(&["b_c", "d"]), &upstream, "");
    let gateway = site.serve();
    assert_eq!(gateway.client("/mcp").names(), ["a_d"]);
    assert!(gateway.client("/mcp").call("execute", json!({"operation": "a_b_c"})).is_error());
    assert!(upstream.requests().is_empty());
    assert_eq!(gateway.client("/mcp/a_b").names(), ["c"]);
}
