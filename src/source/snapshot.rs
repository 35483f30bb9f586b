//! The source files of one pair at one moment, which a load can read in place of the disk and the network.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use indexmap::IndexMap;
use url::Url;

use super::layout::{Pair, or_current_directory};
use super::remote::{self, Copies};
use super::withhold;
use crate::{spec, text};

/// Ends the name of a schema that a GraphQL endpoint gave of itself.
const INTROSPECTED: &str = "#introspection";

/// Each file by its name, the config first. A name is a path from the config's directory, or a URL.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub files: IndexMap<String, Bytes>,
}

/// Which of a load's reads a snapshot answers. Secrets never come from one.
#[derive(Clone, Default)]
pub enum Replay {
    #[default]
    Nothing,
    RemoteFiles(Arc<Snapshot>),
    Everything(Arc<Snapshot>),
}

impl Replay {
    pub fn of_local_files(&self) -> Option<&Snapshot> {
        if let Self::Everything(snapshot) = self { Some(snapshot) } else { None }
    }

    pub fn of_remote_files(&self) -> Option<&Snapshot> {
        if let Self::Everything(snapshot) | Self::RemoteFiles(snapshot) = self { Some(snapshot) } else { None }
    }
}

impl Snapshot {
    pub fn of(pair: &Pair, config: Option<Bytes>, read: &[spec::File], copies: &Copies) -> Self {
        let mut files: IndexMap<_, _> = config_name(pair).zip(config).into_iter().collect();
        for file in read {
            let name = match name_at(pair.directory(), &file.address) {
                name if copies.is_endpoint(&file.address) => name + INTROSPECTED,
                // A query tells two files apart only where a spec wrote it, and then it is no secret.
                name if files.get(&name).is_some_and(|other| *other != file.bytes) => with_query(&file.address),
                name => name,
            };
            files.insert(name, file.bytes.clone());
        }
        Self { files }
    }

    pub fn config(&self, pair: &Pair) -> Option<String> {
        text::decode(self.files.get(&config_name(pair)?)?.to_vec()).ok()
    }

    pub fn with_config(mut self, pair: &Pair, config: String) -> Self {
        self.files.extend(config_name(pair).map(|name| (name, config.into())));
        self
    }

    /// As it may be stored and shown.
    pub fn without_secrets(self, pair: &Pair) -> Self {
        let Some(config) = self.config(pair) else { return self };
        let withheld = withhold::withhold(&config);
        if withheld == config { self } else { self.with_config(pair, withheld) }
    }

    /// With the values that were withheld, as the pair's config has them now. The error says which it lacks.
    pub fn filled_in(self, pair: &Pair) -> Result<Self, String> {
        let Some((stored, file)) = self.config(pair).zip(pair.config.as_ref()) else { return Ok(self) };
        let current =
            Some(file).filter(|file| file.is_file()).and_then(|file| fs::read(file).and_then(text::decode).ok());
        let config = withhold::fill_in(&stored, &current.unwrap_or_default()).map_err(|key| {
            format!("the value of `{key}` may be a secret and was not stored, and {} no longer has it", file.display())
        })?;
        Ok(if config == stored { self } else { self.with_config(pair, config) })
    }

    pub fn file(&self, directory: &Path, path: &Path) -> io::Result<Bytes> {
        let found = self.files.get(&name_of(directory, path)).cloned();
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it is not one of the pair's own files"))
    }

    /// What a folder holds, in order.
    pub fn list(&self, directory: &Path, folder: &Path) -> Vec<PathBuf> {
        let own = name_of(directory, folder);
        let below = self.files.keys().filter_map(|name| Path::new(name).strip_prefix(&own).ok()?.iter().next());
        below.map(|entry| folder.join(entry)).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    /// Also says whether the URL is a GraphQL endpoint.
    pub fn remote_file(&self, url: &Url) -> Option<(Bytes, bool)> {
        let names = [(with_query(url), false), (remote::shown(url), false), (remote::shown(url) + INTROSPECTED, true)];
        names.into_iter().find_map(|(name, is_endpoint)| Some((self.files.get(&name)?.clone(), is_endpoint)))
    }
}

fn config_name(pair: &Pair) -> Option<String> {
    Some(name_of(pair.directory(), pair.config.as_ref()?))
}

/// Where a snapshot's file belongs, if that is below the config's directory.
pub fn path_below(directory: &Path, name: &str) -> Option<PathBuf> {
    let is_below =
        !name.contains("://") && Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    is_below.then(|| directory.join(name))
}

pub fn name_at(directory: &Path, address: &Url) -> String {
    let path = address.to_file_path().ok().filter(|_| address.scheme() == "file");
    path.map_or_else(|| remote::shown(address), |path| name_of(directory, &path))
}

fn name_of(directory: &Path, path: &Path) -> String {
    // As a URL, a path loses its `..`, which is how a spec's references reach it.
    let plain = |path: &Path| {
        let url = Url::from_file_path(std::path::absolute(or_current_directory(path)).ok()?).ok()?;
        Url::parse(url.as_str()).ok()?.to_file_path().ok()
    };
    let (directory, path) = (plain(directory).unwrap_or_default(), plain(path).unwrap_or_default());
    path.strip_prefix(directory).unwrap_or(&path).to_string_lossy().into()
}

fn with_query(url: &Url) -> String {
    format!("{}?{}", remote::shown(url), url.query().unwrap_or_default())
}
