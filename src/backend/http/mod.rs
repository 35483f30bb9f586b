//! APIs that OpenAPI describes, and the HTTP transport that GraphQL uses too.

mod body;
mod decode;
mod describer;
mod encode_error;
mod file;
mod message;
mod multipart;
mod plan;
pub mod preview;
mod reserved;
mod styles;
mod transport;

pub use decode::{ReplyFormat, decode_error};
pub use describer::HttpDescriber;
pub use message::{HttpReply, HttpRequest};
pub use plan::HttpPlan;
pub use transport::{HttpTransport, judge_status, unsendable_url};

use super::bound_input::Bindings;
use crate::tool::{CheckedArguments, Claims, Failure};

/// One operation of an HTTP API, and the server that it is sent to.
pub struct HttpBackend {
    pub(super) plan: HttpPlan,
    pub(super) transport: HttpTransport,
}

impl HttpBackend {
    pub(super) fn encode(&self, arguments: &CheckedArguments<'_>, caller: &dyn Claims) -> Result<HttpRequest, Failure> {
        let bindings = Bindings { values: &self.transport.bound_values, caller };
        self.plan.encode(Some(&self.transport.base_url), arguments, bindings)
    }

    /// Returns what the operator puts into every request, which previews mask.
    pub(super) fn operator_values(&self) -> Vec<&str> {
        self.transport.operator_values(self.plan.bound_inputs())
    }
}
