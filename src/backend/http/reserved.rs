//! The names of credentials and bound inputs, which no key of an argument may bring back into a request.

use crate::backend::withheld::{IDENTITY_FIELDS, METHOD_FIELDS};
use crate::field_path::reads_as;

pub struct ReservedNames {
    /// These are reserved beside the names that are in every API.
    own: Box<[Box<str>]>,
    /// These names are reserved in the query and the cookies only.
    allowed_in_body: Box<[Box<str>]>,
    /// If the spec declares a field of the body that overrides the method, these are the methods that it may name.
    declared_methods: Option<Box<[String]>>,
}

impl ReservedNames {
    /// `is_allowed_in_body` picks the names that are reserved in the query and the cookies only.
    pub fn new<'a>(
        names: impl Iterator<Item = &'a str>,
        is_allowed_in_body: impl Fn(&str) -> bool,
        declared_methods: Option<Box<[String]>>,
    ) -> Self {
        let own: Box<[Box<str>]> = names.map(Box::from).collect();
        let allowed_in_body = with_universal_names(&own).filter(|name| is_allowed_in_body(name));
        Self { allowed_in_body: allowed_in_body.map(Box::from).collect(), own, declared_methods }
    }

    pub fn holds(&self, key: &str) -> bool {
        with_universal_names(&self.own).any(|name| reads_as(key, name))
    }

    /// Many frameworks merge a body's fields with the query's, so most names are reserved there too.
    pub fn holds_in_body(&self, key: &str) -> bool {
        let is_allowed = |name: &str| self.allowed_in_body.iter().any(|allowed| **allowed == *name);
        with_universal_names(&self.own).any(|name| reads_as(key, name) && !is_allowed(name))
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

/// Returns `own`, and then the names that are reserved in every API.
fn with_universal_names(own: &[Box<str>]) -> impl Iterator<Item = &str> {
    own.iter().map(|name| &**name).chain(METHOD_FIELDS).chain(IDENTITY_FIELDS)
}
