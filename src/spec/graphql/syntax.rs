//! Parses GraphQL text, and turns the parser's errors into located findings.

use apollo_compiler::ast;
use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::parser::{SourceMap, SourceSpan};
use apollo_compiler::validation::{DiagnosticList, WithErrors};

use crate::diagnostic::{Code, Diagnostic, Place};
use crate::spec::document::DecodedFile;
use crate::text;

/// Parses a file of operations.
pub fn parse_operations(file: &DecodedFile) -> Result<ast::Document, Diagnostic> {
    ast::Document::parse(&file.text, &file.name).map_err(|broken| syntax_error(&broken))
}

/// Parses a schema. It accepts `type Mutation {}`, which the grammar forbids and some servers print all the same.
pub fn parse_schema(file: &DecodedFile) -> Result<ast::Document, Diagnostic> {
    let broken = match ast::Document::parse(&file.text, &file.name) {
        Ok(document) => return Ok(document),
        Err(broken) => broken,
    };
    if broken.errors.iter().all(|fault| is_in_empty_braces(&file.text, fault.error.location())) {
        return Ok(broken.partial);
    }
    Err(syntax_error(&broken))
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
