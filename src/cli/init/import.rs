//! `toolgate init --from mcp.json` writes a config for each server of an MCP client.
//!
//! The file may come from anyone, so no command is started and no server is sent a variable.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use url::Url;

use super::arguments::Arguments;
use super::files::{self, cannot_convert};
use super::mcp;
use crate::access::KEY_PREFIX;
use crate::cli::error::Error;
use crate::cli::gateway_url::gateway_url;
use crate::cli::install::{self, USUAL_KEY_VARIABLE};
use crate::cli::{config_files, output};
use crate::config::{self, Environment, GATEWAY_FILE};
use crate::review::{self, ClientFolders, ConfigDraft, McpConnection, one_line};
use crate::source::{Layout, Pair};

/// The config of a client.
pub struct ClientConfig<'a> {
    file: &'a Path,
    servers: Map<String, Value>,
    /// These are the variables that it refers to.
    variables: HashSet<String>,
    has_projects: bool,
}

/// A config that is ready to be written.
struct Imported {
    server: String,
    file: PathBuf,
    connection: McpConnection,
    draft: ConfigDraft,
}

struct Skipped {
    server: String,
    reason: String,
}

impl<'a> ClientConfig<'a> {
    /// Reads a file, and returns `None` if it is JSON of another kind.
    pub fn read(file: &'a Path) -> Result<Option<Self>, Error> {
        let text = install::as_plain_json(&config_files::read_text(file)?);
        let config: Value =
            serde_json::from_str(&text).map_err(|error| cannot_convert(file, &format!("it is not JSON: {error}")))?;
        let Some(servers) = review::client_servers(&config) else { return Ok(None) };
        let mut projects = config["projects"].as_object().into_iter().flat_map(Map::values);
        let has_projects = projects.any(|project| review::client_servers(project).is_some_and(|own| !own.is_empty()));
        let variables = review::variables_in_client_config(&text);
        Ok(Some(Self { file, servers: servers.clone(), variables, has_projects }))
    }

    /// Returns the folder that the client's relative paths start from.
    fn workspace(&self) -> Result<PathBuf, Error> {
        let mut folder = files::real_directory_of(self.file)?;
        if folder.ends_with(".vscode") || folder.ends_with(".cursor") {
            folder.pop();
        }
        Ok(folder.components().collect())
    }
}

pub fn import(arguments: &Arguments, client: &ClientConfig<'_>, environment: &Environment) -> Result<(), Error> {
    let out_file = arguments.out.as_deref().filter(|out| out.extension().is_some_and(|ending| ending == "toml"));
    check_flags(arguments, client, out_file.is_some())?;
    let directory = out_file.map_or(arguments.out.as_deref(), Path::parent).unwrap_or(Path::new(""));
    let own_origin = own_origin(directory, environment);

    let mut names = HashSet::new();
    let mut taken_variables = client.variables.clone();
    let mut imported = Vec::new();
    let mut skipped = Vec::new();
    for (server, entry) in &client.servers {
        let name = unique_name(arguments.name.as_deref().unwrap_or(server), &mut names);
        let file = out_file.map_or_else(|| directory.join(format!("{name}.toml")), Path::to_owned);
        if is_toolgate(entry, own_origin.as_ref()) {
            skipped.push(Skipped { server: one_line(server), reason: "it is toolgate itself".into() });
            continue;
        }
        match import_entry(arguments, client, server, file, taken_variables.clone()) {
            Ok(config) => {
                taken_variables.extend(config.draft.variables.iter().cloned());
                imported.push(config);
            }
            Err(Error::Failed(reason)) => skipped.push(Skipped { server: one_line(server), reason }),
            Err(error) => return Err(error),
        }
    }
    for Skipped { server, reason } in &skipped {
        output::remark(&format!("warning: skipped `{server}`: {reason}"));
    }
    if client.has_projects {
        output::remark("warning: the servers under `projects` are not imported");
    }
    if imported.is_empty() {
        return Err(cannot_convert(client.file, &"it has no server to import, so nothing was written"));
    }
    let texts: Vec<_> = imported.iter().map(|config| (config.file.as_path(), config.draft.toml.as_str())).collect();
    files::write_all(&texts)?;
    print_summary(arguments, &imported, &skipped)
}

fn check_flags(arguments: &Arguments, client: &ClientConfig<'_>, is_out_a_file: bool) -> Result<(), Error> {
    let refuse = |why: &str| Err(Error::Usage(why.into()));
    if arguments.enable_read_only || !arguments.enable.is_empty() {
        return refuse("an import asks no server for its tools, so none can be enabled yet");
    }
    let has_package = arguments.package_name.is_some() || arguments.bin_name.is_some() || arguments.transport.is_some();
    if arguments.spec.is_some() || has_package {
        return refuse("the servers of a client take no --spec, and are not packaged");
    }
    if client.servers.len() > 1 && (arguments.name.is_some() || is_out_a_file) {
        return refuse("the file has several servers, so give no --name, and a directory as --out");
    }
    Ok(())
}

fn import_entry(
    arguments: &Arguments,
    client: &ClientConfig<'_>,
    server: &str,
    file: PathBuf,
    taken_variables: HashSet<String>,
) -> Result<Imported, Error> {
    let name = arguments.name.clone().unwrap_or_else(|| Pair::new(Some(file.clone()), None, None).name);
    let workspace = client.workspace()?;
    let home = std::env::home_dir().unwrap_or_default();
    let folders = ClientFolders { workspace: workspace.to_string_lossy().into(), home: home.to_string_lossy().into() };
    let mut found =
        review::import_server(&name, &client.servers[server], &folders, taken_variables).map_err(Error::failed)?;
    files::check_new_config(&file, arguments.force)?;
    let directory = match &found.directory {
        Some(directory) => Some(workspace.join(directory).to_string_lossy().into_owned()),
        None => files::directory_for_command(&file, &workspace, &found.words)?,
    };
    if let Some(directory) = directory {
        found.connection.set_directory(&directory);
    }
    let mut draft = review::draft_unlisted_mcp(&found.connection, &name).map_err(Error::failed)?;
    draft.warnings = found.warnings.iter().map(|warning| one_line(warning)).collect();
    Ok(Imported { server: one_line(server), file, connection: found.connection, draft })
}

/// Returns a name for an API that is as near to the client's name for the server as it can be.
fn unique_name(server: &str, taken: &mut HashSet<String>) -> String {
    let lower_case = server.to_lowercase();
    let parts = lower_case.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let words: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    let mut wanted = words.join("-").trim_start_matches(['_', '-']).to_owned();
    if wanted.is_empty() {
        wanted = "server".into();
    }
    if config::check_api_name(&wanted).is_err() || wanted == "gateway" {
        wanted += "-server";
    }
    let mut name = wanted.clone();
    let mut number = 1;
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}

/// Returns the origin of the gateway whose gateway.toml is in `directory`, if there is one.
fn own_origin(directory: &Path, environment: &Environment) -> Option<url::Origin> {
    if !directory.join(GATEWAY_FILE).is_file() {
        return None;
    }
    let gateway = install::load_gateway(&Layout::Directory(directory.into()), environment).ok()?;
    Some(Url::parse(&gateway_url(&gateway)).ok()?.origin())
}

/// Returns whether an entry starts toolgate, or leads to a gateway: to this one, or to any with one of its keys.
fn is_toolgate(entry: &Value, own_origin: Option<&url::Origin>) -> bool {
    let program = Path::new(entry["command"].as_str().unwrap_or_default());
    if program.file_stem().is_some_and(|stem| stem == "toolgate") {
        return true;
    }
    let authorization = entry["headers"]["Authorization"].as_str().unwrap_or_default();
    if authorization.contains(USUAL_KEY_VARIABLE) || authorization.starts_with(&format!("Bearer {KEY_PREFIX}")) {
        return true;
    }
    let url = review::url_of_entry(entry).and_then(|url| Url::parse(url).ok());
    url.is_some_and(|url| own_origin == Some(&url.origin()))
}

fn print_summary(arguments: &Arguments, imported: &[Imported], skipped: &[Skipped]) -> Result<(), Error> {
    let mut rows = Vec::new();
    let mut lines = Vec::new();
    for Imported { server, file, connection, draft } in imported {
        let out = file.display().to_string();
        rows.push(json!({"server": server, "out": out, "variables": draft.variables, "warnings": draft.warnings}));
        for warning in &draft.warnings {
            output::remark(&format!("warning: `{server}`: {warning}"));
        }
        lines.push(format!("Wrote {out}."));
        lines.extend(mcp::advice_on_variables(connection).iter().map(|line| format!("  {line}")));
        lines.push(format!("  Then run: toolgate init --update --config {out}"));
    }
    lines.push("No server was started or asked. Read each config first, since --update runs its command.".into());
    let skipped: Vec<_> = skipped.iter().map(|entry| json!({"server": entry.server, "reason": entry.reason})).collect();
    Ok(output::summary(arguments.json, &json!({"configs": rows, "skipped": skipped}), &lines.join("\n"))?)
}
