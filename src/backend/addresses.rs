//! Chooses where each operation's requests go.
//!
//! Once config gives a base URL, a spec can no longer choose the origin. That is why a credential requires one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use url::Url;

use crate::config::{ApiConfig, BaseUrl, BaseUrls, Binding, ToolRule, UrlKeys};
use crate::diagnostic::Code;
use crate::tool::{Destination, Reporter};

/// An operation's base URL, with the form of it that people are shown.
#[derive(Clone)]
pub struct Address {
    pub base_url: Arc<BaseUrl>,
    pub destination: Arc<Destination>,
}

/// A tool's plan, with what is needed to connect it.
pub struct AddressedPlan<P> {
    pub plan: P,
    /// These are the bindings that the tool has beside the API's.
    pub own_bindings: BTreeMap<String, Binding>,
    pub base_url: Option<Arc<BaseUrl>>,
}

/// Chooses the addresses of one API's operations.
pub struct Addresses<'a> {
    configured: &'a BaseUrls,
    /// Config has a `base_url`, even if it is not valid.
    is_configured: bool,
    spec_server: Option<String>,
    /// Operations that have the same server share one choice.
    choices: HashMap<Option<String>, Choice>,
    /// The lack of an address is reported once, and not for each operation.
    has_reported_lack: bool,
}

#[derive(Clone)]
enum Choice {
    Usual(Address),
    /// The spec sends the operation to another origin, and the configured one is used instead.
    Overruled(Address),
    Unknown,
}

impl Address {
    fn new(base_url: Arc<BaseUrl>) -> Self {
        let destination = Destination { origin: base_url.origin(), base_path: base_url.path.clone() };
        Self { base_url, destination: Arc::new(destination) }
    }
}

impl<'a> Addresses<'a> {
    pub fn new(
        config: &ApiConfig,
        configured: &'a BaseUrls,
        spec_server: Option<String>,
        reporter: &mut Reporter<'_>,
    ) -> Self {
        let is_configured = config.base_url.is_some();
        let lacks_base_url = !is_configured && config.sends_secrets();
        if lacks_base_url {
            let message = "`base_url` is required with a credential, so that the spec cannot choose where it is sent";
            let key = match &config.auth {
                None if !config.extra_credentials.is_empty() => "extra_credentials",
                None if !config.bind.is_empty() => "bind",
                _ => "auth",
            };
            reporter.report(Code::BaseUrl.says(message), &[key]);
        }
        // A configured URL that is not valid has been reported already.
        let has_reported_lack = lacks_base_url || is_configured;
        Self { configured, is_configured, spec_server, choices: HashMap::new(), has_reported_lack }
    }

    /// Returns an operation's address. If it has none, an error has been reported.
    ///
    /// `own_server` is the operation's server, if the spec gives it one.
    pub fn choose(
        &mut self,
        rule_key: &str,
        rule: &ToolRule,
        own_server: Option<&str>,
        reporter: &mut Reporter<'_>,
    ) -> Option<Address> {
        if rule.base_url.is_some() {
            return match self.configured.tools.get(rule_key)? {
                Ok(base_url) => Some(Address::new(base_url.clone())),
                Err(error) => {
                    reporter.report(error.finding(), &["tools", rule_key, "base_url"]);
                    None
                }
            };
        }
        match self.choice_for(own_server) {
            Choice::Usual(address) => Some(address),
            Choice::Overruled(address) => {
                let server = own_server.unwrap_or_default();
                let message = format!("the spec sends `{rule_key}` to {server}, and it goes to `base_url` instead");
                reporter.report(Code::OtherServer.says(message), &["base_url"]);
                Some(address)
            }
            Choice::Unknown => {
                self.report_lack(own_server, reporter);
                None
            }
        }
    }

    /// Returns where an operation goes unless its tool has a `base_url`. Nothing is reported.
    pub fn usual(&mut self, own_server: Option<&str>) -> Option<Arc<BaseUrl>> {
        match self.choice_for(own_server) {
            Choice::Usual(address) | Choice::Overruled(address) => Some(address.base_url),
            Choice::Unknown => None,
        }
    }

    fn choice_for(&mut self, own_server: Option<&str>) -> Choice {
        let key = own_server.map(str::to_owned);
        if let Some(choice) = self.choices.get(&key) {
            return choice.clone();
        }
        let spec_server = self.spec_server.as_deref().unwrap_or_default();
        let choice = match (&self.configured.api, own_server) {
            (Some(base_url), None) => Choice::Usual(Address::new(base_url.clone())),
            (Some(base_url), Some(own_server)) => beside_configured(base_url, spec_server, own_server),
            (None, _) if self.is_configured => Choice::Unknown,
            (None, _) => from_spec(spec_server, own_server, &self.configured.spec_keys),
        };
        self.choices.insert(key, choice.clone());
        choice
    }

    fn report_lack(&mut self, own_server: Option<&str>, reporter: &mut Reporter<'_>) {
        if self.has_reported_lack {
            return;
        }
        self.has_reported_lack = true;
        let mut message = "the spec gives no address to call".to_owned();
        if let Some(url) = own_server.or(self.spec_server.as_deref()) {
            message += &format!(": `{url}` is not a whole URL");
        }
        reporter.report(Code::BaseUrl.says(message), &["spec"]);
    }
}

/// An operation's own server may be relative to the spec's.
fn from_spec(spec_server: &str, own_server: Option<&str>, spec_keys: &UrlKeys) -> Choice {
    let url = match own_server {
        None => spec_server.to_owned(),
        Some(own_server) => match Url::parse(spec_server).and_then(|root| root.join(own_server)) {
            Ok(joined) => joined.into(),
            Err(_) => own_server.to_owned(),
        },
    };
    match BaseUrl::parse(&url) {
        Ok(mut base_url) => {
            base_url.is_secret = spec_keys.are_in(&url);
            Choice::Usual(Address::new(Arc::new(base_url)))
        }
        Err(_) => Choice::Unknown,
    }
}

/// If an operation's server differs from the spec's only by its path, the same difference is made to `configured`.
fn beside_configured(configured: &Arc<BaseUrl>, spec_server: &str, own_server: &str) -> Choice {
    let unchanged = Address::new(configured.clone());
    let Ok(root) = Url::parse(&configured.origin()).and_then(|origin| origin.join(spec_server)) else {
        return Choice::Overruled(unchanged);
    };
    let own = match root.join(own_server) {
        Ok(own) if own.origin() == root.origin() => own,
        _ => return Choice::Overruled(unchanged),
    };
    let Some(prefix) = configured.path.strip_suffix(root.path().trim_end_matches('/')) else {
        return Choice::Usual(unchanged);
    };
    match BaseUrl::parse(&format!("{}{prefix}{}", configured.origin(), own.path())) {
        Ok(mut moved) => {
            moved.query.clone_from(&configured.query);
            moved.is_secret = configured.is_secret;
            Choice::Usual(Address::new(Arc::new(moved)))
        }
        Err(_) => Choice::Usual(unchanged),
    }
}
