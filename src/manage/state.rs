//! What the management API keeps from one request to the next.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use crate::call::Services;
use crate::catalog::CatalogHandle;
use crate::compile::Compiler;
use crate::reload::Trigger;
use crate::source::Layout;

/// The state of the management API. The catalog holds it, so it refers to the catalog only weakly.
pub struct ManagementState {
    pub catalog_handle: Weak<CatalogHandle>,
    pub running: OnceLock<RunningGateway>,
    /// An edit holds this lock from when it checks the revision until its change is served.
    pub edit_lock: Mutex<()>,
}

/// The parts of the gateway that exist only under `serve`.
pub struct RunningGateway {
    pub services: Arc<Services>,
    pub compiler: Weak<Compiler>,
    pub layout: Layout,
    pub reload: Trigger,
}

impl ManagementState {
    pub fn new(catalog_handle: &Arc<CatalogHandle>) -> Self {
        Self { catalog_handle: Arc::downgrade(catalog_handle), running: OnceLock::new(), edit_lock: Mutex::new(()) }
    }
}
