//! The condition that each of some arguments is among the allowed values.

use std::borrow::Cow;

use super::lookalikes;
use super::verdict::CannotJudge;
use crate::config::OneOf;
use crate::expression::Outcomes;
use crate::json::{Kind, Node, Tree};
use crate::text;
use crate::tool::arguments::CheckedArguments;
use crate::tool::call_rule::Place;
use crate::tool::claims::{self, Claims};

/// A refusal lists this much of the allowed values.
const MAX_LISTED_BYTES: usize = 1000;

/// Says which value is not allowed, if there is one.
pub fn check(
    one_of: &OneOf,
    places: &[Place],
    arguments: &CheckedArguments<'_>,
    caller: &dyn Claims,
    bound_value: &dyn Fn(&str) -> Option<Tree<'static>>,
) -> Result<Option<String>, CannotJudge> {
    let claim;
    let allowed = match one_of {
        OneOf::Values(values) => values.iter().map(Cow::from).collect(),
        OneOf::Claim { claim: name } => {
            let missing = || CannotJudge(format!("it needs the `{name}` claim, which your credential lacks"));
            claim = caller.claim_value(name).ok_or_else(missing)?;
            claims::names_in(&claim)
        }
    };
    let mut unmet = None;
    for place in places {
        let is_allowed = match place {
            Place::Argument(path) => match arguments.named(&path[0]) {
                Some(value) => is_among(value, &path[1..], &allowed)?,
                None => false,
            },
            Place::Bound(name) => match bound_value(name) {
                Some(value) => is_among(value.root(), &[], &allowed)?,
                None => false,
            },
        };
        if !is_allowed && unmet.is_none() {
            unmet = Some(requirement(place, &allowed));
        }
    }
    Ok(unmet)
}

/// Returns what the condition can give for this caller.
pub fn foresee(one_of: &OneOf, caller: &dyn Claims) -> Outcomes {
    let OneOf::Claim { claim } = one_of else { return Outcomes::EITHER };
    match caller.claim_value(claim) {
        None => Outcomes::NEITHER,
        Some(value) if claims::names_in(&value).is_empty() => Outcomes::only(false),
        Some(_) => Outcomes::EITHER,
    }
}

/// Returns whether there is a value at `path` and it is allowed. In a list, that must hold for every item.
fn is_among(value: Node<'_>, path: &[String], allowed: &[Cow<'_, str>]) -> Result<bool, CannotJudge> {
    match (value.kind(), path) {
        (Kind::Array, _) => {
            // To many APIs an empty list means no filter at all.
            let mut are_all_allowed = value.items().next().is_some();
            for item in value.items() {
                are_all_allowed &= is_among(item, path, allowed)?;
            }
            Ok(are_all_allowed)
        }
        (Kind::Object, [name, rest @ ..]) => match lookalikes::only_member(value, name)? {
            Some(member) => is_among(member, rest, allowed),
            None => Ok(false),
        },
        (Kind::String | Kind::Number | Kind::Boolean, []) => Ok(allowed.contains(&value.text())),
        _ => Ok(false),
    }
}

fn requirement(place: &Place, allowed: &[Cow<'_, str>]) -> String {
    let subject = match place {
        Place::Argument(path) => format!("`{}`", path.join(".")),
        Place::Bound(name) => format!("`{name}`, which the operator sets,"),
    };
    if allowed.is_empty() {
        return format!("no value of {subject} is allowed to you");
    }
    format!("{subject} must be one of: {}", text::shorten(&allowed.join(", "), MAX_LISTED_BYTES))
}
