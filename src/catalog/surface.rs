//! What one endpoint shows of a catalog: one API's tools, or every API's under prefixed names.

use std::sync::Arc;

use super::{Api, Catalog};
use crate::tool::Tool;

#[derive(Clone, Copy)]
pub struct Surface<'a> {
    pub catalog: &'a Catalog,
    apis: &'a [Arc<Api>],
    is_prefixed: bool,
}

/// A tool, with the name that it has on a surface.
#[derive(Clone, Copy)]
pub struct Listed<'a> {
    pub name: &'a str,
    pub api: &'a Api,
    pub tool: &'a Tool,
}

impl<'a> Surface<'a> {
    /// The surface of the API with this name, which is empty if there is none, or else of all APIs.
    pub fn new(catalog: &'a Catalog, api: Option<&str>) -> Self {
        let apis = api.map_or(catalog.apis(), |name| catalog.api(name).map_or(&[], std::slice::from_ref));
        Self { catalog, apis, is_prefixed: api.is_none() }
    }

    pub fn apis(self) -> &'a [Arc<Api>] {
        self.apis
    }

    pub fn find(self, name: &str) -> Option<Listed<'a>> {
        if self.is_prefixed {
            let (api, tool) = (*self.catalog.by_prefixed_name.get(name)?)?;
            Some(self.listed(&self.apis[api], &self.apis[api].table.tools[tool]))
        } else {
            let api = self.apis.first()?;
            Some(self.listed(api, api.tool(name)?))
        }
    }

    /// In a stable order.
    pub fn tools(self) -> impl Iterator<Item = Listed<'a>> {
        let all = self.apis.iter().flat_map(move |api| api.table.tools.iter().map(move |tool| self.listed(api, tool)));
        all.filter(move |listed| self.catalog.clashes.is_empty() || self.find(listed.name).is_some())
    }

    fn listed(self, api: &'a Api, tool: &'a Tool) -> Listed<'a> {
        Listed { name: if self.is_prefixed { &tool.prefixed_name } else { &tool.name }, api, tool }
    }
}
