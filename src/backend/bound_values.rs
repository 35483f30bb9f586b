//! Shows rules the inputs that the operator sets, which are not among a call's arguments.

use super::bound_input::Bindings;
use super::dispatch::Backend;
use crate::json::Tree;
use crate::tool::Claims;

impl Backend {
    /// Returns the value that a call of this caller's sends for a name under `bind`.
    pub fn bound_value(&self, name: &str, caller: &dyn Claims) -> Option<Tree<'static>> {
        let (inputs, values) = match self {
            Self::Http(http) => (http.plan.bound_inputs(), &http.transport.bound_values),
            Self::Graphql(graphql) => (graphql.plan.bound_inputs(), &graphql.transport.bound_values),
            Self::Management(management) => (management.plan.bound_inputs(), &management.bound_values),
            Self::Mcp(mcp) => (mcp.plan.bound_inputs().collect(), &mcp.bound_values),
            Self::BuiltIn(_) => return None,
        };
        let input = inputs.into_iter().find(|input| input.name == name)?;
        input.value(Bindings { values, caller }).ok()
    }
}
