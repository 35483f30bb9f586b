//! Follows a link to the next page by sending its query on the operation's own route.
//!
//! The link's origin and path are never used, and neither is what it says of a credential or a bound input.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use url::{Url, form_urlencoded};

use super::message::HttpRequest;
use super::plan::HttpPlan;
use crate::config::BaseUrl;
use crate::field_path::{may_read_as, reads_as};
use crate::net::MASK;
use crate::tool::{LinkQuery, REMOVED};

/// Reads a link in the reply to `request`.
pub fn query_of(link: &str, request: &HttpRequest, plan: &HttpPlan, base_url: &BaseUrl) -> Option<LinkQuery> {
    let own_url = Url::parse(&format!("{}{}", base_url.origin(), request.target)).ok()?;
    let url = own_url.join(link).ok()?;
    // A server behind a proxy often links to itself under another origin, so only the paths are compared.
    let mut can_be_sent = is_same_path(url.path(), own_url.path());
    let mut kept = Vec::new();
    for pair in pairs_of(url.query().unwrap_or_default()) {
        let (name, value) = form_urlencoded::parse(pair.as_bytes()).next()?;
        if is_set_by_operator(pair, plan, base_url) {
            continue;
        }
        if value == REMOVED {
            // A link repeats the call's filters, so the call's own value can stand in. Without one, the way on is lost.
            let own_pairs = pairs_of(own_url.query().unwrap_or_default());
            let same_name: Vec<_> = own_pairs.filter(|own| name_in(own) == name).collect();
            if !kept.contains(same_name.first()?) {
                kept.extend(same_name);
            }
            continue;
        }
        if value == MASK {
            // The link repeats a secret. It can go without that, unless the call itself had the parameter.
            if own_url.query_pairs().any(|(own_name, _)| own_name == name) {
                can_be_sent = false;
            }
            continue;
        }
        // Redaction has damaged the value.
        if value.contains(MASK) {
            return None;
        }
        kept.push(pair);
    }
    Some(LinkQuery { text: kept.join("&"), can_be_sent })
}

/// Puts a link's `query` in place of the agent's query parameters. Those of the operator stay as they were encoded, and
/// so do those that a rule has judged.
pub fn follow(query: &str, judged_names: &[&str], request: &mut HttpRequest, plan: &HttpPlan, base_url: &BaseUrl) {
    let (path, own_query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let is_fixed = |pair: &&str| {
        is_set_by_operator(pair, plan, base_url) || judged_names.iter().any(|name| may_read_as(&name_in(pair), name))
    };
    let of_call = pairs_of(own_query).filter(is_fixed);
    let of_link = pairs_of(query).filter(|pair| !is_fixed(pair));
    // Some servers split a query at semicolons too, and would find a bound name within a value.
    let of_link = of_link.map(|pair| pair.replace(';', "%3B"));
    let pairs: Vec<_> = of_call.map(String::from).chain(of_link).collect();
    request.target = format!("{path}?{}", pairs.join("&"));
}

fn pairs_of(query: &str) -> impl Iterator<Item = &str> {
    query.split('&').filter(|pair| !pair.is_empty())
}

fn is_set_by_operator(pair: &str, plan: &HttpPlan, base_url: &BaseUrl) -> bool {
    let name = name_in(pair);
    let mut fixed_pairs = plan.fixed_query_pairs(base_url.query.as_deref());
    plan.reserved.holds(&name) || fixed_pairs.any(|fixed| reads_as(&name, &name_in(fixed)))
}

fn name_in(pair: &str) -> Cow<'_, str> {
    form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default().0
}

/// A segment of the link's path may have been redacted.
fn is_same_path(of_link: &str, own: &str) -> bool {
    let segments = |path: &str| -> Vec<String> {
        let encoded = path.trim_end_matches('/').split('/');
        encoded.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned()).collect()
    };
    let link_segments = segments(of_link);
    let own_segments = segments(own);
    link_segments.len() == own_segments.len()
        && link_segments.iter().zip(&own_segments).all(|(segment, own)| segment == own || segment == MASK)
}
