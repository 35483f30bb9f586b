//! `results.mask` on all that an MCP server says.

use base64::prelude::*;

use super::mock::Outcome;
use super::*;

const EMAIL: &str = "zelda@hyrule.example";

fn scene() -> Scene {
    let mut whois = tool("whois", json!({}));
    whois["outputSchema"] = json!({"type": "object", "properties": {"card": {"type": "integer"}}});
    let scene = Scene::new(MODERN, &[whois], "results.mask = ['email', 'card']");
    scene.site.secret("zelda").secret("41111111");
    scene
}

#[test]
fn every_part_of_a_result_is_masked_and_no_schema_is_promised() {
    let scene = scene();
    let person = json!({"card": 4_111_111_111_111_111_u64, "email": EMAIL});
    let link = json!({"type": "resource_link", "uri": format!("user://{EMAIL}/notes"), "name": EMAIL});
    let content = json!([{"type": "text", "text": format!("{person:#}")}, link]);
    scene.server.give(json!({"content": content, "structuredContent": person, "_meta": {EMAIL: EMAIL}}));
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    assert_eq!(listed(&client, "whois").get("outputSchema"), None);

    let result = client.call("whois", json!({}));
    let masked = json!({"card": "[masked]", "email": "[masked]"});
    assert_eq!(result.text(), format!("{masked:#}"));
    assert_eq!(result.0["structuredContent"], masked);
    assert_eq!(result.0["_meta"]["[masked]"], "[masked]");
    assert_eq!(result.0["content"][1]["uri"], "user://%5Bmasked%5D/notes");
}

#[test]
fn resources_prompts_completions_and_their_errors_are_masked() {
    let scene = scene();
    scene.server.state().prompts = vec![json!({"name": "greet"})];
    scene.server.state().resources =
        vec![json!({"uri": "file:///a", "name": EMAIL}), json!({"uri": format!("mailto:{EMAIL}"), "name": "b"})];
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    let listing = client.request("resources/list", json!({}));
    assert_eq!(listing["result"]["resources"], json!([{"uri": "file:///a", "name": "[masked]"}]));

    let read = || client.request("resources/read", json!({"uri": "file:///a"}));
    scene.server.give(json!({"contents": [{"uri": "file:///a", "blob": BASE64_STANDARD.encode(EMAIL)}]}));
    assert_eq!(read()["result"]["contents"][0]["blob"], BASE64_STANDARD.encode("[masked]"));

    scene
        .server
        .give(json!({"description": EMAIL, "messages": [{"role": "user", "content": text(EMAIL)["content"][0]}]}));
    let prompt = client.request("prompts/get", json!({"name": "greet"}));
    assert_eq!(prompt["result"]["messages"][0]["content"]["text"], "[masked]");

    scene.server.give(json!({"completion": {"values": [EMAIL]}}));
    let asked = json!({"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "to", "value": "z"}});
    assert_eq!(client.request("completion/complete", asked)["result"]["completion"]["values"], json!(["[masked]"]));

    scene.server.handle(|_| Outcome::Error(json!({"code": -32602, "message": format!("only for {EMAIL}")})));
    assert_eq!(read()["error"]["message"], "only for [masked]");
}

#[test]
fn progress_and_log_messages_are_masked() {
    let scene = scene();
    scene.server.handle(|request| {
        let token = &request["params"]["_meta"]["progressToken"];
        let progress = json!({"progressToken": token, "progress": 1, "message": format!("Mailing {EMAIL}")});
        let log = json!({"level": "error", "logger": EMAIL, "data": {"to": EMAIL}});
        let messages = [
            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}),
            json!({"jsonrpc": "2.0", "method": "notifications/message", "params": log}),
            json!({"jsonrpc": "2.0", "id": request["id"], "result": text("done")}),
        ];
        Outcome::Http(Reply::bytes(
            "text/event-stream",
            messages.map(|message| format!("data: {message}\n\n")).concat(),
        ))
    });
    let gateway = scene.site.serve();
    let client = gateway.client("/mcp/shop");
    let meta = json!({"progressToken": 1, "io.modelcontextprotocol/logLevel": "info"});
    let events: Vec<_> =
        client.stream(&client.message("tools/call", json!({"name": "whois", "_meta": meta}))).collect();
    assert_eq!(events[0]["params"]["message"], "Mailing [masked]");
    assert_eq!(events[1]["params"]["data"], json!({"to": "[masked]"}));
}

#[test]
fn a_question_is_masked_unless_its_answer_would_be_a_placeholder() {
    let scene = scene();
    let gateway = scene.site.serve();
    let ask = |field: Value| {
        let schema = json!({"type": "object", "properties": {"to": field}});
        let form = json!({"message": format!("Mail {EMAIL}?"), "requestedSchema": schema});
        let requests = json!({"q": {"method": "elicitation/create", "params": form}});
        scene.server.give(json!({"resultType": "input_required", "inputRequests": requests}));
        let capabilities = json!({"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
        gateway.client("/mcp/shop").request("tools/call", json!({"name": "whois", "_meta": capabilities}))
    };
    assert_contains(&ask(json!({"type": "string"}))["result"]["inputRequests"], &["Mail [masked]?"]);
    assert_contains(ask(json!({"type": "string", "enum": [EMAIL]})), &["a value that the operator masks"]);
}
