//! What an edit can never do.
//!
//! Rules in a config hang on the names of operations and parameters, and those come from the spec.
//! So a new spec is checked for what it would do to the rules, as well as for what it says.

use std::collections::{HashMap, HashSet};

use url::Url;

use super::Existing;
use super::files::Changes;
use crate::config::{self, ApiConfig, Risk, ToolRule};
use crate::manage::Problem;
use crate::manage::difference::Version;
use crate::manage::request::ManagementRequest;
use crate::text;
use crate::tool::{Tool, ToolTable};

type Verdict = Result<(), Problem>;

fn refuse_if(is_out_of_bounds: bool, why: impl FnOnce() -> String) -> Verdict {
    if is_out_of_bounds { Err(Problem::forbidden(why())) } else { Ok(()) }
}

pub fn check_enabled(request: &ManagementRequest) -> Verdict {
    refuse_if(!request.catalog.gateway.management.edit_apis, || {
        "editing APIs is off; `management.edit_apis` in gateway.toml turns it on".into()
    })
}

pub fn check_name(name: &str) -> Verdict {
    // The first would be gateway.toml, and the second would share the management API's scopes.
    let is_reserved = ["gateway", "toolgate"].iter().any(|reserved| reserved.eq_ignore_ascii_case(name));
    if is_reserved || name.len() > 64 || config::check_api_name(name).is_err() {
        return Err(Problem::bad_request(format!("`{}` cannot name an API", text::shorten(name, 80))));
    }
    Ok(())
}

pub fn allowed_url(request: &ManagementRequest, key: &str, url: &str) -> Result<Url, Problem> {
    let is_allowed = |url: &Url| {
        request.catalog.gateway.management.allows(url) && url.username().is_empty() && url.password().is_none()
    };
    Url::parse(url).ok().filter(|url| url.scheme().starts_with("http")).filter(is_allowed).ok_or_else(|| {
        Problem::forbidden(format!("`{key}` must be a URL within `management.api_origins`, with no user or password"))
    })
}

pub fn check_pair(version: &Version) -> Verdict {
    refuse_if(version.is_built_in, || "the management API cannot be edited through itself".into())
}

pub fn check_changes(config: &ApiConfig, changes: &Changes) -> Verdict {
    let has_bindings = !config.bind.is_empty() || config.tools.values().any(|rule| !rule.bind.is_empty());
    refuse_if(has_bindings && !changes.only_disables(), || {
        "this API binds parameters, which a change could get around, so its tools can only be disabled here".into()
    })
}

/// Else deleting a pair and creating it again would shed its rules.
pub fn check_deletion(config: &ApiConfig) -> Verdict {
    let limits_callers = !config.roles.is_empty()
        || !config.orgs.is_empty()
        || config.scopes.read.is_some()
        || config.scopes.write.is_some();
    let limits_tools = !config.bind.is_empty()
        || !config.exclude.is_empty()
        || !config.results.remove.is_empty()
        || config.tools.values().any(says_more_than_enabled);
    refuse_if(config.sends_secrets() || !config.headers.is_empty() || limits_callers || limits_tools, || {
        "this API has a credential or rules of its own, so only an operator can remove it".into()
    })
}

/// `before` has every operation of the existing pair, enabled or not.
pub fn check_tools(
    request: &ManagementRequest,
    api: &str,
    before: Option<(&Existing, &ToolTable)>,
    new: &Version,
) -> Verdict {
    let operations = || before.iter().flat_map(|(_, all)| &all.tools);
    let known: HashMap<_, _> = operations().map(|tool| (&tool.name, tool)).collect();
    let served: HashSet<_> = before.iter().flat_map(|(old, _)| old.version.tools()).map(|tool| &tool.name).collect();
    let guarded: Vec<_> =
        operations().filter(|tool| before.is_some_and(|(old, _)| is_guarded(&old.config, tool))).collect();
    let others = request.catalog.apis().iter().filter(|other| other.name != api).flat_map(|other| &other.table.tools);
    let taken: HashSet<_> = others.map(|tool| &tool.prefixed_name).collect();
    for tool in new.tools() {
        let (name, origin) = (&tool.name, tool.origin());
        refuse_if(allowed_url(request, "", origin).is_err(), || {
            format!("`{name}` would call {origin}, which is not in `management.api_origins`")
        })?;
        refuse_if(taken.contains(&tool.prefixed_name) && !served.contains(name), || {
            format!("another API has a tool named `{}` on /mcp", tool.prefixed_name)
        })?;
        let is_same = known.get(name).is_some_and(|old| address(old) == address(tool) && old.risk == tool.risk);
        refuse_if(tool.risk == Risk::Destructive && !(is_same && served.contains(name)), || {
            format!("`{name}` is destructive, so only an operator can enable it or change where it goes")
        })?;
        let displaced = guarded.iter().find(|old| !is_same && (old.name == *name || overlap(old, tool)));
        if let Some(old) = displaced {
            let old = &old.name;
            return Err(Problem::forbidden(format!("`{name}` would get around what the config says of `{old}`")));
        }
    }
    Ok(())
}

fn says_more_than_enabled(rule: &ToolRule) -> bool {
    // Compared whole, so that a key which is added to rules later counts too.
    serde_json::json!(ToolRule { enabled: None, description: None, ..rule.clone() })
        != serde_json::json!(ToolRule::default())
}

fn is_guarded(config: &ApiConfig, tool: &Tool) -> bool {
    let is_its_rule = |(key, rule): &(&String, &ToolRule)| rule.name.as_ref().unwrap_or(key) == &tool.name;
    tool.risk == Risk::Destructive
        || config.exclude.iter().any(|pattern| text::matches_glob(pattern, &tool.name))
        || config.tools.iter().filter(is_its_rule).any(|(_, rule)| says_more_than_enabled(rule))
}

/// The method, and each segment of the whole path as a lenient server reads it. `None` stands for any.
fn address(tool: &Tool) -> (&str, Vec<Option<String>>) {
    let (method, path) = (&*tool.route.verb, &*tool.route.path);
    let base_path = tool.destination.as_ref().map_or("", |destination| &destination.base_path);
    let whole = format!("{base_path}/{}", path.split(['?', '#']).next().unwrap_or_default());
    let whole = percent_encoding::percent_decode_str(&whole).decode_utf8_lossy().to_lowercase();
    let mut segments = Vec::new();
    for segment in whole.split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push((!segment.contains('{')).then(|| segment.to_owned())),
        }
    }
    (method, segments)
}

/// Whether some request fits both.
fn overlap(a: &Tool, b: &Tool) -> bool {
    let ((method_a, a), (method_b, b)) = (address(a), address(b));
    method_a == method_b && a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| a.is_none() || b.is_none() || a == b)
}
