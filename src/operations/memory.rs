//! What the latest cursors of waits and of `get_activity` stand for. No cursor has room for that itself.

use std::sync::Arc;

use crate::cache::Cache;

const REMEMBERED_CURSORS: usize = 64;

pub struct Memory<T>(Cache<String, Arc<T>, REMEMBERED_CURSORS>);

impl<T> Default for Memory<T> {
    fn default() -> Self {
        Self(Cache::default())
    }
}

impl<T> Memory<T> {
    /// Gives a new cursor that stands for `meaning`.
    pub fn issue(&self, meaning: T) -> String {
        let cursor = format!("a{:016x}", fastrand::u64(..));
        self.keep(&cursor, meaning);
        cursor
    }

    /// Lets a cursor that exists stand for `meaning`.
    pub fn keep(&self, cursor: &str, meaning: T) {
        self.0.put(cursor.into(), meaning.into());
    }

    pub fn redeem(&self, cursor: &str) -> Option<Arc<T>> {
        self.0.get(cursor)
    }
}

/// Whether a cursor has the form that `Memory::issue` gives.
pub fn is_for_many_panes(cursor: &str) -> bool {
    cursor.strip_prefix('a').is_some_and(|number| number.len() == 16 && u64::from_str_radix(number, 16).is_ok())
}
