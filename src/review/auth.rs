//! Derives a draft's `auth` table from the security schemes of a spec.

use std::collections::HashSet;

use toml::Value;

use super::toml_text::{KeyValues, VariablePrefix, variable_reference};
use crate::config::{Auth, KeyLocation, Secret, Setting};
use crate::spec::Location;
use crate::spec::security::{Scheme, SchemeKind, Security};
use crate::text;

/// The `auth` table of a draft. It is not written if it has no settings.
#[derive(Default)]
pub struct AuthTable {
    /// The comment above the table, which says where its settings come from.
    pub comment: String,
    pub settings: KeyValues,
    /// The entries of `[extra_credentials]`, by the names of their keys.
    pub extra: toml::Table,
}

/// A token that the author names because the spec cannot be fetched without it.
#[derive(Clone)]
pub struct SpecToken {
    pub variable: String,
    /// The header that carries it. Without one, it goes as `Authorization: Bearer`.
    pub header: Option<String>,
}

impl SpecToken {
    /// Returns the credential with which the spec is fetched.
    pub fn auth(&self) -> Auth {
        let token = Secret(Setting::Env { env: self.variable.clone() });
        match &self.header {
            Some(name) => Auth::ApiKey { location: KeyLocation::Header, name: name.clone(), value: token },
            None => Auth::Bearer { token },
        }
    }

    /// Returns the same credential as a draft's table, so that later loads can fetch the spec too.
    pub(super) fn table(&self) -> AuthTable {
        let token = variable_reference(&self.variable);
        let settings = match self.header.as_deref() {
            Some(name) => {
                vec![("type", "api_key".into()), ("in", "header".into()), ("name", name.into()), ("value", token)]
            }
            None => vec![("type", "bearer".into()), ("token", token)],
        };
        AuthTable {
            comment: "This also fetches the spec, if `base_url` has the spec's origin.".into(),
            settings,
            ..AuthTable::default()
        }
    }
}

/// What speaks against a scheme, the weightiest first. The scheme with the least is chosen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Drawbacks {
    /// No operation accepts it, though some accept another.
    is_unused: bool,
    is_deprecated: bool,
    /// Less than half as many operations accept it as accept the most used one.
    is_rare: bool,
    /// A secret in a URL ends up in logs.
    is_in_query: bool,
    is_in_cookie: bool,
}

impl Drawbacks {
    fn of(scheme: &Scheme, most_operations: usize) -> Self {
        Self {
            is_unused: scheme.operations == 0 && most_operations > 0,
            is_deprecated: scheme.is_deprecated,
            is_rare: scheme.operations * 2 < most_operations,
            is_in_query: matches!(scheme.kind, SchemeKind::ApiKey { location: Location::Query, .. }),
            is_in_cookie: matches!(scheme.kind, SchemeKind::ApiKey { location: Location::Cookie, .. }),
        }
    }
}

/// Returns the table for the best scheme that a config can express, and warns of what stays to be done.
pub fn derive(security: &Security, variables: &VariablePrefix, warnings: &mut Vec<String>) -> AuthTable {
    let most_operations = security.schemes.first().map_or(0, |scheme| scheme.operations);
    let mut best_first: Vec<_> = security.schemes.iter().collect();
    best_first.sort_by_key(|scheme| Drawbacks::of(scheme, most_operations));
    for best in best_first {
        let (scheme, companions) = with_companions(best, security, variables);
        let Some(settings) = settings_for(&scheme.kind, variables) else { continue };
        let mut comment = format!("From the spec's security scheme `{}`.", scheme.name);
        if matches!(scheme.kind, SchemeKind::ClientCredentials { .. }) {
            comment += " Check `token_url`: the client secret is sent there.";
        }
        if matches!(&scheme.kind, SchemeKind::ApiKey { name, .. } if name.eq_ignore_ascii_case("authorization")) {
            comment += " `value` is the whole header, with any word that the API wants before the key.";
        }
        if scheme.is_deprecated {
            warnings.push(format!("the spec says that the scheme `{}` is deprecated", scheme.name));
        }
        let extra = extra_credentials(scheme, &companions, &settings, variables, warnings);
        warn_of_other_schemes(scheme, &companions, security, warnings);
        return AuthTable { comment, settings, extra };
    }
    warnings.extend(security.schemes.iter().map(why_not_derived));
    AuthTable::default()
}

/// Returns the scheme for `auth`, and those that go along with it. Only keys can do that, so `auth` takes a scheme
/// of another kind if the spec requires one with `best`.
fn with_companions<'a>(
    best: &'a Scheme,
    security: &'a Security,
    variables: &VariablePrefix,
) -> (&'a Scheme, Vec<&'a Scheme>) {
    let mut together = vec![best];
    together.extend(security.schemes.iter().filter(|other| best.companions.contains(&other.name)));
    let needs_auth = |scheme: &&Scheme| {
        !matches!(scheme.kind, SchemeKind::ApiKey { .. }) && settings_for(&scheme.kind, variables).is_some()
    };
    let main = together.remove(together.iter().position(needs_auth).unwrap_or(0));
    (main, together)
}

/// Returns an entry for each companion that is a key, and warns of the others.
fn extra_credentials(
    main: &Scheme,
    companions: &[&Scheme],
    auth_settings: &KeyValues,
    variables: &VariablePrefix,
    warnings: &mut Vec<String>,
) -> toml::Table {
    let mut entries = toml::Table::new();
    let mut taken_references: HashSet<_> = auth_settings.iter().map(|(_, value)| value.to_string()).collect();
    let main_place = place_of(&main.kind);
    for companion in companions {
        let (location, name) = match &companion.kind {
            SchemeKind::ApiKey { location, name } if *location != Location::Path => (location, name),
            _ => {
                let why = why_not_derived(companion);
                warnings.push(format!("the spec requires `{}` along with `{}`, and {why}", companion.name, main.name));
                continue;
            }
        };
        // Some specs describe one header twice, as a token and as a key.
        if place_of(&companion.kind) == main_place {
            continue;
        }
        let mut ending = text::words(name).join("_").to_ascii_uppercase();
        while !taken_references.insert(variables.reference(&ending).to_string()) {
            ending.push_str("_2");
        }
        let entry = [("in".to_owned(), location.as_str().into()), ("value".to_owned(), variables.reference(&ending))];
        entries.insert(name.clone(), Value::Table(entry.into_iter().collect()));
    }
    entries
}

/// Returns where a scheme puts its credential, with the name in lower case.
fn place_of(kind: &SchemeKind) -> (Location, String) {
    match kind {
        SchemeKind::ApiKey { location, name } => (*location, name.to_ascii_lowercase()),
        _ => (Location::Header, "authorization".into()),
    }
}

fn warn_of_other_schemes(chosen: &Scheme, companions: &[&Scheme], security: &Security, warnings: &mut Vec<String>) {
    let name = &chosen.name;
    let is_alternative =
        |other: &&Scheme| other.name != *name && !companions.iter().any(|companion| companion.name == other.name);
    let alternatives: Vec<_> = security.schemes.iter().filter(is_alternative).collect();
    if !alternatives.is_empty() {
        let names: Vec<_> = alternatives.iter().map(|other| format!("`{}`", other.name)).collect();
        warnings.push(format!("`auth` follows the scheme `{name}`; the spec also has {}", names.join(", ")));
    }
    if let Some(sign_in) = alternatives.iter().find(|other| matches!(other.kind, SchemeKind::SignIn(_))) {
        warnings.push(why_not_derived(sign_in));
    }
}

/// Returns the settings of `auth` for a kind of scheme, or `None` if they cannot be derived.
fn settings_for(kind: &SchemeKind, variables: &VariablePrefix) -> Option<KeyValues> {
    let settings = match kind {
        SchemeKind::Bearer => vec![("type", "bearer".into()), ("token", variables.reference("TOKEN"))],
        SchemeKind::Basic => vec![
            ("type", "basic".into()),
            ("username", variables.reference("USERNAME")),
            ("password", variables.reference("PASSWORD")),
        ],
        SchemeKind::ApiKey { location, name } if *location != Location::Path => vec![
            ("type", "api_key".into()),
            ("in", location.as_str().into()),
            ("name", name.as_str().into()),
            ("value", variables.reference("API_KEY")),
        ],
        SchemeKind::ClientCredentials { token_url, scopes } => client_credentials(token_url, scopes, variables),
        SchemeKind::ApiKey { .. } | SchemeKind::SignIn(_) | SchemeKind::Other(_) => return None,
    };
    Some(settings)
}

fn client_credentials(token_url: &str, scopes: &[String], variables: &VariablePrefix) -> KeyValues {
    let is_complete = url::Url::parse(token_url).is_ok() && !token_url.contains('{');
    let token_url = if is_complete { token_url.into() } else { variables.reference("TOKEN_URL") };
    let mut settings = vec![
        ("type", "client_credentials".into()),
        ("token_url", token_url),
        ("client_id", variables.reference("CLIENT_ID")),
        ("client_secret", variables.reference("CLIENT_SECRET")),
    ];
    if !scopes.is_empty() {
        settings.push(("scopes", Value::from(scopes.to_vec())));
    }
    settings
}

/// Returns the warning for a scheme from which no `auth` is derived, with what to do instead.
fn why_not_derived(scheme: &Scheme) -> String {
    let name = &scheme.name;
    match &scheme.kind {
        SchemeKind::SignIn(flow) => format!(
            "no `auth` is derived from `{name}` ({flow}), in which a person signs in: use token exchange \
             (`type = \"token_exchange\"`) to call the API as each caller, or `type = \"login\"` on your own machine"
        ),
        SchemeKind::Other(kind) if kind == "mutualtls" => {
            format!("`{name}` is mutual TLS: set `tls.cert` and `tls.key`")
        }
        _ => format!("no `auth` can be derived from the security scheme `{name}`; write it by hand"),
    }
}
