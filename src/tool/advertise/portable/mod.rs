//! The schema that a listing shows: no references, no root unions, and at most 5,000 bytes.
//!
//! Model APIs check all of a client's tools together, so one schema that they dislike breaks every
//! request. What they would refuse moves into the description. Validation never uses this form.

mod detail;
mod keywords;
mod merged;
mod renderer;

use serde_json::value::to_raw_value;

use super::input_schema::InputSchema;
use crate::spec::schema::Schemas;
use crate::tool::signature::Signature;
use detail::DetailLevel;
use renderer::SchemaRenderer;

/// This is a little under 5,000, because a client may write numbers out longer than the spec does.
const MAX_BYTES: usize = 4_900;

/// Returns the schema at the fullest level of detail that fits.
pub fn schema(signature: &Signature, schemas: &Schemas) -> InputSchema {
    for detail in DetailLevel::FULLEST_FIRST {
        if let Some(schema) = render(signature, schemas, detail, 3 * MAX_BYTES)
            && schema.json.get().len() <= MAX_BYTES
        {
            return schema;
        }
    }
    // No argument is ever dropped, so some tools cannot fit. Those may as well have descriptions.
    render(signature, schemas, DetailLevel::ARGUMENTS_ONLY, usize::MAX).expect("the budget has no limit")
}

/// Returns `None` if the schema would take more than about `budget` bytes.
fn render(signature: &Signature, schemas: &Schemas, detail: DetailLevel, budget: usize) -> Option<InputSchema> {
    let mut renderer = SchemaRenderer::new(schemas, detail, budget);
    let root = renderer.render_signature(signature);
    if renderer.is_over_budget() {
        return None;
    }
    let json = to_raw_value(&root).expect("maps have string keys");
    Some(InputSchema { json, is_folded: renderer.is_folded() })
}
