//! The announcement of a new request.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

const KEY: &[u8] = b"thirty-two bytes that are random";

fn office(receiver: &Upstream) -> Office {
    let settings = "approvals.admin_url = 'https://admin.example.com/'
        approvals.webhook = { url = { env = 'HOOK' }, secret = { env = 'HOOK_SECRET' } }";
    Office::with(settings, &format!("{ENABLED}{RULE}"), |site| {
        site.env("TOOLGATE_LOG", "debug").secret("secret-path").env("HOOK", &format!("{}/secret-path", receiver.url()));
        site.secret(&STANDARD.encode(KEY)).env("HOOK_SECRET", &format!("whsec_{}", STANDARD.encode(KEY)));
    })
}

#[test]
fn each_request_is_announced_once_signed_and_without_its_arguments_while_the_call_goes_on() {
    let receiver = Upstream::replying(Reply::hang());
    let office = office(&receiver);
    let arguments = json!({"id": "order-seven", "body": {"note": "private"}});
    let ids = [0, 1].map(|_| id_in(&office.client("ann").call("create_refund", arguments.clone())));
    receiver.wait_for_requests(1);
    let later = office.request("ann", 500);
    let received = receiver.wait_for_requests(2);
    assert_eq!(received[1].json()["data"]["id"], later);

    let first = &received[0];
    let body = String::from_utf8_lossy(&first.body);
    assert!(!body.contains("order-seven") && !body.contains("private"), "{body}");
    assert_contains(&body, &["approval.requested", "create_refund", "key:ann", "finance"]);
    assert_eq!(first.json()["data"]["url"], format!("https://admin.example.com/api/approvals/{}", ids[0]));
    let [id, timestamp, signature] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|name| first.header(name).unwrap());
    let signature = STANDARD.decode(signature.strip_prefix("v1,").unwrap()).unwrap();
    let key = hmac::Key::new(hmac::HMAC_SHA256, KEY);
    hmac::verify(&key, format!("{id}.{timestamp}.{body}").as_bytes(), &signature).unwrap();
}

#[test]
fn a_redirect_is_not_followed_and_the_announcement_is_tried_again_under_the_same_id() {
    let elsewhere = Upstream::start();
    let receiver = Upstream::replying(Reply::status(307).header("location", &elsewhere.url()));
    let office = office(&receiver);
    let id = office.request("ann", 500);
    for received in receiver.wait_for_requests(2) {
        assert_eq!(received.header("webhook-id"), Some(&*id));
    }
    office.gateway.wait_for_log(&["approvals.webhook", "307"]);
    assert!(elsewhere.requests().is_empty());
}
