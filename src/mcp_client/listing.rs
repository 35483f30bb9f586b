//! Asks a server for all that it lists.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::context::Requester;
use super::error::Error;
use super::open::result_of;
use super::pending::ask;
use super::request::Request;
use super::session::{ListedTools, Session};
use crate::budget::Reservation;
use crate::json::{self, Kind};
use crate::protocol::{codes, jsonrpc};
use crate::{net, spec, text};

/// These bound each list of a server. The largest that are known have a few hundred entries.
const MAX_ENTRIES: usize = 10_000;
const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 16 << 20;
const MAX_LIST_VALUES: usize = 1_000_000;

/// What a server listed at one moment.
#[derive(Clone, PartialEq)]
pub struct FetchedListing {
    /// This is all that can be reviewed, as the JSON of a `spec`.
    pub listing: Bytes,
    /// This is the JSON array of its resources. They come and go as data does, so they are part of no revision.
    pub resources: Bytes,
    /// Each of these says why a list other than that of the tools is missing.
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListingFile<'a> {
    title: &'a str,
    instructions: &'a str,
    features: spec::mcp::Features,
    tools: Vec<Box<RawValue>>,
    prompts: Vec<Box<RawValue>>,
    resource_templates: Vec<Box<RawValue>>,
}

/// One of the lists that a server may have.
#[derive(Clone, Copy)]
struct List {
    method: &'static str,
    member: &'static str,
}

const TOOLS: List = List { method: "tools/list", member: "tools" };
const PROMPTS: List = List { method: "prompts/list", member: "prompts" };
const TEMPLATES: List = List { method: "resources/templates/list", member: "resourceTemplates" };
const RESOURCES: List = List { method: "resources/list", member: "resources" };

pub async fn fetch(session: &Arc<Session>, requester: &Requester) -> Result<FetchedListing, Error> {
    let tool_changes = session.tool_changes.load(Ordering::Relaxed);
    let fetched = fetch_once(session, requester).await?;
    // Some servers add tools just after `initialize`, once they know what the client can do.
    if session.tool_changes.load(Ordering::Relaxed) != tool_changes {
        return fetch_once(session, requester).await;
    }
    Ok(fetched)
}

async fn fetch_once(session: &Arc<Session>, requester: &Requester) -> Result<FetchedListing, Error> {
    let features = spec::mcp::Features {
        prompts: session.has_capability("/prompts"),
        resources: session.has_capability("/resources"),
        subscriptions: session.has_capability("/resources/subscribe"),
        completions: session.has_capability("/completions"),
        logging: session.has_capability("/logging"),
    };
    let mut tools = match fetch_list(session, requester, TOOLS).await {
        Err(Error::Net(net::Error::Broken(_))) if !session.has_capability("/tools") && session.end().is_none() => {
            Vec::new()
        }
        tools => tools?,
    };
    // A server that lists its tools in another order each time has not changed.
    tools.sort_by(|a, b| a.get().cmp(b.get()));
    let mut gaps = Vec::new();
    let prompts = fetch_other_list(session, requester, PROMPTS, features.prompts, &mut gaps).await?;
    let resource_templates = fetch_other_list(session, requester, TEMPLATES, features.resources, &mut gaps).await?;
    let resources = fetch_other_list(session, requester, RESOURCES, features.resources, &mut gaps).await?;

    let said = |key| session.greeting.get().and_then(|greeting| greeting.result[key].as_str()).unwrap_or_default();
    let file = ListingFile {
        title: said("title"),
        instructions: said("instructions"),
        features,
        tools,
        prompts,
        resource_templates,
    };
    Ok(FetchedListing { listing: json::to_string(&file).into(), resources: json::to_string(&resources).into(), gaps })
}

/// A server whose prompts or resources cannot be listed keeps its tools.
async fn fetch_other_list(
    session: &Arc<Session>,
    requester: &Requester,
    list: List,
    is_offered: bool,
    gaps: &mut Vec<String>,
) -> Result<Vec<Box<RawValue>>, Error> {
    if !is_offered {
        return Ok(Vec::new());
    }
    match fetch_list(session, requester, list).await {
        Err(error) if session.end().is_none() && !matches!(error, Error::Net(net::Error::NotSent(_))) => {
            gaps.push(format!("its {} are not served: {error}", list.member));
            Ok(Vec::new())
        }
        entries => entries,
    }
}

async fn fetch_list(session: &Arc<Session>, requester: &Requester, list: List) -> Result<Vec<Box<RawValue>>, Error> {
    let patience = session.server.settings.timeout;
    let fetched = tokio::time::timeout(patience, fetch_pages(session, requester, list)).await;
    fetched.unwrap_or_else(|_| {
        Err(Error::broken(format!("`{}` did not end within {}", list.method, humantime::format_duration(patience))))
    })
}

async fn fetch_pages(session: &Arc<Session>, requester: &Requester, list: List) -> Result<Vec<Box<RawValue>>, Error> {
    let List { method, member } = list;
    let account = session.account(session.charge(requester));
    let mut memory = Reservation::default();
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut values = 0;
    let mut params = String::new();
    for _ in 0..MAX_PAGES {
        let response = ask(session, &Request::own(method, &params), requester).await?;
        if response.outcome().is_err_and(|error| jsonrpc::error_code(error) == Some(codes::METHOD_NOT_FOUND)) {
            return Ok(entries);
        }
        let result = result_of(&response, method)?;
        let Some(page) = result.get(member).filter(|page| page.kind() == Kind::Array || page.is_null()) else {
            return Err(Error::broken(format!("the result of `{method}` has no list of `{member}`")));
        };
        bytes += page.raw().len();
        values += page.size();
        if entries.len() + page.items().count() > MAX_ENTRIES || bytes > MAX_LIST_BYTES || values > MAX_LIST_VALUES {
            let size = text::byte_size(MAX_LIST_BYTES);
            return Err(Error::broken(format!(
                "`{method}` is above the limit of {MAX_ENTRIES} entries, {size} or {MAX_LIST_VALUES} values"
            )));
        }
        account.grow(&mut memory, bytes).map_err(net::Error::NoRoom)?;
        entries.extend(page.items().filter_map(|entry| RawValue::from_string(entry.compact().into()).ok()));
        match result.get_str("nextCursor") {
            Some(cursor) if !cursor.is_empty() => params = format!(r#""cursor":{}"#, json::quote(&cursor)),
            _ => return Ok(entries),
        }
    }
    Err(Error::broken(format!("`{method}` has more than {MAX_PAGES} pages")))
}

/// Returns whether the server, in this very session, lists the tool that has this fingerprint.
///
/// The answer holds for `max_age`, or until the server says that its tools have changed.
pub async fn is_listed(
    session: &Arc<Session>,
    requester: &Requester,
    fingerprint: u128,
    max_age: Duration,
) -> Result<bool, Error> {
    let mut listed = session.listed_tools.lock().await;
    let tool_changes = session.tool_changes.load(Ordering::Relaxed);
    if let Some(listed) = &*listed
        && listed.tool_changes == tool_changes
        && listed.at.elapsed() < max_age
        && listed.fingerprints.contains(&fingerprint)
    {
        return Ok(true);
    }
    // The future is boxed, so that other calls do not hold the room that this one needs.
    let tools = Box::pin(fetch_list(session, requester, TOOLS)).await?;
    let account = session.account(session.charge(requester));
    account.move_to_worker(0).await;
    let values = tools.iter().filter_map(|tool| serde_json::from_str::<Value>(tool.get()).ok());
    let fingerprints: std::collections::HashSet<_> = values.map(spec::mcp::fingerprint).collect();
    let is_listed = fingerprints.contains(&fingerprint);
    if !is_listed {
        session.server.changes.notify_one();
    }
    let memory = account.reserve(fingerprints.capacity() * size_of::<u128>()).map_err(net::Error::NoRoom)?;
    *listed = Some(ListedTools { fingerprints, at: Instant::now(), tool_changes, _memory: memory });
    Ok(is_listed)
}
