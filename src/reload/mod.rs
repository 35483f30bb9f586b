//! Keeps the catalog in step with the files: it compiles what has changed, and swaps the catalog.
//!
//! Every decision is made by the state machine in `machine`, which turns an `event` into a list of `action`s and has
//! no I/O, thread or clock. The `driver` feeds it and performs its actions, on one thread that never compiles an API.
//! Each load runs on a `worker` thread of its own, so a slow or broken pair holds back no other.

mod action;
mod after_publish;
mod driver;
mod event;
mod first_gateway;
mod gateway_state;
mod machine;
mod notice;
mod publisher;
mod scanner;
mod slot;
#[cfg(test)]
mod tests;
mod timing;
mod trigger;
mod withdrawal;
mod worker;

pub use driver::Reloader;
pub use first_gateway::FirstGateway;
pub use trigger::Trigger;
