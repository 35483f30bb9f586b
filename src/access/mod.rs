//! Who is calling.

use std::borrow::Cow;

use crate::tool::Claims;

pub struct Caller {
    pub id: String,
}

impl Caller {
    pub fn local() -> Self {
        Self { id: "local".into() }
    }
}

impl Claims for Caller {
    fn claim(&self, _: &str) -> Option<Cow<'_, str>> {
        None
    }
}
