//! A draft's `auth` table, from the security schemes of a spec.

use toml::Value;

use super::draft::{Entries, Sheet};
use crate::spec::Location;
use crate::spec::security::{Scheme, SchemeKind, Security};

/// Takes the most used scheme that config can express, and warns of what stays to be done.
pub fn derive(security: &Security, sheet: &mut Sheet) {
    let chosen = security.schemes.iter().find_map(|scheme| Some((scheme, entries(&scheme.kind, sheet)?)));
    let Some((scheme, entries)) = chosen else {
        sheet.warnings.extend(security.schemes.iter().map(why_not));
        return;
    };
    sheet.auth = entries;
    sheet.auth_comment = format!("From the spec's security scheme `{}`.", scheme.name);
    if matches!(scheme.kind, SchemeKind::ClientCredentials { .. }) {
        sheet.auth_comment += " Check `token_url`: the client secret is sent there.";
    }
    let name = &scheme.name;
    let along = |other| format!("the spec requires `{other}` along with `{name}`; add it under [headers] or [bind]");
    sheet.warnings.extend(scheme.companions.iter().map(along));
    let others =
        security.schemes.iter().filter(|other| other.name != *name && !scheme.companions.contains(&other.name));
    let names: Vec<_> = others.clone().map(|other| format!("`{}`", other.name)).collect();
    if !names.is_empty() {
        sheet.warnings.push(format!("`auth` follows the scheme `{name}`; the spec also has {}", names.join(", ")));
    }
    sheet.warnings.extend(others.filter(|other| matches!(other.kind, SchemeKind::SignIn(_))).take(1).map(why_not));
}

fn entries(kind: &SchemeKind, sheet: &Sheet) -> Option<Entries> {
    Some(match kind {
        SchemeKind::Bearer => vec![("type", "bearer".into()), ("token", sheet.variable("TOKEN"))],
        SchemeKind::Basic => vec![
            ("type", "basic".into()),
            ("username", sheet.variable("USERNAME")),
            ("password", sheet.variable("PASSWORD")),
        ],
        SchemeKind::ApiKey { location, name } if *location != Location::Path => vec![
            ("type", "api_key".into()),
            ("in", location.as_str().into()),
            ("name", name.as_str().into()),
            ("value", sheet.variable("API_KEY")),
        ],
        SchemeKind::ClientCredentials { token_url, scopes } => {
            let is_whole = url::Url::parse(token_url).is_ok() && !token_url.contains('{');
            let mut entries = vec![
                ("type", "client_credentials".into()),
                ("token_url", if is_whole { token_url.as_str().into() } else { sheet.variable("TOKEN_URL") }),
                ("client_id", sheet.variable("CLIENT_ID")),
                ("client_secret", sheet.variable("CLIENT_SECRET")),
            ];
            entries.extend((!scopes.is_empty()).then(|| ("scopes", Value::from(scopes.clone()))));
            entries
        }
        _ => return None,
    })
}

fn why_not(Scheme { name, kind, .. }: &Scheme) -> String {
    match kind {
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
