//! Why `expose` does not enable an operation, and what in the spec shows it.

use std::fmt;

/// A reason to hold an operation back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Concern {
    pub kind: ConcernKind,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConcernKind {
    Destroys,
    Pays,
    /// The protocol calls it a read, and the spec's words say that it writes.
    HiddenWrite,
    ReturnsSecret,
    Sensitive,
    /// It writes, and the spec leaves open whether that is harmless.
    Doubtful,
}

/// A word or a field, with the place where it was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The operator's config gives the risk.
    Config,
    Method,
    /// This is an MCP tool's `destructiveHint`.
    Annotation,
    Name(&'static str),
    Path(&'static str),
    Summary(&'static str),
    Description(String),
    /// The operation is an action whose verb no table has.
    UnknownVerb,
    /// This is the dotted path of an input.
    Input(String),
    /// This is the dotted path of a field of the result.
    Result(String),
    /// This is a field that the operation's own text selects.
    Selected(String),
}

impl ConcernKind {
    pub(super) fn shown_by(self, evidence: Evidence) -> Concern {
        Concern { kind: self, evidence }
    }

    /// Returns the words that follow "held back".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Destroys => "as destructive",
            Self::Pays => "for moving money",
            Self::HiddenWrite => "as a read that says it writes",
            Self::ReturnsSecret => "for returning a secret",
            Self::Sensitive => "as sensitive",
            Self::Doubtful => "as a write that may do harm",
        }
    }
}

impl Evidence {
    /// Returns the word or the field, without its place.
    pub fn subject(&self) -> &str {
        match self {
            Self::Config => "risk",
            Self::Method => "method",
            Self::Annotation => "destructiveHint",
            Self::Name(word) | Self::Path(word) | Self::Summary(word) => word,
            Self::Description(phrase) => phrase,
            Self::UnknownVerb => "verb",
            Self::Input(field) | Self::Result(field) | Self::Selected(field) => field,
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self {
            Self::Config => "config",
            Self::Annotation => "annotations",
            Self::Method => return f.write_str("its method deletes"),
            Self::UnknownVerb => return f.write_str("its verb is not known to be harmless"),
            Self::Name(_) => "name",
            Self::Path(_) => "path",
            Self::Summary(_) => "summary",
            Self::Description(_) => "description",
            Self::Input(_) => "input",
            Self::Result(field) if field.is_empty() => return f.write_str("its whole result"),
            Self::Result(_) => "result",
            Self::Selected(_) => "selection",
        };
        write!(f, "`{}` in its {place}", self.subject())
    }
}
