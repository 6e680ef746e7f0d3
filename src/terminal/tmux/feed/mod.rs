//! One server's change feed, which all watches share.
//!
//! Only an attached client is told of output, and attaching disturbs the person, so the feed polls. It works in
//! rounds, and starts one client for each. A round probes everything that is watched once. If some panes have been
//! busy, the same client then pauses and probes those again several times, which costs far less than a client each.

mod probe;
mod tracker;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};

use self::probe::{Findings, Probe, Target};
use self::tracker::Tracker;
use super::command::PaneNumber;
use super::transport::{Route, Transport};
use crate::error::Error;
use crate::sync::locked;
use crate::terminal::{Change, Watch};

/// How often a server is probed.
#[derive(Clone, Copy)]
struct Pace {
    /// Between probes of a pane that scrolls so fast that its history could overflow.
    flooding: Duration,
    /// Between probes of a pane that changed a moment ago.
    busy: Duration,
    /// Between probes of a silent pane, and so the length of a round.
    silent: Duration,
    /// The most that a slow or failing server is left alone.
    longest: Duration,
}

const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

const LOCAL: Pace = Pace { flooding: ms(10), busy: ms(38), silent: ms(280), longest: ms(1000) };
const REMOTE: Pace = Pace { flooding: ms(50), busy: ms(100), silent: ms(500), longest: ms(8000) };
/// Each further busy pane lengthens the step by this much, which bounds the reads that the feed sets off.
const STEP_PER_PANE: Duration = ms(6);

pub struct Feed(Arc<Shared>);

struct Shared {
    transport: Transport,
    pace: Pace,
    state: Mutex<State>,
    /// Cuts a rest short when something new is watched.
    joined: Notify,
}

#[derive(Default)]
struct State {
    is_running: bool,
    panes: HashMap<PaneNumber, WatchedPane>,
    layout: Option<WatchedLayout>,
    /// How many panes the server had when they were last listed.
    pane_count: usize,
}

struct WatchedPane {
    changes: watch::Sender<()>,
    tracker: Tracker,
}

#[derive(Default)]
struct WatchedLayout {
    changes: watch::Sender<()>,
    fingerprint: Option<u64>,
}

impl Feed {
    pub fn new(transport: Transport) -> Self {
        let pace = if matches!(transport.route(), Route::Local { .. }) { LOCAL } else { REMOTE };
        Self(Arc::new(Shared { transport, pace, state: Mutex::default(), joined: Notify::new() }))
    }

    /// Watches a pane, or with `None` the layout. It asks tmux nothing: what has no earlier probe to be compared with
    /// counts as changed at its first.
    pub fn join(&self, pane: Option<PaneNumber>) -> Box<dyn Watch> {
        let mut state = locked(&self.0.state);
        let changes = match pane {
            Some(pane) => {
                let new = || WatchedPane { changes: watch::Sender::default(), tracker: Tracker::new(Instant::now()) };
                &state.panes.entry(pane).or_insert_with(new).changes
            }
            None => &state.layout.get_or_insert_default().changes,
        };
        let (is_first, receiver) = (changes.is_closed(), changes.subscribe());
        if !std::mem::replace(&mut state.is_running, true) {
            tokio::spawn(self.0.clone().run());
        } else if is_first {
            self.0.joined.notify_one();
        }
        Box::new(Changes(receiver))
    }
}

impl Shared {
    /// Runs rounds until nothing is watched.
    async fn run(self: Arc<Self>) {
        let (pace, mut failures) = (self.pace, 0);
        // A watch that is dropped at once then costs nothing, and those that join together share the first round.
        sleep(pace.busy).await;
        while let Some(probes) = self.plan() {
            let (started, mut latency) = (Instant::now(), None);
            let batches = Vec::from_iter(probes.iter().map(Probe::batch));
            let round = self.transport.stream(&batches, |index, reply| {
                latency.get_or_insert_with(|| started.elapsed());
                let mut state = locked(&self.state);
                match probes[index].read(&reply) {
                    Some(findings) => state.take(findings),
                    None => state.wake_all(),
                }
            });
            let outcome = round.await;
            failures = if outcome.is_ok() { 0 } else { (failures + 1).min(8) };
            match outcome {
                Ok(()) => {}
                Err(Error::NotRunning(_)) => locked(&self.state).take(probes[0].without_server()),
                // Anything may have changed, and a watcher that reads gets the error for itself.
                Err(_) => locked(&self.state).wake_all(),
            }
            let step = locked(&self.state).step(pace).filter(|_| failures == 0);
            let slowed = (pace.silent * (1 << failures)).max(latency.unwrap_or_default() * 3).min(pace.longest);
            sleep(step.unwrap_or(pace.busy)).await;
            if step.is_none() {
                let _ = timeout(slowed - pace.busy, self.joined.notified()).await;
            }
        }
    }

    /// The probes of the next round. `None` stops the feed, as nothing is watched any more.
    fn plan(&self) -> Option<Vec<Probe>> {
        let (mut state, now) = (locked(&self.state), Instant::now());
        state.panes.retain(|_, pane| !pane.changes.is_closed());
        state.layout.take_if(|layout| layout.changes.is_closed());
        state.is_running = !state.panes.is_empty() || state.layout.is_some();
        let probe = |pause: Duration| {
            let is_first = pause.is_zero();
            let panes = state.panes.iter().filter(|(_, watched)| is_first || watched.tracker.is_busy(now));
            let targets = panes.map(|(&pane, watched)| Target { pane, with_screen: watched.tracker.needs_screen(now) });
            Probe::new(pause, targets.collect(), is_first && state.layout.is_some(), state.pane_count)
        };
        let repeats = |step: Duration| {
            std::iter::repeat_n(step, (self.pace.silent.div_duration_f32(step) as usize).saturating_sub(1))
        };
        let pauses = std::iter::once(Duration::ZERO).chain(state.step(self.pace).into_iter().flat_map(repeats));
        state.is_running.then(|| pauses.map(probe).collect())
    }
}

impl State {
    /// The time between probes of the busy panes, if there are any.
    fn step(&self, pace: Pace) -> Option<Duration> {
        let now = Instant::now();
        let trackers = || self.panes.values().map(|pane| &pane.tracker);
        let others = trackers().filter(|tracker| tracker.is_busy(now)).count().checked_sub(1)? as u32;
        Some(if trackers().any(|tracker| tracker.is_flooding(now)) {
            (pace.flooding + STEP_PER_PANE / 3 * others).min(pace.silent)
        } else {
            (pace.busy + STEP_PER_PANE * others).min(pace.silent)
        })
    }

    /// Compares what a probe found with what the last one did, and wakes the watchers of all that differs.
    fn take(&mut self, findings: Findings) {
        let now = Instant::now();
        self.pane_count = findings.pane_count.unwrap_or(self.pane_count);
        for (pane, sample) in findings.panes {
            if let Some(watched) = self.panes.get_mut(&pane)
                && watched.tracker.has_changed(sample, now)
            {
                watched.changes.send_replace(());
            }
        }
        if let Some((layout, fingerprint)) = self.layout.as_mut().zip(findings.layout)
            && layout.fingerprint.replace(fingerprint) != Some(fingerprint)
        {
            layout.changes.send_replace(());
        }
    }

    fn wake_all(&self) {
        let layout = self.layout.iter().map(|layout| &layout.changes);
        self.panes.values().map(|pane| &pane.changes).chain(layout).for_each(|changes| changes.send_replace(()));
    }
}

struct Changes(watch::Receiver<()>);

#[async_trait]
impl Watch for Changes {
    async fn changed(&mut self) -> Change {
        self.0.changed().await.map_or(Change::Disconnected, |()| Change::Seen)
    }
}
