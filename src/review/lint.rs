//! How ready the enabled tools are for agents.
//!
//! Each tool starts with 100 points and loses some for each finding. The score is their mean, so one
//! flaw costs a large API little, and a flaw in every tool costs any API the same.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use super::one_line;
use crate::config::{Confirm, Mode, Risk};
use crate::text;
use crate::tool::{Tool, ToolTable};

/// Clients put the server's name before a tool's, and some allow 60 characters for both.
const LONG_NAME: usize = 48;
/// Some clients show a model no more tools than this.
const MANY_TOOLS: usize = 40;
/// Findings of one rule that are displayed. All are serialised.
const SHOWN: usize = 10;

/// Words that say nothing of what a tool acts on.
const HOLLOW_WORDS: &str = "action all api by call create data delete do execute fetch get handle handler id index info \
    item items list main method object op operation patch post process put request resource root run set update v1 v2 v3";

#[derive(Debug, Serialize)]
pub struct Report {
    /// From 0 to 100.
    pub score: u32,
    pub tools: usize,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    /// Absent if it is about the whole API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    pub message: String,
    pub fix: &'static str,
    /// What it takes from the points of the tool, or of the API.
    pub cost: u32,
}

struct Rule {
    name: &'static str,
    cost: u32,
    fix: &'static str,
    check: fn(&Tool, &Descriptions<'_>) -> Option<String>,
}

/// The tools that have each description.
type Descriptions<'a> = HashMap<String, Vec<&'a str>>;

const RULES: [Rule; 10] = [
    Rule {
        name: "missing-description",
        cost: 40,
        fix: "say what it does and when to use it, in the spec or as `description` under [tools.<name>]",
        check: |tool, _| is_undescribed(tool).then(|| "it has no description".into()),
    },
    Rule {
        name: "unconfirmed-destructive",
        cost: 30,
        fix: "set `confirm` to \"argument\" or \"person\"",
        check: |tool, _| {
            (tool.risk == Risk::Destructive && tool.confirm == Confirm::None)
                .then(|| "it is destructive, and runs without confirmation".into())
        },
    },
    Rule {
        name: "public-write",
        cost: 30,
        fix: "remove `public = true`",
        check: |tool, _| {
            (tool.access_rule.is_public && tool.risk != Risk::Read).then(|| "it writes, and anyone may call it".into())
        },
    },
    Rule {
        name: "duplicate-description",
        cost: 25,
        fix: "say what sets it apart, in the spec or as `description` under [tools.<name>]",
        check: |tool, descriptions| {
            let twin = descriptions.get(&tool.shown_description())?.iter().find(|name| **name != tool.name)?;
            Some(format!("it has the same description as `{twin}`"))
        },
    },
    Rule {
        name: "vague-name",
        cost: 15,
        fix: "set `name` under [tools.<name>] to a verb and its object, such as `list_orders`",
        check: |tool, _| why_vague(&tool.name).map(Into::into),
    },
    Rule {
        name: "risky-operation",
        cost: 10,
        fix: "limit it with `roles`, set `confirm = \"person\"`, or disable it",
        check: |tool, _| {
            let sensitive = tool.sensitive_word.map(|word| format!("it has the sensitive word `{word}`"));
            let why = (tool.risk == Risk::Destructive).then(|| "it is destructive".into()).or(sensitive)?;
            (tool.access_rule.roles.is_empty() && tool.confirm != Confirm::Person).then(|| why + ", and needs no role")
        },
    },
    Rule {
        name: "folded-schema",
        cost: 10,
        fix: "remove the fields that agents do not need, with an overlay",
        check: |tool, _| {
            tool.definition().is_folded.then(|| "its schema is too large to list, so an agent must look it up".into())
        },
    },
    Rule {
        name: "long-name",
        cost: 5,
        fix: "set a shorter `name` under [tools.<name>]",
        check: |tool, _| (tool.name.len() > LONG_NAME).then(|| format!("its name has {} characters", tool.name.len())),
    },
    Rule {
        name: "undescribed-argument",
        cost: 5,
        fix: "describe the parameter in the spec, or with an overlay",
        check: |tool, _| {
            let inputs = tool.inputs().into_iter();
            let bare =
                inputs.filter(|(_, input)| input.is_required && !input.is_body() && input.description().is_empty());
            let names: Vec<_> = bare.map(|(name, _)| format!("`{name}`")).collect();
            (!names.is_empty()).then(|| format!("it requires {}, with no description", names.join(", ")))
        },
    },
    Rule {
        name: "deprecated",
        cost: 5,
        fix: "enable its successor in its place",
        check: |tool, _| tool.is_deprecated.then(|| "the spec marks it deprecated".into()),
    },
];

pub fn lint(table: &ToolTable) -> Report {
    let mut descriptions = Descriptions::new();
    table.tools.iter().for_each(|tool| descriptions.entry(tool.shown_description()).or_default().push(&tool.name));
    let mut findings = Vec::from_iter(of_api(table));
    let api_cost: u32 = findings.iter().map(|finding| finding.cost).sum();

    let mut points = vec![100_u32; table.tools.len()];
    for Rule { name, cost, fix, check } in RULES {
        for (tool, points) in table.tools.iter().zip(&mut points) {
            let Some(message) = check(tool, &descriptions) else { continue };
            *points = points.saturating_sub(cost);
            findings.push(Finding { rule: name, tool: Some(tool.name.clone()), message, fix, cost });
        }
    }
    // Rounded down, so that 100 means no finding.
    let mean = points.iter().sum::<u32>().checked_div(points.len() as u32).unwrap_or_default();
    Report { score: mean.saturating_sub(api_cost), tools: table.tools.len(), findings }
}

fn of_api(table: &ToolTable) -> Option<Finding> {
    let (rule, cost, message, fix) = match table.tools.len() {
        0 => ("no-tools", 100, "no operation is enabled".into(), "set `expose = \"read\"`, or enable tools by name"),
        count if count > MANY_TOOLS && table.mode == Mode::Direct => {
            let message = format!("{count} tools are listed directly, and some clients take only {MANY_TOOLS}");
            ("too-many-tools", 20, message, "set `mode = \"auto\"`, or enable fewer tools")
        }
        _ => return None,
    };
    Some(Finding { rule, tool: None, message, fix, cost })
}

/// A tool of which nothing is said is described by its route.
fn is_undescribed(tool: &Tool) -> bool {
    tool.description.is_empty()
}

fn why_vague(name: &str) -> Option<&'static str> {
    let words = text::words(name);
    let is_digest = |word: &str| {
        word.len() == 8
            && word.bytes().all(|byte| byte.is_ascii_hexdigit())
            && word.contains(|c: char| c.is_ascii_digit())
    };
    let is_counter = |word: &str| word.len() == 1 && word.parse::<u8>().is_ok();
    if words.iter().all(|word| HOLLOW_WORDS.split(' ').any(|hollow| hollow == word)) {
        Some("its name does not say what it acts on")
    } else if words.last().is_some_and(|last| is_digest(last) || is_counter(last)) {
        Some("its name ends in a number that tells an agent nothing")
    } else {
        None
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tools, findings) = (text::count(self.tools, "tool"), text::count(self.findings.len(), "finding"));
        write!(f, "score {} of 100, {tools}, {findings}", self.score)?;
        for group in self.findings.chunk_by(|a, b| a.rule == b.rule) {
            write!(f, "\n\n{} ({})", group[0].rule, group.len())?;
            for Finding { tool, message, .. } in group.iter().take(SHOWN) {
                write!(f, "\n  {}: {}", tool.as_deref().unwrap_or("the API"), one_line(message))?;
            }
            if group.len() > SHOWN {
                write!(f, "\n  and {} more", group.len() - SHOWN)?;
            }
            write!(f, "\n  fix: {}", group[0].fix)?;
        }
        Ok(())
    }
}
