//! Finds the connections to a call's origin, and closes those that have been idle for too long.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use http::uri::{Authority, Scheme};
use http::{Request, Response, Uri};
use parking_lot::RwLock;

use super::connector::Connector;
use super::error::Error;
use super::origin::Origin;
use super::reply_body::ReplyBody;

/// An expired connection is never used again, and is closed within this time.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// The origins of one scheme, by host and port.
type Origins = RwLock<HashMap<Box<str>, Arc<Origin>>>;

/// The connection pools of one client. They go only to origins that config or a spec names, so they are few.
pub struct Pools {
    pub connector: Connector,
    http: Arc<Origins>,
    https: Arc<Origins>,
}

impl Pools {
    pub fn new(connector: Connector) -> Self {
        Self { connector, http: Arc::default(), https: Arc::default() }
    }

    /// Sends a request to the origin of its URI, and waits for the head of the reply.
    pub async fn send(&self, request: Request<Bytes>, deadline: Instant) -> Result<Response<ReplyBody>, Error> {
        let Some(authority) = request.uri().authority() else {
            return Err(Error::NotSent("its URL has no host".into()));
        };
        let origin = self.find_or_add(request.uri(), authority);
        origin.send(request, &self.connector, deadline).await
    }

    fn find_or_add(&self, destination: &Uri, authority: &Authority) -> Arc<Origin> {
        let origins = if destination.scheme() == Some(&Scheme::HTTPS) { &self.https } else { &self.http };
        if let Some(origin) = origins.read().get(authority.as_str()) {
            return origin.clone();
        }
        let mut table = origins.write();
        // No origin is ever removed, so this happens once.
        if table.is_empty() {
            tokio::spawn(sweep_until_dropped(Arc::downgrade(origins)));
        }
        let new_origin = || Arc::new(Origin::new(destination, authority, &self.connector));
        table.entry(authority.as_str().into()).or_insert_with(new_origin).clone()
    }
}

async fn sweep_until_dropped(origins: Weak<Origins>) {
    loop {
        tokio::time::sleep(SWEEP_INTERVAL).await;
        let Some(origins) = origins.upgrade() else { return };
        for origin in origins.read().values() {
            origin.close_expired();
        }
    }
}
