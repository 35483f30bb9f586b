//! Rules on the tools of GraphQL APIs and MCP servers.

use super::*;
use crate::mcp_servers::mock::{MockServer, tool};

const SCHEMA: &str = "
interface Node { id: ID! }
type Repo implements Node { id: ID!, name: String }
type Label implements Node { id: ID!, text: String }
input IssueInput { owner: String!, hours: Float }
type Query { repo(owner: String!): Repo, label(id: ID!): Label, node(id: ID!): Node }
type Mutation { createIssue(input: IssueInput!): Label, createLabel(text: String): Label }
";
const LIMITS: &str = "
[[rules]]
name = 'web only'
tools = ['query_repo', 'mutation_*']
arguments = ['owner']
one_of = ['web']
[[rules]]
name = 'a day'
tools = ['mutation_create_issue']
require = 'args.input.hours <= 8'
";

#[test]
fn a_rule_judges_graphql_variables_and_the_fields_of_input_objects() {
    let scene = Scene::new("");
    scene.site.write("forge.graphql", SCHEMA);
    let config = format!("spec = 'forge.graphql'\nbase_url = '{}'\nexpose = 'write'\n{LIMITS}", scene.upstream.url());
    scene.site.replace("forge.toml", config);
    let gateway = scene.site.serve();
    let caller = scene.caller(&gateway, json!({}));
    assert_eq!(caller.names(), ["mutation_create_issue", "query_label", "query_node", "query_repo"]);
    scene.assert_sent(&caller, "query_repo", json!({"owner": "web"}));
    scene.assert_denied(&caller, "query_repo", json!({"owner": "legal"}), "web only");
    let create = "mutation_create_issue";
    scene.assert_sent(&caller, create, json!({"input": r#"{"owner": "web", "hours": "8"}"#}));
    scene.assert_denied(&caller, create, json!({"input": {"owner": "legal", "hours": 1}}), "web only");
    scene.assert_denied(&caller, create, json!({"input": {"owner": "web", "hours": 9}}), "a day");

    // A lookup by id must not do the work of the query that the rule covers.
    scene.assert_sent(&caller, "query_node", json!({"id": "1"}));
    let query = scene.upstream.last_request().json()["query"].to_string();
    assert!(query.contains("on Label") && !query.contains("on Repo"), "{query}");
}

#[test]
fn a_rule_judges_the_tools_of_an_mcp_server_and_keeps_its_resources_back() {
    let mut open = tool("add-item", json!({"owner": {"type": "string"}, "count": {"type": "integer"}}));
    open["inputSchema"]["additionalProperties"] = true.into();
    let of_org = tool("add-team", json!({"org": {"type": "string"}, "count": {"type": "integer"}}));
    let server = MockServer::start(MODERN, &[open, of_org, tool("add-note", json!({}))]);
    let rule = "[[rules]]\nname = 'few'\ntools = ['add-*']\narguments = ['owner', 'org']\none_of = ['web']\nrequire = 'args.count < 5'";
    let site = Site::new();
    site.write("shop.toml", server.config(rule));
    let gateway = site.serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(client.names(), ["add_item", "add_team"]);
    for arguments in [
        json!({"owner": "legal", "count": 1}),
        json!({"owner": "web", "count": "5"}),
        json!({"owner": "web", "count": 1, "org": "legal"}),
    ] {
        client.call("add-item", arguments).failure("DENIED");
    }
    assert!(!client.call("add_item", json!({"owner": "web", "count": "4"})).is_error());
    assert_eq!(server.last_handled().json()["params"]["arguments"], json!({"owner": "web", "count": 4}));
    let read = client.post(&client.message("resources/read", json!({"uri": "file:///a"}))).json();
    assert!(read.get("error").is_some(), "{read}");
}

#[test]
fn a_server_that_renames_a_tool_does_not_shed_its_rule() {
    let owner = json!({"owner": {"type": "string"}});
    let server = MockServer::start(MODERN, &[tool("add-item", owner.clone())]);
    let rule =
        "refresh = '100ms'\n[[rules]]\nname = 'web'\ntools = ['add_item']\narguments = ['owner']\none_of = ['web']";
    let site = Site::new();
    site.write("shop.toml", server.config(rule));
    let gateway = site.serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(client.names(), ["add_item"]);
    server.state().tools = vec![tool("item-add", owner)];
    gateway.wait_for_log(&["RUL-002", "ERROR"]);
    assert_eq!(client.names(), ["add_item"]);
}
