//! What an operation's path, parameters and response headers say of how it is paged.

use http::HeaderName;

use super::plan::{ParameterPlan, ParameterSource};
use crate::spec::{Location, Operation};
use crate::text;
use crate::tool::{PagingFacts, is_next_header, is_paging_header};

pub fn of(operation: &Operation, parameters: &[ParameterPlan], follows_links: bool) -> PagingFacts {
    let last_segment = operation.template().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let names_one_thing = last_segment.contains('{');
    let words = if names_one_thing { Vec::new() } else { text::words(operation.template()) };
    let mut candidates = arguments_in(Location::Query, parameters);
    candidates.extend(arguments_in(Location::Header, parameters));
    PagingFacts {
        candidates,
        declares_next_header: operation.response_headers.iter().any(|name| is_next_header(name.as_str())),
        follows_links,
        ..PagingFacts::of_path(&words)
    }
}

/// Returns those of the declared response headers that say something of pages.
pub fn headers(operation: &Operation) -> Box<[HeaderName]> {
    operation.response_headers.iter().filter(|name| is_paging_header(name.as_str())).cloned().collect()
}

/// Returns each parameter in `location` that the agent gives, with the index of its argument.
fn arguments_in(location: Location, parameters: &[ParameterPlan]) -> Vec<(String, usize)> {
    let mut arguments = Vec::new();
    for parameter in parameters {
        if parameter.location == location
            && let ParameterSource::Argument { index, .. } = parameter.source
        {
            arguments.push((parameter.name.clone(), index));
        }
    }
    arguments
}
