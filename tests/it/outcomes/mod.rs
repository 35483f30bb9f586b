//! A call's outcome is told truly, whatever becomes of its connection, its redirect or its reply's body.

mod certificates;
mod connections;
mod redirects;
mod shared_connections;
mod streams;
mod writes;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use crate::rig::*;

const TOKEN: &str = "t0ken-of-the-outcome-tests";
const BEARER: &str = "auth = { type = 'bearer', token = { env = 'TOKEN' } }";

fn serve(site: &Site, url: &str, spec: &str, settings: &str) -> (Gateway, Client) {
    let config = format!("spec = 'notes.yaml'\nbase_url = '{url}'\nexpose = 'write'\n{settings}\n");
    let gateway = site.secret_env("TOKEN", TOKEN).write("notes.yaml", spec).write("notes.toml", config).serve();
    let client = gateway.client("/mcp/notes");
    (gateway, client)
}

fn serve_notes(url: &str, settings: &str) -> (Gateway, Client) {
    serve(&Site::new(), url, NOTES, settings)
}

fn list(client: &Client) -> ToolResult {
    client.call("list_notes", json!({}))
}

fn create(client: &Client) -> ToolResult {
    client.call("create_note", json!({"body": {"text": "hello"}}))
}

/// Starts a server that writes its own bytes, and returns its URL. `answer` gets each request's connection, with the
/// number of requests that it has carried before, and returns whether to keep it.
fn raw_server(answer: impl Fn(&mut TcpStream, usize) -> bool + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(answer);
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            let mut connection = BufReader::new(connection.unwrap());
            let answer = answer.clone();
            std::thread::spawn(move || {
                let mut earlier_requests = 0;
                while skip_request(&mut connection).is_some() && answer(connection.get_mut(), earlier_requests) {
                    earlier_requests += 1;
                }
            });
        }
    });
    url
}

/// Returns `None` if the connection ends first.
fn skip_request(connection: &mut BufReader<TcpStream>) -> Option<()> {
    let mut length = 0;
    loop {
        let line = connection.lines().next()?.ok()?;
        if line.is_empty() {
            return connection.read_exact(&mut vec![0; length]).ok();
        }
        if let Some(value) = line.strip_prefix("content-length: ") {
            length = value.parse().unwrap();
        }
    }
}
