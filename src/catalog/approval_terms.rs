//! Tells whether the settings under which an approval was asked for still hold.

use sha2::{Digest, Sha256};

use super::api::Api;
use crate::backend::Backend;
use crate::json;
use crate::store::approvals::{Approval, StoredRule};

impl Api {
    /// Hashes where a tool's calls go, in whose name, and what config adds to them. It must not be shown.
    pub fn settings_hash(&self, backend: &Backend) -> [u8; 32] {
        let settings = (backend.address(), backend.fixed_values(), self.upstream.credential.identity_hash);
        Sha256::digest(json::to_string(&settings)).into()
    }

    /// Returns whether a call to this API could use the approval: a sealing key opens it, and its tool, the tool's
    /// settings and its rules are unchanged.
    pub fn can_use(&self, approval: &Approval) -> bool {
        if approval.details.api != self.name {
            return false;
        }
        let Some(hashes) = approval.hashes else { return false };
        let Some(backend) = self.backend_of(&approval.details.tool) else { return false };
        if hashes.settings != self.settings_hash(backend) {
            return false;
        }
        let current: Vec<_> = self.approving_rules.iter().map(|rule| StoredRule::hash_of(&rule.config)).collect();
        approval.details.rules.iter().all(|rule| current.contains(&rule.config_hash))
    }

    fn backend_of(&self, tool: &str) -> Option<&Backend> {
        let index = match self.by_name.get(tool) {
            Some(index) => *index,
            None => self.table.tools.len() + self.table.unlisted.iter().position(|unlisted| unlisted.name == tool)?,
        };
        self.backends.get(index)
    }
}
