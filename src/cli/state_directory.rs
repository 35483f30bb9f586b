//! Finds the directory in which a gateway keeps its counters, revocations and revisions.

use std::path::{Path, PathBuf};

use crate::config::Environment;
use crate::text;

/// Returns the first there is of the flag, `TOOLGATE_STATE_DIR`, systemd's directory, and a folder of the user's.
pub fn state_directory(flag: Option<PathBuf>, environment: &Environment, config_directory: &Path) -> Option<PathBuf> {
    if flag.is_some() {
        return flag;
    }
    if let Some(directory) = environment.get("TOOLGATE_STATE_DIR") {
        return Some(directory.into());
    }
    if let Some(systemd_directories) = environment.get("STATE_DIRECTORY") {
        return systemd_directories.split(':').next().map(PathBuf::from);
    }
    // Each config directory has its own folder, so that two gateways of one user do not share their counters.
    let absolute: PathBuf = std::path::absolute(config_directory.join(".")).ok()?.components().collect();
    let folder = format!("{:016x}", text::short_hash(&[&absolute.to_string_lossy()]));
    Some(environment.user_state_directory()?.join(folder))
}
