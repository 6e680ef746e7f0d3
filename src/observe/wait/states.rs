//! Waiting for one of many panes to ask a question, or to come back to its prompt.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::follower::Subject;
use super::{Outcome, Retries, Target};
use crate::error::Result;
use crate::observe::Observer;
use crate::observe::monitor::{Monitor, Tracked};
use crate::triage::{State, Verdict};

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

/// Gives `None` when time is up.
pub async fn run(
    observer: &Observer,
    targets: &[Target<'_>],
    wanted: Wanted,
    deadline: Instant,
) -> Result<Option<Found>> {
    let mut monitor = Monitor::new(observer, Some(targets.iter().map(|target| target.pane.id().into()).collect()));
    let mut retries = Retries::until(deadline);
    loop {
        match monitor.refresh().await {
            Ok(()) => retries = Retries::until(deadline),
            Err(error) if targets.iter().all(|target| target.pane.has_closed(&error)) => return Ok(Some(closed(0))),
            Err(error) => {
                retries.after(error).await?;
                continue;
            }
        }
        let (now, mut due, mut gone) = (Instant::now(), deadline, Vec::new());
        for (index, target) in targets.iter().enumerate() {
            let tracked = monitor.panes.iter().find(|tracked| is_pane(tracked, target.pane.id()));
            let Some(tracked) = tracked.filter(|tracked| !tracked.observed.listed.pane.is_dead) else {
                // A pane of a terminal that did not answer may still be there.
                if tracked.is_some() || target.pane.recheck().await.is_err_and(|error| target.pane.has_closed(&error)) {
                    gone.push(index);
                }
                continue;
            };
            let (verdict, already_present) = (&tracked.observed.assessment.verdict, tracked.is_as_found);
            let Some((outcome, hold)) = wanted.outcome(verdict, already_present) else { continue };
            if tracked.held_for() >= hold || (already_present && now >= deadline) {
                return Ok(Some(Found { target: index, outcome, already_present, verdict: Some(verdict.clone()) }));
            }
            due = due.min(tracked.since + hold);
        }
        if let Some(index) = gone.iter().find(|index| targets[**index].is_named || gone.len() == targets.len()) {
            return Ok(Some(closed(*index)));
        }
        if now >= deadline {
            return Ok(None);
        }
        tokio::select! {
            biased;
            () = monitor.changed() => {}
            () = sleep_until(due) => {}
        }
    }
}

fn closed(target: usize) -> Found {
    Found { target, outcome: Outcome::Closed, already_present: false, verdict: None }
}

fn is_pane(tracked: &Tracked<'_>, id: &str) -> bool {
    let listed = &tracked.observed.listed;
    listed.pane.id == id || listed.tmux_alias.as_deref() == Some(id)
}
