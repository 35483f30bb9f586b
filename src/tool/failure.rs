//! Why a call failed, in the form that the agent reads.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Failure(Box<Details>);

#[derive(Clone, Debug, Serialize)]
pub struct Details {
    pub code: FailureCode,
    pub message: String,
    /// The upstream's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub issues: Vec<Issue>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "write_time")]
    pub retry_at: Option<SystemTime>,
    pub next_steps: Vec<String>,
    /// For the transport's headers.
    #[serde(skip)]
    pub rate_limit: Option<RateLimit>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RateLimit {
    pub limit: u32,
    pub window_seconds: u64,
    pub wait_seconds: u64,
}

/// Rounded up, so that a retry at that time is never early.
fn write_time<S: serde::Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| humantime::format_rfc3339_millis(time + Duration::from_millis(1)).to_string()).serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "snake_case")]
pub enum FailureCode {
    InvalidArguments,
    ConfirmationRequired,
    RateLimited,
    /// Too many calls are in flight.
    Overloaded,
    /// The caller's credential lacks a claim that the call is bound to.
    ClaimMissing,
    /// The API is called as the caller, who has no token to exchange.
    TokenRequired,
    TokenExchangeFailed,
    /// The upstream answered with a status that is not a success.
    UpstreamError,
    UpstreamUnreachable,
    UpstreamTimeout,
    /// The upstream's breaker is open, or something of the gateway's own is down.
    Unavailable,
    ReplyTooLarge,
}

impl FailureCode {
    /// For metrics and the audit line.
    pub fn label(self) -> &'static str {
        self.into()
    }
}

/// One thing that is wrong with the arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Issue {
    pub path: String,
    pub problem: String,
    pub expected: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

impl Issue {
    pub fn new(path: impl Into<String>, problem: impl Into<String>, expected: impl Into<String>) -> Self {
        Self { path: path.into(), problem: problem.into(), expected: expected.into(), suggestion: None }
    }
}

impl Failure {
    pub fn new(code: FailureCode, message: impl Into<String>, next_step: impl Into<String>) -> Self {
        let (message, next_steps) = (message.into(), vec![next_step.into()]);
        Self(Box::new(Details {
            code,
            message,
            status: None,
            body: None,
            issues: Vec::new(),
            retry_at: None,
            rate_limit: None,
            next_steps,
        }))
    }

    /// `issues` may be the first few of `total`.
    pub fn invalid_arguments(issues: Vec<Issue>, total: usize) -> Self {
        let message = format!("The arguments have {}. Nothing was sent.", crate::text::count(total, "problem"));
        let mut failure =
            Self::new(FailureCode::InvalidArguments, message, "Correct each issue, then call the tool again.");
        failure.issues = issues;
        failure
    }
}

impl From<Issue> for Failure {
    fn from(issue: Issue) -> Self {
        Self::invalid_arguments(vec![issue], 1)
    }
}

impl std::ops::Deref for Failure {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl std::ops::DerefMut for Failure {
    fn deref_mut(&mut self) -> &mut Details {
        &mut self.0
    }
}
