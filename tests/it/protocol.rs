//! MCP over Streamable HTTP, on every revision.

use crate::rig::*;

#[test]
fn every_revision_lists_and_calls() {
    let upstream = Upstream::start();
    let gateway = Site::new().api("notes", &upstream, "").serve();
    for revision in REVISIONS {
        let client = gateway.client("/mcp/notes").session(revision);
        assert_eq!(client.names(), NOTES_TOOLS);
        assert_eq!(client.call("get_note", json!({"id": "7"})).json(), json!({"method": "GET", "path": "/notes/7"}));
    }
}
