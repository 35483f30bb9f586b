//! What a transport needs to know of a response without reading it.

use std::sync::Arc;

use crate::budget::NoRoom;
use crate::protocol::{Abilities, Version};
use crate::tool::RateLimit;

/// The kind of a response, from which HTTP takes its status and headers.
#[derive(Debug, Default, PartialEq)]
pub enum ResponseKind {
    #[default]
    Answered,
    /// `initialize` succeeded with this revision, for a client that has this name and can answer these questions.
    Initialized {
        version: Version,
        client: Box<str>,
        abilities: Abilities,
    },
    /// The caller lacks a scope. The list has every scope that the call needs.
    LacksScope(Arc<[String]>),
    RateLimited(RateLimit),
    Malformed,
    /// The gateway has no room for the request or for its answer.
    NoRoom(NoRoom),
    NoSuchMethod,
}
