//! The kinds of request that a tool can make, and what they have in common.

use std::collections::BTreeSet;

use http::Method;

use super::graphql::GraphqlPlan;
use super::request::{Input, ParameterPlan, RequestPlan};
use super::{Base, Tool, ToolTable};
use crate::config::Binding;
use crate::spec::Location;

pub enum Plan {
    Http(RequestPlan),
    Graphql(GraphqlPlan),
}

impl Plan {
    pub fn base(&self) -> &Base {
        match self {
            Self::Http(plan) => &plan.base,
            Self::Graphql(plan) => &plan.base,
        }
    }

    pub fn is_idempotent(&self) -> bool {
        matches!(self, Self::Http(RequestPlan { method: Method::PUT | Method::DELETE, .. }))
    }

    /// The description of the `fields` argument.
    pub fn advice_on_fields(&self) -> &'static str {
        match self {
            Self::Graphql(plan) if plan.is_connection() => {
                "Dotted paths to select in place of the default, such as `nodes.id`."
            }
            Self::Graphql(plan) if plan.is_selective() => {
                "Dotted paths to select in place of the default. They can reach related objects."
            }
            _ => "Return only these dotted paths of the result.",
        }
    }

    /// What the operator put into every request, where that is long enough to tell from other text.
    pub fn fixed_values(&self) -> impl Iterator<Item = &str> {
        let mut bound: Vec<_> = match self {
            Self::Http(plan) => plan.bound_fields().collect(),
            Self::Graphql(plan) => plan.bound_fields().collect(),
        };
        let inputs = self.parameters().iter().map(|parameter| &parameter.input);
        bound.extend(inputs.filter_map(|input| if let Input::Bound(bound) = input { Some(bound) } else { None }));
        let values = bound
            .into_iter()
            .filter_map(|bound| if let Binding::Value(value) = &bound.binding { value.as_literal() } else { None });
        values.chain(self.base().query.as_deref()).filter(|value| value.len() >= 4)
    }

    /// Each argument that goes into the query, with its parameter's name.
    pub fn query_arguments(&self) -> impl Iterator<Item = (&str, usize)> {
        self.parameters().iter().filter_map(|parameter| match parameter.input {
            Input::Argument { slot, .. } if parameter.location == Location::Query => {
                Some((parameter.name.as_str(), slot))
            }
            _ => None,
        })
    }

    fn parameters(&self) -> &[ParameterPlan] {
        match self {
            Self::Http(plan) => &plan.parameters,
            Self::Graphql(plan) => &plan.parameters,
        }
    }
}

impl Tool {
    /// The text of a named GraphQL operation.
    pub fn document(&self) -> Option<&str> {
        if let Plan::Graphql(plan) = &self.plan { plan.document() } else { None }
    }
}

impl ToolTable {
    /// Each `Type.field` of a GraphQL schema that is excluded, or held back as sensitive.
    pub fn hidden_fields(&self) -> BTreeSet<String> {
        match self.tools.first().map(|tool| &tool.plan) {
            Some(Plan::Graphql(plan)) => plan.view.hidden_fields().collect(),
            _ => BTreeSet::new(),
        }
    }
}
