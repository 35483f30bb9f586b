//! The second step, settings: resolves a config's references, and builds its client and its credential.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::config_file::ConfigFile;
use super::management::add_implied_config;
use crate::backend::MANAGEMENT_SPEC;
use crate::catalog::SharedResources;
use crate::config::{ApiConfig, ApiSettings, BaseUrls, Environment, Resolver, UrlKeys};
use crate::diagnostic::{Code, Diagnostic};
use crate::net;
use crate::source::{Inputs, Pair, as_url};
use crate::upstream::{AuthContext, ResolvedCredential};

/// A pair's config, with all that it refers to.
///
/// It exists even if errors were reported, so that one load finds every mistake and the tools can still be shown.
pub struct PairSettings {
    pub file: ConfigFile,
    pub spec: SpecLocation,
    pub base_urls: BaseUrls,
    /// The settings of calls. It is `None` if they have errors.
    pub api: Option<ApiSettings>,
    pub outbound: OutboundSettings,
}

/// What an API's requests are sent with: the converted form of its `tls`, `http2`, `[headers]` and `[auth]`.
pub struct OutboundSettings {
    /// The API's own client. After a mistake in `tls` it is the standard one, so that the spec can still be checked.
    pub client: Arc<net::Client>,
    pub credential: ResolvedCredential,
}

/// Where a pair's spec is.
pub enum SpecLocation {
    /// It is the description of the gateway's own management API.
    Management,
    /// It is at a URL, or at a path that starts from `directory`.
    External { address: String, directory: PathBuf },
}

impl PairSettings {
    /// Resolves a config and reports its mistakes. Returns `None` only if it does not say where the spec is.
    pub fn resolve(
        mut file: ConfigFile,
        pair: &Pair,
        environment: &Environment,
        resources: &SharedResources,
        inputs: &mut Inputs,
        findings: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let mut resolver =
            Resolver { source: &file.source, directory: pair.directory(), environment, files: inputs, findings };
        let spec = SpecLocation::resolve(pair, &file.config, &mut resolver);
        if matches!(spec, Some(SpecLocation::Management)) {
            add_implied_config(&mut file.config);
        }
        let config = &file.config;
        let mut base_urls = BaseUrls::resolve(config, &mut resolver);
        if let Some(SpecLocation::External { address, .. }) = &spec
            && config.spec.as_ref().is_some_and(|setting| !setting.is_literal())
        {
            base_urls.spec_keys = UrlKeys::of(address);
        }
        let api = ApiSettings::resolve(config, &mut resolver);
        let outbound =
            OutboundSettings::resolve(&pair.name, config, &base_urls, api.as_ref(), resources, &mut resolver);
        Some(Self { file, spec: spec?, base_urls, api, outbound })
    }

    /// Returns the API's base URL exactly as it was given.
    pub fn base_url(&self) -> Option<&str> {
        Some(self.base_urls.api_text.as_ref()?.expose())
    }

    /// Returns how often remote files must be asked for again, if the spec or a guide comes from a URL.
    pub fn refresh_every(&self) -> Option<Duration> {
        let config = &self.file.config;
        let has_remote_spec = matches!(&self.spec, SpecLocation::External { address, .. } if as_url(address).is_some());
        let has_remote_guides = config.guides.iter().any(|address| as_url(address).is_some());
        if has_remote_spec || has_remote_guides { Some(config.refresh) } else { None }
    }
}

impl OutboundSettings {
    /// Builds the client and the credential of the API called `api`, and reports their mistakes.
    pub fn resolve(
        api: &str,
        config: &ApiConfig,
        base_urls: &BaseUrls,
        settings: Option<&ApiSettings>,
        resources: &SharedResources,
        resolver: &mut Resolver<'_>,
    ) -> Self {
        let base_url = base_urls.api.as_deref();
        let clients = &resources.clients;
        let client = clients.for_api(config, base_url, resolver).unwrap_or_else(|| clients.standard());
        let context = AuthContext { api, base_url, client: &client, caches: &resources.tokens };
        let credential = ResolvedCredential::new(config, base_urls, settings, &context, resolver);
        Self { client, credential }
    }
}

impl SpecLocation {
    /// Returns the spec that the command line names, or else the one in the config.
    fn resolve(pair: &Pair, config: &ApiConfig, resolver: &mut Resolver<'_>) -> Option<Self> {
        if let Some(address) = &pair.spec {
            return Some(Self::new(address.clone(), PathBuf::new()));
        }
        let Some(setting) = &config.spec else {
            let finding = Code::BadValue.says("`spec` is missing").remedy("add `spec = \"<path or URL>\"` at the top");
            resolver.report(finding, &[]);
            return None;
        };
        Some(Self::new(resolver.value(setting, &["spec"])?, pair.directory().into()))
    }

    fn new(address: String, directory: PathBuf) -> Self {
        if address == MANAGEMENT_SPEC { Self::Management } else { Self::External { address, directory } }
    }
}
