//! What commands print of a config and its tools, and how they find it.

use super::*;

#[test]
fn the_config_defaults_to_the_only_one_in_the_working_directory() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.api("notes", &upstream, "").write("gateway.toml", "").write("Cargo.toml", "[package]\nname = 'x'");
    assert_eq!(tool_names(&site, ""), NOTES_TOOLS);
    site.api("other", &upstream, "");
    assert_contains(run(&site, "validate").exited(2).stderr, &["2 API configs", "Usage: toolgate validate"]);
}

#[test]
fn each_command_has_help_with_an_example() {
    let site = Site::new();
    let help = run(&site, "--help").exited(0).stdout;
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = rows.filter(|row| !row.starts_with("   ")).filter_map(|row| row.split_whitespace().next());
    let commands = Vec::from_iter(names.filter(|name| *name != "help"));
    assert!(commands.contains(&"init"), "{help}");
    for command in commands {
        assert_contains(
            run(&site, &format!("{command} --help")).exited(0).stdout,
            &["Example", &format!("toolgate {command}")],
        );
    }
}

#[test]
fn validate_gives_json_in_the_order_of_the_pairs_however_many_load_at_once() {
    let (upstream, site) = (Upstream::start(), Site::new());
    for n in 10..30 {
        site.api(&format!("a{n}"), &upstream, if n % 2 == 0 { "" } else { "timeuot = '1s'" });
    }
    let output = run(&site, "validate --dir . --json").exited(1);
    let report = output.json();
    assert_eq!([&report["apis"], &report["tools"], &report["errors"]], [10, 30, 10]);
    assert_eq!((&report["valid"], output.stderr.as_str()), (&json!(false), ""));
    for (n, finding) in report["diagnostics"].as_array().unwrap().iter().enumerate() {
        assert_contains(finding, &["CFG-003", &format!("a{}.toml", 11 + 2 * n), "\"line\":4", "did you mean"]);
    }
    assert_eq!(run(&site, "validate --config a10.toml --json").exited(0).json()["valid"], true);
    assert_eq!(run(&site, "validate --dir absent --json").exited(1).json()["errors"], 1);
}

#[test]
fn validate_loads_pairs_at_the_same_time() {
    let (gate, site) = (Gate::default(), Site::new());
    let upstream = Upstream::replying(Reply::bytes("application/yaml", NOTES).behind(&gate));
    for name in ["a.toml", "b.toml"] {
        site.write(name, format!("spec = '{0}/{name}'\nbase_url = '{0}'\nexpose = 'read'", upstream.url()));
    }
    let process = site.spawn(&["validate", "--dir", "."]);
    upstream.wait_for_requests(2);
    gate.open();
    assert_eq!(process.wait_for_exit().exited(0).stderr, "");
}

#[test]
fn print_tools_shows_a_door_or_a_set_of_scopes() {
    let site = Site::new();
    site.api("notes", &Upstream::start(), "tools.get_note.public = true\ntools.list_notes.scopes = ['a', 'b']");
    let cases: [(_, &[&str]); 6] = [
        ("--door readonly", &["get_note", "list_notes"]),
        ("--door public", &["get_note"]),
        ("--scopes notes:write", &["create_note"]),
        ("--scopes a", &[]),
        ("--scopes a,b --scopes notes:read", &["get_note", "list_notes"]),
        ("--scopes notes:write --door readonly", &[]),
    ];
    for (flags, expected) in cases {
        assert_eq!(tool_names(&site, flags), expected, "{flags}");
    }
}

#[test]
fn print_config_shows_references_and_defaults_and_reads_back_as_itself() {
    let site = Site::new();
    let text = "spec = 'absent.yaml'\nauth = { type = 'bearer', token = { env = 'TOKEN' } }\nbind.token = 'plain'\ntools.a.confirm = true";
    site.write("orders.toml", text).secret_env("TOKEN", "s3cret-token");
    let printed = run(&site, "print-config --json").exited(0).json();
    assert_eq!((&printed["auth"]["token"], &printed["timeout"]), (&json!({"env": "TOKEN"}), &json!("30s")));
    let normal = run(&site, "print-config").exited(0).stdout;
    assert_eq!(run(site.write("orders.toml", &normal), "print-config").exited(0).stdout, normal);
    let all = run(site.write("gateway.toml", "limits.batch = 5"), "print-config --dir . --json").exited(0).json();
    assert_eq!((&all["apis"]["orders"], &all["gateway"]["limits"]["batch"]), (&printed, &json!(5)));
}

#[test]
fn print_config_never_shows_a_secret_that_was_pasted_in() {
    let cases = [
        ("orders.toml", "auth = { type = 'bearer', token = 'hunter2' }", 1),
        ("orders.toml", "auth = { type = 'basic', username = 'hunter2' }", 1),
        ("orders.toml", "headers.Authorization = 'hunter2'", 1),
        ("orders.toml", "base_url = 'http://me:hunter2@localhost/?key=hunter2'", 0),
        ("gateway.toml", "store.redis = 'redis://:hunter2@localhost'", 0),
        (
            "gateway.toml",
            "[[access.issuers]]\nissuer = 'i'\nintrospection = { client_id = 'me', client_secret = 'hunter2' }",
            1,
        ),
    ];
    for (file, text, code) in cases {
        let output = run(Site::new().secret("hunter2").write(file, text), "print-config --dir .").exited(code);
        assert_contains(output.stdout + &output.stderr, &[if code == 0 { "redacted" } else { "AUT-002" }]);
    }
}

fn published(kind: &str) -> Value {
    let file = format!("{}/schemas/{kind}.schema.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap()
}

#[test]
fn the_published_schemas_are_current() {
    for kind in ["api", "gateway"] {
        let current = run(&Site::new(), &format!("print-config --schema {kind}")).exited(0).json();
        assert!(
            current == published(kind),
            "run: cargo run -- print-config --schema {kind} > schemas/{kind}.schema.json"
        );
    }
}

#[test]
fn the_published_schemas_take_what_toolgate_writes_and_refuse_mistakes() {
    let site = with_spec(&format!("{ORDERS}  securitySchemes: {{ a: {{ type: http, scheme: bearer }} }}"));
    run(&site, "init --spec orders.yaml --transport http").exited(0);
    let printed = run(&site, "print-config --dir . --json").exited(0).json();
    let cases = [
        ("api", config(&site), true),
        ("api", printed["apis"]["orders"].clone(), true),
        ("gateway", printed["gateway"].clone(), true),
        ("api", json!({"auth": {"type": "bearer", "token": "literal"}}), false),
        ("gateway", json!({"lisen": ":80"}), false),
    ];
    for (kind, instance, is_valid) in cases {
        assert_eq!(jsonschema::is_valid(&published(kind), &instance), is_valid, "{instance}");
    }
}

#[test]
fn the_man_page_has_the_options_of_each_command_and_refers_to_no_other_page() {
    let page = run(&Site::new(), "completions --man").exited(0).stdout.replace(r"\-", "-");
    assert_contains(
        &page,
        &[".SS \"toolgate keys create\"", "--expires", "--enable-read-only", "toolgate call get_order"],
    );
    assert!(!page.contains("(1)"), "{page}");
}
