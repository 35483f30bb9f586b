//! Reads JSON Schema, of any draft, into the rules of [`Schemas`].
//!
//! Nothing here knows the format that holds a schema. [`read`] takes a file that is only a schema, such as the
//! input schema of an MCP tool. The OpenAPI reader uses a `SchemaReader` for each schema inside its document,
//! and passes in a `Dialect` with the keywords that OpenAPI adds.

mod dialect;
mod keywords;
mod reader;

pub(super) use dialect::Dialect;
pub(super) use reader::{SchemaIds, SchemaReader};

use super::document::Document;
use super::file::{File, Loader};
use super::flaw::report_flaws;
use super::references::Documents;
use super::schema::{SchemaId, Schemas};
use crate::diagnostic::{Code, Diagnostic};

/// Reads a file that is one standard JSON Schema into `schemas`, and returns its id.
///
/// The file and those that it refers to may take `max_bytes` together. Flaws that leave the schema usable are
/// added to `findings`.
pub fn read(
    file: File,
    loader: &mut dyn Loader,
    max_bytes: usize,
    schemas: &mut Schemas,
    findings: &mut Vec<Diagnostic>,
) -> Result<SchemaId, Diagnostic> {
    let arena = typed_arena::Arena::new();
    let mut documents = Documents::new(&arena, Document::read(file, max_bytes)?, loader, max_bytes);
    let root = documents.root.tree.root();
    let mut flaws = Vec::new();
    let mut reader = SchemaReader {
        dialect: Dialect::STANDARD,
        documents: &mut documents,
        ids: &mut SchemaIds::default(),
        schemas,
        flaws: &mut flaws,
    };
    match reader.read(root) {
        Ok(id) => {
            report_flaws(&documents, &flaws, findings);
            Ok(id)
        }
        Err(error) => Err(Code::SpecSyntax.says(error.to_string()).at(documents.place(error.reference))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::spec::file::KnownFiles;
    use crate::spec::schema::{Rule, Types};

    fn read_value(
        schema: &Value,
        schemas: &mut Schemas,
        findings: &mut Vec<Diagnostic>,
    ) -> Result<SchemaId, Diagnostic> {
        let address = "file:///tool.json".parse().expect("the URL is a constant");
        let file = File { address, name: "tool.json".into(), bytes: schema.to_string().into() };
        read(file, &mut KnownFiles(&[]), 1 << 20, schemas, findings)
    }

    fn property(schemas: &Schemas, object: SchemaId, name: &str) -> SchemaId {
        schemas[object].object().expect("it is an object").property(name).expect("it has the property")
    }

    #[test]
    fn a_bare_schema_is_read_with_its_defs() {
        let schema = json!({
            "type": "object",
            "required": ["source"],
            "properties": {"source": {"$ref": "#/$defs/Folder"}, "target": {"$ref": "#/$defs/Folder"}},
            "$defs": {"Folder": {
                "type": "object",
                "properties": {"name": {"type": "string"}, "parent": {"$ref": "#/$defs/Folder"}},
                "additionalProperties": false,
            }},
        });
        let mut schemas = Schemas::default();
        let mut findings = Vec::new();
        let root = read_value(&schema, &mut schemas, &mut findings).expect("the schema is sound");

        assert_eq!(findings, []);
        assert_eq!(*schemas[root].object().expect("it is an object").required, [Box::<str>::from("source")]);
        let folder = property(&schemas, root, "source");
        assert_eq!(&*schemas[folder].name, "Folder");
        assert_eq!(schemas[folder].object().expect("it is an object").others, SchemaId::NOTHING);
        assert_eq!(property(&schemas, root, "target"), folder);
        assert_eq!(property(&schemas, folder, "parent"), folder);
        assert_eq!(schemas.named_types(property(&schemas, folder, "name")), Types::STRING);
    }

    #[test]
    fn the_keywords_of_openapi_mean_nothing_in_a_bare_schema() {
        let schema = json!({
            "properties": {
                "upload": {"type": "string", "format": "binary", "contentMediaType": "image/png", "nullable": true},
                "port": {"type": "string", "format": "int-or-string"},
            },
            "discriminator": {"propertyName": "kind"},
            "additionalProperties": false,
        });
        let mut schemas = Schemas::default();
        let root = read_value(&schema, &mut schemas, &mut Vec::new()).expect("the schema is sound");

        let upload = &schemas[property(&schemas, root, "upload")];
        assert!(!upload.binary && !upload.nullable);
        assert!(upload.rules.iter().any(|rule| matches!(rule, Rule::Note("format", format) if **format == "binary")));
        assert_eq!(schemas.named_types(property(&schemas, root, "port")), Types::STRING);
        assert_eq!(schemas[root].object().expect("it is an object").others, SchemaId::NOTHING);
    }

    #[test]
    fn a_broken_reference_is_a_flaw_inside_a_schema_and_an_error_at_its_root() {
        let broken = json!({"$ref": "#/$defs/Gone"});
        let mut schemas = Schemas::default();
        let mut findings = Vec::new();
        let root =
            read_value(&json!({"properties": {"a": broken}}), &mut schemas, &mut findings).expect("it is usable");

        assert_eq!(property(&schemas, root, "a"), SchemaId::ANY);
        assert_eq!(findings.len(), 1);
        assert_eq!(findings[0].message, r##"the reference "#/$defs/Gone" points at nothing; any value passes there"##);
        let error = read_value(&broken, &mut schemas, &mut findings).expect_err("nothing of it can be read");
        assert!(error.is_error());
        assert_eq!(error.message, r##"the reference "#/$defs/Gone" points at nothing"##);
    }
}
