//! The store for whatever may be forgotten.

use std::borrow::Borrow;
use std::hash::Hash;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use lru::LruCache;

use crate::sync::locked;

/// Holds at most `CAPACITY` values, and drops the one that was used least recently. By default it has room for a value
/// for each pane.
pub struct Cache<K, V, const CAPACITY: usize = 4096>(Mutex<LruCache<K, V>>);

impl<K: Hash + Eq, V, const CAPACITY: usize> Default for Cache<K, V, CAPACITY> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(const { NonZeroUsize::new(CAPACITY).unwrap() })))
    }
}

impl<K: Hash + Eq, V, const CAPACITY: usize> Cache<K, V, CAPACITY> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        V: Clone,
    {
        locked(&self.0).get(key).cloned()
    }

    pub fn put(&self, key: K, value: V) {
        locked(&self.0).put(key, value);
    }

    pub fn take(&self, key: &K) -> Option<V> {
        locked(&self.0).pop(key)
    }
}
