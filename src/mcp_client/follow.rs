//! Keeps the gateway's own session with a server open, to hear when the server's listing changes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::backoff::Backoff;
use super::context::{Requester, ServerContext};
use super::pending::{Incoming, Pending};
use super::request::Request;
use super::session::Session;
use super::table::{Claim, Owner, SessionTable};

/// However often a server says that it has changed, its listing is fetched no more often than this.
const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(500);
/// The pause before a session is opened again grows up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LIST_CHANGES: &str =
    r#""notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}"#;

/// Is told the name of an API whose listing must be fetched again.
pub type OnChange = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Follower {
    pub server: Arc<ServerContext>,
    pub settings_digest: u64,
    pub table: Arc<SessionTable>,
    /// Each load of the API sends the requester that has its credential.
    pub requester: watch::Receiver<Requester>,
    pub on_change: OnChange,
}

impl Follower {
    pub async fn run(self) {
        tokio::join!(self.report_changes(), self.stay_connected());
    }

    async fn report_changes(&self) {
        loop {
            self.server.changes.notified().await;
            (self.on_change)(&self.server.api);
            tokio::time::sleep(MIN_REFRESH_INTERVAL).await;
        }
    }

    async fn stay_connected(&self) {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut has_been_away = false;
        loop {
            let began_at = Instant::now();
            let requester = self.requester.borrow().clone();
            let claim = Claim {
                server: &self.server,
                settings_digest: self.settings_digest,
                owner: Owner::Gateway,
                requester: &requester,
                may_evict: false,
            };
            // The lease is not kept, so that the session can give way to one that a caller needs.
            let leased = self.table.lease(claim, began_at + self.server.settings.timeout).await;
            if let Ok(session) = leased.map(|lease| lease.session) {
                let listening = self.listen(&session, &requester, has_been_away);
                session.closed.run_until_cancelled(listening).await;
                backoff.note_lifetime(began_at.elapsed());
            }
            has_been_away = true;
            tokio::time::sleep(backoff.next_pause()).await;
        }
    }

    /// Returns once the server's notifications no longer arrive. The session itself acts on each.
    async fn listen(&self, session: &Arc<Session>, requester: &Requester, has_been_away: bool) {
        let lists = ["/tools/listChanged", "/prompts/listChanged", "/resources/listChanged"];
        if !session.is_modern() || !lists.iter().any(|list| session.has_capability(list)) {
            if has_been_away {
                self.server.changes.notify_one();
            }
            return std::future::pending().await;
        }
        let Ok(credential) = requester.present().await else { return };
        let request = Request::own("subscriptions/listen", LIST_CHANGES);
        let deadline = Instant::now() + self.server.settings.timeout;
        let Ok(mut pending) = Pending::start(session, &request, requester, &credential, deadline).await else { return };
        loop {
            match pending.next(&credential).await {
                Ok(Incoming::Acknowledgement) if has_been_away => self.server.changes.notify_one(),
                // A server that refuses is not asked again in this session, and `refresh` finds its changes.
                Ok(Incoming::Response(response)) if response.outcome().is_err() => std::future::pending().await,
                Ok(Incoming::Response(_)) | Err(_) => return,
                Ok(_) => {}
            }
        }
    }
}
