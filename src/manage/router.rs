//! Finds the operation that a request is for, checks its caller, and runs its handler.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, Request, StatusCode};
use percent_encoding::percent_decode_str;
use tokio::task::JoinError;

use super::change_record::ChangeRecorder;
use super::operations::{BlockingHandler, Handler, ManagementOperation, OPERATIONS};
use super::problem::{HandlerResult, Problem};
use super::request::{ManagementRequest, Parameters};
use super::state::ManagementState;
use crate::access::Caller;

/// Answers a request, which must have its caller as an extension.
pub async fn dispatch(state: Arc<ManagementState>, request: Request<Bytes>) -> HandlerResult {
    let (mut head, body) = request.into_parts();
    let (operation, mut parameters) = find_operation(&head.method, head.uri.path())?;
    add_query_parameters(operation, head.uri.query().unwrap_or_default(), &mut parameters)?;
    let Some(caller) = head.extensions.remove::<Arc<Caller>>() else {
        return Err(Problem::forbidden("the caller is not known"));
    };
    let catalog = state.catalog_handle.upgrade().map(|handle| handle.current()).unwrap_or_default();
    let via_admin_listener = head.extensions.remove();
    let recorder = ChangeRecorder::new(operation.id, format!("{} {}", head.method, head.uri.path()));
    let request =
        Arc::new(ManagementRequest { state, catalog, caller, via_admin_listener, parameters, body, recorder });
    if !operation.requirement.is_to_change() {
        return perform(operation, request).await;
    }
    // A change is made and recorded on a task of its own, so that hanging up cannot come between the two.
    let changing = tokio::spawn(async move {
        let result = perform(operation, request.clone()).await;
        if let Ok(store) = request.store() {
            request.recorder.record_end(&result, request.parameter("name"), &request.caller, &store.trail);
        }
        result
    });
    answer_of(changing.await)
}

async fn perform(operation: &ManagementOperation, request: Arc<ManagementRequest>) -> HandlerResult {
    operation.authorize(&request)?;
    match operation.handler {
        Handler::Async(handler) => handler(&request).await,
        Handler::Blocking(handler) => answer_of(run_in_turn(handler, request).await),
        Handler::Editing(handler) => answer_of(tokio::task::spawn_blocking(move || handler(&request)).await),
    }
}

/// Runs a handler on a worker thread, when it is its caller's turn.
async fn run_in_turn(handler: BlockingHandler, request: Arc<ManagementRequest>) -> Result<HandlerResult, JoinError> {
    let Some(running) = request.state.running.get() else {
        // A command has one caller, who need not take turns.
        return tokio::task::spawn_blocking(move || handler(&request)).await;
    };
    let services = running.services.clone();
    let account = services.account(&request.caller, &request.catalog.gateway.limits);
    account.run_on_worker(move || handler(&request)).await
}

fn answer_of(joined: Result<HandlerResult, JoinError>) -> HandlerResult {
    joined.unwrap_or_else(|_| Err(Problem::internal("toolgate failed; this is a bug, please report it")))
}

/// Returns the operation with this method and path, and the values of the parameters in the path.
fn find_operation(method: &Method, path: &str) -> Result<(&'static ManagementOperation, Parameters), Problem> {
    let mut problem = Problem::new(StatusCode::NOT_FOUND, "nothing is here; /api/openapi.yaml lists the operations");
    for operation in OPERATIONS {
        let Some(parameters) = match_path(operation.path, path) else { continue };
        if operation.method == method {
            return Ok((operation, parameters));
        }
        problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} takes no {method}", operation.path));
    }
    Err(problem)
}

/// Returns the parameters in `path`, if it fits `template`. A final slash is ignored.
fn match_path(template: &'static str, path: &str) -> Option<Parameters> {
    let mut segments = path.strip_suffix('/').unwrap_or(path).split('/');
    let mut parameters = Parameters::new();
    for expected in template.split('/') {
        let segment = segments.next()?;
        if let Some(name) = expected.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            parameters.insert(name, percent_decode_str(segment).decode_utf8_lossy().into());
        } else if segment != expected {
            return None;
        }
    }
    if segments.next().is_some() {
        return None;
    }
    Some(parameters)
}

/// Adds the parameters of a query. An unknown one is refused, lest a misspelt `dry_run` be taken for a real run.
fn add_query_parameters(
    operation: &ManagementOperation,
    query: &str,
    parameters: &mut Parameters,
) -> Result<(), Problem> {
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        let Some(known) = operation.query.iter().find(|known| **known == name) else {
            return Err(Problem::bad_request(format!("`{}` has no parameter `{name}`", operation.id)));
        };
        parameters.insert(known, value.into());
    }
    Ok(())
}
