//! Where a spec's references and a folder's links may lead. A spec is not trusted, and what it refers to ends up
//! in listings.

use std::fs;
use std::path::{Component, Path, PathBuf};

use url::Origin;

use super::layout::or_current_directory;

/// A spec may be made of this many files.
pub const MAX_FILES: usize = 20_000;
const SPEC_ENDINGS: [&str; 3] = [".json", ".yaml", ".yml"];

/// What a spec may refer to.
pub enum Confinement {
    /// The spec is built in, or has not been read yet.
    Nothing,
    /// The spec is a file, and may refer to files below these directories, whose links are resolved.
    Directories(Vec<PathBuf>),
    /// The spec came from a URL of this origin.
    Origin(Origin),
}

/// Why a spec may not have a file that it refers to.
#[derive(Debug, thiserror::Error)]
pub enum ReferenceError {
    #[error("the spec has more than {MAX_FILES} files")]
    TooManyFiles,
    #[error("a spec from a URL may refer only to its own origin")]
    OtherOrigin,
    #[error("a spec from a file may refer only to files")]
    NotAFile,
    #[error("it is outside the config directory and the spec's own")]
    OutsideDirectories,
    #[error("only .json and .yaml files can be referred to")]
    WrongEnding,
    #[error("config names that file as a secret")]
    Secret,
}

impl Confinement {
    /// Returns the confinement of a spec file: the config's directory, and the spec's own.
    pub fn of_file(spec: &Path, config_directory: &Path) -> Self {
        let mut directories = vec![config_directory];
        if let Some(parent) = spec.parent() {
            directories.push(parent);
        }
        Self::Directories(directories.into_iter().filter_map(real_directory).collect())
    }
}

/// Checks that a path, with its links resolved, is that of a JSON or YAML file below one of the directories.
pub fn check_referred_path(path: &Path, directories: &[PathBuf]) -> Result<(), ReferenceError> {
    let Some(real) = resolve_existing_part(path) else { return Err(ReferenceError::OutsideDirectories) };
    let has_dots = real.components().any(|part| part == Component::ParentDir);
    if has_dots || !directories.iter().any(|directory| real.starts_with(directory)) {
        return Err(ReferenceError::OutsideDirectories);
    }
    let name = real.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    if !SPEC_ENDINGS.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending)) {
        return Err(ReferenceError::WrongEnding);
    }
    Ok(())
}

/// Resolves the links in a path. A file that is not there yet is judged by the nearest directory that is.
fn resolve_existing_part(path: &Path) -> Option<PathBuf> {
    for ancestor in path.ancestors() {
        if let Ok(real) = fs::canonicalize(ancestor) {
            return Some(real.join(path.strip_prefix(ancestor).ok()?));
        }
    }
    None
}

/// Returns whether a guide, with its links resolved, still has its ending and is below one of the directories.
pub fn is_guide_within(path: &Path, directories: [&Path; 2]) -> bool {
    let Ok(real) = fs::canonicalize(path) else { return false };
    if real.extension() != path.extension() {
        return false;
    }
    directories.into_iter().filter_map(real_directory).any(|directory| real.starts_with(directory))
}

fn real_directory(directory: &Path) -> Option<PathBuf> {
    fs::canonicalize(or_current_directory(directory)).ok()
}
