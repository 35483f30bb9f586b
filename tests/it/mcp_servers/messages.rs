//! The mistakes of a first config, and what is said of them.

use super::*;

#[test]
fn reads_without_a_spec_are_explained() {
    let scene = Scene::new(LEGACY, &[tool("note", json!({}))], "");
    scene.site.replace("shop.toml", scene.server.config("").replace("\"write\"", "\"read\""));
    let output = scene.site.run(&["validate", "--config", "shop.toml"]);
    assert_contains(&output.stderr, &["`readOnlyHint` is believed only in a reviewed listing", "init --update"]);
    assert!(!output.stderr.contains("set `expose"), "{}", output.stderr);
}

#[test]
fn one_mistake_gives_one_error_that_names_it() {
    let site = Site::new();
    site.write("shop.mcp.json", r#"{"tools": []}"#);
    for (config, cause) in [
        ("mcp = 'http://127.0.0.1:1/mcp'", "expected a table with a `url` or a `command`"),
        ("mcp.command = 'server --stdio'", "expected a list of the program and its arguments"),
        ("mcp.command = []", "it takes either `url` or `command`"),
        ("spec = 'shop.mcp.json'", "the config needs `mcp.url` or `mcp.command`"),
    ] {
        let stderr = site.write("shop.toml", config).run(&["validate", "--config", "shop.toml"]).exited(1).stderr;
        assert_contains(&stderr, &[cause]);
        assert_eq!(stderr.matches("error[").count(), 1, "{stderr}");
    }
}

#[test]
fn a_variable_that_is_written_as_for_a_shell_gets_a_warning() {
    let site = Site::new();
    site.write("shop.toml", "mcp = { command = ['server'], env = { API_TOKEN = '${API_TOKEN}' } }");
    let output = site.run(&["validate", "--config", "shop.toml"]).exited(0);
    assert_contains(output.stderr, &["gets `API_TOKEN` as it is written", r#"{ env = "NAME" }"#]);
}

#[test]
fn restore_says_that_the_listing_stays_the_servers() {
    let scene = Scene::new(LEGACY, &[tool("note", json!({}))], "");
    scene.site.serve().stop();
    let output = scene.site.run(&["revisions", "restore", "shop", "--dir", "."]).exited(0);
    assert_contains(output.stderr, &["the server's own listing is not restored"]);
}
