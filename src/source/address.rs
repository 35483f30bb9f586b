//! Tells a URL from a path, and shows a URL without its secrets.

use std::path::PathBuf;

use url::Url;

/// Returns the URL that an address in a config is, unless it is a path.
pub fn as_url(address: &str) -> Option<Url> {
    Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Returns the path of a `file:` URL.
pub fn as_path(address: &Url) -> Option<PathBuf> {
    if address.scheme() == "file" { address.to_file_path().ok() } else { None }
}

/// Returns a URL without the parts that may hold a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
