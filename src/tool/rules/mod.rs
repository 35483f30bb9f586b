//! The `[[rules]]` of an API.
//!
//! When a table is built, each rule is compiled, matched with the operations that it covers, and fitted to each of
//! their schemas. At a call, [`Tool::judge`](super::Tool::judge) applies the tool's own rules and no others.

mod compile;
mod field_report;
mod fit;
mod foresight;
mod judge;
mod lookalikes;
mod one_of;
mod rule_set;
mod variables;
mod verdict;

pub(super) use fit::OtherInputs;
pub use foresight::Foresight;
pub(super) use rule_set::RuleSet;
pub use variables::RuleInputs;
pub use verdict::{Assessment, Verdict};
