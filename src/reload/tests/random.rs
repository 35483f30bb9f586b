//! Edits, events and the ends of loads, in random order.

use std::time::Duration;

use fastrand::Rng;

use super::samples::{self, BROKEN, Version};
use super::simulation::{POLL_INTERVAL, Simulation};
use crate::catalog::ApiState;
use crate::reload::event::{Event, GatewayChange, LocalChanges};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
/// This version is large, so it is stored only after it is served.
const LARGE: Version = 3;
/// This version is the stored revision, and is never on the disk.
const STORED: Version = 9;

#[test]
fn any_order_of_events_ends_with_the_latest_files_served_and_no_waiter_left() {
    for seed in 0..300 {
        let mut rng = Rng::with_seed(seed);
        let mut gateway = Simulation::starting(&NAMES[..rng.usize(..=NAMES.len())]);
        for _ in 0..rng.usize(..150) {
            do_anything(&mut gateway, &mut rng);
        }
        settle(&mut gateway, &mut rng);

        let catalog = gateway.catalog.as_ref().expect("start-up has ended");
        assert!(catalog.entries.keys().eq(gateway.disk.keys()), "seed {seed}");
        for (name, version) in &gateway.disk {
            let is_ready = gateway.state(name) == Some(ApiState::Ready);
            assert_eq!(is_ready, *version != BROKEN, "seed {seed}, pair {name}");
            if is_ready {
                assert_eq!(gateway.served(name), Some(*version), "seed {seed}, pair {name}");
            }
        }
        assert_eq!(gateway.waiters, 0, "seed {seed}");
        assert!(is_idle(&gateway), "seed {seed}");
    }
}

/// Does one thing. An edit need not be followed by its event, nor an event by a tick.
fn do_anything(gateway: &mut Simulation, rng: &mut Rng) {
    let name = NAMES[rng.usize(..NAMES.len())];
    match rng.u8(..16) {
        0..=2 => _ = gateway.disk.insert(name.into(), rng.u32(BROKEN..=LARGE)),
        3 => _ = gateway.disk.remove(name),
        4 => gateway.step(Event::FilesTouched),
        5 => gateway.request_reload(),
        6 => gateway.step(Event::Tick),
        7 => gateway.wait(Duration::from_millis(rng.u64(..150))),
        8 => gateway.wait(Duration::from_millis(rng.u64(..2500))),
        9 => gateway.is_directory_lost = rng.u8(..4) == 0,
        10 => {
            gateway.gateway_change = if rng.bool() { GatewayChange::Changed } else { GatewayChange::Missing };
            if rng.bool() {
                gateway.gateway_answers.push(Event::GatewayTorn);
            }
        }
        11 => end_other_work(gateway, rng),
        _ => end_a_load(gateway, rng),
    }
}

/// Ends any one load. One whose files have changed meanwhile is not always seen to be torn.
fn end_a_load(gateway: &mut Simulation, rng: &mut Rng) {
    if gateway.loads.is_empty() {
        return;
    }
    let load = gateway.loads.swap_remove(rng.usize(..gateway.loads.len()));
    if load.version != gateway.disk.get(&load.api).copied() && rng.bool() {
        gateway.tear(load);
        return;
    }
    let result = match load.version.unwrap_or(BROKEN) {
        LARGE => samples::large(&load.api, LARGE),
        version => samples::small(&load.api, version),
    };
    gateway.end_load(load, result, LocalChanges::default());
}

/// Ends one fallback, one piece of work after a swap and one wait for writers, as far as there are any.
fn end_other_work(gateway: &mut Simulation, rng: &mut Rng) {
    if let Some((name, _)) = gateway.fallbacks.first() {
        let stored = if rng.bool() { Some(samples::small(name, STORED)) } else { None };
        gateway.finish_fallback(stored);
    }
    if !gateway.after_publish.is_empty() {
        gateway.finish_after_publish();
    }
    if let Some(api) = gateway.torn.pop_first() {
        gateway.step(Event::WritersFinished { api });
    }
}

/// Leaves the files alone, and ends all work, for long enough that nothing should be left to do.
fn settle(gateway: &mut Simulation, rng: &mut Rng) {
    gateway.is_directory_lost = false;
    for _ in 0..6 {
        while !is_idle(gateway) {
            end_a_load(gateway, rng);
            end_other_work(gateway, rng);
            gateway.step(Event::Tick);
        }
        gateway.wait(POLL_INTERVAL);
    }
}

fn is_idle(gateway: &Simulation) -> bool {
    gateway.loads.is_empty()
        && gateway.fallbacks.is_empty()
        && gateway.after_publish.is_empty()
        && gateway.torn.is_empty()
}
