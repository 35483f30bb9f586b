//! Walks a tool's schemas and turns them into shapes, at one level of detail.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::detail::DetailLevel;
use super::keywords;
use super::merged::MergedSchema;
use crate::spec::schema::{Rule, SchemaId, Schemas, Types};
use crate::tool::advertise::shape::Shape;
use crate::tool::signature::{Argument, ArgumentKind, Signature};

/// At most this many objects, arrays and unions are shown within each other.
const MAX_NESTING: usize = 24;
/// An object with more properties than this cannot fit.
const MAX_PROPERTIES: usize = 1000;
/// Of a union with more branches than this, only the types are shown.
const MAX_BRANCHES: usize = 200;
/// A union with no more branches than this keeps them even at a depth where objects are folded.
const FEW_BRANCHES: usize = 4;
/// The description names this many values of an `enum` that is too long to show.
const SAMPLE_CHOICES: usize = 8;
/// Each shape is taken to cost this many bytes, besides its text.
const BYTES_PER_SHAPE: usize = 24;

/// One attempt to render a tool's arguments.
pub struct SchemaRenderer<'s> {
    schemas: &'s Schemas,
    detail: DetailLevel,
    /// Roughly the bytes that may still be rendered. It ends an attempt that cannot fit, however vast the schema.
    budget: usize,
    /// The schemas that hold the current one.
    ancestors: Vec<SchemaId>,
    /// The unions that the current schema is a branch of.
    enclosing_unions: Vec<&'s [SchemaId]>,
    is_folded: bool,
}

/// Where a schema lies within an argument.
#[derive(Clone, Copy)]
struct Nesting {
    /// The depth, counted as for [`DetailLevel::fold_depth`].
    depth: usize,
    /// No level of detail shows what is inside a schema that holds itself or lies past [`MAX_NESTING`].
    is_at_limit: bool,
}

impl<'s> SchemaRenderer<'s> {
    pub fn new(schemas: &'s Schemas, detail: DetailLevel, budget: usize) -> Self {
        Self { schemas, detail, budget, ancestors: Vec::new(), enclosing_unions: Vec::new(), is_folded: false }
    }

    /// Returns the object that holds all the listed arguments. It is incomplete if the budget ran out.
    pub fn render_signature(&mut self, signature: &'s Signature) -> Shape<'s> {
        let mut properties = IndexMap::new();
        let mut required = Vec::new();
        for argument in signature.arguments.iter().filter(|argument| argument.is_listed()) {
            properties.insert(argument.name.as_str(), self.render_argument(argument));
            if argument.required {
                required.push(argument.name.as_str());
            }
        }
        Shape { properties: Some(properties), required, ..Shape::of_type("object") }
    }

    pub fn is_over_budget(&self) -> bool {
        self.budget == 0
    }

    /// Returns whether more than descriptions was left out to save room.
    pub fn is_folded(&self) -> bool {
        self.is_folded
    }

    fn spend(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub(bytes);
    }

    fn render_argument(&mut self, argument: &'s Argument) -> Shape<'s> {
        let mut shape = self.render_described(&[argument.schema], &argument.description, 0);
        if shape.any_of.iter().any(Shape::is_null) {
            // Null for an argument only means that it is absent.
            shape.any_of.retain(|branch| !branch.is_null());
            let without_null = Shape::any_of(shape.any_of);
            shape = Shape { description: shape.description, default: shape.default, ..without_null };
        }
        if let ArgumentKind::Body { is_patch, .. } = argument.kind {
            adapt_to_body(&mut shape, argument, is_patch);
            for branch in &mut shape.any_of {
                adapt_to_body(branch, argument, is_patch);
            }
        }
        shape
    }

    /// Returns the shape of a value that meets all of `ids`.
    fn render(&mut self, ids: &[SchemaId], depth: usize) -> Shape<'s> {
        self.render_described(ids, "", depth)
    }

    /// Does what [`Self::render`] does. A `description` that is not empty replaces that of the schemas.
    fn render_described(&mut self, ids: &[SchemaId], description: &str, depth: usize) -> Shape<'s> {
        self.spend(BYTES_PER_SHAPE);
        if self.is_over_budget() {
            return Shape::default();
        }
        let merged = MergedSchema::new(self.schemas, ids);
        self.spend(merged.rules.len());
        let is_cycle = merged.identity.is_some_and(|identity| self.ancestors.contains(&identity));
        let nesting = Nesting { depth, is_at_limit: is_cycle || self.ancestors.len() >= MAX_NESTING };
        let is_listed_plainly = ids.iter().any(|id| self.schemas[*id].is_listed_plainly);

        self.ancestors.push(merged.identity.unwrap_or(SchemaId::ANY));
        let mut shape = self.render_types_and_unions(&merged, is_listed_plainly, nesting);
        self.ancestors.pop();

        let description = if description.is_empty() { merged.description() } else { description };
        keywords::add_annotations(&mut shape, description, &merged, self.detail);
        self.spend(shape.description.size());
        shape
    }

    /// Renders each type that the value may have, narrows that by each union, and adds null if it is allowed.
    fn render_types_and_unions(
        &mut self,
        merged: &MergedSchema<'s>,
        is_listed_plainly: bool,
        nesting: Nesting,
    ) -> Shape<'s> {
        let mut types = merged.types();
        if is_listed_plainly && let Some((_, first)) = types.each().next() {
            types = first;
        }
        let shapes = (types - Types::NULL).each().map(|(name, types)| self.render_type(name, types, merged, nesting));
        let mut shape = Shape::any_of(shapes.collect());
        let mut is_nullable = types.contains(Types::NULL) || (!is_listed_plainly && merged.is_nullable());
        for rule in &merged.rules {
            if let Rule::AnyOf(branches) = rule
                && !self.enclosing_unions.iter().any(|enclosing| std::ptr::eq(*enclosing, &**branches))
            {
                let mut shapes = self.render_branches(branches, nesting);
                if shape.type_name.is_none() && shapes.iter().any(Shape::is_null) {
                    is_nullable = true;
                }
                shapes.retain(|branch| !branch.is_null());
                let union =
                    if shape.properties.is_some() { Shape::one_per_type(shapes) } else { Shape::any_of(shapes) };
                shape = shape.narrowed_by(union);
            }
        }

        let description = std::mem::take(&mut shape.description);
        let takes_any_value = shape.type_name.is_none() && shape.any_of.is_empty();
        if types == Types::NULL {
            shape = Shape::of_type("null");
        } else if is_nullable && self.detail.shows_null() && !takes_any_value {
            shape = Shape::any_of(vec![shape, Shape::of_type("null")]);
        }
        shape.description = description;
        shape
    }

    /// Renders the value as one JSON Schema type, which is given both by its name and as a set.
    fn render_type(
        &mut self,
        type_name: &'static str,
        types: Types,
        merged: &MergedSchema<'s>,
        nesting: Nesting,
    ) -> Shape<'s> {
        let mut shape = Shape::of_type(type_name);
        keywords::add_constraints(&mut shape, types, merged, self.detail);
        match type_name {
            "object" if nesting.is_at_limit => {}
            "object" => self.add_properties(&mut shape, merged, nesting.depth),
            "array" if !nesting.is_at_limit => shape.items = Some(self.render_items(merged, nesting.depth).into()),
            _ => self.add_choices(&mut shape, types, merged),
        }
        shape
    }

    fn render_branches(&mut self, branches: &'s [SchemaId], nesting: Nesting) -> Vec<Shape<'s>> {
        if nesting.is_at_limit {
            return self.render_only_types(branches);
        }
        let is_simple = branches.len() <= FEW_BRANCHES && self.enclosing_unions.is_empty();
        if branches.len() > MAX_BRANCHES || (self.detail.folds_at(nesting.depth) && !is_simple) {
            self.is_folded = true;
            return self.render_only_types(branches);
        }
        self.enclosing_unions.push(branches);
        let shapes = branches.iter().map(|id| self.render(&[*id], nesting.depth)).collect();
        self.enclosing_unions.pop();
        shapes
    }

    fn render_only_types(&mut self, branches: &[SchemaId]) -> Vec<Shape<'s>> {
        let (types, visited_schemas) = self.schemas.named_types_of_any(branches);
        self.spend(visited_schemas);
        types.each().map(|(name, _)| Shape::of_type(name)).collect()
    }

    fn render_items(&mut self, merged: &MergedSchema<'s>, depth: usize) -> Shape<'s> {
        let enclosing_unions = std::mem::take(&mut self.enclosing_unions);
        let shape = match merged.tuple_items() {
            Some(_) if self.detail.folds_at(depth) => Shape::default(),
            Some(tuple) => {
                let shapes = tuple.iter().take(MAX_BRANCHES).map(|id| self.render(&[*id], depth + 1));
                Shape::one_per_type(shapes.collect())
            }
            None => self.render(&merged.item_schemas(), depth),
        };
        self.enclosing_unions = enclosing_unions;
        shape
    }

    fn add_properties(&mut self, shape: &mut Shape<'s>, merged: &MergedSchema<'s>, depth: usize) {
        if self.detail.folds_at(depth) {
            if merged.objects().any(|object| !object.properties.is_empty()) {
                self.is_folded = true;
            }
            return;
        }
        let count: usize = merged.objects().map(|object| object.properties.len().max(object.required.len())).sum();
        if count > MAX_PROPERTIES {
            self.is_folded = true;
            return;
        }
        let required = merged.required_names();
        let writable = merged.writable_properties(&required);
        let must_be_given = |ids: &Vec<SchemaId>| !ids.iter().any(|id| self.schemas[*id].has_default);
        shape.required =
            required.iter().copied().filter(|name| writable.get(name).is_some_and(must_be_given)).collect();

        let enclosing_unions = std::mem::take(&mut self.enclosing_unions);
        let mut properties = IndexMap::with_capacity(writable.len());
        for (name, ids) in writable {
            let property_depth = if required.contains(name) { depth + 1 } else { depth + 2 };
            properties.insert(name, self.render(&ids, property_depth));
        }
        if !properties.is_empty() {
            shape.properties = Some(properties);
        }
        let mut others = merged.objects().map(|object| object.others);
        if let Some(others) = others.find(|id| *id != SchemaId::ANY && *id != SchemaId::NOTHING) {
            shape.additional_properties = Some(self.render(&[others], depth + 2).into());
        }
        self.enclosing_unions = enclosing_unions;
    }

    /// Shows the allowed values as an `enum` if they are a few strings and none is empty, and else in the description.
    fn add_choices(&mut self, shape: &mut Shape<'s>, types: Types, merged: &MergedSchema<'s>) {
        let Some(choices) = merged.choices() else { return };
        let choices = choices.iter().filter(|choice| types.contains(Types::of(choice)));
        let count = choices.clone().count();
        if count > self.detail.max_choices() {
            self.is_folded = true;
            if self.detail.shows_descriptions() {
                shape.description.choices = choices.take(SAMPLE_CHOICES).map(Value::to_string).collect();
                shape.description.choices.push(format!("and {} more", count - SAMPLE_CHOICES));
            }
        } else if types == Types::STRING && !choices.clone().any(|choice| choice == "") {
            let distinct: IndexSet<_> = choices.filter_map(Value::as_str).collect();
            self.spend(distinct.iter().map(|choice| choice.len()).sum());
            shape.choices = distinct.into_iter().collect();
        } else {
            shape.description.choices = choices.map(Value::to_string).collect();
        }
    }
}

/// Removes the fields that the operator sets from the shape of a body. In a patch no field is required.
fn adapt_to_body(shape: &mut Shape<'_>, body: &Argument, is_patch: bool) {
    if let Some(properties) = &mut shape.properties {
        properties.retain(|name, _| !body.hides(name));
    }
    shape.required.retain(|name| !is_patch && !body.hides(name));
}
