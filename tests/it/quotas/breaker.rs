//! For whom the breaker opens, and what an API that answers 401 costs.

use super::*;
use crate::access::{Issuer, api_key};

/// A gateway whose `notes` has a public write, and takes the tokens of one issuer and two keys that alice owns.
struct Scene {
    gateway: Gateway,
    issuer: Issuer,
    keys_of_alice: [String; 2],
}

impl Scene {
    /// `grant` is the type of `auth`, if there is one.
    fn new(upstream: &Upstream, settings: &str, grant: Option<&str>) -> Self {
        let site = Site::new();
        let issuer = Issuer::start(&site);
        let [(first, first_block), (second, second_block)] =
            ["first", "second"].map(|id| api_key(&site, id, "owner = 'alice'\nscopes = ['notes:write']"));
        let more = match grant {
            None => "tools.create_note.public = true".to_owned(),
            Some(grant) => format!(
                "[auth]\ntype = '{grant}'\ntoken_url = '{}/token'\nclient_id = 'gate'\nclient_secret.env = 'CLIENT_SECRET'",
                issuer.url()
            ),
        };
        let access = issuer.block() + &first_block + &second_block + &quota("caller", 100_000, "1m");
        site.write("gateway.toml", format!("trusted_proxies = ['127.0.0.1']\n{access}"));
        let gateway = site.api("notes", upstream, &format!("{settings}\n{more}")).serve();
        Self { gateway, issuer, keys_of_alice: [first, second] }
    }

    fn person(&self, name: &str) -> Client {
        self.gateway.client("/mcp/notes").bearer(&self.issuer.token(json!({"sub": name})))
    }

    fn stranger(&self, number: u8) -> Client {
        self.gateway.client("/mcp/notes/public").header("x-forwarded-for", &format!("192.0.2.{number}"))
    }

    fn token_requests(&self) -> usize {
        self.issuer.requests("/token").len()
    }
}

/// An API that gives `reply` to a heavy write, and serves all else.
fn failing_when_heavy(reply: Reply) -> Upstream {
    Upstream::answering(
        move |request| if request.json()["text"] == "heavy" { reply.clone() } else { Reply::json("{}") },
    )
}

fn write_heavy(client: &Client) -> ToolResult {
    client.call("create_note", json!({"body": {"text": "heavy"}}))
}

#[track_caller]
fn fail_until_open(client: &Client) {
    wait_until("the breaker to open", || write_heavy(client).0.to_string().contains("breaker"));
}

#[test]
fn one_persons_tokens_keys_and_addresses_do_not_open_it_for_others() {
    let upstream = failing_when_heavy(Reply::status(504));
    let scene = Scene::new(&upstream, "", None);
    for key in &scene.keys_of_alice {
        fail_until_open(&scene.gateway.client("/mcp/notes").bearer(key));
    }
    fail_until_open(&scene.person("alice"));
    for number in 1..4 {
        fail_until_open(&scene.stranger(number));
    }
    // One failure of someone else, or of a stranger, is no outage either.
    write_heavy(&scene.person("bob")).failure("UPSTREAM_ERROR");
    write_heavy(&scene.stranger(9)).failure("UPSTREAM_ERROR");
    write(&scene.person("carol")).json();
}

#[test]
fn one_persons_timeouts_do_not_open_it_for_others() {
    let upstream = failing_when_heavy(Reply::hang());
    let scene = Scene::new(&upstream, "timeout = '1s'", None);
    let clients = [scene.person("alice"), scene.stranger(1)];
    std::thread::scope(|scope| {
        for client in clients.iter().cycle().take(20) {
            scope.spawn(move || write_heavy(client).failure("UPSTREAM_TIMEOUT"));
        }
    });
    write(&scene.person("bob")).json();
}

#[test]
fn an_outage_opens_it_for_all_and_one_person_cannot_keep_it_open() {
    let upstream = failing_when_heavy(Reply::status(503));
    let scene = Scene::new(&upstream, "", None);
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| scene.person(name));
    for client in [&alice, &bob].repeat(5) {
        write_heavy(client).failure("UPSTREAM_ERROR");
    }
    write(&carol).failure("UNAVAILABLE");
    wait_until("alice to take a probe", || !write_heavy(&alice).0.to_string().contains("breaker"));
    write(&carol).json();
}

#[test]
fn an_api_that_cannot_be_reached_opens_it_for_all() {
    let upstream = Upstream::down();
    let scene = Scene::new(&upstream, "", None);
    fail_until_open(&scene.stranger(1));
    write(&scene.person("bob")).failure("UNAVAILABLE");
}

#[test]
fn one_tools_server_that_cannot_be_reached_does_not_open_it_for_all() {
    let upstream = Upstream::start();
    let other_server = Upstream::down();
    let scene = Scene::new(&upstream, &format!("tools.create_note.base_url = '{}'", other_server.url()), None);
    fail_until_open(&scene.stranger(1));
    fail_until_open(&scene.person("alice"));
    assert!(!scene.person("bob").call("list_notes", json!({})).is_error());
}

#[test]
fn an_api_that_always_answers_401_costs_few_tokens_and_opens_it() {
    for grant in ["client_credentials", "token_exchange"] {
        let upstream = Upstream::replying(Reply::status(401));
        let scene = Scene::new(&upstream, "", Some(grant));
        fail_until_open(&scene.person("alice"));
        assert!(scene.token_requests() <= 3, "{grant}: {}", scene.token_requests());
        fail_until_open(&scene.person("bob"));
        let expected = if grant == "client_credentials" { "UNAVAILABLE" } else { "UPSTREAM_ERROR" };
        write(&scene.person("carol")).failure(expected);
    }
}

#[test]
fn one_persons_401s_keep_nobody_else_from_a_new_token() {
    let upstream = failing_when_heavy(Reply::status(401));
    let scene = Scene::new(&upstream, "", Some("client_credentials"));
    let [alice, bob] = ["alice", "bob"].map(|name| scene.person(name));
    for _ in 0..15 {
        write_heavy(&alice).failure("UPSTREAM_ERROR");
        write(&bob).json();
    }
    assert!(scene.token_requests() <= 3, "{}", scene.token_requests());

    let revoked = upstream.last_request().header("authorization").unwrap().to_owned();
    upstream.answer(move |request| {
        if request.header("authorization") == Some(&revoked) { Reply::status(401) } else { Reply::json("{}") }
    });
    write(&bob).json();
}
