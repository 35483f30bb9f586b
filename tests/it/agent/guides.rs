//! Guides, and feedback on them.

use super::*;

fn documented(settings: &str) -> Site {
    let site = shop(&Upstream::start(), &format!("guides = [\"manual\"]\n{settings}"));
    site.write(
        "manual/money/refunds.md",
        format!("# Refunds\n\n{}A chargeback takes a week.\n", "So it is. ".repeat(90)),
    );
    site
}

#[test]
fn a_guide_is_searched_grepped_and_read() {
    let site = documented("");
    let gateway = site.serve();
    let client = gateway.client("/mcp/shop");

    for query in ["chargebacks", ""] {
        let found = client.call("search_docs", json!({"query": query})).json();
        assert_eq!(found["guides"], json!([{"name": "guides/money/refunds", "summary": "Refunds"}]));
    }
    let found = client.call("query_docs", json!({"pattern": "CHARGE(back|s)"})).json();
    assert_eq!(found["matches"][0]["line"], 3);
    assert_contains(&found["matches"][0]["text"], &["A chargeback takes a week."]);
    let page = client.call("read_docs", json!({"page": found["matches"][0]["page"]}));
    assert_eq!(page.text(), site.read("manual/money/refunds.md"));
}

#[test]
fn a_wrong_page_or_pattern_is_named() {
    let gateway = documented("").serve();
    let refusal = |tool, arguments| gateway.client("/mcp/shop").call(tool, arguments).failure("INVALID_ARGUMENTS");
    let suggestion = ["Did you mean `guides/money/refunds`"];
    assert_contains(refusal("read_docs", json!({"page": "guides/money/refund"})), &suggestion);
    assert_contains(refusal("query_docs", json!({"pattern": "a", "page": "guides/money/refund"})), &suggestion);
    assert_contains(refusal("query_docs", json!({"pattern": r"(a)\1"})), &["backreferences"]);
}

#[test]
fn a_long_guide_comes_in_bounded_parts_that_add_up() {
    let (site, text) = (documented(""), "Grüße aus 東京.\n".repeat(3000));
    let gateway = site.write("manual/long.md", &text).serve();
    let client = gateway.client("/mcp/shop");

    let parts = follow(&client, "read_docs", json!({"page": "guides/long"}));
    assert!(parts.iter().all(|part| part.text().len() <= 12_000));
    assert_eq!(parts.iter().map(ToolResult::text).collect::<String>(), text);
    assert_contains(client.call("query_docs", json!({"pattern": "東京"})).notes(), &["first 50 matches"]);
}

#[test]
fn the_pages_that_an_llms_txt_lists_become_guides() {
    let docs = Upstream::answering(|request| match request.path() {
        "/llms.txt" => Reply::bytes("text/plain", "# Shop\n- [Returns](/returns.md)\n"),
        _ => Reply::bytes("text/markdown", "# Returns\nSend it back."),
    });
    let gateway = shop(&docs, &format!("guides = [\"{}/llms.txt\"]", docs.url())).serve();
    let page = gateway.client("/mcp/shop").call("read_docs", json!({"page": "guides/returns"}));
    assert_eq!(page.text(), "# Returns\nSend it back.");
}

#[test]
fn guides_and_feedback_are_public_only_where_config_says_so() {
    assert!(documented("docs.feedback = true").serve().client("/mcp/shop/public").names().is_empty());
    assert!(!documented("").serve().client("/mcp/shop").names().contains(&"submit_docs_feedback".into()));

    let gateway = documented("docs = { public = true, feedback = true }").serve();
    let client = gateway.client("/mcp/shop/public");
    assert_eq!(client.names(), ["query_docs", "read_docs", "search_docs", "submit_docs_feedback"]);
    let submit = |text: &str| client.call("submit_docs_feedback", json!({"feedback": text}));
    assert_eq!(submit("It takes two weeks.").json(), json!({"stored": true}));
    gateway.wait_for_log(&["It takes two weeks."]);
    submit(&"x".repeat(2001)).failure("INVALID_ARGUMENTS");
}
