//! Keeps the tokens that a token endpoint issued until shortly before they expire.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::bearer_token::BearerToken;
use crate::access::TokenHash;
use crate::oauth::{self, TokenError, TokenResponse};
use crate::weak_cache::WeakCache;

const MAX_TOKENS: u64 = 50_000;
/// The lifetime of a token whose server does not state one.
const ASSUMED_LIFETIME: Duration = Duration::from_mins(5);
const MAX_LIFETIME: Duration = Duration::from_hours(24);

/// The tokens of one API, each under the hash of the caller's token that it was exchanged for.
pub type TokenCache = moka::future::Cache<TokenHash, Arc<CachedToken>>;

/// The caches in use, by a hash of the auth settings and the base URL, so that no token crosses
/// from one API to another.
pub type TokenCaches = WeakCache<u64, TokenCache>;

/// A token from a token endpoint, with the time for which it is used.
pub struct CachedToken {
    pub bearer: BearerToken,
    time_to_live: Duration,
}

/// The policy that drops each token from the cache at its own time.
struct TokenExpiry;

/// Makes an empty cache.
pub fn new_cache() -> TokenCache {
    TokenCache::builder().max_capacity(MAX_TOKENS).expire_after(TokenExpiry).build()
}

impl CachedToken {
    /// Takes the token of `response`. It is used no longer than the one that it was exchanged for, if any.
    pub fn new(response: &TokenResponse, subject_expires: Option<SystemTime>) -> Result<Self, TokenError> {
        let bearer = BearerToken::new(&response.access_token).map_err(|_| TokenError::NoAccessToken)?;
        let lifetime = response.expires_in.unwrap_or(ASSUMED_LIFETIME).min(MAX_LIFETIME);
        let mut time_to_live = oauth::renewal_delay(lifetime);
        if let Some(expires) = subject_expires {
            let remaining = expires.duration_since(SystemTime::now()).unwrap_or_default();
            time_to_live = time_to_live.min(remaining);
        }
        Ok(Self { bearer, time_to_live })
    }
}

impl moka::Expiry<TokenHash, Arc<CachedToken>> for TokenExpiry {
    fn expire_after_create(&self, _: &TokenHash, token: &Arc<CachedToken>, _: Instant) -> Option<Duration> {
        Some(token.time_to_live)
    }

    /// Keeps a token that takes the place of an expired one from inheriting its end.
    fn expire_after_update(
        &self,
        _: &TokenHash,
        token: &Arc<CachedToken>,
        _: Instant,
        _: Option<Duration>,
    ) -> Option<Duration> {
        Some(token.time_to_live)
    }
}
