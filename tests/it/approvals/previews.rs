//! What an approver, and someone who must confirm, is shown of a request.

use super::*;

const MASK: &str = "[set by the operator]";

fn shown_to_approver(office: &Office, tool: &str, arguments: Value) -> String {
    let id = id_in(&office.client("ann").call(tool, arguments));
    office.show("fay", &id)["request"].as_str().unwrap().into()
}

#[test]
fn a_mask_is_only_ever_in_the_place_of_a_bound_value() {
    let arguments = json!({"body": {"amount": 10_001_000, "note": "1000"}});
    let body = r#"{"amount":10001000,"note":"1000"}"#;
    for (value, for_approver) in [("'1000'", "1000"), ("{ env = 'ORDER' }", MASK)] {
        let settings = format!("bind.id = {value}\n{ENABLED}{RULE}");
        let office = Office::with("", &settings, |site| _ = site.env("ORDER", "1000"));
        let shown = shown_to_approver(&office, "create_refund", arguments.clone());
        assert_contains(shown, &[&format!("POST /orders/{for_approver}/refunds\n"), body]);

        office.reconfigure(&office.upstream, &format!("bind.id = {value}\ntools.create_refund.enabled = true"));
        let failure = office.client("ann").call("create_refund", arguments.clone()).failure("CONFIRMATION_REQUIRED");
        assert_contains(failure["message"].as_str().unwrap(), &[&format!("POST /orders/{MASK}/refunds\n"), body]);
    }
}

#[test]
fn a_mask_that_the_caller_has_typed_is_pointed_out() {
    let settings = format!("bind.id = {{ env = 'ORDER' }}\n{ENABLED}{RULE}");
    let office = Office::with("", &settings, |site| _ = site.secret_env("ORDER", "the-secret-order"));
    let with_note = |note: &str| shown_to_approver(&office, "create_refund", json!({"body": {"note": note}}));
    assert_contains(with_note(MASK), &["/refunds\n(The caller has itself typed", "are only `id`"]);
    assert!(!with_note("late").contains("typed"));
}

#[test]
fn text_that_is_not_utf_8_is_shown_with_escapes() {
    let office = Office::open();
    // These are the bytes of `Müller\` in Latin-1.
    let arguments = json!({"body": {"scan": "data:text/csv;base64,TfxsbGVyXA=="}});
    assert_contains(shown_to_approver(&office, "create_receipt", arguments), &[r"M\xfcller\\"]);
}
