//! The label that a client of a revision before 2026-07-28 repeats with each request.
//!
//! Such a client gives its name and its capabilities only in `initialize`. They are written into the label, as
//! `<label>~<client>.<abilities>`, so that no replica needs to remember them. A client that changes them there only changes
//! what it is called and what it is asked.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::protocol::Abilities;

const MAX_CLIENT_BYTES: usize = 60;

pub fn with_client(label: &str, client: &str) -> String {
    if client.is_empty() {
        return label.into();
    }
    format!("{label}~{}", URL_SAFE_NO_PAD.encode(&client[..client.floor_char_boundary(MAX_CLIENT_BYTES)]))
}

pub fn with_abilities(label: &str, abilities: Abilities) -> String {
    if abilities.is_empty() { label.into() } else { format!("{label}.{}", abilities.bits()) }
}

pub fn client_in(label: &str) -> Option<String> {
    let (_, rest) = label.split_once('~')?;
    String::from_utf8(URL_SAFE_NO_PAD.decode(rest.split('.').next()?).ok()?).ok()
}

pub fn abilities_in(label: Option<&str>) -> Abilities {
    let bits = label.and_then(|label| label.rsplit_once('.')?.1.parse().ok());
    Abilities::from_bits_truncate(bits.unwrap_or_default())
}
