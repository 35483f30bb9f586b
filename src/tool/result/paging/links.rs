//! Turns a link to the next page into the arguments of a call. The link's own address is never called.

use std::collections::HashSet;

use url::form_urlencoded;

use super::parameter::PagingParameter;
use super::parameters::PagingParameters;
use crate::json::Node;
use crate::mask::{MASKED, Masks};
use crate::tool::arguments::CheckedArguments;
use crate::tool::result::next_call::ArgumentChange;

/// What a call knows about links and a tool does not: where its request went, and who made it.
pub trait NextLinks {
    /// Returns `None` if the link is of no use to this tool.
    fn query_of(&self, url: &str) -> Option<LinkQuery>;

    /// Returns a token by which the same caller, with the same arguments, has `query` sent.
    fn seal(&self, query: &str) -> Option<String>;

    /// Returns a signature of `text` that is the same in all this caller's calls of the tool, and that they cannot make.
    fn sign(&self, text: &str) -> Option<Vec<u8>>;
}

/// The query of a link, without the parameters that the operator sets.
pub struct LinkQuery {
    /// The text is encoded, as it was in the link.
    pub text: String,
    /// The link is on the operation's own route, and this query can be sent there as it is.
    pub can_be_sent: bool,
}

/// A link's query, as far as the tool's own arguments can express it.
#[derive(Default)]
struct AsArguments {
    changes: Vec<ArgumentChange>,
    /// Something beside the page size differs from this call. A new size alone would give the same items again.
    leads_elsewhere: bool,
    moves_position: bool,
    has_undeclared: bool,
}

/// Returns the changes to `arguments` that lead where the link does, if there are any.
pub fn follow(
    url: &str,
    parameters: &PagingParameters,
    arguments: &CheckedArguments<'_>,
    links: &dyn NextLinks,
    masks: &Masks,
) -> Option<Vec<ArgumentChange>> {
    let query = links.query_of(without_template(url))?;
    // A link that has already lost a value to a mask leads nowhere.
    if !masks.is_empty() && query.text.contains(MASKED) {
        return None;
    }
    // The arguments of a call that followed a token are those of its first page, so they say nothing of this one.
    let token_of_call = arguments.continuation();
    let declared = as_arguments(&query.text, parameters, arguments.root());
    let can_be_arguments = token_of_call.is_none() && !shows_masked_value(&declared.changes, url, masks);
    if can_be_arguments && !declared.has_undeclared {
        return if declared.leads_elsewhere { Some(declared.changes) } else { None };
    }
    if query.can_be_sent && !query.text.is_empty() {
        let token = links.seal(&query.text)?;
        if token_of_call.is_some_and(|given| given == token) {
            return None;
        }
        return Some(vec![ArgumentChange::of(arguments.continuation_argument()?, token.into())]);
    }
    if can_be_arguments && declared.moves_position {
        return Some(declared.changes);
    }
    None
}

/// Returns whether a change has a value that is masked, either by itself or where it stands in the link.
fn shows_masked_value(changes: &[ArgumentChange], url: &str, masks: &Masks) -> bool {
    let mut values = changes.iter().filter_map(ArgumentChange::text);
    if values.clone().any(|value| masks.in_text(value).is_some()) {
        return true;
    }
    let Some(masked_url) = masks.in_text(url) else { return false };
    let (_, query) = without_template(&masked_url).split_once('?').unwrap_or_default();
    let shown: HashSet<_> = form_urlencoded::parse(query.as_bytes()).map(|(_, value)| value).collect();
    values.any(|value| !shown.contains(value))
}

/// A HAL link may end in a template of further parameters, such as `{&sort}`.
fn without_template(url: &str) -> &str {
    let start = url.find("{?").or_else(|| url.find("{&"));
    &url[..start.unwrap_or(url.len())]
}

fn as_arguments(query: &str, parameters: &PagingParameters, arguments: Node<'_>) -> AsArguments {
    let mut result = AsArguments::default();
    let mut stale_positions: Vec<_> = parameters.positions().collect();
    let mut new_values = Vec::new();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if value.is_empty() {
            continue;
        }
        let Some(parameter) = parameters.named(&name).filter(|parameter| parameter.takes(&value)) else {
            if !repeats_nested_argument(&name, parameters, arguments) {
                result.has_undeclared = true;
            }
            continue;
        };
        stale_positions.retain(|position| !position.is(parameter));
        let Some(change) = parameter.change_to(&value, arguments) else { continue };
        new_values.push(change);
        if !parameters.size().is_some_and(|size| size.is(parameter)) {
            result.leads_elsewhere = true;
        }
        if parameters.is_position(parameter) {
            result.moves_position = true;
        }
    }
    result.changes = stale_positions.into_iter().map(PagingParameter::unset).chain(new_values).collect();
    result
}

/// Returns whether `name` spells an array or an object that the call gave.
fn repeats_nested_argument(name: &str, parameters: &PagingParameters, arguments: Node<'_>) -> bool {
    let whole_name = name.strip_suffix("[]").unwrap_or(name);
    parameters.named(whole_name).is_some_and(|parameter| !parameter.is_scalar() && parameter.is_given(arguments))
}
