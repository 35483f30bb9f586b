//! A compiled rule, and the form in which a tool holds it.

use std::sync::Arc;

use crate::config::{Confirm, Otherwise, RuleConfig};
use crate::expression::{Expression, Reference};

/// One of `[[rules]]`. All the tools that it covers share it.
pub struct CallRule {
    pub config: RuleConfig,
    /// This is its `require`.
    pub(super) expression: Option<Expression>,
    /// The rule reads parameters, or fields at the top of the body, of these names.
    pub(super) watched_names: Vec<String>,
    pub(super) api: String,
}

/// The rules that cover one tool, in the order of the config.
#[derive(Default)]
pub struct CallRules(pub(super) Box<[AppliedRule]>);

/// A rule, with what it means for one tool.
pub struct AppliedRule {
    pub rule: Arc<CallRule>,
    pub(super) fit: Result<Fit, Lacking>,
    /// This is who must agree if the rule asks for confirmation.
    pub confirm: Confirm,
}

/// Where a tool has the inputs that a rule names.
pub struct Fit {
    /// The value in each of these places must be among `one_of`.
    pub places: Vec<Place>,
    /// These are the indexes of the expression's variables that name an input which the operator binds.
    pub bound_variables: Vec<usize>,
    pub namesakes: Vec<Namesake>,
}

/// What a tool lacks for a rule to judge its calls, as in "`owner` or `org`".
pub struct Lacking(pub String);

/// An input that an expression does not read, and that has the name of one that it does. Both are paths of fields.
pub struct Namesake {
    pub unread: Vec<String>,
    pub read: Vec<String>,
}

pub enum Place {
    /// This is the name of an argument, and then those of the fields within it.
    Argument(Vec<String>),
    /// This is a name under `bind`.
    Bound(String),
}

impl CallRule {
    pub fn otherwise(&self) -> Otherwise {
        self.config.otherwise.unwrap_or_default()
    }

    pub fn watched_names(&self) -> impl Iterator<Item = &str> {
        self.watched_names.iter().map(String::as_str)
    }

    /// Lists the paths that its `require` names.
    pub(super) fn references(&self) -> &[Reference] {
        self.expression.as_ref().map_or(&[], |expression| &expression.references)
    }

    pub fn covers_every_caller(&self) -> bool {
        self.config.roles.is_none() && self.config.except_roles.is_empty()
    }

    pub fn covers_caller(&self, roles: &[String]) -> bool {
        let has_any = |listed: &[String]| listed.iter().any(|role| roles.contains(role));
        self.config.roles.as_deref().is_none_or(has_any) && !has_any(&self.config.except_roles)
    }
}

impl CallRules {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Lists the rules that cover a caller who has these roles.
    pub fn covering<'a>(&'a self, roles: &'a [String]) -> impl Iterator<Item = &'a CallRule> {
        self.0.iter().map(|applied| &*applied.rule).filter(|rule| rule.covers_caller(roles))
    }

    pub fn iter(&self) -> impl Iterator<Item = &AppliedRule> {
        self.0.iter()
    }
}

impl AppliedRule {
    /// Returns whether the tool has what the rule names. If not, the rule denies every call that it covers.
    pub fn fits(&self) -> bool {
        self.fit.is_ok()
    }
}

impl Place {
    pub fn path(&self) -> Option<&[String]> {
        if let Self::Argument(path) = self { Some(path) } else { None }
    }
}
