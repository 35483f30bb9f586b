//! One rule takes every kind of secret out of replies, and leaves the data around it whole.

use super::*;

/// Each of these makes the variable `SECRET` a secret of the notes API.
const PLACES: [&str; 5] = [
    "headers.X-Account = { env = 'SECRET' }",
    "auth = { type = 'bearer', token = { env = 'SECRET' } }",
    "auth = { type = 'api_key', in = 'query', name = 'key', value = { env = 'SECRET' } }",
    "auth = { type = 'basic', username = 'me', password = { env = 'SECRET' } }",
    "tools.get_note.bind.id = { env = 'SECRET' }",
];

fn shown(settings: &str, secret: &str, reply: Reply) -> ToolResult {
    let upstream = Upstream::replying(reply);
    let gateway = Site::new().api("notes", &upstream, settings).env("SECRET", secret).serve();
    gateway.client("/mcp/notes").call("list_notes", json!({}))
}

#[test]
fn a_short_secret_is_not_cut_out_of_a_number_or_a_longer_word() {
    let kept = json!({"id": 1048217, "same": 4821, "price": 4821.5, "text": "a4821 48210 50% 14821"});
    for settings in PLACES {
        let result = shown(settings, "4821", Reply::json(json!({"kept": kept, "echo": "4821, ?a=4821"})));
        assert_eq!(result.json(), json!({"kept": kept, "echo": "[redacted], ?a=[redacted]"}), "{settings}");
    }
}

#[test]
fn a_long_secret_goes_wherever_it_occurs_and_json_stays_valid() {
    let body = r#"{"same":482148214821,"within":[-94821482148219.5],"text":"a482148214821b","other":48214821}"#;
    let masked = json!({"same": "[redacted]", "within": ["[redacted]"], "text": "a[redacted]b", "other": 48214821});
    for settings in PLACES {
        assert_eq!(shown(settings, "482148214821", Reply::json(body)).json(), masked, "{settings}");
    }
}

#[test]
fn neither_escapes_nor_punctuation_are_cut() {
    for (secret, body, masked) in [
        ("nowhere-to-be-seen", r#"["a\nowhere-to-be-seen"]"#, json!(["a[redacted]"])),
        (r#"{"pin":482148}"#, r#"{"sent":{"pin":482148}}"#, json!({"sent": {"[redacted]": "[redacted]"}})),
        ("first line\nsecond", r#"["first line\nsecond"]"#, json!(["[redacted]"])),
        ("true", r#"[true,"true"]"#, json!([true, "[redacted]"])),
    ] {
        assert_eq!(shown(PLACES[4], secret, Reply::json(body)).json(), masked, "{secret}");
    }
}

#[test]
fn each_line_of_a_stream_is_json_or_text_by_itself() {
    let body = "[warn] pin 4821 is wrong\ndata: {\"id\":4821,\"pin\":\"4821\"}\n";
    let masked = "[warn] pin [redacted] is wrong\ndata: {\"id\":4821,\"pin\":\"[redacted]\"}\n";
    assert_eq!(shown(PLACES[0], "4821", Reply::bytes("text/plain", body)).text(), masked);
}

#[test]
fn a_secret_is_found_in_utf16_that_no_label_names() {
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = |text: &str| text.encode_utf16().flat_map(bytes_of).collect::<Vec<u8>>();
        for (secret, text, masked) in [
            ("long/secret-0123", "key=long%2Fsecret-0123;long/secret-0123", "key=******************;****************"),
            ("4821", "pin 4821, order 48210", "pin ****, order 48210"),
            ("pässwort-0123456", "key pässwort-0123456.", "key ****************."),
            ("hunter2x", "密码hunter2x 。", "密码******** 。"),
        ] {
            let result = shown(PLACES[3], secret, Reply::bytes("text/plain", wide(text)));
            assert_eq!(result.text(), String::from_utf8_lossy(&wide(masked)), "{text}");
        }
    }
}

#[test]
fn a_secret_that_holds_another_goes_whole() {
    let upstream = Upstream::replying(Reply::json(json!(["account-1042:hunter2"])));
    let site = Site::new();
    site.api("notes", &upstream, &format!("headers.X-Account = {{ env = 'ACCOUNT' }}\n{}", PLACES[1]));
    let gateway = site.env("ACCOUNT", "account-1042").env("SECRET", "account-1042:hunter2").serve();
    assert_eq!(gateway.client("/mcp/notes").call("list_notes", json!({})).json(), json!(["[redacted]"]));
}

#[test]
fn a_short_key_in_a_base_url_follows_the_same_rule() {
    let upstream = Upstream::answering(|request| Reply::json(json!([request.target, "ak9x7q2ab"])));
    let site = Site::new();
    site.write("notes.yaml", NOTES).write("notes.toml", "spec = 'notes.yaml'\nbase_url.env = 'URL'\nexpose = 'read'");
    let gateway = site.env("URL", &format!("{}/v1alpha1/k9x7q2ab", upstream.url())).serve();
    let result = gateway.client("/mcp/notes").call("list_notes", json!({}));
    assert_eq!(result.json(), json!(["/v1alpha1/[redacted]/notes", "ak9x7q2ab"]));
}

#[test]
fn an_accented_letter_continues_a_word_and_a_colour_code_does_not() {
    let body = json!(["démodemo", "demoção", "密码是demo请", "\x1b[1;31mdemo\x1b[0m", "4mdemo"]);
    let masked = json!(["démodemo", "demoção", "密码是[redacted]请", "\x1b[1;31m[redacted]\x1b[0m", "4mdemo"]);
    assert_eq!(shown(PLACES[1], "demo", Reply::json(body)).json(), masked);
}

#[test]
fn a_secret_goes_from_json_or_a_script_within_a_json_string() {
    let written = [r"k7Md\/ENG+bPxR=", r"k7Md/ENG\u002BbPxR\u003d", r"k7Md\x2fENG+bPxR=", r"k7Md\\\/ENG+bPxR="];
    let body = json!(written.map(|secret| format!(r#"{{"key":"{secret}"}}"#)));
    let masked = json!(written.map(|_| r#"{"key":"[redacted]"}"#));
    assert_eq!(shown(PLACES[1], "k7Md/ENG+bPxR=", Reply::json(body)).json(), masked);
}

#[test]
fn a_secret_goes_without_its_padding_and_with_a_space_for_a_plus() {
    let body = json!(["k7Md/ENG+bPxRa", "k7Md/ENG bPxRa==", "k7Md%2FENG%2BbPxRa%3D%3D"]);
    assert_eq!(shown(PLACES[1], "k7Md/ENG+bPxRa==", Reply::json(body)).json(), json!(vec!["[redacted]"; 3]));
}
