//! Where OAuth meets HTTP: finds a request's credential, and refuses it so that a client knows what to do next.

use http::header::{AUTHORIZATION, RETRY_AFTER, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderValue, StatusCode};

use super::metadata;
use super::response::{self, Response};
use crate::access::{Audience, AuthError};
use crate::telemetry::meters::count_refusal;

/// The characters that are left out of a challenge, since clients read one with patterns that know no escapes.
const UNQUOTABLE: [char; 2] = ['"', '\\'];

/// Returns the credential in `Authorization: Bearer` or `X-API-Key`.
///
/// Anything else in `Authorization` is a wrong credential, not a missing one, so it reads as empty.
pub fn credential(head: &Parts) -> Option<&str> {
    let mut authorizations = head.headers.get_all(AUTHORIZATION).iter();
    let Some(authorization) = authorizations.next() else {
        let key = head.headers.get("x-api-key")?;
        return Some(key.to_str().unwrap_or_default());
    };
    if authorizations.next().is_some() {
        return Some("");
    }
    match authorization.to_str().unwrap_or_default().split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Some(token.trim()),
        _ => Some(""),
    }
}

/// Counts and logs a failed authentication, and returns the status that answers it.
pub fn record_failure(error: &AuthError) -> StatusCode {
    let (reason, status) = match error {
        AuthError::Missing => ("no_credential", StatusCode::UNAUTHORIZED),
        AuthError::Invalid(_) => ("invalid_token", StatusCode::UNAUTHORIZED),
        AuthError::Unavailable(_) => ("issuer_unavailable", StatusCode::SERVICE_UNAVAILABLE),
    };
    count_refusal(reason);
    tracing::debug!(reason, refusal = %error, "a request was refused");
    status
}

/// Records a failed authentication at an MCP endpoint, and returns the response to it.
pub fn refuse(error: &AuthError, audience: Audience<'_>) -> Response {
    let status = record_failure(error);
    let mut response = response::error(status, error);
    match error {
        AuthError::Missing => add_challenge(&mut response, "", audience),
        AuthError::Invalid(why) => {
            let parameters = format!(r#"error="invalid_token", error_description="{why}", "#);
            add_challenge(&mut response, &parameters, audience);
        }
        AuthError::Unavailable(_) => {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("5"));
        }
    }
    response
}

/// Turns a response into a demand for a token with `scopes`. The caller's issuer wants `prefix` before each.
pub fn demand_scopes(response: &mut Response, scopes: &[String], prefix: &str, audience: Audience<'_>) {
    let prefixed: Vec<_> = scopes.iter().map(|scope| format!("{prefix}{scope}")).collect();
    let scopes = prefixed.join(" ").replace(UNQUOTABLE, "");
    *response.status_mut() = StatusCode::FORBIDDEN;
    add_challenge(response, &format!(r#"error="insufficient_scope", scope="{scopes}", "#), audience);
}

fn add_challenge(response: &mut Response, parameters: &str, audience: Audience<'_>) {
    let endpoint_path = audience.path.replace(UNQUOTABLE, "");
    let metadata_url = format!("{}{}{endpoint_path}", audience.base_url, metadata::PATH);
    let challenge = format!(r#"Bearer {parameters}resource_metadata="{metadata_url}""#);
    if let Ok(value) = HeaderValue::from_str(&challenge) {
        response.headers_mut().insert(WWW_AUTHENTICATE, value);
    }
}
