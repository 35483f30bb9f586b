//! Tokens that the issuer is asked about (RFC 7662).

use super::issuer::now;
use super::*;

pub const SETTINGS: &str =
    "[access.issuers.introspection]\nclient_id = \"gate\"\nclient_secret = { env = \"CLIENT_SECRET\" }";

#[test]
fn an_opaque_token_is_asked_about_once_however_many_calls_bring_it() {
    let scene = Scene::new("");
    let gateway = scene.serve(&format!("{SETTINGS}\ncache = \"1h\""));
    let token = scene.issuer.opaque_token(json!({"iss": null, "exp": null}));
    let client = gateway.client("/mcp/notes").bearer(&token);
    let calls: Vec<_> = (0..10).map(|_| client.begin(&client.call_message("list_notes", json!({})))).collect();
    calls.into_iter().for_each(|call| _ = ToolResult::of(finish(call).json()).json());
    assert_eq!(scene.caller(&gateway, json!({})).names(), NOTES_TOOLS);
    assert_invalid(&client.bearer("ak_mistyped"), "not known");
    assert_invalid(&client.bearer(&Issuer::start(&scene.site).token(json!({}))), "not from a known issuer");

    let [question] = &scene.issuer.requests("/introspect")[..] else { panic!("expected one question") };
    assert_eq!(question.form(), json!({"token": token, "token_type_hint": "access_token"}));
    assert_eq!(question.header("authorization"), Some(&*exchange::basic()));
}

#[test]
fn an_answer_is_checked_like_a_jwt() {
    let scene = Scene::new("");
    let gateway = scene.serve(SETTINGS);
    let cases = [
        (json!({"active": false}), "not active"),
        (json!({"active": "true"}), "not active"),
        (json!({"iss": "https://other.test"}), "not active"),
        (json!({"aud": "other"}), "another audience"),
        (json!({"aud": null}), "another audience"),
        (json!({"exp": now() - 1}), "has expired"),
        (json!({"nbf": now() + 600}), "not valid yet"),
        (json!({"sub": null}), "no subject"),
        (json!({"token_type": "refresh_token"}), "not an access token"),
        (json!({"token_class": "refresh_token"}), "not an access token"),
        (json!({"cnf": {"jkt": "thumbprint"}}), "bound to a key"),
    ];
    for (answer, why) in cases {
        assert_invalid(&gateway.client("/mcp/notes").bearer(&scene.issuer.opaque_token(answer)), why);
    }
    let token = scene.issuer.opaque_token(json!({}));
    scene.issuer.state().answers.get_mut(&token).unwrap()["nbf"] = Value::Null;
    assert_eq!(gateway.client("/mcp/notes").bearer(&token).names(), NOTES_TOOLS);
}

#[test]
fn a_lost_role_and_then_a_revocation_take_hold_of_calls_and_streams() {
    let scene = Scene::new("tools.create_note.roles = [\"editor\"]");
    let gateway = scene.serve(&format!("{SETTINGS}\njwts = true\ncache = \"200ms\""));
    let editor = || json!({"roles": ["editor"]});
    for token in [scene.issuer.token(editor()), scene.issuer.opaque_token(editor())] {
        scene.issuer.describe(&token, editor());
        let client = gateway.client("/mcp/notes").bearer(&token);
        assert_eq!(client.names(), NOTES_TOOLS);
        let mut stream = client.listen();

        scene.issuer.describe(&token, json!({}));
        assert_eq!(stream.next().unwrap()["method"], "notifications/tools/list_changed");
        assert_eq!(client.names(), ["get_note", "list_notes"]);

        scene.issuer.state().answers.clear();
        assert!(stream.all(|message| message["method"].is_null()));
        assert_invalid(&client, "not active");
    }
}

#[test]
fn a_bare_active_leaves_a_jwt_its_claims() {
    let scene = Scene::new("");
    scene.issuer.state().replies.insert("/introspect", Reply::json(json!({"active": true})));
    let gateway = scene.serve(&format!("{SETTINGS}\njwts = true"));
    assert_eq!(scene.caller(&gateway, json!({})).names(), NOTES_TOOLS);
    assert_invalid(&scene.caller(&gateway, json!({"exp": now() - 1})), "has expired");
    assert_eq!(scene.issuer.requests("/introspect").len(), 1);
}

#[test]
fn an_issuer_that_gives_no_answer_is_a_503_which_is_not_remembered() {
    let scene = Scene::new("");
    let gateway = scene.serve(SETTINGS);
    let token = scene.issuer.opaque_token(json!({}));
    let client = gateway.client("/mcp/notes").bearer(&token);
    let echo = Reply::json(json!({"error": token}));
    for reply in [echo.clone().with_status(500), echo.with_status(401), Reply::json(&token), Reply::drop_connection()] {
        scene.issuer.state().replies.insert("/introspect", reply);
        assert_eq!(listing(&client).status, 503);
    }
    scene.issuer.state().replies.clear();
    assert_eq!(client.names(), NOTES_TOOLS);
}

#[test]
fn an_active_token_of_another_kind_is_refused() {
    let scene = Scene::new("");
    let gateway = scene.serve("introspection = { client_id = 'gate', client_secret = { env = 'CLIENT_SECRET' } }");
    let client_with = |claims| gateway.client("/mcp/notes").bearer(&scene.issuer.opaque_token(claims));
    let marks = [
        json!({"token_type": "Bearer", "token_use": "refresh_token"}),
        json!({"token_type": "Bearer", "typ": "ID"}),
        json!({"token_type": "RefreshToken"}),
        json!({"token_usage": "authorization_code"}),
        json!({"at_hash": "h"}),
    ];
    for claims in marks {
        assert_invalid(&client_with(claims), "not an access token");
    }
    assert_eq!(client_with(json!({"token_type": "Bearer", "nonce": "n"})).names(), NOTES_TOOLS);
}

#[test]
fn made_up_tokens_do_not_hold_up_one_that_was_active() {
    let scene = Scene::new("");
    let gateway = scene.serve(&format!("{SETTINGS}\ncache = \"1ms\""));
    let client = gateway.client("/mcp/notes").bearer(&scene.issuer.opaque_token(json!({})));
    assert_eq!(client.names(), NOTES_TOOLS);

    scene.issuer.state().replies.insert("/introspect", Reply::hang());
    let asked_before = scene.issuer.requests("/introspect").len();
    let mut waiting = Vec::new();
    for number in 0..64 {
        let stranger = gateway.client("/mcp/notes").bearer(&format!("made-up-{number}"));
        waiting.push(stranger.begin(&stranger.message("tools/list", json!({}))));
    }
    wait_until("every turn to be taken", || scene.issuer.requests("/introspect").len() == asked_before + 64);
    scene.issuer.state().replies.clear();

    assert_eq!(client.names(), NOTES_TOOLS);
    assert!(scene.issuer.requests("/introspect").len() > asked_before + 64, "the issuer is asked again");
    assert_eq!(scene.issuer.server.hang_ups(), 0, "no made-up token has given up its turn");
}
