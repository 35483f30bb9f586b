//! What config adds to every request of an API: its headers and its credential.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;

use super::redact::Redactor;
use crate::config::{ApiConfig, Auth, KeyLocation, Resolver, Secret};
use crate::diagnostic::Code;

#[derive(Default)]
pub struct Credential {
    headers: Vec<(HeaderName, HeaderValue)>,
    /// An encoded `name=value`.
    query: Option<String>,
    pub redactors: Vec<Redactor>,
}

impl Credential {
    /// Whatever cannot be resolved is reported, and left out.
    pub fn resolve(config: &ApiConfig, resolver: &mut Resolver<'_>) -> Self {
        let mut credential = Self::default();
        for (name, setting) in &config.headers {
            let key = ["headers", name.as_str()];
            if ["authorization", "proxy-authorization"].contains(&&*name.to_ascii_lowercase()) {
                credential
                    .secret(resolver, &Secret(setting.clone()), &key)
                    .inspect(|value| credential.header(resolver, name, value, &key));
            } else if let Some(value) = resolver.value(setting, &key) {
                if !setting.is_literal() {
                    credential.hide(&value);
                }
                credential.header(resolver, name, &value, &key);
            }
        }
        if let Some(auth) = &config.auth {
            credential.auth(auth, resolver);
        }
        credential
    }

    fn auth(&mut self, auth: &Auth, resolver: &mut Resolver<'_>) -> Option<()> {
        match auth {
            Auth::Bearer { token } => {
                let key = ["auth", "token"];
                let token = self.secret(resolver, token, &key)?;
                // People paste tokens with their scheme.
                let value = format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(&token));
                self.header(resolver, AUTHORIZATION.as_str(), &value, &key);
            }
            Auth::ApiKey { location, name, value } => {
                let key = ["auth", "value"];
                let value = self.secret(resolver, value, &key)?;
                match location {
                    KeyLocation::Header => self.header(resolver, name, &value, &key),
                    KeyLocation::Cookie => self.header(resolver, COOKIE.as_str(), &format!("{name}={value}"), &key),
                    KeyLocation::Query => self.query = Some(format!("{}={}", encode(name), encode(&value))),
                }
            }
            Auth::Basic { username, password } => {
                let user = resolver.value_or(Code::CredentialMissing, username, &["auth", "username"]);
                let password = match password {
                    Some(password) => self.secret(resolver, password, &["auth", "password"])?,
                    None => self
                        .secret(resolver, &Secret(user.as_ref().and(Some(username.clone()))?), &["auth", "username"])
                        .map(|_| String::new())?,
                };
                let encoded = STANDARD.encode(format!("{}:{password}", user?));
                self.hide(encoded.trim_end_matches('='));
                self.header(resolver, AUTHORIZATION.as_str(), &format!("Basic {encoded}"), &["auth"]);
            }
        }
        Some(())
    }

    fn secret(&mut self, resolver: &mut Resolver<'_>, secret: &Secret, key: &[&str]) -> Option<String> {
        let secret = resolver.secret(secret, key)?.expose_secret().to_owned();
        self.hide(&secret);
        Some(secret)
    }

    /// Of `Token abc`, an API is likely to echo only the `abc`.
    fn hide(&mut self, secret: &str) {
        let without_scheme = secret
            .split_once(' ')
            .filter(|(scheme, rest)| scheme.len() <= 12 && rest.len() >= 8 && !rest.contains(' '));
        self.redactors.extend(
            [Some(secret), without_scheme.map(|(_, rest)| rest)].into_iter().flatten().filter_map(Redactor::new),
        );
    }

    fn header(&mut self, resolver: &mut Resolver<'_>, name: &str, value: &str, key: &[&str]) {
        let is_framing =
            |name: &HeaderName| ["content-length", "transfer-encoding", "connection"].contains(&name.as_str());
        let parsed = HeaderName::try_from(name)
            .ok()
            .filter(|name| !is_framing(name))
            .ok_or(format!("`{name}` is not a header that can be set"));
        let name = resolver.check(parsed, key);
        let value = resolver
            .check(HeaderValue::try_from(value).map_err(|_| "its value holds a line break or control character"), key);
        if let (Some(name), Some(mut value)) = (name, value) {
            value.set_sensitive(true);
            self.headers.push((name, value));
        }
    }

    /// `target` is a path and query, or a whole URL.
    pub fn add_to(&self, headers: &mut HeaderMap, target: &mut String) {
        for (name, value) in &self.headers {
            let cookies = (name == COOKIE)
                .then(|| headers.get(COOKIE))
                .flatten()
                .map(|given| [value.as_bytes(), b"; ", given.as_bytes()].concat());
            headers.insert(
                name,
                cookies.and_then(|joined| HeaderValue::from_bytes(&joined).ok()).unwrap_or_else(|| value.clone()),
            );
        }
        // A redirect may have kept the key.
        if let Some(pair) =
            self.query.as_ref().filter(|pair| !target.split(['?', '&']).skip(1).any(|given| given == *pair))
        {
            target.push(if target.contains('?') { '&' } else { '?' });
            target.push_str(pair);
        }
    }
}

fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}
