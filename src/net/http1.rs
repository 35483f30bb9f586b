//! One HTTP/1.1 connection, which carries one request at a time.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper::rt::{Read, Write};

use super::error::{Cause, Error};
use super::reply_body::ReplyBody;
use super::task::KeepRunning;

pub struct Http1Connection {
    sender: http1::SendRequest<Full<Bytes>>,
    task: KeepRunning,
}

impl Http1Connection {
    pub async fn open(stream: impl Read + Write + Unpin + Send + 'static) -> hyper::Result<Self> {
        let (sender, connection) = http1::handshake(stream).await?;
        Ok(Self { sender, task: KeepRunning::connection(connection) })
    }

    pub fn is_ready(&self) -> bool {
        self.sender.is_ready()
    }

    /// Waits until the last request and its reply have ended. It fails if the connection closes instead.
    pub async fn ready(&mut self) -> hyper::Result<()> {
        self.sender.ready().await
    }

    /// Sends a request whose URI is a path and a query, and waits for the head of the reply.
    pub async fn send(&mut self, request: Request<Bytes>) -> Result<Response<ReplyBody>, Error> {
        match self.sender.try_send_request(request.map(Full::new)).await {
            Ok(response) => Ok(response.map(|incoming| ReplyBody::Http1 { incoming, _connection: self.task.clone() })),
            // hyper gives a request back if its connection closed before any of it was written.
            Err(failed) if failed.message().is_some() => Err(Error::TurnedAway(Cause::of(failed.error()))),
            Err(failed) => Err(Error::Broken(Cause::of(failed.error()))),
        }
    }
}
