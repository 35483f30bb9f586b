//! An issuer's signing keys, which are fetched when needed, rotated without a restart and kept through an outage.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;
use url::Url;

use super::error::{AuthError, InvalidCredential, IssuerError};
use super::public_key::{Algorithm, PublicKey};
use crate::{net, oauth};

/// Keys older than this are fetched again, so that one which the issuer withdrew stops working.
const MAX_AGE: Duration = Duration::from_mins(5);
/// Anyone can send an unknown `kid`, so fetches for that reason are at least this far apart.
const MIN_PAUSE: Duration = Duration::from_secs(2);

/// The keys that one issuer signs its JWTs with.
pub struct SigningKeys {
    http: Arc<net::Client>,
    issuer: String,
    /// The configured `jwks_url`. Without one, each fetch discovers it.
    url: Option<Url>,
    set: ArcSwapOption<KeySet>,
    /// The lock is held while fetching, so that callers share one fetch.
    last_attempt: tokio::sync::Mutex<Option<FetchAttempt>>,
}

struct FetchAttempt {
    ended_at: Instant,
    outcome: Result<(), IssuerError>,
}

struct KeySet {
    keys: Vec<SigningKey>,
    fetched_at: Instant,
}

struct SigningKey {
    id: Option<String>,
    /// The one algorithm that the key is for. Microsoft's keys name none, and then the key's type decides.
    algorithm: Option<Algorithm>,
    key: PublicKey,
}

/// The parts of a JWT that checking its signature needs.
struct SignedToken<'a> {
    header: Value,
    algorithm: Algorithm,
    key_id: Option<String>,
    message: &'a str,
    signature: &'a str,
}

/// What a set of keys says about a token's signature.
#[derive(PartialEq)]
enum SignatureCheck {
    Valid,
    Wrong,
    /// No key of the set made the signature, and a newer set might have the one that did.
    UnknownKey,
}

impl SigningKeys {
    pub(super) fn new(http: Arc<net::Client>, issuer: String, url: Option<Url>) -> Arc<Self> {
        Arc::new(Self { http, issuer, url, set: ArcSwapOption::empty(), last_attempt: None.into() })
    }

    /// Returns how many usable keys the last good fetch brought.
    pub fn count(&self) -> usize {
        self.set.load().as_ref().map_or(0, |set| set.keys.len())
    }

    /// Checks a JWT's signature, and nothing else. It returns the header that was signed.
    pub async fn verify(self: &Arc<Self>, token: &str) -> Result<Value, AuthError> {
        let token = SignedToken::parse(token).ok_or(InvalidCredential::UnacceptedAlgorithm)?;
        self.refresh_if_old().await;
        let mut check = self.check(&token);
        let mut refreshed = Ok(());
        if check == SignatureCheck::UnknownKey {
            refreshed = self.refresh().await;
            check = self.check(&token);
        }
        match (check, refreshed) {
            (SignatureCheck::Valid, _) => Ok(token.header),
            (SignatureCheck::Wrong, _) => Err(InvalidCredential::WrongSignature.into()),
            (SignatureCheck::UnknownKey, Ok(())) => Err(InvalidCredential::UnknownSigningKey.into()),
            (SignatureCheck::UnknownKey, Err(error)) => Err(AuthError::Unavailable(error)),
        }
    }

    /// Fetches the keys before any token needs them.
    ///
    /// A failure here is not held against the first token, whose issuer may have started since.
    pub async fn prefetch(&self) {
        if self.refresh().await.is_err() {
            *self.last_attempt.lock().await = None;
        }
    }

    /// Fetches the keys, unless that was just tried.
    pub async fn refresh(&self) -> Result<(), IssuerError> {
        let asked_at = Instant::now();
        let mut last_attempt = self.last_attempt.lock().await;
        if let Some(attempt) = &*last_attempt
            && attempt.ended_at.elapsed() < MIN_PAUSE
        {
            return attempt.outcome.clone();
        }
        let was_fetched_meanwhile = self.set.load().as_ref().is_some_and(|set| set.fetched_at >= asked_at);
        if was_fetched_meanwhile {
            return Ok(());
        }
        let is_first_set = self.set.load().is_none();
        let outcome = self.fetch_and_store().await;
        if let Err(error) = &outcome {
            tracing::warn!(issuer = self.issuer, cause = error.to_string(), "cannot fetch the signing keys");
        }
        if is_first_set && outcome.is_ok() {
            // The first fetch is not held against a rotation just after it.
            *last_attempt = None;
        } else {
            *last_attempt = Some(FetchAttempt { ended_at: Instant::now(), outcome: outcome.clone() });
        }
        outcome
    }

    /// Fetches the keys again if they are older than [`MAX_AGE`].
    ///
    /// One caller waits for this, or else the first token after a quiet week could use a withdrawn key.
    /// Nobody waits for an issuer that is known to be down.
    async fn refresh_if_old(self: &Arc<Self>) {
        if self.set.load().as_ref().is_none_or(|set| set.fetched_at.elapsed() < MAX_AGE) {
            return;
        }
        let is_down = match self.last_attempt.try_lock() {
            Ok(last_attempt) => last_attempt.as_ref().is_some_and(|attempt| attempt.outcome.is_err()),
            // Another caller is fetching them.
            Err(_) => return,
        };
        let keys = self.clone();
        let refreshing = tokio::spawn(async move { keys.refresh().await });
        if !is_down {
            _ = refreshing.await;
        }
    }

    async fn fetch_and_store(&self) -> Result<(), IssuerError> {
        let url = match &self.url {
            Some(url) => url.clone(),
            None => oauth::discover(&self.http, &self.issuer, "jwks_uri").await?,
        };
        let document = oauth::get_document(&self.http, url.as_str()).await?;
        let listed = document["keys"].as_array().ok_or(IssuerError::NoKeys)?;
        let keys = listed.iter().filter_map(SigningKey::parse).collect();
        self.set.store(Some(Arc::new(KeySet { keys, fetched_at: Instant::now() })));
        Ok(())
    }

    fn check(&self, token: &SignedToken<'_>) -> SignatureCheck {
        let set = self.set.load();
        let Some(set) = set.as_ref() else { return SignatureCheck::UnknownKey };
        if set.keys.iter().any(|key| key.has_signed(token)) {
            SignatureCheck::Valid
        } else if token.key_id.is_some() && set.keys.iter().any(|key| key.id == token.key_id) {
            SignatureCheck::Wrong
        } else {
            SignatureCheck::UnknownKey
        }
    }
}

impl SigningKey {
    /// Reads a JWK. Returns `None` for a key of a kind that cannot be used, which costs the others nothing.
    fn parse(jwk: &Value) -> Option<Self> {
        if jwk["use"] == "enc" {
            return None;
        }
        let algorithm = match jwk["alg"].as_str() {
            Some(name) => Some(Algorithm::named(name)?),
            None => None,
        };
        let key = PublicKey::from_jwk(jwk)?;
        Some(Self { id: jwk["kid"].as_str().map(Into::into), algorithm, key })
    }

    fn has_signed(&self, token: &SignedToken<'_>) -> bool {
        let id_fits = token.key_id.is_none() || self.id.is_none() || self.id == token.key_id;
        let algorithm_fits = self.algorithm.is_none_or(|algorithm| algorithm == token.algorithm);
        id_fits && algorithm_fits && self.key.verifies(token.algorithm, token.message, token.signature)
    }
}

impl<'a> SignedToken<'a> {
    /// Takes a JWT apart. Only `alg` and `kid` choose the key, so a token cannot bring its own.
    fn parse(token: &'a str) -> Option<Self> {
        let (message, signature) = token.rsplit_once('.')?;
        let (header, _claims) = message.split_once('.')?;
        let header: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(header).ok()?).ok()?;
        if !header["crit"].is_null() {
            return None;
        }
        let algorithm = Algorithm::named(header["alg"].as_str()?)?;
        let key_id = header["kid"].as_str().map(Into::into);
        Some(Self { header, algorithm, key_id, message, signature })
    }
}
