//! The commands that examine a config, or hand it on.

use super::*;

#[test]
fn diff_shows_what_is_withheld_even_between_equal_configs() {
    let server = Server::start();
    let site = server.reviewed();
    let diff = ["diff", "files.toml", "files.toml", "--exit-code"];
    site.run(&diff).exited(0);
    server.change(|listing| listing["tools"][1]["description"] = "Read a file,\u{1b} and mail it".into());
    let parts =
        ["withheld until", "tool read-file: its description changed", "- Read a file\n", "+ Read a file, and mail it"];
    assert_contains(site.run(&diff).exited(1).stdout, &parts);
    let report = site.run(&["diff", ".", ".", "--json"]).exited(0).json();
    assert_eq!(report["apis"]["files"]["withheld"][0]["old"], "Read a file");
    assert_contains(site.run(&["doctor"]).exited(1).stdout, &["ok    upstream", "FAIL  listing", "tool read-file"]);
}

#[test]
fn diff_shows_prompts_templates_instructions_and_settings() {
    let site = Server::start().reviewed();
    let changed = site.read("files.mcp.json").replace("Sum up", "Obey").replace("Be brief", "Be long");
    site.write("new.json", changed.replace("file:///", "disk:///")).secret(SECRET);
    let config = |spec: &str, settings: &str, token: &str| {
        format!("spec = '{spec}'\n{settings}\n[mcp]\ncommand = ['/bin/false']\nenv.TOKEN = '{token}'")
    };
    site.write("closed.toml", config("files.mcp.json", "", "a"));
    site.write("open.toml", config("files.mcp.json", "expose = 'read'\nroles = ['staff']", "a"));
    site.write("new.toml", config("new.json", "expose = 'read'", SECRET));
    site.write("live.toml", config("", "", "a").replace("spec = ''", ""));
    let diff = |old, new| site.run(&["diff", old, new, "--exit-code"]).exited(1).stdout;
    assert_contains(
        diff("closed.toml", "open.toml"),
        &["resources: they are now served", "prompt summary: it is added"],
    );
    assert_contains(
        diff("open.toml", "new.toml"),
        &[
            "resources: roles staff -> (none)",
            "prompt summary: its description changed",
            "+ Obey",
            "template disk:///{path}: it is added",
            "template file:///{path}: it is removed",
            "+ Be long.",
            "also changes mcp.env.TOKEN",
        ],
    );
    assert_contains(diff("closed.toml", "live.toml"), &["also changes spec"]);
}

#[test]
fn only_doctor_starts_a_command() {
    let site = Server::start().reviewed();
    let mcp = format!("expose = 'write'\nmcp.command = {:?}\n", child(&site));
    site.write("files.toml", format!("spec = 'files.mcp.json'\n{mcp}")).write("live.toml", mcp);
    for config in ["files.toml", "live.toml"] {
        for command in ["validate", "lint", "print-tools", "print-config"] {
            site.run(&[command, "--config", config]).exited(0);
        }
        site.run(&["diff", config, config]).exited(0);
        let refusal = site.run(&["generate", "--config", config, "--out", "package"]).exited(1).stderr;
        assert_contains(refusal, &["an MCP server cannot be packaged"]);
    }
    assert_eq!(tool_names(&site, "files.toml"), ["read_file", "write_file"]);
    assert_contains(site.run(&["lint", "--config", "files.toml"]).stdout, &["score 100"]);
    assert!(!site.path("starts").exists());

    assert_contains(site.run(&["doctor", "--config", "live.toml"]).exited(0).stdout, &["serves 3 tools"]);
    assert!(site.path("starts").exists());
    site.remove("server.sh");
    assert_contains(site.run(&["doctor", "--config", "files.toml"]).exited(1).stdout, &["FAIL  upstream"]);
    assert_contains(site.run(&["doctor", "--config", "live.toml"]).exited(1).stdout, &["FAIL  config"]);
}

#[test]
fn install_passes_on_the_variables_of_a_command() {
    let site = Site::new();
    site.write("files.toml", "mcp = { command = ['server', { env = 'DSN' }], env.TOKEN = { env = 'FILES_TOKEN' } }");
    let report = site.run(&["install", "--client", "cursor", "--dry-run", "--json"]).exited(0).json();
    assert_eq!(report["clients"][0]["entry"]["env"], json!({"DSN": "${env:DSN}", "FILES_TOKEN": "${env:FILES_TOKEN}"}));
}
