//! Keeps the state that outlasts a reload: pools, token caches, signing keys and breakers.
//!
//! A load asks for such a thing by the settings that shaped it. While an earlier snapshot still
//! holds one made from the same settings, the load gets that one.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// A map that finds a value for as long as someone else holds it, and does not keep it alive.
pub struct WeakCache<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for WeakCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> WeakCache<K, V> {
    /// Returns the value for `key` if it is still in use, and otherwise makes one. A failure is not cached.
    pub fn get_or_try<E>(&self, key: K, make: impl FnOnce(&K) -> Result<V, E>) -> Result<Arc<V>, E> {
        let mut values = self.0.lock();
        if let Some(value) = values.get(&key).and_then(Weak::upgrade) {
            return Ok(value);
        }
        // The keys of dropped values are removed only when the map would otherwise have to grow.
        if values.len() == values.capacity() {
            values.retain(|_, value| value.strong_count() > 0);
        }
        let value = Arc::new(make(&key)?);
        values.insert(key, Arc::downgrade(&value));
        Ok(value)
    }

    /// Returns the value for `key` if it is still in use, and otherwise makes one.
    pub fn get_or(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let Ok(value) = self.get_or_try(key, |_| Ok::<_, std::convert::Infallible>(make()));
        value
    }
}
