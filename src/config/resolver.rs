//! Looks up the variables and files that a config refers to, and reports what is wrong at the key where it stands.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use bytes::Bytes;
use secrecy::SecretString;

use super::environment::Environment;
use super::setting::{Secret, Setting};
use super::source::Source;
use crate::diagnostic::{self, Code, Diagnostic};
use crate::text;

/// Reads the files that a config names, so that whoever loads the config can watch them.
pub trait Files {
    fn read(&mut self, path: &Path) -> io::Result<Bytes>;
}

/// Looks up the references of one config file, and collects its findings.
///
/// Each method takes the path of the key that it is about, and returns `None` only after it has reported why.
pub struct Resolver<'a> {
    pub source: &'a Source,
    /// The directory that relative paths start from.
    pub directory: &'a Path,
    pub environment: &'a Environment,
    pub files: &'a mut dyn Files,
    pub findings: &'a mut Vec<Diagnostic>,
}

/// The reason why a reference has no value.
#[derive(Debug, thiserror::Error)]
enum LookupError {
    #[error("the variable {0} is not set")]
    VariableNotSet(String),
    #[error("cannot read {}: {cause}", file.display())]
    Unreadable { file: PathBuf, cause: io::Error },
    #[error("cannot read {}: it is empty", .0.display())]
    EmptyFile(PathBuf),
}

impl Resolver<'_> {
    /// Returns the value of a setting.
    pub fn value(&mut self, setting: &Setting, key: &[&str]) -> Option<String> {
        self.value_or(Code::Unresolved, setting, key)
    }

    /// Returns the value of a secret, and refuses one that is a literal.
    pub fn secret(&mut self, secret: &Secret, key: &[&str]) -> Option<SecretString> {
        if secret.0.is_literal() {
            let message = format!("`{}` is a secret, and cannot be a literal", dotted(key));
            self.report(Code::LiteralSecret.says(message), key);
            return None;
        }
        self.value_or(Code::CredentialMissing, &secret.0, key).map(SecretString::from)
    }

    /// Returns the value of a setting like [`Self::value`], but reports a failure with a more particular code.
    pub fn value_or(&mut self, code: Code, setting: &Setting, key: &[&str]) -> Option<String> {
        let found = match setting {
            Setting::Literal(text) => return Some(text.clone()),
            Setting::Env { env } => self.environment.get(env).ok_or_else(|| LookupError::VariableNotSet(env.clone())),
            Setting::File { file } => self.read_text(file),
        };
        match found {
            // Editors and `echo` add a line break, and no credential ends in white space.
            Ok(text) => Some(text.trim().to_owned()),
            Err(cause) => {
                let finding = code.says(format!("`{}`: {cause}", dotted(key))).as_unresolved_reference();
                self.report(finding.remedy("set the variable, or create the file"), key);
                None
            }
        }
    }

    /// Returns the content of a file that the config names by its path.
    pub fn file(&mut self, path: &Path, key: &[&str]) -> Option<Bytes> {
        match self.read(path) {
            Ok(bytes) => Some(bytes),
            Err(cause) => {
                let finding = Code::Unresolved.says(format!("`{}`: {cause}", dotted(key)));
                self.report(finding.as_unresolved_reference(), key);
                None
            }
        }
    }

    /// Returns a value that was converted, or reports why it could not be.
    pub fn check<T>(&mut self, converted: Result<T, impl fmt::Display>, key: &[&str]) -> Option<T> {
        match converted {
            Ok(value) => Some(value),
            Err(reason) => {
                self.reject(reason, key);
                None
            }
        }
    }

    /// Reports that the value at `key` is wrong.
    pub fn reject(&mut self, reason: impl fmt::Display, key: &[&str]) {
        self.report(Code::BadValue.says(format!("`{}`: {reason}", dotted(key))), key);
    }

    /// Adds a finding, and places it at `key`.
    pub fn report(&mut self, finding: Diagnostic, key: &[&str]) {
        self.findings.push(self.source.locate(finding, key));
    }

    /// Returns whether any error has been found in the config so far.
    pub fn has_errors(&self) -> bool {
        diagnostic::has_errors(self.findings)
    }

    fn read(&mut self, file: &Path) -> Result<Bytes, LookupError> {
        let path = self.directory.join(file);
        self.files.read(&path).map_err(|cause| LookupError::Unreadable { file: file.into(), cause })
    }

    fn read_text(&mut self, file: &Path) -> Result<String, LookupError> {
        let bytes = self.read(file)?;
        let text = text::decode(bytes.into()).map_err(|cause| LookupError::Unreadable { file: file.into(), cause })?;
        if text.trim().is_empty() {
            return Err(LookupError::EmptyFile(file.into()));
        }
        Ok(text)
    }
}

/// Joins the parts of a key's path as messages show it, which is without the indexes of arrays.
fn dotted(key: &[&str]) -> String {
    let names: Vec<_> = key.iter().copied().filter(|part| part.parse::<usize>().is_err()).collect();
    names.join(".")
}
