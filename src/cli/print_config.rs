//! `toolgate print-config` prints configs with their defaults filled in, or the schema of a kind of config.

use std::io;

use schemars::generate::SchemaSettings;
use toml::{Table, Value};
use url::Url;

use super::error::Error;
use super::normalised_configs::NormalisedConfigs;
use super::output;
use super::sources::Sources;
use crate::config::{ApiConfig, GATEWAY_FILE, GatewayConfig, command_literals, secret_literals};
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
    schema: Option<ConfigKind>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ConfigKind {
    Api,
    Gateway,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    if let Some(kind) = arguments.schema {
        return Ok(print_schema(kind)?);
    }
    let layout = arguments.sources.layout(&arguments.sources.environment()?)?;
    if matches!(&layout, Layout::Single(pair) if pair.config.is_none()) {
        return Err(Error::Usage("a spec alone has no config; give --config or --dir".into()));
    }
    let mut configs = NormalisedConfigs::read(&layout)?;
    mask_urls_in_table(&mut configs.gateway);
    for config in configs.apis.values_mut() {
        if let Some(Value::Table(mcp)) = config.get_mut("mcp") {
            mask_mcp_secrets(mcp);
        }
        mask_urls_in_table(config);
        mask_bound_secrets(config);
    }
    match layout.single_api() {
        Some(api) if arguments.json => output::json(&configs.apis[api])?,
        Some(api) => output::raw(configs.apis[api].to_string().as_bytes())?,
        None if arguments.json => output::json(&configs)?,
        None => output::raw(as_toml_files(&configs).as_bytes())?,
    }
    Ok(())
}

fn print_schema(kind: ConfigKind) -> io::Result<()> {
    // Editors of TOML understand draft 7.
    let generator = SchemaSettings::draft07().into_generator();
    let schema = match kind {
        ConfigKind::Api => generator.into_root_schema_for::<ApiConfig>(),
        ConfigKind::Gateway => generator.into_root_schema_for::<GatewayConfig>(),
    };
    output::json(&schema)
}

/// Writes one config after another, each below a comment that names its file.
fn as_toml_files(configs: &NormalisedConfigs) -> String {
    let mut text = format!("# {GATEWAY_FILE}\n{}", configs.gateway);
    for (api, config) in &configs.apis {
        text += &format!("\n# {api}.toml\n{config}");
    }
    text
}

/// Masks each literal that is bound to the name of a credential, in an API's config or in a tool's rule.
fn mask_bound_secrets(table: &mut Table) {
    if let Some(Value::Table(bindings)) = table.get_mut("bind") {
        for (name, value) in bindings {
            if value.as_str().is_some_and(|text| secret_literals::is_redacted(name, text)) {
                *value = "redacted".into();
            }
        }
    }
    if let Some(Value::Table(rules)) = table.get_mut("tools") {
        for rule in rules.iter_mut().filter_map(|(_, rule)| rule.as_table_mut()) {
            mask_bound_secrets(rule);
        }
    }
}

/// Masks each literal in an MCP server's address, command or variables that may be a secret.
fn mask_mcp_secrets(mcp: &mut Table) {
    if let Some(Value::String(text)) = mcp.get_mut("url")
        && let Ok(url) = Url::parse(text)
        && command_literals::url_may_hold_key(&url)
    {
        *text = format!("{}/redacted", url.origin().ascii_serialization());
    }
    if let Some(Value::Array(words)) = mcp.get_mut("command") {
        let mut previous = String::new();
        for word in words {
            let text = word.as_str().unwrap_or_default().to_owned();
            if word.is_str() && command_literals::argument_may_hold_secret(&previous, &text) {
                *word = command_literals::flag_of(&text)
                    .map_or("redacted".into(), |flag| format!("{flag}=redacted"))
                    .into();
            }
            previous = text;
        }
    }
    if let Some(Value::Table(variables)) = mcp.get_mut("env") {
        for (name, value) in variables {
            if value.as_str().is_some_and(|text| command_literals::variable_may_hold_secret(name, text)) {
                *value = "redacted".into();
            }
        }
    }
}

fn mask_urls_in_table(table: &mut Table) {
    for (_, value) in table {
        mask_urls(value);
    }
}

/// Masks each URL in a value that may carry a password, or a key in its query.
fn mask_urls(value: &mut Value) {
    match value {
        Value::Table(table) => mask_urls_in_table(table),
        Value::Array(items) => {
            for item in items {
                mask_urls(item);
            }
        }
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
