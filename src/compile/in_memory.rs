//! Makes the tools of a spec that is in memory, to be examined and never called.
//!
//! These are the steps describe and tools alone. They read no file, URL, variable or secret.

use url::Url;

use crate::backend;
use crate::config::{ApiConfig, Limits, Source};
use crate::diagnostic::Diagnostic;
use crate::spec;
use crate::spec::KnownFiles;
use crate::tool::{Reporter, Selection, ToolTable};

/// A spec in memory, with the config to apply to it.
pub struct InMemorySpec<'a> {
    /// The name of the API.
    pub api: &'a str,
    pub file: spec::File,
    /// It is asked for each file that the spec refers to.
    pub loader: &'a mut dyn spec::Loader,
    pub config: &'a ApiConfig,
    pub selection: Selection,
    pub max_bytes: usize,
    /// The operations after this many are left out.
    pub max_operations: usize,
}

/// The tools of a spec in memory.
pub struct InMemoryTools {
    pub table: ToolTable,
    pub findings: Vec<Diagnostic>,
    /// The method and path of each operation that was left out, or its GraphQL keyword and name.
    pub left_out: Vec<(String, String)>,
}

impl InMemorySpec<'_> {
    /// Returns the tools, or the reason why the spec cannot be read.
    pub fn compile(self) -> Result<InMemoryTools, Diagnostic> {
        let Self { api, file, loader, config, selection, max_bytes, max_operations } = self;
        let mut findings = Vec::new();
        let options = spec::Options { max_bytes, server_variables: &config.server_variables };
        let mut description = spec::read(file, spec::Additions::default(), loader, &options, &mut findings)?;
        let left_out = description.operations.truncate(max_operations);
        let mut reporter = Reporter { source: &Source::default(), findings: &mut findings };
        let table = backend::describe_tools(api, description, config, selection, &mut reporter);
        Ok(InMemoryTools { table, findings, left_out })
    }
}

/// Returns the tools of an OpenAPI document that is in no file yet, and refers to none.
pub fn tools_of_json(
    api: &str,
    document: &serde_json::Value,
    config: &ApiConfig,
    selection: Selection,
    limits: Limits,
) -> Result<InMemoryTools, Diagnostic> {
    let address = Url::parse("file:///openapi.json").expect("the URL is a constant");
    let file = spec::File { address, name: "openapi.json".into(), bytes: document.to_string().into() };
    let spec = InMemorySpec {
        api,
        file,
        loader: &mut KnownFiles(&[]),
        config,
        selection,
        max_bytes: limits.spec_bytes,
        max_operations: usize::MAX,
    };
    spec.compile()
}
