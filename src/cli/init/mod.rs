//! `toolgate init` drafts a config for a spec or an MCP server, converts one of another program, or updates one.

mod arguments;
mod files;
mod import;
mod listing;
mod mcp;
mod mcp_update;
mod vanished;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;

pub use self::arguments::Arguments;
use self::arguments::api_name;
use self::files::{cannot_convert, spec_relative_to};
use self::import::ClientConfig;
use self::vanished::take_vanished_names;
use super::error::Error;
use super::session::Session;
use super::{config_files, output};
use crate::compile;
use crate::config::{self, ApiConfig, Environment, Limits, Package};
use crate::review::{self, ConfigDraft, ConfigUpdate, DraftOptions};
use crate::source::{self, Layout, Pair};
use crate::text::count;
use crate::tool::{Selection, ToolTable};

/// The names of files and URLs that say nothing of the API in them.
const GENERIC_NAMES: [&str; 8] = ["api", "api-docs", "graphql", "index", "openapi", "schema", "spec", "swagger"];

/// The files that are tried as the spec of a config of mcpgen.
const USUAL_SPECS: [&str; 6] =
    ["openapi.json", "openapi.yaml", "openapi.yml", "swagger.json", "swagger.yaml", "swagger.yml"];

/// A config that is ready to be written.
struct NewConfig {
    file: PathBuf,
    draft: ConfigDraft,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.dotenv.environment()?;
    if let Some(url) = &arguments.mcp {
        return mcp::create(arguments, url.as_deref(), &environment);
    }
    if let Some(file) = &arguments.from
        && let Some(client) = ClientConfig::read(file)?
    {
        return import::import(arguments, &client, &environment);
    }
    let config = match (&arguments.spec, &arguments.from) {
        (Some(spec), _) if !arguments.update => create(arguments, spec, environment)?,
        (_, Some(file)) => convert_without_spec_flag(arguments, file, environment)?,
        _ => return update(arguments, environment),
    };
    write(arguments, &config)
}

fn write(arguments: &Arguments, config: &NewConfig) -> Result<(), Error> {
    source::write_atomically(&config.file, config.draft.toml.as_bytes())?;
    print_summary(arguments, config)
}

fn print_summary(arguments: &Arguments, config: &NewConfig) -> Result<(), Error> {
    let ConfigDraft { operations, enabled, variables, warnings, .. } = &config.draft;
    let out = config.file.display().to_string();
    if arguments.json {
        return Ok(output::json(&json!({
            "out": out, "operations": operations, "enabled": enabled, "variables": variables, "warnings": warnings,
        }))?);
    }
    for warning in warnings {
        output::remark(&format!("warning: {warning}"));
    }
    let operations = count(*operations, "operation");
    let mut lines = Vec::new();
    if arguments.update {
        lines.push(format!("Added {operations} to {out}, disabled."));
    } else {
        lines.push(format!("Wrote {out}: {operations}, {} enabled.", enabled.len()));
        if !variables.is_empty() {
            lines.push(format!("Set {}.", variables.join(", ")));
        }
    }
    lines.push(format!("Then run: toolgate validate --config {out}"));
    Ok(output::data(lines.join("\n").as_bytes())?)
}

/// Loads every operation of a spec, and drafts a config for them.
fn create(arguments: &Arguments, spec: &str, environment: Environment) -> Result<NewConfig, Error> {
    let mut pair = Pair::new(None, Some(spec.into()), None);
    if let Some(token) = arguments.spec_token() {
        let Some(url) = source::as_url(spec) else {
            return Err(Error::Usage("--token-env is for a spec at a URL".into()));
        };
        // The message does not quote the name, which may be the token itself.
        if environment.get(&token.variable).is_none() {
            return Err(Error::Usage(
                "--token-env takes the name of a variable that is set, and never the token".into(),
            ));
        }
        // A credential goes only to the origin of the base URL.
        pair.base_url = Some(url.origin().ascii_serialization());
        pair.auth = Some(token.auth().into());
    }
    let session = Session::local(Layout::Single(pair.clone()), environment, Selection::All)?;
    let table = session.tables()?[pair.name.as_str()];
    if table.tools.is_empty() {
        let advice = "some servers describe only what a credential may call, so a URL may need --token-env";
        return Err(Error::Failed(format!("the spec has no usable operation, so nothing was written; {advice}")));
    }
    draft(arguments, spec, table)
}

/// Converts a config of mcpgen. Such a config does not name its spec, which usually lies beside it.
fn convert_without_spec_flag(arguments: &Arguments, file: &Path, environment: Environment) -> Result<NewConfig, Error> {
    if let Some(spec) = USUAL_SPECS.iter().map(|name| file.with_file_name(name)).find(|spec| spec.is_file()) {
        return create(arguments, &spec.to_string_lossy(), environment);
    }
    let outline = review::spec_of_mcpgen(&config_files::read_text(file)?).map_err(|why| cannot_convert(file, &why))?;
    let tools = compile::tools_of_json("api", &outline, &ApiConfig::default(), Selection::All, Limits::default())?;
    let mut config = draft(arguments, USUAL_SPECS[0], &tools.table)?;
    config.draft.warnings.push(format!(
        "no spec was given or found, so nothing is checked against one: \
         set `spec` in {}, then run `toolgate init --update`",
        config.file.display()
    ));
    Ok(config)
}

/// Drafts a config, afresh or from one of mcpgen. `table` holds every operation of `spec`.
fn draft(arguments: &Arguments, spec: &str, table: &ToolTable) -> Result<NewConfig, Error> {
    let name_of_out = arguments.out.clone().map(|out| Pair::new(Some(out), None, None).name);
    let name = arguments.name.clone().or(name_of_out).unwrap_or_else(|| default_name(spec, table));
    let file = arguments.out.clone().unwrap_or_else(|| format!("{name}.toml").into());
    files::check_new_config(&file, arguments.force)?;
    let options = DraftOptions {
        name,
        spec: spec_relative_to(&file, spec)?,
        enable_read_only: arguments.enable_read_only,
        enable: arguments.enable.clone(),
        token: arguments.spec_token(),
        package: Package {
            name: arguments.package_name.clone(),
            bin: arguments.bin_name.clone(),
            transport: arguments.transport,
        },
    };
    let draft = match &arguments.from {
        Some(mcpgen_file) => {
            let text = config_files::read_text(mcpgen_file)?;
            review::convert_mcpgen(&text, table, &options).map_err(|why| cannot_convert(mcpgen_file, &why))?
        }
        None => review::draft(table, &options).map_err(Error::failed)?,
    };
    Ok(NewConfig { file, draft })
}

/// Brings an existing config in line with its spec, or with the one that `--spec` names.
fn update(arguments: &Arguments, environment: Environment) -> Result<(), Error> {
    let file = match &arguments.out {
        Some(file) => file.clone(),
        None => config_files::only_config()?,
    };
    let text = config_files::read_text(&file)?;
    let config: ApiConfig = config_files::read_config(&file)?;
    if config.mcp.is_some() {
        return mcp_update::update(arguments, &file, &text, &config, &environment);
    }
    let layout = |spec| Layout::Single(Pair::new(Some(file.clone()), spec, None));

    let mut newer = Session::local(layout(arguments.spec.clone()), environment.clone(), Selection::All)?;
    let vanished = take_vanished_names(&mut newer, &config);
    let tables = newer.tables()?;
    let table = tables.values().next().expect("a lone pair that loaded has a table");

    let current;
    let mut served = HashSet::new();
    if config.expose != config::Expose::None || !config.tool_patterns().is_empty() {
        current = Session::local(layout(None), environment, Selection::Enabled)?;
        for loaded in current.pairs.values() {
            let table = loaded.table().ok_or_else(|| Error::Findings(loaded.findings.clone()))?;
            served.extend(table.enabled_names());
        }
    }

    let spec = arguments.spec.as_ref().map(|spec| spec_relative_to(&file, spec)).transpose()?;
    let update = ConfigUpdate { config: &config, table, served, vanished, spec: spec.as_deref() };
    let draft = update.apply(&text).map_err(Error::failed)?;
    write(arguments, &NewConfig { file, draft })
}

/// Returns the spec's file name if that says something, and else a name made from its title.
fn default_name(spec: &str, table: &ToolTable) -> String {
    let of_file = Pair::new(None, Some(spec.into()), None).name;
    if GENERIC_NAMES.contains(&of_file.to_ascii_lowercase().as_str())
        && let Ok(of_title) = api_name(&table.title)
    {
        return of_title;
    }
    of_file
}
