//! `--as`, and what `diff` says of rules.

use super::*;

const ROLES: &str = "roles = { read = ['staff', 'dev'], write = ['dev'] }";

fn run_in_directory(scene: &Scene, arguments: &[&str], code: i32) -> Output {
    scene.site.run(&[arguments, &["--dir", "."]].concat()).exited(code)
}

#[test]
fn print_tools_as_a_caller_lists_what_the_gateway_lists_to_them() {
    let scene = Scene::new(&format!("{ROLES}\n{OWN_PROJECTS}"));
    let (key, block) = api_key(&scene.site, "bot", "roles = ['dev']\nscopes = ['forge:write']\nclaims.teams = ['ci']");
    scene.add_to_gateway(&block);
    let gateway = scene.site.serve();
    let with_token = |claims: Value| (claims.to_string(), scene.token(claims));
    for ((supposed, credential), why) in [
        (with_token(json!({"roles": ["staff"]})), "`roles` asks for one of [\"dev\"] (7 tools)"),
        (with_token(json!({"roles": ["dev"]})), "the rule `own projects` lets no call pass"),
        (with_token(json!({"roles": ["dev"], "teams": ["web"]})), "judged by the rule `own projects`"),
        (with_token(json!({"roles": ["dev"], "teams": ["web"]})), "lets no call pass (4 tools): forge_create_note"),
        (("key:bot".into(), key), "takes the scopes [\"forge:read\"]"),
    ] {
        let output = run_in_directory(&scene, &["print-tools", "--as", &supposed], 0);
        let listed = gateway.client("/mcp").bearer(&credential).names();
        assert_eq!(names_in(output.json()["tools"].as_array().unwrap()), listed, "{supposed}");
        assert_contains(output.stderr, &[why]);
    }
    assert_contains(run_in_directory(&scene, &["print-tools", "--as", "key:nobody"], 1).stderr, &["no key `nobody`"]);
    assert_contains(run_in_directory(&scene, &["print-tools", "--as", "dev"], 2).stderr, &["a token's claims"]);
}

#[test]
fn a_dry_run_as_a_caller_says_which_rule_decided_and_nothing_is_sent_as_them() {
    let approval = "[[rules]]\nname = 'long'\ntools = ['create_issue']\nrequire = 'args.body.hours < 8'\n\
                    otherwise = 'approve'\napprovers = ['lead']";
    let scene = Scene::new(&format!("{ROLES}\n{OWN_PROJECTS}{approval}"));
    let member = r#"{"roles": ["dev"], "teams": ["web"]}"#;
    let call = |arguments: &str, supposed: &str, code| {
        run_in_directory(&scene, &["call", "forge_create_issue", arguments, "--dry-run", "--as", supposed], code)
    };
    let held = call(r#"{"owner": "web", "body": {"hours": 9}}"#, member, 0);
    assert_contains(held.stdout, &["POST", "/repos/web/issues"]);
    assert_contains(
        held.stderr,
        &["`own projects` allows the call", "`long` asks for approval by one of the roles [\"lead\"]"],
    );
    assert_eq!(call(r#"{"owner": "legal", "body": {"hours": 1}}"#, member, 1).json()["rule"], "own projects");
    assert_contains(call("{}", r#"{"roles": ["staff"]}"#, 1).stderr, &["`roles` asks for one of [\"dev\"]"]);
    assert_contains(run_in_directory(&scene, &["call", "forge_get_version", "--as", member], 2).stderr, &["--dry-run"]);
    assert!(scene.upstream.requests().is_empty());
}

#[test]
fn diff_tells_a_rule_that_was_loosened_from_one_that_was_not() {
    let rule = "[[rules]]\nname = 'limits'\ntools = ['create_issue', 'create_copy']\narguments = ['owner', 'org']\n\
                one_of = ['web', 'ci']\notherwise = 'approve'\napprovers = ['lead']\n\
                [[rules]]\nname = 'hours'\ntools = ['create_issue']\nrequire = 'args.body.hours <= 8'\n";
    let site = Site::new();
    let write = |side: &str, rules: &str| {
        site.write(&format!("{side}/forge.yaml"), FORGE);
        site.write(&format!("{side}/forge.toml"), format!("spec = 'forge.yaml'\nexpose = 'write'\n{rules}"));
    };
    write("old", rule);
    for (from, to, loosening) in [
        ("'web', 'ci'", "'web', 'ci', 'legal'", Some("it now also allows legal")),
        ("['web', 'ci']", "{ claim = 'teams' }", Some("the claim `teams`")),
        ("'owner', 'org'", "'owner'", Some("it no longer checks org")),
        ("'create_issue', 'create_copy'", "'create_copy'", Some("it no longer covers these")),
        ("['lead']", "['lead', 'dev']", Some("the roles dev")),
        ("'approve'\napprovers = ['lead']", "'confirm'", Some("only needs confirming")),
        ("name = 'hours'", "name = 'hours'\nexcept_roles = ['dev']", Some("exempts the roles dev")),
        ("<= 8", "<= 80", Some("in place of `args.body.hours <= 8`")),
        ("<= 8", "<= 8 || true", Some("may let more through")),
        ("<= 8", "<= 4 && args.owner != \"x\"", None),
        ("'web', 'ci'", "'web'", None),
        ("name = 'hours'", "name = 'a day'", None),
    ] {
        write("new", &rule.replace(from, to));
        let diff = site.run(&["diff", "old", "new", "--json"]).exited(0).json()["apis"]["forge"].take();
        match loosening {
            Some(detail) => {
                assert_contains(diff["loosened_rules"][0]["detail"].as_str().unwrap(), &[detail]);
                assert_eq!(diff["newly_reachable_writes"][0]["detail"], "a rule was loosened");
            }
            None => assert!(diff["loosened_rules"] == json!([]) && diff["other_rule_changes"] != json!([]), "{diff}"),
        }
    }
    write("old", OWN_PROJECTS);
    write("new", &format!("{OWN_PROJECTS}except_tools = ['create_note']"));
    assert_contains(
        site.run(&["diff", "old", "new"]).exited(0).stdout,
        &["no longer covers these\n      1 tool: create_note"],
    );

    let terms = |operator: &str| (0..300).map(|n| format!("args.body.hours{operator}{n}")).collect::<Vec<_>>();
    write("new", &rule.replace("args.body.hours <= 8", &terms("!=").join("&&")));
    write("old", &rule.replace("args.body.hours <= 8", &terms("==").join("||")));
    assert_contains(site.run(&["diff", "old", "new"]).exited(0).stdout, &["rules loosened"]);

    write("new", "");
    assert_contains(
        site.run(&["diff", "old", "new"]).exited(0).stdout,
        &["rules loosened:\n    limits: it no longer covers"],
    );
}

#[test]
fn diff_shows_a_mask_that_was_dropped() {
    let site = Site::new();
    for (side, masks) in [("old", "['email', 'card']"), ("new", "['card']")] {
        site.write(&format!("{side}/forge.yaml"), FORGE);
        site.write(
            &format!("{side}/forge.toml"),
            format!("spec = 'forge.yaml'\nexpose = 'read'\nresults.mask = {masks}"),
        );
    }
    assert_contains(
        site.run(&["diff", "old", "new"]).exited(0).stdout,
        &["no longer hidden:\n    results.mask: email"],
    );
}
