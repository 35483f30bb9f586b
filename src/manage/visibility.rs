//! Decides which APIs, tools and revisions a caller may see.
//!
//! A past revision and a broken pair have no compiled access rule, and yet an admin of another organisation may read
//! neither. So their `orgs` are read from the text of the config.

use std::fs;

use toml::de::DeTable;

use super::problem::Problem;
use super::request::ManagementRequest;
use crate::catalog::ApiEntry;
use crate::store::revisions::Revision;
use crate::text;
use crate::tool::Tool;

/// Returns whether the caller may see an API.
///
/// An admin sees every API but those that are kept for other organisations. Anyone else sees the APIs in which they
/// may run a tool.
pub fn may_see(request: &ManagementRequest, name: &str, entry: &ApiEntry) -> bool {
    if !request.is_admin() {
        return match &entry.api {
            Some(api) => api.table.tools.iter().any(|tool| request.may_run(tool)),
            None => false,
        };
    }
    if let Some(api) = &entry.api {
        return request.is_admitted_by(&api.table.docs_access_rule.orgs);
    }
    if request.is_exempt_from_orgs() {
        return true;
    }
    // A broken pair stays hidden if it cannot be told whom it is for.
    matches!(broken_pair_admits(request, name), Ok(true))
}

/// Returns the API with this name, if the caller may see it.
pub fn visible_api<'a>(request: &'a ManagementRequest, name: &str) -> Option<&'a ApiEntry> {
    let entry = request.catalog.entries.get(name)?;
    if may_see(request, name, entry) { Some(entry) } else { None }
}

/// Returns the name and the entry of the API that the request's path names, if the caller may see it.
pub fn requested_api(request: &ManagementRequest) -> Result<(&str, &ApiEntry), Problem> {
    let name = request.parameter("name");
    match visible_api(request, name) {
        Some(entry) => Ok((name, entry)),
        None => Err(Problem::no_such("API", name)),
    }
}

/// Returns the tools that the caller may see in an API that is visible to them.
pub fn visible_tools<'a>(request: &ManagementRequest, entry: &'a ApiEntry) -> Vec<&'a Tool> {
    let Some(api) = &entry.api else { return Vec::new() };
    let mut visible = Vec::new();
    for tool in &api.table.tools {
        if request.is_admin() || request.may_run(tool) {
            visible.push(&**tool);
        }
    }
    visible
}

/// Returns the revisions that the caller may read, the latest first. An API's name may have been another
/// organisation's before.
pub fn visible_revisions(request: &ManagementRequest, api: &str) -> Result<Vec<Revision>, Problem> {
    let mut visible = Vec::new();
    for revision in request.store()?.database.revisions(api)? {
        if revision_admits(request, api, &revision)? {
            visible.push(revision);
        }
    }
    Ok(visible)
}

/// Returns whether the `orgs` of a pair that does not load admit the caller. The last good revision must admit them
/// too, because the broken line may be the one that has `orgs`.
fn broken_pair_admits(request: &ManagementRequest, api: &str) -> Result<bool, Problem> {
    if let Some(file) = request.running()?.layout.pair(api).config
        && file.is_file()
        && let Ok(config) = fs::read(file)
        && !request.is_admitted_by(&orgs_in(config))
    {
        return Ok(false);
    }
    let revisions = request.store()?.database.revisions(api)?;
    match revisions.iter().find(|revision| revision.is_current) {
        Some(last_good) => revision_admits(request, api, last_good),
        None => Ok(true),
    }
}

/// Returns whether the `orgs` in the stored config of a revision admit the caller.
fn revision_admits(request: &ManagementRequest, api: &str, revision: &Revision) -> Result<bool, Problem> {
    let pair = request.running()?.layout.pair(api);
    let Some(config_name) = pair.config.as_ref().and_then(|file| file.file_name()) else { return Ok(true) };
    let database = &request.store()?.database;
    for (_, config) in database.revision_files(api, &revision.name, Some(&config_name.to_string_lossy()))? {
        if !request.is_admitted_by(&orgs_in(config.to_vec())) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Reads `orgs` from a config, the rest of which may be broken.
fn orgs_in(config: Vec<u8>) -> Vec<String> {
    let config = text::decode(config).unwrap_or_default();
    let table = DeTable::parse_recoverable(&config).0.into_inner();
    let Some(orgs) = table.get("orgs").and_then(|orgs| orgs.get_ref().as_array()) else { return Vec::new() };
    orgs.iter().filter_map(|org| org.get_ref().as_str()).map(str::to_owned).collect()
}
