//! A known caller, and the one decision on what it may run.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv6Addr};
use std::time::SystemTime;

use secrecy::SecretString;
use serde_json::Value;

use super::TokenHash;
use crate::tool::{AccessRule, Claims, Identity};

#[derive(Default)]
pub struct Caller {
    /// Tells it from every other caller. It holds no secret, and goes into the audit line.
    pub id: String,
    /// Of `id`, for counters.
    pub hash: u64,
    pub kind: CallerKind,
    /// A token's `sub`, or a key's owner or else its id.
    pub subject: Option<String>,
    pub org: Option<String>,
    pub roles: Vec<String>,
    pub scopes: BTreeSet<String>,
    pub expires: Option<SystemTime>,
}

#[derive(Default)]
pub enum CallerKind {
    /// Whoever started the process, on stdio or the command line.
    Local,
    /// Anyone, on a gateway with no access configured.
    Open {
        is_loopback: bool,
    },
    /// Anyone, on a public endpoint.
    #[default]
    Public,
    Key {
        id: String,
        hash: TokenHash,
    },
    Token(Box<Token>),
}

pub struct Token {
    pub issuer: String,
    /// Kept only to be exchanged. It is never forwarded.
    pub text: SecretString,
    pub hash: TokenHash,
    pub audiences: Vec<String>,
    pub claims: Value,
    /// When it must be verified again.
    pub trusted_until: SystemTime,
}

/// Which of an API's endpoints a request came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EndpointKind {
    #[default]
    Full,
    ReadOnly,
    Public,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    /// For this caller the tool does not exist.
    Hidden,
    /// A credential with more scopes would do.
    Scope,
    /// The API is called as the caller, who has no token.
    NoToken,
}

impl Caller {
    pub fn new(id: String, kind: CallerKind) -> Self {
        Self { hash: crate::text::short_hash(&[&id]), id, kind, ..Self::default() }
    }

    pub fn local() -> Self {
        Self::new("local".into(), CallerKind::Local)
    }

    /// Someone known only by address. An IPv6 network gives each host a whole /64.
    pub fn at(address: IpAddr, endpoint_kind: EndpointKind) -> Self {
        let id = match address {
            IpAddr::V4(address) => format!("address:{address}"),
            IpAddr::V6(address) => format!("address:{}/64", Ipv6Addr::from_bits(address.to_bits() >> 64 << 64)),
        };
        Self::new(
            id,
            if endpoint_kind == EndpointKind::Public {
                CallerKind::Public
            } else {
                CallerKind::Open { is_loopback: address.is_loopback() }
            },
        )
    }

    pub fn token(&self) -> Option<&Token> {
        if let CallerKind::Token(token) = &self.kind { Some(token) } else { None }
    }

    /// When an open stream must present its credential again.
    pub fn trusted_until(&self) -> Option<SystemTime> {
        self.token().map(|token| token.trusted_until).or(self.expires)
    }

    pub fn has_scope(&self, scope: &str) -> bool {
        matches!(self.kind, CallerKind::Local | CallerKind::Open { .. }) || self.scopes.contains(scope)
    }

    /// Listings, search and calls all ask this. Scopes come last, so that no step-up is offered
    /// for a tool that a role or an organisation would still keep back.
    pub fn may(&self, access_rule: &AccessRule, endpoint_kind: EndpointKind) -> Result<(), Denial> {
        let is_local = matches!(self.kind, CallerKind::Local);
        let has_role = access_rule.roles.is_empty() || access_rule.roles.iter().any(|role| self.roles.contains(role));
        let is_member =
            access_rule.orgs.is_empty() || self.org.as_ref().is_some_and(|org| access_rule.orgs.contains(org));
        let has_identity = matches!(
            (access_rule.identity, &self.kind),
            (Identity::Gateway, _) | (_, CallerKind::Token(_)) | (Identity::CallerOrKeys, CallerKind::Key { .. })
        );
        match endpoint_kind {
            EndpointKind::Public => access_rule.is_public.then_some(()).ok_or(Denial::Hidden),
            EndpointKind::ReadOnly if !access_rule.is_read => Err(Denial::Hidden),
            _ if !(is_local || (has_role && is_member)) => Err(Denial::Hidden),
            _ if !access_rule.scopes.iter().all(|scope| self.has_scope(scope)) => Err(Denial::Scope),
            _ if !has_identity => Err(Denial::NoToken),
            _ => Ok(()),
        }
    }
}

impl Claims for Caller {
    fn claim(&self, name: &str) -> Option<Cow<'_, str>> {
        match name {
            "subject" => self.subject.as_deref().map(Cow::from),
            "org" => self.org.as_deref().map(Cow::from),
            _ => scalar(find_claim(&self.token()?.claims, name)?),
        }
    }
}

/// A claim by its whole name, which may be a URL, or else by its dotted path.
pub fn find_claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    claims.get(name).or_else(|| name.split('.').try_fold(claims, |value, step| value.get(step)))
}

/// A list of one counts, which is how Keycloak names an organisation. Of several, none is picked.
pub fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Array(values) if values.len() == 1 => scalar(&values[0]),
        _ => None,
    }
}
