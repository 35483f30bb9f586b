//! The error that every command returns.

use std::fmt;

use crate::diagnostic::Diagnostic;

/// Why a command did not succeed. The text in it is the final message for people, and no code looks into it.
pub enum Error {
    /// The command line is wrong. The message is followed by the command's help, and the exit code is 2.
    Usage(String),
    /// The command ran and failed.
    Failed(String),
    /// The findings say why.
    Findings(Vec<Diagnostic>),
    /// The command has already said why.
    Reported,
}

impl Error {
    /// Makes an error of another module the command's final message.
    pub fn failed(error: impl fmt::Display) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::failed(error)
    }
}

impl From<Diagnostic> for Error {
    fn from(finding: Diagnostic) -> Self {
        Self::Findings(vec![finding])
    }
}
