//! Converts what gateway.toml says about approvals.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Uri;
use secrecy::ExposeSecret;
use url::Url;

use super::resources::SharedResources;
use crate::config::{ApprovalsConfig, Resolver, Setting, WebhookConfig};
use crate::net;

const LIFETIMES: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(30 * 24);
/// Standard Webhooks gives the form of a secret.
const SECRET_PREFIX: &str = "whsec_";
const MIN_SECRET_BYTES: usize = 24;

/// The settings of the calls that need a second person.
#[derive(Clone)]
pub struct ApprovalSettings {
    pub lifetime: Duration,
    /// The URL at which approvers reach the admin listener, without a final slash.
    pub admin_url: Option<String>,
    pub webhook: Option<Arc<Webhook>>,
}

/// Where each new request is announced. Its URL may hold a secret, so this has no `Debug`.
pub struct Webhook {
    pub url: Uri,
    pub key: hmac::Key,
    pub client: Arc<net::Client>,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { lifetime: ApprovalsConfig::default().expires, admin_url: None, webhook: None }
    }
}

impl ApprovalSettings {
    /// Converts `approvals`, and reports its mistakes.
    pub fn resolve(config: &ApprovalsConfig, resources: &SharedResources, resolver: &mut Resolver<'_>) -> Self {
        if !LIFETIMES.contains(&config.expires) {
            resolver.reject("must be between 1 second and 30 days", &["approvals", "expires"]);
        }
        Self {
            lifetime: config.expires,
            admin_url: config.admin_url.as_ref().and_then(|setting| resolve_admin_url(setting, resolver)),
            webhook: config.webhook.as_ref().and_then(|webhook| resolve_webhook(webhook, resources, resolver)),
        }
    }
}

fn resolve_admin_url(setting: &Setting, resolver: &mut Resolver<'_>) -> Option<String> {
    let key = &["approvals", "admin_url"];
    let url = resolve_url(setting, key, resolver)?;
    if url.query().is_some() {
        resolver.reject("takes no query", key);
        return None;
    }
    Some(url.as_str().trim_end_matches('/').into())
}

fn resolve_webhook(
    config: &WebhookConfig,
    resources: &SharedResources,
    resolver: &mut Resolver<'_>,
) -> Option<Arc<Webhook>> {
    let url_key = &["approvals", "webhook", "url"];
    let url = resolve_url(&config.url, url_key, resolver);
    let secret_key = &["approvals", "webhook", "secret"];
    let secret = resolver.secret(&config.secret, secret_key)?;
    let key = resolver.check(signing_key(secret.expose_secret()), secret_key)?;
    let url = resolver.check(url?.as_str().parse::<Uri>(), url_key)?;
    Some(Arc::new(Webhook { url, key, client: resources.clients.standard() }))
}

fn resolve_url(setting: &Setting, key: &[&str], resolver: &mut Resolver<'_>) -> Option<Url> {
    if let Ok(url) = Url::parse(&resolver.value(setting, key)?)
        && matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
        && url.fragment().is_none()
    {
        return Some(url);
    }
    resolver.reject("expected an http or https URL, without a user or a fragment", key);
    None
}

fn signing_key(secret: &str) -> Result<hmac::Key, &'static str> {
    match secret.trim().strip_prefix(SECRET_PREFIX).map(|encoded| STANDARD.decode(encoded)) {
        Some(Ok(bytes)) if bytes.len() >= MIN_SECRET_BYTES => Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes)),
        _ => Err("expected `whsec_` and 24 bytes or more in base64; `echo whsec_$(openssl rand -base64 32)` makes one"),
    }
}
