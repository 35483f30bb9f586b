//! Roles for each risk, and patterns as keys of `[tools]`.

use super::*;

fn names_for(scene: &Scene, gateway: &Gateway, role: &str) -> Vec<String> {
    scene.caller(gateway, json!({"roles": [role]})).names()
}

#[test]
fn each_risk_has_its_own_roles() {
    let roles = "roles = { read = ['staff', 'dev'], write = ['dev'], destructive = ['admin'] }";
    let scene = Scene::new(&format!("{roles}\nexclude = ['search_*']\ntools.delete_repos.enabled = true"));
    let gateway = scene.site.serve();
    assert_eq!(names_for(&scene, &gateway, "staff"), ["get_version", "list_repos"]);
    let of_dev = ["create_board", "create_copy", "create_issue", "create_note", "get_version", "list_repos"];
    assert_eq!(names_for(&scene, &gateway, "dev"), of_dev);
    assert_eq!(names_for(&scene, &gateway, "admin"), ["delete_repos"]);
    let staff = scene.caller(&gateway, json!({"roles": ["staff"]}));
    assert_contains(protocol_error(&staff, "create_note"), &["Unknown tool"]);
    assert!(scene.upstream.requests().is_empty());
}

#[test]
fn a_risk_that_is_left_out_is_open_to_nobody() {
    for roles in ["{ read = ['*'] }", "{ read = ['*'], write = [] }"] {
        let own = "tools.delete_repos.enabled = true\ntools.create_note.roles = ['dev']";
        let scene = Scene::new(&format!("roles = {roles}\n{own}"));
        let gateway = scene.site.serve();
        assert_eq!(names_for(&scene, &gateway, "admin"), ["get_version", "list_repos"]);
        assert_eq!(names_for(&scene, &gateway, "dev"), ["create_note", "get_version", "list_repos"]);
        assert_contains(scene.run(&["call", "create_issue", r#"{"owner": "web"}"#], 1), &["not enabled here"]);
        assert_contains(
            scene.run(&["validate"], 0),
            &["`delete_repos` is enabled, but `roles` opens `destructive` to nobody"],
        );
    }
    let output = Scene::new("roles = { raed = ['staff'] }").run(&["validate"], 1);
    assert_contains(output, &["forge.toml:4", "did you mean `read`?"]);
}

#[test]
fn a_redirect_does_not_give_a_writer_what_only_readers_may_read() {
    let scene = Scene::new("roles = { read = ['staff'], write = ['bot'] }");
    scene.upstream.reply(Reply::status(303).header("location", "/repos/legal"));
    scene.caller(&scene.site.serve(), json!({"roles": ["bot"]})).call("create_note", json!({}));
    assert_eq!(scene.upstream.only_request().path(), "/notes");
}

#[test]
fn a_pattern_lowers_no_risk_that_a_verb_shows_and_enables_nothing_that_is_held_back() {
    for pattern in ["search_*", "*"] {
        let scene = Scene::new(&format!("expose = 'read'\n[tools.'{pattern}']\nrisk = 'read'"));
        let names = scene.caller(&scene.site.serve(), json!({})).names();
        assert_eq!(names, ["get_version", "list_repos", "search_issues"], "{pattern}");
        assert_contains(scene.run(&["validate"], 0), &["does not lower the risk", "search_and_replace"]);
    }
    let scene = Scene::new("expose = 'none'\n[tools.'*_repos']\nenabled = true\nrisk = 'write'");
    assert_eq!(scene.caller(&scene.site.serve(), json!({})).names(), ["list_repos"]);
}

#[test]
fn a_name_beats_a_pattern_and_a_pattern_beats_one_that_includes_it() {
    let scene = Scene::new(
        "[tools.'*']\nroles = ['all']\n[tools.'create_*']\nroles = ['maker']\nconfirm = 'argument'\n\
         [tools.'search_*']\nenabled = false\n[tools.create_note]\nroles = ['writer']",
    );
    let gateway = scene.site.serve();
    assert_eq!(names_for(&scene, &gateway, "all"), ["get_version", "list_repos"]);
    assert_eq!(names_for(&scene, &gateway, "maker"), ["create_board", "create_copy", "create_issue"]);
    let writer = scene.caller(&gateway, json!({"roles": ["writer"]}));
    writer.call("create_note", json!({})).failure("CONFIRMATION_REQUIRED");
}

#[test]
fn a_tool_on_which_two_patterns_disagree_is_withheld() {
    let scene = Scene::new("[tools.'create_*']\nroles = ['dev']\n[tools.'*_note']\nroles = ['writer']");
    let gateway = scene.site.serve();
    for role in ["dev", "writer"] {
        assert!(!names_for(&scene, &gateway, role).contains(&"create_note".into()));
    }
    assert_contains(scene.run(&["validate"], 0), &["TOL-008", "disagree on `roles`: create_note"]);
}

#[test]
fn a_pattern_binds_what_it_can_and_holds_back_the_rest() {
    let scene = Scene::new("[tools.'create_*']\nbind.owner = 'web'\n[tools.create_copy]\nbind.owner = 'legal'");
    let gateway = scene.site.serve();
    let caller = scene.caller(&gateway, json!({}));
    assert_eq!(caller.call("create_issue", json!({})).json()["path"], "/repos/web/issues");
    assert_eq!(caller.call("create_copy", json!({})).json()["path"], "/repos/legal/copies");
    assert!(!caller.names().contains(&"create_note".into()));
}

#[test]
fn a_pattern_makes_only_reads_public() {
    let scene = Scene::new("[tools.'*']\npublic = true\n[tools.list_repos]\npublic = false");
    assert_eq!(scene.site.serve().client("/mcp/forge/public").names(), ["get_version"]);
}

#[test]
fn a_mistake_in_a_pattern_is_an_error() {
    let scene = Scene::new("");
    for (entry, said) in [
        ("'serach_*']\nrisk = 'read'", "`serach_*`"),
        ("'search-*']\nrisk = 'read'", "lower-case letters"),
        ("'search_*']\nname = 'find'", "not by a pattern"),
        ("'search_*']\nbind.owner = 'web'", "no parameter or body field"),
    ] {
        scene.configure(&format!("[tools.{entry}"));
        assert_contains(scene.run(&["validate"], 1), &[said, "forge.toml:"]);
    }
}

#[test]
fn a_tool_that_nobody_is_served_is_not_taken_for_a_misspelling() {
    let scene = Scene::new("roles = ['dev']\nexclude = ['create_note']");
    let gateway = scene.site.serve();
    let token = scene.token(json!({"roles": ["dev"]}));
    let dev = gateway.client("/mcp/forge").bearer(&token);
    assert_eq!(protocol_error(&dev, "delete_repos"), "The tool delete_repos is not enabled here.");
    assert_contains(protocol_error(&gateway.client("/mcp").bearer(&token), "forge_create_note"), &["not enabled here"]);
    let failure = dev.call("execute", json!({"operation": "create_note"})).failure("INVALID_ARGUMENTS").to_string();
    assert!(failure.contains("not enabled here") && !failure.contains("Did you mean"), "{failure}");
    assert_contains(protocol_error(&dev, "create_isue"), &["Did you mean create_issue?"]);
    assert_eq!(protocol_error(&scene.caller(&gateway, json!({})), "delete_repos"), "Unknown tool: delete_repos");
}

#[test]
fn only_a_tools_own_roles_open_a_risk_that_has_none() {
    let by_risk = "roles = { read = ['staff'] }\n";
    let scene = Scene::new(&format!("{by_risk}tools.create_note.roles = ['*']\n[tools.'create_*']\nroles = ['staff']"));
    assert_eq!(names_for(&scene, &scene.site.serve(), "staff"), ["create_note", "get_version", "list_repos"]);
    assert_contains(scene.run(&["print-tools", "--all"], 0), &["delete_repos"]);
    scene.configure(&format!("{by_risk}tools.create_note.roles = []"));
    assert_contains(scene.run(&["validate"], 1), &["everyone or nobody"]);
    scene.configure("roles = ['team-*']");
    assert_contains(scene.run(&["validate"], 0), &["`team-*` is no pattern here"]);
}
