//! Creating, updating and deleting pairs, and what those can never do.

use std::path::Path;

use super::*;

/// Each file below a directory, with its content.
fn files_in(directory: &Path) -> std::collections::BTreeMap<String, String> {
    let of = |path: std::path::PathBuf| match path.is_dir() {
        true => files_in(&path),
        false => [(path.display().to_string(), std::fs::read_to_string(&path).unwrap())].into(),
    };
    std::fs::read_dir(directory).unwrap().flat_map(|entry| of(entry.unwrap().path())).collect()
}

fn overlay(target: &str, update: Value) -> String {
    let action = Value::from_iter([("target", target.into()), ("update", update)]);
    json!({"overlay": "1.0.0", "info": {"title": "t", "version": "1"}, "actions": [action]}).to_string()
}

impl Office {
    fn create(&self, changes: &Value) -> Response {
        let mut body =
            json!({"name": "jots", "base_url": self.upstream.url(), "spec": NOTES, "tools": {"get_note": true}});
        body.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        self.ask("admin", "POST /api/apis", &body)
    }

    fn update(&self, api: &str, mut changes: Value) -> Response {
        changes["revision"] = self.revision(api).into();
        self.ask("admin", &format!("PATCH /api/apis/{api}"), &changes)
    }

    fn delete(&self, api: &str) -> Response {
        self.ask("admin", &format!("DELETE /api/apis/{api}?revision={}", self.revision(api)), &Value::Null)
    }

    fn tools_of(&self, api: &str) -> Value {
        column(&self.get("admin", &format!("/api/apis/{api}"))["tools"], "name")
    }
}

#[test]
fn editing_is_off_until_gateway_toml_turns_it_on() {
    let gateway = Site::new().write("gateway.toml", ADMIN_LISTEN).api("notes", &Upstream::start(), "").serve();
    for (method, target) in
        [(Method::POST, "/api/apis"), (Method::PATCH, "/api/apis/notes"), (Method::DELETE, "/api/apis/notes")]
    {
        assert_refused(&gateway.admin(target).send(method, "{}"), 403, "management.edit_apis");
    }
}

#[test]
fn a_pair_is_created_changed_and_removed_and_each_answer_finds_it_served() {
    let office = Office::open();
    let before = files_in(&office.site.directory());
    let rehearsal = ok(&office.create(&json!({"dry_run": true})));
    assert_eq!(column(&rehearsal["tools"]["added"], "tool"), json!(["get_note"]));
    assert_eq!(files_in(&office.site.directory()), before);

    let created = ok(&office.create(&json!({})));
    assert_eq!([&created["to"], &rehearsal["to"]], [&office.revision("jots"); 2].map(String::as_str));
    assert_refused(&office.create(&json!({})), 409, "taken");

    office.upstream.reply(Reply::json(spec_of(&["get_note", "ping"])));
    let renamed = overlay("$.paths['/ping'].get", json!({"operationId": "pong"}));
    let changes = json!({"spec_url": office.upstream.url(), "overlays": [renamed], "tools": {"pong": true}});
    let updated = ok(&office.update("jots", changes));
    assert_contains(&updated["files"][0]["diff"], &["+[tools.pong]"]);
    assert_eq!((&updated["served"], office.tools_of("jots")), (&json!(true), json!(["get_note", "pong"])));
    assert_eq!(files_in(&office.site.path("managed")).len(), 2);
    let late =
        office.ask("admin", "PATCH /api/apis/jots", &json!({"revision": created["to"], "tools": {"pong": false}}));
    assert_refused(&late, 409, &office.revision("jots"));

    assert_eq!(ok(&office.delete("jots"))["served"], true);
    assert_eq!(files_in(&office.site.directory()), before);
}

#[test]
fn an_update_keeps_the_rest_of_the_config_as_it_was_written() {
    let settings = "# Ask the notes team first.\nroles = ['admin']\ntools = { create_note = { confirm = 'person' } }";
    let office = Office::with("", |site, upstream| _ = site.api("notes", upstream, settings));
    ok(&office.update("notes", json!({"tools": {"get_note": false, "create_note": false}})));
    assert_contains(office.site.read("notes.toml"), &["# Ask the notes team first.\nroles = ['admin']\n", "'person'"]);
    assert_eq!(office.tools_of("notes"), json!(["list_notes"]));
}

#[test]
fn a_renamed_tool_is_disabled_by_the_name_that_callers_know() {
    let office = Office::with("", |site, upstream| _ = site.api("notes", upstream, "tools.get_note.name = 'fetch'"));
    let serves_it = || office.tools_of("notes").as_array().unwrap().contains(&json!("fetch"));
    assert!(serves_it());
    ok(&office.update("notes", json!({"tools": {"fetch": false}})));
    assert!(!serves_it());
}

#[test]
fn a_creation_never_names_a_secret_a_file_a_variable_or_another_origin() {
    let (office, elsewhere) = (Office::open(), Upstream::start());
    office.site.secret("far-away").write("part.json", r#"{"enum": ["far-away"]}"#);
    office.upstream.reply(Reply::status(302).header("location", &elsewhere.url()));
    let (before, allowed) = (files_in(&office.site.directory()), office.upstream.url());
    let referring = |target: &str| NOTES.replace("{ type: integer }", &format!("{{ $ref: '{target}' }}"));
    let adding = overlay("$.paths['/notes'].get.parameters[0].schema", json!({"$ref": "../../part.json"}));
    for (changes, status, why) in [
        (json!({"name": "gateway"}), 400, "cannot name"),
        (json!({"name": "toolgate"}), 400, "cannot name"),
        (json!({"name": "../jots"}), 400, "cannot name"),
        (json!({"name": "notes"}), 409, "taken"),
        (json!({"name": "ops_apis", "spec": spec_of(&["list"]), "tools": {"list": true}}), 403, "another API"),
        (json!({"auth": {"type": "bearer", "token": {"env": "HOME"}}}), 400, "unknown field"),
        (json!({"base_url": {"env": "HOME"}}), 400, "expected a string"),
        (json!({"spec": {"file": "part.json"}}), 400, "expected a string"),
        (json!({"tools": {"get_note": {"public": true}}}), 400, "expected a boolean"),
        (json!({"spec": "builtin:management"}), 422, "would not load"),
        (json!({"spec": "notes.yaml"}), 422, "would not load"),
        (json!({"tools": {"x]\n[auth": true}}), 422, "would not load"),
        (json!({"spec": referring("../../part.json")}), 403, "may not refer"),
        (json!({"spec": referring("../../absent.json")}), 403, "may not refer"),
        (json!({"spec": referring(&elsewhere.url())}), 403, "may not refer"),
        (json!({"overlays": [adding]}), 403, "may not refer"),
        (json!({"base_url": elsewhere.url()}), 403, "api_origins"),
        (json!({"base_url": format!("{allowed}@{}", elsewhere.address)}), 403, "api_origins"),
        (json!({"base_url": format!("{allowed}?key=1")}), 403, "query"),
        (json!({"spec": null, "spec_url": elsewhere.url()}), 403, "api_origins"),
        (json!({"spec": null, "spec_url": allowed}), 422, "302"),
        (json!({"spec": spec_of(&["purge"]), "tools": {"purge": true}}), 403, "destructive"),
    ] {
        assert_refused(&office.create(&changes), status, why);
    }
    assert_eq!(files_in(&office.site.directory()), before);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_value_of_several_segments_is_no_way_around_a_rule() {
    let spec = spec_of(&["look", "payroll"]).replace("/payroll", "/staff/pay/roll");
    let office = Office::with("", |site, upstream| {
        site.pair("ruled", &spec, upstream, "[tools.payroll]\nroles = ['hr']");
    });
    let adding = |path: &str, pattern: &str| {
        let parameters = json!([{"name": "any", "in": "path", "schema": {"type": "string", "pattern": pattern}}]);
        let operation = json!({"get": {"operationId": "alias", "parameters": parameters}});
        json!({"overlays": [overlay("$.paths", json!({path: operation}))]})
    };
    for (path, pattern) in [
        ("/{+any}", ""),
        ("/staff/{any=**}", ""),
        ("/{any=staff/*/*}", ""),
        ("/{any}", "staff/[^/]+/[^/]+"),
        ("/staff/pay/roll{/any}", ""),
        ("/staff{/any,other}", ""),
        ("/staff/pay/:any", ""),
    ] {
        assert_refused(&office.update("ruled", adding(path, pattern)), 403, "`payroll`");
    }
    ok(&office.update("ruled", adding("/files/{+any}", "")));
}

#[test]
fn an_update_or_a_deletion_never_gets_around_a_credential_or_a_rule() {
    // Only its name shows that `purge` is destructive, so another name would hide that.
    let spec = spec_of(&["look", "payroll", "internal", "purge"]).replace("/purge", "/cache");
    let elsewhere = Upstream::start();
    let office = Office::with("", |site, upstream| {
        let rules = "exclude = ['intern*']\n[tools.payroll]\nroles = ['hr']\n[tools.look]\npublic = true";
        site.pair("ruled", &spec, upstream, rules).api("bound", upstream, "bind.id = { claim = 'org' }");
        site.secret_env("TOKEN", "hunter2hunter2");
        site.api("keyed", &elsewhere, "auth = { type = 'bearer', token = { env = 'TOKEN' } }");
        let served = NOTES.replace("paths:", &format!("servers: [{{ url: '{}' }}]\npaths:", upstream.url()));
        site.write("loose.yaml", served).write("loose.toml", "spec = 'loose.yaml'\nexpose = 'read'");
    });
    let before = files_in(&office.site.directory());
    let naming = |path: &str, name: &str| overlay(&format!("$.paths['{path}'].get"), json!({"operationId": name}));
    let adding = |path: &str| {
        let parameters = json!([{"name": "any", "in": "path", "required": true, "schema": {"type": "string"}}]);
        overlay("$.paths", json!({path: {"get": {"operationId": "alias", "parameters": parameters}}}))
    };
    for (api, changes, status, why) in [
        (
            "notes",
            json!({"spec": NOTES.replace("{ type: integer }", "{ $ref: '../../notes.yaml#/info' }")}),
            403,
            "may not refer",
        ),
        ("ruled", json!({"roles": []}), 400, "unknown field"),
        ("keyed", json!({"base_url": office.upstream.url()}), 400, "unknown field"),
        ("ruled", json!({"tools": {"purge": true}}), 403, "destructive"),
        ("ruled", json!({"overlays": [naming("/cache", "tidy")]}), 403, "`purge`"),
        ("ruled", json!({"overlays": [naming("/internal", "outer")]}), 403, "`internal`"),
        ("ruled", json!({"overlays": [naming("/payroll", "look"), naming("/look", "payroll")]}), 403, "get around"),
        ("ruled", json!({"overlays": [naming("/payroll", "wages")]}), 422, "would not load"),
        ("ruled", json!({"overlays": [adding("/{any}")]}), 403, "get around"),
        ("ruled", json!({"overlays": [adding("/PAYROLL/")]}), 403, "`payroll`"),
        ("bound", json!({"tools": {"list_notes": true}}), 403, "binds parameters"),
        ("bound", json!({"spec": NOTES}), 403, "binds parameters"),
        ("keyed", json!({"spec": spec}), 403, "api_origins"),
        (
            "loose",
            json!({"spec": office.site.read("loose.yaml").replace(&office.upstream.url(), &elsewhere.url())}),
            403,
            "api_origins",
        ),
        ("ops", json!({"tools": {"apis_list": false}}), 403, "through itself"),
    ] {
        assert_refused(&office.update(api, changes), status, why);
    }
    for api in ["ruled", "bound", "keyed"] {
        assert_refused(&office.delete(api), 403, "only an operator");
    }
    assert_eq!(files_in(&office.site.directory()), before);
    assert_eq!(ok(&office.update("keyed", json!({"tools": {"get_note": false}})))["served"], true);
}
