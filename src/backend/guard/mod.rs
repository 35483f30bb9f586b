//! Judges the fields of an encoded message by their names and values, whichever backend wrote it.
//!
//! [`GuardedNames`] is worked out for each tool when its API is compiled. At each call, the backend reads its own
//! message back, and shows every field of it to a [`FieldGuard`].

mod field_value;
mod fields;
mod fixed_query;
mod keys;
mod raw_text;
mod switches;
mod violation;

pub use field_value::FieldValue;
pub use fields::{FieldGuard, GuardedNames, SpecialFields};
pub use fixed_query::{FixedQuery, QueryPairs};
pub use raw_text::TextSyntax;
pub use switches::{Place, reveals_by_default};
pub use violation::Violation;
