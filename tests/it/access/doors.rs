//! Every endpoint, by every kind of credential, by every risk; and what a refused client is told.

use super::issuer::now;
use super::*;

const SPEC: &str = r#"openapi: 3.1.0
info: { title: Shop, version: "1" }
paths:
  /prices:
    get: { operationId: browse, summary: Use the shop, responses: { "200": { description: Done } } }
  /orders:
    get: { operationId: look, summary: Use the shop, responses: { "200": { description: Done } } }
    post: { operationId: add, summary: Use the shop, responses: { "200": { description: Done } } }
    delete: { operationId: wipe, summary: Use the shop, responses: { "200": { description: Done } } }
"#;
const RULES: &str = "tools.browse.public = true\ntools.wipe = { enabled = true, roles = [\"admin\"], confirm = false }";
/// A public read, a read, a write, and a destructive tool for admins.
const TOOLS: [&str; 4] = ["browse", "look", "add", "wipe"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Runs,
    Unauthorized,
    StepUp,
    Hidden,
}
use Fate::*;

fn fate(client: &Client, upstream: &Upstream, tool: &str, arguments: Value) -> Fate {
    let before = upstream.requests().len();
    let response = client.post(&client.call_message(tool, arguments));
    let fate = match response.status {
        401 => Unauthorized,
        403 => StepUp,
        _ if response.body.contains(r#"\"path\""#) && response.json()["result"]["isError"] != true => Runs,
        _ => {
            assert_contains(
                &response.body,
                &[if tool == "execute" { "nothing has this name" } else { "Unknown tool" }],
            );
            Hidden
        }
    };
    assert_eq!(upstream.requests().len() - before, usize::from(fate == Runs), "{response:?}");
    fate
}

/// Calls `check` with a client of each endpoint and credential, its tools' prefix, and the fates of [`TOOLS`].
fn for_each_door(mode: &str, check: impl Fn(&Client, &Upstream, &str, [Fate; 4], &str)) {
    let scene = Scene::new("");
    let (site, issuer) = (&scene.site, &scene.issuer);
    site.remove("notes.toml").pair("shop", SPEC, &scene.upstream, &format!("mode = \"{mode}\"\n{RULES}"));
    let grants: [(&[&str], &[&str], _); 6] = [
        (&[], &[], [StepUp, StepUp, StepUp, Hidden]),
        (&["shop:read"], &[], [Runs, Runs, StepUp, Hidden]),
        (&["shop:write"], &[], [StepUp, StepUp, Runs, Hidden]),
        (&["shop:read", "shop:write", "admin"], &["clerk"], [Runs, Runs, Runs, Hidden]),
        (&["shop:read"], &["admin"], [Runs, Runs, StepUp, StepUp]),
        (&["shop:read", "shop:write"], &["clerk", "admin"], [Runs; 4]),
    ];
    let mut config =
        format!("{}\n[[quotas]]\nper = \"caller\"\nlimit = 10000\nwindow = \"1m\"\n", introspection::SETTINGS);
    let mut key = |id: &str, settings: &str| {
        let (key, block) = api_key(site, id, settings);
        config += &block;
        Some(key)
    };
    let all = "scopes = [\"shop:read\", \"shop:write\"]";
    let bad = [
        ("nothing", None),
        ("an expired JWT", Some(issuer.token(json!({"exp": now() - 1, "scope": "shop:read"})))),
        ("an inactive token", Some(issuer.opaque_token(json!({"active": false, "scope": "shop:read"})))),
        ("an unknown key", Some(api_key(site, "unlisted", "").0)),
        ("an expired key", key("expired", &format!("{all}\nexpires = 2020-01-01"))),
        ("a revoked key", key("revoked", &format!("{all}\nrevoked = true"))),
    ];
    let mut credentials = Vec::from(bad.map(|(name, credential)| (name.to_owned(), credential, [Unauthorized; 4])));
    for (n, (scopes, roles, fates)) in grants.into_iter().enumerate() {
        let claims = json!({"scope": scopes.join(" "), "roles": roles});
        let kinds = [
            ("a JWT", Some(issuer.token(claims.clone()))),
            ("an opaque token", Some(issuer.opaque_token(claims.clone()))),
            ("a key", key(&n.to_string(), &format!("scopes = {scopes:?}\nroles = {roles:?}\nexpires = 2999-01-01"))),
        ];
        credentials.extend(kinds.map(|(kind, credential)| (format!("{kind} with {claims}"), credential, fates)));
    }
    let gateway = scene.serve(&config);

    for (base, prefix) in [("/mcp/shop", ""), ("/mcp", "shop_")] {
        for door in ["", "/readonly", "/public"] {
            let anonymous = gateway.client(&format!("{base}{door}"));
            for (name, credential, full) in &credentials {
                let fates = match door {
                    "/public" => [Runs, Hidden, Hidden, Hidden],
                    "/readonly" if full[0] != Unauthorized => [full[0], full[1], Hidden, Hidden],
                    _ => *full,
                };
                let client = credential.as_ref().map_or(anonymous.clone(), |credential| anonymous.bearer(credential));
                check(&client, &scene.upstream, prefix, fates, &format!("{name} at {base}{door}"));
            }
        }
    }
    for request in scene.upstream.requests() {
        site.assert_no_secret_in(&format!("{request:?}"));
    }
    assert_contains(gateway.admin("/metrics").get().body, &["no_credential", "invalid_token"]);
}

fn runnable(prefix: &str, fates: [Fate; 4]) -> Vec<String> {
    let names = TOOLS.iter().zip(fates).filter(|(_, fate)| *fate == Runs).map(|(tool, _)| format!("{prefix}{tool}"));
    names_in(&names.map(|name| json!({"name": name})).collect::<Vec<_>>())
}

#[test]
fn each_credential_lists_and_runs_just_what_it_should_at_each_endpoint() {
    for_each_door("direct", |client, upstream, prefix, fates, case| {
        assert_eq!(TOOLS.map(|tool| fate(client, upstream, &format!("{prefix}{tool}"), json!({}))), fates, "{case}");
        if fates[0] == Unauthorized {
            assert_eq!(listing(client).status, 401, "{case}");
        } else {
            assert_eq!(client.names(), runnable(prefix, fates), "{case}");
        }
    });
}

#[test]
fn search_and_execute_make_the_same_decision() {
    for_each_door("compact", |client, upstream, prefix, fates, case| {
        let execute = |tool| fate(client, upstream, "execute", json!({"operation": format!("{prefix}{tool}")}));
        assert_eq!(TOOLS.map(execute), fates, "{case}");
        if fates[0] != Unauthorized {
            let found = client.call("search_docs", json!({"query": "use the shop"})).json();
            assert_eq!(names_in(found["operations"].as_array().unwrap()), runnable(prefix, fates), "{case}");
        }
    });
}

#[test]
fn a_challenge_leads_to_metadata_that_names_the_endpoint_its_issuer_and_its_scopes() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    assert_eq!(gateway.started["authorization"], "oauth2");
    let (both, read) = (vec!["notes:read", "notes:write"], vec!["notes:read"]);
    for (path, scopes) in
        [("/mcp", &both), ("/mcp/notes", &both), ("/mcp/readonly", &read), ("/mcp/notes/readonly", &read)]
    {
        let place = format!("/.well-known/oauth-protected-resource{path}");
        let challenge =
            format!(r#"Bearer scope="{}", resource_metadata="{}{place}""#, scopes.join(" "), gateway.address);
        let client = gateway.client(&format!("{path}/"));
        let legacy = client.speaking("2025-06-18");
        for response in [listing(&client), legacy.post(&legacy.initialize_message()), legacy.get()] {
            assert_eq!((response.status, response.header("www-authenticate")), (401, Some(&*challenge)));
        }
        let expected = json!({
            "resource": gateway.client(path).url, "authorization_servers": [scene.issuer.url()],
            "scopes_supported": scopes, "bearer_methods_supported": ["header"],
        });
        assert_eq!(gateway.get(&place).json(), expected);
        assert_eq!(gateway.get(&format!("{place}/")).json(), expected);
    }
    assert_eq!(gateway.get("/.well-known/oauth-protected-resource/mcp/public").status, 404);
    assert_eq!(listing(&gateway.client("/mcp/absent")).status, 401);
}

#[test]
fn a_step_up_names_the_scopes_that_are_needed_and_those_that_are_held_as_the_issuer_spells_them() {
    let scene = Scene::new("tools.create_note.scopes = [\"notes:write\", \"billing\"]");
    let gateway = scene.serve("scope_prefix = \"api://gate/\"");
    let place = "/.well-known/oauth-protected-resource/mcp/notes";
    let expected = format!(
        r#"Bearer error="insufficient_scope", scope="api://gate/billing api://gate/notes:read api://gate/notes:write", resource_metadata="{}{place}""#,
        gateway.address
    );
    let note = || json!({"body": {"text": "hello"}});
    for revision in REVISIONS {
        let client = scene.caller(&gateway, json!({})).session(revision);
        let response = client.post(&client.call_message("create_note", note()));
        assert_eq!((response.status, response.header("www-authenticate")), (403, Some(&*expected)));
    }
    let client = scene.caller(&gateway, json!({})).speaking("2025-03-26");
    client.post(&json!([client.call_message("create_note", note())]));
    assert!(scene.upstream.requests().is_empty());

    scene.caller(&gateway, json!({"scope": "billing notes:write"})).call("create_note", note()).json();
    assert_eq!(gateway.get(place).json()["scopes_supported"][0], "api://gate/billing");
}

#[test]
fn a_session_label_is_no_credential_and_a_listing_is_private() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    assert_eq!(listing(&client).json()["result"]["cacheScope"], "private");
    assert_eq!(listing(&client.session("2025-11-25").without("authorization")).status, 401);
}
