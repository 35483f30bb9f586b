//! One record of the audit trail, and its forms: a row, and JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use strum::{EnumCount, IntoEnumIterator};

use crate::store::sql::{Param, Result, Row, from_microseconds, microseconds};
use crate::text;

/// The outcome of a write that has been sent and has not ended. It stays if the gateway is killed meanwhile.
pub(super) const UNFINISHED: &str = "unfinished";
/// The number of columns that come before those of the fields.
const NUMBER_COLUMNS: usize = 5;

/// What a record is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case", parse_err_ty = KindError, parse_err_fn = unknown_kind)]
pub enum Kind {
    Call,
    /// A request to change something through the management API.
    Change,
    /// A credential that was refused.
    Refusal,
    /// A count of records that were left out.
    Gap,
}

/// The error for a text that is no [`Kind`].
#[derive(Debug, thiserror::Error)]
#[error("expected call, change, refusal or gap")]
pub struct KindError;

fn unknown_kind(_: &str) -> KindError {
    KindError
}

/// The parts of a record that are text, in the order of their columns.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    Serialize,
    strum::EnumCount,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Kind,
    Caller,
    /// The person who owns the caller's key.
    Owner,
    Org,
    Name,
    Email,
    /// The name that the MCP client gives itself.
    Client,
    /// The OAuth client that the caller's token was issued to.
    ClientId,
    Api,
    Tool,
    Revision,
    Route,
    Outcome,
    Cause,
    Rule,
    /// Who confirmed the call: the agent, or its person.
    Approval,
    RequestId,
    TraceId,
    Session,
    /// The arguments that config names, as a JSON object.
    Arguments,
    /// The request for a second person's approval.
    ApprovalId,
    ApprovedBy,
}

/// What happened, and who did it. Its fields share one text, so that making a record takes one allocation.
#[derive(Deserialize)]
#[serde(from = "SavedRecord")]
pub struct Record {
    /// When it ended, in Unix microseconds.
    pub(super) at: i64,
    pub(super) duration_us: i64,
    pub upstream_status: Option<u16>,
    /// The record of an unfinished call and the final one that replaces it have the same ticket.
    pub(super) ticket: Option<i64>,
    text: String,
    /// Where each field starts and ends in `text`.
    spans: [(u16, u16); Field::COUNT],
}

/// A record as the backlog holds it.
#[derive(Deserialize, Serialize)]
struct SavedRecord<'a> {
    at: i64,
    duration_us: i64,
    upstream_status: Option<u16>,
    ticket: Option<i64>,
    fields: BTreeMap<Field, Cow<'a, str>>,
}

/// A record that has been stored. It is serialised as the management API shows it.
pub struct StoredRecord {
    pub id: i64,
    pub record: Record,
}

impl Field {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn max_bytes(self) -> usize {
        match self {
            Self::Arguments => 8192,
            Self::Route | Self::ApprovedBy => 1024,
            Self::Caller | Self::Owner | Self::Org | Self::Email | Self::Cause => 512,
            _ => 128,
        }
    }

    /// Returns a text as this field holds it. One that is too long is cut, and ends with a hash of the whole, so that
    /// two callers never become one.
    pub(super) fn fit(self, text: &str) -> Cow<'_, str> {
        if text.len() <= self.max_bytes() && memchr::memchr(0, text.as_bytes()).is_none() {
            return text.into();
        }
        let start = text[..text.floor_char_boundary(self.max_bytes())].replace('\0', "?");
        format!("{start}…{:016x}", text::short_hash(&[text])).into()
    }
}

impl Record {
    /// Makes the record of something that ends now.
    pub fn new(kind: Kind, caller: &str, outcome: &str, duration: Duration) -> Self {
        let mut record = Self::empty(microseconds(SystemTime::now()), duration.as_micros() as i64);
        record.set(Field::Kind, kind.into());
        record.set(Field::Caller, caller);
        record.set(Field::Outcome, outcome);
        record
    }

    fn empty(at: i64, duration_us: i64) -> Self {
        let text = String::with_capacity(128);
        Self { at, duration_us, upstream_status: None, ticket: None, text, spans: Default::default() }
    }

    /// Gives a field its text. An empty one counts as none.
    pub fn set(&mut self, field: Field, text: &str) {
        let start = self.text.len() as u16;
        self.text.push_str(&field.fit(text));
        self.spans[field as usize] = (start, self.text.len() as u16);
    }

    pub fn set_if_given(&mut self, field: Field, text: Option<impl AsRef<str>>) {
        if let Some(text) = text {
            self.set(field, text.as_ref());
        }
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        let (start, end) = self.spans[field as usize];
        if start == end { None } else { Some(&self.text[start.into()..end.into()]) }
    }

    pub fn time(&self) -> SystemTime {
        from_microseconds(self.at)
    }

    pub fn duration_ms(&self) -> f64 {
        self.duration_us as f64 / 1000.0
    }

    pub fn is_unfinished(&self) -> bool {
        self.get(Field::Outcome) == Some(UNFINISHED)
    }

    /// Returns the memory that the record takes in a queue.
    pub(super) fn memory(&self) -> usize {
        size_of::<Self>() + self.text.capacity()
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.text.len()
    }

    /// Returns the values of the record's row.
    pub(super) fn to_row(&self, id: i64) -> [Param<'_>; NUMBER_COLUMNS + Field::COUNT] {
        let status = self.upstream_status.map(i64::from);
        let numbers = [Some(id), Some(self.at), Some(self.duration_us), status, self.ticket];
        let mut row = [Param::Text(None); NUMBER_COLUMNS + Field::COUNT];
        row[..NUMBER_COLUMNS].copy_from_slice(&numbers.map(Param::Integer));
        for field in Field::iter() {
            row[NUMBER_COLUMNS + field as usize] = Param::Text(self.get(field));
        }
        row
    }

    /// Gives a field a text that has been fitted before.
    fn restore(&mut self, field: Field, text: &str) {
        // Only a text that was changed by hand can be longer than a cut one with its hash.
        let text = &text[..text.floor_char_boundary(field.max_bytes() + 32)];
        let start = self.text.len() as u16;
        self.text.push_str(text);
        self.spans[field as usize] = (start, self.text.len() as u16);
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let fields = Field::iter().filter_map(|field| Some((field, self.get(field)?.into()))).collect();
        let Self { at, duration_us, upstream_status, ticket, .. } = *self;
        SavedRecord { at, duration_us, upstream_status, ticket, fields }.serialize(serializer)
    }
}

impl From<SavedRecord<'_>> for Record {
    fn from(saved: SavedRecord<'_>) -> Self {
        let SavedRecord { at, duration_us, upstream_status, ticket, fields } = saved;
        let mut record = Self { upstream_status, ticket, ..Self::empty(at, duration_us) };
        for (field, text) in fields {
            record.restore(field, &text);
        }
        record
    }
}

impl StoredRecord {
    pub(super) fn from_row(row: &Row) -> Result<Self> {
        let mut record = Record::empty(row.get("at")?, row.get("duration_us")?);
        record.upstream_status = row.get("upstream_status")?;
        record.ticket = row.get("ticket")?;
        for field in Field::iter() {
            if let Some(text) = row.get::<Option<String>>(field.name())? {
                record.restore(field, &text);
            }
        }
        Ok(Self { id: row.get("id")?, record })
    }

    pub fn timestamp(&self) -> String {
        humantime::format_rfc3339_micros(self.record.time()).to_string()
    }
}

impl Serialize for StoredRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let record = &self.record;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("id", &self.id)?;
        object.serialize_entry("timestamp", &self.timestamp())?;
        for field in Field::iter().filter(|field| *field != Field::Arguments) {
            object.serialize_entry(field.name(), &record.get(field))?;
        }
        object.serialize_entry("upstream_status", &record.upstream_status)?;
        object.serialize_entry("duration_ms", &record.duration_ms())?;
        let arguments =
            record.get(Field::Arguments).and_then(|json| serde_json::from_str::<serde_json::Value>(json).ok());
        object.serialize_entry("arguments", &arguments)?;
        object.end()
    }
}
