//! The flags that say what to work on, and what every command needs in order to load it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};

use super::error::Error;
use super::output;
use super::progress::Progress;
use crate::catalog::{Catalog, CatalogHandle, Entry, Gateway, Overrides, SharedResources};
use crate::compile::{Compiler, Job, Loaded, Outcome};
use crate::config::{Environment, Source};
use crate::diagnostic::{Code, Diagnostic, Place, Severity, has_errors};
use crate::source::{self, Layout, Pair};
use crate::tool::{Selection, ToolTable};
use crate::{manage, text};

/// What only matters for calling an API, not for describing it.
const OF_CALLING: [Code; 4] = [Code::BaseUrl, Code::CredentialMissing, Code::Unresolved, Code::BadTls];

#[derive(clap::Args)]
pub struct Sources {
    /// A directory of API configs [env: TOOLGATE_DIR]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["config", "spec", "base_url"])]
    dir: Option<PathBuf>,
    /// One API's config [default: the only one in the working directory] [env: TOOLGATE_CONFIG]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A spec, in place of the config's; alone, it gives the API's reads [env: TOOLGATE_SPEC]
    #[arg(long, value_name = "FILE|URL")]
    spec: Option<String>,
    /// The API's address, in place of the config's or the spec's
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    #[command(flatten)]
    pub dotenv: Dotenv,
}

#[derive(clap::Args)]
pub struct Dotenv {
    /// Read variables from a file; real variables win. May be repeated
    #[arg(id = "dotenv", long = "dotenv", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

/// Every pair of a layout, loaded once, as `serve` would load it.
pub struct Session {
    pub layout: Layout,
    /// The defaults, if gateway.toml has errors.
    pub gateway: Arc<Gateway>,
    pub gateway_findings: Vec<Diagnostic>,
    pub pairs: BTreeMap<String, Loaded>,
    pub runtime: Runtime,
    catalog_handle: Arc<CatalogHandle>,
}

impl Dotenv {
    pub fn environment(&self) -> Result<Environment, Error> {
        Environment::with_dotenv(&self.files).map_err(|error| Error::Failed(error.to_string()))
    }
}

impl Sources {
    pub fn environment(&self) -> Result<Environment, Error> {
        self.dotenv.environment()
    }

    /// Flags beat variables, also where they name different kinds of source.
    pub fn layout(&self, environment: &Environment) -> Result<Layout, Error> {
        let has_pair_flag = self.config.is_some() || self.spec.is_some();
        let directory =
            self.dir.clone().or_else(|| environment.get("TOOLGATE_DIR").filter(|_| !has_pair_flag).map(Into::into));
        let config = self.config.clone().or_else(|| environment.get("TOOLGATE_CONFIG").map(Into::into));
        let spec = self.spec.clone().or_else(|| environment.get("TOOLGATE_SPEC"));
        match directory {
            Some(directory) => Ok(Layout::Directory(directory)),
            None => {
                let config = if config.is_none() && spec.is_none() { Some(only_config()?) } else { config };
                Ok(Layout::Single(Pair::new(config, spec, self.base_url.clone())))
            }
        }
    }

    /// For a command that listens nowhere.
    pub fn load(&self, selection: Selection) -> Result<Session, Error> {
        let environment = self.environment()?;
        Session::local(self.layout(&environment)?, environment, selection)
    }
}

impl Session {
    pub fn local(layout: Layout, environment: Environment, selection: Selection) -> Result<Self, Error> {
        Self::open(layout, environment, Overrides { is_stdio: true, ..Overrides::default() }, selection)
    }

    pub fn open(
        layout: Layout,
        environment: Environment,
        overrides: Overrides,
        selection: Selection,
    ) -> Result<Self, Error> {
        let (runtime, catalog_handle, pairs) = (background_runtime()?, Arc::default(), pairs(&layout)?);
        let compiler = compiler(environment, overrides, &catalog_handle, &runtime);
        let (gateway, gateway_findings, _) = compiler.load_gateway(layout.gateway_file().as_deref());
        let (gateway, secrets) = (Arc::new(gateway.unwrap_or_default()), Arc::default());
        let pairs = Progress::map("loading", &Vec::from_iter(pairs), |(name, pair)| {
            let job = Job { selection, secrets: Arc::clone(&secrets), ..Job::new(pair.clone(), gateway.limits) };
            (name.clone(), compiler.load(job))
        });
        Ok(Self { layout, gateway, gateway_findings, pairs: pairs.into_iter().collect(), runtime, catalog_handle })
    }

    /// Each API's tools, for a command that calls none and so needs no address or secret. Warnings are shown.
    pub fn tables(&self) -> Result<BTreeMap<&str, &ToolTable>, Error> {
        let matters = |finding: &&Diagnostic| !OF_CALLING.contains(&finding.code) && finding.severity != Severity::Note;
        let mut tables = BTreeMap::new();
        let mut findings = Vec::new();
        for (name, loaded) in &self.pairs {
            let table = table_of(loaded).inspect(|table| _ = tables.insert(name.as_str(), *table));
            findings.extend(loaded.findings.iter().filter(|finding| table.is_none() || matters(finding)).cloned());
        }
        if has_errors(&findings) {
            return Err(Error::Findings(findings));
        }
        output::findings(&findings);
        Ok(tables)
    }

    /// What would be served, with each pair's findings in its entry. It takes the pairs.
    pub fn catalog(&mut self) -> Arc<Catalog> {
        let entry = |(name, loaded): (String, Loaded)| {
            let api = if let Outcome::Ready(api) = loaded.outcome { Some(api.into()) } else { None };
            (name, Entry { api, findings: loaded.findings.into() })
        };
        let entries = std::mem::take(&mut self.pairs).into_iter().map(entry).collect();
        self.catalog_handle.publish(Catalog::new(self.gateway.clone(), self.gateway_findings.clone().into(), entries));
        self.catalog_handle.current()
    }
}

/// Even if errors keep it from being served.
pub fn table_of(loaded: &Loaded) -> Option<&ToolTable> {
    match &loaded.outcome {
        Outcome::Ready(api) => Some(&api.table),
        Outcome::Described(table) => Some(table),
        _ => None,
    }
}

/// Those of gateway.toml, of each pair, and between them.
pub fn findings_of(catalog: &Catalog) -> impl Iterator<Item = &Diagnostic> {
    let of_pairs = catalog.entries.values().flat_map(|entry| &*entry.findings);
    catalog.gateway_findings.iter().chain(of_pairs).chain(&catalog.warnings)
}

pub fn pairs(layout: &Layout) -> Result<BTreeMap<String, Pair>, Error> {
    layout.pairs().map_err(|error| Error::Findings(vec![source::unreadable_directory(layout, &error)]))
}

/// The working directory may hold a `Cargo.toml` or the like, so only a file with a `spec` counts.
pub fn only_config() -> Result<PathBuf, Error> {
    let has_spec = |file: &PathBuf| {
        let text = Some(file).filter(|file| file.is_file()).and_then(|file| read_text(file).ok());
        text.is_some_and(|text| toml::de::DeTable::parse_recoverable(&text).0.get_ref().contains_key("spec"))
    };
    let pairs = pairs(&Layout::Directory(PathBuf::new()))?.into_values();
    let mut configs: Vec<_> = pairs.filter_map(|pair| pair.config).filter(has_spec).collect();
    match configs.len() {
        1 => Ok(configs.remove(0)),
        0 => Err(Error::Usage("the working directory has no API config; give --dir, --config or --spec".into())),
        many => Err(Error::Usage(format!("the working directory has {many} API configs; give --config or --dir"))),
    }
}

pub fn read_text(file: &Path) -> Result<String, Error> {
    fs::read(file).and_then(text::decode).map_err(|error| {
        let finding = Code::ConfigUnreadable.says(format!("cannot read it: {error}"));
        Error::Findings(vec![finding.at(Place::file(file.display().to_string()))])
    })
}

/// A config as it is written, with its references unresolved.
pub fn read_config<T: serde::de::DeserializeOwned>(file: &Path) -> Result<T, Error> {
    parse_config(&Source::new(file.display().to_string(), read_text(file)?))
}

pub fn parse_config<T: serde::de::DeserializeOwned>(source: &Source) -> Result<T, Error> {
    let mut findings = Vec::new();
    let config = source.read(&mut findings);
    config.filter(|_| !has_errors(&findings)).ok_or(Error::Findings(findings))
}

pub fn compiler(
    environment: Environment,
    overrides: Overrides,
    catalog_handle: &Arc<CatalogHandle>,
    runtime: &Runtime,
) -> Compiler {
    let in_process = (manage::DESCRIPTION, manage::service(catalog_handle));
    Compiler {
        environment,
        overrides,
        resources: SharedResources::default(),
        in_process,
        runtime: runtime.handle().clone(),
    }
}

/// For a command that loads on its own thread: the runtime serves only to fetch.
pub fn background_runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().worker_threads(1).enable_all().build()
}

/// The flag, `TOOLGATE_STATE_DIR`, systemd's, or else a folder in the user's state directory for
/// this config directory, so that two gateways of one user do not share their counters.
pub fn state_directory(given: Option<PathBuf>, environment: &Environment, configs: &Path) -> Option<PathBuf> {
    let of_systemd = || Some(environment.get("STATE_DIRECTORY")?.split(':').next()?.to_owned());
    let of_user = || {
        let configs = std::path::absolute(configs.join(".")).ok()?.components().collect::<PathBuf>();
        let folder = format!("{:016x}", text::short_hash(&[&configs.to_string_lossy()]));
        Some(environment.user_state_directory()?.join(folder))
    };
    given.or_else(|| environment.get("TOOLGATE_STATE_DIR").or_else(of_systemd).map(Into::into)).or_else(of_user)
}
