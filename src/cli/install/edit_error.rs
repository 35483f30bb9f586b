//! The error of both editors of client files, the one for JSON and the one for TOML.

use crate::json::SyntaxError;

/// Why an entry cannot be put into the text of a client's file.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    #[error("it is not valid JSON: {0}")]
    InvalidJson(SyntaxError),
    /// Only the message is shown. The whole error quotes the line, which may hold another server's key.
    #[error("it is not valid TOML: {}", .0.message())]
    InvalidToml(Box<toml_edit::TomlError>),
    #[error("it is not a JSON object")]
    RootNotAnObject,
    #[error("its `{0}` is not an object")]
    SectionNotAnObject(&'static str),
    #[error("its `{0}` is not a table")]
    SectionNotATable(&'static str),
    #[error("it has another entry of this name; give --force to replace that, or another --name")]
    NameTaken,
}
