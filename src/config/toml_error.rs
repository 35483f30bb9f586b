//! Tells what kind of mistake an error of the `toml` library is about.
//!
//! This is the one place that reads the text of an error. Serde knows the kind of a mistake and the names that it
//! expected, but `toml::de::Error` keeps only the finished message and a span, and its deserializer takes no other
//! error type. The tests below run the real library, so they fail if its wording changes.

/// The kind of mistake that stopped a config from being read into its type.
#[derive(Debug, PartialEq, Eq)]
pub enum Mistake<'a> {
    /// A table has a key that its type does not know.
    UnknownKey { key: &'a str, known: Vec<&'a str> },
    /// A value is not one of the words that are allowed for it.
    UnknownVariant { given: &'a str, known: Vec<&'a str> },
    /// A table lacks a key that is required.
    MissingKey,
    /// A value is wrong in some other way.
    Other,
}

/// Returns the kind of mistake that `error` reports.
pub fn classify(error: &toml::de::Error) -> Mistake<'_> {
    let message = error.message();
    // Serde puts what it found between backticks, and then each name that it expected.
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(found) = quoted.next() else { return Mistake::Other };
    if message.starts_with("unknown field") {
        Mistake::UnknownKey { key: found, known: quoted.collect() }
    } else if message.starts_with("unknown variant") {
        Mistake::UnknownVariant { given: found, known: quoted.collect() }
    } else if message.starts_with("missing field") {
        Mistake::MissingKey
    } else {
        Mistake::Other
    }
}

/// Returns the message of `error`, with the manual's words in place of the names of Rust types.
pub fn describe(error: &toml::de::Error) -> String {
    error
        .message()
        .replace("expected a duration", r#"expected a duration such as "30s" or "5m""#)
        .replace("expected usize", "expected a whole number")
        .replace("expected u32", "expected a whole number")
}

/// Removes from a message the string that it quotes as the wrong value, which may be a secret.
pub fn without_quoted_string(message: &str) -> String {
    if let Some((before, rest)) = message.split_once("string \"")
        && let Some((_, after)) = rest.rsplit_once("\", expected")
    {
        return format!("{before}a string, expected{after}");
    }
    message.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::QuotaConfig;

    fn error_of(config: &str) -> toml::de::Error {
        toml::from_str::<QuotaConfig>(config).unwrap_err()
    }

    #[test]
    fn an_unknown_key_comes_with_the_known_ones() {
        let known = vec!["per", "limit", "window", "apis", "tools", "roles", "keys"];
        assert_eq!(classify(&error_of("limt = 1")), Mistake::UnknownKey { key: "limt", known });
    }

    #[test]
    fn an_unknown_variant_comes_with_the_known_ones() {
        let known = vec!["caller", "org", "api"];
        assert_eq!(classify(&error_of("per = 'orgs'")), Mistake::UnknownVariant { given: "orgs", known });
    }

    #[test]
    fn a_missing_key_is_told_from_a_wrong_value() {
        assert_eq!(classify(&error_of("limit = 1")), Mistake::MissingKey);
        assert_eq!(classify(&error_of("limit = true")), Mistake::Other);
    }

    #[test]
    fn a_description_names_no_rust_type() {
        assert!(describe(&error_of("limit = true")).ends_with("expected a whole number"));
        assert!(describe(&error_of("window = 'soon'")).ends_with(r#"expected a duration such as "30s" or "5m""#));
    }

    #[test]
    fn a_quoted_string_is_removed_whole() {
        let error = error_of(r#"limit = 'hunter2", expected hunter2'"#);
        assert_eq!(without_quoted_string(error.message()), "invalid type: a string, expected u32");
    }
}
