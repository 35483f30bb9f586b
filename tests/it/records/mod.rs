//! The records in SQLite. tests/real has the suite that runs on PostgreSQL too.

mod bounds;
mod content;
mod release;
mod settings;

use rusqlite::Connection;

use crate::access::{Issuer, api_key};
use crate::rig::*;

const ADMIN_LISTEN: &str = "admin_listen = '127.0.0.1:0'\n";

/// Stops the gateway, and returns some fields of each of its audit records, the oldest first.
pub fn stored(site: &Site, gateway: &Gateway, fields: &[&str]) -> Value {
    gateway.stop();
    let exported = site.run(&["audit", "--jsonl"]).exited(0).stdout;
    let records = exported.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
    records.map(|record| fields.iter().map(|field| record[field].clone()).collect::<Value>()).collect()
}

fn database(site: &Site) -> Connection {
    Connection::open(site.state_directory().join("state.db")).unwrap()
}

fn status_of(client: &Client) -> u16 {
    client.post(&client.message("tools/list", json!({}))).status
}
