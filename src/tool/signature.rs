//! The arguments that an agent may give to a tool.

use std::borrow::Cow;

use crate::config::Confirm;
use crate::json::Node;
use crate::spec::schema::{Pattern, Rule, Schema, SchemaId, Types};

/// The name of the argument that says how much of a cut result has been seen.
pub const SKIP: &str = "_skip";

/// A tool's arguments. Backends refer to an argument by its index here.
#[derive(Debug)]
pub struct Signature {
    pub arguments: Vec<Argument>,
}

#[derive(Debug)]
pub struct Argument {
    pub name: String,
    pub description: Cow<'static, str>,
    pub schema: SchemaId,
    pub required: bool,
    pub kind: ArgumentKind,
}

/// What an argument is for. The first four are sent to the API, and the rest are the gateway's own.
#[derive(Debug, PartialEq, Eq)]
pub enum ArgumentKind {
    Parameter,
    /// This parameter is sent even when it is null, which for any other means that it is not given.
    NullableParameter,
    /// This stands for every argument that the tool does not declare.
    Others,
    Body {
        /// In a merge patch, and in a `PATCH` that has the model of the whole resource, no field is required.
        is_patch: bool,
        /// Any patch takes null to clear a field, though specs seldom say so. In a form, null means absent.
        takes_null: bool,
        /// The operator sets these fields, so the agent neither sees nor gives them.
        bound: Vec<String>,
    },
    Fields,
    Confirm,
    /// This argument is not listed. A result that was cut gives it among the arguments of the next call.
    Skip,
    /// This argument is a token that stands for the link to a next page. A result gives it, as it gives `Skip`.
    Continuation {
        is_listed: bool,
    },
}

/// Returns the schema of `_skip`, which is a count, a position such as `/1/20`, or the fingerprint of a page.
pub(super) fn skip_schema() -> Schema {
    let pattern = Pattern::new("^((/?[0-9]+)+|seen-[0-9a-f]+)$");
    Schema::new([Rule::Type(Types::INTEGER | Types::STRING), Rule::Pattern(pattern.into())])
}

impl Signature {
    /// Makes room for this many of the API's arguments and for the gateway's usual three, since a gateway may hold
    /// 50,000 signatures.
    pub fn with_room_for(api_arguments: usize) -> Self {
        Self { arguments: Vec::with_capacity(api_arguments + 3) }
    }

    /// Adds an argument, and returns its index.
    pub fn add(&mut self, argument: Argument) -> usize {
        self.arguments.push(argument);
        self.arguments.len() - 1
    }

    pub fn index_of(&self, kind: &ArgumentKind) -> Option<usize> {
        self.arguments.iter().position(|argument| argument.kind == *kind)
    }

    /// Returns the index of the argument that a key names.
    pub(super) fn index_named(&self, key: Node<'_>) -> Option<usize> {
        self.arguments.iter().position(|argument| key.is_text(&argument.name) && argument.kind != ArgumentKind::Others)
    }

    pub fn name_of(&self, kind: &ArgumentKind) -> Option<&str> {
        Some(&self.arguments[self.index_of(kind)?].name)
    }

    pub(super) fn add_gateway_arguments(&mut self, confirm: Confirm, fields_description: Option<&'static str>) {
        let fields_description = fields_description.unwrap_or("Return only these dotted paths of the result.");
        // A tool that takes undeclared arguments may have a `fields` of its own, which must reach it.
        if self.index_of(&ArgumentKind::Others).is_none() {
            self.add_gateway_argument("fields", ArgumentKind::Fields, SchemaId::STRINGS, fields_description);
        }
        let confirm_description = match confirm {
            Confirm::None => None,
            Confirm::Argument => Some("Must be true. Set it only if the user wants this."),
            Confirm::Person => Some("Has no effect: the user is asked."),
        };
        if let Some(description) = confirm_description {
            self.add_gateway_argument("confirm", ArgumentKind::Confirm, SchemaId::BOOLEAN, description);
        }
    }

    /// Adds the argument that confirms a call, to a tool that needs it only where a rule says so.
    pub(super) fn add_confirm_for_rules(&mut self) {
        let description = "Set it only if a refusal asks for it, and the user wants this.";
        self.add_gateway_argument("confirm", ArgumentKind::Confirm, SchemaId::BOOLEAN, description);
    }

    /// Adds the argument by which a read goes on within a result. `schema` is that of [`skip_schema`].
    pub(super) fn add_skip(&mut self, schema: SchemaId) {
        self.add_gateway_argument(SKIP, ArgumentKind::Skip, schema, "How much of a result that was cut has been seen.");
    }

    /// Adds the argument by which a read follows a link to its next page.
    pub(super) fn add_continuation(&mut self, is_listed: bool) {
        let kind = ArgumentKind::Continuation { is_listed };
        self.add_gateway_argument("_continue", kind, SchemaId::STRING, "Only as a result's note gives it.");
    }

    /// An argument of the API keeps its name, so the gateway's gets underscores until it differs.
    fn add_gateway_argument(&mut self, name: &str, kind: ArgumentKind, schema: SchemaId, description: &'static str) {
        let mut name = name.to_owned();
        while self.arguments.iter().any(|argument| argument.name == name) {
            name.insert(0, '_');
        }
        self.add(Argument { name, description: description.into(), schema, required: false, kind });
    }
}

impl Argument {
    /// Returns whether the argument is sent to the API, and is not one of the gateway's own.
    pub fn is_sent_to_api(&self) -> bool {
        matches!(self.kind, ArgumentKind::Parameter | ArgumentKind::NullableParameter | ArgumentKind::Body { .. })
    }

    /// Returns whether agents are shown the argument. They learn of the others from a result that needs them.
    pub fn is_listed(&self) -> bool {
        !matches!(
            self.kind,
            ArgumentKind::Others | ArgumentKind::Skip | ArgumentKind::Continuation { is_listed: false }
        )
    }

    /// Returns whether this is a body in which no field is required.
    pub fn is_patch(&self) -> bool {
        matches!(self.kind, ArgumentKind::Body { is_patch: true, .. })
    }

    /// Returns whether this is a body whose `field` the operator sets.
    pub fn hides(&self, field: &str) -> bool {
        matches!(&self.kind, ArgumentKind::Body { bound, .. } if bound.iter().any(|name| name == field))
    }
}
