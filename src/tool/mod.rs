//! Operations and config to a [`ToolTable`]: everything that a call needs, worked out once.
//!
//! Nothing here does I/O. A tool turns arguments into a [`Request`], and a [`Reply`] into a result.

mod advertise;
mod arguments;
mod compile;
mod failure;
mod names;
mod outline;
mod policy;
mod request;
mod result;
mod servers;
mod signature;

use std::sync::{Arc, OnceLock};

pub use advertise::Definition;
pub use compile::{Selection, compile};
pub use failure::{Failure, FailureCode, Issue};
pub use request::{Claims, Request};
pub use result::{Content, Reply, ToolResult};
pub use servers::{Base, IN_PROCESS_SPEC};

use crate::config::{Risk, SchemaStyle};
use crate::json::Node;
use crate::spec::schema::Schemas;
use request::RequestPlan;
use result::Shaping;
use signature::Signature;

/// The enabled tools of one API, in the order of their names.
pub struct ToolTable {
    pub title: String,
    pub tools: Vec<Arc<Tool>>,
    /// How many operations the spec has, enabled or not.
    pub operations: usize,
}

pub struct Tool {
    pub name: String,
    /// Its name where all APIs are served together.
    pub prefixed_name: String,
    pub risk: Risk,
    pub summary: String,
    pub description: String,
    /// The method and path, as the spec has them.
    pub route: String,
    signature: Signature,
    plan: RequestPlan,
    shared: Arc<Shared>,
    definition: OnceLock<Definition>,
}

/// What the tools of one table have in common.
struct Shared {
    schemas: Schemas,
    style: SchemaStyle,
    shaping: Shaping,
}

impl Tool {
    /// Repairs and validates `arguments`, and builds the request that they ask for.
    pub fn request(&self, arguments: Option<Node<'_>>, claims: &dyn Claims) -> Result<Request, Failure> {
        arguments::with_checked(&self.signature, &self.shared.schemas, arguments, |values| {
            self.plan.build(values, claims)
        })
    }

    pub fn result(&self, reply: &Reply) -> Result<ToolResult, Failure> {
        self.shared.shaping.shape(reply, &self.plan.method)
    }

    pub fn base(&self) -> &Base {
        &self.plan.base
    }

    /// How a listing shows the tool. Built when first asked for.
    pub fn definition(&self) -> &Definition {
        self.definition.get_or_init(|| Definition::of(self))
    }
}
