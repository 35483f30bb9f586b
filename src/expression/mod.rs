//! Conditions in the Common Expression Language (CEL), checked when they are compiled and bounded when they run.
//!
//! Compiling turns each path such as `args.body.amount` into a variable of its own. So the names that an expression
//! uses can be checked beforehand, and an evaluation converts only the values that it names.

mod condition;
mod equality;
mod error;
mod foresee;
mod functions;
mod implies;
mod outcomes;
mod paths;
mod rewrite;
mod values;

pub use condition::Expression;
pub use error::EvaluationError;
pub use implies::implies;
pub use outcomes::Outcomes;
pub use paths::{Form, Reference, Root, Scalar, Step, Usage, Variable};
pub use values::Value;
