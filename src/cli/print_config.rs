//! `toolgate print-config`.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};
use url::Url;

use super::error::Error;
use super::output;
use super::sources::{self, Sources};
use crate::config::{ApiConfig, GATEWAY_FILE, GatewayConfig, Source, secret_literals};
use crate::diagnostic::Code;
use crate::source::Layout;

/// Print a config with its defaults filled in, and with references in place of their values
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate print-config --config orders.toml\n  toolgate print-config --schema api")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print JSON in place of TOML
    #[arg(long)]
    json: bool,
    /// Print the JSON Schema of a kind of config instead
    #[arg(long, value_name = "KIND", conflicts_with_all = ["dir", "config", "spec", "base_url"])]
    schema: Option<Kind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Api,
    Gateway,
}

/// The configs of a layout, normalised. A file that is not there has the defaults.
#[derive(Serialize)]
pub struct Configs {
    pub gateway: Table,
    pub apis: BTreeMap<String, Table>,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    if let Some(kind) = arguments.schema {
        // The draft that editors of TOML understand.
        let generator = SchemaSettings::draft07().into_generator();
        return Ok(output::json(&match kind {
            Kind::Api => generator.into_root_schema_for::<ApiConfig>(),
            Kind::Gateway => generator.into_root_schema_for::<GatewayConfig>(),
        })?);
    }
    let layout = arguments.sources.layout(&arguments.sources.environment()?)?;
    if matches!(&layout, Layout::Single(pair) if pair.config.is_none()) {
        return Err(Error::Usage("a spec alone has no config; give --config or --dir".into()));
    }
    let mut configs = Configs::read(&layout)?;
    let tables = configs.apis.values_mut().chain([&mut configs.gateway]);
    tables.flat_map(|table| table.iter_mut()).for_each(|(_, value)| mask_urls(value));
    Ok(match (layout.single_api(), arguments.json) {
        (Some(api), true) => output::json(&configs.apis[api]),
        (Some(api), false) => output::raw(configs.apis[api].to_string().as_bytes()),
        (None, true) => output::json(&configs),
        (None, false) => {
            let apis = configs.apis.iter().map(|(api, config)| format!("\n# {api}.toml\n{config}"));
            output::raw(format!("# {GATEWAY_FILE}\n{}{}", configs.gateway, apis.collect::<String>()).as_bytes())
        }
    }?)
}

impl Configs {
    pub fn read(layout: &Layout) -> Result<Self, Error> {
        let gateway_file = layout.gateway_file().filter(|file| layout.single_api().is_none() && file.exists());
        let mut apis = BTreeMap::new();
        for (name, pair) in sources::pairs(layout)? {
            let mut config = normalised::<ApiConfig>(pair.config.as_deref())?;
            let flags = [("spec", pair.spec), ("base_url", pair.base_url)];
            config.extend(flags.into_iter().filter_map(|(key, given)| Some((key.into(), given?.into()))));
            apis.insert(name, config);
        }
        Ok(Self { gateway: normalised::<GatewayConfig>(gateway_file.as_deref())?, apis })
    }
}

fn normalised<T: Default + DeserializeOwned + Serialize>(file: Option<&Path>) -> Result<Table, Error> {
    let config = file.map(sources::read_config::<T>).transpose()?.unwrap_or_default();
    let table = Table::try_from(config).map_err(|error| Error::Failed(error.to_string()))?;
    let (Some(file), Some(key)) = (file, secret_literals::find_pasted_secret(&table)) else { return Ok(table) };
    let finding = Code::LiteralSecret.says(format!("`{}` is a secret, and cannot be a literal", key.join(".")));
    Err(Error::Findings(vec![Source::new(file.display().to_string(), sources::read_text(file)?).locate(finding, &key)]))
}

/// A URL may carry a password, or a key in its query.
fn mask_urls(value: &mut Value) {
    match value {
        Value::Table(table) => table.iter_mut().for_each(|(_, inner)| mask_urls(inner)),
        Value::Array(items) => items.iter_mut().for_each(mask_urls),
        Value::String(text) => {
            let Some(mut url) = Url::parse(text).ok().filter(Url::has_host) else { return };
            if secret_literals::url_may_hold_secret(&url) {
                secret_literals::mask_url(&mut url);
                *text = url.into();
            }
        }
        _ => {}
    }
}
