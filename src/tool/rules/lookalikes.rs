//! Refuses the keys that an API may take for an input which a rule has read elsewhere.
//!
//! Go reads `Amount` as `amount`, and many frameworks merge the fields of a body with the parameters of a request.

use super::verdict::CannotJudge;
use crate::expression::{Reference, Root, Step, Usage};
use crate::field_path::may_read_as;
use crate::json::{Kind, Node};
use crate::text;
use crate::tool::arguments::CheckedArguments;
use crate::tool::model::Tool;

const MAX_QUOTED_BYTES: usize = 80;

/// Refuses a key that the tool does not declare, and that could pass for one of `names`.
pub fn check_undeclared(tool: &Tool, arguments: &CheckedArguments<'_>, names: &[String]) -> Result<(), CannotJudge> {
    let watched_name = |key: &str| names.iter().find(|name| may_read_as(key, name));
    for (key, _) in arguments.undeclared() {
        if let Some(name) = watched_name(&key.text()) {
            return Err(mistaken_for(&key.text(), name));
        }
    }
    // Only in HTTP do the fields of an argument become parameters beside the others.
    if tool.path_pattern.is_none() {
        return Ok(());
    }
    for (argument, value) in arguments.sent_to_api().filter(|(_, value)| value.is_container()) {
        let mut declared_key = None;
        for (key, member) in value.members().chain(value.items().flat_map(Node::members)) {
            let Some(name) = watched_name(&key) else { continue };
            if arguments.named(name).is_some_and(|parameter| parameter.text() == member.text()) {
                continue;
            }
            // The items of a list mostly have the same keys, and the schema is asked only once for those.
            if declared_key.as_ref() != Some(&key) && !tool.takes_field(argument, &key) {
                return Err(mistaken_for(&key, name));
            }
            declared_key = Some(key);
        }
    }
    Ok(())
}

/// Refuses a second spelling of any field on the paths that an expression follows.
pub fn check_references(
    tool: &Tool,
    arguments: &CheckedArguments<'_>,
    references: &[Reference],
) -> Result<(), CannotJudge> {
    for reference in references.iter().filter(|reference| reference.root == Root::Args) {
        if let [Step::Field(argument), steps @ ..] = &reference.steps[..]
            && let Some(value) = arguments.named(argument)
        {
            // A header loses the white space around its value on the way.
            let is_padded = value.as_str().is_some_and(|text| text.trim_matches([' ', '\t']) != text);
            if is_padded && tool.path_pattern.is_some() && argument != "body" {
                return Err(CannotJudge(format!("it checks `{argument}`, which must not start or end with a space")));
            }
            check_steps(value, steps, reference)?;
        }
    }
    Ok(())
}

fn check_steps(value: Node<'_>, steps: &[Step], reference: &Reference) -> Result<(), CannotJudge> {
    match (value.kind(), steps) {
        (_, []) | (Kind::Null, _) | (Kind::Object, [Step::Items]) => Ok(()),
        (Kind::Array, [Step::Items, rest @ ..]) => {
            value.items().try_for_each(|item| check_steps(item, rest, reference))
        }
        (Kind::Array, [_]) if reference.usage == Usage::FieldOrItem => Ok(()),
        (Kind::Object, [Step::Field(name), rest @ ..]) => match only_member(value, name)? {
            Some(member) => check_steps(member, rest, reference),
            None => Ok(()),
        },
        // The field may be within a text, where `has` would not find it.
        _ => Err(CannotJudge(format!("it reads `{reference}`, and the arguments have another shape there"))),
    }
}

/// Returns the member `name` of an object, which must have no other key that could pass for it.
pub fn only_member<'a>(object: Node<'a>, name: &str) -> Result<Option<Node<'a>>, CannotJudge> {
    let mut found = None;
    for (key, member) in object.members() {
        if key == name {
            found = Some(member);
        } else if may_read_as(&key, name) {
            return Err(mistaken_for(&key, name));
        }
    }
    Ok(found)
}

fn mistaken_for(key: &str, name: &str) -> CannotJudge {
    let key = text::shorten(key, MAX_QUOTED_BYTES);
    CannotJudge(format!("the key `{key}` could be taken for the `{name}` that it checks, so leave it out"))
}
