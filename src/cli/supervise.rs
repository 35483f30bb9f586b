//! `toolgate supervise` is how the gateway runs a child process. It is not for people, and so is not shown in the help.

use std::process::ExitCode;

use crate::mcp_client;

/// This is the status that a shell gives for a command which it cannot run.
const CANNOT_RUN: u8 = 127;

pub fn run() -> ExitCode {
    match mcp_client::supervise() {
        Ok(status) => ExitCode::from(status),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(CANNOT_RUN)
        }
    }
}
