//! Findings in words that let a model correct its call at the next try.

use std::fmt::Write;

use serde_json::Value;

use super::check::{Finding, What};
use crate::diagnostic::nearest;
use crate::json::{Node, Step};
use crate::spec::schema::{Bound, Rule, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::failure::{Failure, Issue};
use crate::tool::signature::{Role, Signature};

const MAX_ISSUES: usize = 50;
const MAX_LISTED: usize = 30;

pub fn failure(signature: &Signature, schemas: &Schemas, root: Node<'_>, findings: &[Finding<'_>]) -> Failure {
    let issues = findings.iter().take(MAX_ISSUES).map(|finding| issue(signature, schemas, root, finding));
    Failure::invalid_arguments(issues.collect(), findings.len())
}

fn issue(signature: &Signature, schemas: &Schemas, root: Node<'_>, finding: &Finding<'_>) -> Issue {
    let node = root.tree().node(finding.node);
    let (mut path, mut key) = (String::new(), String::new());
    for (step, _) in root.way_to(node) {
        let _ = match step {
            Step::Index(n) => write!(path, "[{n}]"),
            Step::Key(name) => {
                key = text::shorten(&name, 80).into_owned();
                write!(path, ".{key}")
            }
        };
    }
    let got = format!("got {}", text::shorten(node.raw(), 80));
    let among = |names: &[&str]| {
        (format!("one of: {}", list(names.iter())), nearest(&key, names.iter().copied()).map(did_you_mean))
    };
    let (problem, (expected, suggestion)) = match finding.what {
        What::Type(types) if types.is_empty() => ("not allowed".into(), ("nothing here".into(), None)),
        What::Type(types) => (got, (describe_types(types), None)),
        What::Choice(choices) => {
            (got, (describe_choices(&choices.iter().collect::<Vec<_>>()), near_choice(node, choices.iter())))
        }
        What::NoBranch(branches) => {
            (got, (describe(schemas, branches), near_choice(node, choices(schemas, branches).into_iter())))
        }
        What::Bound(bound, limit) => (got, (describe_bound(bound, &limit.to_string()), None)),
        What::Pattern(pattern) => (got, (format!("a string that matches {}", text::shorten(pattern, 300)), None)),
        What::Duplicates => ("an item is repeated".into(), ("items that are all different".into(), None)),
        What::Missing(name, schema) => {
            path = format!("{path}.{name}");
            let given: Vec<_> = node.members().take(100).map(|(key, _)| key).filter(|key| key != name).collect();
            let misspelled = nearest(name, given.iter().map(AsRef::as_ref)).filter(|_| node.index() != root.index());
            (
                "missing".into(),
                (
                    describe(schemas, &[schema]),
                    misspelled.map(|given| format!("If `{given}` is meant for it, rename that.")),
                ),
            )
        }
        What::UnknownProperty(object) => {
            ("unknown property".into(), among(&schemas.properties(object).map(|(name, _)| name).collect::<Vec<_>>()))
        }
        What::UnknownArgument => {
            let (expected, near) = among(
                &signature
                    .arguments
                    .iter()
                    .filter(|argument| argument.role != Role::Skip)
                    .map(|argument| argument.name.as_str())
                    .collect::<Vec<_>>(),
            );
            let body = signature.arguments.iter().find(|argument| argument.name == "body" && !argument.hides(&key));
            let is_field = body.is_some_and(|body| schemas.properties(body.schema).any(|(name, _)| name == key));
            ("unknown argument".into(), (expected, is_field.then(|| "Put it inside `body`.".into()).or(near)))
        }
        What::Repeated => ("given twice".into(), ("each argument once".into(), None)),
        What::TooLarge => ("too large to check".into(), ("a smaller value".into(), None)),
        What::TooDeep | What::Repairable => ("nested too deeply to check".into(), ("a flatter value".into(), None)),
    };
    let path = path.strip_prefix('.').unwrap_or("arguments").to_owned();
    Issue { path, problem, expected, suggestion }
}

fn did_you_mean(name: &str) -> String {
    format!("Did you mean `{name}`?")
}

fn near_choice<'a>(node: Node<'_>, choices: impl Iterator<Item = &'a Value>) -> Option<String> {
    nearest(&node.as_str()?, choices.filter_map(Value::as_str)).map(did_you_mean)
}

fn choices<'s>(schemas: &'s Schemas, ids: &[SchemaId]) -> Vec<&'s Value> {
    let rules = ids.iter().flat_map(|id| schemas.parts_and_branches(*id)).flat_map(|schema| &schema.rules);
    rules.flat_map(|rule| if let Rule::Enum(choices) = rule { &**choices } else { &[] }).collect()
}

/// What any of `ids` would take.
fn describe(schemas: &Schemas, ids: &[SchemaId]) -> String {
    let choices = choices(schemas, ids);
    let (types, _) = schemas.named_types_of_any(ids);
    match types - choices.iter().map(|choice| Types::of(choice)).collect() {
        _ if choices.is_empty() => describe_types(types),
        others if others.is_empty() => describe_choices(&choices),
        others => format!("{}, or {}", describe_types(others), describe_choices(&choices)),
    }
}

fn describe_types(types: Types) -> String {
    let with_article = |(name, _): (&str, Types)| match name {
        "null" => name.to_owned(),
        "integer" | "array" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    };
    if types.is_empty() { "a value".into() } else { types.each().map(with_article).collect::<Vec<_>>().join(" or ") }
}

fn describe_choices(choices: &[&Value]) -> String {
    format!("one of: {}", list(choices.iter()))
}

fn describe_bound(bound: Bound, limit: &str) -> String {
    match bound {
        Bound::Minimum => format!("at least {limit}"),
        Bound::Maximum => format!("at most {limit}"),
        Bound::ExclusiveMinimum => format!("more than {limit}"),
        Bound::ExclusiveMaximum => format!("less than {limit}"),
        Bound::MultipleOf => format!("a multiple of {limit}"),
        Bound::MinLength => format!("at least {limit} characters"),
        Bound::MaxLength => format!("at most {limit} characters"),
        Bound::MinItems => format!("at least {limit} items"),
        Bound::MaxItems => format!("at most {limit} items"),
        Bound::MinProperties => format!("at least {limit} properties"),
        Bound::MaxProperties => format!("at most {limit} properties"),
    }
}

fn list(items: impl ExactSizeIterator<Item = impl ToString>) -> String {
    let more = items.len().checked_sub(MAX_LISTED + 1).map(|more| format!("and {} more", more + 1));
    items.take(MAX_LISTED).map(|item| item.to_string()).chain(more).collect::<Vec<_>>().join(", ")
}
