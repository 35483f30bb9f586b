//! Reads and checks the claims of a token.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::error::InvalidCredential;
use crate::field_path;

/// An issuer's clock may be this far ahead of ours. Expiry gets no such grace.
const CLOCK_SKEW: Duration = Duration::from_secs(30);

/// Finds a claim by its whole name, which may be a URL, or else by its dotted path.
pub fn find<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    field_path::find_literal(claims, name)
}

/// Returns the claim `name` as text, if it holds a single value.
pub fn find_text<'a>(claims: &'a Value, name: &str) -> Option<Cow<'a, str>> {
    single_text(find(claims, name)?)
}

/// Returns what the claim `name` names, such as an organisation, if it names exactly one.
///
/// Keycloak writes a list of aliases, or an object with a member for each alias that holds its attributes.
pub fn find_single<'a>(claims: &'a Value, name: &str) -> Option<Cow<'a, str>> {
    let claim = match find(claims, name)? {
        Value::Array(values) if values.len() == 1 => &values[0],
        claim => claim,
    };
    let Value::Object(members) = claim else { return single_text(claim) };
    let (alias, attributes) = members.iter().next()?;
    // In an object such as `{"id": "acme"}` the key is no alias, and would put all callers into one organisation.
    if members.len() > 1 || !attributes.is_object() || alias.is_empty() {
        return None;
    }
    Some(alias.into())
}

/// Lists the strings of a claim that may be one string or a list of them.
pub fn strings(claim: Option<&Value>) -> impl Iterator<Item = &str> {
    let values = match claim {
        Some(Value::Array(values)) => values.as_slice(),
        Some(value) => std::slice::from_ref(value),
        None => &[],
    };
    values.iter().filter_map(Value::as_str)
}

/// Checks that the token is valid now, and returns its expiry if it has one.
pub fn check_times(claims: &Value) -> Result<Option<SystemTime>, InvalidCredential> {
    let not_before = time_of(&claims["nbf"])?;
    let expires = time_of(&claims["exp"])?;
    let now = SystemTime::now();
    if not_before.is_some_and(|not_before| not_before > now + CLOCK_SKEW) {
        return Err(InvalidCredential::NotYetValid);
    }
    if expires.is_some_and(|expires| expires <= now) {
        return Err(InvalidCredential::ExpiredToken);
    }
    Ok(expires)
}

/// Reads a claim that counts seconds of Unix time. Returns `None` if it is absent or null.
fn time_of(claim: &Value) -> Result<Option<SystemTime>, InvalidCredential> {
    if claim.is_null() {
        return Ok(None);
    }
    let seconds = claim.as_f64().ok_or(InvalidCredential::MalformedTime)?;
    let since_epoch = Duration::try_from_secs_f64(seconds).map_err(|_| InvalidCredential::MalformedTime)?;
    let time = SystemTime::UNIX_EPOCH.checked_add(since_epoch).ok_or(InvalidCredential::MalformedTime)?;
    Ok(Some(time))
}

/// Returns a single value as text.
///
/// A list of one counts. Of several, none is picked.
fn single_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Array(values) if values.len() == 1 => single_text(&values[0]),
        _ => None,
    }
}
