//! The requests to Redis or Valkey that a caller waits for. `replication.rs` keeps the connection up.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, RedisResult, Script, ScriptInvocation};

use super::confirmation_table::{CONFIRMATION_LIFETIME, CONFIRMATIONS_PER_BLOCK, ConfirmationAction};
use super::counter_table::{Charge, Exhausted};
use super::revocations::KeyHash;
use crate::text;

/// A call waits no longer than this. Only the calls in flight when the server goes away wait at all.
const REQUEST_TIMEOUT: Duration = Duration::from_millis(250);
/// The Redis key of the set of revoked hashes.
pub const REVOKED_SET: &str = "toolgate:revoked";
pub static SPEND_SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("spend.lua")));
static CONFIRMATION_SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("confirmation.lua")));

/// The Redis or Valkey server that the replicas share. While it is down, each replica goes on alone.
pub struct SharedStore {
    pub(super) replica_id: String,
    /// The connection, which is absent while the server is down.
    connection: ArcSwapOption<MultiplexedConnection>,
}

impl SharedStore {
    /// Returns a shared store that is down until it is given a connection.
    pub(super) fn new(replica_id: String) -> Self {
        Self { replica_id, connection: ArcSwapOption::empty() }
    }

    pub(super) fn connection(&self) -> Option<MultiplexedConnection> {
        self.connection.load().as_deref().cloned()
    }

    pub(super) fn set_connection(&self, connection: MultiplexedConnection) {
        self.connection.store(Some(Arc::new(connection)));
    }

    /// Drops the connection, and reports that unless the server was already down.
    pub(super) fn disconnect(&self, cause: &str) {
        if self.connection.swap(None).is_some() {
            report_down(cause);
        }
    }

    /// Spends all of `charges` or none, in one atomic round trip.
    ///
    /// It returns the server's time in Unix milliseconds or the refusal, and `None` if the server cannot say.
    pub(super) async fn spend(&self, charges: &[Charge]) -> Option<Result<u64, Exhausted>> {
        let script = self.spend_invocation(charges);
        let reply: (usize, u64) =
            self.request(async move |mut connection| script.invoke_async(&mut connection).await).await?;
        match reply {
            (0, server_time) => Some(Ok(server_time)),
            (position, wait_ms) => Some(Err(Exhausted { index: position - 1, wait_ms })),
        }
    }

    /// Returns the call of `spend.lua` that spends these charges.
    pub(super) fn spend_invocation(&self, charges: &[Charge]) -> ScriptInvocation<'static> {
        let mut script = SPEND_SCRIPT.arg(&self.replica_id);
        for charge in charges {
            script.key(counter_key(charge.key)).arg(charge.limit).arg(charge.window_ms);
        }
        script
    }

    /// Returns how many calls of all replicas a counter holds, or `None` if the server cannot say.
    pub(super) async fn spent(&self, key: u64) -> Option<u64> {
        let mut query = redis::pipe();
        query.cmd("TIME").hvals(counter_key(key));
        let ((seconds, microseconds), buckets): ((u64, u64), Vec<String>) =
            self.request(async move |mut connection| query.query_async(&mut connection).await).await?;
        let now = seconds * 1000 + microseconds / 1000;
        Some(buckets.iter().filter_map(|bucket| count_if_live(bucket, now)).sum())
    }

    /// Adds a revocation, and returns whether the other replicas will hear of it now.
    pub(super) async fn revoke(&self, hash: &KeyHash) -> bool {
        let command = Cmd::sadd(REVOKED_SET, text::hex(hash));
        let reply = self.request(async move |mut connection| command.exec_async(&mut connection).await).await;
        reply.is_some()
    }

    /// Acts on a confirmation that `process` asked for. Returns whether it was open, or `None` if the server cannot say.
    pub(super) async fn apply_to_confirmation(
        &self,
        action: ConfirmationAction,
        process: u128,
        number: u64,
    ) -> Option<bool> {
        let block = number / CONFIRMATIONS_PER_BLOCK;
        let mut script = CONFIRMATION_SCRIPT.key(format!("toolgate:approvals:{process:032x}:{block}"));
        script
            .arg(<&str>::from(action))
            .arg(number % CONFIRMATIONS_PER_BLOCK)
            .arg(CONFIRMATION_LIFETIME.as_millis() as u64);
        self.request(async move |mut connection| script.invoke_async(&mut connection).await).await
    }

    /// Runs `send` if the server is up. After an error or a timeout, the server counts as down.
    async fn request<T, F: Future<Output = RedisResult<T>>>(
        &self,
        send: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Option<T> {
        let connection = self.connection()?;
        match tokio::time::timeout(REQUEST_TIMEOUT, send(connection)).await {
            Ok(Ok(reply)) => return Some(reply),
            Ok(Err(error)) => self.disconnect(&error.to_string()),
            Err(_) => self.disconnect("it does not answer"),
        }
        None
    }
}

/// Returns the Redis key of a counter.
pub fn counter_key(key: u64) -> String {
    format!("toolgate:quota:{key:016x}")
}

/// Reads a bucket, which the server keeps as `<until>:<count>`, and returns its count unless it has run out.
fn count_if_live(bucket: &str, now: u64) -> Option<u64> {
    let (until, count) = bucket.split_once(':')?;
    let until: u64 = until.parse().ok()?;
    if until <= now {
        return None;
    }
    count.parse().ok()
}

/// Says in the log and the metrics that the server is down.
pub fn report_down(cause: &str) {
    metrics::gauge!("toolgate_shared_store_up").set(0);
    tracing::warn!(cause, "the shared store (Redis) is down; this replica counts quotas alone until it is back");
}
