//! Asks an issuer whether tokens are active, a limited number at a time, and keeps its answers for a while.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use moka::policy::EvictionPolicy;
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use super::error::IssuerError;
use super::token_hash::TokenHash;
use crate::config::{IntrospectionConfig, Resolver};
use crate::oauth::{self, ClientAuthentication};
use crate::{net, text};

const DEFAULT_CACHE_TIME: Duration = Duration::from_secs(30);
const MAX_CACHE_TIME: Duration = Duration::from_hours(24);
const MAX_CACHED_ANSWERS: u64 = 50_000;
/// Anyone can make up an opaque token, so only this many requests of each queue are sent to an issuer at once.
const MAX_CONCURRENT_REQUESTS: usize = 64;
/// A token that was active is remembered as such until it has not been asked about for this long.
const REMEMBERED_FOR: Duration = Duration::from_hours(24);
/// The time for one request, which includes its wait for a turn and for discovery.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The introspection endpoint of one issuer.
pub struct Introspection {
    /// A hash of the looked-up settings, which tells a reload whether they have changed.
    pub settings_hash: u64,
    issuer: String,
    /// The configured URL, or else the one that the first request discovers.
    url: OnceCell<Url>,
    client: oauth::Client,
    cache_time: Duration,
    new_tokens: Semaphore,
    /// Tokens that were active when last asked about have their own queue, which made-up ones cannot fill.
    returning_tokens: Semaphore,
    were_active: moka::sync::Cache<TokenHash, ()>,
    /// Calls that bring the same token at once share one request.
    answers: moka::future::Cache<TokenHash, IntrospectionAnswer>,
}

/// What an issuer said about a token.
#[derive(Clone)]
pub struct IntrospectionAnswer {
    pub claims: Arc<Value>,
    /// When the issuer must be asked again. It is counted from when the request began.
    pub trusted_until: SystemTime,
}

impl Introspection {
    /// Converts the `introspection` table at the key `table` of the issuer named `issuer`.
    pub fn resolve(
        config: &IntrospectionConfig,
        table: &[&str],
        issuer: &str,
        http: &Arc<net::Client>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Self> {
        let key = |name| [table, &[name]].concat();
        let url = config.url.as_ref().and_then(|url| net::resolve_secure_url(url, &key("url"), resolver));
        let client_id = resolver.value(&config.client_id, &key("client_id"));
        let client_secret = resolver.secret(&config.client_secret, &key("client_secret"))?;
        let client_id = client_id?;

        let settings_hash = text::short_hash(&[&format!("{url:?}"), &client_id, client_secret.expose_secret()]);
        let authentication = ClientAuthentication::Basic(client_secret);
        let cache_time = config.cache.unwrap_or(DEFAULT_CACHE_TIME).min(MAX_CACHE_TIME);
        Some(Self {
            settings_hash,
            issuer: issuer.into(),
            url: OnceCell::new_with(url),
            client: oauth::Client { http: http.clone(), id: client_id, authentication },
            cache_time,
            new_tokens: Semaphore::new(MAX_CONCURRENT_REQUESTS),
            returning_tokens: Semaphore::new(MAX_CONCURRENT_REQUESTS),
            were_active: moka::sync::Cache::builder()
                .max_capacity(MAX_CACHED_ANSWERS)
                .eviction_policy(EvictionPolicy::lru())
                .time_to_live(REMEMBERED_FOR)
                .build(),
            answers: moka::future::Cache::builder().max_capacity(MAX_CACHED_ANSWERS).time_to_live(cache_time).build(),
        })
    }

    /// Returns the issuer's answer about `token`, which may be a cached one.
    pub async fn answer_for(&self, token: &str, hash: TokenHash) -> Result<IntrospectionAnswer, IssuerError> {
        let in_time = async {
            let answer = tokio::time::timeout(TIMEOUT, self.request(token, hash)).await;
            answer.unwrap_or(Err(IssuerError::TimedOut))
        };
        match self.answers.try_get_with(hash, in_time).await {
            Ok(answer) => Ok(answer),
            Err(error) => {
                tracing::warn!(issuer = self.issuer, cause = error.to_string(), "cannot introspect a token");
                Err(Arc::unwrap_or_clone(error))
            }
        }
    }

    async fn request(&self, token: &str, hash: TokenHash) -> Result<IntrospectionAnswer, IssuerError> {
        let queue = if self.were_active.contains_key(&hash) { &self.returning_tokens } else { &self.new_tokens };
        let _turn = queue.acquire().await;
        let trusted_until = SystemTime::now() + self.cache_time;
        let discover = || oauth::discover(&self.client.http, &self.issuer, "introspection_endpoint");
        let url = self.url.get_or_try_init(discover).await?;
        let claims = oauth::introspect(&self.client, url, token).await?;
        if claims["active"] == true {
            self.were_active.insert(hash, ());
        } else {
            self.were_active.invalidate(&hash);
        }
        Ok(IntrospectionAnswer { claims: claims.into(), trusted_until })
    }
}
