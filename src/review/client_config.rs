//! Reads the MCP servers out of a client's config, such as that of Claude, Cursor or VS Code.
//!
//! No message here quotes a value, since any of them may be a secret.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value as Json};

use super::mcp_connection::{GivenValue, McpConnection, NotAUrl};
use super::toml_text::VariablePrefix;

const URL_KEYS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const KEYS_OF_BOTH: [&str; 5] = ["type", "transport", "disabled", "enabled", "description"];
const KEYS_OF_COMMAND: [&str; 4] = ["command", "args", "env", "cwd"];
const TRANSPORTS: [&str; 5] = ["stdio", "http", "sse", "streamable-http", "streamableHttp"];
/// The gateway sets these headers itself.
const OWN_HEADERS: [&str; 3] = ["accept", "content-type", "mcp-protocol-version"];

/// This matches `${NAME}`, `${env:NAME}`, `${input:id}` and `${NAME:-default}`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{(?:(?<kind>[a-z]+):)?(?<name>[A-Za-z0-9_/][A-Za-z0-9_. -]*)(?<default>:-[^}]*)?\}")
        .expect("the pattern is a constant")
});

/// The folders that a client knows by name.
pub struct ClientFolders {
    pub workspace: String,
    pub home: String,
}

/// Why one entry is not imported.
#[derive(Debug, thiserror::Error)]
pub enum EntryError {
    #[error("it is disabled")]
    Disabled,
    #[error("it must have either a `command` or a `url`")]
    NoAddress,
    #[error("its `type` is none of stdio, http and sse")]
    UnknownTransport,
    #[error("its `{key}` is not {expected}")]
    WrongType { key: &'static str, expected: &'static str },
    #[error("its `command` is a line for a shell; give the arguments as `args`")]
    ShellLine,
    #[error("its `cwd` has a variable, which `mcp.cwd` cannot")]
    VariableInDirectory,
    #[error(transparent)]
    Url(#[from] NotAUrl),
}

/// One server of a client, as a draft has it.
pub struct ImportedServer {
    pub connection: McpConnection,
    /// These are the words of its command that are plain text.
    pub words: Vec<String>,
    /// This is its `cwd`, which may be relative to the workspace.
    pub directory: Option<String>,
    pub warnings: Vec<String>,
}

/// Returns the servers by their names, if this is a client's config.
pub fn client_servers(config: &Json) -> Option<&Map<String, Json>> {
    [&config["mcpServers"], &config["servers"], &config["mcp"]["servers"]].into_iter().find_map(Json::as_object)
}

/// Returns the URL of an entry, as it is written.
pub fn url_of_entry(entry: &Json) -> Option<&str> {
    URL_KEYS.iter().find_map(|key| entry[key].as_str())
}

/// Returns the names of the variables that a client's config refers to.
pub fn variables_in_client_config(text: &str) -> HashSet<String> {
    PLACEHOLDER.captures_iter(text).map(|found| found["name"].to_owned()).collect()
}

/// Converts one entry. No variable that is made up for it gets one of `taken_names`.
pub fn import_server(
    api: &str,
    entry: &Json,
    folders: &ClientFolders,
    taken_names: HashSet<String>,
) -> Result<ImportedServer, EntryError> {
    if entry["disabled"] == true || entry["enabled"] == false {
        return Err(EntryError::Disabled);
    }
    if entry["type"].as_str().is_some_and(|transport| !TRANSPORTS.contains(&transport)) {
        return Err(EntryError::UnknownTransport);
    }
    let connection = McpConnection::new(api, taken_names);
    let server = ImportedServer { connection, words: Vec::new(), directory: None, warnings: Vec::new() };
    let mut importer = Importer { api, entry, folders, server };
    let command = entry["command"].as_str().filter(|command| !command.trim().is_empty());
    match (command, url_of_entry(entry)) {
        (Some(command), None) => importer.import_command(command)?,
        (None, Some(url)) => importer.import_url(url)?,
        _ => return Err(EntryError::NoAddress),
    }
    Ok(importer.server)
}

struct Importer<'a> {
    api: &'a str,
    entry: &'a Json,
    folders: &'a ClientFolders,
    server: ImportedServer,
}

impl Importer<'_> {
    fn import_command(&mut self, command: &str) -> Result<(), EntryError> {
        let arguments = self.arguments()?;
        let mut texts = vec![command.to_owned()];
        // Some clients take a whole command line as `command`. A path may have spaces of its own.
        let has_folder = command.split_whitespace().next().is_some_and(|first| first.contains(['/', '\\']));
        if arguments.is_empty() && !has_folder {
            if command.contains(['"', '\'', '|', '&', ';', '<', '>']) {
                return Err(EntryError::ShellLine);
            }
            texts = command.split_whitespace().map(str::to_owned).collect();
        }
        texts.extend(arguments);
        let words: Vec<_> = texts.iter().map(|text| self.argument(text)).collect();
        self.server.words = words.iter().filter_map(GivenValue::text).map(str::to_owned).collect();
        self.server.connection.set_command(words);

        for (name, text) in self.texts_by_name("env")? {
            let value = self.value(&text);
            self.server.connection.set_variable(&name, value);
        }
        if let Some(directory) = self.entry["cwd"].as_str() {
            let GivenValue::Text(directory) = self.value(directory) else {
                return Err(EntryError::VariableInDirectory);
            };
            self.server.directory = Some(directory);
        }
        self.warn_of_other_keys(&KEYS_OF_COMMAND);
        Ok(())
    }

    fn import_url(&mut self, url: &str) -> Result<(), EntryError> {
        let url = self.value(url);
        self.server.connection.set_url(url)?;
        for (name, text) in self.texts_by_name("headers")? {
            if OWN_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
                continue;
            }
            if name.eq_ignore_ascii_case("authorization")
                && let Some((scheme, token)) = text.trim().split_once(char::is_whitespace)
                && scheme.eq_ignore_ascii_case("bearer")
            {
                let token = self.value(token.trim());
                self.server.connection.set_bearer_token(token);
            } else {
                let value = self.value(&text);
                self.server.connection.set_header(&name, value);
            }
        }
        self.warn_of_other_keys(&[&URL_KEYS[..], &["headers"]].concat());
        Ok(())
    }

    fn arguments(&self) -> Result<Vec<String>, EntryError> {
        let wrong_type = || EntryError::WrongType { key: "args", expected: "a list of strings" };
        match &self.entry["args"] {
            Json::Null => Ok(Vec::new()),
            Json::Array(items) => items.iter().map(|item| scalar_text(item).ok_or_else(wrong_type)).collect(),
            _ => Err(wrong_type()),
        }
    }

    /// Returns the members of `env` or `headers`. One that is `null` is not set.
    fn texts_by_name(&self, key: &'static str) -> Result<Vec<(String, String)>, EntryError> {
        let wrong_type = || EntryError::WrongType { key, expected: "an object of strings" };
        if self.entry[key].is_null() {
            return Ok(Vec::new());
        }
        let mut texts = Vec::new();
        for (name, value) in self.entry[key].as_object().ok_or_else(wrong_type)? {
            if !value.is_null() {
                texts.push((name.clone(), scalar_text(value).ok_or_else(wrong_type)?));
            }
        }
        Ok(texts)
    }

    /// Some programs fill in `${NAME}` themselves, from the `env` that they are given. Such an argument stays as it is.
    fn argument(&mut self, text: &str) -> GivenValue {
        let is_own =
            |found: Captures<'_>| found.name("kind").is_none() && self.entry["env"][&found["name"]].is_string();
        if PLACEHOLDER.captures_iter(text).all(is_own) {
            return GivenValue::Text(text.into());
        }
        self.value(text)
    }

    /// Fills in the folders that a text names, and finds out whether it refers to a variable.
    fn value(&mut self, text: &str) -> GivenValue {
        let text = PLACEHOLDER.replace_all(text, |found: &Captures<'_>| match (found.name("kind"), &found["name"]) {
            (None, "workspaceFolder") => self.folders.workspace.clone(),
            (None, "userHome") | (_, "HOME") => self.folders.home.clone(),
            (None, "pathSeparator" | "/") => "/".into(),
            _ => found[0].to_owned(),
        });
        let Some(found) = PLACEHOLDER.captures(&text) else { return GivenValue::Text(text.into()) };
        if found[0].len() < text.len() {
            return GivenValue::Mixed(text.to_string());
        }
        let name = &found["name"];
        match found.name("kind").map(|kind| kind.as_str()) {
            None | Some("env") => {
                if found.name("default").is_some() {
                    self.server
                        .warnings
                        .push(format!("the default of {name} does not carry over, so set that variable"));
                }
                GivenValue::Variable(name.into())
            }
            Some("input") => GivenValue::Variable(VariablePrefix::of_api(self.api).name_for(name)),
            Some(_) => GivenValue::Mixed(text.to_string()),
        }
    }

    fn warn_of_other_keys(&mut self, known: &[&str]) {
        for (key, value) in self.entry.as_object().into_iter().flatten() {
            let is_empty = value.is_null()
                || value.as_array().is_some_and(Vec::is_empty)
                || value.as_object().is_some_and(Map::is_empty);
            if !is_empty && !known.contains(&key.as_str()) && !KEYS_OF_BOTH.contains(&key.as_str()) {
                self.server.warnings.push(format!("`{key}` does not carry over"));
            }
        }
    }
}

fn scalar_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}
