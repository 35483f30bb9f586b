//! Parses GraphQL text, and turns the parser's errors into located findings.

use std::sync::LazyLock;

use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::parser::{SourceMap, SourceSpan};
use apollo_compiler::validation::{DiagnosticList, WithErrors};
use apollo_compiler::{Name, ast};
use regex::Regex;

use crate::diagnostic::{Code, Diagnostic, Place};
use crate::spec::document::DecodedFile;
use crate::text;

/// These words start a definition, and so end a list of interfaces that no fields follow.
const DEFINITION_KEYWORDS: [&str; 9] =
    ["directive", "enum", "extend", "input", "interface", "scalar", "schema", "type", "union"];

/// Parses a file of operations.
pub fn parse_operations(file: &DecodedFile) -> Result<ast::Document, Diagnostic> {
    ast::Document::parse(&file.text, &file.name).map_err(|broken| syntax_error(&broken))
}

/// Parses a schema. It accepts `type Mutation {}` and `implements A, B`, which the grammar forbids and some servers
/// print all the same.
pub fn parse_schema(file: &DecodedFile) -> Result<ast::Document, Diagnostic> {
    parse_leniently(&file.text, &file.name).or_else(|_| parse_leniently(&with_ampersands(&file.text), &file.name))
}

fn parse_leniently(text: &str, name: &str) -> Result<ast::Document, Diagnostic> {
    let broken = match ast::Document::parse(text, name) {
        Ok(document) => return Ok(document),
        Err(broken) => broken,
    };
    if broken.errors.iter().all(|fault| is_in_empty_braces(text, fault.error.location())) {
        return Ok(broken.partial);
    }
    Err(syntax_error(&broken))
}

/// Puts `&` between a type's interfaces, which commas or spaces set apart until 2018. Every line stays where it is.
fn with_ampersands(sdl: &str) -> String {
    // Strings and comments are matched whole, so that no word within one is taken for a token.
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#""""(?s:\\"""|.)*?"""|"(?:\\.|[^"\\\n])*"|#.*|[0-9A-Za-z_]+|[^\s,]"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });

    let mut mended = String::with_capacity(sdl.len());
    let mut copied_to = 0;
    let mut is_in_list = false;
    // These are the two tokens before the present one.
    let mut before = ["", ""];
    for found in TOKEN.find_iter(sdl).filter(|found| !found.as_str().starts_with('#')) {
        let token = found.as_str();
        let is_name = Name::is_valid_syntax(token) && !DEFINITION_KEYWORDS.contains(&token);
        if !is_in_list {
            is_in_list = token == "implements" && matches!(before[0], "type" | "interface");
        } else if !is_name {
            is_in_list = token == "&";
        } else if !matches!(before[1], "implements" | "&") {
            mended.extend([&sdl[copied_to..found.start()], "&"]);
            copied_to = found.start();
        }
        before = [before[1], token];
    }
    mended + &sdl[copied_to..]
}

fn is_in_empty_braces(text: &str, location: Option<SourceSpan>) -> bool {
    let Some(location) = location else { return false };
    let Some((before, after)) = text.split_at_checked(location.offset()) else { return false };
    before.trim_end().ends_with('{') && after.starts_with('}')
}

fn syntax_error(broken: &WithErrors<ast::Document>) -> Diagnostic {
    first_error(&broken.errors, &broken.partial.sources).remedy("correct the GraphQL")
}

/// Returns the first of the parser's or the validator's errors as a finding.
pub fn first_error(errors: &DiagnosticList, sources: &SourceMap) -> Diagnostic {
    let Some(first) = errors.iter().next() else { return Code::SpecSyntax.says("") };
    let message = first.error.to_string();
    locate(Code::SpecSyntax.says(text::shorten(&message, 300)), first.error.location(), sources)
}

/// Gives a finding the file and line of `location`, if that is known.
pub fn locate(finding: Diagnostic, location: Option<SourceSpan>, sources: &SourceMap) -> Diagnostic {
    let Some(location) = location else { return finding };
    let Some(file) = sources.get(&location.file_id()) else { return finding };
    finding.at(Place::at_offset(&file.path().to_string_lossy(), file.source_text(), location.offset()))
}
