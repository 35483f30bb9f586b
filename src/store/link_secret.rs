//! The secret that next links are sealed with where config gives no `signing_key`.

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Cmd, RedisResult};

use crate::text;

const REDIS_KEY: &str = "toolgate:link-secret";

/// A secret that the process makes for itself, and gives up for that of the other replicas if it has any.
pub struct LinkSecret(Mutex<Vec<u8>>);

impl LinkSecret {
    pub(super) fn random() -> Self {
        let mut random = [0; 32];
        // aws-lc takes 20 ms to seed its own generator, which every start would pay.
        getrandom::fill(&mut random).expect("the system has a source of randomness");
        Self(Mutex::new(text::hex(&random).into_bytes()))
    }

    pub(super) fn none() -> Self {
        Self(Mutex::default())
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.lock().clone()
    }

    /// Takes the shared store's secret. If that has none, it is given this one, and the next call takes whichever won.
    pub(super) async fn share(&self, connection: &mut MultiplexedConnection) -> RedisResult<()> {
        let shared: Option<Vec<u8>> = Cmd::get(REDIS_KEY).query_async(connection).await?;
        match shared {
            Some(shared) => *self.0.lock() = shared,
            None => Cmd::set_nx(REDIS_KEY, self.bytes()).exec_async(connection).await?,
        }
        Ok(())
    }
}
