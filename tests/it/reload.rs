//! Changing files under a running gateway.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::rig::*;

const LOADED_A: [&str; 2] = [r#""loaded""#, r#""api":"a""#];

/// A gateway whose API `a` has the tool `one`.
struct Scene {
    upstream: Upstream,
    site: Site,
    gateway: Gateway,
    a: Client,
}

impl Scene {
    fn new() -> Self {
        Self::arranged(|site, upstream| _ = site.pair("a", &spec_of(&["one"]), upstream, ""))
    }

    fn arranged(arrange: impl FnOnce(&Site, &Upstream)) -> Self {
        let (upstream, site) = (Upstream::start(), Site::new());
        arrange(&site, &upstream);
        let gateway = site.serve();
        Self { upstream, site, a: gateway.client("/mcp/a"), gateway }
    }

    /// Returns once the gateway has looked at the directory as it is now, by having it load another pair.
    fn settle(&self) {
        let name = format!("item{}", fastrand::u64(..));
        self.site.pair("mark", &spec_of(&[&name]), &self.upstream, "");
        self.gateway.client("/mcp/mark").wait_for_tools(&[&name]);
    }
}

#[test]
fn a_pair_can_be_added_in_either_order_edited_and_removed() {
    let Scene { upstream, site, gateway, .. } = &Scene::new();
    let all = gateway.client("/mcp");
    site.pair("b", &spec_of(&["two"]), upstream, "");
    gateway.logs_after(&["SPC-001"], || site.write("c.toml", site.read("b.toml").replace("b.yaml", "later/c.yaml")));
    site.write("later/c.yaml", spec_of(&["three"]));
    all.wait_for_tools(&["a_one", "b_two", "c_three"]);

    site.write("a.yaml", spec_of(&["four", "five"])).write("a.toml", site.read("a.toml") + "exclude = ['five']");
    site.remove("b.toml");
    all.wait_for_tools(&["a_four", "c_three"]);
    assert_eq!(gateway.client("/mcp/b").post(&all.message("tools/list", json!({}))).status, 404);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let scene = Scene::new();
    let modified = fs::metadata(scene.site.path("a.yaml")).unwrap().modified().unwrap();
    scene.site.write("a.yaml", spec_of(&["two"]));
    File::open(scene.site.path("a.yaml")).unwrap().set_modified(modified).unwrap();
    scene.a.wait_for_tools(&["two"]);
}

#[test]
fn an_editors_renames_take_effect_and_its_leftovers_do_not() {
    let scene = Scene::new();
    let config = scene.site.read("a.toml");
    for leftover in [".a.toml.swp", ".hidden.toml", "#a.toml#", "a.toml.bak", "4913"] {
        scene.site.write(leftover, &config);
    }
    symlink("someone@host.1234", scene.site.path(".#a.toml")).unwrap();
    scene.site.rename("a.toml", "a.toml~").write("a.toml", config + "tools.one.name = 'renamed'");
    scene.gateway.client("/mcp").wait_for_tools(&["a_renamed"]);
    scene.site.replace("a.toml", scene.site.read("a.toml~"));
    scene.gateway.client("/mcp").wait_for_tools(&["a_one"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_is_still_being_written_is_not_served_even_if_its_first_half_is_valid() {
    let scene =
        Scene::arranged(|site, upstream| _ = site.pair("a", &spec_of(&["one", "two"]), upstream, "exclude = ['two']"));
    scene.settle();
    let config = scene.site.read("a.toml");
    let mut file = File::create(scene.site.path("a.toml")).unwrap();
    file.write_all(config.split_once("exclude").unwrap().0.as_bytes()).unwrap();
    // Someone else's reading does not mean that the writer is done.
    scene.site.read("a.toml");
    scene.settle();
    scene.settle();
    assert_eq!(scene.a.names(), ["one"]);
    file.write_all(b"exclude = ['one']").unwrap();
    drop(file);
    scene.a.wait_for_tools(&["two"]);
}

/// Opens a file of the site in place of what it held, and leaves it open after `start`.
#[cfg(target_os = "linux")]
fn begin_writing(site: &Site, name: &str, start: &str) -> File {
    let mut file = File::create(site.path(name)).unwrap();
    file.write_all(start.as_bytes()).unwrap();
    file
}

#[test]
#[cfg(target_os = "linux")]
fn an_open_secret_holds_back_an_edit_until_the_config_no_longer_names_it() {
    let auth = "auth = { type = 'bearer', token = { file = '../secrets/token' } }";
    let scene = Scene::arranged(|site, upstream| {
        site.write("../secrets/token", "whole").pair("a", &spec_of(&["one"]), upstream, auth);
    });
    scene.settle();
    let _writer = begin_writing(&scene.site, "../secrets/token", "half");
    scene.site.replace("a.yaml", spec_of(&["two"]));
    scene.gateway.wait_for_log(&["still open for writing", "secrets/token"]);
    scene.settle();
    scene.a.call("one", json!({})).json();
    assert_eq!(scene.upstream.last_request().header("authorization"), Some("Bearer whole"));
    scene.site.replace("a.toml", scene.site.read("a.toml").replace(auth, ""));
    scene.a.wait_for_tools(&["two"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_config_that_is_open_at_start_up_waits_while_its_last_revision_is_served() {
    let (upstream, site) = (Upstream::start(), Site::new());
    site.pair("a", &spec_of(&["one", "two"]), &upstream, "exclude = ['two']").serve().stop();
    let config = site.read("a.toml");
    let start = config.split_once("exclude").unwrap().0;
    let writers = ["a.toml", "new.toml"].map(|name| begin_writing(&site, name, start));
    let gateway = site.serve();
    gateway.wait_for_log(&["CFG-001", "new.toml is still open"]);
    assert_eq!(gateway.client("/mcp").names(), ["a_one"]);
    for mut writer in writers {
        writer.write_all(b"exclude = ['one']").unwrap();
    }
    gateway.client("/mcp").wait_for_tools(&["a_two", "new_two"]);
}

#[test]
#[cfg(target_os = "linux")]
fn start_up_waits_for_a_gateway_file_that_is_open() {
    let site = Site::new();
    let mut writer = begin_writing(&site, "gateway.toml", "# The keys follow.\n");
    let process = site.spawn(&["serve", "--dir", ".", "--port", "0"]);
    process.wait_for_log(&["still open for writing", "gateway.toml"]);
    writer.write_all(b"access.keys = []").unwrap();
    drop(writer);
    assert_eq!(Gateway::new(process).started["authorization"], "keys");
}

#[test]
#[cfg(target_os = "linux")]
fn neither_a_second_writers_close_nor_a_reader_decides_whether_a_file_is_open() {
    let scene = Scene::new();
    scene.settle();
    let _reader = File::open(scene.site.path("a.yaml")).unwrap();
    let writer = begin_writing(&scene.site, "a.yaml", &spec_of(&["two"]));
    drop(File::options().append(true).open(scene.site.path("a.yaml")).unwrap());
    scene.gateway.wait_for_log(&["still open for writing", "a.yaml"]);
    assert_eq!(scene.a.names(), ["one"]);
    drop(writer);
    scene.a.wait_for_tools(&["two"]);
}

#[test]
fn a_replaced_directory_is_served_and_watched() {
    let Scene { upstream, site, gateway, a } = Scene::new();
    let next = Site::new();
    next.pair("a", &spec_of(&["two"]), &upstream, "");
    fs::rename(site.directory(), next.path("../old")).unwrap();
    gateway.wait_for_log(&["CFG-001"]);
    assert_eq!(a.names(), ["one"]);
    fs::rename(next.directory(), site.directory()).unwrap();
    a.wait_for_tools(&["two"]);
    site.write("a.yaml", spec_of(&["three"]));
    a.wait_for_tools(&["three"]);
}

#[test]
fn a_config_maps_link_swap_takes_effect_each_time() {
    let publish = |site: &Site, upstream: &Upstream, tool: &str| {
        let config = format!("spec = 'a.yaml'\nbase_url = '{}'\ntools.{tool}.enabled = true", upstream.url());
        site.write(&format!("..{tool}/a.yaml"), spec_of(&[tool])).write(&format!("..{tool}/a.toml"), config);
        let old = fs::canonicalize(site.path("..data"));
        symlink(format!("..{tool}"), site.path("..data_tmp")).unwrap();
        site.rename("..data_tmp", "..data");
        old.into_iter().for_each(|old| fs::remove_dir_all(old).unwrap());
    };
    let scene = Scene::arranged(|site, upstream| {
        publish(site, upstream, "one");
        ["a.toml", "a.yaml"].iter().for_each(|file| symlink(format!("..data/{file}"), site.path(file)).unwrap());
    });
    for tool in ["two", "three", "four"] {
        publish(&scene.site, &scene.upstream, tool);
        scene.a.wait_for_tools(&[tool]);
    }
    assert_eq!(scene.gateway.log(&["ERROR"]), [] as [Value; 0]);
}

#[test]
fn a_secret_file_is_read_again_and_an_empty_one_keeps_the_last() {
    let Scene { upstream, site, gateway, a } = Scene::arranged(|site, upstream| {
        site.secret("first-t0ken").secret("second-t0ken").write("../secrets/token", "first-t0ken\n");
        site.pair(
            "a",
            &spec_of(&["one"]),
            upstream,
            "auth = { type = 'bearer', token = { file = '../secrets/token' } }",
        );
    });
    let sent = || {
        a.call("one", json!({})).json();
        upstream.last_request().header("authorization").unwrap().to_owned()
    };
    gateway.logs_after(&["AUT-001", "empty"], || site.write("../secrets/token", ""));
    assert_eq!(sent(), "Bearer first-t0ken");
    site.write("../secrets/token", "second-t0ken\n");
    wait_until("the new secret", || sent() == "Bearer second-t0ken");
}

#[test]
fn the_gateway_file_applies_at_once_and_a_broken_one_changes_nothing() {
    let Scene { site, gateway, a, .. } = Scene::new();
    let status = || a.header("host", "mcp.test").post(&a.message("tools/list", json!({}))).status;
    site.write("gateway.toml", "allowed_hosts = ['mcp.test']");
    wait_until("the host to be allowed", || status() == 200);
    gateway.logs_after(&["rejected"], || site.write("gateway.toml", "\nalowed_hosts = []"));
    gateway.wait_for_log(&["gateway.toml:2", "CFG-003"]);
    assert_eq!(status(), 200);
    site.remove("gateway.toml");
    wait_until("the defaults", || status() == 403);
}

#[test]
fn a_setting_that_needs_a_restart_says_so_and_the_rest_apply() {
    let Scene { site, gateway, a, .. } = Scene::new();
    site.write("gateway.toml", "listen = '127.0.0.2:0'\nadmin_listen = '127.0.0.1:0'\nallowed_hosts = ['mcp.test']");
    gateway.wait_for_log(&["CFG-006", "`listen`", "restart"]);
    gateway.wait_for_log(&["CFG-006", "`admin_listen`", "restart"]);
    a.header("host", "mcp.test").wait_for_tools(&["one"]);
}

#[test]
fn a_broken_pair_keeps_its_last_table_says_where_and_holds_back_no_other() {
    let scene = Scene::new();
    let (config, spec) = (scene.site.read("a.toml"), scene.site.read("a.yaml"));
    let cases = [
        ("a.toml", format!("{config}timeout = "), "a.toml:5"),
        ("a.toml", format!("{config}tools.absent.enabled = true"), "a.toml:5"),
        ("a.yaml", spec.lines().take(4).collect::<Vec<_>>().join("\n"), "a.yaml:"),
        ("a.yaml", String::new(), "a.yaml"),
    ];
    for (file, broken, place) in cases {
        scene.gateway.logs_after(&["ERROR", place], || scene.site.write(file, broken));
        scene.settle();
        scene.a.call("one", json!({})).json();
        scene.gateway.logs_after(&LOADED_A, || scene.site.write("a.toml", &config).write("a.yaml", &spec));
    }
    scene.gateway.logs_after(&["SPC-001", "a.yaml"], || scene.site.remove("a.yaml"));
    assert_eq!(scene.a.names(), ["one"]);
}

#[test]
fn a_referenced_file_is_watched_and_losing_it_keeps_the_last_table() {
    let item = |name| format!("get: {{ operationId: {name}, responses: {{}} }}");
    let scene = Scene::arranged(|site, upstream| {
        let spec = "openapi: 3.1.0\ninfo: { title: A, version: '1' }\npaths:\n  /item: { $ref: parts/item.yaml }";
        site.write("parts/item.yaml", item("one")).pair("a", spec, upstream, "");
    });
    scene.gateway.logs_after(&["ERROR", "item.yaml"], || scene.site.write("parts/item.yaml", "get: { ["));
    scene.gateway.logs_after(&["ERROR", "item.yaml"], || scene.site.remove("parts/item.yaml"));
    scene.settle();
    assert_eq!(scene.a.names(), ["one"]);
    scene.site.write("parts/item.yaml", item("two"));
    scene.a.wait_for_tools(&["two"]);
}

#[test]
fn only_a_pair_whose_content_changed_is_compiled() {
    let scene = Scene::new();
    scene.site.replace("a.yaml", scene.site.read("a.yaml")).write("a.toml", scene.site.read("a.toml"));
    scene.gateway.logs_after(&["gateway.toml reloaded"], || scene.site.write("gateway.toml", "limits.batch = 5"));
    scene.gateway.signal(Signal::HUP);
    scene.settle();
    scene.settle();
    assert_eq!(scene.gateway.log(&LOADED_A).len(), 1);
}

#[test]
fn list_changed_goes_only_to_listeners_whose_list_changed_and_after_the_swap() {
    let scene = Scene::new();
    scene.settle();
    let listen = |path| REVISIONS.map(|revision| scene.gateway.client(path).session(revision).listen());
    let (unaffected, affected) = (listen("/mcp/a"), [listen("/mcp/mark"), listen("/mcp")]);
    scene.gateway.logs_after(&LOADED_A, || scene.site.write("a.toml", scene.site.read("a.toml") + "timeout = '9s'"));

    // The name stays, and only the description changes.
    let spec = scene.site.read("mark.yaml").replace(r#""operationId""#, r#""summary": "Reworded", "operationId""#);
    scene.site.replace("mark.yaml", spec);
    for mut events in affected.into_iter().flatten() {
        assert_eq!(events.next().unwrap()["method"], "notifications/tools/list_changed");
        assert_contains(json!(scene.gateway.client("/mcp/mark").list()), &["Reworded"]);
    }
    scene.gateway.stop();
    assert_eq!(unaffected.into_iter().flatten().filter(|event| event.get("method").is_some()).count(), 0);
}

#[test]
fn a_call_in_flight_outlives_its_api() {
    let Scene { upstream, site, gateway, a } = Scene::new();
    let gate = Gate::default();
    upstream.reply(Reply::json("[]").behind(&gate));
    let call = a.begin(&a.call_message("one", json!({})));
    upstream.wait_for_requests(1);
    site.remove("a.toml");
    gateway.client("/mcp").wait_for_tools(&[]);
    gate.open();
    assert_eq!(ToolResult::of(finish(call).json()).text(), "[]");
}

#[test]
fn a_hundred_reloads_under_load_fail_no_call_and_mix_no_table() {
    // One number stands in two tools' names, in the path and in a header.
    let config = |upstream: &Upstream, n: usize| {
        let names = format!("tools.x.name = 'x{n}'\ntools.y.name = 'y{n}'");
        format!("spec = 'a.yaml'\nbase_url = '{}/{n}'\nexpose = 'read'\nheaders.x-n = '{n}'\n{names}", upstream.url())
    };
    let Scene { upstream, site, gateway: _gateway, a } = Scene::arranged(|site, upstream| {
        site.write("a.yaml", spec_of(&["steady", "x", "y"])).write("a.toml", config(upstream, 0));
    });
    let is_over = AtomicBool::new(false);
    std::thread::scope(|threads| {
        let load = || {
            while !is_over.load(Relaxed) {
                a.call("steady", json!({})).json();
                let names = a.names();
                assert_eq!(names[1][1..], names[2][1..]);
            }
        };
        let _callers = [threads.spawn(load), threads.spawn(load)];
        let reloads = threads.spawn(|| {
            for n in 1..=100 {
                let save = if n % 2 == 0 { Site::write } else { Site::replace };
                save(&site, "a.toml", config(&upstream, n));
                a.wait_for_tools(&["steady", &format!("x{n}"), &format!("y{n}")]);
            }
        });
        let outcome = reloads.join();
        is_over.store(true, Relaxed);
        outcome.unwrap();
    });
    let requests = upstream.requests();
    assert!(requests.len() >= 100);
    for request in requests {
        assert_eq!(request.target, format!("/{}/steady", request.header("x-n").unwrap()));
    }
}
