//! What a change lets an agent do that it could not, and what it breaks.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::arguments::Comparer;
use super::{one_line, risk_name};
use crate::config::{Confirm, Mode, Risk};
use crate::text;
use crate::tool::{AccessRule, Identity, Tool, ToolTable};

#[derive(Debug, Default, Serialize)]
pub struct Diff {
    /// Tools that change things, and that some caller can now run who could not.
    pub newly_reachable_writes: Vec<Remark>,
    /// Each `Type.field` of a GraphQL schema that was hidden from agents, and is not.
    pub unhidden_fields: Vec<String>,
    pub hidden_fields: Vec<String>,
    pub added: Vec<Entry>,
    pub removed: Vec<Entry>,
    pub changed: Vec<Change>,
    /// Changes to arguments that make calls fail which worked.
    pub breaking: Vec<Remark>,
    /// Optional ones, among them any that is no longer bound, and those that take more values.
    pub new_arguments: Vec<Remark>,
    pub reworded: Vec<Rewording>,
    pub listing: Listings,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub tool: String,
    pub route: String,
    pub risk: Risk,
    pub scopes: Vec<String>,
    pub doors: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct Remark {
    pub tool: String,
    pub detail: String,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub tool: String,
    pub what: &'static str,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Serialize)]
pub struct Rewording {
    pub tool: String,
    /// Absent for the tool's own description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
    pub old: String,
    pub new: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Listings {
    pub old: Listing,
    pub new: Listing,
}

/// The size of a direct listing, and the mode that decides whether one is sent.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Listing {
    pub tools: usize,
    pub bytes: usize,
    pub mode: Option<Mode>,
}

type Aspect = (&'static str, fn(&Tool) -> String);

const ASPECTS: [Aspect; 10] = [
    ("risk", |tool| risk_name(tool.risk).into()),
    ("scopes", |tool| set(&tool.access_rule.scopes)),
    ("doors", |tool| doors(&tool.access_rule).join(", ")),
    ("roles", |tool| set(&tool.access_rule.roles)),
    ("orgs", |tool| set(&tool.access_rule.orgs)),
    ("confirm", |tool| ["none", "argument", "person"][strictness(tool.confirm)].into()),
    ("identity", |tool| identity(tool.access_rule.identity).into()),
    ("route", |tool| tool.route.to_string()),
    ("document", |tool| tool.document().unwrap_or("(generated)").into()),
    ("origin", |tool| tool.origin().into()),
];

pub fn diff(old: &ToolTable, new: &ToolTable) -> Diff {
    Diff::between(Some(old), Some(new))
}

impl Diff {
    /// Like [`diff`], for an API that may have come or gone.
    pub fn between(old: Option<&ToolTable>, new: Option<&ToolTable>) -> Self {
        let mut diff = Self { listing: Listings { old: Listing::of(old), new: Listing::of(new) }, ..Self::default() };
        let mut before: HashMap<_, _> = tools_of(old).iter().map(|tool| (&tool.name, tool)).collect();
        let mut comparer = Comparer::default();
        for tool in tools_of(new) {
            match before.remove(&tool.name) {
                Some(earlier) => diff.compare(earlier, tool, &mut comparer),
                None => {
                    diff.added.push(Entry::of(tool));
                    diff.newly_reachable_writes
                        .extend((tool.risk != Risk::Read).then(|| Remark::on(tool, "it is new")));
                }
            }
        }
        diff.removed =
            tools_of(old).iter().filter(|tool| before.contains_key(&tool.name)).map(|tool| Entry::of(tool)).collect();
        if let Some((old, new)) = old.zip(new).filter(|(old, new)| !old.tools.is_empty() && !new.tools.is_empty()) {
            let (before, now) = (old.hidden_fields(), new.hidden_fields());
            diff.unhidden_fields = before.difference(&now).cloned().collect();
            diff.hidden_fields = now.difference(&before).cloned().collect();
        }
        diff
    }

    pub fn is_empty(&self) -> bool {
        self.sections().iter().all(|(_, lines)| lines.is_empty()) && self.listing.old == self.listing.new
    }

    fn compare(&mut self, old: &Tool, new: &Tool, comparer: &mut Comparer) {
        let change = |(what, of): Aspect| {
            Some(Change { tool: new.name.clone(), what, old: of(old), new: of(new) })
                .filter(|change| change.old != change.new)
        };
        let entries = self.entries();
        self.changed.extend(ASPECTS.into_iter().filter_map(change));
        // A write that is relabelled as a read still writes.
        let openings = if old.risk.max(new.risk) == Risk::Read { Vec::new() } else { openings(old, new) };
        self.newly_reachable_writes.extend((!openings.is_empty()).then(|| Remark::on(new, &openings.join("; "))));

        let arguments = comparer.compare(old, new);
        self.breaking.extend(arguments.breaking.iter().map(|detail| Remark::on(new, detail)));
        self.new_arguments.extend(arguments.added.iter().map(|detail| Remark::on(new, detail)));
        let old_text = old.shown_description();
        let new_text = new.shown_description();
        let own = (old_text != new_text).then_some((None, [&*old_text, &new_text]));
        let rewordings = own.into_iter().chain(arguments.reworded.into_iter().map(|(path, texts)| (Some(path), texts)));
        self.reworded.extend(rewordings.map(|(argument, [before, now])| Rewording {
            tool: new.name.clone(),
            argument,
            old: before.into(),
            new: now.into(),
        }));
        // Such as a default or a format: whatever an agent reads, no change goes unreported.
        if self.entries() == entries && old.definition().digest != new.definition().digest {
            self.changed.extend(change(("schema", |tool| format!("{:016x}", tool.definition().digest))));
        }
    }

    fn entries(&self) -> usize {
        self.changed.len() + self.breaking.len() + self.new_arguments.len() + self.reworded.len()
    }

    fn sections(&self) -> [(&'static str, Vec<&dyn fmt::Display>); 9] {
        fn lines<T: fmt::Display>(items: &[T]) -> Vec<&dyn fmt::Display> {
            items.iter().map(|item| item as _).collect()
        }
        [
            ("newly reachable writes", lines(&self.newly_reachable_writes)),
            ("fields no longer hidden", lines(&self.unhidden_fields)),
            ("fields now hidden", lines(&self.hidden_fields)),
            ("added", lines(&self.added)),
            ("removed", lines(&self.removed)),
            ("changed", lines(&self.changed)),
            ("breaking argument changes", lines(&self.breaking)),
            ("new arguments", lines(&self.new_arguments)),
            ("reworded", lines(&self.reworded)),
        ]
    }
}

/// The ways in which a caller who could not run `old` can run `new`.
fn openings(old: &Tool, new: &Tool) -> Vec<&'static str> {
    let (before, now) = (&old.access_rule, &new.access_rule);
    let admits_more = |before: &[String], now: &[String]| {
        !before.is_empty() && (now.is_empty() || now.iter().any(|name| !before.contains(name)))
    };
    let ways = [
        (old.risk == Risk::Read, "it was a read"),
        (now.is_public && !before.is_public, "it is now public"),
        (now.is_read && !before.is_read, "it is now behind the readonly door"),
        (before.scopes.iter().any(|scope| !now.scopes.contains(scope)), "it no longer needs a scope that it did"),
        (admits_more(&before.roles, &now.roles), "more roles may run it"),
        (admits_more(&before.orgs, &now.orgs), "more organisations may run it"),
        (
            before.identity == Identity::Caller && now.identity != Identity::Caller,
            "it no longer needs the caller's token",
        ),
        (strictness(new.confirm) < strictness(old.confirm), "it needs less confirmation"),
        (old.route != new.route || old.document() != new.document(), "it calls another operation"),
    ];
    ways.into_iter().filter(|(holds, _)| *holds).map(|(_, way)| way).collect()
}

fn tools_of(table: Option<&ToolTable>) -> &[Arc<Tool>] {
    table.map_or(&[], |table| &table.tools)
}

fn strictness(confirm: Confirm) -> usize {
    match confirm {
        Confirm::None => 0,
        Confirm::Argument => 1,
        Confirm::Person => 2,
    }
}

fn identity(identity: Identity) -> &'static str {
    match identity {
        Identity::Gateway => "the gateway's",
        Identity::Caller => "the caller's",
        Identity::CallerOrKeys => "the caller's, or one for key holders",
    }
}

fn doors(access_rule: &AccessRule) -> Vec<&'static str> {
    let doors = [(true, "full"), (access_rule.is_read, "readonly"), (access_rule.is_public, "public")];
    doors.into_iter().filter(|(is_open, _)| *is_open).map(|(_, endpoint_kind)| endpoint_kind).collect()
}

fn set(names: &[String]) -> String {
    let sorted = Vec::from_iter(BTreeSet::from_iter(names.iter().map(String::as_str)));
    if sorted.is_empty() { "(none)".into() } else { sorted.join(", ") }
}

impl Entry {
    fn of(tool: &Tool) -> Self {
        let Tool { name, route, risk, access_rule, .. } = tool;
        Self {
            tool: name.clone(),
            route: route.to_string(),
            risk: *risk,
            scopes: access_rule.scopes.to_vec(),
            doors: doors(access_rule),
        }
    }
}

impl Remark {
    fn on(tool: &Tool, detail: &str) -> Self {
        Self { tool: tool.name.clone(), detail: detail.into() }
    }
}

impl Listing {
    fn of(table: Option<&ToolTable>) -> Self {
        let tools = tools_of(table);
        let bytes = tools.iter().map(|tool| tool.listed_size()).sum();
        Self { tools: tools.len(), bytes, mode: table.map(|table| table.mode) }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("no change");
        }
        for (title, lines) in self.sections().iter().filter(|(_, lines)| !lines.is_empty()) {
            writeln!(f, "{title}:")?;
            lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        let Listings { old, new } = &self.listing;
        write!(f, "listing: {old} -> {new}")?;
        match old.mode.zip(new.mode).filter(|(old, new)| old != new) {
            Some((old, new)) => f.write_str(&format!(", mode {old:?} -> {new:?}").to_lowercase()),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (route, risk, scopes) = (one_line(&self.route), risk_name(self.risk), set(&self.scopes));
        write!(f, "{}: {route} ({risk}; scopes {scopes}; doors {})", self.tool, self.doors.join(", "))
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.tool, one_line(&self.detail))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, what, old, new } = self;
        write!(f, "{tool}: {what} {} -> {}", one_line(old), one_line(new))
    }
}

impl fmt::Display for Rewording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, argument, old, new } = self;
        let argument = argument.as_ref().map(|path| format!(" `{}`", one_line(path))).unwrap_or_default();
        // A long text is shown from shortly before where it starts to differ.
        let common = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
        let start = old.floor_char_boundary(common.saturating_sub(60));
        let cut = if start > 0 { "…" } else { "" };
        write!(f, "{tool}:{argument}\n    - {cut}{}\n    + {cut}{}", one_line(&old[start..]), one_line(&new[start..]))
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} bytes", text::count(self.tools, "tool"), self.bytes)
    }
}
