//! The subset of JSON Schema that every model API accepts, and how a union is squeezed into it.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

use crate::text;

/// Some clients cut a description at this many bytes.
pub const MAX_DESCRIPTION: usize = 1024;

/// More object branches than this become one object with all their properties.
const MAX_OBJECT_BRANCHES: usize = 4;

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape<'s> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<&'static str>,
    #[serde(skip_serializing_if = "Words::is_empty")]
    pub description: Words,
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

/// A description, in parts until it is written, so that what the gateway adds outlasts a change of prose.
#[derive(Clone, Default, PartialEq)]
pub struct Words {
    pub prose: String,
    /// The allowed values that `enum` cannot hold, as JSON.
    pub choices: Vec<String>,
    pub remarks: Vec<String>,
}

impl Words {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn size(&self) -> usize {
        self.choices.iter().chain(&self.remarks).chain([&self.prose]).map(String::len).sum()
    }

    /// Keeps what is true of a value that either describes.
    fn widen(&mut self, other: Self) {
        if self.prose != other.prose && self.prose.len() + other.prose.len() < 200 {
            self.prose = [&*self.prose, &*other.prose].join(" ").trim().into();
        }
        widen_choices(&mut self.choices, other.choices);
        self.remarks.retain(|remark| other.remarks.contains(remark));
    }
}

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let choices =
            (!self.choices.is_empty()).then(|| format!("One of: {}.", text::shorten(&self.choices.join(", "), 600)));
        let added = choices.iter().chain(&self.remarks).map(String::as_str).collect::<Vec<_>>().join(" ");
        let prose = text::shorten(&self.prose, MAX_DESCRIPTION.saturating_sub(added.len() + 2));
        let stop = if added.is_empty() || !prose.ends_with(char::is_alphanumeric) { "" } else { "." };
        serializer.serialize_str(&text::shorten(format!("{prose}{stop} {added}").trim(), MAX_DESCRIPTION))
    }
}

/// No choices at all stands for any value.
fn widen_choices<T: PartialEq>(choices: &mut Vec<T>, mut more: Vec<T>) {
    if choices.is_empty() || more.is_empty() {
        choices.clear();
    } else {
        more.retain(|choice| !choices.contains(choice));
        choices.extend(more);
    }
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
            if self.description.choices.is_empty() {
                self.description.choices = union.description.choices;
            }
        }
        self
    }

    fn into_branches(self) -> Vec<Self> {
        if self.any_of.is_empty() { vec![self] } else { self.any_of }
    }

    /// Makes this admit `other` too, which is of the same kind.
    fn widen(&mut self, other: Self) {
        widen_choices(&mut self.choices, other.choices);
        self.description.widen(other.description);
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
        let prose = std::mem::take(&mut self.description.prose);
        other.description.prose.clear();
        *self = Self::any_of(vec![std::mem::take(self), other], true);
        self.description.prose = prose;
    }
}
