//! Where the configs are: in a directory of pairs, or in one pair.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::{self, Auth, GATEWAY_FILE};
use crate::diagnostic::{Code, Diagnostic};

/// The pairs that a gateway or a command works on.
#[derive(Clone, Debug)]
pub enum Layout {
    Directory(PathBuf),
    Single(Pair),
}

/// The config and the spec of one API, as far as they are known before the config is read.
#[derive(Clone, Debug, Default)]
pub struct Pair {
    pub name: String,
    /// The config file. Without one, the spec's reads are served.
    pub config: Option<PathBuf>,
    /// A spec that replaces the config's. A path is relative to the working directory.
    pub spec: Option<String>,
    /// A base URL that replaces the config's.
    pub base_url: Option<String>,
    /// A credential that replaces the config's.
    pub auth: Option<Box<Auth>>,
}

impl Pair {
    /// Returns a pair that is named after its config, or else after its spec.
    pub fn new(config: Option<PathBuf>, spec: Option<String>, base_url: Option<String>) -> Self {
        let name = match config.as_deref().and_then(Path::file_stem) {
            Some(stem) => stem.to_string_lossy().into_owned(),
            None => spec.as_deref().and_then(name_of_spec).unwrap_or("api").to_owned(),
        };
        Self { name, config, spec, base_url, auth: None }
    }

    /// Returns the directory that the config's relative paths start from.
    pub fn directory(&self) -> &Path {
        self.config.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }
}

/// Returns the stem of the file at a path or URL, if it can be the name of an API.
fn name_of_spec(address: &str) -> Option<&str> {
    let without_query = address.split('?').next()?;
    let file_name = without_query.rsplit(['/', ':']).next()?;
    let stem = file_name.split('.').next()?;
    config::check_api_name(stem).ok()?;
    Some(stem)
}

impl Layout {
    /// Returns the directory that holds the configs.
    pub fn directory(&self) -> &Path {
        match self {
            Self::Directory(directory) => directory,
            Self::Single(pair) => pair.directory(),
        }
    }

    /// Returns where gateway.toml would be. A lone config shares the one beside it, and a lone spec has none.
    pub fn gateway_file(&self) -> Option<PathBuf> {
        match self {
            Self::Single(Pair { config: None, .. }) => None,
            _ => Some(self.directory().join(GATEWAY_FILE)),
        }
    }

    /// Returns the name of the API, if the layout is a single pair.
    pub fn single_api(&self) -> Option<&str> {
        match self {
            Self::Single(pair) => Some(&pair.name),
            Self::Directory(_) => None,
        }
    }

    /// Returns the pair of this name, whether or not it exists.
    pub fn pair(&self, name: &str) -> Pair {
        match self {
            Self::Single(pair) if pair.name == name => pair.clone(),
            _ => Pair::new(Some(self.directory().join(format!("{name}.toml"))), None, None),
        }
    }

    /// Returns the pairs that exist now, by their names.
    pub fn pairs(&self) -> io::Result<BTreeMap<String, Pair>> {
        let pairs = match self {
            Self::Single(pair) => vec![pair.clone()],
            Self::Directory(directory) => {
                let configs = toml_files(directory)?.into_iter().filter(|file| !file.ends_with(GATEWAY_FILE));
                configs.map(|config| Pair::new(Some(config), None, None)).collect()
            }
        };
        Ok(pairs.into_iter().map(|pair| (pair.name.clone(), pair)).collect())
    }
}

/// Returns the finding for an error of [`Layout::pairs`].
pub fn unreadable_directory(layout: &Layout, error: &io::Error) -> Diagnostic {
    Code::ConfigUnreadable
        .says(format!("cannot read the directory {}: {error}", layout.directory().display()))
        .remedy("check the path and its permissions")
}

/// Returns a directory's TOML files, without hidden files and what editors leave behind.
pub fn toml_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(or_current_directory(directory))? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        if text.ends_with(".toml") && !text.starts_with(['.', '#', '~']) {
            files.push(directory.join(&name));
        }
    }
    Ok(files)
}

/// Returns `.` for the empty path, which is the parent of a bare file name and which the system does not accept.
pub fn or_current_directory(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { Path::new(".") } else { directory }
}
