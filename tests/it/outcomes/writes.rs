use super::*;

#[test]
fn an_accepted_write_is_a_success_whatever_becomes_of_its_reply() {
    let upstream = Upstream::start();
    let site = Site::new();
    site.write("gateway.toml", "limits.reply_bytes = 4096");
    let (_gateway, client) = serve(&site, &upstream.url(), NOTES, "timeout = '2s'");
    let cases = [
        (Reply::json("1".repeat(5000)), "larger than the limit"),
        (Reply::json("not gzip").header("content-encoding", "gzip"), "corrupt"),
        (Reply::json(r#"{"id":"#).stalled(), "timed out"),
    ];
    for (sent_before, (reply, cause)) in cases.into_iter().enumerate() {
        upstream.reply(reply.with_status(201).header("location", "/notes/7"));
        assert_contains(create(&client).text(), &["do not repeat it", cause, "HTTP 201", "location: /notes/7"]);
        assert_eq!(upstream.requests().len(), sent_before + 1);
    }
}

#[test]
fn a_reply_that_breaks_off_fails_a_read_and_a_refused_write_but_no_accepted_write() {
    let answering = |status: u16| {
        raw_server(move |connection, _| {
            _ = write!(connection, "HTTP/1.1 {status} X\r\ncontent-length: 100\r\n\r\n{{\"id\":");
            false
        })
    };
    let (_gateway, client) = serve_notes(&answering(200), "");
    assert_contains(create(&client).text(), &["accepted", "broke off"]);
    list(&client).failure("UPSTREAM_UNREACHABLE");

    let (_gateway, client) = serve_notes(&answering(500), "");
    assert_contains(create(&client).failure("UPSTREAM_UNREACHABLE"), &["outcome is unknown"]);
}

#[test]
fn an_api_that_takes_if_match_is_not_asked_to_compress() {
    let upstream = Upstream::with_tls(AUTHORITY.server_config(None));
    upstream.answer(|request| {
        let etag = if request.header("accept-encoding").is_some() { r#"W/"v1""# } else { r#""v1""# };
        Reply::json("[]").header("etag", etag)
    });
    let conditional = NOTES.to_owned() + "    put: { parameters: [{ name: If-Match, in: header }] }\n";
    for (spec, coding) in [(NOTES, Some("gzip")), (&conditional, None)] {
        let site = Site::new();
        let (_gateway, client) =
            serve(site.write("ca.pem", AUTHORITY.pem()), &upstream.url(), spec, "tls.ca = 'ca.pem'");
        assert_eq!(list(&client).notes(), if coding.is_some() { "" } else { r#"etag: "v1""# });
        assert_eq!(upstream.last_request().header("accept-encoding"), coding);
    }
}
