//! Counts the bytes that each caller's requests hold, and refuses what goes beyond a fair share.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use crate::text;

/// Anything up to this size is not counted. What a call or a connection is charged for being there covers it.
pub const MAX_UNCOUNTED_BYTES: usize = 16 << 10;
/// When a pool is nearly full, a caller may still hold one part in this many of what is free.
const PARTS_OF_THE_REST: usize = 64;
/// However little that part is, a caller may hold this much while the pool has it. It is enough for one small call.
const MIN_SHARE_BYTES: usize = 64 << 10;

/// The bytes that a group of callers holds.
#[derive(Default)]
pub struct MemoryPool(Mutex<Ledger>);

#[derive(Default)]
struct Ledger {
    total: usize,
    by_caller: HashMap<u64, usize>,
}

/// Bytes that count as held by one caller until this is dropped.
#[derive(Default)]
pub struct Reservation {
    /// This is `None` while nothing is counted.
    pool: Option<Arc<MemoryPool>>,
    caller_hash: u64,
    bytes: usize,
}

/// Why memory was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoRoom {
    #[error("it needs more memory than the gateway has free for you now")]
    Now,
    #[error("it needs more memory than the limit of {}", text::byte_size(*max_bytes))]
    Ever { max_bytes: usize },
}

/// A buffer that stays reserved until its last reader has dropped it.
struct ReservedBuffer {
    buffer: Bytes,
    _reservation: Reservation,
}

impl Reservation {
    /// Grows to `bytes` in all, out of a pool of `pool_bytes`. A refusal changes nothing.
    pub(super) fn grow(
        &mut self,
        bytes: usize,
        pool: &Arc<MemoryPool>,
        pool_bytes: usize,
        caller_hash: u64,
    ) -> Result<(), NoRoom> {
        if bytes <= self.bytes.max(MAX_UNCOUNTED_BYTES) {
            return Ok(());
        }
        if bytes > share_of(pool_bytes) {
            return Err(NoRoom::Ever { max_bytes: share_of(pool_bytes) });
        }
        let growth = bytes - self.bytes;
        let mut ledger = pool.0.lock();
        let own = ledger.by_caller.get(&caller_hash).copied().unwrap_or_default() + growth;
        let total = ledger.total + growth;
        if !is_fair(own, total, pool_bytes) {
            return Err(NoRoom::Now);
        }
        ledger.by_caller.insert(caller_hash, own);
        ledger.total = total;
        self.pool = Some(pool.clone());
        self.caller_hash = caller_hash;
        self.bytes = bytes;
        Ok(())
    }

    /// Returns `buffer`, which keeps this reservation for as long as any part of it lives.
    pub fn attach(self, buffer: impl Into<Bytes>) -> Bytes {
        if self.pool.is_none() {
            return buffer.into();
        }
        Bytes::from_owner(ReservedBuffer { buffer: buffer.into(), _reservation: self })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let Some(pool) = &self.pool else { return };
        let mut ledger = pool.0.lock();
        ledger.total -= self.bytes;
        if let Entry::Occupied(mut own) = ledger.by_caller.entry(self.caller_hash) {
            *own.get_mut() -= self.bytes;
            if *own.get() == 0 {
                own.remove();
            }
        }
    }
}

impl AsRef<[u8]> for ReservedBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.buffer
    }
}

/// Returns the most that one caller may hold of a pool.
pub(super) fn share_of(pool_bytes: usize) -> usize {
    pool_bytes / 2
}

/// Returns whether a caller may hold `own` bytes, if all callers together then hold `total`.
///
/// The last eighth of a pool is kept for callers who hold little, so their calls go on beside many who want much.
fn is_fair(own: usize, total: usize, pool_bytes: usize) -> bool {
    let free = pool_bytes.saturating_sub(total);
    if free >= pool_bytes / 8 {
        return own <= share_of(pool_bytes);
    }
    total <= pool_bytes && own <= MIN_SHARE_BYTES.max(free / PARTS_OF_THE_REST)
}

#[cfg(test)]
mod tests {
    use super::*;

    const POOL_BYTES: usize = 112 << 20;
    const SMALL_CALL_BYTES: usize = 32 << 10;

    fn reserve(pool: &Arc<MemoryPool>, caller: u64, bytes: usize) -> Result<Reservation, NoRoom> {
        let mut reservation = Reservation::default();
        reservation.grow(bytes, pool, POOL_BYTES, caller)?;
        Ok(reservation)
    }

    #[test]
    fn a_hundred_callers_who_take_all_they_can_leave_room_for_a_small_call() {
        let pool = Arc::default();
        let mut held = Vec::new();
        for caller in 0..100 {
            for bytes in [16 << 20, 1 << 20, 64 << 10, MAX_UNCOUNTED_BYTES + 1] {
                while let Ok(reservation) = reserve(&pool, caller, bytes) {
                    held.push(reservation);
                }
            }
        }
        assert_eq!(reserve(&pool, 100, 1 << 20).err(), Some(NoRoom::Now));
        assert!(reserve(&pool, 100, SMALL_CALL_BYTES).is_ok());
    }

    #[test]
    fn two_callers_who_fill_the_small_pool_of_strangers_leave_room_for_a_small_call() {
        let pool = Arc::default();
        let [mut first, mut second, mut small] = [(); 3].map(|()| Reservation::default());
        first.grow(7 << 20, &pool, 16 << 20, 1).unwrap();
        second.grow(7 << 20, &pool, 16 << 20, 2).unwrap();
        assert_eq!(small.grow(SMALL_CALL_BYTES + 1000, &pool, 16 << 20, 3), Ok(()));
    }

    #[test]
    fn no_order_of_reservations_passes_a_limit_or_leaves_anything_behind() {
        let mut random = fastrand::Rng::with_seed(15);
        let pool: Arc<MemoryPool> = Arc::default();
        let mut held: Vec<(u64, Reservation)> = Vec::new();
        for _ in 0..20_000 {
            if held.is_empty() || random.bool() {
                held.push((random.u64(..8), Reservation::default()));
            }
            let chosen = random.usize(..held.len());
            if random.u8(..3) == 0 {
                held.swap_remove(chosen);
            } else {
                let (caller, reservation) = &mut held[chosen];
                let max_bytes = 1 << random.u32(10..28);
                _ = reservation.grow(random.usize(..max_bytes), &pool, POOL_BYTES, *caller);
            }
            let ledger = pool.0.lock();
            assert!(ledger.total <= POOL_BYTES);
            assert_eq!(ledger.by_caller.values().sum::<usize>(), ledger.total);
            assert!(ledger.by_caller.values().all(|own| *own <= POOL_BYTES / 2));
        }
        held.clear();
        let ledger = pool.0.lock();
        assert_eq!((ledger.total, ledger.by_caller.len()), (0, 0));
    }

    #[test]
    fn a_buffer_stays_reserved_while_a_part_of_it_lives() {
        let pool = Arc::default();
        let part = reserve(&pool, 1, POOL_BYTES / 2).unwrap().attach("some text").slice(..4);
        assert_eq!(reserve(&pool, 1, SMALL_CALL_BYTES).err(), Some(NoRoom::Now));
        drop(part);
        assert!(reserve(&pool, 1, SMALL_CALL_BYTES).is_ok());
    }
}
