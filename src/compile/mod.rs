//! The one compile: a pair's files to an API, and gateway.toml to the gateway's settings.
//!
//! Start-up, reload and every command come through here, and nothing else makes a tool table. [`Compiler::load`]
//! lists the steps. It blocks, so it runs off the serving threads.

mod compiler;
mod config_file;
mod describe;
mod gateway;
mod in_memory;
mod job;
mod live_listing;
mod loaded;
mod login;
mod management;
mod settings;

pub use compiler::Compiler;
pub use config_file::decode_config;
pub use gateway::{LoadedGateway, read_gateway_part};
pub use in_memory::{InMemorySpec, InMemoryTools, tools_of_json};
pub use job::{Job, Refresh};
pub use loaded::{CompileOutcome, Loaded};
pub use management::ManagementApi;
