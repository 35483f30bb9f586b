//! Says what a redirect means for a call, and makes the next request of one that stays within the API.

use std::collections::HashSet;

use bytes::Bytes;
use http::header::{CONTENT_TYPE, LOCATION};
use http::{Method, StatusCode};
use url::{Position, Url, form_urlencoded};

use crate::backend::bound_input::Bindings;
use crate::backend::guard::{FieldGuard, GuardedNames, Place};
use crate::backend::http::message::{HttpReply, HttpRequest};
use crate::backend::http::plan::HttpPlan;
use crate::config::BaseUrl;

/// A call follows no more redirects than this within the API, and as many beyond it.
pub const MAX_REDIRECTS: usize = 5;

/// What a hop within the API must keep to.
pub struct HopGuard<'a> {
    pub base_url: &'a BaseUrl,
    /// An API that has only one endpoint has no routes to guard.
    pub plan: Option<&'a HttpPlan>,
    pub bindings: Bindings<'a>,
}

/// Returns whether a reply with this status points to another address.
pub fn is_redirect(status: StatusCode) -> bool {
    matches!(status.as_u16(), 301..=303 | 307 | 308)
}

/// Returns whether this answer to a write says that it was carried out.
///
/// An undeclared 302 may as well lead to a page for signing in. The other redirects ask for the write to be sent
/// elsewhere, even if the spec declares them.
pub fn accepts_write(status: StatusCode, declared: &[StatusCode]) -> bool {
    status == StatusCode::SEE_OTHER || (status == StatusCode::FOUND && declared.contains(&status))
}

impl HopGuard<'_> {
    /// Makes the request the one that the reply points to. Returns false, and changes nothing, if that is not safe.
    pub fn follow(&self, reply: &HttpReply, request: &mut HttpRequest) -> bool {
        let becomes_get = match reply.status {
            StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => false,
            // Browsers turn a write into a GET here, which would report success for a write that never happened.
            StatusCode::MOVED_PERMANENTLY | StatusCode::FOUND if request.method.is_safe() => false,
            StatusCode::SEE_OTHER => request.method != Method::HEAD,
            _ => return false,
        };
        let Some(mut target) = self.target_within_origin(reply, request) else { return false };
        let method = if reply.status == StatusCode::SEE_OTHER { &Method::GET } else { &request.method };
        if let Some(plan) = self.plan {
            if changes_bound_parameter(&target, self.bindings) {
                return false;
            }
            if adds_refused_parameter(&target, &request.target, plan, self.bindings) {
                return false;
            }
            restore_confining_parameters(&mut target, &request.target, plan, self.bindings);
            let is_same_call = *method == request.method && differs_only_in_final_slash(&target, &request.target);
            if !plan.path_guard.allows_redirect(method, &target, is_same_call, self.base_url, self.bindings) {
                return false;
            }
        }
        if becomes_get {
            request.method = Method::GET;
            request.body = Bytes::new();
            request.headers.remove(CONTENT_TYPE);
        }
        request.target = target;
        true
    }

    fn target_within_origin(&self, reply: &HttpReply, request: &HttpRequest) -> Option<String> {
        let from = Url::parse(&format!("{}{}", self.base_url.origin(), request.target)).ok()?;
        let to = from.join(reply.header(LOCATION)?).ok()?;
        if to.origin() != from.origin() || to.scheme() != from.scheme() {
            return None;
        }
        Some(to[Position::BeforePath..Position::AfterQuery].into())
    }
}

fn differs_only_in_final_slash(target: &str, earlier_target: &str) -> bool {
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let (earlier_path, earlier_query) = earlier_target.split_once('?').unwrap_or((earlier_target, ""));
    query == earlier_query && path.trim_end_matches('/') == earlier_path.trim_end_matches('/')
}

fn changes_bound_parameter(target: &str, bindings: Bindings<'_>) -> bool {
    if bindings.values.is_empty() {
        return false;
    }
    let names = GuardedNames::of_redirect(bindings.values);
    let guard = FieldGuard::new(&names, bindings, Place::Parameter);
    query_pairs(target).any(|(name, value)| guard.check_pair(&name, &value).is_err())
}

/// Returns whether a redirect brings a parameter that the agent could not have sent, such as a switch for secrets.
fn adds_refused_parameter(target: &str, earlier_target: &str, plan: &HttpPlan, bindings: Bindings<'_>) -> bool {
    let guard = FieldGuard::new(&plan.guarded_names, bindings, Place::Parameter);
    let earlier_pairs: HashSet<_> = query_pairs(earlier_target).collect();
    let mut added_pairs = query_pairs(target).filter(|pair| !earlier_pairs.contains(pair));
    added_pairs.any(|(name, value)| guard.check_pair(&name, &value).is_err())
}

/// Adds the parameters that a redirect has left out, if they are bound or turn off a switch for secrets.
fn restore_confining_parameters(target: &mut String, earlier_target: &str, plan: &HttpPlan, bindings: Bindings<'_>) {
    let Some((_, earlier_query)) = earlier_target.split_once('?') else { return };
    for pair in earlier_query.split('&') {
        let Some((name, _)) = form_urlencoded::parse(pair.as_bytes()).next() else { continue };
        let is_switch = plan.switches_on_by_default.iter().any(|(_, switch)| **switch == *name);
        let is_confining = is_switch || bindings.values.contains_key(&*name);
        if is_confining && !query_pairs(target).any(|(kept, _)| kept == name) {
            target.push(if target.contains('?') { '&' } else { '?' });
            target.push_str(pair);
        }
    }
}

fn query_pairs(target: &str) -> form_urlencoded::Parse<'_> {
    form_urlencoded::parse(target.split_once('?').map_or("", |(_, query)| query).as_bytes())
}
