//! What the latest cursors over many panes stand for. No cursor has room for that itself.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::locked;

const REMEMBERED_CURSORS: usize = 32;

#[derive(Default)]
pub struct Memory<T>(Mutex<VecDeque<(String, Arc<T>)>>);

impl<T> Memory<T> {
    /// Gives a new cursor that stands for `meaning`.
    pub fn issue(&self, meaning: T) -> String {
        let cursor = format!("a{:016x}", fastrand::u64(..));
        self.keep(&cursor, meaning);
        cursor
    }

    /// Lets a cursor that exists stand for `meaning`.
    pub fn keep(&self, cursor: &str, meaning: T) {
        let mut recent = locked(&self.0);
        recent.truncate(REMEMBERED_CURSORS - 1);
        recent.push_front((cursor.into(), meaning.into()));
    }

    pub fn redeem(&self, cursor: &str) -> Option<Arc<T>> {
        locked(&self.0).iter().find(|(known, _)| known == cursor).map(|(_, meaning)| meaning.clone())
    }
}

/// Whether a cursor has the form that `Memory::issue` gives.
pub fn is_for_many_panes(cursor: &str) -> bool {
    cursor.strip_prefix('a').is_some_and(|number| number.len() == 16 && u64::from_str_radix(number, 16).is_ok())
}
