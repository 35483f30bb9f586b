//! `init --mcp`, and `init --update` for what it wrote.

use super::*;

#[test]
fn a_url_gives_a_config_that_serves_nothing_and_a_listing_in_order() {
    let server = Server::start();
    server.change(|listing| listing["tools"][0]["description"] = "Write\u{e0041}\u{202e} a file".into());
    let site = Site::new();
    let summary = site.run(&["init", "--mcp", &server.url(), "--json"]).exited(0).json();
    assert_eq!([&summary["out"], &summary["spec"]], ["disk.toml", "disk.mcp.json"]);
    assert_contains(site.read("disk.toml"), &["read-file (read)", "wipe (destructive", "resources and prompts"]);
    assert!(tool_names(&site, "disk.toml").is_empty());

    let text = site.read("disk.mcp.json");
    assert_contains(&text, &["{\n      \"name\": \"read-file\",\n      \"description\"", r"Write\udb40\udc41\u202e a"]);
    assert!(text.find("read-file") < text.find("wipe") && text.find("wipe") < text.find("write-file"));
    let checked = site.run(&["validate", "--json"]).exited(0).stdout;
    assert!(!checked.contains("MCP-001"), "{checked}");
}

#[test]
fn a_token_and_a_key_in_the_url_are_sent_and_written_nowhere() {
    let server = Server::start();
    let site = Site::new();
    site.secret_env("MY_TOKEN", SECRET).secret("k3y0123456789");
    server.change(|listing| listing["instructions"] = format!("You are {SECRET} at k3y0123456789.").into());
    let url = format!("{}/k3y0123456789", server.url());
    let flags = ["--name", "files", "--token-env", "MY_TOKEN", "--token-header", "X-Key", "--enable", "write_file"];
    let output = site.run(&[&["init", "--mcp", &url], &flags[..]].concat()).exited(0);
    assert_contains(output.stdout, &["Set FILES_URL to", "Set MY_TOKEN."]);
    let request = &server.upstream.requests()[0];
    assert_eq!((request.path(), request.header("x-key")), ("/mcp/k3y0123456789", Some(SECRET)));
    site.assert_no_secret_in(&(site.read("files.toml") + &site.read("files.mcp.json")));
    site.env("FILES_URL", &url);
    assert_eq!(tool_names(&site, "files.toml"), ["write_file"]);
}

#[test]
fn a_command_gets_its_secrets_and_the_config_only_references() {
    let site = Site::new();
    let [shell, script] = child(&site);
    site.secret_env("TOKEN", SECRET).secret("opensesame");
    let flags =
        ["init", "--mcp", "--out", "sub/jots.toml", "--env", "TOKEN", "--env", "REGION=eu", "--enable-read-only"];
    let command = ["--", &shell, &script, "-h", "--password", "opensesame", "--api-key=opensesame"];
    site.run(&[&flags[..], &command].concat()).exited(0);
    assert_eq!(site.read("starts"), format!("-h --password opensesame --api-key=opensesame {SECRET}\n"));
    assert_eq!(
        toml_of(&site, "sub/jots.toml")["mcp"],
        json!({
            "command": [shell, script, "-h", "--password", {"env": "JOTS_PASSWORD"}, {"env": "JOTS_API_KEY_ARGUMENT"}],
            "cwd": "..",
            "env": {"REGION": "eu", "TOKEN": {"env": "TOKEN"}},
        })
    );
    assert_eq!(tool_names(&site, "sub/jots.toml"), ["get_note", "list_notes"]);
}

#[test]
fn a_failure_writes_nothing_and_no_file_is_replaced_without_force() {
    let server = Server::start();
    let site = Site::new();
    let url = server.url();
    let init = |flags: &[&str]| site.run(&[&["init", "--name", "files", "--mcp"], flags].concat());
    assert_contains(
        init(&["--out", "new/files.toml", "--", "/bin/sh", "-c", "echo oh no >&2"]).exited(1).stderr,
        &["listing"],
    );
    assert_contains(init(&[&url, "--enable", "read_fil"]).exited(1).stderr, &["did you mean `read_file`"]);
    for wrong in [&[][..], &["npx"], &[&url, "--", "npx"], &[&url, "--env", "HOME"], &["--env", "UNSET", "--", "npx"]] {
        init(wrong).exited(2);
    }
    assert_eq!(std::fs::read_dir(site.directory()).unwrap().count(), 0);

    site.write("files.mcp.json", "mine");
    assert_contains(init(&[&url]).exited(1).stderr, &["files.mcp.json exists"]);
    std::fs::create_dir(site.path("files.toml")).unwrap();
    assert_contains(init(&[&url, "--force"]).exited(1).stderr, &["cannot write files.toml"]);
    assert_eq!(site.read("files.mcp.json"), "mine");
    std::fs::remove_dir(site.path("files.toml")).unwrap();
    init(&[&url, "--force"]).exited(0);
    assert_contains(site.read("files.mcp.json"), &["read-file"]);
}

#[test]
fn an_update_serves_a_changed_tool_again_and_keeps_the_edits() {
    let server = Server::start();
    let site = server.reviewed();
    let edited = site.read("files.toml").replace("enabled = true\n", "enabled = true # mine\nroles = ['staff']\n");
    site.write("files.toml", &edited);
    let listing = site.read("files.mcp.json");
    assert_contains(site.run(&["init", "--update"]).exited(0).stdout, &["lists what files.mcp.json has"]);
    assert_eq!([site.read("files.toml"), site.read("files.mcp.json")], [edited, listing]);

    server.change(|listing| {
        listing["tools"][1]["description"] = "Read any file".into();
        listing["tools"][2] = tool("stat", "Describe a file", json!({"readOnlyHint": true}));
    });
    assert!(tool_names(&site, "files.toml").is_empty());
    assert_contains(
        site.run(&["init", "--update"]).exited(0).stdout,
        &[
            "tool read-file: its description changed",
            "+ Read any file",
            "tool stat: it is new",
            "tool wipe: the server no",
        ],
    );
    assert_eq!(tool_names(&site, "files.toml"), ["read_file"]);
    assert_contains(site.read("files.toml"), &["# mine\nroles", "# [tools.wipe]", "[tools.stat]\nenabled = false"]);
}

#[test]
fn an_update_starts_the_command_and_writes_a_listing_that_is_missing() {
    let site = Site::new();
    site.write("jots.toml", format!("# Ours\n[mcp]\ncommand = {:?}\n", child(&site)));
    site.run(&["init", "--update"]).exited(0);
    let config = toml_of(&site, "jots.toml");
    assert_eq!(config["spec"], "jots.mcp.json");
    assert_eq!(config["tools"]["create_note"], json!({"enabled": false}));

    let listing = site.read("jots.mcp.json");
    site.remove("jots.mcp.json").run(&["init", "--update"]).exited(0);
    assert_eq!(site.read("jots.mcp.json"), listing);
    site.write("jots.mcp.json", NOTES);
    assert_contains(site.run(&["init", "--update"]).exited(1).stderr, &["jots.mcp.json is left as it is"]);
    assert_eq!(site.read("jots.mcp.json"), NOTES);
}

#[test]
fn an_update_is_refused_without_a_credential() {
    let server = Server::start();
    let site = server.reviewed();
    let config = site.read("files.toml");
    let listing = site.read("files.mcp.json");
    server.change(|listing| listing["tools"] = json!([]));
    let exchange = format!("type = 'token_exchange'\ntoken_url = '{}'\nclient_id = 'a'", server.url());
    for (auth, why) in [("type = 'bearer'\ntoken.env = 'UNSET'", "UNSET is not set"), (&exchange, "has no credential")]
    {
        site.write("files.toml", format!("{config}[auth]\n{auth}\n"));
        assert_contains(site.run(&["init", "--update"]).exited(1).stderr, &[why]);
        assert_eq!(site.read("files.mcp.json"), listing);
    }
}
