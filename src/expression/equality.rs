//! `==`, `!=` and `in`, which here fail on values of different types.
//!
//! In CEL, `1 != "1"` is true. Many APIs take those for the same id, so an agent could pass a rule by its choice of type.

use cel::common::ast::operators;
use cel::common::functions::Function;
use cel::common::types::{CelBool, CelList, CelMap, DYN_TYPE, Kind};
use cel::common::value::{CowVal, Val};
use cel::{Env, ExecutionError};

/// This is the name that `in` has in a rewritten expression.
pub const IN: &str = "@strictly_in";

/// Each of CEL's operators has the name and the function of its replacement.
const REPLACEMENTS: [(&str, &str, Function); 3] = [
    (operators::EQUALS, "@strictly_equal", are_equal),
    (operators::NOT_EQUALS, "@strictly_unequal", are_unequal),
    (operators::IN, IN, is_in),
];

type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

/// Returns the function to call in place of an operator, if there is one.
pub fn replacement_of(operator: &str) -> Option<&'static str> {
    REPLACEMENTS.iter().find(|(replaced, ..)| *replaced == operator).map(|(_, name, _)| *name)
}

pub fn add_to(environment: &mut Env) {
    for (_, name, function) in REPLACEMENTS {
        environment.add_overload(name, name, vec![DYN_TYPE, DYN_TYPE], function).expect("the name is not taken");
    }
}

#[allow(clippy::needless_pass_by_value, reason = "the library sets the signature")]
fn are_equal<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    Ok(answer(equal(operands[0].as_ref(), operands[1].as_ref())?))
}

#[allow(clippy::needless_pass_by_value, reason = "the library sets the signature")]
fn are_unequal<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    Ok(answer(!equal(operands[0].as_ref(), operands[1].as_ref())?))
}

#[allow(clippy::needless_pass_by_value, reason = "the library sets the signature")]
fn is_in<'b, 'v>(operands: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let value = operands[0].as_ref();
    let holder = operands[1].as_ref();
    if holder.as_container().ok_or_else(mismatch)?.contains(value)? {
        return Ok(answer(true));
    }
    let is_surely_absent = match (holder.downcast_ref::<CelList<'_>>(), holder.downcast_ref::<CelMap<'_>>()) {
        (Some(list), _) => list.inner().iter().all(|item| are_comparable(value, item.as_ref())),
        (_, Some(map)) => map.keys().all(|key| are_comparable(value, key.inner())),
        (None, None) => false,
    };
    if is_surely_absent { Ok(answer(false)) } else { Err(mismatch()) }
}

fn equal(left: &dyn Val, right: &dyn Val) -> Result<bool, ExecutionError> {
    if are_comparable(left, right) { Ok(left.equals(right)) } else { Err(mismatch()) }
}

fn are_comparable(left: &dyn Val, right: &dyn Val) -> bool {
    if let (Some(left), Some(right)) = (left.downcast_ref::<CelList<'_>>(), right.downcast_ref::<CelList<'_>>()) {
        return left.inner().iter().zip(right.inner()).all(|(left, right)| are_comparable(&**left, &**right));
    }
    if let (Some(left), Some(right)) = (left.downcast_ref::<CelMap<'_>>(), right.downcast_ref::<CelMap<'_>>()) {
        return left.iter().all(|(key, left)| right.get(key).is_none_or(|right| are_comparable(&**left, &**right)));
    }
    match (left.get_type().kind(), right.get_type().kind()) {
        (Kind::Int | Kind::UInt | Kind::Double, Kind::Int | Kind::UInt | Kind::Double) => true,
        (left, right) => left == right,
    }
}

fn answer<'b, 'v>(is_true: bool) -> CowVal<'b, 'v> {
    CowVal::Borrowed(if is_true { &CelBool::TRUE } else { &CelBool::FALSE })
}

fn mismatch() -> ExecutionError {
    ExecutionError::function_error("==", "the values have different types")
}
