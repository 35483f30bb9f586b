//! The audit trail. A call puts its record into the [`Trail`], which is a queue in memory. Five times a second, the
//! [`Collector`] hands what has come to the writer, whose thread stores it and prunes.

mod allowance;
mod append;
mod backlog;
mod bounds;
mod collector;
mod conditions;
mod filter;
mod prune;
mod record;
mod search;
mod totals;
mod trail;
mod writer;

pub use allowance::Allowance;
pub(super) use append::{AUDIT, add_totals_before, append, last_id};
pub(super) use backlog::load as load_backlog;
pub(super) use bounds::copy_bounds;
pub(super) use collector::Collector;
pub use filter::{Filter, Scope, TimeError, parse_time};
pub use record::{Field, Kind, Record, StoredRecord};
pub use search::{Cursor, Follower, Page};
pub use totals::{Group, Grouping, Totals};
pub use trail::{Ticket, Trail};
