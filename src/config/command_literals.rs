//! Judges whether a literal in the `mcp` table may be a secret.
//!
//! A command takes its secrets under any name or under none, so the value's own shape counts too. But for [`is_redacted`],
//! the answers are at the level of [`Suspicion::Possible`]: they keep a value out of files and outputs, and change no reply.

use url::Url;

use super::named_parts::named_parts;
use super::secret_literals::{self, Suspicion};
use super::url_keys;
use crate::text;

/// Programs name their credentials with these too.
const SHORT_CREDENTIAL_WORDS: [&str; 6] = ["dsn", "pass", "passphrase", "pat", "pw", "pwd"];
/// Variables often run their words together, as `PGPASSWORD` does. These endings name a credential all the same.
const CREDENTIAL_ENDINGS: [&str; 11] = [
    "accesskey",
    "apikey",
    "dbpass",
    "passwd",
    "password",
    "pgpass",
    "privatekey",
    "secret",
    "secretkey",
    "sshpass",
    "token",
];
/// These are settings, even under a name such as `--auth`.
const SWITCH_VALUES: [&str; 8] = ["", "0", "1", "false", "none", "off", "on", "true"];
/// The keys of well-known services start so.
const KEY_PREFIXES: [&str; 9] = ["AKIA", "ghp_", "gho_", "github_pat_", "glpat-", "sk-", "sk_", "xoxb-", "xoxp-"];
const SHORTEST_NAMED_SECRET: usize = 8;
const SHORTEST_RANDOM_KEY: usize = 16;
/// Words and versions seldom change this often between letters and digits, or from lower to upper case.
const CHANGES_IN_RANDOM_KEY: usize = 5;

/// Judges one argument of a command. `previous` is the argument before it.
pub fn argument_may_hold_secret(previous: &str, argument: &str) -> bool {
    if is_secret_word(previous, argument) {
        return true;
    }
    if named_parts(argument).iter().any(|part| value_may_hold_secret(&part.name, &part.value)) {
        return true;
    }
    // An argument may be a command line itself, as it is for `sh -c`.
    let words: Vec<_> = argument.split_whitespace().collect();
    words.windows(2).any(|pair| pair[0].starts_with('-') && is_secret_word(pair[0], pair[1]))
}

fn is_secret_word(previous: &str, argument: &str) -> bool {
    let follows_flag = previous.starts_with('-') && !previous.starts_with("--no-") && !previous.contains('=');
    if follows_flag && !argument.starts_with('-') && value_may_hold_secret(previous, argument) {
        return true;
    }
    match argument.split_once(['=', ':']) {
        Some((_, value)) if only_names_variable(value.trim()) => false,
        Some((name, value)) if is_name(name) && !value.starts_with("//") => {
            value_may_hold_secret(name, value.trim()) || has_secret_shape(argument)
        }
        _ => has_secret_shape(argument),
    }
}

/// Judges one of a command's variables, whose value may also be arguments such as `--token=…`.
pub fn variable_may_hold_secret(name: &str, value: &str) -> bool {
    value_may_hold_secret(name, value) || argument_may_hold_secret("", value)
}

/// Judges the value of the variable, flag or header that is called `name`.
pub fn value_may_hold_secret(name: &str, value: &str) -> bool {
    let after_name = value.split_once(':').filter(|(name, _)| is_name(name)).map_or(value, |(_, rest)| rest.trim());
    if SWITCH_VALUES.contains(&value.to_ascii_lowercase().as_str()) || only_names_variable(after_name) {
        return false;
    }
    let has_short_word = text::words(name).iter().any(|word| SHORT_CREDENTIAL_WORDS.contains(&word.as_str()));
    let is_named_so = has_short_word || has_credential_ending(name);
    let suspicion = if is_named_so { Suspicion::Likely } else { secret_literals::judge(name, value) };
    match suspicion {
        Suspicion::None => has_secret_shape(value),
        // A key in Base64 may start with a slash.
        _ if is_path(value) => has_random_key(value),
        Suspicion::Possible => value.len() >= SHORTEST_NAMED_SECRET,
        Suspicion::Likely => true,
    }
}

/// Returns whether a literal is so clearly a credential that it is redacted from replies too.
pub fn is_redacted(name: &str, value: &str) -> bool {
    if secret_literals::is_redacted(name, value) {
        return true;
    }
    has_credential_ending(name) && value.len() >= SHORTEST_NAMED_SECRET && !is_path(value)
}

fn has_credential_ending(name: &str) -> bool {
    let words = text::words(name);
    let Some(last) = words.last() else { return false };
    let last = last.trim_end_matches(|character: char| character.is_ascii_digit());
    CREDENTIAL_ENDINGS.iter().any(|ending| last.ends_with(ending))
}

/// Returns whether a URL has a user, a query, or what seems to be a key in its path.
pub fn url_may_hold_key(url: &Url) -> bool {
    secret_literals::url_may_hold_secret(url) || url.path().split('/').any(is_key_segment)
}

/// Returns `--token` for `--token=…`.
pub fn flag_of(argument: &str) -> Option<&str> {
    let (flag, _) = argument.split_once('=')?;
    let name = flag.strip_prefix("--")?;
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic() || c == '-' || c == '_');
    if is_plain { Some(flag) } else { None }
}

fn is_key_segment(segment: &str) -> bool {
    let is_token = !segment.contains(['.', '@']) && segment.contains(|character: char| character.is_ascii_digit());
    has_random_key(segment) || (is_token && url_keys::may_be_key(segment))
}

/// Judges a value whose name says nothing.
fn has_secret_shape(value: &str) -> bool {
    if let Ok(url) = Url::parse(value)
        && url.has_host()
    {
        return url_may_hold_key(&url);
    }
    if secret_literals::comment_may_hold_secret(value) {
        return true;
    }
    // The digest that pins an image is public.
    let without_digest = value.split("@sha256:").next().unwrap_or(value);
    !is_path(value) && has_random_key(without_digest)
}

fn has_random_key(value: &str) -> bool {
    let runs = value.split(|character: char| !character.is_ascii_alphanumeric() && !"-_+/".contains(character));
    runs.filter(|run| run.len() >= SHORTEST_RANDOM_KEY).any(|run| {
        let changes = run.as_bytes().windows(2).filter(|pair| changes_kind(pair[0], pair[1])).count();
        changes >= CHANGES_IN_RANDOM_KEY || KEY_PREFIXES.iter().any(|prefix| run.starts_with(prefix))
    })
}

fn changes_kind(first: u8, second: u8) -> bool {
    if !first.is_ascii_alphanumeric() || !second.is_ascii_alphanumeric() {
        return false;
    }
    first.is_ascii_digit() != second.is_ascii_digit() || (first.is_ascii_lowercase() && second.is_ascii_uppercase())
}

/// Returns whether a value is such as `${TOKEN}` or `Bearer ${TOKEN}`, which some programs fill in themselves.
pub(super) fn only_names_variable(value: &str) -> bool {
    let reference = value.trim_start_matches("Bearer ");
    reference.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_name)
}

fn is_name(text: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
}

pub(super) fn is_path(value: &str) -> bool {
    ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_is_suspect_by_its_flag_or_by_its_shape() {
        for (previous, argument) in [
            ("--password", "abc"),
            ("", "--api-key=hunter2"),
            ("-e", "DB_PASS=hunter2"),
            ("--header", "Authorization: Bearer hunter2"),
            ("", "postgresql://ann:hunter2@db/shop"),
            ("", "https://a.test/s/k3y0123456789/mcp"),
            ("", "Server=db;Password=hunter2"),
            ("-c", "exec server --token hunter2"),
            ("", "3f9a1c7e-52b0-4d8e-a6f1-0c2d9b7e4a35"),
            ("--config", r#"{"apiKey":"hunter2hunter2"}"#),
        ] {
            assert!(argument_may_hold_secret(previous, argument), "{previous} {argument}");
        }
    }

    #[test]
    fn packages_paths_and_settings_are_not_suspect() {
        for (previous, argument) in [
            ("-y", "@modelcontextprotocol/server-filesystem@2025.8.21"),
            ("-e", "GITHUB_PERSONAL_ACCESS_TOKEN"),
            ("--key-file", "/etc/server/key.pem"),
            ("--auth", "--verbose"),
            ("--no-auth", "server.js"),
            ("--max-tokens", "4096"),
            ("--header", "Authorization:${AUTH_HEADER}"),
            ("", "https://a.test/my-mcp-server/v1/mcp"),
            ("", "mcp/time@sha256:9c46a918633fb474bf8035e3ee90ebac6bcf2b18ccb00679ac4c179cba0ebfcf"),
        ] {
            assert!(!argument_may_hold_secret(previous, argument), "{previous} {argument}");
        }
    }
}
