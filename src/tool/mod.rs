//! Operations and config to a [`ToolTable`]: everything that a call needs, worked out once.
//!
//! Nothing here does I/O. A tool turns arguments into a [`Request`], and a [`Reply`] into a result.

mod access_rule;
mod advertise;
mod arguments;
mod compile;
mod contract;
mod failure;
mod graphql;
pub mod inspect;
mod names;
mod outline;
mod own;
mod plan;
mod policy;
mod request;
mod result;
mod route;
mod servers;
mod signature;

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

pub use access_rule::{AccessRule, Identity};
pub use advertise::Definition;
pub use compile::{Selection, compile};
pub use failure::{Failure, FailureCode, Issue, RateLimit};
pub use own::OwnTool;
pub use request::{Claims, Request};
pub use result::{Content, Reply, ResultOptions, ToolResult};
pub use route::{Destination, Route};
pub use servers::{Base, IN_PROCESS_SPEC};

use crate::config::{Confirm, Mode, Risk, SchemaStyle};
use crate::json::Node;
use crate::spec::schema::{SchemaId, Schemas};
use crate::spec::security::Security;
use crate::text;
use plan::Plan;
use result::{ReplyFormat, ResultRules};
use signature::{Role, Signature};

const MAX_FIELDS: usize = 200;
const MAX_PREVIEW_BODY: usize = 8000;

/// The enabled tools of one API, in the order of their names.
pub struct ToolTable {
    pub title: String,
    /// The address that the spec gives, and the credentials that it asks for.
    pub server: Option<String>,
    pub security: Security,
    pub tools: Vec<Arc<Tool>>,
    /// How many operations the spec has, enabled or not.
    pub operations: usize,
    pub mode: Mode,
    /// For reading the guides, and leaving feedback.
    pub docs_access_rule: AccessRule,
    pub takes_feedback: bool,
}

pub struct Tool {
    pub name: String,
    /// Its name where all APIs are served together.
    pub prefixed_name: String,
    pub risk: Risk,
    /// The word that keeps `expose` from enabling it.
    pub sensitive_word: Option<&'static str>,
    pub access_rule: AccessRule,
    pub confirm: Confirm,
    pub summary: String,
    /// The spec's or the operator's text. It is empty if neither has any.
    pub description: String,
    pub is_deprecated: bool,
    pub route: Route,
    pub destination: Option<Arc<Destination>>,
    claimed: Box<[request::Claimed]>,
    signature: Signature,
    plan: Plan,
    returns: Option<SchemaId>,
    result_rules: ResultRules,
    shared: Arc<Shared>,
    definition: OnceLock<Definition>,
}

/// What the tools of one table have in common.
struct Shared {
    schemas: Schemas,
    style: SchemaStyle,
    reply_format: ReplyFormat,
}

/// What a call's arguments ask for.
pub struct Prepared {
    pub request: Request,
    pub is_confirmed: bool,
    pub options: ResultOptions,
}

impl Tool {
    /// Repairs and validates `arguments`, and builds the request that they ask for.
    pub fn prepare(&self, arguments: Option<Node<'_>>, claims: &dyn Claims) -> Result<Prepared, Failure> {
        arguments::with_checked(&self.signature, &self.shared.schemas, arguments, |root, values| {
            self.claimed.iter().try_for_each(|claimed| claimed.check(root, claims))?;
            let mut options = ResultOptions {
                arguments: (self.risk == Risk::Read).then(|| root.raw().into()),
                ..ResultOptions::default()
            };
            let mut is_confirmed = false;
            for (argument, value) in self.signature.arguments.iter().zip(values) {
                match (&argument.role, value) {
                    (Role::Fields, Some(paths)) if paths.size() > MAX_FIELDS + 1 => {
                        return Err(
                            Issue::new(&argument.name, "too many paths", format!("at most {MAX_FIELDS}")).into()
                        );
                    }
                    (Role::Fields, Some(paths)) => {
                        options.fields = Some(paths.items().map(|path| result::normalise(&path.text())).collect())
                    }
                    (Role::Confirm, Some(flag)) => is_confirmed = flag.raw() == "true",
                    (Role::Skip, Some(count)) => options.skip = count.raw().parse::<u32>().unwrap_or_default() as usize,
                    _ => {}
                }
            }
            let request = match &self.plan {
                Plan::Http(plan) => plan.build(values, claims),
                Plan::Graphql(plan) => {
                    plan.build(values, claims, &mut options, self.signature.name_of(&Role::Fields).unwrap_or_default())
                }
            };
            Ok(Prepared { request: request?, is_confirmed, options })
        })
    }

    pub fn result(&self, reply: &Reply, options: &ResultOptions) -> Result<ToolResult, Failure> {
        match &self.plan {
            Plan::Http(plan) => self.shared.reply_format.shape(reply, &plan.method, &self.result_rules, options),
            Plan::Graphql(plan) => plan.result(reply, &self.shared.reply_format, &self.result_rules, options),
        }
    }

    /// A request for someone to approve: with no credential, and with the operator's own values masked.
    pub fn preview(&self, request: &Request) -> String {
        let mut shown = format!("{} {}", request.method, request.target);
        for (name, value) in request.headers.iter().filter(|(name, _)| *name != http::header::ACCEPT) {
            _ = write!(shown, "\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
        }
        _ = match std::str::from_utf8(&request.body) {
            Ok("") => Ok(()),
            Ok(body) => write!(shown, "\n\n{body}"),
            Err(_) => write!(shown, "\n\n({} bytes)", request.body.len()),
        };
        let spellings = self.plan.fixed_values().flat_map(request::spellings);
        let shown = spellings.fold(shown, |shown, spelling| shown.replace(&spelling, "[set by the operator]"));
        let rest = shown
            .len()
            .checked_sub(MAX_PREVIEW_BODY + 1)
            .map(|_| format!(" (cut; the whole is {} bytes)", shown.len()));
        text::shorten(&shown, MAX_PREVIEW_BODY).into_owned() + &rest.unwrap_or_default()
    }

    /// `confirm`, unless the API has a parameter of that name.
    pub fn confirm_argument(&self) -> &str {
        self.signature.name_of(&Role::Confirm).unwrap_or("confirm")
    }

    /// Returns the description as agents read it: never empty, and with a mark if the tool is deprecated.
    pub fn shown_description(&self) -> String {
        compile::shown_description(&self.description, &self.route, self.is_deprecated)
    }

    /// Returns the origin that calls go to, as people read it.
    pub fn origin(&self) -> &str {
        self.destination.as_ref().map_or("(no address)", |destination| &destination.origin)
    }

    pub fn base(&self) -> &Base {
        self.plan.base()
    }

    /// How a listing shows the tool. Built when first asked for.
    pub fn definition(&self) -> &Definition {
        self.definition.get_or_init(|| Definition::of(self))
    }
}
