//! What one pane's transitions mean to the person: since when it is as it is, and whether that is news.

use std::time::{Duration, SystemTime};

use super::monitor::Tracked;
use super::summary::{Attention, PaneSummary, Since};
use super::transition::Acknowledged;
use crate::analysis::rounds::Health;
use crate::analysis::state::State;

/// A command that ends sooner in the focused pane was watched as it ran.
const BRIEF_WORK: Duration = Duration::from_secs(5);

pub struct AttentionTracker {
    /// As it is shown.
    pub summary: PaneSummary,
    /// Its terminal has stopped answering, and may well be back.
    pub is_out_of_sight: bool,
    acknowledged: Acknowledged,
    /// When the work began that it has not yet been seen to end.
    working_since: Option<Since>,
    /// The agent that is known to be past its start-up, the end of which is no finished work.
    started_agent: Option<String>,
    /// Its watcher has failed and has not passed since, so another failed round is no news.
    is_broken: bool,
}

impl AttentionTracker {
    /// For a pane that was there before we looked.
    pub fn found(tracked: &Tracked) -> Self {
        let summary = PaneSummary::of_tracked(tracked);
        let since = summary.since.or(Some(Since { time: SystemTime::now(), is_exact: false }));
        Self {
            is_out_of_sight: false,
            acknowledged: tracked.acknowledge(),
            working_since: since.filter(|_| summary.verdict.state == State::Running),
            started_agent: summary.verdict.agent.clone(),
            is_broken: summary.health == Some(Health::Failing),
            summary: PaneSummary { since, ..summary },
        }
    }

    /// For a pane that was opened just now. It begins as idle, so that whatever it does first is a change.
    pub fn opened(tracked: &Tracked) -> Self {
        let since = Some(Since { time: SystemTime::now(), is_exact: true });
        let mut summary = PaneSummary {
            since,
            attention: Attention::Idle,
            detail: String::new(),
            ..PaneSummary::of_tracked(tracked)
        };
        (summary.verdict.state, summary.verdict.question) = (State::Idle, None);
        let acknowledged = Acknowledged::OPENED;
        Self {
            summary,
            is_out_of_sight: false,
            acknowledged,
            working_since: None,
            started_agent: None,
            is_broken: false,
        }
    }

    /// Takes in the monitor's latest look, and says whether it is news.
    pub fn update(&mut self, tracked: &Tracked) -> bool {
        let latest = PaneSummary::of_tracked(tracked);
        // Whoever moves the focus to a pane, or away from it, has seen it.
        if latest.is_focused != self.summary.is_focused {
            self.mark_seen();
        }
        self.is_out_of_sight = false;
        let Some(transition) = &tracked.transition else {
            (self.summary.screen, self.summary.is_focused) = (latest.screen, latest.is_focused);
            return false;
        };
        if std::mem::replace(&mut self.acknowledged, tracked.acknowledge()).precedes(transition) {
            return self.enter(latest, Since { time: SystemTime::now() - transition.at.elapsed(), is_exact: true });
        }
        // A watcher goes between work and rest without a change of state.
        let has_changed_pace = (latest.attention == Attention::Ready) != (self.summary.attention == Attention::Ready);
        let (attention, since) = match has_changed_pace && self.summary.verdict.state == State::Running {
            true => (latest.attention, Some(Since { time: SystemTime::now(), is_exact: true })),
            false => (self.summary.attention, self.summary.since),
        };
        self.summary = PaneSummary { attention, since, took: self.summary.took, ..latest };
        self.is_broken &= matches!(self.summary.health, Some(Health::Failing | Health::Busy));
        self.note_agent();
        false
    }

    /// Shows a new state, and says whether it is news.
    fn enter(&mut self, latest: PaneSummary, now: Since) -> bool {
        let (state, agent) = (latest.verdict.state, &latest.verdict.agent);
        let work = self.working_since.take().filter(|_| agent.is_none() || *agent == self.started_agent);
        let took = work.and_then(|work| now.time.duration_since(work.time).ok());
        let was_watched = latest.is_focused
            && agent.is_none()
            && latest.health.is_none()
            && took.is_none_or(|took| took < BRIEF_WORK);
        // What follows an answer may be over too soon to be seen at work.
        let was_answered = self.summary.attention == Attention::NeedsYou && !latest.is_focused;
        let attention = match state {
            State::Idle if work.is_some() && !was_watched || was_answered => Attention::Finished,
            State::Failed if was_watched => Attention::SeenFailure,
            _ => Attention::of(state, latest.health),
        };
        // Work goes on through a spell in which the pane's state is unknown.
        self.working_since = match state {
            State::Running => work.or(Some(now)),
            State::Unknown => work,
            State::Idle | State::Failed | State::NeedsInput => None,
        };
        let since = self.working_since.filter(|_| state == State::Running).or(Some(now));
        let took = took.filter(|_| attention == Attention::Finished && work.is_some_and(|work| work.is_exact));
        let was_broken = self.is_broken && latest.health == Some(Health::Failing);
        self.is_broken =
            latest.health == Some(Health::Failing) || self.is_broken && latest.health == Some(Health::Busy);
        self.summary = PaneSummary { attention, since, took, ..latest };
        self.note_agent();
        attention <= Attention::Finished && !was_watched && !was_broken
    }

    /// An agent has started once it rests, asks, or shows a sign of work of its own.
    fn note_agent(&mut self) {
        let verdict = &self.summary.verdict;
        if verdict.agent.is_none() {
            self.started_agent = None;
        } else if verdict.state == State::Idle || !verdict.reasons.signs.is_empty() {
            self.started_agent.clone_from(&verdict.agent);
        }
    }

    pub fn mark_seen(&mut self) {
        self.summary.attention = match self.summary.attention {
            Attention::Finished => Attention::Idle,
            Attention::Failed => Attention::SeenFailure,
            other => other,
        };
    }
}
