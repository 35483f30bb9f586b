//! `toolgate keys revoke` marks a key in gateway.toml as revoked.

use std::path::Path;

use serde_json::json;

use super::blocks;
use super::id::Id;
use crate::cli::error::Error;
use crate::cli::output;
use crate::cli::rewrite::rewrite;

pub fn run(id: &Id, file: &Path, as_json: bool) -> Result<(), Error> {
    let id = id.given().ok_or_else(|| Error::Usage("give the id of the key to revoke".into()))?;
    let mut has_mistakes = false;
    let has_changed = rewrite(file, |text| {
        let revoked = blocks::revoke(file, text, id)?;
        has_mistakes = blocks::read(file, &revoked).is_err();
        Ok::<_, Error>(revoked)
    })?;
    let verb = if has_changed { "is" } else { "was already" };
    eprintln!("The key `{id}` {verb} revoked in {}.", file.display());
    if has_mistakes {
        eprintln!(
            "warning: the file has mistakes, which `toolgate validate` shows; a running gateway refuses the key all the same"
        );
    }
    if as_json {
        output::data(json!({"id": id, "revoked": true}).to_string().as_bytes())?;
    }
    Ok(())
}
