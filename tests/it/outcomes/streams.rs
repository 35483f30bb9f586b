use std::time::Duration;

use super::*;

/// Starts a server whose reply has no length. It sends the pieces with a pause after each, and then ends.
fn dripping(
    media_type: &'static str,
    pieces: impl Iterator<Item = &'static str> + Clone + Send + Sync + 'static,
) -> String {
    raw_server(move |connection, _| {
        _ = write!(connection, "HTTP/1.1 200 OK\r\ncontent-type: {media_type}\r\n\r\n");
        for piece in pieces.clone() {
            if connection.write_all(piece.as_bytes()).is_err() {
                break;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        false
    })
}

#[test]
fn a_stream_that_falls_silent_gives_its_whole_records_as_partial() {
    let upstream = Upstream::start();
    let (_gateway, client) = serve_notes(&upstream.url(), "timeout = '2s'");
    let cases = [
        ("text/event-stream", "data: one\n\ndata: two\n\n", "data: half\n"),
        ("application/x-ndjson", "{\"n\":1}\n{\"n\":2}\n", "{\"n\":"),
        ("application/json;stream=watch", "{\"type\":\"ADDED\"}\n{\"type\":\"DELETED\"}", "\n{\"type\":{}"),
        ("text/plain; charset=utf-8", "started\nready\n", "sto"),
        ("application/vnd.docker.raw-stream", "started\r\n", "sto"),
        ("text/event-stream", "", "data: half"),
    ];
    for (hang_ups_before, (media_type, whole, cut)) in cases.into_iter().enumerate() {
        upstream.reply(Reply::bytes(media_type, format!("{whole}{cut}")).stalled());
        let result = list(&client);
        if whole.is_empty() {
            assert!(result.text().starts_with("This result is partial"), "{}", result.0);
        } else {
            assert_eq!(result.text(), whole);
            assert_contains(result.notes(), &["partial"]);
        }
        upstream.wait_for_hang_ups(hang_ups_before + 1);
    }
}

#[test]
fn a_stream_is_not_waited_for_until_the_timeout_even_if_it_has_heartbeats() {
    let events = std::iter::once("data: one\n\n").chain(std::iter::repeat(": ping\n\n"));
    let (_gateway, client) = serve_notes(&dripping("text/event-stream", events), "timeout = '1h'");
    assert!(list(&client).text().starts_with("data: one\n\n"));
}

#[test]
fn a_stream_that_keeps_sending_is_left_too() {
    for media_type in ["application/x-ndjson", "application/json", "text/plain"] {
        let (_gateway, client) =
            serve_notes(&dripping(media_type, ["{\"n\"", ":1}\n"].into_iter().cycle()), "timeout = '2s'");
        let result = list(&client);
        assert!(result.text().lines().all(|line| line == r#"{"n":1}"#), "{}", result.0);
        assert_contains(result.notes(), &["partial"]);
    }
}

#[test]
fn a_stream_beyond_the_reply_limit_gives_its_first_records() {
    let upstream = Upstream::replying(Reply::bytes("application/jsonl", "{\"n\":1}\n".repeat(100)).endless());
    let (_gateway, client) =
        serve(Site::new().write("gateway.toml", "limits.reply_bytes = 4096"), &upstream.url(), NOTES, "");
    let result = list(&client);
    assert!(result.text().lines().all(|line| line == r#"{"n":1}"#), "{}", result.0);
    assert_contains(result.notes(), &["partial", "only its first records"]);
}

#[test]
fn a_stream_that_ends_is_whole() {
    let (_gateway, client) = serve_notes(&dripping("application/x-ndjson", ["1\n", "2\n", "3"].into_iter()), "");
    let result = list(&client);
    assert_eq!((result.text(), result.notes()), ("1\n2\n3", ""));
}

#[test]
fn a_slow_ordinary_reply_is_waited_for_and_never_given_in_part() {
    // It pauses for three seconds, after a line that is JSON by itself.
    let pieces = std::iter::once("[\n{\"n\":1}\n").chain(std::iter::repeat_n("", 60)).chain([",{\"n\":2}]"]);
    let (_gateway, client) = serve_notes(&dripping("application/json", pieces), "");
    let result = list(&client);
    assert_eq!(result.json(), json!([{"n": 1}, {"n": 2}]));
    assert!(!result.notes().contains("partial"), "{}", result.notes());

    let upstream = Upstream::start();
    let (_gateway, client) = serve_notes(&upstream.url(), "timeout = '500ms'");
    let announced = Reply::bytes("application/x-ndjson", "{}\n").header("content-length", "6");
    for reply in [Reply::bytes("text/csv", "a,b\n1,2\n"), Reply::json("12"), announced] {
        upstream.reply(reply.stalled());
        list(&client).failure("UPSTREAM_TIMEOUT");
    }
}

#[test]
fn a_partial_stream_is_unpacked_and_loses_secrets_and_hidden_fields() {
    let record = format!("data: {}\n\n", json!({"key": TOKEN, "email": "a@b.example"}));
    let stream = format!("{record}data: {{\"email\":\"a@b.example\",\"key\":\"{}", &TOKEN[..20]);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(stream.as_bytes()).unwrap();
    packer.flush().unwrap();
    let packed = Reply::bytes("text/event-stream", packer.get_ref().clone()).header("content-encoding", "gzip");

    let upstream = Upstream::start();
    let (_gateway, client) =
        serve_notes(&upstream.url(), &format!("timeout = '2s'\n{BEARER}\nresults.remove = ['email']"));
    for reply in [Reply::bytes("text/event-stream", stream), packed] {
        upstream.reply(reply.stalled());
        assert_eq!(list(&client).text().replace(' ', ""), "data:{\"key\":\"[redacted]\"}\n\n");
    }
}

#[test]
fn a_write_whose_stream_stays_open_is_accepted_and_perhaps_not_finished() {
    let upstream = Upstream::replying(Reply::bytes("text/event-stream", "data: begun\n\n").stalled());
    let (_gateway, client) = serve_notes(&upstream.url(), "timeout = '2s'");
    let result = create(&client);
    assert_eq!(result.text(), "data: begun\n\n");
    assert_contains(result.notes(), &["partial", "accepted", "may not be finished"]);
}

#[test]
fn a_log_that_pauses_within_a_secret_of_several_lines_does_not_show_its_start() {
    let upstream = Upstream::replying(Reply::bytes("text/plain", "ready\nkey: first-line\nsecond-line\nthi").stalled());
    let site = Site::new();
    site.env("KEY", "first-line\nsecond-line\nthird-line");
    let (_gateway, client) =
        serve(&site, &upstream.url(), NOTES, "timeout = '2s'\ntools.create_note.bind.text.env = 'KEY'");
    assert_eq!(list(&client).text(), "ready\nkey: [redacted]");
}
