//! `toolgate install` adds an API, or a running gateway, to the settings of the MCP clients on this machine.

mod clients;
mod codex;
mod edit_error;
mod jsonc;

use std::io;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Value, json};

use self::clients::{Client, Server};
use self::edit_error::EditError;
pub use self::jsonc::as_plain_json;
use super::error::Error;
use super::gateway_url::gateway_url;
use super::rewrite::{FileError, TextFile, rewrite};
use super::sources::Sources;
use super::{config_files, output, session};
use crate::access::KEY_PREFIX;
use crate::catalog::{Gateway, Overrides};
use crate::config::Environment;
use crate::generate::variables;
use crate::net;
use crate::source::{Layout, Pair};

pub const USUAL_KEY_VARIABLE: &str = "TOOLGATE_KEY";

/// Add an API, or a running gateway, to the MCP clients on this machine
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate install --config orders.toml --all\n  \
                  toolgate install --url https://mcp.example.com/mcp/orders --key-env ORDERS_KEY --client cursor")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// The endpoint of a running gateway, in place of a config
    #[arg(long, conflicts_with_all = ["dir", "config", "spec"])]
    url: Option<String>,
    /// The variable that holds the gateway's API key; without one, clients sign in by OAuth
    #[arg(long, value_name = "VARIABLE", conflicts_with_all = ["config", "spec"])]
    key_env: Option<String>,
    /// The entry's name [default: the API's]
    #[arg(long)]
    name: Option<String>,
    /// Every client that is found, which is the default
    #[arg(long, conflicts_with = "client")]
    all: bool,
    /// This client, found or not. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    client: Vec<Client>,
    /// Replace another entry of the same name
    #[arg(long)]
    force: bool,
    /// Print the entries, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The server that is to be added, and the name of its entry in each client's file.
struct NamedServer {
    name: String,
    server: Server,
}

/// What came of adding the server to one client.
struct Installation {
    client: Client,
    /// The name of the entry in this client's file.
    name: String,
    file: PathBuf,
    /// The server as this client writes it, if it can.
    entry: Option<Value>,
    status: Status,
    /// Why it was skipped or failed, or what the user must still do.
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Added,
    WouldAdd,
    Unchanged,
    Skipped,
    Failed,
}

/// Why a client's file could not be given its entry.
#[derive(Debug, thiserror::Error)]
enum AddError {
    #[error("{} is left as it was: {cause}", .file.display())]
    Edit { file: PathBuf, cause: EditError },
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    CreateDirectory(io::Error),
}

impl Status {
    fn as_str(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::WouldAdd => "would add",
            Self::Unchanged => "unchanged",
            Self::Skipped => "skipped",
            Self::Failed => "failed",
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let mut named = server_to_add(arguments, &environment)?;
    if let Some(name) = &arguments.name {
        named.name = name.clone();
    }
    if named.name.is_empty() || !named.name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Error::Usage("give a --name of letters, digits, `-` and `_`".into()));
    }
    let home = std::env::home_dir().ok_or_else(|| Error::Failed("HOME is not set".into()))?;
    let mut clients = Client::value_variants().to_vec();
    if arguments.client.is_empty() {
        clients.retain(|client| client.is_found(&home, &environment));
    } else {
        clients.retain(|client| arguments.client.contains(client));
    }
    if clients.is_empty() {
        return Err(Error::Failed("no MCP client was found; name one with --client".into()));
    }

    // A client that cannot take the server is no failure if it is only one of several that were found.
    let may_skip = arguments.client.is_empty() && clients.len() > 1;
    let mut installations = Vec::new();
    for client in clients {
        let installation = install(client, client.file(&home, &environment), &named, may_skip, arguments);
        if let Some(reason) = &installation.reason {
            let level = if installation.status == Status::Failed { "error" } else { "note" };
            output::remark(&format!("{level}: {client}: {reason}"));
        }
        installations.push(installation);
    }
    print_summary(&named.name, &installations, arguments)?;
    let has_failed = installations.iter().any(|installation| installation.status == Status::Failed);
    if has_failed { Err(Error::Reported) } else { Ok(()) }
}

fn install(client: Client, file: PathBuf, named: &NamedServer, may_skip: bool, arguments: &Arguments) -> Installation {
    let name = client.entry_name(&named.name);
    let entry = client.entry(&named.server);
    let (status, reason) = match &entry {
        Err(error) if may_skip => (Status::Skipped, Some(error.to_string())),
        Err(error) => (Status::Failed, Some(error.to_string())),
        Ok(entry) => match add_entry(client, &file, &name, entry, arguments) {
            Ok(false) => (Status::Unchanged, None),
            Ok(true) if arguments.dry_run => (Status::WouldAdd, client.caveat(&named.server)),
            Ok(true) => (Status::Added, client.caveat(&named.server)),
            Err(error) => (Status::Failed, Some(error.to_string())),
        },
    };
    Installation { client, name, file, entry: entry.ok(), status, reason }
}

/// Puts the entry into the client's file, unless this is a dry run. Returns whether that changes the file.
fn add_entry(client: Client, file: &Path, name: &str, entry: &Value, arguments: &Arguments) -> Result<bool, AddError> {
    let in_file = |cause| AddError::Edit { file: file.into(), cause };
    let change = |text: &str| client.with_entry(text, name, entry, arguments.force).map_err(in_file);
    if arguments.dry_run {
        let text = TextFile::read(file)?.content;
        return Ok(change(&text)? != text);
    }
    if let Some(directory) = file.parent() {
        std::fs::create_dir_all(directory).map_err(AddError::CreateDirectory)?;
    }
    rewrite(file, change)
}

fn print_summary(name: &str, installations: &[Installation], arguments: &Arguments) -> io::Result<()> {
    let mut rows = Vec::new();
    let mut lines = Vec::new();
    for Installation { client, name, file, entry, status, reason } in installations {
        let file = file.display().to_string();
        let status = status.as_str();
        lines.push(format!("{client}: {status} `{name}` in {file}"));
        if arguments.dry_run
            && let Some(entry) = entry
            && let Ok(entry_alone) = client.with_entry("", name, entry, false)
        {
            lines.push(entry_alone);
        }
        let client = client.to_string();
        rows.push(
            json!({"client": client, "name": name, "file": file, "status": status, "entry": entry, "reason": reason}),
        );
    }
    output::summary(arguments.json, &json!({"name": name, "clients": rows}), &lines.join("\n"))
}

/// Returns the server that the flags name, with its usual name.
fn server_to_add(arguments: &Arguments, environment: &Environment) -> Result<NamedServer, Error> {
    let mut key_variable = arguments.key_env.clone();
    if key_variable.as_ref().is_some_and(|name| !is_variable_name(name)) {
        return Err(Error::Usage("--key-env takes the name of a variable, and never the key".into()));
    }
    if let Some(url) = &arguments.url {
        return remote_server(url, key_variable);
    }
    let layout = arguments.sources.layout(environment)?;
    if let Layout::Single(pair) = &layout {
        return local_server(pair, &arguments.sources.dotenv.files);
    }
    let gateway = load_gateway(&layout, environment)?;
    if key_variable.is_none() && gateway.authorization() == "keys" {
        key_variable = Some(USUAL_KEY_VARIABLE.into());
    }
    remote_server(&format!("{}/mcp", gateway_url(&gateway)), key_variable)
}

/// Returns whether `name` can name a variable, and is not an API key that was given by mistake.
fn is_variable_name(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_plain && name.starts_with(|c: char| !c.is_ascii_digit()) && !name.starts_with(KEY_PREFIX)
}

/// Loads the gateway.toml of a layout.
pub fn load_gateway(layout: &Layout, environment: &Environment) -> Result<Gateway, Error> {
    let runtime = session::background_runtime()?;
    let compiler = session::standalone_compiler(environment.clone(), Overrides::default(), &runtime);
    // A directory that cannot be read would otherwise pass for one with no gateway.toml.
    config_files::pairs(layout)?;
    let loaded = compiler.load_gateway(layout.gateway_file().as_deref());
    loaded.gateway.ok_or(Error::Findings(loaded.findings))
}

/// Returns the gateway at `url`, named after the API in that URL if there is one.
fn remote_server(url: &str, key_variable: Option<String>) -> Result<NamedServer, Error> {
    let url = net::secure_url(url).map_err(|why| Error::Usage(format!("the gateway's URL {why}")))?;
    let name = match url.path().split('/').skip_while(|segment| *segment != "mcp").nth(1) {
        None | Some("" | "readonly" | "public") => "toolgate".into(),
        Some(api) => api.replace('.', "-"),
    };
    Ok(NamedServer { name, server: Server::Remote { url: url.into(), key_variable } })
}

/// Returns the command that serves a pair. Clients start servers in any directory, and with a PATH of their own,
/// so every path in it is absolute.
fn local_server(pair: &Pair, dotenv_files: &[PathBuf]) -> Result<NamedServer, Error> {
    let config = config_files::read_pair_config(pair)?.table;
    let mut arguments = vec!["serve".to_owned()];
    if let Some(file) = &pair.config {
        arguments.extend(["--config".into(), absolute_path(file)?]);
    }
    if let Some(spec) = &pair.spec {
        let spec = if spec.contains("://") { spec.clone() } else { absolute_path(Path::new(spec))? };
        arguments.extend(["--spec".into(), spec]);
    }
    if let Some(base_url) = &pair.base_url {
        arguments.extend(["--base-url".into(), base_url.clone()]);
    }
    for file in dotenv_files {
        arguments.extend(["--dotenv".into(), absolute_path(file)?]);
    }
    // A client may pass on a reference that it cannot fill as it stands, and that would beat --dotenv or a login.
    let mut variables = Vec::new();
    for (name, variable) in variables::in_config(&pair.name, &config) {
        if variable.is_required && dotenv_files.is_empty() {
            variables.push(name);
        }
    }
    let command = absolute_path(&std::env::current_exe()?)?;
    Ok(NamedServer { name: pair.name.replace('.', "-"), server: Server::Local { command, arguments, variables } })
}

/// Returns the absolute path of a file that exists.
fn absolute_path(path: &Path) -> Result<String, Error> {
    let unreadable = |error| Error::Failed(format!("cannot read {}: {error}", path.display()));
    std::fs::metadata(path).map_err(unreadable)?;
    let absolute = std::path::absolute(path).map_err(unreadable)?;
    match absolute.to_str() {
        Some(text) => Ok(text.into()),
        None => Err(Error::Failed(format!("{} is not UTF-8", absolute.display()))),
    }
}
