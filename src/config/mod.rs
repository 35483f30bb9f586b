//! TOML to typed settings, and references to the values and secrets that stay outside it.

mod access;
mod api;
mod auth;
mod gateway;
mod graphql;
mod manage;
mod reference;
mod schema;
mod source;

pub use access::{AccessConfig, IntrospectionConfig, IssuerConfig, KeyConfig, Moment, Per, QuotaConfig};
pub use api::{
    ApiConfig, Binding, Confirm, Expose, Mode, Package, PagingConfig, Results, Risk, SchemaStyle, ToolRule,
    TransportName, check_api_name,
};
pub use auth::*;
pub use gateway::{GatewayConfig, Limits, TelemetryConfig};
pub use graphql::GraphqlConfig;
pub use manage::ManagementConfig;
pub use reference::{Environment, Files, Resolver, Secret, Setting, secret_files};
pub use source::Source;

/// The one file of a directory that is not an API.
pub const GATEWAY_FILE: &str = "gateway.toml";
