//! How a spec says that its API is secured.

use super::Reader;

#[derive(Debug, Default)]
pub struct Security {}

impl Reader<'_, '_> {
    pub(super) fn security(&mut self) -> Security {
        Security {}
    }
}
