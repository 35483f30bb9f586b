//! Tells whether one condition is at least as strict as another, as far as their shapes show.

use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, operators};

use super::condition::parse;
use super::{equality, rewrite};

/// The ways to pair the parts of two long conditions are too many to try them all.
const MAX_STEPS: usize = 20_000;

/// Returns true only if all that meets the condition `stricter` also meets `laxer`. In doubt it returns false.
pub fn implies(stricter: &str, laxer: &str) -> bool {
    let (Ok(mut stricter), Ok(mut laxer)) = (parse(stricter), parse(laxer)) else { return false };
    // Rewritten together, the two have the same name for the same variable.
    rewrite::rewrite_conditions([&mut stricter, &mut laxer]).is_ok()
        && Proof { steps_left: MAX_STEPS }.implies(&stricter, &laxer)
}

struct Proof {
    steps_left: usize,
}

impl Proof {
    fn implies(&mut self, stricter: &IdedExpr, laxer: &IdedExpr) -> bool {
        if stricter == laxer {
            return true;
        }
        if self.steps_left == 0 {
            return false;
        }
        self.steps_left -= 1;
        match (operation(stricter), operation(laxer)) {
            (_, Some((operators::LOGICAL_AND, left, right))) => {
                self.implies(stricter, left) && self.implies(stricter, right)
            }
            (Some((operators::LOGICAL_OR, left, right)), _) => self.implies(left, laxer) && self.implies(right, laxer),
            (Some((operators::LOGICAL_AND, left, right)), _)
                if self.implies(left, laxer) || self.implies(right, laxer) =>
            {
                true
            }
            (_, Some((operators::LOGICAL_OR, left, right))) => {
                self.implies(stricter, left) || self.implies(stricter, right)
            }
            (Some((operator, subject, bound)), Some((same_operator, same_subject, other_bound))) => {
                operator == same_operator
                    && subject == same_subject
                    && is_narrower(operator, &bound.expr, &other_bound.expr)
            }
            _ => false,
        }
    }
}

/// Returns whether a comparison with `bound` lets less through than the same one with `other`.
fn is_narrower(operator: &str, bound: &Expr, other: &Expr) -> bool {
    let order = match (bound, other) {
        (Expr::List(bound), Expr::List(other)) => {
            return operator == equality::IN && bound.elements.iter().all(|item| other.elements.contains(item));
        }
        (Expr::Literal(LiteralValue::Int(bound)), Expr::Literal(LiteralValue::Int(other))) => {
            bound.inner().cmp(other.inner())
        }
        (Expr::Literal(LiteralValue::Double(bound)), Expr::Literal(LiteralValue::Double(other))) => {
            bound.inner().total_cmp(other.inner())
        }
        _ => return false,
    };
    match operator {
        operators::LESS | operators::LESS_EQUALS => order.is_le(),
        operators::GREATER | operators::GREATER_EQUALS => order.is_ge(),
        _ => false,
    }
}

fn operation(part: &IdedExpr) -> Option<(&str, &IdedExpr, &IdedExpr)> {
    let Expr::Call(call) = &part.expr else { return None };
    let [left, right] = &call.args[..] else { return None };
    Some((&call.func_name, left, right))
}
