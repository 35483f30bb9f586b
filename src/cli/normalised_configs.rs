//! Reads configs with their defaults filled in, for the commands that print or compare them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::Table;

use super::config_files;
use super::error::Error;
use crate::config::{ApiConfig, GatewayConfig, Source, secret_literals};
use crate::diagnostic::Code;
use crate::source::Layout;

/// The configs of a layout, with their defaults filled in. A file that is not there has only the defaults.
#[derive(Serialize)]
pub struct NormalisedConfigs {
    pub gateway: Table,
    pub apis: BTreeMap<String, Table>,
}

impl NormalisedConfigs {
    /// Reads the configs, and fails if one has a mistake or holds a secret as a literal.
    pub fn read(layout: &Layout) -> Result<Self, Error> {
        let mut apis = BTreeMap::new();
        for (name, pair) in config_files::pairs(layout)? {
            let mut config = normalise::<ApiConfig>(pair.config.as_deref())?;
            if let Some(spec) = pair.spec {
                config.insert("spec".into(), spec.into());
            }
            if let Some(base_url) = pair.base_url {
                config.insert("base_url".into(), base_url.into());
            }
            apis.insert(name, config);
        }
        let gateway_file = match layout {
            Layout::Directory(_) => layout.gateway_file().filter(|file| file.exists()),
            Layout::Single(_) => None,
        };
        Ok(Self { gateway: normalise::<GatewayConfig>(gateway_file.as_deref())?, apis })
    }
}

fn normalise<T: Default + DeserializeOwned + Serialize>(file: Option<&Path>) -> Result<Table, Error> {
    let Some(file) = file else {
        return Table::try_from(T::default()).map_err(Error::failed);
    };
    let source = Source::new(file.display().to_string(), config_files::read_text(file)?);
    let config: T = config_files::parse_config(&source)?;
    let table = Table::try_from(config).map_err(Error::failed)?;
    if let Some(key) = secret_literals::find_pasted_secret(&table) {
        let finding = Code::LiteralSecret.says(format!("`{}` is a secret, and cannot be a literal", key.join(".")));
        return Err(source.locate(finding, &key).into());
    }
    Ok(table)
}
