//! Subjects, roles and organisations belong to the issuer that gives them.

use super::*;

/// A gateway with two issuers. `more` follows the block of the second.
fn serve_two(scene: &Scene, more: &str) -> (Gateway, Issuer) {
    let partner = Issuer::start(&scene.site);
    (scene.serve(&(partner.block() + more)), partner)
}

fn tools_for(gateway: &Gateway, issuer: &Issuer, claims: Value) -> Vec<String> {
    gateway.client("/mcp/notes").bearer(&issuer.token(claims)).names()
}

fn manage(gateway: &Gateway, path: &str, issuer: &Issuer, mut claims: Value) -> Value {
    claims["scope"] = "toolgate:read".into();
    gateway.admin(path).bearer(&issuer.token(claims)).get().json()
}

#[test]
fn a_prefix_keeps_the_roles_and_organisations_of_a_second_issuer_apart() {
    let claims = json!({"org": "acme", "roles": ["staff", "admin"]});
    for (prefix, is_shared) in [("", true), ("prefix = 'partner:'", false), ("prefix = ''", true)] {
        for rule in ["roles = ['staff']", "orgs = ['acme']"] {
            let scene = Scene::new(rule);
            let (gateway, partner) = serve_two(&scene, prefix);
            assert_eq!(tools_for(&gateway, &scene.issuer, claims.clone()), NOTES_TOOLS);
            assert_eq!(tools_for(&gateway, &partner, claims.clone()) == NOTES_TOOLS, is_shared, "{prefix} {rule}");
            assert_eq!(manage(&gateway, "/api/account", &partner, claims.clone())["is_admin"], is_shared);
            assert_eq!(gateway.log(&["both can give the same roles"]).is_empty(), !prefix.is_empty());
        }
    }
}

#[test]
fn no_other_issuer_can_spell_a_prefix() {
    let scene = Scene::new("roles = ['partner:staff']");
    let (gateway, partner) = serve_two(&scene, "prefix = 'partner:'");
    assert_eq!(tools_for(&gateway, &partner, json!({"roles": ["staff"]})), NOTES_TOOLS);
    assert!(tools_for(&gateway, &scene.issuer, json!({"roles": ["partner:staff"]})).is_empty());
    assert_invalid(&scene.caller(&gateway, json!({"org": "partner:acme"})), "organisation of another issuer");
}

#[test]
fn a_prefix_that_could_spell_other_names_does_not_load() {
    let scene = Scene::new("");
    let partner = Issuer::start(&scene.site);
    for (first, second, why) in
        [("", "ad", "separator"), ("eu:", "eu:shop:", "overlaps"), ("eu:shop:", "eu:", "overlaps")]
    {
        scene.configure(&format!("prefix = '{first}'\n{}prefix = '{second}'", partner.block()));
        assert_contains(scene.site.run(&["validate", "--dir", "."]).exited(1).stderr, &[why]);
    }
}

#[test]
fn a_binding_and_a_quota_keep_the_organisations_of_two_issuers_apart() {
    let scene = Scene::new("[tools.get_note]\nbind.id = { claim = 'org' }");
    let (key, block) = api_key(&scene.site, "ci", "org = 'partner-acme'\nscopes = ['notes:read']");
    let quota = "[[quotas]]\nper = 'org'\nlimit = 2\nwindow = '1h'";
    let (gateway, partner) = serve_two(&scene, &format!("prefix = 'partner-'\n{block}{quota}"));
    let get_note = |credential: &str| gateway.client("/mcp/notes").bearer(credential).call("get_note", json!({}));
    let partner_token = partner.token(json!({"org": "acme"}));
    for credential in [&partner_token, &key] {
        assert_eq!(get_note(credential).json()["path"], "/notes/partner-acme");
    }
    assert_eq!(get_note(&scene.issuer.token(json!({"org": "acme"}))).json()["path"], "/notes/acme");
    get_note(&partner_token).failure("RATE_LIMITED");
}

#[test]
fn a_binding_keeps_the_subjects_of_two_issuers_apart() {
    let scene = Scene::new("[tools.get_note]\nbind.id = { claim = 'subject' }");
    let partner = Issuer::start(&scene.site);
    let key_at = |id: &str, issuer: &str| {
        api_key(&scene.site, id, &format!("scopes = ['notes:read']\nowner = 'ann'\nowner_issuer = '{issuer}'"))
    };
    let (home_key, home) = key_at("home", &scene.issuer.url());
    let (away_key, away) = key_at("away", &partner.url());
    let (stray_key, stray) = key_at("stray", "https://removed.test");
    let gateway = scene.serve(&format!("{}prefix = 'partner-'\n{home}{away}{stray}", partner.block()));
    let get_note = |credential: &str| gateway.client("/mcp/notes").bearer(credential).call("get_note", json!({}));
    for credential in [scene.issuer.token(json!({"sub": "ann"})), home_key] {
        assert_eq!(get_note(&credential).json()["path"], "/notes/ann");
    }
    for credential in [partner.token(json!({"sub": "ann"})), away_key] {
        assert_eq!(get_note(&credential).json()["path"], "/notes/partner-ann");
    }
    for credential in [scene.issuer.token(json!({"sub": "partner-ann"})), stray_key] {
        get_note(&credential).failure("CLAIM_MISSING");
    }
    gateway.wait_for_log(&["`owner_issuer` is none of"]);
}

#[test]
fn a_key_belongs_to_its_owner_at_one_issuer() {
    let scene = Scene::new("");
    let partner = Issuer::start(&scene.site);
    let (_, home) = api_key(&scene.site, "home", "owner = 'alice'");
    let (_, away) = api_key(&scene.site, "away", &format!("owner = 'alice'\nowner_issuer = '{}'", partner.url()));
    let (key, unowned) = api_key(&scene.site, "alice", "scopes = ['toolgate:read']");
    let gateway = scene.serve(&format!("{}prefix = ''\n{home}{away}{unowned}", partner.block()));
    let ids =
        |listing: Value| Value::from_iter(listing["keys"].as_array().unwrap().iter().map(|key| key["id"].clone()));

    assert_eq!(ids(manage(&gateway, "/api/keys", &scene.issuer, json!({}))), json!(["home"]));
    assert_eq!(ids(manage(&gateway, "/api/keys", &partner, json!({}))), json!(["away"]));
    assert_eq!(ids(gateway.admin("/api/keys").bearer(&key).get().json()), json!(["alice"]));
    for subject in ["home".to_owned(), "key:home".to_owned(), format!("{}#alice", scene.issuer.url())] {
        assert_eq!(ids(manage(&gateway, "/api/keys", &partner, json!({"sub": subject}))), json!([]));
    }
}

#[test]
fn a_binding_keeps_every_other_claim_of_two_issuers_apart() {
    let scene = Scene::new("[tools.get_note]\nbind.id = { claim = 'tenant.id' }");
    let (gateway, partner) = serve_two(&scene, "prefix = 'partner-'");
    let get_note = |issuer: &Issuer, id: &str| {
        let token = issuer.token(json!({"tenant": {"id": id}}));
        gateway.client("/mcp/notes").bearer(&token).call("get_note", json!({}))
    };
    assert_eq!(get_note(&scene.issuer, "acme").json()["path"], "/notes/acme");
    assert_eq!(get_note(&partner, "acme").json()["path"], "/notes/partner-acme");
    get_note(&scene.issuer, "partner-acme").failure("CLAIM_MISSING");
}

#[test]
fn a_key_does_not_pass_to_a_namesake_when_its_owners_issuer_is_removed() {
    let scene = Scene::new("[tools.get_note]\nbind.id = { claim = 'subject' }");
    let partner = Issuer::start(&scene.site);
    let (key, block) = api_key(&scene.site, "home", "owner = 'alice'\nscopes = ['notes:read']");
    let remaining = format!("admin_listen = '127.0.0.1:0'\n{}prefix = 'partner-'\n{block}", partner.block());
    let gateway = scene.site.replace("gateway.toml", remaining).serve();

    assert_eq!(manage(&gateway, "/api/keys", &partner, json!({"sub": "alice"}))["keys"], json!([]));
    assert_eq!(gateway.client("/mcp/notes").bearer(&key).call("get_note", json!({})).json()["path"], "/notes/alice");
    gateway.wait_for_log(&["`owner` is a subject at the first issuer without"]);
}
