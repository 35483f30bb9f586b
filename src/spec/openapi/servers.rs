//! Reads the address that a spec gives for its API, or for one operation.

use std::collections::BTreeMap;

use url::Url;

use super::reader::Reader;
use crate::json::Node;
use crate::spec::lenient;
use crate::spec::lookup::NodeId;

/// A URL that has grown this long is no address, and to fill in more variables would only double it.
const MAX_URL_BYTES: usize = 4096;

/// Returns the URL of the first server that `node` names, with `variables` in the place of the spec's defaults.
/// The root always has a server if the spec came from a URL.
pub fn read<'a>(reader: &mut Reader<'a>, node: Node<'a>, variables: &BTreeMap<String, String>) -> Option<String> {
    let spec_address = &reader.documents.root.address;
    let url = match lenient::items(reader.documents.usable_member(node, "servers")).next() {
        Some(server) => fill_variables(reader.documents.follow(server).ok()?, variables)?,
        None if NodeId::of(node) == NodeId::of(reader.root) => swagger_server(reader.root, spec_address)?,
        None => return None,
    };
    let url = make_absolute(&url, spec_address).unwrap_or(url);
    Some(url.trim_end_matches('/').to_owned())
}

/// Resolves `url` against the address of a spec that was fetched. Otherwise it can add only a missing scheme.
fn make_absolute(url: &str, spec_address: &Url) -> Option<String> {
    if is_fetched(spec_address) && !url.contains('{') {
        return spec_address.join(url).ok().map(String::from);
    }
    let after_slashes = url.strip_prefix("//")?;
    Some(format!("https://{after_slashes}"))
}

fn is_fetched(spec_address: &Url) -> bool {
    matches!(spec_address.scheme(), "http" | "https")
}

fn fill_variables(server: Node<'_>, variables: &BTreeMap<String, String>) -> Option<String> {
    let mut url = server.get("url").unwrap_or(server).as_str()?.trim().to_owned();
    for (name, value) in variables {
        url = url.replace(&format!("{{{name}}}"), value);
    }
    for (name, variable) in lenient::members(server.get("variables")) {
        let default = variable.get("default").or_else(|| variable.get("enum")?.items().next());
        if let Some(default) = default
            && url.len() + default.raw().len() < MAX_URL_BYTES
        {
            url = url.replace(&format!("{{{name}}}"), &default.text());
        }
    }
    Some(url)
}

/// Builds a URL from Swagger's `schemes`, `host` and `basePath`. It is relative where those are missing.
fn swagger_server(root: Node<'_>, spec_address: &Url) -> Option<String> {
    let base_path = root.get_str("basePath").map(|path| format!("/{}", path.trim_start_matches('/')));
    let host = root.get_str("host").unwrap_or_default();
    if host.is_empty() {
        if base_path.is_none() && is_fetched(spec_address) {
            return Some("/".into());
        }
        return base_path;
    }
    let base_path = base_path.unwrap_or_default();
    let host = host.trim_end_matches('/');
    if host.contains("://") {
        return Some(format!("{host}{base_path}"));
    }
    let offers = |scheme| lenient::items(root.get("schemes")).any(|offered| offered.is_text(scheme));
    let scheme = if offers("https") {
        "https:"
    } else if offers("http") {
        "http:"
    } else {
        ""
    };
    Some(format!("{scheme}//{host}{base_path}"))
}
