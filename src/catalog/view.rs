//! What one caller sees of a catalog at one endpoint: one API's tools, or every API's under prefixed names.

use std::sync::Arc;

use super::api::Api;
use super::guides::Guide;
use super::snapshot::Catalog;
use crate::access::{Caller, EndpointKind};
use crate::backend::Backend;
use crate::search;
use crate::telemetry::meters::ToolMeters;
use crate::tool::Tool;

#[derive(Clone, Copy)]
pub struct CatalogView<'a> {
    pub catalog: &'a Catalog,
    pub caller: &'a Arc<Caller>,
    pub endpoint_kind: EndpointKind,
    apis: &'a [Arc<Api>],
    is_prefixed: bool,
}

/// A tool, with the name that it has on a surface.
#[derive(Clone, Copy)]
pub struct ListedTool<'a> {
    pub name: &'a str,
    pub api: &'a Api,
    pub tool: &'a Tool,
    index: usize,
}

impl<'a> ListedTool<'a> {
    pub fn backend(self) -> &'a Backend {
        &self.api.backends[self.index]
    }

    pub fn meters(self) -> &'a ToolMeters {
        &self.api.meters[self.index]
    }
}

impl<'a> CatalogView<'a> {
    /// The surface of the API with this name, which is empty if there is none, or else of all APIs.
    pub fn new(catalog: &'a Catalog, api: Option<&str>, caller: &'a Arc<Caller>, endpoint_kind: EndpointKind) -> Self {
        let apis = api.map_or(catalog.apis(), |name| catalog.api(name).map_or(&[], std::slice::from_ref));
        Self { catalog, caller, endpoint_kind, apis, is_prefixed: api.is_none() }
    }

    pub fn apis(self) -> &'a [Arc<Api>] {
        self.apis
    }

    /// Those in which the caller may run something.
    pub fn usable_apis(self) -> impl Iterator<Item = &'a Api> {
        let may_run = move |tool: &Arc<Tool>| self.caller.may(&tool.access_rule, self.endpoint_kind).is_ok();
        self.apis.iter().map(|api| &**api).filter(move |api| api.table.tools.iter().any(may_run))
    }

    pub fn only_api(self) -> Option<&'a Api> {
        self.apis.first().filter(|_| !self.is_prefixed).map(|api| &**api)
    }

    /// Whether or not the caller may run it.
    pub fn find(self, name: &str) -> Option<ListedTool<'a>> {
        if self.is_prefixed {
            let Some(Some(position)) = self.catalog.by_prefixed_name.get(name) else { return None };
            return Some(self.listed(position.api, position.tool));
        }
        let index = *self.apis.first()?.by_name.get(name)?;
        Some(self.listed(0, index))
    }

    pub fn find_allowed(self, name: &str) -> Option<ListedTool<'a>> {
        self.find(name).filter(|listed| self.shows(*listed))
    }

    /// Those that the caller may run, in a stable order.
    pub fn tools(self) -> impl Iterator<Item = ListedTool<'a>> {
        let of_api =
            move |(n, api): (usize, &Arc<Api>)| (0..api.table.tools.len()).map(move |tool| self.listed(n, tool));
        self.apis.iter().enumerate().flat_map(of_api).filter(move |listed| self.shows(*listed))
    }

    /// The best of those that the caller may run.
    pub fn search(self, query: &str, count: usize) -> Vec<ListedTool<'a>> {
        let indexes: Vec<_> = self.apis.iter().map(|api| (api.name.as_str(), api.index())).collect();
        let found = search::rank(query, &indexes, |hit| self.shows(self.listed(hit.index, hit.document)), count);
        found.into_iter().map(|hit| self.listed(hit.index, hit.document)).collect()
    }

    /// The APIs whose guides the caller may read.
    pub fn documented_apis(self) -> impl Iterator<Item = &'a Api> {
        self.apis
            .iter()
            .map(|api| &**api)
            .filter(move |api| self.caller.may(&api.table.docs_access_rule, self.endpoint_kind).is_ok())
    }

    /// Each guide with its name here.
    pub fn guides(self) -> impl Iterator<Item = (String, &'a Guide)> {
        self.documented_apis().flat_map(move |api| api.guides.pages.iter().map(move |guide| self.named(api, guide)))
    }

    pub fn search_guides(self, query: &str, count: usize) -> Vec<(String, &'a Guide)> {
        let apis: Vec<_> = self.documented_apis().filter(|api| !api.guides.pages.is_empty()).collect();
        let indexes: Vec<_> = apis.iter().map(|api| (api.name.as_str(), &api.guides.index)).collect();
        search::rank(query, &indexes, |_| true, count)
            .into_iter()
            .map(|hit| self.named(apis[hit.index], &apis[hit.index].guides.pages[hit.document]))
            .collect()
    }

    fn named(self, api: &Api, guide: &'a Guide) -> (String, &'a Guide) {
        (if self.is_prefixed { format!("{}/{}", api.name, guide.name) } else { guide.name.clone() }, guide)
    }

    fn shows(self, listed: ListedTool<'_>) -> bool {
        self.caller.may(&listed.tool.access_rule, self.endpoint_kind).is_ok()
            && (!self.catalog.has_clashes || self.find(listed.name).is_some())
    }

    fn listed(self, api: usize, index: usize) -> ListedTool<'a> {
        let (api, tool) = (&self.apis[api], &self.apis[api].table.tools[index]);
        ListedTool { name: if self.is_prefixed { &tool.prefixed_name } else { &tool.name }, api, tool, index }
    }
}
