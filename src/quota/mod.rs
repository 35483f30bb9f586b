//! Admits or refuses a call: how many may be in flight, and how many in a window of time.

mod in_flight;

use std::time::{Duration, SystemTime};

use crate::access::{Caller, CallerKind};
use crate::config::{Per, QuotaConfig, Resolver};
use crate::store::{Charge, Store};
use crate::text::{self, matches_glob};
use crate::tool::{Failure, FailureCode, RateLimit};
pub use in_flight::{InFlight, InFlightGuard};

const CALLS_A_MINUTE: u32 = 120;
const PUBLIC_CALLS_A_MINUTE: u32 = 20;
const LONGEST_WINDOW: Duration = Duration::from_hours(24 * 366);

#[derive(Default)]
pub struct Quotas(Vec<Rule>);

pub struct Rule {
    pub config: QuotaConfig,
    /// For callers on public endpoints.
    public_limit: u32,
    /// Of all but the limit, so that a reload, even one that changes the limit, resets no counter.
    hash: u64,
}

/// Where a call goes. A built-in tool on `/mcp` belongs to no API.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub api: &'a str,
    pub api_hash: u64,
    pub tool: &'a str,
}

impl Quotas {
    pub fn resolve(configs: &[QuotaConfig], is_secured: bool, resolver: &mut Resolver<'_>) -> Self {
        let mut rules = Vec::<Rule>::new();
        for (n, config) in configs.iter().enumerate() {
            if !(Duration::from_millis(1)..=LONGEST_WINDOW).contains(&config.window) {
                resolver.check::<()>(
                    Err("must be between a millisecond and a year"),
                    &["quotas", &n.to_string(), "window"],
                );
            }
            rules.push(Rule::new(config.clone(), config.limit));
        }
        if is_secured && !rules.iter().any(|rule| rule.config.per == Per::Caller && !rule.is_filtered()) {
            let usual = QuotaConfig {
                per: Per::Caller,
                limit: CALLS_A_MINUTE,
                window: Duration::from_mins(1),
                apis: Vec::new(),
                tools: Vec::new(),
            };
            rules.push(Rule::new(usual, PUBLIC_CALLS_A_MINUTE));
        }
        // Two rules that count the same thing share a counter, and the lower limit decides.
        rules.sort_by_key(|rule| (rule.hash, rule.config.limit));
        rules.dedup_by_key(|rule| rule.hash);
        Self(rules)
    }

    pub fn rules(&self) -> &[Rule] {
        &self.0
    }

    /// Counts the call against every rule that covers it. If one refuses, none is spent.
    pub async fn spend(&self, store: &Store, caller: &Caller, target: Target<'_>) -> Result<(), Failure> {
        let covering = || self.0.iter().filter(|rule| rule.covers(target));
        let charges: Vec<_> = covering().map(|rule| rule.charge(caller, target.api_hash)).collect();
        if charges.is_empty() {
            return Ok(());
        }
        store.counters.spend(&charges, store.shared()).await.map_err(|exhausted| {
            let per = covering().nth(exhausted.index).map_or(Per::Caller, |rule| rule.config.per);
            refusal(per, charges[exhausted.index], Duration::from_millis(exhausted.wait_ms))
        })
    }
}

impl Rule {
    fn new(mut config: QuotaConfig, public_limit: u32) -> Self {
        config.apis.sort_unstable();
        config.tools.sort_unstable();
        let per = ["caller", "org", "api"][config.per as usize];
        let hash = text::short_hash(&[
            per,
            &config.window.as_millis().to_string(),
            &config.apis.join(" "),
            &config.tools.join(" "),
        ]);
        Self { config, public_limit, hash }
    }

    pub fn is_filtered(&self) -> bool {
        !self.config.apis.is_empty() || !self.config.tools.is_empty()
    }

    pub fn covers(&self, target: Target<'_>) -> bool {
        let passes =
            |filter: &[String], name| filter.is_empty() || filter.iter().any(|pattern| matches_glob(pattern, name));
        passes(&self.config.apis, target.api)
            && passes(&self.config.tools, target.tool)
            && !(self.config.per == Per::Api && target.api.is_empty())
    }

    /// A caller without an organisation is one by itself.
    pub fn charge(&self, caller: &Caller, api_hash: u64) -> Charge {
        let counted = match self.config.per {
            Per::Caller => caller.hash,
            Per::Org => caller.org.as_ref().map_or(caller.hash, |org| text::short_hash(&["org", org])),
            Per::Api => api_hash,
        };
        let limit = if matches!(caller.kind, CallerKind::Public) { self.public_limit } else { self.config.limit };
        Charge { key: counted ^ self.hash, limit, window_ms: self.config.window.as_millis() as u64 }
    }
}

fn refusal(per: Per, charge: Charge, wait: Duration) -> Failure {
    let whose = ["Your", "Your organisation's", "This API's"][per as usize];
    let window = Duration::from_millis(charge.window_ms);
    let message = format!(
        "{whose} quota of {} per {} is used up. Nothing was sent.",
        text::count(charge.limit as usize, "call"),
        humantime::format_duration(window)
    );
    let wait_seconds = wait.as_millis().div_ceil(1000) as u64;
    let mut failure = Failure::new(
        FailureCode::RateLimited,
        message,
        format!("Wait {}, then try again.", text::count(wait_seconds as usize, "second")),
    );
    failure.retry_at = Some(SystemTime::now() + wait);
    failure.rate_limit = Some(RateLimit { limit: charge.limit, window_seconds: window.as_secs().max(1), wait_seconds });
    failure
}
