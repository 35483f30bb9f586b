//! Turns a filter and a scope into the `WHERE` clause of a query.

use super::filter::{Filter, Scope};
use super::record::{Field, Kind};
use crate::store::sql::{Connection, Dialect, Param, Result, Row};

/// On SQLite, the indexes of these fields begin with a record's segment, as the schema explains.
const SEGMENTED_FIELDS: [Field; 4] = [Field::Caller, Field::Email, Field::Tool, Field::Api];
/// This holds for every record, and lets those indexes be used.
const IN_ANY_SEGMENT: &str = "id >> 22 IN (
    WITH RECURSIVE segments (number) AS (
        SELECT min(id) >> 22 FROM audit
        UNION ALL SELECT number + 1 FROM segments WHERE number < (SELECT max(id) >> 22 FROM audit)
    )
    SELECT number FROM segments
)";

/// Conditions that must all hold, and the texts that are their parameters.
pub struct Conditions {
    dialect: Dialect,
    /// The query's own numbers, which are its first parameters.
    numbers: Vec<i64>,
    texts: Vec<String>,
    clauses: Vec<String>,
    has_chosen_index: bool,
}

impl Conditions {
    /// Begins with a clause about the `numbers`, which the query can name as `?1`, `?2` and so on.
    pub fn new(dialect: Dialect, clause: &str, numbers: &[i64]) -> Self {
        Self {
            dialect,
            numbers: numbers.into(),
            texts: Vec::new(),
            clauses: vec![clause.into()],
            has_chosen_index: false,
        }
    }

    /// Keeps later conditions from choosing an index.
    pub fn without_index(mut self) -> Self {
        self.has_chosen_index = true;
        self
    }

    /// Adds the conditions on the table `audit`, other than those on time. The one that is likely to leave the fewest
    /// rows comes first, since it chooses the index.
    pub fn add_filter(&mut self, filter: &Filter, scope: &Scope) {
        if let Scope::Caller { id, .. } = scope {
            self.add_field(Field::Caller, id);
        }
        if let Some(caller) = &filter.caller {
            self.add_field(if filter.is_by_email() { Field::Email } else { Field::Caller }, caller);
        }
        if let Some(tool) = &filter.tool {
            self.add_field(Field::Tool, tool);
        }
        if let Some(outcome) = &filter.outcome {
            self.add_usually(Field::Outcome, outcome, "ok");
        }
        if let Some(kind) = filter.kind {
            self.add_usually(Field::Kind, kind.into(), Kind::Call.into());
        }
        if let Some(api) = &filter.api {
            self.add_field(Field::Api, api);
        }
        match scope {
            Scope::Org(org) | Scope::Caller { org, owner: None, .. } => self.add_org(org.as_deref()),
            Scope::Caller { org, owner: Some(owner), .. } => {
                self.add_org(org.as_deref());
                self.add_field(Field::Owner, owner);
            }
            Scope::All => {}
        }
    }

    fn add_org(&mut self, org: Option<&str>) {
        match org {
            Some(org) => self.add_field(Field::Org, org),
            None => self.add_clause("org IS NULL"),
        }
    }

    /// Adds a condition on a field whose index leaves out the `usual` value.
    fn add_usually(&mut self, field: Field, value: &str, usual: &'static str) {
        let column = field.name();
        if value == usual {
            self.add_clause(&format!("{column} = '{usual}'"));
        } else {
            self.add_clause(&format!("{column} <> '{usual}'"));
            self.add_field(field, value);
        }
    }

    fn add_field(&mut self, field: Field, value: &str) {
        if self.dialect == Dialect::Sqlite && !self.has_chosen_index && SEGMENTED_FIELDS.contains(&field) {
            self.add_clause(IN_ANY_SEGMENT);
        }
        self.add_equality(field.name(), &field.fit(value));
    }

    pub fn add_equality(&mut self, column: &str, value: &str) {
        // SQLite has no statistics here, and would take any of the indexes. A `+` hides a column from them.
        let sign = if self.has_chosen_index && self.dialect == Dialect::Sqlite { "+" } else { "" };
        self.has_chosen_index = true;
        self.texts.push(value.into());
        self.clauses.push(format!("{sign}{column} = ?{}", self.numbers.len() + self.texts.len()));
    }

    pub fn add_clause(&mut self, clause: &str) {
        self.clauses.push(clause.into());
    }

    /// Runs the query that has these conditions between its `start` and its `end`.
    pub fn query(&self, connection: &mut dyn Connection, start: &str, end: &str) -> Result<Vec<Row>> {
        let numbers = self.numbers.iter().map(|number| Param::from(*number));
        let params: Vec<_> = numbers.chain(self.texts.iter().map(Param::from)).collect();
        connection.query(&format!("{start} WHERE {} {end}", self.clauses.join(" AND ")), &params)
    }
}
