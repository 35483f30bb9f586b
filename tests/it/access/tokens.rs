//! JWTs: which are believed, and by which keys.

use std::time::Instant;

use jsonwebtoken::{Algorithm, EncodingKey};

use super::issuer::{AUDIENCE, Key, RSA, encode, now};
use super::*;

#[test]
fn every_way_that_a_token_can_be_wrong_is_a_401_that_says_why() {
    let scene = Scene::new("");
    let (issuer, key) = (&scene.issuer, &scene.issuer.key);
    let (pinned, for_encryption) = (RSA.with(json!({"alg": "RS256"})), Key::p256().with(json!({"use": "enc"})));
    issuer.publish(&[key, &pinned, &for_encryption]);
    issuer.state().keys.push(json!({"kty": "oct", "kid": "shared", "k": encode("public")}));
    let gateway = scene.serve("");

    let claiming = |claims| issuer.token(claims);
    let signed = |key: &Key, header| issuer.signed_by(key, header, json!({}));
    let good = claiming(json!({}));
    let [header, payload, signature] = good.split('.').collect::<Vec<_>>()[..] else { unreachable!() };
    let unsigned = |alg: &str| format!("{}.{payload}.", encode(json!({"alg": alg}).to_string()));
    let hmac = |kid: &Value, secret: &str| {
        let message = format!("{}.{payload}", encode(json!({"alg": "HS256", "kid": kid}).to_string()));
        let key = EncodingKey::from_secret(secret.as_bytes()).unwrap();
        format!("{message}.{}", jsonwebtoken::crypto::sign(message.as_bytes(), &key, Algorithm::HS256).unwrap())
    };
    let (stranger, elsewhere) = (Key::p256(), Issuer::start(&scene.site));
    let altered = encode(issuer.claims(json!({"sub": "root"})).to_string());
    let cases = [
        (claiming(json!({"exp": now() - 1})), "has expired"),
        (claiming(json!({"exp": null})), "has no expiry"),
        (claiming(json!({"exp": "tomorrow"})), "not a number"),
        (claiming(json!({"exp": -1})), "not a number"),
        (claiming(json!({"exp": 1e300})), "not a number"),
        (claiming(json!({"nbf": now() + 600})), "not valid yet"),
        (claiming(json!({"aud": "other"})), "another audience"),
        (claiming(json!({"aud": "toolgate-2"})), "another audience"),
        (claiming(json!({"aud": []})), "another audience"),
        (claiming(json!({"aud": null})), "another audience"),
        (claiming(json!({"aud": gateway.client("/mcp").url})), "another audience"),
        (claiming(json!({"iss": null})), "not from a known issuer"),
        (claiming(json!({"iss": issuer.url() + "/"})), "not from a known issuer"),
        (claiming(json!({"iss": [issuer.url()]})), "not from a known issuer"),
        (elsewhere.token(json!({})), "not from a known issuer"),
        (claiming(json!({"sub": null})), "has no subject"),
        (claiming(json!({"sub": ""})), "has no subject"),
        (claiming(json!({"cnf": {"jkt": "thumbprint"}})), "bound to a key"),
        (claiming(json!({"typ": "ID"})), "not an access token"),
        (claiming(json!({"token_use": "id"})), "not an access token"),
        (claiming(json!({"typ": "Refresh"})), "not an access token"),
        (unsigned("none"), "algorithm is not accepted"),
        (unsigned("None"), "algorithm is not accepted"),
        (hmac(&key.jwk["kid"], &key.jwk.to_string()), "algorithm is not accepted"),
        (hmac(&"shared".into(), "public"), "algorithm is not accepted"),
        (signed(key, json!({"crit": ["b64"]})), "algorithm is not accepted"),
        (format!("{header}.{payload}."), "signature is wrong"),
        (format!("{header}.{altered}.{signature}"), "signature is wrong"),
        (signed(&stranger, json!({"kid": key.jwk["kid"]})), "signature is wrong"),
        (signed(key, json!({"alg": "RS256"})), "signature is wrong"),
        (signed(key, json!({"alg": "ES384"})), "signature is wrong"),
        (signed(&pinned.using(Algorithm::PS256), json!({})), "signature is wrong"),
        (signed(&stranger, json!({})), "unknown key"),
        (signed(&stranger, json!({"kid": null, "jwk": stranger.jwk})), "unknown key"),
        (signed(&elsewhere.key, json!({"jku": elsewhere.url() + "/keys"})), "unknown key"),
        (signed(&for_encryption, json!({})), "unknown key"),
        (format!("{header}.{payload}"), "not from a known issuer"),
        (format!("{good}.{signature}"), ""),
        ("gibberish".into(), "not from a known issuer"),
        ("ak_unknown".into(), "API key is not known"),
        ("a".repeat(40_000), "expected one Authorization header"),
        (String::new(), "expected one Authorization header"),
    ];
    let client = gateway.client("/mcp/notes");
    for (token, why) in cases {
        assert_invalid(&client.bearer(&token), why);
    }
    for value in [good.clone(), format!("Basic {good}"), format!("DPoP {good}")] {
        assert_invalid(&client.header("authorization", &value), "expected one Authorization header");
    }
    assert_eq!(listing(&gateway.client(&format!("/mcp/notes?access_token={good}"))).status, 401);
    assert_eq!(client.header("authorization", &format!("bearer  {good}")).names(), NOTES_TOOLS);
    assert!(scene.upstream.requests().is_empty() && elsewhere.server.requests().is_empty());
    assert_contains(gateway.admin("/metrics").get().body, &["invalid_token"]);
}

#[test]
fn each_algorithm_works_whether_or_not_its_key_names_it() {
    use Algorithm::*;
    let rsa = [RS256, RS384, RS512, PS256, PS384, PS512].map(|algorithm| (RSA.using(algorithm), algorithm));
    let all = rsa.into_iter().chain([(Key::p256(), ES256), (Key::p384(), ES384), (Key::ed25519(), EdDSA)]);
    let both = |(key, alg): (Key, _)| [key.with(json!({"alg": alg, "kid": format!("{alg:?}")})), key];
    let keys: Vec<_> = all.flat_map(both).collect();
    let scene = Scene::new("");
    scene.issuer.publish(&keys.iter().collect::<Vec<_>>());
    scene.issuer.state().keys.splice(..0, [json!({"kty": "AKP", "alg": "ML-DSA-44"}), json!("no key")]);
    let gateway = scene.serve("");
    for key in &keys {
        for header in [json!({}), json!({"kid": null})] {
            let token = scene.issuer.signed_by(key, header, json!({}));
            assert_eq!(listing(&gateway.client("/mcp/notes").bearer(&token)).status, 200, "{}", key.jwk);
        }
    }
}

#[test]
fn the_forms_that_real_issuers_use_are_accepted() {
    let scene = Scene::new("");
    let edwards = Key::ed25519().with(json!({"alg": "Ed25519", "exp": 1_900_000_000, "key_ops": ["verify"], "x5c": 1}));
    scene.issuer.publish(&[&scene.issuer.key, &edwards]);
    let gateway = scene.serve("scope_prefix = \"api://gate/\"");
    let forms = [
        json!({"aud": ["account", AUDIENCE]}),
        json!({"aud": "toolgate/"}),
        json!({"exp": now() as f64 + 600.5, "nbf": now() + 5}),
        json!({"scope": null, "scp": "notes:read notes:write"}),
        json!({"scope": null, "scp": ["notes:read", "api://gate/notes:write"]}),
        json!({"scope": ["notes:read", "notes:write"], "typ": "Bearer"}),
        json!({"sub": null, "client_id": "robot"}),
        json!({"sub": 7}),
    ];
    for claims in forms {
        assert_eq!(scene.caller(&gateway, claims.clone()).names(), NOTES_TOOLS, "{claims}");
    }
    let header = json!({"alg": "Ed25519", "typ": "at+jwt", "ver": 2, "nested": {"ratio": 0.5}});
    let token = scene.issuer.signed_by(&edwards, header, json!({}));
    assert_eq!(gateway.client("/mcp/notes").bearer(&token).names(), NOTES_TOOLS);
}

#[test]
fn the_default_audience_is_the_endpoint_or_the_whole_gateway() {
    let scene = Scene::new("");
    let issuer = format!("[[access.issuers]]\nissuer = \"{}\"", scene.issuer.url());
    let gateway = scene.site.write("gateway.toml", format!("public_url = \"https://mcp.test/gate\"\n{issuer}")).serve();
    let cases = [
        ("https://mcp.test/gate/mcp/notes", "/mcp/notes", 200),
        ("https://mcp.test/gate/mcp/notes/", "/mcp/notes", 200),
        ("https://mcp.test/gate/mcp/notes", "/mcp/notes/", 200),
        ("HTTPS://MCP.test/gate/mcp/notes", "/mcp/notes", 200),
        ("https://mcp.test/gate/mcp", "/mcp/notes/readonly", 200),
        ("https://mcp.test/GATE/mcp/notes", "/mcp/notes", 401),
        ("https://mcp.test/gate/mcp/notes/readonly", "/mcp/notes", 401),
        ("https://mcp.test/gate/mcp/notes", "/mcp", 401),
        ("https://mcp.test/gate/mcp/other", "/mcp/notes", 401),
        ("https://mcp.test/gate", "/mcp/notes", 401),
        (&gateway.client("/mcp/notes").url, "/mcp/notes", 401),
    ];
    for (audience, path, status) in cases {
        let client = gateway.client(path).bearer(&scene.issuer.token(json!({"aud": audience})));
        assert_eq!(listing(&client).status, status, "{audience} at {path}");
    }
}

#[test]
fn a_token_that_was_accepted_at_one_endpoint_is_still_checked_at_the_next() {
    let scene = Scene::new("");
    let gateway =
        scene.site.write("gateway.toml", format!("[[access.issuers]]\nissuer = \"{}\"", scene.issuer.url())).serve();
    let read_only = gateway.client("/mcp/notes/readonly");
    let token = scene.issuer.token(json!({"aud": read_only.url}));
    assert_eq!(listing(&read_only.bearer(&token)).status, 200);
    assert_invalid(&gateway.client("/mcp/notes").bearer(&token), "another audience");

    let for_another = scene.issuer.token(json!({"aud": "http://192.0.2.1/mcp"}));
    assert_invalid(&read_only.header("host", "192.0.2.1").bearer(&for_another), "another audience");
}

#[test]
fn a_new_signing_key_works_at_once_and_the_one_that_it_replaced_stops() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    assert_eq!(scene.caller(&gateway, json!({})).names(), NOTES_TOOLS);
    let next = Key::p256();
    scene.issuer.publish(&[&next]);
    let token = scene.issuer.signed_by(&next, json!({}), json!({}));
    assert_eq!(gateway.client("/mcp/notes").bearer(&token).names(), NOTES_TOOLS);
    assert_invalid(&scene.caller(&gateway, json!({})), "unknown key");
}

#[test]
fn unknown_key_ids_cannot_make_the_gateway_flood_the_issuer() {
    let scene = Scene::new("");
    let (gateway, started) = (scene.serve(""), Instant::now());
    let client = gateway.client("/mcp/notes");
    for _ in 0..50 {
        assert_invalid(&client.bearer(&scene.issuer.signed_by(&Key::p256(), json!({}), json!({}))), "unknown key");
    }
    let fetches = scene.issuer.requests("/keys").len() as u64;
    assert!(fetches <= 3 + started.elapsed().as_secs() / 2, "{fetches} fetches");

    let next = Key::p256();
    scene.issuer.publish(&[&next]);
    let client = client.bearer(&scene.issuer.signed_by(&next, json!({}), json!({})));
    wait_until("the new key to be fetched", || listing(&client).status == 200);
}

#[test]
fn each_issuer_vouches_only_for_its_own_callers() {
    let scene = Scene::new("");
    let second = Issuer::start(&scene.site);
    let gateway = scene.serve(&format!("{}[[quotas]]\nper = \"caller\"\nlimit = 1\nwindow = \"1h\"", second.block()));
    let client = gateway.client("/mcp/notes");
    assert_invalid(&client.bearer(&scene.issuer.signed_by(&second.key, json!({}), json!({}))), "unknown key");

    // Two people called alice have a quota each, and a new token brings no new quota.
    for issuer in [&scene.issuer, &second] {
        reading(&client.bearer(&issuer.token(json!({})))).json();
        reading(&client.bearer(&issuer.token(json!({})))).failure("RATE_LIMITED");
    }
    let metadata = gateway.get("/.well-known/oauth-protected-resource").json();
    assert_eq!(metadata["authorization_servers"], json!([scene.issuer.url(), second.url()]));
}

#[test]
fn an_issuer_with_a_path_is_discovered_in_each_standard_place() {
    let places = [
        "/.well-known/oauth-authorization-server/realm",
        "/.well-known/openid-configuration/realm",
        "/realm/.well-known/openid-configuration",
    ];
    for place in places {
        let scene = Scene::new("");
        let url = scene.issuer.url();
        let name = format!("{url}/realm/");
        let metadata = Reply::json(json!({"issuer": name, "jwks_uri": format!("{url}/keys")}));
        scene.issuer.state().replies.insert(place, metadata);
        let gateway = scene.site.write("gateway.toml", scene.issuer.block().replace(&url, &name)).serve();
        assert_eq!(scene.caller(&gateway, json!({"iss": name})).names(), NOTES_TOOLS, "{place}");
    }
}

#[test]
fn a_stream_closes_when_its_token_expires() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({"exp": now() + 10}));
    let streams = [client.listen(), client.speaking("2025-11-25").listen()];
    for stream in streams {
        assert!(stream.into_iter().all(|message| message["method"].is_null()));
        assert_invalid(&client, "has expired");
    }
}

#[test]
fn a_token_of_another_kind_is_refused_by_its_type_or_its_claims() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    let client = gateway.client("/mcp/notes");
    let issuer = &scene.issuer;
    let types = json!([
        "logout+jwt",
        "Application/Logout+JWT",
        "id_token+jwt",
        "ID",
        "secevent+jwt",
        "dpop+jwt",
        "rt+jwt",
        "token-introspection+jwt",
        "oauth-id-jag+jwt",
        "application/logout+jwt; x=at+jwt",
        ["JWT"],
    ]);
    for name in types.as_array().unwrap() {
        let token = issuer.signed_by(&issuer.key, json!({"typ": name}), json!({}));
        assert_invalid(&client.bearer(&token), "not an access token");
    }
    let marks = [
        json!({"nonce": "n", "at_hash": "h"}),
        json!({"c_hash": "h"}),
        json!({"s_hash": "h"}),
        json!({"nonce": "n", "scope": null, "azp": AUDIENCE}),
        json!({"events": {"http://schemas.openid.net/event/backchannel-logout": {}}}),
        json!({"typ": "Logout"}),
        json!({"typ": "Serialized-ID"}),
        json!({"typ": "Offline"}),
        json!({"tokenName": "id_token"}),
        json!({"tokenType": "refresh-token"}),
        json!({"token_type": "urn:ietf:params:oauth:token-type:refresh_token"}),
    ];
    for claims in marks {
        for header in [json!({}), json!({"typ": "JWT"})] {
            let token = issuer.signed_by(&issuer.key, header, claims.clone());
            assert_invalid(&client.bearer(&token), "not an access token");
        }
    }
}

#[test]
fn an_access_token_may_have_a_generic_type_and_a_nonce() {
    let scene = Scene::new("");
    let gateway = scene.serve("");
    let forms = [
        (json!("JWT"), json!({})),
        (json!("application/jwt"), json!({"type": "user", "events": ["launch"]})),
        (json!("JOSE"), json!({"token_use": "access"})),
        (json!("application/AT+JWT"), json!({"nonce": "n", "scope": null})),
        (json!("JWT"), json!({"nonce": "n"})),
        (json!("JWT"), json!({"nonce": "n", "scope": null, "typ": "Bearer"})),
        (json!("JWT"), json!({"nonce": "n", "scope": null, "scp": "notes:read"})),
        (json!("JWT"), json!({"nonce": "n", "scope": null, "azp": "client", "ver": "1.0"})),
    ];
    for (name, claims) in forms {
        let token = scene.issuer.signed_by(&scene.issuer.key, json!({"typ": name}), claims.clone());
        assert_eq!(listing(&gateway.client("/mcp/notes").bearer(&token)).status, 200, "{name} {claims}");
    }
}
