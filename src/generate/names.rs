//! The rules for the name of a package, and for that of the command which it installs.

/// The longest name that npm takes.
const MAX_PACKAGE_NAME: usize = 214;

/// Which of the two rules a name breaks.
#[derive(Debug, thiserror::Error)]
pub enum NameError {
    #[error("npm takes lower-case names such as `orders-mcp` or `@acme/orders-mcp`")]
    Package,
    #[error("use lower-case letters and digits, with `-`, `_` or `.` between them")]
    Bin,
}

/// Checks that npm takes `name` for a package, with or without a scope.
pub fn check_package_name(name: &str) -> Result<(), NameError> {
    let has_plain_parts = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_plain(scope) && is_plain(name),
        None => is_plain(name),
    };
    if has_plain_parts && name.len() <= MAX_PACKAGE_NAME { Ok(()) } else { Err(NameError::Package) }
}

/// Checks that `name` can name a command.
pub fn check_bin_name(name: &str) -> Result<(), NameError> {
    if is_plain(name) { Ok(()) } else { Err(NameError::Bin) }
}

fn is_plain(name: &str) -> bool {
    let is_letter_or_digit = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_letter_or_digit) && name.chars().all(|c| is_letter_or_digit(c) || "-_.".contains(c))
}
