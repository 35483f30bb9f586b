//! Knows where each MCP client keeps its servers, and how it writes one.

use std::fmt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::edit_error::EditError;
use super::{codex, jsonc};
use crate::config::Environment;

/// An MCP client that a server can be added to.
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

/// The MCP server that is to be added.
pub enum Server {
    /// The client starts it, and passes `variables` on to it.
    Local { command: String, arguments: Vec<String>, variables: Vec<String> },
    /// The client connects to it, with the API key in `key_variable` or else by OAuth.
    Remote { url: String, key_variable: Option<String> },
}

/// The error of a client whose file cannot name a remote server.
#[derive(Debug, thiserror::Error)]
#[error("its file takes only local servers; add the URL under Settings, Connectors")]
pub struct OnlyLocalServers;

impl Client {
    /// Returns the path of the user's own settings, which hold for every project.
    pub fn file(self, home: &Path, environment: &Environment) -> PathBuf {
        let directory = |variable, usual| environment.get(variable).map_or(home.join(usual), PathBuf::from);
        let applications = if cfg!(target_os = "macos") {
            home.join("Library/Application Support")
        } else {
            directory("XDG_CONFIG_HOME", ".config")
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

    /// Returns whether the client seems to be installed for this user.
    pub fn is_found(self, home: &Path, environment: &Environment) -> bool {
        let file = self.file(home, environment);
        match self {
            Self::ClaudeCode => file.exists() || home.join(".claude").is_dir(),
            _ => file.parent().is_some_and(Path::is_dir),
        }
    }

    /// Returns the name that a server is given in this client's file.
    pub fn entry_name(self, name: &str) -> String {
        match self {
            // Its policies take the first `_` for the end of a server's name, and then fail to apply.
            Self::Gemini => name.replace('_', "-"),
            _ => name.into(),
        }
    }

    /// Returns the server as this client writes it.
    pub fn entry(self, server: &Server) -> Result<Value, OnlyLocalServers> {
        match server {
            Server::Local { command, arguments, variables } => Ok(self.local_entry(command, arguments, variables)),
            Server::Remote { .. } if self == Self::ClaudeDesktop => Err(OnlyLocalServers),
            Server::Remote { url, key_variable } => Ok(self.remote_entry(url, key_variable.as_deref())),
        }
    }

    fn local_entry(self, command: &str, arguments: &[String], variables: &[String]) -> Value {
        let mut entry = json!({});
        if matches!(self, Self::ClaudeCode | Self::Cursor | Self::Vscode) {
            entry["type"] = "stdio".into();
        }
        entry["command"] = json!(command);
        entry["args"] = json!(arguments);
        if variables.is_empty() {
            return entry;
        }
        match self {
            Self::ClaudeDesktop => {}
            Self::Codex => entry["env_vars"] = json!(variables),
            _ => entry["env"] = variables.iter().map(|name| (name, self.reference(name))).collect(),
        }
        entry
    }

    fn remote_entry(self, url: &str, key_variable: Option<&str>) -> Value {
        let mut entry = json!({});
        if matches!(self, Self::ClaudeCode | Self::Vscode) {
            entry["type"] = "http".into();
        }
        let url_key = if self == Self::Gemini { "httpUrl" } else { "url" };
        entry[url_key] = json!(url);
        let Some(variable) = key_variable else { return entry };
        if self == Self::Codex {
            entry["bearer_token_env_var"] = json!(variable);
        } else {
            entry["headers"] = json!({"Authorization": format!("Bearer {}", self.reference(variable))});
        }
        entry
    }

    /// Says what the user must still do about the server's variables, if it has any.
    pub fn caveat(self, server: &Server) -> Option<String> {
        let names = match server {
            Server::Local { variables, .. } => variables.join(", "),
            Server::Remote { key_variable, .. } => key_variable.clone().unwrap_or_default(),
        };
        if names.is_empty() {
            return None;
        }
        Some(match self {
            Self::ClaudeDesktop => {
                format!("it passes on no variables; put {names} in a file, and install with --dotenv")
            }
            _ => format!("set {names} where the client is started"),
        })
    }

    /// Returns the text of the client's file, with `entry` among its servers.
    pub fn with_entry(self, text: &str, name: &str, entry: &Value, may_replace: bool) -> Result<String, EditError> {
        match self {
            Self::Codex => codex::with_entry(text, name, entry, may_replace),
            Self::Vscode => jsonc::with_entry(text, "servers", name, entry, may_replace),
            _ => jsonc::with_entry(text, "mcpServers", name, entry, may_replace),
        }
    }

    /// Returns the text that this client replaces by the value of a variable.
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
