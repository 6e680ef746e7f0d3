//! What counts as a change of a pane's state, and how long one must last before it is believed. It does no I/O.

use std::time::Duration;

use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_64;

use super::state::Assessment;
use crate::analysis::state::State;
use crate::model::{CommandState, Pane};
use crate::operations::commands::rounds::Round;
use crate::text::Snapshot;

/// How long a new state must last, so that a half-drawn screen is no transition.
const HOLD: Duration = Duration::from_millis(250);
/// The same for an agent's input box or an unknown screen, either of which can show between two of its steps.
const LONG_HOLD: Duration = Duration::from_millis(1200);

/// A pane's state, with what tells one stay in it from the next. It holds no text.
#[derive(Clone, Copy, Debug)]
pub struct StateKey {
    state: State,
    is_dead: bool,
    has_agent: bool,
    /// A hash of the question, or else of a watcher's first problem or the command that has ended.
    subject: Option<u64>,
    /// The pane's size, and the row of a question or an unmarked command's end, since the same may come again.
    place: Option<((u64, u64), u64)>,
    /// A hash of the last reply of an agent at rest.
    reply: Option<u64>,
}

impl StateKey {
    /// A pane that has just opened, and has done nothing yet.
    const OPENED: Self =
        Self { state: State::Idle, is_dead: false, has_agent: false, subject: None, place: None, reply: None };

    pub fn of(pane: &Pane, snapshot: Option<&Snapshot>, assessment: &Assessment) -> Self {
        let verdict = &assessment.verdict;
        let has_agent = verdict.agent.is_some();
        let is_at_rest = matches!(verdict.state, State::Idle | State::Failed) && !has_agent;
        let newest = assessment.newest_command.as_ref();
        let ended = newest.filter(|command| is_at_rest && matches!(command.state, CommandState::Finished(_)));
        let question = verdict.question.as_ref().map(|question| format!("{question:?}"));
        let failure = assessment.round.as_ref().filter(|_| verdict.state == State::Failed).map(Round::headline);
        let subject = question.or(failure).or(ended.map(|command| format!("{} {:?}", command.id, command.text)));
        let place = snapshot.filter(|it| !has_agent && !it.frame.alternate_screen).and_then(|snapshot| {
            let cursor = snapshot.cursor_line();
            let asks_there = verdict.state == State::NeedsInput && snapshot.len_without_blank_tail() == cursor + 1;
            let end = ended.filter(|command| command.id.is_empty()).map(|command| command.end_line(snapshot));
            let size = (u64::from(snapshot.frame.width), snapshot.frame.height());
            Some((size, snapshot.row_of(asks_there.then_some(cursor).or(end)?)))
        });
        let subject = subject.map(|text| xxh3_64(text.as_bytes()));
        Self { state: verdict.state, is_dead: pane.is_dead, has_agent, subject, place, reply: None }
    }

    /// Whether the pane has moved on between two looks that follow one another.
    fn differs_from(&self, earlier: &Self) -> bool {
        // A resize renumbers rows.
        let has_moved = self.place.zip(earlier.place).is_some_and(|(new, old)| new.0 == old.0 && new.1 != old.1);
        has_moved || (self.state, self.is_dead, self.subject) != (earlier.state, earlier.is_dead, earlier.subject)
    }

    /// The same for looks between which an agent may have had a whole turn. Its reply counts only here, because it also
    /// changes when the person scrolls.
    fn differs_after_gap(&self, earlier: &Self) -> bool {
        self.differs_from(earlier) || self.reply.zip(earlier.reply).is_some_and(|(new, old)| new != old)
    }

    fn hold(&self) -> Duration {
        match self.state {
            State::Unknown => LONG_HOLD,
            State::Idle | State::Failed if self.has_agent => LONG_HOLD,
            _ => HOLD,
        }
    }
}

/// A pane's entry into a state that has lasted.
#[derive(Clone, Copy, Debug)]
pub struct Transition {
    key: StateKey,
    /// When the state was first seen. It also tells one transition of a pane from another.
    pub at: Instant,
    /// It is the first state that the monitor found, which may have begun long before.
    is_first: bool,
}

/// The state that a reader of transitions has taken note of. To the default, every state is new.
#[derive(Clone, Copy, Debug, Default)]
pub struct Acknowledged {
    key: Option<StateKey>,
    at: Option<Instant>,
}

impl Acknowledged {
    /// For a pane that has just opened: whatever it does is new, and its first prompt is not.
    pub const OPENED: Self = Self { key: Some(StateKey::OPENED), at: None };

    pub fn new(key: StateKey, transition: Option<Transition>) -> Self {
        Self { key: Some(key), at: transition.map(|transition| transition.at) }
    }

    /// Whether a transition came later, even if the monitor has stopped and started again since.
    pub fn precedes(&self, transition: &Transition) -> bool {
        match self.at {
            Some(at) if at == transition.at => false,
            Some(_) if !transition.is_first => true,
            _ => !self.covers(&transition.key),
        }
    }

    pub fn covers(&self, key: &StateKey) -> bool {
        self.key.is_some_and(|known| !key.differs_after_gap(&known))
    }
}

/// Turns one pane's keys into transitions.
#[derive(Default)]
pub struct Debouncer {
    current: Option<Transition>,
    /// Another state, and since when it has been seen.
    pending: Option<(StateKey, Instant)>,
}

impl Debouncer {
    /// Whether this key would start, or complete, a transition.
    pub fn is_moved_by(&self, key: &StateKey) -> bool {
        self.pending.map_or(!self.is_current(key), |(pending, _)| key.differs_from(&pending))
    }

    fn is_current(&self, key: &StateKey) -> bool {
        let differs = if self.pending.is_some() { StateKey::differs_after_gap } else { StateKey::differs_from };
        self.current.is_some_and(|current| !differs(key, &current.key))
    }

    /// Takes the latest key, and gives the transition into that state, or `None` while it has not lasted.
    /// `silent_for` shortens the first hold, since a pane cannot have changed its state since it last printed.
    pub fn take(&mut self, key: StateKey, silent_for: Option<Duration>, now: Instant) -> Option<Transition> {
        if !self.is_current(&key) {
            let since = match (self.pending, self.current) {
                (Some((pending, since)), _) if pending.state == key.state => since,
                (None, None) => now.checked_sub(silent_for.unwrap_or_default().min(key.hold())).unwrap_or(now),
                _ => now,
            };
            if now < since + key.hold() {
                self.pending = Some((key, since));
                return None;
            }
            self.current = Some(Transition { key, at: since, is_first: self.current.is_none() });
        }
        (self.current, self.pending) = (self.current.map(|current| Transition { key, ..current }), None);
        self.current
    }

    /// When a pending state will have lasted.
    pub fn due(&self) -> Option<Instant> {
        self.pending.map(|(key, since)| since + key.hold())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const STEP: Duration = Duration::from_millis(100);

    fn agent(state: State, reply: u64) -> StateKey {
        StateKey { state, has_agent: true, reply: (state == State::Idle).then_some(reply), ..StateKey::OPENED }
    }

    /// The states that a reader is told of, when each key is seen for so many steps.
    fn told(stays: &[(StateKey, u32)]) -> Vec<State> {
        let (mut debouncer, mut acknowledged, mut now) =
            (Debouncer::default(), Acknowledged::default(), Instant::now());
        let keys = stays.iter().flat_map(|(key, steps)| std::iter::repeat_n(*key, *steps as usize));
        let news = keys.filter_map(|key| {
            now += STEP;
            let transition = debouncer.take(key, None, now)?;
            let earlier = std::mem::replace(&mut acknowledged, Acknowledged::new(key, Some(transition)));
            earlier.precedes(&transition).then_some(key.state)
        });
        news.collect()
    }

    #[test]
    fn a_gap_between_steps_is_no_transition_and_a_brief_turn_with_a_new_reply_is() {
        let (working, idle) = (agent(State::Running, 0), |reply| agent(State::Idle, reply));
        assert_eq!(told(&[(working, 5), (idle(1), 10), (working, 5)]), [State::Running]);
        assert_eq!(told(&[(idle(1), 20), (working, 1), (idle(1), 20), (idle(2), 20)]), [State::Idle]);
        assert_eq!(told(&[(idle(1), 20), (working, 1), (idle(2), 20)]), [State::Idle, State::Idle]);
    }

    #[test]
    fn a_question_on_another_row_is_new_unless_the_pane_was_resized() {
        let at = |size, row| (StateKey { state: State::NeedsInput, place: Some((size, row)), ..StateKey::OPENED }, 5);
        assert_eq!(told(&[at((80, 24), 3), at((40, 24), 5)]).len(), 1);
        assert_eq!(told(&[at((80, 24), 3), at((40, 24), 5), at((40, 24), 6)]).len(), 2);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn exactly_the_states_that_last_are_told_and_each_once(
            mut stays in prop::collection::vec(
                (prop::sample::select(&[State::Idle, State::Running, State::NeedsInput, State::Unknown][..]), 1..20u32),
                0..12,
            ),
        ) {
            stays.dedup_by_key(|(state, _)| *state);
            let stays = Vec::from_iter(stays.into_iter().map(|(state, steps)| (agent(state, 0), steps)));
            let lasting = stays.iter().filter(|(key, steps)| STEP * (steps - 1) >= key.hold());
            let mut expected = Vec::from_iter(lasting.map(|(key, _)| key.state));
            expected.dedup();
            prop_assert_eq!(told(&stays), expected);
        }
    }
}
