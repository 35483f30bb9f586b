//! An issuer's signing keys: fetched when needed, rotated without a restart, kept through an outage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use serde_json::Value;
use url::Url;

use super::{AuthError, discovery};
use crate::net;

/// Keys older than this are fetched again, so that one which the issuer withdrew stops working.
const MAX_AGE: Duration = Duration::from_mins(5);
/// Anyone can send an unknown `kid`, so fetches for that reason are at least this far apart.
const MIN_PAUSE: Duration = Duration::from_secs(2);

pub struct SigningKeys {
    client: Arc<net::Client>,
    issuer: String,
    url: Option<Url>,
    set: ArcSwapOption<KeySet>,
    /// Held while fetching, so that callers share one fetch.
    last_attempt: tokio::sync::Mutex<Option<(Instant, Result<(), String>)>>,
}

pub struct KeySet {
    keys: Vec<SigningKey>,
    fetched_at: Instant,
}

struct SigningKey {
    id: Option<String>,
    /// Microsoft's keys name none, and then the key's type decides.
    algorithm: Option<Algorithm>,
    key: DecodingKey,
}

/// A JWT, taken apart.
struct Signed<'a> {
    algorithm: Algorithm,
    key_id: Option<String>,
    message: &'a str,
    signature: &'a str,
}

impl SigningKeys {
    pub fn new(client: Arc<net::Client>, issuer: String, url: Option<Url>) -> Arc<Self> {
        Arc::new(Self { client, issuer, url, set: ArcSwapOption::empty(), last_attempt: None.into() })
    }

    /// How many usable keys the last good fetch brought.
    pub fn count(&self) -> usize {
        self.set.load().as_ref().map_or(0, |set| set.keys.len())
    }

    /// Checks a JWT's signature, and nothing else.
    pub async fn verify(self: &Arc<Self>, token: &str) -> Result<(), AuthError> {
        let signed = Signed::parse(token).ok_or(AuthError::Invalid("the token's algorithm is not accepted"))?;
        self.renew_if_old().await;
        let verdict = || self.set.load().as_ref()?.verdict(&signed);
        let is_signed = match verdict() {
            Some(is_signed) => is_signed,
            None => {
                let fetched = self.refresh().await;
                let unknown = AuthError::Invalid("the token is signed by an unknown key");
                verdict().ok_or_else(|| fetched.map_or_else(AuthError::Unavailable, |()| unknown))?
            }
        };
        is_signed.then_some(()).ok_or(AuthError::Invalid("the token's signature is wrong"))
    }

    /// One caller waits for this, or else the first token after a quiet week could use a withdrawn key.
    /// Nobody waits for an issuer that is known to be down.
    async fn renew_if_old(self: &Arc<Self>) {
        if self.set.load().as_ref().is_none_or(|set| set.fetched_at.elapsed() < MAX_AGE) {
            return;
        }
        let Ok(is_down) = self.last_attempt.try_lock().map(|last| matches!(*last, Some((_, Err(_))))) else { return };
        let keys = self.clone();
        let renewal = tokio::spawn(async move { keys.refresh().await });
        if !is_down {
            _ = renewal.await;
        }
    }

    /// A failure here is not held against the first token, whose issuer may have started since.
    pub async fn prefetch(&self) {
        if self.refresh().await.is_err() {
            *self.last_attempt.lock().await = None;
        }
    }

    /// Fetches the keys, unless that was just tried.
    pub async fn refresh(&self) -> Result<(), String> {
        let asked_at = Instant::now();
        let mut last_attempt = self.last_attempt.lock().await;
        let is_recent = |at: &Instant| at.elapsed() < MIN_PAUSE;
        match &*last_attempt {
            Some((at, outcome)) if is_recent(at) => return outcome.clone(),
            _ if self.set.load().as_ref().is_some_and(|set| set.fetched_at >= asked_at) => return Ok(()),
            _ => {}
        }
        let fetched = self
            .fetch()
            .await
            .inspect_err(|cause| tracing::warn!(issuer = self.issuer, cause, "cannot fetch the signing keys"));
        let is_first = fetched.is_ok() && self.set.load().is_none();
        let outcome = fetched.map(|set| self.set.store(Some(set.into())));
        // The first fetch is not held against a rotation just after it.
        *last_attempt = (!is_first).then(|| (Instant::now(), outcome.clone()));
        outcome
    }

    async fn fetch(&self) -> Result<KeySet, String> {
        let url = match &self.url {
            Some(url) => url.clone(),
            None => discovery::endpoint(&self.client, &self.issuer, "jwks_uri").await?,
        };
        let document = discovery::ask(&self.client, discovery::get(url.as_str())?).await??;
        let keys =
            document["keys"].as_array().ok_or("its key set has no `keys`")?.iter().filter_map(signing_key).collect();
        Ok(KeySet { keys, fetched_at: Instant::now() })
    }
}

impl KeySet {
    /// Whether the signature is right, or `None` if a newer set might have its key.
    fn verdict(&self, token: &Signed<'_>) -> Option<bool> {
        let mut result_rules = self.keys.iter().filter(|key| {
            (token.key_id.is_none() || key.id.is_none() || key.id == token.key_id)
                && key.key.family() == token.algorithm.family()
                && key.algorithm.is_none_or(|algorithm| algorithm == token.algorithm)
        });
        let is_signed = result_rules.any(|key| {
            jsonwebtoken::crypto::verify(token.signature, token.message.as_bytes(), &key.key, token.algorithm)
                .unwrap_or(false)
        });
        let is_known = || token.key_id.is_some() && self.keys.iter().any(|key| key.id == token.key_id);
        (is_signed || is_known()).then_some(is_signed)
    }
}

impl<'a> Signed<'a> {
    /// Of the header only `alg` and `kid` are used, so a token cannot bring its own key.
    fn parse(token: &'a str) -> Option<Self> {
        let (message, signature) = token.rsplit_once('.')?;
        let header = URL_SAFE_NO_PAD.decode(message.split_once('.')?.0).ok()?;
        let header = serde_json::from_slice::<Value>(&header).ok().filter(|header| header["crit"].is_null())?;
        let key_id = header["kid"].as_str().map(Into::into);
        Some(Self { algorithm: algorithm(header["alg"].as_str()?)?, key_id, message, signature })
    }
}

/// Never HMAC, whose key would be one that anyone can fetch.
fn algorithm(name: &str) -> Option<Algorithm> {
    // RFC 9864 gives EdDSA on this curve a name of its own.
    let algorithm = if name == "Ed25519" { Algorithm::EdDSA } else { name.parse().ok()? };
    (algorithm.family() != AlgorithmFamily::Hmac).then_some(algorithm)
}

/// A key of a kind that cannot be used is passed over, and costs the others nothing.
fn signing_key(jwk: &Value) -> Option<SigningKey> {
    let algorithm = jwk["alg"].as_str().map_or(Some(None), |name| algorithm(name).map(Some))?;
    // Only the public key itself, so that no unusual member beside it can spoil it.
    let material =
        ["kty", "crv", "n", "e", "x", "y"].into_iter().filter_map(|name| Some((name, jwk.get(name)?.clone())));
    let parsed = serde_json::from_value::<Jwk>(material.collect()).ok().filter(|_| jwk["use"] != "enc")?;
    let key = DecodingKey::from_jwk(&parsed).ok()?;
    Some(SigningKey { id: jwk["kid"].as_str().map(Into::into), algorithm, key })
}
