//! The operations that create, update and delete pairs.
//!
//! A request never gives a config, only values for a few of its keys. The result is compiled from
//! memory, where a reference can reach no file and no URL, and is checked against the [`restrictions`] before
//! anything is written. Specs get files of their own, so that renaming the config switches the whole pair.

mod changes;
mod editor;
mod files;
mod restrictions;

use serde::Deserialize;

use super::problem::{HandlerResult, Problem};
use super::request::ManagementRequest;
use super::visibility;
use crate::source::Pair;
use changes::Changes;
use editor::Editor;
use files::EditedFiles;

/// The body of a request to create a pair.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Creation {
    name: String,
    base_url: String,
    #[serde(flatten)]
    changes: Changes,
}

/// The body of a request to update a pair.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    /// The revision that the caller believes to be the current one.
    revision: String,
    #[serde(flatten)]
    changes: Changes,
}

pub fn create(request: &ManagementRequest) -> HandlerResult {
    let management = &request.catalog.gateway.management;
    restrictions::check_enabled(management)?;
    let Creation { name, base_url, changes } = request.json()?;
    restrictions::check_name(&name)?;
    let editor = Editor::begin(request, &name)?;
    if is_name_taken(request, &editor.pair)? {
        return Err(Problem::conflict(format!("the name `{name}` is taken")));
    }
    if !changes.has_spec() {
        return Err(Problem::bad_request("give `spec` or `spec_url`"));
    }
    let base_url = restrictions::check_base_url(management, &base_url)?;
    editor.apply(None, EditedFiles::new(&editor.pair, &base_url), &changes)
}

pub fn update(request: &ManagementRequest) -> HandlerResult {
    restrictions::check_enabled(&request.catalog.gateway.management)?;
    let Update { revision, changes } = request.json()?;
    let (name, _) = visibility::requested_api(request)?;
    let editor = Editor::begin(request, name)?;
    let old = editor.read_existing(&revision)?;
    restrictions::check_changes(&old.config, &changes)?;
    let files = EditedFiles::from_existing(&editor.pair, &old.version.snapshot)?;
    editor.apply(Some(&old), files, &changes)
}

pub fn delete(request: &ManagementRequest) -> HandlerResult {
    restrictions::check_enabled(&request.catalog.gateway.management)?;
    let Some(revision) = request.parse_parameter::<String>("revision")? else {
        return Err(Problem::bad_request("give `revision`"));
    };
    let is_dry_run = request.parse_parameter("dry_run")?.unwrap_or(false);
    let (name, _) = visibility::requested_api(request)?;
    let editor = Editor::begin(request, name)?;
    let old = editor.read_existing(&revision)?;
    restrictions::check_deletion(&old.config)?;
    editor.remove(&old, is_dry_run)
}

/// Returns whether a config with the pair's name exists, or the name has revisions of another organisation.
fn is_name_taken(request: &ManagementRequest, pair: &Pair) -> Result<bool, Problem> {
    // That organisation's feedback would come with the name, and new revisions would prune theirs.
    let visible_revisions = visibility::visible_revisions(request, &pair.name)?;
    let all_revisions = request.store()?.database.revisions(&pair.name)?;
    if visible_revisions.len() < all_revisions.len() {
        return Ok(true);
    }
    Ok(pair.config.as_ref().is_some_and(|config| config.symlink_metadata().is_ok()))
}
