//! Makes a caller of the claims of a token, as its issuer's settings say.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::Value;

use super::caller::{Caller, CallerKind, Token};
use super::claims;
use super::error::InvalidCredential;
use super::namespace::{Namespace, subject_id};
use super::token_hash::TokenHash;
use crate::config::IssuerConfig;
use crate::tool::names_in;

pub struct ClaimReader<'a> {
    pub config: &'a IssuerConfig,
    pub namespace: &'a Arc<Namespace>,
}

impl ClaimReader<'_> {
    /// Builds the caller that the verified claims of a token describe.
    pub fn caller(
        &self,
        claims: Value,
        token: &str,
        hash: TokenHash,
        trusted_until: SystemTime,
    ) -> Result<Caller, InvalidCredential> {
        let expires = claims::check_times(&claims)?;
        let trusted_until = expires.map_or(trusted_until, |expires| expires.min(trusted_until));
        let text_of = |name: &str| claims::find_text(&claims, name).map(String::from);
        let subject = text_of("sub").or_else(|| text_of("client_id")).ok_or(InvalidCredential::NoSubject)?;
        let org_claim = self.config.org_claim.as_deref();
        let org = match org_claim.and_then(|name| claims::find_single(&claims, name)) {
            Some(org) => Some(self.namespace.qualify(org).ok_or(InvalidCredential::ForeignOrganisation)?.into_owned()),
            None => None,
        };
        let has_unclear_org = org.is_none() && org_claim.is_some_and(|name| claims::find(&claims, name).is_some());
        let roles_claim = self.config.roles_claim.as_deref().unwrap_or("roles");
        let roles: Vec<_> =
            claims::find(&claims, roles_claim).into_iter().flat_map(names_in).map(String::from).collect();
        let scopes = self.scopes_of(&claims, &roles);
        let roles = roles.iter().filter_map(|role| self.namespace.qualify(role)).map(String::from).collect();
        let audiences = claims::strings(claims.get("aud")).map(Into::into).collect();

        let id = subject_id(&self.namespace.issuer, &subject);
        let qualified_subject = self.namespace.qualify(&subject).map(String::from);
        let namespace = self.namespace.clone();
        let token = Token { namespace, text: token.into(), hash, audiences, claims, has_unclear_org, trusted_until };
        let kind = CallerKind::Token(token.into());
        Ok(Caller { subject: Some(subject), qualified_subject, org, roles, scopes, expires, ..Caller::new(id, kind) })
    }

    /// Collects the scopes of `scope` and `scp`, without the issuer's `scope_prefix`.
    ///
    /// A token with neither is an application's own, and gets the scopes of its roles. A person's roles add none, since
    /// a client may do only what the person consented to.
    fn scopes_of(&self, claims: &Value, roles: &[String]) -> BTreeSet<String> {
        if claims.get("scope").is_none() && claims.get("scp").is_none() {
            return roles.iter().filter_map(|role| self.config.role_scopes.get(role)).flatten().cloned().collect();
        }
        claims::strings(claims.get("scope"))
            .chain(claims::strings(claims.get("scp")))
            .flat_map(str::split_whitespace)
            .map(|scope| scope.strip_prefix(&self.config.scope_prefix).unwrap_or(scope).into())
            .collect()
    }
}
