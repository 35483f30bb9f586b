//! `toolgate call` runs one tool for the local user, or prints the request that it would send.

use std::io::{self, IsTerminal};
use std::sync::Arc;

use super::error::Error;
use super::progress::Progress;
use super::session::{Session, findings_of};
use super::sources::Sources;
use super::{output, supposed_caller};
use crate::access::{Caller, EndpointKind, Supposition};
use crate::backend::{BuiltIn, Execute};
use crate::call::{Absence, Call, CallMode, Services, Stop};
use crate::catalog::{CatalogView, ListedTool};
use crate::config::Otherwise;
use crate::json::{self, Node, Tree};
use crate::store::Store;
use crate::tool::{Assessment, Content, Failure, RuleInputs, Selection, ToolResult, names};

/// Run one tool, as the server would for the local user
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  toolgate call get_order '{\"id\": 7}'\n  \
                        toolgate call --dir config orders_list_orders --dry-run\n  \
                        toolgate call --dir config orders_list_orders --dry-run --as key:ci")]
pub struct Arguments {
    /// With --dir, it is named <api>_<tool>
    tool: String,
    /// Its arguments as an object, or - to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    sources: Sources,
    /// Print the HTTP request, without its secrets, and do not send it
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, show what the holder of these claims (JSON), or of key:ID, would get
    #[arg(long = "as", value_name = "CLAIMS", value_parser = supposed_caller::parse, requires = "dry_run")]
    supposed: Option<Supposition>,
}

pub fn run(arguments: &Arguments) -> Result<(), Error> {
    let tree = read_tool_arguments(&arguments.arguments)?;
    let environment = arguments.sources.environment()?;
    let layout = arguments.sources.layout(&environment)?;
    let is_any_api_meant = layout.single_api().is_some() || names::BUILT_IN.contains(&arguments.tool.as_str());
    let may_have_tool = |api: &str| is_any_api_meant || arguments.tool.contains(&api.replace(['-', '.'], "_"));
    let mut session = Session::local_with_commands(layout, environment.clone(), Selection::Enabled, &may_have_tool)?;
    let catalog = session.catalog();
    let caller = Arc::new(match &arguments.supposed {
        Some(supposition) => {
            let tools = catalog.apis().iter().flat_map(|api| &api.table.tools).map(|tool| &**tool);
            supposed_caller::suppose(supposition, &session.layout, &environment, tools)?
        }
        None => Caller::local(),
    });
    let view = CatalogView::new(&catalog, session.layout.single_api(), &caller, EndpointKind::Full);
    // Another API's errors do not keep this tool from running.
    let errors: Vec<_> = findings_of(&catalog).filter(|finding| finding.is_error()).cloned().collect();
    if !errors.is_empty() && (catalog.is_gateway_stale() || view.find(&arguments.tool).is_none()) {
        return Err(Error::Findings(errors));
    }
    let mut call = Call::new(view, &arguments.tool, Some(tree.root()));
    if arguments.dry_run {
        if call.name == Execute::NAME || BuiltIn::named(call.name).is_some() {
            return Err(Error::Failed(format!("`{}` is the gateway's own tool; name an operation", call.name)));
        }
        call.mode = CallMode::PreviewOnTheWire;
        if let Some(listed) = view.find(call.name) {
            if let Some(reason) = supposed_caller::lack_of_access(listed.tool, &caller) {
                return Err(Error::Failed(format!("this caller may not run `{}`, because {reason}", call.name)));
            }
            explain_rules(listed, tree.root(), &caller);
        }
    }
    let outcome = session.runtime.block_on(async {
        let _progress = Progress::start("calling", 1);
        // No reload builds the indexes here, and suggestions for a wrong name come from them.
        if view.find(call.name).is_none() {
            view.wait_for_indexes().await;
        }
        Services::new(Store::for_one_call()).call(&call).await
    });
    match outcome {
        Ok(result) => print_result(&result),
        Err(Stop::Previewed(request)) => Ok(output::data(request.as_bytes())?),
        Err(Stop::Failed(failure)) => Err(print_failure(&failure)),
        Err(Stop::Unknown(absence)) => Err(unknown_tool(call.name, &absence)),
        Err(Stop::ProtocolError(error)) => Err(Error::Failed(error.message)),
        Err(Stop::AskPerson(_) | Stop::AskForServer { .. } | Stop::Subscribed(_) | Stop::LacksScope(_)) => {
            Err(Error::Failed("only a client can make this call".into()))
        }
    }
}

/// Parses the tool's arguments, which `-` takes from stdin.
fn read_tool_arguments(given: &str) -> Result<Tree<'static>, Error> {
    const NOT_AN_OBJECT: &str = "the arguments are not a JSON object";
    let text = if given == "-" { io::read_to_string(io::stdin())? } else { given.to_owned() };
    let tree = Tree::parse(text, json::MAX_DEPTH).map_err(|error| Error::Usage(format!("{NOT_AN_OBJECT}: {error}")))?;
    if !tree.root().is_object() {
        return Err(Error::Usage(format!(r#"{NOT_AN_OBJECT}: try {{"id": 7}}"#)));
    }
    Ok(tree)
}

/// Says what each of a tool's rules makes of a call. Arguments that are not valid reach no rule.
fn explain_rules(listed: ListedTool<'_>, arguments: Node<'_>, caller: &Caller) {
    let Ok(arguments) = listed.tool.check(Some(arguments)) else { return };
    let bound_value = |name: &str| listed.backend().bound_value(name, caller);
    let inputs = RuleInputs { arguments: &arguments, caller, bound_value: &bound_value };
    for applied in listed.tool.rules.iter() {
        let rule = &applied.rule.config;
        let finding = match (applied.assess(listed.tool, inputs), applied.rule.otherwise()) {
            (Assessment::NotCovered, _) => "does not cover this caller".into(),
            (Assessment::Met, _) => "allows the call".into(),
            (Assessment::Unevaluable(reason), _) | (Assessment::Unmet(reason), Otherwise::Deny) => {
                format!("denies the call: {reason}")
            }
            (Assessment::Unmet(_), Otherwise::Confirm) => "asks for confirmation before the call is sent".into(),
            (Assessment::Unmet(_), Otherwise::Approve) => {
                format!("asks for approval by one of the roles {:?} before the call is sent", rule.approvers)
            }
        };
        output::remark(&format!("The rule `{}` {finding}.", rule.name));
    }
}

fn print_result(result: &ToolResult) -> Result<(), Error> {
    for block in &result.blocks {
        match block {
            Content::Json(text) | Content::Text(text) => output::data(text.as_bytes())?,
            Content::Bytes { media_type, bytes } if io::stdout().is_terminal() => {
                output::remark(&format!("{} bytes of {media_type}; redirect the output to keep them", bytes.len()));
            }
            Content::Bytes { bytes, .. } => output::raw(bytes)?,
        }
    }
    for note in &result.note_lines() {
        output::remark(note);
    }
    if result.is_error() { Err(Error::Reported) } else { Ok(()) }
}

/// Prints a failure as an agent would read it, and returns the error that ends the command.
fn print_failure(failure: &Failure) -> Error {
    match output::data(json::to_string(failure).as_bytes()) {
        Ok(()) => Error::Reported,
        Err(error) => error.into(),
    }
}

fn unknown_tool(name: &str, absence: &Absence) -> Error {
    let problem = match absence {
        Absence::NotEnabled => format!("`{name}` is not enabled here"),
        Absence::Unknown { nearest: Some(nearest) } => {
            format!("no enabled tool is named `{name}`; did you mean `{nearest}`?")
        }
        Absence::Unknown { nearest: None } => format!("no enabled tool is named `{name}`"),
    };
    let listing = "`toolgate print-tools` lists the enabled tools, and with --all the disabled ones too";
    Error::Failed(format!("{problem}\n{listing}"))
}
