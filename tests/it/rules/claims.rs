//! Claims that are lists or objects, and the claims of keys.

use super::*;

#[test]
fn a_claim_may_be_one_name_a_list_or_an_object() {
    let scene = Scene::new(&format!("roles = ['dev']\n{}", OWN_PROJECTS.replace("\"teams\"", "\"groups.teams\"")));
    let gateway = scene.site.serve();
    let as_shapes =
        |name: &str| [json!(name), json!(["x", name]), json!({name: {"id": 1}, "legal": false}), json!([{name: true}])];
    for (teams, roles) in as_shapes("web").into_iter().zip(as_shapes("dev")) {
        let member = scene.caller(&gateway, json!({"roles": roles, "groups": {"teams": teams}}));
        scene.assert_sent(&member, "create_issue", json!({"owner": "web"}));
        scene.assert_denied(&member, "create_issue", json!({"owner": "legal"}), "own projects");
    }
    let member = scene.caller(&gateway, json!({"roles": ["dev"], "groups": {"teams": {"id": "web"}}}));
    scene.assert_denied(&member, "create_issue", json!({"owner": "id"}), "own projects");
}

#[test]
fn a_list_is_bound_to_an_input_that_takes_one() {
    let bind = "bind = { orgs = { claim = 'teams' }, viewers = { claim = 'teams' } }";
    let scene =
        Scene::new(&format!("[tools.create_board]\n{bind}\n[tools.create_issue]\nbind.owner = {{ claim = 'teams' }}"));
    let gateway = scene.site.serve();
    let member = scene.caller(&gateway, json!({"teams": ["web", "payments"]}));
    scene.assert_sent(&member, "create_board", json!({"body": {}}));
    let request = scene.upstream.last_request();
    assert_eq!(request.target, "/boards?orgs=web&orgs=payments");
    assert_eq!(request.json(), json!({"viewers": ["web", "payments"]}));
    member.call("create_board", json!({"body": {"more": {"viewers": ["web", "legal"]}}})).failure("INVALID_ARGUMENTS");
    // Of several names, none is picked for an input that takes one.
    assert!(member.names().contains(&"create_board".into()) && !member.names().contains(&"create_issue".into()));
    member.call("create_issue", json!({})).failure("CLAIM_MISSING");
    scene.caller(&gateway, json!({"teams": []})).call("create_board", json!({"body": {}})).failure("CLAIM_MISSING");
    let of_one = scene.caller(&gateway, json!({"teams": {"web": {}}}));
    assert_eq!(of_one.call("create_issue", json!({})).json()["path"], "/repos/web/issues");
}

#[test]
fn a_key_has_the_claims_that_config_gives_it() {
    let scene = Scene::new(OWN_PROJECTS);
    let create = ["keys", "create", "bot", "--dir", ".", "--scope", "forge:write", "--claim", "teams=web, ci"];
    let key = scene.site.run(&create).exited(0).stdout;
    let bot = scene.site.serve();
    let client = bot.client("/mcp/forge").bearer(key.trim());
    scene.assert_sent(&client, "create_issue", json!({"owner": "ci"}));
    scene.assert_denied(&client, "create_issue", json!({"owner": "legal"}), "own projects");
}

#[test]
fn a_second_issuer_cannot_give_the_teams_of_the_first() {
    let expression = "[[rules]]\nname = 'reads'\ntools = ['list_repos']\nrequire = 'args.owner in caller.claims.teams'";
    let scene = Scene::new(&format!("{OWN_PROJECTS}{expression}"));
    let partner = Issuer::start(&scene.site);
    scene.add_to_gateway(&format!("{}prefix = 'partner-'", partner.block()));
    let gateway = scene.site.serve();
    for teams in [json!(["web"]), json!({"web": {}})] {
        let token = partner.token(json!({"teams": teams, "scope": "forge:read forge:write"}));
        let guest = gateway.client("/mcp/forge").bearer(&token);
        let host = scene.caller(&gateway, json!({"teams": ["partner-web", "web"]}));
        for (tool, rule) in [("create_issue", "own projects"), ("list_repos", "reads")] {
            scene.assert_sent(&guest, tool, json!({"owner": "partner-web"}));
            scene.assert_denied(&guest, tool, json!({"owner": "web"}), rule);
            scene.assert_denied(&host, tool, json!({"owner": "partner-web"}), rule);
        }
    }
}
