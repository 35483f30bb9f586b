//! What config adds to every request of an API: its headers and its credential.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::ExposeSecret;

use super::login::{Login, Personal};
use super::oauth::{Grant, Issued, TokenCaches, TokenSource};
use super::redact::Redactor;
use crate::access::{Caller, CallerKind};
use crate::config::{ApiConfig, Auth, Binding, KeyLocation, Resolver, Secret};
use crate::diagnostic::Code;
use crate::{net, text};

/// Keys are at least this long, and names seldom are.
const LIKELY_KEY: usize = 16;

#[derive(Default)]
pub struct Credential {
    headers: Vec<(HeaderName, HeaderValue)>,
    /// An encoded `name=value`.
    query: Option<String>,
    redactors: Vec<Redactor>,
    pub tokens: Option<TokenSource>,
    pub login: Option<Arc<Login>>,
    /// In place of an exchange, for callers who hold an API key.
    for_keys: Option<Box<Credential>>,
}

/// The API that a credential is for.
pub struct AuthContext<'a> {
    pub api: &'a str,
    pub base_url: Option<&'a str>,
    pub client: &'a Arc<net::Client>,
    pub caches: &'a TokenCaches,
}

/// A credential as it is for one caller, with the token that was got for them.
pub struct Presented<'a> {
    credential: &'a Credential,
    token: Option<Arc<Issued>>,
    personal: Option<Box<Personal>>,
}

impl Credential {
    /// Whatever cannot be resolved is reported, and left out.
    pub fn resolve(config: &ApiConfig, context: &AuthContext<'_>, resolver: &mut Resolver<'_>) -> Self {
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
        // A path can hold a credential only through `bind`, and a base URL may come with one in its query.
        let bindings = config.bind.iter().chain(config.tools.values().flat_map(|rule| &rule.bind));
        let bound = bindings.filter_map(|(name, binding)| {
            if let Binding::Value(value) = binding { Some((name.into(), value.as_literal()?.into())) } else { None }
        });
        let query = context.base_url.and_then(|url| url.split_once('?')).map_or("", |(_, query)| query);
        let of_url = url::form_urlencoded::parse(query.as_bytes())
            .map(|(name, value)| (if name == "code" { "key".into() } else { name }, value));
        for (_, value) in
            of_url.chain(bound).filter(|(name, value)| value.len() >= LIKELY_KEY / 2 && text::names_a_secret(name))
        {
            credential.hide(&value);
        }
        let Some(auth) = &config.auth else { return credential };
        if let Some(of_keys) = auth.exchange().and_then(|exchange| exchange.keys.as_deref()) {
            let at = ["auth", "keys"];
            resolver.check(of_keys.exchange().map_or(Ok(()), |_| Err("a key holder has no token to exchange")), &at);
            let mut for_keys = Self {
                headers: credential.headers.clone(),
                redactors: credential.redactors.clone(),
                ..Self::default()
            };
            for_keys.auth(of_keys, &at, context, resolver);
            credential.for_keys = Some(for_keys.into());
        }
        credential.auth(auth, &["auth"], context, resolver);
        credential
    }

    /// The error says why no token could be had.
    pub async fn present(&self, caller: &Caller) -> Result<Presented<'_>, String> {
        let credential =
            self.for_keys.as_deref().filter(|_| matches!(caller.kind, CallerKind::Key { .. })).unwrap_or(self);
        let token = match &credential.tokens {
            Some(tokens) => Some(tokens.token(caller).await?),
            None => None,
        };
        let personal = match &credential.login {
            Some(login) => Some(Box::pin(login.token(caller)).await?.into()),
            None => None,
        };
        Ok(Presented { credential, token, personal })
    }

    /// For the gateway's own requests, such as for a spec. An exchange and a login are a caller's, so they add no token.
    pub async fn present_own(&self) -> Result<Presented<'_>, String> {
        match (&self.for_keys, &self.tokens) {
            (Some(for_keys), _) => for_keys.present(&Caller::local()).await,
            (None, Some(tokens)) if tokens.grant == Grant::ClientCredentials => self.present(&Caller::local()).await,
            (None, _) => Ok(Presented { credential: self, token: None, personal: None }),
        }
    }

    fn auth(&mut self, auth: &Auth, at: &[&str], context: &AuthContext<'_>, resolver: &mut Resolver<'_>) -> Option<()> {
        let key = |name| [at, &[name]].concat();
        match auth {
            Auth::Bearer { token } => {
                let token = self.secret(resolver, token, &key("token"))?;
                // People paste tokens with their scheme.
                let value = format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(&token));
                self.header(resolver, AUTHORIZATION.as_str(), &value, &key("token"));
            }
            Auth::ApiKey { location, name, value } => {
                let value = self.secret(resolver, value, &key("value"))?;
                match location {
                    KeyLocation::Header => self.header(resolver, name, &value, &key("value")),
                    KeyLocation::Cookie => {
                        self.header(resolver, COOKIE.as_str(), &format!("{name}={value}"), &key("value"))
                    }
                    KeyLocation::Query => self.query = Some(format!("{}={}", encode(name), encode(&value))),
                }
            }
            Auth::Basic { username, password } => {
                let pair = match password {
                    Some(password) => {
                        let user = resolver.value_or(Code::CredentialMissing, username, &key("username"));
                        let password = self.secret(resolver, password, &key("password"))?;
                        // Some APIs take their key as the user name, beside a password that means nothing.
                        user.iter()
                            .filter(|user| !username.is_literal() && user.len() >= LIKELY_KEY && !user.contains('@'))
                            .for_each(|key| self.hide(key));
                        format!("{}:{password}", user?)
                    }
                    // Then the user name is the secret.
                    None => self.secret(resolver, &Secret(username.clone()), &key("username"))? + ":",
                };
                let encoded = STANDARD.encode(pair);
                self.hide(encoded.trim_end_matches('='));
                self.header(resolver, AUTHORIZATION.as_str(), &format!("Basic {encoded}"), at);
            }
            Auth::ClientCredentials(client) => {
                self.tokens = TokenSource::resolve(Grant::ClientCredentials, client, at, context, resolver)
            }
            Auth::TokenExchange(client) => {
                self.tokens = TokenSource::resolve(Grant::TokenExchange, client, at, context, resolver)
            }
            Auth::OnBehalfOf(client) => {
                self.tokens = TokenSource::resolve(Grant::OnBehalfOf, client, at, context, resolver)
            }
            Auth::Login(_) if at.len() > 1 => {
                resolver.check(Err("a login is the local user's, and cannot serve key holders"), at)?
            }
            Auth::Login(login) => self.login = Login::resolve(login, context, resolver),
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
}

impl Presented<'_> {
    /// Drops the token, because the upstream has refused it. Returns whether another can be tried.
    pub async fn withdraw(&self, caller: &Caller) -> bool {
        if let Some((login, refused)) = self.credential.login.as_ref().zip(self.personal.as_ref()) {
            return login.replace(refused).await;
        }
        let Some((tokens, token)) = self.credential.tokens.as_ref().zip(self.token.as_ref()) else { return false };
        tokens.forget(caller, token).await;
        true
    }

    pub fn redact(&self, headers: &mut HeaderMap, body: &mut Bytes) {
        let of_token = self.token.as_ref().and_then(|token| token.redactor.as_ref());
        let of_login = self.personal.as_ref().and_then(|token| token.redactor.as_ref());
        self.credential
            .redactors
            .iter()
            .chain(of_token)
            .chain(of_login)
            .for_each(|redactor| redactor.clean(headers, body));
    }

    /// `target` is a path and query, or a whole URL.
    pub fn add_to(&self, headers: &mut HeaderMap, target: &mut String) {
        for (name, value) in &self.credential.headers {
            let cookies = (name == COOKIE)
                .then(|| headers.get(COOKIE))
                .flatten()
                .map(|given| [value.as_bytes(), b"; ", given.as_bytes()].concat());
            headers.insert(
                name,
                cookies.and_then(|joined| HeaderValue::from_bytes(&joined).ok()).unwrap_or_else(|| value.clone()),
            );
        }
        if let Some(token) = &self.token {
            headers.insert(AUTHORIZATION, token.authorization.clone());
        }
        if let Some(token) = &self.personal {
            headers.insert(AUTHORIZATION, token.authorization.clone());
        }
        // A redirect may have kept the key.
        if let Some(pair) =
            self.credential.query.as_ref().filter(|pair| !target.split(['?', '&']).skip(1).any(|given| given == *pair))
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
