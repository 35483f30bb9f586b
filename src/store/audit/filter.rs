//! Which records are asked for, and which the one who asks may see.

use std::time::SystemTime;

use super::record::Kind;
use crate::config::Moment;

/// What a record must match. The default matches all.
#[derive(Clone, Default)]
pub struct Filter {
    /// The first moment that counts.
    pub since: Option<SystemTime>,
    /// The first moment that no longer counts.
    pub until: Option<SystemTime>,
    /// A caller's id, or an email address.
    pub caller: Option<String>,
    pub api: Option<String>,
    pub tool: Option<String>,
    pub outcome: Option<String>,
    pub kind: Option<Kind>,
}

/// A part of the trail that someone may see. The scopes of one person never overlap.
#[derive(Clone, PartialEq)]
pub enum Scope {
    All,
    /// The records of one organisation, or of the callers who have none.
    Org(Option<String>),
    /// The records of one caller in one organisation or in none, and if `owner` is given, only while the key was theirs.
    Caller {
        id: String,
        org: Option<String>,
        owner: Option<String>,
    },
}

/// The error for a text that names no time.
#[derive(Debug, thiserror::Error)]
#[error("expected a time ago, such as 30m or 1d, or a date or time, such as 2030-01-31 or 2030-01-31T12:00:00Z")]
pub struct TimeError;

/// The error for a span of time that ends before it begins.
#[derive(Debug, thiserror::Error)]
#[error("`since` is later than `until`; the earlier time is `since`, as in since 2d and until 1d")]
pub struct ReversedSpan;

impl Filter {
    pub fn checked(self) -> Result<Self, ReversedSpan> {
        match (self.since, self.until) {
            (Some(since), Some(until)) if since > until => Err(ReversedSpan),
            _ => Ok(self),
        }
    }

    /// Returns whether `caller` is an email address. An id begins with a kind, such as `key:`, or with an issuer and `#`.
    pub(super) fn is_by_email(&self) -> bool {
        self.caller.as_ref().is_some_and(|caller| caller.contains('@') && !caller.contains([':', '#']))
    }
}

/// Reads a duration as that long ago, or else a moment.
pub fn parse_time(text: &str) -> Result<SystemTime, TimeError> {
    if let Ok(age) = humantime::parse_duration(text) {
        return Ok(SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH).max(SystemTime::UNIX_EPOCH));
    }
    // A `+` that was not escaped in a query has become a space.
    let with_plus = text.rsplit_once(' ').map(|(time, offset)| format!("{time}+{offset}"));
    let moment = text.parse::<Moment>().or_else(|error| with_plus.ok_or(error)?.parse());
    moment.map(|moment| moment.0).map_err(|_| TimeError)
}
