//! Takes secrets out of replies. APIs echo keys in errors, links and debug output, in any escaping.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use memchr::memmem::Finder;

/// Anything shorter is no secret, and would match all over a reply.
const MIN_LENGTH: usize = 4;
const MASK: &[u8] = b"[redacted]";

#[derive(Clone)]
pub struct Redactor {
    secret: String,
    /// Its longest run of letters and digits, which no escaping changes. A reply without that is clean.
    anchor: Finder<'static>,
}

impl Redactor {
    pub fn new(secret: &str) -> Option<Self> {
        let anchor = secret.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|run| run.len())?;
        (secret.len() >= MIN_LENGTH).then(|| Self { secret: secret.into(), anchor: Finder::new(anchor).into_owned() })
    }

    pub fn clean(&self, headers: &mut HeaderMap, body: &mut Bytes) {
        for value in headers.values_mut() {
            if let Some(cleaned) = self.cleaned(value.as_bytes()) {
                *value = HeaderValue::from_bytes(&cleaned).unwrap_or(HeaderValue::from_static(""));
            }
        }
        if let Some(cleaned) = self.cleaned(body) {
            *body = cleaned.into();
        }
    }

    pub fn cleaned(&self, text: &[u8]) -> Option<Vec<u8>> {
        if text.len() < self.secret.len() {
            return None;
        }
        self.anchor.find(text)?;
        let (mut out, mut rest) = (Vec::with_capacity(text.len()), text);
        while let Some((&first, after_first)) = rest.split_first() {
            match self.secret.chars().try_fold(rest, after_spelling) {
                Some(after_secret) => {
                    out.extend_from_slice(MASK);
                    rest = after_secret;
                }
                None => {
                    out.push(first);
                    rest = after_first;
                }
            }
        }
        Some(out)
    }
}

/// The rest of `text`, if it starts with `c` as a URL, JSON or HTML may write it, or as it is.
fn after_spelling(text: &[u8], c: char) -> Option<&[u8]> {
    let mut buffer = [0; 4];
    let plain = c.encode_utf8(&mut buffer).as_bytes();
    if c.is_ascii_alphanumeric() || !matches!(text.first(), Some(b'%' | b'\\' | b'&' | b'+')) {
        return text.strip_prefix(plain);
    }
    let percent = |prefix: &str| plain.iter().map(|byte| format!("{prefix}{byte:02x}")).collect();
    let unicode = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let named = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), (' ', "+")]
        .into_iter()
        .filter(|(known, _)| *known == c);
    let code = u32::from(c);
    let spellings =
        [percent("%25"), percent("%"), unicode, format!("\\{c}"), format!("&#{code};"), format!("&#x{code:x};")];
    let mut spellings = spellings.into_iter().chain(named.map(|(_, name)| name.into()));
    let after = |spelling: String| {
        text.split_at_checked(spelling.len()).filter(|(head, _)| head.eq_ignore_ascii_case(spelling.as_bytes()))
    };
    spellings.find_map(after).map(|(_, rest)| rest).or_else(|| text.strip_prefix(plain))
}
