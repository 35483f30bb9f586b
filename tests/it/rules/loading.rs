//! What is checked of a rule when its config is loaded.

use super::*;

#[test]
fn a_mistake_in_a_rule_is_an_error_at_its_line() {
    let scene = Scene::new("");
    let nested = format!("require = '{}true{}'", "(".repeat(3000), ")".repeat(3000));
    let long_sum = format!("require = '1{} > 0'", "+1".repeat(5000));
    let cases: [(&str, &[&str]); 29] = [
        ("require = 'args.body.huors < 8'", &["RUL-003", "did you mean `args.body.hours`?"]),
        ("require = 'args.hours < 8'", &["RUL-003", "did you mean `args.body.hours`?"]),
        ("require = '!has(args.body.force)'", &["RUL-003", "`args.body.force`"]),
        ("require = '!(\"force\" in args.body)'", &["RUL-003", "`args.body.force`"]),
        ("require = 'args.body.tasks.all(t, t.price < 8)'", &["RUL-003", "`args.body.tasks[].price`"]),
        ("require = 'args.body.tasks.filter(t, true).all(u, u.price < 8)'", &["`args.body.tasks[].price`"]),
        ("require = '!(5 in args.body.labels)'", &["takes `args.body.labels[]` for a number"]),
        ("require = 'args.body.labels.all(l, l != 5)'", &["takes `args.body.labels[]` for a number"]),
        ("require = 'caller.roles != \"intern\"'", &["it is a list"]),
        ("require = 'tool.name != \"forge_create_issue\"'", &["did you mean `create_issue`?"]),
        ("require = 'tool.risk in [\"read\", \"wirte\"]'", &["did you mean `write`?"]),
        ("require = 'args.confirm'", &["RUL-003"]),
        ("require = 'args.body.urgent != \"true\"'", &["takes `args.body.urgent` for a string"]),
        ("require = 'args.owner.beginsWith(\"a\")'", &["no function `beginsWith`"]),
        ("require = 'startsWith(args.owner)'", &["`startsWith` is not called in this way"]),
        ("require = 'args.owner == web'", &["`web` is unknown", "quotes"]),
        ("require = 'args.owner in caller.teams'", &["`caller.claims.teams`"]),
        ("require = 'size(args) < 3'", &["name one argument"]),
        ("require = 'args.owner = \"web\"'", &["not valid CEL"]),
        ("require = 'args.owner.matches(\"(\")'", &["the pattern of `matches`"]),
        ("require = 'args.owner.matches(args.owner)'", &["a pattern in quotes"]),
        ("require = 'args.body.hours + 1'", &["neither true nor false"]),
        (&nested, &["not valid CEL"]),
        (&long_sum, &["not valid CEL"]),
        ("arguments = ['owner', 'onwer']\none_of = ['web']", &["RUL-003", "did you mean `owner`?"]),
        ("one_of = ['web']", &["no `arguments`"]),
        ("tools = ['create_issue', 'create_isue']\nrequire = 'true'", &["RUL-002", "did you mean `create_issue`?"]),
        ("risk = []\nrequire = 'true'", &["covers no operation"]),
        ("otherwise = 'approve'", &["nobody who may approve"]),
    ];
    for (keys, said) in cases {
        scene.configure(&format!("[[rules]]\nname = 'mine'\n{keys}"));
        let output = scene.run(&["validate"], 1);
        assert_contains(&output, said);
        assert_contains(&output, &["the rule `mine`", "forge.toml:6"]);
    }
}

#[test]
fn turning_tools_off_gets_no_config_rejected() {
    for settings in ["expose = 'read'", "exclude = ['create_copy', 'create_board']"] {
        Scene::new(&format!("{settings}\n{OWN_PROJECTS}")).run(&["validate"], 0);
    }
}

#[test]
fn a_new_operation_that_a_rule_cannot_judge_is_withheld_and_the_rest_is_served() {
    let hours = "[[rules]]\nname = 'hours'\ntools = ['create_issue*']\nrequire = '!has(args.body.hours) || args.body.hours < 8'";
    let scene = Scene::new(&format!("{OWN_PROJECTS}{hours}"));
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["web"]}));
    let owner = r##"parameters: [{ $ref: "#/components/parameters/owner" }]"##;
    let more = format!(
        "  /repos/{{owner}}/pages:\n    post: {{ operationId: createPage, {owner} }}\n  \
         /repos/{{owner}}/drafts:\n    post: {{ operationId: createIssueDraft, {owner} }}\n  \
         /drafts:\n    post: {{ operationId: createDraft }}\n"
    );
    scene.site.replace("forge.yaml", FORGE.to_owned() + &more);
    wait_until("the new write is served", || member.names().contains(&"create_page".into()));
    scene.assert_sent(&member, "create_page", json!({"owner": "web"}));
    scene.assert_denied(&member, "create_page", json!({"owner": "legal"}), "own projects");
    for tool in ["create_draft", "create_issue_draft"] {
        assert!(!member.names().contains(&tool.into()));
        assert_contains(protocol_error(&member, tool), &["not enabled here"]);
    }
    let said = [
        "warning[RUL-004]",
        "lacking `owner` or `org`: create_draft, create_note",
        "lacking `args.body.hours`: create_issue_draft",
    ];
    assert_contains(scene.run(&["validate"], 0), &said);
}

#[test]
fn an_exception_serves_a_tool_that_the_rule_cannot_judge() {
    let scene = Scene::new(&format!("{OWN_PROJECTS}except_tools = ['create_note', 'search_*']"));
    assert!(!scene.run(&["validate"], 0).contains("RUL-004"));
    scene.assert_sent(&scene.caller(&scene.site.serve(), json!({})), "create_note", json!({}));
}

#[test]
fn a_package_keeps_the_patterns_and_the_rules() {
    let pattern = "exclude = ['create_copy', 'create_board']\n[tools.'search_*']\nrisk = 'read'\n[tools.'delete_*']\nconfirm = 'person'";
    let scene = Scene::new(&format!("{pattern}\n{}", OWN_PROJECTS.replace(r#"{ claim = "teams" }"#, "['web']")));
    scene.run(&["generate", "--out", "package"], 0);
    let call = |tool: &str, arguments: &str, code| {
        scene.site.run(&["call", tool, arguments, "--dry-run", "--config", "package/config/forge.toml"]).exited(code)
    };
    call("search_issues", "{}", 0);
    call("create_issue", r#"{"owner": "web"}"#, 0);
    assert_eq!(call("create_issue", r#"{"owner": "legal"}"#, 1).json()["code"], "DENIED");
}

#[test]
fn a_pattern_keeps_a_tool_whose_name_gains_a_suffix_or_loses_its_end() {
    let long_id = format!("create{}Note", "Quite".repeat(12));
    let more = format!(
        "  /v2/notes:\n    post: {{ operationId: createNote }}\n  /long:\n    post: {{ operationId: {long_id} }}\n"
    );
    for settings in [
        "[[rules]]\nname = 'no notes'\ntools = ['*_note']\notherwise = 'deny'",
        "[tools.'*_note']\nroles = ['admin']",
        "exclude = ['*_note']",
    ] {
        let scene = Scene::new(settings);
        scene.site.write("forge.yaml", FORGE.to_owned() + &more);
        let names = scene.caller(&scene.site.serve(), json!({})).names();
        let writes: Vec<_> = names.iter().filter(|name| name.starts_with("create_")).collect();
        assert_eq!(writes, ["create_board", "create_copy", "create_issue"], "{settings}");
    }
}

#[test]
fn an_update_turns_off_nothing_that_a_pattern_enables_or_a_rule_withholds() {
    let scene = Scene::new(&format!("expose = 'none'\n[tools.'create_*']\nenabled = true\n{OWN_PROJECTS}"));
    scene.site.run(&["init", "--update", "--config", "forge.toml"]).exited(0);
    let config = scene.site.read("forge.toml");
    assert!(config.contains("[tools.get_version]") && !config.contains("[tools.create_"), "{config}");
}

#[test]
fn a_tool_that_a_rule_covers_for_some_roles_is_not_made_public() {
    let rule = "[[rules]]\nname = 'interns'\ntools = ['list_repos']\nroles = ['intern']\notherwise = 'deny'";
    let scene = Scene::new(&format!("tools.list_repos.public = true\n{rule}"));
    assert_contains(scene.run(&["validate"], 0), &["not made public, because a rule covers it"]);
}
