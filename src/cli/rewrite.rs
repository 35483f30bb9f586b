//! Changes a text file that a person keeps, and leaves everything else about it as it was.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::output;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MAX_LINKS: usize = 40;

/// A file's text, with `\n` for line ends and no byte order mark. One that is not there is empty.
pub struct Text {
    pub content: String,
    has_mark: bool,
    has_returns: bool,
}

impl Text {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let stored = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read.map_err(|error| Error::Failed(format!("cannot read {}: {error}", path.display())))?,
        };
        let has_returns = stored.contains("\r\n") && stored.matches('\n').count() == stored.matches("\r\n").count();
        let content = stored.trim_start_matches(BYTE_ORDER_MARK);
        let content = if has_returns { content.replace("\r\n", "\n") } else { content.to_owned() };
        Ok(Self { content, has_mark: stored.starts_with(BYTE_ORDER_MARK), has_returns })
    }

    fn in_same_form(&self, content: &str) -> String {
        let mark = if self.has_mark { BYTE_ORDER_MARK } else { "" };
        format!("{mark}{}", content.replace('\n', if self.has_returns { "\r\n" } else { "\n" }))
    }
}

/// Replaces the file, in one step, by what `change` makes of its text. Returns whether that differs.
pub fn rewrite(path: &Path, change: impl FnOnce(&str) -> Result<String, Error>) -> Result<bool, Error> {
    let unwritable = |error| Error::Failed(format!("cannot write {}: {error}", path.display()));
    let real = behind_links(path);
    // The file itself is replaced, and a lock on it would go with it.
    let directory = File::open(real.parent().unwrap_or(&real).join(".")).map_err(unwritable)?;
    directory.lock().map_err(unwritable)?;
    let old = Text::read(path)?;
    let new = change(&old.content)?;
    if new == old.content {
        return Ok(false);
    }
    output::write_atomically(&real, old.in_same_form(&new).as_bytes())?;
    directory.sync_all().map_err(unwritable)?;
    Ok(true)
}

/// Unlike `canonicalize`, this also follows a link to a file that is not there yet.
fn behind_links(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last().unwrap_or_default()
}
