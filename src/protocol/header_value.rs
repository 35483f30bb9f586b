//! The headers that repeat a part of a request's body. A value that a header cannot hold is written in base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::HeaderValue;

const START: &str = "=?base64?";
const END: &str = "?=";

pub fn encode(text: &str) -> HeaderValue {
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let looks_encoded = text.starts_with(START) && text.ends_with(END);
    let value = if is_printable && text.trim() == text && !looks_encoded {
        HeaderValue::from_str(text)
    } else {
        HeaderValue::try_from(format!("{START}{}{END}", STANDARD.encode(text)))
    };
    value.expect("the text is printable ASCII")
}

/// Returns whether a header stands for `text`.
pub fn matches(header: &str, text: &str) -> bool {
    match header.strip_prefix(START).and_then(|rest| rest.strip_suffix(END)) {
        Some(encoded) => STANDARD.decode(encoded).is_ok_and(|bytes| bytes == text.as_bytes()),
        None => header == text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_sent_as_a_header_that_stands_for_it_alone() {
        let mut random = fastrand::Rng::with_seed(17);
        let pieces = ["a", " ", "\t", "\r\n", "é", "\u{7f}", START, END, "YQ=="];
        for _ in 0..2000 {
            let text: String = (0..random.usize(..5)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let header = encode(&text);
            let header = header.to_str().expect("it is ASCII");
            assert_eq!(header.trim(), header);
            assert!(matches(header, &text), "{text:?}");
            assert!(!matches(header, &format!("{text}a")), "{text:?}");
        }
    }
}
