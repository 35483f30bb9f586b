//! The names of credentials and bound inputs, which no key of an argument may bring back into a request.

use crate::tool::reads_as;

pub struct ReservedNames(Vec<ReservedName>);

struct ReservedName {
    name: Box<str>,
    is_allowed_in_body: bool,
}

impl ReservedNames {
    /// `is_allowed_in_body` picks the names that are reserved in the query and the cookies only.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>, is_allowed_in_body: impl Fn(&str) -> bool) -> Self {
        let reserve = |name: &str| ReservedName { name: name.into(), is_allowed_in_body: is_allowed_in_body(name) };
        Self(names.map(reserve).collect())
    }

    pub fn holds(&self, key: &str) -> bool {
        self.0.iter().any(|reserved| reads_as(key, &reserved.name))
    }

    /// Many frameworks merge a body's fields with the query's, so most names are reserved there too.
    pub fn holds_in_body(&self, key: &str) -> bool {
        self.0.iter().any(|reserved| !reserved.is_allowed_in_body && reads_as(key, &reserved.name))
    }
}
