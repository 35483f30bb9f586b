//! From a document in the request: a draft config, its tools and their lint findings.
//!
//! Anyone may be asking, so it touches no file, URL or store, and all that it does is bounded.

use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use url::Url;

use super::problem::{Answer, Problem};
use super::request::ManagementRequest;
use crate::access::CallerKind;
use crate::compile::{InMemorySpec, InMemoryTools};
use crate::config::{self, ApiConfig};
use crate::diagnostic::Code;
use crate::tool::Selection;
use crate::{review, spec, text};

const FILE: &str = "openapi.yaml";
const MAX_DIAGNOSTICS: usize = 25;
const MAX_OMITTED_NAMES: usize = 100;

struct Allowance {
    /// Also once YAML's aliases are expanded.
    bytes: usize,
    operations: usize,
    /// Runs at once. The public have their own, so that they keep nobody else out.
    turns: Semaphore,
}

static PUBLIC: Allowance = Allowance { bytes: 1 << 20, operations: 25, turns: Semaphore::const_new(1) };
static KNOWN: Allowance = Allowance { bytes: 4 << 20, operations: 1000, turns: Semaphore::const_new(2) };

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    spec: String,
    name: Option<String>,
}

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

pub fn run(request: &ManagementRequest) -> Answer {
    let allowance = if matches!(request.caller.kind, CallerKind::Public) { &PUBLIC } else { &KNOWN };
    let busy = |_| Problem::new(StatusCode::TOO_MANY_REQUESTS, "other drafts are being made; try again in a moment");
    let _turn = allowance.turns.try_acquire().map_err(busy)?;
    let Order { spec, name } = request.json()?;
    let name = name.unwrap_or_else(|| "api".into());
    if name.len() > 64 || config::check_api_name(&name).is_err() {
        return Err(Problem::bad_request("`name` takes up to 64 letters, digits, `-`, `_` and `.`"));
    }
    if spec.len() > allowance.bytes {
        let limit = text::byte_size(allowance.bytes);
        let why = format!("the document is above the limit of {limit}; `toolgate init` takes larger ones");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, why));
    }

    let address = Url::parse(&format!("request:/{FILE}")).expect("the URL is a constant");
    let spec = InMemorySpec {
        api: &name,
        file: spec::File { address, name: FILE.into(), bytes: spec.into() },
        loader: &mut NoFiles,
        config: &ApiConfig::default(),
        selection: Selection::All,
        max_bytes: allowance.bytes,
        max_operations: allowance.operations,
    };
    let InMemoryTools { table, mut findings, left_out } =
        spec.compile().map_err(|finding| Problem::invalid("the document cannot be read", vec![finding]))?;
    // The draft asks for a base URL itself.
    findings.retain(|finding| finding.code != Code::BaseUrl);
    let options = review::DraftOptions { name, spec: FILE.into(), ..review::DraftOptions::default() };
    let draft = review::draft(&table, &options).map_err(|error| Problem::invalid(error.to_string(), Vec::new()))?;

    let names = left_out.iter().take(MAX_OMITTED_NAMES);
    let names = names.map(|(verb, path)| format!("{verb} {}", text::shorten(path, 100)));
    let mut omitted = json!({
        "operations": left_out.len(),
        "names": names.collect::<Value>(),
        "diagnostics": findings.len().saturating_sub(MAX_DIAGNOSTICS),
    });
    if !left_out.is_empty() {
        let limit = allowance.operations;
        omitted["reason"] =
            format!("only the first {limit} operations are drafted here; `toolgate init` drafts all").into();
    }
    findings.truncate(MAX_DIAGNOSTICS);
    let tools = table.tools.iter();
    let tools =
        tools.map(|tool| json!({"name": tool.name, "risk": tool.risk, "route": tool.route, "summary": tool.summary}));
    Ok(json!({
        "omitted": omitted,
        "config": draft.toml,
        "warnings": draft.warnings,
        "tools": tools.collect::<Value>(),
        "lint": review::lint(&table),
        "diagnostics": findings,
    }))
}
