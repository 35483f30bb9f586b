//! The subset of JSON Schema that every model API accepts, and how a union is simplified to fit in it.

use indexmap::IndexMap;
use indexmap::map::Entry;
use serde::{Serialize, Serializer};
use serde_json::{Number, Value};

use crate::text;

/// Some clients cut a description at this many bytes.
pub const MAX_DESCRIPTION: usize = 1024;

/// More object branches than this become one object with all their properties.
const MAX_OBJECT_BRANCHES: usize = 4;
/// The descriptions of two merged branches are joined only if together they have fewer bytes than this.
const MAX_JOINED_BYTES: usize = 200;

/// A schema in the portable subset. The default shape admits any value.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape<'s> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<&'static str>,
    #[serde(skip_serializing_if = "DescriptionParts::is_empty")]
    pub description: DescriptionParts,
    #[serde(rename = "enum", skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<&'s str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<&'s Value>,
    /// The numeric limits, by their keywords.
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

/// A description, which stays in parts until it is written, so that its text can change and keep what was added.
#[derive(Clone, Default, PartialEq)]
pub struct DescriptionParts {
    /// The text that the spec or the operator wrote.
    pub text: String,
    /// The allowed values that `enum` cannot hold, as JSON.
    pub choices: Vec<String>,
    /// The sentences that the gateway adds in place of keywords that it cannot show.
    pub remarks: Vec<String>,
}

impl<'s> Shape<'s> {
    /// Returns the shape that admits any value of one JSON Schema type.
    pub fn of_type(type_name: &'static str) -> Self {
        let items = if type_name == "array" { Some(Box::default()) } else { None };
        Self { type_name: Some(type_name), items, ..Self::default() }
    }

    /// Returns a shape that admits what any of `branches` does, as flat and small as it can be.
    ///
    /// Branches of the same type are merged into one, except that a few different objects are kept apart.
    pub fn any_of(branches: Vec<Self>) -> Self {
        let branches = flatten(branches);
        let object_count = branches.iter().filter(|branch| branch.is_object()).count();
        Self::merge_branches(branches, object_count > MAX_OBJECT_BRANCHES)
    }

    /// Does what [`Self::any_of`] does, but always merges the objects too.
    pub fn one_per_type(branches: Vec<Self>) -> Self {
        Self::merge_branches(flatten(branches), true)
    }

    pub fn is_null(&self) -> bool {
        self.type_name == Some("null")
    }

    /// Returns the shape of a value that must meet both this shape and a union that stands beside it.
    pub fn narrowed_by(mut self, mut union: Self) -> Self {
        if self.type_name.is_none() {
            return union;
        }
        union.any_of.retain(|branch| branch.type_name == self.type_name);
        if self.properties.is_none() && union.any_of.len() > 1 {
            return union;
        }
        if !union.any_of.is_empty() {
            union = Self::one_per_type(union.any_of);
        }
        if union.type_name == self.type_name {
            self.fill_in_from(union);
        }
        self
    }

    fn is_object(&self) -> bool {
        self.type_name == Some("object")
    }

    fn merge_branches(branches: Vec<Self>, merges_objects: bool) -> Self {
        let mut kept = Vec::<Self>::new();
        for branch in branches {
            let needs_equal = branch.is_object() && !merges_objects;
            let mut same_type = kept.iter_mut().filter(|known| known.type_name == branch.type_name);
            match same_type.find(|known| !needs_equal || **known == branch) {
                Some(known) => known.widen(branch),
                None => kept.push(branch),
            }
        }
        // A branch without a type admits any value, which makes the others needless.
        if let Some(untyped) = kept.iter().position(|branch| branch.type_name.is_none()) {
            return kept.swap_remove(untyped);
        }
        if kept.len() == 1 {
            return kept.swap_remove(0);
        }
        Self { any_of: kept, ..Self::default() }
    }

    /// Takes what this shape does not say from `other`, which has the same type.
    fn fill_in_from(&mut self, other: Self) {
        for (name, property) in other.properties.unwrap_or_default() {
            self.properties.get_or_insert_default().entry(name).or_insert(property);
        }
        for name in other.required {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
        if self.items.as_ref().is_none_or(|items| **items == Self::default()) {
            self.items = other.items;
        }
        if self.choices.is_empty() {
            self.choices = other.choices;
        }
        if self.description.choices.is_empty() {
            self.description.choices = other.description.choices;
        }
    }

    /// Makes this shape admit what `other` does too, which has the same type.
    fn widen(&mut self, other: Self) {
        widen_choices(&mut self.choices, other.choices);
        self.description.widen(other.description);
        if self.format != other.format {
            self.format = None;
        }
        if self.pattern != other.pattern {
            self.pattern = None;
        }
        if self.additional_properties != other.additional_properties {
            self.additional_properties = None;
        }
        self.bounds.retain(|keyword, limit| other.bounds.get(keyword) == Some(limit));
        self.required.retain(|name| other.required.contains(name));
        if let (Some(items), Some(other_items)) = (&mut self.items, other.items) {
            items.add_alternative(*other_items);
        }
        for (name, property) in other.properties.unwrap_or_default() {
            match self.properties.get_or_insert_default().entry(name) {
                Entry::Occupied(mut known) => known.get_mut().add_alternative(property),
                Entry::Vacant(vacant) => {
                    vacant.insert(property);
                }
            }
        }
    }

    /// Makes this shape admit what `other` does too, whatever its type. The text of this description is kept.
    fn add_alternative(&mut self, mut other: Self) {
        let text = std::mem::take(&mut self.description.text);
        other.description.text.clear();
        *self = Self::one_per_type(vec![std::mem::take(self), other]);
        self.description.text = text;
    }
}

impl DescriptionParts {
    /// Returns the bytes of all the parts together.
    pub fn size(&self) -> usize {
        self.text.len() + self.choices.iter().chain(&self.remarks).map(String::len).sum::<usize>()
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Keeps what is true of a value that either description describes.
    fn widen(&mut self, other: Self) {
        if self.text != other.text && self.text.len() + other.text.len() < MAX_JOINED_BYTES {
            self.text = format!("{} {}", self.text, other.text).trim().into();
        }
        widen_choices(&mut self.choices, other.choices);
        self.remarks.retain(|remark| other.remarks.contains(remark));
    }

    /// Returns the sentences that the gateway adds after the text.
    fn additions(&self) -> String {
        let remarks = self.remarks.join(" ");
        if self.choices.is_empty() {
            return remarks;
        }
        let separator = if remarks.is_empty() { "" } else { " " };
        format!("One of: {}.{separator}{remarks}", text::shorten(&self.choices.join(", "), 600))
    }
}

impl Serialize for DescriptionParts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let additions = self.additions();
        let own_text = text::shorten(&self.text, MAX_DESCRIPTION.saturating_sub(additions.len() + 2));
        let full_stop = if !additions.is_empty() && own_text.ends_with(char::is_alphanumeric) { "." } else { "" };
        let whole = format!("{own_text}{full_stop} {additions}");
        serializer.serialize_str(&text::shorten(whole.trim(), MAX_DESCRIPTION))
    }
}

/// Replaces each shape that is a union with its branches.
fn flatten(shapes: Vec<Shape<'_>>) -> Vec<Shape<'_>> {
    let mut flat = Vec::with_capacity(shapes.len());
    for shape in shapes {
        if shape.any_of.is_empty() {
            flat.push(shape);
        } else {
            flat.extend(shape.any_of);
        }
    }
    flat
}

/// Makes `choices` admit `more` too. An empty list stands for any value.
fn widen_choices<T: PartialEq>(choices: &mut Vec<T>, mut more: Vec<T>) {
    if choices.is_empty() || more.is_empty() {
        choices.clear();
    } else {
        more.retain(|choice| !choices.contains(choice));
        choices.extend(more);
    }
}
