//! One tool: what it takes, and trying it as oneself.

use std::time::Instant;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::problem::Answer;
use super::request::ManagementRequest;
use super::{Problem, milliseconds};
use crate::access::{Denial, EndpointKind};
use crate::call::{Call, Outcome};
use crate::catalog::{CatalogView, Entry};
use crate::json::Tree;
use crate::text;
use crate::tool::{Content, Tool};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    arguments: Option<Box<RawValue>>,
    #[serde(default)]
    dry_run: bool,
}

/// `entry` is one that the caller sees.
pub fn seen<'a>(request: &'a ManagementRequest, entry: &'a Entry) -> impl Iterator<Item = &'a Tool> {
    let tools = entry.api.iter().flat_map(|api| &api.table.tools).map(|tool| &**tool);
    tools.filter(|tool| request.is_admin() || request.may_run(tool))
}

pub fn summary(request: &ManagementRequest, tool: &Tool) -> Value {
    json!({
        "name": tool.name,
        "risk": tool.risk,
        "summary": tool.summary,
        "route": tool.route,
        "scopes": tool.access_rule.scopes,
        "roles": tool.access_rule.roles,
        "public": tool.access_rule.is_public,
        "confirm": tool.confirm,
        "allowed": request.may_run(tool),
    })
}

pub fn retrieve(request: &ManagementRequest) -> Answer {
    let tool = named(request)?;
    let (mut details, mut definition) = (summary(request, tool), Vec::new());
    tool.definition().write(&mut definition, &tool.name);
    details["definition"] =
        serde_json::from_slice(&definition).map_err(|error| Problem::internal(error.to_string()))?;
    details["confirm_argument"] = tool.confirm_argument().into();
    Ok(details)
}

pub async fn try_out(request: &ManagementRequest) -> Answer {
    // As a tool, it would lead from a read-only or public endpoint to every other tool.
    if request.direct.is_none() {
        return Err(Problem::forbidden("a tool can be tried only on the admin listener; call the tool itself"));
    }
    let (tool, trial) = (named(request)?, request.json::<Trial>()?);
    let not_allowed = |denial| {
        Problem::forbidden(match denial {
            Denial::Hidden => format!("`{}` is kept for other roles or organisations", tool.name),
            Denial::Scope => format!("`{}` needs the scopes: {}", tool.name, tool.access_rule.scopes.join(" ")),
            Denial::NoToken => format!("`{}` is called as the caller, which needs an OAuth token", tool.name),
        })
    };
    request.caller.may(&tool.access_rule, EndpointKind::Full).map_err(not_allowed)?;
    let arguments = trial.arguments.as_ref().map(|raw| Tree::parse(raw.get(), request.catalog.gateway.limits.nesting));
    let arguments = arguments.transpose().map_err(|error| Problem::bad_request(format!("`arguments`: {error}")))?;
    let arguments = arguments.as_ref().map(Tree::root);

    let preview = tool.prepare(arguments, &*request.caller).map(|prepared| tool.preview(&prepared.request));
    if trial.dry_run {
        return Ok(preview
            .map_or_else(|failure| json!({"request": null, "failure": *failure}), |shown| json!({"request": shown})));
    }
    let view = CatalogView::new(&request.catalog, Some(request.text("name")), &request.caller, EndpointKind::Full);
    let (call, started) = (Call::new(view, &tool.name, arguments), Instant::now());
    let outcome = request.running()?.services.call(&call).await;
    let mut report = json!({"request": preview.ok(), "duration_ms": milliseconds(started.elapsed())});
    match outcome {
        Outcome::Done(result) => {
            (report["text"], report["notes"]) = (shown(result.content).into(), result.notes.into())
        }
        Outcome::Failed(failure) => report["failure"] = json!(*failure),
        Outcome::LacksScope(_) => return Err(not_allowed(Denial::Scope)),
        Outcome::Unknown(_) | Outcome::AskPerson(_) => return Err(not_allowed(Denial::Hidden)),
    }
    Ok(report)
}

fn named(request: &ManagementRequest) -> Result<&Tool, Problem> {
    let ((_, entry), name) = (request.entry()?, request.text("tool"));
    seen(request, entry).find(|tool| tool.name == name).ok_or_else(|| Problem::no_such("tool", name))
}

fn shown(content: Option<Content>) -> String {
    match content {
        Some(Content::Json(text) | Content::Text(text)) => text,
        Some(Content::Bytes { media_type, bytes }) => format!("({} of {media_type})", text::count(bytes.len(), "byte")),
        None => String::new(),
    }
}
