//! The error that every command returns.

use crate::diagnostic::Diagnostic;

/// Why a command did not succeed.
pub enum Error {
    Usage(String),
    Failed(String),
    /// The findings say why.
    Findings(Vec<Diagnostic>),
    /// The command has said why.
    Reported,
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<Diagnostic> for Error {
    fn from(finding: Diagnostic) -> Self {
        Self::Findings(vec![finding])
    }
}
