//! Reads the schemas of a listing's tools, and leaves out the tools that cannot be served.

use serde_json::{Map, Value};
use url::Url;

use super::listing::{Entry, fingerprint};
use super::mirrored::{self, MarkError, MirroredArgument};
use super::review::shown_name;
use crate::diagnostic::{Code, Diagnostic};
use crate::json;
use crate::spec::file::{File, KnownFiles};
use crate::spec::json_schema;
use crate::spec::schema::{SchemaId, Schemas};

/// A listing gives no more findings about its tools than this.
const MAX_FINDINGS: usize = 20;

#[derive(Debug)]
pub struct McpTool {
    pub name: String,
    /// These are all the members of its entry, as the server wrote them.
    pub members: Map<String, Value>,
    pub fingerprint: u128,
    pub input: SchemaId,
    pub output: Option<SchemaId>,
    pub mirrored: Vec<MirroredArgument>,
    /// The server no longer lists it as it was reviewed. It is kept, so that config may still name it.
    pub is_withheld: bool,
}

#[derive(Debug, thiserror::Error)]
enum ToolError {
    #[error("its `inputSchema` is not an object")]
    NoSchema,
    #[error("its `inputSchema` cannot be read: {}", .0.message)]
    BadSchema(Diagnostic),
    #[error(transparent)]
    BadMark(#[from] MarkError),
    #[error("it runs only as a task, which the gateway does not relay")]
    NeedsTask,
}

impl McpTool {
    /// Returns the value of an annotation such as `readOnlyHint`.
    pub fn hint(&self, name: &str) -> Option<bool> {
        self.members.get("annotations")?.get(name)?.as_bool()
    }

    pub fn text_of(&self, key: &str) -> &str {
        self.members.get(key).and_then(Value::as_str).unwrap_or_default()
    }
}

pub fn read(
    entries: Vec<Entry>,
    schemas: &mut Schemas,
    max_bytes: usize,
    findings: &mut Vec<Diagnostic>,
) -> Vec<McpTool> {
    let most_findings = findings.len() + MAX_FINDINGS;
    let mut tools = Vec::with_capacity(entries.len());
    for entry in entries {
        let name = shown_name(&entry.key);
        let mut flaws = Vec::new();
        match read_tool(entry, schemas, max_bytes, &mut flaws) {
            Ok(tool) => tools.push(tool),
            Err(error) => findings.push(
                Code::OperationSkipped
                    .says(format!("the tool `{name}` is left out: {error}"))
                    .remedy("correct the server"),
            ),
        }
        for flaw in flaws {
            let finding = Code::SpecFlaw.says(format!("in a schema of the tool `{name}`, {}", flaw.message));
            findings.push(finding.remedy("correct the server"));
        }
        findings.truncate(most_findings);
    }
    tools
}

fn read_tool(
    entry: Entry,
    schemas: &mut Schemas,
    max_bytes: usize,
    flaws: &mut Vec<Diagnostic>,
) -> Result<McpTool, ToolError> {
    let Entry { key: name, members } = entry;
    if members.get("execution").is_some_and(|execution| execution["taskSupport"] == "required") {
        return Err(ToolError::NeedsTask);
    }
    let no_schema = Value::Object(Map::new());
    let input_schema = members.get("inputSchema").unwrap_or(&no_schema);
    if !input_schema.is_object() {
        return Err(ToolError::NoSchema);
    }
    let mirrored = mirrored::find(input_schema)?;
    let mut read_schema = |schema: &Value| {
        let address = Url::parse("mcp://server/schema.json").expect("the URL is a constant");
        let file = File { address, name: "schema.json".into(), bytes: json::to_string(schema).into() };
        // No reference may lead out of the schema, so that a server cannot make the gateway fetch anything.
        json_schema::read(file, &mut KnownFiles(&[]), max_bytes, schemas, flaws)
    };
    let input = read_schema(input_schema).map_err(ToolError::BadSchema)?;
    let output =
        members.get("outputSchema").filter(|schema| schema.is_object()).and_then(|schema| read_schema(schema).ok());
    let fingerprint = fingerprint(Value::Object(members.clone()));
    Ok(McpTool { name, members, fingerprint, input, output, mirrored, is_withheld: false })
}
