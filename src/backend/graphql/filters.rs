//! Finds the filters and sort orders of hidden fields. With one, an agent could work out a value that it is never shown.
//!
//! A schema does not say what a filter is about, but its name does, as in `salary_gt`, `minSalary` or `SALARY_DESC`.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::spec::graphql::{Coordinates, Field, Graph, GraphqlOperation, OperationText, TypeId, TypeKind};
use crate::spec::schema::{Rule, Schemas};
use crate::text;

/// One of these may stand before the field in the name of a filter.
const LEADING_WORDS: [&str; 5] = ["by", "has", "max", "min", "not"];
/// The values of an enum are taken to name fields if its own name has one of these.
const WORDS_OF_SORT_KEYS: [&str; 6] = ["column", "field", "fields", "order", "ordering", "sort"];

/// The optional inputs that are named after a hidden field of the result that they filter.
#[derive(Default)]
pub struct HiddenFilters {
    /// Each argument of a query comes with the type that the query returns.
    pub arguments: Coordinates,
    pub input_fields: Coordinates,
}

/// What the name of an input refers to.
#[derive(Clone, Copy)]
enum Subject {
    HiddenField,
    ShownValue,
    /// The input's own fields or values are about objects of this type, as those of `where`, `or` and `customer` are.
    Objects(TypeId),
}

struct FilterSearch<'a> {
    graph: &'a Graph,
    hidden: &'a Coordinates,
    /// What each field of a result's rows is, by its name in lower case and without punctuation.
    row_fields: HashMap<TypeId, HashMap<String, Subject>>,
    /// Each of these is the type of an input, with the type of the result that it filters.
    unvisited: Vec<(TypeId, TypeId)>,
}

/// Returns the filters of the `hidden` fields, and takes those fields out of the enums that results are sorted by.
pub fn find(
    graph: &Graph,
    operations: &[GraphqlOperation],
    hidden: &Coordinates,
    schemas: &mut Schemas,
) -> HiddenFilters {
    let mut found = HiddenFilters::default();
    let mut search = FilterSearch { graph, hidden, row_fields: HashMap::new(), unvisited: Vec::new() };
    for query in operations.iter().filter(|operation| !operation.is_mutation) {
        let OperationText::OfField { returns, .. } = query.document else { continue };
        for name in search.hidden_among(&query.variables, returns) {
            found.arguments.insert((returns, name));
        }
    }
    let mut visited = HashSet::new();
    while let Some((input, result)) = search.unvisited.pop() {
        if !visited.insert((input, result)) {
            continue;
        }
        for name in search.hidden_among(&graph[input].fields, result) {
            found.input_fields.insert((input, name));
        }
        if is_sort_key(graph, input) {
            search.remove_hidden_values(&mut schemas[graph[input].schema].rules, result);
        }
    }
    found
}

impl FilterSearch<'_> {
    /// Returns the names of the inputs that are about a hidden field, and queues the types of those that lead further.
    fn hidden_among(&mut self, inputs: &[Field], result: TypeId) -> Vec<Box<str>> {
        let mut names = Vec::new();
        for input in inputs {
            match self.subject(&input.name, result) {
                // A required input is the key that the result is looked up by.
                Subject::HiddenField if !input.is_required() => names.push(input.name.clone()),
                Subject::HiddenField | Subject::ShownValue => {}
                Subject::Objects(objects) => self.unvisited.push((input.type_id, objects)),
            }
        }
        names
    }

    fn remove_hidden_values(&mut self, rules: &mut [Rule], result: TypeId) {
        let mut is_shown = |value: &&Value| {
            let name = value.as_str().unwrap_or_default();
            !matches!(self.subject(name, result), Subject::HiddenField)
        };
        for rule in rules {
            if let Rule::Enum(values) = rule {
                *values = values.iter().filter(&mut is_shown).cloned().collect();
            }
        }
    }

    /// Follows the fields that a name starts with, as `customer_email_contains` leads to `Customer.email`.
    fn subject(&mut self, name: &str, mut result: TypeId) -> Subject {
        let words = text::words(name);
        let mut rest = words.as_slice();
        // This is no filter by a field that is called `order`.
        if matches!(rest, [order, by] if order == "order" && by == "by") {
            return Subject::Objects(result);
        }
        loop {
            let fields = self.row_fields.entry(result).or_insert_with(|| row_fields(self.graph, result, self.hidden));
            let field_at_start = |length| Some((length, *fields.get(&rest[..length].concat())?));
            match (1..=rest.len()).rev().find_map(field_at_start) {
                Some((length, Subject::Objects(related))) => {
                    result = related;
                    rest = &rest[length..];
                }
                Some((_, subject)) => return subject,
                None if rest.first().is_some_and(|word| LEADING_WORDS.contains(&word.as_str())) => rest = &rest[1..],
                None => return Subject::Objects(result),
            }
        }
    }
}

/// Returns the fields of a type and of the rows that it stands for, if it is a union, a connection or another page.
fn row_fields(graph: &Graph, result: TypeId, hidden: &Coordinates) -> HashMap<String, Subject> {
    let mut fields = HashMap::new();
    let mut visited = HashSet::new();
    let mut unvisited = vec![result];
    while let Some(id) = unvisited.pop() {
        if !visited.insert(id) {
            continue;
        }
        unvisited.extend(&graph[id].members);
        let is_wrapper = graph[id].field("id").is_none();
        for field in &graph[id].fields {
            let name = text::words(&field.name).concat();
            if hidden.contains(&(id, field.name.clone())) {
                fields.insert(name, Subject::HiddenField);
            } else if graph[field.type_id].is_leaf() {
                fields.entry(name).or_insert(Subject::ShownValue);
            } else {
                fields.entry(name).or_insert(Subject::Objects(field.type_id));
            }
            if is_wrapper && (field.is_list() || &*field.name == "node") {
                unvisited.push(field.type_id);
            }
        }
    }
    fields
}

fn is_sort_key(graph: &Graph, id: TypeId) -> bool {
    graph[id].kind == TypeKind::Enum
        && text::words(graph.name(id)).iter().any(|word| WORDS_OF_SORT_KEYS.contains(&word.as_str()))
}
