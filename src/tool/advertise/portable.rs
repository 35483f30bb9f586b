//! The schema that a listing shows: no references, no root unions, and at most 5,000 bytes.
//!
//! Model APIs check all of a client's tools together, so one schema that they dislike breaks every
//! request. What they would refuse moves into the description. Validation never uses this form.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use serde_json::value::RawValue;

use super::shape::{Shape, Words};
use crate::spec::schema::{Rule, SchemaId, Schemas, Types};
use crate::text;
use crate::tool::signature::{Argument, Role, Signature};

/// A little under 5,000, because a client may write numbers out longer than the spec does.
const MAX_BYTES: usize = 4_900;
/// Objects, arrays and unions within each other.
const MAX_NESTING: usize = 24;
/// An object with more properties cannot fit.
const MAX_PROPERTIES: usize = 1000;
/// Of a union with more branches, only the types are shown.
const MAX_BRANCHES: usize = 200;

#[derive(Clone, Copy)]
struct Detail {
    /// Bytes of each description.
    prose: usize,
    /// How deep an object may lie and still show its properties. A required property lies one
    /// deeper than its object and an optional one two, so what a call needs is folded last.
    depth: usize,
}

/// From the fullest to the barest: first the prose gets shorter, then the deepest objects fold.
const DETAILS: [(usize, usize); 17] = [
    (1024, 20),
    (240, 20),
    (100, 20),
    (100, 9),
    (100, 7),
    (100, 5),
    (100, 4),
    (100, 3),
    (50, 3),
    (100, 2),
    (50, 2),
    (0, 2),
    (50, 1),
    (0, 1),
    (100, 0),
    (50, 0),
    (0, 0),
];

/// Returns the schema, and whether anything but prose was left out of it.
pub fn schema(signature: &Signature, schemas: &Schemas) -> (Box<RawValue>, bool) {
    let draw = |(prose, depth), fuel| {
        let mut renderer = SchemaRenderer {
            schemas,
            detail: Detail { prose, depth },
            fuel,
            around: Vec::new(),
            unions: Vec::new(),
            is_folded: false,
        };
        let root = renderer.root(signature);
        (renderer.fuel > 0)
            .then(|| (serde_json::value::to_raw_value(&root).expect("maps have string keys"), renderer.is_folded))
    };
    let result_rules = DETAILS
        .into_iter()
        .filter_map(|detail| draw(detail, 3 * MAX_BYTES))
        .find(|(schema, _)| schema.get().len() <= MAX_BYTES);
    // No argument is ever dropped, so some tools cannot fit. Those may as well be described.
    result_rules.or_else(|| draw((100, 0), usize::MAX)).expect("the fuel does not run out")
}

struct SchemaRenderer<'s> {
    schemas: &'s Schemas,
    detail: Detail,
    /// Roughly the bytes that may still be drawn. It ends an attempt that cannot fit, however vast the schema.
    fuel: usize,
    /// The schemas that hold the current one.
    around: Vec<SchemaId>,
    /// The unions that the current schema is a branch of.
    unions: Vec<&'s [SchemaId]>,
    is_folded: bool,
}

/// The rules of a schema and of all its `allOf` parts.
struct Merged<'s> {
    rules: Vec<&'s Rule>,
    description: &'s str,
    nullable: bool,
    binary: bool,
    /// The part that stands for the whole when looking for a cycle.
    identity: Option<SchemaId>,
}

impl<'s> SchemaRenderer<'s> {
    fn root(&mut self, signature: &'s Signature) -> Shape<'s> {
        let properties = signature
            .arguments
            .iter()
            .filter(|argument| argument.role != Role::Skip)
            .map(|argument| (argument.name.as_str(), self.argument(argument)))
            .collect();
        let required =
            signature.arguments.iter().filter(|argument| argument.required).map(|argument| argument.name.as_str());
        Shape { properties: Some(properties), required: required.collect(), ..Shape::of_kind("object") }
    }

    fn argument(&mut self, argument: &'s Argument) -> Shape<'s> {
        let mut shape = self.shape(&[argument.schema], &argument.description, 0);
        if shape.any_of.iter().any(|branch| branch.kind == Some("null")) {
            // Null for an argument only means that it is absent.
            let others = shape.any_of.into_iter().filter(|branch| branch.kind != Some("null")).collect();
            shape = Shape { description: shape.description, default: shape.default, ..Shape::any_of(others, false) };
        }
        if let Role::Body { is_patch, .. } = argument.role {
            let hide = |shape: &mut Shape<'_>| {
                shape.properties.iter_mut().for_each(|properties| properties.retain(|name, _| !argument.hides(name)));
                shape.required.retain(|name| !is_patch && !argument.hides(name));
            };
            hide(&mut shape);
            shape.any_of.iter_mut().for_each(hide);
        }
        shape
    }

    /// A value that meets all of `ids`.
    fn shape(&mut self, ids: &[SchemaId], description: &str, depth: usize) -> Shape<'s> {
        self.fuel = self.fuel.saturating_sub(24);
        if self.fuel == 0 {
            return Shape::default();
        }
        let merged = self.merge(ids);
        self.fuel = self.fuel.saturating_sub(merged.rules.len());
        let is_cycle = merged.identity.is_some_and(|identity| self.around.contains(&identity));
        let is_open = is_cycle || self.around.len() >= MAX_NESTING;
        self.around.push(merged.identity.unwrap_or(SchemaId::ANY));
        let is_plain = ids.iter().any(|id| self.schemas[*id].is_listed_plainly);
        let types =
            merged.types().each().next().filter(|_| is_plain).map_or_else(|| merged.types(), |(_, first)| first);
        let kinds =
            (types - Types::NULL).each().map(|(kind, types)| self.of_kind(kind, types, &merged, depth, is_open));
        let mut shape = Shape::any_of(kinds.collect(), false);
        let mut nullable = (merged.nullable && !is_plain) || types.contains(Types::NULL);
        for rule in &merged.rules {
            if let Rule::AnyOf(branches) = rule
                && !self.unions.iter().any(|open| std::ptr::eq(*open, &**branches))
            {
                let (union, admits_null) = self.union(branches, depth, is_open, shape.properties.is_some());
                nullable |= admits_null && shape.kind.is_none();
                shape = shape.narrowed_by(union);
            }
        }
        self.around.pop();
        let words = std::mem::take(&mut shape.description);
        if types == Types::NULL {
            shape = Shape::of_kind("null");
        } else if nullable && self.detail.prose >= 100 && (shape.kind.is_some() || !shape.any_of.is_empty()) {
            shape = Shape::any_of(vec![shape, Shape::of_kind("null")], false);
        }
        shape.description = words;
        let prose = if description.is_empty() { merged.description } else { description };
        self.annotate(&mut shape, &merged, prose);
        shape
    }

    fn merge(&self, ids: &[SchemaId]) -> Merged<'s> {
        let schemas = self.schemas;
        let parts = schemas.parts(ids);
        let each = || parts.iter().map(|id| &schemas[*id]);
        let has_structure = |rule: &Rule| {
            matches!(rule, Rule::Object(_) | Rule::Items { .. } | Rule::AnyOf(_))
                || matches!(rule, Rule::AllOf(parts) if parts.len() > 1)
        };
        Merged {
            rules: each().flat_map(|schema| &schema.rules).collect(),
            description: each().map(|schema| &*schema.description).find(|prose| !prose.is_empty()).unwrap_or_default(),
            nullable: each().any(|schema| schema.nullable),
            binary: each().any(|schema| schema.binary),
            identity: parts.iter().copied().find(|id| schemas[*id].rules.iter().any(has_structure)),
        }
    }

    fn of_kind(
        &mut self,
        kind: &'static str,
        types: Types,
        merged: &Merged<'s>,
        depth: usize,
        is_open: bool,
    ) -> Shape<'s> {
        let mut shape = Shape::of_kind(kind);
        let remarks = &mut shape.description.remarks;
        for rule in merged.rules.iter().rev().filter(|_| self.detail.prose > 0) {
            match rule {
                Rule::Bound(bound, limit)
                    if bound.applies_to().contains(types) && limit.as_f64().is_some_and(|limit| limit.abs() < 2e9) =>
                {
                    shape.bounds.insert(bound.keyword(), limit);
                }
                Rule::Pattern(pattern) if types == Types::STRING && is_portable(&pattern.source) => {
                    shape.pattern = Some(&pattern.source)
                }
                Rule::Pattern(pattern) if types == Types::STRING && pattern.source.len() < self.detail.prose => {
                    remarks.push(format!("Must match {}", pattern.source));
                }
                Rule::Note("format", format) if types == Types::STRING => match format.as_str() {
                    Some("date-time") => shape.format = format.as_str(),
                    Some("byte") => remarks.push("Base64.".into()),
                    other => remarks.extend(other.map(|format| format!("Format: {}.", text::shorten(format, 40)))),
                },
                _ => {}
            }
        }
        match kind {
            "object" if is_open || depth >= self.detail.depth => {
                self.is_folded |= !is_open && merged.objects().any(|object| !object.properties.is_empty())
            }
            "object" => self.fill_object(&mut shape, merged, depth),
            "array" if !is_open => shape.items = Some(self.items(merged, depth).into()),
            _ => self.choices(&mut shape, types, merged),
        }
        shape
    }

    fn choices(&mut self, shape: &mut Shape<'s>, types: Types, merged: &Merged<'s>) {
        let Some(choices) = merged.choices() else { return };
        let choices = choices.iter().filter(|choice| types.contains(Types::of(choice)));
        let is_barest = self.detail.prose == 0 && self.detail.depth == 0;
        let most = if is_barest { 0 } else { self.detail.prose.clamp(24, 500) / 2 };
        let count = choices.clone().count();
        if types == Types::STRING && count <= most && !choices.clone().any(|choice| choice == "") {
            shape.choices = choices.filter_map(Value::as_str).collect::<IndexSet<_>>().into_iter().collect();
            self.fuel = self.fuel.saturating_sub(shape.choices.iter().map(|choice| choice.len()).sum());
        } else if count > most && self.detail.prose == 0 {
            self.is_folded = true;
        } else if count > 0 {
            self.is_folded |= count > most;
            let listed = if count > most { 8 } else { count };
            let more = (count > listed).then(|| format!("and {} more", count - listed));
            shape.description.choices = choices.take(listed).map(Value::to_string).chain(more).collect();
        }
    }

    fn items(&mut self, merged: &Merged<'s>, depth: usize) -> Shape<'s> {
        let lists = merged
            .rules
            .iter()
            .filter_map(|rule| if let Rule::Items { prefix, rest } = rule { Some((prefix, *rest)) } else { None });
        let unions = std::mem::take(&mut self.unions);
        let shape = match lists.clone().find(|(prefix, _)| !prefix.is_empty()) {
            Some((tuple, _)) if depth < self.detail.depth => Shape::any_of(
                tuple.iter().take(MAX_BRANCHES).map(|id| self.shape(&[*id], "", depth + 1)).collect(),
                true,
            ),
            Some(_) => Shape::default(),
            None => self.shape(&lists.map(|(_, rest)| rest).collect::<Vec<_>>(), "", depth),
        };
        self.unions = unions;
        shape
    }

    fn fill_object(&mut self, shape: &mut Shape<'s>, merged: &Merged<'s>, depth: usize) {
        if merged.objects().map(|object| object.properties.len().max(object.required.len())).sum::<usize>()
            > MAX_PROPERTIES
        {
            self.is_folded = true;
            return;
        }
        let schemas = self.schemas;
        let mut declared = IndexMap::<&str, Vec<SchemaId>>::new();
        for (name, schema) in merged.objects().flat_map(|object| &object.properties) {
            declared.entry(name).or_default().push(*schema);
        }
        let required: IndexSet<&str> =
            merged.objects().flat_map(|object| &object.required).map(|name| &**name).collect();
        // Some model APIs refuse a required name that is not a property.
        for name in &required {
            declared.entry(name).or_default();
        }
        declared.retain(|_, ids| {
            !schemas.parts(ids).iter().any(|part| schemas[*part].read_only || *part == SchemaId::NOTHING)
        });
        shape.required = required.iter().copied().filter(|name| declared.contains_key(name)).collect();

        let unions = std::mem::take(&mut self.unions);
        let depth_of = |name| depth + if required.contains(name) { 1 } else { 2 };
        let properties: IndexMap<_, _> =
            declared.iter().map(|(name, ids)| (*name, self.shape(ids, "", depth_of(name)))).collect();
        let others = merged
            .objects()
            .map(|object| object.others)
            .find(|others| ![SchemaId::ANY, SchemaId::NOTHING].contains(others));
        shape.additional_properties = others.map(|others| self.shape(&[others], "", depth + 2).into());
        shape.properties = Some(properties).filter(|properties| !properties.is_empty());
        self.unions = unions;
    }

    /// Also returns whether a branch admits null.
    fn union(
        &mut self,
        branches: &'s [SchemaId],
        depth: usize,
        is_open: bool,
        merge_objects: bool,
    ) -> (Shape<'s>, bool) {
        let is_too_deep = depth >= self.detail.depth && (branches.len() > 4 || !self.unions.is_empty());
        let shapes: Vec<_> = if is_open || is_too_deep || branches.len() > MAX_BRANCHES {
            self.is_folded |= !is_open;
            let (types, work) = self.schemas.named_types_of_any(branches);
            self.fuel = self.fuel.saturating_sub(work);
            types.each().map(|(kind, _)| Shape::of_kind(kind)).collect()
        } else {
            self.unions.push(branches);
            let shapes = branches.iter().map(|id| self.shape(&[*id], "", depth)).collect();
            self.unions.pop();
            shapes
        };
        let (nulls, others): (Vec<_>, _) = shapes.into_iter().partition(|shape| shape.kind == Some("null"));
        (Shape::any_of(others, merge_objects), !nulls.is_empty())
    }

    fn annotate(&mut self, shape: &mut Shape<'s>, merged: &Merged<'s>, prose: &str) {
        let Words { prose: own_prose, remarks, .. } = &mut shape.description;
        if !prose.is_empty() {
            *own_prose = text::abridge(prose, self.detail.prose);
        }
        if merged.binary {
            remarks.push("Bytes as base64.".into());
        }
        for rule in merged.rules.iter().filter(|_| self.detail.prose > 0) {
            let is_brief = |value: &Value| {
                !value.is_object() && !value.is_array() && value.as_str().is_none_or(|text| text.len() <= 80)
            };
            match rule {
                Rule::Note("default", value) if is_brief(value) && merged.admits(value) => {
                    shape.default = shape.default.or(Some(value))
                }
                Rule::Note("example", value)
                    if value.is_string()
                        && is_brief(value)
                        && self.detail.prose > 240
                        && merged.choices().is_none() =>
                {
                    remarks.push(format!("Example: {value}"));
                }
                Rule::Note("deprecated", value) if **value == true && !own_prose.contains("eprecated") => {
                    remarks.push("Deprecated.".into())
                }
                _ => {}
            }
        }
        remarks.dedup();
        self.fuel = self.fuel.saturating_sub(shape.description.size());
    }
}

impl<'s> Merged<'s> {
    fn objects(&self) -> impl Iterator<Item = &'s crate::spec::schema::Object> {
        self.rules.iter().filter_map(|rule| if let Rule::Object(object) = rule { Some(&**object) } else { None })
    }

    fn choices(&self) -> Option<&'s [Value]> {
        self.rules
            .iter()
            .filter_map(|rule| if let Rule::Enum(choices) = rule { Some(&**choices) } else { None })
            .min_by_key(|choices| choices.len())
    }

    /// Specs give defaults that their own schemas refuse, and a model would send them.
    fn admits(&self, value: &Value) -> bool {
        let types = self.types();
        (types.is_empty() || types.intersects(Types::of(value))) && self.choices().is_none_or(|all| all.contains(value))
    }

    /// The types that are named, or else those that the other keywords suggest. Empty for any.
    fn types(&self) -> Types {
        let named = self.rules.iter().filter_map(|rule| if let Rule::Type(types) = rule { Some(*types) } else { None });
        let suggested = |rule: &&Rule| match rule {
            Rule::Enum(choices) => Some(choices.iter().map(Types::of).collect()),
            Rule::Object(_) => Some(Types::OBJECT),
            Rule::Items { .. } => Some(Types::ARRAY),
            _ => None,
        };
        let types = named.reduce(Types::intersection).or_else(|| self.rules.iter().find_map(suggested));
        types.unwrap_or(if self.binary { Types::STRING } else { Types::empty() })
    }
}

/// Lookaround, backreferences and Unicode classes are each refused by some model API.
fn is_portable(pattern: &str) -> bool {
    let is_unusual_escape =
        |pair: &[u8]| pair[0] == b'\\' && (pair[1].is_ascii_alphanumeric() && !b"dDwWsSbBtnr".contains(&pair[1]));
    let has_unusual_group = pattern.match_indices("(?").any(|(at, _)| !pattern[at..].starts_with("(?:"));
    pattern.len() <= 200 && !has_unusual_group && !pattern.as_bytes().windows(2).any(is_unusual_escape)
}
