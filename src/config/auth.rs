//! An API's `auth` table: how the gateway proves itself, or its caller, to the upstream.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Secret, Setting};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    Bearer {
        token: Secret,
    },
    ApiKey {
        #[serde(rename = "in")]
        location: KeyLocation,
        name: String,
        value: Secret,
    },
    Basic {
        username: Setting,
        /// Some APIs take a key as the user name, and no password.
        password: Option<Secret>,
    },
    ClientCredentials(OAuthClient),
    /// RFC 8693.
    TokenExchange(OAuthClient),
    /// Microsoft Entra's form of exchange.
    OnBehalfOf(OAuthClient),
    /// The local user's own credential, saved by `toolgate login`.
    Login(LoginConfig),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyLocation {
    Header,
    Query,
    Cookie,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OAuthClient {
    pub token_url: Setting,
    pub client_id: Setting,
    pub client_secret: Option<Secret>,
    /// A PEM key, for `private_key_jwt`.
    pub private_key: Option<Secret>,
    /// The `kid` of that key.
    pub key_id: Option<String>,
    /// By default `private_key_jwt` with a key, `post` for `on_behalf_of`, and otherwise `basic`.
    pub client_auth: Option<ClientAuth>,
    pub audience: Option<String>,
    pub resource: Option<String>,
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The credential for callers who hold an API key, and so have no token to exchange.
    pub keys: Option<Box<Auth>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    Basic,
    Post,
    PrivateKeyJwt,
}

/// Without `authorize_url`, `token_url` and `client_id`, the user pastes a token.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LoginConfig {
    /// A variable that overrides the saved credential when it is set. By default `<API>_TOKEN`.
    pub token: Option<Secret>,
    #[serde(alias = "authorization_url")]
    pub authorize_url: Option<Setting>,
    pub token_url: Option<Setting>,
    pub client_id: Option<Setting>,
    /// Only for a provider that has no public clients.
    pub client_secret: Option<Secret>,
    /// `basic`, the default, or `post`.
    pub client_auth: Option<ClientAuth>,
    pub audience: Option<String>,
    pub resource: Option<String>,
    pub scopes: Vec<String>,
    /// Of `http://127.0.0.1:<port>/callback`. By default any free one.
    pub redirect_port: u16,
}

impl Auth {
    /// Returns the settings of an exchange, if the upstream is called as the caller.
    pub fn exchange(&self) -> Option<&OAuthClient> {
        if let Self::TokenExchange(client) | Self::OnBehalfOf(client) = self { Some(client) } else { None }
    }

    /// Returns where an API key goes, whether it serves all callers or only key holders.
    pub fn key_place(&self) -> Option<(KeyLocation, &str)> {
        match self {
            Self::ApiKey { location, name, .. } => Some((*location, name)),
            _ => self.exchange()?.keys.as_ref()?.key_place(),
        }
    }
}
