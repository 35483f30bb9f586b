//! Other ways to write a value or a name that a rule has an opinion on.

use super::*;

const SPEC: &str = r#"openapi: 3.1.0
info: { title: Jobs, version: "1" }
paths:
  /jobs/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: [string, integer] } }]
    post:
      operationId: editJob
      parameters:
        - { name: id, in: query, schema: { type: [string, integer] } }
        - { name: env, in: query }
        - { name: X-Zone, in: header, schema: { type: string } }
        - { name: force, in: query, schema: { type: boolean } }
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                force: { type: boolean }
                tier: { type: string }
                mode: { type: [integer, "null"] }
                labels: { type: object }
                owner: { type: object, properties: { login: { type: string } } }
  /jobs:
    get: { operationId: listJobs, parameters: [{ name: owner, in: query, schema: { type: string } }] }
"#;

fn scene_with(settings: &str, tool: &str, condition: &str) -> Scene {
    let scene = Scene::new(&format!("{settings}\n[[rules]]\nname = 'mine'\ntools = ['{tool}']\n{condition}"));
    scene.site.write("forge.yaml", SPEC);
    scene
}

#[test]
fn a_refused_value_does_not_pass_in_another_type_or_place() {
    let claims = json!({"blocked": ["1"], "zones": {"eu": {}, "us": false}, "zone": "eu", "reasons": {"prod": "audit"}, "groups": ["interns"]});
    for (require, passing, refused) in [
        ("args.id != 1", json!({"id": 2}), json!([{"id": 1}, {"id": "1"}, {"id": 2, "id_query": 1}])),
        ("string(args.id) != '1'", json!({"id": 2, "id_query": "3"}), json!([{"id": 1}, {"id": "1"}])),
        ("!(args.id in caller.claims.blocked)", json!({"id": "2"}), json!([{"id": "1"}, {"id": 1}])),
        ("args.env != 'prod'", json!({"env": "test"}), json!([{"env": ["prod"]}])),
        ("args.body.mode != 1", json!({"body": {"mode": 2}}), json!([{"body": {"mode": null}}])),
        (
            "args.body.mode == null || args.body.mode > 1",
            json!({"body": {"mode": null}}),
            json!([{"body": {"mode": 1}}]),
        ),
        ("args.env != [1]", json!({"env": [2]}), json!([{"env": ["1"]}])),
        ("!(args.env in caller.claims.reasons)", json!({"env": "test"}), json!([{"env": "prod"}])),
        ("args.X_Zone != 'us'", json!({"X_Zone": "eu"}), json!([{"X_Zone": " us"}])),
        ("args.X_Zone in caller.claims.zones", json!({"X_Zone": "eu"}), json!([{"X_Zone": "us"}])),
        ("args.X_Zone in caller.claims.zone", json!({"X_Zone": "eu"}), json!([{"X_Zone": "e"}])),
        ("!has(args.force) || !args.force", json!({"force": false}), json!([{"body": {"force": true}}])),
        ("caller.claims.groups != 'interns' || args.force", json!({"force": true}), json!([{"force": false}])),
    ] {
        let scene = scene_with("", "edit_job", &format!("require = \"{require}\""));
        let gateway = scene.site.serve();
        let caller = scene.caller(&gateway, claims.clone());
        let with_id = |mut arguments: Value| {
            arguments.as_object_mut().unwrap().entry("id").or_insert(7.into());
            arguments
        };
        scene.assert_sent(&caller, "edit_job", with_id(passing));
        for arguments in refused.as_array().unwrap() {
            scene.assert_denied(&caller, "edit_job", with_id(arguments.clone()), "mine");
        }
    }
}

#[test]
fn an_expression_finds_a_field_that_the_operator_binds() {
    let require = "require = \"!('tier' in args.body) || args.body['tier'] != 'gold'\"";
    let scene = scene_with("tools.edit_job.bind.tier = { claim = 'tier' }", "edit_job", require);
    let gateway = scene.site.serve();
    let arguments = json!({"id": 7, "body": {}});
    scene.assert_sent(&scene.caller(&gateway, json!({"tier": "free"})), "edit_job", arguments.clone());
    scene.assert_denied(&scene.caller(&gateway, json!({"tier": "gold"})), "edit_job", arguments, "mine");
}

#[test]
fn one_of_goes_into_a_table_and_takes_no_object_for_a_value() {
    let scene = scene_with("", "edit_job", "arguments = ['labels.team', 'owner', 'owner.login']\none_of = ['web']");
    let gateway = scene.site.serve();
    let caller = scene.caller(&gateway, json!({}));
    let for_team = |team: &str| json!({"id": 7, "body": {"labels": {"team": team}, "owner": {"login": "web"}}});
    scene.assert_sent(&caller, "edit_job", for_team("web"));
    scene.assert_denied(&caller, "edit_job", for_team("legal"), "mine");
    let scene = scene_with("", "*", "arguments = ['owner']\none_of = ['web']");
    assert_contains(scene.run(&["validate"], 0), &["lacking `body.owner` as a single value: edit_job"]);
}

#[test]
fn a_next_link_neither_drops_nor_changes_a_parameter_that_a_rule_has_judged() {
    let scene = scene_with("", "list_jobs", "arguments = ['owner']\none_of = ['web']");
    let gateway = scene.site.serve();
    let caller = scene.caller(&gateway, json!({}));
    let next_call_after = |link: &str| -> Value {
        scene.upstream.reply(Reply::json("[1]").header("link", &format!(r#"<{link}>; rel="next""#)));
        let first_page = caller.call("list_jobs", json!({"owner": "web"}));
        let notes = first_page.notes();
        serde_json::from_str(&notes[notes.find('{').unwrap()..=notes.rfind('}').unwrap()]).unwrap()
    };
    for link in ["/jobs?opaque=abc", "/jobs?opaque=abc&owner=web"] {
        scene.assert_sent(&caller, "list_jobs", next_call_after(link));
        assert_eq!(scene.upstream.last_request().target, "/jobs?owner=web&opaque=abc");
    }
    let message = scene.assert_denied(&caller, "list_jobs", next_call_after("/jobs?opaque=abc&Owner=legal"), "mine");
    assert_contains(message, &["the link to the next page sets `owner`"]);
}

#[test]
fn a_null_that_a_rule_cannot_judge_is_named() {
    let scene = scene_with("", "edit_job", "require = '!has(args.body.mode) || args.body.mode < 3'");
    let gateway = scene.site.serve();
    let arguments = json!({"id": 7, "body": {"mode": null}});
    let message = scene.assert_denied(&scene.caller(&gateway, json!({})), "edit_job", arguments, "mine");
    assert_contains(message, &["`args.body.mode` is null"]);
}
