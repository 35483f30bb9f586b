//! Holds a call back until a second person has approved it, and then lets it run once.

mod call_hash;
mod failures;
mod gate;
mod webhook;

pub use gate::{ApprovalDesk, ApprovalGate, HeldCall};
