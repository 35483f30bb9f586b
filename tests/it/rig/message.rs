//! MCP's messages, as both transports send and read them.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Value, json, wait_until};

pub const MODERN: &str = "2026-07-28";
pub const REVISIONS: [&str; 4] = [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"];

pub trait Mcp {
    fn revision(&self) -> &'static str;

    /// Sends a request, and returns the JSON-RPC response to it.
    fn exchange(&self, request: &Value) -> Value;

    /// A request with a fresh id, and the `_meta` that the revision requires beside any that is given.
    fn message(&self, method: &str, mut params: Value) -> Value {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        if self.revision() == MODERN {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            if meta.get("io.modelcontextprotocol/clientCapabilities").is_none() {
                meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
            }
        }
        json!({"jsonrpc": "2.0", "id": NEXT_ID.fetch_add(1, Ordering::Relaxed), "method": method, "params": params})
    }

    fn call_message(&self, tool: &str, arguments: Value) -> Value {
        self.message("tools/call", Value::from_iter([("name", tool.into()), ("arguments", arguments)]))
    }

    fn initialize_message(&self) -> Value {
        let client = json!({"name": "test", "version": "1"});
        self.message(
            "initialize",
            json!({"protocolVersion": self.revision(), "capabilities": {}, "clientInfo": client}),
        )
    }

    fn listen_message(&self) -> Value {
        self.message("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}))
    }

    /// The whole JSON-RPC response, be it a result or an error.
    fn request(&self, method: &str, params: Value) -> Value {
        self.exchange(&self.message(method, params))
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        ToolResult::of(self.exchange(&self.call_message(tool, arguments)))
    }

    #[track_caller]
    fn list(&self) -> Vec<Value> {
        let response = self.request("tools/list", json!({}));
        response["result"]["tools"].as_array().unwrap_or_else(|| panic!("no listing: {response}")).clone()
    }

    /// The listed names, sorted.
    #[track_caller]
    fn names(&self) -> Vec<String> {
        names_in(&self.list())
    }

    /// Waits until exactly these sorted names are listed.
    #[track_caller]
    fn wait_for_tools(&self, names: &[&str]) {
        wait_until(&format!("the tools {names:?}"), || {
            let response = self.request("tools/list", json!({}));
            response["result"]["tools"].as_array().is_some_and(|tools| names_in(tools) == names)
        });
    }
}

pub fn cancellation(request: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request["id"]}})
}

pub fn names_in(tools: &[Value]) -> Vec<String> {
    let mut names: Vec<String> = tools.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect();
    names.sort();
    names
}

/// The `result` of a `tools/call`.
#[derive(Debug)]
pub struct ToolResult(pub Value);

impl ToolResult {
    #[track_caller]
    pub fn of(mut response: Value) -> Self {
        assert!(response["result"].is_object(), "no result: {response}");
        Self(response["result"].take())
    }

    pub fn is_error(&self) -> bool {
        self.0["isError"] == true
    }

    /// The first block of a call that succeeded.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert!(!self.is_error(), "the call failed: {}", self.0);
        self.0["content"][0]["text"].as_str().unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text()).unwrap()
    }

    /// The block after the body, or nothing.
    pub fn notes(&self) -> &str {
        self.0["content"][1]["text"].as_str().unwrap_or_default()
    }

    /// The details of a call that failed with this code.
    #[track_caller]
    pub fn failure(&self, code: &str) -> Value {
        assert!(self.is_error(), "the call succeeded: {}", self.0);
        let details: Value = serde_json::from_str(self.0["content"][0]["text"].as_str().unwrap()).unwrap();
        assert_eq!(details["code"], code, "{details}");
        details
    }
}
