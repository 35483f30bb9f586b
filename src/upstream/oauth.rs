//! Tokens for the upstream: the gateway's own, or the caller's exchanged for one.
//!
//! A failed exchange fails the call. Nothing here falls back to another identity.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use http::HeaderValue;
use jsonwebtoken::{Algorithm, EncodingKey};
use moka::future::Cache;
use moka::ops::compute::Op;
use oauth2::basic::BasicErrorResponse;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use super::redact::Redactor;
use crate::access::{Caller, TokenHash};
use crate::config::{ClientAuth, OAuthClient, Resolver};
use crate::weak_cache::WeakCache;
use crate::{net, text};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 1 << 20;
const MAX_TOKENS: u64 = 50_000;
/// For a token whose server does not say.
const ASSUMED_LIFE: Duration = Duration::from_mins(5);
const LONGEST_LIFE: Duration = Duration::from_hours(24);
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

/// By a hash of the auth settings and the base URL, so that no token crosses from one API to another.
pub type TokenCaches = WeakCache<u64, Cache<TokenHash, Arc<Issued>>>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grant {
    ClientCredentials,
    TokenExchange,
    OnBehalfOf,
}

pub struct TokenSource {
    api: String,
    pub grant: Grant,
    config: OAuthClient,
    url: Url,
    client_id: String,
    proof: Proof,
    client: Arc<net::Client>,
    tokens: Arc<Cache<TokenHash, Arc<Issued>>>,
}

enum Proof {
    Basic(SecretString),
    Post(SecretString),
    Signed(EncodingKey, Algorithm),
}

pub struct Issued {
    pub authorization: HeaderValue,
    pub redactor: Option<Redactor>,
    life: Duration,
}

struct ByLife;

impl moka::Expiry<TokenHash, Arc<Issued>> for ByLife {
    fn expire_after_create(&self, _: &TokenHash, token: &Arc<Issued>, _: Instant) -> Option<Duration> {
        Some(token.life)
    }

    /// A token that takes the place of an expired one must not inherit its end.
    fn expire_after_update(
        &self,
        _: &TokenHash,
        token: &Arc<Issued>,
        _: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        Some(token.life)
    }
}

impl TokenSource {
    pub(super) fn resolve(
        grant: Grant,
        config: &OAuthClient,
        at: &[&str],
        context: &super::credential::AuthContext<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Self> {
        let key = |name| [at, &[name]].concat();
        let url = net::resolve_secure_url(&config.token_url, &key("token_url"), resolver);
        let client_id = resolver.value(&config.client_id, &key("client_id"));
        let usual = if grant == Grant::OnBehalfOf { ClientAuth::Post } else { ClientAuth::Basic };
        let method =
            config.client_auth.unwrap_or(if config.private_key.is_some() { ClientAuth::PrivateKeyJwt } else { usual });
        let (name, secret) = if method == ClientAuth::PrivateKeyJwt {
            ("private_key", &config.private_key)
        } else {
            ("client_secret", &config.client_secret)
        };
        let secret = resolver.check(secret.as_ref().ok_or("it is missing"), &key(name))?;
        let secret = resolver.secret(secret, &key(name))?;
        if grant == Grant::ClientCredentials && config.keys.is_some() {
            resolver.check::<()>(Err("only an exchange needs another credential for key holders"), &key("keys"));
        }

        let identity = text::short_hash(&[
            &format!("{grant:?} {config:?} {url:?} {client_id:?} {:?}", context.base_url),
            secret.expose_secret(),
        ]);
        let tokens =
            context.caches.get_or(identity, || Cache::builder().max_capacity(MAX_TOKENS).expire_after(ByLife).build());
        let proof = match method {
            ClientAuth::Basic => Proof::Basic(secret),
            ClientAuth::Post => Proof::Post(secret),
            ClientAuth::PrivateKeyJwt => resolver.check(signer(secret.expose_secret()), &key(name))?,
        };
        Some(Self {
            api: context.api.into(),
            grant,
            config: config.clone(),
            url: url?,
            client_id: client_id?,
            proof,
            client: context.client.clone(),
            tokens,
        })
    }

    /// Calls that want the same token at once share one request. The error is fit for the caller to read.
    pub async fn token(&self, caller: &Caller) -> Result<Arc<Issued>, String> {
        let key = self.key(caller);
        match self.tokens.get(&key).await {
            Some(token) => Ok(token),
            None => Box::pin(self.tokens.try_get_with(key, self.counted_request(caller)))
                .await
                .map_err(|cause| (*cause).clone()),
        }
    }

    /// Drops a token that the upstream refused, unless another call has already replaced it.
    pub async fn forget(&self, caller: &Caller, refused: &Arc<Issued>) {
        let entry = self.tokens.entry(self.key(caller));
        entry
            .and_compute_with(async |kept| {
                if kept.is_some_and(|kept| Arc::ptr_eq(kept.value(), refused)) { Op::Remove } else { Op::Nop }
            })
            .await;
    }

    fn key(&self, caller: &Caller) -> TokenHash {
        caller.token().filter(|_| self.grant != Grant::ClientCredentials).map(|token| token.hash).unwrap_or_default()
    }

    async fn counted_request(&self, caller: &Caller) -> Result<Arc<Issued>, String> {
        let token = self
            .request(caller)
            .await
            .inspect_err(|cause| tracing::warn!(api = self.api, cause, "cannot get a token for the upstream"));
        let outcome = if token.is_ok() { "ok" } else { "failed" };
        metrics::counter!("toolgate_token_exchanges_total", "api" => self.api.clone(), "outcome" => outcome)
            .increment(1);
        token.map(Arc::new)
    }

    async fn request(&self, caller: &Caller) -> Result<Issued, String> {
        let subject =
            caller.token().filter(|_| self.grant != Grant::ClientCredentials).map(|token| token.text.expose_secret());
        let mut form = match (self.grant, subject) {
            (Grant::ClientCredentials, _) => vec![("grant_type", "client_credentials")],
            (Grant::TokenExchange, Some(subject)) => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("subject_token", subject),
                ("subject_token_type", ACCESS_TOKEN),
                ("requested_token_type", ACCESS_TOKEN),
            ],
            (Grant::OnBehalfOf, Some(subject)) => {
                vec![
                    ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                    ("assertion", subject),
                    ("requested_token_use", "on_behalf_of"),
                ]
            }
            (_, None) => return Err("there is no token to exchange".into()),
        };
        let scope = Some(self.config.scopes.join(" ")).filter(|scope| !scope.is_empty());
        let optional = [("audience", &self.config.audience), ("resource", &self.config.resource), ("scope", &scope)];
        form.extend(optional.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))));
        let proof = self.proof()?;
        match self.proof {
            Proof::Basic(_) => {}
            Proof::Post(_) => form.extend([("client_id", &*self.client_id), ("client_secret", &proof)]),
            Proof::Signed(..) => form.extend([
                ("client_id", &*self.client_id),
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", &proof),
            ]),
        }
        let basic = matches!(self.proof, Proof::Basic(_)).then_some((&*self.client_id, &*proof));
        let request = net::form_request(&self.url, &form, basic)?;
        let encoded = request
            .headers()
            .get(http::header::AUTHORIZATION)
            .and_then(|basic| Some(basic.to_str().ok()?.split_once(' ')?.1.to_owned()));
        let response = self
            .client
            .fetch(request, TIMEOUT, MAX_REPLY)
            .await
            .map_err(|error| format!("the token endpoint cannot be reached: {error}"))?;
        let (mut head, mut body) = response.into_parts();
        if head.status.is_success() {
            return issued(&body, subject.and(caller.expires));
        }
        for redactor in [subject, Some(&proof), encoded.as_deref()].into_iter().flatten().filter_map(Redactor::new) {
            redactor.clean(&mut head.headers, &mut body);
        }
        let reason = serde_json::from_slice::<BasicErrorResponse>(&body)
            .map(|error| format!(": {}", text::shorten(&error.to_string(), 300)));
        Err(format!("the token endpoint answered {}{}", head.status, reason.unwrap_or_default()))
    }

    /// The client's secret, or a fresh assertion (RFC 7523).
    fn proof(&self) -> Result<String, String> {
        let (key, algorithm) = match &self.proof {
            Proof::Basic(secret) | Proof::Post(secret) => return Ok(secret.expose_secret().into()),
            Proof::Signed(key, algorithm) => (key, *algorithm),
        };
        let now = jsonwebtoken::get_current_timestamp();
        let id = format!("{:032x}", fastrand::u128(..));
        let claims = json!({"iss": self.client_id, "sub": self.client_id, "aud": self.url.as_str(), "jti": id, "iat": now, "nbf": now, "exp": now + 60});
        let mut header = jsonwebtoken::Header::new(algorithm);
        header.kid.clone_from(&self.config.key_id);
        jsonwebtoken::encode(&header, &claims, key)
            .map_err(|error| format!("the client assertion cannot be signed: {error}"))
    }
}

/// The key's type decides the algorithm.
fn signer(pem: &str) -> Result<Proof, &'static str> {
    let pem = pem.as_bytes();
    let candidates = [
        (EncodingKey::from_rsa_pem(pem), Algorithm::RS256),
        (EncodingKey::from_ec_pem(pem), Algorithm::ES256),
        (EncodingKey::from_ec_pem(pem), Algorithm::ES384),
        (EncodingKey::from_ed_pem(pem), Algorithm::EdDSA),
    ];
    let signs = |(key, algorithm): &(EncodingKey, Algorithm)| jsonwebtoken::crypto::sign(b"", key, *algorithm).is_ok();
    let found = candidates.into_iter().filter_map(|(key, algorithm)| Some((key.ok()?, algorithm))).find(signs);
    found
        .map(|(key, algorithm)| Proof::Signed(key, algorithm))
        .ok_or("expected an RSA, P-256, P-384 or Ed25519 private key in PKCS #8 PEM")
}

/// The token expires early, and no later than the one that it was exchanged for. No error quotes the body.
fn issued(body: &[u8], subject_expires: Option<SystemTime>) -> Result<Issued, String> {
    let unusable = || "the token endpoint's answer holds no usable access token".to_owned();
    let answer: Value = serde_json::from_slice(body).map_err(|_| unusable())?;
    // Some servers quote the number.
    let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    let token = answer["access_token"].as_str().filter(|token| !token.is_empty()).ok_or_else(unusable)?;
    let mut authorization = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| unusable())?;
    authorization.set_sensitive(true);
    let life = seconds.map_or(ASSUMED_LIFE, |seconds: f64| Duration::from_secs(seconds as u64)).min(LONGEST_LIFE);
    let life = life - (life / 5).min(Duration::from_mins(1));
    let life = subject_expires.map_or(life, |end| life.min(end.duration_since(SystemTime::now()).unwrap_or_default()));
    Ok(Issued { authorization, redactor: Redactor::new(token), life })
}
