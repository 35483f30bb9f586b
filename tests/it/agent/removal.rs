//! `remove` fails closed, both in its paths and in the replies that it cannot parse.

use super::*;

const USERS: &str = r#"openapi: 3.1.0
info: { title: Users, version: "1" }
paths:
  /users:
    get:
      operationId: listUsers
      responses:
        "200":
          description: Done
          content:
            application/json:
              schema:
                type: object
                properties:
                  data: { type: array, items: { type: object, properties: { email: { type: string } } } }
                  meta: { type: object }
"#;

const USER: &str = r#"{"id":1,"email":"PRIVATE"}"#;

/// Serves the notes API without the fields at `path`. The rig fails the test if `PRIVATE` ever shows.
fn hiding(path: &str) -> (Upstream, Gateway) {
    let upstream = Upstream::start();
    let gateway =
        Site::new().api("notes", &upstream, &format!("results.remove = ['{path}']")).secret("PRIVATE").serve();
    (upstream, gateway)
}

fn answered(upstream: &Upstream, gateway: &Gateway, reply: Reply) -> ToolResult {
    upstream.reply(reply);
    gateway.client("/mcp/notes").call("get_note", json!({"id": "7"}))
}

#[test]
fn a_path_that_cannot_be_meant_does_not_load() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let misspelled =
        ["$..email", "data[0].email", "data[?(@.a)].email", "$[\"email\"]", "data. email", "data.", "", "$"];
    let unsupported = ["data.**.email", "**", "*_email", "/data/email", "email,phone", "@.email"];
    for path in misspelled.into_iter().chain(unsupported) {
        for key in ["results.remove", "tools.get_note.remove"] {
            let output = site.api("notes", &upstream, &format!("{key} = ['{path}']")).run(&["validate"]).exited(1);
            assert_contains(output.stdout + &output.stderr, &["is not a path", "`**.email`"]);
        }
    }
}

#[test]
fn a_path_that_misses_where_the_spec_has_its_key_does_not_load() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let fitting = ["data.email", "data.*.email", "*.email", "**.EMAIL", "data.Email", "meta.email", "data.undeclared"];
    let missing = ["email", "items.email", "Email"];
    for (paths, code) in [(&fitting[..], 0), (&missing[..], 1)] {
        for path in paths {
            site.pair("users", USERS, &upstream, &format!("results.remove = ['{path}']"));
            let output = site.run(&["validate"]).exited(code);
            assert_eq!((output.stdout + &output.stderr).contains("write `**.email`"), code == 1, "{path}");
        }
    }
}

#[test]
fn every_spelling_that_loads_reaches_the_items_of_an_array() {
    for path in ["data.email", "data.*.email", "data.0.email", "$.data[*].email", ".data[].email", "*.*.email"] {
        let (upstream, gateway) = hiding(path);
        let result = answered(&upstream, &gateway, Reply::json(format!(r#"{{"data":[{USER}]}}"#)));
        assert_eq!(result.json(), json!({"data": [{"id": 1}]}), "{path}");
    }
}

#[test]
fn what_may_hold_the_key_and_cannot_be_parsed_is_withheld() {
    let utf16: Vec<_> = format!("\u{feff}{USER}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let utf32: Vec<_> = USER.chars().flat_map(|character| u32::from(character).to_be_bytes()).collect();
    let cases: [(&str, Vec<u8>); 16] = [
        ("application/json", b")]}'\n{\n \"email\": [\n  \"PRIVATE\"\n ]\n}".into()),
        ("text/javascript", format!("callback({USER})").into()),
        ("application/json", utf16[2..].into()),
        ("application/octet-stream", utf16),
        ("application/json", utf32),
        ("application/json", br#"{"\u0065mail":"PRIVATE","cut"#.into()),
        ("application/json", format!("{}{USER}{}", "[".repeat(600), "]".repeat(600)).into()),
        ("text/event-stream", b"data: {\"email\":\ndata: \"PRIVATE\"}\n\n".into()),
        ("application/xml", b"<user><email>PRIVATE</email></user>".into()),
        ("text/csv", b"id,Email\n1,PRIVATE".into()),
        ("application/yaml", b"email:\n- PRIVATE".into()),
        ("application/x-www-form-urlencoded", b"user%5Bemail%5D=PRIVATE".into()),
        ("application/cbor", b"\xa1\x65email\x67PRIVATE".into()),
        ("application/gzip", gzip(USER.as_bytes())),
        ("application/json", gzip(USER.as_bytes())),
        ("image/svg+xml", b"<svg><email>PRIVATE</email></svg>".into()),
    ];
    let (upstream, gateway) = hiding("**.email");
    for (media_type, body) in cases {
        let reply = || Reply::bytes(media_type, body.clone());
        assert!(answered(&upstream, &gateway, reply()).text().starts_with("[withheld"), "{media_type}");
        let failure = answered(&upstream, &gateway, reply().with_status(400)).failure("UPSTREAM_ERROR");
        assert_contains(&failure["body"], &["[withheld"]);
    }
}

#[test]
fn streams_strings_and_errors_lose_only_the_field() {
    let (upstream, gateway) = hiding("**.email");
    let in_string = |text: &str| json!({"payload": text}).to_string();
    for (media_type, body, shown) in [
        ("application/json", format!("\u{feff}{USER}"), "{\"id\":1}".to_owned()),
        ("application/json", r#"{"\u0065mail":"PRIVATE"}"#.into(), "{}".into()),
        ("application/json-seq", format!("\x1e{USER}\n"), "\x1e{\"id\":1}\n".into()),
        ("text/event-stream", format!("event: email\ndata: {USER}\n\n"), "event: email\ndata:{\"id\":1}\n\n".into()),
        ("application/json", in_string(USER), in_string("{\"id\":1}")),
    ] {
        assert_eq!(answered(&upstream, &gateway, Reply::bytes(media_type, body)).text(), shown);
    }
    let result = answered(&upstream, &gateway, Reply::json(in_string(&format!("Got {USER}"))));
    assert_contains(&result.json()["payload"], &["[withheld"]);

    let (upstream, gateway) = hiding("user.email");
    let wrapped = Reply::json(format!(r#"{{"error":{{"user":{USER}}}}}"#)).with_status(409);
    let failure = answered(&upstream, &gateway, wrapped).failure("UPSTREAM_ERROR");
    assert_eq!(failure["body"], json!({"error": {"user": {"id": 1}}}));
    let pieces = answered(&upstream, &gateway, Reply::json(format!("{{\"user\":\n{USER}\n,")));
    assert_eq!(pieces.text(), "{\"user\":\n{\"id\":1}\n,");
}

#[test]
fn images_and_text_without_the_key_pass() {
    let (upstream, gateway) = hiding("**.email");
    let image =
        answered(&upstream, &gateway, Reply::bytes("image/png", &b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0email"[..]));
    assert_eq!(image.0["content"][0]["type"], "image");
    for text in ["id,name\n1,Ann", "<a>Voicemail is off</a>", r#"{"said":"Your email: it's wrong","by":["email"]}"#] {
        assert_eq!(answered(&upstream, &gateway, Reply::bytes("text/plain", text)).text(), text);
    }
}

#[test]
fn a_write_whose_reply_is_withheld_is_a_success() {
    let (upstream, gateway) = hiding("email");
    upstream.reply(Reply::bytes("text/csv", "email\nPRIVATE").with_status(201));
    let result = gateway.client("/mcp/notes").call("create_note", json!({"body": {"text": "a"}}));
    assert!(result.text().starts_with("[withheld"));
    assert_contains(result.notes(), &["succeeded"]);
}

#[test]
fn a_reply_in_a_coding_that_is_not_undone_is_withheld() {
    let (upstream, gateway) = hiding("**.email");
    let reversed: String = USER.chars().rev().collect();
    let four_times = gzip(&gzip(&gzip(&gzip(USER.as_bytes()))));
    for (media_type, coding, body) in [
        ("application/json", "x-reversed", reversed.into_bytes()),
        ("image/png", "compress", gzip(USER.as_bytes())),
        ("image/png", "gzip, gzip, gzip, gzip", four_times),
    ] {
        let reply = || Reply::bytes(media_type, body.clone()).header("content-encoding", coding);
        assert!(answered(&upstream, &gateway, reply()).text().starts_with("[withheld"), "{coding}");
        let failure = answered(&upstream, &gateway, reply().with_status(400)).failure("UPSTREAM_ERROR");
        assert_contains(&failure["body"], &["[withheld"]);
    }
    let mislabelled = Reply::json(USER).header("content-encoding", "x-reversed");
    assert_eq!(answered(&upstream, &gateway, mislabelled).json(), json!({"id": 1}));
    for name in ["identity", "UTF-8"] {
        let plain = Reply::bytes("text/plain", "Done").header("content-encoding", name);
        assert_eq!(answered(&upstream, &gateway, plain).text(), "Done");
    }
}

#[test]
fn an_object_that_an_error_prints_is_withheld() {
    let (upstream, gateway) = hiding("**.email");
    for printed in ["No such User(id=1, email='PRIVATE')", "Bad: { email: \"PRIVATE\" }"] {
        let reply = Reply::json(json!({"detail": printed})).with_status(400);
        assert_contains(&answered(&upstream, &gateway, reply).failure("UPSTREAM_ERROR")["body"], &["[withheld"]);
    }
}

#[test]
fn a_key_goes_in_any_spelling_and_when_it_is_flattened() {
    let kept = json!({"home_emails": 1, "_home_email": 2, "home_email_verified": 3, "user.name": 4});
    let cases = [
        ("home_email", vec!["HomeEmail", "HOME-EMAIL", "home_email[0]", "home_email.address"]),
        ("**.homeEmail", vec!["home_email", "user.home_email", "users[0][Home Email]"]),
        ("users.home_email", vec!["Users.HomeEmail", "users.3.home_email", "users[home_email]"]),
    ];
    for (path, keys) in cases {
        let mut body = kept.clone();
        for key in keys {
            body[key] = "PRIVATE".into();
        }
        let (upstream, gateway) = hiding(path);
        assert_eq!(answered(&upstream, &gateway, Reply::json(&body)).json(), kept, "{path}");
        let in_string = answered(&upstream, &gateway, Reply::json(json!(body.to_string()))).json();
        assert_eq!(in_string, kept.to_string(), "{path}");
    }
}

#[test]
fn a_string_that_holds_data_with_the_key_is_withheld_and_prose_is_not() {
    let (upstream, gateway) = hiding("**.email', 'owner.id");
    let shown = |text: &str| answered(&upstream, &gateway, Reply::json(json!({"text": text}))).json()["text"].clone();
    for data in [
        "id,Email,name\r\n1,PRIVATE,Ann",
        "\"email\"\nPRIVATE",
        "<user kind=\"a\" email='PRIVATE'/>",
        "<user><email value=\"PRIVATE\"/></user>",
        "<SOAP-ENC:Email>PRIVATE</SOAP-ENC:Email >",
        "user:\n  email: PRIVATE",
        "email: PRIVATE\nname: Ann",
        "User(name=Ann, email=PRIVATE)",
        "cb({\"user[email]\": \"PRIVATE\"})",
    ] {
        assert_contains(shown(data), &["[withheld"]);
    }
    for ordinary in [
        "Send your name, email, and phone.\nThanks, Ann",
        "email: must not be empty",
        "Usage: invite <email>\nSends an email.",
        "<p id=\"a\">No email came</p>",
        "{\n  \"id\": 1,\n  \"kind\": \"email\"\n}",
        "https://example.com/?by=email&emails=2&id=7",
    ] {
        assert_eq!(shown(ordinary), ordinary);
    }
}

#[test]
fn a_url_loses_the_value_of_a_hidden_parameter() {
    let (upstream, gateway) = hiding("**.email");
    let url = "/users?a=1&user%5Bemail%5D=PRIVATE&b=2#Email=PRIVATE";
    let cleaned = "/users?a=1&user%5Bemail%5D=[removed]&b=2#Email=[removed]";
    let result = answered(&upstream, &gateway, Reply::json(json!({"url": url})).header("location", url));
    assert_eq!(result.json()["url"], cleaned);
    assert_contains(result.notes(), &[cleaned]);
    let failure = answered(&upstream, &gateway, Reply::status(300).header("location", url)).failure("UPSTREAM_ERROR");
    assert_contains(failure, &[cleaned]);
}

#[test]
fn a_next_link_with_a_hidden_parameter_is_followed_only_with_the_calls_own_value() {
    let upstream = Upstream::start();
    let spec = USERS.replace("      responses:", "      parameters: [{ name: email, in: query }]\n      responses:");
    let gateway =
        Site::new().pair("users", &spec, &upstream, "results.remove = ['**.email']").secret("PRIVATE").serve();
    let client = gateway.client("/mcp/users");
    let linking = |url: &str| {
        let in_header = Reply::json(r#"{"data":[1]}"#).header("link", &format!("<{url}>; rel=\"next\""));
        [Reply::json(json!({"data": [1], "next": url})), in_header]
    };
    for reply in linking("http://127.0.0.1/users?email=ann&resume=2") {
        upstream.reply(reply);
        let next = next_call(&client.call("list_users", json!({"email": "ann"}))).unwrap();
        client.call("list_users", next);
        assert_eq!(upstream.last_request().target, "/users?email=ann&resume=2");
    }
    for reply in linking("http://127.0.0.1/users?email=PRIVATE&order=up") {
        upstream.reply(reply);
        let result = client.call("list_users", json!({}));
        assert_eq!(next_call(&result), None);
        assert_contains(result.notes(), &["more"]);
    }
}

#[test]
fn a_stream_that_has_the_field_outside_its_data_is_withheld() {
    let (upstream, gateway) = hiding("**.email");
    for stream in [
        "event: email: PRIVATE\ndata: {}\n\n",
        "event: email PRIVATE\ndata: {}\n\n",
        "event: email\ndata: \"PRIVATE\"\n\n",
        "id: email=PRIVATE\ndata: {}\n\n",
        ": email PRIVATE\ndata: {}\n\n",
    ] {
        let result = answered(&upstream, &gateway, Reply::bytes("text/event-stream", stream));
        assert!(result.text().starts_with("[withheld"), "{stream}");
    }
    let named = "event: email.sent\r\ndata:{}\n\ndata: [DONE]\n";
    assert_eq!(answered(&upstream, &gateway, Reply::bytes("text/event-stream", named)).text(), named);
}
