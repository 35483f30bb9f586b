//! Sends out logs, metrics and spans. None of them can make a call wait.

pub mod log;
pub mod meters;
pub mod trace;
