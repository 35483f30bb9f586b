//! Builds what is shipped for an API. Today that is an npm package, which holds one pair and this binary.
//!
//! A package is made from the config's text and the spec's files, never from resolved values, so it holds no
//! secret and is the same whatever variables are set. [`Package::build`] makes it in memory, and
//! [`Package::write`] puts it on the disk. Nothing here prints.

mod error;
mod files;
mod manifests;
mod names;
mod package;
mod pair;
pub mod variables;
mod write;

pub use error::Error;
pub use manifests::platform;
pub use names::{NameError, check_bin_name, check_package_name};
pub use package::{Input, Package, Warning, tools_to_package};
