//! Works out what a condition can still give, when only the caller and the tool are known.

use cel::IdedExpr;
use cel::common::ast::{Expr, operators};

use super::condition::Expression;
use super::equality;
use super::outcomes::Outcomes;
use super::rewrite::variable_index;
use super::values::Value;

impl Expression {
    /// Returns the possible results. Of `values`, those that vary by call are not looked at.
    pub fn foresee(&self, values: &[Option<Value<'_>>]) -> Outcomes {
        if self.variables.iter().all(|variable| variable.root.varies_by_call()) {
            return *self.outcomes_for_anyone.get_or_init(|| self.outcomes_of(&self.tree, values));
        }
        self.outcomes_of(&self.tree, values)
    }

    fn outcomes_of(&self, part: &IdedExpr, values: &[Option<Value<'_>>]) -> Outcomes {
        if !self.varies_by_call(part) {
            return match self.evaluate_part(part, values) {
                Ok(cel::Value::Bool(result)) => Outcomes::only(result),
                Ok(_) | Err(_) => Outcomes::NEITHER,
            };
        }
        let Expr::Call(call) = &part.expr else { return Outcomes::EITHER };
        let of = |operand| self.outcomes_of(operand, values);
        match (call.func_name.as_str(), &call.args[..]) {
            (operators::LOGICAL_AND, [left, right]) => of(left).and(of(right)),
            (operators::LOGICAL_OR, [left, right]) => of(left).or(of(right)),
            (operators::LOGICAL_NOT, [operand]) => of(operand).not(),
            (operators::CONDITIONAL, [test, if_true, if_false]) => {
                let test = of(test);
                let first = if test.may_be_true { of(if_true) } else { Outcomes::NEITHER };
                let second = if test.may_be_false { of(if_false) } else { Outcomes::NEITHER };
                Outcomes {
                    may_be_true: first.may_be_true || second.may_be_true,
                    may_be_false: first.may_be_false || second.may_be_false,
                }
            }
            (function, operands) => {
                // Any other function fails if one of its operands does.
                for operand in operands.iter().filter(|operand| !self.varies_by_call(operand)) {
                    match self.evaluate_part(operand, values) {
                        Err(_) => return Outcomes::NEITHER,
                        Ok(cel::Value::List(items)) if function == equality::IN && items.is_empty() => {
                            return Outcomes::only(false);
                        }
                        Ok(_) => {}
                    }
                }
                Outcomes::EITHER
            }
        }
    }

    fn varies_by_call(&self, part: &IdedExpr) -> bool {
        let references = part.references();
        let mut indexes = references.variables().into_iter().filter_map(variable_index);
        indexes.any(|index| self.variables[index].root.varies_by_call())
    }
}
