//! The files that make a pair a package: for npm, Docker, the MCP registry and the reader.

use std::collections::BTreeMap;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{BINARY, Files};
use crate::cli::error::Error;
use crate::cli::init;
use crate::cli::variables::Variable;
use crate::review::risk_name;
use crate::text;
use crate::tool::{Tool, ToolTable};

const SERVER_SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";

pub struct Package<'a> {
    pub name: String,
    pub bin: String,
    pub version: &'a str,
    pub is_http: bool,
    pub api: &'a str,
    pub table: &'a ToolTable,
    pub variables: BTreeMap<String, Variable>,
}

/// As npm names them.
fn os_and_cpu() -> [&'static str; 2] {
    [std::env::consts::OS, std::env::consts::ARCH].map(|name| match name {
        "macos" => "darwin",
        "x86_64" => "x64",
        "aarch64" => "arm64",
        same => same,
    })
}

pub fn platform() -> String {
    os_and_cpu().join("-")
}

impl Package<'_> {
    /// These go into paths, a script and a Dockerfile as they are.
    pub fn check(&self) -> Result<(), Error> {
        let matches = |form: &str, text: &str| pattern(form).is_match(text);
        if !matches(r"^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$", self.version) {
            return Err(Error::Usage("--package-version takes a version such as 1.2.3".into()));
        }
        let fault = if let Err(why) = init::package_name(&self.name) {
            format!("`package.name`: {why}")
        } else if let Err(why) = init::bin_name(&self.bin) {
            format!("`package.bin`: {why}")
        } else if let Some(name) = self.variables.keys().find(|name| !matches("^[A-Za-z0-9_.-]+$", name)) {
            format!("{name:?} cannot name a variable")
        } else {
            return Ok(());
        };
        Err(Error::Failed(fault))
    }

    pub fn add_to(&self, files: &mut Files) {
        let made = [
            (format!("bin/{}", self.bin), self.fill(include_str!("templates/launcher"))),
            ("Dockerfile".into(), self.fill(include_str!("templates/Dockerfile"))),
            ("README.md".into(), self.fill(include_str!("templates/README.md"))),
            (".env.example".into(), self.env_example()),
            ("server.json".into(), format!("{:#}\n", self.server_json())),
            ("LICENSE.toolgate".into(), include_str!("../../LICENSE").into()),
        ];
        files.extend(made.map(|(name, text)| (name, text.into())));
        files.insert("package.json".into(), format!("{:#}\n", self.package_json(files)).into());
        files.extend([".gitignore", ".dockerignore"].map(|name| (name.into(), b".env\n".into())));
    }

    fn description(&self) -> String {
        let title = Some(self.table.title.trim()).filter(|title| !title.is_empty()).unwrap_or(self.api);
        // The registry takes 100 characters.
        format!("MCP server for {}", text::shorten(title, 80).replace(char::is_control, " "))
    }

    /// A scope on npm is usually the owner's name on GitHub, by which the registry knows publishers.
    fn registry_name(&self) -> String {
        match self.name.strip_prefix('@') {
            Some(scoped) => format!("io.github.{scoped}"),
            None => format!("com.example/{}", self.name),
        }
    }

    /// It lists each file, so that no `.env` or gateway.toml that is put beside them gets published.
    fn package_json(&self, files: &Files) -> Value {
        let annex = format!("config/{}", super::pair::ANNEX);
        let listed = files.keys().map(|name| if name.starts_with(&format!("{annex}/")) { &annex } else { &**name });
        let [os, cpu] = os_and_cpu();
        json!({
            "name": self.name, "version": self.version, "description": self.description(),
            "mcpName": self.registry_name(), "keywords": ["mcp"], "bin": {&self.bin: format!("bin/{}", self.bin)},
            "os": [os], "cpu": [cpu], "files": std::collections::BTreeSet::from_iter(listed.chain([BINARY])),
        })
    }

    fn server_json(&self) -> Value {
        let variable = |(name, variable): (&String, &Variable)| {
            json!({
                "name": name, "description": format!("The value of `{}`", variable.setting),
                "isRequired": variable.is_required, "isSecret": variable.is_secret,
            })
        };
        let transport = match self.is_http {
            true => json!({"type": "streamable-http", "url": self.url()}),
            false => json!({"type": "stdio"}),
        };
        let package = json!({
            "registryType": "npm", "identifier": self.name, "version": self.version, "runtimeHint": "npx",
            "transport": transport, "environmentVariables": Vec::from_iter(self.variables.iter().map(variable)),
        });
        json!({
            "$schema": SERVER_SCHEMA, "name": self.registry_name(), "description": self.description(),
            "version": self.version, "packages": [package],
        })
    }

    fn env_example(&self) -> String {
        let entry = |(name, variable): (&String, &Variable)| format!("\n# {}\n{name}=\n", meaning(variable));
        let entries: String = self.variables.iter().map(entry).collect();
        format!("# Copy this to .env, fill it in, and pass it with --dotenv .env\n{entries}")
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:8080/mcp/{}", self.api)
    }

    fn fill(&self, template: &str) -> String {
        let for_transport = |http: &str, stdio: &str| if self.is_http { http } else { stdio }.to_owned();
        let value = |found: &Captures<'_>| match &found[1] {
            "name" => self.name.clone(),
            "bin" => self.bin.clone(),
            "api" => self.api.into(),
            "description" => cell(&self.description()),
            "platform" => platform(),
            "toolgate" => env!("CARGO_PKG_VERSION").into(),
            "transport" => for_transport("http", "stdio"),
            "docker_command" => for_transport("EXPOSE 8080\nCMD [\"--host\", \"0.0.0.0\"]\n", ""),
            "docker_flags" => for_transport("-p 8080:8080 -v \"$PWD/gateway.toml:/app/config/gateway.toml:ro\"", "-i"),
            "client" => format!("{:#}", self.client_entry()),
            "variables" => self.variables_table(),
            "tools" => self.tools_table(),
            _ => found[0].into(),
        };
        pattern(r"\{\{(\w+)\}\}").replace_all(template, value).into_owned()
    }

    fn client_entry(&self) -> Value {
        let entry = match self.is_http {
            true => json!({"type": "http", "url": self.url()}),
            false => json!({"command": "npx", "args": ["-y", self.name, "--dotenv", "/absolute/path/to/.env"]}),
        };
        json!({"mcpServers": {self.api: entry}})
    }

    fn variables_table(&self) -> String {
        let row = |(name, variable): (&String, &Variable)| format!("\n| `{name}` | {} |", cell(&meaning(variable)));
        match self.variables.iter().map(row).collect::<String>() {
            rows if rows.is_empty() => "It needs none.".into(),
            rows => format!("| Variable | Sets |\n|---|---|{rows}"),
        }
    }

    fn tools_table(&self) -> String {
        let row = |tool: &Tool| format!("\n| `{}` | {} | {} |", tool.name, risk_name(tool.risk), cell(&tool.summary));
        let rows = self.table.tools.iter().map(|tool| row(tool));
        format!("| Tool | Risk | Does |\n|---|---|---|{}", rows.collect::<String>())
    }
}

fn meaning(variable: &Variable) -> String {
    let (secret, optional) =
        (if variable.is_secret { ", a secret" } else { "" }, if variable.is_required { "" } else { " (optional)" });
    format!("{}{secret}{optional}", variable.setting.replace(char::is_control, " "))
}

/// A spec's words stay words in Markdown.
fn cell(text: &str) -> String {
    pattern(r"[\\|<>\[\]`*]").replace_all(text, r"\$0").into_owned()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}
