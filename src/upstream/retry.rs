//! Decides whether a request may be sent again, and after how long.

use std::time::Duration;

use super::exchange::Verdict;
use crate::net;

const MAX_RETRIES: u32 = 2;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// A longer `Retry-After` is passed on to the agent, and not waited out.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// A request that was turned away is sent again this often. A busy server's GOAWAY may meet it several times.
const MAX_RESENDS: u32 = 20;
const LONGEST_RESEND_PAUSE: Duration = Duration::from_millis(128);

/// How one attempt ended.
pub type Attempt<'a> = Result<Verdict, &'a net::Error>;

/// Returns whether the attempt says that the upstream is down, and not merely that it dislikes this request.
pub fn is_outage(attempt: Attempt<'_>) -> bool {
    match attempt {
        Ok(verdict) => matches!(verdict, Verdict::Outage { .. }),
        Err(error) => !matches!(error, net::Error::TooLarge(_) | net::Error::NoRoom(_)),
    }
}

/// Returns how long to wait before a request that was turned away is sent again, if it is to be.
pub fn pause_before_resend(resends_so_far: u32) -> Option<Duration> {
    if resends_so_far >= MAX_RESENDS {
        return None;
    }
    let backoff = Duration::from_millis(1 << resends_so_far).min(LONGEST_RESEND_PAUSE);
    Some(backoff.mul_f64(fastrand::f64()))
}

/// Returns how long to wait before the next retry, if there is to be one.
pub fn pause(attempt: Attempt<'_>, is_repeatable: bool, retries_so_far: u32) -> Option<Duration> {
    let asked_wait = match attempt {
        Err(net::Error::NotSent(cause)) if !cause.is_bad_certificate() => Duration::ZERO,
        Err(net::Error::Broken(_)) if is_repeatable => Duration::ZERO,
        Ok(Verdict::Busy { retry_after } | Verdict::Outage { retry_after }) if is_repeatable => {
            retry_after.unwrap_or_default()
        }
        _ => return None,
    };
    if retries_so_far >= MAX_RETRIES || asked_wait > LONGEST_WAIT {
        return None;
    }
    let backoff = FIRST_BACKOFF * 2_u32.pow(retries_so_far);
    let jitter = 0.5 + fastrand::f64() / 2.0;
    Some(asked_wait + backoff.mul_f64(jitter))
}
