//! An API's history.

use serde_json::{Value, json};

use super::difference::{self, Version};
use super::problem::Answer;
use super::request::ManagementRequest;
use super::{Problem, timestamp, visibility};
use crate::store::revisions::Revision;

/// With its escapes, a part still fits into a tool's result.
const PART_BYTES: usize = 14_000;

pub fn list(request: &ManagementRequest) -> Answer {
    let revisions = visibility::revisions_seen(request, request.entry()?.0)?;
    Ok(json!({"revisions": revisions.iter().map(summary).collect::<Value>()}))
}

pub fn retrieve(request: &ManagementRequest) -> Answer {
    let (api, revision, _) = named(request, request.text("revision"))?;
    let files = request.store()?.database.revision_listing(api, &revision.name)?;
    let mut details = summary(&revision);
    details["files"] = files.into_iter().map(|(name, bytes)| json!({"name": name, "bytes": bytes})).collect();
    Ok(details)
}

pub fn content(request: &ManagementRequest) -> Answer {
    let ((api, revision, _), database) = (named(request, request.text("revision"))?, &request.store()?.database);
    let first =
        || database.revision_listing(api, &revision.name).map(|files| files.into_iter().next().unwrap_or_default().0);
    let file = request.optional("file")?.map_or_else(first, Ok)?;
    let found = database.revision_files(api, &revision.name, Some(&file))?.pop();
    let text =
        difference::readable(&found.ok_or_else(|| Problem::no_such("file", &file))?.1, &request.catalog.gateway.limits);
    let start = text.floor_char_boundary(request.optional("offset")?.unwrap_or(0));
    let end = text.floor_char_boundary(start + PART_BYTES);
    Ok(json!({"file": file, "next_offset": (end < text.len()).then_some(end), "text": text[start..end]}))
}

pub fn diff(request: &ManagementRequest) -> Answer {
    let (api, to, before) = named(request, request.text("revision"))?;
    let from = match request.optional::<String>("from")? {
        Some(from) => Some(named(request, &from)?.1),
        None => before,
    };
    let (compiler, database) = (request.compiler()?, &request.store()?.database);
    let (pair, limits) = (request.running()?.layout.pair(api), request.catalog.gateway.limits);
    let version = |revision: Revision| Version::stored(&compiler, database, &pair, revision.name, limits);
    let from = from.map(version).transpose()?;
    Ok(json!(difference::between(from.as_ref(), Some(&version(to)?), &limits)))
}

/// The API's name, the revision, and the one that was served before it.
fn named<'a>(request: &'a ManagementRequest, name: &str) -> Result<(&'a str, Revision, Option<Revision>), Problem> {
    let (api, _) = request.entry()?;
    let mut older = visibility::revisions_seen(request, api)?.into_iter().skip_while(|known| known.name != name);
    Ok((api, older.next().ok_or_else(|| Problem::no_such("revision", name))?, older.next()))
}

pub fn summary(revision: &Revision) -> Value {
    json!({
        "revision": revision.name,
        "loaded_at": timestamp(revision.loaded_at),
        "tool_count": revision.tool_count,
        "current": revision.is_current,
    })
}
