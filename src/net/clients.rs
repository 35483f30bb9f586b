//! Hands out HTTP clients, so that all who have the same settings share their connections.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use url::Url;

use super::client::{Client, Http2};
use super::tls::{TlsError, Trust};
use crate::config::{ApiConfig, BaseUrl, Resolver};
use crate::diagnostic::Code;
use crate::weak_cache::WeakCache;

/// One client for each distinct set of TLS and HTTP/2 settings.
///
/// A client outlasts reloads for as long as something uses it.
#[derive(Default)]
pub struct Clients(WeakCache<(Trust, Http2), Client>);

impl Clients {
    /// Returns the client that has these settings.
    pub fn with(&self, trust: Trust, http2: Http2) -> Result<Arc<Client>, TlsError> {
        self.0.get_or_try((trust, http2), |(trust, http2)| Client::new(trust, http2.clone()))
    }

    /// Returns the client that trusts only the system's authorities, and negotiates the HTTP version.
    pub fn standard(&self) -> Arc<Client> {
        self.with(Trust::default(), Http2::Negotiated).expect("there is no certificate or key to be wrong")
    }

    /// Returns the client that an API's `tls` and `http2` ask for, or reports what is wrong with them.
    pub fn for_api(
        &self,
        config: &ApiConfig,
        base_url: Option<&BaseUrl>,
        resolver: &mut Resolver<'_>,
    ) -> Option<Arc<Client>> {
        let trust = read_trust(config, resolver)?;
        let http2 = if config.http2 {
            let base_url = base_url.and_then(|url| Url::parse(&url.origin()).ok());
            Http2::PriorKnowledge { api_origin: base_url.map(|url| url.origin()) }
        } else {
            Http2::Negotiated
        };
        match self.with(trust, http2) {
            Ok(client) => Some(client),
            Err(error) => {
                report(&error, resolver);
                None
            }
        }
    }
}

/// Reads the files of an API's `tls` table, or reports each that is missing.
fn read_trust(config: &ApiConfig, resolver: &mut Resolver<'_>) -> Option<Trust> {
    let tls = &config.tls;
    let earlier_findings = resolver.findings.len();
    let ca = read_if_named(tls.ca.as_deref(), "ca", resolver);
    let certificate = read_if_named(tls.cert.as_deref(), "cert", resolver);
    let key = read_if_named(tls.key.as_deref(), "key", resolver);
    if tls.cert.is_some() != tls.key.is_some() {
        report(&TlsError::Unpaired, resolver);
    }
    if resolver.findings.len() > earlier_findings {
        return None;
    }
    let certificate_and_key = match (certificate, key) {
        (Some(certificate), Some(key)) => Some((certificate, key)),
        _ => None,
    };
    Some(Trust { ca, certificate_and_key })
}

fn read_if_named(file: Option<&Path>, setting: &str, resolver: &mut Resolver<'_>) -> Option<Bytes> {
    resolver.file(file?, &["tls", setting])
}

fn report(error: &TlsError, resolver: &mut Resolver<'_>) {
    resolver.report(Code::BadTls.says(error.to_string()), &["tls"]);
}
