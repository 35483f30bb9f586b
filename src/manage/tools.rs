//! The operations on one tool, which show what it takes and let callers try it as themselves.

use std::time::Instant;

use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::problem::{HandlerResult, Problem};
use super::reply::milliseconds;
use super::request::ManagementRequest;
use super::visibility;
use crate::access::{Denial, EndpointKind};
use crate::budget::NoRoom;
use crate::call::{Call, CallMode, Stop};
use crate::catalog::CatalogView;
use crate::json::Tree;
use crate::text;
use crate::tool::{Content, Failure, FailureCode, Foresight, Tool};

/// The body of a request to try a tool.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trial {
    arguments: Option<Box<RawValue>>,
    #[serde(default)]
    dry_run: bool,
}

/// Describes a tool as a listing shows it.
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
        "allowed": request.may_run(tool) && Foresight::default().barring_rule(tool, &*request.caller).is_none(),
    })
}

/// Returns one tool, with the definition that MCP clients get.
pub fn retrieve(request: &ManagementRequest) -> HandlerResult {
    let tool = requested_tool(request)?;
    let mut definition = Vec::new();
    tool.definition().write(&mut definition, &tool.name);
    let mut details = summary(request, tool);
    details["definition"] =
        serde_json::from_slice(&definition).map_err(|error| Problem::internal(error.to_string()))?;
    details["confirm_argument"] = tool.confirm_argument().into();
    Ok(details)
}

/// Calls a tool as the request's caller, or for a dry run only shows what would be sent.
pub async fn try_tool(request: &ManagementRequest) -> HandlerResult {
    // As a tool, this operation would lead from a read-only or public endpoint to every other tool.
    if request.via_admin_listener.is_none() {
        return Err(Problem::forbidden("a tool can be tried only on the admin listener; call the tool itself"));
    }
    let services = &request.running()?.services;
    let account = services.account(&request.caller, &request.catalog.gateway.limits).holding(request.body.len());
    account.move_to_worker_to_read(&request.body).await.map_err(not_held)?;
    let tool = requested_tool(request)?;
    let trial: Trial = request.json()?;
    if let Err(denial) = request.caller.may(&tool.access_rule, EndpointKind::Full) {
        return Err(not_allowed(tool, denial));
    }
    let tree = parse_arguments(request, &trial)?;
    let arguments = tree.as_ref().map(Tree::root);
    let parsed_bytes = tree.as_ref().map_or(0, |tree| tree.text().len() + tree.owned_bytes());
    let _memory = account.reserve(parsed_bytes).map_err(not_held)?;
    let held_bytes = request.body.len() + parsed_bytes;

    let view = CatalogView::new(&request.catalog, Some(request.parameter("name")), &request.caller, EndpointKind::Full);
    let preview_call = Call { mode: CallMode::Preview, held_bytes, ..Call::new(view, &tool.name, arguments) };
    let preview = match services.call(&preview_call).await {
        Err(Stop::Previewed(preview)) if trial.dry_run => return Ok(json!({"request": preview})),
        Err(Stop::Previewed(preview)) => Some(preview),
        Err(Stop::Failed(failure)) if trial.dry_run => return Ok(json!({"request": null, "failure": *failure})),
        // The real call fails in the same way, and is recorded.
        Err(Stop::Failed(_)) => None,
        _ => return Err(not_allowed(tool, Denial::Hidden)),
    };

    let call = Call { held_bytes, ..Call::new(view, &tool.name, arguments) };
    let started = Instant::now();
    let outcome = services.call(&call).await;
    let mut answer = json!({"request": preview, "duration_ms": milliseconds(started.elapsed())});
    match outcome {
        Ok(result) if result.is_error() => {
            let blocks: Vec<_> = result.blocks.into_iter().map(block_as_text).collect();
            let failure = Failure::new(FailureCode::UpstreamError, blocks.join("\n"), "The tool itself reports this.");
            answer["failure"] = json!(*failure);
        }
        Ok(result) => {
            let notes = result.note_lines();
            let blocks: Vec<_> = result.blocks.into_iter().map(block_as_text).collect();
            answer["text"] = blocks.join("\n").into();
            answer["notes"] = notes.into();
        }
        Err(Stop::Failed(failure)) => answer["failure"] = json!(*failure),
        Err(Stop::ProtocolError(error)) => {
            let failure =
                Failure::new(FailureCode::UpstreamError, error.message, "The MCP server itself reports this.");
            answer["failure"] = json!(*failure);
        }
        Err(Stop::AskForServer { .. }) => {
            let message = "The MCP server asks a question, which cannot be answered here.";
            answer["failure"] =
                json!(*Failure::new(FailureCode::UpstreamError, message, "Call the tool from a client."));
        }
        Err(Stop::LacksScope(_)) => return Err(not_allowed(tool, Denial::Scope)),
        Err(_) => {
            return Err(not_allowed(tool, Denial::Hidden));
        }
    }
    Ok(answer)
}

/// Returns the tool that the request's path names, if the caller may see it.
fn requested_tool(request: &ManagementRequest) -> Result<&Tool, Problem> {
    let (_, entry) = visibility::requested_api(request)?;
    let name = request.parameter("tool");
    let tools = visibility::visible_tools(request, entry);
    tools.into_iter().find(|tool| tool.name == name).ok_or_else(|| Problem::no_such("tool", name))
}

fn parse_arguments<'a>(request: &ManagementRequest, trial: &'a Trial) -> Result<Option<Tree<'a>>, Problem> {
    let Some(arguments) = &trial.arguments else { return Ok(None) };
    match Tree::parse(arguments.get(), request.catalog.gateway.limits.nesting) {
        Ok(tree) => Ok(Some(tree)),
        Err(error) => Err(Problem::bad_request(format!("`arguments`: {error}"))),
    }
}

fn not_held(no_room: NoRoom) -> Problem {
    let status = match no_room {
        NoRoom::Now => StatusCode::SERVICE_UNAVAILABLE,
        NoRoom::Ever { .. } => StatusCode::PAYLOAD_TOO_LARGE,
    };
    Problem::new(status, format!("the tool was not tried: {no_room}"))
}

fn not_allowed(tool: &Tool, denial: Denial) -> Problem {
    Problem::forbidden(match denial {
        Denial::Hidden => format!("`{}` is kept for other roles or organisations", tool.name),
        Denial::Scope => format!("`{}` needs the scopes: {}", tool.name, tool.access_rule.scopes.join(" ")),
        Denial::NoToken => format!("`{}` is called as the caller, which needs an OAuth token", tool.name),
    })
}

fn block_as_text(block: Content) -> String {
    match block {
        Content::Json(text) | Content::Text(text) => text,
        Content::Bytes { media_type, bytes } => format!("({} of {media_type})", text::count(bytes.len(), "byte")),
    }
}
