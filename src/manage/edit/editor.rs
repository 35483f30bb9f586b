//! The steps of an edit, which reads the pair, compiles and checks the change, writes it, and waits until it is served.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use bytes::Bytes;
use http::StatusCode;
use parking_lot::MutexGuard;
use serde::Serialize;
use serde_json::json;
use url::{Position, Url};

use super::changes::Changes;
use super::files::{self, EditedFiles};
use super::restrictions::{self, ToolsBefore, Violation};
use crate::compile::{Compiler, Job};
use crate::config::{ApiConfig, Source};
use crate::diagnostic::{Code, Diagnostic};
use crate::manage::change_record::Change;
use crate::manage::difference::{self, Difference, PairVersion};
use crate::manage::problem::{HandlerResult, Problem};
use crate::manage::request::ManagementRequest;
use crate::source::{Layout, Pair, Replay, Snapshot};
use crate::tool::Selection;
use crate::{history, text};

/// How long an answer waits for the change to be served.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(15);

/// Edits one pair. No other edit runs while it exists.
pub struct Editor<'a> {
    pub pair: Pair,
    request: &'a ManagementRequest,
    compiler: Arc<Compiler>,
    _edit_lock: MutexGuard<'a, ()>,
}

/// A pair as its files have it now.
pub struct ExistingPair {
    pub version: PairVersion,
    pub config: ApiConfig,
    /// The files that the operator's own spec refers to.
    referred: HashSet<Url>,
}

/// An edit that has passed every check. A side is `None` where the pair does not exist.
struct CheckedEdit<'a> {
    old: Option<&'a PairVersion>,
    new: Option<&'a PairVersion>,
    findings: &'a [Diagnostic],
    is_dry_run: bool,
}

/// The body of the answer to an edit.
#[derive(Serialize)]
struct EditResult<'a> {
    written: bool,
    served: bool,
    #[serde(flatten)]
    difference: Difference,
    diagnostics: &'a [Diagnostic],
}

impl<'a> Editor<'a> {
    /// Waits until no other edit is running, and begins one of the API called `name`.
    pub fn begin(request: &'a ManagementRequest, name: &str) -> Result<Self, Problem> {
        let layout = &request.running()?.layout;
        if !matches!(layout, Layout::Directory(_)) {
            return Err(Problem::conflict("APIs can be edited only where the gateway serves a directory"));
        }
        let edit_lock = request.state.edit_lock.lock();
        Ok(Self { pair: layout.pair(name), request, compiler: request.compiler()?, _edit_lock: edit_lock })
    }

    /// Reads the pair, which must be at `revision`. The files decide that and not the catalog, because they may have
    /// been edited a moment ago.
    pub fn read_existing(&self, revision: &str) -> Result<ExistingPair, Problem> {
        let mut loaded = self.compiler.load(self.job(self.served_listing()?));
        let referred = loaded.referred.drain(..).collect();
        let Some(version) = PairVersion::loaded(&self.pair, loaded) else {
            return Err(Problem::conflict("the API's files are broken; an operator must repair them first"));
        };
        if version.revision != revision {
            let now = &version.revision;
            return Err(Problem::conflict(format!("the API's revision is now `{now}`; look at it, then try again")));
        }
        let source = Source::new("", version.snapshot.config(&self.pair).unwrap_or_default());
        let config = source.read(&mut Vec::new()).ok_or_else(|| Problem::internal("cannot read the API's config"))?;
        if version.is_built_in {
            return Err(Violation::BuiltInApi.into());
        }
        Ok(ExistingPair { version, config, referred })
    }

    /// Applies `changes` to `files`, checks the result, and writes it. `old` is `None` for a new pair.
    pub fn apply(&self, old: Option<&ExistingPair>, mut files: EditedFiles<'_>, changes: &Changes) -> HandlerResult {
        self.change_files(&mut files, changes)?;
        let mut loaded = self.compiler.load(self.job(Replay::Everything(files.snapshot().into())));
        for address in &loaded.referred {
            if !may_refer_to(address, old, changes) {
                return Err(Violation::ExternalReference.into());
            }
        }
        let findings = std::mem::take(&mut loaded.findings);
        let Some(new) = PairVersion::loaded(&self.pair, loaded) else {
            return Err(Problem::invalid("the API would not load, so nothing was written", findings));
        };
        if findings.iter().any(|finding| is_about_unknown_tool(finding, changes)) {
            return Err(Problem::invalid("the API has no such tool, so nothing was written", findings));
        }
        if !changes.only_disables() {
            self.check_tools(old, &new)?;
        }
        let old = old.map(|old| &old.version);
        let edit = CheckedEdit { old, new: Some(&new), findings: &findings, is_dry_run: changes.dry_run };
        self.commit(&edit, || files.write())
    }

    /// Removes the pair.
    pub fn remove(&self, old: &ExistingPair, is_dry_run: bool) -> HandlerResult {
        let edit = CheckedEdit { old: Some(&old.version), new: None, findings: &[], is_dry_run };
        self.commit(&edit, || files::remove_config(&self.pair))
    }

    /// An MCP server's listing is a part of its revision. The one that is served stands in, so that no server is asked.
    fn served_listing(&self) -> Result<Replay, Problem> {
        match self.request.catalog.api(&self.pair.name) {
            Some(api) if api.mcp_server.is_some() => {
                let stored = history::stored_snapshot(&self.request.store()?.database, &api.name, &api.revision)?;
                Ok(Replay::RemoteFiles(stored.into()))
            }
            _ => Ok(Replay::Nothing),
        }
    }

    fn job(&self, replay: Replay) -> Job {
        Job { replay, keeps_files: true, ..Job::new(self.pair.clone(), self.request.catalog.gateway.limits) }
    }

    fn change_files(&self, files: &mut EditedFiles<'_>, changes: &Changes) -> Result<(), Problem> {
        match (&changes.spec, &changes.spec_url) {
            (Some(_), Some(_)) => return Err(Problem::bad_request("give `spec` or `spec_url`, not both")),
            (Some(spec), None) => files.set_spec(spec.clone().into()),
            (None, Some(url)) => files.set_spec(self.fetch_spec(url)?),
            (None, None) => {}
        }
        if let Some(overlays) = &changes.overlays {
            files.set_overlays(overlays)?;
        }
        for (tool, is_enabled) in &changes.tools {
            files.set_enabled(tool, *is_enabled)?;
        }
        Ok(())
    }

    /// Fetches a spec with no credential, and follows no redirect.
    fn fetch_spec(&self, url: &str) -> Result<Bytes, Problem> {
        let gateway = &self.request.catalog.gateway;
        let Some(url) = restrictions::allowed_url(&gateway.management, url) else {
            return Err(Violation::UrlNotAllowed { key: "spec_url" }.into());
        };
        let client = self.compiler.resources.clients.standard();
        let request = http::Request::get(&url[..Position::AfterQuery]).body(Bytes::new()).map_err(cannot_fetch)?;
        let fetching = client.fetch(request, FETCH_TIMEOUT, gateway.limits.spec_bytes);
        let response = self.compiler.runtime.block_on(fetching).map_err(cannot_fetch)?;
        if response.status() != StatusCode::OK {
            return Err(cannot_fetch(format!("the server answered {}", response.status())));
        }
        Ok(response.into_body())
    }

    /// Checks the tools of `new` against every operation that the pair had before, enabled or not.
    fn check_tools(&self, old: Option<&ExistingPair>, new: &PairVersion) -> Result<(), Problem> {
        let catalog = &self.request.catalog;
        let Some(old) = old else {
            return Ok(restrictions::check_tools(catalog, &self.pair.name, &ToolsBefore::default(), new)?);
        };
        let replay = Replay::Everything(old.version.snapshot.clone().into());
        let job = Job { selection: Selection::All, ..self.job(replay) };
        let Some(all_operations) = difference::table_of(self.compiler.load(job)) else {
            return Err(Problem::internal("cannot compile the API"));
        };
        let before = ToolsBefore::new(&old.config, &old.version, &all_operations);
        Ok(restrictions::check_tools(catalog, &self.pair.name, &before, new)?)
    }

    /// Runs `write` unless the edit is a dry run, and returns what the edit changes.
    fn commit(&self, edit: &CheckedEdit<'_>, write: impl FnOnce() -> io::Result<()>) -> HandlerResult {
        let difference = difference::between(edit.old, edit.new, &self.request.catalog.gateway.limits);
        if edit.is_dry_run {
            return Ok(json!(EditResult { written: false, served: false, difference, diagnostics: edit.findings }));
        }
        let expected_config = edit.old.and_then(|old| old.snapshot.config(&self.pair));
        if self.config_on_disk() != expected_config {
            return Err(Problem::conflict("the API's config has just been changed; look at it, then try again"));
        }
        if self.request.store()?.trail.is_full() {
            return Err(Problem::unavailable("the audit trail cannot be stored just now, so nothing was written"));
        }
        write().map_err(|error| Problem::internal(error.to_string()))?;
        self.request.record_change(&Change { api: Some(&self.pair.name), revision: difference.to.as_deref() });
        tracing::info!(
            target: "audit",
            caller = self.request.caller.id,
            api = self.pair.name,
            from = difference.from,
            to = difference.to,
            "API edited"
        );
        let served = self.wait_until_served(difference.to.as_deref())?;
        if served {
            files::remove_unused(&self.pair, edit.new.map_or(&Snapshot::default(), |new| &new.snapshot));
        }
        Ok(json!(EditResult { written: true, served, difference, diagnostics: edit.findings }))
    }

    fn config_on_disk(&self) -> Option<String> {
        fs::read(self.pair.config.as_ref()?).and_then(text::decode).ok()
    }

    /// Asks for a reload, and returns whether `revision` is served in time. `None` waits for the API to be gone.
    fn wait_until_served(&self, revision: Option<&str>) -> Result<bool, Problem> {
        let Some(catalog_handle) = self.request.state.catalog_handle.upgrade() else { return Ok(false) };
        let mut swaps = catalog_handle.subscribe();
        drop(self.request.running()?.reload.reload_now());
        let until_served = async {
            loop {
                let is_served = catalog_handle.current().api(&self.pair.name).map(|api| &*api.revision) == revision;
                if is_served || swaps.changed().await.is_err() {
                    break;
                }
            }
        };
        Ok(self.compiler.runtime.block_on(async { tokio::time::timeout(RELOAD_TIMEOUT, until_served).await.is_ok() }))
    }
}

/// Returns whether the edited pair may refer to `address`, which only the operator's own spec may go on doing.
fn may_refer_to(address: &Url, old: Option<&ExistingPair>, changes: &Changes) -> bool {
    match old {
        Some(old) => !changes.has_spec() && old.referred.contains(address),
        None => false,
    }
}

/// An MCP server without a `spec` loads with a name that matches no tool, and the edit would then change nothing.
fn is_about_unknown_tool(finding: &Diagnostic, changes: &Changes) -> bool {
    match &finding.key[..] {
        [table, name] if table == "tools" => finding.code == Code::RuleUnmatched && changes.tools.contains_key(name),
        _ => false,
    }
}

fn cannot_fetch(cause: impl Display) -> Problem {
    Problem::invalid(format!("cannot fetch `spec_url`: {cause}"), Vec::new())
}
