//! Shows rules the inputs that the operator sets, which are not among a call's arguments.

use super::bound_input::{Bindings, BoundInput};
use super::dispatch::Backend;
use crate::config::{BoundValue, BoundValues};
use crate::json::Tree;
use crate::tool::Claims;

impl Backend {
    /// Returns the value that a call of this caller's sends for a name under `bind`.
    pub fn bound_value(&self, name: &str, caller: &dyn Claims) -> Option<Tree<'static>> {
        let (inputs, values) = self.bound_inputs()?;
        let input = inputs.into_iter().find(|input| input.name == name)?;
        input.value(Bindings::new(values, caller)).ok()
    }

    /// Returns the inputs that `bind` sets, and the values among which theirs are.
    pub(super) fn bound_inputs(&self) -> Option<(Vec<&BoundInput>, &BoundValues)> {
        Some(match self {
            Self::Http(http) => (http.plan.bound_inputs(), &http.transport.bound_values),
            Self::Graphql(graphql) => (graphql.plan.bound_inputs(), &graphql.transport.bound_values),
            Self::Management(management) => (management.plan.bound_inputs(), &management.bound_values),
            Self::Mcp(mcp) => (mcp.plan.bound_inputs().collect(), &mcp.bound_values),
            Self::BuiltIn(_) => return None,
        })
    }

    /// Returns the name and the value of each input that is bound to a value of the operator's. They may be secrets.
    pub fn fixed_values(&self) -> Vec<(&str, &str)> {
        let mut fixed = Vec::new();
        let Some((inputs, values)) = self.bound_inputs() else { return fixed };
        for input in inputs {
            if let Some(BoundValue::Fixed(value)) = values.get(&input.name) {
                fixed.push((input.name.as_str(), value.expose()));
            }
        }
        fixed
    }
}
