//! The source files of one pair at one moment, which a load can read in place of the disk and the network.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use bytes::Bytes;
use indexmap::IndexMap;
use url::Url;

use super::address::{as_path, as_url, shown};
use super::layout::{Pair, or_current_directory};
use super::remote::Copies;
use super::withhold::{self, MissingValue};
use crate::config::UrlKeys;
use crate::{spec, text};

/// This ends the name of a schema that a GraphQL endpoint gave of itself.
const INTROSPECTED: &str = "#introspection";
/// This is the name, and the address, of the listing that an MCP server gave.
pub const LIVE_LISTING: &str = "mcp://server/listing.json";
/// The reason that is given for a file which a replay asks for and its snapshot lacks.
pub const NOT_IN_SNAPSHOT: &str = "it is not one of the pair's own files";

/// The files of a pair.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// Each file by its name, the config first. A name is a path from the config's directory, or a URL.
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

/// A snapshot's copy of a remote file.
pub(super) struct RemoteFile {
    pub bytes: Bytes,
    /// Whether the URL is a GraphQL endpoint, and the bytes are its schema.
    pub is_endpoint: bool,
}

/// A stored config lacks a value, and the pair's present config cannot supply it.
#[derive(Debug, thiserror::Error)]
#[error("the value of `{key}` may be a secret and was not stored, and {} no longer has it", config.display())]
pub struct WithheldValueError {
    key: String,
    config: PathBuf,
}

impl Replay {
    /// Returns the snapshot that stands in for the disk, if one does.
    pub fn of_local_files(&self) -> Option<&Snapshot> {
        match self {
            Self::Everything(snapshot) => Some(snapshot),
            Self::Nothing | Self::RemoteFiles(_) => None,
        }
    }

    /// Returns the snapshot that stands in for the network, if one does.
    pub fn of_remote_files(&self) -> Option<&Snapshot> {
        match self {
            Self::Everything(snapshot) | Self::RemoteFiles(snapshot) => Some(snapshot),
            Self::Nothing => None,
        }
    }
}

impl Snapshot {
    /// Returns the snapshot of a config and of the other files that a load read.
    pub fn of(pair: &Pair, config: Option<Bytes>, read: &[spec::File], copies: &Copies) -> Self {
        let mut files = IndexMap::new();
        if let Some(name) = config_name(pair)
            && let Some(config) = config
        {
            files.insert(name, config);
        }
        for file in read {
            // The name of a remote file is its URL without the keys in it.
            let is_remote = as_url(file.address.as_str()).is_some() || file.name == LIVE_LISTING;
            let mut name = if is_remote { file.name.clone() } else { name_at(pair.directory(), &file.address) };
            if copies.is_endpoint(&file.address) {
                name += INTROSPECTED;
            } else if files.get(&name).is_some_and(|other| *other != file.bytes) {
                // A query tells two files apart only where a spec wrote it, and then it is no secret.
                name = with_query(&name, &file.address);
            }
            files.insert(name, file.bytes.clone());
        }
        Self { files }
    }

    /// Returns the text of the pair's config.
    pub fn config(&self, pair: &Pair) -> Option<String> {
        let bytes = self.files.get(&config_name(pair)?)?;
        text::decode(bytes.to_vec()).ok()
    }

    /// Returns the snapshot with another text for the pair's config.
    pub fn with_config(mut self, pair: &Pair, config: String) -> Self {
        if let Some(name) = config_name(pair) {
            self.files.insert(name, config.into());
        }
        self
    }

    /// Returns the snapshot as it may be stored and shown.
    pub fn without_secrets(self, pair: &Pair) -> Self {
        let Some(config) = self.config(pair) else { return self };
        let withheld = withhold::withhold(&config);
        if withheld == config { self } else { self.with_config(pair, withheld) }
    }

    /// Returns the snapshot with the values that were withheld, as the pair's config has them now.
    pub fn filled_in(self, pair: &Pair) -> Result<Self, WithheldValueError> {
        let Some(file) = &pair.config else { return Ok(self) };
        let Some(stored) = self.config(pair) else { return Ok(self) };
        let config = withhold::fill_in(&stored, &read_or_empty(file))
            .map_err(|MissingValue { key }| WithheldValueError { key, config: file.clone() })?;
        Ok(if config == stored { self } else { self.with_config(pair, config) })
    }

    /// Returns the content of a local file. `directory` is that of the config.
    pub fn file(&self, directory: &Path, path: &Path) -> io::Result<Bytes> {
        let found = self.files.get(&name_of(directory, path)).cloned();
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, NOT_IN_SNAPSHOT))
    }

    /// Returns what a folder holds, in order. `directory` is that of the config.
    pub(super) fn list(&self, directory: &Path, folder: &Path) -> Vec<PathBuf> {
        let folder_name = name_of(directory, folder);
        let mut entries = BTreeSet::new();
        for name in self.files.keys() {
            if let Ok(below) = Path::new(name).strip_prefix(&folder_name)
                && let Some(entry) = below.iter().next()
            {
                entries.insert(folder.join(entry));
            }
        }
        entries.into_iter().collect()
    }

    pub(super) fn remote_file(&self, url: &Url, url_keys: &UrlKeys) -> Option<RemoteFile> {
        let name = shown(url);
        // A snapshot has the whole name if the URL was a literal when it was stored.
        self.remote_file_named(url_keys.mask(&name), url).or_else(|| self.remote_file_named(name, url))
    }

    fn remote_file_named(&self, name: String, url: &Url) -> Option<RemoteFile> {
        if let Some(bytes) = self.files.get(&with_query(&name, url)).or_else(|| self.files.get(&name)) {
            return Some(RemoteFile { bytes: bytes.clone(), is_endpoint: false });
        }
        let schema = self.files.get(&(name + INTROSPECTED))?;
        Some(RemoteFile { bytes: schema.clone(), is_endpoint: true })
    }
}

fn read_or_empty(file: &Path) -> String {
    // Opening a pipe would wait for ever.
    if !file.is_file() {
        return String::new();
    }
    fs::read(file).and_then(text::decode).unwrap_or_default()
}

fn config_name(pair: &Pair) -> Option<String> {
    Some(name_of(pair.directory(), pair.config.as_ref()?))
}

/// Returns where a snapshot's file belongs, if that is below the config's directory.
pub fn path_below(directory: &Path, name: &str) -> Option<PathBuf> {
    if name.contains("://") || !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        return None;
    }
    Some(directory.join(name))
}

/// Returns the name that a snapshot has for the local or remote file at this address.
pub fn name_at(directory: &Path, address: &Url) -> String {
    match as_path(address) {
        Some(path) => name_of(directory, &path),
        None => shown(address),
    }
}

fn name_of(directory: &Path, path: &Path) -> String {
    let directory = normalize(directory).unwrap_or_default();
    let path = normalize(path).unwrap_or_default();
    path.strip_prefix(directory).unwrap_or(&path).to_string_lossy().into()
}

/// Makes a path absolute and drops its `..` as a URL does, which is how a spec's references reach it.
fn normalize(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(or_current_directory(path)).ok()?;
    let url = Url::from_file_path(absolute).ok()?;
    Url::parse(url.as_str()).ok()?.to_file_path().ok()
}

fn with_query(name: &str, url: &Url) -> String {
    format!("{name}?{}", url.query().unwrap_or_default())
}
