//! An issuer's signing keys: fetched when needed, rotated without a restart, kept through an outage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey};
use serde_json::Value;
use url::Url;

use super::{Refusal, discovery};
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

impl SigningKeys {
    pub fn new(client: Arc<net::Client>, issuer: String, url: Option<Url>) -> Arc<Self> {
        Arc::new(Self { client, issuer, url, set: ArcSwapOption::empty(), last_attempt: None.into() })
    }

    /// Checks a JWT's signature, and nothing else.
    pub async fn verify(self: &Arc<Self>, token: &str) -> Result<(), Refusal> {
        let header = jsonwebtoken::decode_header(token)
            .ok()
            .filter(|header| header.alg.family() != AlgorithmFamily::Hmac && header.crit.is_none());
        let header = header.ok_or(Refusal::Invalid("the token's algorithm is not accepted"))?;
        let (message, signature) = token.rsplit_once('.').unwrap_or_default();
        // `None` if the set has no key of that id.
        let verdict = || {
            let set = self.set.load_full()?;
            let mut named = set
                .keys
                .iter()
                .filter(|key| header.kid.is_none() || key.id.is_none() || key.id == header.kid)
                .peekable();
            named.peek()?;
            let mut fitting = named.filter(|key| {
                key.key.family() == header.alg.family() && key.algorithm.is_none_or(|algorithm| algorithm == header.alg)
            });
            let is_signed = fitting.any(|key| {
                jsonwebtoken::crypto::verify(signature, message.as_bytes(), &key.key, header.alg).unwrap_or(false)
            });
            (is_signed || header.kid.is_some()).then_some((is_signed, set.fetched_at))
        };
        let mut found = verdict();
        if found.is_none() {
            let fetched = self.refresh().await;
            found = verdict();
            fetched.or_else(|cause| found.map(drop).ok_or(Refusal::Unavailable(cause)))?;
        }
        let (is_signed, fetched_at) = found.ok_or(Refusal::Invalid("the token is signed by an unknown key"))?;
        if fetched_at.elapsed() > MAX_AGE && self.last_attempt.try_lock().is_ok() {
            let keys = self.clone();
            tokio::spawn(async move { keys.refresh().await });
        }
        is_signed.then_some(()).ok_or(Refusal::Invalid("the token's signature is wrong"))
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

/// A key of a kind that cannot be used is passed over, and costs the others nothing.
fn signing_key(jwk: &Value) -> Option<SigningKey> {
    let parsed = serde_json::from_str::<Jwk>(&jwk.to_string()).ok().filter(|_| jwk["use"] != "enc")?;
    let key = DecodingKey::from_jwk(&parsed).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
    let algorithm = jwk["alg"].as_str().filter(|name| *name != "Ed25519").map(str::parse).transpose().ok()?;
    Some(SigningKey { id: parsed.common.key_id, algorithm, key })
}
