use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use bytes::Bytes;
use h2::Reason;
use http::Version;

use super::*;

/// Starts an HTTP/2 server that resets its first requests for `reason`. Returns its URL and its count of requests.
fn resetting(count: usize, reason: Reason) -> (String, Arc<AtomicUsize>) {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let requests = Arc::new(AtomicUsize::new(0));
    let counter = requests.clone();
    RUNTIME.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let mut connection = h2::server::handshake(socket).await.unwrap();
            while let Some(Ok((_, mut respond))) = connection.accept().await {
                if counter.fetch_add(1, SeqCst) < count {
                    respond.send_reset(reason);
                } else {
                    let mut body = respond.send_response(http::Response::new(()), false).unwrap();
                    body.send_data(Bytes::from_static(b"{}"), true).unwrap();
                }
            }
        }
    });
    (url, requests)
}

#[test]
fn a_write_whose_stream_was_refused_is_sent_again_and_one_that_was_reset_is_not() {
    let (url, requests) = resetting(5, Reason::REFUSED_STREAM);
    let (_gateway, client) = serve_notes(&url, "http2 = true");
    assert_eq!(create(&client).json(), json!({}));
    assert_eq!(requests.load(SeqCst), 6);

    let (url, requests) = resetting(1, Reason::INTERNAL_ERROR);
    let (_gateway, client) = serve_notes(&url, "http2 = true");
    assert_contains(create(&client).failure("UPSTREAM_UNREACHABLE"), &["outcome is unknown"]);
    assert_eq!(requests.load(SeqCst), 1);
}

#[test]
fn refused_streams_end_the_call_in_time_and_do_not_open_the_breaker() {
    let (url, _) = resetting(usize::MAX, Reason::REFUSED_STREAM);
    let (_gateway, client) = serve_notes(&url, "http2 = true");
    let calls = Vec::from_iter((0..12).map(|_| client.begin(&client.call_message("list_notes", json!({})))));
    for call in calls {
        ToolResult::of(finish(call).json()).failure("UPSTREAM_UNREACHABLE");
    }
    assert_contains(create(&client).failure("UPSTREAM_UNREACHABLE"), &["has not acted on it"]);
}

/// Answers the first request of a connection with GOAWAY, which names the last stream that the server has taken.
fn go_away(mut connection: TcpStream, last_stream: u8) {
    const SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    const HEADERS_TYPE: u8 = 1;
    connection.write_all(&SETTINGS).unwrap();
    connection.read_exact(&mut [0; 24]).unwrap();
    let mut head = [0; 9];
    while head[3] != HEADERS_TYPE {
        connection.read_exact(&mut head).unwrap();
        connection.read_exact(&mut vec![0; usize::from(u16::from_be_bytes([head[1], head[2]]))]).unwrap();
    }
    connection.write_all(&[0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, last_stream, 0, 0, 0, 0]).unwrap();
    connection.shutdown(std::net::Shutdown::Write).unwrap();
    _ = connection.read_to_end(&mut Vec::new());
}

#[test]
fn after_goaway_a_write_is_sent_again_only_if_the_server_had_not_taken_it() {
    for last_stream in [0, 1] {
        let upstream = Upstream::start();
        let address = upstream.address;
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (_gateway, client) = serve_notes(&format!("http://{}", listener.local_addr().unwrap()), "http2 = true");
        RUNTIME.spawn(async move {
            let first = listener.accept().await.unwrap().0.into_std().unwrap();
            first.set_nonblocking(false).unwrap();
            std::thread::spawn(move || go_away(first, last_stream));
            let (mut second, _) = listener.accept().await.unwrap();
            let mut server = tokio::net::TcpStream::connect(address).await.unwrap();
            _ = tokio::io::copy_bidirectional(&mut second, &mut server).await;
        });
        let result = create(&client);
        if last_stream == 0 {
            assert_eq!(result.json()["method"], "POST");
            assert_eq!(upstream.only_request().json(), json!({"text": "hello"}));
        } else {
            assert_contains(result.failure("UPSTREAM_UNREACHABLE"), &["outcome is unknown"]);
            assert!(upstream.requests().is_empty());
        }
    }
}

#[test]
fn a_connection_is_not_used_when_its_server_is_about_to_close_it() {
    // This server closes a connection just as its second request arrives.
    let url = raw_server(|connection, earlier_requests| {
        let reply = b"HTTP/1.1 200 OK\r\nkeep-alive: timeout=1, max=100\r\ncontent-length: 2\r\n\r\n{}";
        earlier_requests == 0 && connection.write_all(reply).is_ok()
    });
    let (_gateway, client) = serve_notes(&url, "");
    for _ in 0..3 {
        assert_eq!(create(&client).json(), json!({}));
        std::thread::sleep(Duration::from_millis(800));
    }
}

#[test]
fn a_write_whose_handshake_hangs_says_that_nothing_was_sent() {
    // The kernel accepts connections for this listener, and nothing ever reads them.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for (scheme, settings) in [("https", ""), ("http", "http2 = true")] {
        let url = format!("{scheme}://{}", silent.local_addr().unwrap());
        let (_gateway, client) = serve_notes(&url, &format!("timeout = '3s'\n{settings}"));
        assert_contains(create(&client).failure("UPSTREAM_UNREACHABLE"), &["timed out", "Nothing was sent"]);
    }
}

#[test]
fn a_configured_host_is_the_only_host_of_calls_and_specs_on_either_http_version() {
    for (offered, version) in [("h2", Version::HTTP_2), ("http/1.1", Version::HTTP_11)] {
        let mut tls = AUTHORITY.server_config(None);
        tls.alpn_protocols = vec![offered.into()];
        let upstream = Upstream::with_tls(tls);
        upstream.reply(Reply::bytes("application/yaml", NOTES));
        let url = upstream.url();
        let config = format!("spec = '{url}/spec'\nbase_url = '{url}'\nexpose = 'read'\ntls.ca = 'ca.pem'\n");
        let site = Site::new();
        site.write("ca.pem", AUTHORITY.pem()).write("notes.toml", config + "headers.Host = 'notes.example:8443'");
        list(&site.serve().client("/mcp/notes")).text();

        for request in upstream.wait_for_requests(2) {
            let hosts = Vec::from_iter(request.authority.as_deref().into_iter().chain(request.header("host")));
            assert_eq!((request.version, hosts), (version, vec!["notes.example:8443"]), "{}", request.target);
        }
    }
}
