//! Who may see, approve and reject a request.

use super::*;

#[test]
fn only_another_person_of_the_same_organisation_with_the_role_decides() {
    let office = Office::open();
    let id = office.request("ann", 500);
    let anns_token = office.token(json!({"sub": "ann", "org": "acme", "roles": ["finance"]}));
    let refusals = [
        ("ann", 403),
        ("anns-other", 403),
        (&anns_token, 403),
        ("leo", 403),
        ("admin", 403),
        ("rival", 404),
        ("loner", 404),
    ];
    for (who, status) in refusals {
        assert_eq!(office.approve(who, &id).status, status, "{who}");
    }
    for (who, status) in &refusals[3..] {
        assert_eq!(office.reject(who, &id, "no").status, *status, "{who}");
    }
    assert_contains(office.approve("leo", &id).body, &["the role `finance`"]);
    let of_fay = office.request(&office.token(json!({"sub": "fay", "org": "acme"})), 500);
    assert_contains(office.approve("fay", &of_fay).body, &["count as the caller"]);
    for who in ["leo", "admin", "rival", "loner"] {
        assert!(office.listed(who).is_empty(), "{who}");
        assert_eq!(office.show(who, &id).get("request"), None, "{who}");
    }
    assert_eq!(office.listed("ann"), [&*id]);
    assert_eq!(office.admin("fay", &format!("/{id}/approve")).send(Method::POST, r#"{"approve": false}"#).status, 400);
    assert_eq!(office.show("fay", &id)["state"], "waiting");

    let of_token = office.request(&anns_token, 500);
    assert_eq!(office.approve("anns-other", &of_token).status, 403);
    let colleague = office.token(json!({"sub": "carl", "org": "acme", "roles": ["finance"]}));
    assert_eq!(office.approve(&colleague, &of_token).status, 200);
    office.refund(&anns_token, 500).json();
}

#[test]
fn a_token_of_several_organisations_neither_asks_nor_approves() {
    let office = Office::open();
    let unclear = office.token(json!({"sub": "una", "org": ["acme", "globex"], "roles": ["finance"]}));
    assert_contains(office.refund(&unclear, 500).failure("DENIED"), &["one organisation"]);
    let id = office.request(&office.token(json!({"sub": "nora", "org": null})), 500);
    assert_eq!(office.approve(&unclear, &id).status, 404);
    assert_eq!(office.approve("loner", &id).status, 200);
}

#[test]
fn each_rule_needs_someone_with_one_of_its_roles() {
    let second = "[[rules]]\nname = 'contracts'\ntools = ['create_*']\notherwise = 'approve'\napprovers = ['legal']";
    let office = Office::with("", &format!("{ENABLED}{RULE}{second}"), |_| ());
    let id = office.request("ann", 500);
    for _ in 0..2 {
        assert_eq!(office.approve("fay", &id).json()["state"], "waiting");
    }
    assert_eq!(office.refund("ann", 500).failure(REQUIRED)["rule"], "contracts");
    assert_eq!(office.approve("leo", &id).json()["state"], "approved");
    office.refund("ann", 500).json();
    office.gateway.wait_for_log(&["tool call", "key:fay, key:leo", "refunds, contracts"]);

    let both = office.token(json!({"sub": "bo", "org": "acme", "roles": ["finance", "legal"]}));
    assert_eq!(office.approve(&both, &office.request("ann", 500)).json()["state"], "approved");
}

#[test]
fn no_tool_approves_under_any_name_or_by_way_of_the_admin_listener() {
    let office = Office::open();
    let id = office.request("ann", 500);
    let id_parameter = json!([{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}}]);
    let paths = json!({"/api/approvals/{id}/approve/": {"post": {"operationId": "nod", "parameters": id_parameter}}});
    let info = json!({"title": "t", "version": "1"});
    let overlay = json!({"overlay": "1.0.0", "info": info, "actions": [{"target": "$.paths", "update": paths}]});
    let spec = json!({"openapi": "3.1.0", "info": info, "paths": paths});
    let open = "scopes = { read = [], write = [] }\nconfirm = 'none'\ntools.nod.enabled = true\n";
    let admin_url = office.gateway.admin("").url;
    let auth = "auth = { type = 'bearer', token = { file = '../fay.key' } }";
    office.site.write("o.json", overlay.to_string()).write("loop.json", spec.to_string());
    office.site.write("../fay.key", &office.keys["fay"]);
    office.site.replace("loop.toml", format!("spec = 'loop.json'\nbase_url = '{admin_url}'\n{auth}\n{open}"));
    let named = "tools.approvals_approve.enabled = true\ntools.approvals_reject.enabled = true";
    office.site.replace("ops.toml", format!("spec = 'builtin:management'\noverlays = ['o.json']\n{open}{named}"));

    let call = |who: &str, api: &str| {
        let client = office.gateway.client(&format!("/mcp/{api}")).bearer(&office.keys[who]);
        wait_until("the API", || client.post(&client.message("tools/list", json!({}))).body.contains("nod"));
        assert!(!client.names().iter().any(|name| name == "approvals_approve" || name == "approvals_reject"));
        client.call("nod", json!({"id": id}))
    };
    assert_contains(call("fay", "ops").failure("UPSTREAM_ERROR"), &["403", "no tool can approve"]);
    assert_contains(call("ann", "loop").failure("DENIED"), &["No tool can approve"]);
    assert_eq!(office.show("fay", &id)["state"], "waiting");
}

#[test]
fn a_caller_withdraws_their_own_request() {
    let office = Office::open();
    let id = office.request("ann", 500);
    assert_eq!(office.reject("anns-other", &id, "A slip").json()["state"], "rejected");
    assert_eq!(office.approve("fay", &id).status, 409);
    assert_contains(office.refund("ann", 500).failure("DENIED"), &["withdrawn", "A slip"]);
}
