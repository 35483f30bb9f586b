//! The subset of JSON Schema that every model API accepts, and how a union is squeezed into it.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Number, Value};

/// More object branches than this become one object with all their properties.
const MAX_OBJECT_BRANCHES: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape<'s> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(rename = "enum", skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<&'s Value>,
    #[serde(flatten)]
    pub bounds: IndexMap<&'static str, &'s Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Box<Shape<'s>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub properties: Option<IndexMap<&'s str, Shape<'s>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub additional_properties: Option<Box<Shape<'s>>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub any_of: Vec<Shape<'s>>,
}

impl<'s> Shape<'s> {
    pub fn of_kind(kind: &'static str) -> Self {
        Self { kind: Some(kind), items: (kind == "array").then(Box::default), ..Self::default() }
    }

    /// A shape that admits what any of `branches` does, as flat and small as it can be.
    pub fn any_of(branches: Vec<Self>, merge_objects: bool) -> Self {
        let flat: Vec<_> = branches.into_iter().flat_map(Self::into_branches).collect();
        let merge_objects =
            merge_objects || flat.iter().filter(|branch| branch.kind == Some("object")).count() > MAX_OBJECT_BRANCHES;
        let mut kept = Vec::<Self>::new();
        for branch in flat {
            let absorbs = |known: &&mut Self| {
                **known == branch || (known.kind == branch.kind && (merge_objects || known.kind != Some("object")))
            };
            match kept.iter_mut().find(absorbs) {
                Some(known) => known.widen(branch),
                None => kept.push(branch),
            }
        }
        match kept.iter().position(|branch| branch.kind.is_none()).or((kept.len() == 1).then_some(0)) {
            Some(only) => kept.swap_remove(only),
            None => Self { any_of: kept, ..Self::default() },
        }
    }

    /// Adds what a union says to what stands beside it.
    pub fn narrowed_by(mut self, mut union: Self) -> Self {
        let Some(kind) = self.kind else { return union };
        union.any_of.retain(|branch| branch.kind == Some(kind));
        match self.properties.as_mut() {
            None if union.any_of.len() > 1 => return union,
            _ if !union.any_of.is_empty() => union = Self::any_of(union.any_of, true),
            _ => {}
        }
        if union.kind == Some(kind) {
            for (name, property) in union.properties.into_iter().flatten() {
                self.properties.get_or_insert_default().entry(name).or_insert(property);
            }
            self.required
                .extend(union.required.into_iter().filter(|name| !self.required.contains(name)).collect::<Vec<_>>());
            self.items = self.items.filter(|items| **items != Self::default()).or(union.items);
            if self.choices.is_empty() {
                self.choices = union.choices;
            }
        }
        self
    }

    fn into_branches(self) -> Vec<Self> {
        if self.any_of.is_empty() { vec![self] } else { self.any_of }
    }

    /// Makes this admit `other` too, which is of the same kind.
    fn widen(&mut self, other: Self) {
        if self.choices.is_empty() || other.choices.is_empty() {
            self.choices.clear();
        } else {
            self.choices
                .extend(other.choices.into_iter().filter(|choice| !self.choices.contains(choice)).collect::<Vec<_>>());
        }
        if self.description != other.description && self.description.len() + other.description.len() < 200 {
            self.description = [&*self.description, &*other.description].join(" ").trim().into();
        }
        self.format.take_if(|format| Some(*format) != other.format);
        self.pattern.take_if(|pattern| Some(*pattern) != other.pattern);
        self.bounds.retain(|keyword, limit| other.bounds.get(keyword) == Some(limit));
        self.required.retain(|name| other.required.contains(name));
        self.additional_properties.take_if(|others| Some(&*others) != other.additional_properties.as_ref());
        if let (Some(items), Some(more)) = (&mut self.items, other.items) {
            items.admit(*more);
        }
        for (name, property) in other.properties.into_iter().flatten() {
            match self.properties.get_or_insert_default().entry(name) {
                indexmap::map::Entry::Occupied(mut known) => known.get_mut().admit(property),
                indexmap::map::Entry::Vacant(free) => drop(free.insert(property)),
            }
        }
    }

    fn admit(&mut self, mut other: Self) {
        let description = std::mem::take(&mut self.description);
        other.description.clear();
        *self = Self { description, ..Self::any_of(vec![std::mem::take(self), other], true) };
    }
}
