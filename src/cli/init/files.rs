//! Decides where `init` may write, and writes several files as one change.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use crate::cli::error::Error;
use crate::config::{self, GATEWAY_FILE};
use crate::source::{self, Pair};

/// Refuses a file that cannot be an API's config, or that exists and may not be replaced.
pub fn check_new_config(file: &Path, may_replace: bool) -> Result<(), Error> {
    config::check_api_name(&Pair::new(Some(file.into()), None, None).name)?;
    if file.ends_with(GATEWAY_FILE) {
        return Err(Error::Failed(format!("{GATEWAY_FILE} is the gateway's own config; give another --out")));
    }
    if !may_replace && exists(file) {
        return Err(Error::Failed(format!("{} exists; --update adds to it, and --force replaces it", file.display())));
    }
    Ok(())
}

pub fn cannot_convert(file: &Path, why: &impl fmt::Display) -> Error {
    Error::Failed(format!("cannot convert {}: {why}", file.display()))
}

/// A link that leads nowhere exists too.
pub fn exists(file: &Path) -> bool {
    file.symlink_metadata().is_ok()
}

/// Writes each file in order. If one cannot be written, those before it are put back as they were.
pub fn write_all(files: &[(&Path, &str)]) -> io::Result<()> {
    let mut replaced = Vec::new();
    for (file, text) in files {
        let old = if file.is_file() { fs::read(file).map(Some) } else { Ok(None) };
        let written = old.and_then(|old| {
            if old.as_deref() != Some(text.as_bytes()) {
                source::write_atomically(file, text.as_bytes())?;
                replaced.push((file, old));
            }
            Ok(())
        });
        if written.is_err() {
            for (file, old) in replaced {
                _ = match old {
                    Some(bytes) => source::write_atomically(file, &bytes),
                    None => fs::remove_file(file),
                };
            }
            return written;
        }
    }
    Ok(())
}

/// Returns how a config names its spec: from its own directory, so that the two can move together. A URL, and an
/// absolute path outside that directory, stay as they are.
pub fn spec_relative_to(config: &Path, spec: &str) -> Result<String, Error> {
    if Path::new(spec).is_file() { file_relative_to(config, Path::new(spec)) } else { Ok(spec.into()) }
}

/// Does what [`spec_relative_to`] does, for a file that need not exist yet.
pub fn file_relative_to(config: &Path, file: &Path) -> Result<String, Error> {
    let from = real_directory_of(config)?;
    let to = real_directory_of(file)?.join(file.file_name().unwrap_or_default());
    if file.is_absolute() && !to.starts_with(&from) {
        return Ok(file.to_string_lossy().into_owned());
    }
    Ok(path_between(&from, &to))
}

/// Returns the `cwd` that a command needs if it was meant to run in `directory`, and names a file there.
pub fn directory_for_command(config: &Path, directory: &Path, words: &[String]) -> Result<Option<String>, Error> {
    let names_a_file = |word: &String| {
        let path = word.rsplit('=').next().unwrap_or_default();
        !path.is_empty() && Path::new(path).is_relative() && directory.join(path).exists()
    };
    let from = real_directory_of(config)?;
    let to = directory.canonicalize()?;
    if from == to || !words.iter().any(names_a_file) {
        return Ok(None);
    }
    Ok(Some(path_between(&from, &to)))
}

fn path_between(from: &Path, to: &Path) -> String {
    let common = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let mut relative: PathBuf = from.iter().skip(common).map(|_| "..").collect();
    relative.extend(to.iter().skip(common));
    relative.to_string_lossy().into_owned()
}

/// Returns a file's directory with its links resolved, as far as it exists: it may be yet to be made.
pub fn real_directory_of(file: &Path) -> Result<PathBuf, Error> {
    let absolute = std::path::absolute(file)?;
    if let Some(directory) = absolute.parent() {
        for ancestor in directory.ancestors() {
            if let Ok(real) = ancestor.canonicalize()
                && let Ok(rest) = directory.strip_prefix(ancestor)
            {
                return Ok(real.join(rest));
            }
        }
    }
    Err(Error::Failed(format!("{} is in no directory", file.display())))
}
