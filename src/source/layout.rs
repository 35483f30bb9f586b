//! Where the configs are: a directory of pairs, or one pair.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::config::{self, GATEWAY_FILE};
use crate::diagnostic::{Code, Diagnostic};

#[derive(Clone, Debug)]
pub enum Layout {
    Directory(PathBuf),
    Single(Pair),
}

#[derive(Clone, Debug, Default)]
pub struct Pair {
    pub name: String,
    /// Without one, the spec's reads are served.
    pub config: Option<PathBuf>,
    /// In place of the config's. A path is relative to the working directory.
    pub spec: Option<String>,
    /// In place of the config's.
    pub base_url: Option<String>,
}

impl Pair {
    pub fn new(config: Option<PathBuf>, spec: Option<String>, base_url: Option<String>) -> Self {
        let of_config =
            config.as_ref().and_then(|config| config.file_stem()).map(|stem| stem.to_string_lossy().into_owned());
        let of_spec = || {
            let stem = spec.as_deref()?.split('?').next()?.rsplit(['/', ':']).next()?.split('.').next()?;
            config::check_api_name(stem).ok().map(|()| stem.to_owned())
        };
        Self { name: of_config.or_else(of_spec).unwrap_or_else(|| "api".into()), config, spec, base_url }
    }

    /// What the config's relative paths start from.
    pub fn directory(&self) -> &Path {
        self.config.as_ref().and_then(|config| config.parent()).unwrap_or(Path::new(""))
    }
}

impl Layout {
    pub fn directory(&self) -> &Path {
        match self {
            Self::Directory(directory) => directory,
            Self::Single(pair) => pair.directory(),
        }
    }

    /// A lone config shares the gateway.toml beside it. A lone spec has none.
    pub fn gateway_file(&self) -> Option<PathBuf> {
        (!matches!(self, Self::Single(Pair { config: None, .. }))).then(|| self.directory().join(GATEWAY_FILE))
    }

    /// The name of the only API, if that is what this is.
    pub fn single_api(&self) -> Option<&str> {
        if let Self::Single(pair) = self { Some(&pair.name) } else { None }
    }

    /// The pair of this name, whether or not it exists.
    pub fn pair(&self, name: &str) -> Pair {
        match self {
            Self::Single(pair) if pair.name == name => pair.clone(),
            _ => Pair::new(Some(self.directory().join(format!("{name}.toml"))), None, None),
        }
    }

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

pub fn unreadable_directory(layout: &Layout, error: &io::Error) -> Diagnostic {
    Code::ConfigUnreadable
        .says(format!("cannot read the directory {}: {error}", layout.directory().display()))
        .remedy("check the path and its permissions")
}

/// Without hidden files and what editors leave behind.
pub fn toml_files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let names =
        fs::read_dir(or_here(directory))?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    let is_config = |name: &str| name.ends_with(".toml") && !name.starts_with(['.', '#', '~']);
    Ok(names.into_iter().filter(|name| is_config(&name.to_string_lossy())).map(|name| directory.join(name)).collect())
}

/// The parent of a bare file name is the empty path, which the system does not take for `.`.
pub fn or_here(directory: &Path) -> &Path {
    if directory.as_os_str().is_empty() { Path::new(".") } else { directory }
}
