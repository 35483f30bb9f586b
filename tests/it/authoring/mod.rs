//! The commands with which an author drafts, judges and tries a config.

mod call;
mod convert;
mod diff;
mod init;
mod lint;
mod printing;

use crate::rig::*;

/// Two plain reads, a sensitive one, a destructive one, a write and a deletion.
const ORDERS: &str = r#"openapi: 3.1.0
info: { title: Order Service API, version: "1" }
servers: [{ url: "http://127.0.0.1:9/v1" }]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: List the orders of a tenant
      parameters:
        - { name: tenant, in: query, schema: { type: string } }
        - { name: status, in: query, schema: { type: string, enum: [open, paid] } }
    post:
      operationId: createOrder
      summary: Place an order
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: '#/components/schemas/Order' } } }
  /orders/{orderId}:
    parameters: [{ name: orderId, in: path, required: true, description: Its number, schema: { type: string } }]
    get: { operationId: getOrder, summary: Get an order }
    delete: { operationId: deleteOrder, summary: Delete an order }
  /tokens:
    get: { operationId: listTokens, summary: List tokens }
  /cache:
    get: { operationId: purgeCache, summary: Empty the cache }
components:
  schemas:
    Order:
      type: object
      properties:
        note: { type: string, maxLength: 100 }
        parent: { $ref: '#/components/schemas/Order' }
        lines: { type: array, items: { type: object, properties: { sku: { type: string }, count: { type: number } } } }
"#;

/// Runs a command whose words hold no spaces.
#[track_caller]
fn run(site: &Site, line: &str) -> Output {
    site.run(&Vec::from_iter(line.split(' ')))
}

fn with_spec(spec: &str) -> Site {
    let site = Site::new();
    site.write("orders.yaml", spec);
    site
}

/// `orders.toml`, as JSON.
fn config(site: &Site) -> Value {
    json!(site.read("orders.toml").parse::<toml::Table>().unwrap())
}

#[track_caller]
fn tool_names(site: &Site, flags: &str) -> Vec<String> {
    names_in(run(site, format!("print-tools {flags}").trim()).exited(0).json()["tools"].as_array().unwrap())
}
