//! Subscriptions. iTerm2 keeps one for each connection, session and topic, so watchers share them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tokio::sync::Notify;

use super::connection::Connection;
use super::wire::pb::Topic;
use super::wire::{self, SessionId, pb};
use crate::backend::{Change, Watch};
use crate::error::Result;
use crate::locked;

#[derive(Default)]
pub struct Watchers {
    next_key: AtomicU64,
    watching: Mutex<HashMap<u64, Arc<Watcher>>>,
}

#[derive(Default)]
struct Watcher {
    session: Option<String>,
    change: Mutex<Change>,
    wake: Notify,
}

impl Watcher {
    fn topics(&self) -> [(Topic, Option<&str>); 3] {
        match self.session.as_deref() {
            id @ Some(_) => [(Topic::ScreenUpdate, id), (Topic::Prompt, id), (Topic::TerminateSession, None)],
            None => [(Topic::LayoutChange, None), (Topic::FocusChange, None), (Topic::TerminateSession, None)],
        }
    }
}

impl Watchers {
    pub fn notify(&self, notice: &pb::Notification) {
        let session = (notice.screen_update.as_ref().or(notice.terminate_session.as_ref()).map(|n| n.session()))
            .or(notice.prompt.as_ref().map(|prompt| prompt.session()));
        let ended = notice.prompt.as_ref().and_then(|prompt| prompt.command_end.as_ref());
        for watcher in locked(&self.watching).values().filter(|watcher| watcher.session.as_deref() == session) {
            if let Some(ended) = ended {
                locked(&watcher.change).exit_status.get_or_insert(ended.status());
            }
            watcher.wake.notify_one();
        }
    }

    pub fn disconnect(&self) {
        for watcher in locked(&self.watching).values() {
            locked(&watcher.change).broken = true;
            watcher.wake.notify_one();
        }
    }
}

struct Subscription {
    connection: Arc<Connection>,
    key: u64,
    watcher: Arc<Watcher>,
}

pub async fn subscribe(connection: Arc<Connection>, session: Option<SessionId<'_>>) -> Result<Box<dyn Watch>> {
    const ALREADY_SUBSCRIBED: i32 = 4;
    let watcher = Arc::new(Watcher { session: session.map(|id| id.as_str().into()), ..Watcher::default() });
    let key = connection.watchers().next_key.fetch_add(1, Ordering::Relaxed);
    locked(&connection.watchers().watching).insert(key, watcher.clone());
    // Made before the first await, so that a cancelled call unsubscribes too.
    let subscription = Subscription { connection: connection.clone(), key, watcher: watcher.clone() };
    let send = |(topic, id): (Topic, Option<&str>)| connection.send(&wire::subscription(topic, id.and(session), true));
    for pending in watcher.topics().map(send) {
        let status = pending.answer::<pb::StatusReply>().await?.status.filter(|status| *status != ALREADY_SUBSCRIBED);
        session.map_or(Ok(()), |session| session.check(status))?;
    }
    Ok(Box::new(subscription))
}

#[async_trait]
impl Watch for Subscription {
    async fn changed(&mut self) -> Change {
        self.watcher.wake.notified().await;
        std::mem::take(&mut *locked(&self.watcher.change))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut watching = locked(&self.connection.watchers().watching);
        watching.remove(&self.key);
        for (topic, id) in self.watcher.topics() {
            if !watching.values().any(|other| other.topics().contains(&(topic, id))) {
                self.connection.send(&wire::subscription(topic, id.and_then(|id| SessionId::new(id).ok()), false));
            }
        }
    }
}
