//! What the agent sees: compact mode, confirmation, and results that fit.

mod bindings;
mod compact;
mod confirmation;
mod credentials;
mod guides;
mod masking;
mod names;
mod paging;
mod redaction;
mod removal;
mod replies;
mod results;

use aws_lc_rs::digest::{SHA256, digest};

use crate::rig::*;

const SHOP: &str = r##"openapi: 3.1.0
info: { title: Shop, version: "1" }
paths:
  /orders:
    get: { operationId: listOrders, summary: List orders, responses: { "200": { description: Done } } }
    post:
      operationId: createOrder
      summary: Create an order
      description: <p>Places it <b>at once</b>.</p>
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Order" } } }
      responses:
        "201":
          description: Done
          content: { application/json: { schema: { type: object, properties: { total: { type: number } } } } }
  /orders/{id}:
    delete:
      operationId: deleteOrder
      summary: Delete an order
      parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
      responses: { "204": { description: Done } }
  /payroll:
    get: { operationId: listPayroll, summary: List salaries, responses: { "200": { description: Done } } }
components:
  schemas:
    Order:
      type: object
      required: [speed, note, address]
      properties:
        speed: { type: string, enum: [slow, fast] }
        note: { anyOf: [{ type: string }, { type: string, enum: [""] }] }
        address: { type: object, required: [postcode], properties: { postcode: { type: string } } }
"##;

fn shop(upstream: &Upstream, settings: &str) -> Site {
    let site = Site::new();
    site.pair("shop", SHOP, upstream, &format!("tools.delete_order.enabled = true\n{settings}"));
    site
}

/// Gives each id the key `ak_<id>`, with these scopes.
fn admit(site: &Site, keys: &[(&str, &[&str])]) {
    let entry = |(id, scopes): &(&str, &[&str])| {
        let hash = digest(&SHA256, format!("ak_{id}").as_bytes());
        let hex = hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat();
        format!("[[access.keys]]\nid = \"{id}\"\nsha256 = \"{hex}\"\nscopes = {scopes:?}\n")
    };
    site.write("gateway.toml", keys.iter().map(entry).collect::<String>());
}

/// The arguments that a result gives for the next call.
fn next_call(result: &ToolResult) -> Option<Value> {
    Some(serde_json::from_str(result.notes().split_once("with these arguments: ")?.1).unwrap())
}

/// Every result, from this call to the one that names no next call.
fn follow(client: &Client, tool: &str, arguments: Value) -> Vec<ToolResult> {
    let first = client.call(tool, arguments);
    let results: Vec<_> =
        std::iter::successors(Some(first), |last| Some(client.call(tool, next_call(last)?))).take(500).collect();
    assert!(results.len() < 500, "the calls go on for ever: {:?}", results.last());
    results
}
