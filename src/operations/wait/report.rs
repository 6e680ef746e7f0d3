//! What a wait answers. The pane's scope is checked once more here, since it may have changed during the wait.

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;
use tokio::time::Instant;

use super::command_end::Ended;
use super::follower::{Conditions, Follower, Place, Subject};
use super::states::Found;
use super::{Followers, Outcome, Places, Target};
use crate::analysis::commands::Boundaries;
use crate::analysis::state::{Question, State, Verdict};
use crate::error::{Error, Result};
use crate::gate::{Handle, Sight};
use crate::model::Depth;
use crate::operations::Observer;
use crate::operations::commands::COMMAND_BYTES;
use crate::text::budget;

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Waited {
    /// Absent if several timed out
    pub session_id: Option<String>,
    pub outcome: Outcome,
    /// The line that matched
    #[serialize_always]
    pub line: Option<String>,
    /// Of the command that ended
    #[serialize_always]
    pub exit_status: Option<i32>,
    pub command: Option<String>,
    pub signal: Option<i32>,
    pub failure: Option<String>,
    pub boundaries: Option<Boundaries>,
    pub state: State,
    pub evidence: String,
    pub question: Option<Question>,
    /// The last lines only
    pub text: String,
    /// Before cursor, not in text
    pub omitted_lines: usize,
    /// To wait or read on from
    pub cursor: Option<String>,
    /// Lines may have been missed
    pub cursor_expired: bool,
    pub redrawn: bool,
    /// It was so before the call
    pub already_present: bool,
    pub truncated: bool,
    /// Each pane, if several timed out
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<PaneState>,
    pub note: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PaneState {
    pub session_id: String,
    pub state: State,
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

impl Observer {
    /// The answer when a pane has met a condition, or the only one has not. Its cursor also stands for the others.
    pub(super) async fn report_found(
        &self,
        targets: &[Target<'_>],
        found: Found,
        mut followers: Followers<'_>,
        max_bytes: usize,
    ) -> Result<Waited> {
        let (Target { pane, is_named, .. }, follower) = (&targets[found.target], followers[found.target].take());
        let mut places = places(targets, &followers, |follower| follower.place_if_unreported());
        let own_place = follower.as_ref().map(Follower::place_if_reported);
        let mut waited = self.report_on(pane, found, follower, max_bytes).await?;
        if targets.len() > 1 || !is_named {
            match &waited.cursor {
                Some(cursor) => {
                    let own_place = own_place.or_else(|| Some(self.cursors().redeem(pane.id(), cursor).ok()?.into()));
                    places.extend(own_place.map(|place| (pane.id().into(), place)));
                    self.shared.wait_places.keep(cursor, places);
                }
                None => waited.cursor = self.cursor_for(places),
            }
        }
        Ok(waited)
    }

    fn cursor_for(&self, places: Places) -> Option<String> {
        (!places.is_empty()).then(|| self.shared.wait_places.issue(places))
    }

    /// With no follower, the text is that of the pane's newest command.
    async fn report_on(
        &self,
        pane: &Handle<'_>,
        found: Found,
        follower: Option<Follower<'_, Handle<'_>>>,
        max_bytes: usize,
    ) -> Result<Waited> {
        self.audit("pane", pane.id());
        let facts = match pane.recheck().await {
            Ok(facts) => Some(facts),
            Err(error) if pane.has_closed(&error) || found.outcome == Outcome::Closed => None,
            Err(error) => return Err(error),
        };
        let has_closed = Verdict::unread("The pane has closed.");
        let no_conditions = Conditions::default();
        let (lines, marks, ended) = match follower {
            _ if pane.is_withheld() => (None, None, None),
            Some(follower) => (Some(follower.lines), follower.marks, follower.ended),
            None => match read_to_end(pane, &no_conditions).await {
                Ok(follower) => (Some(follower.lines), follower.marks, follower.ended),
                Err(error) if pane.has_closed(&error) => (None, None, None),
                Err(error) => return Err(error),
            },
        };
        let Some(lines) = lines.filter(|_| !pane.is_withheld()) else {
            return Ok(Waited::new(Some(pane.id()), Outcome::Closed, has_closed));
        };

        let excerpt = lines.excerpt(max_bytes);
        let line = lines.matched.as_ref().map(|line| budget::cut(line, max_bytes).into_owned());
        let cursor = Some(self.cursors().issue(pane.id(), lines.position.clone()));
        let (cursor_expired, redrawn, note) = (lines.expired, lines.redrawn, lines.note.map(str::to_owned));
        // The marks were fetched along with a line that matched, so then the pane need not be read again.
        let latest = lines.into_snapshot().filter(|snapshot| line.is_some() && snapshot.reaches_end());
        let verdict = match (found.verdict, &facts, latest) {
            (Some(verdict), ..) => verdict,
            (None, None, _) => has_closed,
            (None, Some(facts), Some(snapshot)) => self.assess(facts, Ok(&Sight { snapshot, marks })).verdict,
            (None, Some(facts), None) => self.assess(facts, self.sight(pane).await.as_ref()).verdict,
        };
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
            cursor,
            cursor_expired,
            redrawn,
            already_present: found.already_present,
            truncated: excerpt.truncated,
            note,
            ..Waited::new(Some(pane.id()), found.outcome, verdict)
        })
    }

    /// The answer when none of several panes has met a condition. Its `state` is theirs, if they all have the same.
    pub(super) async fn report_timeout(&self, targets: &[Target<'_>], followers: Followers<'_>) -> Result<Waited> {
        let mut listed = self.gate().list(Depth::Jobs).await?.panes;
        listed.retain(|listed| targets.iter().any(|target| target.pane.id() == listed.pane.id));
        let observed = self.observe(listed).await.into_iter().map(|observed| PaneState {
            session_id: observed.listed.pane.id,
            state: observed.assessment.verdict.state,
            evidence: observed.assessment.verdict.evidence,
        });
        let sessions = Vec::from_iter(observed);
        let shared =
            sessions.first().map(|first| first.state).filter(|it| sessions.iter().all(|pane| pane.state == *it));
        let evidence = format!("None of {} panes met a condition. `sessions` has the state of each.", sessions.len());
        Ok(Waited {
            sessions,
            cursor: self.cursor_for(places(targets, &followers, |follower| follower.place_if_reported())),
            cursor_expired: followers.iter().flatten().any(|follower| follower.lines.expired),
            ..Waited::new(
                None,
                Outcome::Timeout,
                Verdict { state: shared.unwrap_or(State::Unknown), ..Verdict::unread(evidence) },
            )
        })
    }
}

fn places(targets: &[Target<'_>], followers: &Followers<'_>, place: fn(&Follower<'_, Handle<'_>>) -> Place) -> Places {
    let followed = targets.iter().zip(followers).filter_map(|(target, follower)| Some((target, follower.as_ref()?)));
    followed.map(|(target, follower)| (target.pane.id().into(), place(follower))).collect()
}

async fn read_to_end<'a>(pane: &'a Handle<'a>, conditions: &'a Conditions) -> Result<Follower<'a, Handle<'a>>> {
    let mut follower = Follower::begin(pane, conditions, None).await?;
    follower.run(Instant::now()).await.map(|_| follower)
}

/// A sentence on a pane that was left out of a wait on several.
pub fn left_out(pane: &Handle<'_>, error: &Error) -> String {
    format!("{} was not followed: {error}", pane.id())
}
