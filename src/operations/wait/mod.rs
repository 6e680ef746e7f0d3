//! Waiting on one pane or many: for a line, a command's end, a silence or a state.
//!
//! Each pane whose text matters gets a `Follower`, and `States` reads the monitor's updates for all of them. The first
//! to have an outcome ends the wait.

mod command_end;
mod follower;
mod lines;
mod newest_round;
mod report;
mod states;
mod targets;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

#[cfg(feature = "workbench")]
pub use self::follower::LineFilter;
use self::follower::Subject;
pub use self::follower::{Conditions, Follower};
pub use self::lines::{Patterns, first_unfinished};
pub use self::report::Waited;
use self::states::{Event, States, Wanted};
pub(super) use self::targets::Bookmarks;
use self::targets::Target;
use super::request::{MaxBytes, PATTERN_CHARACTERS, Syntax, pattern};
use super::tracking::monitor::{Interest, Update};
use super::tracking::transition::Acknowledged;
use super::{LONGEST_WAIT, Observer, SessionId, how_to_get_marks};
use crate::analysis::state::Verdict;
use crate::error::{Error, Result};
use crate::gate::{Changes, Handle};
use crate::text::budget;
use crate::text::cursor::Position;

const DEFAULT_TIMEOUT_S: f64 = 30.0;
/// How long a wait outlasts a terminal that has dropped its connection or is restarting.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(5);
const PANES_AT_ONCE: usize = 8;
const NOTE_BYTES: usize = 2000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WaitRequest {
    pub session_id: SessionId,
    /// Each may match several panes, also ones that open; others is all but me
    #[schemars(length(max = 500))]
    pub session_ids: Vec<String>,
    /// Regex for a line of success
    #[schemars(length(max = PATTERN_CHARACTERS))]
    pub pattern: Option<String>,
    /// Regex for a line of failure
    #[schemars(length(max = PATTERN_CHARACTERS))]
    pub fail_pattern: Option<String>,
    /// idle: an agent or shell is back at its prompt. With only a pattern, a failure or new question also ends the wait
    pub until: Vec<Until>,
    /// Return after this much silence
    #[schemars(range(max = 3_600_000))]
    pub quiet_ms: Option<u64>,
    /// Ignore what was so at the cursor, or else at the call
    pub new_only: bool,
    /// Look only after it; by default, from the newest command
    pub cursor: Option<String>,
    /// Default 30; up to 55, or 3600 as a task
    pub timeout_s: Option<f64>,
    pub max_bytes: MaxBytes,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Until {
    CommandEnd,
    NeedsInput,
    Idle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Matched,
    Failed,
    CommandEnd,
    Quiet,
    Timeout,
    Closed,
    NeedsInput,
    Idle,
}

type PaneFollower<'a> = Follower<'a, Arc<Handle<'a>>>;

/// A pane that has met a condition, by its place among the targets.
struct Found {
    target: usize,
    outcome: Outcome,
    already_present: bool,
    /// The state that led to the outcome, if one did.
    state: Option<(Verdict, Acknowledged)>,
}

/// A wait that is under way.
struct Wait<'a> {
    observer: &'a Observer,
    conditions: &'a Conditions,
    deadline: Instant,
    targets: Vec<Target<'a>>,
    /// By target. One of several panes has none if its text does not matter, or cannot be read.
    followers: Vec<Option<PaneFollower<'a>>>,
    /// `None` for a wait on the text of a single pane.
    states: Option<States<'a>>,
    /// Its selectors take in panes that open.
    is_open: bool,
    notes: Vec<String>,
}

impl Found {
    fn new(target: usize, outcome: Outcome) -> Self {
        Self { target, outcome, already_present: false, state: None }
    }
}

impl WaitRequest {
    fn conditions(&self) -> Result<(Conditions, Wanted)> {
        let compile = |name, text: &Option<String>| pattern(name, text.as_deref(), Syntax::default());
        let conditions = Conditions {
            patterns: Patterns {
                success: compile("pattern", &self.pattern)?,
                failure: compile("fail_pattern", &self.fail_pattern)?,
            },
            command_end: self.until.contains(&Until::CommandEnd),
            quiet: self.quiet_ms.filter(|ms| *ms > 0).map(Duration::from_millis),
        };
        let [needs_input, idle] = [Until::NeedsInput, Until::Idle].map(|state| self.until.contains(&state));
        let wanted = match self.until.is_empty() && !conditions.patterns.is_empty() {
            // The line would not come after a crash or a question.
            true => Wanted { needs_input: true, idle, failure: true, new_only: true },
            false => Wanted { needs_input, idle, failure: false, new_only: self.new_only },
        };
        if !conditions.concern_text() && wanted.is_empty() {
            return Err(Error::argument("pattern", "is required, unless fail_pattern, until or quiet_ms is given."));
        }
        Ok((conditions, wanted))
    }
}

impl Observer {
    pub async fn wait(self, request: WaitRequest) -> Result<Waited> {
        let (conditions, wanted) = request.conditions()?;
        let asked = request.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
        let timeout = Duration::from_secs_f64(asked.clamp(0.0, self.longest_wait().as_secs_f64()));
        let deadline = Instant::now() + timeout;
        let (mut targets, selectors) = self.targets(&request).await?;
        let is_open = !selectors.is_empty();
        let is_forgotten = match &request.cursor {
            Some(cursor) => self.start_at(cursor, &mut targets, is_open).await?,
            None => false,
        };
        let states = (!wanted.is_empty() || is_open || targets.len() > 1).then(|| {
            let listener = self.listen(Interest { listing: is_open, ..Interest::default() });
            States::new(&self, listener, wanted, selectors)
        });
        let (followers, notes) = Default::default();
        let mut wait =
            Wait { observer: &self, conditions: &conditions, deadline, targets, followers, states, is_open, notes };
        wait.begin(request.new_only).await?;
        wait.check_command_ends(!wanted.is_empty())?;

        let message = match &wait.targets[..] {
            [only] => format!("Waiting on {}", only.pane.id()),
            several => format!("Waiting on {} panes", several.len()),
        };
        let found = self.reporting(&message, Some(timeout), wait.race()).await?;
        let mut notes = std::mem::take(&mut wait.notes);
        let mut waited = match found.or((wait.targets.len() == 1).then(|| Found::new(0, Outcome::Timeout))) {
            Some(found) => wait.report_found(found, request.max_bytes.get()).await?,
            None => wait.report_timeout().await?,
        };
        waited.cursor_expired |= is_forgotten;
        if waited.outcome == Outcome::Timeout && asked > timeout.as_secs_f64() {
            let longer = if timeout < LONGEST_WAIT { ", since this client does not take tasks" } else { "" };
            notes.push(format!("timeout_s was cut to {}{longer}. Call again to wait on.", timeout.as_secs()));
        }
        let note = Vec::from_iter(waited.note.iter().cloned().chain(notes)).join(" ");
        Ok(Waited { note: (!note.is_empty()).then(|| budget::cut(&note, NOTE_BYTES).into()), ..waited })
    }
}

impl<'a> Wait<'a> {
    /// Takes the first look at the targets that have had none.
    async fn begin(&mut self, new_only: bool) -> Result<()> {
        let (first, observer, conditions, deadline) =
            (self.followers.len(), self.observer, self.conditions, self.deadline);
        self.states.iter().for_each(|states| states.follow(&self.targets));
        let is_followed = conditions.concern_text() || self.targets.len() == 1;
        let begin = |Target { pane, start, is_new, .. }: &Target<'a>| {
            let (pane, start, new_only) = (pane.clone(), start.clone(), new_only && !is_new);
            OptionFuture::from(is_followed.then_some(async move {
                let changes = Changes::of(observer.gate(), pane.id().into()).await;
                Follower::begin(pane, changes, conditions, start, new_only, deadline).await
            }))
        };
        let begun = stream::iter(Vec::from_iter(self.targets[first..].iter().map(begin))).buffered(PANES_AT_ONCE);
        let update = OptionFuture::from(self.states.as_mut().map(|states| states.listener.refresh()));
        let (begun, update) = tokio::join!(begun.collect::<Vec<_>>().boxed(), update);
        let update = update.transpose()?;
        for (target, follower) in self.targets[first..].iter_mut().zip(begun) {
            if let Some(update) = update.as_deref() {
                let state = update.get(&target.pane).map(|tracked| tracked.acknowledge());
                (target.acknowledged, target.at_call) = (target.acknowledged.or(state), target.at_call.or(state));
                if new_only && !target.is_new && target.start.is_none() && !is_followed {
                    target.start = end_of(&target.pane, update).map(Into::into);
                }
            }
            self.followers.push(match follower.transpose() {
                Ok(follower) => follower,
                Err(error) if target.is_named => return Err(error),
                Err(error) => {
                    self.notes.extend((!target.pane.has_closed(&error)).then(|| left_out(&target.pane, &error)));
                    None
                }
            });
        }
        Ok(())
    }

    /// Refuses a wait that only a command's end could end, if none would be seen. Otherwise notes where none would.
    fn check_command_ends(&mut self, wants_states: bool) -> Result<()> {
        let followers = self.followers.iter().flatten().filter(|_| self.conditions.command_end);
        let unmarked = Vec::from_iter(followers.filter(|it| !it.can_tell_command_end()).map(|it| &it.pane));
        let Some(pane) = unmarked.first() else { return Ok(()) };
        if unmarked.len() == self.targets.len() && !wants_states && self.conditions.patterns.is_empty() {
            let problem = format!("needs shell marks, or prompts that can be recognised. {}", how_to_get_marks(pane));
            return Err(Error::argument("until", format!("= command_end {problem}")));
        }
        let ids = Vec::from_iter(unmarked.iter().map(|pane| pane.id())).join(", ");
        self.notes.push(format!("No prompt can be recognised in {ids}, so a command's end would not be seen there."));
        Ok(())
    }

    /// The first pane to meet a condition, or `None` when time is up.
    async fn race(&mut self) -> Result<Option<Found>> {
        loop {
            let are_named = Vec::from_iter(self.targets.iter().map(|target| target.is_named));
            let followers = if self.conditions.concern_text() { &mut self.followers[..] } else { &mut [] };
            let by_text = first_by_text(followers, &are_named, self.deadline, &mut self.notes);
            let by_state = OptionFuture::from(self.states.as_mut().map(|it| it.next(&mut self.targets, self.deadline)));
            // An error or an outcome on one side ends the other too.
            let event = tokio::select! {
                biased;
                Some(found) = by_text.map(Result::transpose) => return found.map(Some),
                Some(event) = by_state.map(|event| event?.transpose()) => event?,
                else => return Ok(None),
            };
            match event {
                Event::Found(found) => return self.after_text(*found).await.map(Some),
                Event::Matching(panes) => {
                    self.targets.extend(panes.into_iter().map(Target::opened));
                    self.observer.audit_panes(self.targets.iter().map(|target| target.pane.id()));
                    self.begin(false).await?;
                }
            }
        }
    }

    /// A follower may be behind the look that found a state, and what it has yet to read came first.
    async fn after_text(&mut self, found: Found) -> Result<Found> {
        let follower = self.followers[found.target].as_mut().filter(|_| self.conditions.concern_text());
        let Some(follower) = follower else { return Ok(found) };
        match follower.run(Instant::now()).await? {
            Outcome::Timeout | Outcome::Quiet if found.outcome == Outcome::CommandEnd => {
                follower.take_newest_end().await.map(|()| found)
            }
            Outcome::Timeout | Outcome::Quiet => Ok(found),
            outcome => {
                Ok(Found { already_present: follower.was_present(outcome), ..Found::new(found.target, outcome) })
            }
        }
    }
}

/// The first outcome of any follower, or `None` when all have run out of time.
async fn first_by_text(
    followers: &mut [Option<PaneFollower<'_>>],
    are_named: &[bool],
    deadline: Instant,
    notes: &mut Vec<String>,
) -> Result<Option<Found>> {
    let mut running = FuturesUnordered::new();
    for (target, follower) in followers.iter_mut().enumerate() {
        let Some(follower) = follower.as_mut().filter(|follower| !follower.has_stopped()) else { continue };
        running.push(async move {
            let outcome = follower.run(deadline).await;
            let is_news = matches!(outcome, Ok(outcome) if !matches!(outcome, Outcome::Timeout | Outcome::Closed));
            let is_hidden = is_news && !are_named[target] && follower.pane.has_left_scope().await;
            (target, if is_hidden { Ok(Outcome::Closed) } else { outcome }, follower)
        });
    }
    let mut has_timed_out = false;
    while let Some((target, outcome, follower)) = running.next().await {
        let must_tell = are_named[target] || (running.is_empty() && !has_timed_out);
        match outcome {
            Ok(Outcome::Timeout) => has_timed_out = true,
            Ok(Outcome::Closed) if !must_tell => follower.stop(),
            Ok(outcome) => {
                return Ok(Some(Found {
                    already_present: follower.was_present(outcome),
                    ..Found::new(target, outcome)
                }));
            }
            Err(error) if must_tell => return Err(error),
            Err(error) => {
                notes.push(left_out(&follower.pane, &error));
                follower.stop();
            }
        }
    }
    Ok(None)
}

/// The position after the finished lines that the monitor has seen in a pane. A twin's rows are numbered differently.
fn end_of(pane: &Handle<'_>, update: &Update) -> Option<Position> {
    let tail = update.get(pane).filter(|tracked| tracked.pane.id == pane.id())?.tail.as_ref().as_ref().ok()?;
    Some(Position::before(&tail.snapshot, first_unfinished(&tail.snapshot)))
}

/// A sentence on a pane that was left out of a wait on several.
fn left_out(pane: &Handle<'_>, error: &Error) -> String {
    format!("{} was not followed: {error}", pane.id())
}
