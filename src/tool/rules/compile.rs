//! Checks what can be checked of a rule without a spec, and compiles its expression.

use super::variables;
use crate::config::{OneOf, Otherwise, RuleConfig};
use crate::diagnostic::{Code, Diagnostic};
use crate::expression::{Expression, Reference, Root, Step};
use crate::field_path;
use crate::tool::call_rule::CallRule;

/// A finding, with the key of the rule that it is about.
pub type Mistake = (&'static str, Diagnostic);

/// Returns the rule, or all its mistakes. `earlier` are the rules before it in the file.
pub fn compile(api: &str, config: &RuleConfig, earlier: &[RuleConfig]) -> Result<CallRule, Vec<Mistake>> {
    let mut mistakes = Vec::new();
    for (key, problem, remedy) in mistakes_in_keys(config, earlier) {
        mistakes.push((key, about(config, Code::BadRule, problem).remedy(remedy)));
    }
    let mut expression = None;
    if let Some(source) = &config.require {
        match Expression::compile(source) {
            Ok(compiled) => expression = Some(compiled),
            Err(error) => {
                mistakes.push(("require", about(config, Code::BadRule, &format!("has a wrong `require`: {error}"))))
            }
        }
    }

    let mut watched_names: Vec<_> = config.arguments.iter().map(|name| top_name(field_path::steps(name))).collect();
    for reference in expression.iter().flat_map(|expression| &expression.references) {
        if let Some(remedy) = variables::remedy_for(reference) {
            let finding = about(config, Code::BadRule, &format!("cannot use `{reference}`")).remedy(remedy);
            if !mistakes.iter().any(|(_, known)| *known == finding) {
                mistakes.push(("require", finding));
            }
        }
        if reference.root == Root::Args {
            watched_names.push(top_name(field_names(reference)));
        }
    }
    if !mistakes.is_empty() {
        return Err(mistakes);
    }
    watched_names.retain(|name| !name.is_empty());
    watched_names.sort_unstable();
    watched_names.dedup();
    Ok(CallRule { config: config.clone(), expression, watched_names, api: api.into() })
}

/// Makes a finding whose message starts with the rule's name.
pub fn about(config: &RuleConfig, code: Code, predicate: &str) -> Diagnostic {
    code.says(format!("the rule `{}` {predicate}", config.name))
}

pub fn field_names(reference: &Reference) -> impl Iterator<Item = &str> {
    reference.steps.iter().filter_map(|step| match step {
        Step::Field(name) => Some(name.as_str()),
        Step::Items => None,
    })
}

/// Returns the parameter, or the field at the top of the body, that a path starts from.
pub fn top_name<'a>(mut steps: impl Iterator<Item = &'a str>) -> String {
    let first = steps.next().unwrap_or_default();
    if first == "body" { steps.next().unwrap_or_default().into() } else { first.into() }
}

/// Returns the key, the problem and the remedy of each mistake.
fn mistakes_in_keys(config: &RuleConfig, earlier: &[RuleConfig]) -> Vec<(&'static str, &'static str, &'static str)> {
    let mut mistakes = Vec::new();
    if config.name.trim().is_empty() || earlier.iter().any(|other| other.name == config.name) {
        mistakes.push((
            "name",
            "needs a name of its own",
            "refusals and audit records tell rules apart by their names",
        ));
    }
    if config.roles.as_ref().is_some_and(Vec::is_empty) {
        mistakes.push(("roles", "covers no caller", "leave `roles` out to cover every caller"));
    }
    let role_lists = [
        ("roles", config.roles.as_deref().unwrap_or_default()),
        ("except_roles", &config.except_roles),
        ("approvers", &config.approvers),
    ];
    for (key, roles) in role_lists {
        if roles.iter().any(|role| role.contains('*')) {
            mistakes.push((key, "has a pattern in place of a role", "name each role"));
        }
    }

    match (&config.one_of, config.arguments.is_empty()) {
        (Some(_), true) => mistakes.push(("one_of", "has `one_of` and no `arguments`", "name the arguments to check")),
        (None, false) => mistakes.push(("arguments", "has `arguments` and no `one_of`", "give the allowed values")),
        (Some(OneOf::Values(values)), false) if values.is_empty() => {
            mistakes.push(("one_of", "allows no value", "list the allowed values"));
        }
        (None, true) if config.require.is_none() && config.otherwise.is_none() => {
            let remedy = "add `arguments` and `one_of`, or `require`; with only `otherwise`, that holds for every call";
            mistakes.push(("name", "has no condition", remedy));
        }
        _ => {}
    }

    let asks_for_approval = config.otherwise == Some(Otherwise::Approve);
    if asks_for_approval && config.approvers.is_empty() {
        mistakes.push(("otherwise", "names nobody who may approve", "add `approvers`, a list of roles"));
    }
    if !asks_for_approval && !config.approvers.is_empty() {
        mistakes.push(("approvers", "has `approvers` and asks for no approval", "add `otherwise = \"approve\"`"));
    }
    mistakes
}
