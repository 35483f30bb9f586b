//! Creating, updating and deleting pairs.
//!
//! A request never gives a config, only values for a few of its keys. The result is compiled from
//! memory, where a reference can reach no file and no URL, and is checked against [`restrictions`] before
//! anything is written. Specs get files of their own, so that renaming the config switches the whole pair.

mod files;
mod restrictions;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::difference::{self, Difference, Version};
use super::problem::Answer;
use super::request::ManagementRequest;
use super::{Problem, visibility};
use crate::catalog::Catalog;
use crate::compile::{Compiler, Job};
use crate::config::{ApiConfig, Source};
use crate::diagnostic::Diagnostic;
use crate::source::{Layout, Pair, Replay, Snapshot};
use crate::tool::{Selection, ToolTable};
use files::{Changes, EditedFiles};

/// How long an answer waits for the change to be served.
const RELOAD_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Creation {
    name: String,
    base_url: String,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    revision: String,
    #[serde(flatten)]
    changes: Changes,
}

#[derive(Serialize)]
struct Report<'a> {
    written: bool,
    served: bool,
    #[serde(flatten)]
    difference: Difference,
    diagnostics: &'a [Diagnostic],
}

struct Editor<'a> {
    request: &'a ManagementRequest,
    compiler: Arc<Compiler>,
    pair: Pair,
    _turn: parking_lot::MutexGuard<'a, ()>,
}

/// A pair as its files have it now.
struct Existing {
    version: Version,
    config: ApiConfig,
    /// The files that the operator's own spec refers to.
    referred: HashSet<url::Url>,
}

pub fn create(request: &ManagementRequest) -> Answer {
    let Creation { name, base_url, changes } = read(request)?;
    restrictions::check_name(&name)?;
    let editor = Editor::new(request, &name)?;
    // Its feedback would come with the name, and new revisions would prune theirs.
    let was_anothers =
        visibility::revisions_seen(request, &name)?.len() < request.store()?.database.revisions(&name)?.len();
    if was_anothers || editor.pair.config.as_ref().is_some_and(|config| config.symlink_metadata().is_ok()) {
        return Err(Problem::conflict(format!("the name `{name}` is taken")));
    }
    if !changes.has_spec() {
        return Err(Problem::bad_request("give `spec` or `spec_url`"));
    }
    let base_url = restrictions::allowed_url(request, "base_url", &base_url)?;
    if base_url.query().is_some() {
        return Err(Problem::forbidden("`base_url` may not have a query, which could hold a credential"));
    }
    editor.apply(None, EditedFiles::new(&editor.pair, &base_url), &changes)
}

pub fn update(request: &ManagementRequest) -> Answer {
    let Update { revision, changes } = read(request)?;
    let editor = Editor::new(request, request.entry()?.0)?;
    let old = editor.existing(&revision)?;
    restrictions::check_changes(&old.config, &changes)?;
    editor.apply(Some(&old), EditedFiles::of(&editor.pair, &old.version.snapshot)?, &changes)
}

pub fn delete(request: &ManagementRequest) -> Answer {
    restrictions::check_enabled(request)?;
    let revision: String = request.optional("revision")?.ok_or_else(|| Problem::bad_request("give `revision`"))?;
    let is_dry_run = request.optional("dry_run")?.unwrap_or(false);
    let editor = Editor::new(request, request.entry()?.0)?;
    let old = editor.existing(&revision)?;
    restrictions::check_deletion(&old.config)?;
    editor.finish(Some(&old.version), None, &[], is_dry_run, || {
        editor.pair.config.iter().try_for_each(fs::remove_file)?;
        fs::File::open(editor.pair.directory())?.sync_all()
    })
}

fn read<T: serde::de::DeserializeOwned>(request: &ManagementRequest) -> Result<T, Problem> {
    restrictions::check_enabled(request)?;
    request.json()
}

impl<'a> Editor<'a> {
    fn new(request: &'a ManagementRequest, name: &str) -> Result<Self, Problem> {
        let layout = &request.running()?.layout;
        if !matches!(layout, Layout::Directory(_)) {
            return Err(Problem::conflict("APIs can be edited only where the gateway serves a directory"));
        }
        let turn = request.management.editing.lock();
        Ok(Self { request, compiler: request.compiler()?, pair: layout.pair(name), _turn: turn })
    }

    fn job(&self, replay: Replay) -> Job {
        Job { replay, keeps_files: true, ..Job::new(self.pair.clone(), self.request.catalog.gateway.limits) }
    }

    /// The files decide, not the catalog: they may have been edited a moment ago.
    fn existing(&self, revision: &str) -> Result<Existing, Problem> {
        let mut loaded = self.compiler.load(self.job(Replay::Nothing));
        let referred = loaded.referred.drain(..).collect();
        let version = Version::loaded(&self.pair, loaded)
            .ok_or_else(|| Problem::conflict("the API's files are broken; an operator must repair them first"))?;
        if version.revision != revision {
            let now = &version.revision;
            return Err(Problem::conflict(format!("the API's revision is now `{now}`; look at it, then try again")));
        }
        let source = Source::new("", version.snapshot.config(&self.pair).unwrap_or_default());
        let config = source.read(&mut Vec::new()).ok_or_else(|| Problem::internal("cannot read the API's config"))?;
        restrictions::check_pair(&version)?;
        Ok(Existing { version, config, referred })
    }

    fn apply(&self, old: Option<&Existing>, mut draft: EditedFiles<'_>, changes: &Changes) -> Answer {
        draft.change(changes, |url| self.fetch(url))?;
        let mut loaded = self.compiler.load(self.job(Replay::Everything(draft.snapshot().into())));
        let was_referred = |file| !changes.has_spec() && old.is_some_and(|old| old.referred.contains(file));
        if !loaded.referred.iter().all(was_referred) {
            return Err(Problem::forbidden("a spec or an overlay that is given here may not refer to a file or a URL"));
        }
        let findings = std::mem::take(&mut loaded.findings);
        let new = Version::loaded(&self.pair, loaded)
            .ok_or_else(|| Problem::invalid("the API would not load, so nothing was written", findings.clone()))?;
        if !changes.only_disables() {
            let before = old.map(|old| Ok::<_, Problem>((old, self.every_operation(old)?))).transpose()?;
            restrictions::check_tools(
                self.request,
                &self.pair.name,
                before.as_ref().map(|(old, all)| (*old, all)),
                &new,
            )?;
        }
        self.finish(old.map(|old| &old.version), Some(&new), &findings, changes.dry_run, || draft.write())
    }

    fn every_operation(&self, old: &Existing) -> Result<ToolTable, Problem> {
        let job =
            Job { selection: Selection::All, ..self.job(Replay::Everything(old.version.snapshot.clone().into())) };
        difference::table_of(self.compiler.load(job)).ok_or_else(|| Problem::internal("cannot compile the API"))
    }

    /// With no credential, and following no redirect.
    fn fetch(&self, url: &str) -> Result<bytes::Bytes, Problem> {
        let url = restrictions::allowed_url(self.request, "spec_url", url)?;
        let failed = |why: String| Problem::invalid(format!("cannot fetch `spec_url`: {why}"), Vec::new());
        let client = self.compiler.resources.clients.get(crate::net::Trust::default(), false).map_err(failed)?;
        let request = http::Request::get(&url[..url::Position::AfterQuery]).body(bytes::Bytes::new());
        let request = request.map_err(|error| failed(error.to_string()))?;
        let fetching = client.fetch(request, Duration::from_secs(15), self.request.catalog.gateway.limits.spec_bytes);
        match self.compiler.runtime.block_on(fetching).map_err(|error| failed(error.to_string()))? {
            response if response.status() == http::StatusCode::OK => Ok(response.into_body()),
            response => Err(failed(format!("the server answered {}", response.status()))),
        }
    }

    fn finish(
        &self,
        old: Option<&Version>,
        new: Option<&Version>,
        findings: &[Diagnostic],
        is_dry_run: bool,
        write: impl FnOnce() -> io::Result<()>,
    ) -> Answer {
        let (request, api) = (self.request, &self.pair.name);
        let difference = difference::between(old, new, &request.catalog.gateway.limits);
        let mut is_served = false;
        if !is_dry_run {
            let on_disk =
                self.pair.config.as_ref().and_then(|config| fs::read(config).and_then(crate::text::decode).ok());
            if on_disk != old.and_then(|old| old.snapshot.config(&self.pair)) {
                return Err(Problem::conflict("the API's config has just been changed; look at it, then try again"));
            }
            write().map_err(|error| Problem::internal(error.to_string()))?;
            let (caller, from, to) = (&request.caller.id, &difference.from, &difference.to);
            tracing::info!(target: "audit", caller, api, from, to, "API edited");
            is_served = self.wait_until_served(new.map(|new| new.revision.as_str()))?;
            if is_served {
                files::sweep(&self.pair, new.map_or(&Snapshot::default(), |new| &new.snapshot));
            }
        }
        Ok(json!(Report { written: !is_dry_run, served: is_served, difference, diagnostics: findings }))
    }

    fn wait_until_served(&self, revision: Option<&str>) -> Result<bool, Problem> {
        let Some(catalog_handle) = self.request.management.catalog_handle.upgrade() else { return Ok(false) };
        let is_served = |catalog: &Catalog| catalog.api(&self.pair.name).map(|api| api.revision.as_str()) == revision;
        let mut changes = catalog_handle.subscribe();
        drop(self.request.running()?.reload.pull());
        let served = async { while !is_served(&catalog_handle.current()) && changes.changed().await.is_ok() {} };
        Ok(self.compiler.runtime.block_on(async { tokio::time::timeout(RELOAD_PATIENCE, served).await.is_ok() }))
    }
}
