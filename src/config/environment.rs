//! The variables that references are looked up in.

use std::collections::HashMap;
use std::path::PathBuf;
use std::{fmt, io};

use crate::text;

/// The variables of the process, and behind them those of the `--dotenv` files.
#[derive(Clone, Default)]
pub struct Environment {
    /// A command has set these for its own loads, and they beat all others.
    own: HashMap<String, String>,
    dotenv: HashMap<String, String>,
}

/// The reason why a `--dotenv` file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DotenvError {
    #[error("cannot read {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    /// This keeps only the number of the entry, because the library's error quotes the line, secret and all.
    #[error("{}: entry {entry} is not NAME=value; quote a value that has spaces", file.display())]
    Malformed { file: PathBuf, entry: usize },
}

impl Environment {
    /// Reads `--dotenv` files. A later file overrides an earlier one.
    pub fn with_dotenv(files: &[PathBuf]) -> Result<Self, DotenvError> {
        let mut dotenv = HashMap::new();
        for file in files {
            let text = std::fs::read(file)
                .and_then(text::decode)
                .map_err(|cause| DotenvError::Unreadable { file: file.clone(), cause })?;
            for (index, entry) in dotenvy::from_read_iter(text.as_bytes()).enumerate() {
                let Ok((name, value)) = entry else {
                    return Err(DotenvError::Malformed { file: file.clone(), entry: index + 1 });
                };
                dotenv.insert(name, value);
            }
        }
        Ok(Self { own: HashMap::new(), dotenv })
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.own.insert(name.into(), value.into());
    }

    /// Returns the value of a variable. An empty variable counts as not set.
    pub fn get(&self, name: &str) -> Option<String> {
        if let Some(value) = self.own.get(name) {
            return Some(value.clone());
        }
        if let Ok(value) = std::env::var(name)
            && !value.trim().is_empty()
        {
            return Some(value);
        }
        self.dotenv.get(name).filter(|value| !value.trim().is_empty()).cloned()
    }

    /// Returns the directory in which toolgate keeps the state of the local user.
    pub fn user_state_directory(&self) -> Option<PathBuf> {
        let state_home = match self.get("XDG_STATE_HOME") {
            Some(directory) => PathBuf::from(directory),
            None => std::env::home_dir()?.join(".local/state"),
        };
        Some(state_home.join("toolgate"))
    }
}

/// Only the names are shown, because the values may be secrets.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.dotenv.keys()).finish()
    }
}
