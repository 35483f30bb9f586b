//! toolgate serves HTTP APIs to AI agents as MCP tools. `docs/architecture.md` is the map.
//!
//! The library exists for the binary, its tests and its benchmarks. It is not a stable interface.

pub mod config;
pub mod diagnostic;
pub mod json;
pub mod spec;
pub mod text;
pub mod tool;
