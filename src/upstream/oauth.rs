//! The public name of the token caches.

pub use super::credential::TokenCaches;
