//! `toolgate approvals`.

use super::*;

pub fn run(office: &Office, who: &str, arguments: &[&str]) -> Output {
    office.site.env("TOOLGATE_KEY", &office.keys[who]);
    office.site.run(&[&["approvals"], arguments, &["--url", &office.gateway.admin("").url]].concat())
}

#[test]
fn an_approver_lists_shows_approves_and_rejects() {
    let office = Office::open();
    let arguments = json!({"id": "7", "body": {"note": "a\u{202e}b\u{9b}2J\u{200b}"}});
    let first = id_in(&office.client("ann").call("create_refund", arguments.clone()));
    let second = office.request("ann", 600);
    assert_contains(run(&office, "fay", &["list"]).exited(0).stdout, &[&first, &second, "key:ann", "POST /orders/7"]);
    let shown = run(&office, "fay", &["show", &first]).exited(0).stdout;
    assert_contains(&shown, &[r#"| {"note":"a\u202eb\u009b2J\u200b"}"#, "needs the role finance"]);
    assert!(shown.is_ascii(), "{shown}");

    assert_contains(run(&office, "anns-other", &["approve", &first]).exited(1).stderr, &["your own"]);
    assert_eq!(run(&office, "fay", &["approve", &first, "--json"]).exited(0).json()["state"], "approved");
    office.client("ann").call("create_refund", arguments).json();
    run(&office, "fay", &["reject", &second, "--reason", "Too much"]).exited(0);
    assert_contains(office.refund("ann", 600).failure("DENIED"), &["Too much"]);

    assert_contains(run(&office, "fay", &[]).exited(0).stdout, &["Nothing waits"]);
    run(&office, "fay", &["show", "../keys"]).exited(2);
    assert_contains(run(&office, "fay", &["--key-env", &office.keys["fay"]]).exited(1).stderr, &["TOOLGATE_KEY"]);
}
