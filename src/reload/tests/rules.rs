//! One test for each rule of the state machine.

use std::time::Duration;

use url::Url;

use super::samples::{BROKEN, REFRESH, large, outage, remote, small};
use super::simulation::{POLL_INTERVAL, Simulation, gateway_read};
use crate::catalog::{ApiState, Gateway};
use crate::compile::Refresh;
use crate::diagnostic::{Code, Place};
use crate::history::FallbackReason;
use crate::reload::event::{Event, GatewayChange, GatewayRead, LoadOutcome, LoadResult, LocalChanges};
use crate::reload::machine::PARALLEL_LOADS;
use crate::reload::timing::{DEBOUNCE, MAX_DEBOUNCE, REMOVAL_GRACE, SLOW_LOAD, STALLED_LOAD, STARTUP_PATIENCE};

const MOMENT: Duration = Duration::from_millis(1);

/// Returns a gateway that serves version 1 of the pair `a`, whose spec comes from a URL.
fn serving_remote() -> Simulation {
    let mut gateway = Simulation::starting(&["a"]);
    gateway.finish("a", remote("a", 1));
    gateway
}

fn referred_file() -> Url {
    Url::parse("file:///config/schemas.yaml").unwrap()
}

fn without_referred_file(result: LoadResult) -> LoadResult {
    LoadResult { unreadable: vec![(referred_file(), "it is missing".into())], ..result }
}

#[test]
fn the_first_catalog_waits_for_every_pair() {
    let mut gateway = Simulation::starting(&["a", "b"]);
    gateway.finish("a", small("a", 1));
    assert!(gateway.catalog.is_none());
    gateway.finish("b", small("b", 1));
    assert_eq!(gateway.trace, ["queue a", "queue b", "store", "publish"]);
}

#[test]
fn start_up_loses_patience_with_a_slow_pair() {
    let mut gateway = Simulation::starting(&["a", "slow"]);
    gateway.finish("a", small("a", 1));
    gateway.wait(STARTUP_PATIENCE - MOMENT);
    assert!(gateway.catalog.is_none());
    gateway.wait(MOMENT);
    assert_eq!(gateway.served("a"), Some(1));
    assert_eq!(gateway.state("slow"), Some(ApiState::Unavailable));
    gateway.finish("slow", small("slow", 1));
    assert_eq!(gateway.served("slow"), Some(1));
}

#[test]
fn start_up_without_a_deadline_waits_as_long_as_it_takes() {
    let mut gateway = Simulation::starting_with_patience(&["a"], None);
    gateway.wait(STARTUP_PATIENCE * 10);
    assert!(gateway.catalog.is_none());
}

#[test]
fn a_scan_waits_for_events_to_pause() {
    let mut gateway = Simulation::serving(&["a"]);
    for _ in 0..2 {
        gateway.send(Event::FilesTouched);
        gateway.wait(DEBOUNCE - MOMENT);
    }
    assert_eq!(gateway.count("scan"), 0);
    gateway.wait(MOMENT);
    assert_eq!(gateway.count("scan"), 1);
}

#[test]
fn events_that_never_pause_do_not_keep_a_scan_away() {
    let mut gateway = Simulation::serving(&["a"]);
    for _ in 0..10 {
        assert_eq!(gateway.count("scan"), 0);
        gateway.send(Event::FilesTouched);
        gateway.wait(MAX_DEBOUNCE / 10);
    }
    assert_eq!(gateway.count("scan"), 1);
}

#[test]
fn an_edit_without_an_event_is_found_by_polling_and_only_its_pair_is_loaded() {
    let mut gateway = Simulation::serving(&["a", "b"]);
    gateway.disk.insert("b".into(), 2);
    gateway.wait(POLL_INTERVAL);
    assert_eq!(gateway.loads.len(), 1);
    gateway.finish("b", small("b", 2));
    assert_eq!(gateway.served("b"), Some(2));
}

#[test]
fn a_scan_soon_follows_each_load() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.write_and_scan("a", 2);
    gateway.finish("a", small("a", 2));
    gateway.wait(MAX_DEBOUNCE);
    assert_eq!(gateway.count("scan"), 2);
}

#[test]
fn only_a_few_loads_run_at_once_and_slow_ones_do_not_count() {
    let mut gateway = Simulation::starting(&["a", "b", "c", "d", "e", "f"]);
    assert_eq!(gateway.loads.len(), PARALLEL_LOADS);
    gateway.finish("a", small("a", 1));
    gateway.wait(SLOW_LOAD - MOMENT);
    assert_eq!(gateway.loads.len(), PARALLEL_LOADS);
    gateway.wait(MOMENT);
    assert_eq!(gateway.loads.len(), PARALLEL_LOADS + 1);
}

#[test]
fn a_load_that_got_no_thread_is_tried_again() {
    let mut gateway = Simulation::starting(&["a"]);
    gateway.take_load("a");
    gateway.step(Event::LoadNotStarted { api: "a".into() });
    gateway.wait(SLOW_LOAD);
    assert_eq!(gateway.loads.len(), 1);
}

#[test]
fn an_edit_replaces_a_stalled_load_whose_result_is_then_ignored() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.write_and_scan("a", 2);
    gateway.write_and_scan("a", 3);
    assert_eq!(gateway.loads.len(), 1);
    gateway.wait(STALLED_LOAD + POLL_INTERVAL);
    assert_eq!(gateway.loads.len(), 2);
    gateway.finish("a", small("a", 2));
    assert_eq!(gateway.served("a"), Some(1));
    gateway.finish("a", small("a", 3));
    assert_eq!(gateway.served("a"), Some(3));
}

#[test]
fn a_torn_load_is_repeated_only_when_the_writers_have_finished() {
    let mut gateway = Simulation::starting(&["a"]);
    let load = gateway.take_load("a");
    gateway.tear(load);
    gateway.wait(POLL_INTERVAL);
    assert!(gateway.torn.contains("a") && gateway.loads.is_empty() && gateway.catalog.is_none());
    gateway.send(Event::WritersFinished { api: "a".into() });
    assert_eq!(gateway.take_load("a").refresh, Refresh::Yes);
}

#[test]
fn a_broken_pair_keeps_its_last_version_and_the_same_failure_is_no_news() {
    let mut gateway = Simulation::serving(&["a"]);
    for version in [2, 3] {
        gateway.write_and_scan("a", version);
        gateway.finish("a", small("a", BROKEN));
    }
    assert_eq!(gateway.served("a"), Some(1));
    assert_eq!(gateway.state("a"), Some(ApiState::Stale));
    assert_eq!(gateway.count("log it is broken"), 1);
    assert_eq!(gateway.count("publish"), 1);
    assert!(gateway.fallbacks.is_empty());
}

#[test]
fn a_spec_that_has_lost_a_file_is_not_served_or_stored() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.write_and_scan("a", 2);
    let changes = LocalChanges { lost_files: vec![referred_file()], was_edited: false };
    gateway.finish_with_changes("a", without_referred_file(small("a", 2)), changes);
    // The next load no longer finds the file among those that were read before.
    gateway.write_and_scan("a", 3);
    gateway.finish("a", without_referred_file(small("a", 3)));
    assert_eq!(gateway.served("a"), Some(1));
    assert_eq!(gateway.count("queue a"), 0);
}

#[test]
fn a_spec_may_refer_to_a_file_that_it_never_had() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.write_and_scan("a", 2);
    gateway.finish("a", without_referred_file(small("a", 2)));
    assert_eq!(gateway.served("a"), Some(2));
    gateway.write_and_scan("a", 3);
    let changes = LocalChanges { lost_files: vec![referred_file()], was_edited: false };
    gateway.finish_with_changes("a", without_referred_file(small("a", 3)), changes);
    assert_eq!(gateway.served("a"), Some(3));
}

#[test]
fn a_pair_is_removed_only_after_the_grace() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.remove("a");
    gateway.wait(DEBOUNCE + REMOVAL_GRACE - MOMENT);
    assert_eq!(gateway.served("a"), Some(1));
    gateway.wait(MOMENT);
    assert_eq!(gateway.state("a"), None);
    assert!(gateway.trace.ends_with(&["forget a".into(), "store".into(), "publish".into()]));
}

#[test]
fn a_pair_that_comes_back_within_the_grace_was_never_gone() {
    let mut gateway = Simulation::serving(&["a"]);
    for _ in 0..2 {
        gateway.remove("a");
        gateway.wait(REMOVAL_GRACE);
        gateway.write("a", 1);
        gateway.wait(POLL_INTERVAL);
    }
    assert_eq!(gateway.count("publish"), 0);
    assert!(gateway.loads.is_empty());
}

#[test]
fn a_directory_that_cannot_be_read_drops_nothing_and_is_logged_once() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.is_directory_lost = true;
    gateway.wait(POLL_INTERVAL * 3);
    assert_eq!(gateway.served("a"), Some(1));
    assert_eq!(gateway.count("log it is gone"), 1);
}

#[test]
fn a_remote_spec_is_refreshed_on_time_and_an_unchanged_one_is_not_published() {
    let mut gateway = serving_remote();
    for _ in 0..2 {
        gateway.wait(REFRESH - MOMENT);
        assert!(gateway.loads.is_empty());
        gateway.wait(MOMENT);
        assert_eq!(gateway.loads[0].refresh, Refresh::IfChanged);
        gateway.finish("a", LoadResult { outcome: LoadOutcome::Unchanged, revision: None, ..remote("a", 1) });
    }
    assert_eq!(gateway.count("publish"), 1);
}

#[test]
fn a_server_that_is_down_is_asked_again_after_pauses_that_double_up_to_a_limit() {
    let mut gateway = serving_remote();
    gateway.wait(REFRESH);
    for pause in [200, 400, 800, 1600, 3000, 3000] {
        gateway.finish("a", outage());
        gateway.wait(Duration::from_millis(pause) - MOMENT);
        assert!(gateway.loads.is_empty());
        gateway.wait(MOMENT);
        assert_eq!(gateway.loads[0].refresh, Refresh::Yes);
    }
    assert_eq!(gateway.served("a"), Some(1));
}

#[test]
fn an_edit_during_an_outage_loads_from_the_copies_and_the_server_is_soon_asked_again() {
    let mut gateway = serving_remote();
    gateway.wait(REFRESH);
    gateway.finish_with_changes("a", outage(), LocalChanges { lost_files: Vec::new(), was_edited: true });
    assert_eq!(gateway.loads[0].refresh, Refresh::No);
    assert!(gateway.loads[0].has_copies);
    gateway.finish("a", remote("a", 2));
    assert_eq!(gateway.served("a"), Some(2));
    gateway.wait(POLL_INTERVAL);
    assert_eq!(gateway.take_load("a").refresh, Refresh::IfChanged);
}

#[test]
fn a_pair_that_is_broken_at_start_up_falls_back_on_a_stored_revision() {
    let mut gateway = Simulation::starting(&["a"]);
    gateway.finish("a", small("a", BROKEN));
    assert_eq!(gateway.fallbacks, [("a".into(), FallbackReason::Broken)]);
    assert!(gateway.catalog.is_none());
    gateway.finish_fallback(Some(small("a", 7)));
    assert_eq!(gateway.served("a"), Some(7));
    assert_eq!(gateway.state("a"), Some(ApiState::Stale));
}

#[test]
fn start_up_goes_on_once_it_is_known_that_there_is_no_stored_revision() {
    let mut gateway = Simulation::starting(&["a"]);
    gateway.finish("a", outage());
    assert_eq!(gateway.fallbacks, [("a".into(), FallbackReason::Unreachable)]);
    gateway.finish_fallback(None);
    assert_eq!(gateway.state("a"), Some(ApiState::Unavailable));
}

#[test]
fn a_stored_revision_stands_in_for_a_first_load_that_stalls() {
    let mut gateway = Simulation::starting(&["a"]);
    gateway.wait(STALLED_LOAD + SLOW_LOAD);
    assert_eq!(gateway.fallbacks, [("a".into(), FallbackReason::Slow)]);
    gateway.finish_fallback(Some(remote("a", 7)));
    assert_eq!(gateway.state("a"), Some(ApiState::Stale));
    gateway.finish("a", remote("a", 1));
    assert_eq!(gateway.served("a"), Some(1));
    assert_eq!(gateway.state("a"), Some(ApiState::Ready));
}

#[test]
fn a_stored_revision_never_replaces_a_pair_that_has_loaded_meanwhile() {
    let mut gateway = Simulation::starting(&["a"]);
    gateway.wait(STALLED_LOAD + SLOW_LOAD);
    gateway.finish("a", remote("a", 1));
    gateway.finish_fallback(Some(remote("a", 7)));
    assert_eq!(gateway.served("a"), Some(1));
}

#[test]
fn the_fallback_of_a_removed_pair_is_not_served_for_a_new_one_of_its_name() {
    let mut gateway = Simulation::serving(&[]);
    gateway.write_and_scan("a", BROKEN);
    gateway.finish("a", small("a", BROKEN));
    gateway.remove("a");
    gateway.wait(POLL_INTERVAL);
    gateway.write_and_scan("a", 1);
    gateway.finish_fallback(Some(small("a", 7)));
    assert_eq!(gateway.served("a"), None);
}

#[test]
fn a_small_api_is_stored_before_the_swap_and_a_large_one_after_it() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.write_and_scan("a", 2);
    gateway.finish("a", small("a", 2));
    assert_eq!(gateway.trace, ["scan", "queue a", "store", "publish"]);

    gateway.trace.clear();
    gateway.write_and_scan("a", 3);
    gateway.finish("a", large("a", 3));
    gateway.finish_after_publish();
    assert_eq!(gateway.trace, ["scan", "store", "publish", "pack a", "queue a", "store"]);
}

#[test]
fn a_large_api_that_was_replaced_while_it_was_packed_is_not_stored() {
    let mut gateway = Simulation::serving(&["a"]);
    for version in [2, 3] {
        gateway.write_and_scan("a", version);
        gateway.finish("a", large("a", version));
    }
    gateway.finish_after_publish();
    assert_eq!(gateway.count("queue a"), 0);
    gateway.finish_after_publish();
    assert_eq!(gateway.count("queue a"), 1);
}

#[test]
fn a_requested_reload_refreshes_urls_and_ends_when_all_is_served_and_stored() {
    let mut gateway = serving_remote();
    gateway.request_reload();
    gateway.step(Event::Tick);
    assert_eq!(gateway.waiters, 1);
    gateway.finish("a", large("a", 2));
    assert_eq!(gateway.waiters, 1);
    gateway.finish_after_publish();
    assert_eq!(gateway.waiters, 0);
}

#[test]
fn a_file_event_does_not_put_off_a_requested_reload() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.request_reload();
    gateway.write("a", 2);
    assert_eq!(gateway.loads.len(), 1);
    assert_eq!(gateway.waiters, 1);
}

#[test]
fn a_new_limit_on_specs_loads_every_pair_again_and_other_settings_load_none() {
    let mut gateway = Simulation::serving(&["a", "b"]);
    gateway.gateway_change = GatewayChange::Changed;
    gateway.wait(POLL_INTERVAL);
    assert_eq!(gateway.count("publish"), 1);
    assert!(gateway.loads.is_empty());

    let mut settings = Gateway::default();
    settings.limits.spec_bytes += 1;
    gateway.gateway_answers.push(gateway_read(settings));
    gateway.gateway_change = GatewayChange::Changed;
    gateway.wait(POLL_INTERVAL);
    assert_eq!(gateway.loads.len(), 2);
}

#[test]
fn a_broken_gateway_file_leaves_the_settings_in_force() {
    let mut gateway = Simulation::serving(&["a"]);
    let settings = gateway.catalog.as_ref().unwrap().gateway.clone();
    let findings = vec![Code::BadValue.says("it is wrong")];
    let read = GatewayRead { gateway: None, findings, place: Place::file("gateway.toml") };
    gateway.gateway_answers.push(Event::GatewayRead(Box::new(read)));
    gateway.gateway_change = GatewayChange::Changed;
    gateway.wait(POLL_INTERVAL);
    let catalog = gateway.catalog.unwrap();
    assert!(catalog.is_gateway_stale());
    assert!(std::sync::Arc::ptr_eq(&catalog.gateway, &settings));
}

#[test]
fn a_torn_gateway_file_is_read_again_and_holds_back_no_pair() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.gateway_answers.push(Event::GatewayTorn);
    gateway.gateway_change = GatewayChange::Changed;
    gateway.write_and_scan("a", 2);
    assert_eq!(gateway.count("publish"), 0);
    assert_eq!(gateway.loads.len(), 1);
    gateway.wait(POLL_INTERVAL);
    assert_eq!(gateway.count("publish"), 1);
}

#[test]
fn a_missing_gateway_file_counts_only_after_the_grace() {
    let mut gateway = Simulation::serving(&["a"]);
    gateway.gateway_change = GatewayChange::Missing;
    gateway.send(Event::FilesTouched);
    gateway.wait(DEBOUNCE + REMOVAL_GRACE - MOMENT);
    assert_eq!(gateway.count("read gateway"), 0);
    gateway.wait(MOMENT);
    assert_eq!(gateway.count("read gateway"), 1);
}
