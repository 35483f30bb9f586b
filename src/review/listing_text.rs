//! Lays out the listing of an MCP server for a person who reviews it, and later its diffs.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Each list of a listing, with the member that names its entries.
const LISTS: [(&str, &str); 3] = [("tools", "name"), ("prompts", "name"), ("resourceTemplates", "uriTemplate")];
/// These members of an entry come first, and the others follow by the alphabet.
const FIRST_MEMBERS: [&str; 4] = ["uriTemplate", "name", "title", "description"];

/// Returns the text of a listing's file. An entry that `previous` has too keeps the order of keys that it has there.
pub fn listing_text(listing: &[u8], previous: Option<&str>) -> Result<String, serde_json::Error> {
    let mut listing: Value = serde_json::from_slice(listing)?;
    let previous: Value = previous.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    for (list, key) in LISTS {
        let Some(entries) = listing.get_mut(list).and_then(Value::as_array_mut) else { continue };
        let name_of = |entry: &Value| entry[key].as_str().unwrap_or_default().to_owned();
        let known: HashMap<_, _> =
            previous[list].as_array().into_iter().flatten().map(|old| (name_of(old), old)).collect();
        entries.sort_by_cached_key(name_of);
        for entry in entries {
            match known.get(&name_of(entry)) {
                Some(&old) if old == entry => *entry = old.clone(),
                _ => sort_members(entry),
            }
        }
    }
    Ok(escape_invisible(&format!("{listing:#}\n")))
}

/// The keys within a schema keep the server's order, in which agents read the arguments.
fn sort_members(entry: &mut Value) {
    let Value::Object(members) = entry else { return };
    let mut sorted: Vec<_> = std::mem::take(members).into_iter().collect();
    sorted.sort_by_cached_key(|(key, _)| {
        let rank = FIRST_MEMBERS.iter().position(|first| first == key).unwrap_or(FIRST_MEMBERS.len());
        (rank, key.clone())
    });
    members.extend(sorted);
}

/// Writes as JSON escapes the characters that a model reads and a reviewer would not see.
fn escape_invisible(json: &str) -> String {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = concat!(
            r"[\x7f-\x9f\xad\x{34f}\x{61c}\x{180e}\x{200b}-\x{200f}\x{2028}-\x{202e}\x{2060}-\x{206f}",
            r"\x{fe00}-\x{fe0f}\x{feff}\x{e0000}-\x{e0fff}]"
        );
        Regex::new(pattern).expect("the pattern is a constant")
    });

    let escape = |found: &Captures<'_>| {
        let mut escaped = String::new();
        for unit in found[0].encode_utf16() {
            _ = write!(escaped, "\\u{unit:04x}");
        }
        escaped
    };
    INVISIBLE.replace_all(json, escape).into_owned()
}
