//! `toolgate lint`.

use super::*;

/// A site that enables these operations, each given as its id and the rest of its YAML.
fn site_of(operations: &[(&str, &str)], settings: &str) -> Site {
    let paths = operations
        .iter()
        .enumerate()
        .map(|(n, (id, rest))| format!("  /p{n}: {{ get: {{ operationId: {id}, {rest} }} }}\n"));
    let site = with_spec(&format!("openapi: 3.1.0\ninfo: {{}}\npaths:\n{}", String::from_iter(paths)));
    site.write("orders.toml", format!("spec = 'orders.yaml'\nexpose = 'write'\n{settings}"));
    site
}

fn report(site: &Site) -> Value {
    run(site, "lint --json").exited(0).json()["apis"]["orders"].clone()
}

#[test]
fn each_flaw_is_found_and_has_a_fix() {
    let fields = String::from_iter((0..2000).map(|n| format!("field_{n}: {{ type: string }}, ")));
    let large = format!(
        "summary: I, requestBody: {{ content: {{ application/json: {{ schema: {{ properties: {{ {fields} }} }} }} }} }}"
    );
    let long = "list_the_orders_that_were_placed_but_have_not_been_paid";
    let operations = [
        ("fine_orders", "summary: A"),
        ("bare_orders", "tags: []"),
        ("purge_orders", "summary: B"),
        ("open_orders", "summary: C"),
        ("twin_a", "summary: D"),
        ("twin_b", "summary: D"),
        ("get_data", "summary: E"),
        (long, "summary: F"),
        ("find_order", "summary: G, parameters: [{ name: q, in: query, required: true }]"),
        ("old_orders", "summary: H, deprecated: true"),
        ("large_orders", &large),
    ];
    let settings = "tools.purge_orders = { enabled = true, confirm = 'none' }\ntools.open_orders = { risk = 'write', public = true }";
    let report = report(&site_of(&operations, settings));
    let findings = report["findings"].as_array().unwrap();
    let found = findings.iter().map(|finding| (finding["rule"].as_str().unwrap(), finding["tool"].as_str().unwrap()));
    let expected = [
        ("missing-description", "bare_orders"),
        ("unconfirmed-destructive", "purge_orders"),
        ("public-write", "open_orders"),
        ("duplicate-description", "twin_a"),
        ("duplicate-description", "twin_b"),
        ("vague-name", "get_data"),
        ("risky-operation", "purge_orders"),
        ("folded-schema", "large_orders"),
        ("long-name", long),
        ("undescribed-argument", "find_order"),
        ("deprecated", "old_orders"),
    ];
    assert_eq!(Vec::from_iter(found), expected);
    assert!(findings.iter().all(|finding| finding["fix"].as_str().is_some_and(|fix| !fix.is_empty())));
}

#[test]
fn the_score_is_scaled_to_the_size_of_the_api() {
    let score = |good: usize, settings| {
        let texts = Vec::from_iter((0..good).map(|n| (format!("list_kind{n}"), format!("summary: Kind {n}"))));
        let operations = texts.iter().map(|(id, rest)| (&**id, &**rest)).chain([("bare_orders", "tags: []")]);
        report(&site_of(&Vec::from_iter(operations), settings))["score"].clone()
    };
    assert_eq!([score(0, ""), score(1, ""), score(49, ""), score(49, "mode = 'direct'")], [60, 80, 99, 79]);
    assert_eq!(score(1, "exclude = ['bare_orders']"), 100);
    assert_eq!(score(0, "exclude = ['bare_orders']"), 0);
}

#[test]
fn only_a_score_below_the_minimum_or_a_broken_pair_fails() {
    let site = site_of(&[("bare_orders", "tags: []")], "");
    let said = ["orders: score 60 of 100, 1 tool, 1 finding", "bare_orders: it has no description", "fix: "];
    assert_contains(run(&site, "lint --min-score 60").exited(0).stdout, &said);
    assert_contains(run(&site, "lint --min-score 61").exited(1).stderr, &["below 61"]);
    assert_contains(run(site.write("orders.yaml", "a: 1"), "lint").exited(1).stderr, &["SPC-003"]);
}
