//! The integration tests, in one binary so that there is one link step. They drive the real
//! `toolgate` against mocks on loopback, and need no service.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod rig;

mod commands;
mod lifecycle;
mod limits;
mod properties;
mod protocol;
mod reload;
mod remote_specs;
mod specs;
mod stdio;
mod upstream;
mod wire;
