//! The one rule that judges whether a literal, which a person wrote into a config, may be a secret.
//!
//! A value that came from a reference is a secret by its type, and needs no judgement. For a literal, the rule gives a
//! [`Suspicion`], and each user of the rule acts on the level that fits the cost of a wrong guess.

use std::sync::LazyLock;

use regex::Regex;
use toml::{Table, Value};
use url::Url;

use crate::text;

/// A name that has one of these as a whole word is the name of a credential.
const CREDENTIAL_WORDS: [&str; 7] = ["apikey", "auth", "cookie", "key", "password", "secret", "token"];

/// These words also name settings that are about a credential, such as `X-Signature-Version: 2`. They name a
/// credential only when the value is long enough to be one.
const AMBIGUOUS_WORDS: [&str; 4] = ["authorization", "credential", "sig", "signature"];

/// One of these anywhere in a name is a hint. That catches `accesstoken`, and also `author` and `keyword`.
const FRAGMENTS: [&str; 10] =
    ["auth", "bearer", "cookie", "credential", "key", "passw", "secret", "session", "signature", "token"];

/// A value that is shorter than this is too common in ordinary text to be recognised as a credential.
const SHORTEST_CREDENTIAL: usize = 8;

/// How strongly a literal looks like a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    /// Nothing points to a secret.
    None,
    /// It may be a secret. That is enough to keep it out of logs and stored revisions, where a wrong guess is cheap.
    Possible,
    /// It is named as a credential. Only this level justifies refusing a command or changing a reply.
    Likely,
}

/// Judges the literal `value` of the header, parameter or binding that is called `name`.
pub fn judge(name: &str, value: &str) -> Suspicion {
    static WITH_SCHEME: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)^(bearer|basic|token) \S+$"));

    if has_word(name, &CREDENTIAL_WORDS) {
        return Suspicion::Likely;
    }
    if has_word(name, &AMBIGUOUS_WORDS) && value.len() >= SHORTEST_CREDENTIAL {
        return Suspicion::Likely;
    }
    if mentions_secret(name) || WITH_SCHEME.is_match(value) {
        return Suspicion::Possible;
    }
    Suspicion::None
}

/// Returns whether the literal value of a binding must be redacted from replies.
pub fn is_redacted(name: &str, value: &str) -> bool {
    value.len() >= SHORTEST_CREDENTIAL && judge(name, value) == Suspicion::Likely
}

/// Returns whether a parameter of a path takes a secret, as `{token}` does. Unlike elsewhere, a `key` alone is the name of
/// an object there, and so is a `token_id`.
pub fn is_secret_in_path(name: &str) -> bool {
    const ENDINGS: [&str; 9] =
        ["token", "secret", "password", "passphrase", "signature", "apikey", "accesskey", "secretkey", "privatekey"];
    let letters = name.to_ascii_lowercase().replace(['_', '-', '.'], "");
    ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// Returns whether the value of a parameter in a base URL's query must be redacted from replies.
pub fn is_redacted_in_query(name: &str, value: &str) -> bool {
    // Azure Functions take their key as `code`.
    let name = if name == "code" { "key" } else { name };
    is_redacted(name, value)
}

/// Returns the secret that a literal argument of a command seems to hold: the password of a URL, or the value of a flag
/// that is named as a credential. `previous` is the argument before it.
pub fn secret_in_argument(previous: &str, argument: &str) -> Option<String> {
    let (name, value) = match argument.split_once(['=', ':']) {
        Some((name, value)) if !value.starts_with("//") => (name, value.trim()),
        _ if previous.starts_with('-') && !previous.contains('=') => (previous, argument),
        _ => ("", argument),
    };
    if let Ok(url) = Url::parse(value)
        && url.has_host()
    {
        if let Some(password) = url.password() {
            return Some(password.into());
        }
        let (_, key) = url.query_pairs().find(|(name, value)| is_redacted_in_query(name, value))?;
        return Some(key.into());
    }
    let is_path_or_flag = value.starts_with(['/', '.', '-']);
    if is_redacted(name, value) && !is_path_or_flag { Some(value.into()) } else { None }
}

/// Returns whether a header always carries a credential, so that its value cannot be a literal.
pub fn is_authorization_header(name: &str) -> bool {
    name.eq_ignore_ascii_case("authorization") || name.eq_ignore_ascii_case("proxy-authorization")
}

/// Returns whether a URL has a user, a password or a query, any of which may be a secret.
pub fn url_may_hold_secret(url: &Url) -> bool {
    has_user(url) || url.query().is_some()
}

/// Replaces the user, password and query of a URL by the word `redacted`.
pub fn mask_url(url: &mut Url) {
    if has_user(url) {
        // These fail only for a URL without a host, which has no user either.
        _ = url.set_password(None);
        _ = url.set_username("redacted");
    }
    if url.query().is_some() {
        url.set_query(Some("redacted"));
    }
}

/// Returns whether a line of a config, which need not be valid TOML, may hold a secret.
pub fn line_may_hold_secret(line: &str) -> bool {
    // The headers, the store and a webhook may hold a secret under any name, and so may the user or the query of a URL.
    static SECRET_PLACE: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i)header|store|redis|postgres|webhook|://[^/]*@|\?[a-z_]+="));

    mentions_secret(line) || SECRET_PLACE.is_match(line)
}

/// Returns whether a comment seems to hold a secret, rather than only to speak of one.
pub fn comment_may_hold_secret(comment: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        let name = format!(r"({}|(?-u:\b)({})(?-u:\b))[\w-]*", FRAGMENTS.join("|"), AMBIGUOUS_WORDS.join("|"));
        let assignment = format!(r#"{name}["']?\s*(=\s*["']?|:\s*["']?\S{{11}})[^\s{{\["']"#);
        let with_scheme = r"(bearer|basic) \S{12}";
        let private_url = r"://\S*[?@]\S";
        let flag_in_list = format!(r#"-{name}["']\s*,\s*["'][^"'-]"#);
        regex(&format!("(?i){assignment}|{with_scheme}|{private_url}|{flag_in_list}"))
    });

    SECRET.is_match(comment)
}

/// Returns the path of the first key in a config that must be a reference and has a literal instead.
pub fn find_pasted_secret(table: &Table) -> Option<Vec<&str>> {
    for (key, value) in table {
        // The keys of these tables are of the API's choosing.
        if key == "bind" || key == "server_variables" {
            continue;
        }
        let path_below = match value {
            // A command's variables have names of its own choosing too, and any of them may be a literal.
            Value::Table(_) if key == "env" && table.contains_key("command") => None,
            Value::String(_) if takes_only_references(key, table) => Some(Vec::new()),
            Value::Table(inner) => find_pasted_secret(inner),
            Value::Array(items) => items.iter().filter_map(Value::as_table).find_map(find_pasted_secret),
            _ => None,
        };
        if let Some(mut path) = path_below {
            path.insert(0, key);
            return Some(path);
        }
    }
    None
}

/// Returns whether `key` of `table` is one that the config defines as a secret.
fn takes_only_references(key: &str, table: &Table) -> bool {
    const SECRET_KEYS: [&str; 6] = ["token", "value", "password", "client_secret", "private_key", "signing_key"];

    // Some APIs take a key as the user name, and no password.
    if key == "username" {
        return !table.contains_key("password");
    }
    is_authorization_header(key) || SECRET_KEYS.iter().any(|secret| secret.eq_ignore_ascii_case(key))
}

/// Returns whether any word or fragment of the rule occurs in `text`.
fn mentions_secret(text: &str) -> bool {
    let lower_case = text.to_lowercase();
    FRAGMENTS.iter().any(|fragment| lower_case.contains(fragment))
        || has_word(text, &CREDENTIAL_WORDS)
        || has_word(text, &AMBIGUOUS_WORDS)
}

fn has_word(name: &str, words: &[&str]) -> bool {
    text::words(name).iter().any(|word| words.contains(&word.as_str()))
}

fn has_user(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a constant")
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: &str = "hunter2hunter2";

    #[test]
    fn a_name_with_the_word_for_a_credential_is_likely_one_whatever_its_value() {
        for name in ["X-Api-Key", "apikey", "X-Auth", "Cookie", "db_password", "clientSecret", "access_token"] {
            assert_eq!(judge(name, "1"), Suspicion::Likely, "{name}");
            assert!(is_redacted(name, LONG), "{name}");
        }
    }

    #[test]
    fn an_ambiguous_name_is_likely_a_credential_only_with_a_long_value() {
        for name in ["X-Authorization", "X-Amz-Credential", "sig", "X-Signature-Version"] {
            assert_eq!(judge(name, LONG), Suspicion::Likely, "{name}");
            assert_eq!(judge(name, "2"), Suspicion::Possible, "{name}");
        }
    }

    #[test]
    fn a_fragment_of_a_name_is_a_hint_that_never_changes_a_reply() {
        for name in ["author", "keyword", "X-Session-Mode", "accesstoken", "passwd", "max_tokens", "credentials"] {
            assert_eq!(judge(name, LONG), Suspicion::Possible, "{name}");
            assert!(!is_redacted(name, LONG), "{name}");
        }
    }

    #[test]
    fn an_ordinary_name_is_suspect_only_if_its_value_has_a_scheme() {
        for name in ["assignee", "design", "X-Version", "store", "code"] {
            assert_eq!(judge(name, LONG), Suspicion::None, "{name}");
            assert_eq!(judge(name, "Bearer abc"), Suspicion::Possible, "{name}");
        }
    }

    #[test]
    fn only_a_value_that_is_long_enough_is_redacted() {
        assert!(is_redacted("key", "12345678"));
        assert!(!is_redacted("key", "1234567"));
        assert!(is_redacted_in_query("code", LONG));
        assert!(!is_redacted_in_query("version", LONG));
    }

    #[test]
    fn a_line_is_judged_by_its_names_its_table_and_its_urls() {
        for line in ["tokn.auth = 1", "[headers]", "store.x = 1", "bind.sig = 1", "a = 'x://me@b'", "a = 'b?c=d'"] {
            assert!(line_may_hold_secret(line), "{line}");
        }
        assert!(!line_may_hold_secret("base_url = 'https://a.test/design'"));
    }

    #[test]
    fn a_comment_is_suspect_only_if_it_has_a_value() {
        for comment in ["# token = 'a'", "# sig=a", "# password: hunter2hunter2", "# Bearer hunter2hunter2"] {
            assert!(comment_may_hold_secret(comment), "{comment}");
        }
        for comment in ["# Keys: see the wiki", "# token = { env = 'T' }", "# assignee = 'ann'"] {
            assert!(!comment_may_hold_secret(comment), "{comment}");
        }
    }

    #[test]
    fn a_masked_url_keeps_only_its_address() {
        let mut url = Url::parse("https://me:hunter2@a.test/v1?key=hunter2").unwrap();
        assert!(url_may_hold_secret(&url));
        mask_url(&mut url);
        assert_eq!(url.as_str(), "https://redacted@a.test/v1?redacted");
        assert!(!url_may_hold_secret(&Url::parse("https://a.test/v1").unwrap()));
    }

    #[test]
    fn a_pasted_secret_is_found_by_its_path() {
        let find = |config: &str| find_pasted_secret(&config.parse().unwrap()).map(|path| path.join("."));
        assert_eq!(find("auth.token = 'a'").as_deref(), Some("auth.token"));
        assert_eq!(find("auth.username = 'a'").as_deref(), Some("auth.username"));
        assert_eq!(find("headers.Authorization = 'a'").as_deref(), Some("headers.Authorization"));
        assert_eq!(find("[[issuers]]\nclient_secret = 'a'").as_deref(), Some("issuers.client_secret"));
        assert_eq!(find("auth = { username = 'a', password = { env = 'P' } }\nbind.token = 'a'"), None);
    }
}
