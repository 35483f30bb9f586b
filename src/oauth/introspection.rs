//! Asks an issuer about a token (RFC 7662).

use serde_json::Value;
use url::Url;

use super::client::Client;
use super::document::{DocumentError, request_document};

/// Returns what the introspection endpoint at `url` says about `token`. The caller judges the answer.
pub async fn introspect(client: &Client, url: &Url, token: &str) -> Result<Value, DocumentError> {
    let form = client.form(url, &[("token", token), ("token_type_hint", "access_token")])?;
    request_document(&client.http, form.request).await
}
