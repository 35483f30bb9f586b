//! The values of `args`, `caller`, `tool` and `now` in a rule's expression.

use std::time::SystemTime;

use serde_json::json;

use crate::expression::{EvaluationError, Expression, Form, Outcomes, Reference, Root, Step, Usage, Value, Variable};
use crate::json::{Node, Tree};
use crate::tool::arguments::CheckedArguments;
use crate::tool::call_rule::CallRule;
use crate::tool::claims::{Claims, names_in};
use crate::tool::model::Tool;

const CALLER_FIELDS: [&str; 6] = ["id", "subject", "issuer", "org", "roles", "scopes"];
const TOOL_FIELDS: [&str; 3] = ["name", "api", "risk"];

/// Checks that a path can have a value in some call. The error is the remedy.
pub fn check_name(reference: &Reference) -> Result<(), String> {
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
        return Err(format!("it is a list, so look in it as in `\"name\" in caller.{list}`"));
    }
    match (reference.root, steps) {
        (Root::Args, [Step::Field(_), ..]) | (Root::Now, []) => Ok(()),
        (Root::Args, _) => Err("name one argument, as in `args.owner` or `args.body.amount`".into()),
        (Root::Now, _) => Err("`now` is a time, as in `now.getHours(\"Europe/Berlin\")`".into()),
        (Root::Tool, [Step::Field(field)]) if TOOL_FIELDS.contains(&field.as_str()) => Ok(()),
        (Root::Tool, _) => Err(format!("`tool` has `{}`", TOOL_FIELDS.join("`, `"))),
        (Root::Caller, [Step::Field(field)]) if CALLER_FIELDS.contains(&field.as_str()) => Ok(()),
        (Root::Caller, [Step::Field(field), Step::Field(_), ..]) if field == "claims" => Ok(()),
        (Root::Caller, _) => {
            Err(format!("`caller` has `{}`, and each claim as in `caller.claims.teams`", CALLER_FIELDS.join("`, `")))
        }
    }
}

/// What an expression's values come from, beside the arguments.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub rule: &'a CallRule,
    pub tool: &'a Tool,
    pub caller: &'a dyn Claims,
}

impl<'a> Source<'a> {
    /// Evaluates the expression for one call. `bound_variables` are the indexes of those that `bound_value` gives.
    pub fn evaluate(
        self,
        expression: &Expression,
        arguments: &'a CheckedArguments<'_>,
        bound_variables: &[usize],
        bound_value: &dyn Fn(&str) -> Option<Tree<'static>>,
    ) -> Result<bool, EvaluationError> {
        let mut values = Vec::with_capacity(expression.variables.len());
        for (index, variable) in expression.variables.iter().enumerate() {
            let value = if bound_variables.contains(&index) {
                let bound = variable.fields.last().and_then(|name| bound_value(name));
                convert(variable, bound, |tree| Value::of_json(&tree.root().to_value()))
            } else if variable.root == Root::Args {
                convert(variable, argument_at(arguments, &variable.fields), Value::of_node)
            } else {
                self.value_of(variable)
            };
            values.push(value?);
        }
        expression.evaluate(&values)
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

fn claim_in_form<'a>(claim: &serde_json::Value, form: Form) -> Result<Value<'a>, EvaluationError> {
    let is_plain_list = claim.as_array().is_some_and(|items| !items.iter().any(serde_json::Value::is_object));
    if form != Form::List || is_plain_list {
        return Value::of_json(claim);
    }
    Value::of_json(&if claim.is_number() { json!([claim]) } else { json!(names_in(claim)) })
}

pub fn argument_at<'a>(arguments: &'a CheckedArguments<'_>, fields: &[String]) -> Option<Node<'a>> {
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
