//! `toolgate print-tools`.

use super::error::Error;
use super::output;
use super::sources::Sources;
use crate::access::{Caller, Denial, EndpointKind};
use crate::tool::{AccessRule, Selection};

/// Print the tools as a client would list them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate print-tools --spec openapi.yaml --all\n  \
                        toolgate print-tools --dir config --scopes orders:read")]
pub struct Arguments {
    #[command(flatten)]
    sources: Sources,
    /// Print every operation, as if it were enabled
    #[arg(long)]
    all: bool,
    /// Print only what this endpoint serves
    #[arg(long, default_value = "full")]
    endpoint_kind: DoorName,
    /// Print only what these scopes allow, whatever the caller's roles
    #[arg(long, alias = "scope", value_name = "SCOPE,…", value_delimiter = ',')]
    scopes: Option<Vec<String>>,
    /// Changes nothing: the output is always JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DoorName {
    Full,
    Readonly,
    Public,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let session = arguments.sources.load(if arguments.all { Selection::All } else { Selection::Enabled })?;
    let (mut out, mut separator, caller) = (br#"{"tools":["#.to_vec(), "\n", Caller::local());
    let tools = session.tables()?.into_values().flat_map(|table| &table.tools);
    for tool in tools.filter(|tool| arguments.shows(&tool.access_rule, &caller)) {
        out.extend(std::mem::replace(&mut separator, ",\n").bytes());
        let name = if session.layout.single_api().is_some() { &tool.name } else { &tool.prefixed_name };
        tool.definition().write(&mut out, name);
    }
    out.extend(b"\n]}");
    Ok(output::data(&out)?)
}

impl Arguments {
    fn shows(&self, access_rule: &AccessRule, caller: &Caller) -> bool {
        let endpoint_kind = match self.endpoint_kind {
            DoorName::Full => EndpointKind::Full,
            DoorName::Readonly => EndpointKind::ReadOnly,
            DoorName::Public => EndpointKind::Public,
        };
        let are_enough = |given: &Vec<String>| {
            access_rule
                .scopes
                .iter()
                .all(|needed| given.iter().flat_map(|list| list.split(' ')).any(|scope| scope == needed))
        };
        caller.may(access_rule, endpoint_kind) != Err(Denial::Hidden)
            && (endpoint_kind == EndpointKind::Public || self.scopes.as_ref().is_none_or(are_enough))
    }
}
