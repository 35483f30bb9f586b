//! Changes a text file that a person keeps, and leaves everything else about it as it was.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::error::Error;
use crate::source;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MAX_LINKS: usize = 40;
/// Another program that is writing the file gets this long to finish.
const WRITER_PATIENCE: Duration = Duration::from_secs(2);
const WRITER_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Why a file could not be read or replaced.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", .path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(
        "{} is still open for writing in another program, so nothing was changed; let that program finish or end it, \
         and run this command again",
        .path.display()
    )]
    StillOpen { path: PathBuf },
    /// The new text could not be put in the file's place. The cause names the file.
    #[error(transparent)]
    Replace(io::Error),
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::failed(error)
    }
}

/// The text of a file, and how the file encodes it.
pub struct TextFile {
    /// The text, with `\n` for line ends and no byte order mark.
    pub content: String,
    has_byte_order_mark: bool,
    /// Whether every line ends with `\r\n`.
    has_crlf: bool,
}

impl TextFile {
    /// Reads a file. One that is not there is empty.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let stored = match fs::read_to_string(path) {
            Ok(stored) => stored,
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Err(cause) => return Err(FileError::Read { path: path.into(), cause }),
        };
        let has_crlf = stored.contains("\r\n") && stored.matches('\n').count() == stored.matches("\r\n").count();
        let content = stored.trim_start_matches(BYTE_ORDER_MARK);
        let content = if has_crlf { content.replace("\r\n", "\n") } else { content.to_owned() };
        Ok(Self { content, has_byte_order_mark: stored.starts_with(BYTE_ORDER_MARK), has_crlf })
    }

    /// Returns `content` with this file's byte order mark and line ends.
    fn encode(&self, content: &str) -> String {
        let mark = if self.has_byte_order_mark { BYTE_ORDER_MARK } else { "" };
        let line_end = if self.has_crlf { "\r\n" } else { "\n" };
        format!("{mark}{}", content.replace('\n', line_end))
    }
}

/// Replaces the file, in one step, by what `change` makes of its text. Returns whether that differs.
pub fn rewrite<E: From<FileError>>(path: &Path, change: impl FnOnce(&str) -> Result<String, E>) -> Result<bool, E> {
    let unwritable = |cause| FileError::Write { path: path.into(), cause };
    let real = follow_links(path);
    // The directory is locked because the file itself is replaced, and a lock on it would go with it.
    let directory = File::open(real.parent().unwrap_or(&real).join(".")).map_err(unwritable)?;
    directory.lock().map_err(unwritable)?;
    await_writers(path)?;
    let old = TextFile::read(path)?;
    let new = change(&old.content)?;
    if new == old.content {
        return Ok(false);
    }
    source::write_atomically(&real, old.encode(&new).as_bytes()).map_err(FileError::Replace)?;
    directory.sync_all().map_err(unwritable)?;
    Ok(true)
}

/// Waits until nobody is writing the file. Replacing it sooner would put half of it in force, and lose the rest.
fn await_writers(path: &Path) -> Result<(), FileError> {
    let deadline = Instant::now() + WRITER_PATIENCE;
    while source::is_open_for_writing(path) {
        if Instant::now() >= deadline {
            return Err(FileError::StillOpen { path: path.into() });
        }
        std::thread::sleep(WRITER_POLL_INTERVAL);
    }
    Ok(())
}

/// Returns the file that a chain of links ends at. Unlike `canonicalize`, this also follows a link to a file that
/// is not there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 1..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        let Some(directory) = path.parent() else { break };
        path = directory.join(target);
    }
    path
}
