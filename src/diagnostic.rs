//! Coded findings about configs and specs: what is wrong, where, and what to do about it.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub remedy: String,
    #[serde(flatten)]
    pub place: Option<Box<Place>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file cannot be used.
    Error,
    /// The file is used, perhaps not as its author meant.
    Warning,
    Note,
}

macro_rules! codes {
    ($($name:ident = $id:literal, $severity:ident, $remedy:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($name),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name),*];

            fn facts(self) -> (&'static str, Severity, &'static str) {
                match self { $(Code::$name => ($id, Severity::$severity, $remedy)),* }
            }
        }
    };
}

codes! {
    ConfigUnreadable = "CFG-001", Error, "check the path and its permissions, and save the file as UTF-8";
    ConfigSyntax = "CFG-002", Error, "correct the TOML";
    UnknownKey = "CFG-003", Error, "remove the key, or correct its name";
    BadValue = "CFG-004", Error, "correct the value";
    BadApiName = "CFG-005", Error, "rename the file: use letters, digits, `-`, `_` and `.`, and neither `readonly` nor `public`";
    NeedsRestart = "CFG-006", Warning, "restart toolgate to apply it";
    UnsafeListener = "CFG-007", Error, "configure `access`, or set `access.anonymous = true` if anyone who can connect may call every tool";
    Unresolved = "BND-001", Error, "set the variable, or create the file";
    BindUnmatched = "BND-002", Error, "use the name that the spec gives the parameter or body field";
    BaseUrl = "BND-005", Error, "set `base_url` or --base-url to the API's address, such as \"https://api.example.com/v1\"";
    CredentialMissing = "AUT-001", Error, "set the variable, or create the file";
    LiteralSecret = "AUT-002", Error, "refer to it instead: { env = \"NAME\" } or { file = \"path\" }";
    BadTls = "AUT-003", Error, "give certificates and keys as PEM files";
    SpecUnreadable = "SPC-001", Error, "check the path and its permissions, and save the file as UTF-8";
    SpecSyntax = "SPC-002", Error, "correct the JSON or YAML";
    NotASpec = "SPC-003", Error, "give a Swagger 2.0 or OpenAPI 3.0, 3.1 or 3.2 description";
    SpecTooLarge = "SPC-004", Error, "remove what is not needed, or split the API in two";
    OperationSkipped = "SPC-005", Warning, "correct the spec, or patch it with an overlay";
    SpecFlaw = "SPC-006", Warning, "correct the spec, or patch it with an overlay";
    SpecUnreachable = "SPC-007", Error, "check the URL, and that the API is up";
    BadOverlay = "OVL-001", Error, "correct the overlay";
    OverlayUnmatched = "OVL-002", Warning, "correct the action's `target`, or remove the action";
    RuleUnmatched = "TOL-001", Error, "`toolgate print-tools --all` lists the names";
    HeldBack = "TOL-002", Note, "to serve one, add `[tools.<name>]` with `enabled = true`";
    NameClash = "TOL-003", Error, "give one of them another `name` under `[tools.<name>]`";
    NoTools = "TOL-004", Warning, "set `expose = \"read\"`, or enable tools by name";
    OtherServer = "TOL-005", Warning, "if it belongs there, set `base_url` under `[tools.<name>]`";
    NotPublic = "TOL-007", Warning, "remove `public = true`";
    QuotaUnmatched = "CFG-008", Warning, "correct the filter; a tool's name has no API prefix here";
    OutOfReach = "CFG-010", Warning, "complete `access` in gateway.toml";
    NoPairs = "CFG-009", Warning, "add a file such as `orders.toml`, with `spec = \"<path or URL>\"`";
    PrefixClash = "TOL-006", Warning, "rename one of the tools or APIs; both still work on `/mcp/<api>`";
}

impl Code {
    pub fn id(self) -> &'static str {
        self.facts().0
    }

    /// A finding of this kind, with the usual severity and remedy.
    pub fn says(self, message: impl Into<String>) -> Diagnostic {
        let (_, severity, remedy) = self.facts();
        Diagnostic { severity, code: self, message: message.into(), remedy: remedy.into(), place: None }
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: String,
    /// Counted from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The text of that line, or of a part of it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
}

impl Place {
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    /// The line of `text` that holds the byte at `offset`.
    pub fn at_offset(file: &str, text: &str, offset: usize) -> Self {
        // A minified spec is one line of many megabytes.
        const REACH: usize = 100;
        let offset = text.floor_char_boundary(offset.min(text.trim_end().len()));
        let before = &text[text.floor_char_boundary(offset.saturating_sub(REACH))..offset];
        let after = &text[offset..text.floor_char_boundary(offset + REACH)];
        let source = [before.rsplit('\n').next(), after.lines().next()].into_iter().flatten().collect();
        let line = 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count();
        Self { file: file.into(), line: Some(line), source }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

impl Diagnostic {
    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: remedy.into(), ..self }
    }

    /// Offers the candidate nearest to `given` as the remedy, if one is near.
    pub fn suggest<'a>(self, given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match nearest(given, candidates) {
            Some(name) => self.remedy(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub fn as_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The finding as a compiler shows it, with its source line and remedy.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.code.id()));
        group = match self.place.as_deref() {
            Some(Place { file, line: Some(line), source }) if !source.trim().is_empty() => {
                let marked = source.len() - source.trim_start().len()..source.trim_end().len();
                let snippet = Snippet::source(source).path(file).line_start(*line);
                group.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
            }
            Some(place) => group.element(Origin::path(place.to_string())),
            None => group,
        };
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group.element(Level::HELP.message(&self.remedy))])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        write!(f, "{}: {}", self.code.id(), self.message)
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics.iter().any(Diagnostic::is_error)
}

/// The candidate that `given` most likely misspells, ignoring case and punctuation.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Comparing costs the product of the lengths, and a caller chooses `given`.
    let fold = |name: &str| name.chars().take(80).filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    let given = fold(given);
    let distance = |candidate: &str| {
        let candidate = fold(candidate);
        let edits = strsim::osa_distance(&given, &candidate);
        let one_holds_the_other =
            given.len().min(candidate.len()) > 2 && (candidate.contains(&given) || given.contains(&candidate));
        let is_close = edits <= given.len().max(candidate.len()) / 3;
        (is_close || one_holds_the_other).then_some((!is_close, edits))
    };
    candidates.into_iter().filter_map(|name| Some((distance(name)?, name))).min().map(|(_, name)| name)
}

/// An error with its causes, on one line.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let mut parts: Vec<_> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    parts.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    parts.join(": ")
}
