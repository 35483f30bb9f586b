//! Coded findings about configs and specs: what is wrong, where, and what to do about it.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::{Serialize, Serializer};

/// One finding about a config or a spec. Its message and remedy are for people; code reads the other fields.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    pub remedy: String,
    #[serde(flatten)]
    pub place: Option<Box<Place>>,
    /// The path of the config key that the finding is about, such as `["tools", "get_order"]`. An array's items
    /// are numbered from zero. It is empty unless `Source::locate` placed the finding.
    #[serde(skip)]
    pub key: Box<[String]>,
    /// Whether the cause is a variable that is not set, or a file that cannot be read, which the config refers to.
    /// The same config may then be sound on another machine.
    #[serde(skip)]
    pub is_unresolved_reference: bool,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The file cannot be used.
    Error,
    /// The file is used, perhaps not as its author meant.
    Warning,
    /// Nothing is wrong, but the author may want to know.
    Note,
}

/// What all findings with one code have in common.
struct CodeDefinition {
    id: &'static str,
    severity: Severity,
    remedy: &'static str,
}

/// Defines [`Code`] from rows of a name, an id, the usual severity and the usual remedy.
macro_rules! codes {
    ($($name:ident = $id:literal, $severity:ident, $remedy:literal;)*) => {
        /// The kind of a finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($name),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name),*];

            fn definition(self) -> CodeDefinition {
                match self {
                    $(Code::$name => CodeDefinition { id: $id, severity: Severity::$severity, remedy: $remedy }),*
                }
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
    PatternConflict = "TOL-008", Warning, "settle it under the tool's own name, or make one pattern include the other";
    RiskNotLowered = "TOL-009", Note, "if one only reads, set its `risk` under its own name";
    BadRule = "RUL-001", Error, "correct the rule";
    RuleCoversNothing = "RUL-002", Error, "correct the rule's filters; `toolgate print-tools --all` lists the names";
    RuleField = "RUL-003", Error, "use the name that `toolgate print-tools` shows; a field of the body is under `args.body`";
    RuleWithholds = "RUL-004", Warning, "to serve one, list it in the rule's `except_tools`; to silence this, `exclude` it";
    Withheld = "MCP-001", Warning, "review the change, and accept it with `toolgate init --update`";
    NotListed = "MCP-002", Warning, "`toolgate init --update` starts the command, and writes its listing as `spec`";
    QuotaUnmatched = "CFG-008", Warning, "correct the filter; a tool's name has no API prefix here";
    OutOfReach = "CFG-010", Warning, "complete `access` in gateway.toml";
    ApprovalStore = "APR-001", Error, "set `store.postgres` and `sealing_keys` in gateway.toml; a lone gateway needs no `store` at all";
    NoApprover = "APR-002", Warning, "serve HTTP with `admin_listen` and `access`, and give someone one of the rule's `approvers` roles and the scope `toolgate:write`";
    NoPairs = "CFG-009", Warning, "add a file such as `orders.toml`, with `spec = \"<path or URL>\"`";
    PrefixClash = "TOL-006", Warning, "rename one of the tools or APIs; both still work on `/mcp/<api>`";
}

impl Code {
    /// Returns the code as users see it, such as `CFG-001`.
    pub fn id(self) -> &'static str {
        self.definition().id
    }

    /// Returns a finding of this kind, with the usual severity and remedy.
    pub fn says(self, message: impl Into<String>) -> Diagnostic {
        let definition = self.definition();
        Diagnostic {
            severity: definition.severity,
            code: self,
            message: message.into(),
            remedy: definition.remedy.into(),
            place: None,
            key: Box::default(),
            is_unresolved_reference: false,
        }
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

/// The file, and perhaps the line, that a finding points at.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: String,
    /// The number of the line, counted from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The text of that line, or of a part of it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub source: String,
}

impl Place {
    /// Returns the place that stands for a whole file.
    pub fn file(file: impl Into<String>) -> Self {
        Self { file: file.into(), ..Self::default() }
    }

    /// Returns the line of `text` that holds the byte at `offset`.
    pub fn at_offset(file: &str, text: &str, offset: usize) -> Self {
        // Only this many bytes are quoted on each side, because a minified spec is one line of many megabytes.
        const CONTEXT_BYTES: usize = 100;
        let offset = text.floor_char_boundary(offset.min(text.trim_end().len()));
        let before = &text[text.floor_char_boundary(offset.saturating_sub(CONTEXT_BYTES))..offset];
        let after = &text[offset..text.floor_char_boundary(offset + CONTEXT_BYTES)];
        let line_start = before.rsplit('\n').next().unwrap_or_default();
        let line_end = after.lines().next().unwrap_or_default();
        let source = [line_start, line_end].concat();
        let line = 1 + memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count();
        Self { file: file.into(), line: Some(line), source }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        Ok(())
    }
}

impl Diagnostic {
    /// Points the finding at a place.
    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    /// Records the path of the config key that the finding is about.
    pub fn with_key(self, path: &[&str]) -> Self {
        Self { key: path.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Records that the cause is a variable that is not set, or a file that cannot be read.
    pub fn as_unresolved_reference(self) -> Self {
        Self { is_unresolved_reference: true, ..self }
    }

    /// Replaces the code's usual remedy.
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

    /// Renders the finding as a compiler would, with its source line and remedy.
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

/// Returns the candidate that `given` most likely misspells, ignoring case and punctuation.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = comparable(given);
    let ranked = candidates.into_iter().filter_map(|name| Some((distance(&given, &comparable(name))?, name)));
    ranked.min().map(|(_, name)| name)
}

/// Returns the letters and digits at the start of a name, in lower case.
fn comparable(name: &str) -> String {
    // Comparing costs the product of the lengths, and a caller chooses one of the names.
    const MAX_CHARS: usize = 80;
    name.chars().take(MAX_CHARS).filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// How far apart two similar names are. Any misspelling is nearer than a name that only contains the other.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    Misspelling { edits: usize },
    Substring { edits: usize },
}

/// Returns `None` if the names are not similar at all.
fn distance(given: &str, candidate: &str) -> Option<Distance> {
    let edits = strsim::osa_distance(given, candidate);
    if edits <= given.len().max(candidate.len()) / 3 {
        return Some(Distance::Misspelling { edits });
    }
    let are_long_enough = given.len().min(candidate.len()) > 2;
    if are_long_enough && (candidate.contains(given) || given.contains(candidate)) {
        return Some(Distance::Substring { edits });
    }
    None
}

/// Writes an error with its causes on one line. A cause that the error before it already quotes is left out.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let mut parts: Vec<_> = chain.map(ToString::to_string).collect();
    parts.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    parts.join(": ")
}
