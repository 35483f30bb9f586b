//! The authorization server that a login comes from, if the person signs in with a browser.

use secrecy::SecretString;
use url::Url;

use super::error::LoginError;
use super::saved::SavedLogin;
use crate::config::{ClientAuth, LoginConfig, Resolver};
use crate::net;
use crate::oauth::{self, ClientAuthentication, CodeFlow, Grant, PendingSignIn, TokenEndpoint, TokenTarget};
use crate::upstream::credential::context::AuthContext;

/// The authorization server that a browser signs in at.
pub struct Provider {
    flow: CodeFlow,
    /// The loopback port that the browser comes back to. Zero means any free one.
    pub redirect_port: u16,
}

impl Provider {
    /// Returns whether `config` names a provider, or at least a part of one.
    pub(super) fn is_configured(config: &LoginConfig) -> bool {
        config.authorize_url.is_some() || config.token_url.is_some() || config.client_id.is_some()
    }

    /// Converts the provider's part of `[auth]`, or reports what is wrong with it.
    pub(super) fn resolve(
        config: &LoginConfig,
        context: &AuthContext<'_>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Self> {
        let LoginConfig {
            authorize_url: Some(authorize_url),
            token_url: Some(token_url),
            client_id: Some(client_id),
            ..
        } = config
        else {
            resolver.reject("`authorize_url`, `token_url` and `client_id` go together", &["auth"]);
            return None;
        };
        let authorize_url = net::resolve_secure_url(authorize_url, &["auth", "authorize_url"], resolver);
        let token_url = net::resolve_secure_url(token_url, &["auth", "token_url"], resolver);
        let client_id = resolver.value(client_id, &["auth", "client_id"]);
        let authentication = resolve_authentication(config, resolver)?;

        let client = oauth::Client { http: context.client.clone(), id: client_id?, authentication };
        let target = TokenTarget {
            audience: config.audience.clone(),
            resource: config.resource.clone(),
            scopes: config.scopes.clone(),
        };
        let token_endpoint = TokenEndpoint { client, url: token_url?, target };
        let flow = CodeFlow { authorize_url: authorize_url?, token_endpoint };
        Some(Self { flow, redirect_port: config.redirect_port })
    }

    /// Starts a sign-in, after which the provider sends the browser to `redirect_uri`.
    pub fn begin(&self, redirect_uri: Url) -> PendingSignIn {
        self.flow.begin(redirect_uri)
    }

    /// Exchanges the code that the browser brought back for a login.
    pub async fn redeem(&self, sign_in: PendingSignIn, code: &SecretString) -> Result<SavedLogin, LoginError> {
        let response = self.flow.redeem(sign_in, code).await.map_err(LoginError::CodeNotRedeemed)?;
        Ok(SavedLogin::issued(response, &self.flow.token_endpoint.url)?)
    }

    /// Returns a login with a new access token. It keeps the old refresh token unless a new one is issued.
    pub(super) async fn refresh(&self, old: &SavedLogin) -> Result<SavedLogin, LoginError> {
        let endpoint = &self.flow.token_endpoint;
        let refresh_token = old.refresh_token_for(&endpoint.url).ok_or(LoginError::Expired)?;
        let mut response =
            endpoint.request(Grant::Refresh { refresh_token }).await.map_err(LoginError::NotRefreshed)?;
        if response.refresh_token.is_none() {
            response.refresh_token = Some(refresh_token.clone());
        }
        Ok(SavedLogin::issued(response, &endpoint.url)?)
    }
}

fn resolve_authentication(config: &LoginConfig, resolver: &mut Resolver<'_>) -> Option<ClientAuthentication> {
    let secret = config.client_secret.as_ref().map(|secret| resolver.secret(secret, &["auth", "client_secret"]));
    let with_secret = match config.client_auth {
        None | Some(ClientAuth::Basic) => ClientAuthentication::Basic,
        Some(ClientAuth::Post) => ClientAuthentication::Post,
        Some(ClientAuth::PrivateKeyJwt) => {
            resolver.reject("a login takes `basic` or `post`", &["auth", "client_auth"]);
            return None;
        }
    };
    match secret {
        Some(resolved) => Some(with_secret(resolved?)),
        None => Some(ClientAuthentication::None),
    }
}
