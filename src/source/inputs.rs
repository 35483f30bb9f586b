//! The local files that a load read, remembered well enough to tell whether any has changed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::config::Files;
use crate::text;

/// A config, a secret or a certificate may have this many bytes.
const MAX_SMALL_FILE: usize = 16 << 20;
/// Two writes within the clock's resolution leave the same time on a file. That is a timer tick where
/// times have fractions of a second, and up to two seconds where they do not.
const FINE_RESOLUTION: Duration = Duration::from_millis(20);
const COARSE_RESOLUTION: Duration = Duration::from_secs(2);

/// The SHA-256 of a file's content.
pub type Hash = [u8; 32];

/// The files and folders that one load read.
#[derive(Default)]
pub struct Inputs(Vec<Input>);

struct Input {
    path: PathBuf,
    /// The path with its links resolved.
    real_path: Option<PathBuf>,
    kind: InputKind,
    stamp: Option<Stamp>,
    /// Whether the same stamp proves the same content. For a file that was fresh when read, it does not.
    is_stamp_reliable: bool,
    content: Result<Hash, io::ErrorKind>,
}

#[derive(Clone, Copy)]
enum InputKind {
    File {
        max_bytes: usize,
    },
    /// The content of a folder is the names in it.
    Folder,
}

/// The part of a file's metadata that changes when the file is written or replaced.
#[derive(PartialEq)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

impl Stamp {
    /// Returns the stamp that a file has now, if it exists.
    pub fn at(path: &Path) -> Option<Self> {
        Some(Self::of(&fs::metadata(path).ok()?))
    }

    fn of(file: &Metadata) -> Self {
        Self {
            device: file.dev(),
            inode: file.ino(),
            size: file.size(),
            changed_seconds: file.ctime(),
            changed_nanoseconds: file.ctime_nsec(),
        }
    }

    /// Returns whether the file was changed so recently that another write could leave the same stamp.
    fn is_fresh(&self) -> bool {
        let since_epoch = Duration::new(self.changed_seconds.unsigned_abs(), self.changed_nanoseconds as u32);
        let resolution = if self.changed_nanoseconds == 0 { COARSE_RESOLUTION } else { FINE_RESOLUTION };
        (SystemTime::UNIX_EPOCH + since_epoch).elapsed().is_ok_and(|age| age <= resolution)
    }
}

impl Input {
    /// Reads a file or folder, and returns the record of it beside its content.
    fn read(path: &Path, kind: InputKind) -> (Self, io::Result<Bytes>) {
        let metadata = fs::metadata(path);
        let stamp = metadata.as_ref().ok().map(Stamp::of);
        let is_old = stamp.as_ref().is_some_and(|stamp| !stamp.is_fresh());
        let bytes = metadata.and_then(|metadata| match kind {
            InputKind::File { max_bytes } => read_file(path, &metadata, max_bytes),
            InputKind::Folder => read_names(path),
        });
        let content = match &bytes {
            Ok(bytes) => Ok(Sha256::digest(bytes).into()),
            Err(error) => Err(error.kind()),
        };
        // A read can fail for a reason that passes, such as a lack of descriptors. A size does not pass.
        let is_final = matches!(content, Ok(_) | Err(io::ErrorKind::FileTooLarge));
        let real_path = fs::canonicalize(path).ok();
        let input = Self { path: path.into(), real_path, kind, stamp, is_stamp_reliable: is_old && is_final, content };
        (input, bytes)
    }

    fn is_known_unchanged(&self) -> bool {
        self.is_stamp_reliable && Stamp::at(&self.path) == self.stamp
    }

    /// Returns whether the content differs now. If only the stamp does, the new stamp is remembered.
    fn has_changed(&mut self) -> bool {
        if self.is_known_unchanged() {
            return false;
        }
        let (current, _) = Self::read(&self.path, self.kind);
        if current.content != self.content {
            return true;
        }
        *self = current;
        false
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        [Some(&*self.path), self.real_path.as_deref()].into_iter().flatten()
    }
}

/// Returns the names in a folder, sorted and joined by slashes.
fn read_names(folder: &Path) -> io::Result<Bytes> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort_unstable();
    Ok(names.join("/").into())
}

fn read_file(path: &Path, metadata: &Metadata, max_bytes: usize) -> io::Result<Bytes> {
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > max_bytes as u64 {
        let message = format!("it is above the limit of {}", text::byte_size(max_bytes));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

impl Inputs {
    /// Reads a file and remembers it. One that cannot be read is remembered too, so that its arrival is a change.
    pub fn read_up_to(&mut self, path: &Path, max_bytes: usize) -> io::Result<Bytes> {
        self.read_and_remember(path, InputKind::File { max_bytes })
    }

    /// Returns a folder's entries in order, without the hidden ones. An entry that comes or goes is a change.
    pub fn list(&mut self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let names = self.read_and_remember(folder, InputKind::Folder)?;
        let names = String::from_utf8_lossy(&names);
        let visible = names.split('/').filter(|name| !name.is_empty() && !name.starts_with('.'));
        Ok(visible.map(|name| folder.join(name)).collect())
    }

    fn read_and_remember(&mut self, path: &Path, kind: InputKind) -> io::Result<Bytes> {
        let (input, bytes) = Input::read(path, kind);
        self.0.push(input);
        bytes
    }

    /// Notes a file that could not be judged, in a way that counts as a change at once.
    pub fn mark_changed(&mut self, path: &Path) {
        self.0.retain(|input| input.path != path);
        self.0.push(Input {
            path: path.into(),
            real_path: None,
            kind: InputKind::File { max_bytes: MAX_SMALL_FILE },
            stamp: None,
            is_stamp_reliable: false,
            content: Err(io::ErrorKind::Interrupted),
        });
    }

    /// Returns the hash of the file that was read last.
    pub fn last_hash(&self) -> Hash {
        self.0.last().and_then(|input| input.content.ok()).unwrap_or_default()
    }

    /// Returns whether any content differs now. A file that was only touched or copied has not changed.
    pub fn have_changed(&mut self) -> bool {
        self.0.iter_mut().any(Input::has_changed)
    }

    /// Does what [`Self::have_changed`] does, but trusts even the stamp of a fresh file. The next scan is thorough.
    pub fn have_changed_by_stamp(&mut self) -> bool {
        self.0.iter().any(|input| Stamp::at(&input.path) != input.stamp) && self.have_changed()
    }

    /// Does what [`Self::have_changed`] does, but passes over the files that are still being written.
    pub fn have_changed_except(&mut self, mut is_being_written: impl FnMut(&Path) -> bool) -> bool {
        self.0
            .iter_mut()
            .any(|input| !input.is_known_unchanged() && !is_being_written(&input.path) && input.has_changed())
    }

    /// Returns the files that have been touched since they were read.
    pub fn changed_by_stamp(&self) -> Vec<PathBuf> {
        let touched = self.0.iter().filter(|input| Stamp::at(&input.path) != input.stamp);
        touched.map(|input| input.path.clone()).collect()
    }

    /// Adds the files that another reading has read.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Returns each file as it was named.
    pub fn named_paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|input| &*input.path)
    }

    /// Returns each file as it was named, and where it really is.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().flat_map(Input::paths)
    }

    /// Returns the [`Self::paths`] of the files that could be read.
    pub fn readable_paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|input| input.content.is_ok() && input.real_path.is_some()).flat_map(Input::paths)
    }
}

impl Files for Inputs {
    fn read(&mut self, path: &Path) -> io::Result<Bytes> {
        self.read_up_to(path, MAX_SMALL_FILE)
    }
}
