//! State that outlasts a reload: pools, token caches, signing keys and breakers.
//!
//! A load asks for such a thing by the settings that shaped it. While an earlier snapshot still
//! holds one made from the same settings, it gets that one.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub struct WeakCache<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for WeakCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> WeakCache<K, V> {
    pub fn get_or_try<E>(&self, key: K, make: impl FnOnce(&K) -> Result<V, E>) -> Result<Arc<V>, E> {
        let mut weak_cache = self.0.lock();
        if let Some(kept) = weak_cache.get(&key).and_then(Weak::upgrade) {
            return Ok(kept);
        }
        if weak_cache.len() == weak_cache.capacity() {
            weak_cache.retain(|_, kept| kept.strong_count() > 0);
        }
        let made = Arc::new(make(&key)?);
        weak_cache.insert(key, Arc::downgrade(&made));
        Ok(made)
    }

    pub fn get_or(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let Ok(kept) = self.get_or_try(key, |_| Ok::<_, std::convert::Infallible>(make()));
        kept
    }
}
