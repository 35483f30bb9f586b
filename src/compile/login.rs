//! Takes a pair through the source and settings steps only as far as `toolgate login` needs.
//!
//! The spec is not read, because it may be behind the login.

use std::sync::Arc;

use super::config_file::ConfigFile;
use super::job::Job;
use super::settings::OutboundSettings;
use crate::catalog::SharedResources;
use crate::config::{ApiConfig, Auth, BaseUrls, Environment, Resolver};
use crate::diagnostic::{Code, Diagnostic, has_errors};
use crate::source::Inputs;
use crate::upstream::CredentialKind;
use crate::upstream::login::Login;

/// Returns the login that calls of the job's API would use, or reports why there is none.
pub fn resolve(
    job: &Job,
    environment: &Environment,
    resources: &SharedResources,
    findings: &mut Vec<Diagnostic>,
) -> Option<Arc<Login>> {
    let mut inputs = Inputs::default();
    let ConfigFile { source, config, .. } = ConfigFile::read(job, &mut inputs, findings)?;
    if has_errors(findings) {
        return None;
    }
    let directory = job.pair.directory();
    let mut resolver = Resolver { source: &source, directory, environment, files: &mut inputs, findings };
    if !matches!(config.auth, Some(Auth::Login(_))) {
        let finding = Code::BadValue.says("this API takes no login").remedy("set `type = \"login\"` under `[auth]`");
        resolver.report(finding, &["auth"]);
        return None;
    }
    if config.address().is_none() {
        resolver.report(Code::BaseUrl.says("a login is saved for a `base_url`, and there is none"), &["auth"]);
    }
    // The rest of the config may refer to variables that are set only where the API is served.
    let ApiConfig { base_url, mcp, tls, http2, auth, .. } = config;
    let config = ApiConfig { base_url, mcp, tls, http2, auth, ..ApiConfig::default() };
    let base_urls = BaseUrls::resolve(&config, &mut resolver);
    let outbound = OutboundSettings::resolve(&job.pair.name, &config, &base_urls, None, None, resources, &mut resolver);
    if has_errors(findings) {
        return None;
    }
    match outbound.credential.complete()?.kind() {
        CredentialKind::Login(login) => Some(login.clone()),
        _ => None,
    }
}
