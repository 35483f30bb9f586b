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
        let source = match read_source(file, &mut inputs) {
            Ok(source) => source,
            Err(finding) => return Self { gateway: None, findings: vec![finding], inputs },
        };
        let mut findings = Vec::new();
        let Some(config) = source.read::<GatewayConfig>(&mut findings) else {
            return Self { gateway: None, findings, inputs };
        };
        let directory = file.and_then(Path::parent).unwrap_or(Path::new(""));
        let mut resolver =
            Resolver { source: &source, directory, environment, files: &mut inputs, findings: &mut findings };
        let gateway = Gateway::resolve(&config, overrides, resources, &mut resolver);
        Self { gateway, findings, inputs }
    }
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
