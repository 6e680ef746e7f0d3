//! What a wait answers. The pane's scope is checked once more here, since it may have changed during the wait.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;
use tokio::time::Instant;

use super::command_end::Ended;
use super::follower::{Follower, Place, Subject};
use super::{Bookmarks, Found, Outcome, PaneFollower, Target, Wait, end_of};
use crate::analysis::commands::Boundaries;
use crate::analysis::state::{Question, State, Verdict};
use crate::error::Result;
use crate::gate::{Changes, RedactedTail};
use crate::operations::commands::COMMAND_BYTES;
use crate::operations::commands::rounds::Round;
use crate::operations::tracking::monitor::Update;
use crate::operations::tracking::transition::{Acknowledged, StateKey};
use crate::text::budget;

/// How long a wait that did not follow a pane's text may take to read up to its end.
const CATCH_UP_TIME: Duration = Duration::from_secs(2);

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Waited {
    /// Absent if several timed out
    pub session_id: Option<String>,
    /// What ended the wait
    pub outcome: Outcome,
    /// The line that matched
    #[serialize_always]
    pub line: Option<String>,
    /// Of the command that ended
    #[serialize_always]
    pub exit_status: Option<i32>,
    /// The one that ended
    pub command: Option<String>,
    /// The signal that killed the command
    pub signal: Option<i32>,
    /// With no exit status, the line by which it is inferred to have failed
    pub failure: Option<String>,
    /// Whether shell marks or prompts told the commands apart
    pub boundaries: Option<Boundaries>,
    /// What the pane is doing
    pub state: State,
    /// The line or fact behind the state
    pub evidence: String,
    /// What is being asked, if it needs input
    pub question: Option<Question>,
    /// The last lines since the wait's start
    pub text: String,
    /// Before cursor, not in text
    pub omitted_lines: usize,
    /// To wait or read on from; it also stands for each pane's state
    pub cursor: Option<String>,
    /// Lines may have been missed
    pub cursor_expired: bool,
    /// Lines were drawn over, so some may come twice
    pub redrawn: bool,
    /// It was so before the call
    pub already_present: bool,
    /// Some text did not fit max_bytes
    pub truncated: bool,
    /// Each pane, if several timed out
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<PaneState>,
    /// What else to know of this result
    pub note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PaneState {
    /// The pane's id
    pub session_id: String,
    /// What the pane is doing
    pub state: State,
    /// The line or fact behind the state
    pub evidence: String,
}

impl Waited {
    /// A result with no text.
    fn new(session_id: Option<&str>, outcome: Outcome, verdict: Verdict) -> Self {
        Self {
            session_id: session_id.map(str::to_owned),
            outcome,
            line: None,
            exit_status: None,
            command: None,
            signal: None,
            failure: None,
            boundaries: None,
            state: verdict.state,
            evidence: verdict.evidence,
            question: verdict.question,
            text: String::new(),
            omitted_lines: 0,
            cursor: None,
            cursor_expired: false,
            redrawn: false,
            already_present: false,
            truncated: false,
            sessions: Vec::new(),
            note: None,
        }
    }
}

impl<'a> Wait<'a> {
    /// The answer when a pane has met a condition, or the only one has not. Its cursor also stands for the others.
    pub(super) async fn report_found(mut self, found: Found, max_bytes: usize) -> Result<Waited> {
        let (index, pane) = (found.target, self.targets[found.target].pane.clone());
        self.observer.audit("pane", pane.id());
        let follower = self.followers[index].take();
        let update = self.states.as_mut().map(|states| states.listener.latest());
        let mut bookmarks = self.bookmarks(update.as_deref(), Follower::place_if_unreported);
        drop(update);

        let follower = self.read_to_end(&self.targets[index], follower).await?;
        let facts = match pane.recheck().await {
            Ok(facts) => Some(facts),
            Err(error) if pane.has_closed(&error) || found.outcome == Outcome::Closed => None,
            Err(error) => return Err(error),
        };
        let has_closed = Verdict::unread("The pane has closed.");
        let Some(follower) = follower.filter(|_| !pane.is_withheld()) else {
            let cursor = Some(self.observer.shared.bookmarks.issue(bookmarks));
            return Ok(Waited { cursor, ..Waited::new(Some(pane.id()), Outcome::Closed, has_closed) });
        };

        let place = follower.place_if_reported();
        let Follower { lines, marks, ended, .. } = follower;
        let excerpt = lines.excerpt(max_bytes);
        let line = lines.matched.as_ref().map(|line| budget::cut(line, max_bytes).into_owned());
        let cursor = self.observer.cursors().issue(pane.id(), lines.position.clone());
        let (cursor_expired, redrawn, note) = (lines.expired, lines.redrawn, lines.note.map(str::to_owned));
        let (verdict, state) = match (found.state, &facts) {
            (Some((verdict, state)), _) => (verdict, Some(state)),
            (None, None) => (has_closed, None),
            (None, Some(facts)) => {
                // The marks were fetched along with a line that matched, so then the pane need not be read again.
                let tail = match lines.into_snapshot().filter(|snapshot| line.is_some() && snapshot.reaches_end()) {
                    Some(snapshot) => Ok(RedactedTail { snapshot, marks }),
                    None => self.observer.tail(&pane).await,
                };
                let (mut facts, mut tail) = (facts.clone(), tail);
                let mut assessment = self.observer.assess(&facts, tail.as_ref());
                if assessment.round.as_ref().is_some_and(Round::depends_on_ports) {
                    self.observer.gate().add_ports(vec![&mut facts]).await;
                    assessment = self.observer.assess_whole_round(&pane, &facts, &mut tail).await;
                }
                let key = StateKey::of(&facts, tail.as_ref().ok().map(|tail| &tail.snapshot), &assessment);
                // A state that came with a line or a time-out is still news to the next wait.
                let is_told = matches!(found.outcome, Outcome::CommandEnd | Outcome::Closed)
                    && assessment.verdict.state != State::NeedsInput;
                let known = self.targets[index].acknowledged.filter(|_| !is_told);
                (assessment.verdict.clone(), known.or(Some(Acknowledged::new(key, None))))
            }
        };
        bookmarks.panes.insert(pane.key(), (Some(place), state));
        self.observer.shared.bookmarks.keep(&cursor, bookmarks);
        let Ended { command, exit_status, signal, failure, boundaries } = ended.unwrap_or_default();
        Ok(Waited {
            line,
            exit_status,
            command: command.map(|command| budget::cut(&command, COMMAND_BYTES).into()),
            signal,
            failure,
            boundaries,
            text: excerpt.text,
            omitted_lines: excerpt.omitted_lines,
            cursor: Some(cursor),
            cursor_expired,
            redrawn,
            already_present: found.already_present,
            truncated: excerpt.truncated,
            note,
            ..Waited::new(Some(pane.id()), found.outcome, verdict)
        })
    }

    /// Reads a pane's text, if the wait has not followed it. `None` if the pane has closed.
    async fn read_to_end(
        &self,
        Target { pane, start, .. }: &Target<'a>,
        follower: Option<PaneFollower<'a>>,
    ) -> Result<Option<PaneFollower<'a>>> {
        let read = async {
            let mut follower = match follower {
                Some(follower) if self.conditions.concern_text() => return Ok(follower),
                Some(follower) => follower,
                None => {
                    let changes = Changes::of(self.observer.gate(), pane.id().into()).await;
                    Follower::begin(pane.clone(), changes, self.conditions, start.clone(), false, self.deadline).await?
                }
            };
            follower.look(Instant::now() + CATCH_UP_TIME).await.map(|_| follower)
        };
        match read.await {
            Err(error) if pane.has_closed(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// The answer when none of several panes has met a condition. Its `state` is theirs, if they all have the same.
    pub(super) async fn report_timeout(mut self) -> Result<Waited> {
        let update = match &mut self.states {
            Some(states) => states.listener.refresh().await?,
            None => Default::default(),
        };
        let state_of = |Target { pane, .. }: &Target<'_>| {
            let Verdict { state, evidence, .. } = &update.get(pane)?.assessment.verdict;
            Some(PaneState { session_id: pane.id().into(), state: *state, evidence: evidence.clone() })
        };
        let sessions = Vec::from_iter(self.targets.iter().filter(|target| !target.has_closed).filter_map(state_of));
        let shared =
            sessions.first().map(|first| first.state).filter(|it| sessions.iter().all(|pane| pane.state == *it));
        let evidence = format!("None of {} panes met a condition. `sessions` has the state of each.", sessions.len());
        let verdict = Verdict { state: shared.unwrap_or(State::Unknown), ..Verdict::unread(evidence) };
        let bookmarks = self.bookmarks(Some(&update), Follower::place_if_reported);
        Ok(Waited {
            sessions,
            cursor: Some(self.observer.shared.bookmarks.issue(bookmarks)),
            cursor_expired: self.followers.iter().flatten().any(|follower| follower.lines.expired),
            note: (!update.warnings.is_empty()).then(|| update.warnings.join(" ")),
            ..Waited::new(None, Outcome::Timeout, verdict)
        })
    }

    /// Where the next wait goes on in each pane. One whose text was not followed goes on from its end, unless its state
    /// has changed, since the wait that tells of that will also give its lines.
    fn bookmarks(&self, update: Option<&Update>, place: fn(&PaneFollower<'a>) -> Place) -> Bookmarks {
        let bookmark = |(target, follower): (&Target<'a>, &Option<PaneFollower<'a>>)| {
            let unchanged = update.filter(|update| {
                update.get(&target.pane).zip(target.acknowledged).is_some_and(|(now, known)| now.is_still_in(&known))
            });
            let at_end = || end_of(&target.pane, unchanged?).map(Place::from);
            let place = follower.as_ref().map(place).or_else(at_end).or_else(|| target.start.clone());
            (target.pane.key(), (place, target.acknowledged))
        };
        let open = self.targets.iter().zip(&self.followers).filter(|(target, _)| !target.has_closed);
        Bookmarks { panes: open.map(bookmark).collect(), is_complete: self.is_open }
    }
}
