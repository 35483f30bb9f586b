//! TOML to typed settings, and references to the values and secrets that stay outside it.

mod api;
mod gateway;
mod reference;
mod source;

pub use api::{ApiConfig, Auth, Binding, Expose, KeyLocation, Results, Risk, SchemaStyle, ToolRule, check_api_name};
pub use gateway::{GatewayConfig, Limits};
pub use reference::{Environment, Files, Resolver, Secret, Setting, secret_files};
pub use source::Source;

/// The one file of a directory that is not an API.
pub const GATEWAY_FILE: &str = "gateway.toml";
