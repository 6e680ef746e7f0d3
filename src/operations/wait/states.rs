//! The state side of a wait: what the monitor's updates mean for its panes.

use std::collections::HashSet;

use tokio::time::{Instant, timeout_at};
use xxhash_rust::xxh3::Xxh3;

use super::follower::Subject;
use super::targets::Target;
use super::{Found, Outcome, RECONNECT_PATIENCE};
use crate::analysis::commands::Located;
use crate::analysis::state::State;
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::operations::Observer;
use crate::operations::tracking::monitor::{Listener, Tracked, Update};

/// The states that end a wait.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub needs_input: bool,
    pub idle: bool,
    /// A command that fails, or a watcher's round.
    pub failure: bool,
    /// Only a state that began after the wait's starting point counts.
    pub new_only: bool,
}

impl Wanted {
    pub fn is_empty(self) -> bool {
        !(self.needs_input || self.idle || self.failure)
    }

    fn outcome(self, Tracked { pane, assessment, .. }: &Tracked) -> Option<Outcome> {
        let verdict = &assessment.verdict;
        let has_failed = verdict.agent.is_none() && assessment.newest_command.as_ref().is_some_and(Located::has_failed);
        match verdict.state {
            state if pane.is_dead => (self.idle || self.failure && state == State::Failed).then_some(Outcome::Closed),
            State::NeedsInput if self.needs_input => Some(Outcome::NeedsInput),
            State::Failed if self.failure && has_failed => Some(Outcome::CommandEnd),
            State::Failed if self.failure && assessment.watcher().is_some() => Some(Outcome::Failed),
            State::Idle | State::Failed if self.idle => Some(Outcome::Idle),
            _ => None,
        }
    }
}

pub enum Event<'a> {
    Found(Box<Found>),
    /// Panes that the wait's selectors have come to match.
    Matching(Vec<Handle<'a>>),
}

/// Why a pane that may still exist is missing from the monitor's updates.
pub struct Outage {
    since: Instant,
    error: Error,
    /// The monitor's warnings when the pane was last asked for.
    warnings: Vec<String>,
}

pub struct States<'a> {
    observer: &'a Observer,
    pub listener: Listener,
    wanted: Wanted,
    /// The selectors that can match more panes as time goes by.
    selectors: Vec<String>,
    /// A hash of the panes that they did not match, when they were last tried.
    unmatched: Option<u64>,
}

impl<'a> States<'a> {
    pub fn new(observer: &'a Observer, listener: Listener, wanted: Wanted, selectors: Vec<String>) -> Self {
        Self { observer, listener, wanted, selectors, unmatched: None }
    }

    /// Gives `None` when time is up. Safe to cancel.
    pub async fn next(&mut self, targets: &mut [Target<'a>], deadline: Instant) -> Result<Option<Event<'a>>> {
        loop {
            let (update, is_last) = (self.listener.latest(), Instant::now() >= deadline);
            if let Some(found) = self.first_found(targets, &update, is_last).await? {
                return Ok(Some(Event::Found(Box::new(found))));
            } else if is_last {
                return Ok(None);
            }
            let matching = self.newly_matching(targets, &update).await;
            if !matching.is_empty() {
                return Ok(Some(Event::Matching(matching)));
            }
            drop(update);
            timeout_at(deadline, self.listener.changed()).await.unwrap_or(Ok(()))?;
        }
    }

    /// Has the monitor follow the targets that have not closed, and no others.
    pub fn follow(&self, targets: &[Target<'_>]) {
        self.listener.want(targets.iter().filter(|it| !it.has_closed).map(|it| it.pane.id().into()).collect());
    }

    async fn first_found(&self, targets: &mut [Target<'a>], update: &Update, is_last: bool) -> Result<Option<Found>> {
        let (mut gone, mut has_closed_one) = (Vec::new(), false);
        for (index, target) in targets.iter_mut().enumerate() {
            if target.has_closed {
                continue;
            }
            let tracked = update.get(&target.pane);
            match tracked.map(|tracked| target.judge(tracked, self.wanted, is_last).zip(Some(tracked))) {
                // One of many panes that has been hidden since the monitor read it is passed over.
                Some(Some(_)) if !target.is_named && target.is_hidden().await => target.has_closed = true,
                Some(Some(((outcome, already_present), tracked))) => {
                    let state = Some((tracked.assessment.verdict.clone(), tracked.acknowledge()));
                    return Ok(Some(Found { target: index, outcome, already_present, state }));
                }
                Some(None) => {}
                None => target.explain_absence(update).await,
            }
            has_closed_one |= target.has_closed;
            gone.extend((target.has_closed || tracked.is_some_and(|it| it.pane.is_dead)).then_some(index));
        }
        if has_closed_one {
            self.follow(targets);
        }
        let left = || targets.iter().enumerate().filter(|(index, it)| !it.has_closed && !gone.contains(index));
        if let Some(index) = gone.iter().find(|index| targets[**index].is_named || left().next().is_none()) {
            return Ok(Some(Found::new(*index, Outcome::Closed)));
        }
        let is_final = |outage: &&Outage| {
            is_last || matches!(outage.error, Error::TimedOut { .. }) || outage.since.elapsed() >= RECONNECT_PATIENCE
        };
        let outages = Option::<Vec<_>>::from_iter(left().map(|(_, target)| target.outage.as_ref().filter(is_final)));
        outages.and_then(|all| all.first().map(|outage| outage.error.clone())).map_or(Ok(None), Err)
    }

    /// Tries the selectors again, if anything that they go by has changed in a pane that they did not match.
    async fn newly_matching(&mut self, targets: &[Target<'a>], update: &Update) -> Vec<Handle<'a>> {
        let mut taken = HashSet::<_>::from_iter(targets.iter().filter(|it| !it.has_closed).map(|it| it.pane.key()));
        let mut hash = Xxh3::new();
        for pane in update.listing.iter().filter(|pane| !self.selectors.is_empty() && !taken.contains(&pane.key())) {
            // Agents put a spinner in their titles.
            let title = pane.title.trim_start_matches(|first: char| !first.is_alphanumeric());
            let tab = pane.place.as_ref().map(|place| (&place.tab_id, &place.tab_name));
            let job = pane.foreground.as_ref().map(|job| (&job.command, &job.agent));
            hash.update(format!("{:?}", (pane.key(), title, tab, &pane.job, job, &pane.working_directory)).as_bytes());
        }
        let mut matching = Vec::new();
        let selectors = if self.unmatched == Some(hash.digest()) { &[] } else { &self.selectors[..] };
        for selector in selectors {
            let panes = self.observer.gate().resolve_all(&[selector]).await.into_iter().flatten().flatten();
            matching.extend(panes.filter(|pane| taken.insert(pane.key())));
        }
        self.unmatched = Some(hash.digest());
        matching
    }
}

impl Target<'_> {
    /// The outcome that the pane's state leads to, and whether it was so before the call. Any other state that has
    /// lasted is acknowledged.
    fn judge(&mut self, tracked: &Tracked, wanted: Wanted, is_last: bool) -> Option<(Outcome, bool)> {
        self.outage = None;
        let acknowledged = *self.acknowledged.get_or_insert_with(|| tracked.acknowledge());
        let at_call = *self.at_call.get_or_insert_with(|| tracked.acknowledge());
        let outcome = wanted.outcome(tracked);
        let Some(transition) = &tracked.transition else {
            // A wait that is too short for the state that it found to last takes that state as it is.
            let counts = is_last && !wanted.new_only && !tracked.pane.is_dead && tracked.is_still_in(&at_call);
            return outcome.filter(|_| counts).map(|outcome| (outcome, true));
        };
        let (is_new, was_present) = (acknowledged.precedes(transition), !at_call.precedes(transition));
        if let Some(outcome) = outcome.filter(|outcome| is_new || !wanted.new_only && *outcome != Outcome::Closed) {
            return Some((outcome, was_present && outcome != Outcome::Closed));
        }
        self.acknowledged = Some(tracked.acknowledge());
        self.at_call = Some(if was_present { tracked.acknowledge() } else { Default::default() });
        None
    }

    async fn is_hidden(&mut self) -> bool {
        self.pane.recheck().await.is_err() && self.pane.is_withheld()
    }

    /// Finds out whether a pane that the monitor lacks has closed, or is out of reach. It asks once for each outage.
    async fn explain_absence(&mut self, update: &Update) {
        if self.outage.as_ref().is_some_and(|outage| outage.warnings == update.warnings) {
            return;
        }
        let error = self.pane.recheck().await.err();
        let since = self.outage.take().map_or_else(Instant::now, |outage| outage.since);
        self.has_closed = error.as_ref().is_some_and(|error| self.pane.has_closed(error));
        self.outage = error.map(|error| Outage { since, error, warnings: update.warnings.clone() });
    }
}
