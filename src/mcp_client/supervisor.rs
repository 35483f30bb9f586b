//! The small process that stands between the gateway and each child, so that no child outlives the gateway.
//!
//! A gateway that is killed cannot clean up, and the kernel's own signal for that reaches neither the `node` that `npx`
//! starts nor a browser that leaves its process group. The supervisor is this same binary. It hands its stdio on to the
//! command, and ends all that the command has started once that or the gateway is gone.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{self, SignalKind};
use tokio::time::timeout;

use crate::config::ChildCommand;

/// The orders come in this variable, since arguments can be read by every user of the machine.
const ORDERS_VARIABLE: &str = "TOOLGATE_SUPERVISOR_ORDERS";
/// The gateway's end is noticed within this time.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// A child has this long to end once its stdin is closed, and then this long again after SIGTERM.
const TIME_AFTER_STDIN: Duration = Duration::from_millis(200);
const TIME_AFTER_SIGTERM: Duration = Duration::from_millis(600);
/// A shell adds the number of a fatal signal to this, and so does the supervisor.
const SIGNAL_EXIT_BASE: i32 = 128;

#[derive(Deserialize, Serialize)]
struct Orders {
    parent_pid: u32,
    role: Role,
    command: ChildCommand,
}

#[derive(Deserialize, Serialize)]
pub enum Role {
    Supervisor,
    /// The process has the kernel end it with its supervisor, and then becomes the command.
    Child,
}

/// Returns the command line that runs this binary in a role, as the leader of a process group.
pub fn own_command(role: Role, command: &ChildCommand) -> io::Result<Command> {
    let orders = Orders { parent_pid: std::process::id(), role, command: command.clone() };
    // On Linux this path leads to the running binary even after an upgrade has replaced its file.
    let own_binary = if cfg!(target_os = "linux") { PathBuf::from("/proc/self/exe") } else { std::env::current_exe()? };
    let mut own = Command::new(own_binary);
    own.arg0("toolgate").arg("supervise").env_clear().env(ORDERS_VARIABLE, serde_json::to_string(&orders)?);
    // A signal for the gateway's group, such as that of Ctrl-C, must leave the supervisor to do its work.
    own.process_group(0);
    Ok(own)
}

/// Runs the command that the orders name, and returns its exit status.
pub fn supervise() -> io::Result<u8> {
    let orders = std::env::var(ORDERS_VARIABLE).map_err(|_| io::Error::other("only the gateway runs this command"))?;
    let orders: Orders = serde_json::from_str(&orders)?;
    if matches!(orders.role, Role::Child) {
        return become_command(&orders);
    }
    #[cfg(target_os = "linux")]
    rustix::thread::set_name(c"supervisor")?;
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
    let child = Pid::from_child(&own_command(Role::Child, &orders.command)?.spawn()?);

    let mut status = tokio::select! {
        status = wait_for(child, &mut exits) => Some(status),
        _ = terminations.recv() => None,
        () = until_orphaned(orders.parent_pid) => None,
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

/// Returns only if the command cannot be started.
fn become_command(orders: &Orders) -> io::Result<u8> {
    #[cfg(target_os = "linux")]
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    if std::os::unix::process::parent_id() != orders.parent_pid {
        return Err(io::Error::other("the supervisor has ended"));
    }
    let ChildCommand { program, arguments, variables, directory, .. } = &orders.command;
    let explain = |what: String, error: io::Error| io::Error::other(format!("cannot {what}: {error}"));
    std::env::set_current_dir(directory).map_err(|error| explain(format!("enter {}", directory.display()), error))?;
    let error = Command::new(program).args(arguments).env_clear().envs(variables.iter().cloned()).exec();
    Err(explain(format!("start `{program}`"), error))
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
