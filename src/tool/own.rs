//! A tool that the gateway answers itself. Its arguments are repaired, checked and advertised like any other's.

use super::signature::{Argument, Role, Signature};
use super::{Definition, Failure, advertise, arguments};
use crate::config::Risk;
use crate::json::{self, Node, Tree};
use crate::spec::schema::{SchemaId, Schemas};

pub struct OwnTool {
    pub definition: Definition,
    signature: Signature,
    schemas: Schemas,
}

impl OwnTool {
    /// Each argument is a name, a schema that every API has, whether it is required, and a description.
    pub fn new(description: &str, risk: Risk, arguments: &[(&str, SchemaId, bool, &'static str)]) -> Self {
        let argument = |&(name, schema, required, description): &(&str, _, _, &'static str)| Argument {
            name: name.into(),
            description: description.into(),
            schema,
            required,
            role: Role::Parameter,
        };
        let (signature, schemas) =
            (Signature { arguments: arguments.iter().map(argument).collect() }, Schemas::default());
        Self {
            definition: Definition::new(description, &advertise::portable::schema(&signature, &schemas).0, risk, false),
            signature,
            schemas,
        }
    }

    /// The arguments as an object, repaired.
    pub fn check(&self, arguments: Option<Node<'_>>) -> Result<Tree<'static>, Failure> {
        arguments::with_checked(&self.signature, &self.schemas, arguments, |root, _| {
            Tree::parse(root.raw().to_owned(), json::MAX_DEPTH).map_err(|_| Failure::invalid_arguments(Vec::new(), 1))
        })
    }
}
