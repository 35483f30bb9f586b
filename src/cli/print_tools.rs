//! `toolgate print-tools` prints the tools as a client would list them.

use super::error::Error;
use super::output;
use super::sources::Sources;
use crate::access::{Caller, Denial, EndpointKind};
use crate::catalog::short_name;
use crate::diagnostic::Code;
use crate::tool::{AccessRule, Selection};

/// Print the tools as a client would list them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate print-tools --spec openapi.yaml --all\n  \
                        toolgate print-tools --dir config --scopes orders:read")]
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
    let tools = session.tables()?.into_values().flat_map(|table| &table.tools);
    let findings = session.pairs.values().flat_map(|pair| &pair.findings);
    output::findings(findings.filter(|finding| finding.code == Code::HeldBack));
    let shown = tools.filter(|tool| arguments.shows(&tool.access_rule, &caller));

    let mut out = br#"{"tools":["#.to_vec();
    for (index, tool) in shown.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.push(b'\n');
        let full_name = if single_api.is_some() { &tool.name } else { &tool.prefixed_name };
        let name = if arguments.all { full_name.into() } else { short_name(full_name, single_api) };
        tool.definition().write(&mut out, &name);
    }
    out.extend(b"\n]}");
    Ok(output::data(&out)?)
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
