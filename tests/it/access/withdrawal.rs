//! A gateway.toml that is not loaded still takes keys and issuers away, and does nothing else.

use std::fs;

use super::*;

const ADMIN_LISTEN: &str = "admin_listen = '127.0.0.1:0'\n";
/// Each of these ends a file, and has it rejected.
const MISTAKES: [&str; 4] = ["scpoes = []\n", "org = \"open\n", "org = '''\n", "[tls]\ncert = 'no'\nkey = 'no'\n"];

/// An API key and its block.
struct Holder {
    key: String,
    block: String,
}

impl Holder {
    fn new(site: &Site, id: &str) -> Self {
        let (key, block) = api_key(site, id, "scopes = ['notes:read', 'toolgate:read']");
        Self { key, block }
    }

    fn hash(&self) -> &str {
        self.block.split('"').nth(3).unwrap()
    }

    fn client(&self, gateway: &Gateway) -> Client {
        gateway.client("/mcp/notes").bearer(&self.key)
    }

    fn is_admitted(&self, gateway: &Gateway) -> bool {
        listing(&self.client(gateway)).status == 200
    }
}

fn reject(gateway: &Gateway, text: impl AsRef<[u8]>) {
    gateway.logs_after(&["gateway.toml is rejected"], || gateway.site.replace("gateway.toml", text));
}

#[test]
fn removing_the_last_key_or_issuer_admits_nobody() {
    let scene = Scene::new("");
    let site = &scene.site;
    let holder = Holder::new(site, "ci");
    let gateway = scene.serve(&holder.block);
    let clients = [holder.client(&gateway), scene.caller(&gateway, json!({}))];
    let removals: [&dyn Fn(); 5] = [
        &|| _ = site.write("gateway.toml", ""),
        &|| _ = site.replace("gateway.toml", "access.anonymous = true"),
        &|| _ = site.replace("gateway.toml", "public_url = 'https://mcp.test'"),
        &|| _ = site.remove("gateway.toml"),
        &|| fs::rename(site.directory(), site.state_directory().join("moved")).unwrap(),
    ];
    for remove in removals {
        scene.configure(&holder.block);
        wait_until("both to be admitted", || clients.iter().all(|client| listing(client).status == 200));
        let streams = clients.each_ref().map(Client::listen);
        remove();
        wait_until("both to be refused", || clients.iter().all(|client| listing(client).status == 401));
        assert!(streams.into_iter().flatten().all(|message| message["method"].is_null()));
        assert_eq!(listing(&gateway.client("/mcp/notes")).status, 401);
        assert_eq!(gateway.admin("/api/account").get().status, 401);
        assert_eq!(gateway.admin("/api/account").bearer(&holder.key).get().status, 401);
    }
}

#[test]
fn a_rejected_file_takes_away_what_it_revokes_or_drops_and_adds_nothing() {
    let scene = Scene::new("");
    let [kept, dropped, commented, revoked, rotated, added] =
        ["kept", "dropped", "commented", "revoked", "rotated", "rotated"].map(|id| Holder::new(&scene.site, id));
    let before = [&*kept.block, &dropped.block, &commented.block, &revoked.block, &rotated.block].concat();
    let comment: String = commented.block.lines().map(|line| format!("# {line}\n")).collect();
    let after = format!("{ADMIN_LISTEN}{comment}{}revoked = true\n{}{}", revoked.block, added.block, kept.block);
    let gateway = scene.serve(&before);
    let token = scene.caller(&gateway, json!({}));
    for mistake in MISTAKES.map(str::as_bytes).into_iter().chain([&b"# \xff"[..]]) {
        scene.configure(&before);
        wait_until("the keys to be back", || dropped.is_admitted(&gateway));
        reading(&token).json();
        reject(&gateway, [after.as_bytes(), mistake].concat());
        wait_until("the dropped key to be refused", || !dropped.is_admitted(&gateway));
        assert_invalid(&revoked.client(&gateway), "has been revoked");
        assert_invalid(&token, "not from a known issuer");
        assert!(![&commented, &rotated, &added].iter().any(|holder| holder.is_admitted(&gateway)));
        assert!(kept.is_admitted(&gateway));
    }

    gateway.stop();
    scene.site.run(&["serve", "--dir", ".", "--port", "0"]).exited(1);
}

#[test]
fn a_typo_locks_nobody_out_and_brings_nobody_back() {
    let scene = Scene::new("");
    let [first, second] = ["first", "second"].map(|id| Holder::new(&scene.site, id));
    let gateway = scene.serve(&format!("{}{}", first.block, second.block));
    let good = scene.site.read("gateway.toml");
    for (right, wrong) in [("[[access.", "[[acess."), ("]]", "]"), ("\"\n", "\n"), (" = ", ": "), ("sha256", "sha")] {
        reject(&gateway, good.replace(right, wrong));
        assert!(first.is_admitted(&gateway) && second.is_admitted(&gateway), "{wrong}");
        reading(&scene.caller(&gateway, json!({}))).json();
    }
    reject(&gateway, format!("{}{}", first.block, MISTAKES[0]));
    reject(&gateway, format!("{good}{}", MISTAKES[0]));
    assert!(first.is_admitted(&gateway) && !second.is_admitted(&gateway));
}

#[test]
fn a_key_in_a_file_or_variable_goes_with_its_value_or_its_reference() {
    let scene = Scene::new("");
    let site = &scene.site;
    let names = ["deleted", "emptied", "replaced", "unnamed", "marked", "kept"];
    let holders = names.map(|name| Holder::new(site, name));
    let mut blocks = Vec::new();
    for (name, holder) in names.iter().zip(&holders) {
        site.write(&format!("hashes/{name}"), holder.hash());
        blocks.push(holder.block.replace(&format!("\"{}\"", holder.hash()), &format!("{{ file = 'hashes/{name}' }}")));
    }
    let in_variable = Holder::new(site, "variable");
    site.env("KEY_HASH", in_variable.hash());
    blocks.push(in_variable.block.replace(&format!("\"{}\"", in_variable.hash()), "{ env = 'KEY_HASH' }"));
    let gateway = scene.serve(&blocks.concat());
    let broken = site.read("gateway.toml") + MISTAKES[1];
    reject(&gateway, &broken);

    let edits: [&dyn Fn(); 5] = [
        &|| _ = site.remove("hashes/deleted"),
        &|| _ = site.write("hashes/emptied", ""),
        &|| _ = site.replace("hashes/replaced", "0".repeat(64)),
        &|| _ = site.replace("gateway.toml", broken.replace(&blocks[3], "")),
        &|| _ = site.run(&["keys", "revoke", "marked"]).exited(0),
    ];
    for (holder, edit) in holders.iter().zip(edits) {
        assert!(holder.is_admitted(&gateway));
        edit();
        wait_until("the key to be refused", || !holder.is_admitted(&gateway));
    }
    assert!(in_variable.is_admitted(&gateway));
    site.replace("gateway.toml", broken.replace(&blocks[6], ""));
    wait_until("the key to be refused", || !in_variable.is_admitted(&gateway));
    assert!(holders[5].is_admitted(&gateway));
}

#[test]
fn the_command_revokes_a_key_whatever_else_is_broken() {
    let scene = Scene::new("");
    let [revoked, kept] = ["revoked", "kept"].map(|id| Holder::new(&scene.site, id));
    let blocks = format!("{}{}", revoked.block, kept.block);
    let gateway = scene.serve(&blocks);
    for mistake in MISTAKES {
        scene.configure(&blocks);
        wait_until("the key to be back", || revoked.is_admitted(&gateway));
        reject(&gateway, format!("{blocks}{mistake}"));
        scene.site.run(&["keys", "revoke", "revoked"]).exited(0);
        wait_until("the key to be refused", || !revoked.is_admitted(&gateway));
        assert!(kept.is_admitted(&gateway));
        assert!(scene.site.read("gateway.toml").ends_with(mistake));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn an_open_file_neither_locks_anyone_out_nor_keeps_anyone_in() {
    use std::io::Write;

    let scene = Scene::new("");
    let site = &scene.site;
    let [first, second] = ["first", "second"].map(|id| Holder::new(site, id));
    let signing = "signing_key = { file = 'signing' }\n";
    let good = format!("{signing}{}{}", first.block, second.block);
    let gateway = site.write("signing", "s".repeat(40)).write("gateway.toml", &good).serve();

    let mut writer = fs::File::create(site.path("gateway.toml")).unwrap();
    writer.write_all(format!("{}revoked = true\n", first.block).as_bytes()).unwrap();
    gateway.wait_for_log(&["still open for writing", "gateway.toml"]);
    assert!(!first.is_admitted(&gateway) && second.is_admitted(&gateway));
    site.replace("gateway.toml", &good);
    wait_until("the finished file to be loaded", || first.is_admitted(&gateway));

    let _writer = fs::File::create(site.path("signing")).unwrap();
    site.replace("gateway.toml", format!("{signing}{}", first.block));
    wait_until("the removed key to be refused", || !second.is_admitted(&gateway));
    assert!(first.is_admitted(&gateway));
}

#[test]
#[cfg(target_os = "linux")]
fn the_command_loses_nothing_of_a_file_that_is_being_written() {
    use std::io::Write;

    let site = Site::new();
    let [first, second] = ["first", "second"].map(|id| Holder::new(&site, id));
    let mut writer = fs::File::create(site.path("gateway.toml")).unwrap();
    writer.write_all(first.block.as_bytes()).unwrap();
    assert_contains(site.run(&["keys", "revoke", "first"]).exited(1).stderr, &["still open for writing"]);
    writer.write_all(second.block.as_bytes()).unwrap();
    drop(writer);
    site.run(&["keys", "revoke", "first"]).exited(0);
    assert_contains(site.read("gateway.toml"), &["revoked = true", second.hash()]);
}
