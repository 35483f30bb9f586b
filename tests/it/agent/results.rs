//! `fields`, and cuts.

use fastrand::Rng;

use super::*;

fn serving(body: &Value, settings: &str) -> (Upstream, Gateway) {
    let upstream = Upstream::replying(Reply::json(body));
    let gateway = Site::new().api("notes", &upstream, settings).serve();
    (upstream, gateway)
}

fn get(gateway: &Gateway, fields: Value) -> ToolResult {
    gateway.client("/mcp/notes").call("get_note", Value::from_iter([("id", "7".into()), ("fields", fields)]))
}

#[test]
fn fields_pass_through_arrays_and_a_miss_names_what_exists() {
    let (upstream, gateway) = serving(&json!({"n": 1, "tags": [{"name": "a", "by": {"id": 1, "mail": "m"}}]}), "");
    let result = get(&gateway, json!(["tags.by.id", "tags[].title"]));
    assert_eq!(result.json(), json!({"tags": [{"by": {"id": 1}}]}));
    assert_eq!(result.notes(), "The field `tags.title` matches nothing. `tags` has: by, name");
    assert_eq!(upstream.only_request().target, "/notes/7");
}

#[test]
fn a_write_looks_done_whatever_happens_to_its_result() {
    let (_upstream, gateway) = serving(&json!({"id": 7, "text": "x".repeat(500)}), "results.max_chars = 200");
    let result = gateway.client("/mcp/notes").call("create_note", json!({"body": {"text": "x"}, "fields": ["nope"]}));
    assert_eq!(result.json()["id"], 7);
    assert_contains(result.notes(), &["matches nothing", "do not repeat it"]);
    assert_eq!(next_call(&result), None);
}

#[test]
fn default_fields_give_way_but_removed_fields_never_show() {
    let body = json!({"id": 7, "text": "t", "by": {"mail": "m"}});
    let (upstream, gateway) = serving(&body, r#"results = { fields = ["id"], remove = ["**.mail"] }"#);
    assert_eq!(get(&gateway, Value::Null).json(), json!({"id": 7}));
    assert_eq!(get(&gateway, json!([])).json(), json!({"id": 7, "text": "t", "by": {}}));
    assert_eq!(get(&gateway, json!(["by.mail"])).json(), json!({"by": {}}));

    upstream.reply(Reply::json(json!({"version": 2})));
    assert_eq!(get(&gateway, Value::Null).json(), json!({"version": 2}));
    upstream.reply(Reply::json(json!({"mail": "m", "error": "no"})).with_status(400));
    assert_eq!(get(&gateway, Value::Null).failure("UPSTREAM_ERROR")["body"], json!({"error": "no"}));
}

#[test]
fn removed_fields_do_not_show_in_lines_of_json() {
    let (upstream, gateway) = serving(&Value::Null, r#"results.remove = ["mail"]"#);
    upstream.reply(Reply::bytes("application/x-ndjson", "{\"id\":1,\"mail\":\"m\"}\n{\"mail\":\"n\"}\nend"));
    assert_eq!(get(&gateway, Value::Null).text(), "{\"id\":1}\n{}\nend");
}

#[test]
fn a_nested_list_is_cut_on_whole_items_and_the_note_counts_them() {
    let rows = |count| json!({"total": 100, "data": {"rows": vec![json!({"text": "x".repeat(78)}); count]}});
    let (_upstream, gateway) = serving(&rows(100), "results.max_chars = 1000");
    let result = get(&gateway, Value::Null);
    assert_eq!(result.json(), rows(10));
    assert_contains(result.notes(), &["kept 10 of 100 items of `data.rows`"]);
}

#[test]
fn the_rest_of_a_long_text_string_or_map_can_be_read() {
    let text = "é\"東🌍\n".repeat(400);
    let (upstream, gateway) = serving(&json!({"name": "a", "file": {"content": text}}), "results.max_chars = 500");
    let parts = || follow(&gateway.client("/mcp/notes"), "get_note", json!({"id": "7"}));
    let content = |part: &ToolResult| part.json()["file"]["content"].as_str().unwrap().to_owned();
    assert_eq!(parts().iter().map(content).collect::<String>(), text);

    upstream.reply(Reply::bytes("text/plain", text.clone()));
    assert_eq!(parts().iter().map(ToolResult::text).collect::<String>(), text);

    let map: Value = (0..300).map(|n| (format!("key{n}"), n)).collect();
    upstream.reply(Reply::json(&map));
    let members: Vec<_> = parts().iter().flat_map(|part| part.json().as_object().unwrap().clone()).collect();
    assert_eq!((members.len(), Value::from_iter(members)), (300, map));
}

const KEYS: [&str; 12] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "é\"", "x.y", ""];

fn any_json(rng: &mut Rng, depth: usize) -> Value {
    let width = if rng.bool() { 3 } else { 18 };
    match rng.usize(if depth == 0 {
        4..8
    } else if depth < 4 {
        0..8
    } else {
        0..4
    }) {
        0 => [Value::Null, true.into()][rng.usize(..2)].clone(),
        1 => serde_json::from_str(&format!("{}.50", rng.u128(..))).unwrap(),
        2 | 3 => (0..rng.usize(..width * width))
            .map(|_| rng.choice(['a', '"', '\\', '\n', '\u{1}', '東', '🌍']).unwrap())
            .collect::<String>()
            .into(),
        4 | 5 => (0..rng.usize(..width)).map(|_| any_json(rng, depth + 1)).collect(),
        _ => (0..rng.usize(..width)).map(|_| (rng.choice(KEYS).unwrap(), any_json(rng, depth + 1))).collect(),
    }
}

fn is_subset(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, value)| whole.get(key).is_some_and(|original| is_subset(value, original)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() <= whole.len() && part.iter().zip(whole).all(|(item, original)| is_subset(item, original))
        }
        (Value::String(part), Value::String(whole)) => whole.starts_with(part),
        _ => part == whole,
    }
}

#[test]
fn any_cut_or_projected_result_is_valid_json_that_fits_and_is_a_subset() {
    for max_chars in [100, 400, 3000] {
        let (upstream, gateway) = serving(&Value::Null, &format!("results.max_chars = {max_chars}"));
        let (client, mut cuts) = (gateway.client("/mcp/notes"), 0);
        for seed in 0..300 {
            let rng = &mut Rng::with_seed(seed);
            let body = any_json(rng, 0);
            let path = |rng: &mut Rng| rng.choose_multiple(KEYS, 2)[..rng.usize(1..=2)].join(".");
            let fields: Vec<_> = (0..rng.usize(..2) * 4).map(|_| path(rng)).collect();
            upstream.reply(Reply::json(&body));

            let result = client.call("get_note", json!({"id": "7", "fields": fields}));
            assert!(result.text().chars().count() <= max_chars, "seed {seed}: {result:?}");
            assert!(is_subset(&result.json(), &body), "seed {seed}: {result:?}");
            let is_cut = result.notes().contains("Cut to fit");
            assert!(is_cut || !fields.is_empty() || result.json() == body, "seed {seed}: cut in silence");
            cuts += usize::from(is_cut);
        }
        assert!(cuts > 20, "only {cuts} results were cut");
    }
}
