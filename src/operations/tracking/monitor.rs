//! The one task that keeps panes' states current, for as long as anyone listens. Waits and `watch` read its updates.
//!
//! A pass reads only the panes that changed. Listing costs a terminal more, so titles and jobs are fetched again only
//! when they could matter: before a change of state is believed, and soon after any other change.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{OptionFuture, join_all};
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use super::state::{Assessment, is_gone};
use super::transition::{Acknowledged, Debouncer, StateKey, Transition};
use crate::error::{Error, Result};
use crate::gate::{Caller, Changes, Handle, Listed, RedactedTail};
use crate::model::{Depth, Pane, PaneKey};
use crate::operations::commands::rounds::Round;
use crate::operations::{CallOptions, Observer};
use crate::sync::locked;

/// The least time between two passes.
const PASS_INTERVAL: Duration = Duration::from_millis(200);
/// The least time between two reads of a pane that keeps printing and stays in its state, as under a spinner.
const BUSY_INTERVAL: Duration = Duration::from_millis(500);
/// The same for a server that has logged so many lines since it started, all of which each read takes.
const LONG_ROUND_INTERVAL: Duration = Duration::from_secs(2);
const LONG_ROUND_LINES: usize = 500;
/// After a pass, the terminals are left alone for this many times its length, up to `LISTING_INTERVAL`.
const REST_PER_PASS: u32 = 3;
/// How soon after a change the panes are listed again.
const LISTING_INTERVAL: Duration = Duration::from_secs(1);
/// The same with no change, since iTerm2 does not announce a new title, and a verdict can depend on a long silence.
const IDLE_LISTING_INTERVAL: Duration = Duration::from_secs(5);
/// For this long after a change a pane is judged again in each pass, since a verdict can depend on a pause.
const SETTLING_TIME: Duration = Duration::from_secs(3);
/// Up to this many panes are asked about by id, so that no other pane or terminal is involved.
const FEW_PANES: usize = 4;

/// The panes that a listener wants.
#[derive(Clone, Default)]
pub struct Interest {
    pub ids: HashSet<String>,
    /// Also every pane, present and future, that shows neither this process nor another pane.
    pub all: bool,
    /// Also `Update::listing`.
    pub listing: bool,
    /// Also every pane's ports. Otherwise they are read only where a state depends on them.
    pub ports: bool,
}

/// What the monitor knows after a pass. It holds the panes of all listeners.
#[derive(Default)]
pub struct Update {
    /// In display order.
    pub panes: Vec<Arc<Tracked>>,
    /// The facts of every pane in scope, if a listener wants them.
    pub listing: Arc<Vec<Pane>>,
    /// The terminals that did not answer, whose panes are left out.
    pub warnings: Vec<String>,
    /// No terminal answered.
    pub has_failed: bool,
    /// Indices of `panes`, by id and by a `tmux -CC` twin's id.
    by_id: HashMap<String, usize>,
    /// The last `Demand::requests` that this pass has served.
    served: u64,
}

/// One pane, as the monitor last saw it.
#[derive(Clone)]
pub struct Tracked {
    pub pane: Pane,
    pub is_focused: bool,
    /// `Interest::all` covers it.
    pub is_among_all: bool,
    pub tail: Arc<Result<RedactedTail>>,
    pub assessment: Arc<Assessment>,
    key: StateKey,
    /// How it entered the state in `assessment`. `None` while that has not lasted long enough to be believed.
    pub transition: Option<Transition>,
}

impl Update {
    /// `None` for a pane that has closed, is hidden, or whose terminal did not answer.
    pub fn get(&self, pane: &Handle<'_>) -> Option<&Tracked> {
        let tracked = &*self.panes[*self.by_id.get(pane.id())?];
        (tracked.pane.id != pane.id() || tracked.pane.key() == pane.key()).then_some(tracked)
    }
}

impl Tracked {
    /// Its present state, for a reader to whom only later ones are to be new.
    pub fn acknowledge(&self) -> Acknowledged {
        Acknowledged::new(self.key, self.transition)
    }

    /// Whether it shows the state that was acknowledged, lasting or not.
    pub fn is_still_in(&self, acknowledged: &Acknowledged) -> bool {
        acknowledged.covers(&self.key)
    }
}

/// The monitors that are running: one, unless callers see different panes.
#[derive(Default)]
pub struct Monitors(Mutex<HashMap<Caller, Weak<Running>>>);

struct Running {
    demand: watch::Sender<Demand>,
    updates: watch::Receiver<Arc<Update>>,
    task: AbortHandle,
}

#[derive(Clone, Default)]
struct Demand {
    /// By listener, each with the value of `requests` when it last asked for a fresh look.
    interests: HashMap<u64, (Interest, u64)>,
    requests: u64,
}

/// Keeps the monitor running, and following the panes of an `Interest`.
pub struct Listener {
    monitor: Arc<Running>,
    id: u64,
    updates: watch::Receiver<Arc<Update>>,
}

impl Observer {
    /// Joins the monitor, and starts it if need be. Call `Listener::refresh` first.
    pub(in crate::operations) fn listen(&self, interest: Interest) -> Listener {
        let (mut monitors, caller) = (locked(&self.shared.monitors.0), self.gate().scope_owner());
        monitors.retain(|_, monitor| monitor.strong_count() > 0);
        let monitor = monitors.get(&caller).and_then(Weak::upgrade).unwrap_or_else(|| {
            let ((demand, demands), (publisher, updates)) =
                (watch::channel(Demand::default()), watch::channel(Arc::default()));
            let observer = self.for_call(CallOptions::default());
            let run = async move { Monitor::new(&observer).run(demands, publisher).await };
            Arc::new(Running { demand, updates, task: tokio::spawn(caller.clone().scope(run)).abort_handle() })
        });
        monitors.insert(caller, Arc::downgrade(&monitor));
        let id = fastrand::u64(..);
        monitor.demand.send_modify(|demand| _ = demand.interests.insert(id, (interest, 0)));
        Listener { updates: monitor.updates.clone(), monitor, id }
    }
}

impl Listener {
    /// An update for which this listener's panes were listed and read after the call.
    pub async fn refresh(&mut self) -> Result<Arc<Update>> {
        self.monitor.demand.send_modify(|demand| {
            demand.requests += 1;
            demand.interests.entry(self.id).or_default().1 = demand.requests;
        });
        let request = self.monitor.demand.borrow().requests;
        self.updates.wait_for(|update| update.served >= request).await.map_err(|_| Error::Internal("Monitor"))?;
        Ok(self.latest())
    }

    /// Returns after the next pass. Safe to cancel.
    pub async fn changed(&mut self) -> Result<()> {
        self.updates.changed().await.map_err(|_| Error::Internal("Monitor"))
    }

    /// Keep it no longer than it takes to read, since its panes may become hidden.
    pub fn latest(&mut self) -> Arc<Update> {
        self.updates.borrow_and_update().clone()
    }

    /// Changes the panes that are wanted. New ones come with the next `refresh`.
    pub fn want(&self, ids: HashSet<String>) {
        self.monitor.demand.send_modify(|demand| demand.interests.entry(self.id).or_default().0.ids = ids);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.monitor.demand.send_modify(|demand| _ = demand.interests.remove(&self.id));
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Monitor<'a> {
    observer: &'a Observer,
    /// All listeners' interests together.
    wanted: Interest,
    panes: Vec<Followed<'a>>,
    layout_changes: Option<Changes>,
    listing: Arc<Vec<Pane>>,
    warnings: Vec<String>,
    has_failed: bool,
    served: u64,
    last_listing: Instant,
    next_listing: Instant,
}

struct Followed<'a> {
    handle: Handle<'a>,
    alias: Option<String>,
    tracked: Arc<Tracked>,
    debouncer: Debouncer,
    changes: Changes,
    needs_reading: bool,
    last_read: Instant,
    /// Its last two reads came close together, and showed no new state.
    is_busy: bool,
}

impl<'a> Monitor<'a> {
    fn new(observer: &'a Observer) -> Self {
        let (wanted, panes, layout_changes, listing, warnings, has_failed, served) = Default::default();
        let (last_listing, next_listing) = (Instant::now(), Instant::now());
        Self {
            observer,
            wanted,
            panes,
            layout_changes,
            listing,
            warnings,
            has_failed,
            served,
            last_listing,
            next_listing,
        }
    }

    async fn run(mut self, mut demands: watch::Receiver<Demand>, updates: watch::Sender<Arc<Update>>) {
        loop {
            let started = Instant::now();
            let demand = demands.borrow_and_update().clone();
            self.take_demand(demand);
            self.pass().await;
            updates.send_replace(Arc::new(self.update()));
            let rest = (started.elapsed() * REST_PER_PASS).clamp(PASS_INTERVAL, LISTING_INTERVAL);
            tokio::select! {
                () = self.pause(Instant::now() + rest) => {}
                _ = demands.changed() => {}
            }
        }
    }

    fn take_demand(&mut self, demand: Demand) {
        self.wanted = Interest::default();
        for (interest, request) in demand.interests.into_values() {
            if request > self.served {
                self.next_listing = Instant::now();
                self.panes.iter_mut().for_each(|pane| pane.needs_reading |= pane.is_in(&interest));
            }
            self.wanted.ids.extend(interest.ids);
            self.wanted.all |= interest.all;
            self.wanted.ports |= interest.ports;
            self.wanted.listing |= interest.listing || interest.all;
        }
        self.served = demand.requests;
        self.panes.retain(|pane| pane.is_in(&self.wanted));
        self.layout_changes.take_if(|_| !self.wanted.listing);
    }

    /// Sleeps until a pass is due, which is not before `earliest`. Safe to cancel.
    async fn pause(&mut self, earliest: Instant) {
        let mut due = self.panes.iter().filter_map(Followed::due).fold(self.next_listing, Instant::min);
        let unchanged = self.panes.iter_mut().filter(|pane| !pane.needs_reading);
        let mut changed = FuturesUnordered::from_iter(unchanged.map(Followed::changed));
        loop {
            tokio::select! {
                biased;
                Some(read_at) = changed.next() => due = due.min(read_at),
                Some(()) = OptionFuture::from(self.layout_changes.as_mut().map(Changes::changed)) => {
                    self.next_listing = self.next_listing.min(self.last_listing + BUSY_INTERVAL);
                    due = due.min(self.next_listing);
                }
                () = sleep_until(due.max(earliest)) => return,
            }
        }
    }

    async fn pass(&mut self) {
        // Only a listing shows that `--only` or `--hide` has come to rule a pane out.
        let is_due = |pane: &Followed| pane.is_to_be_read() && self.observer.gate().has_guards();
        let is_listed = Instant::now() >= self.next_listing || self.panes.iter().any(is_due);
        if is_listed {
            self.list().await;
        }
        self.read(is_listed).await;
        if !is_listed && self.panes.iter().any(|pane| pane.debouncer.is_moved_by(&pane.tracked.key)) {
            self.list().await;
            self.read(true).await;
        }
        let now = Instant::now();
        for Followed { tracked, debouncer, is_busy, .. } in &mut self.panes {
            let tracked = Arc::make_mut(tracked);
            tracked.transition = debouncer.take(tracked.key, tracked.pane.silent_for, now);
            *is_busy &= tracked.transition.is_some();
        }
    }

    async fn list(&mut self) {
        let observer = self.observer;
        if self.wanted.listing && self.layout_changes.is_none() {
            self.layout_changes = Some(Changes::of_layout(observer.gate()).await);
        }
        let listed = if self.wanted.listing || self.wanted.ids.len() > FEW_PANES {
            observer.gate().list(Depth::Jobs).await.map(|listing| (listing.panes, listing.warnings))
        } else {
            self.look_up().await
        };
        self.has_failed = listed.is_err();
        let (listed, warnings) = listed.unwrap_or_else(|error| (Vec::new(), vec![error.to_string()]));
        let facts = listed.iter().filter(|_| self.wanted.listing).map(|listed| listed.pane.clone());
        (self.listing, self.warnings, self.last_listing) = (Arc::new(facts.collect()), warnings, Instant::now());
        self.next_listing = self.last_listing + if self.has_failed { LISTING_INTERVAL } else { IDLE_LISTING_INTERVAL };

        let mut known: HashMap<PaneKey, _> = self.panes.drain(..).map(|pane| (pane.handle.key(), pane)).collect();
        let is_wanted = |it: &Listed| self.wanted.covers(&it.pane.id, it.tmux_alias.as_ref(), is_among_all(it));
        let follow = |listed: Listed<'a>| Followed::new(observer, known.remove(&listed.pane.key()), listed);
        self.panes = join_all(Vec::from_iter(listed.into_iter().filter(is_wanted).map(follow))).await;
    }

    /// A listing of only the wanted panes.
    async fn look_up(&self) -> Result<(Vec<Listed<'a>>, Vec<String>)> {
        let gate = self.observer.gate();
        let look_up = |id: String| async move {
            let handle = gate.resolve(Some(&id)).await?;
            let (pane, (is_me, shows_caller, is_focused, shows_another, tmux_alias)) =
                (handle.info_with_job().await?, Default::default());
            Ok::<_, Error>(Listed { handle, pane, is_me, shows_caller, is_focused, shows_another, tmux_alias })
        };
        let outcomes = join_all(Vec::from_iter(self.wanted.ids.iter().cloned().map(look_up))).await;
        let (mut listed, mut errors) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            match outcome {
                Ok(pane) => listed.push(pane),
                Err(error) => errors.extend((!error.is_missing_pane()).then_some(error)),
            }
        }
        match errors.first() {
            Some(error) if listed.is_empty() => Err(error.clone()),
            _ => Ok((listed, errors.iter().map(Error::to_string).collect())),
        }
    }

    /// Reads the panes that have changed. Then judges those that did lately, or after a listing all of them.
    async fn read(&mut self, is_listed: bool) {
        let is_due = self.panes.iter().any(Followed::is_to_be_read);
        let mut changed = Vec::from_iter(self.panes.iter_mut().filter(|it| it.needs_reading && (is_due || is_listed)));
        let tails = self.observer.tails(&Vec::from_iter(changed.iter().map(|pane| &pane.handle))).await;
        for (pane, tail) in changed.iter_mut().zip(tails) {
            let was_due_lately =
                Instant::now() < (pane.last_read + LISTING_INTERVAL).max(pane.next_read() + BUSY_INTERVAL);
            let tracked = Arc::make_mut(&mut pane.tracked);
            // The listing's time of last output no longer holds, and its title and job may not.
            tracked.pane.silent_for.take_if(|_| !is_listed);
            if !is_listed || tail.is_err() {
                self.next_listing = self.next_listing.min(self.last_listing + LISTING_INTERVAL);
            }
            pane.is_busy = tracked.transition.is_some() && was_due_lately;
            (tracked.tail, pane.needs_reading, pane.last_read) = (Arc::new(tail), false, Instant::now());
        }
        self.panes.retain(|pane| !is_gone(&pane.tracked.tail));
        let is_due = |pane: &&mut Followed| is_listed || pane.last_read.elapsed() < SETTLING_TIME;
        let (observer, mut due) = (self.observer, Vec::from_iter(self.panes.iter_mut().filter(is_due)));
        let mut lacking = Vec::new();
        for pane in &mut due {
            pane.judge(observer).await;
            let depends_on_ports = pane.tracked.assessment.round.as_ref().is_some_and(Round::depends_on_ports);
            if pane.tracked.pane.ports.is_none()
                && pane.tracked.assessment.round.is_some()
                && (self.wanted.ports || depends_on_ports)
            {
                lacking.push(pane);
            }
        }
        observer
            .gate()
            .add_ports(lacking.iter_mut().map(|it| &mut Arc::make_mut(&mut it.tracked).pane).collect())
            .await;
        for pane in lacking {
            pane.judge(observer).await;
        }
    }

    fn update(&self) -> Update {
        let mut by_id = HashMap::new();
        for (index, pane) in self.panes.iter().enumerate() {
            by_id.extend(pane.alias.iter().chain([&pane.tracked.pane.id]).map(|id| (id.clone(), index)));
        }
        let panes = self.panes.iter().map(|pane| pane.tracked.clone()).collect();
        let (listing, warnings) = (self.listing.clone(), self.warnings.clone());
        Update { panes, listing, warnings, has_failed: self.has_failed, by_id, served: self.served }
    }
}

impl Interest {
    fn covers(&self, id: &str, alias: Option<&String>, is_among_all: bool) -> bool {
        self.all && is_among_all || self.ids.contains(id) || alias.is_some_and(|alias| self.ids.contains(alias))
    }
}

fn is_among_all(listed: &Listed<'_>) -> bool {
    !listed.shows_caller && !listed.shows_another
}

impl<'a> Followed<'a> {
    /// A listed pane, with all that was `known` of it.
    async fn new(observer: &Observer, known: Option<Self>, listed: Listed<'a>) -> Self {
        let is_among_all = is_among_all(&listed);
        let Listed { handle, pane, is_focused, tmux_alias: alias, .. } = listed;
        if let Some(known) = known {
            let tracked = Tracked { pane, is_focused, is_among_all, ..Arc::unwrap_or_clone(known.tracked) };
            let needs_reading = known.needs_reading || tracked.tail.is_err();
            return Self { handle, alias, tracked: Arc::new(tracked), needs_reading, ..known };
        }
        let changes = Changes::of(observer.gate(), pane.id.clone()).await;
        let tail = Arc::new(Err(Error::Internal("Unread")));
        let assessment = Arc::new(observer.assess(&pane, tail.as_ref().as_ref()));
        let key = StateKey::of(&pane, None, &assessment);
        let tracked = Arc::new(Tracked { pane, is_focused, is_among_all, tail, assessment, key, transition: None });
        let (debouncer, last_read) = (Debouncer::default(), Instant::now());
        Self { handle, alias, tracked, debouncer, changes, needs_reading: true, last_read, is_busy: false }
    }

    async fn judge(&mut self, observer: &Observer) {
        let tracked = Arc::make_mut(&mut self.tracked);
        // A tail that an update shares has been read back as far as it needed.
        let assessment = match Arc::get_mut(&mut tracked.tail) {
            Some(tail) => observer.assess_whole_round(&self.handle, &tracked.pane, tail).await,
            None => observer.assess(&tracked.pane, tracked.tail.as_ref().as_ref()),
        };
        let snapshot = tracked.tail.as_ref().as_ref().ok().map(|tail| &tail.snapshot);
        tracked.key = StateKey::of(&tracked.pane, snapshot, &assessment);
        tracked.assessment = Arc::new(assessment);
    }

    fn is_in(&self, interest: &Interest) -> bool {
        interest.covers(self.handle.id(), self.alias.as_ref(), self.tracked.is_among_all)
    }

    /// Returns when the pane has changed, with the time at which to read it. Safe to cancel.
    async fn changed(&mut self) -> Instant {
        self.changes.changed().await;
        self.needs_reading = true;
        self.next_read()
    }

    fn next_read(&self) -> Instant {
        let has_long_round = self.tracked.assessment.watcher().is_some_and(|round| round.lines > LONG_ROUND_LINES);
        match (self.is_busy, has_long_round) {
            (true, true) => self.last_read + LONG_ROUND_INTERVAL,
            (true, false) => self.last_read + BUSY_INTERVAL,
            (false, _) => self.last_read,
        }
    }

    fn is_to_be_read(&self) -> bool {
        self.needs_reading && self.next_read() <= Instant::now()
    }

    /// When it needs a pass, even if it does not change again.
    fn due(&self) -> Option<Instant> {
        let settling = (self.last_read.elapsed() < SETTLING_TIME).then(|| Instant::now() + BUSY_INTERVAL);
        [self.needs_reading.then(|| self.next_read()), self.debouncer.due(), settling].into_iter().flatten().min()
    }
}
