//! The JSON and YAML readers agree with independent ones.

use toolgate::spec::schema::Rule;

use super::*;

#[test]
fn the_json_scanner_agrees_with_serde_json() {
    let (mut rng, mut valid) = (Rng::with_seed(3), 0);
    for _ in 0..20_000 {
        let value = value(&mut rng, 3, text);
        let mut text = if rng.bool() { format!("{value:#}") } else { value.to_string() };
        for _ in 0..rng.usize(..3) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..2));
            let piece =
                rng.choice(PIECES.iter().chain(&["0", "-", "e", "E+1", "\\u00e9", "\\u12"]).collect::<Vec<_>>());
            text.replace_range(start..end, piece.unwrap());
        }
        let theirs = serde_json::from_str::<Value>(&text).ok();
        assert_eq!(Tree::parse(&*text, 64).ok().map(|tree| tree.root().to_value()), theirs, "{text}");
        let compacted = toolgate::json::compact(&text).ok();
        assert_eq!(compacted.map(|text| serde_json::from_str::<Value>(&text).unwrap()), theirs, "{text}");
        valid += usize::from(theirs.is_some());
    }
    assert!((5000..15_000).contains(&valid), "{valid} texts were valid");
}

#[test]
fn the_yaml_reader_agrees_with_serde_saphyr() {
    // Numbers serialize as serde_json's private form, so this spells the value in types that YAML knows.
    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(untagged)]
    enum Plain {
        Null,
        Boolean(bool),
        Integer(i64),
        Text(String),
        List(Vec<Plain>),
        Map(BTreeMap<String, Plain>),
    }
    fn plain(value: Value) -> Plain {
        match value {
            Value::Null => Plain::Null,
            Value::Bool(flag) => Plain::Boolean(flag),
            Value::Number(number) => number.as_i64().map_or_else(|| Plain::Text(number.to_string()), Plain::Integer),
            Value::String(text) => Plain::Text(text),
            Value::Array(items) => Plain::List(items.into_iter().map(plain).collect()),
            Value::Object(members) => Plain::Map(members.into_iter().map(|(key, value)| (key, plain(value))).collect()),
        }
    }
    let mut rng = Rng::with_seed(4);
    for _ in 0..1000 {
        // A `const` is the one place where a description keeps any value whole.
        let parameter = json!({"name": "v", "in": "query", "schema": {"const": value(&mut rng, 3, text)}});
        let spec = json!({"openapi": "3.1.0", "paths": {"/": {"get": {"parameters": [parameter]}}}});
        let yaml = serde_saphyr::to_string(&plain(spec)).unwrap();
        let (ours, theirs) = (read(&yaml), serde_saphyr::from_str::<Value>(&yaml).unwrap());
        let spec::Operations::Http(operations) = &ours.operations else { panic!("{yaml}") };
        let rules = &ours.schemas[operations[0].parameters[0].schema].rules;
        let [Rule::Enum(choices)] = &**rules else { panic!("{rules:?} from\n{yaml}") };
        assert_eq!(choices[0], theirs["paths"]["/"]["get"]["parameters"][0]["schema"]["const"], "{yaml}");
    }
}
