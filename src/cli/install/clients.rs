//! Each MCP client: where it keeps its servers, and how it writes one.

use std::fmt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item, Table};

use super::jsonc;
use crate::config::Environment;

pub const NAME_TAKEN: &str = "it has another entry of this name; give --force to replace that, or another --name";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Client {
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[value(alias = "vs-code")]
    Vscode,
    #[value(alias = "gemini-cli")]
    Gemini,
}

pub enum Server {
    /// Started by the client, which passes `variables` on.
    Local {
        command: String,
        arguments: Vec<String>,
        variables: Vec<String>,
    },
    Remote {
        url: String,
        key_variable: Option<String>,
    },
}

impl Client {
    /// The user's own file, which holds for every project.
    pub fn file(self, home: &Path, environment: &Environment) -> PathBuf {
        let directory = |variable, usual| environment.get(variable).map_or_else(|| home.join(usual), PathBuf::from);
        let applications = match cfg!(target_os = "macos") {
            true => home.join("Library/Application Support"),
            false => directory("XDG_CONFIG_HOME", ".config"),
        };
        match self {
            Self::ClaudeCode => directory("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            Self::ClaudeDesktop => applications.join("Claude/claude_desktop_config.json"),
            Self::Codex => directory("CODEX_HOME", ".codex").join("config.toml"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Vscode => applications.join("Code/User/mcp.json"),
            Self::Gemini => home.join(".gemini/settings.json"),
        }
    }

    pub fn is_found(self, home: &Path, environment: &Environment) -> bool {
        let file = self.file(home, environment);
        match self {
            Self::ClaudeCode => file.exists() || home.join(".claude").is_dir(),
            _ => file.parent().is_some_and(Path::is_dir),
        }
    }

    /// The error says why this client cannot be given such a server.
    pub fn entry(self, server: &Server) -> Result<Value, &'static str> {
        let states_type = matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode);
        let mut entry = json!({});
        match server {
            Server::Local { command, arguments, variables } => {
                if states_type {
                    entry["type"] = "stdio".into();
                }
                (entry["command"], entry["args"]) = (json!(command), json!(arguments));
                match self {
                    _ if variables.is_empty() => {}
                    Self::ClaudeDesktop => {}
                    Self::Codex => entry["env_vars"] = json!(variables),
                    _ => entry["env"] = variables.iter().map(|name| (name, self.reference(name))).collect(),
                }
            }
            Server::Remote { .. } if self == Self::ClaudeDesktop => {
                return Err("its file takes only local servers; add the URL under Settings, Connectors");
            }
            Server::Remote { url, key_variable } => {
                if states_type && self != Self::Cursor {
                    entry["type"] = "http".into();
                }
                entry[if self == Self::Gemini { "httpUrl" } else { "url" }] = json!(url);
                match key_variable {
                    Some(name) if self == Self::Codex => entry["bearer_token_env_var"] = json!(name),
                    Some(name) => {
                        entry["headers"] = json!({"Authorization": format!("Bearer {}", self.reference(name))})
                    }
                    None => {}
                }
            }
        }
        Ok(entry)
    }

    /// What the user must still do.
    pub fn caveat(self, server: &Server) -> Option<String> {
        let names = match server {
            Server::Local { variables, .. } => Some(variables.join(", ")).filter(|names| !names.is_empty())?,
            Server::Remote { key_variable, .. } => key_variable.clone()?,
        };
        Some(match self {
            Self::ClaudeDesktop => {
                format!("it passes on no variables; put {names} in a file, and install with --dotenv")
            }
            _ => format!("set {names} where the client is started"),
        })
    }

    /// The text of the client's file, with `entry` among its servers.
    pub fn with_entry(self, text: &str, name: &str, entry: &Value, may_replace: bool) -> Result<String, String> {
        match self {
            Self::Codex => with_toml_entry(text, name, entry, may_replace),
            Self::Vscode => jsonc::with_entry(text, "servers", name, entry, may_replace),
            _ => jsonc::with_entry(text, "mcpServers", name, entry, may_replace),
        }
    }

    fn reference(self, variable: &str) -> String {
        match self {
            Self::Cursor | Self::Vscode => format!("${{env:{variable}}}"),
            _ => format!("${{{variable}}}"),
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

fn with_toml_entry(text: &str, name: &str, entry: &Value, may_replace: bool) -> Result<String, String> {
    const SECTION: &str = "mcp_servers";
    // The whole error quotes the line, which may hold another server's key.
    let mut document =
        text.parse::<DocumentMut>().map_err(|error| format!("it is not valid TOML: {}", error.message()))?;
    let settings = text.parse::<toml::Table>().unwrap_or_default();
    match settings.get(SECTION).and_then(|servers| servers.get(name)) {
        Some(old) if json!(old) == *entry => return Ok(text.into()),
        Some(_) if !may_replace => return Err(NAME_TAKEN.into()),
        _ => {}
    }
    let item = |value: &Value| match value.as_array() {
        Some(items) => toml_edit::value(toml_edit::Array::from_iter(items.iter().filter_map(Value::as_str))),
        None => toml_edit::value(value.as_str().unwrap_or_default()),
    };
    let block: Table = entry.as_object().into_iter().flatten().map(|(key, value)| (key, item(value))).collect();
    let mut headless = Table::new();
    headless.set_implicit(true);
    let servers = document.entry(SECTION).or_insert(Item::Table(headless));
    let block = if servers.is_value() { toml_edit::value(block.into_inline_table()) } else { Item::Table(block) };
    servers.as_table_like_mut().ok_or(format!("its `{SECTION}` is not a table"))?.insert(name, block);
    Ok(document.to_string())
}
