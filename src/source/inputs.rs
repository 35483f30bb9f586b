//! The files that a load read, remembered well enough to tell whether any has changed.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use sha2::{Digest, Sha256};

use crate::config::Files;

/// For configs, secrets and certificates.
const MAX_SMALL_FILE: usize = 16 << 20;
/// Two writes within the clock's grain leave the same time on a file. That is a timer tick where
/// times have fractions of a second, and up to two seconds where they do not.
const FINE_GRAIN: Duration = Duration::from_millis(20);
const COARSE_GRAIN: Duration = Duration::from_secs(2);

/// In place of a size: the input is a folder, and its content is the names in it.
const LISTING: usize = 0;

pub type Hash = [u8; 32];

#[derive(Default)]
pub struct Inputs(Vec<Input>);

struct Input {
    path: PathBuf,
    /// With links resolved.
    real_path: Option<PathBuf>,
    max_bytes: usize,
    stamp: Option<Stamp>,
    /// Whether the same stamp proves the same content. For a file that was fresh when read, it does not.
    is_settled: bool,
    content: Result<Hash, io::ErrorKind>,
}

#[derive(PartialEq)]
pub struct Stamp([i64; 5]);

impl Stamp {
    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }

    fn of(file: &Metadata) -> Self {
        Self([file.dev() as i64, file.ino() as i64, file.size() as i64, file.ctime(), file.ctime_nsec()])
    }
}

impl Input {
    fn read(path: &Path, max_bytes: usize) -> (Self, io::Result<Bytes>) {
        let metadata = fs::metadata(path);
        let is_settled = |file: &Metadata| {
            let changed_at =
                SystemTime::UNIX_EPOCH + Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
            changed_at
                .elapsed()
                .map_or(true, |age| age > if file.ctime_nsec() == 0 { COARSE_GRAIN } else { FINE_GRAIN })
        };
        let (stamp, is_settled) = (metadata.as_ref().ok().map(Stamp::of), metadata.as_ref().is_ok_and(is_settled));
        let bytes = metadata.and_then(|metadata| read_whole(path, &metadata, max_bytes));
        // A read can fail for a reason that passes, such as a lack of descriptors. A size does not pass.
        let is_final = bytes.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::FileTooLarge);
        let is_settled = is_settled && is_final;
        let content = bytes.as_ref().map(|bytes| Sha256::digest(bytes).into()).map_err(io::Error::kind);
        (
            Self { path: path.into(), real_path: fs::canonicalize(path).ok(), max_bytes, stamp, is_settled, content },
            bytes,
        )
    }
}

fn read_whole(path: &Path, metadata: &Metadata, max_bytes: usize) -> io::Result<Bytes> {
    if metadata.is_dir() && max_bytes == LISTING {
        let mut names = fs::read_dir(path)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable();
        return Ok(names.join("/").into());
    }
    // Opening a pipe would wait for ever.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > max_bytes as u64 {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it is above the limit of {}", crate::text::byte_size(max_bytes)),
        ));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

impl Inputs {
    /// A file that cannot be read is remembered too, so that its arrival counts as a change.
    pub fn read_up_to(&mut self, path: &Path, max_bytes: usize) -> io::Result<Bytes> {
        let (input, bytes) = Input::read(path, max_bytes);
        self.0.push(input);
        bytes
    }

    /// Notes a file that could not be judged, in a way that counts as a change at once.
    pub fn spoil(&mut self, path: &Path) {
        let content = Err(io::ErrorKind::Interrupted);
        self.0.push(Input {
            path: path.into(),
            real_path: None,
            max_bytes: MAX_SMALL_FILE,
            stamp: None,
            is_settled: false,
            content,
        });
    }

    /// Without hidden entries. One that comes or goes counts as a change.
    pub fn list(&mut self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let names = self.read_up_to(folder, LISTING)?;
        Ok(String::from_utf8_lossy(&names)
            .split('/')
            .filter(|name| !name.is_empty() && !name.starts_with('.'))
            .map(|name| folder.join(name))
            .collect())
    }

    /// The hash of the file that was read last.
    pub fn last_hash(&self) -> Hash {
        self.0.last().and_then(|input| input.content.ok()).unwrap_or_default()
    }

    /// Compares content: a file that was only touched or copied has not changed.
    pub fn have_changed(&mut self) -> bool {
        self.0.iter_mut().any(|input| {
            if input.is_settled && Stamp::at(&input.path) == input.stamp {
                return false;
            }
            let (now, _) = Input::read(&input.path, input.max_bytes);
            let has_changed = now.content != input.content;
            if !has_changed {
                *input = now;
            }
            has_changed
        })
    }

    /// Like [`Self::have_changed`], but takes any file's stamp on trust. The next look is thorough.
    pub fn have_plainly_changed(&mut self) -> bool {
        self.0.iter().any(|input| Stamp::at(&input.path) != input.stamp) && self.have_changed()
    }

    pub fn was_read(&self, path: &Path) -> bool {
        self.0.iter().any(|input| {
            input.real_path.as_ref().is_some_and(|real| real == path || input.path == path) && input.content.is_ok()
        })
    }

    /// Each file as it was named, and where it really is.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().flat_map(|input| [Some(&*input.path), input.real_path.as_deref()]).flatten()
    }
}

impl Files for Inputs {
    fn read(&mut self, path: &Path) -> io::Result<Bytes> {
        self.read_up_to(path, MAX_SMALL_FILE)
    }
}
