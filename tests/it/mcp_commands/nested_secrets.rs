//! Secrets under a name that is run together, or within a longer value. The rig fails a test as soon as one shows.

use super::*;

/// A server whose one tool gives back the file `reply`, and which writes the file `log` to stderr as it starts.
const ECHOING_SERVER: &str = r#"
while read -r line; do echo "$line" >&2; done < log
while read -r request; do
  case $request in *'"id":'*) ;; *) continue ;; esac
  id=${request#*'"id":'}
  id=${id%%[,\}]*}
  case $request in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":[{"name":"note","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*) read -r text < reply; reply='"result":{"content":[{"type":"text","text":"'$text'"}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id,$reply}"
done
"#;

fn serve_echoing(site: &Site, variables: &str) -> Gateway {
    let config = format!("expose = 'write'\n[mcp]\ncommand = ['/bin/sh', 'server.sh']\n[mcp.env]\n{variables}");
    site.write("server.sh", ECHOING_SERVER).write("jots.toml", config).serve()
}

#[test]
fn import_refers_to_them() {
    let site = Site::new();
    let client = json!({"mcpServers": {"db": {
        "command": "server",
        "args": ["--config", r#"{"apiKey":"hunter16"}"#, r#"--more={"db":{"pwd":"hunter7"}}"#, r#"{"port":5432}"#],
        "env": {"PGPASSWORD": "hunter5", "SSHPASS": "hunter6", "ODBC": "Server=h;Pwd=hunter8", "PGHOST": "db", "BYPASS": "all"},
    }}});
    site.secret("hunter").write("mcp.json", client.to_string()).run(&["init", "--from", "mcp.json"]).exited(0);
    site.assert_no_secret_in(&site.read("db.toml"));
    let mcp = &toml_of(&site, "db.toml")["mcp"];
    assert_eq!(mcp["command"][4], r#"{"port":5432}"#);
    assert_eq!([&mcp["env"]["PGHOST"], &mcp["env"]["BYPASS"]], ["db", "all"]);
}

#[test]
fn revisions_and_print_config_mask_them() {
    let site = Site::new();
    site.secret("hunter").write("log", "");
    serve_echoing(&site, "PGPASSWORD = 'hunter5'\nSETTINGS = '{\"apiKey\":\"hunter16\"}'").stop();
    let shown = site.run(&["revisions", "show", "jots", "--dir", "."]).exited(0).stdout;
    assert_contains(shown, &["PGPASSWORD = \"[withheld]\"", "SETTINGS = \"[withheld]\""]);
    let printed = site.run(&["print-config", "--dir", ".", "--json"]).exited(0).json();
    assert_eq!(printed["apis"]["jots"]["mcp"]["env"], json!({"PGPASSWORD": "redacted", "SETTINGS": "redacted"}));
}

#[test]
fn a_part_of_a_referenced_value_is_redacted_when_it_is_echoed_alone() {
    let site = Site::new();
    site.env("HEADERS", r#"{"Authorization": "Bearer ntn_hunter2hunter2", "Version": "2022-06-28"}"#);
    site.env("ODBC", "Server=db.test;Password=first hunter;Pwd={second;hunter}");
    site.env("LIBPQ", "host=db.test password=third-hunter");
    let echoed = "ntn_hunter2hunter2, first hunter, second;hunter, third-hunter, db.test, 2022-06-28\n";
    site.secret("hunter").write("reply", echoed).write("log", echoed);
    let gateway = serve_echoing(&site, "H = { env = 'HEADERS' }\nO = { env = 'ODBC' }\nL = { env = 'LIBPQ' }");
    let expected = "[redacted], [redacted], [redacted], [redacted], db.test, 2022-06-28";
    assert_eq!(gateway.client("/mcp/jots").call("note", json!({})).text(), expected);
    gateway.wait_for_log(&[expected]);
}

#[test]
fn the_short_lines_of_a_secret_stay_out_of_the_log() {
    let site = Site::new();
    let secret = "a-first-line-that-is-long\nzq7w\r\nzq7w-and-xk9v\n";
    site.secret("zq7w").secret("xk9v").env("PEM", secret).write("log", format!("{secret}that was all\n"));
    let gateway = serve_echoing(&site, "PEM = { env = 'PEM' }");
    gateway.wait_for_log(&["that was all"]);
    assert!(gateway.log(&["wrote to stderr", "[redacted]"]).len() >= 3);
}
