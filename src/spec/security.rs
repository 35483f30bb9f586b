//! How a spec says that its API is secured. It informs a draft config, and never a request.

use std::collections::BTreeSet;

use super::model::Location;

/// The security schemes of an API.
#[derive(Clone, Debug, Default)]
pub struct Security {
    /// The schemes, the most often required first.
    pub schemes: Vec<Scheme>,
}

/// One way in which an API lets its callers authenticate.
#[derive(Clone, Debug)]
pub struct Scheme {
    pub name: String,
    pub kind: SchemeKind,
    /// The number of operations that accept it.
    pub operations: usize,
    /// Whether the spec marks it as deprecated, or its description says so.
    pub is_deprecated: bool,
    /// The names of other schemes that the spec most often requires along with this one.
    pub companions: BTreeSet<String>,
}

/// The kind of credential that a scheme takes.
#[derive(Clone, Debug)]
pub enum SchemeKind {
    Bearer,
    Basic,
    ApiKey {
        location: Location,
        name: String,
    },
    ClientCredentials {
        token_url: String,
        /// The scopes that operations require, or all that the scheme offers if no operation requires it.
        scopes: Vec<String>,
    },
    /// A flow in which a person signs in, by its name.
    SignIn(String),
    /// Any other kind, by its `type` or its HTTP `scheme` in lower case.
    Other(String),
}
