//! The changes of settings that end a request, and those that it outlasts.

use super::*;

#[track_caller]
fn assert_ended(office: &Office, id: &str) {
    let shown = office.show("fay", id);
    assert_eq!((&shown["state"], &shown["may_approve"]), (&json!("expired"), &json!(false)));
    assert!(!office.listed("fay").contains(&id.into()));
    assert_eq!(office.approve("fay", id).status, 409);
}

fn restart(office: &mut Office) {
    office.gateway.stop();
    office.gateway = office.site.serve();
}

#[test]
fn a_request_ends_when_its_call_would_go_out_in_another_name() {
    let settings = format!(
        "headers = {{ X-Mode = 'sandbox', X-Account = {{ env = 'ACCOUNT' }} }}
auth = {{ type = 'basic', username = {{ env = 'NAME' }}, password = {{ env = 'PASSWORD' }} }}
extra_credentials.key = {{ in = 'query', value = {{ env = 'PASSWORD' }} }}\n{ENABLED}{RULE}"
    );
    let mut office = Office::with("", &settings, |site| {
        site.env("ACCOUNT", "account-1").env("NAME", "tester").secret_env("PASSWORD", "first-password");
    });
    let ask = |office: &Office| {
        let approved = office.request("ann", 500);
        assert_eq!(office.approve("fay", &approved).status, 200);
        [approved, office.request("ann", 600)]
    };
    let mut edited = settings.clone();
    for (from, to) in [("sandbox", "live"), ("'query'", "'header'"), ("{ env = 'NAME' }", "{ env = 'ACCOUNT' }")] {
        let ids = ask(&office);
        edited = edited.replace(from, to);
        office.reconfigure(&office.upstream, &edited);
        ids.iter().for_each(|id| assert_ended(&office, id));
    }
    office.reconfigure(&office.upstream, &settings);
    for variable in ["ACCOUNT", "NAME"] {
        office.site.env(variable, "another");
        restart(&mut office);
        let ids = ask(&office);
        office.site.env(variable, "yet-another");
        restart(&mut office);
        ids.iter().for_each(|id| assert_ended(&office, id));
    }

    ask(&office);
    office.site.secret_env("PASSWORD", "second-password");
    restart(&mut office);
    office.refund("ann", 500).json();
    office.upstream.only_request();
}

#[test]
fn a_request_lasts_as_long_as_its_sealing_key() {
    let keys = "sealing_keys = [{ env = 'FIRST' }, { env = 'SECOND' }]";
    let set_keys = |site: &Site, first: &str, second: &str| {
        site.env("FIRST", &first.repeat(40)).env("SECOND", &second.repeat(40));
    };
    let mut office = Office::with(keys, &format!("{ENABLED}{RULE}"), |site| set_keys(site, "a", "b"));
    let id = office.request("ann", 500);
    set_keys(&office.site, "b", "a");
    restart(&mut office);
    assert_eq!(office.request("ann", 500), id);

    set_keys(&office.site, "b", "c");
    restart(&mut office);
    assert_ended(&office, &id);
    assert_eq!(office.approve("fay", &office.request("ann", 500)).status, 200);
    office.refund("ann", 500).json();
}
