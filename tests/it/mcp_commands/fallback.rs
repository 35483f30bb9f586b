//! A last good revision that has a command.

use super::*;

#[test]
fn a_stored_revision_starts_only_the_command_that_the_file_still_names() {
    let site = Site::new();
    let [shell, script] = child(&site);
    let config = format!("expose = 'write'\nmcp.command = ['{shell}', '{script}']\nmcp.env.REGION = 'eu'\n");
    site.write("jots.toml", &config).serve().stop();
    site.remove("starts");

    let misspelt = format!("{config}timeot = '1s'\n");
    for broken in [
        "mcp.url = 'http://127.0.0.1:1/mcp".to_owned(),
        "mcp.url = 'http://127.0.0.1:1/mcp'\ntimeot = '1s'".to_owned(),
        misspelt.replace("server.sh'", "server.sh', '--safe'"),
        misspelt.replace("'eu'", "'us'"),
        format!("{misspelt}mcp.cwd = 'inner'"),
    ] {
        let gateway = site.write("jots.toml", &broken).serve();
        gateway.wait_for_log(&["cannot stand in", "does not name the same command"]);
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_notes"}});
        assert_eq!(gateway.client("/mcp/jots").post(&call).status, 503, "{broken}");
        // A file that names a command of its own may start that one.
        if !broken.contains("mcp.command") {
            assert!(!site.path("starts").exists(), "{broken}");
        }
    }

    let gateway = site.write("jots.toml", misspelt).serve();
    assert_eq!(gateway.client("/mcp/jots").names(), NOTES_TOOLS);
}
