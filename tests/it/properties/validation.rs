//! Validation refuses only what a full JSON Schema validator would.

use super::*;

fn word(rng: &mut Rng) -> String {
    rng.choice(["a", "b", "ab", "", "éé"]).unwrap().into()
}

fn schema(rng: &mut Rng, depth: usize) -> Value {
    const TYPES: [&str; 7] = ["string", "integer", "number", "boolean", "array", "object", "null"];
    const LIMITS: [&str; 10] = [
        "minimum",
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "minLength",
        "maxLength",
        "minItems",
        "maxItems",
        "minProperties",
        "maxProperties",
    ];
    let keyword = |rng: &mut Rng| match rng.usize(..if depth == 0 { 9 } else { 16 }) {
        0 | 1 => ("type", json!(rng.choice(TYPES))),
        2 => ("type", json!(rng.choose_multiple(TYPES, 2))),
        3 => ("enum", (0..3).map(|_| value(rng, 1, word)).collect()),
        4 => (rng.choice(LIMITS).unwrap(), json!(rng.u8(..3))),
        5 => ("multipleOf", json!(2)),
        6 => ("pattern", json!(rng.choice(["^a", "b$", "^.?$"]))),
        7 => (rng.choice(["nullable", "uniqueItems", "readOnly"]).unwrap(), json!(true)),
        8 => ("required", json!([word(rng)])),
        9 => (rng.choice(["items", "additionalProperties"]).unwrap(), schema(rng, depth - 1)),
        10 => ("additionalProperties", json!(false)),
        11 | 12 => ("properties", (0..2).map(|_| (word(rng), schema(rng, depth - 1))).collect()),
        13 => ("patternProperties", json!({"^a": schema(rng, depth - 1)})),
        _ => {
            let keyword = rng.choice(["allOf", "anyOf", "oneOf", "prefixItems"]).unwrap();
            (keyword, (0..2).map(|_| schema(rng, depth - 1)).collect())
        }
    };
    (0..rng.usize(1..4)).map(|_| keyword(rng)).collect()
}

#[test]
fn whatever_is_refused_breaks_the_faithful_schema() {
    let (mut rng, mut refused) = (Rng::with_seed(5), 0);
    for _ in 0..400 {
        let content = json!({"application/json": {"schema": schema(&mut rng, 3)}});
        let tool = tool_of("/", &json!({"requestBody": {"content": content}}), SchemaStyle::Faithful);
        let mut listed = Vec::new();
        tool.table.tools[0].definition().write(&mut listed, "tool");
        let faithful = serde_json::from_slice::<Value>(&listed).unwrap()["inputSchema"].take();
        let judge = jsonschema::validator_for(&faithful).unwrap();
        for _ in 0..40 {
            let arguments = json!({"body": value(&mut rng, 2, word)});
            if let Err(failure) = request(&tool, &arguments) {
                refused += 1;
                assert!(!judge.is_valid(&arguments), "{arguments} fits {faithful}, but: {failure:?}");
            }
        }
    }
    assert!((3000..13_000).contains(&refused), "{refused} calls were refused");
}
