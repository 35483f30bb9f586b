//! Masks hide every value that is planted, change nothing else, and agree with the `regex` crate.

use std::time::Instant;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use toolgate::mask::{MASKED, Mask, Masks, Pattern};

use super::*;

fn pattern(written: &str) -> Mask {
    Mask::Pattern(Pattern::new(written).unwrap().into())
}

fn usual_masks() -> Masks {
    Masks::new(&[Mask::Email, Mask::Card, pattern("EMP-[0-9]{6}")])
}

fn card(rng: &mut Rng) -> String {
    let (prefix, length) = rng.choice([("4", 13), ("4", 16), ("4", 19), ("37", 15), ("55", 16), ("6011", 16)]).unwrap();
    let mut digits = prefix.to_owned();
    while digits.len() < length - 1 {
        digits.push(rng.digit(10));
    }
    let weigh = |(position, digit): (usize, u8)| {
        let digit = usize::from(digit - b'0');
        if position % 2 == 0 { [0, 2, 4, 6, 8, 1, 3, 5, 7, 9][digit] } else { digit }
    };
    let sum: usize = digits.bytes().rev().enumerate().map(weigh).sum();
    format!("{digits}{}", (10 - sum % 10) % 10)
}

fn hidden_text(rng: &mut Rng) -> String {
    let value = match rng.usize(..3) {
        0 => rng.choice(["ann@example.com", "josé+1@bücher.co.uk", "用户@例子.广告", "o'neil@a-b.io"]).unwrap().into(),
        1 => format!("EMP-{:06}", rng.u32(..1_000_000)),
        _ => {
            let digits = card(rng);
            let groups: Vec<_> = digits.as_bytes().chunks(4).map(|group| str::from_utf8(group).unwrap()).collect();
            groups.join(rng.choice(["", " ", "-"]).unwrap())
        }
    };
    match rng.usize(..4) {
        0 => utf8_percent_encode(&value, NON_ALPHANUMERIC).to_string(),
        1 => value.chars().map(|character| format!("&#{};", u32::from(character))).collect(),
        _ => value,
    }
}

/// Returns a value, and what it must be once it is masked.
fn planted(rng: &mut Rng, depth: usize) -> (Value, Value) {
    match rng.usize(..if depth == 0 { 3 } else { 6 }) {
        0 => (card(rng).parse().unwrap(), MASKED.into()),
        1 => {
            let clean = value(rng, 1, text);
            (clean.clone(), clean)
        }
        2 => {
            let before = text(rng);
            let after = text(rng);
            (format!("{before}<{}>{after}", hidden_text(rng)).into(), format!("{before}<{MASKED}>{after}").into())
        }
        3 => {
            let (given, expected): (Vec<_>, Vec<_>) = (0..rng.usize(..4)).map(|_| planted(rng, depth - 1)).unzip();
            (given.into(), expected.into())
        }
        4 => {
            let (given, expected) = planted(rng, depth - 1);
            (json!({hidden_text(rng): given}), json!({MASKED: expected}))
        }
        _ => {
            let (given, expected) = planted(rng, depth - 1);
            (json!([given]).to_string().into(), json!([expected]).to_string().into())
        }
    }
}

#[test]
fn each_planted_value_is_hidden_and_nothing_else_changes() {
    let masks = usual_masks();
    for seed in 0..5000 {
        let rng = &mut Rng::with_seed(seed);
        let (given, expected) = planted(rng, 3);
        let mut json = given.to_string();
        if rng.bool() {
            json = json.replace('@', "\\u0040").replace('E', "\\u0045");
        }
        let masked = masks.in_json(&json).unwrap_or_else(|| json.clone());
        assert_eq!(serde_json::from_str::<Value>(&masked).unwrap(), expected, "seed {seed}: {json}");
    }
}

#[test]
fn any_text_can_be_masked_and_json_of_it_stays_valid() {
    let masks = Masks::new(&[Mask::Email, Mask::Card, pattern("é|7a|\"")]);
    let pieces =
        ["\\", "\\u", "00", "d83d", "%", "C3", "%A9", "&", "#", ";", "\0", "é", "@", "a.bc", "7", "\"", "[", "]"];
    for seed in 0..10_000 {
        let rng = &mut Rng::with_seed(seed);
        let text: String = (0..rng.usize(..16)).map(|_| rng.choice(pieces).unwrap()).collect();
        assert!(!masks.in_text(&text).unwrap_or_else(|| text.clone()).contains('é'), "seed {seed}");
        if let Some(masked) = masks.in_json(&json!({&text: [&text]}).to_string()) {
            assert!(serde_json::from_str::<Value>(&masked).is_ok(), "seed {seed}: {masked}");
        }
    }
}

#[test]
fn a_pattern_hides_what_the_regex_crate_finds() {
    let parts = ["a", "b+", "é", ".", "[ab]{2}", "(a|ab)", ".*?b", "(?:b.*c|b)", "c?", "^", "$", "(?m:^)", r"\s"];
    let run_of_placeholders = regex::Regex::new(r"(\[masked\])+").unwrap();
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let written: String = (0..rng.usize(1..4)).map(|_| rng.choice(parts).unwrap()).collect();
        let Ok(compiled) = Pattern::new(&written) else { continue };
        let masks = Masks::new(&[Mask::Pattern(compiled.into())]);
        let reference = regex::Regex::new(&written).unwrap();
        for _ in 0..30 {
            let text: String =
                (0..rng.usize(..20)).map(|_| rng.choice(['a', 'b', 'c', 'é', ' ', '\n']).unwrap()).collect();
            let replaced = reference.replace_all(&text, MASKED);
            let expected = run_of_placeholders.replace_all(&replaced, MASKED);
            assert_eq!(masks.in_text(&text).as_deref().unwrap_or(&text), expected, "{written} in {text:?}");
        }
    }
}

/// At this size, work that grew with the square of the length would take minutes.
#[test]
fn hostile_texts_take_linear_time() {
    let masks = Masks::new(&[Mask::Email, Mask::Card, pattern("A.*z|A")]);
    for piece in ["A", "@", "a@a.", "a.", "\"@a.bc", "4", "4444 ", "4 ", "%25", "\\", "&#", "[", "{}\n", "a@b.co "] {
        let text = piece.repeat(250_000 / piece.len());
        let started_at = Instant::now();
        masks.in_text(&text);
        masks.in_json(&json!([text]).to_string());
        assert!(started_at.elapsed() < crate::rig::PATIENCE, "{piece}");
    }
}
