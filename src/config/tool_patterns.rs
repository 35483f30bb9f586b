//! Works out the settings of one tool from the entries of `[tools]`, whose keys are names or patterns.
//!
//! Each key is settled by itself. The tool's own entry beats any pattern, and a pattern beats those that include it.

use std::cmp::Reverse;

use super::api::{ApiConfig, ToolRule};
use super::resolver::Resolver;
use super::risk::Risk;
use crate::text::matches_glob;

/// The settings of one tool that patterns match.
pub struct MergedSettings {
    /// This holds all but a pattern's `risk` and `enabled = true`, which count for less than the tool's own.
    pub rule: ToolRule,
    pub pattern_risk: Option<Risk>,
    pub is_enabled_by_pattern: bool,
    pub conflict: Option<Conflict>,
}

/// Two patterns give a key different values, and neither includes the other.
pub struct Conflict {
    pub key: String,
    pub patterns: [String; 2],
}

pub fn is_pattern(key: &str) -> bool {
    key.contains('*')
}

/// The names by which config finds an operation.
#[derive(Clone, Copy)]
pub struct ToolNames<'a> {
    pub generated: &'a str,
    /// This is the name before it was shortened, or given a suffix to tell it from another, if either happened.
    pub whole: Option<&'a str>,
}

impl ToolNames<'_> {
    /// A pattern also matches the whole name, so that it does not lose a tool when the spec gains a similar one.
    pub fn are_matched_by(self, key: &str) -> bool {
        matches_glob(key, self.generated) || self.whole.is_some_and(|whole| is_pattern(key) && matches_glob(key, whole))
    }
}

impl ApiConfig {
    /// Returns the keys of `[tools]` that are patterns.
    pub fn tool_patterns(&self) -> Vec<&String> {
        self.tools.keys().filter(|key| is_pattern(key)).collect()
    }

    /// Returns the settings of a tool, if any of `patterns` matches it.
    pub fn merge_settings(&self, patterns: &[&String], names: ToolNames<'_>) -> Option<MergedSettings> {
        let matching = patterns.iter().filter(|pattern| names.are_matched_by(pattern));
        let mut layers: Vec<_> = matching.map(|pattern| (pattern.as_str(), &self.tools[*pattern])).collect();
        if layers.is_empty() {
            return None;
        }
        // A pattern that includes another has fewer letters, or as many and more stars.
        layers.sort_by_key(|(pattern, _)| {
            let star_count = pattern.matches('*').count();
            (pattern.len() - star_count, Reverse(star_count))
        });
        let mut merger = Merger { layers: &layers, conflict: None };
        let mut rule = self.tools.get(names.generated).cloned().unwrap_or_default();
        merger.fill("description", &mut rule.description, |layer| layer.description.as_ref());
        merger.fill("scopes", &mut rule.scopes, |layer| layer.scopes.as_ref());
        merger.fill("roles", &mut rule.roles, |layer| layer.roles.as_ref());
        merger.fill("public", &mut rule.public, |layer| layer.public.as_ref());
        merger.fill("confirm", &mut rule.confirm, |layer| layer.confirm.as_ref());
        merger.fill("fields", &mut rule.fields, |layer| layer.fields.as_ref());
        for (_, layer) in &layers {
            rule.remove.extend_from_slice(&layer.remove);
            rule.audit_fields.extend_from_slice(&layer.audit_fields);
            rule.allow_slashes.extend_from_slice(&layer.allow_slashes);
            for name in layer.bind.keys() {
                if !rule.bind.contains_key(name)
                    && let Some(binding) = merger.pick(&format!("bind.{name}"), |layer| layer.bind.get(name))
                {
                    rule.bind.insert(name.clone(), binding);
                }
            }
        }

        let mut pattern_risk = None;
        if rule.risk.is_none() {
            pattern_risk = merger.pick("risk", |layer| layer.risk.as_ref());
        }
        let mut is_enabled_by_pattern = false;
        if rule.enabled.is_none() {
            match merger.pick("enabled", |layer| layer.enabled.as_ref()) {
                Some(true) => is_enabled_by_pattern = true,
                Some(false) => rule.enabled = Some(false),
                None => {}
            }
        }
        Some(MergedSettings { rule, pattern_risk, is_enabled_by_pattern, conflict: merger.conflict })
    }

    /// Reports the patterns that no generated name could match, and the keys that make sense only for one tool.
    pub(super) fn check_tool_patterns(&self, resolver: &mut Resolver<'_>) {
        for pattern in self.tool_patterns() {
            if !pattern.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '_' | '*')) {
                let reason = "a pattern matches generated names, which have only lower-case letters, digits and `_`";
                resolver.reject(reason, &["tools", pattern]);
            }
            let rule = &self.tools[pattern];
            let single_keys = [
                ("name", rule.name.is_some()),
                ("base_url", rule.base_url.is_some()),
                ("paging", rule.paging.is_some()),
            ];
            for (key, is_set) in single_keys {
                if is_set {
                    resolver
                        .reject("this is set for one tool by its name, and not by a pattern", &["tools", pattern, key]);
                }
            }
        }
    }
}

struct Merger<'a> {
    /// These are the patterns that match, the widest first.
    layers: &'a [(&'a str, &'a ToolRule)],
    conflict: Option<Conflict>,
}

impl<'a> Merger<'a> {
    fn fill<T: Clone + PartialEq + 'a>(
        &mut self,
        key: &str,
        own: &mut Option<T>,
        get: fn(&'a ToolRule) -> Option<&'a T>,
    ) {
        if own.is_none() {
            *own = self.pick(key, get);
        }
    }

    /// Returns the value of the narrowest pattern that has one.
    fn pick<T: Clone + PartialEq + 'a>(&mut self, key: &str, get: impl Fn(&'a ToolRule) -> Option<&'a T>) -> Option<T> {
        let mut given = self.layers.iter().rev().filter_map(|(pattern, layer)| Some((*pattern, get(layer)?)));
        let (narrowest, value) = given.next()?;
        if let Some((rival, _)) = given.find(|(wider, other)| *other != value && !matches_glob(wider, narrowest)) {
            self.conflict.get_or_insert(Conflict { key: key.into(), patterns: [rival.into(), narrowest.into()] });
        }
        Some(value.clone())
    }
}
