//! Puts the problems of a call's arguments into words that let a model correct the call at its next try.

use std::fmt::Write;

use serde_json::{Number, Value};

use super::problem::{ArgumentProblem, ProblemKind};
use crate::diagnostic::nearest;
use crate::json::{Node, Step};
use crate::spec::schema::{LimitKind, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::failure::{Failure, Issue};
use crate::tool::schema_fields;
use crate::tool::signature::Signature;

const MAX_ISSUES: usize = 50;
/// A list of names or choices shows at most this many.
const MAX_LISTED: usize = 30;
/// An issue quotes at most this many bytes of a key or value that the agent gave.
const MAX_QUOTED_BYTES: usize = 80;
const MAX_PATH_BYTES: usize = 400;

/// Returns the failure that explains `problems`, which were found in the arguments at `root`.
pub fn failure(signature: &Signature, schemas: &Schemas, root: Node<'_>, problems: &[ArgumentProblem<'_>]) -> Failure {
    let issues = problems.iter().take(MAX_ISSUES).map(|problem| explain(signature, schemas, root, problem));
    Failure::invalid_arguments(issues.collect(), problems.len())
}

/// A value that has a problem, and where it lies in the arguments.
struct FaultyValue<'a> {
    node: Node<'a>,
    is_root: bool,
    /// The path to the value, such as `body.items[2].name`.
    path: String,
    /// The last key on that path.
    key: String,
}

fn explain(signature: &Signature, schemas: &Schemas, root: Node<'_>, problem: &ArgumentProblem<'_>) -> Issue {
    let value = FaultyValue::locate(root, root.tree().node(problem.node));
    match problem.kind {
        ProblemKind::WrongType(types) if types.is_empty() => value.issue("not allowed", "nothing here"),
        ProblemKind::WrongType(types) => value.mismatch(describe_types(types)),
        ProblemKind::NotAChoice(choices) => {
            let suggestion = value.nearest_choice(choices);
            Issue { suggestion, ..value.mismatch(one_of(choices)) }
        }
        ProblemKind::NoBranch(branches) => {
            let suggestion = value.nearest_choice(choices_of(schemas, branches));
            Issue { suggestion, ..value.mismatch(describe_schemas(schemas, branches)) }
        }
        ProblemKind::OutOfBounds(bound, limit) => value.mismatch(describe_bound(bound, limit)),
        ProblemKind::PatternMismatch(pattern) => {
            value.mismatch(format!("a string that matches {}", text::shorten(pattern, 300)))
        }
        ProblemKind::DuplicateItems => value.issue("an item is repeated", "items that are all different"),
        ProblemKind::Missing(name, schema) => value.missing(name, describe_schemas(schemas, &[schema])),
        ProblemKind::UnknownProperty(object) => {
            let names: Vec<_> = schemas.properties(object).map(|(name, _)| name).collect();
            value.unknown_key("unknown property", &names)
        }
        ProblemKind::UnknownArgument => value.unknown_argument(signature, schemas),
        ProblemKind::RepeatedKey => value.issue("given twice", "each key once"),
        ProblemKind::RespelledProperty => {
            value.issue("given twice, with other capitals", "each property once, as the schema spells it")
        }
        ProblemKind::TooLarge => value.issue("too large to check", "a smaller value"),
        // A repair is left undone only if the repaired arguments would nest too deeply.
        ProblemKind::TooDeep | ProblemKind::Repairable => value.issue("nested too deeply to check", "a flatter value"),
    }
}

impl<'a> FaultyValue<'a> {
    fn locate(root: Node<'a>, node: Node<'a>) -> Self {
        let mut path = String::new();
        let mut key = String::new();
        for (step, _) in root.path_to(node) {
            match step {
                Step::Index(position) => _ = write!(path, "[{position}]"),
                Step::Key(name) => {
                    key = text::shorten(&name, MAX_QUOTED_BYTES).into_owned();
                    _ = write!(path, ".{key}");
                }
            }
        }
        let path = text::shorten(path.strip_prefix('.').unwrap_or("arguments"), MAX_PATH_BYTES).into_owned();
        Self { node, is_root: node.index() == root.index(), path, key }
    }

    fn issue(&self, problem: impl Into<String>, expected: impl Into<String>) -> Issue {
        Issue::new(&self.path, problem, expected)
    }

    /// Returns an issue that quotes the value.
    fn mismatch(&self, expected: String) -> Issue {
        self.issue(format!("got {}", text::shorten(self.node.raw(), MAX_QUOTED_BYTES)), expected)
    }

    /// Returns the issue of an object that lacks the member `name`.
    fn missing(&self, name: &str, expected: String) -> Issue {
        // A misspelled argument needs no suggestion here, since it is reported as unknown.
        if self.is_root {
            return Issue::new(name, "missing", expected);
        }
        let given_keys: Vec<_> = self.node.members().take(100).map(|(key, _)| key).filter(|key| key != name).collect();
        let misspelled = nearest(name, given_keys.iter().map(AsRef::as_ref));
        let suggestion = misspelled.map(|key| format!("If `{key}` is meant for it, rename that."));
        Issue { suggestion, ..Issue::new(format!("{}.{name}", self.path), "missing", expected) }
    }

    fn unknown_key(&self, problem: &str, known_keys: &[&str]) -> Issue {
        let suggestion = nearest(&self.key, known_keys.iter().copied()).map(did_you_mean);
        Issue { suggestion, ..self.issue(problem, one_of(known_keys)) }
    }

    fn unknown_argument(&self, signature: &Signature, schemas: &Schemas) -> Issue {
        let listed = signature.arguments.iter().filter(|argument| argument.is_listed());
        let names: Vec<_> = listed.map(|argument| argument.name.as_str()).collect();
        let mut issue = self.unknown_key("unknown argument", &names);
        if let Some(body) = signature.arguments.iter().find(|argument| argument.name == "body")
            && !body.hides(&self.key)
            && schemas.properties(body.schema).any(|(name, _)| name == self.key)
        {
            issue.suggestion = Some("Put it inside `body`.".into());
        }
        issue
    }

    fn nearest_choice<'c>(&self, choices: impl IntoIterator<Item = &'c Value>) -> Option<String> {
        nearest(&self.node.as_str()?, choices.into_iter().filter_map(Value::as_str)).map(did_you_mean)
    }
}

fn did_you_mean(name: &str) -> String {
    format!("Did you mean `{name}`?")
}

fn choices_of<'s>(schemas: &'s Schemas, ids: &[SchemaId]) -> Vec<&'s Value> {
    schema_fields::choices(ids.iter().flat_map(|id| schemas.parts_and_branches(*id))).collect()
}

/// Describes the values that any of `ids` would take.
fn describe_schemas(schemas: &Schemas, ids: &[SchemaId]) -> String {
    let choices = choices_of(schemas, ids);
    let (types, _) = schemas.named_types_of_any(ids);
    if choices.is_empty() {
        return describe_types(types);
    }
    let other_types = types - choices.iter().map(|choice| Types::of(choice)).collect();
    if other_types.is_empty() {
        return one_of(&choices);
    }
    format!("{}, or {}", describe_types(other_types), one_of(&choices))
}

fn describe_types(types: Types) -> String {
    if types.is_empty() {
        return "a value".into();
    }
    types.each().map(|(name, _)| with_article(name)).collect::<Vec<_>>().join(" or ")
}

fn with_article(type_name: &str) -> String {
    match type_name {
        "null" => type_name.to_owned(),
        "integer" | "array" | "object" => format!("an {type_name}"),
        _ => format!("a {type_name}"),
    }
}

fn describe_bound(bound: LimitKind, limit: &Number) -> String {
    match bound {
        LimitKind::Minimum => format!("at least {limit}"),
        LimitKind::Maximum => format!("at most {limit}"),
        LimitKind::ExclusiveMinimum => format!("more than {limit}"),
        LimitKind::ExclusiveMaximum => format!("less than {limit}"),
        LimitKind::MultipleOf => format!("a multiple of {limit}"),
        LimitKind::MinLength => format!("at least {limit} characters"),
        LimitKind::MaxLength => format!("at most {limit} characters"),
        LimitKind::MinItems => format!("at least {limit} items"),
        LimitKind::MaxItems => format!("at most {limit} items"),
        LimitKind::MinProperties => format!("at least {limit} properties"),
        LimitKind::MaxProperties => format!("at most {limit} properties"),
    }
}

/// Lists the first few of the names or values that are allowed, and counts the rest.
fn one_of(allowed: &[impl ToString]) -> String {
    let mut listed: Vec<_> = allowed.iter().take(MAX_LISTED).map(ToString::to_string).collect();
    if allowed.len() > MAX_LISTED {
        listed.push(format!("and {} more", allowed.len() - MAX_LISTED));
    }
    format!("one of: {}", listed.join(", "))
}
