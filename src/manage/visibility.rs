//! Whom a config that is not being served keeps its API for: a past revision's, or a broken pair's.
//!
//! Neither has a compiled permit, and an admin of another organisation may read neither.

use std::fs;

use toml::de::DeTable;

use super::Problem;
use super::request::ManagementRequest;
use crate::store::revisions::Revision;
use crate::text;

/// Those that the caller may read, the latest first. A name may have been another organisation's before.
pub fn revisions_seen(request: &ManagementRequest, api: &str) -> Result<Vec<Revision>, Problem> {
    let mut seen = Vec::new();
    for revision in request.store()?.database.revisions(api)? {
        if admits_to_revision(request, api, &revision)? {
            seen.push(revision);
        }
    }
    Ok(seen)
}

/// The last good revision counts too, because the broken line may be the one that has `orgs`.
pub fn admits_to_broken(request: &ManagementRequest, api: &str) -> Result<bool, Problem> {
    let file = request.running()?.layout.pair(api).config.filter(|file| file.is_file());
    let config = file.and_then(|file| fs::read(file).ok()).unwrap_or_default();
    let last = request.store()?.database.revisions(api)?.into_iter().find(|revision| revision.is_current);
    Ok(request.is_among(&named_in(config)) && last.map_or(Ok(true), |last| admits_to_revision(request, api, &last))?)
}

fn admits_to_revision(request: &ManagementRequest, api: &str, revision: &Revision) -> Result<bool, Problem> {
    let pair = request.running()?.layout.pair(api);
    let Some(name) = pair.config.as_ref().and_then(|file| file.file_name()) else { return Ok(true) };
    let stored = request.store()?.database.revision_files(api, &revision.name, Some(&name.to_string_lossy()))?;
    Ok(stored.iter().all(|(_, config)| request.is_among(&named_in(config.to_vec()))))
}

/// The rest of the config may be broken.
fn named_in(config: Vec<u8>) -> Vec<String> {
    let config = text::decode(config).unwrap_or_default();
    let table = DeTable::parse_recoverable(&config).0.into_inner();
    let orgs = table.get("orgs").and_then(|orgs| orgs.get_ref().as_array());
    orgs.iter().flat_map(|orgs| orgs.iter()).filter_map(|org| Some(org.get_ref().as_str()?.to_owned())).collect()
}
