//! Waiting on one pane or many: for a line, a command's end, a silence or a state.
//!
//! Each pane whose text matters gets a `Follower`, and `states` watches all panes together. The first to have an
//! outcome ends the wait.

mod command_end;
mod follower;
mod lines;
mod report;
mod states;
mod targets;
#[cfg(test)]
mod tests;

use std::time::Duration;

use futures_util::future::OptionFuture;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use self::follower::{Conditions, Follower, Subject};
use self::lines::Patterns;
pub use self::report::Waited;
use self::report::left_out;
use self::states::{Found, States, Wanted};
pub(super) use self::targets::Places;
use self::targets::Target;
use super::request::{MaxBytes, PATTERN_CHARACTERS, Syntax, pattern};
use super::{LONGEST_WAIT, Observer, SessionId, how_to_get_marks};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::text::budget;

const DEFAULT_TIMEOUT_S: f64 = 30.0;
/// How long a wait outlasts a terminal that has dropped its connection or is restarting.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(5);
const RECONNECT_INTERVAL: Duration = Duration::from_millis(200);
const PANES_AT_ONCE: usize = 8;
const NOTE_BYTES: usize = 2000;
const CURSOR_IS_UNUSED: &str = "With new_only, what was printed between the cursor and this call was not looked at.";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WaitRequest {
    pub session_id: SessionId,
    /// Each may match several panes; others is all but me
    #[schemars(length(max = 500))]
    pub session_ids: Vec<String>,
    /// Regex for a line of success
    #[schemars(length(max = PATTERN_CHARACTERS))]
    pub pattern: Option<String>,
    /// Regex for a line of failure
    #[schemars(length(max = PATTERN_CHARACTERS))]
    pub fail_pattern: Option<String>,
    /// idle: an agent or shell is back at its prompt
    pub until: Vec<Until>,
    /// As until=["command_end"]
    pub command_end: bool,
    /// Return after this much silence
    #[schemars(range(max = 3_600_000))]
    pub quiet_ms: Option<u64>,
    /// Ignore what is so already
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

/// By target. A pane has none if its text does not matter, or cannot be read.
type Followers<'a> = Vec<Option<Follower<'a, Handle<'a>>>>;

impl WaitRequest {
    fn conditions(&self) -> Result<(Conditions, Option<Wanted>)> {
        let compile = |name, text: &Option<String>| pattern(name, text.as_deref(), Syntax::default());
        let conditions = Conditions {
            patterns: Patterns {
                success: compile("pattern", &self.pattern)?,
                failure: compile("fail_pattern", &self.fail_pattern)?,
            },
            command_end: self.command_end || self.until.contains(&Until::CommandEnd),
            quiet: self.quiet_ms.filter(|ms| *ms > 0).map(Duration::from_millis),
            new_only: self.new_only,
        };
        let [needs_input, idle] = [Until::NeedsInput, Until::Idle].map(|state| self.until.contains(&state));
        let wanted = (needs_input || idle).then_some(Wanted { needs_input, idle, new_only: self.new_only });
        if !conditions.concern_text() && wanted.is_none() {
            let problem = "is required, unless fail_pattern, command_end or quiet_ms is given, or until.";
            return Err(Error::argument("pattern", problem));
        }
        Ok((conditions, wanted))
    }
}

impl Conditions {
    fn concern_text(&self) -> bool {
        !self.patterns.is_empty() || self.command_end || self.quiet.is_some()
    }
}

impl Observer {
    pub async fn wait(self, request: WaitRequest) -> Result<Waited> {
        let (conditions, wanted) = request.conditions()?;
        let asked = request.timeout_s.unwrap_or(DEFAULT_TIMEOUT_S);
        let timeout = Duration::from_secs_f64(asked.clamp(0.0, self.longest_wait().as_secs_f64()));
        let deadline = Instant::now() + timeout;
        let mut targets = self.targets(&request).await?;
        let is_forgotten = request.cursor.as_ref().map_or(Ok(false), |cursor| self.start_at(cursor, &mut targets))?;
        let states = OptionFuture::from(wanted.map(|wanted| States::begin(&self, &targets, wanted, deadline)));
        let ((mut followers, mut notes), states) =
            tokio::try_join!(begin(&targets, &conditions, &request, wanted.is_some()), async {
                states.await.transpose()
            })?;

        let message = match &targets[..] {
            [only] => format!("Waiting on {}", only.pane.id()),
            several => format!("Waiting on {} panes", several.len()),
        };
        let race = race(&targets, &mut followers, states, deadline, &mut notes);
        let found = self.reporting(&message, Some(timeout), race).await?;
        let timed_out = || Found { target: 0, outcome: Outcome::Timeout, already_present: false, verdict: None };
        let mut waited = match found.or_else(|| (targets.len() == 1).then(timed_out)) {
            Some(found) => self.report_found(&targets, found, followers, request.max_bytes.get()).await?,
            None => self.report_timeout(&targets, followers).await?,
        };
        waited.cursor_expired |= is_forgotten;
        if request.new_only && request.cursor.is_some() && conditions.concern_text() {
            notes.push(CURSOR_IS_UNUSED.into());
        }
        if waited.outcome == Outcome::Timeout && asked > timeout.as_secs_f64() {
            let longer = if timeout < LONGEST_WAIT { ", since this client does not take tasks" } else { "" };
            notes.push(format!("timeout_s was cut to {}{longer}. Call again to wait on.", timeout.as_secs()));
        }
        let note = Vec::from_iter(waited.note.iter().cloned().chain(notes)).join(" ");
        Ok(Waited { note: (!note.is_empty()).then(|| budget::cut(&note, NOTE_BYTES).into()), ..waited })
    }
}

/// The first pane to meet a condition, or `None` when time is up.
async fn race(
    targets: &[Target<'_>],
    followers: &mut Followers<'_>,
    states: Option<States<'_>>,
    deadline: Instant,
    notes: &mut Vec<String>,
) -> Result<Option<Found>> {
    let by_state = OptionFuture::from(states.map(States::run));
    let by_text = first_by_text(targets, followers, deadline, notes);
    // An error or an outcome on one side ends the other too.
    let found = tokio::select! {
        biased;
        Some(found) = by_text.map(Result::transpose) => found?,
        Some(found) = by_state.map(|found| found?.transpose()) => found?,
        else => return Ok(None),
    };
    // The follower may be behind the look that found a state, and what it has yet to read came first.
    match &mut followers[found.target] {
        Some(follower) if matches!(found.outcome, Outcome::NeedsInput | Outcome::Idle | Outcome::Closed) => {
            Ok(Some(match follower.run(Instant::now()).await? {
                Outcome::Timeout | Outcome::Quiet => found,
                outcome => Found { outcome, already_present: follower.was_present(outcome), ..found },
            }))
        }
        _ => Ok(Some(found)),
    }
}

/// Starts following the panes whose text matters. Also gives a sentence on each that is left out.
async fn begin<'a>(
    targets: &'a [Target<'a>],
    conditions: &'a Conditions,
    request: &WaitRequest,
    has_states: bool,
) -> Result<(Followers<'a>, Vec<String>)> {
    let begin = async |target: &'a Target<'a>| match conditions.concern_text() || target.start.is_some() {
        true => Follower::begin(&target.pane, conditions, target.start.clone()).await.map(Some),
        false => Ok(None),
    };
    let begun: Vec<_> =
        stream::iter(Vec::from_iter(targets.iter().map(&begin))).buffered(PANES_AT_ONCE).collect().await;
    let (mut followers, mut notes, mut unmarked) = (Vec::new(), Vec::new(), Vec::new());
    for (Target { pane, is_named, .. }, follower) in targets.iter().zip(begun) {
        let follower = match follower {
            Ok(follower) => follower,
            Err(error) if *is_named => return Err(error),
            Err(error) => {
                notes.extend((!pane.has_closed(&error)).then(|| left_out(pane, &error)));
                None
            }
        };
        if conditions.command_end && follower.as_ref().is_some_and(|follower| !follower.can_tell_command_end()) {
            unmarked.push(pane);
        }
        followers.push(follower);
    }
    let has_other_hope = has_states || (!request.command_end && !conditions.patterns.is_empty());
    if let Some(pane) = unmarked.first() {
        if unmarked.len() == targets.len() && !has_other_hope {
            let problem = format!("needs shell marks, or prompts that can be recognised. {}", how_to_get_marks(pane));
            return Err(Error::argument("command_end", problem));
        }
        let ids = Vec::from_iter(unmarked.iter().map(|pane| pane.id())).join(", ");
        notes.push(format!("No prompt can be recognised in {ids}, so a command's end would not be seen there."));
    }
    Ok((followers, notes))
}

/// The first outcome of any follower, or `None` when all have run out of time.
async fn first_by_text(
    targets: &[Target<'_>],
    followers: &mut Followers<'_>,
    deadline: Instant,
    notes: &mut Vec<String>,
) -> Result<Option<Found>> {
    let mut running: FuturesUnordered<_> = (followers.iter_mut().enumerate())
        .filter_map(|(target, follower)| Some((target, follower.as_mut()?)))
        .map(|(target, follower)| async move {
            let outcome = follower.run(deadline).await;
            (target, outcome.map(|outcome| (outcome, follower.was_present(outcome))))
        })
        .collect();
    let mut has_timed_out = false;
    while let Some((target, outcome)) = running.next().await {
        let is_news = targets[target].is_named || (running.is_empty() && !has_timed_out);
        match outcome {
            Ok((Outcome::Timeout, _)) => has_timed_out = true,
            Ok((Outcome::Closed, _)) if !is_news => {}
            Ok(_) if !is_news && targets[target].pane.has_left_scope().await => {}
            Ok((outcome, already_present)) => {
                return Ok(Some(Found { target, outcome, already_present, verdict: None }));
            }
            Err(error) if is_news => return Err(error),
            Err(error) => notes.push(left_out(&targets[target].pane, &error)),
        }
    }
    Ok(None)
}

/// Lets a wait outlast a terminal that drops its connection or restarts.
struct Retries {
    deadline: Instant,
    failing_since: Option<Instant>,
}

impl Retries {
    fn until(deadline: Instant) -> Self {
        Self { deadline, failing_since: None }
    }

    /// Pauses before another try, or gives the error back if there should be none.
    async fn after(&mut self, error: Error) -> Result<()> {
        let last_try = *self.failing_since.get_or_insert_with(Instant::now) + RECONNECT_PATIENCE;
        if matches!(error, Error::TimedOut { .. }) || Instant::now() >= self.deadline.min(last_try) {
            return Err(error);
        }
        sleep(RECONNECT_INTERVAL).await;
        Ok(())
    }
}
