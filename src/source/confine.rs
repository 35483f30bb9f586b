//! What a spec may read. A spec is not trusted, and what it refers to ends up in listings.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use sha2::{Digest, Sha256};
use url::{Origin, Url};

use super::inputs::{Hash, Inputs};
use super::layout::{or_current_directory, toml_files};
use super::remote::{self, Remote};
use super::snapshot::Replay;
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::{config, net, spec};

/// A spec may be made of this many files.
const MAX_FILES: usize = 20_000;

/// The files that any config of a directory names as secrets. Found when a spec first refers to a file.
#[derive(Default)]
pub struct SecretFiles(OnceLock<HashSet<(u64, u64)>>);

impl SecretFiles {
    /// If the configs cannot be read just now, any file may be one of their secrets, and the load is repeated.
    fn holds(&self, directory: &Path, file: &Path, inputs: &mut Inputs) -> bool {
        let known = self.0.get().or_else(|| Self::find(directory).ok().map(|found| self.0.get_or_init(|| found)));
        if known.is_none() {
            inputs.mark_changed(file);
        }
        known.is_none_or(|secrets| identity(file).is_some_and(|file| secrets.contains(&file)))
    }

    fn find(directory: &Path) -> io::Result<HashSet<(u64, u64)>> {
        // A config that can never be read is not served either, and must not cost the others their references.
        let is_lasting =
            |error: &io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied);
        let configs =
            toml_files(directory).or_else(|error| if is_lasting(&error) { Ok(Vec::new()) } else { Err(error) })?;
        let mut secrets = HashSet::new();
        for config in configs.into_iter().filter(|config| config.is_file()) {
            let text = match fs::read(config) {
                Err(error) if is_lasting(&error) => continue,
                read => crate::text::decode(read?).unwrap_or_default(),
            };
            secrets.extend(config::secret_files(&text).iter().filter_map(|secret| identity(&directory.join(secret))));
        }
        Ok(secrets)
    }
}

/// By inode, so that no link leads around it.
fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|file| (file.dev(), file.ino()))
}

enum Reach {
    Nothing,
    Directories(Vec<PathBuf>),
    Origin(Origin),
}

/// Reads the files of one spec, and hashes them into its revision.
pub struct SpecFiles<'a> {
    inputs: &'a mut Inputs,
    pub remote: Remote<'a>,
    pub revision: Sha256,
    /// If set, it gets each file that is read.
    pub kept: Option<Vec<spec::File>>,
    pub replay: Replay,
    config_directory: &'a Path,
    secrets: &'a SecretFiles,
    reach: Reach,
    /// Each file that the spec has asked for, whether or not it got it.
    pub referred: Vec<Url>,
}

impl<'a> SpecFiles<'a> {
    pub fn new(
        inputs: &'a mut Inputs,
        remote: Remote<'a>,
        config_directory: &'a Path,
        secrets: &'a SecretFiles,
        config: Hash,
    ) -> Self {
        let revision = Sha256::new_with_prefix(config);
        Self {
            inputs,
            remote,
            revision,
            kept: None,
            replay: Replay::Nothing,
            config_directory,
            secrets,
            reach: Reach::Nothing,
            referred: Vec::new(),
        }
    }

    /// The spec itself, which sets how far its references reach. A relative path starts from `directory`.
    pub fn root(&mut self, address: &str, directory: &Path, base_url: Option<&str>) -> Result<spec::File, Diagnostic> {
        if let Some(url) = as_url(address) {
            self.reach = Reach::Origin(url.origin());
            let is_base_url = base_url.and_then(as_url).is_some_and(|base_url| base_url == url);
            let found = self.recall(&url).and_then(|()| self.remote.discover(&url, is_base_url));
            let found = found.map_err(|error| unreachable(&url, error));
            let file = found.and_then(|()| self.fetch(&url, None));
            return file.map_err(|finding| finding.at(Place::file(remote::shown(&url))));
        }
        let path = directory.join(address);
        let directories = [Some(self.config_directory), path.parent()]
            .into_iter()
            .flatten()
            .filter_map(|own| fs::canonicalize(or_current_directory(own)).ok());
        self.reach = Reach::Directories(directories.collect());
        self.file(&path)
    }

    /// A file that config names, and may therefore be anywhere.
    pub fn file(&mut self, path: &Path) -> Result<spec::File, Diagnostic> {
        let name = path.display().to_string();
        let unreadable = |error: io::Error| match error.kind() {
            io::ErrorKind::FileTooLarge => spec::too_large(self.remote.max_bytes).at(Place::file(&name)),
            _ => Code::SpecUnreadable.says(format!("cannot read {name}: {error}")),
        };
        let address = std::path::absolute(path)
            .and_then(|path| Url::from_file_path(path).map_err(|()| io::ErrorKind::InvalidInput.into()));
        let address = address.map_err(unreadable)?;
        let (bytes, hash) = match self.replay.of_local_files() {
            Some(snapshot) => {
                let bytes = snapshot.file(self.config_directory, path).map_err(unreadable)?;
                (bytes.clone(), Sha256::digest(bytes).into())
            }
            None => (self.inputs.read_up_to(path, self.remote.max_bytes).map_err(unreadable)?, self.inputs.last_hash()),
        };
        self.revision.update(hash);
        Ok(self.keep(spec::File { address, name, bytes }))
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        let stored = self.replay.of_local_files();
        stored.map_or_else(|| path.is_dir(), |snapshot| !snapshot.list(self.config_directory, path).is_empty())
    }

    /// The entries of a folder of guides, in order and without the hidden ones.
    pub fn list(&mut self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        if let Some(snapshot) = self.replay.of_local_files() {
            return Ok(snapshot.list(self.config_directory, folder));
        }
        self.inputs
            .list(folder)
            .map_err(|error| Code::SpecUnreadable.says(format!("cannot read {}: {error}", folder.display())))
    }

    /// A file that was found in a folder, which a link must not lead out of.
    pub fn guide_within(&mut self, folder: &Path, path: &Path) -> Result<spec::File, Diagnostic> {
        if self.replay.of_local_files().is_some() {
            return self.file(path);
        }
        let is_below = |directory: &Path| {
            fs::canonicalize(path)
                .ok()
                .zip(fs::canonicalize(or_current_directory(directory)).ok())
                .is_some_and(|(real, directory)| real.starts_with(directory))
        };
        let is_markdown = fs::canonicalize(path).is_ok_and(|real| real.extension() == path.extension());
        if (is_below(folder) || is_below(self.config_directory))
            && is_markdown
            && !self.secrets.holds(self.config_directory, path, self.inputs)
        {
            self.file(path)
        } else {
            Err(Code::SpecUnreadable.says(format!("{} is a link to something other than a guide", path.display())))
        }
    }

    pub fn fetch(&mut self, url: &Url, confined_to: Option<&Origin>) -> Result<spec::File, Diagnostic> {
        let bytes = self
            .recall(url)
            .and_then(|()| self.remote.get(url, confined_to))
            .map_err(|error| unreachable(url, error))?;
        self.revision.update(Sha256::digest(&bytes));
        Ok(self.keep(spec::File { address: url.clone(), name: remote::shown(url), bytes }))
    }

    /// In a replay, nothing is fetched: a file is known from the snapshot, or not at all.
    fn recall(&mut self, url: &Url) -> Result<(), net::Error> {
        let Some(snapshot) = self.replay.of_remote_files() else { return Ok(()) };
        let missing = || net::Error::NotSent("it is not one of the pair's own files".into());
        let (bytes, is_endpoint) = snapshot.remote_file(url).ok_or_else(missing)?;
        self.remote.known.insert(url, bytes, is_endpoint);
        Ok(())
    }

    fn keep(&mut self, file: spec::File) -> spec::File {
        self.kept.iter_mut().for_each(|kept| kept.push(file.clone()));
        file
    }

    fn access_rule(&mut self, path: &Path, directories: &[PathBuf]) -> Result<(), &'static str> {
        // A file that is not there yet is judged by the nearest directory that is.
        let real = path
            .ancestors()
            .find_map(|known| Some(fs::canonicalize(known).ok()?.join(path.strip_prefix(known).ok()?)))
            .unwrap_or_default();
        let name = real.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let has_dots = real.components().any(|part| part == std::path::Component::ParentDir);
        if has_dots || !directories.iter().any(|directory| real.starts_with(directory)) {
            Err("it is outside the config directory and the spec's own")
        } else if ![".json", ".yaml", ".yml"].iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending)) {
            Err("only .json and .yaml files can be referred to")
        } else if self.secrets.holds(self.config_directory, path, self.inputs) {
            Err("config names that file as a secret")
        } else {
            Ok(())
        }
    }
}

impl spec::Loader for SpecFiles<'_> {
    fn load(&mut self, address: &Url) -> Result<spec::File, String> {
        self.referred.push(address.clone());
        let loaded = match (&self.reach, address.to_file_path().ok().filter(|_| address.scheme() == "file")) {
            _ if self.referred.len() > MAX_FILES => return Err(format!("the spec has more than {MAX_FILES} files")),
            (Reach::Origin(origin), None) if *origin == address.origin() => {
                self.fetch(address, Some(&address.origin()))
            }
            (Reach::Origin(_), _) => return Err("a spec from a URL may refer only to its own origin".into()),
            (Reach::Directories(directories), Some(path)) => {
                // A snapshot holds only what was permitted, and its directories may be gone.
                if self.replay.of_local_files().is_none() {
                    self.access_rule(&path, &directories.clone())?;
                }
                self.file(&path)
            }
            _ => return Err("a spec from a file may refer only to files".into()),
        };
        loaded.map_err(|finding| finding.message)
    }
}

fn unreachable(url: &Url, error: net::Error) -> Diagnostic {
    match error {
        net::Error::TooLarge(limit) => spec::too_large(limit),
        error => Code::SpecUnreachable.says(format!("cannot fetch {}: {error}", remote::shown(url))),
    }
}

pub fn as_url(address: &str) -> Option<Url> {
    Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
