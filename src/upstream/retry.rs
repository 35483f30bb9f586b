//! When a request may be sent again, and after how long.

use std::time::Duration;

use crate::config::Risk;
use crate::net;
use crate::tool::{Reply, Request};

const MAX_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// A longer `Retry-After` is passed on to the agent, not waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// Whether sending it twice does no more than sending it once. The header can only be there if
/// the spec declares it; one that config adds to every request does not count.
pub fn is_repeatable(request: &Request, risk: Risk) -> bool {
    let has_key =
        || request.headers.iter().any(|(name, key)| name.as_str().ends_with("idempotency-key") && !key.is_empty());
    risk == Risk::Read || (risk == Risk::Write && has_key())
}

/// Whether the outcome says that the upstream is down, and not merely that it dislikes this request.
pub fn is_outage(outcome: &Result<Reply, net::Error>) -> bool {
    match outcome {
        Ok(reply) => matches!(reply.status.as_u16(), 502..=504),
        Err(error) => !matches!(error, net::Error::TooLarge(_)),
    }
}

/// How long to wait before retry number `attempt`, counted from zero, if there is to be one.
pub fn pause(outcome: &Result<Reply, net::Error>, is_repeatable: bool, attempt: u32) -> Option<Duration> {
    let is_worth_it = match outcome {
        Err(net::Error::NotSent(_)) => true,
        Ok(reply) if matches!(reply.status.as_u16(), 408 | 429) => is_repeatable,
        _ => is_repeatable && is_outage(outcome),
    };
    let jittered = || (FIRST_BACKOFF * 2_u32.pow(attempt)).mul_f64(0.5 + fastrand::f64() / 2.0);
    let asked = || outcome.as_ref().ok().and_then(Reply::retry_after).unwrap_or_default();
    (is_worth_it && attempt < MAX_RETRIES)
        .then(asked)
        .filter(|asked| *asked <= LONGEST_WAIT)
        .map(|asked| asked + jittered())
}
