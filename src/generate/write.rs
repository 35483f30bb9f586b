//! Puts the files of a package, and a copy of this binary, into a directory.

use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::files::{BINARY, CONFIG_FOLDER, EXTRA_FILES_FOLDER, Files};

/// Returns whether a package in `out` would be written over the files in `config_directory`.
pub fn would_replace_config(out: &Path, config_directory: &Path) -> bool {
    let Ok(config_directory) = fs::canonicalize(config_directory.join(".")) else { return false };
    let is_config_directory = |path: &Path| fs::canonicalize(path).is_ok_and(|real| real == config_directory);
    is_config_directory(out) || is_config_directory(&out.join(CONFIG_FOLDER))
}

/// Returns whether `out` is in use. A directory that has these very files is not, since to build the same
/// package again loses nothing.
pub fn holds_something_else(out: &Path, files: &Files) -> bool {
    let has_same_files = files.iter().all(|(name, bytes)| fs::read(out.join(name)).is_ok_and(|old| old == *bytes));
    !has_same_files && fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_some())
}

/// Writes `files` and the binary, over those of any earlier build.
pub fn write_package(out: &Path, files: &Files) -> io::Result<()> {
    // An earlier build's guides would be served beside the new ones.
    let extra_files = out.join(CONFIG_FOLDER).join(EXTRA_FILES_FOLDER);
    if out.join(BINARY).exists() && extra_files.exists() {
        fs::remove_dir_all(extra_files)?;
    }
    for (name, bytes) in files {
        write_file(out, name, bytes.as_slice())?;
    }
    // The running binary is opened first, in case it is the very file that is replaced.
    let running_binary = File::open(std::env::current_exe()?)?;
    write_file(out, BINARY, running_binary)
}

fn write_file(out: &Path, name: &str, mut content: impl Read) -> io::Result<()> {
    let path = out.join(name);
    fs::create_dir_all(path.parent().unwrap_or(out))?;
    // A binary that is running cannot be written to, and can be replaced.
    _ = fs::remove_file(&path);
    io::copy(&mut content, &mut File::create(&path)?)?;
    let is_program = name == BINARY || name.starts_with("bin/");
    let mode = if is_program { 0o755 } else { 0o644 };
    fs::set_permissions(&path, Permissions::from_mode(mode))
}
