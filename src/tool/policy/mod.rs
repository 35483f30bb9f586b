//! What is safe to hand to an agent, judged from all that a spec says of an operation and whatever its protocol.
//!
//! A backend gives the [`Facts`] of an operation, and the [`Judge`] answers with its risk and with the [`Concern`], if
//! there is one, that keeps `expose` from enabling it. The words are in `tables`. The rules are in `risk`,
//! `sensitivity`, `doubt` and `fields`.

mod concern;
mod doubt;
mod facts;
mod field_search;
mod fields;
mod judge;
mod references;
mod risk;
mod sensitivity;
mod tables;
mod terms;

pub use concern::{Concern, ConcernKind, Evidence};
pub use facts::{Facts, Input, StatedEffect};
pub use fields::is_sensitive_field;
pub use judge::{Judge, Judgement};
pub use references::references_to_secrets;
