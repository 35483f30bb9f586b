//! The public names of [`super::credential`] that commands use.

pub use super::credential::login::*;
pub use super::credential::{CredentialError, CredentialKind};
