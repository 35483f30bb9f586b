//! Quotas for some roles or keys.

use super::*;

/// `ann` has no role. `bot-1` and `bot-2` are bots, and `ci` is a bot too, whose id does not say so.
fn team() -> String {
    let key = |(id, roles)| {
        let hash = toolgate::text::hex(&Sha256::digest(key_of(id)));
        let scopes = r#"["notes:read", "notes:write", "toolgate:read"]"#;
        format!("[[access.keys]]\nid = \"{id}\"\nroles = {roles}\nsha256 = \"{hash}\"\nscopes = {scopes}\n")
    };
    [("ann", "[]"), ("bot-1", "['bot']"), ("bot-2", "['staff', 'bot']"), ("ci", "['bot']")].map(key).concat()
}

fn reads_left_of<const N: usize>(quotas: &str, ids: [&str; N]) -> [usize; N] {
    let upstream = Upstream::start();
    let gateway = site_with(&upstream, &(team() + quotas)).serve();
    ids.map(|id| reads_left(&client_of(&gateway, id, "/mcp/notes")))
}

#[test]
fn a_role_can_have_more_than_the_default_which_everyone_else_keeps() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, &(team() + &quota("caller", 150, "1m") + "roles = ['bot']\n"));
    let gateway = site.api("notes", &upstream, "tools.list_notes.public = true").serve();
    assert_eq!(["bot-1", "bot-2", "ann"].map(|id| reads_left(&client_of(&gateway, id, "/mcp/notes"))), [150, 150, 120]);
    assert_eq!(reads_left(&gateway.client("/mcp/notes/public")), 20);
}

#[test]
fn a_caller_must_match_both_roles_and_keys() {
    let quotas = quota("caller", 2, "1h") + "roles = ['st*']\nkeys = ['bot-*']\n";
    assert_eq!(reads_left_of(&quotas, ["bot-2", "bot-1"]), [2, 120]);
}

#[test]
fn a_quota_for_some_tools_leaves_the_default_in_place() {
    let quotas = quota("caller", 1000, "1m") + "keys = ['ci']\ntools = ['create_*']\n";
    assert_eq!(reads_left_of(&quotas, ["ci"]), [120]);
}

#[test]
fn quotas_that_differ_only_in_their_callers_are_apart_and_each_must_be_met() {
    let quotas = [
        quota("caller", 5, "1h"),
        quota("caller", 9, "1h") + "roles = ['bot']\n",
        quota("caller", 3, "1h") + "roles = ['staff']\n",
        quota("caller", 1, "1h") + "keys = ['ci']\n",
    ];
    assert_eq!(reads_left_of(&quotas.concat(), ["ann", "bot-1", "bot-2", "ci"]), [5, 5, 3, 1]);
}

#[test]
fn only_those_whom_a_shared_quota_names_spend_it() {
    let quotas = quota("caller", 6, "1h") + &quota("api", 4, "1h") + "roles = ['bot']\n";
    assert_eq!(reads_left_of(&quotas, ["ann", "bot-1", "ci"]), [6, 4, 0]);
}

#[test]
fn the_account_lists_only_the_callers_own_quotas_and_names_nobody_else() {
    let upstream = Upstream::start();
    let quotas = quota("caller", 1000, "1m") + "keys = ['ci', 'bot-*']\n";
    let gateway = site_with(&upstream, &format!("{ADMIN}{}{quotas}", team())).serve();
    read(&client_of(&gateway, "ci", "/mcp/notes")).json();
    let quotas_of = |id| -> Value {
        let account = gateway.admin("/api/account").bearer(&key_of(id)).get().json();
        let quotas = account["quotas"].as_array().unwrap().iter();
        quotas.map(|quota| json!([quota["keys"], quota["remaining"]])).collect()
    };
    assert_eq!(quotas_of("ci"), json!([[["ci"], 999]]));
    assert_eq!(quotas_of("ann"), json!([[[], 120]]));
}

#[test]
fn a_key_or_a_role_that_nobody_has_gets_a_warning() {
    let upstream = Upstream::start();
    for (filters, warning) in [
        ("keys = ['ci', 'bot-*']\nroles = ['bot']", None),
        ("keys = ['ci', 'cj']", Some("`cj` in a quota's `keys` matches no key")),
        ("roles = ['bots']", Some("`bots` in a quota's `roles` matches no caller")),
        ("keys = ['ann']\nroles = ['bot']", Some("`bot` in a quota's `roles` matches no caller")),
    ] {
        let site = site_with(&upstream, &(team() + &quota("caller", 1, "1h") + filters));
        let output = site.run(&["validate", "--dir", "."]).exited(0);
        let said = output.stdout + &output.stderr;
        assert_eq!(said.contains("CFG-008"), warning.is_some(), "{said}");
        assert_contains(&said, warning.as_slice());
    }
}
