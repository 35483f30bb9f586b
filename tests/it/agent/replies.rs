//! What becomes of images, files, escapes, encodings and headers.

use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";
const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";
const GIF: &[u8] = b"GIF89a\x01\0\x01\0\x80\0\0";
const WEBP: &[u8] = b"RIFF\x1a\0\0\0WEBPVP8L\x0d\0\0\0";
const TIFF: &[u8] = b"II*\0\x08\0\0\0\xff";

struct Notes {
    upstream: Upstream,
    gateway: Gateway,
}

impl Notes {
    fn serve(settings: &str) -> Self {
        let upstream = Upstream::start();
        let gateway = Site::new().api("notes", &upstream, settings).secret_env("KEY", "key-é-3f9a1c77d0").serve();
        Self { upstream, gateway }
    }

    fn shown(&self, media_type: &str, body: impl AsRef<[u8]>) -> ToolResult {
        self.answered(Reply::bytes(media_type, body.as_ref().to_vec()))
    }

    fn answered(&self, reply: Reply) -> ToolResult {
        self.upstream.reply(reply);
        self.gateway.client("/mcp/notes").call("get_note", json!({"id": "7"}))
    }
}

/// Writes each character as a `\u` escape, or as a pair of them.
fn escaped(text: &str) -> String {
    text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<Vec<_>>().concat()
}

#[test]
fn an_image_block_is_typed_by_its_bytes() {
    let notes = Notes::serve("");
    for (bytes, media_type) in [(PNG, "image/png"), (JPEG, "image/jpeg"), (GIF, "image/gif"), (WEBP, "image/webp")] {
        for label in ["image/jpg", "application/octet-stream", "text/plain; charset=iso-8859-1", "application/json"] {
            let block = &notes.shown(label, [bytes, b"\xff"].concat()).0["content"][0];
            assert_eq!((&block["type"], &block["mimeType"]), (&json!("image"), &json!(media_type)), "{label}");
        }
    }
}

#[test]
fn nothing_else_becomes_an_image_block() {
    let notes = Notes::serve("");
    for (label, media_type) in [("image/tiff", "image/tiff"), ("image/png", "application/octet-stream")] {
        assert_eq!(notes.shown(label, TIFF).0["content"][0]["resource"]["mimeType"], media_type);
    }
    assert_eq!(notes.shown("image/png", r#"{ "error": "none" }"#).text(), r#"{"error":"none"}"#);
    assert_eq!(notes.shown("text/plain", "GIF89a is a format").text(), "GIF89a is a format");
}

#[test]
fn a_file_that_is_labelled_as_text_keeps_its_bytes() {
    let notes = Notes::serve("results.max_binary_bytes = 4");
    for file in [b"PK\x03\x04\x14\0\xe9", &b"%PDF-1.7\n%\xe2\xe3"[..], &gzip(b"a,b"), TIFF] {
        for label in ["application/json", "text/html; charset=UTF-8", "text/csv;charset=ISO-8859-1"] {
            let described = format!("{} bytes of application/octet-stream", file.len());
            assert_contains(notes.shown(label, file).text(), &[&described]);
        }
    }
}

#[test]
fn utf8_is_not_garbled_by_a_servers_default_charset() {
    let notes = Notes::serve("");
    for label in ["application/json;charset=ISO-8859-1", "text/plain; charset=us-ascii"] {
        assert_eq!(notes.shown(label, r#"["Zoë","日本"]"#).text(), r#"["Zoë","日本"]"#);
        assert_eq!(notes.shown(label, b"[\"Zo\xeb\"]").text(), r#"["Zoë"]"#);
    }
}

#[test]
fn bytes_that_only_claim_to_be_media_do_not_get_past_remove() {
    let notes = Notes::serve("results.remove = ['**.email', '**.prénom']");
    let user = br#"{"email":"PRIVATE"}"#;
    for (label, body) in [
        ("image/png", gzip(user)),
        ("audio/wav", b"\xa1\x65email\x67PRIVATE".into()),
        ("image/png", [&PNG[..8], &gzip(user)].concat()),
        ("image/png", [PNG, user].concat()),
        ("image/webp", [WEBP, r#"{"prénom":1}"#.as_bytes()].concat()),
        ("image/jpeg", [JPEG, b"id,email\n1,PRIVATE"].concat()),
        ("image/gif", b"GIF89a,email\n1,PRIVATE".into()),
    ] {
        assert!(notes.shown(label, &body).text().starts_with("[withheld"), "{body:?}");
    }

    // The short name would occur by chance among so many pixels.
    let notes = Notes::serve("results.remove = ['**.id']");
    let mut pixels = vec![0; 1_000_000];
    fastrand::Rng::with_seed(1).fill(&mut pixels);
    for (start, kind) in [(PNG, "image"), (JPEG, "image"), (GIF, "image"), (WEBP, "image"), (TIFF, "resource")] {
        assert_eq!(notes.shown("image/tiff", [start, &pixels].concat()).0["content"][0]["type"], kind);
    }
}

#[test]
fn a_large_file_is_described_to_a_model_and_given_whole_to_a_command() {
    let file = |size| Reply::bytes("application/zip", vec![0; size]).header("content-disposition", "filename=a.zip");
    let result = Notes::serve("").answered(file(2 << 20));
    assert_contains(result.text(), &["2097152 bytes of application/zip", "above 1 MiB"]);
    assert_contains(result.notes(), &["a.zip"]);

    let settings = "results.max_binary_bytes = 20";
    let notes = Notes::serve(settings);
    assert_eq!(notes.answered(file(20)).0["content"][0]["type"], "resource");
    assert_contains(notes.shown("image/png", PNG).text(), &["bytes of image/png"]);
    notes.upstream.reply(file(21));
    let output = Site::new().api("notes", &notes.upstream, settings).run(&["call", "list_notes"]).exited(0);
    assert_eq!(output.stdout, "\0".repeat(21));
}

#[test]
fn escapes_become_letters_wherever_json_is() {
    let notes = Notes::serve("");
    let town = escaped("Århus 🌍");
    for (label, layout) in [
        ("application/json", r#"{"@":["@"]}"#),
        ("text/html", "[ \"@\" ]"),
        ("application/x-ndjson", "{\"a\":\"@\"}\nbroken \\u00e9\n[\"@\"]\n"),
        ("text/event-stream", "data: {\"a\":\"@\"}\r\n\r\n"),
    ] {
        assert_eq!(notes.shown(label, layout.replace('@', &town)).text(), layout.replace('@', "Århus 🌍"));
    }
    let failed = notes.answered(Reply::json(format!(r#"["{town}"]"#)).with_status(400));
    assert_contains(&failed.0["content"][0]["text"], &["Århus 🌍"]);
}

#[test]
fn an_escape_stays_if_it_is_needed_or_is_content() {
    let notes = Notes::serve("");
    let needed = r#"["\u0022\u005c\u000a\u0000","\\u00e9","\ud83c \udf0d\ud83c","\u202e\udb40\udc41"]"#;
    assert_eq!(notes.shown("application/json", needed).text(), needed);
    let source = "const a =\n\"\\u00e9\"\n";
    assert_eq!(notes.shown("text/javascript", source).text(), source);
}

#[test]
fn json_with_letters_is_the_same_value() {
    let pieces =
        [r"\\", r#"\""#, r"\/", r"\n", r"\u005c", r"\u0022", r"\u0075", r"\u00E9", r"\ud83c\udf0d", "u0041", "é"];
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..5000 {
        let content: String = (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect();
        let text = format!(r#"{{"{content}": "{content}"}}"#);
        let mut written = String::new();
        assert!(toolgate::json::write_with_letters(&mut written, &text));
        assert_eq!(written.parse::<Value>().unwrap(), text.parse::<Value>().unwrap(), "{text}");
    }
}

#[test]
fn a_secret_is_redacted_in_whatever_escapes_or_encoding_it_came() {
    let notes = Notes::serve("auth = { type = 'api_key', in = 'query', name = 'key', value = { env = 'KEY' } }");
    let body = format!(r#"["{}"]"#, escaped("key-é-3f9a1c77d0"));
    assert_eq!(notes.shown("application/json", body).text(), r#"["[redacted]"]"#);
    let body = b"<?xml version='1.0' encoding='latin1'?><a>key-\xe9-3f9a1c77d0</a>";
    assert_contains(notes.shown("application/xml", body).text(), &["<a>[redacted]</a>"]);
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let notes = Notes::serve("");
    let document = |label: &str, text: &[u8]| {
        [format!("<?xml version='1.0' encoding='{label}'?><a>").as_bytes(), text, b"</a>"].concat()
    };
    let wide = |start: &str| -> Vec<u8> {
        let text = format!("{start}<?xml version='1.0' encoding='UTF-16'?><a>Köln</a>");
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    for (label, body) in [
        ("application/atom+xml", document("ISO-8859-1", b"K\xf6ln")),
        ("application/octet-stream", document("windows-1252", b"K\xf6ln")),
        ("text/xml; charset=iso-8859-1", document("Shift_JIS", b"K\xf6ln")),
        ("application/xml", wide("\u{feff}")),
        ("application/xml", wide("")),
    ] {
        assert_eq!(notes.shown(label, body).text(), "<?xml version='1.0' encoding='UTF-8'?><a>Köln</a>", "{label}");
    }
    for (label, declared) in [("application/xml", "utf-16"), ("application/xml; charset=utf-8", "ISO-8859-1")] {
        assert_contains(notes.shown(label, document(declared, "Köln".as_bytes())).text(), &["<a>Köln</a>"]);
    }
}

#[test]
fn json_with_a_byte_order_mark_is_read_and_loses_its_hidden_fields() {
    let text = "\u{feff}{\"town\":\"Köln\",\"email\":\"a\"}";
    let body: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(
        Notes::serve("results.remove = ['email']").shown("application/json", body).json(),
        json!({"town": "Köln"})
    );
}

#[test]
fn declared_headers_are_shown_unless_they_may_hold_a_credential_or_a_hidden_field() {
    let shown = ["x-job", "x-ratelimit-remaining", "x-error-code"];
    let kept_back = ["set-cookie", "authorization", "x-subject-token", "x-jwt", "x-pass", "x-user-email", "x-phone"];
    let declared = |names: &[&str]| -> Value { names.iter().map(|name| (*name, json!({}))).collect() };
    let responses = json!({
        "202": {"description": "Begun", "headers": declared(&[&shown[..2], &kept_back].concat())},
        "409": {"$ref": "#/components/responses/Busy"},
    });
    let spec = json!({
        "openapi": "3.0.3",
        "info": {"title": "Jobs", "version": "1"},
        "paths": {"/jobs": {"post": {"operationId": "addJob", "responses": responses}}},
        "components": {
            "responses": {"Busy": {"description": "Busy", "headers": declared(&shown[2..])}},
            "securitySchemes": {"main": {"type": "apiKey", "in": "header", "name": "X-Pass"}},
        },
    });
    let upstream = Upstream::start();
    let settings = "results.remove = ['user.email']\ntools.add_job.remove = ['**.phone']";
    let gateway = Site::new().pair("jobs", &spec.to_string(), &upstream, settings).secret("PRIVATE").serve();
    for status in [202, 409] {
        let mut reply = Reply::json("{}").with_status(status).header("x-undeclared", "PRIVATE");
        for name in shown {
            reply = reply.header(name, "7");
        }
        for name in kept_back {
            reply = reply.header(name, "PRIVATE");
        }
        upstream.reply(reply);
        let result = gateway.client("/mcp/jobs").call("add_job", json!({}));
        assert_contains(result.0, &["x-job: 7", "x-ratelimit-remaining: 7", "x-error-code: 7"]);
    }
}

#[test]
fn only_a_write_that_adds_is_hinted_as_harmless() {
    let upstream = Upstream::start();
    let cases = [
        ("put", "/a", "a", true),
        ("patch", "/b", "b", true),
        ("post", "/c/{id}", "c", true),
        ("post", "/d", "lamp_update", true),
        ("post", "/e", "create_data_set", false),
        ("get", "/f", "get_set", false),
    ];
    let item = |method: &str, name: &str| json!({method: {"operationId": name, "responses": {}}});
    let paths: Value = cases.iter().map(|(method, path, name, _)| (*path, item(method, name))).collect();
    let spec = json!({"openapi": "3.0.3", "info": {"title": "Lamps", "version": "1"}, "paths": paths});
    let tools = Site::new().pair("lamps", &spec.to_string(), &upstream, "").serve().client("/mcp/lamps").list();
    for (_, _, name, is_destructive) in cases {
        let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(tool["annotations"]["destructiveHint"], is_destructive, "{name}");
        assert_eq!(tool["inputSchema"]["properties"].get("confirm"), None, "{name}");
    }
}
