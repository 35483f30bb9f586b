//! What every request to an authorization server has in common.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::Request;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use url::{Host, Url, form_urlencoded};

use crate::config::{Resolver, Setting};

/// A URL that tokens and keys may travel to or from.
pub fn secure_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| url.fragment().is_none() && url.username().is_empty())
        .ok_or("is not a plain URL")?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() == "https" || (url.scheme() == "http" && is_loopback) {
        Ok(url)
    } else {
        Err("must be https; plain http is allowed only on loopback".into())
    }
}

pub fn resolve_secure_url(setting: &Setting, key: &[&str], resolver: &mut Resolver<'_>) -> Option<Url> {
    let text = resolver.value(setting, key)?;
    resolver.check(secure_url(&text), key)
}

/// `basic` is a client's id and secret, which RFC 6749 form-encodes before it joins them.
pub fn form_request(url: &Url, fields: &[(&str, &str)], basic: Option<(&str, &str)>) -> Result<Request<Bytes>, String> {
    let encode = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let mut request = Request::post(url.as_str())
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .header(ACCEPT, "application/json");
    if let Some((id, secret)) = basic {
        request = request
            .header(AUTHORIZATION, format!("Basic {}", STANDARD.encode(format!("{}:{}", encode(id), encode(secret)))));
    }
    request
        .body(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into())
        .map_err(|error| error.to_string())
}
