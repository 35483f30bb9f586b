//! The names and URIs that a server's prompts and resources have where all APIs are served together.
//!
//! An API's name has neither a colon nor a slash, so no two servers can have one in common.

use serde_json::Value;

/// Hosts know an MCP App by this scheme, so it stays in front.
const APP_SCHEME: &str = "ui://";
const SCHEME: &str = "toolgate://";

pub fn prompt(api: &str, name: &str) -> String {
    format!("{api}:{name}")
}

/// Returns the API and the server's own name.
pub fn split_prompt(name: &str) -> Option<(&str, &str)> {
    name.split_once(':')
}

/// Returns a URI, or a template of URIs, with the API's name in it.
pub fn uri(api: &str, uri: &str) -> String {
    match uri.strip_prefix(APP_SCHEME) {
        Some(rest) => format!("{APP_SCHEME}{api}/{rest}"),
        None => format!("{SCHEME}{api}/{uri}"),
    }
}

/// Returns the API and the server's own URI.
pub fn split_uri(uri: &str) -> Option<(&str, String)> {
    if let Some(rest) = uri.strip_prefix(APP_SCHEME) {
        let (api, rest) = rest.split_once('/')?;
        return Some((api, format!("{APP_SCHEME}{rest}")));
    }
    let (api, own) = uri.strip_prefix(SCHEME)?.split_once('/')?;
    Some((api, own.into()))
}

/// Rewrites each URI by which a `_meta` names an MCP App, and returns whether there was one.
pub fn rewrite_app_uris(api: &str, meta: &mut Value) -> bool {
    let mut has_rewritten = false;
    for pointer in ["/ui/resourceUri", "/ui~1resourceUri", "/openai~1outputTemplate"] {
        if let Some(Value::String(own)) = meta.pointer_mut(pointer) {
            *own = uri(api, own);
            has_rewritten = true;
        }
    }
    has_rewritten
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_name_leads_back_to_its_own_api_whatever_the_server_calls_it() {
        let mut random = fastrand::Rng::with_seed(17);
        let pieces = ["a", "b", "_", ".", "-", "/", ":", "ui://", "toolgate://", "{x}", "é"];
        for _ in 0..2000 {
            let api: String = (0..random.usize(1..4)).map(|_| pieces[random.usize(..5)]).collect();
            let own: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            assert_eq!(split_uri(&uri(&api, &own)), Some((&*api, own.clone())));
            assert_eq!(split_prompt(&prompt(&api, &own)), Some((&*api, &*own)));
        }
    }
}
