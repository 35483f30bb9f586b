//! What particular identity providers send, and what they ask for.

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED_SIGNING, EcdsaKeyPair, KeyPair};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};

use super::exchange::auth;
use super::issuer::{RSA, encode};
use super::*;

fn using_client_credentials(more: &str) -> Scene {
    let scene = Scene::new("");
    scene.site.api("notes", &scene.upstream, &auth(&scene.issuer, "client_credentials", more));
    scene
}

#[test]
fn an_organisation_may_be_a_list_or_an_object_that_names_exactly_one() {
    let scene = Scene::new("orgs = ['acme', 'id']");
    let gateway = scene.serve("");
    let is_member = |org: &Value| !scene.caller(&gateway, json!({"org": org})).names().is_empty();
    for org in [json!("acme"), json!(["acme"]), json!({"acme": {}}), json!([{"acme": {"id": "7"}}])] {
        assert!(is_member(&org), "{org}");
    }
    let several = [json!(["acme", "other"]), json!({"acme": {}, "other": {}}), json!([{"acme": {}}, "other"])];
    for org in several.iter().chain(&[json!({}), json!([]), json!({"id": "acme"}), json!({"other": {"acme": {}}})]) {
        assert!(!is_member(org), "{org}");
    }
}

#[test]
fn roles_give_scopes_only_to_a_token_that_has_no_claim_for_them() {
    let scene = Scene::new("");
    let gateway = scene.serve("role_scopes = { 'Notes.Read.All' = ['notes:read'] }");
    let names = |claims| scene.caller(&gateway, claims).names();
    assert_eq!(names(json!({"scope": null, "roles": ["Notes.Read.All"]})), ["get_note", "list_notes"]);
    assert!(names(json!({"scope": null, "roles": ["notes:write"]})).is_empty());
    assert!(names(json!({"scope": null, "scp": "other", "roles": ["Notes.Read.All"]})).is_empty());
    assert!(names(json!({"scope": "", "roles": ["Notes.Read.All"]})).is_empty());
}

#[test]
fn es512_is_accepted_from_a_published_key_and_under_its_own_name() {
    let scene = Scene::new("");
    let [published, stranger] = [0, 1].map(|_| EcdsaKeyPair::generate(&ECDSA_P521_SHA512_FIXED_SIGNING).unwrap());
    let (x, y) = published.public_key().as_ref()[1..].split_at(66);
    scene.issuer.state().keys.push(json!({"kty": "EC", "crv": "P-521", "kid": "k", "x": encode(x), "y": encode(y)}));
    let gateway = scene.serve("");
    let status = |key: &EcdsaKeyPair, algorithm: &str| {
        let header = encode(json!({"alg": algorithm, "kid": "k"}).to_string());
        let message = format!("{header}.{}", encode(scene.issuer.claims(json!({})).to_string()));
        let signature = key.sign(&aws_lc_rs::rand::SystemRandom::new(), message.as_bytes()).unwrap();
        listing(&gateway.client("/mcp/notes").bearer(&format!("{message}.{}", encode(signature)))).status
    };
    assert_eq!([status(&published, "ES512"), status(&stranger, "ES512"), status(&published, "ES256")], [200, 401, 401]);
}

#[test]
fn only_a_bearer_token_is_sent_to_the_upstream() {
    let scene = using_client_credentials("");
    let gateway = scene.serve("");
    let client = scene.caller(&gateway, json!({}));
    for token_type in [json!("DPoP"), json!("mac"), json!("N_A"), json!(7)] {
        scene.issuer.state().grant = json!({"token_type": token_type});
        assert_contains(reading(&client).failure("TOKEN_EXCHANGE_FAILED"), &["is not Bearer"]);
    }
    assert!(scene.upstream.requests().is_empty());
    for token_type in [json!("bearer"), json!("BearerToken"), json!(null)] {
        scene.issuer.state().grant = json!({"token_type": token_type, "expires_in": 0});
        reading(&client).json();
    }
}

#[test]
fn an_assertion_can_name_a_certificate_and_another_audience() {
    let scene = using_client_credentials(
        "private_key.file = 'key.pem'\ncertificate.file = 'cert.pem'\nassertion_audience = 'https://tenant.test/'",
    );
    let key_pair = rcgen::KeyPair::from_pem(&RSA.pem).unwrap();
    let certificate = rcgen::CertificateParams::default().self_signed(&key_pair).unwrap();
    scene.site.write("key.pem", &RSA.pem).write("cert.pem", certificate.pem());
    reading(&scene.caller(&scene.serve(""), json!({}))).json();

    let form = scene.issuer.requests("/token")[0].form();
    let public = DecodingKey::from_jwk(&serde_json::from_value(RSA.jwk.clone()).unwrap()).unwrap();
    let mut validation = Validation::new(Algorithm::PS256);
    validation.set_audience(&["https://tenant.test/"]);
    let assertion = jsonwebtoken::decode::<Value>(form["client_assertion"].as_str().unwrap(), &public, &validation);
    assert_eq!(assertion.unwrap().header.x5t_s256, Some(encode(Sha256::digest(certificate.der()))));

    let refusal = || scene.site.run(&["validate", "--dir", "."]).exited(1).stderr;
    scene.site.write("cert.pem", "nonsense");
    assert_contains(refusal(), &["`auth.certificate`: expected an X.509 certificate"]);
    scene.site.api("notes", &scene.upstream, &auth(&scene.issuer, "client_credentials", "assertion_audience = 'a'"));
    assert_contains(refusal(), &["only for `private_key_jwt`"]);
}

#[test]
fn extra_scopes_are_asked_for_everywhere_and_never_prefixed() {
    let scene = Scene::new("");
    let gateway = scene.serve("scope_prefix = 'api/'\nextra_scopes = ['organization']");
    let expected = ["api/notes:read", "api/notes:write", "organization"];
    assert_eq!(gateway.get("/.well-known/oauth-protected-resource").json()["scopes_supported"], json!(expected));
    let reader = scene.caller(&gateway, json!({"scope": "notes:read unrelated"}));
    let step_up = reader.post(&reader.call_message("create_note", json!({})));
    for response in [listing(&gateway.client("/mcp")), listing(&gateway.client("/mcp").bearer("wrong")), step_up] {
        assert_contains(response.header("www-authenticate").unwrap(), &[&format!("scope=\"{}\"", expected.join(" "))]);
    }
}

#[test]
fn a_list_of_scopes_that_is_empty_or_too_long_for_a_header_is_left_out() {
    let scene = Scene::new("scopes = { read = [], write = [] }");
    let many = Vec::from_iter((0..100).map(|number| format!("scope{number}")));
    scene.site.api("many", &scene.upstream, &format!("scopes.read = {many:?}"));
    let gateway = scene.serve("");
    for (path, count) in [("/mcp/notes", None), ("/mcp/many", Some(101))] {
        let metadata = gateway.get(&format!("/.well-known/oauth-protected-resource{path}")).json();
        assert_eq!(metadata["scopes_supported"].as_array().map(Vec::len), count);
        assert!(!listing(&gateway.client(path)).header("www-authenticate").unwrap().contains("scope="));
    }
}

#[test]
fn a_gateway_that_has_only_keys_sends_no_client_to_look_for_an_issuer() {
    let site = Site::new();
    let gateway = site.api("notes", &Upstream::start(), "").write("gateway.toml", "access.keys = []").serve();
    let response = listing(&gateway.client("/mcp/notes"));
    assert_eq!((response.status, response.header("www-authenticate")), (401, Some("Bearer realm=\"toolgate\"")));
    for path in ["", "/mcp", "/mcp/notes"] {
        assert_eq!(gateway.get(&format!("/.well-known/oauth-protected-resource{path}")).status, 404);
    }
}
