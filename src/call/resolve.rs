//! Finds the tool that a call names, and its backend.

use super::audit::AuditRecord;
use super::context::Call;
use super::outcome::{Absence, Stop};
use super::{listing, suggest};
use crate::backend::{Backend, BuiltIn, Execute};
use crate::budget::Account;
use crate::catalog::{CatalogView, ListedTool};
use crate::json::Node;
use crate::tool::Tool;

/// The tool that a call is for. Whether the caller may run it has not been asked yet.
pub struct Resolved<'a> {
    /// This is the name that the caller knows the tool by.
    pub name: &'a str,
    pub tool: &'a Tool,
    /// This is `None` for a built-in tool, which belongs to no API.
    pub listed: Option<ListedTool<'a>>,
    backend: BackendOf<'a>,
    naming: Naming<'a>,
}

/// The catalog holds the backends of APIs. That of a built-in tool has no state, and is made for the call.
enum BackendOf<'a> {
    Api(&'a Backend),
    BuiltIn(Backend),
}

/// How the call named its tool.
enum Naming<'a> {
    Direct { arguments: Option<Node<'a>> },
    ThroughExecute(Box<Execute<'a>>),
}

/// Resolves a call of `execute` to the operation that it names, so that it takes the same steps as a direct call.
pub async fn resolve<'a>(
    call: &Call<'a>,
    account: Account<'_>,
    record: &mut AuditRecord<'a>,
) -> Result<Resolved<'a>, Stop> {
    let view = call.view;
    let direct = Naming::Direct { arguments: call.arguments };
    if let Some(listed) = call.unlisted.or_else(|| view.find(call.name)) {
        record.listed = Some(listed);
        return Ok(Resolved::of_api(listed, direct));
    }
    if call.name == Execute::NAME {
        record.built_in = Some(Execute::NAME);
        let execute = Execute::check(call.arguments)?;
        let Some(listed) = view.find(&execute.operation()) else {
            record.note_unknown(&execute.operation());
            return Err(no_such_operation(&execute.operation(), view, account).await);
        };
        record.listed = Some(listed);
        return Ok(Resolved::of_api(listed, Naming::ThroughExecute(Box::new(execute))));
    }
    if let Some(built_in) = BuiltIn::named(call.name)
        && listing::is_offered(built_in, view)
    {
        let tool = built_in.tool();
        record.built_in = Some(&tool.name);
        return Ok(Resolved {
            name: &tool.name,
            tool,
            listed: None,
            backend: BackendOf::BuiltIn(Backend::BuiltIn(built_in)),
            naming: direct,
        });
    }
    Err(no_such_tool(call.name, view, account).await)
}

impl<'a> Resolved<'a> {
    fn of_api(listed: ListedTool<'a>, naming: Naming<'a>) -> Self {
        Self {
            name: listed.name,
            tool: listed.tool,
            listed: Some(listed),
            backend: BackendOf::Api(listed.backend()),
            naming,
        }
    }

    pub fn backend(&self) -> &Backend {
        match &self.backend {
            BackendOf::Api(backend) => backend,
            BackendOf::BuiltIn(backend) => backend,
        }
    }

    /// Returns the tool's own arguments, which have not been checked yet.
    pub fn arguments(&self) -> Option<Node<'_>> {
        match &self.naming {
            Naming::Direct { arguments } => *arguments,
            Naming::ThroughExecute(execute) => execute.arguments(),
        }
    }

    /// Returns the memory that was taken to repair the arguments of `execute`.
    pub fn owned_bytes(&self) -> usize {
        match &self.naming {
            Naming::Direct { .. } => 0,
            Naming::ThroughExecute(execute) => execute.owned_bytes(),
        }
    }

    pub fn is_through_execute(&self) -> bool {
        matches!(self.naming, Naming::ThroughExecute(_))
    }

    /// Returns whether `execute` was given `confirm: true` beside the tool's arguments.
    pub fn is_confirmed_by_execute(&self) -> bool {
        matches!(&self.naming, Naming::ThroughExecute(execute) if execute.is_confirmed())
    }

    /// Returns what the call would have got if there were no such tool, for a caller who must not learn of it.
    pub async fn as_unknown(&self, view: CatalogView<'_>, account: Account<'_>) -> Stop {
        match self.naming {
            Naming::Direct { .. } => no_such_tool(self.name, view, account).await,
            Naming::ThroughExecute(_) => no_such_operation(self.name, view, account).await,
        }
    }
}

/// Looking for a similar name compares it with every tool, which is work for a worker thread.
async fn no_such_tool(name: &str, view: CatalogView<'_>, account: Account<'_>) -> Stop {
    account.move_to_worker(0).await;
    if view.is_disabled(name) {
        return Stop::Unknown(Absence::NotEnabled);
    }
    Stop::Unknown(Absence::Unknown { nearest: suggest::nearest_tool(name, view) })
}

async fn no_such_operation(name: &str, view: CatalogView<'_>, account: Account<'_>) -> Stop {
    account.move_to_worker(0).await;
    if view.is_disabled(name) {
        return suggest::not_enabled("operation").into();
    }
    let nearest = suggest::nearest_tool(name, view);
    suggest::no_such_name("operation", name, nearest.as_deref(), view).into()
}
