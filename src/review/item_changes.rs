//! Finds what changed in an MCP server beside its tools: prompts, templates, instructions, and what is withheld.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Map, Value};

use super::wording::sorted_names;
use crate::spec::mcp::{Change, Withheld};
use crate::tool::{Offer, Offerings};

/// A change of something that an MCP server offers.
#[derive(Debug, Serialize)]
pub struct ItemChange {
    /// This says which it is, such as `prompt summary`.
    pub item: String,
    pub detail: String,
    /// This is set if its description or its text differs.
    #[serde(flatten)]
    pub texts: Option<Texts>,
}

#[derive(Debug, Serialize)]
pub struct Texts {
    pub old: String,
    pub new: String,
}

impl ItemChange {
    fn new(item: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { item: item.into(), detail: detail.into(), texts: None }
    }

    fn with_texts(self, old: &str, new: &str) -> Self {
        if old == new {
            return self;
        }
        Self { texts: Some(Texts { old: old.into(), new: new.into() }), ..self }
    }

    /// Describes how something differs from the reviewed listing.
    pub fn of_withheld(withheld: &Withheld) -> Self {
        let change = Self::new(withheld.label(), withheld.change.to_string());
        match &withheld.change {
            Change::Differs { rewording: Some((old, new)), .. } => change.with_texts(old, new),
            _ => change,
        }
    }
}

/// Compares what two versions serve. Single resources come and go as data does, and are left out.
pub fn between(old: Option<&Offerings>, new: Option<&Offerings>) -> Vec<ItemChange> {
    let mut changes = Vec::new();
    let old_features = old.map(|old| old.features).unwrap_or_default();
    let new_features = new.map(|new| new.features).unwrap_or_default();
    for (item, was_served, is_served) in [
        ("resources", old_features.resources, new_features.resources),
        ("prompts", old_features.prompts, new_features.prompts),
    ] {
        if is_served && !was_served {
            changes.push(ItemChange::new(item, "they are now served"));
        } else if was_served && !is_served {
            changes.push(ItemChange::new(item, "they are no longer served"));
        } else if is_served
            && let Some(old) = old
            && let Some(new) = new
        {
            compare_access(item, old, new, &mut changes);
        }
    }
    compare_offers("prompt", by_key(old.map(|old| &old.prompts)), by_key(new.map(|new| &new.prompts)), &mut changes);
    let old_templates = by_key(old.map(|old| &old.templates));
    compare_offers("template", old_templates, by_key(new.map(|new| &new.templates)), &mut changes);

    let old_text = old.map_or("", |old| &old.instructions);
    let new_text = new.map_or("", |new| &new.instructions);
    if old_text != new_text {
        changes.push(ItemChange::new("instructions", "their text changed").with_texts(old_text, new_text));
    }
    changes
}

fn compare_access(item: &str, old: &Offerings, new: &Offerings, changes: &mut Vec<ItemChange>) {
    let old_rule = &old.access_rule;
    let new_rule = &new.access_rule;
    for (what, old_names, new_names) in [
        ("scopes", sorted_names(&old_rule.scopes), sorted_names(&new_rule.scopes)),
        ("roles", sorted_names(&old_rule.roles), sorted_names(&new_rule.roles)),
        ("orgs", sorted_names(&old_rule.orgs), sorted_names(&new_rule.orgs)),
    ] {
        if old_names != new_names {
            changes.push(ItemChange::new(item, format!("{what} {old_names} -> {new_names}")));
        }
    }
}

/// The members of each offer, by its key.
type Offers<'a> = BTreeMap<&'a str, Map<String, Value>>;

fn by_key(offers: Option<&Vec<Offer>>) -> Offers<'_> {
    let members_of = |offer: &Offer| serde_json::from_str(&format!("{{{}", offer.rest.trim_start_matches(',')));
    offers.into_iter().flatten().map(|offer| (offer.key.as_str(), members_of(offer).unwrap_or_default())).collect()
}

fn compare_offers(kind: &str, mut old: Offers<'_>, new: Offers<'_>, changes: &mut Vec<ItemChange>) {
    for (key, new_members) in new {
        let item = format!("{kind} {key}");
        let Some(old_members) = old.remove(key) else {
            changes.push(ItemChange::new(item, "it is added"));
            continue;
        };
        let mut parts: BTreeSet<_> = old_members.keys().chain(new_members.keys()).map(String::as_str).collect();
        parts.retain(|part| old_members.get(*part) != new_members.get(*part));
        if !parts.is_empty() {
            let change = ItemChange::new(item, format!("its {} changed", Vec::from_iter(parts).join(" and ")));
            changes.push(change.with_texts(description(&old_members), description(&new_members)));
        }
    }
    for key in old.into_keys() {
        changes.push(ItemChange::new(format!("{kind} {key}"), "it is removed"));
    }
}

fn description(members: &Map<String, Value>) -> &str {
    members.get("description").and_then(Value::as_str).unwrap_or_default()
}
