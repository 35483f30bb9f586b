//! Applies a tool's rules to one call.

use super::variables::RuleInputs;
use super::verdict::{Assessment, CannotJudge, Verdict};
use super::{lookalikes, one_of, variables};
use crate::config::Otherwise;
use crate::tool::call_rule::{AppliedRule, Lacking};
use crate::tool::failure::Failure;
use crate::tool::model::Tool;

impl Tool {
    /// Refuses the call if any rule denies it, and else says whose agreement it needs.
    pub fn judge(&self, inputs: RuleInputs<'_>) -> Result<Verdict<'_>, Failure> {
        let mut verdict = Verdict { confirm: self.confirm, confirming_rule: None, approving_rules: Vec::new() };
        for applied in self.rules.iter() {
            let rule = &*applied.rule;
            match (applied.assess(self, inputs), rule.otherwise()) {
                (Assessment::NotCovered | Assessment::Met, _) => {}
                (Assessment::Unevaluable(reason), _) | (Assessment::Unmet(reason), Otherwise::Deny) => {
                    return Err(rule.denial(&reason));
                }
                (Assessment::Unmet(_), Otherwise::Confirm) => {
                    verdict.confirm = verdict.confirm.max(applied.confirm);
                    verdict.confirming_rule.get_or_insert(rule);
                }
                (Assessment::Unmet(_), Otherwise::Approve) => verdict.approving_rules.push(rule),
            }
        }
        Ok(verdict)
    }
}

impl AppliedRule {
    pub fn assess(&self, tool: &Tool, inputs: RuleInputs<'_>) -> Assessment {
        if !self.rule.covers_caller(inputs.caller.standing().roles) {
            return Assessment::NotCovered;
        }
        match self.unmet_condition(tool, inputs) {
            Ok(None) => Assessment::Met,
            Ok(Some(condition)) => Assessment::Unmet(condition),
            Err(CannotJudge(reason)) => Assessment::Unevaluable(reason),
        }
    }

    /// Says which condition the call does not meet, if there is one.
    fn unmet_condition(&self, tool: &Tool, inputs: RuleInputs<'_>) -> Result<Option<String>, CannotJudge> {
        let RuleInputs { arguments, caller, bound_value } = inputs;
        let rule = &*self.rule;
        let fit = self
            .fit
            .as_ref()
            .map_err(|Lacking(lacking)| CannotJudge(format!("it checks {lacking}, which this tool does not take")))?;
        if rule.config.one_of.is_none() && rule.expression.is_none() {
            return Ok(Some("it allows no call of this tool".into()));
        }
        lookalikes::check_undeclared(tool, arguments, &rule.watched_names)?;

        let mut unmet = None;
        if let Some(allowed) = &rule.config.one_of {
            unmet = one_of::check(allowed, &fit.places, arguments, caller, bound_value)?;
        }
        if let Some(expression) = &rule.expression {
            lookalikes::check_references(tool, arguments, &expression.references)?;
            let of_expression = variables::Source { rule, tool, caller }.check(expression, fit, inputs)?;
            unmet = unmet.or(of_expression);
        }
        Ok(unmet)
    }
}
