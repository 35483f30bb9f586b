//! `toolgate revisions`.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::error::Error;
use super::output;
use super::sources::{self, Sources};
use crate::catalog::Overrides;
use crate::config::{Environment, Limits};
use crate::history;
use crate::manage::difference::{self, Version};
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
        gateway: Gateway,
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
        gateway: Gateway,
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
        gateway: Gateway,
    },
    /// Write a revision's files back into the config directory
    Restore {
        api: String,
        /// Its name, or the start of it [default: the latest]
        revision: Option<String>,
        #[command(flatten)]
        gateway: Gateway,
    },
}

#[derive(clap::Args)]
struct Gateway {
    #[command(flatten)]
    sources: Sources,
    /// The state directory of the gateway [env: TOOLGATE_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

struct History {
    environment: Environment,
    layout: Layout,
    database: Database,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(format!("cannot read the state file: {error}"))
    }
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

impl Gateway {
    fn history(&self) -> Result<History, Error> {
        let environment = self.sources.environment()?;
        let layout = self.sources.layout(&environment)?;
        let directory = sources::state_directory(self.state_dir.clone(), &environment, layout.directory());
        let directory = directory.ok_or_else(|| Error::Usage("give --state-dir".into()))?;
        let database = Database::open_existing(&directory)
            .map_err(|why| Error::Failed(format!("{why}; give the gateway's --state-dir")))?;
        Ok(History { environment, layout, database })
    }
}

impl History {
    fn list(&self, api: Option<&str>, as_json: bool) -> Result<(), Error> {
        let apis = api.map_or_else(|| self.database.revised_apis(), |api| Ok(vec![api.to_owned()]))?;
        let width = apis.iter().map(String::len).max().unwrap_or_default().max("API".len());
        let mut lines = vec![format!("{:width$}  {:12}  {:20}  TOOLS", "API", "REVISION", "LOADED")];
        let mut entries = Vec::<Value>::new();
        for api in &apis {
            for revision in self.revisions(api)? {
                let Revision { name, tool_count, .. } = &revision;
                let at = humantime::format_rfc3339_seconds(revision.loaded_at);
                let mark = if revision.is_current { "  current" } else { "" };
                lines.push(format!("{api:width$}  {name}  {at}  {tool_count:5}{mark}"));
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
        let found = file.map_or_else(|| files.values().next(), |file| files.get(file));
        let bytes = found.ok_or_else(|| Error::Failed(format!("revision {revision} has only these files: {names}")))?;
        eprintln!("revision {revision} of {api}: {names}");
        let text = difference::readable(bytes, &Limits::default());
        Ok(output::data(text.strip_suffix('\n').unwrap_or(&text).as_bytes())?)
    }

    fn diff(self, api: &str, from: Option<&str>, to: Option<&str>, as_json: bool) -> Result<(), Error> {
        let before_latest = self.revisions(api)?.into_iter().nth(1).map(|revision| revision.name);
        let from = from.map(|from| self.find(api, Some(from))).transpose()?.or(before_latest);
        let (to, pair, limits) = (self.find(api, to)?, self.layout.pair(api), Limits::default());
        let runtime = sources::background_runtime()?;
        let compiler = sources::compiler(self.environment, Overrides::default(), &Arc::default(), &runtime);
        let version = |revision| Version::stored(&compiler, &self.database, &pair, revision, limits);
        let from = from.map(version).transpose()?;
        let difference = difference::between(from.as_ref(), Some(&version(to)?), &limits);
        let text = if as_json { format!("{:#}", json!(difference)) } else { difference.to_string() };
        Ok(output::data(text.trim_end().as_bytes())?)
    }

    fn restore(&self, api: &str, revision: Option<&str>) -> Result<(), Error> {
        let (revision, pair) = (self.find(api, revision)?, self.layout.pair(api));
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

    fn revisions(&self, api: &str) -> Result<Vec<Revision>, Error> {
        let revisions = self.database.revisions(api)?;
        if revisions.is_empty() { Err(Error::Failed(format!("`{api}` has no revisions"))) } else { Ok(revisions) }
    }

    /// The whole name of the revision that starts with `start`, or else of the latest.
    fn find(&self, api: &str, start: Option<&str>) -> Result<String, Error> {
        let names = self.revisions(api)?.into_iter().map(|revision| revision.name);
        let mut result_rules = names.filter(|name| start.is_none_or(|start| name.starts_with(start)));
        match (result_rules.next(), result_rules.next(), start) {
            (Some(name), None, _) | (Some(name), _, None) => Ok(name),
            (Some(_), _, Some(start)) => Err(Error::Failed(format!("several revisions start with `{start}`"))),
            (None, ..) => Err(Error::Failed(format!("`{api}` has no revision `{}`", start.unwrap_or_default()))),
        }
    }
}

/// What it replaces may never have loaded, and so be in no revision. That is kept in a hidden file.
fn restore_file(pair: &Pair, name: &str, bytes: &[u8]) -> Result<(), Error> {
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
    let kept = path.with_file_name(format!(".{}.replaced", path.file_name().unwrap_or_default().display()));
    let note = current.map(|_| fs::copy(&path, &kept).map(|_| format!(" (the old one is {})", kept.display())));
    let note = note.transpose().map_err(|error| Error::Failed(format!("cannot write {}: {error}", kept.display())))?;
    source::write_atomically(&path, bytes)?;
    eprintln!("wrote {}{}", path.display(), note.unwrap_or_default());
    Ok(())
}
