//! What the gateway does when `revoked-keys` is damaged, or cannot be read or written.

use std::fs;
use std::os::unix::fs::symlink;

use http::Method;

use super::*;

const FILE: &str = "../state/revoked-keys";

/// A site with an admin's key, and a key `lost` that the admin can revoke.
struct Keys {
    site: Site,
    admin: String,
    lost: String,
    lost_hash: String,
}

impl Keys {
    fn new() -> Self {
        let site = Site::new();
        let (admin, admin_block) = api_key(&site, "admin", "roles = ['admin']\nscopes = ['toolgate:write']");
        let (lost, lost_block) = api_key(&site, "lost", "");
        site.write("gateway.toml", format!("admin_listen = '127.0.0.1:0'\n{admin_block}{lost_block}"));
        Self { site, admin, lost, lost_hash: lost_block.split('"').nth(3).unwrap().into() }
    }

    fn revoke(&self, gateway: &Gateway) -> Response {
        gateway.admin("/api/keys/lost/revoke").bearer(&self.admin).send(Method::POST, "")
    }

    /// Returns whether the admin's key and the lost one are admitted.
    fn admitted(&self, gateway: &Gateway) -> [bool; 2] {
        [&self.admin, &self.lost].map(|key| listing(&gateway.client("/mcp").bearer(key)).status == 200)
    }

    fn hash_with_a_wrong_digit(&self) -> String {
        let digit = if self.lost_hash.starts_with('0') { '1' } else { '0' };
        format!("{digit}{}", &self.lost_hash[1..])
    }
}

#[test]
fn a_damaged_file_admits_no_key_until_it_is_repaired() {
    let keys = Keys::new();
    assert_eq!(keys.revoke(&keys.site.serve()).status, 200);
    let intact = keys.site.read(FILE);
    let hash = &keys.lost_hash;
    for wrong in [format!("x{}", &hash[1..]), keys.hash_with_a_wrong_digit(), hash[1..].to_owned(), String::new()] {
        let gateway = keys.site.write(FILE, intact.replace(hash, &wrong)).serve();
        assert_eq!(keys.admitted(&gateway), [false, false], "{wrong}");
        gateway.wait_for_log(&["ERROR", "revoked-keys is damaged at line", "to repair it"]);
        assert_contains(keys.site.run(&["keys", "list"]).exited(0).stderr, &["is damaged at line"]);
        keys.site.replace(FILE, &intact);
        wait_until("the repair to be seen", || keys.admitted(&gateway) == [true, false]);
    }
}

#[test]
fn a_running_gateway_notices_damage_and_writes_back_what_the_file_has_lost() {
    let keys = Keys::new();
    let gateway = keys.site.serve();
    assert_eq!(keys.revoke(&gateway).status, 200);
    let mut stream = gateway.client("/mcp").bearer(&keys.admin).listen();
    keys.site.write(FILE, keys.site.read(FILE).replace(&keys.lost_hash, &"?".repeat(64)));
    assert!(stream.all(|message| message["method"].is_null()));
    assert_eq!(keys.admitted(&gateway), [false, false]);
    keys.site.remove(FILE);
    wait_until("the repair to be seen", || keys.admitted(&gateway) == [true, false]);
    gateway.stop();
    assert_eq!(keys.admitted(&keys.site.serve()), [true, false]);
}

#[test]
fn what_the_first_release_wrote_is_read_whole_even_after_a_crash_or_with_a_wrong_digit() {
    let keys = Keys::new();
    let hash = &keys.lost_hash;
    let other = "7".repeat(64);
    for content in [
        format!("\n{other}\n\n{hash}\n"),
        format!("\n{}\n{hash}\n", &other[..20]),
        format!("\n{other}\n\n{}", &hash[..20]),
        format!("\n{}\n", keys.hash_with_a_wrong_digit()),
    ] {
        assert_eq!(keys.admitted(&keys.site.write(FILE, &content).serve()), [true, false], "{content}");
    }
}

#[test]
fn a_file_that_cannot_be_read_admits_no_key() {
    let keys = Keys::new();
    let file = keys.site.state_directory().join("revoked-keys");
    // Unlike a lack of permission, these stop root too.
    fs::create_dir_all(&file).unwrap();
    assert_eq!(keys.admitted(&keys.site.serve()), [false, false]);
    fs::remove_dir(&file).unwrap();
    symlink("unmounted/revoked-keys", &file).unwrap();
    let gateway = keys.site.serve();
    assert_eq!(keys.admitted(&gateway), [false, false]);
    gateway.wait_for_log(&["ERROR", "cannot read", "revoked-keys", "to repair it"]);
}

#[test]
fn a_state_directory_behind_a_dangling_link_admits_no_key_until_it_is_back() {
    let keys = Keys::new();
    let gateway = keys.site.serve();
    assert_eq!(keys.revoke(&gateway).status, 200);
    gateway.stop();
    let state = keys.site.state_directory();
    fs::rename(&state, state.with_file_name("unmounted")).unwrap();
    symlink("mounted", &state).unwrap();
    let gateway = keys.site.serve();
    assert_eq!(keys.admitted(&gateway), [false, false]);
    fs::rename(state.with_file_name("unmounted"), state.with_file_name("mounted")).unwrap();
    wait_until("the directory to be seen", || keys.admitted(&gateway) == [true, false]);
}

#[test]
fn a_revocation_that_could_not_be_saved_holds_and_is_saved_later() {
    let keys = Keys::new();
    // A file is where the state directory should be.
    let gateway = keys.site.write("../state", "").serve();
    let response = keys.revoke(&gateway);
    assert_eq!(response.status, 500);
    assert_contains(&response.body, &["the key is refused", "not on disk"]);
    assert_eq!(keys.admitted(&gateway), [true, false]);
    gateway.wait_for_log(&["ERROR", "cannot save a revocation"]);

    keys.site.remove("../state");
    gateway.wait_for_log(&["are saved now"]);
    gateway.signal(Signal::KILL);
    assert_eq!(keys.admitted(&keys.site.serve()), [true, false]);
}
