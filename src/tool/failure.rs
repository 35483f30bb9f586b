//! Why a call failed, in the form that the agent reads.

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
    #[serde(skip_serializing_if = "Option::is_none", with = "humantime_serde")]
    pub retry_at: Option<std::time::SystemTime>,
    pub next_steps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FailureCode {
    InvalidArguments,
    /// The caller's credential lacks a claim that the call is bound to.
    ClaimMissing,
    /// The upstream answered with a status that is not a success.
    UpstreamError,
    UpstreamUnreachable,
    UpstreamTimeout,
    ReplyTooLarge,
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
