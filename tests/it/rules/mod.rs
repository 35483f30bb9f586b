//! Roles by risk, patterns in `[tools]`, and `[[rules]]`.

mod backends;
mod claims;
mod expressions;
mod loading;
mod one_of;
mod patterns;
mod seeing;
mod spellings;

use crate::access::{Issuer, api_key};
use crate::rig::*;

const FORGE: &str = include_str!("forge.yaml");
const OWN_PROJECTS: &str = r#"
[[rules]]
name = "own projects"
risk = ["write", "destructive"]
arguments = ["owner", "org"]
one_of = { claim = "teams" }
"#;

/// A site that serves `forge` to the holders of one issuer's tokens.
struct Scene {
    site: Site,
    issuer: Issuer,
    upstream: Upstream,
}

impl Scene {
    fn new(settings: &str) -> Self {
        let site = Site::new();
        let scene = Self { issuer: Issuer::start(&site), site, upstream: Upstream::start() };
        scene.site.write("forge.yaml", FORGE);
        scene.add_to_gateway("");
        scene.configure(settings);
        scene
    }

    /// The API exposes its writes, unless the settings say otherwise.
    fn configure(&self, settings: &str) {
        let expose = if settings.contains("expose") { "" } else { "expose = 'write'" };
        let config = format!("spec = 'forge.yaml'\nbase_url = '{}'\n{expose}\n{settings}", self.upstream.url());
        self.site.replace("forge.toml", config);
    }

    fn add_to_gateway(&self, more: &str) {
        let quota = "quotas = [{ per = 'caller', limit = 100000, window = '1m' }]";
        let config = format!("admin_listen = '127.0.0.1:0'\n{quota}\n{}{more}\n", self.issuer.block());
        self.site.replace("gateway.toml", config);
    }

    fn token(&self, mut claims: Value) -> String {
        claims["scope"] = "forge:read forge:write toolgate:read toolgate:write".into();
        self.issuer.token(claims)
    }

    fn caller(&self, gateway: &Gateway, claims: Value) -> Client {
        gateway.client("/mcp/forge").bearer(&self.token(claims))
    }

    /// What a command prints on both streams, which must end with `code`.
    #[track_caller]
    fn run(&self, arguments: &[&str], code: i32) -> String {
        let output = self.site.run(&[arguments, &["--config", "forge.toml"]].concat()).exited(code);
        output.stdout + &output.stderr
    }

    #[track_caller]
    fn assert_sent(&self, client: &Client, tool: &str, arguments: Value) {
        let before = self.upstream.requests().len();
        let shown = arguments.to_string();
        let result = client.call(tool, arguments);
        assert_eq!(self.upstream.requests().len(), before + 1, "{shown}: {}", result.0);
    }

    /// Returns the refusal's message.
    #[track_caller]
    fn assert_denied(&self, client: &Client, tool: &str, arguments: Value, rule: &str) -> String {
        let before = self.upstream.requests().len();
        let shown = arguments.to_string();
        let result = client.call(tool, arguments);
        assert_eq!(self.upstream.requests().len(), before, "{shown} was sent");
        let failure = result.failure("DENIED");
        assert_eq!(failure["rule"], rule);
        failure["message"].as_str().unwrap().to_owned()
    }
}

/// The message of the JSON-RPC error that a call gets.
#[track_caller]
fn protocol_error(client: &Client, tool: &str) -> String {
    let response = client.post(&client.message("tools/call", json!({"name": tool, "arguments": {}}))).json();
    response["error"]["message"].as_str().unwrap_or_else(|| panic!("{response}")).to_owned()
}
