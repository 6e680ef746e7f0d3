//! Waiting for one of many panes to ask a question, or to come back to its prompt.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::follower::Subject;
use super::{Outcome, Retries, Target};
use crate::analysis::state::{State, Verdict};
use crate::error::Result;
use crate::gate::Listed;
use crate::operations::Observer;
use crate::operations::monitor::{Monitor, Tracked};

/// How long a question or a shell's prompt must stay, so that a half-drawn screen ends no wait.
const HOLD: Duration = Duration::from_millis(250);
/// The same for an agent's input box, which can show alone between two of its steps.
const AGENT_HOLD: Duration = Duration::from_millis(1200);

#[derive(Clone, Copy)]
pub struct Wanted {
    pub needs_input: bool,
    pub idle: bool,
    pub new_only: bool,
}

/// A pane that has met a condition, by its place among the targets.
pub struct Found {
    pub target: usize,
    pub outcome: Outcome,
    pub already_present: bool,
    pub verdict: Option<Verdict>,
}

impl Wanted {
    /// The outcome that a verdict leads to, and how long it must hold first.
    fn outcome(self, verdict: &Verdict, is_as_found: bool) -> Option<(Outcome, Duration)> {
        match verdict.state {
            _ if self.new_only && is_as_found => None,
            State::NeedsInput if self.needs_input => Some((Outcome::NeedsInput, HOLD)),
            State::Idle | State::Failed if self.idle => {
                Some((Outcome::Idle, if verdict.agent.is_some() { AGENT_HOLD } else { HOLD }))
            }
            _ => None,
        }
    }
}

/// The states of a wait's panes.
pub struct States<'a> {
    monitor: Monitor<'a>,
    targets: &'a [Target<'a>],
    wanted: Wanted,
    deadline: Instant,
    /// The terminals have exited, and every target with them.
    are_all_gone: bool,
}

impl<'a> States<'a> {
    /// Takes the first look, against which a state counts as new.
    pub async fn begin(
        observer: &'a Observer,
        targets: &'a [Target<'a>],
        wanted: Wanted,
        deadline: Instant,
    ) -> Result<Self> {
        let monitor = Monitor::new(observer, Some(targets.iter().map(|target| target.pane.id().into()).collect()));
        let mut states = Self { monitor, targets, wanted, deadline, are_all_gone: false };
        states.refresh().await?;
        Ok(states)
    }

    /// Gives `None` when time is up.
    pub async fn run(mut self) -> Result<Option<Found>> {
        loop {
            let now = Instant::now();
            let due = match self.first_to_hold(now) {
                Ok(found) => return Ok(Some(found)),
                Err(due) => due,
            };
            if let Some(target) = self.closed_target().await {
                return Ok(Some(Found { target, outcome: Outcome::Closed, already_present: false, verdict: None }));
            }
            if now >= self.deadline {
                return Ok(None);
            }
            tokio::select! {
                biased;
                () = self.monitor.changed() => {}
                () = sleep_until(due) => {}
            }
            self.refresh().await?;
        }
    }

    async fn refresh(&mut self) -> Result<()> {
        let mut retries = Retries::until(self.deadline);
        while let Err(error) = self.monitor.refresh().await {
            self.are_all_gone = self.targets.iter().all(|target| target.pane.has_closed(&error));
            if self.are_all_gone {
                break;
            }
            retries.after(error).await?;
        }
        Ok(())
    }

    fn tracked(&self, target: &Target<'_>) -> Option<&Tracked<'a>> {
        let id = target.pane.id();
        let is_it = |listed: &Listed<'_>| listed.pane.id == id || listed.tmux_alias.as_deref() == Some(id);
        self.monitor.panes.iter().find(|tracked| is_it(&tracked.observed.listed))
    }

    /// The first pane that has been in a wanted state for long enough, or else when to look again at the latest.
    fn first_to_hold(&self, now: Instant) -> std::result::Result<Found, Instant> {
        let mut due = self.deadline;
        for (index, target) in self.targets.iter().enumerate().filter(|_| !self.are_all_gone) {
            let Some(tracked) = self.tracked(target).filter(|it| !it.observed.listed.pane.is_dead) else { continue };
            let (verdict, already_present) = (&tracked.observed.assessment.verdict, tracked.is_as_found);
            let Some((outcome, hold)) = self.wanted.outcome(verdict, already_present) else { continue };
            if tracked.held_for() >= hold || (already_present && now >= self.deadline) {
                return Ok(Found { target: index, outcome, already_present, verdict: Some(verdict.clone()) });
            }
            due = due.min(tracked.since + hold);
        }
        Err(due)
    }

    /// A target whose closing is news: one that was named, the last, or one that has just finished by it.
    async fn closed_target(&self) -> Option<usize> {
        let mut gone = Vec::new();
        for (index, target @ Target { pane, .. }) in self.targets.iter().enumerate() {
            let is_gone = match self.tracked(target) {
                _ if self.are_all_gone => true,
                Some(tracked) => tracked.observed.listed.pane.is_dead,
                // A pane of a terminal that did not answer may still be there.
                None => pane.recheck().await.is_err_and(|error| pane.has_closed(&error)),
            };
            gone.extend(is_gone.then_some(index));
        }
        let has_finished = |target| self.wanted.idle && self.tracked(target).is_some_and(|it| !it.is_as_found);
        let is_news =
            |target: &'a Target<'a>| has_finished(target) || target.is_named || gone.len() == self.targets.len();
        gone.iter().copied().find(|index| is_news(&self.targets[*index]))
    }
}
