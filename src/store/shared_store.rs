//! Redis or Valkey. While it is down each replica goes on alone, and when it is back each tells it
//! what it missed.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, RedisResult, Script, ScriptInvocation};

use super::{Charge, Exhausted, Store};
use crate::text;

/// The longest that a call waits. Only the calls in flight when the server goes away wait at all.
const PATIENCE: Duration = Duration::from_millis(250);
/// For connecting, and for the work that no call waits on.
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(2);
/// How often revocations are compared, which also shows whether the server is there.
const HEARTBEAT: Duration = Duration::from_millis(250);
/// Few enough that a call behind them on the connection does not run out of patience.
const OWED_AT_ONCE: usize = 200;
const REVOKED: &str = "toolgate:revoked";
const REJOIN: &str = include_str!("rejoin.lua");
static SPEND: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("spend.lua")));

pub struct SharedStore {
    client: redis::Client,
    replica: String,
    /// Empty while the server is down.
    connection: ArcSwapOption<MultiplexedConnection>,
}

fn counter_name(key: u64) -> String {
    format!("toolgate:quota:{key:016x}")
}

impl SharedStore {
    pub(super) fn new(client: redis::Client, replica: String) -> Self {
        Self { client, replica, connection: ArcSwapOption::empty() }
    }

    pub fn is_up(&self) -> bool {
        self.connection.load().is_some()
    }

    /// One atomic round trip. `None` if the server cannot say; otherwise its time, or the refusal.
    pub(super) async fn spend(&self, charges: &[Charge]) -> Option<Result<u64, Exhausted>> {
        let script = self.spending(charges);
        let (refused, time): (usize, u64) =
            self.ask(async move |mut connection| script.invoke_async(&mut connection).await).await?;
        Some(refused.checked_sub(1).map_or(Ok(time), |index| Err(Exhausted { index, wait_ms: time })))
    }

    pub(super) async fn spent(&self, key: u64) -> Option<u64> {
        let query = redis::pipe().cmd("TIME").hvals(counter_name(key)).clone();
        let ((seconds, micros), buckets): ((u64, u64), Vec<String>) =
            self.ask(async move |mut connection| query.query_async(&mut connection).await).await?;
        let live_count = |bucket: &String| {
            let (until, count) = bucket.split_once(':')?;
            count
                .parse::<u64>()
                .ok()
                .filter(|_| until.parse().is_ok_and(|until: u64| until > seconds * 1000 + micros / 1000))
        };
        Some(buckets.iter().filter_map(live_count).sum())
    }

    /// Returns whether the other replicas will hear of it now.
    pub(super) async fn revoke(&self, hash: &[u8; 32]) -> bool {
        let command = redis::Cmd::sadd(REVOKED, text::hex(hash));
        self.ask(async move |mut connection| command.exec_async(&mut connection).await).await.is_some()
    }

    async fn ask<T, F: Future<Output = RedisResult<T>>>(
        &self,
        question: impl FnOnce(MultiplexedConnection) -> F,
    ) -> Option<T> {
        let connection = self.connection.load_full()?;
        let answer = tokio::time::timeout(PATIENCE, question((*connection).clone())).await;
        let answer = answer
            .map_err(|_| "it does not answer".to_owned())
            .and_then(|answer| answer.map_err(|error| error.to_string()));
        answer.inspect_err(|cause| self.lose(cause)).ok()
    }

    fn lose(&self, cause: &str) {
        if self.connection.swap(None).is_some() {
            report_down(cause);
        }
    }

    /// Returns after the first attempt, and goes on in the background.
    pub(super) async fn stay_connected(self: Arc<Self>, store: Arc<Store>) {
        if let Err(error) = self.join(&store).await {
            report_down(&error.to_string());
        }
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                let outcome = match self.connection.load_full() {
                    Some(connection) => self.catch_up(&mut (*connection).clone(), &store).await,
                    None => self.join(&store).await,
                };
                outcome.unwrap_or_else(|error| self.lose(&error.to_string()));
            }
        });
    }

    async fn join(&self, store: &Arc<Store>) -> RedisResult<()> {
        store.counters.stop_owing();
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(BACKGROUND_PATIENCE))
            .set_response_timeout(Some(BACKGROUND_PATIENCE));
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        let rejoin = Script::new(REJOIN).load_async(&mut connection).await?;
        // A server that is full or read-only answers, and still cannot count.
        redis::Cmd::pset_ex("toolgate:probe", 1, 1000).exec_async(&mut connection).await?;
        SPEND.load_async(&mut connection).await?;
        for counters in store.counters.copy_shards().filter(|counters| !counters.is_empty()) {
            let mut batch = redis::pipe();
            for (key, buckets) in counters {
                let buckets: Vec<_> = buckets.iter().map(|bucket| (bucket.until(), bucket.count())).collect();
                batch.cmd("EVALSHA").arg(&rejoin).arg(1).arg(counter_name(key)).arg(&self.replica).arg(buckets);
            }
            batch.exec_async(&mut connection).await?;
        }
        self.catch_up(&mut connection, store).await?;
        self.connection.store(Some(connection.clone().into()));
        self.catch_up(&mut connection, store).await?;
        metrics::gauge!("toolgate_shared_store_up").set(1);
        tracing::info!("the shared store is connected");
        Ok(())
    }

    /// Adds the calls that were admitted alone while this replica was joining, and trades revocations.
    async fn catch_up(&self, connection: &mut MultiplexedConnection, store: &Arc<Store>) -> RedisResult<()> {
        for charges in store.counters.take_owed().chunks(OWED_AT_ONCE) {
            let mut batch = redis::pipe();
            for charge in charges {
                batch.invoke_script(&self.spending(&[Charge { limit: u32::MAX, ..*charge }]));
            }
            batch.exec_async(connection).await?;
        }
        compare_revocations(connection, store).await
    }

    fn spending(&self, charges: &[Charge]) -> ScriptInvocation<'static> {
        let mut script = SPEND.arg(&self.replica);
        for charge in charges {
            script.key(counter_name(charge.key)).arg(charge.limit).arg(charge.window_ms);
        }
        script
    }
}

fn report_down(cause: &str) {
    metrics::gauge!("toolgate_shared_store_up").set(0);
    tracing::warn!(cause, "the shared store (Redis) is down; this replica counts quotas alone until it is back");
}

/// Revocations only ever grow, so both sides end with the union.
async fn compare_revocations(connection: &mut MultiplexedConnection, store: &Arc<Store>) -> RedisResult<()> {
    let own = store.revocations.all();
    let count: usize = redis::Cmd::scard(REVOKED).query_async(connection).await?;
    if count == own.len() && store.revocations.are_shared(count) {
        return Ok(());
    }
    if !own.is_empty() {
        redis::Cmd::sadd(REVOKED, own.iter().map(|hash| text::hex(hash)).collect::<Vec<_>>())
            .exec_async(connection)
            .await?;
    }
    let all: Vec<String> = redis::Cmd::smembers(REVOKED).query_async(connection).await?;
    let (count, store) = (all.len(), store.clone());
    let learn = move || {
        let saved = store.revocations.add(all.iter().filter_map(|hex| text::from_hex(hex)));
        saved.unwrap_or_else(
            |error| tracing::error!(%error, "cannot save another replica's revocation; it holds until a restart"),
        );
        store.revocations.mark_shared(count);
    };
    _ = tokio::task::spawn_blocking(learn).await;
    Ok(())
}
