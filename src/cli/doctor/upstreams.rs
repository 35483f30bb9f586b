//! The outbound half, for one API: what the caller may run, the upstream's credential, and its address.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use http::Request;

use super::report::Report;
use crate::access::{Caller, Denial, EndpointKind};
use crate::catalog::Api;
use crate::tool::{Base, Identity};
use crate::upstream::Backend;
use crate::{net, text};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 1 << 16;

pub async fn examine(api: &Api, caller: Option<&Caller>) -> Report {
    let mut report = Report::default();
    if let Some(caller) = caller {
        examine_tools(api, caller, &mut report);
    }
    examine_credential(api, caller, &mut report).await;
    if let Backend::Http(client) = &api.upstream.backend {
        let bases: BTreeMap<_, _> = api.table.tools.iter().map(|tool| (tool.base().origin(), tool.base())).collect();
        for base in bases.into_values() {
            let outcome = reach(client, base).await;
            let is_tls = outcome.as_ref().is_err_and(|cause| cause.contains("certificate"));
            let setting = format!("`{}` in {}.toml", if is_tls { "tls.ca" } else { "base_url" }, api.name);
            report.step("upstream", &api.name).judge(outcome, &setting);
        }
    }
    report
}

/// A credential is often meant for one API of several, so having no tools here is no fault.
fn examine_tools(api: &Api, caller: &Caller, report: &mut Report) {
    let (mut allowed, mut hidden, mut lacking) = (0, 0, BTreeSet::new());
    for access_rule in api.table.tools.iter().map(|tool| &tool.access_rule) {
        match caller.may(access_rule, EndpointKind::Full) {
            Ok(()) => allowed += 1,
            Err(Denial::Hidden) => hidden += 1,
            Err(Denial::Scope) => lacking.extend(access_rule.scopes.iter().filter(|scope| !caller.has_scope(scope))),
            Err(Denial::NoToken) => {
                let why = "the API is called as the caller, and an API key has no token to exchange";
                return report.step("tools", &api.name).failed(why, format!("`auth.keys` in {}.toml", api.name));
            }
        }
    }
    let mut message = format!("the caller may run {allowed} of {}", text::count(api.table.tools.len(), "tool"));
    if !lacking.is_empty() {
        message += &format!("; others need the scopes {:?}", Vec::from_iter(lacking));
    }
    if hidden > 0 {
        message += &format!("; `roles` or `orgs` keep back {hidden}");
    }
    let step = report.step("tools", &api.name);
    if allowed > 0 { step.ok(message) } else { step.skipped(message) }
}

async fn examine_credential(api: &Api, caller: Option<&Caller>, report: &mut Report) {
    let (credential, local) = (&api.upstream.credential, Caller::local());
    let is_exchange = api.table.tools.iter().any(|tool| tool.access_rule.identity != Identity::Gateway);
    let (step, caller) = match caller.filter(|caller| caller.token().is_some()) {
        _ if credential.login.is_some() => ("login", &local),
        _ if credential.tokens.is_none() => return,
        _ if !is_exchange => ("credential", &local),
        Some(caller) => ("exchange", caller),
        None => {
            return report.step("exchange", &api.name).skipped("it needs a token on stdin that the gateway accepts");
        }
    };
    let step = report.step(step, &api.name);
    match credential.present(caller).await {
        Ok(_) => step.ok("there is a token for the upstream"),
        Err(cause) => {
            let setting = if credential.login.is_some() { "`auth`" } else { blamed_for(&cause) };
            step.failed(cause, format!("{setting} in {}.toml", api.name));
        }
    }
}

/// By the error codes of RFC 6749 and RFC 8693.
fn blamed_for(cause: &str) -> &'static str {
    const BLAME: [(&str, &str); 7] = [
        ("invalid_client", "`auth.client_id`, `auth.client_secret` and `auth.client_auth`"),
        ("unauthorized_client", "`auth.client_id`"),
        ("unsupported_grant_type", "`auth.type`"),
        ("invalid_target", "`auth.audience` and `auth.resource`"),
        ("invalid_scope", "`auth.scopes`"),
        ("invalid_grant", "the token, and whether the issuer lets `auth.client_id` exchange it,"),
        ("answered 401", "`auth.client_id`, `auth.client_secret` and `auth.client_auth`"),
    ];
    BLAME.into_iter().find(|(code, _)| cause.contains(code)).map_or("`auth.token_url`", |(_, setting)| setting)
}

/// The request carries no credential, so any answer from the API itself will do.
async fn reach(client: &net::Client, base: &Base) -> Result<String, String> {
    let origin = base.origin();
    let request = Request::head(format!("{origin}{}/", base.path)).header(http::header::USER_AGENT, net::USER_AGENT);
    let request = request.body(Bytes::new()).map_err(|error| error.to_string())?;
    match tokio::time::timeout(TIMEOUT, client.send(request, MAX_REPLY)).await {
        Ok(Ok(reply)) if (502..=504).contains(&reply.status().as_u16()) => {
            Err(format!("{origin} answers {}", reply.status()))
        }
        Ok(Ok(reply)) => {
            Ok(format!("{origin} is reachable (it answers {} to HEAD with no credential)", reply.status().as_u16()))
        }
        Ok(Err(error)) => Err(format!("{origin} cannot be reached: {error}")),
        Err(_) => Err(format!("{origin} gave no answer in {} seconds", TIMEOUT.as_secs())),
    }
}
