//! `results.mask` on an HTTP API. The rig fails a test if one of these values ever shows.

use super::*;

const MASKS: &str = r#"results.mask = ["email", "card", { pattern = "EMP-[0-9]{6}" }]"#;
const EMAIL: &str = "zelda@hyrule.example";
const CARD: &str = "4111111111111111";

const PEOPLE: &str = r#"openapi: 3.1.0
info: { title: People, version: "1" }
paths:
  /people:
    get:
      operationId: listPeople
      parameters:
        - { name: cursor, in: query, schema: { type: string } }
        - { name: team, in: query, schema: { type: string } }
      responses: { "200": { description: Done } }
  /addresses:
    get:
      operationId: listAddresses
      parameters: [{ name: page, in: query, schema: { type: integer, default: 1 } }]
      responses: { "200": { description: Done } }
  /me:
    get: { operationId: getMe, responses: { "200": { description: Done } } }
"#;

struct People {
    upstream: Upstream,
    client: Client,
    _gateway: Gateway,
}

impl People {
    fn with(settings: &str) -> Self {
        let upstream = Upstream::start();
        let site = Site::new();
        site.pair("people", PEOPLE, &upstream, settings).secret("zelda").secret("41111111").secret("EMP-1");
        let gateway = site.serve();
        Self { upstream, client: gateway.client("/mcp/people"), _gateway: gateway }
    }

    fn answered(&self, reply: Reply) -> ToolResult {
        self.upstream.reply(reply);
        self.client.call("get_me", json!({}))
    }

    fn text(&self, text: &str) -> String {
        self.answered(Reply::bytes("text/plain", text.to_owned())).text().into()
    }
}

#[test]
fn a_mistake_in_a_mask_is_one_error_with_its_line() {
    let upstream = Upstream::start();
    let site = Site::new();
    let spellings = "results.mask = ['emails', 'cards', 'card_number', 'card_numbers']";
    site.api("notes", &upstream, spellings).run(&["validate"]).exited(0);
    for (mask, cause) in [
        ("'EMP-[0-9]+'", "{ pattern = "),
        ("{ regex = 'a' }", "{ pattern = "),
        ("{ pattern = 7 }", "{ pattern = "),
        ("{ pattern = 'EMP-(' }", "unclosed group"),
        ("{ pattern = '[0-9]*' }", "empty string"),
        (r"{ pattern = '\b' }", "empty string"),
        (r"{ pattern = '(\w{100}){100}' }", "too large"),
    ] {
        let settings = format!("results.mask = [\n  'email',\n  {mask},\n]");
        let output = site.api("notes", &upstream, &settings).run(&["validate"]).exited(1);
        let said = output.stdout + &output.stderr;
        assert_contains(&said, &[cause, "notes.toml:6"]);
        assert_eq!(said.matches("error[").count(), 1, "{said}");
    }
}

#[test]
fn json_is_masked_in_strings_keys_and_numbers_and_stays_valid() {
    let body = format!(
        r#"{{"a":"Ask zelda\u0040hyrule.example.","n":{CARD},"inner":"{{\"n\": {CARD}, \"to\": \"\\n{EMAIL}\"}}",
        "by":{{"{EMAIL}":1,"[masked]":2,"EMP-123456":3}},"at":1735689600000,"price":1.50}}"#
    );
    let result = People::with(MASKS).answered(Reply::json(body));
    let expected = r#"{"a":"Ask [masked].","n":"[masked]","inner":"{\"n\": \"[masked]\", \"to\": \"\\n[masked]\"}","#
        .to_owned()
        + r#""by":{"[masked]":1,"[masked] (2)":2,"[masked] (3)":3},"at":1735689600000,"price":1.50}"#;
    assert_eq!(result.text(), expected);
}

#[test]
fn values_are_found_however_they_are_written() {
    let people = People::with(MASKS);
    for (text, expected) in [
        ("<josé.o'neil+a@bücher.example>, 用户@例子.广告", "<[masked]>, [masked]"),
        ("to \"zelda h\"@hyrule.example or 'zelda@hyrule.example'", "to [masked] or '[masked]'"),
        ("/find?q=a%20zelda%40hyrule.example&b=zelda%2540hyrule.example", "/find?q=a%20[masked]&b=[masked]"),
        ("<p>zelda&#64;hyrule.example zelda&eacute;@hyrule.example</p>", "<p>[masked] [masked]</p>"),
        ("4111 1111 1111 1111 12 29, 3782-822463-10005", "[masked] 12 29, [masked]"),
        ("2029 5555555555554444 123; no=4111+1111+1111+1111", "2029 [masked] 123; no=[masked]"),
        ("card4222222222222 EMP%2D123456", "card[masked] [masked]"),
        ("data: {\"n\":4111111111111111}\n\n{\"n\":1}\n", "data: {\"n\":\"[masked]\"}\n\n{\"n\":1}\n"),
    ] {
        assert_eq!(people.text(text), expected);
    }
}

#[test]
fn what_only_resembles_a_value_is_left_alone() {
    let people = People::with(MASKS);
    for text in [
        "react@18.2.0 @types/node @ann.b root@localhost",
        "4242424242424241, 1735689600005, 1234567890123452, 0.4242424242424242",
        "2024-01-15 2024-01-16, 42424242-4242-4242-a242-42424242424f, abcdef4242424242424242abcdef",
        "7 42 42 42 42 42 42 42 42 9",
    ] {
        assert_eq!(people.text(text), text);
    }
}

#[test]
fn a_pattern_is_tried_on_each_string_and_its_boundaries_hold_in_any_script() {
    let people = People::with(r"results.mask = [{ pattern = '^[0-9]{4}$' }, { pattern = '\b(K[0-9]+|Émile)\b' }]");
    let body = json!(["1234", 1234, "12345", "员工K12的", "AK12", "à Émile"]);
    let expected = json!(["[masked]", "[masked]", "12345", "员工[masked]的", "AK12", "à [masked]"]);
    assert_eq!(people.answered(Reply::json(body)).json(), expected);
}

#[test]
fn errors_and_headers_are_masked_before_they_are_shortened() {
    let people = People::with(MASKS);
    let failure = people.answered(Reply::json(json!({"taken": EMAIL})).with_status(409)).failure("UPSTREAM_ERROR");
    assert_eq!(failure["body"], json!({"taken": "[masked]"}));
    let long = Reply::bytes("text/plain", format!("{}{EMAIL}", "=".repeat(3985))).with_status(400);
    assert_contains(&people.answered(long).failure("UPSTREAM_ERROR")["body"], &["=[masked]"]);
    let location = format!("{}{EMAIL}", "/".repeat(7985));
    assert_contains(people.answered(Reply::json("{}").header("location", &location)).notes(), &["/[masked]"]);
}

#[test]
fn no_cut_splits_a_value() {
    let people = People::with(&format!("{MASKS}\nresults.max_chars = 100"));
    people.upstream.reply(Reply::bytes("text/plain", format!("{EMAIL} {CARD}; ").repeat(30)));
    let pieces = follow(&people.client, "get_me", json!({}));
    assert_eq!(pieces.iter().map(ToolResult::text).collect::<String>(), "[masked] [masked]; ".repeat(30));
}

#[test]
fn text_in_bytes_is_masked_or_withheld_and_pictures_pass() {
    let people = People::with(MASKS);
    let bytes = |body: &[u8]| Reply::bytes("application/octet-stream", body.to_vec());
    let utf16: Vec<_> = format!("\u{feff}to {EMAIL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(people.answered(bytes(&utf16)).text(), "to [masked]");
    assert_eq!(people.answered(bytes(b"Ren\xe9,zelda\xe9@hyrule.example")).text(), "René,[masked]");
    for reply in [
        bytes(&utf16[2..]),
        bytes(b"\x82\x01\x14zelda@hyrule.example"),
        bytes(b"\x1f\x9d\x90abc").header("content-encoding", "compress"),
    ] {
        let result = people.answered(reply);
        assert_contains(result.text(), &["[withheld"]);
        assert_contains(result.notes(), &["The call succeeded"]);
    }
    let picture = people.answered(bytes(b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0"));
    assert_eq!(picture.0["content"][0]["type"], "image");
}

#[test]
fn a_link_with_a_masked_value_is_followed_by_a_token() {
    let people = People::with(MASKS);
    let link = "/people?cursor=zelda%40hyrule.example";
    for first_page in [
        Reply::json(json!({"data": [1], "next": link})),
        Reply::json(json!({"data": [1]})).header("link", &format!("<{link}>; rel=\"next\"")),
    ] {
        people.upstream.answer(move |request| {
            if request.target == link { Reply::json(json!({"data": [2]})) } else { first_page.clone() }
        });
        let pages = follow(&people.client, "list_people", json!({}));
        assert_eq!(pages.iter().map(|page| page.json()["data"][0].clone()).collect::<Vec<_>>(), [1, 2]);
    }
}

#[test]
fn a_link_that_repeats_the_calls_own_value_still_gives_arguments() {
    let people = People::with(MASKS);
    people.upstream.reply(Reply::json(json!({"data": [1], "next": "/people?team=a%40b.example&cursor=c2"})));
    let result = people.client.call("list_people", json!({"team": "a@b.example"}));
    assert_eq!(next_call(&result), Some(json!({"team": "a@b.example", "cursor": "c2"})));
}

#[test]
fn a_masked_cursor_gives_no_call_and_says_that_there_is_more() {
    let people = People::with(MASKS);
    for reply in [
        Reply::json(json!({"data": [1], "next_cursor": EMAIL})),
        Reply::json(json!({"data": [1]})).header("x-next-cursor", CARD),
    ] {
        people.upstream.reply(reply);
        let result = people.client.call("list_people", json!({}));
        assert_eq!(next_call(&result), None);
        assert_contains(result.notes(), &["a value that is masked", "The API has more"]);
    }
}

#[test]
fn pages_that_look_alike_once_masked_are_told_from_one_that_repeats() {
    let people = People::with(MASKS);
    people.upstream.answer(|request| {
        let page: u32 = request.target.split_once("page=").map_or(1, |(_, page)| page.parse().unwrap());
        Reply::json(json!([format!("zelda{}@hyrule.example", page.min(3))]))
    });
    let pages = follow(&people.client, "list_addresses", json!({}));
    assert_eq!(
        pages.iter().map(ToolResult::text).collect::<Vec<_>>(),
        [r#"["[masked]"]"#, r#"["[masked]"]"#, r#"["[masked]"]"#, "[]"]
    );
}

#[test]
fn a_pattern_that_would_take_quadratic_time_masks_the_rest_and_says_so() {
    let people = People::with("results.mask = [{ pattern = '.*[^A-Z]|[A-Z]' }]");
    assert_eq!(people.text("ABC"), "[masked]");
    assert_contains(people.text(&"A".repeat(1 << 20)), &["[masked] [the rest is masked too"]);
}

#[test]
fn only_the_value_goes_from_prose_without_spaces_and_cards_may_have_dots_or_tabs() {
    let people = People::with(r"results.mask = ['email', 'card', { pattern = 'sk-\w{48}' }]");
    let key = format!("sk-{}", "aB3".repeat(16));
    let cases = [
        ("詳細はzelda@hyrule.exampleまでご連絡ください", "詳細は[masked]までご連絡ください"),
        ("请联系zelda@hyrule.example.谢谢", "请联系[masked].谢谢"),
        ("zelda@hyrule.example로 보내세요", "[masked]로 보내세요"),
        ("<用户@例子.广告> <zelda@例子.中国>", "<[masked]> <[masked]>"),
        ("Card 4111.1111.1111.1111. Or 3782.822463.10005", "Card [masked]. Or [masked]"),
        ("Card\t4111\t1111\t1111\t1111\t12/30", "Card\t[masked]\t12/30"),
        ("It is 4012.888888881881 m", "It is 4012.888888881881 m"),
        (&format!("Use {key}."), "Use [masked]."),
    ];
    for (given, expected) in cases {
        assert_eq!(people.text(given), expected);
    }
}
