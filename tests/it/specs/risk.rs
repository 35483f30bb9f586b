//! Which operations `expose` holds back for what they do, and how the operator learns why.

use super::*;

/// A site with one API. Each operation is given by its route, such as `POST /jobs`, and its OpenAPI object.
pub fn site_of(operations: &[(&str, Value)], components: &Value, settings: &str) -> Site {
    let mut paths = json!({});
    for (route, operation) in operations {
        let (method, path) = route.split_once(' ').unwrap();
        paths[path][method.to_lowercase()] = operation.clone();
    }
    let spec = json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": components}});
    let site = Site::new();
    let config = format!("spec = 'spec.json'\nbase_url = 'http://127.0.0.1:9'\n{settings}");
    site.write("spec.json", spec.to_string()).write("api.toml", config);
    site
}

/// Says of each operation that is held back, by its route, why it is.
#[track_caller]
pub fn held_back(site: &Site) -> Value {
    let report = site.run(&["lint", "--json", "--config", "api.toml"]).exited(0).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let entry =
        |held: &Value| (text(&held["route"]), format!("{}: {}", text(&held["reason"]), text(&held["evidence"])));
    report["apis"]["api"]["held_back"].as_array().unwrap().iter().map(entry).collect()
}

pub fn content(schema: Value) -> Value {
    json!({"content": {"application/json": Value::from_iter([("schema", schema)])}})
}

/// Checks rows of a route, an id, a summary, and the reason why it is held back, which is empty if it is served.
#[track_caller]
fn assert_judged(rows: &[(&str, &str, &str, &str)]) {
    let operations: Vec<_> =
        rows.iter().map(|(route, id, summary, _)| (*route, json!({"operationId": id, "summary": summary}))).collect();
    let held = held_back(&site_of(&operations, &json!({}), "expose = 'write'"));
    for (route, _, _, reason) in rows {
        assert_eq!(held[route].as_str().unwrap_or_default(), *reason, "{route}");
    }
}

#[test]
fn a_write_that_destroys_interrupts_or_pays_is_held_back_wherever_the_spec_says_so() {
    assert_judged(&[
        ("DELETE /a", "a", "", "as destructive: its method deletes"),
        ("POST /b", "resetBranch", "", "as destructive: `reset` in its name"),
        ("POST /c/{id}/cancel/", "c", "", "as destructive: `cancel` in its path"),
        ("POST /d/delete/{id}", "d", "", "as destructive: `delete` in its path"),
        ("POST /e/{name}:rollback", "e", "", "as destructive: `roll_back` in its path"),
        ("POST /pods/{name}/eviction", "f", "", "as destructive: `eviction` in its path"),
        ("POST /g/deleteall", "g", "", "as destructive: `delete` in its path"),
        ("PUT /h", "h", "This endpoint restores a snapshot.", "as destructive: `restore` in its summary"),
        ("PUT /i", "i", "Enable or disable the service", "as destructive: `disable` in its summary"),
        ("POST /accounts/{id}/close", "j", "", "as destructive: `close` in its path"),
        ("POST /k", "findAndReset", "", "as destructive: `reset` in its name"),
        ("POST /payouts", "", "", "for moving money: `pay_out` in its path"),
        ("POST /payments/{id}/return", "o", "Return a payment", "for moving money: `payment` in its path"),
        ("POST /l", "createRefund", "", "for moving money: `refund` in its name"),
        ("POST /users/{id}/roles", "m", "", "as sensitive: `role` in its path"),
        ("POST /n/sql", "n", "", "as sensitive: `sql` in its path"),
    ]);
}

#[test]
fn ordinary_operations_are_served_though_they_mention_such_things() {
    assert_judged(&[
        ("POST /issues/{id}/close", "closeIssue", "", ""),
        ("POST /refunds/search", "searchRefunds", "", ""),
        ("POST /payment_methods", "addPaymentMethod", "", ""),
        ("PUT /notes/{reset}", "saveNote", "Save a note, so that nobody need restore it", ""),
        ("GET /refunds/{id}", "getRefund", "", ""),
        ("GET /orders/cancelled", "cancelledOrders", "", ""),
        ("GET /updates", "listUpdates", "", ""),
        ("GET /posts/{id}", "post", "", ""),
        ("GET /archive", "archive", "Archive contents", ""),
        ("GET /firmware/update", "firmware", "Get the newest firmware", ""),
        ("POST /issues/{id}/comment", "a", "", ""),
        ("POST /issues/{id}/assign", "b", "", ""),
        ("POST /pulls/{id}/merge", "c", "", ""),
        ("POST /issues/{id}/watchers", "d", "", ""),
        ("POST /f", "form", "", ""),
        ("POST /payment/refund/get", "paymentRefundGet", "", ""),
        ("GET /rules", "rules", "List the rules for an access token", ""),
        ("GET /chart", "chart", "Renders a chart", ""),
        ("GET /files/raw/{path}", "getRawFile", "", ""),
    ]);
}

#[test]
fn a_read_that_says_it_writes_is_held_back() {
    assert_judged(&[
        ("GET /views.update", "views_update", "", "as a read that says it writes: `update` in its name"),
        ("GET /a/{id}/publish", "getAPublish", "", "as a read that says it writes: `publish` in its path"),
        ("GET /b", "b", "Archives a channel", "as a read that says it writes: `archive` in its summary"),
        ("GET /c", "startJob", "", "as a read that says it writes: `start` in its name"),
        ("GET /d", "updateList", "", "as a read that says it writes: `update` in its name"),
        ("GET /f", "copyPadUsingGET_1", "", "as a read that says it writes: `copy` in its name"),
        ("GET /h", "statusUpdate", "", "as a read that says it writes: `update` in its name"),
        ("GET /g", "g", "Ring a bell", "as a read that says it writes: its verb is not known to be harmless"),
        ("GET /e/reboot/{id}", "e", "", "as destructive: `reboot` in its path"),
    ]);
}

#[test]
fn what_lies_beneath_an_api_is_held_back_even_from_reads() {
    assert_judged(&[
        ("GET /storage/raw/{path}", "a", "", "as sensitive: `raw` in its path"),
        ("GET /debug/pprof/heap", "b", "", "as sensitive: `pprof` in its path"),
        ("GET /pods/{name}/portforward", "c", "", "as sensitive: `port_forward` in its path"),
        ("GET /d", "getEnvVars", "", "as sensitive: `env_var` in its name"),
        ("GET /apps/{id}/env", "f", "", "as sensitive: `env` in its path"),
        ("GET /g", "g", "List the environment variables", "as sensitive: `environment_variable` in its summary"),
        ("GET /envs", "h", "", ""),
        ("GET /e", "e", "Read the private key of a host", "as sensitive: `private_key` in its summary"),
    ]);
}

#[test]
fn a_sensitive_word_holds_back_a_read_too_and_no_word_beside_it_excuses_it() {
    assert_judged(&[
        ("GET /roles", "a", "", "as sensitive: `role` in its path"),
        ("GET /b/{permission}", "b", "", "as sensitive: `permission` in its path"),
        ("POST /transfer/get", "c", "", "as sensitive: `transfer` in its path"),
        ("GET /public_keys", "d", "", "as sensitive: `public_key` in its path"),
        ("GET /e/{page_token}", "e", "", "as sensitive: `token` in its path"),
        ("GET /f", "getAdminPass", "", "as sensitive: `admin_pass` in its name"),
        ("GET /cards/{id}/cvv", "g", "", "as sensitive: `cvv` in its path"),
        ("POST /h", "dropOff", "", "as destructive: `drop` in its name"),
    ]);
}

#[test]
fn a_write_of_a_kind_that_often_does_harm_is_held_back() {
    let taking = |name: &str, schema: Value| json!({"requestBody": content(json!({"properties": Value::from_iter([(name, schema)])}))});
    let rows = [
        ("POST /hosts/{id}/zap", json!({}), "its verb is not known to be harmless"),
        ("POST /servers", json!({}), "`server` in its path"),
        ("POST /plan/renew", json!({}), "`renew` in its path"),
        ("PUT /users/{id}/status", json!({}), "`status` in its path"),
        ("POST /a", json!({"description": "Adds one. You will be charged."}), "`be charged` in its description"),
        (
            "PATCH /b/{id}",
            taking("status", json!({"enum": ["active", "suspended"]})),
            "`status.suspended` in its input",
        ),
        ("PUT /c", taking("rotateAll", json!({"type": "boolean"})), "`rotateAll` in its input"),
        ("PUT /e", taking("bot_token", json!({"type": "string"})), "`bot_token` in its input"),
        ("POST /d", taking("payment_method_id", json!({})), "`payment_method_id` in its input"),
    ];
    let operations: Vec<_> = rows.iter().map(|(route, operation, _)| (*route, operation.clone())).collect();
    let held = held_back(&site_of(&operations, &json!({}), "expose = 'write'"));
    for (route, _, evidence) in rows {
        assert_eq!(held[route], format!("as a write that may do harm: {evidence}"), "{route}");
    }
    let settled = site_of(&operations, &json!({}), "expose = 'write'\ntools.post_servers.risk = 'write'");
    assert_eq!(held_back(&settled)["POST /servers"], Value::Null);
}

#[test]
fn inputs_and_descriptions_show_what_a_plain_name_does_not() {
    let taking = |schema| json!({"requestBody": content(schema)});
    let step = json!({"properties": {"request_delete_range": {"type": "object"}}});
    let action = |is_required| json!({"parameters": [{"name": "action", "in": "query", "required": is_required, "schema": {"enum": ["delete"]}}]});
    let operations = [
        ("POST /txn", taking(json!({"properties": {"success": {"type": "array", "items": step}}}))),
        ("POST /power", taking(json!({"properties": {"action": {"enum": ["start", "reboot"]}}}))),
        ("POST /wires", taking(json!({"properties": {"amount": {}}}))),
        ("POST /moves", taking(json!({"required": ["amount"], "properties": {"amount": {}, "to_account": {}}}))),
        ("PATCH /me", taking(json!({"properties": {"new_password": {"type": "string", "writeOnly": true}}}))),
        ("POST /finish", json!({"description": "Finish it. This cannot be undone."})),
        ("GET /do", action(true)),
        ("GET /events", action(false)),
        ("POST /merge", taking(json!({"properties": {"delete_branch": {"type": "boolean"}}}))),
        ("PATCH /doc", taking(json!({"items": {"properties": {"op": {"enum": ["add", "remove", "replace"]}}}}))),
        ("POST /subscriptions", taking(json!({"properties": {"topic": {}}}))),
    ];
    let expected = json!({
        "POST /txn": "as destructive: `success.request_delete_range` in its input",
        "POST /power": "as destructive: `action.reboot` in its input",
        "POST /wires": "for moving money: `amount` in its input",
        "POST /moves": "for moving money: `amount` in its input",
        "PATCH /me": "as sensitive: `new_password` in its input",
        "POST /finish": "as destructive: `cannot be undone` in its description",
        "GET /do": "as destructive: `action.delete` in its input",
    });
    assert_eq!(held_back(&site_of(&operations, &json!({}), "expose = 'write'")), expected);
}

fn refund_and_update(settings: &str) -> Site {
    let operations =
        [("POST /refunds", json!({"operationId": "refund"})), ("GET /v", json!({"operationId": "views_update"}))];
    site_of(&operations, &json!({}), settings)
}

#[test]
fn a_tool_that_is_enabled_by_name_is_served_at_the_risk_that_it_has() {
    let gateway = refund_and_update("tools.refund.enabled = true\ntools.views_update.enabled = true").serve();
    assert_eq!(gateway.client("/mcp/api").names(), ["refund", "views_update"]);
    assert_eq!(gateway.client("/mcp/api/readonly").names(), [""; 0]);
    gateway.client("/mcp/api").call("refund", json!({})).failure("CONFIRMATION_REQUIRED");
}

#[test]
fn a_risk_in_the_config_overrules_the_judgement() {
    let site = refund_and_update("expose = 'write'\ntools.refund.risk = 'write'\ntools.views_update.risk = 'read'");
    let gateway = site.serve();
    let tools = gateway.client("/mcp/api").list();
    assert_eq!(names_in(&tools), ["refund", "views_update"]);
    assert_eq!(tools[0]["inputSchema"]["properties"].get("confirm"), None);
    assert_eq!(gateway.client("/mcp/api/readonly").names(), ["views_update"]);
}

#[test]
fn each_command_gives_the_reason_the_evidence_and_the_way_to_enable() {
    let site = refund_and_update("expose = 'read'");
    for command in ["validate", "print-tools", "lint"] {
        let output = site.run(&[command, "--config", "api.toml"]).exited(0);
        let said = output.stdout + &output.stderr;
        assert_contains(&said, &["says it writes", "`update` in its name", "[tools.views_update]", "enabled = true"]);
        assert!(!said.contains("refund"), "`expose` does not cover a write: {said}");
    }
}

#[test]
fn graphql_is_judged_by_the_same_rules() {
    let schema = "enum Action { START REBOOT } type Host { id: ID connectionString: String cvv: String }
        type Query { host: Host, refunds: [ID], sendInvite: ID }
        type Mutation { resetHost: ID, createPayout: ID, power(action: Action): ID, rename(name: String): ID }";
    let site = Site::new();
    let config = "spec = 's.graphql'\nexpose = 'write'\ngraphql.operations = ['named.graphql']";
    site.write("s.graphql", schema).write("api.toml", config);
    site.write("named.graphql", "mutation GetReady { resetHost } query Card { host { cvv } }");
    let expected = json!({
        "query sendInvite": "as a read that says it writes: `send` in its name",
        "query Card": "as sensitive: `Host.cvv` in its selection",
        "mutation resetHost": "as destructive: `reset` in its name",
        "mutation GetReady": "as destructive: `reset` in its name",
        "mutation createPayout": "for moving money: `pay_out` in its name",
        "mutation power": "as destructive: `action.REBOOT` in its input",
    });
    assert_eq!(held_back(&site), expected);
    let output = site.run(&["print-tools", "--config", "api.toml"]);
    assert_eq!(names(&output), ["mutation_rename", "query_host", "query_refunds"]);
    assert_contains(output.stderr, &["Host.connectionString, Host.cvv"]);
}
