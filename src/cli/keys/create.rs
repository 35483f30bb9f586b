//! `toolgate keys create`.

use std::path::Path;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;
use toml_edit::{Array, Table, value};

use super::{Id, blocks};
use crate::access::{self, KEY_PREFIX};
use crate::cli::error::Error;
use crate::cli::output;
use crate::cli::rewrite::rewrite;
use crate::config::Moment;
use crate::text;

/// The last second that RFC 3339 can write.
const END_OF_9999: std::time::Duration = std::time::Duration::from_secs(253_402_300_799);

/// Make a key, print it once, and add its hash to gateway.toml
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  toolgate keys create ci --dir config --scope orders:read,orders:write --expires 90d"
)]
pub struct Arguments {
    #[command(flatten)]
    id: Id,
    /// A scope, such as orders:read. May be repeated, or separated by commas
    #[arg(long = "scope", visible_alias = "scopes", value_name = "SCOPE", value_delimiter = ',', value_parser = word)]
    scopes: Vec<String>,
    /// The organisation that the key acts for
    #[arg(long)]
    org: Option<String>,
    /// A role. May be repeated, or separated by commas
    #[arg(long = "role", alias = "roles", value_name = "ROLE", value_delimiter = ',')]
    roles: Vec<String>,
    /// The subject who answers for the key, and may revoke it
    #[arg(long)]
    owner: Option<String>,
    /// A date (2030-01-31), a time (2030-01-31T12:00:00Z) or a duration (90d)
    #[arg(long, value_name = "WHEN", value_parser = expiry)]
    expires: Option<toml_edit::Datetime>,
}

pub fn run(arguments: &Arguments, file: &Path, as_json: bool) -> Result<(), Error> {
    let mut random = [0; 32];
    aws_lc_rs::rand::fill(&mut random).map_err(|_| Error::Failed("the system gives no random numbers".into()))?;
    let key = format!("{KEY_PREFIX}{}", URL_SAFE_NO_PAD.encode(random));
    let sha256 = text::hex(&access::hash(&key));
    let id = match arguments.id.given() {
        Some(id) => word(id).map_err(|why| Error::Usage(format!("the id {why}")))?,
        None => format!("key-{}", &sha256[..8]),
    };

    let mut was_open = false;
    rewrite(file, |text| {
        let access = blocks::read(file, text)?.access;
        if access.keys.iter().flatten().any(|known| known.id == id) {
            return Err(Error::Failed(format!("{} already has a key `{id}`; choose another id", file.display())));
        }
        was_open = access.keys.is_none() && access.issuers.is_empty();
        let text = blocks::add(text, block(&id, &sha256, arguments))?;
        blocks::read(file, &text).map(|_| text)
    })?;

    eprintln!("Added `{id}` to {}. The key is shown only this once.", file.display());
    if was_open {
        eprintln!("The gateway was open, and now asks every caller for a key.");
    }
    if arguments.scopes.is_empty() {
        eprintln!("warning: the key has no scopes; most tools need `<api>:read` or `<api>:write`");
    }
    let Arguments { scopes, org, roles, owner, expires, .. } = arguments;
    let whole = json!({
        "id": id, "key": key, "sha256": sha256, "scopes": scopes, "org": org, "roles": roles, "owner": owner,
        "expires": expires.map(|expires| expires.to_string()),
    });
    Ok(output::data(if as_json { whole.to_string() } else { key }.as_bytes())?)
}

fn block(id: &str, sha256: &str, arguments: &Arguments) -> Table {
    let entries = [
        ("id", Some(value(id))),
        ("sha256", Some(value(sha256))),
        ("scopes", Some(value(Array::from_iter(&arguments.scopes)))),
        ("org", arguments.org.as_ref().map(value)),
        ("roles", (!arguments.roles.is_empty()).then(|| value(Array::from_iter(&arguments.roles)))),
        ("owner", arguments.owner.as_ref().map(value)),
        ("expires", arguments.expires.map(value)),
    ];
    entries.into_iter().filter_map(|(key, item)| Some((key, item?))).collect()
}

fn word(text: &str) -> Result<String, &'static str> {
    let text = text.trim();
    let is_word = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || c.is_control());
    is_word.then(|| text.to_owned()).ok_or("must be one word, with no spaces")
}

fn expiry(text: &str) -> Result<toml_edit::Datetime, &'static str> {
    let now = SystemTime::now();
    let after = || now.checked_add(humantime::parse_duration(text).ok()?);
    let end = text.parse::<Moment>().ok().map(|moment| moment.0).or_else(after);
    match end.filter(|end| *end < SystemTime::UNIX_EPOCH + END_OF_9999) {
        Some(end) if end <= now => Err("that is not in the future"),
        end => end
            .and_then(|end| humantime::format_rfc3339_seconds(end).to_string().parse().ok())
            .ok_or("expected a date such as 2030-01-31, or a duration such as 90d"),
    }
}
