//! `toolgate approvals` shows, approves and rejects the calls that wait for a second person.

mod admin_api;
mod format;

use serde_json::{Value, json};

use self::admin_api::{AdminApi, AdminFlags};
use super::error::Error;
use super::output;

/// List, approve and reject the calls that wait for a second person
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate approvals list --url http://127.0.0.1:9464\n  \
                  toolgate approvals show tgap_5c0f…\n  toolgate approvals approve tgap_5c0f…\n  \
                  toolgate approvals reject tgap_5c0f… --reason \"Wrong order\"")]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    gateway: AdminFlags,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the requests that wait for you, and your own. This is the default
    List,
    /// Show all that a request would send
    Show { id: String },
    /// Approve a request, so that its call can run once
    Approve { id: String },
    /// Reject a request, or withdraw your own
    Reject {
        id: String,
        /// What the agent is told
        #[arg(long)]
        reason: Option<String>,
    },
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let api = AdminApi::new(&arguments.gateway)?;
    let approval = match arguments.action.as_ref().unwrap_or(&Action::List) {
        Action::List => return list(&api, arguments.json),
        Action::Show { id } => api.get(&path_of(id)?)?,
        Action::Approve { id } => api.post(&format!("{}/approve", path_of(id)?), &json!({}))?,
        Action::Reject { id, reason } => api.post(&format!("{}/reject", path_of(id)?), &json!({"reason": reason}))?,
    };
    Ok(output::summary(arguments.json, &approval, &format::details(&approval))?)
}

fn list(api: &AdminApi, as_json: bool) -> Result<(), Error> {
    let mut approvals: Vec<Value> = Vec::new();
    let mut cursor = 0;
    loop {
        let page = api.get(&format!("/api/approvals?cursor={cursor}"))?;
        let Some(on_page) = page["approvals"].as_array() else {
            return Err(Error::Failed("the answer is no list of approvals; is --url the admin listener?".into()));
        };
        approvals.extend_from_slice(on_page);
        match page["next_cursor"].as_i64() {
            Some(next) if next > cursor => cursor = next,
            _ => break,
        }
    }
    let lines: Vec<_> = approvals.iter().map(format::line).collect();
    let text = if lines.is_empty() { "Nothing waits for you.".into() } else { lines.join("\n") };
    Ok(output::summary(as_json, &json!({"approvals": approvals}), &text)?)
}

fn path_of(id: &str) -> Result<String, Error> {
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(Error::Usage("give the whole id of a request, as `toolgate approvals list` prints it".into()));
    }
    Ok(format!("/api/approvals/{id}"))
}
