//! Approval by a second person, and a person's confirmation on the revisions that ask on a stream.

mod approvers;
mod asking_on_streams;
mod calls;
mod changes;
mod command;
mod previews;
mod settings;
mod webhook;

use std::collections::HashMap;

use http::Method;

use crate::access::{Issuer, api_key};
use crate::manage::description::assert_fits;
use crate::rig::*;

const SPEC: &str = r#"openapi: 3.1.0
info: { title: Shop, version: "1" }
paths:
  /orders/{id}/refunds:
    parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
    post:
      operationId: createRefund
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: { amount: { type: integer }, note: { type: string }, extra: { type: object } }
      responses: { "200": { description: The refund } }
  /receipts:
    post:
      operationId: createReceipt
      requestBody:
        content:
          multipart/form-data:
            schema: { type: object, properties: { payee: { type: string }, scan: { type: string, format: binary } } }
      responses: { "200": { description: The receipt } }
"#;
const ENABLED: &str = "tools.create_refund = { enabled = true, risk = 'write' }\ntools.create_receipt.enabled = true\n";
const RULE: &str = "[[rules]]\nname = 'refunds'\ntools = ['create_*']\notherwise = 'approve'\napprovers = ['finance']
message = 'Refunds need finance.'\n";
/// This denies the refunds that the tests ask for, and leaves the tool listed.
const FREEZE: &str = "[[rules]]\nname = 'freeze'\ntools = ['create_refund']\nrequire = 'args.id != \"7\"'\n";
const SCOPES: &str = "shop:read shop:write toolgate:read toolgate:write";
const REQUIRED: &str = "APPROVAL_REQUIRED";

/// A gateway whose shop holds every write back, and the people who use it.
struct Office {
    site: Site,
    upstream: Upstream,
    issuer: Issuer,
    gateway: Gateway,
    keys: HashMap<&'static str, String>,
}

impl Office {
    fn open() -> Self {
        Self::with("", &format!("{ENABLED}{RULE}"), |_| ())
    }

    fn with(gateway_settings: &str, api_settings: &str, prepare: impl FnOnce(&Site)) -> Self {
        let site = Site::new();
        let upstream = Upstream::start();
        let issuer = Issuer::start(&site);
        let people = [
            ("ann", "org = 'acme'\nowner = 'ann'"),
            ("anns-other", "org = 'acme'\nowner = 'ann'\nroles = ['finance']"),
            ("fay", "org = 'acme'\nroles = ['finance']"),
            ("leo", "org = 'acme'\nroles = ['legal']"),
            ("admin", "org = 'acme'\nroles = ['admin']"),
            ("rival", "org = 'globex'\nroles = ['finance']"),
            ("loner", "roles = ['finance']"),
        ];
        let mut config = format!("admin_listen = '127.0.0.1:0'\n{gateway_settings}\n{}", issuer.block());
        let scopes = json!(SCOPES.split(' ').collect::<Vec<_>>());
        let mut keys = HashMap::new();
        for (id, settings) in people {
            let (key, block) = api_key(&site, id, &format!("{settings}\nscopes = {scopes}"));
            config += &block;
            keys.insert(id, key);
        }
        site.write("gateway.toml", config).pair("shop", SPEC, &upstream, api_settings);
        prepare(&site);
        Self { gateway: site.serve(), site, upstream, issuer, keys }
    }

    /// `who` is the id of a key, or else a token.
    fn credential<'a>(&'a self, who: &'a str) -> &'a str {
        self.keys.get(who).map_or(who, String::as_str)
    }

    fn token(&self, mut claims: Value) -> String {
        claims["scope"] = SCOPES.into();
        self.issuer.token(claims)
    }

    fn client(&self, who: &str) -> Client {
        self.gateway.client("/mcp/shop").bearer(self.credential(who))
    }

    fn refund(&self, who: &str, amount: u32) -> ToolResult {
        self.client(who).call("create_refund", json!({"id": "7", "body": {"amount": amount}}))
    }

    /// Asks for a refund, and returns the id of its approval.
    #[track_caller]
    fn request(&self, who: &str, amount: u32) -> String {
        id_in(&self.refund(who, amount))
    }

    /// Asks for a refund whose body is spelled exactly so, and returns the id of its approval.
    #[track_caller]
    fn request_with_text(&self, body: &str) -> String {
        let ann = self.client("ann").session("2025-11-25");
        let message = ann.call_message("create_refund", json!({"id": "7", "body": "BODY"}));
        id_in(&ToolResult::of(ann.send(Method::POST, message.to_string().replace("\"BODY\"", body)).json()))
    }

    fn admin(&self, who: &str, path: &str) -> Client {
        self.gateway.admin(&format!("/api/approvals{path}")).bearer(self.credential(who))
    }

    /// Approves as `curl -X POST` would, with no body and no media type.
    #[track_caller]
    fn approve(&self, who: &str, id: &str) -> Response {
        let response = self.admin(who, &format!("/{id}/approve")).without("content-type").send(Method::POST, "");
        assert_fits("approvals_approve", response.status, &response.json());
        response
    }

    fn reject(&self, who: &str, id: &str, reason: &str) -> Response {
        self.admin(who, &format!("/{id}/reject")).send(Method::POST, json!({"reason": reason}).to_string())
    }

    fn show(&self, who: &str, id: &str) -> Value {
        self.admin(who, &format!("/{id}")).get().json()
    }

    #[track_caller]
    fn listed(&self, who: &str) -> Vec<String> {
        let page = self.admin(who, "").get().json();
        page["approvals"].as_array().unwrap().iter().map(|approval| approval["id"].as_str().unwrap().into()).collect()
    }

    /// Changes the shop's config, and waits until that is served.
    fn reconfigure(&self, upstream: &Upstream, api_settings: &str) {
        let revision =
            || self.gateway.admin("/api/apis/shop").bearer(&self.keys["admin"]).get().json()["revision"].take();
        let before = revision();
        let config = format!("spec = 'shop.yaml'\nbase_url = '{}'\nexpose = 'write'\n{api_settings}", upstream.url());
        self.site.replace("shop.toml", config);
        wait_until("the new config", || revision() != before);
    }
}

#[track_caller]
fn id_in(result: &ToolResult) -> String {
    result.failure(REQUIRED)["approval"].as_str().unwrap().into()
}
