//! The kinds of thing that can answer a call. Only this module knows their protocols.
//!
//! When an API is compiled, [`describe`] makes its tools, and [`Plans::connect`] gives each one its [`Backend`].
//! At each call the backend encodes, sends and decodes: `dispatch.rs` has one `match` for each of those steps.

mod addresses;
mod approval_guard;
mod bound_input;
mod bound_values;
mod built_in;
mod context;
mod describe;
mod dispatch;
mod events;
pub mod graphql;
mod guard;
pub mod http;
mod links;
mod management;
pub mod mcp;
mod preview;
mod withheld;

pub use bound_input::Viewer;
pub use built_in::{BuiltIn, BuiltInRequest, Execute};
pub use context::{BuiltInHandler, Client, SendContext};
pub use describe::{Backends, ConnectInputs, DescribeInputs, Described, Plans, describe, describe_tools};
pub use dispatch::{Backend, Guarded, Outbound, Reply, Sent};
pub use events::{ClientAnswer, Event, Events};
pub use management::{MANAGEMENT_SPEC, ManagementService};
pub use preview::Preview;
