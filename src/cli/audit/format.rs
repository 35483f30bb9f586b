//! Prints audit records for a person, a program or a spreadsheet. What callers chose stays text in each.

use std::borrow::Cow;
use std::io::{self, BufWriter, StdoutLock, Write};

use strum::IntoEnumIterator;

use crate::store::audit::{Field, StoredRecord};
use crate::text::printable;

/// A spreadsheet takes a cell that begins with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    JsonLines,
    Csv,
}

/// Writes records to stdout.
pub struct Printer {
    format: Format,
    out: BufWriter<StdoutLock<'static>>,
}

impl Printer {
    /// Makes a printer, and prints the heading if the format has one.
    pub fn new(format: Format) -> io::Result<Self> {
        let mut printer = Self { format, out: BufWriter::with_capacity(1 << 16, io::stdout().lock()) };
        if format == Format::Csv {
            let mut heading = vec!["id", "timestamp"];
            heading.extend(Field::iter().map(Field::name));
            heading.extend(["upstream_status", "duration_ms"]);
            writeln!(printer.out, "{}", heading.join(","))?;
            printer.out.flush()?;
        }
        Ok(printer)
    }

    pub fn print(&mut self, records: &[StoredRecord]) -> io::Result<()> {
        match self.format {
            Format::Text => {
                for stored in records {
                    writeln!(self.out, "{}", text_line(stored))?;
                }
            }
            Format::JsonLines => {
                for stored in records {
                    serde_json::to_writer(&mut self.out, stored)?;
                    writeln!(self.out)?;
                }
            }
            Format::Csv => self.out.write_all(&csv_rows(records)?)?,
        }
        self.out.flush()
    }
}

fn text_line(stored: &StoredRecord) -> String {
    let field = |field| stored.record.get(field).map(printable);
    let time = humantime::format_rfc3339_seconds(stored.record.time());
    let mut who = field(Field::Caller).unwrap_or_default().into_owned();
    if let Some(person) = field(Field::Email).or_else(|| field(Field::Name)).or_else(|| field(Field::Owner)) {
        who = format!("{who} ({person})");
    }
    let what: Vec<_> = [Field::Api, Field::Tool].into_iter().filter_map(field).collect();
    let mut parts = vec![time.to_string().into(), who.into()];
    if !what.is_empty() {
        parts.push(what.join("/").into());
    }
    parts.extend([Field::Route, Field::Arguments, Field::Outcome, Field::Cause].into_iter().filter_map(field));
    if let Some(approvers) = field(Field::ApprovedBy) {
        parts.push(format!("approved by {approvers}").into());
    }
    parts.join("  ")
}

fn csv_rows(records: &[StoredRecord]) -> io::Result<Vec<u8>> {
    // Every text is quoted, so that a spreadsheet which splits at another sign finds no new cell in it.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for stored in records {
        let record = &stored.record;
        writer.write_field(stored.id.to_string())?;
        writer.write_field(stored.timestamp())?;
        for field in Field::iter() {
            writer.write_field(as_cell(record.get(field).unwrap_or_default()).as_bytes())?;
        }
        let status = record.upstream_status.map(|status| status.to_string());
        writer.write_record([status.unwrap_or_default(), record.duration_ms().to_string()])?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Puts an apostrophe before a text that a spreadsheet would run.
fn as_cell(text: &str) -> Cow<'_, str> {
    let text = printable(text);
    if text.trim_start().starts_with(FORMULA_STARTS) { format!("'{text}").into() } else { text }
}
