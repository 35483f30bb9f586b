//! Finds the rules that let none of a caller's calls of a tool pass, so that the tool is not listed to them.

use std::cell::RefCell;

use super::{one_of, variables};
use crate::config::Otherwise;
use crate::expression::{Outcomes, Root};
use crate::tool::call_rule::CallRule;
use crate::tool::claims::Claims;
use crate::tool::model::Tool;

/// What rules make of one caller. A listing keeps one for all its tools, since most rules say the same of each.
#[derive(Default)]
pub struct Foresight<'a> {
    /// Each rule is here with whether it bars the caller.
    known: RefCell<Vec<(&'a CallRule, bool)>>,
}

impl<'a> Foresight<'a> {
    /// Returns a rule that denies every call of the tool that this caller could make, whatever its arguments.
    pub fn barring_rule(&self, tool: &'a Tool, caller: &dyn Claims) -> Option<&'a CallRule> {
        let mut covering = tool.rules.iter().filter(|applied| applied.rule.covers_caller(caller.standing().roles));
        let barring = covering.find(|applied| !applied.fits() || self.bars(&applied.rule, tool, caller))?;
        Some(&barring.rule)
    }

    fn bars(&self, rule: &'a CallRule, tool: &Tool, caller: &dyn Claims) -> bool {
        if let Some((_, bars)) = self.known.borrow().iter().find(|(known, _)| std::ptr::eq(*known, rule)) {
            return *bars;
        }
        let bars = !can_be_passed(rule, tool, caller);
        let mut variables = rule.expression.iter().flat_map(|expression| &expression.variables);
        if !variables.any(|variable| variable.root == Root::Tool) {
            self.known.borrow_mut().push((rule, bars));
        }
        bars
    }
}

fn can_be_passed(rule: &CallRule, tool: &Tool, caller: &dyn Claims) -> bool {
    let only_asks = rule.otherwise() != Otherwise::Deny;
    let source = variables::Source { rule, tool, caller };
    let of_one_of = rule.config.one_of.as_ref().map(|allowed| one_of::foresee(allowed, caller));
    let of_expression = rule.expression.as_ref().map(|expression| source.foresee(expression));
    if of_one_of.is_none() && of_expression.is_none() {
        return only_asks;
    }
    let lets_through = |outcomes: Outcomes| outcomes.may_be_true || (outcomes.may_be_false && only_asks);
    of_one_of.is_none_or(lets_through) && of_expression.is_none_or(lets_through)
}
