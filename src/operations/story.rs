//! What has become of one pane over many looks: since when it is as it is, and whether that is news to the person.

use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::card::{Attention, Card, Since};
use crate::analysis::state::{Question, State};

/// How long a new state must stay before it is shown, so that a half-drawn screen is no news.
const HOLD: Duration = Duration::from_millis(250);
/// The same for an agent's input box or an unknown screen, either of which can show between two of its steps.
const LONG_HOLD: Duration = Duration::from_millis(1200);
/// A command that ends sooner in the focused pane was watched as it ran.
const BRIEF_WORK: Duration = Duration::from_secs(5);
/// How much the time of one mark may differ between two readings, when it comes from another machine's clock.
const CLOCK_JITTER: Duration = Duration::from_secs(1);

pub struct Story {
    /// As it is shown.
    pub card: Card,
    /// Its terminal has stopped answering, and may well be back.
    pub is_out_of_sight: bool,
    /// Another state that it has been seen in, and when that will have lasted long enough.
    pending: Option<(State, Instant)>,
    /// When the work began that it has not yet been seen to end.
    working_since: Option<Since>,
    /// It tells one command from the next, if that was too quick to be seen at work.
    command_ended_at: Option<SystemTime>,
    /// The agent that is known to be past its start-up, the end of which is no finished work.
    started_agent: Option<String>,
}

impl Story {
    /// For a pane that was there before we looked.
    pub fn found(card: &Card) -> Self {
        let since = card.since.or(Some(Since { time: SystemTime::now(), is_exact: false }));
        Self {
            card: Card { since, ..card.clone() },
            is_out_of_sight: false,
            pending: None,
            working_since: since.filter(|_| card.verdict.state == State::Running),
            command_ended_at: command_end_of(card),
            started_agent: card.verdict.agent.clone(),
        }
    }

    /// For a pane that was opened just now. It begins as idle, so that whatever it does first is a change.
    pub fn opened(card: &Card) -> Self {
        let since = Some(Since { time: SystemTime::now(), is_exact: true });
        let mut card = Card { since, attention: Attention::Idle, detail: String::new(), ..card.clone() };
        (card.verdict.state, card.verdict.question) = (State::Idle, None);
        Self { started_agent: None, command_ended_at: None, ..Self::found(&card) }
    }

    /// Takes in the latest look, and says whether it is news.
    pub fn go_on(&mut self, latest: Card) -> bool {
        // Whoever moves the focus to a pane, or away from it, has seen it.
        if latest.is_focused != self.card.is_focused {
            self.mark_seen();
        }
        self.is_out_of_sight = false;
        let ends = command_end_of(&latest).zip(self.command_ended_at);
        let has_run_again = ends.is_some_and(|(new, old)| new > old + CLOCK_JITTER);
        let (state, shown) = (latest.verdict.state, &self.card);
        let has_changed = state != shown.verdict.state || question_of(&latest) != question_of(shown) || has_run_again;
        if !has_changed {
            self.command_ended_at = command_end_of(&latest).or(self.command_ended_at);
            self.card = Card { attention: shown.attention, since: shown.since, took: shown.took, ..latest };
            self.pending = None;
            self.note_agent();
            return false;
        }
        let (now, pending) = (Instant::now(), self.pending.take());
        let due = pending.filter(|(held, _)| *held == state).map_or(now + hold_of(&latest), |(_, due)| due);
        if now < due {
            self.pending = Some((state, due));
            (self.card.screen, self.card.is_focused) = (latest.screen, latest.is_focused);
            return false;
        }
        self.enter(latest)
    }

    /// Shows a new state, and says whether it is news.
    fn enter(&mut self, latest: Card) -> bool {
        let now = Since { time: SystemTime::now() - hold_of(&latest), is_exact: true };
        let (state, agent) = (latest.verdict.state, &latest.verdict.agent);
        let work = self.working_since.take().filter(|_| agent.is_none() || *agent == self.started_agent);
        let took = work.and_then(|work| now.time.duration_since(work.time).ok());
        let was_watched = latest.is_focused && agent.is_none() && took.is_none_or(|took| took < BRIEF_WORK);
        // What follows an answer may be over too soon to be seen at work.
        let was_answered = self.card.attention == Attention::NeedsYou && !latest.is_focused;
        let attention = match state {
            State::Idle if work.is_some() && !was_watched || was_answered => Attention::Finished,
            State::Failed if was_watched => Attention::SeenFailure,
            _ => Attention::of(state),
        };
        // Work goes on through a spell in which the pane's state is unknown.
        self.working_since = match state {
            State::Running => work.or(Some(now)),
            State::Unknown => work,
            State::Idle | State::Failed | State::NeedsInput => None,
        };
        let since = self.working_since.filter(|_| state == State::Running).or(Some(now));
        self.command_ended_at = command_end_of(&latest);
        let took = took.filter(|_| attention == Attention::Finished && work.is_some_and(|work| work.is_exact));
        self.card = Card { attention, since, took, ..latest };
        self.note_agent();
        attention <= Attention::Finished && !was_watched
    }

    /// An agent has started once it rests, asks, or shows a sign of work of its own.
    fn note_agent(&mut self) {
        let verdict = &self.card.verdict;
        if verdict.agent.is_none() {
            self.started_agent = None;
        } else if verdict.state == State::Idle || !verdict.reasons.signs.is_empty() {
            self.started_agent.clone_from(&verdict.agent);
        }
    }

    /// When to look again, to see whether a new state has lasted.
    pub fn due(&self) -> Option<Instant> {
        self.pending.map(|(_, due)| due)
    }

    pub fn lose_sight(&mut self) {
        (self.is_out_of_sight, self.pending) = (true, None);
    }

    pub fn mark_seen(&mut self) {
        self.card.attention = match self.card.attention {
            Attention::Finished => Attention::Idle,
            Attention::Failed => Attention::SeenFailure,
            other => other,
        };
    }
}

fn question_of(card: &Card) -> Option<&str> {
    card.verdict.question.as_ref().map(|Question { text, .. }| text.as_str())
}

/// When a shell's mark says that the pane's last command ended.
fn command_end_of(card: &Card) -> Option<SystemTime> {
    let is_at_rest = matches!(card.verdict.state, State::Idle | State::Failed);
    card.since.filter(|since| since.is_exact && is_at_rest).map(|since| since.time)
}

fn hold_of(card: &Card) -> Duration {
    match card.verdict.state {
        State::Unknown => LONG_HOLD,
        State::Idle | State::Failed if card.verdict.agent.is_some() => LONG_HOLD,
        _ => HOLD,
    }
}
