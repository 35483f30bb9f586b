//! The hash by which tokens and API keys are looked up, so that no table is keyed by a secret.

use sha2::{Digest, Sha256};

/// The SHA-256 of a token or an API key.
pub type TokenHash = [u8; 32];

/// Returns the hash of a token or an API key.
pub fn hash(credential: &str) -> TokenHash {
    Sha256::digest(credential).into()
}
