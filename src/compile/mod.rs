//! The one compile: a pair's files to an [`Api`], and gateway.toml to a [`Gateway`].
//!
//! Start-up, reload and every command come through here. It blocks, so it runs off the serving threads.

mod built_in;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use url::Url;

use crate::backend::{self, Connection, DescribeInputs, Described, MANAGEMENT_SPEC, ManagementService};
use crate::catalog::{Api, Gateway, Overrides, SharedResources};
use crate::config::{
    self, ApiConfig, ApiSettings, BaseUrls, Environment, Expose, Files, GatewayConfig, Limits, Resolver, Setting,
    Source,
};
use crate::diagnostic::{Code, Diagnostic, Place, has_errors};
use crate::source::{Copies, Inputs, Pair, Remote, Replay, SecretFiles, Snapshot, SpecFiles, as_url, guides};
use crate::spec::{self, Description};
use crate::text;
use crate::tool::{Reporter, Selection, ToolTable};
use crate::upstream::{AuthContext, CircuitBreaker, Credential, Upstream};

/// What loading needs beside the files, and what outlasts any one load.
pub struct Compiler {
    pub environment: Environment,
    pub overrides: Overrides,
    pub resources: SharedResources,
    /// The description of `builtin:management`, and the service behind it.
    pub in_process: (&'static str, ManagementService),
    pub runtime: Handle,
}

#[derive(Clone)]
pub struct Job {
    pub pair: Pair,
    pub limits: Limits,
    pub selection: Selection,
    pub secrets: Arc<SecretFiles>,
    /// The spec's remote files, as the previous load had them.
    pub copies: Copies,
    pub refresh: Refresh,
    /// Whether [`Loaded::files`] is filled.
    pub keeps_files: bool,
    pub replay: Replay,
}

/// Whether remote files are asked for again.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    No,
    Yes,
    /// And compile only if one has changed.
    IfChanged,
}

#[derive(Default)]
pub struct Loaded {
    pub outcome: Outcome,
    pub findings: Vec<Diagnostic>,
    pub inputs: Inputs,
    pub copies: Copies,
    /// Set if the spec comes from a URL.
    pub refresh_every: Option<Duration>,
    /// Files that the spec refers to and that could not be used, and why.
    pub unreadable: Vec<(Url, String)>,
    /// The spec, and then every other file that went into it and the guides.
    pub files: Vec<spec::File>,
    /// Each file that the spec refers to.
    pub referred: Vec<Url>,
    /// The config file, as it was read.
    pub config: Option<Bytes>,
}

#[derive(Default)]
pub enum Outcome {
    #[default]
    Failed,
    /// The tools are known, but errors keep them from being served.
    Described(ToolTable),
    Ready(Box<Api>),
    Unchanged,
}

impl Loaded {
    /// Returns the tools, even if errors keep them from being served.
    pub fn table(&self) -> Option<&ToolTable> {
        match &self.outcome {
            Outcome::Ready(api) => Some(&api.table),
            Outcome::Described(table) => Some(table),
            Outcome::Failed | Outcome::Unchanged => None,
        }
    }

    /// Returns the files that were read, if the job had `keeps_files`.
    pub fn snapshot(&self, pair: &Pair) -> Snapshot {
        Snapshot::of(pair, self.config.clone(), &self.files, &self.copies)
    }
}

impl Job {
    pub fn new(pair: Pair, limits: Limits) -> Self {
        Self {
            pair,
            limits,
            selection: Selection::Enabled,
            secrets: Arc::default(),
            copies: Copies::default(),
            refresh: Refresh::No,
            keeps_files: false,
            replay: Replay::Nothing,
        }
    }
}

impl Compiler {
    /// A file that is not there gives the defaults.
    pub fn load_gateway(&self, file: Option<&Path>) -> (Option<Gateway>, Vec<Diagnostic>, Inputs) {
        let (mut findings, mut inputs) = (Vec::new(), Inputs::default());
        let source = match file.map(|file| (file, read_source(file, inputs.read(file)))) {
            Some((_, Ok(source))) => source,
            // A dangling link is a file that someone meant to be there.
            Some((file, Err(error))) if error.kind() != io::ErrorKind::NotFound || file.is_symlink() => {
                return (None, vec![unreadable(file, &error)], inputs);
            }
            _ => Source::default(),
        };
        let gateway = source.read::<GatewayConfig>(&mut findings).and_then(|config| {
            let directory = file.and_then(Path::parent).unwrap_or(Path::new(""));
            let mut resolver = Resolver {
                source: &source,
                directory,
                environment: &self.environment,
                files: &mut inputs,
                findings: &mut findings,
            };
            Gateway::resolve(&config, &self.overrides, &self.resources, &mut resolver)
        });
        (gateway, findings, inputs)
    }

    pub fn load(&self, job: Job) -> Loaded {
        let mut loaded = Loaded::default();
        loaded.outcome = self.try_load(job, &mut loaded).unwrap_or(Outcome::Failed);
        loaded.findings.sort_by_cached_key(|finding| {
            (finding.severity, finding.place.as_ref().map(|place| (place.file.clone(), place.line)))
        });
        loaded
    }

    fn try_load(&self, job: Job, loaded: &mut Loaded) -> Option<Outcome> {
        let Job { pair, limits, selection, secrets, copies, refresh, keeps_files, replay } = job;
        loaded.copies = copies.clone();
        let (findings, inputs) = (&mut loaded.findings, &mut loaded.inputs);
        let read = |file: &PathBuf| match replay.of_local_files() {
            Some(snapshot) => snapshot.file(pair.directory(), file),
            None => inputs.read(file),
        };
        let bytes = pair.config.as_ref().map(read);
        loaded.config = bytes.as_ref().and_then(|bytes| bytes.as_ref().ok().cloned());
        let (source, mut config) = read_config(&pair, bytes, findings)?;
        let config_hash = loaded.config.as_ref().map(|bytes| Sha256::digest(bytes).into()).unwrap_or_default();

        let mut resolver = Resolver {
            source: &source,
            directory: pair.directory(),
            environment: &self.environment,
            files: inputs,
            findings,
        };
        let base_urls = BaseUrls::resolve(&config, &mut resolver);
        let settings = ApiSettings::resolve(&config, &mut resolver);
        let base_url = base_urls.api_text.as_ref().map(|url| url.expose().to_owned());
        let clients = &self.resources.clients;
        // After a mistake in `tls`, the standard client lets the rest of the pair be checked.
        let client = clients.for_api(&config, base_url.as_deref(), &mut resolver).unwrap_or_else(|| clients.standard());
        let context = AuthContext {
            api: &pair.name,
            base_url: base_url.as_deref(),
            client: &client,
            caches: &self.resources.tokens,
        };
        let credential = Credential::resolve(&config, settings.as_ref(), &context, &mut resolver);
        let (address, directory) = spec_address(&pair, &config, &mut resolver)?;
        let is_in_process = address == MANAGEMENT_SPEC;
        if is_in_process {
            built_in::complete(&mut config);
        }
        loaded.refresh_every =
            config.guides.iter().chain([&address]).find_map(|source| as_url(source)).map(|_| config.refresh);

        let credential_at = base_url.as_deref().and_then(as_url).map(|url| (&credential, url.origin()));
        let (runtime, max_bytes) = (&self.runtime, limits.spec_bytes);
        let mut remote = Remote {
            runtime,
            client: client.clone(),
            credential: credential_at,
            max_bytes,
            known: copies,
            used: Copies::default(),
        };
        if refresh != Refresh::No && !remote.refresh() && refresh == Refresh::IfChanged {
            loaded.copies = remote.known;
            return Some(Outcome::Unchanged);
        }
        let mut files = SpecFiles::new(inputs, remote, pair.directory(), &secrets, config_hash);
        (files.kept, files.replay) = (keeps_files.then(Vec::new), replay);
        let root = if is_in_process {
            Ok(self.in_process_spec())
        } else {
            files.root(&address, &directory, base_url.as_deref())
        };
        let description = root.and_then(|root| read_spec(root, &config, pair.directory(), &mut files, findings));
        let guides = guides::read(&config.guides, pair.directory(), &mut files, |finding| {
            findings.push(source.locate(finding, &["guides"]))
        });
        (loaded.files, loaded.referred) = (files.kept.unwrap_or_default(), files.referred);
        let source_hash = files.revision.finalize().into();
        if !files.remote.used.is_empty() {
            loaded.copies = files.remote.used;
        }
        let mut description = description.map_err(|finding| findings.push(source.locate(finding, &["spec"]))).ok()?;
        loaded.unreadable = std::mem::take(&mut description.unreadable);

        let management = if is_in_process { Some(self.in_process.1.clone()) } else { None };
        let describe_inputs =
            DescribeInputs { api: &pair.name, config: &config, base_urls: &base_urls, selection, management };
        let Described { table, plans } =
            backend::describe(description, describe_inputs, &mut Reporter { source: &source, findings });
        let settings = match settings {
            Some(settings) if !has_errors(findings) => settings,
            _ => return Some(Outcome::Described(table)),
        };
        let breaker = self.resources.breaker.get_or((pair.name.clone(), base_url), || CircuitBreaker::new(&pair.name));
        let upstream = Arc::new(Upstream::new(&pair.name, credential, settings.timeout, breaker));
        let Some(backends) = plans.connect(Connection { settings: &settings, upstream, client }) else {
            return Some(Outcome::Described(table));
        };
        Some(Outcome::Ready(Api::new(pair.name, table, guides, backends, source_hash).into()))
    }

    fn in_process_spec(&self) -> spec::File {
        let address = Url::parse(MANAGEMENT_SPEC).expect("the URL is a constant");
        spec::File { address, name: MANAGEMENT_SPEC.into(), bytes: Bytes::from_static(self.in_process.0.as_bytes()) }
    }
}

fn read_source(file: &Path, bytes: io::Result<Bytes>) -> io::Result<Source> {
    Ok(Source::new(file.display().to_string(), text::decode(bytes?.into())?))
}

fn unreadable(file: &Path, error: &io::Error) -> Diagnostic {
    Code::ConfigUnreadable.says(format!("cannot read it: {error}")).at(Place::file(file.display().to_string()))
}

fn read_config(
    pair: &Pair,
    bytes: Option<io::Result<Bytes>>,
    findings: &mut Vec<Diagnostic>,
) -> Option<(Source, ApiConfig)> {
    let (source, mut config) = match pair.config.as_ref().zip(bytes) {
        Some((file, bytes)) => {
            let source = read_source(file, bytes).map_err(|error| findings.push(unreadable(file, &error))).ok()?;
            findings
                .extend(config::check_api_name(&pair.name).err().map(|finding| finding.at(Place::file(source.name()))));
            let config = source.read(findings)?;
            (source, config)
        }
        None => (Source::default(), ApiConfig { expose: Expose::Read, ..ApiConfig::default() }),
    };
    config.base_url = pair.base_url.clone().map(Setting::Literal).or(config.base_url);
    Some((source, config))
}

/// Where the spec is, and the directory that a relative path starts from.
fn spec_address(pair: &Pair, config: &ApiConfig, resolver: &mut Resolver<'_>) -> Option<(String, PathBuf)> {
    match (&pair.spec, &config.spec) {
        (Some(address), _) => Some((address.clone(), PathBuf::new())),
        (None, Some(address)) => Some((resolver.value(address, &["spec"])?, pair.directory().into())),
        (None, None) => {
            resolver.report(
                Code::BadValue.says("`spec` is missing").remedy("add `spec = \"<path or URL>\"` at the top"),
                &[],
            );
            None
        }
    }
}

fn read_spec(
    root: spec::File,
    config: &ApiConfig,
    directory: &Path,
    files: &mut SpecFiles<'_>,
    findings: &mut Vec<Diagnostic>,
) -> Result<Description, Diagnostic> {
    let mut read =
        |paths: &[PathBuf]| paths.iter().map(|path| files.file(&directory.join(path))).collect::<Result<Vec<_>, _>>();
    let additions =
        spec::Additions { overlays: read(&config.overlays)?, operations: read(&config.graphql.operations)? };
    let endpoint = files.remote.used.is_endpoint(&root.address).then(|| root.address.to_string());
    let options = spec::Options { max_bytes: files.remote.max_bytes, server_variables: &config.server_variables };
    let description = spec::read(root, additions, files, &options, findings)?;
    Ok(Description { server: endpoint.or(description.server), ..description })
}
