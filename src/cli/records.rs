//! Opens the records of a gateway for a command: PostgreSQL if its gateway.toml names that, and else its state file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::output;
use super::sources::Dotenv;
use super::state_directory::state_directory;
use crate::access::TokenHash;
use crate::catalog::store_settings;
use crate::compile::read_gateway_part;
use crate::config::{Environment, GATEWAY_FILE, StoreConfig};
use crate::diagnostic::has_errors;
use crate::store::{Database, OpenError, Revocations, open_records, revoked_keys_in, sql};

// These types have no doc comments, because clap may show those as the help of a command that uses them.
#[derive(clap::Args)]
pub struct RecordsFlags {
    /// The directory of gateway.toml [env: TOOLGATE_DIR] [default: .]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The state directory of the gateway [env: TOOLGATE_STATE_DIR]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(flatten)]
    dotenv: Dotenv,
}

/// Where a gateway's settings and its state are.
pub struct GatewayPlace {
    pub environment: Environment,
    pub gateway_file: Option<PathBuf>,
    pub state_directory: Option<PathBuf>,
}

impl From<sql::Error> for Error {
    fn from(error: sql::Error) -> Self {
        Self::Failed(format!("cannot read the records: {error}"))
    }
}

impl RecordsFlags {
    pub fn place(&self) -> Result<GatewayPlace, Error> {
        let environment = self.dotenv.environment()?;
        let directory = self.dir.clone().or_else(|| environment.get("TOOLGATE_DIR").map(Into::into));
        let directory = directory.unwrap_or_else(|| ".".into());
        if !directory.is_dir() {
            return Err(Error::Failed(format!("{} is not a directory", directory.display())));
        }
        Ok(GatewayPlace::new(environment, &directory, Some(directory.join(GATEWAY_FILE)), self.state_dir.clone()))
    }
}

impl GatewayPlace {
    pub fn new(
        environment: Environment,
        config_directory: &Path,
        gateway_file: Option<PathBuf>,
        state_flag: Option<PathBuf>,
    ) -> Self {
        let state_directory = state_directory(state_flag, &environment, config_directory);
        Self { environment, gateway_file, state_directory }
    }

    pub fn records(&self) -> Result<Database, Error> {
        match self.postgres()? {
            Some(database) => Ok(database),
            None => open_records(self.required_state_directory()?).map_err(Error::failed),
        }
    }

    pub fn required_state_directory(&self) -> Result<&Path, Error> {
        self.state_directory.as_deref().ok_or_else(|| Error::Usage("give --state-dir".into()))
    }

    /// Returns whether gateway.toml has the audit trail on.
    pub fn is_recording(&self) -> bool {
        let (is_on, _) =
            read_gateway_part(self.gateway_file.as_deref(), &self.environment, |config, _| config.audit.is_on());
        is_on.unwrap_or(true)
    }

    /// Connects to PostgreSQL, if gateway.toml names it. Only the settings for that need to be at hand.
    pub fn postgres(&self) -> Result<Option<Database>, Error> {
        let mut is_named = false;
        let (servers, findings) =
            read_gateway_part(self.gateway_file.as_deref(), &self.environment, |config, resolver| {
                is_named = config.store.postgres.is_some();
                store_settings::resolve_servers(&StoreConfig { redis: None, ..config.store.clone() }, resolver)
            });
        let Some(settings) = servers.and_then(|servers| servers.postgres) else {
            if is_named {
                return Err(Error::Findings(findings));
            }
            if has_errors(&findings) {
                output::remark("warning: gateway.toml has errors, so a `store.postgres` in it may have been missed");
            }
            return Ok(None);
        };
        let database = Database::postgres(&settings);
        database.connect().map_err(|cause| Error::failed(OpenError::Postgres(cause)))?;
        Ok(Some(database))
    }

    /// Returns the revocations in `revoked-keys` and in the records, and warns if those cannot be read.
    pub fn revocations(&self) -> Revocations {
        let revocations = self.state_directory.as_deref().map(Revocations::open).unwrap_or_default();
        match self.revocations_in_records() {
            Ok(hashes) => revocations.enforce(&hashes),
            Err(_) => {
                output::remark("warning: a key that is shown as usable may be revoked: the records cannot be read");
            }
        }
        revocations
    }

    fn revocations_in_records(&self) -> Result<HashSet<TokenHash>, Error> {
        match (self.postgres()?, &self.state_directory) {
            (Some(database), _) => Ok(database.revoked_keys()?),
            (None, Some(directory)) => Ok(revoked_keys_in(directory)?),
            (None, None) => Ok(HashSet::new()),
        }
    }
}
