//! Adds calls up by time, API, tool or caller.
//!
//! The stored totals of each hour answer where they can, and the records themselves where those cannot.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::append::{HOUR_US, NOT_ERRORS, Sums, UNKNOWN_TOOL};
use super::conditions::Conditions;
use super::filter::{Filter, Scope};
use super::record::{Field, Kind, UNFINISHED};
use crate::store::sql::{Connection, Database, Result, Row, from_microseconds, microseconds};

const MINUTE_US: i64 = 60_000_000;
/// The start of the last hour that RFC 3339 can write, in the year 9999.
const LAST_HOUR: i64 = 253_402_297_200_000_000;
const MAX_GROUPS: usize = 2000;

/// What the calls of one group have in common.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    Minute,
    Hour,
    Day,
    Api,
    Tool,
    Caller,
}

/// The totals for a span of time, which has been widened to whole minutes or hours.
pub struct Totals {
    pub since: SystemTime,
    pub until: SystemTime,
    /// The groups by time come with the latest first, and the others with the largest first.
    pub groups: Vec<Group>,
    /// Whether there are further groups.
    pub is_cut: bool,
}

pub struct Group {
    /// This is the start of the group's minute, hour or day, if the grouping is by time.
    pub start: SystemTime,
    pub api: String,
    /// The name of the group's tool or caller.
    pub name: String,
    pub sums: Sums,
}

impl Grouping {
    fn step_us(self) -> Option<i64> {
        match self {
            Self::Minute => Some(MINUTE_US),
            Self::Hour => Some(HOUR_US),
            Self::Day => Some(24 * HOUR_US),
            Self::Api | Self::Tool | Self::Caller => None,
        }
    }

    /// Returns the columns `start`, `of_api` and `of_name`, given those that hold a row's time and name.
    fn columns(self, time: &str, name: &str) -> String {
        let start = self.step_us().map_or("0".into(), |step| format!("{time} - {time} % {step}"));
        let api = if matches!(self, Self::Api | Self::Tool) { "coalesce(api, '')" } else { "''" };
        let name = if matches!(self, Self::Tool | Self::Caller) { name } else { "''" };
        format!("{start} AS start, {api} AS of_api, {name} AS of_name")
    }

    fn ending(self) -> String {
        let order = if self.step_us().is_some() { "start" } else { "call_count" };
        format!("GROUP BY 1, 2, 3 ORDER BY {order} DESC LIMIT {}", MAX_GROUPS + 1)
    }
}

impl Database {
    /// Adds up the calls that match a filter and lie in one of the scopes.
    pub fn audit_totals(&self, filter: &Filter, scopes: &[Scope], grouping: Grouping) -> Result<Totals> {
        let unit = if grouping == Grouping::Minute { MINUTE_US } else { HOUR_US };
        let until = microseconds(filter.until.unwrap_or(SystemTime::now())).min(LAST_HOUR);
        let usual_span = if grouping == Grouping::Minute { HOUR_US } else { 24 * HOUR_US };
        let since = filter.since.map_or((until - usual_span).max(0), microseconds).min(LAST_HOUR);
        let span = [since - since % unit, until + (unit - until % unit) % unit];

        let mut sums_by_key: BTreeMap<(i64, String, String), Sums> = BTreeMap::new();
        for scope in scopes {
            let query = Query { filter, scope, grouping, span };
            for row in self.read(|connection| query.run(connection))? {
                let key = (row.get("start")?, row.get("of_api")?, row.get("of_name")?);
                let sums = Sums {
                    calls: row.get("call_count")?,
                    errors: row.get("error_count")?,
                    duration_us: row.get("time")?,
                };
                *sums_by_key.entry(key).or_default() += sums;
            }
        }
        let mut groups = Vec::new();
        for ((start, api, name), sums) in sums_by_key {
            groups.push(Group { start: from_microseconds(start), api, name, sums });
        }
        groups.sort_by_key(|group| std::cmp::Reverse((group.start, group.sums.calls)));
        let is_cut = groups.len() > MAX_GROUPS;
        groups.truncate(MAX_GROUPS);
        let [since, until] = span.map(from_microseconds);
        Ok(Totals { since, until, groups, is_cut })
    }
}

/// The totals of one scope.
struct Query<'a> {
    filter: &'a Filter,
    scope: &'a Scope,
    grouping: Grouping,
    span: [i64; 2],
}

impl Query<'_> {
    fn run(&self, connection: &mut dyn Connection) -> Result<Vec<Row>> {
        let needs_tools = self.grouping == Grouping::Tool || self.filter.tool.is_some();
        let needs_callers = self.grouping == Grouping::Caller || self.filter.caller.is_some();
        let needs_records = (needs_tools && needs_callers)
            || self.grouping == Grouping::Minute
            || self.filter.is_by_email()
            || matches!(self.scope, Scope::Caller { .. });
        if needs_records {
            self.of_records(connection)
        } else if needs_callers {
            self.of_hours(connection, Field::Caller, self.filter.caller.as_deref())
        } else {
            self.of_hours(connection, Field::Tool, self.filter.tool.as_deref())
        }
    }

    fn of_hours(&self, connection: &mut dyn Connection, subject: Field, name: Option<&str>) -> Result<Vec<Row>> {
        let mut conditions = Conditions::new(connection.dialect(), "hour >= ?1 AND hour < ?2", &self.span);
        conditions.add_equality("subject", subject.name());
        if let Some(name) = name {
            conditions.add_equality("name", &subject.fit(name));
        }
        if let Some(api) = &self.filter.api {
            conditions.add_equality("api", api);
        }
        if let Scope::Org(org) = self.scope {
            conditions.add_equality("org", &Field::Org.fit(org.as_deref().unwrap_or_default()));
        }
        let start = format!(
            "SELECT {}, CAST(sum(calls) AS BIGINT) AS call_count, CAST(sum(errors) AS BIGINT) AS error_count,
             CAST(sum(duration_us) AS BIGINT) AS time FROM audit_totals",
            self.grouping.columns("hour", "name")
        );
        conditions.query(connection, &start, &self.grouping.ending())
    }

    fn of_records(&self, connection: &mut dyn Connection) -> Result<Vec<Row>> {
        let mut conditions = Conditions::new(connection.dialect(), "at >= ?1 AND at < ?2", &self.span);
        conditions.add_filter(&Filter { kind: Some(Kind::Call), ..self.filter.clone() }, self.scope);
        conditions.add_clause(&format!("outcome <> '{UNFINISHED}'"));
        let known_tool = format!("CASE WHEN outcome = '{UNKNOWN_TOOL}' THEN '' ELSE coalesce(tool, '') END");
        let name = if self.grouping == Grouping::Tool { &known_tool } else { "caller" };
        let start = format!(
            "SELECT {}, count(*) AS call_count, count(*) FILTER (WHERE outcome NOT IN ('{}')) AS error_count,
             CAST(sum(duration_us) AS BIGINT) AS time FROM audit",
            self.grouping.columns("at", name),
            NOT_ERRORS.join("', '")
        );
        conditions.query(connection, &start, &self.grouping.ending())
    }
}
