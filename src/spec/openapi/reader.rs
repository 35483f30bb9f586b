//! The state that every part of the OpenAPI reader works on.

use super::media_types::format_of;
use crate::json::Node;
use crate::spec::flaw::Flaw;
use crate::spec::json_schema::{Dialect, SchemaIds, SchemaReader};
use crate::spec::model::BodyFormat;
use crate::spec::references::{BrokenReference, Documents};
use crate::spec::schema::{SchemaId, Schemas};

/// The keywords that Swagger and OpenAPI add to JSON Schema.
const DIALECT: Dialect = Dialect {
    has_nullable: true,
    // Swagger has no unions, so Kubernetes says it this way.
    has_int_or_string: true,
    has_discriminator: true,
    has_binary_strings: true,
    ignores_limits_beside_reference: false,
    is_binary_media_type: |media_type| format_of(media_type) == BodyFormat::Bytes,
};

/// The files of an OpenAPI description, with the schemas and flaws that have been found in them so far.
pub struct Reader<'a> {
    pub documents: Documents<'a>,
    /// The root of the root file.
    pub root: Node<'a>,
    pub schemas: Schemas,
    dialect: Dialect,
    schema_ids: SchemaIds<'a>,
    /// The flaws that leave their operations usable.
    pub flaws: Vec<Flaw<'a>>,
}

impl<'a> Reader<'a> {
    pub fn new(documents: Documents<'a>) -> Self {
        let root = documents.root.tree.root();
        let is_before_3_1 = root.get("openapi").is_none_or(|version| version.text().starts_with("3.0"));
        let dialect = Dialect { ignores_limits_beside_reference: is_before_3_1, ..DIALECT };
        let schema_ids = SchemaIds::default();
        Self { documents, root, schemas: Schemas::default(), dialect, schema_ids, flaws: Vec::new() }
    }

    /// Reads the schema of a parameter, a body or a reply. Where there is no schema, any value passes.
    pub fn read_schema(&mut self, node: Option<Node<'a>>) -> Result<SchemaId, BrokenReference<'a>> {
        let Some(node) = node else { return Ok(SchemaId::ANY) };
        let mut reader = SchemaReader {
            dialect: self.dialect,
            documents: &mut self.documents,
            ids: &mut self.schema_ids,
            schemas: &mut self.schemas,
            flaws: &mut self.flaws,
        };
        reader.read(node)
    }

    /// Reads the schema of a parameter or form field. Swagger writes a schema's keywords into the parameter itself.
    pub fn read_parameter_schema(&mut self, parameter: Node<'a>) -> Result<SchemaId, BrokenReference<'a>> {
        self.read_schema(Some(parameter.get("schema").unwrap_or(parameter)))
    }

    /// Returns an operation's member `key`, or else the root's. Swagger gives defaults for all operations so.
    pub fn own_or_inherited(&self, operation: Node<'a>, key: &str) -> Option<Node<'a>> {
        operation.get(key).or_else(|| self.root.get(key))
    }
}
