//! Loads gateway.toml.

use std::io;
use std::path::Path;

use super::config_file::{decode_config, unreadable_config};
use crate::catalog::{Gateway, Overrides, SharedResources};
use crate::config::{Environment, Files, GatewayConfig, Resolver, Source};
use crate::diagnostic::Diagnostic;
use crate::source::Inputs;

/// The result of loading gateway.toml.
pub struct LoadedGateway {
    /// The settings, unless the file has errors.
    pub gateway: Option<Gateway>,
    pub findings: Vec<Diagnostic>,
    /// The file itself, and those that it names.
    pub inputs: Inputs,
}

impl LoadedGateway {
    pub(super) fn read(
        file: Option<&Path>,
        environment: &Environment,
        overrides: &Overrides,
        resources: &SharedResources,
    ) -> Self {
        let mut inputs = Inputs::default();
        let resolve =
            |config: &_, resolver: &mut Resolver<'_>| Gateway::resolve(config, overrides, resources, resolver);
        let (gateway, findings) = read_with(file, environment, &mut inputs, resolve);
        Self { gateway: gateway.flatten(), findings, inputs }
    }
}

/// Converts only a part of gateway.toml, for a command that does not need the secrets of the rest.
pub fn read_gateway_part<T>(
    file: Option<&Path>,
    environment: &Environment,
    resolve: impl FnOnce(&GatewayConfig, &mut Resolver<'_>) -> T,
) -> (Option<T>, Vec<Diagnostic>) {
    read_with(file, environment, &mut Inputs::default(), resolve)
}

/// Returns what `resolve` makes of the file, unless it is not TOML, and all the findings.
fn read_with<T>(
    file: Option<&Path>,
    environment: &Environment,
    inputs: &mut Inputs,
    resolve: impl FnOnce(&GatewayConfig, &mut Resolver<'_>) -> T,
) -> (Option<T>, Vec<Diagnostic>) {
    let source = match read_source(file, inputs) {
        Ok(source) => source,
        Err(finding) => return (None, vec![finding]),
    };
    let mut findings = Vec::new();
    let Some(config) = source.read::<GatewayConfig>(&mut findings) else { return (None, findings) };
    let directory = file.and_then(Path::parent).unwrap_or(Path::new(""));
    let mut resolver = Resolver { source: &source, directory, environment, files: inputs, findings: &mut findings };
    (Some(resolve(&config, &mut resolver)), findings)
}

/// Reads the text of gateway.toml, which is empty if there is no such file.
fn read_source(file: Option<&Path>, inputs: &mut Inputs) -> Result<Source, Diagnostic> {
    let Some(file) = file else { return Ok(Source::default()) };
    match inputs.read(file).and_then(|bytes| decode_config(file, &bytes)) {
        Ok(source) => Ok(source),
        // A dangling link is a file that someone meant to be there.
        Err(error) if error.kind() == io::ErrorKind::NotFound && !file.is_symlink() => Ok(Source::default()),
        Err(error) => Err(unreadable_config(file, &error)),
    }
}
