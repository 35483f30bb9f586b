//! `toolgate install`.

mod clients;
mod jsonc;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use serde_json::json;

use super::error::Error;
use super::output;
use super::rewrite::{Text, rewrite};
use super::sources::{self, Sources};
use super::variables;
use crate::access::KEY_PREFIX;
use crate::catalog::{Gateway, Overrides};
use crate::config::Environment;
use crate::net;
use crate::source::{Layout, Pair};
use clients::{Client, Server};

const USUAL_KEY_VARIABLE: &str = "TOOLGATE_KEY";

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

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let environment = arguments.sources.environment()?;
    let (name, server) = server(arguments, &environment)?;
    let name = arguments.name.clone().unwrap_or(name);
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(Error::Usage("give a --name of letters, digits, `-` and `_`".into()));
    }
    let home = std::env::home_dir().ok_or_else(|| Error::Failed("HOME is not set".into()))?;
    let is_wanted = |client: &&Client| match &*arguments.client {
        [] => client.is_found(&home, &environment),
        named => named.contains(client),
    };
    let clients: Vec<_> = Client::value_variants().iter().filter(is_wanted).collect();
    if clients.is_empty() {
        return Err(Error::Failed("no MCP client was found; name one with --client".into()));
    }

    let may_skip = arguments.client.is_empty() && clients.len() > 1;
    let (mut rows, mut lines, mut has_failed) = (Vec::new(), Vec::new(), false);
    for &client in clients {
        let (file, entry) = (client.file(&home, &environment), client.entry(&server));
        let (status, reason) = match &entry {
            Err(why) => (if may_skip { "skipped" } else { "failed" }, Some((*why).to_owned())),
            Ok(entry) => match add(client, &file, &name, entry, arguments) {
                Ok(false) => ("unchanged", None),
                Ok(true) => (if arguments.dry_run { "would add" } else { "added" }, client.caveat(&server)),
                Err(Error::Failed(why)) => ("failed", Some(why)),
                Err(other) => return Err(other),
            },
        };
        has_failed |= status == "failed";
        if let Some(reason) = &reason {
            let level = if status == "failed" { "error" } else { "note" };
            output::remark(&format!("{level}: {client}: {reason}"));
        }
        let (file, entry) = (file.display().to_string(), entry.ok());
        lines.push(format!("{client}: {status} `{name}` in {file}"));
        if let Some(entry) = entry.as_ref().filter(|_| arguments.dry_run) {
            lines.extend(client.with_entry("", &name, entry, false));
        }
        let client = client.to_string();
        rows.push(json!({"client": client, "file": file, "status": status, "entry": entry, "reason": reason}));
    }
    output::summary(arguments.json, &json!({"name": name, "clients": rows}), &lines.join("\n"))?;
    if has_failed { Err(Error::Reported) } else { Ok(()) }
}

/// Returns whether the file changes.
fn add(
    client: Client,
    file: &Path,
    name: &str,
    entry: &serde_json::Value,
    arguments: &Arguments,
) -> Result<bool, Error> {
    let change = |text: &str| {
        let changed = client.with_entry(text, name, entry, arguments.force);
        changed.map_err(|why| Error::Failed(format!("{} is left as it was: {why}", file.display())))
    };
    if arguments.dry_run {
        let text = Text::read(file)?.content;
        return Ok(change(&text)? != text);
    }
    file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    rewrite(file, change)
}

/// With its usual name.
fn server(arguments: &Arguments, environment: &Environment) -> Result<(String, Server), Error> {
    let is_name = |name: &String| {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_plain && name.starts_with(|c: char| !c.is_ascii_digit()) && !name.starts_with(KEY_PREFIX)
    };
    if !arguments.key_env.iter().all(is_name) {
        return Err(Error::Usage("--key-env takes the name of a variable, and never the key".into()));
    }
    let mut key_variable = arguments.key_env.clone();
    let url = match &arguments.url {
        Some(url) => url.clone(),
        None => match arguments.sources.layout(environment)? {
            Layout::Single(pair) => return Ok((pair.name.replace('.', "-"), local(&pair, &arguments.sources)?)),
            layout => {
                let runtime = sources::background_runtime()?;
                let compiler = sources::compiler(environment.clone(), Overrides::default(), &Arc::default(), &runtime);
                sources::pairs(&layout)?;
                let (gateway, findings, _) = compiler.load_gateway(layout.gateway_file().as_deref());
                let gateway = gateway.ok_or(Error::Findings(findings))?;
                let usual = (gateway.authorization() == "keys").then(|| USUAL_KEY_VARIABLE.to_owned());
                key_variable = key_variable.or(usual);
                gateway_url(&gateway) + "/mcp"
            }
        },
    };
    let url = net::secure_url(&url).map_err(|why| Error::Usage(format!("the gateway's URL {why}")))?;
    let api = url.path().split('/').skip_while(|step| *step != "mcp").nth(1);
    let name = api.filter(|api| !["", "readonly", "public"].contains(api)).unwrap_or("toolgate").replace('.', "-");
    Ok((name, Server::Remote { url: url.into(), key_variable }))
}

/// Clients start servers in any directory, and with a PATH of their own, so every path is absolute.
fn local(pair: &Pair, sources: &Sources) -> Result<Server, Error> {
    let whole = |path: &Path| {
        let path = std::fs::metadata(path)
            .and_then(|_| std::path::absolute(path))
            .map_err(|error| Error::Failed(format!("cannot read {}: {error}", path.display())))?;
        path.to_str().map(String::from).ok_or_else(|| Error::Failed(format!("{} is not UTF-8", path.display())))
    };
    let (_, _, config) = variables::read_config(pair)?;
    let spec = |spec: &String| if spec.contains("://") { Ok(spec.clone()) } else { whole(Path::new(spec)) };
    let flags = [
        ("--config", pair.config.as_deref().map(whole)),
        ("--spec", pair.spec.as_ref().map(spec)),
        ("--base-url", pair.base_url.clone().map(Ok)),
    ];
    let mut arguments = vec!["serve".to_owned()];
    for (flag, value) in
        flags.into_iter().chain(sources.dotenv.files.iter().map(|file| ("--dotenv", Some(whole(file)))))
    {
        arguments.extend(value.transpose()?.into_iter().flat_map(|value| [flag.to_owned(), value]));
    }
    // A client may pass on a reference that it cannot fill as it stands, and that would beat --dotenv or a login.
    let needed = variables::of(&pair.name, &config).into_iter().filter(|(_, variable)| variable.is_required);
    let variables = needed.map(|(name, _)| name).filter(|_| sources.dotenv.files.is_empty()).collect();
    Ok(Server::Local { command: whole(&std::env::current_exe()?)?, arguments, variables })
}

/// Where a client on this machine finds the gateway. It has no final slash.
pub fn gateway_url(gateway: &Gateway) -> String {
    let (listener, scheme) = (gateway.listeners.mcp, if gateway.tls.is_some() { "https" } else { "http" });
    let local = SocketAddr::from((Ipv4Addr::LOCALHOST, listener.port()));
    let address = if listener.ip().is_unspecified() { local } else { listener };
    gateway.public_url.clone().unwrap_or_else(|| format!("{scheme}://{address}"))
}
