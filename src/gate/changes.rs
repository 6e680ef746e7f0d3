//! The one way to sleep until a pane or the layout changes. It carries no text, so what it wakes still reads through a
//! `Handle`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::Gate;
use crate::terminal::{Change, Watch};

/// The pause before a feed is joined again. It doubles with each failure, up to the longest.
const FIRST_REJOIN_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_REJOIN_PAUSE: Duration = Duration::from_secs(5);

/// A stream of changes that rejoins a terminal's feed by itself, until it is dropped.
///
/// Every change after it was made is reported, so make it first and then read.
#[derive(Clone)]
pub struct Changes(watch::Receiver<()>);

/// One back end's feed, for a pane or with `None` for the layout.
struct Feed {
    gate: Arc<Gate>,
    backend: usize,
    pane: Option<String>,
}

impl Changes {
    /// The changes of the pane with this id.
    pub async fn of(gate: &Arc<Gate>, pane: String) -> Self {
        let feed = gate.claim(&pane).map(|(backend, id)| Feed { gate: gate.clone(), backend, pane: Some(id) });
        Self::from_feeds(feed).await
    }

    /// The changes of every terminal's layout.
    pub async fn of_layout(gate: &Arc<Gate>) -> Self {
        Self::from_feeds((0..gate.backends.len()).map(|backend| Feed { gate: gate.clone(), backend, pane: None })).await
    }

    #[cfg(test)]
    pub fn sent_by(sender: &watch::Sender<()>) -> Self {
        Self(sender.subscribe())
    }

    async fn from_feeds(feeds: impl IntoIterator<Item = Feed>) -> Self {
        let (feeds, (sender, receiver)) = (Vec::from_iter(feeds), watch::channel(()));
        let watches = join_all(feeds.iter().map(Feed::join)).await;
        for (feed, watch) in feeds.into_iter().zip(watches) {
            let sender = sender.clone();
            // As a task, a rejoin goes on however often the reader is cancelled.
            tokio::spawn(async move {
                tokio::select! {
                    () = sender.closed() => {}
                    () = feed.forward(watch, &sender) => {}
                }
            });
        }
        Self(receiver)
    }

    /// Returns when something may have changed. Safe to cancel.
    pub async fn changed(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }

    /// As `changed`, but returns at `due` at the latest.
    pub async fn next(&mut self, due: Instant) {
        let _ = timeout_at(due, self.changed()).await;
    }
}

impl Feed {
    async fn join(&self) -> Option<Box<dyn Watch>> {
        self.gate.backends[self.backend].watch(self.pane.as_deref()).await.ok()
    }

    /// Reports each change, the loss of the connection, and its return.
    async fn forward(&self, mut joined: Option<Box<dyn Watch>>, changes: &watch::Sender<()>) {
        let mut pause = FIRST_REJOIN_PAUSE;
        loop {
            if let Some(mut watch) = joined {
                while watch.changed().await == Change::Seen {
                    changes.send_replace(());
                }
                changes.send_replace(());
                pause = FIRST_REJOIN_PAUSE;
            }
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_REJOIN_PAUSE);
            joined = self.join().await;
            // A pane that cannot be joined may have closed, which its reader must find out.
            if joined.is_some() || self.pane.is_some() {
                changes.send_replace(());
            }
        }
    }
}
