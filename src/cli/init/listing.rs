//! Gets the listing of an MCP server, and shows what a config would make of it once it is the reviewed one.

use std::io;
use std::path::Path;
use std::sync::Arc;

use url::Url;

use crate::cli::error::Error;
use crate::cli::output;
use crate::cli::session::Session;
use crate::compile::Job;
use crate::config::Environment;
use crate::diagnostic::Diagnostic;
use crate::review;
use crate::source::{self, Layout, Pair, Replay, Snapshot};
use crate::tool::Selection;

/// What a server has just listed.
pub struct Listing {
    pub title: String,
    /// This is the text of the listing's file.
    pub text: String,
    /// These are the files that the load read, such as guides.
    snapshot: Snapshot,
}

/// Returns the name that the listing of a config has by default.
pub fn file_name_for(config: &Path) -> String {
    format!("{}.mcp.json", Pair::new(Some(config.into()), None, None).name)
}

impl Listing {
    /// Asks the server, and starts it if it is a command. `config` stands for the text of `file`, and has no `spec`.
    /// `previous` is the text of the listing that this one is to replace.
    pub fn fetch(file: &Path, config: &str, previous: Option<&str>, environment: &Environment) -> Result<Self, Error> {
        let pair = Pair::new(Some(file.into()), None, None);
        let config_text = Some(config.to_owned());
        let adjust = |job| Job { config_text: config_text.clone(), starts_commands: true, keeps_files: true, ..job };
        let session = Session::local_with(Layout::Single(pair.clone()), environment.clone(), Selection::All, &adjust)?;
        let loaded = &session.pairs[&pair.name];
        let errors: Vec<_> = loaded.findings.iter().filter(|finding| finding.is_error()).cloned().collect();
        let fetched = match &loaded.copies.listing {
            Some(copy) if errors.is_empty() => &copy.fetched,
            _ => return Err(Error::Findings(errors.into_iter().map(|error| placed_if_saved(error, file)).collect())),
        };
        for gap in &fetched.gaps {
            output::remark(&format!("warning: {}", review::one_line(gap)));
        }
        let text = review::listing_text(&fetched.listing, previous)
            .map_err(|error| Error::Failed(format!("the server's listing cannot be written: {error}")))?;
        let title = loaded.table().map(|table| table.title.clone()).unwrap_or_default();
        Ok(Self { title, text, snapshot: loaded.snapshot(&pair) })
    }

    /// Loads `config` as the text of `file`, with this listing as its spec at `spec`. No server is asked.
    pub fn load_as_reviewed(
        &self,
        file: &Path,
        config: &str,
        spec: &Path,
        environment: &Environment,
        selection: Selection,
    ) -> Result<Session, Error> {
        let pair = Pair::new(Some(file.into()), Some(spec.to_string_lossy().into()), None);
        let address = Url::from_file_path(std::path::absolute(spec)?);
        let address = address.map_err(|()| io::Error::from(io::ErrorKind::InvalidInput))?;
        let mut snapshot = self.snapshot.clone().with_config(&pair, config.into());
        snapshot.files.insert(source::name_at(pair.directory(), &address), self.text.clone().into());
        let snapshot = Arc::new(snapshot);
        let adjust = |job| Job { replay: Replay::Everything(snapshot.clone()), ..job };
        Session::local_with(Layout::Single(pair), environment.clone(), selection, &adjust)
    }
}

/// A line of a draft that was never written would only confuse.
fn placed_if_saved(finding: Diagnostic, file: &Path) -> Diagnostic {
    if file.exists() { finding } else { Diagnostic { place: None, ..finding } }
}
