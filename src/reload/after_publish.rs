//! The work on a loaded API that no call has to wait for.

use std::sync::Arc;

use crate::catalog::Api;
use crate::history::UnpackedRevision;
use crate::store::Store;
use crate::store::revisions::PackedRevision;

/// An API whose search index is still to be built, and whose revision is still to be packed.
pub struct AfterPublish {
    pub api: Arc<Api>,
    /// It is `None` where no revisions are kept.
    pub revision: Option<Box<UnpackedRevision>>,
}

impl AfterPublish {
    /// Builds the index, and returns the revision ready to be stored.
    pub fn run(self, store: Option<&Store>) -> Option<PackedRevision> {
        self.api.index();
        Some(self.revision?.pack(&store?.database))
    }
}
