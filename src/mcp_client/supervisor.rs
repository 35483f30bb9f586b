//! The small process that stands between the gateway and each child, so that no child outlives the gateway.
//!
//! A gateway that is killed cannot clean up, and the kernel's own signal for that reaches neither the `node` that `npx`
//! starts nor a browser that leaves its process group. The supervisor is this same binary. It hands its stdio on to the
//! command, and ends all that the command has started once that or the gateway is gone.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::timeout;

use crate::config::ChildCommand;

/// The orders come in this variable, since arguments can be read by every user of the machine.
pub const ORDERS_VARIABLE: &str = "TOOLGATE_SUPERVISOR_ORDERS";
/// The gateway's end is noticed within this time.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// A child has this long to end once its stdin is closed, and then this long again after SIGTERM.
const TIME_AFTER_STDIN: Duration = Duration::from_millis(200);
const TIME_AFTER_SIGTERM: Duration = Duration::from_millis(600);
/// A shell adds the number of a fatal signal to this, and so does the supervisor.
const SIGNAL_EXIT_BASE: i32 = 128;

#[derive(Deserialize, Serialize)]
pub struct Orders {
    pub gateway_pid: u32,
    pub command: ChildCommand,
}

/// Runs the command that the orders name, and returns its exit status.
pub fn supervise() -> io::Result<u8> {
    let orders = std::env::var(ORDERS_VARIABLE).map_err(|_| io::Error::other("only the gateway runs this command"))?;
    let orders: Orders = serde_json::from_str(&orders)?;
    // What the command starts and leaves behind becomes this process's child, and so can be found.
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = runtime.block_on(run(&orders))?;
    kill_descendants();
    let by_signal = status.and_then(WaitStatus::terminating_signal).map(|signal| SIGNAL_EXIT_BASE + signal);
    Ok(status.and_then(WaitStatus::exit_status).or(by_signal).unwrap_or(1) as u8)
}

async fn run(orders: &Orders) -> io::Result<Option<WaitStatus>> {
    let mut terminations = unix::signal(SignalKind::terminate())?;
    let mut exits = unix::signal(SignalKind::child())?;
    let child = start(&orders.command)?;

    let mut status = tokio::select! {
        status = wait_for(child, &mut exits) => Some(status),
        _ = terminations.recv() => None,
        () = until_orphaned(orders.gateway_pid) => None,
    };
    if status.is_none() {
        status = timeout(TIME_AFTER_STDIN, wait_for(child, &mut exits)).await.ok();
    }
    if status.is_none() {
        _ = process::kill_process_group(child, Signal::TERM);
        status = timeout(TIME_AFTER_SIGTERM, wait_for(child, &mut exits)).await.ok();
    }
    _ = process::kill_process_group(child, Signal::KILL);
    Ok(status)
}

/// Starts the command as the leader of a process group. [`wait_for`] reaps it.
fn start(command: &ChildCommand) -> io::Result<Pid> {
    let ChildCommand { program, arguments, variables, directory, .. } = command;
    let explain = |what: String, error: io::Error| io::Error::other(format!("cannot {what}: {error}"));
    std::env::set_current_dir(directory).map_err(|error| explain(format!("enter {}", directory.display()), error))?;
    let spawned =
        Command::new(program).args(arguments).env_clear().envs(variables.iter().cloned()).process_group(0).spawn();
    let child = spawned.map_err(|error| explain(format!("start `{program}`"), error))?;
    Ok(Pid::from_child(&child))
}

/// Reaps every process that ends, until `child` does.
async fn wait_for(child: Pid, exits: &mut unix::Signal) -> WaitStatus {
    loop {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if pid == child {
                return status;
            }
        }
        exits.recv().await;
    }
}

async fn until_orphaned(gateway_pid: u32) {
    while std::os::unix::process::parent_id() == gateway_pid {
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}

/// Kills and reaps this process's children, and then theirs, which have become its own. Only Linux lists them.
fn kill_descendants() {
    let list = format!("/proc/self/task/{}/children", std::process::id());
    loop {
        let children = std::fs::read_to_string(&list).unwrap_or_default();
        let mut has_killed = false;
        for pid in children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)) {
            if process::kill_process(pid, Signal::KILL).is_ok() {
                has_killed |= process::waitpid(Some(pid), WaitOptions::empty()).is_ok();
            }
        }
        if !has_killed {
            return;
        }
    }
}
