//! The state machine's part for gateway.toml: the settings in force, and what a new reading does to them.

use std::sync::Arc;
use std::time::Instant;

use super::action::Action;
use super::event::{GatewayChange, GatewayRead};
use super::notice::Notice;
use super::timing::{DEBOUNCE, REMOVAL_GRACE, ScanTimer};
use crate::access::Access;
use crate::catalog::Gateway;
use crate::diagnostic::Diagnostic;

/// gateway.toml over time.
pub struct GatewayState {
    /// The settings that are in force.
    pub settings: Arc<Gateway>,
    /// What the latest reading of gateway.toml found.
    pub findings: Arc<[Diagnostic]>,
    /// When a scan first found gateway.toml missing.
    missing_since: Option<Instant>,
}

impl GatewayState {
    pub fn new(settings: Gateway, findings: Vec<Diagnostic>) -> Self {
        Self { settings: settings.into(), findings: findings.into(), missing_since: None }
    }

    /// Returns whether the file must be read now. One that is missing is first given a moment to come back.
    pub fn must_read(&mut self, change: GatewayChange, scan_timer: &mut ScanTimer, now: Instant) -> bool {
        match change {
            GatewayChange::Unchanged => {
                self.missing_since = None;
                false
            }
            GatewayChange::Changed => true,
            GatewayChange::Missing => {
                scan_timer.scan_by(now + DEBOUNCE);
                now - *self.missing_since.get_or_insert(now) >= REMOVAL_GRACE
            }
        }
    }

    /// Puts the settings of a reading in force, unless it is rejected.
    pub fn apply(&mut self, read: GatewayRead, actions: &mut Vec<Action>) {
        let GatewayRead { gateway, mut findings, place } = read;
        let mut notice = Notice::GatewayRejected;
        if let Some(gateway) = gateway {
            let would_open = self.settings.access.is_some() && gateway.access.is_none();
            if would_open {
                self.set_access(Access::default());
            }
            if let Some(accepted) = gateway.succeeding(&self.settings, &place, &mut findings) {
                self.settings = accepted.into();
                notice = Notice::GatewayReloaded;
            }
        }
        self.findings = findings.into();
        self.missing_since = None;
        actions.push(Action::Log(Notice::Findings { api: String::new(), findings: self.findings.clone() }));
        actions.push(Action::Log(notice));
    }

    /// Replaces the keys and issuers, and leaves every other setting as it is.
    pub fn set_access(&mut self, access: Access) {
        Arc::make_mut(&mut self.settings).access = Some(access);
    }
}
