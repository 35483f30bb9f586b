//! What a caller is shown at an endpoint: the operations themselves, or the built-in tools that stand in for them.

use crate::access::EndpointKind;
use crate::backend::{BuiltIn, Execute};
use crate::catalog::CatalogView;
use crate::config::{Mode, Risk};
use crate::text;
use crate::tool::{Definition, Tool};

/// Some clients take no more tools than this.
const MAX_DIRECT_TOOLS: usize = 40;
/// A listing above this size, which is about 10,000 tokens, crowds out the work.
const MAX_DIRECT_BYTES: usize = 40_000;
const MAX_NAMED_APIS: usize = 20;
const MAX_INSTRUCTION_BYTES: usize = 16_000;

/// The tools that one caller is shown at one endpoint.
pub struct Listing {
    /// A compact listing leaves the operations out. They are found with `search_docs` and run with `execute`.
    is_compact: bool,
    has_guides: bool,
    built_in: Vec<&'static Tool>,
}

impl Listing {
    pub fn of(view: CatalogView<'_>) -> Self {
        let is_compact = is_compact(view);
        let has_guides = is_offered(BuiltIn::QueryDocs, view);
        let mut built_in = Vec::new();
        if is_compact || has_guides || view.tools().any(|listed| listed.tool.definition().is_folded) {
            built_in.push(BuiltIn::SearchDocs.tool());
            built_in.push(BuiltIn::ReadDocs.tool());
        }
        if is_compact {
            built_in.push(Execute::tool(highest_risk(view.endpoint_kind)));
        }
        if has_guides {
            built_in.push(BuiltIn::QueryDocs.tool());
        }
        if is_offered(BuiltIn::SubmitFeedback, view) {
            built_in.push(BuiltIn::SubmitFeedback.tool());
        }
        Self { is_compact, has_guides, built_in }
    }

    /// Returns the name and the definition of each tool, in the order in which they are listed.
    pub fn entries<'a>(&self, view: CatalogView<'a>) -> impl Iterator<Item = (&'a str, &'a Definition)> {
        let operation_count = if self.is_compact { 0 } else { usize::MAX };
        let operations = view
            .tools()
            .take(operation_count)
            .map(move |listed| (view.name_in_listing(listed), view.definition(listed)));
        let built_in = self.built_in.iter().map(|&tool| (tool.name.as_str(), tool.definition()));
        operations.chain(built_in)
    }

    /// Returns the text that tells a model how to work with these tools.
    pub fn instructions(&self, view: CatalogView<'_>) -> String {
        let mut names: Vec<_> = view.usable_apis().take(MAX_NAMED_APIS + 1).map(|api| api.name.as_str()).collect();
        if let Some(one_too_many) = names.get_mut(MAX_NAMED_APIS) {
            *one_too_many = "and more";
        }
        let has_tools = !names.is_empty();
        let kind = if view.mcp_apis().is_empty() { "HTTP APIs" } else { "these services" };
        let opening = format!("These tools call {kind} ({}).", names.join(", "));

        let mut sentences = vec![if has_tools { opening.as_str() } else { "No operation is open to you here." }];
        if self.is_compact {
            sentences.push(
                "Find an operation with search_docs, read its arguments with read_docs, then run it with execute.",
            );
        }
        if has_tools {
            sentences.push("Give `fields` to get only what you need of a result.");
            sentences.push("A result that is cut or paged ends with the operation's arguments for the next call.");
        }
        if has_tools && highest_risk(view.endpoint_kind) == Risk::Destructive {
            sentences.push("A destructive operation needs `confirm: true`; set it only if the user wants that.");
        }
        if self.has_guides {
            sentences.push("There are guides: find them with search_docs or query_docs, and read them with read_docs.");
        }
        let mut text = sentences.join(" ");
        add_servers_instructions(&mut text, view);
        text
    }
}

/// Adds what each MCP server that the caller can use says of itself, as far as there is room.
fn add_servers_instructions(text: &mut String, view: CatalogView<'_>) {
    // Instructions may describe tools that are not public.
    if view.endpoint_kind == EndpointKind::Public {
        return;
    }
    for api in view.usable_apis() {
        let Some(offerings) = &api.table.offerings else { continue };
        let room = MAX_INSTRUCTION_BYTES.saturating_sub(text.len());
        if !offerings.instructions.is_empty() && room > MAX_INSTRUCTION_BYTES / 100 {
            *text += &format!("\n\nThe server `{}` says:\n{}", api.name, text::shorten(&offerings.instructions, room));
        }
    }
}

/// Returns whether the caller can call a built-in tool here, whether or not it is listed.
pub fn is_offered(built_in: BuiltIn, view: CatalogView<'_>) -> bool {
    match built_in {
        BuiltIn::SearchDocs | BuiltIn::ReadDocs => true,
        BuiltIn::QueryDocs => view.documented_apis().any(|api| !api.guides.pages.is_empty()),
        BuiltIn::SubmitFeedback => {
            view.endpoint_kind != EndpointKind::ReadOnly && view.documented_apis().any(|api| api.table.takes_feedback)
        }
    }
}

fn is_compact(view: CatalogView<'_>) -> bool {
    let has_mode = |mode| view.usable_apis().any(|api| api.table.mode == mode);
    has_mode(Mode::Compact) || (has_mode(Mode::Auto) && is_too_much_to_list(view))
}

fn is_too_much_to_list(view: CatalogView<'_>) -> bool {
    let tools: Vec<_> = view.tools().take(MAX_DIRECT_TOOLS + 1).collect();
    if tools.len() > MAX_DIRECT_TOOLS {
        return true;
    }
    let bytes: usize = tools.iter().map(|listed| listed.tool.definition().size()).sum();
    bytes > MAX_DIRECT_BYTES
}

fn highest_risk(endpoint_kind: EndpointKind) -> Risk {
    match endpoint_kind {
        EndpointKind::ReadOnly => Risk::Read,
        EndpointKind::Public => Risk::Write,
        EndpointKind::Full => Risk::Destructive,
    }
}
