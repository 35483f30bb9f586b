//! Reads the body of the reply to a call.

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body::Body;

use super::body::{self, BodyLimit};
use super::error::Error;
use super::reply_body::ReplyBody;
use super::stream::{self, Extent, Framing, ReplyLimits};

/// Reads and unpacks a body, or the records that have come of a stream that stays open.
///
/// The body is charged to the account. With a large one, this returns on a worker thread, where the caller goes on to
/// read it. Dropping the future closes the exchange.
pub async fn read_reply(
    status: StatusCode,
    headers: &mut HeaderMap,
    incoming: ReplyBody,
    limits: &ReplyLimits<'_>,
) -> Result<(Bytes, Extent), Error> {
    let ReplyLimits { max_bytes, account, .. } = *limits;
    let may_stay_open = status.is_success() && incoming.size_hint().exact().is_none();
    let (body, extent) = if may_stay_open && let Some(framing) = Framing::of(headers) {
        Box::pin(stream::read(incoming, framing, headers, limits)).await?
    } else {
        (body::collect_reply(incoming, BodyLimit { max_bytes, account: Some(account) }).await?, Extent::Whole)
    };
    let body = body::unpack(headers, body, max_bytes, account).await?;
    if body.len() > body::MAX_INLINE_BYTES {
        account.move_to_worker_to_read(&body).await?;
    }
    Ok((body, extent))
}
