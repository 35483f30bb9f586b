//! Which operations `expose` holds back for the secrets that their results hold.

use super::risk::{content, held_back, site_of};
use super::*;

fn returning(schema: Value) -> Value {
    json!({"responses": {"200": content(schema)}})
}

fn object(name: &str, schema: Value) -> Value {
    json!({"type": "object", "properties": Value::from_iter([(name, schema)])})
}

fn string() -> Value {
    json!({"type": "string"})
}

/// Checks rows of a result's schema, and the path of the secret in it, which is empty if there is none.
#[track_caller]
fn assert_secrets(rows: &[(Value, &str)], components: &Value, settings: &str) {
    let routes: Vec<_> = (0..rows.len()).map(|n| format!("GET /r{n}")).collect();
    let operations: Vec<_> =
        routes.iter().zip(rows).map(|(route, (schema, _))| (route.as_str(), returning(schema.clone()))).collect();
    let held = held_back(&site_of(&operations, components, &format!("expose = 'read'\n{settings}")));
    for (route, (schema, path)) in routes.iter().zip(rows) {
        let reason = format!("for returning a secret: `{path}` in its result");
        let expected = if path.is_empty() { Value::Null } else { reason.into() };
        assert_eq!(held[route], expected, "{schema}");
    }
}

#[test]
fn a_secret_is_found_however_the_schema_holds_it() {
    let password = object("password", string());
    let rows = [
        (object("clientSecret", string()), "clientSecret"),
        (object("private_key_pem", json!({})), "private_key_pem"),
        (object("code", json!({"type": "string", "format": "password"})), "code"),
        (object("key", json!({"type": "string", "description": "The API key."})), "key"),
        (object("apiKeys", json!({"type": "array", "items": object("key", string())})), "apiKeys.key"),
        (json!({"type": "array", "items": component("ApiKey")}), "value"),
        (object("env", json!({"type": "object"})), "env"),
        (object("Env", json!({"type": "array", "items": string()})), "Env"),
        (object("pin_code", string()), "pin_code"),
        (object("source", json!({"type": "object", "example": {"password": "x"}})), "source.password"),
        (json!({"allOf": [object("id", string()), password]}), "password"),
        (json!({"oneOf": [string(), password]}), "password"),
        (json!({"additionalProperties": password}), "*.password"),
        (object("a", object("b", object("c", object("d", password.clone())))), "a.b.c.d.password"),
    ];
    assert_secrets(&rows, &json!({"ApiKey": object("value", string())}), "");
}

#[test]
fn a_field_that_only_speaks_of_a_secret_holds_nothing_back() {
    let rows = [
        object("password", json!({"type": "string", "writeOnly": true})),
        object("login", json!({"writeOnly": true, "properties": {"password": string()}})),
        object("password", json!({"type": "string", "description": "It is never returned."})),
        object("has_password", json!({"type": "boolean"})),
        object("max_tokens", json!({"type": "integer"})),
        object("nextPageToken", string()),
        object("secretName", string()),
        object("secret", object("name", string())),
        object("key", string()),
        object("env", string()),
    ];
    assert_secrets(&rows.map(|schema| (schema, "")), &json!({}), "");
}

#[test]
fn a_secret_is_found_from_every_member_of_a_cycle() {
    let components = json!({
        "Pet": {"oneOf": [component("Cat"), component("Dog")]},
        "Cat": {"allOf": [component("Pet"), object("lives", string())]},
        "Dog": {"allOf": [component("Pet"), object("owner", component("Owner"))]},
        "Owner": {"properties": {"pet": component("Pet"), "password": string()}},
        "Tree": object("children", json!({"items": component("Tree")})),
        "List": {"items": component("List")},
    });
    let rows = [
        (component("Owner"), "password"),
        (component("Pet"), "owner.password"),
        (component("Cat"), "owner.password"),
        (component("Tree"), ""),
        (component("List"), ""),
    ];
    assert_secrets(&rows, &components, "");
}

#[test]
fn a_secret_that_config_removes_holds_nothing_back_but_one_beside_it_does() {
    let components = json!({"User": object("password", string())});
    let both = json!({"properties": {"owner": component("User"), "guest": component("User")}});
    let rows = [
        (object("owner", component("User")), ""),
        (both, "guest.password"),
        (component("User"), "password"),
        (object("a", object("token", string())), ""),
        (component("User"), ""),
    ];
    let settings = "results.remove = ['owner.password', '**.token']\ntools.get_r4.remove = ['password']";
    assert_secrets(&rows, &components, settings);
}

#[test]
fn a_secret_is_found_in_every_successful_response() {
    let plain = content(object("id", string()));
    let secret = content(object("password", string()));
    let by_media_type =
        json!({"application/json": {"schema": string()}, "text/xml": {"schema": object("password", string())}});
    let operations = [
        ("GET /later", json!({"responses": {"200": plain, "201": secret}})),
        ("GET /typed", json!({"responses": {"200": {"content": by_media_type}}})),
        ("GET /default", json!({"responses": {"default": secret}})),
        ("GET /error", json!({"responses": {"200": plain, "default": secret}})),
    ];
    let reason = "for returning a secret: `password` in its result";
    let expected = json!({"GET /later": reason, "GET /typed": reason, "GET /default": reason});
    assert_eq!(held_back(&site_of(&operations, &json!({}), "expose = 'read'")), expected);
}

#[test]
fn a_risk_in_the_config_does_not_serve_a_secret() {
    let operations = [("POST /find", returning(object("password", string())))];
    let site = site_of(&operations, &json!({}), "expose = 'read'\ntools.post_find.risk = 'read'");
    let output = site.run(&["validate", "--config", "api.toml"]).exited(0);
    assert_contains(output.stderr, &["post_find (`password` in its result)", r#"remove = ["password"]"#]);
}

#[test]
fn init_enables_no_read_of_a_secret_and_lint_names_one_that_is_enabled() {
    let operations = [("GET /a", returning(object("password", string()))), ("GET /b", returning(string()))];
    let site = site_of(&operations, &json!({}), "tools.get_a.enabled = true");
    let output = site.run(&["lint", "--config", "api.toml"]).exited(0);
    assert_contains(output.stdout, &["get_a: it returns a secret (`password` in its result)"]);

    site.run(&["init", "--spec", "spec.json", "--enable-read-only", "--out", "draft.toml"]).exited(0);
    let expected = ["`password` in its result)\n[tools.get_a]\nenabled = false", "[tools.get_b]\nenabled = true"];
    assert_contains(site.read("draft.toml"), &expected);
}
