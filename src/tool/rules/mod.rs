//! The `[[rules]]` of an API, as they apply to each tool.

use std::sync::Arc;

use super::arguments::CheckedArguments;
use super::claims::Claims;
use super::failure::{Failure, FailureCode};
use super::model::Tool;
use crate::config::{ApiConfig, Confirm, Otherwise, Risk, RuleConfig};
use crate::text;

/// One of `[[rules]]`.
pub struct CallRule {
    pub config: RuleConfig,
}

/// The rules that cover one tool.
#[derive(Default)]
pub struct CallRules(Box<[Arc<CallRule>]>);

/// What a call that no rule denies still needs.
pub struct Verdict<'a> {
    /// This is the most that the tool or any rule asks for.
    pub confirm: Confirm,
    /// This is the first rule that asks for confirmation.
    pub confirming_rule: Option<&'a CallRule>,
    /// Each of these rules asks for a second person's approval.
    pub approving_rules: Vec<&'a CallRule>,
}

impl CallRules {
    pub(super) fn new(config: &ApiConfig, tool: &str, risk: Risk) -> Self {
        let covers = |rule: &&RuleConfig| {
            rule.risk.as_ref().is_none_or(|risks| risks.contains(&risk))
                && rule.tools.as_ref().is_none_or(|tools| tools.iter().any(|pattern| text::matches_glob(pattern, tool)))
        };
        Self(config.rules.iter().filter(covers).map(|rule| Arc::new(CallRule { config: rule.clone() })).collect())
    }
}

impl Tool {
    /// Applies the tool's rules to a call.
    pub fn judge(&self, _arguments: &CheckedArguments<'_>, _caller: &dyn Claims) -> Result<Verdict<'_>, Failure> {
        let mut verdict = Verdict { confirm: self.confirm, confirming_rule: None, approving_rules: Vec::new() };
        for rule in &self.rules.0 {
            match rule.config.otherwise.unwrap_or_default() {
                Otherwise::Deny => {
                    let message = format!("The rule `{}` refuses this call. Nothing was sent.", rule.config.name);
                    let mut failure = Failure::new(FailureCode::Denied, message, "Tell the user.");
                    failure.rule = Some(rule.config.name.clone());
                    return Err(failure);
                }
                Otherwise::Confirm => {
                    verdict.confirm = verdict.confirm.max(Confirm::Argument);
                    verdict.confirming_rule.get_or_insert(rule);
                }
                Otherwise::Approve => verdict.approving_rules.push(rule),
            }
        }
        Ok(verdict)
    }
}
