//! Quotas, the store, resilience and telemetry.

mod audit;
mod breaker;
mod callers;
mod counting;
mod metrics;
mod resilience;
mod store;
mod traces;

use sha2::{Digest, Sha256};

use crate::rig::*;

const ADMIN: &str = "admin_listen = \"127.0.0.1:0\"\n";

/// A site with the API `notes`, and `settings` as its gateway.toml.
fn site_with(upstream: &Upstream, settings: &str) -> Site {
    Site::new().api("notes", upstream, "").write("gateway.toml", settings).clone()
}

fn quota(per: &str, limit: u32, window: &str) -> String {
    format!("[[quotas]]\nper = \"{per}\"\nlimit = {limit}\nwindow = \"{window}\"\n")
}

/// `ann` and `bob` share an organisation, and `eve` has another. They may write to `notes` only.
fn keys() -> String {
    let key = |(id, org)| {
        let hash = toolgate::text::hex(&Sha256::digest(key_of(id)));
        let scopes = r#"["notes:read", "notes:write", "other:read"]"#;
        format!("[[access.keys]]\nid = \"{id}\"\norg = \"{org}\"\nsha256 = \"{hash}\"\nscopes = {scopes}\n")
    };
    [("ann", "acme"), ("bob", "acme"), ("eve", "globex")].map(key).concat()
}

fn key_of(id: &str) -> String {
    format!("ak_{id:x<43}")
}

fn client_of(gateway: &Gateway, id: &str, path: &str) -> Client {
    gateway.client(path).bearer(&key_of(id))
}

fn read(client: &impl Mcp) -> ToolResult {
    client.call("list_notes", json!({}))
}

fn write(client: &impl Mcp) -> ToolResult {
    client.call("create_note", json!({"body": {"text": "hello"}}))
}

/// How many reads succeed before a quota refuses one.
#[track_caller]
fn reads_left(client: &impl Mcp) -> usize {
    let (count, refusal) =
        (0..500).map(|n| (n, read(client))).find(|(_, result)| result.is_error()).expect("a refusal");
    refusal.failure("RATE_LIMITED");
    count
}

/// The sum of the series of this name that have every one of `labels`.
fn metric(gateway: &Gateway, name: &str, labels: &[&str]) -> f64 {
    let text = gateway.admin("/metrics").get().body;
    let series = text.lines().filter(|line| line.split(['{', ' ']).next() == Some(name));
    let wanted = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    wanted.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

fn seconds_until_retry(failure: &Value) -> f64 {
    let at = humantime::parse_rfc3339(failure["retry_at"].as_str().unwrap()).unwrap();
    at.duration_since(std::time::SystemTime::now()).unwrap_or_default().as_secs_f64()
}
