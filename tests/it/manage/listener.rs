//! Who gets through to `/api`.

use super::*;
use crate::access::Issuer;

#[test]
fn an_open_gateway_answers_only_a_loopback_host_and_its_own_pages() {
    let gateway = Site::new().write("gateway.toml", ADMIN_LISTEN).serve();
    let account = gateway.admin("/api/account");
    let response = account.header("origin", gateway.admin_address.as_ref().unwrap()).get();
    assert_eq!(response.header("cache-control"), Some("no-store"));
    assert_eq!((&ok(&response)["is_admin"], &ok(&response)["gateway"]["url"]), (&json!(true), &json!(gateway.address)));
    for (header, value, why) in [
        ("host", "rebound.example", "only on loopback"),
        ("x-forwarded-for", "192.0.2.1", "only on loopback"),
        ("origin", "https://other.example", "other origins"),
        ("origin", &gateway.address, "other origins"),
        ("origin", "null", "other origins"),
    ] {
        assert_refused(&account.header(header, value).get(), 403, why);
    }
    assert_eq!(gateway.get("/api/account").status, 404);
}

#[test]
fn behind_a_public_name_no_anonymous_tool_call_counts_as_an_admins() {
    let site = Site::new();
    site.write("gateway.toml", "public_url = 'https://mcp.example.com'\naccess.anonymous = true");
    let gateway = site.write("ops.toml", management_pair()).serve();
    assert_eq!(gateway.client("/mcp/ops").call("account_retrieve", json!({})).json()["is_admin"], false);
}

#[test]
fn a_request_that_is_malformed_says_so_and_does_nothing() {
    let office = Office::open();
    let revoke = office.gateway.admin("/api/keys/spare/revoke").bearer(&office.keys["admin"]);
    assert_refused(&revoke.header("content-type", "text/plain").send(Method::POST, ""), 415, "application/json");
    assert_refused(&revoke.get(), 405, "takes no GET");
    assert_refused(&office.ask("admin", "GET /api/nothing", &Value::Null), 404, "openapi.yaml");
    let misspelt = format!("DELETE /api/apis/notes?revision={}&dryrun=true", office.revision("notes"));
    assert_refused(&office.ask("admin", &misspelt, &Value::Null), 400, "no parameter `dryrun`");
    assert!(!office.client("spare", "/mcp/notes").call("list_notes", json!({})).is_error());
}

#[test]
fn a_token_counts_only_if_it_was_issued_for_the_whole_gateway() {
    let site = Site::new();
    let issuer = Issuer::start(&site);
    let gateway =
        site.write("gateway.toml", format!("{ADMIN_LISTEN}[[access.issuers]]\nissuer = '{}'", issuer.url())).serve();
    for (path, status) in [("/mcp", 200), ("/api", 200), ("/mcp/notes", 401), ("/mcp/readonly", 401)] {
        let token = issuer.token(json!({"aud": format!("{}{path}", gateway.address), "scope": "toolgate:read"}));
        assert_eq!(gateway.admin("/api/account").bearer(&token).get().status, status, "{path}");
    }
    assert_eq!(gateway.admin("/api/account").get().header("www-authenticate"), Some("Bearer"));
}
