//! Distributed tracing: the context that is passed on to upstreams, and a span for each call.

mod context;
mod exporter;
mod sampler;
mod settings;

pub use context::Trace;
pub use exporter::Exporter;
