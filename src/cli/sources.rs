//! The flags that say what to work on, and what every command needs in order to load it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};

use super::Error;
use crate::catalog::{Hub, Overrides, Shelves};
use crate::config::Environment;
use crate::manage;
use crate::reload::{Layout, Pair, Workshop};

#[derive(clap::Args)]
pub struct Sources {
    /// A directory of API configs [env: TOOLGATE_DIR]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["config", "spec", "base_url"])]
    dir: Option<PathBuf>,
    /// One API's config [env: TOOLGATE_CONFIG]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A spec, in place of the config's; alone, it gives the API's reads [env: TOOLGATE_SPEC]
    #[arg(long, value_name = "FILE|URL")]
    spec: Option<String>,
    /// The API's address, in place of the config's or the spec's
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Read variables from a file; real variables win. May be repeated
    #[arg(long, value_name = "FILE")]
    dotenv: Vec<PathBuf>,
}

impl Sources {
    pub fn environment(&self) -> Result<Environment, Error> {
        Environment::with_dotenv(&self.dotenv).map_err(Error::Failed)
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
            None if config.is_none() && spec.is_none() => Err(Error::Usage("give --dir, --config or --spec".into())),
            None => Ok(Layout::Single(Pair::new(config, spec, self.base_url.clone()))),
        }
    }
}

pub fn workshop(environment: Environment, overrides: Overrides, hub: &Arc<Hub>, runtime: &Runtime) -> Workshop {
    let in_process = (manage::DESCRIPTION, manage::service(hub));
    Workshop { environment, overrides, shelves: Shelves::default(), in_process, runtime: runtime.handle().clone() }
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
        Some(
            user_state_directory(environment)?
                .join(format!("{:016x}", crate::text::short_hash(&[&configs.to_string_lossy()]))),
        )
    };
    given.or_else(|| environment.get("TOOLGATE_STATE_DIR").or_else(of_systemd).map(Into::into)).or_else(of_user)
}

pub fn user_state_directory(environment: &Environment) -> Option<PathBuf> {
    let home = environment
        .get("XDG_STATE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    Some(home.join("toolgate"))
}
