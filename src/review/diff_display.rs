//! Shows a [`Diff`] to people.

use std::fmt;

use super::diff::{Diff, ListingSize, ListingSizes, PropertyChange, Rewording, ToolRemark, ToolSummary};
use super::item_changes::ItemChange;
use super::rule_changes::RuleChange;
use super::wording::{one_line, sorted_names};
use crate::text;

/// A reworded text is shown from this many bytes before where it starts to differ.
const CONTEXT_BYTES: usize = 60;

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("no change");
        }
        write_section(f, "rules loosened", &self.loosened_rules)?;
        write_section(f, "newly reachable writes", &self.newly_reachable_writes)?;
        write_section(f, "fields no longer hidden", &self.unhidden_fields)?;
        write_section(f, "fields now hidden", &self.hidden_fields)?;
        write_section(f, "added", &self.added)?;
        write_section(f, "removed", &self.removed)?;
        write_section(f, "changed", &self.changed)?;
        write_section(f, "other changes to rules", &self.other_rule_changes)?;
        write_section(f, "breaking argument changes", &self.breaking)?;
        write_section(f, "new arguments", &self.new_arguments)?;
        write_section(f, "reworded", &self.reworded)?;
        write_section(f, "resources, prompts and instructions", &self.offerings)?;
        write_section(f, "withheld until `toolgate init --update`", &self.withheld)?;

        let ListingSizes { old, new } = &self.listing;
        write!(f, "listing: {old} -> {new}")?;
        if let (Some(old), Some(new)) = (old.mode, new.mode)
            && old != new
        {
            f.write_str(&format!(", mode {old:?} -> {new:?}").to_lowercase())?;
        }
        Ok(())
    }
}

/// Writes a title with its lines below it. A section with no lines is left out.
fn write_section(f: &mut fmt::Formatter<'_>, title: &str, lines: &[impl fmt::Display]) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(f, "{title}:")?;
    for line in lines {
        writeln!(f, "  {line}")?;
    }
    Ok(())
}

impl fmt::Display for ToolSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let route = one_line(&self.route);
        let risk = self.risk.name();
        let scopes = sorted_names(&self.scopes);
        write!(f, "{}: {route} ({risk}; scopes {scopes}; doors {})", self.tool, self.endpoints.join(", "))
    }
}

impl fmt::Display for ToolRemark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.tool, one_line(&self.detail))
    }
}

impl fmt::Display for RuleChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = text::count(self.tools.len(), "tool");
        write!(
            f,
            "{}: {}\n    {count}: {}",
            one_line(&self.rule),
            one_line(&self.detail),
            one_line(&self.tools.join(", "))
        )
    }
}

impl fmt::Display for PropertyChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, what, old, new } = self;
        write!(f, "{tool}: {what} {} -> {}", one_line(old), one_line(new))
    }
}

impl fmt::Display for Rewording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, argument, old, new } = self;
        write!(f, "{tool}:")?;
        if let Some(path) = argument {
            write!(f, " `{}`", one_line(path))?;
        }
        write_texts(f, old, new)
    }
}

impl fmt::Display for ItemChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", one_line(&self.item), one_line(&self.detail))?;
        match &self.texts {
            Some(texts) => write_texts(f, &texts.old, &texts.new),
            None => Ok(()),
        }
    }
}

/// Writes two versions of a text, each on a line of its own.
fn write_texts(f: &mut fmt::Formatter<'_>, old: &str, new: &str) -> fmt::Result {
    let common_bytes = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    let start = old.floor_char_boundary(common_bytes.saturating_sub(CONTEXT_BYTES));
    let ellipsis = if start > 0 { "…" } else { "" };
    write!(f, "\n    - {ellipsis}{}", one_line(&old[start..]))?;
    write!(f, "\n    + {ellipsis}{}", one_line(&new[start..]))
}

impl fmt::Display for ListingSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} bytes", text::count(self.tools, "tool"), self.bytes)
    }
}
