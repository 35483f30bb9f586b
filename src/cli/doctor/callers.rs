//! The inbound half: issuers, their keys, and what becomes of a credential.

use std::sync::Arc;

use super::report::Report;
use crate::access::{self, Access, Audience, AuthError, Caller, Issuer, KEY_PREFIX};
use crate::catalog::{Api, Gateway};
use crate::cli::install::gateway_url;
use crate::store::Revocations;
use crate::text;

/// No issuer knows it, so a sound introspection endpoint says that it is not active.
const UNKNOWN_TOKEN: &str = "toolgate-doctor";

pub struct Chain<'a> {
    pub gateway: &'a Gateway,
    pub apis: &'a [Api],
    pub revocations: Revocations,
}

impl Chain<'_> {
    /// Returns the caller that `credential` stands for, if the gateway would admit it.
    pub async fn examine(&self, credential: Option<&str>, report: &mut Report) -> Option<Arc<Caller>> {
        let Some(access) = &self.gateway.access else {
            report.step("access", "gateway").skipped("no issuers or keys are configured, so it is open");
            return None;
        };
        for issuer in &access.issuers {
            examine_issuer(issuer, report).await;
        }
        let (all, usable) = (access.keys.iter(), access.keys.iter().filter(|key| key.admit(&self.revocations).is_ok()));
        if let count @ 1.. = all.count() {
            report.step("api keys", "gateway").ok(format!(
                "{} of {} usable",
                usable.count(),
                text::count(count, "key")
            ));
        }
        match credential {
            Some(key) if key.starts_with(KEY_PREFIX) || access.keys.find(&access::hash(key)).is_some() => {
                let nowhere = Audience { base_url: "", path: "" };
                let admitted = access.authenticate(credential, nowhere, &self.revocations).await;
                report.step("token", "stdin").judge(verdict(&admitted), "`access.keys`");
                admitted.ok()
            }
            Some(token) => self.examine_token(access, token, report).await,
            None => {
                report.step("token", "stdin").skipped("pipe in a token or an API key to have it tried");
                None
            }
        }
    }

    async fn examine_token(&self, access: &Access, token: &str, report: &mut Report) -> Option<Arc<Caller>> {
        let Ok((issuer, is_jwt)) = access.issuer_of(token) else {
            let step = report.step("token", "stdin");
            match jsonwebtoken::dangerous::insecure_decode_claims::<serde_json::Value>(token) {
                Ok(claims) => {
                    let stated = text::shorten(&claims["iss"].to_string(), 200).into_owned();
                    step.failed(
                        format!("its `iss` is {stated}, and no issuer is exactly that"),
                        "`access.issuers.issuer`",
                    );
                }
                Err(_) => {
                    step.failed("it is not a JWT, and no issuer takes opaque tokens", "`access.issuers.introspection`")
                }
            }
            return None;
        };
        let verified = issuer.verify(token, access::hash(token), is_jwt).await;
        let source = if is_jwt { "jwks_url" } else { "introspection" };
        report.step("token", "stdin").judge(verdict(&verified), &format!("the token, and `access.issuers.{source}`"));
        let caller = verified.ok()?;

        let base_url = gateway_url(self.gateway);
        let own = self.apis.iter().map(|api| format!("/mcp/{}", api.name));
        let doors = ["/mcp".to_owned()].into_iter().chain(own).flat_map(|path| [path.clone(), path + "/readonly"]);
        let accepts = |path: &String| issuer.check_audience(&caller, Audience { base_url: &base_url, path }).is_ok();
        let given = &caller.token()?.audiences;
        let (wanted, setting) = match &*issuer.config.audiences {
            [] => (format!("{base_url}/mcp or an endpoint below it"), "`access.issuers.audiences`, or `public_url`"),
            listed => (format!("one of {listed:?}"), "`access.issuers.audiences`"),
        };
        let accepted = doors.into_iter().find(accepts).map(|path| format!("{given:?} is accepted at {path}"));
        let outcome = accepted.ok_or(format!("its `aud` is {given:?}, and the gateway wants {wanted}"));
        report.step("audience", "stdin").judge(outcome, setting).then_some(caller)
    }
}

async fn examine_issuer(issuer: &Issuer, report: &mut Report) {
    let (name, config) = (issuer.name(), &issuer.config);
    let needs_keys = config.jwks_url.is_some() || !issuer.takes_opaque_tokens();
    let needed = match &config.introspection {
        Some(introspection) if introspection.url.is_none() => Some("introspection_endpoint"),
        _ => (config.jwks_url.is_none() && needs_keys).then_some("jwks_uri"),
    };
    if let Some(needed) = needed {
        let found = issuer.discover(needed).await.map(|url| format!("`{needed}` is {url}"));
        if !report.step("discovery", name).judge(found, "`access.issuers.issuer`") {
            return;
        }
    }
    let keys = issuer.signing_keys.refresh().await.and_then(|()| match issuer.signing_keys.count() {
        0 => Err("its key set has no RSA, EC or Ed25519 signing key".to_owned()),
        count => Ok(text::count(count, "signing key")),
    });
    match keys {
        Err(cause) if !needs_keys => {
            report.step("keys", name).skipped(format!("only opaque tokens will work: {cause}"))
        }
        keys => {
            let setting =
                if config.jwks_url.is_some() { "`access.issuers.jwks_url`" } else { "`access.issuers.issuer`" };
            report.step("keys", name).judge(keys, setting);
        }
    }
    if config.introspection.is_some() {
        let step = report.step("introspection", name);
        match issuer.verify(UNKNOWN_TOKEN, access::hash(UNKNOWN_TOKEN), false).await {
            Err(AuthError::Unavailable(cause)) => {
                step.failed(cause, "`access.issuers.introspection`: `url`, `client_id` and `client_secret`");
            }
            _ => step.ok("it accepts the gateway as a client"),
        }
    }
}

fn verdict(admitted: &Result<Arc<Caller>, AuthError>) -> Result<String, String> {
    match admitted {
        Ok(caller) => {
            let org = caller.org.as_ref().map(|org| format!(" of {org}")).unwrap_or_default();
            Ok(format!(
                "it is {}{org}, with roles {:?} and scopes {:?}",
                caller.id,
                caller.roles,
                Vec::from_iter(&caller.scopes)
            ))
        }
        Err(AuthError::Unavailable(cause)) => Err(cause.clone()),
        Err(refusal) => Err(refusal.to_string()),
    }
}
