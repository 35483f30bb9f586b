//! `toolgate print-tools` prints the tools as a client would list them.

use std::collections::BTreeMap;

use super::error::Error;
use super::sources::Sources;
use super::{output, supposed_caller};
use crate::access::{Caller, Denial, EndpointKind, Supposition};
use crate::catalog::short_name;
use crate::diagnostic::Code;
use crate::text;
use crate::tool::{AccessRule, Selection, Tool};

/// Print the tools as a client would list them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate print-tools --spec openapi.yaml --all\n  \
                        toolgate print-tools --dir config --scopes orders:read\n  \
                        toolgate print-tools --dir config --as '{\"roles\": [\"dev\"]}'")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print every operation, as if it were enabled, and under its full name
    #[arg(long)]
    all: bool,
    /// Print only what this endpoint serves
    #[arg(long = "door", value_name = "DOOR", default_value = "full")]
    endpoint_kind: EndpointName,
    /// Print only what these scopes allow, whatever the caller's roles
    #[arg(long, alias = "scope", value_name = "SCOPE,…", value_delimiter = ',')]
    scopes: Option<Vec<String>>,
    /// Print only what the holder of these claims (JSON), or of key:ID, would be listed, and say why not the rest
    #[arg(long = "as", value_name = "CLAIMS", value_parser = supposed_caller::parse)]
    #[arg(conflicts_with_all = ["all", "scopes"])]
    supposed: Option<Supposition>,
    /// Changes nothing: the output is always JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EndpointName {
    Full,
    Readonly,
    Public,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let selection = if arguments.all { Selection::All } else { Selection::Enabled };
    let session = arguments.sources.load(selection)?;
    let single_api = session.layout.single_api();
    let caller = Caller::local();
    let tables = session.tables()?;
    let tools = tables.values().flat_map(|table| &table.tools).map(|tool| &**tool);
    let findings = session.pairs.values().flat_map(|pair| &pair.findings);
    output::findings(findings.filter(|finding| finding.code == Code::HeldBack));
    let mut shown: Vec<_> = tools.filter(|tool| arguments.shows(&tool.access_rule, &caller)).collect();
    let name_of = |tool: &'_ Tool| if single_api.is_some() { tool.name.clone() } else { tool.prefixed_name.clone() };
    if let Some(supposition) = &arguments.supposed {
        // No caller is listed these, and each is to be told why.
        shown.extend(tables.values().flat_map(|table| &table.withheld_by_rules));
        let environment = arguments.sources.environment()?;
        let supposed = supposed_caller::suppose(supposition, &session.layout, &environment, shown.iter().copied())?;
        keep_listed_to(&supposed, &mut shown, name_of);
    }

    let mut out = br#"{"tools":["#.to_vec();
    for (index, tool) in shown.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.push(b'\n');
        let full_name = &name_of(tool);
        let name = if arguments.all { full_name.into() } else { short_name(full_name, single_api) };
        tool.definition().write(&mut out, &name);
    }
    out.extend(b"\n]}");
    Ok(output::data(&out)?)
}

/// Drops the tools that the caller would not be listed, says why, and says which rules judge calls of the rest.
fn keep_listed_to(caller: &Caller, tools: &mut Vec<&Tool>, name_of: impl Fn(&Tool) -> String) {
    let mut remarks = BTreeMap::<_, Vec<_>>::new();
    tools.retain(|tool| {
        if let Some(reason) = supposed_caller::reason_not_listed(tool, caller) {
            remarks.entry(format!("Not listed, because {reason}")).or_default().push(name_of(tool));
            return false;
        }
        for rule in tool.rules.covering(&caller.roles) {
            let remark = format!("Listed, and judged by the rule `{}`", rule.config.name);
            remarks.entry(remark).or_default().push(name_of(tool));
        }
        true
    });
    for (remark, names) in remarks {
        output::remark(&format!("{remark} ({}): {}", text::count(names.len(), "tool"), names.join(", ")));
    }
}

impl Arguments {
    /// Returns whether a tool with this rule is listed at the chosen endpoint, for the chosen scopes.
    fn shows(&self, access_rule: &AccessRule, caller: &Caller) -> bool {
        let endpoint_kind = match self.endpoint_kind {
            EndpointName::Full => EndpointKind::Full,
            EndpointName::Readonly => EndpointKind::ReadOnly,
            EndpointName::Public => EndpointKind::Public,
        };
        if caller.may(access_rule, endpoint_kind) == Err(Denial::Hidden) {
            return false;
        }
        if endpoint_kind == EndpointKind::Public {
            return true;
        }
        let Some(scope_lists) = &self.scopes else { return true };
        let given: Vec<_> = scope_lists.iter().flat_map(|list| list.split(' ')).collect();
        access_rule.scopes.iter().all(|needed| given.iter().any(|scope| scope == needed))
    }
}
