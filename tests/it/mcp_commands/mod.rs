//! The commands and the management API, on configs of MCP servers.

mod fallback;
mod import;
mod init;
mod manage;
mod nested_secrets;
mod review;
mod secrets;

use std::sync::{Arc, Mutex};

use crate::rig::*;

const SECRET: &str = "hunter2-hunter2";

/// A server over HTTP whose listing a test can change.
struct Server {
    upstream: Upstream,
    listing: Arc<Mutex<Value>>,
}

impl Server {
    fn start() -> Self {
        let listing = Arc::new(Mutex::new(json!({
            "instructions": "Be brief.",
            "tools": [
                tool("write-file", "Write a file", json!({})),
                tool("read-file", "Read a file", json!({"readOnlyHint": true})),
                tool("wipe", "Empty the disk", json!({"destructiveHint": true})),
            ],
            "prompts": [{"name": "summary", "description": "Sum up"}],
            "resourceTemplates": [{"uriTemplate": "file:///{path}", "name": "file"}],
            "resources": [],
        })));
        let shared = listing.clone();
        Self { upstream: Upstream::answering(move |request| answer(request, &shared.lock().unwrap())), listing }
    }

    fn url(&self) -> String {
        format!("{}/mcp", self.upstream.url())
    }

    fn change(&self, edit: impl FnOnce(&mut Value)) {
        edit(&mut self.listing.lock().unwrap());
    }

    /// Returns a site with files.toml and files.mcp.json, in which the read is enabled.
    fn reviewed(&self) -> Site {
        let site = Site::new();
        site.run(&["init", "--mcp", &self.url(), "--name", "files", "--enable-read-only"]).exited(0);
        site
    }
}

fn tool(name: &str, description: &str, annotations: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]});
    let mut tool = json!({"inputSchema": schema, "name": name, "description": description});
    tool["annotations"] = annotations;
    tool
}

fn answer(request: &Received, listing: &Value) -> Reply {
    if request.body.is_empty() {
        return Reply::status(405);
    }
    let message = request.json();
    let result = match message["method"].as_str().unwrap_or_default() {
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
            "serverInfo": {"name": "mcp-server-disk", "version": "1"},
            "instructions": listing["instructions"],
        }),
        method if method.ends_with("/list") => listing.clone(),
        method if method.starts_with("notifications/") => return Reply::status(202),
        _ => {
            let error = json!({"code": -32601, "message": "no such method"});
            return Reply::json(json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
        }
    };
    Reply::json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
}

/// Returns the command of a server on stdio that has [`NOTES_TOOLS`]. Each start adds a line to the file `starts`, with
/// the script's arguments and `$TOKEN`.
fn child(site: &Site) -> [String; 2] {
    site.write("inner/notes.yaml", NOTES);
    let inner = site.path("inner/notes.toml");
    let config = format!("spec = 'notes.yaml'\nbase_url = '{}'\nexpose = 'write'", Upstream::down().url());
    let script = format!(
        "echo \"$* $TOKEN\" >> '{}'\nexec '{}' serve --config '{}'\n",
        site.path("starts").display(),
        env!("CARGO_BIN_EXE_toolgate"),
        inner.display(),
    );
    site.write("inner/notes.toml", config).write("server.sh", script);
    ["/bin/sh".into(), "server.sh".into()]
}

fn tool_names(site: &Site, config: &str) -> Vec<String> {
    let printed = site.run(&["print-tools", "--config", config]).exited(0).json();
    names_in(printed["tools"].as_array().unwrap())
}

fn toml_of(site: &Site, file: &str) -> Value {
    json!(site.read(file).parse::<toml::Table>().unwrap())
}
