//! An MCP client on a process's standard input and output.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Mutex;

use super::{MODERN, Mcp, Process, Value, json, wait_for};

pub struct Stdio {
    process: Process,
    revision: &'static str,
    /// The numbers of the lines that the test has received.
    taken: Mutex<HashSet<usize>>,
}

impl Stdio {
    /// Sends the `initialize` that the revision may need.
    pub fn new(process: Process, revision: &'static str) -> Self {
        let client = Self { process, revision, taken: Mutex::default() };
        if revision != MODERN {
            assert_eq!(client.exchange(&client.initialize_message())["result"]["protocolVersion"], revision);
            client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        }
        client
    }

    pub fn send(&self, line: impl std::fmt::Display) {
        self.write_stdin(format!("{line}\n").as_bytes());
    }

    /// Waits for the first wanted message that was not received before.
    #[track_caller]
    pub fn receive(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for("a message on stdout", || {
            let mut taken = self.taken.lock().unwrap();
            let lines = self.process.stdout.all().into_iter().enumerate().filter(|(n, _)| !taken.contains(n));
            let mut messages = lines.map(|(n, line)| (n, serde_json::from_str(&line).expect("only JSON on stdout")));
            let (n, message) = messages.find(|(_, message)| wanted(message))?;
            taken.insert(n);
            Some(message)
        })
    }

    #[track_caller]
    pub fn response_to(&self, request: &Value) -> Value {
        self.receive(|message| message["id"] == request["id"])
    }
}

impl Mcp for Stdio {
    fn revision(&self) -> &'static str {
        self.revision
    }

    fn exchange(&self, request: &Value) -> Value {
        self.send(request);
        self.response_to(request)
    }
}

impl Deref for Stdio {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}
