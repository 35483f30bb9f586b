//! The gateway's own tools, which stand in for an API's when there are too many to list.

use std::sync::LazyLock;

use super::audit::Record;
use super::{Call, Outcome, Services, docs};
use crate::access::EndpointKind;
use crate::catalog::CatalogView;
use crate::config::{Mode, Risk};
use crate::json::Node;
use crate::quota::Target;
use crate::spec::schema::SchemaId;
use crate::tool::{Definition, Failure, Issue, OwnTool, ToolResult};

/// Clients cap tools at 40, and above about 10,000 tokens a listing crowds out the work.
const MAX_DIRECT_TOOLS: usize = 40;
const MAX_DIRECT_BYTES: usize = 40_000;
const MAX_NAMED_APIS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    SearchDocs,
    ReadDocs,
    Execute,
    QueryDocs,
    SubmitFeedback,
}

const NAMES: [(&str, BuiltIn); 5] = [
    ("search_docs", BuiltIn::SearchDocs),
    ("read_docs", BuiltIn::ReadDocs),
    ("execute", BuiltIn::Execute),
    ("query_docs", BuiltIn::QueryDocs),
    ("submit_docs_feedback", BuiltIn::SubmitFeedback),
];

/// In the order of `NAMES`, and then `execute` for doors behind which nothing is destructive.
static TOOLS: LazyLock<[OwnTool; 7]> = LazyLock::new(|| {
    use SchemaId as S;
    let execute = |risk| {
        let arguments = [
            ("operation", S::STRING, true, "The operation's name, from search_docs."),
            (
                "arguments",
                S::OBJECT,
                false,
                "Its arguments, as read_docs describes them. Add \"fields\": [\"a\", \"b.c\"] to get only those parts of the result.",
            ),
            (
                "confirm",
                S::BOOLEAN,
                false,
                "Must be true for a destructive operation. Set it only if the user wants that.",
            ),
        ];
        OwnTool::new(
            "Run an API operation by name. Find it with search_docs, and check its arguments with read_docs.",
            risk,
            &arguments,
        )
    };
    [
        OwnTool::new(
            "Search the API's operations and guides, in plain words. Returns names and summaries, best first.",
            Risk::Read,
            &[
                ("query", S::STRING, true, "What you want to do, such as \"list open invoices\"."),
                ("page", S::INTEGER, false, "From 1. A page has ten results."),
            ],
        ),
        OwnTool::new(
            "Read one operation's arguments, example call and result shape, or one guide page.",
            Risk::Read,
            &[
                ("page", S::STRING, true, "The name of an operation or guide, from search_docs."),
                ("path", S::STRING, false, "A nested part to open, such as \"body.address\" or \"result.items\"."),
                ("offset", S::INTEGER, false, "Where to go on in a long page."),
            ],
        ),
        execute(Risk::Destructive),
        OwnTool::new(
            "Find the lines of the guides that match a regular expression, ignoring case.",
            Risk::Read,
            &[
                ("pattern", S::STRING, true, "A word, or a regular expression."),
                ("page", S::STRING, false, "Look only in this guide."),
            ],
        ),
        OwnTool::new(
            "Tell the operator that the docs are wrong, unclear or missing something.",
            Risk::Write,
            &[
                ("feedback", S::STRING, true, "What is wrong, in up to 2,000 characters."),
                ("page", S::STRING, false, "The operation or guide that it is about."),
            ],
        ),
        execute(Risk::Read),
        execute(Risk::Write),
    ]
});

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        NAMES.into_iter().find(|(known, _)| *known == name).map(|(_, built_in)| built_in)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].0
    }

    pub fn definition(self, endpoint_kind: EndpointKind) -> &'static Definition {
        let index = match (self, endpoint_kind) {
            (Self::Execute, EndpointKind::ReadOnly) => NAMES.len(),
            (Self::Execute, EndpointKind::Public) => NAMES.len() + 1,
            _ => self as usize,
        };
        &TOOLS[index].definition
    }

    fn is_offered(self, view: CatalogView<'_>) -> bool {
        match self {
            Self::QueryDocs => view.documented_apis().any(|api| !api.guides.pages.is_empty()),
            Self::SubmitFeedback => {
                view.endpoint_kind != EndpointKind::ReadOnly
                    && view.documented_apis().any(|api| api.table.takes_feedback)
            }
            _ => true,
        }
    }
}

/// What a surface lists.
pub struct Listing {
    /// Whether the operations themselves are left out.
    pub is_compact: bool,
    pub built_in: Vec<BuiltIn>,
}

impl Listing {
    pub fn of(view: CatalogView<'_>) -> Self {
        let modes = || view.usable_apis().map(|api| api.table.mode);
        let is_too_much = || {
            let tools: Vec<_> = view.tools().take(MAX_DIRECT_TOOLS + 1).collect();
            tools.len() > MAX_DIRECT_TOOLS
                || tools.iter().map(|listed| listed.tool.definition().size()).sum::<usize>() > MAX_DIRECT_BYTES
        };
        let is_compact =
            modes().any(|mode| mode == Mode::Compact) || (modes().any(|mode| mode == Mode::Auto) && is_too_much());
        let needs_docs = is_compact
            || BuiltIn::QueryDocs.is_offered(view)
            || view.tools().any(|listed| listed.tool.definition().is_folded);
        let is_listed = |built_in: &BuiltIn| match built_in {
            BuiltIn::Execute => is_compact,
            BuiltIn::SearchDocs | BuiltIn::ReadDocs => needs_docs,
            other => other.is_offered(view),
        };
        Self { is_compact, built_in: NAMES.into_iter().map(|(_, built_in)| built_in).filter(is_listed).collect() }
    }

    /// Each entry's name and definition.
    pub fn entries<'a>(&self, view: CatalogView<'a>) -> impl Iterator<Item = (&'a str, &'a Definition)> {
        let direct = (!self.is_compact).then(|| view.tools().map(|listed| (listed.name, listed.tool.definition())));
        direct
            .into_iter()
            .flatten()
            .chain(self.built_in.iter().map(move |built_in| (built_in.name(), built_in.definition(view.endpoint_kind))))
    }

    /// How to work with this surface.
    pub fn instructions(&self, view: CatalogView<'_>) -> String {
        let mut names: Vec<_> = view.usable_apis().take(MAX_NAMED_APIS + 1).map(|api| api.name.as_str()).collect();
        names.iter_mut().skip(MAX_NAMED_APIS).for_each(|last| *last = "and more");
        let has_tools = !names.is_empty();
        let opening = format!("These tools call HTTP APIs ({}).", names.join(", "));
        let sentences = [
            (has_tools, opening.as_str()),
            (!has_tools, "No operation is open to you here."),
            (
                self.is_compact,
                "Find an operation with search_docs, read its arguments with read_docs, then run it with execute.",
            ),
            (has_tools, "Give `fields` to get only what you need of a result."),
            (has_tools, "A result that is cut or paged ends with the operation's arguments for the next call."),
            (
                has_tools && !matches!(view.endpoint_kind, EndpointKind::ReadOnly | EndpointKind::Public),
                "A destructive operation needs `confirm: true`; set it only if the user wants that.",
            ),
            (
                self.built_in.contains(&BuiltIn::QueryDocs),
                "There are guides: find them with search_docs or query_docs, and read them with read_docs.",
            ),
        ];
        sentences
            .into_iter()
            .filter_map(|(applies, sentence)| applies.then_some(sentence))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Services {
    pub(super) async fn run_built_in<'a>(
        &self,
        call: &Call<'a>,
        built_in: BuiltIn,
        record: &mut Record<'a>,
    ) -> Result<ToolResult, Outcome> {
        let view = call.view;
        if !built_in.is_offered(view) {
            return Err(super::unknown(view, call.name));
        }
        record.built_in = Some(built_in.name());
        let checked = TOOLS[built_in as usize].check(call.arguments)?;
        let given = |name| checked.root().get(name).filter(|value| !value.is_null());
        let text = |name| given(name).map(Node::text);
        let number = |name| given(name).and_then(|number| number.raw().parse::<usize>().ok());

        if built_in == BuiltIn::Execute {
            let name = text("operation").unwrap_or_default();
            let is_confirmed = given("confirm").is_some_and(|flag| flag.raw() == "true");
            let outcome = match view.find(&name) {
                Some(listed) => self.run(call, listed, given("arguments"), is_confirmed, record).await,
                None => Err(super::unknown(view, &name)),
            };
            return outcome.map_err(|outcome| {
                if let Outcome::Unknown(near) = outcome {
                    no_such("operation", &name, near.as_deref(), view).into()
                } else {
                    outcome
                }
            });
        }
        let (api, api_hash) = view.only_api().map_or(("", 0), |api| (&api.name, api.hash));
        view.catalog
            .gateway
            .quotas
            .spend(&self.store, view.caller, Target { api, api_hash, tool: built_in.name() })
            .await?;
        Ok(match built_in {
            BuiltIn::SearchDocs => docs::search(view, &text("query").unwrap_or_default(), number("page").unwrap_or(1)),
            BuiltIn::ReadDocs => docs::read(
                view,
                &text("page").unwrap_or_default(),
                text("path").as_deref(),
                number("offset").unwrap_or(0),
            )?,
            BuiltIn::QueryDocs => docs::grep(view, &text("pattern").unwrap_or_default(), text("page").as_deref())?,
            _ => {
                docs::feedback(view, &self.store, &text("feedback").unwrap_or_default(), text("page").as_deref())
                    .await?
            }
        })
    }
}

/// `near` is a likely misspelling. What a search finds is offered after it.
pub(super) fn no_such(argument: &str, name: &str, near: Option<&str>, view: CatalogView<'_>) -> Failure {
    let found = view.search(name, 3).into_iter().map(|listed| listed.name).filter(|found| Some(*found) != near);
    let names: Vec<_> = near.into_iter().chain(found).map(|name| format!("`{name}`")).collect();
    let suggestion = (!names.is_empty()).then(|| format!("Did you mean {}?", names.join(" or ")));
    Issue { suggestion, ..Issue::new(argument, "nothing has this name", "a name from search_docs") }.into()
}
