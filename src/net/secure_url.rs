//! Decides which URLs tokens and keys may travel to or from.

use url::{Host, Url};

use crate::config::{Resolver, Setting};

/// Why a URL is not fit for tokens and keys. The message continues a sentence whose subject is the URL.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum InsecureUrl {
    #[error("is not a plain URL")]
    Malformed,
    #[error("must be https; plain http is allowed only on loopback")]
    NotHttps,
}

/// Parses a URL that tokens and keys may travel to or from.
pub fn secure_url(text: &str) -> Result<Url, InsecureUrl> {
    let url = Url::parse(text).map_err(|_| InsecureUrl::Malformed)?;
    if url.fragment().is_some() || !url.username().is_empty() {
        return Err(InsecureUrl::Malformed);
    }
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() == "https" || (url.scheme() == "http" && is_loopback) {
        Ok(url)
    } else {
        Err(InsecureUrl::NotHttps)
    }
}

/// Looks up a setting that must be a [`secure_url`], and reports at `key` if it is not one.
pub fn resolve_secure_url(setting: &Setting, key: &[&str], resolver: &mut Resolver<'_>) -> Option<Url> {
    let text = resolver.value(setting, key)?;
    resolver.check(secure_url(&text), key)
}
