//! Scores how ready the enabled tools are for agents.
//!
//! Each tool starts with 100 points and loses some for each finding. The score is their mean, so one
//! flaw costs a large API little, and a flaw in every tool costs any API the same.

use std::fmt;

use serde::Serialize;

use super::lint_rules::{ForMcp, LintRule, NamesByDescription, RULES};
use super::wording::one_line;
use crate::config::Mode;
use crate::text;
use crate::tool::{HeldBack, Route, ToolTable};

/// Some clients show a model no more tools than this.
const MANY_TOOLS: usize = 40;
/// The most findings of one rule that are displayed. All are serialised.
const MAX_SHOWN: usize = 10;

/// What `lint` says of one API.
#[derive(Debug, Serialize)]
pub struct LintReport {
    /// The score, from 0 to 100.
    pub score: u32,
    /// The number of tools that were judged.
    pub tools: usize,
    /// The findings, the gravest first.
    pub findings: Vec<LintFinding>,
    /// The operations that `expose` does not serve. They cost no points.
    pub held_back: Vec<HeldBackOperation>,
}

/// Why one operation is held back, and how to serve it.
#[derive(Debug, Serialize)]
pub struct HeldBackOperation {
    pub tool: String,
    pub route: Route,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    /// The lines of config that enable it.
    pub toml: String,
}

/// One rule that a tool, or the API as a whole, does not meet.
#[derive(Debug, Serialize)]
pub struct LintFinding {
    pub rule: &'static str,
    /// The tool's name. It is absent if the finding is about the whole API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub message: String,
    pub fix: &'static str,
    /// The points that it takes from the tool, or from the API.
    pub cost: u32,
}

/// Judges the tools of `table` by every rule.
pub fn lint(table: &ToolTable) -> LintReport {
    let mut findings = Vec::new();
    let mut api_cost = 0;
    if let Some(finding) = check_api(table) {
        api_cost = finding.cost;
        findings.push(finding);
    }

    let mut names = NamesByDescription::new();
    for tool in &table.tools {
        names.entry(tool.shown_description()).or_default().push(&tool.name);
    }
    let mut points = vec![100_u32; table.tools.len()];
    for LintRule { name, cost, fix, for_mcp, check } in RULES {
        let fix = match for_mcp {
            ForMcp::Skipped if table.offerings.is_some() => continue,
            ForMcp::OtherFix(other) if table.offerings.is_some() => other,
            _ => fix,
        };
        for (tool, points) in table.tools.iter().zip(&mut points) {
            let Some(message) = check(tool, &names) else { continue };
            *points = points.saturating_sub(cost);
            findings.push(LintFinding { rule: name, tool: Some(tool.name.clone()), message, fix, cost });
        }
    }
    // The mean is rounded down, so that 100 means no finding.
    let mean = points.iter().sum::<u32>().checked_div(points.len() as u32).unwrap_or_default();
    let held_back = table.held_back.iter().map(describe_held_back).collect();
    LintReport { score: mean.saturating_sub(api_cost), tools: table.tools.len(), findings, held_back }
}

fn describe_held_back(operation: &HeldBack) -> HeldBackOperation {
    HeldBackOperation {
        tool: operation.name.clone(),
        route: operation.route.clone(),
        reason: operation.reason().into(),
        evidence: operation.evidence().map(ToString::to_string),
        toml: operation.enabling_toml(),
    }
}

/// Returns the finding about the API as a whole, if it has no tools or lists too many.
fn check_api(table: &ToolTable) -> Option<LintFinding> {
    let count = table.tools.len();
    if count == 0 {
        let fix = match table.offerings {
            None => "set `expose = \"read\"`, or enable tools by name",
            Some(_) => "write the server's listing with `toolgate init --update`, and enable tools by name",
        };
        return Some(LintFinding {
            rule: "no-tools",
            tool: None,
            message: "no operation is enabled".into(),
            fix,
            cost: 100,
        });
    }
    if count > MANY_TOOLS && table.mode == Mode::Direct {
        return Some(LintFinding {
            rule: "too-many-tools",
            tool: None,
            message: format!("{count} tools are listed directly, and some clients take only {MANY_TOOLS}"),
            fix: "set `mode = \"auto\"`, or enable fewer tools",
            cost: 20,
        });
    }
    None
}

impl fmt::Display for LintReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tools = text::count(self.tools, "tool");
        let findings = text::count(self.findings.len(), "finding");
        write!(f, "score {} of 100, {tools}, {findings}", self.score)?;
        for group in self.findings.chunk_by(|a, b| a.rule == b.rule) {
            write!(f, "\n\n{} ({})", group[0].rule, group.len())?;
            for LintFinding { tool, message, .. } in group.iter().take(MAX_SHOWN) {
                write!(f, "\n  {}: {}", tool.as_deref().unwrap_or("the API"), one_line(message))?;
            }
            if group.len() > MAX_SHOWN {
                write!(f, "\n  and {} more", group.len() - MAX_SHOWN)?;
            }
            write!(f, "\n  fix: {}", group[0].fix)?;
        }
        write_held_back(&self.held_back, f)
    }
}

fn write_held_back(operations: &[HeldBackOperation], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Some(first) = operations.first() else { return Ok(()) };
    write!(f, "\n\nheld back ({})", operations.len())?;
    for HeldBackOperation { tool, reason, evidence, .. } in operations.iter().take(MAX_SHOWN) {
        write!(f, "\n  {tool}: {}", one_line(reason))?;
        if let Some(evidence) = evidence {
            write!(f, " ({})", one_line(evidence))?;
        }
    }
    if operations.len() > MAX_SHOWN {
        write!(f, "\n  and {} more, which --json lists", operations.len() - MAX_SHOWN)?;
    }
    write!(f, "\n  to serve one, name it in the config:")?;
    for line in first.toml.lines() {
        write!(f, "\n    {line}")?;
    }
    Ok(())
}
