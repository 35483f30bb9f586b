//! Tells the format of a file from a glance at its bytes, without parsing it.

use std::sync::LazyLock;

use regex::bytes::Regex;

/// Returns whether the bytes are packed with gzip.
pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

/// Returns whether the text begins as GraphQL SDL does, which no JSON or YAML description can.
pub fn is_sdl(text: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?-u)\A(?:\s|#[^\n]*\n)*(?:"""|(?:"[^\n]*"\s+)?(?:schema\s*[{@]|directive\s*@|(?:extend|type|interface|union|enum|input|scalar)\s+\w))"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });
    START.is_match(text)
}

/// Returns whether the bytes may be an API's description. What a GraphQL endpoint answers to a GET is none: that
/// is an error, or a web page.
pub fn may_be_description(bytes: &[u8]) -> bool {
    if is_gzip(bytes) || is_sdl(bytes) {
        return true;
    }
    let is_web_page = bytes.trim_ascii_start().starts_with(b"<");
    let mentions = |key: &str| memchr::memmem::find(bytes, key.as_bytes()).is_some();
    !is_web_page && (mentions("openapi") || mentions("swagger") || mentions("__schema"))
}
