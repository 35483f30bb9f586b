//! `generate_run`.

use super::*;

#[test]
fn a_draft_is_a_config_that_loads_and_nothing_is_stored() {
    let office = Office::open();
    let draft = ok(&office.ask("reader", "POST /api/generate", &json!({"name": "jots", "spec": NOTES})));
    assert_eq!(column(&draft["tools"], "name"), json!(NOTES_TOOLS));
    assert_eq!([&draft["lint"]["tools"], &draft["omitted"]["operations"]], [3, 0]);
    assert_eq!(column(&office.get("admin", "/api/apis")["apis"], "name"), json!(["notes", "ops"]));

    let site = Site::new();
    site.write("openapi.yaml", NOTES).write("jots.toml", draft["config"].as_str().unwrap());
    let listed = site.run(&["print-tools", "--all", "--config", "jots.toml"]).exited(0).json();
    assert_eq!(column(&listed["tools"], "name"), json!(NOTES_TOOLS));
}

#[test]
fn the_public_get_the_first_25_operations_and_a_record_of_the_rest() {
    let office = Office::open();
    let names: Vec<_> = (10..40).map(|n| format!("get{n}")).collect();
    let order = json!({"body": {"spec": spec_of(&names.iter().map(String::as_str).collect::<Vec<_>>())}});
    let draft = office.gateway.client("/mcp/ops/public").call("generate_run", order.clone()).json();
    assert_eq!(column(&draft["tools"], "name"), json!(names[..25]));
    assert_eq!(json!([draft["omitted"]["operations"], draft["omitted"]["names"][0]]), json!([5, "GET /get35"]));
    assert_eq!(office.client("reader", "/mcp/ops").call("generate_run", order).json()["omitted"]["operations"], 0);
}

#[test]
fn a_document_reaches_no_file_and_no_url_and_has_a_limit() {
    let office =
        Office::with("", |site, _| _ = site.secret("far-away").write("part.json", r#"{"enum": ["far-away"]}"#));
    let file = office.site.path("part.json").display().to_string();
    for target in ["part.json".into(), format!("file://{file}"), format!("{}/part.json", office.upstream.url())] {
        let spec = NOTES.replace("{ type: integer }", &format!("{{ $ref: '{target}' }}"));
        assert_contains(
            &ok(&office.ask("reader", "POST /api/generate", &json!({"spec": spec})))["diagnostics"],
            &["only to itself"],
        );
    }
    assert!(office.upstream.requests().is_empty());
    let run = |spec: String| office.ask("reader", "POST /api/generate", &json!({"spec": spec}));
    assert_refused(&run(" ".repeat(5 << 20)), 413, "above the limit");
    assert_refused(&run("a: [".into()), 422, "cannot be read");
}
