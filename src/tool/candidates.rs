//! Gives each operation its generated name, the settings that config has for that name, and its risk under those.

use std::collections::BTreeMap;

use typed_arena::Arena;

use super::describer::{Candidate, Describer, Reporter};
use super::names;
use super::policy::Judge;
use crate::config::{ApiConfig, Conflict, Risk, ToolNames, ToolRule};
use crate::diagnostic::Code;
use crate::spec::schema::Schemas;
use crate::text;

/// The settings of a tool that patterns match are kept in `merged_rules`.
pub fn name_operations<'a, D: Describer>(
    describer: &D,
    mut operations: Vec<D::Operation>,
    config: &'a ApiConfig,
    schemas: &Schemas,
    merged_rules: &'a Arena<ToolRule>,
    reporter: &mut Reporter<'_>,
) -> Vec<Candidate<'a, D::Operation>> {
    let infos: Vec<_> = operations.iter_mut().map(|operation| describer.take_info(operation)).collect();
    let names = names::of_operations(&infos);
    let no_rule = &*merged_rules.alloc(ToolRule::default());
    let patterns = config.tool_patterns();
    let mut judge = Judge::new(config, schemas);
    let mut surprises = Surprises::default();
    let mut candidates = Vec::with_capacity(operations.len());
    for ((operation, info), name) in operations.into_iter().zip(infos).zip(names) {
        let facts = describer.facts(&operation);
        let description = if describer.judges_by_description() { &*info.description } else { "" };
        let mut rule = config.tools.get(&name).unwrap_or(no_rule);
        let mut is_enabled_by_pattern = false;
        let whole_name = Some(info.name_words.join("_").into_boxed_str()).filter(|whole| **whole != name);
        let names = ToolNames { generated: &name, whole: whole_name.as_deref() };
        let judgement = match config.merge_settings(&patterns, names) {
            None => judge.judge(&facts, &info.summary, description, rule),
            Some(mut merged) => {
                let judgement =
                    judge.judge_under_pattern(&facts, &info.summary, description, &merged.rule, merged.pattern_risk);
                if merged.pattern_risk.is_some_and(|risk| risk < judgement.risk) && judgement.concern.is_none() {
                    surprises.not_lowered.push(name.clone());
                }
                if let Some(conflict) = merged.conflict {
                    surprises.add_conflict(&conflict, &name);
                    merged.rule.enabled = Some(false);
                }
                // What the spec gains must not be opened for its name alone, to the public or where its risk is closed.
                if judgement.risk != Risk::Read || merged.pattern_risk.is_some() {
                    merged.rule.public = rule.public;
                }
                if config.roles.of(judgement.risk).is_none() {
                    merged.rule.roles.clone_from(&rule.roles);
                }
                is_enabled_by_pattern = merged.is_enabled_by_pattern;
                rule = merged_rules.alloc(merged.rule);
                judgement
            }
        };
        candidates.push(Candidate {
            operation,
            info,
            name,
            whole_name,
            rule,
            judgement,
            is_enabled_by_pattern,
            call_rules: Vec::new(),
        });
    }
    surprises.report(reporter);
    candidates
}

/// The tools on which patterns do not have the effect that their author may expect.
#[derive(Default)]
struct Surprises {
    not_lowered: Vec<String>,
    /// The keys are two patterns, and the setting on which they disagree.
    conflicts: BTreeMap<([String; 2], String), Vec<String>>,
}

impl Surprises {
    fn add_conflict(&mut self, conflict: &Conflict, tool: &str) {
        self.conflicts.entry((conflict.patterns.clone(), conflict.key.clone())).or_default().push(tool.into());
    }

    fn report(self, reporter: &mut Reporter<'_>) {
        for (([first, second], key), tools) in self.conflicts {
            let count = text::count(tools.len(), "tool");
            let message =
                format!("{count} withheld, as `{first}` and `{second}` disagree on `{key}`: {}", tools.join(", "));
            reporter.report(Code::PatternConflict.says(message), &["tools", &second]);
        }
        if !self.not_lowered.is_empty() {
            let count = text::count(self.not_lowered.len(), "operation");
            let tools = self.not_lowered.join(", ");
            let message = format!("a pattern does not lower the risk of {count} with a sign of writing: {tools}");
            reporter.report(Code::RiskNotLowered.says(message), &["tools"]);
        }
    }
}
