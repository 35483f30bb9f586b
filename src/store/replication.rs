//! The background task that keeps a replica in step with the shared store.
//!
//! It connects, tells the server what the replica counted while it was alone, and exchanges revocations.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Cmd, RedisResult, Script};

use super::counter_table::{Charge, SHARDS};
use super::counters::Counters;
use super::link_secret::LinkSecret;
use super::revocations::Revocations;
use super::shared_store::{REVOKED_SET, SPEND_SCRIPT, SharedStore, counter_key, report_down};
use crate::text;

/// The timeout for connecting, and for the work that no call waits on.
const BACKGROUND_TIMEOUT: Duration = Duration::from_secs(2);
/// Revocations are compared this often, which also shows whether the server is there.
const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(250);
/// A batch is small enough that a call behind it on the connection does not time out.
const CHARGES_PER_BATCH: usize = 200;
const REJOIN_SCRIPT: &str = include_str!("rejoin.lua");

/// The state of the background task.
pub struct Replication {
    pub client: redis::Client,
    pub shared: Arc<SharedStore>,
    pub counters: Arc<Counters>,
    pub revocations: Arc<Revocations>,
    pub link_secret: Arc<LinkSecret>,
    /// The number of revocations that the server held when it last had all of ours.
    pub exchanged_count: AtomicUsize,
    /// Whether the server's revocations were last found damaged, so that this is logged only once.
    pub is_damaged: AtomicBool,
}

impl Replication {
    /// Makes the first attempt to connect, and then goes on in the background.
    pub async fn start(self) {
        self.revocations.set_awaits_shared_store(true);
        if let Err(error) = self.connect().await {
            report_down(&error.to_string());
        }
        if self.revocations.awaits_shared_store() {
            tracing::warn!("no API key is admitted until the revocations in the shared store (Redis) have been read");
        }
        tokio::spawn(self.run());
    }

    async fn run(self) {
        loop {
            tokio::time::sleep(HEARTBEAT_INTERVAL).await;
            let outcome = match self.shared.connection() {
                Some(mut connection) => self.catch_up(&mut connection).await,
                None => self.connect().await,
            };
            if let Err(error) = outcome {
                self.shared.disconnect(&error.to_string());
            }
        }
    }

    /// Connects, and lets calls use the connection once the server has what this replica knows.
    async fn connect(&self) -> RedisResult<()> {
        self.counters.forget_copies();
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(BACKGROUND_TIMEOUT))
            .set_response_timeout(Some(BACKGROUND_TIMEOUT));
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        // A server that takes no writes can still say what is revoked.
        self.read_revocations(&mut connection).await?;
        self.exchanged_count.store(0, Ordering::Relaxed);
        let rejoin_hash = Script::new(REJOIN_SCRIPT).load_async(&mut connection).await?;
        // A server that is full or read-only answers, and still cannot count.
        Cmd::pset_ex("toolgate:probe", 1, 1000).exec_async(&mut connection).await?;
        SPEND_SCRIPT.load_async(&mut connection).await?;
        self.send_counters(&mut connection, &rejoin_hash).await?;
        self.catch_up(&mut connection).await?;
        self.shared.set_connection(connection.clone());
        // Calls may have been admitted alone between the last two steps.
        self.catch_up(&mut connection).await?;
        metrics::gauge!("toolgate_shared_store_up").set(1);
        tracing::info!("the shared store is connected");
        Ok(())
    }

    /// Runs `rejoin.lua` on each of this replica's counters, a shard at a time.
    async fn send_counters(&self, connection: &mut MultiplexedConnection, rejoin_hash: &str) -> RedisResult<()> {
        let replica_id = &self.shared.replica_id;
        for shard in 0..SHARDS {
            let counters = self.counters.copy_shard(shard);
            if counters.is_empty() {
                continue;
            }
            let mut batch = redis::pipe();
            for (key, buckets) in counters {
                batch.cmd("EVALSHA").arg(rejoin_hash).arg(1).arg(counter_key(key)).arg(replica_id);
                for bucket in buckets {
                    batch.arg(bucket.until()).arg(bucket.count());
                }
            }
            batch.exec_async(connection).await?;
        }
        Ok(())
    }

    /// Sends the calls that were admitted alone while this replica was connecting, and exchanges revocations and
    /// the secret of links.
    async fn catch_up(&self, connection: &mut MultiplexedConnection) -> RedisResult<()> {
        for charges in self.counters.take_unshared().chunks(CHARGES_PER_BATCH) {
            let mut batch = redis::pipe();
            for charge in charges {
                // The call has been made, so no limit may keep it from being counted.
                let unlimited = Charge { limit: u32::MAX, ..*charge };
                batch.invoke_script(&self.shared.spend_invocation(&[unlimited]));
            }
            batch.exec_async(connection).await?;
        }
        self.exchange_revocations(connection).await?;
        self.link_secret.keep_in_redis(connection).await
    }

    /// Leaves both sides with the union of their revocations, which is right because none is ever taken back.
    async fn exchange_revocations(&self, connection: &mut MultiplexedConnection) -> RedisResult<()> {
        let shared_count: usize = Cmd::scard(REVOKED_SET).query_async(connection).await?;
        let is_unchanged = shared_count == self.exchanged_count.load(Ordering::Relaxed);
        if is_unchanged && shared_count == self.revocations.count() && !self.revocations.awaits_shared_store() {
            return Ok(());
        }
        let own = self.revocations.all_in_hex();
        if !own.is_empty() {
            Cmd::sadd(REVOKED_SET, own).exec_async(connection).await?;
        }
        let count = self.read_revocations(connection).await?;
        self.exchanged_count.store(count, Ordering::Relaxed);
        Ok(())
    }

    /// Enforces and saves the server's revocations, and returns how many it has.
    async fn read_revocations(&self, connection: &mut MultiplexedConnection) -> RedisResult<usize> {
        let members: Vec<Vec<u8>> = Cmd::smembers(REVOKED_SET).query_async(connection).await?;
        let mut hashes = HashSet::new();
        let mut is_damaged = false;
        for member in &members {
            match text::from_hex(&String::from_utf8_lossy(member)) {
                Some(hash) => _ = hashes.insert(hash),
                None => is_damaged = true,
            }
        }
        self.revocations.enforce(&hashes);
        self.revocations.set_awaits_shared_store(is_damaged);
        let was_damaged = self.is_damaged.swap(is_damaged, Ordering::Relaxed);
        if is_damaged && !was_damaged {
            tracing::error!(
                "the Redis set {REVOKED_SET} has a member that is no hash, so no API key is admitted; to repair it, set \
                 `revoked = true` in gateway.toml on each key that was revoked and then remove that member with SREM"
            );
        }
        let revocations = self.revocations.clone();
        // A failure is logged, and the store's own thread tries again.
        _ = tokio::task::spawn_blocking(move || revocations.save()).await;
        Ok(members.len())
    }
}
