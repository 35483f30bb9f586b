//! `toolgate diff`.

use super::*;

/// `old/` has [`ORDERS`], and `new/` has it with these replacements.
fn site_of(settings: [&str; 2], replacements: &[(&str, &str)]) -> Site {
    let newer = replacements.iter().fold(ORDERS.to_owned(), |spec, (from, to)| spec.replace(from, to));
    let site = Site::new();
    for (side, spec, settings) in [("old", ORDERS, settings[0]), ("new", &newer, settings[1])] {
        site.write(&format!("{side}/orders.yaml"), spec);
        site.write(&format!("{side}/orders.toml"), format!("spec = 'orders.yaml'\nexpose = 'write'\n{settings}"));
    }
    site
}

fn diff(site: &Site) -> Value {
    run(site, "diff old new --json --exit-code").exited(1).json()
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn what_no_agent_can_notice_is_no_change() {
    let site =
        site_of(["", "# a comment\ntools.delete_order.enabled = false"], &[("List tokens", "Reworded, and held back")]);
    assert_eq!(run(&site, "diff old new --exit-code").exited(0).stdout, "no change\n");
    assert_eq!(run(&site, "diff old/orders.toml new/orders.toml --json").exited(0).json()["changed"], false);
}

#[test]
fn tools_that_come_go_or_are_reworded_are_listed_with_the_listings_size() {
    let site = site_of(["", "exclude = ['get_order']\ntools.delete_order.enabled = true"], &[("Place an", "Make an")]);
    let said = [
        "newly reachable writes:\n    delete_order: it is new",
        "added:\n    delete_order: DELETE /orders/{orderId} (destructive; scopes orders:write; doors full)",
        "removed:\n    get_order:",
        "- Place an order\n      + Make an order",
        "listing: 3 tools in ",
    ];
    assert_contains(run(&site, "diff old new").exited(0).stdout, &said);
    let listed = run(&site, "print-tools --config new/orders.toml").json();
    let bytes: usize = listed["tools"].as_array().unwrap().iter().map(|tool| tool.to_string().len()).sum();
    assert_eq!(diff(&site)["apis"]["orders"]["listing"]["new"]["bytes"], bytes);
}

#[test]
fn a_write_is_newly_reachable_when_any_guard_is_loosened_and_not_when_one_is_tightened() {
    let cases = [
        ("", "public = true", "doors", "now public"),
        ("", "risk = 'read'", "risk", "readonly door"),
        ("scopes = ['a', 'b']", "scopes = ['a']", "scopes", "scope"),
        ("roles = ['admin']", "", "roles", "more roles"),
        ("confirm = 'person'", "confirm = 'argument'", "confirm", "less confirmation"),
    ];
    for (strict, loose, what, why) in cases {
        let [strict, loose] = [strict, loose].map(|rule| format!("[tools.create_order]\n{rule}"));
        let loosened = &diff(&site_of([&strict, &loose], &[]))["apis"]["orders"];
        assert_contains(&loosened["newly_reachable_writes"][0]["detail"], &[why]);
        assert_eq!(loosened["changed"][0]["what"], what);
        if what != "risk" {
            assert_eq!(diff(&site_of([&loose, &strict], &[]))["apis"]["orders"]["newly_reachable_writes"], json!([]));
        }
    }
}

#[test]
fn arguments_that_narrow_break_at_any_depth_and_those_that_widen_do_not() {
    let narrower = [
        ("maxLength: 100", "maxLength: 10"),
        ("count: { type: number }", "count: { type: integer }"),
        ("sku: { type: string }, ", ""),
        ("[open, paid]", "[open]"),
        ("name: tenant, in: query,", "name: tenant, in: query, required: true,"),
    ];
    let site = site_of(["", ""], &narrower);
    let expected = [
        "`body.note` now has maxLength 10",
        "`body.lines[].sku` was removed",
        "`body.lines[].count` was number, and is now integer",
        "`tenant` is now required",
        "`status` no longer takes \"paid\"",
    ];
    assert_eq!(column(&diff(&site)["apis"]["orders"]["breaking"], "detail"), expected);
    let back = &run(&site, "diff new old --json").exited(0).json()["apis"]["orders"];
    assert_eq!(back["breaking"], json!([]));
    assert_contains(&back["new_arguments"], &["`body.lines[].sku`", "`status` takes more values"]);
}

#[test]
fn no_change_to_what_an_agent_reads_goes_unreported_even_at_the_same_size() {
    let reworded = &diff(&site_of(["", ""], &[("Its number", "Its rebmun")]))["apis"]["orders"]["reworded"];
    assert_eq!(
        *reworded,
        json!([{"tool": "get_order", "argument": "orderId", "old": "Its number", "new": "Its rebmun"}])
    );
    let changed = &diff(&site_of(["", ""], &[("[open, paid]", "[paid, open]")]))["apis"]["orders"]["changed"];
    assert_eq!(column(changed, "what"), ["schema"]);
}

#[test]
fn a_lifted_binding_and_a_changed_gateway_are_reported() {
    let site = site_of(
        ["bind.tenant = { claim = 'org' }\ntools.create_order.enabled = true\ntools.get_order.enabled = true", ""],
        &[],
    );
    let changes = diff(site.write("old/gateway.toml", "access.keys = []"));
    assert_eq!(changes["apis"]["orders"]["new_arguments"], json!([{"tool": "list_orders", "detail": "`tenant`"}]));
    assert_eq!(changes["settings"], json!({"gateway.toml": ["access.keys"], "orders.toml": ["bind.tenant.claim"]}));
}

#[test]
fn a_new_api_adds_all_its_tools_and_a_broken_side_fails() {
    let site = site_of(["", ""], &[]);
    let added = diff(site.remove("old/orders.toml"))["apis"]["orders"]["added"].clone();
    assert_eq!(column(&added, "tool"), ["create_order", "get_order", "list_orders"]);
    assert_contains(run(&site, "diff absent new").exited(1).stderr, &["absent"]);
    let output = run(site.write("new/orders.yaml", "a: 1"), "diff old new").exited(1);
    assert_eq!((output.stdout.as_str(), output.stderr.contains("SPC-003")), ("", true));
}

#[test]
fn a_graphql_field_that_is_no_longer_hidden_and_an_edited_operation_are_reported() {
    let site = Site::new();
    let schema = "type Query { me: User } type Mutation { rename: User } type User { name: String, email: String }";
    let settings = "spec = 'shop.graphql'\nexpose = 'write'\ngraphql.operations = ['own.graphql']";
    for (side, exclude, name) in [("old", "'User.email'", "name"), ("new", "", "email")] {
        site.write(&format!("{side}/shop.graphql"), schema);
        site.write(&format!("{side}/own.graphql"), format!("mutation Own {{ rename {{ {name} }} }}"));
        site.write(&format!("{side}/shop.toml"), format!("{settings}\nexclude = [{exclude}]"));
    }
    let changes = &diff(&site)["apis"]["shop"];
    assert_eq!(changes["unhidden_fields"], json!(["User.email"]));
    assert_contains(&changes["changed"], &["document", "rename"]);
    assert_contains(&changes["newly_reachable_writes"], &["another operation"]);
    assert_contains(run(&site, "diff new old --exit-code").exited(1).stdout, &["fields now hidden", "User.email"]);
}
