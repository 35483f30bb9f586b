//! The listener on the internet: TLS, web pages and proxies.

use http::{Method, Version};

use super::*;

fn serve(scene: &Scene, settings: &str) -> Gateway {
    scene.site.write("gateway.toml", format!("{settings}\n{}", scene.issuer.block())).serve()
}

#[test]
fn tls_speaks_http2_and_takes_up_a_new_certificate_but_not_a_broken_one() {
    let scene = Scene::new("");
    let install = |identity: Identity| {
        scene.site.secret(identity.key.lines().nth(1).unwrap());
        scene.site.replace("tls.key", identity.key).replace("tls.crt", identity.certificate);
    };
    install(Authority::new().issue());
    let gateway = serve(&scene, "tls = { cert = \"tls.crt\", key = \"tls.key\" }");
    let is_trusted = || {
        let client = gateway.client("/mcp/notes");
        RUNTIME.block_on(client.begin(&client.listen_message())).unwrap().is_ok()
    };
    assert!(!is_trusted());

    install(AUTHORITY.issue());
    wait_until("the new certificate", is_trusted);
    let response = listing(&scene.caller(&gateway, json!({})));
    assert_eq!((response.status, response.version), (200, Version::HTTP_2));
    let refusal = listing(&gateway.client("/mcp/notes"));
    assert_contains(refusal.header("www-authenticate").unwrap(), &["resource_metadata=\"https://127.0.0.1:"]);

    gateway.logs_after(&["holds no certificate"], || scene.site.replace("tls.crt", "half written"));
    assert!(is_trusted());
}

#[test]
fn a_listed_origin_gets_its_preflight_without_a_credential_and_can_read_a_challenge() {
    let scene = Scene::new("");
    let gateway = serve(&scene, "allowed_origins = [\"https://app.test\"]");
    let page = gateway.client("/mcp/notes").header("origin", "https://app.test");
    let preflight = page.header("access-control-request-headers", "authorization, mcp-name").send(Method::OPTIONS, "");
    assert_eq!(preflight.header("access-control-allow-headers"), Some("authorization, mcp-name"));
    let metadata =
        gateway.client("/.well-known/oauth-protected-resource/mcp").header("origin", "https://app.test").get();
    let known = page.bearer(&scene.issuer.token(json!({})));
    for (response, status) in [(preflight, 204), (listing(&page), 401), (metadata, 200), (listing(&known), 200)] {
        assert_eq!(
            (response.status, response.header("access-control-allow-origin")),
            (status, Some("https://app.test"))
        );
        assert_contains(
            response.header("access-control-expose-headers").unwrap(),
            &["WWW-Authenticate", "Mcp-Session-Id"],
        );
        assert_eq!(response.header("access-control-allow-credentials"), None);
    }
    for origin in ["https://other.test", "http://app.test", "https://app.test.other.test", "null"] {
        let stranger = known.header("origin", origin);
        for response in [stranger.send(Method::OPTIONS, ""), listing(&stranger)] {
            assert_eq!((response.status, response.header("access-control-allow-origin")), (403, None));
        }
    }
}

#[test]
fn a_forwarded_address_counts_only_as_far_as_trusted_proxies_vouch_for_it() {
    // Each address has one call, so a refusal shows that it was seen before.
    let hops =
        ["192.0.2.1", "192.0.2.2", "192.0.2.9, 192.0.2.1", "192.0.2.2:80, 10.1.2.3", "2001:db8::1", "2001:db8::2"];
    let cases = [
        ("[\"127.0.0.1\", \"10.0.0.0/8\"]", [true, true, false, false, true, false]),
        ("[\"10.0.0.0/8\"]", [true, false, false, false, false, false]),
    ];
    for (proxies, expected) in cases {
        let scene = Scene::new("tools.list_notes.public = true");
        let quota = "quotas = [{ per = \"caller\", limit = 1, window = \"1h\" }]";
        let gateway = serve(&scene, &format!("trusted_proxies = {proxies}\n{quota}"));
        let client = gateway.client("/mcp/notes/public");
        assert_eq!(hops.map(|hops| !reading(&client.header("x-forwarded-for", hops)).is_error()), expected);
    }
}
