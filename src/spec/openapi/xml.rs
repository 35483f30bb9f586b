//! Writes the outline of an XML body, which shows an agent the elements and attributes that its text is to have.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write;

use crate::json::Node;
use crate::spec::lenient;
use crate::spec::lookup::NodeId;
use crate::spec::references::{Documents, reference_in};
use crate::text;

/// No element is begun once an outline has this many bytes.
const MAX_BYTES: usize = 4000;
/// At most this many schemas are looked at for one outline.
const MAX_SCHEMAS: usize = 2000;
/// Looking at a schema counts as this much of a spec's expansion, which bounds the work for all outlines together.
const EXPANSION_PER_SCHEMA: usize = 16;
const MAX_DEPTH: usize = 12;
/// Each name, and each list of choices, is cut at this length.
const MAX_WORD_BYTES: usize = 200;

pub struct XmlOutline {
    /// A document in which each value is its type or its choices.
    pub document: String,
    /// The sentences that show the document, and say what it cannot show.
    pub description: String,
}

/// Returns the outline of a body that has this schema, unless the schema describes no elements.
pub fn outline<'a>(documents: &mut Documents<'a>, schema: Node<'a>) -> Option<XmlOutline> {
    let mut writer = OutlineWriter { documents, out: String::new(), schemas_left: MAX_SCHEMAS, ancestors: Vec::new() };
    let root = writer.merge(schema);
    if root.get("properties").is_none() && root.get("items").is_none() {
        return None;
    }
    let name = root.xml_text("name").or_else(|| root.referred_name());
    let root_name = name.as_deref().unwrap_or("root");
    match root.get("items") {
        Some(items) => writer.write_list(root_name, &root, items, true),
        None => writer.write_element(root_name, &root),
    }
    writer.documents.expansion += (MAX_SCHEMAS - writer.schemas_left) * EXPANSION_PER_SCHEMA;

    let mut description = format!("Its shape: `{}`.", writer.out);
    if name.is_none() {
        description.push_str(" The spec does not name the root element.");
    }
    let required: Vec<_> = root.parts.iter().flat_map(|part| lenient::strings(part.get("required"))).collect();
    if !required.is_empty() {
        _ = write!(description, " Required: {}.", text::shorten(&required.join(", "), MAX_WORD_BYTES));
    }
    Some(XmlOutline { document: writer.out, description })
}

/// A schema together with those that it refers to and includes, the nearest first.
struct MergedNodes<'a> {
    parts: Vec<Node<'a>>,
}

/// What a schema stands for in a document.
#[derive(PartialEq)]
enum XmlNode {
    Element,
    Attribute,
    Text,
    /// Its content stands directly within the element around it.
    Nothing,
}

struct OutlineWriter<'d, 'a> {
    documents: &'d mut Documents<'a>,
    out: String,
    schemas_left: usize,
    /// The `properties` of each element that is open, by which a schema that holds itself is noticed.
    ancestors: Vec<NodeId>,
}

impl<'a> OutlineWriter<'_, 'a> {
    /// Collects the parts of a schema. Of a union, the first branch stands for all.
    fn merge(&mut self, schema: Node<'a>) -> MergedNodes<'a> {
        let mut parts = vec![schema];
        let mut next = 0;
        while let Some(&part) = parts.get(next) {
            let mut included = Vec::from_iter(reference_in(part).and_then(|text| self.documents.target(text).ok()));
            included.extend(lenient::items(part.get("allOf")).take(self.schemas_left));
            included.extend(lenient::items(part.get("oneOf").or_else(|| part.get("anyOf"))).next());
            included.truncate(self.schemas_left);
            self.schemas_left -= included.len();
            parts.extend(included);
            next += 1;
        }
        MergedNodes { parts }
    }

    /// Returns the properties that a request may have.
    fn properties(&mut self, schema: &MergedNodes<'a>) -> Vec<(Cow<'a, str>, MergedNodes<'a>)> {
        let mut properties = Vec::new();
        let mut names = HashSet::new();
        for (name, property) in schema.parts.iter().flat_map(|part| lenient::members(part.get("properties"))) {
            if self.schemas_left == 0 {
                break;
            }
            self.schemas_left -= 1;
            let property = self.merge(property);
            let is_read_only = property.get("readOnly").and_then(lenient::boolean) == Some(true);
            if names.insert(name.clone()) && !is_read_only {
                properties.push((name, property));
            }
        }
        properties
    }

    fn write_element(&mut self, default_name: &str, schema: &MergedNodes<'a>) {
        let name = schema.qualified_name(default_name);
        let identity = schema.get("properties").map(NodeId::of);
        let is_open = identity.is_some_and(|identity| self.ancestors.contains(&identity));
        let is_folded = is_open || self.ancestors.len() == MAX_DEPTH;
        let properties = if is_folded { Vec::new() } else { self.properties(schema) };

        _ = write!(self.out, "<{name}{}", schema.namespace());
        for (name, property) in &properties {
            if property.xml_node() == XmlNode::Attribute && self.out.len() < MAX_BYTES {
                let name = property.qualified_name(name);
                _ = write!(self.out, "{} {name}=\"{}\"", property.namespace(), property.value());
            }
        }
        self.out.push('>');
        match identity {
            None => self.out.push_str(&schema.value()),
            Some(_) if properties.is_empty() => self.out.push('…'),
            Some(identity) => self.write_content(identity, &properties),
        }
        _ = write!(self.out, "</{name}>");
    }

    fn write_content(&mut self, identity: NodeId, properties: &[(Cow<'a, str>, MergedNodes<'a>)]) {
        self.ancestors.push(identity);
        for (name, property) in properties {
            if self.out.len() >= MAX_BYTES {
                self.out.push('…');
                break;
            }
            match (property.xml_node(), property.get("items")) {
                (XmlNode::Attribute, _) => {}
                (XmlNode::Text, _) => self.out.push_str(&property.value()),
                (_, Some(items)) => self.write_list(name, property, items, property.is_wrapped()),
                (XmlNode::Nothing, None) if self.ancestors.len() < MAX_DEPTH => {
                    let inner = self.properties(property);
                    self.write_content(identity, &inner);
                }
                _ => self.write_element(name, property),
            }
        }
        self.ancestors.pop();
    }

    /// Writes one item of a list. Its name is its own, or else its wrapper's, or else its property's.
    fn write_list(&mut self, default_name: &str, list: &MergedNodes<'a>, items: Node<'a>, is_wrapped: bool) {
        let items = self.merge(items);
        let wrapper = list.qualified_name(default_name);
        let mut item_name = Cow::from(default_name);
        if is_wrapped {
            _ = write!(self.out, "<{wrapper}{}>", list.namespace());
            item_name = list.xml_text("name").unwrap_or(item_name);
        }
        self.write_element(&item_name, &items);
        self.out.push_str("<!--repeats-->");
        if is_wrapped {
            _ = write!(self.out, "</{wrapper}>");
        }
    }
}

impl<'a> MergedNodes<'a> {
    fn get(&self, keyword: &str) -> Option<Node<'a>> {
        self.parts.iter().find_map(|part| part.get(keyword))
    }

    fn xml(&self, field: &str) -> Option<Node<'a>> {
        self.parts.iter().find_map(|part| part.get("xml")?.get(field))
    }

    fn xml_text(&self, field: &str) -> Option<Cow<'a, str>> {
        self.xml(field)?.as_str().filter(|text| !text.is_empty())
    }

    fn has_xml_flag(&self, field: &str) -> bool {
        self.xml(field).and_then(lenient::boolean) == Some(true)
    }

    /// Returns the name of the component that the schema refers to.
    fn referred_name(&self) -> Option<Cow<'a, str>> {
        let reference = self.parts.iter().find_map(|part| reference_in(*part))?.text();
        let (_, pointer) = reference.split_once('#')?;
        Some(pointer.rsplit('/').next()?.to_owned().into())
    }

    fn xml_node(&self) -> XmlNode {
        match self.xml_text("nodeType").as_deref() {
            Some("attribute") => XmlNode::Attribute,
            Some("text" | "cdata") => XmlNode::Text,
            Some("none") => XmlNode::Nothing,
            _ if self.has_xml_flag("attribute") => XmlNode::Attribute,
            _ if self.has_xml_flag("x-text") || self.has_xml_flag("x-ms-text") => XmlNode::Text,
            _ => XmlNode::Element,
        }
    }

    fn is_wrapped(&self) -> bool {
        self.has_xml_flag("wrapped") || self.xml_text("nodeType").as_deref() == Some("element")
    }

    fn qualified_name(&self, default_name: &str) -> String {
        let own_name = self.xml_text("name");
        let name = own_name.as_deref().unwrap_or(default_name);
        match self.xml_text("prefix") {
            Some(prefix) => shortened(&format!("{prefix}:{name}")),
            None => shortened(name),
        }
    }

    /// Returns the attribute that declares the namespace, with a space before it, or nothing.
    fn namespace(&self) -> String {
        let Some(namespace) = self.xml_text("namespace") else { return String::new() };
        match self.xml_text("prefix") {
            Some(prefix) => format!(" xmlns:{}=\"{}\"", shortened(&prefix), shortened(&namespace)),
            None if self.xml_node() == XmlNode::Attribute => String::new(),
            None => format!(" xmlns=\"{}\"", shortened(&namespace)),
        }
    }

    /// Returns what stands in place of a value: its choices, its format or its type.
    fn value(&self) -> String {
        let choices: Vec<_> = lenient::items(self.get("enum")).take(MAX_WORD_BYTES).map(Node::text).collect();
        if !choices.is_empty() {
            return shortened(&choices.join("|"));
        }
        let kind = self.get("format").or_else(|| self.get("type")).and_then(Node::as_str);
        shortened(kind.as_deref().unwrap_or("…"))
    }
}

fn shortened(word: &str) -> String {
    text::shorten(word, MAX_WORD_BYTES).into_owned()
}
