use super::*;

fn redirect(status: u16, location: &str) -> Reply {
    Reply::status(status).header("location", location)
}

fn listing(store: &Upstream) -> String {
    format!("redirect_origins = ['{}']\n", store.url())
}

#[test]
fn a_write_that_is_answered_with_303_is_a_success_whatever_follows() {
    let upstream = Upstream::start();
    let (_gateway, client) = serve_notes(&upstream.url(), "timeout = '2s'");
    let cases = [
        (Reply::status(404), "404"),
        (Reply::status(503), "503"),
        (Reply::drop_connection(), "no whole reply"),
        (Reply::hang(), "timed out"),
        (redirect(302, "/notes/7"), "302"),
        (Reply::json(r#"{"id":7}"#), "was read from"),
    ];
    for (writes_before, (next, said)) in cases.into_iter().enumerate() {
        upstream.answer(move |request| if request.method == "POST" { redirect(303, "/notes/7") } else { next.clone() });
        let result = create(&client);
        assert_contains(result.text().to_owned() + result.notes(), &["do not repeat it", "location: /notes/7", said]);
        assert_eq!(upstream.requests().iter().filter(|request| request.method == "POST").count(), writes_before + 1);
    }
}

#[test]
fn a_write_is_a_success_even_if_its_303_may_not_be_followed() {
    let upstream = Upstream::start();
    let elsewhere = Upstream::start();
    let (_gateway, client) = serve_notes(&upstream.url(), "exclude = ['get_note']");
    for (sent_before, location) in ["/notes/7", &elsewhere.url()].into_iter().enumerate() {
        upstream.reply(redirect(303, location));
        assert_contains(create(&client).text(), &["accepted", location]);
        assert_eq!(upstream.requests().len(), sent_before + 1);
    }
    assert_eq!(elsewhere.connections(), 0);
}

#[test]
fn an_undeclared_302_leaves_a_write_in_doubt() {
    let upstream = Upstream::replying(redirect(302, "/sign-in"));
    let (_gateway, client) = serve_notes(&upstream.url(), "");
    assert_contains(create(&client).failure("UPSTREAM_ERROR"), &["/sign-in", "may have taken effect"]);
}

#[test]
fn an_address_with_unescaped_letters_is_followed_or_given() {
    let upstream = Upstream::answering(|request| match request.path() {
        "/notes" => redirect(302, "/notes/Zoë"),
        path => Reply::json(json!([path])),
    });
    let (_gateway, client) = serve_notes(&upstream.url(), "");
    assert_eq!(list(&client).json(), json!(["/notes/Zo%C3%AB"]));
    assert_contains(create(&client).failure("UPSTREAM_ERROR"), &["/notes/Zoë"]);
}

#[test]
fn a_listed_origin_is_fetched_from_with_nothing_of_the_apis_request() {
    let store = Upstream::answering(|request| match request.path() {
        "/old" => redirect(307, "/blob?sig=a%2Fb"),
        _ => Reply::json(json!({"log": TOKEN, "email": "a@b.example"})).header("link", "</more>; rel=next"),
    });
    let address = format!("{}/old?sig={}", store.url(), "s".repeat(3000));
    let upstream = Upstream::start();
    let settings = format!("{}{BEARER}\nheaders.x-team = 'blue'\nresults.remove = ['email']", listing(&store));
    let (_gateway, client) = serve_notes(&upstream.url(), &settings);
    for (status, call) in [(302, list as fn(&Client) -> ToolResult), (303, create)] {
        upstream.reply(redirect(status, &address));
        let result = call(&client);
        assert_eq!(result.json(), json!({"log": "[redacted]"}));
        assert_contains(result.notes(), &[&address]);
        assert!(!result.notes().contains("/more"), "{}", result.notes());

        let request = store.last_request();
        assert_eq!((request.method.as_str(), request.target.as_str()), ("GET", "/blob?sig=a%2Fb"));
        let mut names: Vec<_> = request.headers.keys().map(http::HeaderName::as_str).collect();
        names.sort_unstable();
        assert_eq!(names, ["accept", "host", "user-agent"]);
    }
}

#[test]
fn a_listed_origin_is_not_shown_the_client_certificate() {
    let clients = Authority::new();
    let store = Upstream::with_tls(AUTHORITY.server_config(Some(&clients)));
    let upstream = Upstream::with_tls(AUTHORITY.server_config(Some(&clients)));
    upstream.reply(redirect(302, &store.url()));
    let identity = clients.issue();
    let site = Site::new();
    site.write("ca.pem", AUTHORITY.pem()).write("me.crt", identity.certificate).write("me.key", identity.key);
    let settings = listing(&store) + "tls = { ca = 'ca.pem', cert = 'me.crt', key = 'me.key' }";
    let (_gateway, client) = serve(&site, &upstream.url(), NOTES, &settings);
    assert_contains(list(&client).failure("UPSTREAM_ERROR"), &["could not be read"]);
    assert_eq!((store.connections(), store.requests().len()), (1, 0));
}

#[test]
fn a_listed_origin_gets_no_secret_and_no_write_and_leads_nowhere_else() {
    let upstream = Upstream::start();
    let store = Upstream::start();
    let unlisted = Upstream::start();
    let origins = format!("redirect_origins = ['{}', '{}']", store.url(), upstream.url());
    let (_gateway, client) = serve_notes(&upstream.url(), &format!("{origins}\n{BEARER}\nexclude = ['get_note']"));

    upstream.reply(redirect(302, &format!("{}/blob?key={TOKEN}", store.url())));
    list(&client).failure("UPSTREAM_ERROR");
    for status in [301, 302, 307, 308] {
        upstream.reply(redirect(status, &store.url()));
        create(&client).failure("UPSTREAM_ERROR");
    }
    assert_eq!(store.connections(), 0);

    for onward in [unlisted.url(), format!("{}/notes/7", upstream.url()), store.url()] {
        store.reply(redirect(302, &onward));
        assert_contains(list(&client).failure("UPSTREAM_ERROR"), &["could not be read"]);
    }
    upstream.reply(redirect(302, "/notes/7"));
    list(&client).failure("UPSTREAM_ERROR");
    assert_eq!(unlisted.connections(), 0);
    assert!(upstream.requests().iter().all(|request| request.path() == "/notes"));
}

/// Returns the usual spec, in which each operation also declares this response.
fn declaring(status: &str) -> String {
    NOTES.replace("responses: {", &format!("responses: {{ {status}: {{ description: Elsewhere }},"))
}

#[test]
fn a_declared_redirect_is_a_success_that_gives_its_whole_address() {
    let upstream = Upstream::start();
    let store = Upstream::start();
    let address = format!("{}/blob?sig={}", store.url(), "s".repeat(3000));
    for (declared, status, is_success) in
        [("302", 302, true), ("'307'", 307, true), ("3XX", 301, true), ("301", 302, false)]
    {
        let (_gateway, client) = serve(&Site::new(), &upstream.url(), &declaring(declared), BEARER);
        upstream.reply(redirect(status, &address));
        let result = list(&client);
        assert_eq!(!result.is_error(), is_success, "{declared}");
        assert_contains(result.0, &[&address]);

        upstream.reply(Reply::status(status));
        list(&client).failure("UPSTREAM_ERROR");
        upstream.reply(redirect(status, "/notes"));
        list(&client).failure("UPSTREAM_ERROR");
    }
    assert_eq!(store.connections(), 0);
}

#[test]
fn a_declared_redirect_is_still_a_success_if_its_download_fails() {
    let store = Upstream::start();
    let upstream = Upstream::replying(redirect(302, &store.url()));
    let (_gateway, client) =
        serve(&Site::new(), &upstream.url(), &declaring("302"), &(listing(&store) + "timeout = '2s'"));
    for (reply, cause) in [(Reply::status(403), "403"), (Reply::hang(), "timed out")] {
        store.reply(reply);
        assert_contains(list(&client).text(), &["could not be read", cause, &store.url()]);
    }
}

#[test]
fn a_declared_302_accepts_a_write_and_a_redirect_that_asks_for_it_again_does_not() {
    let upstream = Upstream::replying(redirect(302, "/notes/7"));
    let elsewhere = Upstream::start();
    let (_gateway, client) = serve(&Site::new(), &upstream.url(), &declaring("3XX"), "");
    assert_contains(create(&client).text(), &["accepted", "/notes/7"]);
    upstream.only_request();
    for status in [301, 307, 308] {
        upstream.reply(redirect(status, &elsewhere.url()));
        create(&client).failure("UPSTREAM_ERROR");
    }
}

#[test]
fn a_redirect_does_not_get_round_the_rules_of_the_operation_that_it_leads_to() {
    let cases = [
        ("remove = ['email']", "", false),
        ("remove = ['email']", "remove = ['phone', 'email']", true),
        ("roles = ['admin']", "", false),
        ("roles = ['admin']", "roles = ['admin', 'staff']", false),
        ("roles = ['admin', 'staff']", "roles = ['admin']", true),
        ("scopes = ['notes:one']", "", false),
        ("scopes = ['notes:one']", "scopes = ['notes:one', 'notes:all']", true),
        ("bind.id = 'mine'", "", false),
        ("risk = 'destructive', enabled = true", "", false),
        ("description = 'One note'", "remove = ['email']", true),
    ];
    for (of_target, of_source, is_followed) in cases {
        let upstream = Upstream::answering(|request| match request.path() {
            "/notes" => redirect(302, "/notes/7"),
            _ => Reply::json("{}"),
        });
        let site = Site::new();
        site.api("notes", &upstream, &format!("[tools]\nget_note = {{ {of_target} }}\nlist_notes = {{ {of_source} }}"));
        site.run(&["call", "--config", "notes.toml", "list_notes"]);
        assert_eq!(upstream.requests().len(), 1 + usize::from(is_followed), "{of_target} from {of_source}");
    }
}

#[test]
fn a_redirect_is_held_to_a_route_whose_value_spans_segments() {
    let spec = "openapi: 3.1.0\npaths:
      /first: { get: { operationId: first } }
      /v1/{parent=halls/*}/cases: { get: { operationId: cases } }
      /v2/{+parent}/cases/{id}: { get: { operationId: case } }
      /v3/{+parent}: { get: { operationId: hall } }
      /v4/{+folder}/in/{owner}: { get: { operationId: owned } }
      /v5/{+folder}/raw: { get: { operationId: raw } }";
    let settings = "exclude = ['raw']\nbind = { parent = 'halls/7', owner = 'ann' }
        optional_bindings = ['parent', 'owner']";
    for (location, is_followed) in [
        ("/v1/halls/7/cases", true),
        ("/v1/halls/8/cases", false),
        ("/v2/halls/7/cases/1", true),
        ("/v2/halls/8/cases/1", false),
        ("/v2/halls/7/cases/x/cases/1", false),
        ("/v3/halls/7", true),
        ("/v3/halls/7/more", false),
        ("/v3/halls", false),
        ("/v4/a/b/in/ann", true),
        ("/v4/a/in/ann/in/bob", false),
        ("/v5/a/b/raw", false),
    ] {
        let upstream = Upstream::answering(move |request| match request.path() {
            "/first" => redirect(302, location),
            _ => Reply::json("{}"),
        });
        let site = Site::new();
        site.pair("halls", spec, &upstream, settings);
        site.run(&["call", "--config", "halls.toml", "first"]);
        assert_eq!(upstream.requests().len(), 1 + usize::from(is_followed), "{location}");
    }
}
