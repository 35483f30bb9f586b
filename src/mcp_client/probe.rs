//! Finds out whether a child that has left a request unanswered is only slow with that one, or stuck altogether.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::listen::spawn_in;
use super::request::Request;
use super::session::Session;

/// Asks the child something trivial, and ends it unless any response comes within the time that a call has.
pub fn begin(session: &Arc<Session>) {
    if tokio::runtime::Handle::try_current().is_err() || session.is_being_probed.swap(true, Ordering::Relaxed) {
        return;
    }
    spawn_in(session, probe(session.clone()));
}

async fn probe(session: Arc<Session>) {
    let is_modern = session.is_modern();
    let request = Request::ping(is_modern);
    let id = session.next_id();
    let Some(mut inbox) = session.router.add(id, 0, None) else { return };
    let asking = async {
        _ = session.send(request.body(id, is_modern)).await;
        inbox.recv().await
    };
    if tokio::time::timeout(session.server.settings.timeout, asking).await.is_err() {
        tracing::warn!(api = session.server.api, "a child process answers nothing, so it is ended");
        session.close(Some("the server's process answered nothing, and was ended".into()));
    }
    session.is_being_probed.store(false, Ordering::Relaxed);
}
