//! A site's HOME is the directory above its configs.

use super::run;
use crate::rig::*;

const URL: &str = "https://mcp.example.com/mcp/orders";
const CLAUDE: &str = "../.claude.json";
const CODEX: &str = "../.codex/config.toml";
const CURSOR: &str = "../.cursor/mcp.json";
const GEMINI: &str = "../.gemini/settings.json";

fn of_application(file: &str) -> String {
    format!("../{}/{file}", if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" })
}

fn json_at(site: &Site, file: &str) -> Value {
    serde_json::from_str(&site.read(file)).unwrap()
}

#[test]
fn each_client_gets_a_remote_entry_in_its_own_format_that_only_refers_to_the_key() {
    let (site, vscode) = (Site::new(), of_application("Code/User/mcp.json"));
    let desktop = of_application("Claude/claude_desktop_config.json");
    site.secret_env("ORDERS_KEY", "ak_never-to-be-copied");
    for file in [CLAUDE, CODEX, CURSOR, GEMINI, &vscode, &desktop] {
        site.write(file, "");
    }
    let shown = run(&site, &format!("install --all --url {URL} --key-env ORDERS_KEY")).exited(0);
    assert_contains(shown.stdout, &["cursor: added `orders`", "claude-desktop: skipped"]);
    let (plain, prefixed) =
        (json!({"Authorization": "Bearer ${ORDERS_KEY}"}), json!({"Authorization": "Bearer ${env:ORDERS_KEY}"}));
    assert_eq!(
        json_at(&site, CLAUDE),
        json!({"mcpServers": {"orders": {"type": "http", "url": URL, "headers": plain}}})
    );
    assert_eq!(json_at(&site, CURSOR), json!({"mcpServers": {"orders": {"url": URL, "headers": prefixed}}}));
    assert_eq!(json_at(&site, GEMINI), json!({"mcpServers": {"orders": {"httpUrl": URL, "headers": plain}}}));
    assert_eq!(
        json_at(&site, &vscode),
        json!({"servers": {"orders": {"type": "http", "url": URL, "headers": prefixed}}})
    );
    assert_eq!(
        site.read(CODEX),
        format!("[mcp_servers.orders]\nurl = \"{URL}\"\nbearer_token_env_var = \"ORDERS_KEY\"\n")
    );
    assert_eq!(site.read(&desktop), "");
}

#[test]
fn a_local_entry_starts_the_api_and_passes_on_its_variables() {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.api("notes", &upstream, "auth = { type = 'bearer', token.env = 'NOTES_TOKEN' }")
        .secret_env("NOTES_TOKEN", "hunter2-token");
    let shown = run(&site, "install --config notes.toml --client cursor,codex,claude-desktop").exited(0);
    assert_contains(shown.stderr, &["claude-desktop", "--dotenv"]);
    assert_contains(site.read(CODEX), &["env_vars = [\"NOTES_TOKEN\"]"]);
    let entry = &json_at(&site, CURSOR)["mcpServers"]["notes"];
    assert_eq!(entry["env"], json!({"NOTES_TOKEN": "${env:NOTES_TOKEN}"}));
    assert_eq!(entry["command"], env!("CARGO_BIN_EXE_toolgate"));
    let words: Vec<_> = entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    assert!(words[2].starts_with('/'));
    assert_eq!(Stdio::new(site.spawn(&words), MODERN).names(), NOTES_TOOLS);
}

#[test]
fn a_directory_gives_the_address_in_its_gateway_file() {
    let site = Site::new();
    site.write("gateway.toml", "listen = '0.0.0.0:9000'\naccess.keys = []");
    let shown = run(&site, "install --dir . --client gemini --dry-run --json").exited(0).json();
    let expected =
        json!({"httpUrl": "http://127.0.0.1:9000/mcp", "headers": {"Authorization": "Bearer ${TOOLGATE_KEY}"}});
    assert_eq!(shown["clients"][0]["entry"], expected);
    assert!(!site.path("../.gemini").exists());
}

#[test]
fn every_other_byte_of_a_file_survives_and_a_second_run_changes_nothing() {
    let cases = [
        (
            CURSOR,
            "// Mine é\n{\n\t/* \"mcpServers\": {} */\n\t\"mcpServers\": {",
            "\n\t\t\"a\": { \"url\": \"http://x/*y*/\\\"//\", }, // keep\n\t},\n}\n",
        ),
        (CURSOR, "{", "\r\n  \"big\": 1.00000000000000000001\r\n}"),
        (CURSOR, "{\"mcpServers\":{", "}}"),
        (CODEX, "# Mine\nmodel = 'm' # keep\n\n[mcp_servers.a]\ncommand = 'a'\n", "\n[other]\nx = 1\n"),
    ];
    for (file, before, after) in cases {
        let site = Site::new();
        site.write(file, format!("{before}{after}"));
        assert_contains(run(&site, &format!("install --url {URL}")).exited(0).stdout, &["added"]);
        let text = site.read(file);
        assert!(text.starts_with(before) && text.ends_with(after) && text.contains(URL), "{text}");
        assert_contains(run(&site, &format!("install --url {URL}")).exited(0).stdout, &["unchanged"]);
        assert_eq!(site.read(file), text);
    }
}

#[test]
fn a_broken_file_or_another_entry_is_left_alone_while_the_other_clients_are_served() {
    let (site, taken) = (Site::new(), r#"{"mcpServers": {"orders": {"command": "mine"}}}"#);
    site.write(CURSOR, taken).write(GEMINI, "{ broken").write(CLAUDE, "{}");
    assert_contains(run(&site, &format!("install --url {URL}")).exited(1).stderr, &["--force", "not valid JSON"]);
    assert_eq!([site.read(CURSOR), site.read(GEMINI)], [taken, "{ broken"]);
    assert_eq!(json_at(&site, CLAUDE)["mcpServers"]["orders"]["url"], URL);
    run(&site, &format!("install --url {URL} --client cursor --force")).exited(0);
    assert_eq!(json_at(&site, CURSOR), json!({"mcpServers": {"orders": {"url": URL}}}));
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let site = Site::new();
    site.secret("ak_pasted");
    for (flags, code, said) in [
        (format!("--url {URL}"), 1, "no MCP client was found"),
        (format!("--url {URL} --client claude-desktop"), 1, "Connectors"),
        ("--config missing.toml --client cursor".into(), 1, "missing.toml"),
        (format!("--url {URL} --key-env ak_pasted"), 2, "never the key"),
        (format!("--url {URL} --client emacs"), 2, "possible values"),
        ("--url http://mcp.example.com/mcp".into(), 2, "https"),
    ] {
        assert_contains(run(&site, &format!("install {flags}")).exited(code).stderr, &[said]);
    }
}

#[test]
fn gemini_gets_a_name_without_underscores() {
    let site = Site::new();
    let shown = run(&site, &format!("install --url {URL}_v2 --client gemini,cursor")).exited(0);
    assert_contains(shown.stdout, &["gemini: added `orders-v2`", "cursor: added `orders_v2`"]);
    assert_eq!(json_at(&site, GEMINI), json!({"mcpServers": {"orders-v2": {"httpUrl": format!("{URL}_v2")}}}));
}
