//! Small changes to a tree or a text, which mostly leave it close enough to valid to get past the first check.

use super::*;

/// Words that one of the readers acts on.
const WORDS: &str = "$ref $defs $id $anchor allOf anyOf oneOf not if then else items prefixItems properties required \
    additionalProperties patternProperties type enum const default nullable readOnly writeOnly format pattern minimum \
    maximum multipleOf minLength maxItems object array string integer number boolean binary byte file schema content \
    in name style explode query querystring path header cookie body formData form label matrix simple deepObject \
    spaceDelimited collectionFormat get head servers url swagger 2.0 3.0.3 3.2.0 application/json text/plain */* \
    application/xml multipart/mixed application/merge-patch+json description fields confirm _skip _meta id data items.id \
    items next next_cursor has_more total page cursor hidden errors nodes edges node pageInfo __typename * {id} # #/ (a*)*b";
const NUMBERS: &str = "0 -0 -1 1 2 0.1 30.0 1e2 1e-400 1e400 255 65536 4294967295 4294967296 9223372036854775807 \
    -9223372036854775808 18446744073709551615 18446744073709551616 1e999999999999";
/// Syntax of YAML, TOML, GraphQL and JSON.
const MARKS: &str = r#"&a *a <<: !!str !!binary --- ... | >- ? ~ ''' """ [[ ]] ! @ $ ( ) \u0000 \ud800 \udc00 \x"#;

fn one_of(rng: &mut Rng, words: &'static str) -> &'static str {
    rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap()
}

pub fn word(rng: &mut Rng) -> String {
    match rng.usize(..10) {
        0..6 => one_of(rng, WORDS).into(),
        6 => text(rng).repeat(rng.usize(..700)),
        _ => text(rng),
    }
}

fn pointers(value: &Value, at: &str, all: &mut Vec<String>) {
    all.push(at.into());
    for (n, item) in value.as_array().into_iter().flatten().enumerate() {
        pointers(item, &format!("{at}/{n}"), all);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        pointers(member, &format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")), all);
    }
}

/// With fewer than `most` changes.
pub fn tree(rng: &mut Rng, original: &Value, most: usize) -> Value {
    let mut root = original.clone();
    for _ in 0..rng.usize(..most) {
        let mut places = Vec::new();
        pointers(&root, "", &mut places);
        let (here, there) = (rng.choice(&places).unwrap(), rng.choice(&places).unwrap());
        let new = match rng.usize(..8) {
            0 | 1 => root.pointer(there).unwrap().clone(),
            2 => json!({"$ref": format!("#{there}")}),
            3 => parsed(one_of(rng, NUMBERS).as_bytes()),
            4 => word(rng).into(),
            _ => value(rng, 2, word),
        };
        let room = 3000 / places.len();
        match (rng.usize(..8), root.pointer_mut(here).unwrap()) {
            (0..4, Value::Object(members)) => _ = members.insert(word(rng), new),
            (4, Value::Object(members)) => members.retain(|_, _| rng.usize(..4) > 0),
            (0..2, Value::Array(items)) => items.push(new),
            (2..4, Value::Array(items)) => {
                *items = items.iter().cycle().take(rng.usize(..=room.min(60))).cloned().collect()
            }
            (0, Value::String(text)) => *text = String::from_utf8_lossy(&bytes(rng, text, 3)).into(),
            (1, Value::Number(number)) => *number = one_of(rng, NUMBERS).parse().unwrap(),
            (5, old) => {
                let key = word(rng);
                for _ in 0..rng.choice([1, 1, 2, 30]).unwrap() {
                    *old = if rng.bool() { json!([old.take()]) } else { json!({&key: old.take()}) };
                }
            }
            (6, old) if rng.bool() => *old = old.to_string().into(),
            (_, old) => *old = new,
        }
    }
    root
}

/// With fewer than `most` changes. What comes out need not be UTF-8.
pub fn bytes(rng: &mut Rng, original: &str, most: usize) -> Vec<u8> {
    let mut bytes = original.as_bytes().to_vec();
    for _ in 0..rng.usize(..most) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.choice([0, 0, 1, 1, 4, 40]).unwrap());
        let new = match rng.usize(..12) {
            0 => vec![rng.u8(..)],
            1 => bytes[start..end].repeat(rng.usize(..300)),
            2..4 => bytes[rng.usize(..=bytes.len())..].iter().take(rng.usize(..60)).copied().collect(),
            4..6 => one_of(rng, MARKS).into(),
            6 => one_of(rng, NUMBERS).into(),
            7 => Vec::new(),
            _ => word(rng).into(),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

/// Puts words and lines in each other's places, which keeps the syntax of TOML and GraphQL more often than not.
pub fn words(rng: &mut Rng, original: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut lines: Vec<_> = original.lines().map(String::from).collect();
    let all: Vec<_> = original.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
    for _ in 0..rng.usize(1..4) {
        let (n, other) = (rng.usize(..lines.len()), rng.choice(&lines).unwrap().clone());
        let old = rng.choice(lines[n].split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>());
        lines[n] = match (rng.usize(..8), old) {
            (0, _) | (_, None) => other,
            (1, _) => String::new(),
            (2, Some(old)) => lines[n].replacen(old, one_of(rng, NUMBERS), 1),
            (3, Some(old)) => lines[n].replacen(old, &word(rng), 1),
            (_, Some(old)) => lines[n].replacen(old, rng.choice(&all).unwrap(), 1),
        };
    }
    let most = rng.choice([1, 1, 1, 3]).unwrap();
    String::from_utf8_lossy(&bytes(rng, &lines.join("\n"), most)).into()
}

/// A tree's text, which is now and then broken too.
pub fn json_text(rng: &mut Rng, original: &Value) -> bytes::Bytes {
    let (text, most) = (tree(rng, original, 5).to_string(), rng.choice([1, 1, 4]).unwrap());
    bytes(rng, &text, most).into()
}

/// A value that roughly fits an advertised schema.
pub fn instance(rng: &mut Rng, schema: &Value) -> Value {
    let mut any = |key| rng.choice(schema[key].as_array()?);
    if let Some(choice) = any("enum") {
        return choice.clone();
    }
    if let Some(branch) = any("anyOf") {
        return instance(rng, branch);
    }
    match schema["type"].as_str() {
        Some("object") => {
            let is_required =
                |name: &String| schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            let members = schema["properties"].as_object().into_iter().flatten();
            let chosen: Vec<_> = members.filter(|(name, _)| is_required(name) || rng.usize(..3) == 0).collect();
            chosen.into_iter().map(|(name, schema)| (name, instance(rng, schema))).collect()
        }
        Some("array") => (0..rng.usize(..3)).map(|_| instance(rng, &schema["items"])).collect(),
        Some("integer" | "number") if rng.usize(..4) == 0 => parsed(one_of(rng, NUMBERS).as_bytes()),
        Some("integer" | "number") => rng.u8(1..5).into(),
        Some("boolean") => rng.bool().into(),
        Some("string") => word(rng).into(),
        _ => value(rng, 1, word),
    }
}
