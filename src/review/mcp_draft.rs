//! Drafts a config for an MCP server, in which every tool waits to be enabled.

use super::draft::{ConfigDraft, DraftError, DraftOptions, tools_to_enable};
use super::mcp_connection::McpConnection;
use super::toml_text::{write_comment, write_key_values, write_tool};
use super::wording::one_line;
use crate::tool::ToolTable;

const ABOUT_EXPOSE: [&str; 3] = [
    "`expose` is \"none\" by default, and then the server's resources and prompts are not served.",
    "\"read\" serves them, and the reads that have no entry below. \"write\" serves such writes too.",
    "expose = \"read\"",
];

/// Drafts a config with an entry for each tool. `table` holds every tool of the listing that `options.spec` names.
pub fn draft_mcp(
    connection: &McpConnection,
    table: &ToolTable,
    options: &DraftOptions,
) -> Result<ConfigDraft, DraftError> {
    let enabled = tools_to_enable(table, options)?;
    let mut out = String::new();
    write_comment(&mut out, if table.title.is_empty() { &options.name } else { &table.title });
    write_comment(&mut out, "Set `enabled = true` on the tools that agents should have, then run `toolgate validate`.");
    out.push('\n');
    write_comment(
        &mut out,
        "Review this listing. What later differs from it is withheld until `toolgate init --update`.",
    );
    write_key_values(&mut out, &[("spec", options.spec.as_str().into())]);
    write_settings(&mut out, connection);
    let mut enabled_names = Vec::new();
    for tool in &table.tools {
        let is_enabled = enabled.contains(&tool.name);
        write_tool(&mut out, tool, is_enabled, &[]);
        if is_enabled {
            enabled_names.push(tool.name.clone());
        }
    }
    Ok(ConfigDraft { operations: table.tools.len(), enabled: enabled_names, ..finish(out, connection)? })
}

/// Drafts a config for a server that has not been asked for its listing. It serves nothing.
pub fn draft_unlisted_mcp(connection: &McpConnection, name: &str) -> Result<ConfigDraft, DraftError> {
    let mut out = String::new();
    write_comment(&mut out, name);
    write_comment(&mut out, "`toolgate init --update` writes the server's listing, and adds an entry for each tool.");
    write_settings(&mut out, connection);
    finish(out, connection)
}

fn write_settings(out: &mut String, connection: &McpConnection) {
    out.push('\n');
    for line in ABOUT_EXPOSE {
        write_comment(out, line);
    }
    for variable in &connection.variables {
        if let Some(meaning) = &variable.meaning {
            out.push('\n');
            write_comment(out, &format!("Set {} to {meaning}.", variable.name));
        }
    }
    connection.write(out);
}

fn finish(toml: String, connection: &McpConnection) -> Result<ConfigDraft, DraftError> {
    let variables = connection.variables.iter().map(|variable| one_line(&variable.name)).collect();
    let draft = ConfigDraft { toml, variables, ..ConfigDraft::default() };
    draft.check()?;
    Ok(draft)
}
