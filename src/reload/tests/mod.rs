//! Tests of the state machine, against a made-up disk and clock.

mod failure;
mod random;
mod rules;
mod samples;
mod simulation;
