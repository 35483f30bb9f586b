//! What the rules make of a call, and how a refusal is worded.

use crate::config::Confirm;
use crate::tool::call_rule::CallRule;
use crate::tool::failure::{Failure, FailureCode};

/// What a call that no rule denies still needs.
pub struct Verdict<'a> {
    /// This is the most that the tool or any rule asks for.
    pub confirm: Confirm,
    /// This is the first rule that asks for confirmation.
    pub confirming_rule: Option<&'a CallRule>,
    /// Each of these rules asks for a second person's approval.
    pub approving_rules: Vec<&'a CallRule>,
}

/// What one rule makes of one call. Each text is the end of a sentence for the agent.
pub enum Assessment {
    /// The rule does not cover the caller.
    NotCovered,
    Met,
    /// The text says what would meet the condition. The rule's `otherwise` applies.
    Unmet(String),
    /// The text says why the condition cannot be evaluated. The call is denied.
    Unevaluable(String),
}

/// Why a condition cannot be evaluated for a call, as the end of a sentence for the agent.
pub struct CannotJudge(pub String);

impl CallRule {
    /// Makes the failure of a call that the rule refuses. `reason` is the end of a sentence.
    pub fn denial(&self, reason: &str) -> Failure {
        let name = &self.config.name;
        let message = match &self.config.message {
            Some(message) => format!("{} The rule `{name}` refuses this call: {reason}.", message.trim()),
            None => format!("The rule `{name}` refuses this call: {reason}."),
        };
        let next_step = "Change the arguments only if the user's task allows it. Otherwise tell the user.";
        let mut failure = Failure::new(FailureCode::Denied, format!("{message} Nothing was sent."), next_step);
        failure.rule = Some(name.clone());
        failure
    }
}
