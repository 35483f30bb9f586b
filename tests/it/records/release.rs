//! What the first release stored opens whole. `released/README.md` says what that is.

use std::path::Path;

use super::*;

fn key(id: &str) -> String {
    format!("ak_{}", &id.repeat(40)[..40])
}

fn released_site(upstream: &Upstream) -> Site {
    let site = Site::new();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/records/released");
    for folder in ["config", "state"] {
        for entry in std::fs::read_dir(fixture.join(folder)).unwrap().map(Result::unwrap) {
            site.write(&format!("../{folder}/{}", entry.file_name().display()), std::fs::read(entry.path()).unwrap());
        }
    }
    site.env("UPSTREAM_URL", &upstream.url());
    site.write("gateway.toml", format!("{ADMIN_LISTEN}{}", site.read("gateway.toml"))).clone()
}

#[test]
fn its_revocation_counters_and_feedback_are_all_there() {
    let upstream = Upstream::start();
    let gateway = released_site(&upstream).serve();
    assert_eq!(status_of(&gateway.client("/mcp").bearer(&key("revoked"))), 401);

    let agent = gateway.client("/mcp/orders").bearer(&key("agent"));
    let refusals: Vec<_> = (0..3).map(|_| agent.call("list_orders", json!({})).is_error()).collect();
    assert_eq!(refusals, [false, false, true]);

    let feedback = gateway.admin("/api/feedback").bearer(&key("admin")).get().json();
    let reports = feedback["feedback"].as_array().unwrap().iter();
    let reports: Value = reports.map(|report| json!([report["caller"], report["page"], report["text"]])).collect();
    let expected = json!([
        ["key:admin", null, "Prices are in €, and \"total\" isn't explained.\nPlease add it."],
        ["key:agent", "guides/intro", "The guide does not say how to list refunds."],
    ]);
    assert_eq!(reports, expected);
}

#[test]
fn its_revisions_are_all_there_and_the_last_stands_in_for_a_broken_pair() {
    let upstream = Upstream::start();
    let site = released_site(&upstream);
    let spec = site.read("orders.openapi.yaml");
    let gateway = site.write("orders.openapi.yaml", "broken: [").serve();
    assert_contains(gateway.client("/mcp/orders").bearer(&key("agent")).names().join(" "), &["list_refunds"]);
    gateway.stop();

    let listing = site.run(&["revisions", "list", "--dir", ".", "--json"]).exited(0).json();
    let revisions = listing["revisions"].as_array().unwrap().iter();
    let revisions: Value = revisions.map(|each| json!([each["api"], each["revision"], each["current"]])).collect();
    let expected = json!([
        ["billing", "cc6e5f6573f4", false],
        ["orders", "3c3dfdaa911c", true],
        ["orders", "ae8a134cbc9a", false]
    ]);
    assert_eq!(revisions, expected);
    let show = |api, revision, file| {
        site.run(&["revisions", "show", api, revision, "--file", file, "--dir", "."]).exited(0).stdout
    };
    assert_eq!(show("orders", "3c3d", "orders.openapi.yaml"), spec);
    assert_eq!(show("orders", "ae8a", "intro.md"), site.read("intro.md"));
    assert_contains(show("billing", "cc6e", "billing.openapi.yaml"), &["list_invoices"]);
}

#[test]
fn a_migration_that_fails_leaves_it_as_it_was() {
    let site = released_site(&Upstream::start());
    let database = database(&site);
    database.execute_batch("CREATE TABLE audit_totals (in_the_way)").unwrap();
    assert_contains(site.run(&["audit"]).exited(1).stderr, &["state.db", "audit_totals already exists"]);
    assert_eq!(database.pragma_query_value(None, "user_version", |row| row.get(0)), Ok(1));
    database.execute_batch("DROP TABLE audit_totals").unwrap();
    site.run(&["audit"]).exited(0);
}
