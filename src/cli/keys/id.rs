//! The id of a key, which is given either as an argument or with `--id`.

#[derive(clap::Args)]
pub struct Id {
    /// The key's name in gateway.toml and in audit lines
    #[arg(value_name = "ID")]
    positional: Option<String>,
    /// The same, as a flag
    #[arg(long, conflicts_with = "positional")]
    id: Option<String>,
}

impl Id {
    /// Returns the id, in whichever way it was given.
    pub fn given(&self) -> Option<&str> {
        self.positional.as_deref().or(self.id.as_deref())
    }
}
