//! The open connections by their owners, and the choice of which to close when room runs short.
//!
//! Strangers make way for newcomers, oldest first, so a flood of them keeps nobody out. Known callers make way only
//! for each other: first idle connections, and then those of whoever holds the most. A request comes here only if
//! its connection changes hands or outgrows the memory that it is charged for.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::activity::Activity;
use super::capacity::{Capacity, Usage};
use super::overload::Overload;
use super::slot::{Owner, Slot};

/// A new connection gets this long to show a credential before a newer one may take its place.
const NEWCOMER_GRACE: Duration = Duration::from_millis(100);
/// A stranger that takes more memory than this goes ahead of older ones, when it is memory that is short.
const LARGE_STRANGER_BYTES: usize = 64 << 10;
/// An evicted connection keeps its descriptor until its task has run. None is accepted while this many do.
const MAX_CLOSING: usize = 16;

/// The open connections of both listeners.
#[derive(Default)]
pub struct ConnectionTable(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// The room, as it was when the latest connection came.
    capacity: Capacity,
    holdings: HashMap<Owner, Holding>,
    /// The sum of all holdings.
    total: Usage,
    /// The number of connections that were evicted and have not closed yet.
    closing: usize,
    next_id: u64,
}

/// The connections of one owner.
#[derive(Default)]
struct Holding {
    usage: Usage,
    /// The key is the slot's id, so the oldest comes first.
    slots: BTreeMap<u64, Arc<Slot>>,
}

impl ConnectionTable {
    /// Enters a new connection as a stranger's. Returns `None` if it must wait a moment for room.
    pub fn admit(&self, capacity: Capacity, bytes: usize) -> Option<Arc<Slot>> {
        let mut table = self.0.lock();
        table.capacity = capacity;
        if table.closing >= MAX_CLOSING {
            return None;
        }
        let needed = Usage::of_one_connection(bytes);
        while !(table.usage_of(Owner::Strangers) + needed).fits(table.limit_of(Owner::Strangers)) {
            let victim = table.stranger_to_evict(needed)?;
            table.evict(&victim);
        }
        let slot = Arc::new(Slot::new(table.next_id, bytes));
        table.next_id += 1;
        table.insert(&slot, Owner::Strangers);
        Some(slot)
    }

    /// Makes a connection count against `owner`. If that is refused, it stays with its present owner.
    pub fn transfer(&self, slot: &Arc<Slot>, owner: Owner) -> Result<(), Overload> {
        let mut table = self.0.lock();
        let Some(previous) = table.remove(slot) else { return Err(Overload::Connections) };
        let room = table.make_room_for(owner, Usage::of_one_connection(slot.bytes()));
        table.insert(slot, if room.is_ok() { owner } else { previous });
        table.shrink_strangers();
        room
    }

    /// Changes the memory that a connection is charged for, and closes connections if that passes a limit.
    pub fn resize(&self, slot: &Arc<Slot>, bytes: usize) {
        let mut table = self.0.lock();
        let Some(owner) = table.set_bytes(slot, bytes) else { return };
        if owner != Owner::Strangers {
            table.shrink_known_callers(owner);
        }
        table.shrink_strangers();
    }

    /// Forgets a connection that has closed.
    pub fn release(&self, slot: &Slot) {
        let mut table = self.0.lock();
        if table.remove(slot).is_none() {
            table.closing -= 1;
        }
    }

    /// Frees a descriptor by evicting a stranger. Returns whether one is about to be free.
    pub fn free_descriptor(&self) -> bool {
        let mut table = self.0.lock();
        if let Some(oldest) = table.oldest_stranger_past_grace() {
            table.evict(&oldest);
        }
        table.closing > 0
    }

    /// Returns whether there are so many strangers that one which has had its answer should go.
    pub fn has_many_strangers(&self, has_public_tools: bool) -> bool {
        let table = self.0.lock();
        table.usage_of(Owner::Strangers).connections > table.capacity.strangers_kept_alive(has_public_tools)
    }

    pub fn capacity(&self) -> Capacity {
        self.0.lock().capacity
    }
}

/// The choice of connections to close.
impl Table {
    /// Returns the stranger that must make way for `needed`, if any may be evicted yet.
    fn stranger_to_evict(&self, needed: Usage) -> Option<Arc<Slot>> {
        // Otherwise a few connections that grow quickly could push all other newcomers out.
        if self.usage_of(Owner::Strangers).bytes + needed.bytes > self.limit_of(Owner::Strangers).bytes
            && let Some(largest) = self.largest_slot_of(Owner::Strangers)
            && largest.bytes() > LARGE_STRANGER_BYTES
        {
            return Some(largest);
        }
        self.oldest_stranger_past_grace()
    }

    /// Returns the oldest stranger, unless that is so new that its credential may still be on the way.
    fn oldest_stranger_past_grace(&self) -> Option<Arc<Slot>> {
        let oldest = self.slots_of(Owner::Strangers).next()?;
        if oldest.activity.has_had_its_answers() || oldest.accepted_at.elapsed() >= NEWCOMER_GRACE {
            return Some(oldest.clone());
        }
        None
    }

    /// Evicts strangers until they fit their room. This cannot wait, so if all are new, the largest goes.
    fn shrink_strangers(&mut self) {
        while !self.usage_of(Owner::Strangers).fits(self.limit_of(Owner::Strangers)) {
            let victim = self.stranger_to_evict(Usage::default()).or_else(|| self.largest_slot_of(Owner::Strangers));
            let Some(victim) = victim else { return };
            self.evict(&victim);
        }
    }

    /// Evicts connections until `owner` has room for `needed`.
    fn make_room_for(&mut self, owner: Owner, needed: Usage) -> Result<(), Overload> {
        if owner == Owner::Strangers {
            return Ok(());
        }
        while !(self.usage_of(owner) + needed).fits(self.limit_of(owner)) {
            let Some(idle) = self.oldest_idle_slot_of(owner) else {
                return Err(if owner == Owner::Anyone { Overload::Connections } else { Overload::CallerConnections });
            };
            self.evict(&idle);
        }
        while !(self.usage_of_known_callers() + needed).fits(self.capacity.for_known_callers()) {
            let victim =
                self.idle_slot_to_evict_for(owner, needed).or_else(|| self.slot_of_larger_owner(owner, needed));
            let Some(victim) = victim else { return Err(Overload::Connections) };
            self.evict(&victim);
        }
        Ok(())
    }

    /// Evicts connections if one of `owner` has grown so much that the owner, or all known callers, hold too much.
    fn shrink_known_callers(&mut self, owner: Owner) {
        let growth = self.capacity.bytes_for_growth();
        while self.usage_of(owner).bytes > self.limit_of(owner).bytes + growth {
            let victim = self.oldest_idle_slot_of(owner).or_else(|| self.largest_slot_of(owner));
            let Some(victim) = victim else { return };
            self.evict(&victim);
        }
        while self.usage_of_known_callers().bytes > self.capacity.for_known_callers().bytes + growth {
            let idle = self.idle_slot_to_evict_for(owner, Usage::default());
            let victim = idle.or_else(|| self.largest_slot_of(self.largest_known_owner()?));
            let Some(victim) = victim else { return };
            self.evict(&victim);
        }
    }

    /// Returns the oldest connection of whoever holds the most, if they would still hold more than `owner`.
    fn slot_of_larger_owner(&self, owner: Owner, needed: Usage) -> Option<Arc<Slot>> {
        let largest = self.largest_known_owner()?;
        let oldest = self.slots_of(largest).next()?;
        if self.usage_of(largest).bytes - oldest.bytes() > self.usage_of(owner).bytes + needed.bytes {
            return Some(oldest.clone());
        }
        None
    }

    /// Returns an idle connection that may be closed for the sake of `owner`, and one of its own only as the last.
    ///
    /// A call fails if it meets the close of its connection, so a caller who holds fewer loses only a dormant one.
    fn idle_slot_to_evict_for(&self, owner: Owner, needed: Usage) -> Option<Arc<Slot>> {
        let held = self.usage_of(owner).connections + needed.connections;
        for (_, holding) in self.known_holdings().filter(|(other, _)| **other != owner) {
            let may_go = if holding.usage.connections < held { Activity::is_dormant } else { Activity::is_idle };
            if let Some(slot) = holding.slots.values().find(|slot| may_go(&slot.activity)) {
                return Some(slot.clone());
            }
        }
        self.oldest_idle_slot_of(owner)
    }

    fn oldest_idle_slot_of(&self, owner: Owner) -> Option<Arc<Slot>> {
        self.slots_of(owner).find(|slot| slot.activity.is_idle()).cloned()
    }

    fn largest_slot_of(&self, owner: Owner) -> Option<Arc<Slot>> {
        self.slots_of(owner).max_by_key(|slot| slot.bytes()).cloned()
    }

    fn largest_known_owner(&self) -> Option<Owner> {
        let (owner, _) = self.known_holdings().max_by_key(|(_, holding)| holding.usage.bytes)?;
        Some(*owner)
    }

    fn limit_of(&self, owner: Owner) -> Usage {
        match owner {
            Owner::Strangers => self.capacity.for_strangers(self.usage_of_known_callers()),
            Owner::Anyone => self.capacity.for_known_callers(),
            Owner::Caller(_) => self.capacity.for_one_caller(),
        }
    }
}

/// The bookkeeping.
impl Table {
    fn insert(&mut self, slot: &Arc<Slot>, owner: Owner) {
        slot.account.lock().owner = Some(owner);
        let usage = Usage::of_one_connection(slot.bytes());
        let holding = self.holdings.entry(owner).or_default();
        holding.slots.insert(slot.id, slot.clone());
        holding.usage = holding.usage + usage;
        self.total = self.total + usage;
    }

    /// Takes a connection out. Returns its owner, or `None` if it had been evicted.
    fn remove(&mut self, slot: &Slot) -> Option<Owner> {
        let owner = slot.account.lock().owner.take()?;
        let usage = Usage::of_one_connection(slot.bytes());
        let holding = self.holdings.get_mut(&owner)?;
        holding.slots.remove(&slot.id);
        holding.usage = holding.usage - usage;
        self.total = self.total - usage;
        if holding.slots.is_empty() {
            self.holdings.remove(&owner);
        }
        Some(owner)
    }

    /// Changes a connection's charge. Returns its owner, or `None` if it is no longer in the table.
    fn set_bytes(&mut self, slot: &Slot, bytes: usize) -> Option<Owner> {
        let mut account = slot.account.lock();
        let holding = self.holdings.get_mut(&account.owner?)?;
        holding.usage.bytes = holding.usage.bytes - account.bytes + bytes;
        self.total.bytes = self.total.bytes - account.bytes + bytes;
        account.bytes = bytes;
        account.owner
    }

    fn evict(&mut self, slot: &Slot) {
        self.remove(slot);
        self.closing += 1;
        slot.evicted.notify_one();
    }

    fn usage_of(&self, owner: Owner) -> Usage {
        self.holdings.get(&owner).map(|holding| holding.usage).unwrap_or_default()
    }

    fn usage_of_known_callers(&self) -> Usage {
        self.total - self.usage_of(Owner::Strangers)
    }

    /// Returns an owner's connections, oldest first.
    fn slots_of(&self, owner: Owner) -> impl Iterator<Item = &Arc<Slot>> {
        self.holdings.get(&owner).map(|holding| holding.slots.values()).unwrap_or_default()
    }

    fn known_holdings(&self) -> impl Iterator<Item = (&Owner, &Holding)> {
        self.holdings.iter().filter(|(owner, _)| **owner != Owner::Strangers)
    }
}
