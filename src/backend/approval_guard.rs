//! Keeps a tool from approving a call by way of an admin listener.
//!
//! A pair's `base_url` can be an admin listener under any name, and its credential can be an approver's key. The listener
//! could not tell such a request from the approver's own, so it is refused before it leaves.

use percent_encoding::percent_decode_str;

use super::http::HttpRequest;
use crate::store::approvals::ID_PREFIX;
use crate::tool::{Failure, FailureCode};

/// Refuses a request that would change one of a gateway's approvals, wherever it goes.
pub fn check(request: &HttpRequest) -> Result<(), Failure> {
    if request.method.is_safe() {
        return Ok(());
    }
    let path = request.target.split('?').next().unwrap_or_default();
    let path = percent_decode_str(path).decode_utf8_lossy();
    let mut segments = path.split('/').skip_while(|segment| !segment.eq_ignore_ascii_case("approvals"));
    if !segments.any(|segment| segment.starts_with(ID_PREFIX)) {
        return Ok(());
    }
    const MESSAGE: &str = "No tool can approve or reject a call. Nothing was sent.";
    let mut failure = Failure::new(FailureCode::Denied, MESSAGE, "Tell the user. A second person must do it by hand.");
    failure.cause = Some(MESSAGE);
    Err(failure)
}
