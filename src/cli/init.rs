//! `toolgate init` drafts a config for a spec, converts one of mcpgen, or updates one to a newer spec.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::error::Error;
use super::session::Session;
use super::sources::Dotenv;
use super::{config_files, output};
use crate::compile;
use crate::config::{self, ApiConfig, Environment, GATEWAY_FILE, Limits, Package, TransportName};
use crate::diagnostic::{Code, Diagnostic};
use crate::generate::{self, NameError};
use crate::review::{self, ConfigDraft, ConfigUpdate, DraftOptions, SpecToken};
use crate::source::{self, Layout, Pair};
use crate::text::{self, count};
use crate::tool::{Selection, ToolTable};

/// The names of files and URLs that say nothing of the API in them.
const GENERIC_NAMES: [&str; 8] = ["api", "api-docs", "graphql", "index", "openapi", "schema", "spec", "swagger"];

/// The files that are tried as the spec of a config of mcpgen.
const USUAL_SPECS: [&str; 6] =
    ["openapi.json", "openapi.yaml", "openapi.yml", "swagger.json", "swagger.yaml", "swagger.yml"];

/// Write a draft config for a spec, with every operation as a disabled tool
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  toolgate init --spec orders.yaml --enable-read-only\n  toolgate init --update\n  \
                        toolgate init --from mcp.config.json --spec orders.yaml"
)]
pub struct Arguments {
    /// The API's description; with --update, one to use from now on
    /// [default with --from: openapi.json or the like, beside it]
    #[arg(long, value_name = "FILE|URL", required_unless_present_any = ["update", "from"])]
    spec: Option<String>,
    /// The config to write [default: <name>.toml; with --update, the only config here]
    #[arg(long, visible_alias = "config", value_name = "FILE")]
    out: Option<PathBuf>,
    /// What its variables start with [default: the name of --out, or of the spec]
    #[arg(long, value_parser = api_name)]
    name: Option<String>,
    /// Enable the reads, but none that is destructive or sensitive
    #[arg(long)]
    enable_read_only: bool,
    /// Enable the tool with exactly this name. May be repeated
    #[arg(long, value_name = "NAME", value_parser = exact_name)]
    enable: Vec<String>,
    /// The variable that holds a token for the spec's URL. It becomes the config's `auth`
    #[arg(long, value_name = "VARIABLE", conflicts_with_all = ["update", "from"])]
    token_env: Option<String>,
    /// The header that carries that token [default: Authorization, as Bearer]
    #[arg(long, value_name = "NAME", requires = "token_env")]
    token_header: Option<String>,
    /// The npm package that `generate` builds
    #[arg(long, value_name = "NAME", value_parser = package_name)]
    package_name: Option<String>,
    /// The command that the package installs
    #[arg(long, value_name = "NAME", value_parser = bin_name)]
    bin_name: Option<String>,
    /// The transport that the package serves
    #[arg(long)]
    transport: Option<TransportName>,
    /// Convert a config of mcpgen, and report what does not carry over
    #[arg(long, value_name = "mcp.config.json")]
    from: Option<PathBuf>,
    /// Add the spec's new operations to a config, disabled, and keep its edits and comments
    #[arg(long, conflicts_with_all = [
        "name", "enable_read_only", "enable", "package_name", "bin_name", "transport", "from", "force"
    ])]
    update: bool,
    /// Replace the config if it exists
    #[arg(long)]
    force: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    dotenv: Dotenv,
}

/// A config that is ready to be written.
struct NewConfig {
    file: PathBuf,
    draft: ConfigDraft,
}

/// Why the value of a flag is refused.
#[derive(Debug, thiserror::Error)]
enum FlagError {
    #[error("{}", .0.message)]
    ApiName(Diagnostic),
    #[error("it takes an exact name, and no glob")]
    Glob,
}

impl Arguments {
    fn spec_token(&self) -> Option<SpecToken> {
        Some(SpecToken { variable: self.token_env.clone()?, header: self.token_header.clone() })
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.dotenv.environment()?;
    let config = match (&arguments.spec, &arguments.from) {
        (Some(spec), _) if !arguments.update => create(arguments, spec, environment)?,
        (_, Some(file)) => convert_without_spec_flag(arguments, file, environment)?,
        _ => update(arguments, environment)?,
    };
    source::write_atomically(&config.file, config.draft.toml.as_bytes())?;
    print_summary(arguments, &config)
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

fn cannot_convert(file: &Path, why: &impl fmt::Display) -> Error {
    Error::Failed(format!("cannot convert {}: {why}", file.display()))
}

/// Drafts a config, afresh or from one of mcpgen. `table` holds every operation of `spec`.
fn draft(arguments: &Arguments, spec: &str, table: &ToolTable) -> Result<NewConfig, Error> {
    let name_of_out = arguments.out.clone().map(|out| Pair::new(Some(out), None, None).name);
    let name = arguments.name.clone().or_else(|| name_of_out.clone()).unwrap_or_else(|| default_name(spec, table));
    let file = arguments.out.clone().unwrap_or_else(|| format!("{name}.toml").into());
    config::check_api_name(name_of_out.as_ref().unwrap_or(&name))?;
    if file.ends_with(GATEWAY_FILE) {
        return Err(Error::Failed(format!("{GATEWAY_FILE} is the gateway's own config; give another --out")));
    }
    if !arguments.force && file.symlink_metadata().is_ok() {
        return Err(Error::Failed(format!("{} exists; --update adds to it, and --force replaces it", file.display())));
    }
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
fn update(arguments: &Arguments, environment: Environment) -> Result<NewConfig, Error> {
    let file = match &arguments.out {
        Some(file) => file.clone(),
        None => config_files::only_config()?,
    };
    let text = config_files::read_text(&file)?;
    let config: ApiConfig = config_files::read_config(&file)?;
    let layout = |spec| Layout::Single(Pair::new(Some(file.clone()), spec, None));

    let mut newer = Session::local(layout(arguments.spec.clone()), environment.clone(), Selection::All)?;
    let vanished = take_vanished_names(&mut newer, &config);
    let tables = newer.tables()?;
    let table = tables.values().next().expect("a lone pair that loaded has a table");

    let current;
    let mut served = HashSet::new();
    if config.expose != config::Expose::None {
        current = Session::local(layout(None), environment, Selection::Enabled)?;
        for loaded in current.pairs.values() {
            let table = loaded.table().ok_or_else(|| Error::Findings(loaded.findings.clone()))?;
            served.extend(table.tools.iter().map(|tool| tool.name.as_str()));
        }
    }

    let spec = arguments.spec.as_ref().map(|spec| spec_relative_to(&file, spec)).transpose()?;
    let update = ConfigUpdate { config: &config, table, served, vanished, spec: spec.as_deref() };
    let draft = update.apply(&text).map_err(Error::failed)?;
    Ok(NewConfig { file, draft })
}

/// Returns the names under `tools` and in `exclude` that have lost their operations. The findings about such
/// names are taken out of the session, since the update deals with them.
fn take_vanished_names<'a>(session: &mut Session, config: &'a ApiConfig) -> BTreeSet<&'a str> {
    let mut unmatched_keys = HashSet::new();
    for loaded in session.pairs.values_mut() {
        let unmatched = loaded.findings.extract_if(.., |finding| finding.code == Code::RuleUnmatched);
        unmatched_keys.extend(unmatched.filter(Diagnostic::is_error).map(|finding| finding.key));
    }
    let is_unmatched = |table: &str, key: &str| unmatched_keys.contains([table.to_owned(), key.to_owned()].as_slice());
    let mut vanished = BTreeSet::new();
    for name in config.tools.keys() {
        if is_unmatched("tools", name) {
            vanished.insert(name.as_str());
        }
    }
    for (index, name) in config.exclude.iter().enumerate() {
        if is_unmatched("exclude", &index.to_string()) {
            vanished.insert(name.as_str());
        }
    }
    vanished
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

/// Returns how a config names its spec: from its own directory, so that the two can move together. A URL, and an
/// absolute path outside that directory, stay as they are.
fn spec_relative_to(config: &Path, spec: &str) -> Result<String, Error> {
    let spec_path = Path::new(spec);
    let file_name = match spec_path.file_name() {
        Some(file_name) if spec_path.is_file() => file_name,
        _ => return Ok(spec.into()),
    };
    let from = real_directory_of(config)?;
    let to = real_directory_of(spec_path)?.join(file_name);
    if spec_path.is_absolute() && !to.starts_with(&from) {
        return Ok(spec.into());
    }
    let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let mut relative: PathBuf = from.iter().skip(common).map(|_| "..").collect();
    relative.extend(to.iter().skip(common));
    Ok(relative.to_string_lossy().into_owned())
}

/// Returns a file's directory with its links resolved, as far as it exists: it may be yet to be made.
fn real_directory_of(file: &Path) -> Result<PathBuf, Error> {
    let absolute = std::path::absolute(file)?;
    if let Some(directory) = absolute.parent() {
        for ancestor in directory.ancestors() {
            if let Ok(real) = ancestor.canonicalize()
                && let Ok(rest) = directory.strip_prefix(ancestor)
            {
                return Ok(real.join(rest));
            }
        }
    }
    Err(Error::Failed(format!("{} is in no directory", file.display())))
}

/// Returns a name in lower case, or a title such as `Order Service API` as `order-service`.
fn api_name(given: &str) -> Result<String, FlagError> {
    const FILLERS: [&str; 5] = ["api", "docs", "documentation", "reference", "s"];
    const MAX_WORDS: usize = 4;
    let mut name = given.to_lowercase();
    if name.contains(' ') {
        let mut words = text::words(&name);
        words.retain(|word| !FILLERS.contains(&word.as_str()));
        words.truncate(MAX_WORDS);
        name = words.join("-");
    }
    config::check_api_name(&name).map_err(FlagError::ApiName)?;
    Ok(name)
}

fn exact_name(given: &str) -> Result<String, FlagError> {
    if given.contains(['*', '?', '[', '{']) {
        return Err(FlagError::Glob);
    }
    Ok(given.into())
}

fn package_name(given: &str) -> Result<String, NameError> {
    generate::check_package_name(given)?;
    Ok(given.into())
}

fn bin_name(given: &str) -> Result<String, NameError> {
    generate::check_bin_name(given)?;
    Ok(given.into())
}
