//! Revisions: what is stored, what is served after a restart, and the commands.

use super::*;

fn site() -> Site {
    let site = Site::new();
    site.write("gateway.toml", ADMIN_LISTEN);
    site
}

fn api(gateway: &Gateway, name: &str) -> Value {
    ok(&gateway.admin(&format!("/api/apis/{name}")).get())
}

fn history(gateway: &Gateway) -> Value {
    column(&ok(&gateway.admin("/api/apis/notes/revisions").get())["revisions"], "revision")
}

/// Serves a spec with these tools as `notes`, and returns its revision.
fn change_to(gateway: &Gateway, tools: &[&str]) -> Value {
    gateway.site.replace("notes.yaml", spec_of(tools));
    gateway.client("/mcp/notes").wait_for_tools(tools);
    api(gateway, "notes")["revision"].clone()
}

fn revisions(site: &Site, arguments: &[&str]) -> Output {
    site.run(&[&["revisions"], arguments, &["--dir", "."]].concat())
}

#[test]
fn replicas_agree_on_names_and_only_the_latest_revisions_are_kept() {
    let (upstream, sites) = (Upstream::start(), [site(), site()]);
    sites[0].write("gateway.toml", format!("{ADMIN_LISTEN}management.keep_revisions = 3"));
    let [gateway, other] = sites.map(|site| site.api("notes", &upstream, "").serve());
    assert_eq!(history(&gateway), history(&other));
    let [a, b, c, again] = ["a", "b", "c", "a"].map(|tool| change_to(&gateway, &[tool]));
    assert_eq!((history(&gateway), &again), (json!([a, c, b]), &a));

    let path = format!("/api/apis/notes/revisions/{}", a.as_str().unwrap());
    let read = |rest: &str| ok(&gateway.admin(&format!("{path}{rest}")).get());
    assert_eq!(column(&read("")["files"], "name"), json!(["notes.toml", "notes.yaml"]));
    assert_eq!(read("/content?file=notes.yaml")["text"], spec_of(&["a"]));
    assert_eq!(column(&read("/diff")["tools"]["removed"], "tool"), json!(["c"]));
    assert_contains(
        read(&format!("/diff?from={}", b.as_str().unwrap()))["files"][0]["diff"].as_str().unwrap(),
        &["-    \"/b\"", "+    \"/a\""],
    );
    assert_refused(&gateway.admin(&format!("{path}/content?file=gateway.toml")).get(), 404, "no file");
}

#[test]
fn a_long_packed_file_is_read_in_parts_that_make_up_the_whole() {
    let (site, spec) = (site(), format!("{NOTES}# {}\n", "é".repeat(20_000)));
    let gateway = site.api("notes", &Upstream::start(), "").write("notes.yaml", gzip(spec.as_bytes())).serve();
    let path = format!("/api/apis/notes/revisions/{}/content?file=notes.yaml", history(&gateway)[0].as_str().unwrap());
    let (mut text, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let part = ok(&gateway.admin(&format!("{path}&offset={offset}")).get());
        text += part["text"].as_str().unwrap();
        offset = part["next_offset"].clone();
    }
    assert_eq!(text, spec);
}

#[test]
fn after_a_restart_a_broken_pair_is_served_from_its_last_good_revision_with_todays_secret() {
    let (site, upstream) = (site(), Upstream::start());
    let settings = "guides = ['guides']\nauth = { type = 'bearer', token = { file = 'token' } }";
    site.pair("notes", &NOTES.replace("{ type: integer }", "{ $ref: 'parts/limit.json' }"), &upstream, settings);
    site.write("parts/limit.json", r#"{"type": "integer"}"#)
        .write("guides/more/start.md", "# Start\nBegin with a list.");
    let good = api(&site.secret("first-token").write("token", "first-token").serve(), "notes");

    site.write("notes.toml", "spec = ").remove("notes.yaml").secret("second-token").write("token", "second-token");
    ["parts", "guides"].iter().for_each(|folder| std::fs::remove_dir_all(site.path(folder)).unwrap());
    let gateway = site.serve();
    let (stale, client) = (api(&gateway, "notes"), gateway.client("/mcp/notes"));
    assert_eq!(
        json!([stale["state"], stale["revision"], stale["tools"]]),
        json!(["stale", good["revision"], good["tools"]])
    );
    assert_eq!(stale["diagnostics"][0]["code"], "CFG-002");
    client.call("list_notes", json!({"limit": "many"})).failure("INVALID_ARGUMENTS");
    assert_contains(client.call("search_docs", json!({"query": "begin"})).text(), &["more/start"]);
    client.call("list_notes", json!({}));
    assert_eq!(upstream.only_request().header("authorization"), Some("Bearer second-token"));

    site.api("notes", &upstream, "");
    wait_until("the repair", || api(&gateway, "notes")["state"] == "ready");
}

#[test]
fn a_spec_server_that_is_down_or_silent_costs_nothing_and_todays_config_still_counts() {
    for outage in [Reply::status(503), Reply::hang()] {
        let (site, server) = (site(), Upstream::replying(Reply::bytes("application/yaml", NOTES)));
        let config = format!("spec = '{0}/spec.yaml?sig=hunter2'\nbase_url = '{0}'\nexpose = 'write'", server.url());
        site.secret("hunter2").write("notes.toml", &config).serve().stop();

        server.reply(outage);
        let gateway = site.write("notes.toml", config.replace("'write'", "'read'")).serve();
        gateway.client("/mcp/notes").wait_for_tools(&["get_note", "list_notes"]);
        assert_eq!(api(&gateway, "notes")["state"], "stale");
        drop(gateway);

        let gateway = site.serve();
        server.reply(Reply::json(spec_of(&["fresh"])));
        site.replace("notes.toml", &config);
        gateway.client("/mcp/notes").wait_for_tools(&["fresh"]);
    }
}

#[test]
fn a_pair_that_was_removed_stays_removed_even_if_a_broken_one_takes_its_name() {
    let (site, upstream) = (site(), Upstream::start());
    let gateway = site.api("early", &upstream, "").api("late", &upstream, "").serve();
    site.remove("early.toml");
    wait_until("the removal", || gateway.admin("/api/apis/early").get().status == 404);
    drop(gateway);
    site.remove("late.toml").write("early.toml", "spec = ");
    assert_eq!(column(&ok(&site.serve().admin("/api/apis").get())["apis"], "state"), json!(["unavailable"]));
    assert_eq!(api(&site.write("late.toml", "spec = ").serve(), "late")["state"], "unavailable");
}

#[test]
fn no_secret_is_stored_and_what_was_withheld_is_taken_from_the_current_config() {
    let (site, upstream) = (site(), Upstream::start());
    let settings = "# token = \"in-a-comment\"\nauth = { type = 'bearer', token = { env = 'TOKEN' } }\nheaders.X-Api-Key = 'in-a-header'";
    site.api("notes", &upstream, settings).secret_env("TOKEN", "in-a-variable");
    let config = site.read("notes.toml").replace(&upstream.url(), &format!("{}?key=in-a-query", upstream.url()));
    site.write("notes.toml", &config).secret("in-a-comment").secret("in-a-header").secret("in-a-query");
    let good = history(&site.serve());
    assert_eq!(revisions(&site, &["show", "notes"]).exited(0).stdout.matches("[withheld]").count(), 3);

    let gateway = site.write("notes.yaml", "broken: [").serve();
    assert_eq!(api(&gateway, "notes")["revision"], good[0]);
    upstream.reply(Reply::json("{}"));
    gateway.client("/mcp/notes").call("list_notes", json!({}));
    let sent = upstream.only_request();
    assert_eq!((&*sent.target, sent.header("x-api-key")), ("/notes?key=in-a-query", Some("in-a-header")));
    drop(gateway);

    assert_eq!(api(&site.write("notes.toml", "spec = ").serve(), "notes")["state"], "unavailable");
    assert_contains(revisions(&site, &["restore", "notes"]).exited(1).stderr, &["`base_url` may be a secret"]);
    assert_eq!(site.read("notes.yaml"), "broken: [");
}

#[test]
fn the_commands_list_show_compare_and_restore_beside_a_running_gateway() {
    let site = site();
    assert_contains(revisions(&site, &["list"]).exited(1).stderr, &["--state-dir"]);
    let gateway = site.api("notes", &Upstream::start(), "").serve();
    let [old, new] = ["old", "new"].map(|tool| change_to(&gateway, &[tool]).as_str().unwrap().to_owned());
    let listed = revisions(&site, &["list"]).exited(0).stdout;
    assert_contains(listed.lines().nth(1).unwrap(), &["notes", &new, "current"]);
    assert_eq!(
        column(&revisions(&site, &["list", "notes", "--json"]).json()["revisions"], "revision"),
        history(&gateway)
    );
    assert_eq!(
        revisions(&site, &["show", "notes", &old[..8], "--file", "notes.yaml"]).stdout.trim(),
        spec_of(&["old"])
    );
    assert_contains(
        revisions(&site, &["diff", "notes"]).exited(0).stdout,
        &[&format!("{old} -> {new}"), "removed", "+    \"/new\""],
    );
    assert_contains(revisions(&site, &["show", "notes", "zz"]).exited(1).stderr, &["no revision `zz`"]);

    site.replace("notes.yaml", "half an edit");
    revisions(&site, &["restore", "notes", &old]).exited(0);
    gateway.client("/mcp/notes").wait_for_tools(&["old"]);
    assert_eq!((&history(&gateway)[0], site.read(".notes.yaml.replaced")), (&json!(old), "half an edit".into()));
}

#[test]
fn a_part_of_the_spec_that_is_lost_during_a_restart_makes_the_pair_stale_not_smaller() {
    let (site, spec) = (site(), NOTES.replace("{ type: integer }", "{ $ref: 'limit.json' }"));
    site.pair("notes", &spec, &Upstream::start(), "").write("limit.json", r#"{"type": "integer"}"#);
    let good = history(&site.serve());
    let gateway = site.remove("limit.json").serve();
    assert_eq!((&api(&gateway, "notes")["state"], history(&gateway)), (&json!("stale"), good));
    site.replace("limit.json", r#"{"type": "number"}"#);
    wait_until("the repair", || api(&gateway, "notes")["state"] == "ready");
}
