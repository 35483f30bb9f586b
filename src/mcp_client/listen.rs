//! Reads the stream that all requests of a session share, and gives each message to whom it is for.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use tokio::sync::oneshot;

use super::backoff::Backoff;
use super::error::Error;
use super::events::{Event, EventReader, Resumption};
use super::http_link::{self, HttpLink};
use super::message::{parse, prepare_to_read};
use super::router::Question;
use super::session::{Link, Session, refusal_of};
use crate::config::Sessions;
use crate::json::Node;
use crate::protocol::jsonrpc::Message;
use crate::protocol::{Abilities, SUBSCRIPTION_KEY};
use crate::{budget, net};

/// The pause before a stream is opened again grows up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Runs `work` in the background until it or the session ends. It may move to a worker thread.
pub fn spawn_in(session: &Session, work: impl Future<Output = ()> + Send + 'static) {
    let closed = session.closed.clone();
    tokio::spawn(closed.run_until_cancelled_owned(budget::movable(Box::pin(work))));
}

/// Deals with one message, or with the error of one that was too large. Returns whether a request was waiting for it.
pub async fn dispatch(session: &Session, message: Result<Bytes, Error>) -> bool {
    let account = session.account(session.charge(&session.requester()));
    let readable = match message {
        Ok(bytes) => prepare_to_read(&bytes, account).await.map(|()| bytes),
        Err(error) => Err(error),
    };
    let bytes = match readable {
        Ok(bytes) => bytes,
        Err(error) => {
            session.router.fail_all(&error);
            return false;
        }
    };
    match route(session, &bytes) {
        Routed::Response => return true,
        Routed::Refused(answer) => _ = session.send(answer).await,
        Routed::Notification(id) => session.router.notify(id, bytes).await,
        Routed::Other => tokio::task::yield_now().await,
    }
    false
}

enum Routed {
    Response,
    /// The server has made a request, which is to get this answer.
    Refused(Vec<u8>),
    /// The message is for the request with this id, which does not have it yet.
    Notification(u64),
    Other,
}

/// Many servers print banners and log lines among their messages, so what is no message is dropped.
fn route(session: &Session, bytes: &Bytes) -> Routed {
    let Some(tree) = parse(bytes) else { return Routed::Other };
    match Message::read(tree.root()) {
        Ok(Message::Response { id, .. }) => {
            if id.and_then(own_id).is_some_and(|id| session.router.respond(id, bytes.clone())) {
                return Routed::Response;
            }
        }
        Ok(Message::Request { id, method, .. }) => {
            let Some(needed) = Abilities::needed_for(tree.root()) else {
                return Routed::Refused(refusal_of(id.raw(), &method.text()));
            };
            let question =
                Question { id: id.raw().into(), method: method.text().into(), needed, message: bytes.clone() };
            if let Err(question) = session.router.ask(question) {
                return Routed::Refused(refusal_of(&question.id, &question.method));
            }
        }
        Ok(Message::Notification { method, params }) => {
            if let Some(id) = route_notification(session, &method.text(), params) {
                return Routed::Notification(id);
            }
        }
        Err(_) => {}
    }
    Routed::Other
}

/// Returns the request that a notification is for. One that is for the session is dealt with here.
fn route_notification(session: &Session, method: &str, params: Option<Node<'_>>) -> Option<u64> {
    match method {
        "notifications/progress" => own_id(params?.get("progressToken")?),
        "notifications/subscriptions/acknowledged" => own_id(params?.get("_meta")?.get(SUBSCRIPTION_KEY)?),
        // In a shared session, it may be a late word on another caller's request.
        "notifications/message" if session.server.settings.sessions == Sessions::Shared => None,
        "notifications/message" => session.router.reader_of_logs(),
        _ => {
            session.take_notice(method, params);
            None
        }
    }
}

/// Reads an id that the gateway gave. Some servers send a number back as a string.
pub fn own_id(id: Node<'_>) -> Option<u64> {
    id.text().parse().ok()
}

/// Dispatches the events of a stream until it ends or breaks.
pub async fn read_events(session: &Session, events: &mut EventReader) {
    loop {
        let limit = session.body_limit(session.charge(&session.requester()));
        let message = match events.next(limit).await {
            Ok(Some(Event::Message(message))) => Ok(message),
            Ok(Some(Event::Endpoint(_))) => continue,
            Err(error @ Error::Net(net::Error::TooLarge(_) | net::Error::NoRoom(_))) => Err(error),
            Ok(None) | Err(_) => return,
        };
        if dispatch(session, message).await {
            events.forgive();
        }
    }
}

/// Opens a stream with `GET`.
pub async fn open_stream(session: &Session, link: &HttpLink, resumption: Resumption) -> Result<EventReader, Error> {
    let requester = session.requester();
    let request = link.get(resumption.last_id.as_ref(), &requester.present().await?)?;
    let response = session.server.client.send(request, Instant::now() + session.server.settings.timeout).await?;
    if !http_link::is_event_stream(&response) {
        return Err(http_link::read_refusal(response).await);
    }
    Ok(EventReader::new(response.into_body(), resumption))
}

/// Keeps open the stream on which Streamable HTTP, before 2026-07-28, sends what belongs to no reply.
///
/// `first_attempt` is dropped once the server has answered for the first time.
pub async fn keep_listening(session: Arc<Session>, first_attempt: oneshot::Sender<()>) {
    let Link::StreamableHttp(link) = &session.link else { return };
    let mut first_attempt = Some(first_attempt);
    let mut resumption = Resumption::default();
    let mut has_been_open = false;
    let mut backoff = Backoff::up_to(LONGEST_PAUSE);
    session.has_shared_stream.store(true, Ordering::Relaxed);
    loop {
        let opened = open_stream(&session, link, resumption.clone()).await;
        drop(first_attempt.take());
        match opened {
            Ok(mut events) => {
                let opened_at = Instant::now();
                has_been_open = true;
                read_events(&session, &mut events).await;
                resumption = events.resumption;
                backoff.note_lifetime(opened_at.elapsed());
            }
            Err(Error::Status { status: StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST, .. }) if has_been_open => {
                session.lose();
                return;
            }
            // The server offers no such stream.
            Err(Error::Status { status, .. }) if !has_been_open && !status.is_server_error() => {
                session.has_shared_stream.store(false, Ordering::Relaxed);
                return;
            }
            Err(_) => {}
        }
        tokio::time::sleep(backoff.next_pause().max(resumption.pause.unwrap_or_default())).await;
    }
}
