//! Tells apart operations that share a path and differ by a fixed query, such as `?acl` or `#Action=DeleteUser`.

use std::collections::HashSet;

use url::form_urlencoded;

/// What a request's query must have to be one of a certain operation.
pub struct FixedQuery(Box<[Condition]>);

struct Condition {
    name: String,
    requirement: Requirement,
}

#[derive(PartialEq)]
enum Requirement {
    /// The name stands alone in the query, as in `?acl`.
    Flag,
    Value(String),
    /// The operation has an input of this name, as in `?id={id}` or `#uploadId`. Other operations may have it too.
    Input,
}

/// The names and values of a request, in lower case.
#[derive(Default)]
pub struct QueryPairs {
    names: HashSet<String>,
    pairs: HashSet<(String, String)>,
}

impl FixedQuery {
    /// Reads the query and the fragment of a path as a spec writes it.
    pub fn new(path: &str) -> Self {
        let (template, fragment) = path.split_once('#').unwrap_or((path, ""));
        let query = template.split_once('?').map_or("", |(_, query)| query);
        let mut conditions = Vec::new();
        for (text, is_fragment) in [(query, false), (fragment, true)] {
            for (name, value) in form_urlencoded::parse(text.as_bytes()) {
                let requirement = if value.contains('{') || (value.is_empty() && is_fragment) {
                    Requirement::Input
                } else if value.is_empty() {
                    Requirement::Flag
                } else {
                    Requirement::Value(value.to_lowercase())
                };
                conditions.push(Condition { name: fold_name(&name), requirement });
            }
        }
        Self(conditions.into())
    }

    pub fn condition_count(&self) -> usize {
        self.0.len()
    }

    /// Returns the names that must have a certain value, each with that value.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|condition| match &condition.requirement {
            Requirement::Value(value) => Some((condition.name.as_str(), value.as_str())),
            Requirement::Flag | Requirement::Input => None,
        })
    }

    pub fn is_met_by(&self, request: &QueryPairs) -> bool {
        self.0.iter().all(|condition| match &condition.requirement {
            Requirement::Value(value) => request.pairs.contains(&(condition.name.clone(), value.clone())),
            Requirement::Flag | Requirement::Input => request.names.contains(&condition.name),
        })
    }

    /// Returns whether this asks for something that is no part of the operation which has `own` and these inputs.
    pub fn goes_beyond(&self, own: &Self, own_inputs: &[&str]) -> bool {
        for condition in &self.0 {
            let mut of_same_name = own.0.iter().filter(|own| own.name == condition.name);
            let is_own = match condition.requirement {
                Requirement::Value(_) => of_same_name.any(|own| own.requirement == condition.requirement),
                Requirement::Flag => of_same_name.next().is_some(),
                Requirement::Input => {
                    of_same_name.next().is_some() || own_inputs.iter().any(|input| fold_name(input) == condition.name)
                }
            };
            if !is_own {
                return true;
            }
        }
        false
    }
}

impl QueryPairs {
    /// Adds encoded pairs of the query.
    pub fn add_query(&mut self, query: &str) {
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            self.names.insert(fold_name(&name));
            self.pairs.insert((fold_name(&name), value.to_lowercase()));
        }
    }

    /// Adds the fields of a form that are `wanted`. Servers take `Action=DeleteUser` from a form too, but no flag.
    pub fn add_form(&mut self, form: &[u8], wanted: &HashSet<(&str, &str)>) {
        for (name, value) in form_urlencoded::parse(form) {
            let name = fold_name(&name);
            let value = value.to_lowercase();
            if wanted.contains(&(name.as_str(), value.as_str())) {
                self.pairs.insert((name, value));
            }
        }
    }
}

/// Servers may fold case, and read `acl[]` as `acl`.
fn fold_name(name: &str) -> String {
    name.strip_suffix("[]").unwrap_or(name).trim().to_lowercase()
}
