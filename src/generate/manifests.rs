//! The files that make a pair a package: for npm, Docker, the MCP registry and the reader.

use std::collections::{BTreeMap, BTreeSet};

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::error::Error;
use super::files::{BINARY, CONFIG_FOLDER, EXTRA_FILES_FOLDER, Files};
use super::names::{check_bin_name, check_package_name};
use super::variables::Variable;
use crate::text;
use crate::tool::ToolTable;

const SERVER_SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";

/// What the manifests of a package say about it.
pub struct Manifests<'a> {
    pub name: &'a str,
    /// The name of the command that the package installs.
    pub bin: &'a str,
    pub version: &'a str,
    /// Whether the package serves HTTP, and not stdio, when no flag says which.
    pub is_http: bool,
    pub api: &'a str,
    pub table: &'a ToolTable,
    pub variables: &'a BTreeMap<String, Variable>,
}

/// Returns the system and the processor that this binary runs on, such as `linux-x64`.
pub fn platform() -> String {
    format!("{}-{}", npm_os(), npm_cpu())
}

fn npm_os() -> &'static str {
    match std::env::consts::OS {
        "macos" => "darwin",
        same => same,
    }
}

fn npm_cpu() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        same => same,
    }
}

impl Manifests<'_> {
    /// Checks the version and the names, which go into paths, a script and a Dockerfile as they are.
    pub fn check(&self) -> Result<(), Error> {
        if !pattern(r"^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$").is_match(self.version) {
            return Err(Error::Version);
        }
        check_package_name(self.name).map_err(Error::PackageName)?;
        check_bin_name(self.bin).map_err(Error::BinName)?;
        let variable_name = pattern("^[A-Za-z0-9_.-]+$");
        for name in self.variables.keys() {
            if !variable_name.is_match(name) {
                return Err(Error::VariableName(name.clone()));
            }
        }
        Ok(())
    }

    /// Adds the manifests, the launcher and the README to the files of the packed pair.
    pub fn add_to(&self, files: &mut Files) {
        let published = [
            (format!("bin/{}", self.bin), self.fill(include_str!("templates/launcher"))),
            ("Dockerfile".into(), self.fill(include_str!("templates/Dockerfile"))),
            ("README.md".into(), self.fill(include_str!("templates/README.md"))),
            (".env.example".into(), self.env_example()),
            ("server.json".into(), format!("{:#}\n", self.server_json())),
            ("LICENSE.toolgate".into(), include_str!("../../LICENSE").into()),
        ];
        for (name, text) in published {
            files.insert(name, text.into());
        }
        let package_json = format!("{:#}\n", self.package_json(files));
        files.insert("package.json".into(), package_json.into());
        for name in [".gitignore", ".dockerignore"] {
            files.insert(name.into(), b".env\n".into());
        }
    }

    fn description(&self) -> String {
        let title = match self.table.title.trim() {
            "" => self.api,
            title => title,
        };
        // The registry takes 100 characters.
        format!("MCP server for {}", text::shorten(title, 80).replace(char::is_control, " "))
    }

    /// Returns the package's name in the MCP registry. A scope on npm is usually the owner's name on GitHub,
    /// by which the registry knows publishers.
    fn registry_name(&self) -> String {
        match self.name.strip_prefix('@') {
            Some(scoped) => format!("io.github.{scoped}"),
            None => format!("com.example/{}", self.name),
        }
    }

    /// Returns a package.json that lists each file, so that no `.env` or gateway.toml that is put beside them
    /// gets published.
    fn package_json(&self, files: &Files) -> Value {
        let extra_files = format!("{CONFIG_FOLDER}/{EXTRA_FILES_FOLDER}");
        let mut listed = BTreeSet::from([BINARY]);
        for name in files.keys() {
            let is_extra = name.starts_with(&format!("{extra_files}/"));
            listed.insert(if is_extra { &extra_files } else { name });
        }
        json!({
            "name": self.name, "version": self.version, "description": self.description(),
            "mcpName": self.registry_name(), "keywords": ["mcp"], "bin": {self.bin: format!("bin/{}", self.bin)},
            "os": [npm_os()], "cpu": [npm_cpu()], "files": listed,
        })
    }

    /// Returns the package's entry for the MCP registry.
    fn server_json(&self) -> Value {
        let mut variables = Vec::new();
        for (name, variable) in self.variables {
            variables.push(json!({
                "name": name, "description": format!("The value of `{}`", variable.setting),
                "isRequired": variable.is_required, "isSecret": variable.is_secret,
            }));
        }
        let transport =
            if self.is_http { json!({"type": "streamable-http", "url": self.url()}) } else { json!({"type": "stdio"}) };
        let package = json!({
            "registryType": "npm", "identifier": self.name, "version": self.version, "runtimeHint": "npx",
            "transport": transport, "environmentVariables": variables,
        });
        json!({
            "$schema": SERVER_SCHEMA, "name": self.registry_name(), "description": self.description(),
            "version": self.version, "packages": [package],
        })
    }

    fn env_example(&self) -> String {
        let mut text = String::from("# Copy this to .env, fill it in, and pass it with --dotenv .env\n");
        for (name, variable) in self.variables {
            text += &format!("\n# {}\n{name}=\n", describe(variable));
        }
        text
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:8080/mcp/{}", self.api)
    }

    /// Replaces each `{{placeholder}}` of a template. What is put in is not searched for more of them.
    fn fill(&self, template: &str) -> String {
        let replacement = |found: &Captures<'_>| self.placeholder(&found[1]).unwrap_or_else(|| found[0].into());
        pattern(r"\{\{(\w+)\}\}").replace_all(template, replacement).into_owned()
    }

    fn placeholder(&self, name: &str) -> Option<String> {
        let for_transport = |http: &str, stdio: &str| if self.is_http { http } else { stdio }.to_owned();
        Some(match name {
            "name" => self.name.into(),
            "bin" => self.bin.into(),
            "api" => self.api.into(),
            "description" => escape_markdown(&self.description()),
            "platform" => platform(),
            "toolgate" => env!("CARGO_PKG_VERSION").into(),
            "transport" => for_transport("http", "stdio"),
            "docker_command" => for_transport("EXPOSE 8080\nCMD [\"--host\", \"0.0.0.0\"]\n", ""),
            "docker_flags" => for_transport("-p 8080:8080 -v \"$PWD/gateway.toml:/app/config/gateway.toml:ro\"", "-i"),
            "client" => format!("{:#}", self.client_settings()),
            "variables" => self.variables_table(),
            "tools" => self.tools_table(),
            _ => return None,
        })
    }

    /// Returns what a user adds to an MCP client's settings in order to use the package.
    fn client_settings(&self) -> Value {
        let entry = if self.is_http {
            json!({"type": "http", "url": self.url()})
        } else {
            json!({"command": "npx", "args": ["-y", self.name, "--dotenv", "/absolute/path/to/.env"]})
        };
        json!({"mcpServers": {self.api: entry}})
    }

    fn variables_table(&self) -> String {
        if self.variables.is_empty() {
            return "It needs none.".into();
        }
        let mut table = String::from("| Variable | Sets |\n|---|---|");
        for (name, variable) in self.variables {
            table += &format!("\n| `{name}` | {} |", escape_markdown(&describe(variable)));
        }
        table
    }

    fn tools_table(&self) -> String {
        let mut table = String::from("| Tool | Risk | Does |\n|---|---|---|");
        for tool in &self.table.tools {
            table += &format!("\n| `{}` | {} | {} |", tool.name, tool.risk.name(), escape_markdown(&tool.summary));
        }
        table
    }
}

/// Says on one line what a variable sets.
fn describe(variable: &Variable) -> String {
    let secret = if variable.is_secret { ", a secret" } else { "" };
    let optional = if variable.is_required { "" } else { " (optional)" };
    format!("{}{secret}{optional}", variable.setting.replace(char::is_control, " "))
}

/// Escapes a spec's words, so that they stay words in Markdown.
fn escape_markdown(text: &str) -> String {
    pattern(r"[\\|<>\[\]`*]").replace_all(text, r"\$0").into_owned()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}
