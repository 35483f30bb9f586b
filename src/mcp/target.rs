//! Finds the server that a request for a prompt or a resource is for, and writes the request in that server's own names.

use serde_json::{Value, json};

use super::error::Error;
use super::request::Params;
use crate::backend::mcp::{Method, shared_names};
use crate::catalog::{Api, CatalogView, ListedTool};
use crate::json::{self, Node, Tree};
use crate::protocol::Version;
use crate::tool::Offerings;

/// A URI is repeated in a header, and is kept for as long as a subscription to it.
const MAX_URI_BYTES: usize = 8 << 10;

/// The unlisted tool that a request is a call of, with the arguments of that call.
pub struct Target<'a> {
    pub tool: ListedTool<'a>,
    pub arguments: Tree<'static>,
}

/// A prompt or a resource, under the name that its server has for it.
struct Found<'a> {
    api: &'a Api,
    own_name: String,
}

/// Returns the method that `name` is, if it is a request for an offering and takes the steps of a call.
pub fn relayed_method(name: &str) -> Option<Method> {
    [Method::ReadResource, Method::GetPrompt, Method::Complete].into_iter().find(|method| method.name() == name)
}

impl<'a> Target<'a> {
    /// Returns `None` for a completion that the server does not offer, which is an empty one.
    pub fn find(
        method: Method,
        params: &Params<'_>,
        version: Version,
        view: CatalogView<'a>,
    ) -> Result<Option<Self>, Error> {
        let text_of = |object: Option<Node<'_>>, key| {
            let text = object.and_then(|object| object.get_str(key));
            text.map(String::from).ok_or_else(|| Error::wrong_param(key, "a string"))
        };
        let (found, arguments) = match method {
            Method::GetPrompt => {
                let found = find_prompt(&text_of(params.object, "name")?, view)?;
                let arguments = json!({"name": found.own_name, "arguments": params.arguments.map(Node::to_value)});
                (found, arguments)
            }
            Method::Complete => {
                let reference = params.get("ref");
                let (found, key) = match &*text_of(reference, "type")? {
                    "ref/prompt" => (find_prompt(&text_of(reference, "name")?, view)?, "name"),
                    "ref/resource" => (find_resource(&text_of(reference, "uri")?, version, view)?, "uri"),
                    _ => return Err(Error::wrong_param("ref", "a reference to a prompt or a resource")),
                };
                let arguments = json!({
                    "ref": {"type": text_of(reference, "type")?, key: found.own_name},
                    "argument": params.get("argument").map(Node::to_value),
                    "context": params.get("context").map(Node::to_value),
                });
                (found, arguments)
            }
            _ => return Self::of_resource(method, &text_of(params.object, "uri")?, version, view).map(Some),
        };
        Ok(Self::new(found.api, method, &arguments))
    }

    pub fn of_resource(method: Method, uri: &str, version: Version, view: CatalogView<'a>) -> Result<Self, Error> {
        let found = find_resource(uri, version, view)?;
        let target = Self::new(found.api, method, &json!({"uri": found.own_name}));
        target.ok_or_else(|| Error::wrong_param("uri", "that of a server which takes subscriptions"))
    }

    fn new(api: &'a Api, method: Method, arguments: &Value) -> Option<Self> {
        let tool = ListedTool::unlisted(api, method.name())?;
        Some(Self { tool, arguments: Tree::parse(json::to_string(arguments), json::MAX_DEPTH).ok()? })
    }
}

/// Returns whether the caller may hear of a resource.
pub fn is_readable(uri: &str, view: CatalogView<'_>) -> bool {
    let Ok(found) = find_resource(uri, Version::V2026_07_28, view) else { return false };
    view.offerings().any(|(api, _)| std::ptr::eq(api, found.api))
}

fn find_prompt<'a>(name: &str, view: CatalogView<'a>) -> Result<Found<'a>, Error> {
    let split = shared_names::split_prompt(name).map(|(api, own)| (api, own.to_owned()));
    find(name, split, view, Offerings::has_prompt).ok_or_else(|| Error::unknown_prompt(name))
}

fn find_resource<'a>(uri: &str, version: Version, view: CatalogView<'a>) -> Result<Found<'a>, Error> {
    if uri.len() > MAX_URI_BYTES {
        return Err(Error::wrong_param("uri", "at most 8 KiB long"));
    }
    let is_served = |offerings: &Offerings, own: &str| offerings.features.resources && offerings.allows_uri(own);
    find(uri, shared_names::split_uri(uri), view, is_served).ok_or_else(|| Error::unknown_resource(uri, version))
}

/// `split` is the API and the server's own name, as they are read where all APIs are served together.
fn find<'a>(
    name: &str,
    split: Option<(&str, String)>,
    view: CatalogView<'a>,
    is_served: impl Fn(&Offerings, &str) -> bool,
) -> Option<Found<'a>> {
    let found = match view.only_api() {
        Some(api) => Found { api, own_name: name.into() },
        None => {
            let (api_name, own_name) = split?;
            Found { api: view.mcp_apis().iter().find(|api| api.name == api_name)?, own_name }
        }
    };
    let offerings = found.api.table.offerings.as_deref()?;
    // A caller who lacks only a scope is told so by the call. To anyone else, the server does not exist.
    let is_hidden = view.caller.may(&offerings.access_rule, view.endpoint_kind) == Err(crate::access::Denial::Hidden);
    if !is_hidden && is_served(offerings, &found.own_name) { Some(found) } else { None }
}
