//! Secrets in `bind` and in a spec's URL stay out of revisions, diffs, edits and packages.
//!
//! The rig fails a test if `hunter2` shows in any reply, output or log.

use super::*;

const BINDINGS: [&str; 3] = ["{ env = 'KEY' }", "{ file = 'key' }", "'hunter2-as-a-literal'"];

fn write_pair(site: &Site, upstream: &Upstream, binding: &str) {
    site.env("KEY", "hunter2-in-a-variable").write("key", "hunter2-in-a-file").secret("hunter2");
    let spec = NOTES.replace("name: limit", "name: api_key").replace("type: integer", "type: string");
    site.pair("keyed", &spec, upstream, &format!("bind.api_key = {binding}"));
}

#[test]
fn a_bound_secret_is_in_no_revision_and_no_edit() {
    for binding in BINDINGS {
        let office = Office::with("", |site, upstream| write_pair(site, upstream, binding));
        let first = office.revision("keyed");
        let edit = |changes: Value| office.ask("admin", "PATCH /api/apis/keyed", &changes);
        assert_refused(&edit(json!({"revision": first, "spec": NOTES})), 403, "binds parameters");
        ok(&edit(json!({"revision": first, "tools": {"get_note": false}})));

        let latest = format!("/api/apis/keyed/revisions/{}", office.revision("keyed"));
        assert_contains(office.get("admin", &format!("{latest}/content?file=keyed.toml")), &["api_key"]);
        assert_contains(office.get("admin", &format!("{latest}/diff?from={first}")), &["get_note"]);
        assert_contains(office.get("admin", "/api/apis/keyed/tools/list_notes"), &["list_notes"]);
        for entry in std::fs::read_dir(office.site.state_directory()).unwrap() {
            let path = entry.unwrap().path();
            if path.is_file() {
                office.site.assert_no_secret_in(&String::from_utf8_lossy(&std::fs::read(path).unwrap()));
            }
        }
    }
}

#[test]
fn a_diff_shows_no_bound_secret() {
    let upstream = Upstream::start();
    for binding in BINDINGS {
        let site = Site::new();
        write_pair(&site, &upstream, binding);
        site.write("old/keyed.yaml", site.read("keyed.yaml"));
        let older = site.read("keyed.toml").replace(binding, "'hunter2-before'") + "exclude = ['get_note']";
        site.write("old/keyed.toml", older);
        for format in [&[][..], &["--json"]] {
            let output = site.run(&[&["diff", "old/keyed.toml", "keyed.toml"], format].concat());
            assert_contains(output.exited(0).stdout, &["get_note"]);
        }
    }
}

#[test]
fn a_key_in_the_url_of_a_spec_is_not_packaged_with_its_server() {
    let upstream = Upstream::replying(Reply::json(NOTES.replace("paths:", "servers: [{ url: v1 }]\npaths:")));
    let site = Site::new();
    site.env("URL", &format!("{}/hunter2-in-the-path/openapi.yaml", upstream.url())).secret("hunter2");
    site.write("notes.toml", "spec.env = 'URL'\nexpose = 'read'");
    let output = site.run(&["generate", "--config", "notes.toml", "--out", "../out"]).exited(1);
    assert_contains(output.stderr, &["may hold a key from `spec`"]);
}
