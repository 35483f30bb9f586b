//! `toolgate revisions` lists, shows, compares and restores the revisions in a gateway's records.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use super::error::Error;
use super::records::GatewayPlace;
use super::sources::Sources;
use super::{output, session};
use crate::catalog::Overrides;
use crate::config::{Environment, Limits};
use crate::history;
use crate::manage::difference::{self, PairVersion};
use crate::manage::revision_summary;
use crate::source::{self, Layout, Pair};
use crate::store::Database;
use crate::store::revisions::Revision;

/// List, show, compare and restore the revisions of a pair
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  toolgate revisions list --dir config\n  toolgate revisions diff orders --dir config\n  toolgate revisions restore orders 3fa9c1 --dir config"
)]
pub struct Arguments {
    #[command(subcommand)]
    action: Box<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the revisions of one API or of all, the latest first
    List {
        api: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        gateway: GatewayFlags,
    },
    /// Print a revision's config, or another of its files
    Show {
        api: String,
        /// Its name, or the start of it [default: the latest]
        revision: Option<String>,
        /// The file to print, as a diff names it
        #[arg(long)]
        file: Option<String>,
        #[command(flatten)]
        gateway: GatewayFlags,
    },
    /// Show what changed between two revisions, in tools and in files
    Diff {
        api: String,
        /// [default: the one before the latest]
        from: Option<String>,
        /// [default: the latest]
        to: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        gateway: GatewayFlags,
    },
    /// Write a revision's files back into the config directory
    Restore {
        api: String,
        /// Its name, or the start of it [default: the latest]
        revision: Option<String>,
        #[command(flatten)]
        gateway: GatewayFlags,
    },
}

#[derive(clap::Args)]
struct GatewayFlags {
    #[command(flatten)]
    sources: Sources,
    /// The state directory of the gateway [env: TOOLGATE_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

/// The stored revisions of one gateway, and where its configs are.
struct History {
    environment: Environment,
    layout: Layout,
    database: Database,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    match &*arguments.action {
        Action::List { api, json, gateway } => gateway.history()?.list(api.as_deref(), *json),
        Action::Show { api, revision, file, gateway } => {
            gateway.history()?.show(api, revision.as_deref(), file.as_deref())
        }
        Action::Diff { api, from, to, json, gateway } => {
            gateway.history()?.diff(api, from.as_deref(), to.as_deref(), *json)
        }
        Action::Restore { api, revision, gateway } => gateway.history()?.restore(api, revision.as_deref()),
    }
}

impl GatewayFlags {
    /// Opens the records of the gateway that the flags name.
    fn history(&self) -> Result<History, Error> {
        let environment = self.sources.environment()?;
        let layout = self.sources.layout(&environment)?;
        let place = GatewayPlace::new(environment, layout.directory(), layout.gateway_file(), self.state_dir.clone());
        let database = place.records()?;
        Ok(History { environment: place.environment, layout, database })
    }
}

impl History {
    fn list(&self, api: Option<&str>, as_json: bool) -> Result<(), Error> {
        let apis = match api {
            Some(api) => vec![api.to_owned()],
            None => self.database.apis_with_revisions()?,
        };
        let width = apis.iter().map(String::len).max().unwrap_or_default().max("API".len());
        let mut lines = vec![format!("{:width$}  {:12}  {:20}  TOOLS", "API", "REVISION", "LOADED")];
        let mut entries = Vec::new();
        for api in &apis {
            for revision in self.revisions(api)? {
                let Revision { name, tool_count, .. } = &revision;
                let loaded_at = humantime::format_rfc3339_seconds(revision.loaded_at);
                let mark = if revision.is_current { "  current" } else { "" };
                lines.push(format!("{api:width$}  {name}  {loaded_at}  {tool_count:5}{mark}"));
                let mut entry = revision_summary(&revision);
                entry["api"] = api.as_str().into();
                entries.push(entry);
            }
        }
        let text = if as_json { format!("{:#}", json!({"revisions": entries})) } else { lines.join("\n") };
        Ok(output::data(text.as_bytes())?)
    }

    fn show(&self, api: &str, revision: Option<&str>, file: Option<&str>) -> Result<(), Error> {
        let revision = self.find(api, revision)?;
        let files = history::stored_snapshot(&self.database, api, &revision)?.files;
        let names = files.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        let found = match file {
            Some(file) => files.get(file),
            // The config comes first.
            None => files.values().next(),
        };
        let bytes = found.ok_or_else(|| Error::Failed(format!("revision {revision} has only these files: {names}")))?;
        eprintln!("revision {revision} of {api}: {names}");
        let text = difference::readable(bytes, &Limits::default());
        Ok(output::data(text.strip_suffix('\n').unwrap_or(&text).as_bytes())?)
    }

    fn diff(self, api: &str, from: Option<&str>, to: Option<&str>, as_json: bool) -> Result<(), Error> {
        let from = match from {
            Some(from) => Some(self.find(api, Some(from))?),
            // The first revision has none before it, and is compared with nothing.
            None => self.revisions(api)?.into_iter().nth(1).map(|revision| revision.name),
        };
        let to = self.find(api, to)?;
        let pair = self.layout.pair(api);
        let limits = Limits::default();
        let runtime = session::background_runtime()?;
        let compiler = session::standalone_compiler(self.environment, Overrides::default(), &runtime);
        let version = |revision| PairVersion::stored(&compiler, &self.database, &pair, revision, limits);
        let from = from.map(version).transpose()?;
        let difference = difference::between(from.as_ref(), Some(&version(to)?), &limits);
        let text = if as_json { format!("{:#}", json!(difference)) } else { difference.to_string() };
        Ok(output::data(text.trim_end().as_bytes())?)
    }

    fn restore(&self, api: &str, revision: Option<&str>) -> Result<(), Error> {
        let revision = self.find(api, revision)?;
        let pair = self.layout.pair(api);
        let snapshot = history::stored_snapshot(&self.database, api, &revision)?.filled_in(&pair).map_err(|why| {
            Error::Failed(format!("{why}; put it back, or start from what `toolgate revisions show` prints"))
        })?;
        // The config goes last, so that it never names a file that is not there yet.
        for (name, bytes) in snapshot.files.iter().rev() {
            restore_file(&pair, name, bytes)?;
        }
        eprintln!("restored revision {revision} of {api}; a running gateway loads it by itself");
        Ok(())
    }

    /// Returns the revisions of an API with the latest first, and fails if there are none.
    fn revisions(&self, api: &str) -> Result<Vec<Revision>, Error> {
        let revisions = self.database.revisions(api)?;
        if revisions.is_empty() {
            return Err(Error::Failed(format!("`{api}` has no revisions")));
        }
        Ok(revisions)
    }

    /// Returns the whole name of the revision that starts with `prefix`, or else that of the latest.
    fn find(&self, api: &str, prefix: Option<&str>) -> Result<String, Error> {
        let mut revisions = self.revisions(api)?;
        if let Some(prefix) = prefix {
            revisions.retain(|revision| revision.name.starts_with(prefix));
            match revisions.len() {
                0 => return Err(Error::Failed(format!("`{api}` has no revision `{prefix}`"))),
                1 => {}
                _ => return Err(Error::Failed(format!("several revisions start with `{prefix}`"))),
            }
        }
        Ok(revisions.remove(0).name)
    }
}

/// Writes one file of a revision. The file that it replaces is kept under a hidden name, since it may never have
/// loaded, and so be in no revision.
fn restore_file(pair: &Pair, name: &str, bytes: &[u8]) -> Result<(), Error> {
    // What an MCP server listed is the server's to say.
    if name == source::LIVE_LISTING {
        eprintln!("note: the server's own listing is not restored, so without a `spec` what it lists now is served");
        return Ok(());
    }
    let Some(path) = source::path_below(pair.directory(), name) else {
        if fs::read(name).ok().is_none_or(|current| current != bytes) {
            eprintln!("warning: {name} is not in the config directory, and is left as it is");
        }
        return Ok(());
    };
    let current = fs::read(&path).ok();
    if current.as_deref() == Some(bytes) {
        return Ok(());
    }
    let mut note = String::new();
    if current.is_some() {
        let backup = path.with_file_name(format!(".{}.replaced", path.file_name().unwrap_or_default().display()));
        fs::copy(&path, &backup)
            .map_err(|error| Error::Failed(format!("cannot write {}: {error}", backup.display())))?;
        note = format!(" (the old one is {})", backup.display());
    }
    source::write_atomically(&path, bytes)?;
    eprintln!("wrote {}{note}", path.display());
    Ok(())
}
