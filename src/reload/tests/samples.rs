//! The APIs, revisions and load results that the tests hand to the state machine.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::runtime::{Builder, Runtime};
use url::Url;

use crate::backend::ManagementService;
use crate::catalog::{Api, Overrides, SharedResources};
use crate::compile::{CompileOutcome, Compiler, Job, ManagementApi};
use crate::config::{Environment, Limits};
use crate::diagnostic::Code;
use crate::reload::after_publish::AfterPublish;
use crate::reload::event::{LoadOutcome, LoadResult};
use crate::source::{Copies, Pair, Replay, Snapshot};
use crate::store::Database;
use crate::store::revisions::{PackedRevision, Revision};

/// The content of a pair's files. It becomes the name of the API's revision.
pub type Version = u32;

/// Files of this version do not compile.
pub const BROKEN: Version = 0;
/// The interval at which the sample of a remote spec is refreshed.
pub const REFRESH: Duration = Duration::from_secs(60);

const CONFIG: &str = "spec = 'spec.json'\nbase_url = 'http://127.0.0.1:1'\nexpose = 'read'\n";
const SPEC: &str = r#"{"openapi": "3.0.3", "info": {"title": "t", "version": "1"},
    "paths": {"/a": {"get": {"operationId": "get_a", "responses": {"200": {"description": "ok"}}}}}}"#;

thread_local! {
    static RUNTIME: Runtime = Builder::new_current_thread().build().unwrap();
    static COMPILER: Compiler = compiler();
    static APIS: RefCell<HashMap<(String, Version), Arc<Api>>> = RefCell::default();
    static DATABASE: Database = Database::in_memory();
}

pub fn compiler() -> Compiler {
    let service = ManagementService::new(tower::service_fn(|_| std::future::pending()));
    Compiler {
        environment: Environment::default(),
        overrides: Overrides::default(),
        resources: SharedResources::default(),
        management: ManagementApi { description: "", needs_admin: |_| false, service },
        runtime: RUNTIME.with(|runtime| runtime.handle().clone()),
    }
}

pub fn pair(name: &str) -> Pair {
    Pair::new(Some(format!("{name}.toml").into()), None, None)
}

/// Returns the API of this name and version, which is compiled only once.
pub fn api(name: &str, version: Version) -> Arc<Api> {
    APIS.with_borrow_mut(|apis| apis.entry((name.into(), version)).or_insert_with(|| compile(name, version)).clone())
}

fn compile(name: &str, version: Version) -> Arc<Api> {
    let files = [(format!("{name}.toml"), CONFIG.into()), ("spec.json".into(), SPEC.into())].into();
    let job = Job { replay: Replay::Everything(Snapshot { files }.into()), ..Job::new(pair(name), Limits::default()) };
    let loaded = COMPILER.with(|compiler| compiler.load(job));
    let CompileOutcome::Ready(mut api) = loaded.outcome else { panic!("{:?}", loaded.findings) };
    api.revision = version.to_string();
    api.into()
}

pub fn revision(api: &Api) -> PackedRevision {
    let revision = Revision {
        name: api.revision.clone(),
        source_hash: api.source_hash,
        tool_count: 1,
        loaded_at: SystemTime::UNIX_EPOCH,
        is_current: true,
    };
    DATABASE.with(|database| database.pack_revision(&api.name, revision, Vec::new()))
}

/// Returns the result of loading a small pair from the disk.
pub fn small(name: &str, version: Version) -> LoadResult {
    if version == BROKEN {
        return LoadResult { findings: vec![Code::NotASpec.says("it is broken")], ..LoadResult::default() };
    }
    let api = api(name, version);
    LoadResult { revision: Some(revision(&api)), outcome: LoadOutcome::Ready(api), ..LoadResult::default() }
}

/// Returns the result of loading a pair that is indexed and packed only once it is served.
pub fn large(name: &str, version: Version) -> LoadResult {
    let api = api(name, version);
    let after_publish = Some(AfterPublish { api: api.clone(), revision: None });
    LoadResult { outcome: LoadOutcome::Ready(api), after_publish, ..LoadResult::default() }
}

/// Returns the result of loading a pair whose spec comes from a URL.
pub fn remote(name: &str, version: Version) -> LoadResult {
    let mut copies = Copies::default();
    copies.insert(&Url::parse("http://127.0.0.1:1/spec.json").unwrap(), SPEC.into(), false);
    LoadResult { copies, refresh_every: Some(REFRESH), ..small(name, version) }
}

/// Returns the result of a load whose spec's server is down.
pub fn outage() -> LoadResult {
    let findings = vec![Code::SpecUnreachable.says("the server is down")];
    LoadResult { findings, refresh_every: Some(REFRESH), ..LoadResult::default() }
}
