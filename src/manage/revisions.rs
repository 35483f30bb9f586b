//! The operations that show an API's history.

use serde_json::{Value, json};

use super::difference::{self, PairVersion};
use super::problem::{HandlerResult, Problem};
use super::reply::timestamp;
use super::request::ManagementRequest;
use super::visibility;
use crate::store::revisions::Revision;

/// The size of one part of a file's content. With its escapes, such a part still fits into a tool's result.
const PART_BYTES: usize = 14_000;

/// A revision that a request names and its caller may read.
struct FoundRevision<'a> {
    api: &'a str,
    revision: Revision,
    /// The visible revision that was served before it.
    previous: Option<Revision>,
}

/// Returns the revisions that the caller may read, the latest first.
pub fn list(request: &ManagementRequest) -> HandlerResult {
    let (api, _) = visibility::requested_api(request)?;
    let summaries: Vec<_> = visibility::visible_revisions(request, api)?.iter().map(summary).collect();
    Ok(json!({"revisions": summaries}))
}

/// Returns one revision, with the names and sizes of its files.
pub fn retrieve(request: &ManagementRequest) -> HandlerResult {
    let FoundRevision { api, revision, .. } = find_revision(request, request.parameter("revision"))?;
    let files = request.store()?.database.revision_listing(api, &revision.name)?;
    let mut details = summary(&revision);
    details["files"] = files.into_iter().map(|(name, bytes)| json!({"name": name, "bytes": bytes})).collect();
    Ok(details)
}

/// Returns one part of one file of a revision. By default that is the start of its first file.
pub fn content(request: &ManagementRequest) -> HandlerResult {
    let FoundRevision { api, revision, .. } = find_revision(request, request.parameter("revision"))?;
    let database = &request.store()?.database;
    let file = match request.parse_parameter::<String>("file")? {
        Some(file) => file,
        None => {
            let listing = database.revision_listing(api, &revision.name)?;
            listing.into_iter().next().map(|(name, _)| name).unwrap_or_default()
        }
    };
    let Some((_, bytes)) = database.revision_files(api, &revision.name, Some(&file))?.pop() else {
        return Err(Problem::no_such("file", &file));
    };
    let text = difference::readable(&bytes, &request.catalog.gateway.limits);
    let start = text.floor_char_boundary(request.parse_parameter("offset")?.unwrap_or(0));
    let end = text.floor_char_boundary(start + PART_BYTES);
    let next_offset = if end < text.len() { Some(end) } else { None };
    Ok(json!({"file": file, "next_offset": next_offset, "text": text[start..end]}))
}

/// Returns how a revision differs from the one that `from` names, or else from the one before it.
pub fn diff(request: &ManagementRequest) -> HandlerResult {
    let FoundRevision { api, revision, previous } = find_revision(request, request.parameter("revision"))?;
    let base = match request.parse_parameter::<String>("from")? {
        Some(name) => Some(find_revision(request, &name)?.revision),
        None => previous,
    };
    let compiler = request.compiler()?;
    let database = &request.store()?.database;
    let pair = request.running()?.layout.pair(api);
    let limits = request.catalog.gateway.limits;
    let from = match base {
        Some(base) => Some(PairVersion::stored(&compiler, database, &pair, base.name, limits)?),
        None => None,
    };
    let to = PairVersion::stored(&compiler, database, &pair, revision.name, limits)?;
    Ok(json!(difference::between(from.as_ref(), Some(&to), &limits)))
}

/// Describes a revision as a listing shows it.
pub fn summary(revision: &Revision) -> Value {
    json!({
        "revision": revision.name,
        "loaded_at": timestamp(revision.loaded_at),
        "tool_count": revision.tool_count,
        "current": revision.is_current,
    })
}

/// Finds the revision called `name` of the API that the request's path names.
fn find_revision<'a>(request: &'a ManagementRequest, name: &str) -> Result<FoundRevision<'a>, Problem> {
    let (api, _) = visibility::requested_api(request)?;
    let latest_first = visibility::visible_revisions(request, api)?;
    let mut from_there = latest_first.into_iter().skip_while(|revision| revision.name != name);
    let revision = from_there.next().ok_or_else(|| Problem::no_such("revision", name))?;
    Ok(FoundRevision { api, revision, previous: from_there.next() })
}
