//! As whom the upstream is called: the three grants, and the tokens that they bring.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jsonwebtoken::{DecodingKey, Validation};

use super::issuer::{CLIENT_SECRET, Key, RSA};
use super::*;

const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

pub fn auth(issuer: &Issuer, grant: &str, more: &str) -> String {
    let client = "client_id = \"gate\"\nclient_secret = { env = \"CLIENT_SECRET\" }";
    format!("[auth]\ntype = \"{grant}\"\ntoken_url = \"{}/token\"\n{client}\n{more}", issuer.url())
}

/// RFC 6749 form-encodes the secret first.
pub fn basic() -> String {
    format!("Basic {}", STANDARD.encode("gate:s3cret%2Bof%2Fthe%3Aclient"))
}

fn using(grant: &str, more: &str) -> Scene {
    let scene = Scene::new("");
    scene.site.secret(&basic()[6..]).api("notes", &scene.upstream, &auth(&scene.issuer, grant, more));
    scene
}

/// For each request to the upstream, which of the issued tokens it carried.
fn tokens_seen(scene: &Scene) -> Vec<usize> {
    let issued = scene.issuer.state().issued.clone();
    let position = |request: &Received| {
        issued.iter().position(|token| request.header("authorization") == Some(&format!("Bearer {token}"))).unwrap()
    };
    scene.upstream.requests().iter().map(position).collect()
}

#[test]
fn each_grant_sends_its_form_and_the_upstream_gets_only_the_new_token() {
    for grant in ["token_exchange", "on_behalf_of", "client_credentials"] {
        let scene =
            using(grant, "audience = \"notes-api\"\nresource = \"https://notes.test\"\nscopes = [\"a\", \"b\"]");
        let (gateway, token) = (scene.serve(""), scene.issuer.token(json!({})));
        reading(&gateway.client("/mcp/notes").bearer(&token)).json();
        let mut expected = match grant {
            "token_exchange" => json!({
                "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange", "subject_token": token,
                "subject_token_type": ACCESS_TOKEN, "requested_token_type": ACCESS_TOKEN,
            }),
            "on_behalf_of" => json!({
                "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": token,
                "requested_token_use": "on_behalf_of", "client_id": "gate", "client_secret": CLIENT_SECRET,
            }),
            _ => json!({"grant_type": "client_credentials"}),
        };
        for (name, value) in [("audience", "notes-api"), ("resource", "https://notes.test"), ("scope", "a b")] {
            expected[name] = value.into();
        }
        let request = &scene.issuer.requests("/token")[0];
        assert_eq!(request.form(), expected);
        assert_eq!(request.header("authorization").map(String::from), (grant != "on_behalf_of").then(basic));
        assert_eq!(tokens_seen(&scene), [0]);
        assert!(!format!("{:?}", scene.upstream.requests()).contains(&token));
        assert_contains(gateway.admin("/metrics").get().body, &["toolgate_token_exchanges_total"]);
    }
}

#[test]
fn the_client_secret_can_go_in_the_form() {
    let scene = using("client_credentials", "client_auth = \"post\"");
    reading(&scene.caller(&scene.serve(""), json!({}))).json();
    let request = &scene.issuer.requests("/token")[0];
    let expected = json!({"grant_type": "client_credentials", "client_id": "gate", "client_secret": CLIENT_SECRET});
    assert_eq!((request.form(), request.header("authorization")), (expected, None));
}

#[test]
fn a_private_key_of_each_type_signs_a_fresh_assertion_for_each_request() {
    for key in [RSA.clone(), Key::p256(), Key::p384(), Key::ed25519()] {
        let scene = using("token_exchange", "private_key = { file = \"client.pem\" }\nkey_id = \"first\"");
        scene.site.write("client.pem", &key.pem).secret(key.pem.lines().nth(1).unwrap());
        let gateway = scene.serve("");
        let public = DecodingKey::from_jwk(&serde_json::from_str(&key.jwk.to_string()).unwrap()).unwrap();
        let ids = [0, 1].map(|n| {
            reading(&scene.caller(&gateway, json!({}))).json();
            let form = scene.issuer.requests("/token")[n].form();
            assert_eq!(form["client_assertion_type"], "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
            assert_eq!(form["client_secret"], Value::Null);
            let assertion = form["client_assertion"].as_str().unwrap();
            scene.site.secret(assertion);
            let header = jsonwebtoken::decode_header(assertion).unwrap();
            let mut validation = Validation::new(header.alg);
            validation.set_audience(&[scene.issuer.url() + "/token"]);
            let claims = jsonwebtoken::decode::<Value>(assertion, &public, &validation).unwrap().claims;
            assert_eq!(json!([header.kid, claims["iss"], claims["sub"]]), json!(["first", "gate", "gate"]));
            claims["jti"].clone()
        });
        assert_ne!(ids[0], ids[1]);
    }
}

#[test]
fn an_exchanged_token_serves_one_callers_token_and_the_gateways_own_serves_all() {
    for (grant, expected) in [("token_exchange", [0, 1, 0, 1]), ("client_credentials", [0; 4])] {
        let scene = using(grant, "");
        scene.issuer.state().grant = json!({"expires_in": null, "token_type": null});
        let gateway = scene.serve("");
        let [alice, bob] = ["alice", "bob"].map(|name| scene.caller(&gateway, json!({"sub": name})));
        for client in [&alice, &bob, &alice, &bob] {
            reading(client).json();
        }
        assert_eq!(tokens_seen(&scene), expected);
    }
}

#[test]
fn a_token_outlasts_a_reload_unless_the_auth_settings_or_the_base_url_change() {
    let scene = using("token_exchange", "");
    let gateway = scene.serve("");
    let (client, moved) = (scene.caller(&gateway, json!({})), Upstream::start());
    reading(&client).json();
    let changes =
        [(&scene.upstream, "", 1), (&scene.upstream, "audience = \"other\"", 2), (&moved, "audience = \"other\"", 3)];
    for (n, (upstream, more, exchanges)) in changes.into_iter().enumerate() {
        let name = format!("get_{n}");
        let settings = format!("tools.get_note.name = \"{name}\"\n{}", auth(&scene.issuer, "token_exchange", more));
        scene.site.api("notes", upstream, &settings);
        client.wait_for_tools(&["create_note", &name, "list_notes"]);
        reading(&client).json();
        assert_eq!(scene.issuer.requests("/token").len(), exchanges);
    }
}

#[test]
fn an_expired_token_is_replaced_and_so_is_its_successor() {
    let scene = using("token_exchange", "");
    scene.issuer.state().grant = json!({"expires_in": "1"});
    let gateway = scene.serve("[[quotas]]\nper = \"caller\"\nlimit = 100000\nwindow = \"1m\"");
    let client = scene.caller(&gateway, json!({}));
    let calls_until = |exchanges| {
        wait_until("another exchange", || {
            reading(&client).json();
            scene.issuer.requests("/token").len() >= exchanges
        });
    };
    calls_until(3);
    scene.issuer.state().grant = json!({});
    let settled = scene.issuer.requests("/token").len() + 1;
    calls_until(settled);
    reading(&client).json();
    assert_eq!(scene.issuer.requests("/token").len(), settled);
}

#[test]
fn concurrent_calls_share_one_exchange_even_if_the_first_hangs_up() {
    let (scene, gate) = (using("token_exchange", ""), Gate::default());
    scene.issuer.state().replies.insert("/token", Reply::json(json!({"access_token": "shared-token"})).behind(&gate));
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    let begin = || client.begin(&client.call_message("list_notes", json!({})));
    let first = begin();
    wait_until("the exchange", || !scene.issuer.requests("/token").is_empty());
    let others: Vec<_> = (0..20).map(|_| begin()).collect();
    first.abort();
    wait_until("another call to take the exchange over", || scene.issuer.requests("/token").len() > 1);
    gate.open();
    others.into_iter().for_each(|call| _ = ToolResult::of(finish(call).json()).json());
    assert_eq!(scene.issuer.requests("/token").len(), 2);
}

#[test]
fn an_upstream_401_gets_one_new_token_and_one_resend() {
    let scene = using("token_exchange", "");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    let echo = |request: &Received| Reply::json(json!({"got": request.header("authorization")}));
    reading(&client).json();
    let stale = format!("Bearer {}", scene.issuer.state().issued[0]);
    scene.upstream.answer(move |sent| {
        echo(sent).with_status(if sent.header("authorization") == Some(&stale) { 401 } else { 200 })
    });
    assert_eq!(client.call("create_note", json!({"body": {"text": "hello"}})).json()["got"], "Bearer [redacted]");
    assert_eq!(scene.upstream.last_request().json(), json!({"text": "hello"}));
    assert_eq!(tokens_seen(&scene), [0, 0, 1]);

    scene.upstream.answer(move |sent| echo(sent).with_status(401));
    assert!(reading(&client).is_error());
    assert_eq!(tokens_seen(&scene), [0, 0, 1, 1, 2]);
}

#[test]
fn a_failed_exchange_fails_the_call_with_its_cause_and_never_falls_back() {
    let scene = using("token_exchange", "keys = { type = \"bearer\", token = { env = \"SERVICE\" } }");
    scene.site.secret_env("SERVICE", "service-token");
    let (gateway, token, elsewhere) = (scene.serve(""), scene.issuer.token(json!({})), Upstream::start());
    let client = gateway.client("/mcp/notes").bearer(&token);
    let echo = json!({"error": "invalid_target", "error_description": format!("not for {token}, {}", basic())});
    let cases = [
        (Reply::json(echo).with_status(400), "invalid_target: not for [redacted]"),
        (Reply::bytes("text/html", CLIENT_SECRET).with_status(502), "502"),
        (Reply::status(307).header("location", &elsewhere.url()), "307"),
        (Reply::json(json!({"id_token": token})), "no usable access token"),
        (Reply::json(json!({"access_token": "line\nbreak"})), "no usable access token"),
        (Reply::drop_connection(), "cannot be reached"),
    ];
    for (reply, cause) in cases {
        scene.issuer.state().replies.insert("/token", reply);
        assert_contains(&reading(&client).failure("TOKEN_EXCHANGE_FAILED")["message"], &[cause]);
    }
    assert!(scene.upstream.requests().is_empty() && elsewhere.requests().is_empty());
    scene.issuer.state().replies.clear();
    reading(&client).json();
}

#[test]
fn a_key_holder_is_refused_until_config_names_a_credential_for_keys() {
    let scene = using("token_exchange", "");
    let (key, block) = api_key(scene.site.secret_env("SERVICE", "service-token"), "ci", "scopes = [\"notes:read\"]");
    let gateway = scene.serve(&block);
    let client = gateway.client("/mcp/notes").bearer(&key);
    assert!(client.names().is_empty());
    reading(&client).failure("TOKEN_REQUIRED");

    let for_keys = "keys = { type = \"bearer\", token = { env = \"SERVICE\" } }";
    scene.site.api("notes", &scene.upstream, &auth(&scene.issuer, "token_exchange", for_keys));
    client.wait_for_tools(&["get_note", "list_notes"]);
    reading(&client).json();
    assert_eq!(scene.upstream.only_request().header("authorization"), Some("Bearer service-token"));
    assert!(scene.issuer.requests("/token").is_empty());
}

#[test]
fn a_write_whose_redirect_finds_no_new_token_is_still_a_success() {
    let scene = using("client_credentials", "");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    reading(&client).json();
    scene.issuer.state().replies.insert("/token", Reply::status(500));
    scene.upstream.answer(|sent| match sent.path() {
        "/notes" => Reply::status(303).header("location", "/notes/7"),
        _ => Reply::status(401),
    });
    let result = client.call("create_note", json!({"body": {"text": "x"}}));
    assert_contains(result.text(), &["accepted", "could not be read", "/notes/7"]);
}
