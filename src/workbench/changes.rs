//! Sleeping until a pane changes, on the feed that all waits share.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use crate::gate::Gate;
use crate::terminal::Watch;

/// How often the feed is tried again while it cannot be joined, as for a pane that is hidden for now.
const REJOIN_INTERVAL: Duration = Duration::from_millis(500);

pub struct Changes {
    gate: Arc<Gate>,
    pane: String,
    watch: Option<Box<dyn Watch>>,
}

impl Changes {
    /// Every change after this call is reported, so look at the pane afterwards.
    pub async fn of(gate: &Arc<Gate>, pane: String) -> Self {
        let mut changes = Self { gate: gate.clone(), pane, watch: None };
        changes.join().await;
        changes
    }

    /// Returns when the pane may have changed, and at `due` at the latest.
    pub async fn next(&mut self, due: Instant) {
        let Some(watch) = &mut self.watch else {
            sleep_until(due.min(Instant::now() + REJOIN_INTERVAL)).await;
            return self.join().await;
        };
        if timeout_at(due, watch.changed()).await.is_ok_and(|change| change.broken) {
            self.watch = None;
        }
    }

    async fn join(&mut self) {
        self.watch = async { self.gate.resolve(Some(&self.pane)).await?.watch().await }.await.ok();
    }
}
