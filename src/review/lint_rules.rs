//! The rules by which `lint` judges each tool.

use std::collections::HashMap;

use crate::config::{Confirm, Otherwise, Risk};
use crate::text;
use crate::tool::Tool;
use crate::tool::policy::ConcernKind;

/// Clients put the server's name before a tool's, and some allow 60 characters for both.
const MAX_NAME_LENGTH: usize = 48;

/// The words that say nothing of what a tool acts on.
const GENERIC_WORDS: &str = "action all api by call create data delete do execute fetch get handle handler id index \
    info item items list main method object op operation patch post process put request resource root run set update \
    v1 v2 v3";

/// One thing that makes a tool harder or less safe for agents to use.
pub struct LintRule {
    pub name: &'static str,
    /// The points that a tool loses for it.
    pub cost: u32,
    /// What the author can do about it.
    pub fix: &'static str,
    pub for_mcp: ForMcp,
    /// Returns what is wrong with the tool, or `None` if the tool passes.
    pub check: fn(&Tool, &NamesByDescription<'_>) -> Option<String>,
}

/// How a rule applies to the tool of an MCP server, whose listing the author cannot edit or patch.
#[derive(Clone, Copy)]
pub enum ForMcp {
    Same,
    OtherFix(&'static str),
    /// The author could do nothing about it.
    Skipped,
}

/// The names of the tools that have each description.
pub type NamesByDescription<'a> = HashMap<String, Vec<&'a str>>;

/// Every rule, the most costly first.
pub const RULES: [LintRule; 10] = [
    LintRule {
        name: "missing-description",
        cost: 40,
        fix: "say what it does and when to use it, in the spec or as `description` under [tools.<name>]",
        for_mcp: ForMcp::OtherFix("say what it does and when to use it, as `description` under [tools.<name>]"),
        check: |tool, _| missing_description(tool),
    },
    LintRule {
        name: "unconfirmed-destructive",
        cost: 30,
        fix: "set `confirm` to \"argument\" or \"person\"",
        for_mcp: ForMcp::Same,
        check: |tool, _| unconfirmed_destructive(tool),
    },
    LintRule {
        name: "public-write",
        cost: 30,
        fix: "remove `public = true`",
        for_mcp: ForMcp::Same,
        check: |tool, _| public_write(tool),
    },
    LintRule {
        name: "duplicate-description",
        cost: 25,
        fix: "say what sets it apart, in the spec or as `description` under [tools.<name>]",
        for_mcp: ForMcp::OtherFix("say what sets it apart, as `description` under [tools.<name>]"),
        check: duplicate_description,
    },
    LintRule {
        name: "vague-name",
        cost: 15,
        fix: "set `name` under [tools.<name>] to a verb and its object, such as `list_orders`",
        for_mcp: ForMcp::Same,
        check: |tool, _| vague_name(tool),
    },
    LintRule {
        name: "risky-operation",
        cost: 10,
        fix: "limit it with `roles`, set `confirm = \"person\"`, or disable it",
        for_mcp: ForMcp::Same,
        check: |tool, _| risky_operation(tool),
    },
    LintRule {
        name: "folded-schema",
        cost: 10,
        fix: "remove the fields that agents do not need, with an overlay",
        for_mcp: ForMcp::Skipped,
        check: |tool, _| folded_schema(tool),
    },
    LintRule {
        name: "long-name",
        cost: 5,
        fix: "set a shorter `name` under [tools.<name>]",
        for_mcp: ForMcp::Same,
        check: |tool, _| long_name(tool),
    },
    LintRule {
        name: "undescribed-argument",
        cost: 5,
        fix: "describe the parameter in the spec, or with an overlay",
        for_mcp: ForMcp::Skipped,
        check: |tool, _| undescribed_argument(tool),
    },
    LintRule {
        name: "deprecated",
        cost: 5,
        fix: "enable its successor in its place",
        for_mcp: ForMcp::Same,
        check: |tool, _| deprecated(tool),
    },
];

fn missing_description(tool: &Tool) -> Option<String> {
    if tool.description.is_empty() {
        return Some("it has no description".into());
    }
    None
}

fn unconfirmed_destructive(tool: &Tool) -> Option<String> {
    if tool.risk == Risk::Destructive && tool.confirm == Confirm::None {
        return Some("it is destructive, and runs without confirmation".into());
    }
    None
}

fn public_write(tool: &Tool) -> Option<String> {
    if tool.access_rule.is_public && tool.risk != Risk::Read {
        return Some("it writes, and anyone may call it".into());
    }
    None
}

fn duplicate_description(tool: &Tool, names: &NamesByDescription<'_>) -> Option<String> {
    let other = names.get(&tool.shown_description())?.iter().find(|name| **name != tool.name)?;
    Some(format!("it has the same description as `{other}`"))
}

fn vague_name(tool: &Tool) -> Option<String> {
    let words = text::words(&tool.name);
    if words.iter().all(|word| GENERIC_WORDS.split(' ').any(|generic| generic == word)) {
        return Some("its name does not say what it acts on".into());
    }
    if words.last().is_some_and(|last| is_digest(last) || is_single_digit(last)) {
        return Some("its name ends in a number that tells an agent nothing".into());
    }
    None
}

/// Returns whether a word looks like the digest that is added to a name to make it unique.
fn is_digest(word: &str) -> bool {
    word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit()) && word.contains(|c: char| c.is_ascii_digit())
}

fn is_single_digit(word: &str) -> bool {
    matches!(word.as_bytes(), [b'0'..=b'9'])
}

fn risky_operation(tool: &Tool) -> Option<String> {
    let needs_approval = tool.rules.iter().any(|applied| applied.rule.otherwise() == Otherwise::Approve);
    if !tool.access_rule.roles.is_empty() || tool.confirm == Confirm::Person || needs_approval {
        return None;
    }
    let concern = tool.concern.as_ref()?;
    let danger = match concern.kind {
        ConcernKind::Destroys => "is destructive",
        ConcernKind::Pays => "moves money",
        ConcernKind::HiddenWrite => "looks like a read but writes",
        ConcernKind::ReturnsSecret => "returns a secret",
        ConcernKind::Sensitive => "is sensitive",
        ConcernKind::Doubtful => "may do harm",
    };
    Some(format!("it {danger} ({}), and needs no role", concern.evidence))
}

fn folded_schema(tool: &Tool) -> Option<String> {
    if tool.definition().is_folded {
        return Some("its schema is too large to list, so an agent must look it up".into());
    }
    None
}

fn long_name(tool: &Tool) -> Option<String> {
    if tool.name.len() > MAX_NAME_LENGTH {
        return Some(format!("its name has {} characters", tool.name.len()));
    }
    None
}

fn undescribed_argument(tool: &Tool) -> Option<String> {
    let mut names = Vec::new();
    for (name, input) in tool.inputs() {
        if input.is_required && !input.is_body() && input.description().is_empty() {
            names.push(format!("`{name}`"));
        }
    }
    if names.is_empty() {
        return None;
    }
    Some(format!("it requires {}, with no description", names.join(", ")))
}

fn deprecated(tool: &Tool) -> Option<String> {
    if tool.is_deprecated {
        return Some("the spec marks it deprecated".into());
    }
    None
}
