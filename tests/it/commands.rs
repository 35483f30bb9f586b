//! `validate`, `print-tools`, and what all commands share.

use crate::rig::*;

fn printed_names(output: &Output) -> Vec<String> {
    names_in(output.json()["tools"].as_array().unwrap())
}

#[test]
fn wrong_usage_exits_2_and_prints_nothing_on_stdout() {
    let cases: [&[&str]; 5] =
        [&[], &["serve"], &["validate"], &["serve", "--bogus"], &["serve", "--dir", ".", "--config", "a.toml"]];
    for arguments in cases {
        let output = Site::new().run(arguments).exited(2);
        assert_contains(&output.stderr, &["Usage"]);
        assert_eq!(output.stdout, "");
    }
}

#[test]
fn help_wins_anywhere_and_v_is_the_version() {
    let site = Site::new();
    assert_contains(site.run(&["validate", "--bogus", "--help"]).exited(0).stdout, &["toolgate validate", "--dir"]);
    assert_contains(site.run(&["-v"]).exited(0).stdout, &[env!("CARGO_PKG_VERSION")]);
}

#[test]
fn a_flag_beats_a_variable_which_beats_a_dotenv_file() {
    let (upstream, site) = (Upstream::start(), Site::new());
    for name in ["flag", "variable", "dotenv"] {
        site.pair(name, &spec_of(&[name]), &upstream, "");
    }
    site.write(".env", "TOOLGATE_CONFIG=dotenv.toml");
    let names = |more: &[&str]| printed_names(&site.run(&[&["print-tools", "--dotenv", ".env"], more].concat()));
    assert_eq!(names(&[]), ["dotenv"]);
    site.env("TOOLGATE_CONFIG", "variable.toml");
    assert_eq!(names(&[]), ["variable"]);
    assert_eq!(names(&["--config", "flag.toml"]), ["flag"]);
}

#[test]
fn validate_counts_what_would_be_served_and_calls_nothing() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.api("a", &upstream, "").api("b", &upstream, "");
    assert_contains(site.run(&["validate", "--dir", "."]).exited(0).stdout, &["2 APIs", "6 tools", "0 errors"]);
    assert_contains(site.run(&["validate", "--config", "a.toml"]).exited(0).stdout, &["1 API,", "3 tools"]);
    assert_eq!(upstream.connections(), 0);
}

#[test]
fn validate_gives_every_finding_at_once_with_code_line_and_remedy() {
    let (upstream, site) = (Upstream::start(), Site::new());
    let mistakes = "timeuot = '1s'\nschemas = 'portible'\nauth = { type = 'bearer', token = { env = 'UNSET' } }\n\
                    [tools.get_nots]\nenabled = true";
    site.api("a", &upstream, mistakes).pair("b", "openapi: 3.1.0\ninfo: {}\npaths: a: b\n", &upstream, "");
    site.write("gateway.toml", "\nlisen = 1");
    let output = site.run(&["validate", "--dir", "."]).exited(1);
    let expected: [&[&str]; 6] = [
        &["CFG-003", "gateway.toml:2", "lisen = 1", "did you mean `listen`"],
        &["CFG-003", "a.toml:4", "timeuot = '1s'", "did you mean `timeout`"],
        &["CFG-004", "a.toml:5", "did you mean `portable`"],
        &["AUT-001", "a.toml:6", "UNSET", "set the variable"],
        &["TOL-001", "a.toml:7", "did you mean `get_note`"],
        &["SPC-002", "b.yaml:3", "help"],
    ];
    for parts in expected {
        let is_given = output.stderr.split("\n\n").any(|finding| parts.iter().all(|part| finding.contains(part)));
        assert!(is_given, "no finding with {parts:?} in:\n{}", output.stderr);
    }
    assert_contains(output.stdout, &["6 errors"]);
}

#[test]
fn validate_says_what_was_held_back_and_why() {
    let site = Site::new();
    site.pair("a", &spec_of(&["status", "list_secrets", "purge_cache"]), &Upstream::start(), "");
    let output = site.run(&["validate", "--dir", "."]).exited(0);
    assert_contains(&output.stderr, &["TOL-002", "list_secrets", "purge_cache", "destructive"]);
    assert_eq!(output.stderr.trim().lines().count(), 3, "two notes and their one remedy:\n{}", output.stderr);
}

#[test]
fn serve_tells_of_a_lone_spec_that_fails_once_whether_or_not_it_logs() {
    for level in ["info", "off"] {
        let output = Site::new().env("TOOLGATE_LOG", level).run(&["serve", "--spec", "absent.yaml"]).exited(1);
        assert_eq!(output.stderr.matches("cannot read absent.yaml").count(), 1, "{}", output.stderr);
    }
}

#[test]
fn a_secret_that_was_pasted_into_a_config_is_never_shown() {
    let cases = [
        "auth = { type = 'bearer', token = 'hunter2hunter2' }",
        "auth = 'hunter2hunter2'",
        "auth = { type = 'bearer', token = 'hunter2hunter2' ",
        "[auth]\ntype = 'bearer'\ntoken = hunter2hunter2",
        "[auth]\ntype = 'bearer'\ntokn = 'hunter2hunter2'",
        "[auth]\ntype = 'bearer'\ntoken = \"hunter2hunter2",
        "[auth]\ntype = 'bearer'\ntoken = \"\"\"\nhunter2hunter2",
        "[auth]\ntype = 'bearer'\ntoken = '''hunter2hunter2'''",
        "[auth]\ntype = 'bearer'\ntoken = ['hunter2hunter2']",
        "[auth]\ntype = 'api_key'\nin = 'header'\nname = 'X-Key'\nvalue = 'hunter2hunter2'",
        "[auth]\ntype = 'basic'\nusername = 'me'\npassword = 'a,b}hunter2hunter2'",
        "[headers]\nAuthorization = 'Bearer hunter2hunter2'",
        "[tools.get_note]\nbase_url = 'ftp://me:hunter2hunter2@localhost'",
    ];
    let (upstream, site) = (Upstream::start(), Site::new());
    for (n, settings) in cases.iter().enumerate() {
        site.api(&format!("case{n}"), &upstream, settings);
    }
    let output = site.run(&["validate", "--dir", "."]).exited(1);
    let leaks = Vec::from_iter(output.stderr.split("\n\n").filter(|finding| finding.contains("hunter2")));
    assert!(leaks.is_empty(), "{}", leaks.join("\n\n"));
    (0..cases.len()).for_each(|n| assert_contains(&output.stderr, &[&format!("case{n}.toml:")]));
}

#[test]
fn print_tools_gives_what_a_client_lists() {
    let (upstream, site) = (Upstream::start(), Site::new());
    let gateway = site.api("notes", &upstream, "").serve();
    for (source, path) in [(["--config", "notes.toml"], "/mcp/notes"), (["--dir", "."], "/mcp")] {
        let output = site.run(&[&["print-tools"], &source[..]].concat()).exited(0);
        assert_eq!(output.json(), json!({"tools": gateway.client(path).list()}));
    }
}

#[test]
fn print_tools_needs_no_address_or_secret_and_all_adds_what_is_not_enabled() {
    let site = Site::new();
    let config = "spec = 'notes.yaml'\nexpose = 'read'\nbase_url = { env = 'UNSET' }\n\
                  auth = { type = 'bearer', token = { file = 'absent' } }";
    site.write("notes.yaml", NOTES).write("notes.toml", config);
    for source in [["--config", "notes.toml"], ["--spec", "notes.yaml"]] {
        let names = |more: &[&str]| printed_names(&site.run(&[&["print-tools"], &source[..], more].concat()).exited(0));
        assert_eq!(names(&[]), ["get_note", "list_notes"]);
        assert_eq!(names(&["--all"]), NOTES_TOOLS);
    }
}

#[test]
fn print_tools_prints_nothing_for_a_broken_pair() {
    let output = Site::new().write("a.yaml", "title: no spec").run(&["print-tools", "--spec", "a.yaml"]).exited(1);
    assert_contains(output.stderr, &["SPC-003", "a.yaml"]);
    assert_eq!(output.stdout, "");
}
