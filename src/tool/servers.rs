//! Where each operation's requests go.
//!
//! Once config gives a base URL, a spec can no longer choose the origin. That is why a credential
//! requires one.

use std::collections::HashMap;
use std::sync::Arc;

use http::uri::{Authority, Scheme};
use url::{Position, Url};

/// The `spec` of the gateway's own API, which is called without a network.
pub const IN_PROCESS_SPEC: &str = "builtin:management";

/// An origin, and the path and query that every request to it starts from.
#[derive(Debug, PartialEq, Eq)]
pub struct Base {
    pub scheme: Scheme,
    pub authority: Authority,
    pub path: String,
    pub query: Option<String>,
    ends_with_slash: bool,
}

impl Base {
    /// The error never quotes `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|_| !text.contains('{')).ok_or("is not a whole http or https URL")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("holds a user name or password; give those as `auth` of type `basic`");
        }
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        Ok(Self {
            scheme: if url.scheme() == "https" { Scheme::HTTPS } else { Scheme::HTTP },
            authority: authority.parse().map_err(|_| "has no valid host")?,
            path: url.path().trim_end_matches('/').into(),
            query: url.query().filter(|query| !query.is_empty()).map(Into::into),
            ends_with_slash: url.path().ends_with('/'),
        })
    }

    /// Stands in where tools are only described. Nothing is served while one has it.
    pub fn unresolved() -> Self {
        Self::parse("http://unresolved.invalid").expect("the URL is a constant")
    }

    /// The path and query as they were given, for an API that has only this one endpoint.
    pub fn whole_target(&self) -> String {
        let query = self.query.as_deref().map_or(["", ""], |query| ["?", query]);
        [&*self.path, if self.ends_with_slash { "/" } else { "" }, query[0], query[1]].concat()
    }

    pub fn origin(&self) -> String {
        format!("{}://{}", self.scheme, self.authority)
    }
}

pub struct Servers<'a> {
    configured: Option<Arc<Base>>,
    /// The spec's own.
    root: Option<&'a str>,
    known: HashMap<Option<&'a str>, Choice>,
}

#[derive(Clone)]
pub enum Choice {
    Usual(Arc<Base>),
    /// The spec sends the operation to another origin, and the configured one is used instead.
    Overruled(Arc<Base>),
    Unknown,
}

impl<'a> Servers<'a> {
    pub fn new(configured: Option<Base>, root: Option<&'a str>) -> Self {
        Self { configured: configured.map(Arc::new), root, known: HashMap::new() }
    }

    /// `own` is the operation's server, if the spec gives it one.
    pub fn choose(&mut self, own: Option<&'a str>) -> Choice {
        let (configured, root) = (&self.configured, self.root.unwrap_or_default());
        let choose = || match (configured, own) {
            (Some(base), None) => Choice::Usual(base.clone()),
            (Some(base), Some(own)) => beside(base, root, own),
            (None, _) => {
                let relative = own.and_then(|own| Url::parse(root).ok()?.join(own).ok());
                let url = relative.as_ref().map_or(own.unwrap_or(root), Url::as_str);
                Base::parse(url).map_or(Choice::Unknown, |base| Choice::Usual(base.into()))
            }
        };
        self.known.entry(own).or_insert_with(choose).clone()
    }
}

/// If an operation's server differs from the spec's only by its path, the same difference is made to `base`.
fn beside(base: &Arc<Base>, root: &str, own: &str) -> Choice {
    let root = Url::parse(&base.origin()).and_then(|origin| origin.join(root)).ok();
    let Some((own, root)) =
        root.and_then(|root| Some((root.join(own).ok()?, root))).filter(|(own, root)| own.origin() == root.origin())
    else {
        return Choice::Overruled(base.clone());
    };
    let moved = base.path.strip_suffix(root.path().trim_end_matches('/')).and_then(|prefix| {
        let moved = Base::parse(&format!("{}{prefix}{}", base.origin(), own.path())).ok()?;
        Some(Arc::new(Base { query: base.query.clone(), ..moved }))
    });
    Choice::Usual(moved.unwrap_or_else(|| base.clone()))
}
