//! The settings of the store and the trail, and the errors of their commands.

use super::*;

#[test]
fn a_wrong_setting_is_named_and_no_secret_is_shown() {
    let cases = [
        ("store.postgres = 'postgres://app:hunter2hunter2@db/app'", "`store.postgres` holds a password"),
        ("store.postgres = 'postgres://app@db/app?password=hunter2hunter2'", "`store.postgres` holds a password"),
        ("store.postgres = 'host=db password=hunter2hunter2'", "expected a URL"),
        ("store.postgres = { env = 'SECRET' }", "expected a URL"),
        ("store.postgres = 'postgres://app@db/app?sslmode=on'", "`sslmode` must be"),
        ("store.postgres = 'postgres://app@db/app?sslrootcert=ca.pem'", "`store.ca`"),
        ("store.postgres = 'postgres://app@db/app?schema=public'", "the parameter `schema`"),
        ("sealing_keys = ['hunter2hunter2hunter2hunter2hunter2']", "cannot be a literal"),
        ("sealing_keys = [\n  'hunter2hunter2hunter2hunter2hunter2',\n]", "cannot be a literal"),
        ("sealing_keys = [\n  'hunter2hunter2hunter2hunter2hunter2=',\n  'hunter2hunter2", "gateway.toml:3"),
        ("sealing_keys = [{ env = 'NONE' }, 'hunter2hunter2hunter2hunter2hunter2=']", "cannot be a literal"),
        ("sealing_keys = 'hunter2hunter2hunter2hunter2hunter2'", "sealing_keys"),
        ("sealing_keys = [{ env = 'SECRET' }]", "32 characters"),
        ("audit.max_bytes = 30", "must be at least"),
        ("audit.keep = 30", "keep"),
        ("audit = false", "\"0s\" stores no records"),
    ];
    for (settings, message) in cases {
        let site = Site::new();
        site.secret_env("SECRET", "hunter2hunter2").write("gateway.toml", settings);
        assert_contains(site.run(&["validate", "--dir", "."]).exited(1).stderr, &[message]);
        site.run(&["print-config", "--dir", "."]);
    }
}

#[test]
fn a_reload_turns_the_trail_off_and_leaves_its_records() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let gateway = site.api("notes", &upstream, "").write("gateway.toml", ADMIN_LISTEN).serve();
    let client = gateway.client("/mcp/notes");
    client.call("list_notes", json!({})).json();
    site.replace("gateway.toml", format!("{ADMIN_LISTEN}audit.keep = '0s'"));
    wait_until("the reload", || gateway.admin("/api/audit").get().json()["recording"] == false);
    client.call("get_note", json!({"id": "1"})).json();
    assert_eq!(stored(&site, &gateway, &["tool"]), json!([["list_notes"]]));
}

#[test]
fn minutes_that_may_be_meant_as_months_are_pointed_out() {
    let site = Site::new();
    site.api("notes", &Upstream::start(), "").write("gateway.toml", "audit.keep = '6m'");
    assert_contains(site.run(&["validate", "--dir", "."]).exited(0).stderr, &["minutes", "6months"]);
}

#[test]
fn only_a_setting_lowers_a_bound_that_was_set() {
    let (site, upstream) = (Site::new(), Upstream::start());
    let gateway = site.api("notes", &upstream, "").write("gateway.toml", "audit.keep = '365d'").serve();
    let count = || site.run(&["audit", "--jsonl"]).exited(0).stdout.lines().count();
    for id in ["400", "60"] {
        gateway.client("/mcp/notes").call("get_note", json!({"id": id})).json();
    }
    wait_until("the records", || count() == 2);

    site.remove("gateway.toml");
    gateway.wait_for_log(&["keeps the bounds that were last set"]);
    let age_by_id = "UPDATE audit SET at = at - 86400000000 * substr(route, length('GET /notes/') + 1)";
    database(&site).execute(age_by_id, []).unwrap();
    wait_until("the older one to be deleted", || count() < 2);
    assert_eq!(count(), 1);

    site.replace("gateway.toml", "audit.keep = '30d'");
    wait_until("the other to be deleted", || count() == 0);
}

#[test]
fn the_commands_say_what_they_lack_and_create_nothing() {
    let site = Site::new();
    assert_contains(site.run(&["audit"]).exited(1).stderr, &["state.db", "--state-dir"]);
    assert_contains(site.run(&["audit", "--since", "yesterday"]).exited(2).stderr, &["such as 30m or 1d"]);
    assert_contains(site.run(&["audit", "--since", "1d", "--until", "2d"]).exited(2).stderr, &["later than"]);
    assert_contains(site.run(&["store", "copy"]).exited(1).stderr, &["no `store.postgres`"]);
    site.write("gateway.toml", "store.postgres = { env = 'DATABASE_URL' }");
    assert_contains(site.run(&["audit"]).exited(1).stderr, &["DATABASE_URL is not set"]);
    assert!(!site.state_directory().exists());
}
