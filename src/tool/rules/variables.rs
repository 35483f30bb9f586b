//! The values of `args`, `caller`, `tool` and `now` in a rule's expression.

use std::time::SystemTime;

use serde_json::{Value as Json, json};

use super::verdict::CannotJudge;
use crate::expression::{EvaluationError, Expression, Form, Outcomes, Reference, Root, Step, Usage, Value, Variable};
use crate::json::{Node, Tree};
use crate::text;
use crate::tool::arguments::CheckedArguments;
use crate::tool::call_rule::{CallRule, Fit, Namesake};
use crate::tool::claims::{Claims, names_in};
use crate::tool::model::Tool;

/// A refusal quotes this much of an expression.
const MAX_QUOTED_BYTES: usize = 1000;
const CALLER_FIELDS: [&str; 6] = ["id", "subject", "issuer", "org", "roles", "scopes"];
const TOOL_FIELDS: [&str; 3] = ["name", "api", "risk"];

/// Says what to write in place of a path that has no value in any call.
pub fn remedy_for(reference: &Reference) -> Option<String> {
    let mut steps = &reference.steps[..];
    // In `"dev" in caller.roles` and in a loop over the roles, the last step is an item.
    if let [holder @ .., last] = steps
        && !holder.is_empty()
        && (reference.usage == Usage::FieldOrItem || *last == Step::Items)
    {
        steps = holder;
    } else if let (Root::Caller, [Step::Field(list)], Usage::ValueOf(_)) = (reference.root, steps, &reference.usage)
        && matches!(list.as_str(), "roles" | "scopes")
    {
        return Some(format!("it is a list, so look in it as in `\"name\" in caller.{list}`"));
    }
    match (reference.root, steps) {
        (Root::Args, [Step::Field(_), ..]) | (Root::Now, []) => None,
        (Root::Args, _) => Some("name one argument, as in `args.owner` or `args.body.amount`".into()),
        (Root::Now, _) => Some("`now` is a time, as in `now.getHours(\"Europe/Berlin\")`".into()),
        (Root::Tool, [Step::Field(field)]) if TOOL_FIELDS.contains(&field.as_str()) => None,
        (Root::Tool, _) => Some(format!("`tool` has `{}`", TOOL_FIELDS.join("`, `"))),
        (Root::Caller, [Step::Field(field)]) if CALLER_FIELDS.contains(&field.as_str()) => None,
        (Root::Caller, [Step::Field(field), Step::Field(_), ..]) if field == "claims" => None,
        (Root::Caller, _) => {
            Some(format!("`caller` has `{}`, and each claim as in `caller.claims.teams`", CALLER_FIELDS.join("`, `")))
        }
    }
}

/// What rules can see of a call.
#[derive(Clone, Copy)]
pub struct RuleInputs<'a> {
    pub arguments: &'a CheckedArguments<'a>,
    pub caller: &'a dyn Claims,
    /// This gives the value that is sent for a name under `bind`.
    pub bound_value: &'a dyn Fn(&str) -> Option<Tree<'static>>,
}

/// What an expression's values come from, beside the arguments.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub rule: &'a CallRule,
    pub tool: &'a Tool,
    pub caller: &'a dyn Claims,
}

impl<'a> Source<'a> {
    /// Says what the expression requires, if the call does not meet it.
    ///
    /// An API may read a namesake in place of the input that the expression names, so each one that is given must pass too.
    pub fn check(
        self,
        expression: &Expression,
        fit: &Fit,
        inputs: RuleInputs<'a>,
    ) -> Result<Option<String>, CannotJudge> {
        let text_at = |path: &[String]| argument_at(inputs.arguments, path).map(Node::text);
        let differs = |namesake: &&Namesake| {
            let unread = text_at(&namesake.unread);
            unread.is_some() && unread != text_at(&namesake.read)
        };
        let mut unmet = None;
        for namesake in std::iter::once(None).chain(fit.namesakes.iter().filter(differs).map(Some)) {
            match self.evaluate(expression, fit, inputs, namesake) {
                Ok(true) => {}
                Ok(false) => unmet = unmet.or_else(|| Some(self.requirement(namesake))),
                Err(error) => return Err(CannotJudge(format!("{}, and {error}", self.requirement(namesake)))),
            }
        }
        Ok(unmet)
    }

    fn requirement(self, namesake: Option<&Namesake>) -> String {
        let source = text::shorten(self.rule.config.require.as_deref().unwrap_or_default().trim(), MAX_QUOTED_BYTES);
        match namesake {
            None => format!("it requires `{source}`"),
            Some(Namesake { unread, read }) => {
                format!("it requires `{source}`, also with `{}` in place of `{}`", unread.join("."), read.join("."))
            }
        }
    }

    fn evaluate(
        self,
        expression: &Expression,
        fit: &Fit,
        inputs: RuleInputs<'a>,
        namesake: Option<&Namesake>,
    ) -> Result<bool, EvaluationError> {
        let mut values = Vec::with_capacity(expression.variables.len());
        let mut null_argument = None;
        for (index, variable) in expression.variables.iter().enumerate() {
            let value = if fit.bound_variables.contains(&index) {
                let bound = variable.fields.last().and_then(|name| (inputs.bound_value)(name));
                convert(variable, bound, |tree| Value::of_json(&tree.root().to_value()))
            } else if variable.root == Root::Args {
                let argument = match namesake {
                    Some(Namesake { unread, read }) if let Some(rest) = variable.fields.strip_prefix(&read[..]) => {
                        argument_at(inputs.arguments, &[unread, rest].concat())
                    }
                    _ => argument_at(inputs.arguments, &variable.fields),
                };
                if argument.is_some_and(Node::is_null) {
                    null_argument = Some(variable);
                }
                convert(variable, argument, Value::of_node)
            } else {
                self.value_of(variable)
            };
            values.push(value?);
        }
        match (expression.evaluate(&values), null_argument) {
            (Err(EvaluationError::Mismatch), Some(variable)) => Err(EvaluationError::Null(variable.to_string())),
            (result, _) => result,
        }
    }

    /// Returns what the expression can give for this caller and this tool.
    pub fn foresee(self, expression: &Expression) -> Outcomes {
        let values: Result<Vec<_>, _> = expression.variables.iter().map(|variable| self.value_of(variable)).collect();
        values.map_or(Outcomes::NEITHER, |values| expression.foresee(&values))
    }

    fn value_of(self, variable: &Variable) -> Result<Option<Value<'a>>, EvaluationError> {
        let standing = self.caller.standing();
        let value = match (variable.root, variable.fields.first().map_or("", String::as_str)) {
            (Root::Caller, "claims") => {
                let claim = self.caller.claim_value(&variable.fields[1..].join("."));
                return convert(variable, claim, |claim| claim_in_form(&claim, variable.form));
            }
            (Root::Caller, "id") => Some(Value::text(standing.id)),
            (Root::Caller, field @ ("subject" | "org")) => self.caller.claim(field).map(Value::text),
            (Root::Caller, "issuer") => standing.issuer.map(Value::text),
            (Root::Caller, "roles") => Some(Value::texts(standing.roles)),
            (Root::Caller, "scopes") => Some(Value::texts(standing.scopes)),
            (Root::Tool, "name") => Some(Value::text(&self.tool.name)),
            (Root::Tool, "api") => Some(Value::text(&self.rule.api)),
            (Root::Tool, "risk") => Some(Value::text(self.tool.risk.name())),
            (Root::Now, _) => Some(Value::time(SystemTime::now())),
            (Root::Args | Root::Caller | Root::Tool, _) => None,
        };
        convert(variable, value, Ok)
    }
}

/// After `in`, a single value counts as a list of one, and an object loses the keys that it says no to.
fn claim_in_form<'a>(claim: &Json, form: Form) -> Result<Value<'a>, EvaluationError> {
    if form != Form::List {
        return Value::of_json(claim);
    }
    match claim {
        Json::Array(items) if items.iter().any(Json::is_object) => Value::of_json(&json!(names_in(claim))),
        Json::Array(_) => Value::of_json(claim),
        Json::Object(members) => {
            let affirmed = members.iter().filter(|(_, member)| !matches!(member, Json::Null | Json::Bool(false)));
            Value::of_json(&affirmed.map(|(key, _)| key.as_str()).collect())
        }
        single => Value::of_json(&json!([single])),
    }
}

fn argument_at<'a>(arguments: &'a CheckedArguments<'_>, fields: &[String]) -> Option<Node<'a>> {
    let (argument, inner_fields) = fields.split_first()?;
    inner_fields.iter().try_fold(arguments.named(argument)?, |holder, field| holder.get(field))
}

/// Returns a variable's value, given what is at its path.
fn convert<'a, T>(
    variable: &Variable,
    found: Option<T>,
    to_value: impl FnOnce(T) -> Result<Value<'a>, EvaluationError>,
) -> Result<Option<Value<'a>>, EvaluationError> {
    if variable.form == Form::Presence {
        return Ok(Some(Value::boolean(found.is_some())));
    }
    found.map(to_value).transpose()
}
