//! The files that configs name as secrets, which no spec or folder of guides may lead to.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;
use std::{fs, io};

use super::inputs::Inputs;
use super::layout::toml_files;
use crate::{config, text};

/// The files that any config of a directory names as secrets. They are found when a spec first refers to a file.
#[derive(Default)]
pub struct SecretFiles(OnceLock<HashSet<FileId>>);

/// A file's device and inode, which no link can disguise.
#[derive(PartialEq, Eq, Hash)]
struct FileId {
    device: u64,
    inode: u64,
}

impl SecretFiles {
    /// Returns whether a config in `directory` may name `file` as a secret.
    ///
    /// If the configs cannot be read just now, any file may be one, and `inputs` is marked so that the load is repeated.
    pub(super) fn may_include(&self, directory: &Path, file: &Path, inputs: &mut Inputs) -> bool {
        let Ok(secrets) = self.get_or_find(directory) else {
            inputs.mark_changed(file);
            return true;
        };
        match FileId::at(file) {
            Some(id) => secrets.contains(&id),
            None => false,
        }
    }

    fn get_or_find(&self, directory: &Path) -> io::Result<&HashSet<FileId>> {
        if let Some(secrets) = self.0.get() {
            return Ok(secrets);
        }
        let found = find_secrets(directory)?;
        Ok(self.0.get_or_init(|| found))
    }
}

fn find_secrets(directory: &Path) -> io::Result<HashSet<FileId>> {
    let configs = match toml_files(directory) {
        Ok(configs) => configs,
        Err(error) if is_permanent(&error) => Vec::new(),
        Err(error) => return Err(error),
    };
    let mut secrets = HashSet::new();
    for config in configs.into_iter().filter(|config| config.is_file()) {
        let bytes = match fs::read(config) {
            Ok(bytes) => bytes,
            // A config that can never be read is not served either, and must not cost the others their references.
            Err(error) if is_permanent(&error) => continue,
            Err(error) => return Err(error),
        };
        let names = config::secret_files(&text::decode(bytes).unwrap_or_default());
        secrets.extend(names.iter().filter_map(|name| FileId::at(&directory.join(name))));
    }
    Ok(secrets)
}

fn is_permanent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied)
}

impl FileId {
    fn at(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self { device: metadata.dev(), inode: metadata.ino() })
    }
}
