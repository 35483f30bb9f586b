//! What a check of the arguments can find, as data. It is put into words only if the call is refused.

use serde_json::{Number, Value};

use crate::spec::schema::{LimitKind, SchemaId, Types};

/// One way in which a value does not fit its schema.
#[derive(Clone, Copy)]
pub struct ArgumentProblem<'s> {
    /// The index of the value's node in the tree of the arguments.
    pub node: u32,
    pub kind: ProblemKind<'s>,
}

/// What is wrong with a value. Most variants hold what the schema expects instead.
#[derive(Clone, Copy)]
pub enum ProblemKind<'s> {
    /// The value is a string that holds the right JSON, an integer written with a fraction or an exponent, or a
    /// string that lacks its quotes.
    Repairable,
    WrongType(Types),
    NotAChoice(&'s [Value]),
    /// The value is not even near to any of these branches of a union.
    NoBranch(&'s [SchemaId]),
    OutOfBounds(LimitKind, &'s Number),
    PatternMismatch(&'s str),
    DuplicateItems,
    /// The value is an object that lacks the property or argument with this name and schema.
    Missing(&'s str, SchemaId),
    /// The value belongs to a property that this schema, which is its object's, does not allow.
    UnknownProperty(SchemaId),
    UnknownArgument,
    /// The value's key has come before in its object.
    RepeatedKey,
    /// The value's key differs only in case from another of its object, and from a declared property.
    RespelledProperty,
    TooDeep,
    TooLarge,
}

impl<'s> ArgumentProblem<'s> {
    pub fn is_repairable(&self) -> bool {
        matches!(self.kind, ProblemKind::Repairable)
    }

    fn sort_key(&self) -> (u32, Rank<'s>) {
        let rank = match self.kind {
            ProblemKind::Repairable => Rank::Repair,
            ProblemKind::Missing(name, _) => Rank::Missing(name),
            _ => Rank::Fault,
        };
        (self.node, rank)
    }
}

/// The order of the problems of one value. Only the first problem of each rank is kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'s> {
    Repair,
    Fault,
    Missing(&'s str),
}

/// Puts problems in document order. A value keeps one repair, one fault and each of its missing properties once.
pub fn sort_and_dedup(problems: &mut Vec<ArgumentProblem<'_>>) {
    problems.sort_by_key(ArgumentProblem::sort_key);
    problems.dedup_by_key(|problem| problem.sort_key());
}
