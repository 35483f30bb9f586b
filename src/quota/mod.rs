//! Admits or refuses a call, by how many are in flight and by how many were made in a window of time.

mod in_flight;

use std::time::{Duration, SystemTime};

use crate::access::{Caller, CallerKind};
use crate::config::{Per, QuotaConfig, Resolver};
use crate::json;
use crate::store::{Charge, Store};
use crate::text::{self, matches_glob};
use crate::tool::{Failure, FailureCode, RateLimit};
pub use in_flight::{InFlight, InFlightGuard};

const DEFAULT_CALLS_PER_MINUTE: u32 = 120;
const DEFAULT_PUBLIC_CALLS_PER_MINUTE: u32 = 20;
const MIN_WINDOW: Duration = Duration::from_millis(1);
const MAX_WINDOW: Duration = Duration::from_hours(24 * 366);

/// All the quotas of a gateway.
#[derive(Clone, Default)]
pub struct Quotas {
    configured: Vec<QuotaRule>,
    /// On a secured gateway, this limits each caller who has no configured limit on all their calls.
    default: Option<QuotaRule>,
}

/// One quota: the calls that it covers, who shares a counter, and how many calls fit in a window.
#[derive(Clone)]
pub struct QuotaRule {
    pub config: QuotaConfig,
    /// The limit for callers on public endpoints.
    public_limit: u32,
    /// The hash of all but the limit, so that a reload, even one that changes the limit, resets no counter.
    /// It is part of the keys of stored counters, so the way that it is made must not change.
    hash: u64,
}

/// The tool that a call is for.
#[derive(Clone, Copy)]
pub struct QuotaTarget<'a> {
    /// The name of the tool's API. It is empty for a built-in tool on `/mcp`, which belongs to no API.
    pub api: &'a str,
    pub api_hash: u64,
    pub tool: &'a str,
}

impl Quotas {
    /// Checks the configured quotas.
    pub fn resolve(configs: &[QuotaConfig], is_secured: bool, resolver: &mut Resolver<'_>) -> Self {
        let mut rules = Vec::new();
        for (position, config) in configs.iter().enumerate() {
            if !(MIN_WINDOW..=MAX_WINDOW).contains(&config.window) {
                let key = ["quotas", &position.to_string(), "window"];
                resolver.reject("must be between a millisecond and a year", &key);
            }
            rules.push(QuotaRule::new(config.clone(), config.limit));
        }
        // Two rules that count the same thing share a counter, and the lower limit decides.
        rules.sort_by_key(|rule| (rule.hash, rule.config.limit));
        rules.dedup_by_key(|rule| rule.hash);
        let default = if is_secured { Some(QuotaRule::default_per_caller()) } else { None };
        Self { configured: rules, default }
    }

    pub fn configured(&self) -> &[QuotaRule] {
        &self.configured
    }

    /// Returns the rules that apply to a caller, with the default one unless another takes its place.
    pub fn of_caller(&self, caller: &Caller) -> impl Iterator<Item = &QuotaRule> {
        let own = self.configured.iter().filter(|rule| rule.applies_to(caller));
        let limits_every_call = own.clone().any(|rule| rule.config.per == Per::Caller && !rule.filters_calls());
        let default = if limits_every_call { None } else { self.default.as_ref() };
        own.chain(default)
    }

    /// Counts the call against every rule that covers it. If one refuses, none is spent.
    pub async fn spend(&self, store: &Store, caller: &Caller, target: QuotaTarget<'_>) -> Result<(), Failure> {
        let covering = || self.of_caller(caller).filter(|rule| rule.covers(target));
        let charges: Vec<_> = covering().map(|rule| rule.charge(caller, target.api_hash)).collect();
        if charges.is_empty() {
            return Ok(());
        }
        let Err(exhausted) = store.spend(&charges).await else {
            return Ok(());
        };
        let per = covering().nth(exhausted.index).map_or(Per::Caller, |rule| rule.config.per);
        Err(rate_limited(per, charges[exhausted.index], Duration::from_millis(exhausted.wait_ms)))
    }
}

impl QuotaRule {
    fn new(mut config: QuotaConfig, public_limit: u32) -> Self {
        config.apis.sort_unstable();
        config.tools.sort_unstable();
        config.roles.sort_unstable();
        config.keys.sort_unstable();
        let per = match config.per {
            Per::Caller => "caller",
            Per::Org => "org",
            Per::Api => "api",
        };
        let window_ms = config.window.as_millis().to_string();
        let apis = config.apis.join(" ");
        let tools = config.tools.join(" ");
        // A role or an id may have spaces, so these lists are not simply joined.
        let callers = json::to_string(&[&config.roles, &config.keys]);
        let mut parts = vec![per, &window_ms, &apis, &tools];
        if !config.roles.is_empty() || !config.keys.is_empty() {
            parts.push(&callers);
        }
        let hash = text::short_hash(&parts);
        Self { config, public_limit, hash }
    }

    fn default_per_caller() -> Self {
        let config = QuotaConfig {
            per: Per::Caller,
            limit: DEFAULT_CALLS_PER_MINUTE,
            window: Duration::from_mins(1),
            apis: Vec::new(),
            tools: Vec::new(),
            roles: Vec::new(),
            keys: Vec::new(),
        };
        Self::new(config, DEFAULT_PUBLIC_CALLS_PER_MINUTE)
    }

    /// Returns whether the rule covers only some APIs or tools.
    pub fn filters_calls(&self) -> bool {
        !self.config.apis.is_empty() || !self.config.tools.is_empty()
    }

    /// Returns whether the caller passes both `roles` and `keys`.
    fn applies_to(&self, caller: &Caller) -> bool {
        let QuotaConfig { roles, keys, .. } = &self.config;
        let has_role = roles.is_empty() || caller.roles.iter().any(|role| passes_filter(roles, role));
        let has_key = match &caller.kind {
            CallerKind::Key { id, .. } => passes_filter(keys, id),
            _ => keys.is_empty(),
        };
        has_role && has_key
    }

    /// Returns whether a call to `target` counts against this rule, for a caller to whom the rule applies.
    pub fn covers(&self, target: QuotaTarget<'_>) -> bool {
        if self.config.per == Per::Api && target.api.is_empty() {
            return false;
        }
        passes_filter(&self.config.apis, target.api) && passes_filter(&self.config.tools, target.tool)
    }

    /// Returns the charge for one call. A caller who has no organisation gets an `org` quota of their own.
    pub fn charge(&self, caller: &Caller, api_hash: u64) -> Charge {
        let owner_hash = match (self.config.per, &caller.org) {
            (Per::Caller, _) | (Per::Org, None) => caller.hash,
            (Per::Org, Some(org)) => text::short_hash(&["org", org]),
            (Per::Api, _) => api_hash,
        };
        let limit = if matches!(caller.kind, CallerKind::Public) { self.public_limit } else { self.config.limit };
        Charge { key: owner_hash ^ self.hash, limit, window_ms: self.config.window.as_millis() as u64 }
    }
}

/// Returns whether `name` matches one of the patterns. An empty filter passes every name.
fn passes_filter(patterns: &[String], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| matches_glob(pattern, name))
}

fn rate_limited(per: Per, charge: Charge, wait: Duration) -> Failure {
    let whose = match per {
        Per::Caller => "Your",
        Per::Org => "Your organisation's",
        Per::Api => "This API's",
    };
    let window = Duration::from_millis(charge.window_ms);
    let message = format!(
        "{whose} quota of {} per {} is used up. Nothing was sent.",
        text::count(charge.limit as usize, "call"),
        humantime::format_duration(window)
    );
    let wait_seconds = wait.as_millis().div_ceil(1000) as u64;
    let advice = format!("Wait {}, then try again.", text::count(wait_seconds as usize, "second"));
    let mut failure = Failure::new(FailureCode::RateLimited, message, advice);
    failure.retry_at = Some(SystemTime::now() + wait);
    failure.rate_limit = Some(RateLimit { limit: charge.limit, window_seconds: window.as_secs().max(1), wait_seconds });
    failure
}
