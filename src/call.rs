//! The steps of one tool call. Every way of calling a tool comes through here.

use std::sync::Arc;

use crate::access::Caller;
use crate::catalog::{Catalog, Listed};
use crate::json::Node;
use crate::tool::{Failure, ToolResult};

pub async fn call(
    catalog: &Catalog,
    listed: Listed<'_>,
    caller: &Arc<Caller>,
    arguments: Option<Node<'_>>,
) -> Result<ToolResult, Failure> {
    let Listed { api, tool, .. } = listed;
    let request = tool.request(arguments, &**caller)?;
    let reply = api.upstream.send(request, caller, catalog.gateway.limits.reply_bytes).await?;
    tool.result(&reply)
}
