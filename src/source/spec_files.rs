//! Reads the files of one API's spec and guides, from the disk, a URL or a snapshot.

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use url::{Origin, Url};

use super::address::{as_path, as_url, shown};
use super::confine::{Confinement, MAX_FILES, ReferenceError, check_referred_path, is_guide_within};
use super::inputs::{Hash, Inputs};
use super::remote::{Copies, ListingCopy, Remote};
use super::secret_files::SecretFiles;
use super::snapshot::{LIVE_LISTING, NOT_IN_SNAPSHOT, Replay};
use crate::config::UrlKeys;
use crate::diagnostic::{Code, Diagnostic, Place};
use crate::{net, spec};

/// How one load's files are read.
pub struct ReadOptions<'a> {
    /// The content of the config, which is the first part of the revision's hash.
    pub config: Option<&'a [u8]>,
    pub config_directory: &'a Path,
    pub secrets: &'a SecretFiles,
    /// The keys in the spec's URL, which the names of remote files must not show.
    pub url_keys: &'a UrlKeys,
    pub replay: &'a Replay,
    /// Whether [`FilesRead::files`] is filled.
    pub keeps_files: bool,
}

/// The reader of one load's files, which hashes each of them into the revision.
pub struct SpecFiles<'a> {
    options: ReadOptions<'a>,
    inputs: &'a mut Inputs,
    remote: Remote<'a>,
    confinement: Confinement,
    /// The hash of the config and of each file so far.
    revision: Sha256,
    kept: Vec<spec::File>,
    referred: Vec<Url>,
}

/// What one load read beside its config.
pub struct FilesRead {
    /// Each file, in the order of reading.
    pub files: Vec<spec::File>,
    /// Each file that the spec asked for, whether or not it got it.
    pub referred: Vec<Url>,
    /// The remote files that were used.
    pub copies: Copies,
    /// The hash of the config and of all files.
    pub source_hash: Hash,
}

/// Where a file that a spec may have is read from.
enum Reference {
    Remote,
    Local(PathBuf),
}

impl<'a> SpecFiles<'a> {
    pub fn new(options: ReadOptions<'a>, inputs: &'a mut Inputs, remote: Remote<'a>) -> Self {
        let config_hash: Hash = options.config.map(|config| Sha256::digest(config).into()).unwrap_or_default();
        Self {
            options,
            inputs,
            remote,
            confinement: Confinement::Nothing,
            revision: Sha256::new_with_prefix(config_hash),
            kept: Vec::new(),
            referred: Vec::new(),
        }
    }

    /// Ends the reading, and returns the record of it.
    pub fn finish(self) -> FilesRead {
        let source_hash = self.revision.finalize().into();
        FilesRead { files: self.kept, referred: self.referred, copies: self.remote.used, source_hash }
    }

    /// Returns whether a URL that was read has turned out to be a GraphQL endpoint.
    pub fn is_endpoint(&self, url: &Url) -> bool {
        self.remote.used.is_endpoint(url)
    }

    /// Reads the spec itself, which sets where its references may lead. A relative path starts from `directory`.
    pub fn root(&mut self, address: &str, directory: &Path, base_url: Option<&str>) -> Result<spec::File, Diagnostic> {
        if let Some(url) = as_url(address) {
            self.confinement = Confinement::Origin(url.origin());
            let is_base_url = base_url.and_then(as_url).is_some_and(|base_url| base_url == url);
            return self.fetch_root(&url, is_base_url).map_err(|finding| finding.at(Place::file(shown(&url))));
        }
        let path = directory.join(address);
        self.confinement = Confinement::of_file(&path, self.options.config_directory);
        self.file(&path)
    }

    fn fetch_root(&mut self, url: &Url, is_base_url: bool) -> Result<spec::File, Diagnostic> {
        self.copy_from_snapshot(url).map_err(|error| unreachable(url, error))?;
        self.remote.discover(url, is_base_url).map_err(|error| unreachable(url, error))?;
        self.fetch(url, None)
    }

    /// Makes what an MCP server has listed one of the files.
    pub fn live_listing(&mut self, copy: ListingCopy) -> spec::File {
        let bytes = copy.fetched.listing.clone();
        self.revision.update(Sha256::digest(&bytes));
        self.remote.used.listing = Some(copy);
        let address = Url::parse(LIVE_LISTING).expect("the URL is a constant");
        self.keep(spec::File { address, name: LIVE_LISTING.into(), bytes })
    }

    /// Reads a file that config names, and that may therefore be anywhere.
    pub fn file(&mut self, path: &Path) -> Result<spec::File, Diagnostic> {
        let name = path.display().to_string();
        match self.read_local(path) {
            Ok((address, bytes)) => Ok(self.keep(spec::File { address, name, bytes })),
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => {
                Err(spec::too_large(self.remote.max_bytes).at(Place::file(name)))
            }
            Err(error) => Err(Code::SpecUnreadable.says(format!("cannot read {name}: {error}"))),
        }
    }

    /// Returns the URL and the content of a file on the disk or in the snapshot.
    fn read_local(&mut self, path: &Path) -> io::Result<(Url, Bytes)> {
        let address = Url::from_file_path(std::path::absolute(path)?).map_err(|()| io::ErrorKind::InvalidInput)?;
        if let Some(snapshot) = self.options.replay.of_local_files() {
            let bytes = snapshot.file(self.options.config_directory, path)?;
            self.revision.update(Sha256::digest(&bytes));
            return Ok((address, bytes));
        }
        let bytes = self.inputs.read_up_to(path, self.remote.max_bytes)?;
        self.revision.update(self.inputs.last_hash());
        Ok((address, bytes))
    }

    pub(super) fn is_folder(&self, path: &Path) -> bool {
        match self.options.replay.of_local_files() {
            Some(snapshot) => !snapshot.list(self.options.config_directory, path).is_empty(),
            None => path.is_dir(),
        }
    }

    /// Returns the entries of a folder of guides, in order and without the hidden ones.
    pub(super) fn list(&mut self, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
        if let Some(snapshot) = self.options.replay.of_local_files() {
            return Ok(snapshot.list(self.options.config_directory, folder));
        }
        self.inputs
            .list(folder)
            .map_err(|error| Code::SpecUnreadable.says(format!("cannot read {}: {error}", folder.display())))
    }

    /// Reads a guide that was found in a folder, unless it is a link to a secret or to somewhere else.
    pub(super) fn guide_within(&mut self, folder: &Path, path: &Path) -> Result<spec::File, Diagnostic> {
        if self.options.replay.of_local_files().is_some() {
            return self.file(path);
        }
        if !is_guide_within(path, [folder, self.options.config_directory])
            || self.options.secrets.may_include(self.options.config_directory, path, self.inputs)
        {
            let message = format!("{} is a link to something other than a guide", path.display());
            return Err(Code::SpecUnreadable.says(message));
        }
        self.file(path)
    }

    /// Reads a remote file. `confined_to` is the only origin that a redirect may lead to.
    pub(super) fn fetch(&mut self, url: &Url, confined_to: Option<&Origin>) -> Result<spec::File, Diagnostic> {
        self.copy_from_snapshot(url).map_err(|error| unreachable(url, error))?;
        let bytes = self.remote.get(url, confined_to).map_err(|error| unreachable(url, error))?;
        self.revision.update(Sha256::digest(&bytes));
        let name = self.options.url_keys.mask(&shown(url));
        Ok(self.keep(spec::File { address: url.clone(), name, bytes }))
    }

    /// Makes the snapshot's copy of a remote file known, if there is a snapshot. In a replay, nothing is fetched.
    fn copy_from_snapshot(&mut self, url: &Url) -> Result<(), net::Error> {
        let Some(snapshot) = self.options.replay.of_remote_files() else { return Ok(()) };
        let Some(file) = snapshot.remote_file(url, self.options.url_keys) else {
            return Err(net::Error::NotSent(NOT_IN_SNAPSHOT.into()));
        };
        self.remote.known.insert(url, file.bytes, file.is_endpoint);
        Ok(())
    }

    fn keep(&mut self, file: spec::File) -> spec::File {
        if self.options.keeps_files {
            self.kept.push(file.clone());
        }
        file
    }

    /// Decides whether the spec may have the file at this address.
    fn check_reference(&mut self, address: &Url) -> Result<Reference, ReferenceError> {
        if self.referred.len() > MAX_FILES {
            return Err(ReferenceError::TooManyFiles);
        }
        match &self.confinement {
            Confinement::Nothing => Err(ReferenceError::NotAFile),
            Confinement::Origin(origin) if *origin == address.origin() => Ok(Reference::Remote),
            Confinement::Origin(_) => Err(ReferenceError::OtherOrigin),
            Confinement::Directories(directories) => {
                let Some(path) = as_path(address) else { return Err(ReferenceError::NotAFile) };
                // A snapshot holds only what was allowed, and its directories may be gone.
                if self.options.replay.of_local_files().is_some() {
                    return Ok(Reference::Local(path));
                }
                check_referred_path(&path, directories)?;
                if self.options.secrets.may_include(self.options.config_directory, &path, self.inputs) {
                    return Err(ReferenceError::Secret);
                }
                Ok(Reference::Local(path))
            }
        }
    }
}

impl spec::Loader for SpecFiles<'_> {
    fn load(&mut self, address: &Url) -> Result<spec::File, spec::LoadError> {
        self.referred.push(address.clone());
        let reference = self.check_reference(address).map_err(|error| spec::LoadError::Forbidden(error.into()))?;
        let file = match reference {
            Reference::Remote => self.fetch(address, Some(&address.origin())),
            Reference::Local(path) => self.file(&path),
        };
        file.map_err(spec::LoadError::Unreadable)
    }
}

fn unreachable(url: &Url, error: net::Error) -> Diagnostic {
    match error {
        net::Error::TooLarge(limit) => spec::too_large(limit),
        error => Code::SpecUnreachable.says(format!("cannot fetch {}: {error}", shown(url))),
    }
}
