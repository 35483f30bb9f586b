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
    fn load(&mut self, address: &Url) -> Result<File, String>;
}

/// Returns the finding for a spec that is larger than `limits.spec_bytes`.
pub fn too_large(max_bytes: usize) -> Diagnostic {
    let limit = text::byte_size(max_bytes);
    Code::SpecTooLarge.says(format!("the spec is too large: it is above the limit of {limit}"))
}
