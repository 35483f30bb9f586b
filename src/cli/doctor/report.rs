//! What `doctor` found, a line for each check.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::Diagnostic;
use crate::text;

#[derive(Default)]
pub struct Report(Vec<Check>);

#[derive(Serialize)]
struct Check {
    status: Status,
    step: &'static str,
    subject: String,
    message: String,
    /// The one at fault.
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
pub struct Step<'a> {
    report: &'a mut Report,
    step: &'static str,
    subject: &'a str,
}

impl Report {
    pub fn step<'a>(&'a mut self, step: &'static str, subject: &'a str) -> Step<'a> {
        Step { report: self, step, subject }
    }

    /// Warnings are `validate`'s to show.
    pub fn findings(&mut self, subject: &str, findings: &[Diagnostic]) {
        let mut errors = findings.iter().filter(|finding| finding.is_error()).peekable();
        if errors.peek().is_none() {
            self.step("config", subject).ok("it loads");
        }
        for error in errors {
            let place = error.place.as_ref().map_or_else(|| subject.to_owned(), ToString::to_string);
            self.step("config", subject)
                .failed(format!("{}: {}; {}", error.code.id(), error.message, error.remedy), place);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn is_healthy(&self) -> bool {
        self.faults() == 0
    }

    pub fn to_json(&self) -> Value {
        json!({"ok": self.is_healthy(), "checks": self.0})
    }

    fn faults(&self) -> usize {
        self.0.iter().filter(|check| check.status == Status::Failed).count()
    }
}

impl Step<'_> {
    pub fn ok(self, message: impl AsRef<str>) {
        self.end(Status::Ok, message.as_ref(), None);
    }

    pub fn skipped(self, message: impl AsRef<str>) {
        self.end(Status::Skipped, message.as_ref(), None);
    }

    pub fn failed(self, message: impl AsRef<str>, setting: impl Into<String>) {
        self.end(Status::Failed, message.as_ref(), Some(setting.into()));
    }

    /// Returns whether it passed.
    pub fn judge(self, outcome: Result<String, String>, setting: &str) -> bool {
        let has_passed = outcome.is_ok();
        match outcome {
            Ok(message) => self.ok(message),
            Err(message) => self.failed(message, setting),
        }
        has_passed
    }

    fn end(self, status: Status, message: &str, setting: Option<String>) {
        // Tokens and servers have a say in messages, and must not steer the terminal.
        let message = message.replace(char::is_control, " ");
        self.report.0.push(Check { status, step: self.step, subject: self.subject.into(), message, setting });
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Check { status, step, subject, message, setting } in &self.0 {
            let mark = match status {
                Status::Ok => "ok",
                Status::Skipped => "skip",
                Status::Failed => "FAIL",
            };
            writeln!(f, "{mark:5} {step:14} {subject}: {message}")?;
            setting.iter().try_for_each(|setting| writeln!(f, "{:20} check {setting}", ""))?;
        }
        write!(f, "{}, {}", text::count(self.0.len(), "check"), text::count(self.faults(), "fault"))
    }
}
