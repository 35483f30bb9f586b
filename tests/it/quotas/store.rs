//! The SQLite file: where it is, what survives, and what happens when it cannot be used.

use std::fs;

use rusqlite::Connection;

use super::*;

fn site_with_five_calls(upstream: &Upstream) -> Site {
    site_with(upstream, &(keys() + &quota("caller", 5, "1h")))
}

fn ann(gateway: &Gateway) -> Client {
    client_of(gateway, "ann", "/mcp/notes")
}

fn database(site: &Site) -> Connection {
    Connection::open(site.state_directory().join("state.db")).unwrap()
}

fn saved_counters(site: &Site) -> u32 {
    database(site).query_row("SELECT count(*) FROM counters", [], |row| row.get(0)).unwrap()
}

#[test]
fn counters_survive_a_clean_restart_exactly() {
    let upstream = Upstream::start();
    let site = site_with_five_calls(&upstream);
    for _ in 0..2 {
        let gateway = site.serve();
        read(&ann(&gateway)).json();
        gateway.stop();
    }
    assert_eq!(reads_left(&ann(&site.serve())), 3);
}

#[test]
fn counters_are_saved_in_the_background_and_so_survive_a_kill() {
    let upstream = Upstream::start();
    let site = site_with_five_calls(&upstream);
    let gateway = site.serve();
    read(&ann(&gateway)).json();
    wait_until("the counter to be saved", || saved_counters(&site) == 1);
    gateway.signal(Signal::KILL);
    gateway.wait_for_exit();
    assert_eq!(reads_left(&ann(&site.serve())), 4);
}

#[test]
fn an_idle_caller_leaves_the_file() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, &quota("caller", 1, "4s"));
    let gateway = site.serve();
    wait_until("a counter to be saved", || (read(&gateway.client("/mcp/notes")), saved_counters(&site)).1 == 1);
    wait_until("it to be forgotten", || saved_counters(&site) == 0);
}

#[test]
fn a_locked_file_holds_no_call_up() {
    let upstream = Upstream::start();
    let site = site_with_five_calls(&upstream);
    let gateway = site.serve();
    let lock = database(&site);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(reads_left(&ann(&gateway)), 5);
    gateway.wait_for_log(&["cannot save the counters"]);
    drop(lock);
    gateway.wait_for_log(&["the state file works again"]);
    gateway.stop();
    assert_eq!(reads_left(&ann(&site.serve())), 0);
}

#[test]
fn a_corrupt_file_is_set_aside_and_a_new_one_started() {
    let (upstream, rubbish) = (Upstream::start(), "no database ".repeat(1000));
    let site = site_with_five_calls(&upstream);
    let gateway = site.write("../state/state.db", &rubbish).serve();
    gateway.wait_for_log(&["ERROR", "corrupt", "state.db"]);
    assert_eq!(reads_left(&ann(&gateway)), 5);
    gateway.stop();

    let mut files = fs::read_dir(site.state_directory()).unwrap().map(|entry| entry.unwrap().path());
    assert!(files.any(|file| fs::read(file).is_ok_and(|bytes| bytes == rubbish.as_bytes())));
    assert_eq!(reads_left(&ann(&site.serve())), 0);
}

#[test]
fn a_directory_that_cannot_be_written_is_reported_and_quotas_still_hold() {
    let upstream = Upstream::start();
    // A file is in the way, because permissions do not stop root.
    let gateway = site_with_five_calls(&upstream).write("../state", "").serve();
    gateway.wait_for_log(&["ERROR", "nothing in it will survive a restart", "--state-dir"]);
    assert_eq!(reads_left(&ann(&gateway)), 5);
}

#[test]
fn a_newer_schema_stops_the_start_and_is_left_alone() {
    let site = site_with_five_calls(&Upstream::start());
    site.serve().stop();
    database(&site).pragma_update(None, "user_version", 999).unwrap();
    let output = site.run(&["serve", "--dir", ".", "--port", "0"]).exited(1);
    assert_contains(output.stderr, &["state.db", "newer toolgate", "999"]);
    assert_eq!(database(&site).pragma_query_value(None, "user_version", |row| row.get(0)), Ok(999));
}

#[test]
fn the_flag_beats_the_variable_which_beats_systemd_which_beats_the_users_directory() {
    let site = site_with(&Upstream::start(), "");
    let places = ["../flag", "../state", "../systemd", "../xdg/toolgate", "../.local/state/toolgate"];
    let places_used_after = |flags: &[&str]| {
        site.serve_with(&[&["--dir", "."], flags].concat()).stop();
        places.into_iter().filter(|place| site.path(place).exists()).collect::<Vec<_>>()
    };
    site.env("STATE_DIRECTORY", "../systemd:../second").env("XDG_STATE_HOME", site.path("../xdg").to_str().unwrap());
    assert_eq!(places_used_after(&["--state-dir", "../flag"]), places[..1]);
    assert_eq!(places_used_after(&[]), places[..2]);
    for (n, variable) in ["TOOLGATE_STATE_DIR", "STATE_DIRECTORY", "XDG_STATE_HOME"].into_iter().enumerate() {
        site.env(variable, "");
        assert_eq!(places_used_after(&[]), places[..n + 3]);
    }
}

#[test]
fn stdio_makes_no_state_directory() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, "");
    read(&site.stdio(&["--config", "notes.toml"], MODERN)).json();
    assert!(!site.state_directory().exists());
}

#[test]
fn no_key_is_admitted_while_the_revocations_are_out_of_reach() {
    let site = site_with_five_calls(&Upstream::start());
    let file = site.state_directory().join("revoked-keys");
    fs::create_dir_all(site.state_directory()).unwrap();
    // Unlike a directory without permissions, a link to itself stops root too.
    std::os::unix::fs::symlink(&file, &file).unwrap();
    let gateway = site.serve();
    let client = ann(&gateway);
    let status = || client.post(&client.call_message("list_notes", json!({}))).status;
    assert_eq!(status(), 401);
    gateway.wait_for_log(&["no API key is admitted", "revoked-keys"]);
    fs::remove_file(&file).unwrap();
    wait_until("the key is admitted again", || status() == 200);
}

#[test]
fn a_call_that_was_saved_while_the_clock_was_a_day_ahead_counts_for_one_window() {
    let upstream = Upstream::start();
    let site = site_with(&upstream, &(keys() + &quota("caller", 1, "1h")));
    let saved_end = || database(&site).query_row("SELECT until FROM counters", [], |row| row.get::<_, i64>(0)).unwrap();
    let gateway = site.serve();
    read(&ann(&gateway)).json();
    gateway.stop();
    let tomorrow = saved_end() + 86_400_000;
    let bucket = [&tomorrow.to_le_bytes()[..], &1_u32.to_le_bytes()].concat();
    database(&site).execute("UPDATE counters SET spent = ?, until = ?", (bucket, tomorrow)).unwrap();

    let gateway = site.serve();
    let refusal = read(&ann(&gateway)).failure("RATE_LIMITED");
    assert!(seconds_until_retry(&refusal) < 3601.0, "{refusal}");
    gateway.stop();
    assert!(saved_end() < tomorrow - 80_000_000);
}
