//! The files that a spec is made of, and the [`Loader`] through which further ones are read.

use bytes::Bytes;
use url::Url;

use crate::diagnostic::{Code, Diagnostic};
use crate::text;

/// A file as it is stored, with the name that findings call it by.
#[derive(Clone)]
pub struct File {
    pub address: Url,
    pub name: String,
    pub bytes: Bytes,
}

/// A source of the files that a spec refers to. It decides which of them may be read.
pub trait Loader {
    /// Reads the file at `address`, or says why it cannot or may not be read.
    fn load(&mut self, address: &Url) -> Result<File, LoadError>;
}

/// Why a [`Loader`] gives no file.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The loader has a fixed set of files, and this is not among them.
    #[error("it is not part of the spec")]
    Unknown,
    /// The spec may not refer to this file. The loader's own error says which of its rules forbids that.
    #[error(transparent)]
    Forbidden(Box<dyn std::error::Error + Send + Sync>),
    /// The file may be read, but reading or fetching it failed.
    #[error("{}", .0.message)]
    Unreadable(Diagnostic),
}

/// A loader that hands out files which were already read, and nothing else.
pub struct KnownFiles<'a>(pub &'a [File]);

impl Loader for KnownFiles<'_> {
    fn load(&mut self, address: &Url) -> Result<File, LoadError> {
        self.0.iter().find(|file| file.address == *address).cloned().ok_or(LoadError::Unknown)
    }
}

/// Returns the finding for a spec that is larger than `limits.spec_bytes`.
pub fn too_large(max_bytes: usize) -> Diagnostic {
    let limit = text::byte_size(max_bytes);
    Code::SpecTooLarge.says(format!("the spec is too large: it is above the limit of {limit}"))
}
