//! A personal credential, saved by `toolgate login`.
//!
//! It belongs to the local user and to one base URL, and no other caller or address ever gets it.
//! Its file is read for each call, so that every process follows a login, a refresh and a logout.

use std::borrow::Cow;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use http::HeaderValue;
use jsonwebtoken::get_current_timestamp as now;
use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    TokenResponse, TokenUrl,
};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

use super::AuthContext;
use super::redact::Redactor;
use crate::access::{self, Caller, CallerKind};
use crate::config::{ClientAuth, LoginConfig, Resolver, Secret, Setting};
use crate::tool::Base;
use crate::{net, text};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 1 << 20;
const LOG_IN: &str = "run `toolgate login` with this API's config";

pub struct Login {
    base: Base,
    /// `None` for a user with no home directory.
    file: Option<PathBuf>,
    /// From the variable.
    overriding: Option<Saved>,
    pub provider: Option<Provider>,
}

/// The authorization server that a browser signs in at.
pub struct Provider {
    oauth: BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>,
    client: Arc<net::Client>,
    scopes: Vec<String>,
    /// `audience` and `resource`.
    target: Vec<(&'static str, String)>,
    secret: Option<Redactor>,
    pub redirect_port: u16,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Saved {
    access_token: String,
    /// Shortly before it expires, in seconds of Unix time.
    refresh_at: Option<u64>,
    refresh_token: Option<String>,
    /// The only place that the refresh token may be sent to.
    token_url: Option<String>,
}

/// An access token, ready to be sent.
pub struct Personal {
    pub authorization: HeaderValue,
    pub redactor: Option<Redactor>,
}

/// The variable that overrides a login, unless `auth.token` names another.
pub fn default_variable(api: &str) -> String {
    variable_for(api, "token")
}

/// Such as `ORDERS_CLIENT_SECRET`. A shell takes no name that starts with a digit.
pub fn variable_for(api: &str, setting: &str) -> String {
    let start = if api.starts_with(|c: char| c.is_ascii_digit()) { "API_" } else { "" };
    format!("{start}{api}_{setting}").to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl Login {
    /// Nothing without a sound base URL, which is for others to report.
    pub fn resolve(config: &LoginConfig, context: &AuthContext<'_>, resolver: &mut Resolver<'_>) -> Option<Arc<Self>> {
        let key = ["auth", "token"];
        let overriding = match &config.token {
            None => resolver.environment.get(&default_variable(context.api)),
            Some(Secret(Setting::Env { env })) => resolver.environment.get(env),
            Some(other) => resolver.secret(other, &key).map(|token| token.expose_secret().to_owned()),
        };
        let overriding = overriding.and_then(|token| resolver.check(Saved::pasted(&token), &key));
        let provider = Provider::resolve(config, context, resolver);
        let base = Base::parse(context.base_url?).ok()?;
        let name = text::hex(&access::hash(&format!("{}{}", base.origin(), base.path))[..16]);
        let file = resolver.environment.user_state_directory().map(|state| state.join(format!("logins/{name}.json")));
        Some(Arc::new(Self { base, file, overriding, provider }))
    }

    pub fn origin(&self) -> String {
        self.base.origin()
    }

    pub fn is_overridden(&self) -> bool {
        self.overriding.is_some()
    }

    /// The error is fit for the caller to read.
    pub async fn token(self: &Arc<Self>, caller: &Caller) -> Result<Personal, String> {
        if !matches!(caller.kind, CallerKind::Local) {
            return Err("this API uses a personal login, which serves only stdio and `toolgate call`".into());
        }
        match self.overriding.clone().map_or_else(|| self.read(), Ok)? {
            saved if saved.is_due() => self.renewed(saved.personal()?.authorization).await?.personal(),
            saved => saved.personal(),
        }
    }

    /// Replaces a token that the upstream refused. Returns whether there is another to try.
    pub async fn replace(self: &Arc<Self>, refused: &Personal) -> bool {
        !self.is_overridden() && self.renewed(refused.authorization.clone()).await.is_ok()
    }

    /// Returns the file.
    pub fn save(&self, saved: &Saved) -> Result<&Path, String> {
        let _lock = self.lock()?;
        self.write(saved)
    }

    /// Returns whether there was a login.
    pub fn forget(&self) -> Result<bool, String> {
        let _lock = self.lock()?;
        match fs::remove_file(self.file()?) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| format!("the login cannot be deleted: {error}")),
        }
    }

    /// A refresh token may work only once. So processes take turns, and a call that is cancelled
    /// does not take the refresh with it.
    async fn renewed(self: &Arc<Self>, stale: HeaderValue) -> Result<Saved, String> {
        let (login, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let renewal = tokio::task::spawn_blocking(move || {
            let (_lock, saved) = (login.lock()?, login.read()?);
            if saved.personal()?.authorization != stale {
                return Ok(saved);
            }
            let provider = login.provider.as_ref().ok_or(format!("the login has expired; {LOG_IN}"))?;
            let fresh = runtime.block_on(provider.refresh(saved)).map_err(|cause| format!("{cause}; {LOG_IN}"))?;
            login.write(&fresh).map(|_| fresh)
        });
        renewal.await.map_err(|error| error.to_string())?
    }

    fn file(&self) -> Result<&Path, String> {
        self.file.as_deref().ok_or_else(|| "there is no home directory to keep a login in".into())
    }

    fn read(&self) -> Result<Saved, String> {
        match fs::read(self.file()?) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|_| format!("the saved login is damaged; {LOG_IN}")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(format!("nobody is logged in; {LOG_IN}")),
            Err(error) => Err(format!("the saved login cannot be read: {error}")),
        }
    }

    fn lock(&self) -> Result<File, String> {
        let file = self.file()?;
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(file))?;
            let directory = File::open(file.parent().unwrap_or(file))?;
            directory.lock().map(|()| directory)
        };
        lock().map_err(|error: io::Error| format!("cannot lock {}: {error}", file.display()))
    }

    /// Only under the lock.
    fn write(&self, saved: &Saved) -> Result<&Path, String> {
        let file = self.file()?;
        let write = || {
            let path = file.with_extension("draft");
            let mut draft = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?;
            draft.write_all(&serde_json::to_vec(saved)?)?;
            draft.sync_all()?;
            fs::rename(path, file)
        };
        write().map(|()| file).map_err(|error| format!("cannot write {}: {error}", file.display()))
    }
}

impl Saved {
    pub fn pasted(token: &str) -> Result<Self, String> {
        let access_token = token.trim().trim_start_matches("Bearer ").to_owned();
        let saved = Self { access_token, refresh_at: None, refresh_token: None, token_url: None };
        saved.personal().map(|_| saved)
    }

    /// Without a refresh token, it is for the upstream to say when the access token is over.
    fn is_due(&self) -> bool {
        self.refresh_token.is_some() && self.refresh_at.is_some_and(|due| due <= now())
    }

    fn personal(&self) -> Result<Personal, String> {
        let header = HeaderValue::try_from(format!("Bearer {}", self.access_token)).ok();
        let mut authorization =
            header.filter(|_| !self.access_token.is_empty()).ok_or("a token is one line, and not an empty one")?;
        authorization.set_sensitive(true);
        Ok(Personal { authorization, redactor: Redactor::new(&self.access_token) })
    }
}

impl Provider {
    fn resolve(config: &LoginConfig, context: &AuthContext<'_>, resolver: &mut Resolver<'_>) -> Option<Self> {
        let parts = (&config.authorize_url, &config.token_url, &config.client_id);
        let (Some(authorize_url), Some(token_url), Some(client_id)) = parts else {
            if !matches!(parts, (None, None, None)) {
                resolver.check::<()>(Err("`authorize_url`, `token_url` and `client_id` go together"), &["auth"]);
            }
            return None;
        };
        let authorize_url = net::resolve_secure_url(authorize_url, &["auth", "authorize_url"], resolver);
        let token_url = net::resolve_secure_url(token_url, &["auth", "token_url"], resolver);
        let client_id = resolver.value(client_id, &["auth", "client_id"]);
        let secret =
            config.client_secret.as_ref().and_then(|secret| resolver.secret(secret, &["auth", "client_secret"]));
        let method = match config.client_auth {
            None | Some(ClientAuth::Basic) => Ok(AuthType::BasicAuth),
            Some(ClientAuth::Post) => Ok(AuthType::RequestBody),
            Some(ClientAuth::PrivateKeyJwt) => Err("a login takes `basic` or `post`"),
        };
        let mut oauth = BasicClient::new(ClientId::new(client_id?))
            .set_auth_type(resolver.check(method, &["auth", "client_auth"])?)
            .set_auth_uri(AuthUrl::from_url(authorize_url?))
            .set_token_uri(TokenUrl::from_url(token_url?));
        if let Some(secret) = &secret {
            oauth = oauth.set_client_secret(ClientSecret::new(secret.expose_secret().into()));
        }
        let target = [("audience", &config.audience), ("resource", &config.resource)];
        Some(Self {
            oauth,
            client: context.client.clone(),
            scopes: config.scopes.clone(),
            target: target.into_iter().filter_map(|(name, value)| Some((name, value.clone()?))).collect(),
            secret: secret.and_then(|secret| Redactor::new(secret.expose_secret())),
            redirect_port: config.redirect_port,
        })
    }

    /// Where to send the browser, and the `state` that it must come back with.
    pub fn authorization(&self, redirect: &RedirectUrl, challenge: PkceCodeChallenge) -> (Url, CsrfToken) {
        let request = self.oauth.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        let request =
            request.set_redirect_uri(Cow::Borrowed(redirect)).add_scopes(self.scopes.iter().cloned().map(Scope::new));
        self.target.iter().fold(request, |request, (name, value)| request.add_extra_param(*name, value)).url()
    }

    pub async fn redeem(
        &self,
        code: String,
        verifier: PkceCodeVerifier,
        redirect: &RedirectUrl,
    ) -> Result<Saved, String> {
        let request = self.oauth.exchange_code(AuthorizationCode::new(code.clone())).set_pkce_verifier(verifier);
        let request = request.set_redirect_uri(Cow::Borrowed(redirect));
        let request = self.target.iter().fold(request, |request, (name, value)| request.add_extra_param(*name, value));
        self.saved(request.request_async(&|request| self.send(request)).await, &code)
    }

    async fn refresh(&self, old: Saved) -> Result<Saved, String> {
        let is_from_here = old.token_url.as_deref() == Some(self.oauth.token_uri().as_str());
        let token = RefreshToken::new(old.refresh_token.filter(|_| is_from_here).ok_or("the login has expired")?);
        let request = self.oauth.exchange_refresh_token(&token);
        let request = self.target.iter().fold(request, |request, (name, value)| request.add_extra_param(*name, value));
        let fresh = self.saved(request.request_async(&|request| self.send(request)).await, token.secret())?;
        Ok(Saved { refresh_token: fresh.refresh_token.or(Some(token.into_secret())), ..fresh })
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, net::Error> {
        Ok(self.client.fetch(request.map(Into::into), TIMEOUT, MAX_REPLY).await?.map(Into::into))
    }

    /// `grant` is what was sent, which an error may echo.
    fn saved(
        &self,
        answer: Result<BasicTokenResponse, RequestTokenError<net::Error, BasicErrorResponse>>,
        grant: &str,
    ) -> Result<Saved, String> {
        let answer = answer.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => {
                let redactors = [Redactor::new(grant), self.secret.clone()].into_iter().flatten();
                let said = refusal.to_string().into_bytes();
                let said = redactors.fold(said, |said, redactor| redactor.cleaned(&said).unwrap_or(said));
                format!("the token endpoint refused: {}", text::shorten(&String::from_utf8_lossy(&said), 300))
            }
            RequestTokenError::Request(error) => format!("the token endpoint cannot be reached: {error}"),
            // These hold the answer, token and all.
            _ => "the token endpoint's answer holds no usable access token".to_owned(),
        })?;
        let early = |life: Duration| life - (life / 5).min(Duration::from_mins(1));
        Ok(Saved {
            refresh_at: answer.expires_in().map(|life| now().saturating_add(early(life).as_secs())),
            refresh_token: answer.refresh_token().map(|token| token.secret().clone()),
            token_url: Some(self.oauth.token_uri().to_string()),
            ..Saved::pasted(answer.access_token().secret())?
        })
    }
}
