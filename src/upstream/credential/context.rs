//! What building a credential needs beside its own settings.

use std::sync::Arc;

use super::token_cache::TokenCaches;
use crate::config::BaseUrl;
use crate::net;

/// The API that a credential is for, and the shared resources that it gets tokens with.
pub struct AuthContext<'a> {
    pub api: &'a str,
    pub base_url: Option<&'a BaseUrl>,
    pub client: &'a Arc<net::Client>,
    pub caches: &'a TokenCaches,
}
