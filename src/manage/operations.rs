//! Every operation: where it is, who may perform it, and its handler. A test holds this table to openapi.yaml.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::StatusCode;
use percent_encoding::percent_decode_str;

use super::problem::Answer;
use super::request::{ADMIN_ROLE, ManagementRequest};
use super::{Management, Problem, account, activity, apis, edit, generate, keys, revisions, tools};
use crate::access::{Caller, CallerKind};
use Handler::{Blocking, Waiting};

pub struct ManagementOperation {
    pub id: &'static str,
    /// The method and the path.
    pub route: &'static str,
    pub query: &'static [&'static str],
    pub access: Requirement,
    handler: Handler,
}

#[derive(Clone, Copy)]
pub struct Requirement {
    pub scope: &'static str,
    pub needs_admin: bool,
    /// Whether a pair may offer it on its public endpoint.
    pub may_be_public: bool,
}

const READ: Requirement = Requirement { scope: "toolgate:read", needs_admin: false, may_be_public: false };
const WRITE: Requirement = Requirement { scope: "toolgate:write", ..READ };
const ADMIN_READ: Requirement = Requirement { needs_admin: true, ..READ };
const ADMIN_WRITE: Requirement = Requirement { needs_admin: true, ..WRITE };
const ANYONE: Requirement = Requirement { may_be_public: true, ..READ };

enum Handler {
    /// It runs off the serving threads, and to its end even if the caller hangs up.
    Blocking(fn(&ManagementRequest) -> Answer),
    Waiting(fn(&ManagementRequest) -> BoxFuture<'_, Answer>),
}

const fn operation(
    id: &'static str,
    route: &'static str,
    query: &'static [&'static str],
    access: Requirement,
    handler: Handler,
) -> ManagementOperation {
    ManagementOperation { id, route, query, access, handler }
}

#[rustfmt::skip]
pub static OPERATIONS: &[ManagementOperation] = &[
    operation("account_retrieve", "GET /api/account", &[], READ, Waiting(|request| account::retrieve(request).boxed())),
    operation("apis_list", "GET /api/apis", &[], READ, Blocking(apis::list)),
    operation("apis_retrieve", "GET /api/apis/{name}", &[], READ, Blocking(apis::retrieve)),
    operation("apis_create", "POST /api/apis", &[], ADMIN_WRITE, Blocking(edit::create)),
    operation("apis_update", "PATCH /api/apis/{name}", &[], ADMIN_WRITE, Blocking(edit::update)),
    operation("apis_delete", "DELETE /api/apis/{name}", &["revision", "dry_run"], ADMIN_WRITE, Blocking(edit::delete)),
    operation("tools_retrieve", "GET /api/apis/{name}/tools/{tool}", &[], READ, Blocking(tools::retrieve)),
    operation("tools_try", "POST /api/apis/{name}/tools/{tool}/try", &[], READ, Waiting(|request| tools::try_out(request).boxed())),
    operation("revisions_list", "GET /api/apis/{name}/revisions", &[], ADMIN_READ, Blocking(revisions::list)),
    operation("revisions_retrieve", "GET /api/apis/{name}/revisions/{revision}", &[], ADMIN_READ, Blocking(revisions::retrieve)),
    operation("revisions_retrieve_content", "GET /api/apis/{name}/revisions/{revision}/content", &["file", "offset"], ADMIN_READ, Blocking(revisions::content)),
    operation("revisions_diff", "GET /api/apis/{name}/revisions/{revision}/diff", &["from"], ADMIN_READ, Blocking(revisions::diff)),
    operation("activity_retrieve", "GET /api/activity", &["api"], READ, Blocking(activity::retrieve)),
    operation("feedback_list", "GET /api/feedback", &["api", "cursor"], ADMIN_READ, Blocking(activity::feedback)),
    operation("api_keys_list", "GET /api/keys", &[], READ, Blocking(keys::list)),
    operation("api_keys_revoke", "POST /api/keys/{id}/revoke", &[], WRITE, Waiting(|request| keys::revoke(request).boxed())),
    operation("generate_run", "POST /api/generate", &[], ANYONE, Blocking(generate::run)),
];

pub async fn perform(management: Arc<Management>, request: http::Request<Bytes>) -> Answer {
    let (mut head, body) = request.into_parts();
    let (operation, mut parameters) = find(head.method.as_str(), head.uri.path())?;
    for (name, value) in url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        // A misspelt `dry_run` must not be taken for a real run.
        let known = operation.query.iter().find(|known| **known == name);
        let known =
            known.ok_or_else(|| Problem::bad_request(format!("`{}` has no parameter `{name}`", operation.id)))?;
        parameters.insert(known, value.into());
    }
    let request = ManagementRequest {
        catalog: management.catalog_handle.upgrade().map(|catalog_handle| catalog_handle.current()).unwrap_or_default(),
        caller: head.extensions.remove::<Arc<Caller>>().ok_or_else(|| Problem::forbidden("the caller is not known"))?,
        direct: head.extensions.remove(),
        management,
        parameters,
        body,
    };
    operation.authorize(&request)?;
    match operation.handler {
        Waiting(handler) => handler(&request).await,
        Blocking(handler) => tokio::task::spawn_blocking(move || handler(&request))
            .await
            .unwrap_or_else(|_| Err(Problem::internal("toolgate failed; this is a bug, please report it"))),
    }
}

fn find(method: &str, path: &str) -> Result<(&'static ManagementOperation, HashMap<&'static str, String>), Problem> {
    let mut problem = Problem::new(StatusCode::NOT_FOUND, "nothing is here; /api/openapi.yaml lists the operations");
    for operation in OPERATIONS {
        let (own_method, template) = operation.route.split_once(' ').unwrap_or_default();
        match path_parameters(template, path) {
            Some(parameters) if own_method == method => return Ok((operation, parameters)),
            Some(_) => problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{template} takes no {method}")),
            None => {}
        }
    }
    Err(problem)
}

fn path_parameters(template: &'static str, path: &str) -> Option<HashMap<&'static str, String>> {
    let (mut given, mut parameters) = (path.strip_suffix('/').unwrap_or(path).split('/'), HashMap::new());
    for expected in template.split('/') {
        let segment = given.next()?;
        match expected.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(name) => _ = parameters.insert(name, percent_decode_str(segment).decode_utf8_lossy().into()),
            None if expected == segment => {}
            None => return None,
        }
    }
    given.next().is_none().then_some(parameters)
}

impl ManagementOperation {
    fn authorize(&self, request: &ManagementRequest) -> Result<(), Problem> {
        let Requirement { scope, needs_admin, may_be_public } = self.access;
        let needs = |what: String| Err(Problem::forbidden(format!("`{}` needs {what}", self.id)));
        match request.caller.kind {
            CallerKind::Public if may_be_public => Ok(()),
            CallerKind::Public => needs("a credential".into()),
            _ if needs_admin && !request.is_admin() => needs(format!("the role `{ADMIN_ROLE}`")),
            _ if !request.caller.has_scope(scope) => needs(format!("the scope `{scope}`")),
            _ => Ok(()),
        }
    }
}
