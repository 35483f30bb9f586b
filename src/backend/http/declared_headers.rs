//! Chooses which of the response headers that a spec declares an agent is shown.

use http::HeaderName;

use crate::backend::withheld::WithheldInputs;
use crate::config::secret_literals::{self, Suspicion};
use crate::config::{ApiConfig, ToolRule};
use crate::spec::{Location, Operation};
use crate::tool::{is_next_header, last_key, policy};
use crate::{field_path, text};

/// These words name a credential in a header, beside those that do so anywhere.
const CREDENTIAL_WORDS: [&str; 6] = ["csrf", "jwt", "otp", "sid", "ticket", "xsrf"];

/// Returns the operation's declared headers, but for those that may hold a credential or a field that config hides.
pub fn shown(
    operation: &Operation,
    config: &ApiConfig,
    rule: &ToolRule,
    withheld: &WithheldInputs,
) -> Box<[HeaderName]> {
    let mut shown = Vec::new();
    for header in &operation.response_headers {
        let name = header.as_str();
        // What a request may not set is a credential of this API, or only frames the message.
        if withheld.contains(Location::Header, name) || may_be_credential(name) {
            continue;
        }
        if config.results.remove.iter().chain(&rule.remove).any(|path| names_hidden_field(name, path)) {
            continue;
        }
        // These speak only to browsers.
        if !name.starts_with("access-control-") {
            shown.push(header.clone());
        }
    }
    shown.into()
}

fn may_be_credential(name: &str) -> bool {
    if is_next_header(name) || name.ends_with("idempotency-key") {
        return false;
    }
    // An empty value leaves the judgement to the name.
    secret_literals::judge(name, "") != Suspicion::None
        || policy::is_sensitive_field(name)
        || text::word_slices(name).any(|word| CREDENTIAL_WORDS.contains(&word))
}

/// Returns whether a header has the last key of a path in its name, as `X-User-Email` has that of `user.email`.
fn names_hidden_field(header: &str, path: &str) -> bool {
    let key = text::words(last_key(&field_path::to_dotted(path))).concat();
    text::words(header).concat().contains(&key)
}
