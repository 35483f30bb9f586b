//! `init --from` for the config of an MCP client.

use super::*;

#[test]
fn each_server_gets_a_config_and_none_is_started_or_asked() {
    let server = Server::start();
    let site = Site::new();
    let client = json!({"mcpServers": {
        "My Notes": {
            "command": "/bin/sh",
            "args": [child(&site)[1], "--token", SECRET, "--root=${ROOT}", "Key:${OWN}"],
            "env": {"TOKEN": SECRET, "REGION": "eu", "PORT": 80, "OWN": "${env:THEIRS}"},
            "autoApprove": ["get_note"],
        },
        "files": {"type": "http", "url": server.url(), "headers": {"Authorization": format!("Bearer {SECRET}"), "X-Team": "a"}},
        "gateway": {"serverUrl": format!("{}?key={SECRET}", server.url())},
        "off": {"command": "server", "disabled": true},
        "odd": {"command": "server", "args": SECRET},
        "ours": {"command": "/usr/bin/toolgate", "args": ["serve"]},
    }});
    site.secret(SECRET).write("mcp.json", client.to_string());
    let output = site.run(&["init", "--from", "mcp.json"]).exited(0);
    assert_contains(
        output.stderr,
        &["`off`: it is disabled", "`odd`: its `args`", "`ours`: it is toolgate", "`autoApprove`"],
    );
    assert_contains(output.stdout, &["Set MY_NOTES_TOKEN_2 to", "Set THEIRS.", "init --update --config files.toml"]);
    assert_eq!(
        toml_of(&site, "my-notes.toml"),
        json!({"mcp": {
            "command": ["/bin/sh", "server.sh", "--token", {"env": "MY_NOTES_TOKEN"}, {"env": "MY_NOTES_ROOT_ARGUMENT"}, "Key:${OWN}"],
            "env": {"OWN": {"env": "THEIRS"}, "PORT": "80", "REGION": "eu", "TOKEN": {"env": "MY_NOTES_TOKEN_2"}},
        }})
    );
    assert_eq!(toml_of(&site, "gateway-server.toml"), json!({"mcp": {"url": {"env": "GATEWAY_SERVER_URL"}}}));
    site.assert_no_secret_in(
        &["files.toml", "my-notes.toml", "gateway-server.toml"].map(|file| site.read(file)).concat(),
    );
    assert!(server.upstream.requests().is_empty() && !site.path("starts").exists());

    site.env("FILES_TOKEN", SECRET).run(&["init", "--update", "--config", "files.toml"]).exited(0);
    let request = &server.upstream.requests()[0];
    assert_eq!(
        [request.header("authorization"), request.header("x-team")],
        [Some(&*format!("Bearer {SECRET}")), Some("a")]
    );

    let updated = site.read("files.toml");
    assert_contains(site.run(&["init", "--from", "mcp.json"]).exited(1).stderr, &["files.toml exists"]);
    assert_eq!(site.read("files.toml"), updated);
}

#[test]
fn a_config_of_vs_code_may_have_comments_inputs_and_folders() {
    let site = Site::new();
    let client = r#"{
      // These are asked for at the first start.
      "inputs": [{ "type": "promptString", "id": "api-key", "password": true }],
      "servers": {
        "search": { "type": "stdio", "command": "npx -y search", "cwd": "${workspaceFolder}/web",
                    "env": { "KEY": "${input:api-key}" }, /* no more */ },
        "wiki": { "type": "sse", "url": "https://wiki.test/sse", "headers": { "Authorization": "Bearer ${WIKI}" } },
      },
    }"#;
    site.write(".vscode/mcp.json", format!("\u{feff}{}", client.replace('\n', "\r\n")));
    let summary = site.run(&["init", "--from", ".vscode/mcp.json", "--out", "apis", "--json"]).exited(0).json();
    assert_eq!(summary["configs"][0]["variables"], json!(["SEARCH_API_KEY"]));
    let directory = site.directory().canonicalize().unwrap().join("web");
    assert_eq!(
        toml_of(&site, "apis/search.toml")["mcp"],
        json!({"command": ["npx", "-y", "search"], "cwd": directory, "env": {"KEY": {"env": "SEARCH_API_KEY"}}})
    );
    assert_eq!(toml_of(&site, "apis/wiki.toml")["auth"], json!({"type": "bearer", "token": {"env": "WIKI"}}));
}
