//! Literals in `mcp` that may be secrets. The rig fails a test as soon as one shows in an output.

use super::*;

#[test]
fn print_config_masks_the_literals_that_serve_accepts() {
    let site = Site::new();
    site.secret(SECRET).write("url.toml", format!("mcp.url = 'http://127.0.0.1:1/{SECRET}/mcp'")).write(
        "files.toml",
        format!(
            "[mcp]\ncommand = ['server', '--token', '{SECRET}', '--key={SECRET}', 'postgres://me:{SECRET}@db', '-v']\n\
             env = {{ TOKEN = '{SECRET}', DB_PASS = '{SECRET}', REGION = 'eu' }}"
        ),
    );
    site.run(&["validate", "--config", "files.toml"]).exited(0);
    let mcp = &site.run(&["print-config", "--dir", ".", "--json"]).exited(0).json()["apis"]["files"]["mcp"];
    assert_eq!(mcp["command"], json!(["server", "--token", "redacted", "--key=redacted", "redacted", "-v"]));
    assert_eq!(mcp["env"], json!({"DB_PASS": "redacted", "REGION": "eu", "TOKEN": "redacted"}));
}

#[test]
fn a_finding_quotes_no_part_of_a_command() {
    let site = Site::new();
    site.secret(SECRET);
    for config in [
        "mcp = { command = ['server', '-p', 'SECRET'], sesions = 'call' }",
        "mcp.command = 'server -p SECRET'",
        "[mcp]\ncommand = [\n  'server', '-p',\n  'SECRET', { env = 'UNSET' },\n]",
        "mcp = { command = [\n  'server', ']', '-p',\n  'SECRET' 'more'\n] }",
        "[mcp]\ncommand = ['server']\nargs = ['-p', 'SECRET']",
        "[mcp]\ncommand = ['server']\n[mcp.env]\nPIN = SECRET",
        "command = ['server', '-p', 'SECRET']",
    ] {
        site.write("files.toml", config.replace("SECRET", SECRET));
        assert_contains(site.run(&["validate", "--config", "files.toml"]).exited(1).stderr, &["files.toml:"]);
        site.run(&["validate", "--config", "files.toml", "--json"]).exited(1);
    }
}

#[test]
fn a_revision_keeps_no_secret_and_is_restored_without_a_start() {
    let site = Site::new();
    let [shell, script] = child(&site);
    let config = format!(
        "expose = 'write'\n[mcp]\ncommand = ['{shell}', '{script}', '--token', '{SECRET}']\nenv.TOKEN = '{SECRET}'\n"
    );
    site.secret(SECRET).write("jots.toml", &config).serve().stop();
    site.remove("starts");
    assert_contains(
        site.run(&["revisions", "show", "jots", "--dir", "."]).exited(0).stdout,
        &["'--token', \"[withheld]\""],
    );
    assert_contains(
        site.run(&["revisions", "diff", "jots", "--dir", "."]).exited(0).stdout,
        &["create_note: it is new"],
    );

    site.write("jots.toml", config.replace("'write'", "'none'"));
    let remarks = site.run(&["revisions", "restore", "jots", "--dir", "."]).exited(0).stderr;
    assert!(!remarks.contains("warning"), "{remarks}");
    assert_eq!(site.read("jots.toml"), config);
    assert!(!site.path("starts").exists());
}
