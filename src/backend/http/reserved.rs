//! The names of credentials and bound inputs, which no key of an argument may bring back into a request.

use crate::backend::guard::reads_as;
use crate::backend::withheld::METHOD_FIELDS;

pub struct ReservedNames {
    names: Vec<ReservedName>,
    /// If the spec declares a field of the body that overrides the method, these are the methods that it may name.
    declared_methods: Option<Box<[String]>>,
}

struct ReservedName {
    name: Box<str>,
    is_allowed_in_body: bool,
}

impl ReservedNames {
    /// `is_allowed_in_body` picks the names that are reserved in the query and the cookies only.
    pub fn new<'a>(
        names: impl Iterator<Item = &'a str>,
        is_allowed_in_body: impl Fn(&str) -> bool,
        declared_methods: Option<Box<[String]>>,
    ) -> Self {
        let reserve = |name: &str| ReservedName { name: name.into(), is_allowed_in_body: is_allowed_in_body(name) };
        Self { names: names.map(reserve).collect(), declared_methods }
    }

    pub fn holds(&self, key: &str) -> bool {
        self.names.iter().any(|reserved| reads_as(key, &reserved.name))
    }

    /// Many frameworks merge a body's fields with the query's, so most names are reserved there too.
    pub fn holds_in_body(&self, key: &str) -> bool {
        self.names.iter().any(|reserved| !reserved.is_allowed_in_body && reads_as(key, &reserved.name))
    }

    pub fn has_declared_method_field(&self) -> bool {
        self.declared_methods.is_some()
    }

    /// Returns whether this field of a body would make the request one of a method that the spec does not name.
    pub fn overrides_method(&self, key: &str, value: Option<&str>) -> bool {
        let Some(methods) = &self.declared_methods else { return false };
        if !METHOD_FIELDS.iter().any(|field| reads_as(key, field)) {
            return false;
        }
        let Some(value) = value else { return true };
        !methods.iter().any(|method| method.eq_ignore_ascii_case(value))
    }
}
