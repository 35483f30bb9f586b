//! The secret that next links are sealed with where config gives no `signing_key`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, RedisResult};

use super::sealing::{SealingKeys, random_bytes};
use super::secrets::{self, Stored};
use super::sql::{self, Database};
use crate::text;

const NAME: &str = "links";
const REDIS_KEY: &str = "toolgate:link-secret";
const SEALED_REDIS_KEY: &str = "toolgate:sealed-link-secret";

/// A secret that the process makes for itself, and gives up for the one that is stored, if there is one.
#[derive(Default)]
pub struct LinkSecret {
    bytes: Mutex<Vec<u8>>,
    /// The keys under which the secret is kept in Redis, or `None` if it is not kept there.
    redis_keys: ArcSwap<Option<SealingKeys>>,
    is_unopenable: AtomicBool,
}

impl LinkSecret {
    pub(super) fn random() -> Self {
        Self { bytes: Mutex::new(text::hex(&random_bytes::<32>()).into_bytes()), ..Self::default() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.bytes.lock().clone()
    }

    /// Takes the secret that the records have. If they have none, they are given this one.
    pub(super) fn keep_in_records(&self, database: &Database, keys: &SealingKeys) -> sql::Result<()> {
        let mut stored = database.read(|connection| secrets::get(connection, keys, NAME))?;
        if matches!(stored, Stored::Nothing) {
            stored = database.write(|connection| {
                secrets::add(connection, keys, NAME, &self.bytes())?;
                secrets::get(connection, keys, NAME)
            })?;
        }
        match stored {
            Stored::Nothing => {}
            Stored::Secret(secret) => self.adopt(secret),
            Stored::Unopenable => self.report_unopenable(&format!("the row `{NAME}` of the table `secrets`")),
        }
        Ok(())
    }

    /// Says whether [`Self::keep_in_redis`] does anything, and with which keys. Without a key, the secret is not sealed.
    pub(super) fn set_redis_keys(&self, keys: Option<SealingKeys>) {
        self.redis_keys.store(Arc::new(keys));
    }

    /// Takes the secret that Redis has. If it has none, it is given this one, and the next call takes whichever won.
    pub(super) async fn keep_in_redis(&self, connection: &mut MultiplexedConnection) -> RedisResult<()> {
        let Some(keys) = &*self.redis_keys.load_full() else { return Ok(()) };
        let own_sealed = keys.seal(SEALED_REDIS_KEY, &self.bytes());
        let redis_key = if own_sealed.is_some() { SEALED_REDIS_KEY } else { REDIS_KEY };
        let Some(stored): Option<Vec<u8>> = Cmd::get(redis_key).query_async(connection).await? else {
            return Cmd::set_nx(redis_key, own_sealed.unwrap_or(self.bytes())).exec_async(connection).await;
        };
        if own_sealed.is_none() {
            self.adopt(stored);
            return Ok(());
        }
        let Some(opened) = keys.open(SEALED_REDIS_KEY, &stored) else {
            self.report_unopenable(&format!("the Redis key `{SEALED_REDIS_KEY}`"));
            return Ok(());
        };
        if opened.needs_resealing
            && let Some(resealed) = keys.seal(SEALED_REDIS_KEY, &opened.secret)
        {
            Cmd::set(SEALED_REDIS_KEY, resealed).exec_async(connection).await?;
        }
        self.adopt(opened.secret);
        Ok(())
    }

    fn adopt(&self, secret: Vec<u8>) {
        *self.bytes.lock() = secret;
        self.is_unopenable.store(false, Ordering::Relaxed);
    }

    fn report_unopenable(&self, place: &str) {
        if !self.is_unopenable.swap(true, Ordering::Relaxed) {
            tracing::error!(
                "no sealing key opens the secret of next links, so those of other processes may be refused; \
                 add the key that sealed it to `sealing_keys`, or delete {place}"
            );
        }
    }
}
