//! Finds the keys in a URL that came from a variable or a file, as in `https://host/<key>/graphql`.

use url::Url;

/// A shorter part of a URL, such as `v1` or `graphql`, is not taken for a key.
pub(super) const MIN_KEY_LENGTH: usize = 8;
/// A shorter part is taken for a key only if it mixes letters and digits.
const MIN_UNMIXED_KEY_LENGTH: usize = 12;

/// The parts of one URL that may be keys, as they are written in it. The default has none.
#[derive(Default)]
pub struct UrlKeys(Vec<String>);

impl UrlKeys {
    /// Finds the keys in a URL. A path to a file has none.
    pub fn of(address: &str) -> Self {
        let Ok(url) = Url::parse(address) else { return Self::default() };
        let segments = url.path().split('/').map(without_file_ending);
        let values = url.query().unwrap_or_default().split(['&', '=']);
        let mut keys: Vec<_> = segments.chain(values).filter(|part| may_be_key(part)).map(str::to_owned).collect();
        // A key that is part of another must not be masked first, which would leave the rest of that one.
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        Self(keys)
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.iter().any(|key| text.contains(key))
    }

    /// Replaces each key by the word `redacted`, which leaves a URL valid.
    pub fn mask(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for key in &self.0 {
            masked = masked.replace(key, "redacted");
        }
        masked
    }
}

/// Judges a path segment or a query value. A plain word such as `organizations` is no key, and nor is `v1alpha1`.
pub(super) fn may_be_key(part: &str) -> bool {
    if part.len() < MIN_KEY_LENGTH || part.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return false;
    }
    if part.len() >= MIN_UNMIXED_KEY_LENGTH {
        return true;
    }
    let is_version = matches!(part.as_bytes(), [b'v', b'0'..=b'9', ..]);
    let has_letter = part.contains(|character: char| character.is_ascii_alphabetic());
    let has_digit = part.contains(|character: char| character.is_ascii_digit());
    has_letter && has_digit && !is_version
}

/// Returns `openapi` for `openapi.json.gz`.
fn without_file_ending(segment: &str) -> &str {
    let unpacked = segment.strip_suffix(".gz").unwrap_or(segment);
    match unpacked.rsplit_once('.') {
        Some((stem, ending)) if ending.bytes().all(|byte| byte.is_ascii_lowercase()) => stem,
        _ => unpacked,
    }
}
