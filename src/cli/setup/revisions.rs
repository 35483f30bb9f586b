//! `toolgate revisions`.

use crate::cli::Error;

/// List, show, compare and restore the revisions of a pair
#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Result<(), Error> {
    Err(Error::Usage("give a subcommand".into()))
}
