//! The operation that drafts a config for a document in the request, and shows its tools and their lint findings.
//!
//! Anyone may be asking, so it touches no file, URL or store, and all that it does is bounded.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use url::Url;

use super::problem::{HandlerResult, Problem};
use super::request::ManagementRequest;
use crate::access::CallerKind;
use crate::compile::{InMemorySpec, InMemoryTools};
use crate::config::{self, ApiConfig};
use crate::diagnostic::Code;
use crate::tool::{Selection, Tool};
use crate::{review, spec, text};

const FILE_NAME: &str = "openapi.yaml";
const MAX_DIAGNOSTICS: usize = 25;
const MAX_OMITTED_NAMES: usize = 100;

/// The limits on drafts for one class of callers.
struct DraftLimits {
    /// The size of the document, which also holds once YAML's aliases are expanded.
    bytes: usize,
    operations: usize,
    /// The drafts that may be made at once. The public have their own, so that they keep nobody else out.
    concurrency: Semaphore,
}

static PUBLIC: DraftLimits = DraftLimits { bytes: 1 << 20, operations: 25, concurrency: Semaphore::const_new(1) };
static KNOWN: DraftLimits = DraftLimits { bytes: 4 << 20, operations: 1000, concurrency: Semaphore::const_new(2) };

/// The body of a request for a draft.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DraftRequest {
    spec: String,
    name: Option<String>,
}

/// A loader that refuses every reference to another file.
struct NoFiles;

/// The error for a reference that leads out of the document.
#[derive(Debug, thiserror::Error)]
#[error("a document that is sent here may refer only to itself")]
struct ExternalReference;

impl spec::Loader for NoFiles {
    fn load(&mut self, _: &Url) -> Result<spec::File, spec::LoadError> {
        Err(spec::LoadError::Forbidden(ExternalReference.into()))
    }
}

/// Drafts a config from the document in the request.
pub fn run(request: &ManagementRequest) -> HandlerResult {
    let limits = if matches!(request.caller.kind, CallerKind::Public) { &PUBLIC } else { &KNOWN };
    let Ok(_permit) = limits.concurrency.try_acquire() else {
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "other drafts are being made; try again in a moment"));
    };
    let DraftRequest { spec, name } = request.json()?;
    let name = name.unwrap_or_else(|| "api".into());
    if name.len() > 64 || config::check_api_name(&name).is_err() {
        return Err(Problem::bad_request("`name` takes up to 64 letters, digits, `-`, `_` and `.`"));
    }
    if spec.len() > limits.bytes {
        let limit = text::byte_size(limits.bytes);
        let message = format!("the document is above the limit of {limit}; `toolgate init` takes larger ones");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }

    let InMemoryTools { table, mut findings, left_out } = compile(&name, spec, limits)?;
    // The draft asks for a base URL itself.
    findings.retain(|finding| finding.code != Code::BaseUrl);
    let options = review::DraftOptions { name, spec: FILE_NAME.into(), ..review::DraftOptions::default() };
    let draft = review::draft(&table, &options).map_err(|error| Problem::invalid(error.to_string(), Vec::new()))?;

    let omitted = describe_omitted(&left_out, findings.len(), limits);
    findings.truncate(MAX_DIAGNOSTICS);
    let tools: Vec<_> = table.tools.iter().map(|tool| describe_tool(tool)).collect();
    Ok(json!({
        "omitted": omitted,
        "config": draft.toml,
        "warnings": draft.warnings,
        "tools": tools,
        "lint": review::lint(&table),
        "diagnostics": findings,
    }))
}

/// Compiles the document with the default config, into a tool for each operation that is within the limit.
fn compile(api: &str, document: String, limits: &DraftLimits) -> Result<InMemoryTools, Problem> {
    let address = Url::parse(&format!("request:/{FILE_NAME}")).expect("the URL is a constant");
    let spec = InMemorySpec {
        api,
        file: spec::File { address, name: FILE_NAME.into(), bytes: document.into() },
        loader: &mut NoFiles,
        config: &ApiConfig::default(),
        selection: Selection::All,
        max_bytes: limits.bytes,
        max_operations: limits.operations,
    };
    spec.compile().map_err(|finding| Problem::invalid("the document cannot be read", vec![finding]))
}

/// Says what the answer leaves out. `left_out` has the method and the path of each operation that was not drafted.
fn describe_omitted(left_out: &[(String, String)], finding_count: usize, limits: &DraftLimits) -> Value {
    let named = left_out.iter().take(MAX_OMITTED_NAMES);
    let names: Vec<_> = named.map(|(method, path)| format!("{method} {}", text::shorten(path, 100))).collect();
    let mut omitted = json!({
        "operations": left_out.len(),
        "names": names,
        "diagnostics": finding_count.saturating_sub(MAX_DIAGNOSTICS),
    });
    if !left_out.is_empty() {
        let limit = limits.operations;
        let reason = format!("only the first {limit} operations are drafted here; `toolgate init` drafts all");
        omitted["reason"] = reason.into();
    }
    omitted
}

fn describe_tool(tool: &Tool) -> Value {
    json!({"name": tool.name, "risk": tool.risk, "route": tool.route, "summary": tool.summary})
}
