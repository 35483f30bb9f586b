//! What a backend gives [`Upstream`](super::Upstream) so that its requests can be timed, retried and authorized.

use std::time::Duration;

use http::{HeaderMap, StatusCode};

use super::credential::Presented;
use crate::net;

/// One call's request, in its backend's own protocol.
pub trait Exchange {
    type Reply;

    /// Sends the request once with this credential, and reads the whole reply.
    fn attempt(&self, credential: &Presented<'_>) -> impl Future<Output = Result<Self::Reply, net::Error>>;

    /// Says what a reply means. Before it says [`Verdict::Redirected`], it changes the request.
    fn judge(&mut self, reply: &Self::Reply) -> Verdict;

    /// Returns whether sending the request twice does no more than sending it once.
    fn is_repeatable(&self) -> bool;

    /// Takes the credential's secrets out of the reply that ends the call.
    fn redact(reply: &mut Self::Reply, credential: &Presented<'_>);
}

/// What a reply means for the rest of the call.
#[derive(Clone, Copy, Debug)]
pub enum Verdict {
    /// The reply is the API's answer, whether a success or an error.
    Final,
    /// The request has been changed to go where the reply points.
    Redirected,
    /// The request was turned away unread, so it can be sent with a new token whatever it does.
    CredentialRefused,
    /// The API is healthy, and cannot take the request now.
    Busy { retry_after: Option<Duration> },
    /// The API is down, which counts towards opening its circuit breaker.
    Outage { retry_after: Option<Duration> },
}

impl Verdict {
    /// Says what an HTTP status means for retries and for the circuit breaker.
    pub fn of_status(status: StatusCode, headers: &HeaderMap) -> Self {
        match status.as_u16() {
            401 => Self::CredentialRefused,
            408 | 429 => Self::Busy { retry_after: net::retry_after(headers) },
            502..=504 => Self::Outage { retry_after: net::retry_after(headers) },
            _ => Self::Final,
        }
    }
}
