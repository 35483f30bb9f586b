use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{mode_of, run};
use crate::rig::*;

fn listed(site: &Site) -> Vec<Value> {
    run(site, "keys list --json").exited(0).json()["keys"].as_array().unwrap().clone()
}

#[test]
fn a_created_key_works_until_it_is_revoked_and_the_gateway_stays_secured() {
    let (site, upstream) = (Site::new(), Upstream::start());
    site.api("notes", &upstream, "");
    let created = run(&site, "keys create --dir . --id ci --scope notes:read").exited(0);
    let key = created.stdout.strip_suffix('\n').unwrap();
    assert!(key.starts_with("ak_") && key.len() == 46, "{key}");
    assert!(!site.read("gateway.toml").contains(key) && !created.stderr.contains(key));

    let gateway = site.secret(key).serve();
    let (anyone, holder) = (gateway.client("/mcp/notes"), gateway.client("/mcp/notes").bearer(key));
    assert_eq!(holder.names(), ["get_note", "list_notes"]);
    assert_eq!(run(&site, "keys revoke ci").exited(0).stdout, "");
    let status = |client: &Client| client.post(&client.message("tools/list", json!({}))).status;
    wait_until("the key to be refused", || status(&holder) == 401);
    assert_eq!(status(&anyone), 401);
    assert_contains(run(&site, "keys revoke --id ci").exited(0).stderr, &["already"]);
    run(&site, "validate --dir . --require-access").exited(0);
}

#[test]
fn every_setting_of_a_key_is_kept_and_listed() {
    let site = Site::new();
    let line = "keys create ci --scopes a:read,a:write --scope b:read --org acme --role admin,ops --owner \"al\\ice --expires 2999-01-31 --json";
    let created = run(&site, line).exited(0).json();
    assert!(created["key"].as_str().unwrap().starts_with("ak_"));
    let expected = json!({
        "id": "ci", "status": "active", "scopes": ["a:read", "a:write", "b:read"], "org": "acme",
        "roles": ["admin", "ops"], "owner": "\"al\\ice", "expires": "2999-01-31T00:00:00Z",
    });
    assert_eq!(listed(&site), [expected]);
    assert_contains(run(&site, "keys list").exited(0).stdout, &["ID  STATUS", "ci  active  a:read,a:write,b:read"]);

    let expires = run(&site, "keys create --expires 2h --json").exited(0).json()["expires"].take();
    let left =
        humantime::parse_rfc3339(expires.as_str().unwrap()).unwrap().duration_since(std::time::SystemTime::now());
    assert!((7000..=7200).contains(&left.unwrap().as_secs()));
}

#[test]
fn the_file_keeps_its_comments_line_ends_mode_and_link() {
    let (site, original) = (Site::new(), "# Ours\r\nlisten = \"127.0.0.1:1\" # here\r\n\r\n# The end\r\n");
    site.write("../real.toml", original);
    fs::set_permissions(site.path("../real.toml"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("../real.toml", site.path("gateway.toml")).unwrap();
    run(&site, "keys create ci").exited(0);
    run(&site, "keys revoke ci").exited(0);
    let text = site.read("../real.toml");
    assert!(text.starts_with(original) && text.ends_with("revoked = true\r\n"), "{text:?}");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert!(site.path("gateway.toml").is_symlink());
    assert_eq!(mode_of(site.path("../real.toml")), 0o640);
}

#[test]
fn keys_are_added_however_access_is_written() {
    for written in
        ["access.keys = []", "[access]\nkeys = []", "access = { issuers = [] }", "access.issuers = []", "[access]"]
    {
        let site = Site::new();
        site.write("gateway.toml", written);
        for line in ["keys create a", "keys create b", "keys revoke a"] {
            run(&site, line).exited(0);
        }
        let statuses: Vec<_> = listed(&site).iter().map(|key| key["status"].clone()).collect();
        assert_eq!(statuses, ["revoked", "active"], "{written}");
    }
}

#[test]
fn keys_that_are_created_at_once_are_all_kept() {
    let site = Site::new();
    let processes: Vec<_> = (0..8).map(|n| site.spawn(&["keys", "create", &format!("k{n}")])).collect();
    processes.iter().for_each(|process| _ = process.wait_for_exit().exited(0));
    assert_eq!(listed(&site).len(), 8);
}

#[test]
fn the_list_knows_of_expiry_and_of_revocations_in_the_state_directory() {
    let site = Site::new();
    site.write("gateway.toml", format!("[[access.keys]]\nid = 'old'\nsha256 = '{:064}'\nexpires = 2020-01-01\n", 0));
    let hash = run(&site, "keys create ci --json").exited(0).json()["sha256"].take();
    site.write("../state/revoked-keys", hash.as_str().unwrap());
    let keys = listed(&site);
    assert_eq!([&keys[0]["status"], &keys[1]["status"]], ["expired", "revoked"]);
}

#[test]
fn a_refused_command_changes_nothing_and_prints_no_key() {
    let site = Site::new();
    run(&site, "keys create deploy").exited(0);
    let before = site.read("gateway.toml");
    for (line, code, said) in [
        ("keys create deploy", 1, "already has a key"),
        ("keys revoke deplyo", 1, "did you mean `deploy`"),
        ("keys create x --dir nowhere", 1, "not a directory"),
        ("keys create x --expires 2020-01-01", 2, "not in the future"),
        ("keys create x --expires soon", 2, "90d"),
        ("keys create x --expires 99999y", 2, "90d"),
        ("keys revoke", 2, "give the id"),
    ] {
        let refused = run(&site, line).exited(code);
        assert_contains(refused.stderr, &[said]);
        assert_eq!((&*refused.stdout, &site.read("gateway.toml")), ("", &before));
    }
    site.write("gateway.toml", "lisen = 1");
    assert_contains(run(&site, "keys create x").exited(1).stderr, &["CFG-003"]);
    assert_eq!(site.read("gateway.toml"), "lisen = 1");
}
