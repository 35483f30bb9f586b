//! The address that a spec gives for its API, or for one operation.

use super::{Reader, texts};
use crate::json::Node;

impl<'a> Reader<'a, '_> {
    /// The first server that `node` names. The root always has one if the spec came from a URL.
    pub(super) fn server(&mut self, node: Node<'a>) -> Option<String> {
        let address = &self.documents.root.address;
        let is_root = std::ptr::eq(node.tree(), self.root.tree()) && node.index() == 0;
        let is_fetched = matches!(address.scheme(), "http" | "https");
        let url = match self.documents.member(node, "servers").ok().flatten().and_then(|servers| servers.items().next())
        {
            Some(server) => self.fill_variables(server)?,
            None if is_root => self.swagger_server(is_fetched)?,
            None => return None,
        };
        let absolute = match url.strip_prefix("//") {
            _ if is_fetched && !url.contains('{') => address.join(&url).ok().map(String::from),
            Some(rest) => Some(format!("https://{rest}")),
            None => None,
        };
        Some(absolute.unwrap_or(url).trim_end_matches('/').to_owned())
    }

    fn fill_variables(&mut self, server: Node<'a>) -> Option<String> {
        let server = self.documents.follow(server).ok()?;
        let mut url = server.get("url").unwrap_or(server).as_str()?.trim().to_owned();
        for (name, value) in self.options.server_variables {
            url = url.replace(&format!("{{{name}}}"), value);
        }
        for (name, variable) in server.get("variables").into_iter().flat_map(Node::members) {
            // A URL that has grown this long is no address, and more replacing would only double it.
            let default = variable.get("default").or_else(|| variable.get("enum")?.items().next());
            if let Some(default) = default.filter(|default| url.len() + default.raw().len() < 4096) {
                url = url.replace(&format!("{{{name}}}"), &default.text());
            }
        }
        Some(url)
    }

    fn swagger_server(&self, is_fetched: bool) -> Option<String> {
        let base_path = self.root.get_str("basePath").map(|path| format!("/{}", path.trim_start_matches('/')));
        let Some(host) = self.root.get_str("host").filter(|host| !host.is_empty()) else {
            return base_path.or_else(|| is_fetched.then(|| "/".into()));
        };
        let (base_path, host) = (base_path.unwrap_or_default(), host.trim_end_matches('/'));
        if host.contains("://") {
            return Some(format!("{host}{base_path}"));
        }
        let schemes = texts(self.root.get("schemes"));
        let scheme = ["https", "http"].into_iter().find(|scheme| schemes.iter().any(|given| given == scheme));
        let scheme = scheme.map(|scheme| format!("{scheme}:")).unwrap_or_default();
        Some(format!("{scheme}//{host}{base_path}"))
    }
}
