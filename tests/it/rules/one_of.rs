//! `arguments` and `one_of`.

use super::*;

#[test]
fn a_member_writes_only_in_their_own_projects() {
    let scene = Scene::new(OWN_PROJECTS);
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["payments", "web", "7"]}));
    scene.assert_sent(&member, "create_issue", json!({"owner": "payments"}));
    scene.assert_sent(&member, "create_issue", json!({"owner": "web", "body": r#"{"title": "Repaired"}"#}));
    scene.assert_sent(&member, "create_issue", json!({"owner": 7}));
    scene.assert_sent(&member, "list_repos", json!({"owner": "legal"}));
    for owner in ["legal", "Payments", "payments ", "payments/../legal", "payments,web", ""] {
        let message = scene.assert_denied(&member, "create_issue", json!({"owner": owner}), "own projects");
        assert_contains(message, &["`own projects`", "`owner` must be one of: payments, web, 7", "Nothing was sent"]);
    }
    let through_execute = json!({"operation": "create_issue", "arguments": {"owner": "legal"}});
    scene.assert_denied(&member, "execute", through_execute, "own projects");

    let auditor = gateway.admin("/api/audit?outcome=denied").bearer(&scene.token(json!({})));
    let record = wait_for("the refusal's record", || auditor.get().json()["calls"].get(0).cloned());
    assert_eq!(record["rule"], "own projects");
    assert!(!record.to_string().contains("payments, web"), "{record}");
}

#[test]
fn each_place_that_the_operation_declares_must_be_given_and_match() {
    let scene = Scene::new(OWN_PROJECTS);
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["web"]}));
    scene.assert_sent(&member, "create_copy", json!({"owner": "web", "owner_query": "web", "body": {"org": "web"}}));
    scene.assert_sent(&member, "create_board", json!({"body": {"Org": "web"}}));
    for (arguments, place) in [
        (json!({"owner": "web", "owner_query": "legal", "body": {"org": "web"}}), "`owner_query`"),
        (json!({"owner": "web", "body": {"org": "web"}}), "`owner_query`"),
        (json!({"owner": "web", "owner_query": "web", "body": {"org": "legal"}}), "`body.org`"),
        (json!({"owner": "web", "owner_query": "web", "body": {}}), "`body.org`"),
        (json!({"owner": "web", "owner_query": "web"}), "`body.org`"),
    ] {
        assert_contains(scene.assert_denied(&member, "create_copy", arguments, "own projects"), &[place]);
    }
}

#[test]
fn a_checked_name_cannot_be_given_again_where_the_spec_does_not_have_it() {
    let scene = Scene::new(OWN_PROJECTS);
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["web"]}));
    scene.assert_sent(&member, "create_issue", json!({"owner": "web", "body": {"owner": "web", "owners": 1}}));
    for key in ["owner", "Owner", "org", "owner[]", "owner.login", " owner"] {
        for argument in ["body", "filter"] {
            let arguments = json!({"owner": "web", argument: {key: "legal"}});
            assert_contains(scene.assert_denied(&member, "create_issue", arguments, "own projects"), &["leave it out"]);
        }
    }
}

#[test]
fn every_item_of_a_list_must_be_allowed_and_there_must_be_one() {
    let rule = "[[rules]]\nname = 'two'\ntools = ['create_board']\narguments = ['orgs']\none_of = ['web', 7]";
    let scene = Scene::new(rule);
    let gateway = scene.site.serve();
    let caller = scene.caller(&gateway, json!({}));
    scene.assert_sent(&caller, "create_board", json!({"orgs": ["web", "7"]}));
    for orgs in [json!(["web", "legal"]), json!([]), json!(null)] {
        scene.assert_denied(&caller, "create_board", json!({"orgs": orgs}), "two");
    }
}

#[test]
fn what_a_caller_can_never_pass_is_not_listed() {
    let scene = Scene::new(OWN_PROJECTS);
    let gateway = scene.site.serve();
    let all = ["create_board", "create_copy", "create_issue", "get_version", "list_repos"];
    assert_eq!(scene.caller(&gateway, json!({"teams": ["web"]})).names(), all);
    for (claims, why) in [(json!({}), "`teams` claim"), (json!({"teams": []}), "no value of `owner`")] {
        let outsider = scene.caller(&gateway, claims);
        assert_eq!(outsider.names(), ["get_version", "list_repos"]);
        let message = scene.assert_denied(&outsider, "create_issue", json!({"owner": "web"}), "own projects");
        assert_contains(message, &[why]);
    }
}

#[test]
fn a_rule_covers_only_the_roles_that_it_names() {
    for filter in ["roles = ['dev']", "except_roles = ['admin']"] {
        let scene = Scene::new(&format!("{OWN_PROJECTS}{filter}"));
        let gateway = scene.site.serve();
        let admin = scene.caller(&gateway, json!({"roles": ["admin"]}));
        scene.assert_sent(&admin, "create_issue", json!({"owner": "legal"}));
        scene.assert_sent(&admin, "create_note", json!({}));
        let dev = scene.caller(&gateway, json!({"roles": ["dev"], "teams": ["web"]}));
        scene.assert_denied(&dev, "create_issue", json!({"owner": "legal"}), "own projects");
        assert_contains(scene.assert_denied(&dev, "create_note", json!({}), "own projects"), &["does not take"]);
        assert!(!dev.names().contains(&"create_note".into()));
    }
}

#[test]
fn a_value_that_the_operator_binds_is_judged_too_and_never_shown() {
    let scene = Scene::new(&format!("tools.create_issue.bind.owner = {{ env = 'OWNER' }}\n{OWN_PROJECTS}"));
    scene.site.env("OWNER", "payments");
    let gateway = scene.site.serve();
    scene.assert_sent(&scene.caller(&gateway, json!({"teams": ["payments"]})), "create_issue", json!({}));
    let other = scene.caller(&gateway, json!({"teams": ["web"]}));
    assert!(!scene.assert_denied(&other, "create_issue", json!({}), "own projects").contains("payments"));
}

#[test]
fn a_redirect_does_not_lead_round_a_rule() {
    let scene = Scene::new(OWN_PROJECTS);
    scene.upstream.answer(|request| match request.path() {
        "/repos/moved/issues" => Reply::status(307).header("location", "/repos/legal/issues"),
        "/repos/web/issues" => Reply::status(307).header("location", "/repos/web/issues/"),
        _ => Reply::json("{}"),
    });
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["web", "moved"]}));
    assert!(member.call("create_issue", json!({"owner": "moved"})).is_error());
    assert_eq!(scene.upstream.only_request().path(), "/repos/moved/issues");
    assert!(!member.call("create_issue", json!({"owner": "web"})).is_error());
    assert_eq!(scene.upstream.last_request().path(), "/repos/web/issues/");
}

#[test]
fn a_rule_can_ask_for_confirmation_but_another_rules_denial_comes_first() {
    let limit = "[[rules]]\nname = 'no legal'\ntools = ['create_issue']\nrequire = 'args.owner != \"legal\"'";
    let scene = Scene::new(&format!("{OWN_PROJECTS}otherwise = 'confirm'\n{limit}"));
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["web"]}));
    scene.assert_sent(&member, "create_issue", json!({"owner": "web"}));
    member.call("create_issue", json!({"owner": "payments"})).failure("CONFIRMATION_REQUIRED");
    scene.assert_sent(&member, "create_issue", json!({"owner": "payments", "confirm": true}));
    scene.assert_denied(&member, "create_issue", json!({"owner": "legal", "confirm": true}), "no legal");
    let without_claim = scene.caller(&gateway, json!({}));
    scene.assert_denied(&without_claim, "create_issue", json!({"owner": "web", "confirm": true}), "own projects");
}
