//! One identity provider: its tokens, verified by signature or by introspection, to callers.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use super::caller::{find_claim, scalar};
use super::signing_keys::SigningKeys;
use super::{Audience, AuthError, Caller, CallerKind, Token, TokenHash, discovery};
use crate::config::{IntrospectionConfig, IssuerConfig, Resolver};
use crate::net::{self, Clients, Trust};
use crate::weak_cache::WeakCache;

/// How long a signature, once checked, is not checked again.
const SIGNATURE_MEMORY: Duration = Duration::from_mins(1);
const INTROSPECTION_MEMORY: Duration = Duration::from_secs(30);
/// An issuer's clock may be this far ahead of ours. Expiry gets no such grace.
const CLOCK_SKEW: Duration = Duration::from_secs(30);
const MAX_REMEMBERED: u64 = 50_000;
/// Anyone can make up an opaque token, so only this many questions are put to an issuer at once.
const MAX_QUESTIONS: usize = 64;
/// For a question, with its wait for a turn and for discovery.
const QUESTION_TIMEOUT: Duration = Duration::from_secs(10);

/// By a hash of all that shaped them.
pub type Issuers = WeakCache<u64, Issuer>;

pub struct Issuer {
    name: String,
    pub config: IssuerConfig,
    client: Arc<net::Client>,
    pub signing_keys: Arc<SigningKeys>,
    introspection: Option<Introspection>,
    verified: moka::sync::Cache<TokenHash, Arc<Caller>>,
}

struct Introspection {
    url: OnceCell<Url>,
    client_id: String,
    client_secret: SecretString,
    memory: Duration,
    turns: Semaphore,
    /// Calls that bring the same token at once share one question.
    answers: moka::future::Cache<TokenHash, (Arc<Value>, SystemTime)>,
}

impl Issuer {
    pub(super) fn resolve(
        config: &IssuerConfig,
        at: &[&str],
        weak_cache: &Issuers,
        clients: &Clients,
        resolver: &mut Resolver<'_>,
    ) -> Option<Arc<Self>> {
        let key = |name| [at, &[name]].concat();
        let name = resolver.value(&config.issuer, &key("issuer"))?;
        resolver.check(net::secure_url(&name), &key("issuer"))?;
        let jwks_url =
            config.jwks_url.as_ref().and_then(|url| net::resolve_secure_url(url, &key("jwks_url"), resolver));
        let ca = config.ca.as_ref().and_then(|file| resolver.file(file, &key("ca")));
        let client = resolver.check(clients.get(Trust { ca, ..Trust::default() }, false), &key("ca"))?;
        let introspection = config
            .introspection
            .as_ref()
            .and_then(|config| Introspection::resolve(config, &key("introspection"), resolver));

        let asked_as =
            introspection.as_ref().map(|own| (own.url.get(), &own.client_id, own.client_secret.expose_secret()));
        let identity = crate::text::short_hash(&[&format!("{config:?} {name} {jwks_url:?} {client:p} {asked_as:?}")]);
        Some(weak_cache.get_or(identity, || Self {
            signing_keys: SigningKeys::new(client.clone(), name.clone(), jwks_url),
            verified: moka::sync::Cache::builder().max_capacity(MAX_REMEMBERED).time_to_live(SIGNATURE_MEMORY).build(),
            config: config.clone(),
            name,
            client,
            introspection,
        }))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The URL that its metadata gives under `name`.
    pub async fn discover(&self, name: &str) -> Result<Url, String> {
        discovery::endpoint(&self.client, &self.name, name).await
    }

    pub fn takes_opaque_tokens(&self) -> bool {
        self.config.introspection.as_ref().is_some_and(|introspection| introspection.opaque != Some(false))
    }

    pub(super) fn recall(&self, hash: &TokenHash) -> Option<Arc<Caller>> {
        self.verified.get(hash).filter(|caller| caller.trusted_until().is_some_and(|until| SystemTime::now() < until))
    }

    /// Checks all but the audience, which depends on where the token is presented.
    pub async fn verify(&self, token: &str, hash: TokenHash, is_jwt: bool) -> Result<Arc<Caller>, AuthError> {
        let (mut claims, mut trusted_until) = (Value::Null, SystemTime::now() + SIGNATURE_MEMORY);
        if is_jwt {
            self.signing_keys.verify(token).await?;
            claims = jsonwebtoken::dangerous::insecure_decode_claims(token)
                .map_err(|_| AuthError::Invalid("the token is malformed"))?;
            check_kind(&claims)?;
            trusted_until =
                trusted_until.min(check_times(&claims)?.ok_or(AuthError::Invalid("the token has no expiry"))?);
        }
        let is_introspected =
            !is_jwt || self.config.introspection.as_ref().is_some_and(|introspection| introspection.jwts);
        if let Some(introspection) = self.introspection.as_ref().filter(|_| is_introspected) {
            let (answer, answered_at) = introspection.ask(self, token, hash).await?;
            claims = self.with_answer(&claims, &answer)?;
            trusted_until = trusted_until.min(answered_at + introspection.memory);
        }
        let caller = Arc::new(self.caller(claims, token, hash, trusted_until)?);
        self.verified.insert(hash, caller.clone());
        Ok(caller)
    }

    pub fn check_audience(&self, caller: &Caller, endpoint: Audience<'_>) -> Result<(), AuthError> {
        let accepts = |audience: &String| match &*self.config.audiences {
            [] => endpoint.is_named_by(audience),
            listed => listed.iter().any(|listed| listed.trim_end_matches('/') == audience.trim_end_matches('/')),
        };
        let is_ours = caller.token().is_some_and(|token| token.audiences.iter().any(accepts));
        is_ours.then_some(()).ok_or(AuthError::Invalid("the token was issued for another audience"))
    }

    /// An answer that describes the subject replaces a JWT's claims, so that a lost role is lost here too.
    fn with_answer(&self, signed: &Value, answer: &Value) -> Result<Value, AuthError> {
        if answer["active"] != true || !(answer["iss"].is_null() || answer["iss"] == *self.name) {
            return Err(AuthError::Invalid("the token is not active"));
        }
        check_kind(answer)?;
        let carries_over = |name: &str| answer.get("sub").is_none() || ["aud", "exp"].contains(&name);
        let kept = signed.as_object().into_iter().flatten().filter(|(name, _)| carries_over(name));
        Ok(kept.chain(answer.as_object().into_iter().flatten()).map(|(name, value)| (name, value.clone())).collect())
    }

    fn caller(
        &self,
        claims: Value,
        text: &str,
        hash: TokenHash,
        trusted_until: SystemTime,
    ) -> Result<Caller, AuthError> {
        let expires = check_times(&claims)?;
        let one = |name: &str| find_claim(&claims, name).and_then(scalar).map(String::from);
        let subject = one("sub").or_else(|| one("client_id")).ok_or(AuthError::Invalid("the token has no subject"))?;
        let org = self.config.org_claim.as_deref().and_then(one);
        let roles = strings(find_claim(&claims, self.config.roles_claim.as_deref().unwrap_or("roles")))
            .map(Into::into)
            .collect();
        let scopes = strings(claims.get("scope")).chain(strings(claims.get("scp"))).flat_map(str::split_whitespace);
        let scopes =
            scopes.map(|scope| scope.strip_prefix(&self.config.scope_prefix).unwrap_or(scope).into()).collect();
        let audiences = strings(claims.get("aud")).map(Into::into).collect();
        let trusted_until = expires.map_or(trusted_until, |expires| expires.min(trusted_until));
        let token = Token { issuer: self.name.clone(), text: text.into(), hash, audiences, claims, trusted_until };
        // An issuer's URL has no fragment, so no two callers can spell the same id.
        let id = format!("{}#{subject}", self.name);
        Ok(Caller {
            subject: Some(subject),
            org,
            roles,
            scopes,
            expires,
            ..Caller::new(id, CallerKind::Token(token.into()))
        })
    }
}

impl Introspection {
    fn resolve(config: &IntrospectionConfig, at: &[&str], resolver: &mut Resolver<'_>) -> Option<Self> {
        let key = |name| [at, &[name]].concat();
        let url = config.url.as_ref().and_then(|url| net::resolve_secure_url(url, &key("url"), resolver));
        let (client_id, client_secret) = (
            resolver.value(&config.client_id, &key("client_id")),
            resolver.secret(&config.client_secret, &key("client_secret")),
        );
        let memory = config.cache.unwrap_or(INTROSPECTION_MEMORY).min(Duration::from_hours(24));
        let answers = moka::future::Cache::builder().max_capacity(MAX_REMEMBERED).time_to_live(memory).build();
        Some(Self {
            url: OnceCell::new_with(url),
            client_id: client_id?,
            client_secret: client_secret?,
            memory,
            turns: Semaphore::new(MAX_QUESTIONS),
            answers,
        })
    }

    /// RFC 7662. The answer comes with the time at which it was asked for.
    async fn ask(&self, issuer: &Issuer, token: &str, hash: TokenHash) -> Result<(Arc<Value>, SystemTime), AuthError> {
        let question = async {
            let _turn = self.turns.acquire().await;
            let asked_at = SystemTime::now();
            let url = self.url.get_or_try_init(|| issuer.discover("introspection_endpoint")).await?;
            let form = [("token", token), ("token_type_hint", "access_token")];
            let request = net::form_request(url, &form, Some((&self.client_id, self.client_secret.expose_secret())))?;
            Ok::<_, String>((Arc::new(discovery::ask(&issuer.client, request).await??), asked_at))
        };
        let in_time = async {
            let answer = tokio::time::timeout(QUESTION_TIMEOUT, question).await;
            answer.unwrap_or_else(|_| Err("no answer came in time".into()))
        };
        let answer = self.answers.try_get_with(hash, in_time).await;
        answer
            .inspect_err(|cause| tracing::warn!(issuer = issuer.name, cause = **cause, "cannot introspect a token"))
            .map_err(|cause| AuthError::Unavailable((*cause).clone()))
    }
}

/// An issuer vouches for its ID and refresh tokens too, but they give no access.
fn check_kind(claims: &Value) -> Result<(), AuthError> {
    let mut kinds = ["token_type", "typ", "token_use", "token_class"].iter().filter_map(|name| claims[name].as_str());
    if kinds
        .any(|kind| ["id", "id_token", "refresh", "refresh_token", "offline"].contains(&&*kind.to_ascii_lowercase()))
    {
        Err(AuthError::Invalid("the token is not an access token"))
    } else if claims["cnf"].is_null() {
        Ok(())
    } else {
        Err(AuthError::Invalid("the token is bound to a key, and cannot be used as a bearer token"))
    }
}

/// Returns the expiry, if there is one.
fn check_times(claims: &Value) -> Result<Option<SystemTime>, AuthError> {
    let moment =
        |seconds: &Value| SystemTime::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds.as_f64()?).ok()?);
    let time = |name| {
        claims
            .get(name)
            .filter(|seconds| !seconds.is_null())
            .map(|seconds| moment(seconds).ok_or(AuthError::Invalid("the token has a time that is not a number")))
            .transpose()
    };
    let now = SystemTime::now();
    match (time("nbf")?, time("exp")?) {
        (Some(start), _) if start > now + CLOCK_SKEW => Err(AuthError::Invalid("the token is not valid yet")),
        (_, Some(end)) if end <= now => Err(AuthError::Invalid("the token has expired")),
        (_, end) => Ok(end),
    }
}

/// A claim that may be one string or a list of them.
fn strings(claim: Option<&Value>) -> impl Iterator<Item = &str> {
    claim
        .into_iter()
        .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice))
        .filter_map(Value::as_str)
}
