//! What is safe to hand to an agent: an operation's risk, whether `expose` reaches it, and the
//! parameters that are never arguments.

use http::Method;

use crate::config::{Expose, Risk};
use crate::spec::{Location, Operation};
use crate::text;

const DESTRUCTIVE_VERBS: [&str; 14] = [
    "delete",
    "cancel",
    "revoke",
    "purge",
    "remove",
    "destroy",
    "erase",
    "wipe",
    "terminate",
    "truncate",
    "drop",
    "kill",
    "prune",
    "uninstall",
];

const SENSITIVE_WORDS: [&str; 13] = [
    "admin",
    "role",
    "permission",
    "secret",
    "credential",
    "password",
    "token",
    "key",
    "apikey",
    "exec",
    "attach",
    "proxy",
    "transfer",
];

/// Headers that say who is asking or where the request goes, and those that frame it. `*` ends a prefix.
const GUARDED_HEADERS: [&str; 41] = [
    "accept",
    "accept-encoding",
    "as-user",
    "authorization",
    "connection",
    "content-encoding",
    "content-length",
    "content-type",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "impersonate-*",
    "keep-alive",
    "on-behalf-of",
    "proxy-*",
    "remote-user",
    "sudo",
    "te",
    "trailer",
    "transfer-encoding",
    "true-client-ip",
    "upgrade",
    "x-act-as*",
    "x-auth-request-*",
    "x-client-ip",
    "x-envoy-*",
    "x-forwarded-*",
    "x-host",
    "x-http-method*",
    "x-impersonate-*",
    "x-method-override",
    "x-method",
    "x-on-behalf-of",
    "x-original-*",
    "x-real-ip",
    "x-remote-*",
    "x-rewrite-url",
    "x-run-as*",
    "x-sudo",
    "x-webauth-*",
];

/// What frameworks take from a query or a form in place of those headers.
pub const GUARDED_FIELDS: [&str; 4] = ["_method", "_httpmethod", "x-http-method-override", "sudo"];

/// `words` are those of the operation's name.
pub fn risk(operation: &Operation, words: &[String]) -> Risk {
    let is_query = operation.graphql.as_ref().is_some_and(|entry| !entry.is_mutation);
    // `POST /jobs/{id}/cancel` says what it does, whatever it is named.
    let last_segment =
        operation.template().rsplit('/').next().filter(|_| !operation.method.is_safe() && operation.graphql.is_none());
    let of_path = last_segment.and_then(|segment| segment.rsplit('}').next()).map(text::words).unwrap_or_default();
    if operation.method == Method::DELETE
        || between_digits(words).chain(between_digits(&of_path)).any(|word| DESTRUCTIVE_VERBS.contains(&word))
    {
        Risk::Destructive
    } else if is_query || matches!(operation.method.as_str(), "GET" | "HEAD" | "QUERY") {
        Risk::Read
    } else {
        Risk::Write
    }
}

pub fn is_exposed(expose: Expose, risk: Risk) -> bool {
    expose == Expose::Write || (expose == Expose::Read && risk == Risk::Read)
}

/// The first sensitive word, singular or plural, in the operation's name or path.
pub fn sensitive_word(operation: &Operation, words: &[String]) -> Option<&'static str> {
    sensitive_among(words).or_else(|| sensitive_among(&text::words(&operation.path)))
}

pub fn sensitive_among(words: &[String]) -> Option<&'static str> {
    let is = |word: &str, sensitive: &str| {
        word.strip_suffix('s').unwrap_or(word) == sensitive || (sensitive, word) == ("proxy", "proxies")
    };
    between_digits(words).find_map(|word| SENSITIVE_WORDS.into_iter().find(|sensitive| is(word, sensitive)))
}

/// A name keeps `oauth2token` and `delete2` whole, and that must not hide what they say.
fn between_digits(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().flat_map(|word| word.split(|c: char| c.is_ascii_digit()))
}

pub fn is_guarded(location: Location, name: &str) -> bool {
    // Servers that speak CGI read `_` in a header's name as `-`.
    let header = || name.to_ascii_lowercase().replace('_', "-");
    match location {
        Location::Header => GUARDED_HEADERS.iter().any(|pattern| text::matches_glob(pattern, &header())),
        Location::Query => GUARDED_FIELDS.iter().any(|field| field.eq_ignore_ascii_case(name)),
        Location::Path | Location::Cookie => false,
    }
}
