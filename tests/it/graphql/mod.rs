//! GraphQL APIs as pairs. Every document that reaches a [`Shop`] is validated against its schema.

mod arguments;
mod barred;
mod filters;
mod groups;
mod results;
mod rules;
mod selection;
mod sources;

use apollo_compiler::{ExecutableDocument, Schema};

use crate::rig::*;

const SHOP: &str = include_str!("shop.graphql");

struct Shop {
    upstream: Upstream,
    client: Client,
    _gateway: Gateway,
}

fn site(upstream: &Upstream, settings: &str) -> Site {
    let site = Site::new();
    let config =
        format!("spec = 'shop.graphql'\nbase_url = '{}/graphql/'\nexpose = 'write'\n{settings}", upstream.url());
    site.write("shop.graphql", SHOP).write("shop.toml", config);
    site
}

/// What `validate` says of the shop, which must end with `code`.
#[track_caller]
fn findings(site: &Site, code: i32) -> String {
    let output = site.run(&["validate", "--dir", site.directory().to_str().unwrap()]).exited(code);
    output.stdout + &output.stderr
}

impl Shop {
    fn open(settings: &str) -> Self {
        Self::with_files(settings, &[])
    }

    fn with_files(settings: &str, files: &[(&str, &str)]) -> Self {
        let upstream = Upstream::replying(Reply::json(json!({"data": {}})));
        let site = site(&upstream, settings);
        files.iter().for_each(|(name, content)| _ = site.write(name, content));
        let gateway = site.serve();
        Self { upstream, client: gateway.client("/mcp/shop"), _gateway: gateway }
    }

    /// The body of the request that the call makes.
    #[track_caller]
    fn sent(&self, tool: &str, arguments: Value) -> Value {
        let before = self.upstream.requests().len();
        let result = self.client.call(tool, arguments);
        assert_eq!(self.upstream.requests().len(), before + 1, "{}", result.0);
        let body = self.upstream.last_request().json();
        let schema = Schema::parse(SHOP, "shop").unwrap();
        let schema = apollo_compiler::validation::Valid::assume_valid(schema);
        ExecutableDocument::parse_and_validate(&schema, body["query"].as_str().unwrap(), "sent").unwrap();
        body
    }

    #[track_caller]
    fn query(&self, tool: &str, arguments: Value) -> String {
        self.sent(tool, arguments)["query"].as_str().unwrap().into()
    }

    /// The issues with a call that sends nothing.
    #[track_caller]
    fn refused(&self, tool: &str, arguments: Value) -> Value {
        let before = self.upstream.requests().len();
        let failure = self.client.call(tool, arguments).failure("INVALID_ARGUMENTS");
        assert_eq!(self.upstream.requests().len(), before);
        failure["issues"].clone()
    }

    fn answered(&self, response: &Value, tool: &str, arguments: Value) -> ToolResult {
        self.upstream.reply(Reply::json(response));
        self.client.call(tool, arguments)
    }
}
