//! What `doctor` found, with a line for each check.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, has_errors};
use crate::text;

/// The checks that `doctor` has made, in order.
#[derive(Default)]
pub struct Checklist(Vec<Check>);

#[derive(Serialize)]
struct Check {
    status: Status,
    step: &'static str,
    subject: String,
    message: String,
    /// The setting that is at fault, if the check failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    setting: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Skipped,
    Failed,
}

/// A check that awaits its outcome.
pub struct PendingCheck<'a> {
    checklist: &'a mut Checklist,
    step: &'static str,
    subject: &'a str,
}

impl Checklist {
    /// Starts the check of one `step` for `subject`, which is an API, an issuer or the like.
    pub fn check<'a>(&'a mut self, step: &'static str, subject: &'a str) -> PendingCheck<'a> {
        PendingCheck { checklist: self, step, subject }
    }

    /// Adds a failed check for each error of a config, or else one that passed. Warnings are `validate`'s to show.
    pub fn add_findings(&mut self, subject: &str, findings: &[Diagnostic]) {
        if !has_errors(findings) {
            self.check("config", subject).ok("it loads");
        }
        for error in findings.iter().filter(|finding| finding.is_error()) {
            let place = match &error.place {
                Some(place) => place.to_string(),
                None => subject.to_owned(),
            };
            let message = format!("{}: {}; {}", error.code.id(), error.message, error.remedy);
            self.check("config", subject).failed(message, place);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Returns whether no check failed.
    pub fn is_healthy(&self) -> bool {
        self.fault_count() == 0
    }

    pub fn to_json(&self) -> Value {
        json!({"ok": self.is_healthy(), "checks": self.0})
    }

    fn fault_count(&self) -> usize {
        self.0.iter().filter(|check| check.status == Status::Failed).count()
    }
}

impl PendingCheck<'_> {
    pub fn ok(self, message: impl Display) {
        self.finish(Status::Ok, &message, None);
    }

    pub fn skipped(self, message: impl Display) {
        self.finish(Status::Skipped, &message, None);
    }

    /// Records a fault, with the `setting` that the operator should look at.
    pub fn failed(self, message: impl Display, setting: impl Into<String>) {
        self.finish(Status::Failed, &message, Some(setting.into()));
    }

    fn finish(self, status: Status, message: &dyn Display, setting: Option<String>) {
        // Tokens and servers have a say in messages, and must not steer the terminal.
        let message = message.to_string().replace(char::is_control, " ");
        self.checklist.0.push(Check { status, step: self.step, subject: self.subject.into(), message, setting });
    }
}

impl Display for Checklist {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Check { status, step, subject, message, setting } in &self.0 {
            let mark = match status {
                Status::Ok => "ok",
                Status::Skipped => "skip",
                Status::Failed => "FAIL",
            };
            writeln!(f, "{mark:5} {step:14} {subject}: {message}")?;
            if let Some(setting) = setting {
                writeln!(f, "{:20} check {setting}", "")?;
            }
        }
        write!(f, "{}, {}", text::count(self.0.len(), "check"), text::count(self.fault_count(), "fault"))
    }
}
