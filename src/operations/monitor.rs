//! The states of many panes, kept current from the terminals' change feeds. Waits and the dashboard both rest on it.
//!
//! A round reads only the panes that changed. Listing costs a terminal more, so titles and jobs are fetched again only
//! when they could matter: before a change of state is believed, and soon after any other change.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use super::Observer;
use super::state::{Assessment, Observed, is_gone};
use crate::analysis::state::{Question, State};
use crate::error::{Error, Result};
use crate::gate::Listed;
use crate::model::{CommandState, Depth};
use crate::terminal::Watch;
use crate::text::Snapshot;

/// The least time between two rounds, however fast panes print.
const ROUND_INTERVAL: Duration = Duration::from_millis(200);
/// How soon after a change the panes are listed again.
const LISTING_INTERVAL: Duration = Duration::from_secs(1);
/// The same with no change, since iTerm2 announces neither a new title nor its own return.
const IDLE_LISTING_INTERVAL: Duration = Duration::from_secs(5);
/// For this long after a change there are rounds all the same, since a verdict can depend on a pause.
const SETTLING_TIME: Duration = Duration::from_secs(3);

pub struct Monitor<'a> {
    observer: &'a Observer,
    /// The ids of the panes to follow, or `None` for all, present and future, that show neither us nor another.
    wanted: Option<HashSet<String>>,
    /// In display order.
    pub panes: Vec<Tracked<'a>>,
    /// Back ends that did not answer.
    pub warnings: Vec<String>,
    layout_watches: Vec<Box<dyn Watch>>,
    last_round: Instant,
    last_listing: Instant,
    next_listing: Instant,
    /// The last round ended in an error.
    has_failed: bool,
}

pub struct Tracked<'a> {
    pub observed: Observed<'a>,
    /// When it was first seen in its present state, or with its present question or last command.
    pub since: Instant,
    /// It has been so since the first look, and for an unknown time before.
    pub is_as_found: bool,
    episode: Option<Episode>,
    watch: Option<Box<dyn Watch>>,
    last_change: Instant,
    needs_reading: bool,
}

/// What makes one stay in a state differ from the next, even if no other state was seen between them.
#[derive(PartialEq)]
struct Episode {
    state: State,
    question: Option<Question>,
    /// Where a program that scrolls asks its question, since it may ask the same again.
    row: Option<u64>,
    /// The mark and text of the command that has ended.
    command: Option<(String, Option<String>)>,
}

impl Episode {
    fn of(Observed { assessment: Assessment { verdict, newest_command, .. }, sight, .. }: &Observed<'_>) -> Self {
        let asks_for_a_line = verdict.agent.is_none() && verdict.state == State::NeedsInput;
        let snapshot = sight.as_ref().ok().map(|sight| &sight.snapshot);
        let ends_at_cursor = |it: &&Snapshot| it.len_without_blank_tail() == it.cursor_line() + 1;
        let scrolling = snapshot.filter(|it| asks_for_a_line && !it.frame.alternate_screen && ends_at_cursor(it));
        let row = scrolling.map(|snapshot| snapshot.row_of(snapshot.cursor_line()));
        let ended = newest_command.as_ref().filter(|command| matches!(command.state, CommandState::Finished(_)));
        let command = ended.filter(|_| verdict.agent.is_none()).map(|ended| (ended.id.clone(), ended.text.clone()));
        Self { state: verdict.state, question: verdict.question.clone(), row, command }
    }
}

impl<'a> Monitor<'a> {
    /// It holds no panes until the first `refresh`.
    pub fn new(observer: &'a Observer, wanted: Option<HashSet<String>>) -> Self {
        let now = Instant::now();
        let (panes, warnings, layout_watches, has_failed) = Default::default();
        Self {
            observer,
            wanted,
            panes,
            warnings,
            layout_watches,
            last_round: now,
            last_listing: now,
            next_listing: now,
            has_failed,
        }
    }

    /// Returns when it is time to `refresh`. Safe to cancel.
    pub async fn changed(&mut self) {
        let earliest = self.last_round + ROUND_INTERVAL;
        let is_settling = !self.has_failed
            && self.panes.iter().any(|pane| pane.needs_reading || pane.last_change.elapsed() < SETTLING_TIME);
        let mut due = if is_settling { earliest } else { self.next_listing.max(earliest) };
        let mut has_broken = false;
        let of_panes = self
            .panes
            .iter_mut()
            .filter_map(|Tracked { watch, needs_reading, .. }| Some((watch.as_mut()?, Some(needs_reading))));
        let watches = of_panes.chain(self.layout_watches.iter_mut().map(|watch| (watch, None)));
        let mut changes: FuturesUnordered<_> =
            watches.map(|(watch, needs_reading)| async { (watch.changed().await, needs_reading) }).collect();
        loop {
            let (change, needs_reading) = tokio::select! {
                biased;
                Some(change) = changes.next() => change,
                () = sleep_until(due) => break,
            };
            (due, has_broken) = (earliest, has_broken || change.broken);
            match needs_reading {
                Some(needs_reading) => *needs_reading = true,
                None => self.next_listing = earliest,
            }
        }
        drop(changes);
        if has_broken {
            self.drop_watches();
            self.next_listing = earliest;
        }
    }

    /// Brings the panes up to date. After an error they are as they were, and the next round tries again.
    pub async fn refresh(&mut self) -> Result<()> {
        let outcome = self.round().await;
        self.last_round = Instant::now();
        self.has_failed = outcome.is_err();
        if self.has_failed {
            self.drop_watches();
            self.next_listing = self.last_round + LISTING_INTERVAL;
        }
        outcome
    }

    async fn round(&mut self) -> Result<()> {
        let mut is_listed = self.has_failed || Instant::now() >= self.next_listing;
        if is_listed {
            self.list().await?;
        }
        self.read().await;
        self.assess(is_listed);
        if !is_listed && self.panes.iter().any(Tracked::has_moved_on) {
            self.list().await?;
            self.read().await;
            is_listed = true;
            self.assess(is_listed);
        }
        for pane in self.panes.iter_mut().filter(|pane| is_listed && pane.has_moved_on()) {
            (pane.since, pane.is_as_found) = (Instant::now(), pane.episode.is_none());
            pane.episode = Some(Episode::of(&pane.observed));
        }
        Ok(())
    }

    async fn list(&mut self) -> Result<()> {
        let gate = self.observer.gate();
        if self.wanted.is_none() && (self.layout_watches.is_empty() || !self.warnings.is_empty()) {
            self.layout_watches = gate.watch_layouts().await;
        }
        let listing = gate.list(Depth::Jobs).await?;
        self.last_listing = Instant::now();
        (self.next_listing, self.warnings) = (self.last_listing + IDLE_LISTING_INTERVAL, listing.warnings);

        let mut known: HashMap<String, Tracked<'a>> =
            self.panes.drain(..).map(|pane| (pane.observed.listed.pane.id.clone(), pane)).collect();
        for listed in listing.panes {
            let ids = [Some(&listed.pane.id), listed.tmux_alias.as_ref()];
            let is_named = |wanted: &HashSet<String>| ids.into_iter().flatten().any(|id| wanted.contains(id));
            if self.wanted.as_ref().map_or(!listed.shows_caller && !listed.shows_another, is_named) {
                self.panes.push(match known.remove(&listed.pane.id) {
                    Some(pane) => Tracked { observed: Observed { listed, ..pane.observed }, ..pane },
                    None => Tracked::unread(self.observer, listed),
                });
            }
        }
        // Nothing is sent for what happened before subscribing, so subscribe first and then read.
        join_all(self.panes.iter_mut().filter(|pane| pane.watch.is_none()).map(Tracked::subscribe)).await;
        Ok(())
    }

    async fn read(&mut self) {
        let mut changed = Vec::from_iter(self.panes.iter_mut().filter(|pane| pane.needs_reading));
        let handles = Vec::from_iter(changed.iter().map(|pane| &pane.observed.listed.handle));
        let sights = self.observer.sights(&handles).await;
        for (pane, sight) in changed.iter_mut().zip(sights) {
            if pane.episode.is_some() {
                // The listing's time of last output no longer holds.
                pane.observed.listed.pane.silent_for = None;
                self.next_listing = self.next_listing.min(self.last_listing + LISTING_INTERVAL);
            }
            // A pane that could not be read is subscribed to and read afresh with the next listing.
            pane.watch.take_if(|_| sight.is_err());
            (pane.observed.sight, pane.needs_reading, pane.last_change) = (sight, false, Instant::now());
        }
        self.panes.retain(|pane| !is_gone(&pane.observed.sight));
    }

    /// Judges the panes that changed lately, or after a listing all of them.
    fn assess(&mut self, is_listed: bool) {
        for pane in self.panes.iter_mut().filter(|pane| is_listed || pane.last_change.elapsed() < SETTLING_TIME) {
            let Observed { listed, sight, assessment } = &mut pane.observed;
            *assessment = self.observer.assess(&listed.pane, sight.as_ref());
        }
    }

    fn drop_watches(&mut self) {
        self.layout_watches.clear();
        self.panes.iter_mut().for_each(|pane| pane.watch = None);
    }
}

impl<'a> Tracked<'a> {
    fn unread(observer: &Observer, listed: Listed<'a>) -> Self {
        let (sight, now) = (Err(Error::Internal("Unread")), Instant::now());
        let observed = Observed { assessment: observer.assess(&listed.pane, sight.as_ref()), listed, sight };
        Self {
            observed,
            since: now,
            is_as_found: true,
            episode: None,
            watch: None,
            last_change: now,
            needs_reading: true,
        }
    }

    async fn subscribe(&mut self) {
        self.watch = self.observed.listed.handle.watch().await.ok();
        self.needs_reading = true;
    }

    fn has_moved_on(&self) -> bool {
        self.episode != Some(Episode::of(&self.observed))
    }

    /// How long it is known to have been as it is. A pane cannot have changed its state since it last printed.
    pub fn held_for(&self) -> Duration {
        let silence = self.observed.listed.pane.silent_for.filter(|_| self.is_as_found);
        self.since.elapsed().max(silence.unwrap_or_default())
    }
}
