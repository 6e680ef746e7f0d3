//! What earlier requests have taught us about each session, which makes later ones cheaper.

use std::collections::HashMap;
use std::sync::Mutex;

use super::wire::SessionId;
use crate::locked;

/// Past this many sessions everything is forgotten, so that closed ones do not pile up.
const MAX_SESSIONS: usize = 2000;

/// One value for each session. A session that is not known has the default one.
#[derive(Default)]
pub struct Memory<T>(Mutex<HashMap<String, T>>);

impl<T: Clone + Default> Memory<T> {
    pub fn recall(&self, session: SessionId) -> T {
        locked(&self.0).get(session.as_str()).cloned().unwrap_or_default()
    }

    pub fn remember(&self, session: SessionId, value: T) {
        let mut values = locked(&self.0);
        if values.len() > MAX_SESSIONS {
            values.clear();
        }
        values.insert(session.as_str().into(), value);
    }
}
