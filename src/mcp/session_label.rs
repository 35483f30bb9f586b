//! The label that a client of a revision before 2026-07-28 repeats with each request.
//!
//! Such a client declares its capabilities only in `initialize`. They are written into the label, so that no replica
//! needs to remember them. A client that changes them there only changes what it is asked.

use crate::protocol::Abilities;

pub fn with_abilities(name: &str, abilities: Abilities) -> String {
    if abilities.is_empty() { name.into() } else { format!("{name}.{}", abilities.bits()) }
}

pub fn abilities_in(label: Option<&str>) -> Abilities {
    let bits = label.and_then(|label| label.rsplit_once('.')?.1.parse().ok());
    Abilities::from_bits_truncate(bits.unwrap_or_default())
}
