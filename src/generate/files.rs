//! The files of a package, and the places that are the same in every package.

use std::collections::BTreeMap;

/// The contents of files, by their paths in the package.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The path of the copy of toolgate.
pub const BINARY: &str = "libexec/toolgate";

/// The folder that holds the config and its spec.
pub const CONFIG_FOLDER: &str = "config";

/// The folder, within [`CONFIG_FOLDER`], for the other files that the config names.
pub const EXTRA_FILES_FOLDER: &str = "files";
