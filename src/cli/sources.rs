//! The flags that say which configs and specs a command works on.
//!
//! The types have no doc comments, because clap may show those as the help of a command that uses them.

use std::path::PathBuf;

use super::config_files;
use super::error::Error;
use super::session::Session;
use crate::config::Environment;
use crate::source::{Layout, Pair};
use crate::tool::Selection;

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

impl Dotenv {
    /// Returns the process's variables, over those of the files.
    pub fn environment(&self) -> Result<Environment, Error> {
        Environment::with_dotenv(&self.files).map_err(Error::failed)
    }
}

impl Sources {
    /// Returns the process's variables, over those of the `--dotenv` files.
    pub fn environment(&self) -> Result<Environment, Error> {
        self.dotenv.environment()
    }

    /// Returns where the configs are. Flags beat variables, also where they name different kinds of source.
    pub fn layout(&self, environment: &Environment) -> Result<Layout, Error> {
        if let Some(directory) = &self.dir {
            return Ok(Layout::Directory(directory.clone()));
        }
        let has_pair_flag = self.config.is_some() || self.spec.is_some();
        if !has_pair_flag && let Some(directory) = environment.get("TOOLGATE_DIR") {
            return Ok(Layout::Directory(directory.into()));
        }
        let mut config = self.config.clone().or_else(|| environment.get("TOOLGATE_CONFIG").map(Into::into));
        let spec = self.spec.clone().or_else(|| environment.get("TOOLGATE_SPEC"));
        if config.is_none() && spec.is_none() {
            config = Some(config_files::only_config()?);
        }
        Ok(Layout::Single(Pair::new(config, spec, self.base_url.clone())))
    }

    /// Loads every pair, for a command that listens nowhere.
    pub fn load(&self, selection: Selection) -> Result<Session, Error> {
        let environment = self.environment()?;
        Session::local(self.layout(&environment)?, environment, selection)
    }
}
