//! The gateway's own tools: their names, arguments and descriptions. `call` has the code that answers them.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::config::Risk;
use crate::json::Node;
use crate::spec::schema::SchemaId;
use crate::tool::{BuiltInArgument, CheckedArguments, Failure, Tool};

/// A tool that the gateway answers from its catalog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    SearchDocs,
    ReadDocs,
    QueryDocs,
    SubmitFeedback,
}

/// A call of a built-in tool, with its arguments read.
#[derive(Debug)]
pub enum BuiltInRequest {
    SearchDocs { query: String, page: usize },
    ReadDocs { page: String, path: Option<String>, offset: usize },
    QueryDocs { pattern: String, page: Option<String> },
    SubmitFeedback { feedback: String, page: Option<String> },
}

/// The arguments of `execute`. It has no backend, since a call of it is a call of the operation that it names.
pub struct Execute<'a>(CheckedArguments<'a>);

impl BuiltIn {
    pub const ALL: [Self; 4] = [Self::SearchDocs, Self::ReadDocs, Self::QueryDocs, Self::SubmitFeedback];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|built_in| built_in.tool().name == name)
    }

    pub fn tool(self) -> &'static Tool {
        match self {
            Self::SearchDocs => &SEARCH_DOCS,
            Self::ReadDocs => &READ_DOCS,
            Self::QueryDocs => &QUERY_DOCS,
            Self::SubmitFeedback => &SUBMIT_FEEDBACK,
        }
    }

    pub(super) fn encode(self, arguments: &CheckedArguments<'_>) -> BuiltInRequest {
        let text = |name| arguments.named(name).map(|value| value.text().into_owned());
        let number = |name| arguments.named(name).and_then(|value| value.raw().parse().ok());
        match self {
            Self::SearchDocs => BuiltInRequest::SearchDocs {
                query: text("query").unwrap_or_default(),
                page: number("page").unwrap_or(1),
            },
            Self::ReadDocs => BuiltInRequest::ReadDocs {
                page: text("page").unwrap_or_default(),
                path: text("path"),
                offset: number("offset").unwrap_or(0),
            },
            Self::QueryDocs => {
                BuiltInRequest::QueryDocs { pattern: text("pattern").unwrap_or_default(), page: text("page") }
            }
            Self::SubmitFeedback => {
                BuiltInRequest::SubmitFeedback { feedback: text("feedback").unwrap_or_default(), page: text("page") }
            }
        }
    }
}

impl<'a> Execute<'a> {
    pub const NAME: &'static str = "execute";

    /// Returns the memory that a repaired copy of the arguments takes.
    pub fn owned_bytes(&self) -> usize {
        self.0.owned_bytes()
    }

    /// Returns `execute` as it is listed where no operation is riskier than `highest_risk`.
    pub fn tool(highest_risk: Risk) -> &'static Tool {
        static READ: LazyLock<Tool> = LazyLock::new(|| execute(Risk::Read));
        static WRITE: LazyLock<Tool> = LazyLock::new(|| execute(Risk::Write));
        static DESTRUCTIVE: LazyLock<Tool> = LazyLock::new(|| execute(Risk::Destructive));
        match highest_risk {
            Risk::Read => &READ,
            Risk::Write => &WRITE,
            Risk::Destructive => &DESTRUCTIVE,
        }
    }

    pub fn check(arguments: Option<Node<'a>>) -> Result<Self, Failure> {
        Self::tool(Risk::Destructive).check(arguments).map(Self)
    }

    pub fn operation(&self) -> Cow<'_, str> {
        self.0.named("operation").map(Node::text).unwrap_or_default()
    }

    /// Returns the arguments for the operation, which have not been checked yet.
    pub fn arguments(&self) -> Option<Node<'_>> {
        self.0.named("arguments")
    }

    pub fn is_confirmed(&self) -> bool {
        self.0.named("confirm").is_some_and(|flag| flag.raw() == "true")
    }
}

static SEARCH_DOCS: LazyLock<Tool> = LazyLock::new(|| {
    Tool::built_in(
        "search_docs",
        "Search the API's operations and guides, in plain words. Returns names and summaries, best first.",
        Risk::Read,
        &[
            required("query", SchemaId::STRING, "What you want to do, such as \"list open invoices\"."),
            optional("page", SchemaId::INTEGER, "From 1. A page has ten results."),
        ],
    )
});

static READ_DOCS: LazyLock<Tool> = LazyLock::new(|| {
    Tool::built_in(
        "read_docs",
        "Read one operation's arguments, example call and result shape, or one guide page.",
        Risk::Read,
        &[
            required("page", SchemaId::STRING, "The name of an operation or guide, from search_docs."),
            optional("path", SchemaId::STRING, "A nested part to open, such as \"body.address\" or \"result.items\"."),
            optional("offset", SchemaId::INTEGER, "Where to go on in a long page."),
        ],
    )
});

static QUERY_DOCS: LazyLock<Tool> = LazyLock::new(|| {
    Tool::built_in(
        "query_docs",
        "Find the lines of the guides that match a regular expression, ignoring case.",
        Risk::Read,
        &[
            required("pattern", SchemaId::STRING, "A word, or a regular expression."),
            optional("page", SchemaId::STRING, "Look only in this guide."),
        ],
    )
});

static SUBMIT_FEEDBACK: LazyLock<Tool> = LazyLock::new(|| {
    Tool::built_in(
        "submit_docs_feedback",
        "Tell the operator that the docs are wrong, unclear or missing something.",
        Risk::Write,
        &[
            required("feedback", SchemaId::STRING, "What is wrong, in up to 2,000 characters."),
            optional("page", SchemaId::STRING, "The operation or guide that it is about."),
        ],
    )
});

fn execute(risk: Risk) -> Tool {
    let of_arguments = "Its arguments, as read_docs describes them. \
                        Add \"fields\": [\"a\", \"b.c\"] to get only those parts of the result.";
    let of_confirm = "Must be true for a destructive operation. Set it only if the user wants that.";
    Tool::built_in(
        Execute::NAME,
        "Run an API operation by name. Find it with search_docs, and check its arguments with read_docs.",
        risk,
        &[
            required("operation", SchemaId::STRING, "The operation's name, from search_docs."),
            optional("arguments", SchemaId::OBJECT, of_arguments),
            optional("confirm", SchemaId::BOOLEAN, of_confirm),
        ],
    )
}

fn required(name: &'static str, schema: SchemaId, description: &'static str) -> BuiltInArgument {
    BuiltInArgument { name, schema, required: true, description }
}

fn optional(name: &'static str, schema: SchemaId, description: &'static str) -> BuiltInArgument {
    BuiltInArgument { name, schema, required: false, description }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::names;

    #[test]
    fn no_operation_can_take_the_name_of_a_built_in_tool() {
        assert!(!names::is_valid(Execute::NAME));
        for built_in in BuiltIn::ALL {
            assert!(!names::is_valid(&built_in.tool().name));
        }
    }
}
