//! Whatever goes wrong, nobody gets in who should not.

use super::issuer::Key;
use super::*;

#[test]
fn access_settings_that_do_not_resolve_stop_start_up() {
    let scene = Scene::new("");
    let (issuer, (key, key_block)) = (scene.issuer.block(), api_key(&scene.site, "ci", ""));
    let asking = format!("{issuer}{}\n", introspection::SETTINGS);
    let cases = [
        ("[[access.issuers]]\nissuer = { env = \"UNSET\" }".to_owned(), "UNSET"),
        ("[[access.issuers]]\nissuer = \"http://id.invalid\"".into(), "must be https"),
        ("[[access.issuer]]\nissuer = \"x\"".into(), "issuers"),
        (format!("{issuer}jwks_url = \"http://id.invalid/keys\""), "must be https"),
        (format!("{issuer}ca = \"absent.pem\""), "absent.pem"),
        (issuer.repeat(2), "listed twice"),
        (asking.replace("CLIENT_SECRET", "UNSET"), "UNSET"),
        (asking.clone() + &asking.replace(&scene.issuer.url(), &scene.upstream.url()), "only one issuer"),
        (format!("[[access.keys]]\nid = \"ci\"\nsha256 = \"{key}\""), "64 hex digits"),
        (format!("{key_block}expires = \"soon\""), "expected a date"),
        (key_block.repeat(2), "an id of its own"),
        (format!("trusted_proxies = [\"proxy\"]\n{issuer}"), "not an address"),
        (format!("tls = {{ cert = \"notes.yaml\", key = \"notes.yaml\" }}\n{issuer}"), "private key"),
    ];
    for (config, cause) in cases {
        let output = scene.site.write("gateway.toml", config).run(&["serve", "--dir", ".", "--port", "0"]).exited(1);
        assert_contains(&output.stderr, &[cause]);
        assert!(!output.stderr.contains(r#""message":"serving""#));
    }
}

#[test]
fn an_unreachable_issuer_is_a_503_for_its_callers_alone_until_it_is_back() {
    let scene = Scene::new("");
    let second = Issuer::start(&scene.site);
    let (key, block) = api_key(&scene.site, "ci", "scopes = [\"notes:read\"]");
    scene.issuer.state().is_down = true;
    let gateway = scene.serve(&(second.block() + &block));
    let client = scene.caller(&gateway, json!({}));
    let response = listing(&client);
    assert_eq!(
        (response.status, response.header("retry-after"), response.header("www-authenticate")),
        (503, Some("5"), None)
    );
    reading(&client.bearer(&key)).json();
    reading(&client.bearer(&second.token(json!({})))).json();

    scene.issuer.state().is_down = false;
    wait_until("the issuer to be tried again", || listing(&client).status == 200);
}

#[test]
fn known_signing_keys_outlast_an_outage_and_a_reload_during_it() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    reading(&client).json();
    scene.issuer.state().is_down = true;
    assert_eq!(listing(&client.bearer(&scene.issuer.signed_by(&Key::p256(), json!({}), json!({})))).status, 503);

    let (key, block) = api_key(&scene.site, "ci", "");
    scene.configure(&block);
    wait_until("the reload", || listing(&client.bearer(&key)).status == 200);
    reading(&scene.caller(&gateway, json!({"sub": "bob"}))).json();
}

#[test]
fn metadata_that_names_another_issuer_is_not_believed() {
    let scene = Scene::new("");
    let metadata = json!({"issuer": "https://other.test", "jwks_uri": scene.issuer.url() + "/keys"});
    scene.issuer.state().replies.insert("/.well-known/openid-configuration", Reply::json(metadata));
    let gateway = scene.serve("");
    assert_eq!(listing(&scene.caller(&gateway, json!({}))).status, 503);
    gateway.wait_for_log(&["https://other.test", "`issuer` must be exactly that"]);
}

#[test]
fn a_rejected_gateway_file_leaves_an_issuer_that_it_still_names_in_force() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    let edits: [(&str, &dyn Fn()); 2] = [
        ("colour", &|| scene.configure("colour = \"red\"")),
        ("UNSET", &|| scene.configure("jwks_url = { env = \"UNSET\" }")),
    ];
    for (complaint, edit) in edits {
        gateway.logs_after(&[complaint], edit);
        assert_eq!(listing(&client.without("authorization")).status, 401);
        assert_eq!(client.names(), NOTES_TOOLS);
    }
    scene.site.replace("gateway.toml", "access.keys = []");
    wait_until("the issuer to be dropped", || listing(&client).status == 401);
}

#[test]
fn securing_an_open_gateway_closes_the_streams_of_strangers() {
    let scene = Scene::new("");
    let gateway = scene.site.serve();
    assert_eq!(gateway.started["authorization"], "none");
    let mut stream = gateway.client("/mcp/notes").listen();
    scene.site.replace("gateway.toml", scene.issuer.block());
    assert!(stream.all(|message| message["method"].is_null()));
    assert_eq!(listing(&gateway.client("/mcp/notes")).status, 401);
}
