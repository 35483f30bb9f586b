//! `toolgate audit` searches, exports and follows the audit trail. Whoever can open the store sees all of it.

mod format;

use std::io::{self, ErrorKind};
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::error::Error;
use super::output;
use super::records::RecordsFlags;
use crate::store::audit::{Cursor, Filter, Follower, Kind, Page, Scope, parse_time};
use crate::store::{Database, sql};
use format::{Format, Printer};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);
/// Without `--since`, following begins with this many of the latest records.
const RECORDS_BEFORE_FOLLOWING: usize = 10;

/// Search, export or follow the audit trail
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate audit --dir config --since 1d --tool delete_repo\n  \
                  toolgate audit --dir config --caller ann@example.com --csv > ann.csv\n  \
                  toolgate audit --dir config --follow")]
pub struct Arguments {
    #[command(flatten)]
    gateway: RecordsFlags,
    /// From this time on: a time ago such as 1d, a date, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<SystemTime>,
    /// Before this time
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<SystemTime>,
    /// A caller's id, such as key:ci, or an email address
    #[arg(long)]
    caller: Option<String>,
    /// An API's name
    #[arg(long)]
    api: Option<String>,
    /// A tool's name, without its API's prefix
    #[arg(long)]
    tool: Option<String>,
    /// An outcome, such as ok or upstream_error
    #[arg(long)]
    outcome: Option<String>,
    /// call, change, refusal or gap
    #[arg(long)]
    kind: Option<Kind>,
    /// Print at most this many [default: 100; all for --jsonl and --csv]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Go on after the page that gave this as `next`
    #[arg(long, value_name = "NEXT")]
    cursor: Option<Cursor>,
    /// Keep printing records as they are stored, the oldest first
    #[arg(short, long, conflicts_with_all = ["until", "cursor"])]
    follow: bool,
    /// Print a page as JSON, as GET /api/audit does; with --follow, as --jsonl
    #[arg(long, group = "format")]
    json: bool,
    /// Export JSON Lines
    #[arg(long, group = "format")]
    jsonl: bool,
    /// Export CSV
    #[arg(long, group = "format")]
    csv: bool,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    arguments.filter().checked().map_err(|error| Error::Usage(error.to_string()))?;
    let place = arguments.gateway.place()?;
    let database = place.records()?;
    let is_recording = place.is_recording();
    if !is_recording {
        output::remark("note: `audit.keep` is \"0s\", so no new records are stored");
    }
    let outcome = if arguments.follow {
        follow(&database, arguments)
    } else if arguments.json {
        print_page(&database, arguments, is_recording)
    } else {
        export(&database, arguments)
    };
    match outcome {
        Ok(()) => Ok(()),
        // A reader that has seen enough, such as `head`, is no failure.
        Err(Stopped::Output(error)) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(Stopped::Output(error)) => Err(error.into()),
        Err(Stopped::Database(error)) => Err(error.into()),
    }
}

/// Why printing ended early.
#[derive(Debug, thiserror::Error)]
enum Stopped {
    #[error(transparent)]
    Output(#[from] io::Error),
    #[error(transparent)]
    Database(#[from] sql::Error),
}

impl Arguments {
    fn filter(&self) -> Filter {
        Filter {
            since: self.since,
            until: self.until,
            caller: self.caller.clone(),
            api: self.api.clone(),
            tool: self.tool.clone(),
            outcome: self.outcome.as_ref().map(|outcome| outcome.to_ascii_lowercase()),
            kind: self.kind,
        }
    }

    fn format(&self) -> Format {
        if self.csv {
            Format::Csv
        } else if self.json || self.jsonl {
            Format::JsonLines
        } else {
            Format::Text
        }
    }

    fn limit_or(&self, usual: usize) -> usize {
        self.limit.map_or(usual, |limit| limit as usize)
    }
}

fn print_page(database: &Database, arguments: &Arguments, is_recording: bool) -> Result<(), Stopped> {
    let size = arguments.limit_or(Page::DEFAULT_SIZE);
    let page = database.audit_page(&arguments.filter(), &[Scope::All], arguments.cursor, size)?;
    Ok(output::json(&json!({"calls": page.calls, "next": page.next, "hidden": null, "recording": is_recording}))?)
}

/// Prints records with the newest first, and holds only one page of them at a time.
fn export(database: &Database, arguments: &Arguments) -> Result<(), Stopped> {
    let format = arguments.format();
    let filter = arguments.filter();
    let mut printer = Printer::new(format)?;
    let mut left = arguments.limit_or(if format == Format::Text { Page::DEFAULT_SIZE } else { usize::MAX });
    let mut cursor = arguments.cursor;
    loop {
        let page = database.audit_page(&filter, &[Scope::All], cursor, left.min(Page::MAX_SIZE))?;
        printer.print(&page.calls)?;
        if page.calls.is_empty() && format == Format::Text {
            remark_on_no_match(&filter);
        }
        left -= page.calls.len();
        let Some(next) = page.next else { return Ok(()) };
        if left == 0 {
            output::remark(&format!("There are more. Raise --limit, or go on with --cursor {next}"));
            return Ok(());
        }
        cursor = Some(next);
    }
}

fn remark_on_no_match(filter: &Filter) {
    output::remark("No record matches.");
    if filter.tool.is_some() {
        output::remark("note: --tool takes a tool's own name, such as delete_repo, with no API before it");
    }
    if filter.caller.is_some() {
        output::remark("note: --caller takes a whole id, such as key:ci, or an email address");
    }
}

/// Prints records until the process is stopped. A write is printed once it has ended.
fn follow(database: &Database, arguments: &Arguments) -> Result<(), Stopped> {
    let filter = arguments.filter();
    let mut printer = Printer::new(arguments.format())?;
    let mut follower = Follower::new(database, filter.clone())?;
    if filter.since.is_none() {
        let size = arguments.limit_or(RECORDS_BEFORE_FOLLOWING);
        let mut latest = database.audit_page(&filter, &[Scope::All], None, size)?.calls;
        latest.retain(|stored| stored.id <= follower.position && !stored.record.is_unfinished());
        latest.reverse();
        printer.print(&latest)?;
    }
    let mut is_failing = false;
    loop {
        match follower.next(database) {
            Ok(Some(mut records)) => {
                is_failing = false;
                records.retain(|stored| !stored.record.is_unfinished());
                printer.print(&records)?;
                continue;
            }
            Ok(None) => is_failing = false,
            Err(error) => {
                if !std::mem::replace(&mut is_failing, true) {
                    output::remark(&format!("warning: {error}; following goes on when that is over"));
                }
                _ = database.connect();
            }
        }
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}
