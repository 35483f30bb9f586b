//! `toolgate init`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::error::Error;
use super::output;
use super::sources::{self, Dotenv, Session};
use crate::config::{self, ApiConfig, Environment, GATEWAY_FILE, Limits, Package, TransportName};
use crate::diagnostic::Code;
use crate::review::{self, Draft, DraftOptions, Update};
use crate::source::{Layout, Pair};
use crate::text::{self, count};
use crate::tool::{Selection, ToolTable};

/// Names of files and URLs that say nothing of the API in them.
const HOLLOW_NAMES: [&str; 8] = ["api", "api-docs", "graphql", "index", "openapi", "schema", "spec", "swagger"];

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

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.dotenv.environment()?;
    let (out, draft) = match (&arguments.spec, &arguments.from) {
        (Some(spec), _) if !arguments.update => create(arguments, spec, environment)?,
        (_, Some(file)) => convert_alone(arguments, file, environment)?,
        _ => update(arguments, environment)?,
    };
    output::write_atomically(&out, draft.toml.as_bytes())?;

    let Draft { operations, enabled, variables, warnings, .. } = draft;
    let out = out.display().to_string();
    if arguments.json {
        return Ok(output::json(&json!({
            "out": out, "operations": operations, "enabled": enabled, "variables": variables, "warnings": warnings,
        }))?);
    }
    warnings.iter().for_each(|warning| output::remark(&format!("warning: {warning}")));
    let (operations, enabled, variables) = (count(operations, "operation"), enabled.len(), variables.join(", "));
    let summary = match arguments.update {
        true => format!("Added {operations} to {out}, disabled."),
        false if variables.is_empty() => format!("Wrote {out}: {operations}, {enabled} enabled."),
        false => format!("Wrote {out}: {operations}, {enabled} enabled.\nSet {variables}."),
    };
    Ok(output::data(format!("{summary}\nThen run: toolgate validate --config {out}").as_bytes())?)
}

fn create(arguments: &Arguments, spec: &str, environment: Environment) -> Result<(PathBuf, Draft), Error> {
    let pair = Pair::new(None, Some(spec.into()), None);
    let session = Session::local(Layout::Single(pair.clone()), environment, Selection::All)?;
    draft(arguments, spec, session.tables()?[pair.name.as_str()])
}

/// A config of mcpgen does not name its spec, which usually lies beside it.
fn convert_alone(arguments: &Arguments, file: &Path, environment: Environment) -> Result<(PathBuf, Draft), Error> {
    if let Some(spec) = USUAL_SPECS.iter().map(|name| file.with_file_name(name)).find(|spec| spec.is_file()) {
        return create(arguments, &spec.to_string_lossy(), environment);
    }
    let outline = review::outline(&sources::read_text(file)?).map_err(|why| inconvertible(file, &why))?;
    let (table, _) = review::compile("api", &outline, &ApiConfig::default(), Selection::All, Limits::default())?;
    let (out, mut draft) = draft(arguments, USUAL_SPECS[0], &table)?;
    draft.warnings.push(format!(
        "no spec was given or found, so nothing is checked against one: \
         set `spec` in {}, then run `toolgate init --update`",
        out.display()
    ));
    Ok((out, draft))
}

fn inconvertible(file: &Path, why: &str) -> Error {
    Error::Failed(format!("cannot convert {}: {why}", file.display()))
}

/// `table` holds every operation of `spec`.
fn draft(arguments: &Arguments, spec: &str, table: &ToolTable) -> Result<(PathBuf, Draft), Error> {
    let of_out = arguments.out.clone().map(|out| Pair::new(Some(out), None, None).name);
    let name = arguments.name.clone().or_else(|| of_out.clone()).unwrap_or_else(|| name_for(spec, table));
    let out = arguments.out.clone().unwrap_or_else(|| format!("{name}.toml").into());
    config::check_api_name(of_out.as_ref().unwrap_or(&name))?;
    if out.ends_with(GATEWAY_FILE) {
        return Err(Error::Failed(format!("{GATEWAY_FILE} is the gateway's own config; give another --out")));
    }
    if !arguments.force && out.symlink_metadata().is_ok() {
        return Err(Error::Failed(format!("{} exists; --update adds to it, and --force replaces it", out.display())));
    }
    let options = DraftOptions {
        name,
        spec: as_seen_from(&out, spec)?,
        enable_read_only: arguments.enable_read_only,
        enable: arguments.enable.clone(),
        package: Package {
            name: arguments.package_name.clone(),
            bin: arguments.bin_name.clone(),
            transport: arguments.transport,
        },
    };
    let draft = match &arguments.from {
        Some(file) => {
            review::convert(&sources::read_text(file)?, table, &options).map_err(|why| inconvertible(file, &why))
        }
        None => review::draft(table, &options).map_err(Error::Failed),
    };
    Ok((out, draft?))
}

fn update(arguments: &Arguments, environment: Environment) -> Result<(PathBuf, Draft), Error> {
    let out = arguments.out.clone().map_or_else(sources::only_config, Ok)?;
    let (text, config) = (sources::read_text(&out)?, sources::read_config::<ApiConfig>(&out)?);
    let load = |spec, environment, selection| {
        Session::local(Layout::Single(Pair::new(Some(out.clone()), spec, None)), environment, selection)
    };
    let mut newer = load(arguments.spec.clone(), environment.clone(), Selection::All)?;
    // Names that have lost their operations are for the update to deal with.
    let findings = newer.pairs.values_mut().map(|loaded| &mut loaded.findings);
    let unmatched: Vec<_> =
        findings.flat_map(|all| all.extract_if(.., |finding| finding.code == Code::RuleUnmatched)).collect();
    let vanished =
        unmatched.iter().filter(|finding| finding.is_error()).filter_map(|finding| finding.message.split('`').nth(1));
    let tables = newer.tables()?;
    let table = tables.values().next().expect("a lone pair that loaded has a table");

    let is_exposing = config.expose != config::Expose::None;
    let current = is_exposing.then(|| load(None, environment, Selection::Enabled)).transpose()?;
    let mut served = HashSet::new();
    for loaded in current.iter().flat_map(|session| session.pairs.values()) {
        let table = sources::table_of(loaded).ok_or_else(|| Error::Findings(loaded.findings.clone()))?;
        served.extend(table.tools.iter().map(|tool| tool.name.as_str()));
    }

    let spec = arguments.spec.as_ref().map(|spec| as_seen_from(&out, spec)).transpose()?;
    let update = Update { config: &config, table, served, vanished: vanished.collect(), spec: spec.as_deref() };
    Ok((out, update.apply(&text).map_err(Error::Failed)?))
}

/// The spec's file name if that says something, and else its title.
fn name_for(spec: &str, table: &ToolTable) -> String {
    let pair = Pair::new(None, Some(spec.into()), None);
    let is_hollow = HOLLOW_NAMES.contains(&&*pair.name.to_ascii_lowercase());
    is_hollow.then(|| api_name(&table.title).ok()).flatten().unwrap_or(pair.name)
}

/// A config names its spec from its own directory, so that the two can move together.
fn as_seen_from(config: &Path, spec: &str) -> Result<String, Error> {
    let spec_path = Path::new(spec);
    let Some(file_name) = spec_path.file_name().filter(|_| spec_path.is_file()) else { return Ok(spec.into()) };
    // The config's directory may be yet to be made.
    let directory = |file: &Path| {
        let whole = std::path::absolute(file)?;
        let real = |part: &Path| Some(part.canonicalize().ok()?.join(whole.parent()?.strip_prefix(part).ok()?));
        let directory = whole.ancestors().skip(1).find_map(real);
        directory.ok_or_else(|| Error::Failed(format!("{} is in no directory", file.display())))
    };
    let (from, to) = (directory(config)?, directory(spec_path)?.join(file_name));
    if spec_path.is_absolute() && !to.starts_with(&from) {
        return Ok(spec.into());
    }
    let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let way: PathBuf = from.iter().skip(common).map(|_| "..".as_ref()).chain(to.iter().skip(common)).collect();
    Ok(way.to_string_lossy().into_owned())
}

/// A name as it is, or a title such as `Order Service API` as `order-service`.
fn api_name(given: &str) -> Result<String, String> {
    const FILLERS: [&str; 5] = ["api", "docs", "documentation", "reference", "s"];
    let words = text::words(&given.to_lowercase()).into_iter().filter(|word| !FILLERS.contains(&word.as_str())).take(4);
    let name = if given.contains(' ') { words.collect::<Vec<_>>().join("-") } else { given.to_lowercase() };
    config::check_api_name(&name).map(|()| name).map_err(|finding| finding.message)
}

fn exact_name(given: &str) -> Result<String, &'static str> {
    let is_glob = given.contains(['*', '?', '[', '{']);
    if is_glob { Err("it takes an exact name, and no glob") } else { Ok(given.into()) }
}

pub(super) fn package_name(given: &str) -> Result<String, &'static str> {
    let parts = given.strip_prefix('@').and_then(|scoped| scoped.split_once('/')).unwrap_or((given, given));
    let is_valid = given.len() <= 214 && bin_name(parts.0).is_ok() && bin_name(parts.1).is_ok();
    is_valid.then(|| given.into()).ok_or("npm takes lower-case names such as `orders-mcp` or `@acme/orders-mcp`")
}

pub(super) fn bin_name(given: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_valid = given.starts_with(is_plain) && given.chars().all(|c| is_plain(c) || "-_.".contains(c));
    is_valid.then(|| given.into()).ok_or("use lower-case letters and digits, with `-`, `_` or `.` between them")
}
