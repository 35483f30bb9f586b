//! Reads the config that `login` works on.

use super::config_files;
use super::error::Error;
use crate::config::{ApiConfig, Source};
use crate::source::Pair;

pub fn read_config(pair: &Pair) -> Result<(Source, ApiConfig, toml::Table), Error> {
    let written = config_files::read_pair_config(pair)?;
    Ok((written.source, written.config, written.table))
}
