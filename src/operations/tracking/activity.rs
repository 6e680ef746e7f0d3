//! What has happened in all panes since an earlier look.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use tokio::time::Instant;

use super::state::{Observed, fingerprint};
use super::transition::{Acknowledged, StateKey};
use crate::analysis::commands::{Located, Transcript};
use crate::analysis::rounds::Health;
use crate::analysis::state::{Question, State};
use crate::error::Result;
use crate::gate::{Handle, RedactedTail};
use crate::model::{Depth, PaneKey};
use crate::operations::Observer;
use crate::operations::commands::problems::{Problem, Problems};
use crate::operations::commands::transcript::{Origin, read_back};
use crate::operations::read::scrollback::has_lost_its_top;
use crate::operations::request::{MOST_BYTES, MaxBytes};
use crate::operations::wait::first_unfinished;
use crate::system::rule_file;
use crate::text::cursor::{self, Position};
use crate::text::{Snapshot, budget};

/// Panes that are not reached by then are left for the next call.
pub const ACTIVITY_TIME_LIMIT: Duration = Duration::from_secs(20);
const PANES_AT_ONCE: usize = 4;
/// The most commands that are given for one pane.
const MOST_COMMANDS: usize = 20;
const COMMAND_BYTES: usize = 300;
/// A pane that prints faster than it is read is followed no further than this.
const MOST_PAGES: usize = 16;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ActivityRequest {
    /// From the last result; without it, every pane
    pub cursor: Option<String>,
    pub max_bytes: MaxBytes,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Activity {
    /// The panes that changed
    pub sessions: Vec<PaneActivity>,
    /// The ids of those that closed
    pub closed: Vec<String>,
    /// For the next call
    pub cursor: String,
    /// Every pane is given
    pub cursor_expired: bool,
    /// Call again with the new cursor
    pub has_more: bool,
    /// What did not answer
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct PaneActivity {
    /// The pane's id
    pub session_id: String,
    /// The pane's name
    pub name: String,
    /// What the pane is doing
    pub state: State,
    /// The line or fact behind the state
    pub evidence: String,
    /// What is being asked, if it needs input
    pub question: Option<Question>,
    /// Of a watcher or server, whose problems are those of its newest round
    pub health: Option<Health>,
    /// How many it has finished
    pub new_lines: usize,
    /// With text
    #[serialize_always]
    pub last_line: Option<String>,
    /// Those that ended, oldest first
    pub commands: Vec<EndedCommand>,
    /// Its errors, the cause first
    pub problems: Vec<Problem>,
    /// What else to know of this result
    pub note: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct EndedCommand {
    /// As typed
    #[serialize_always]
    pub command: Option<String>,
    /// Never guessed
    #[serialize_always]
    pub exit_status: Option<i32>,
    /// With no exit status, the line by which it is inferred to have failed
    pub failure: Option<String>,
}

/// How the panes stood when a cursor was given.
pub type Baseline = HashMap<PaneKey, Known>;

#[derive(Clone)]
pub struct Known {
    terminal: String,
    /// `None` if it did not fit the first result, and has yet to be reported.
    reported: Option<Arc<Reported>>,
}

struct Reported {
    state: Acknowledged,
    /// The screen's fingerprint, if it could be read.
    screen: Option<u64>,
    position: Option<Position>,
    at: Instant,
}

/// From where a pane's lines count as new.
enum Start<'a> {
    TopOfScreen,
    /// The pane has opened since the cursor.
    TopOfHistory,
    At(&'a Position),
}

/// What was printed and run in a pane since a `Start`.
#[derive(Default)]
struct News {
    lines: usize,
    commands: Vec<EndedCommand>,
    problems: Vec<Problem>,
    position: Option<Position>,
    note: Option<String>,
}

impl Observer {
    pub async fn activity(self, request: ActivityRequest) -> Result<Activity> {
        let (baselines, deadline) = (&self.shared.baselines, Instant::now() + ACTIVITY_TIME_LIMIT);
        let earlier = request.cursor.as_ref().and_then(|cursor| baselines.redeem(cursor));
        let mut listing = self.gate().list(Depth::Jobs).await?;
        listing.panes.retain(|listed| !listed.shows_caller && !listed.shows_another);
        let panes = self.observe(listing.panes).await;
        self.audit_panes(panes.iter().map(|pane| pane.listed.handle.id()));

        let cursor_expired = request.cursor.is_some() && earlier.is_none();
        let mut activity = Activity { cursor_expired, warnings: listing.warnings, ..Activity::default() };
        let mut baseline = earlier.as_deref().cloned().unwrap_or_default();
        activity.closed = remove_closed(&mut baseline, &panes, activity.warnings.is_empty());
        let mut changed = Vec::new();
        for pane in &panes {
            let (key, terminal) = (pane.listed.pane.key(), pane.listed.handle.terminal_name());
            let known = earlier.as_ref().map(|earlier| earlier.get(&key).map(|known| known.reported.as_deref()));
            let start = match known {
                Some(Some(Some(reported))) if reported.still_describes(pane) => continue,
                Some(Some(Some(Reported { position: Some(position), .. }))) => Start::At(position),
                Some(None) => Start::TopOfHistory,
                _ => Start::TopOfScreen,
            };
            if earlier.is_none() {
                baseline.insert(key, Known { terminal, reported: None });
            }
            changed.push((known.flatten().flatten().map(|reported| reported.at), pane, start));
        }
        // Those that have waited longest come first, or panes that keep printing would fill every page.
        changed.sort_by_key(|(reported_at, ..)| *reported_at);
        let changed = Vec::from_iter(
            changed.into_iter().map(|(_, pane, start)| async move { (pane, news_of(pane, start).await) }),
        );

        let mut room = request.max_bytes.get();
        let mut changed = stream::iter(changed).buffered(PANES_AT_ONCE);
        while let Some((pane, news)) = changed.next().await {
            let (key, terminal) = (pane.listed.pane.key(), pane.listed.handle.terminal_name());
            let mut news = match news {
                Ok(news) => news,
                Err(error) if error.is_missing_pane() => continue,
                Err(error) => News { note: Some(error.to_string()), ..News::default() },
            };
            // A pane that could not be read keeps its place, so that its lines come later.
            let kept = || baseline.get(&key)?.reported.as_ref()?.position.clone();
            let ((state, screen), position) = (look_of(pane), news.position.take().or_else(kept));
            let reported = Reported { state: Acknowledged::new(state, None), screen, position, at: Instant::now() };
            let mut entry = PaneActivity::new(pane, news);
            activity.has_more = !activity.sessions.is_empty() && (entry.bytes() > room || Instant::now() > deadline);
            if activity.has_more {
                break;
            }
            entry.shorten_to(room);
            room = room.saturating_sub(entry.bytes());
            activity.sessions.push(entry);
            baseline.insert(key, Known { terminal, reported: Some(reported.into()) });
        }
        let display_order = |entry: &PaneActivity| panes.iter().position(|it| it.listed.pane.id == entry.session_id);
        activity.sessions.sort_by_cached_key(display_order);
        Ok(Activity { cursor: baselines.issue(baseline), ..activity })
    }
}

/// Takes out the panes that have closed, and gives their ids. Those of a terminal that did not answer stay.
fn remove_closed(baseline: &mut Baseline, panes: &[Observed<'_>], all_answered: bool) -> Vec<String> {
    let handles = || panes.iter().map(|pane| &pane.listed.handle);
    let (open, terminals): (HashSet<_>, HashSet<_>) = handles().map(|pane| (pane.key(), pane.terminal_name())).unzip();
    let has_closed =
        |key: &PaneKey, known: &mut Known| !open.contains(key) && (all_answered || terminals.contains(&known.terminal));
    let mut closed = Vec::from_iter(baseline.extract_if(has_closed).map(|(key, _)| key.id));
    closed.sort();
    closed
}

async fn news_of(pane: &Observed<'_>, start: Start<'_>) -> Result<News> {
    let (handle, facts) = (&pane.listed.handle, &pane.listed.pane);
    let RedactedTail { snapshot, marks } = pane.tail.as_ref().map_err(Clone::clone)?;
    let at_cursor = Origin { reached_row: snapshot.row_of(snapshot.cursor_line()), ..Origin::default() };
    let (origin, position, has_gap) = match start {
        Start::At(position) => follow_to_end(handle, position).await?,
        Start::TopOfHistory => (Origin { passed: usize::MAX, ..at_cursor }, resting_place(snapshot), false),
        Start::TopOfScreen => {
            let origin = Origin { passed: snapshot.cursor_line() - snapshot.screen_line(), ..at_cursor };
            let news = News::after(
                origin,
                handle.id(),
                snapshot,
                &Transcript::read(&rule_file::rules(), snapshot, marks.as_ref(), Some(facts)),
            );
            return Ok(News { position: Some(resting_place(snapshot)), ..news });
        }
    };
    let is_enough = |snapshot: &Snapshot, transcript: &Transcript| {
        let is_cut = |command: &Located| command.start_is_missing && origin.precedes_end_of(command, snapshot);
        origin.line(snapshot).is_some() && !transcript.commands.iter().any(is_cut)
    };
    let marks = handle.marks(MOST_COMMANDS + 2).await?;
    let (snapshot, transcript) = read_back(handle, marks.as_ref(), facts, is_enough).await?;
    let mut news = News::after(origin, handle.id(), &snapshot, &transcript);
    // A watcher that clears the screen has lost nothing that still counts.
    if has_gap && (pane.assessment.watcher().is_none() || has_lost_its_top(&snapshot)) {
        news.note = Some("The pane was cleared or printed more than its history holds, so this is inexact.".into());
    }
    Ok(News { position: Some(position), ..news })
}

/// The position after a pane's finished lines.
fn resting_place(snapshot: &Snapshot) -> Position {
    Position::before(snapshot, first_unfinished(snapshot))
}

/// Counts the lines after a position. Also gives the position after them, and whether some may have been missed.
async fn follow_to_end(pane: &Handle<'_>, from: &Position) -> Result<(Origin, Position, bool)> {
    let mut origin = Origin { had_pending_text: from.had_pending_text(), ..Origin::default() };
    let (mut position, mut has_gap) = (from.clone(), false);
    for _ in 0..MOST_PAGES {
        let page = cursor::follow(pane, Some(&position), MOST_BYTES).await?;
        origin.pass(&page, page.lines.end);
        (position, has_gap) = (page.next, has_gap || page.expired);
        if !page.has_more {
            break;
        }
    }
    Ok((origin, position, has_gap))
}

impl News {
    fn after(origin: Origin, pane: &str, snapshot: &Snapshot, transcript: &Transcript) -> Self {
        // A full-screen program finishes no lines, and covers the commands that came before it.
        if snapshot.frame.alternate_screen {
            return Self::default();
        }
        let first = origin.line(snapshot).unwrap_or(0);
        let new = first..snapshot.line_at(origin.reached_row).clamp(first, snapshot.len());
        let own = |line| if transcript.is_shell_line(line) { "" } else { snapshot.line(line) };
        let ended = transcript.commands.iter().filter(|command| origin.precedes_end_of(command, snapshot));
        let mut commands = Vec::from_iter(ended.map(EndedCommand::new));
        let note =
            (commands.len() > MOST_COMMANDS).then(|| format!("Only the last {MOST_COMMANDS} commands are given."));
        commands.truncate(MOST_COMMANDS);
        commands.reverse();
        let problems = Problems::in_lines(pane, snapshot, first, &Vec::from_iter(new.clone().map(own))).listed;
        Self { lines: new.len(), commands, problems, position: None, note }
    }
}

impl EndedCommand {
    fn new(command: &Located) -> Self {
        let cut = |text: &String| budget::cut(text, COMMAND_BYTES).into_owned();
        let (exit_status, failure) = (command.state.exit_status(), command.failure.as_ref().map(cut));
        Self { command: command.text.as_ref().map(cut), exit_status, failure }
    }
}

impl PaneActivity {
    fn new(Observed { listed, assessment, .. }: &Observed<'_>, mut news: News) -> Self {
        if let Some(round) = assessment.watcher() {
            // A server's older problems were given before. What is failing stays news.
            let is_new = |problem: &&Problem| news.problems.iter().any(|new| new.message == problem.message);
            let current = round.problems.listed.iter().filter(|it| round.health == Health::Failing || is_new(it));
            news.problems = current.cloned().collect();
        }
        Self {
            health: assessment.watcher().map(|round| round.health),
            session_id: listed.pane.id.clone(),
            name: listed.pane.name.clone(),
            state: assessment.verdict.state,
            evidence: assessment.verdict.evidence.clone(),
            question: assessment.verdict.question.clone(),
            new_lines: news.lines,
            last_line: assessment.last_line.clone(),
            commands: news.commands,
            problems: news.problems,
            note: news.note,
        }
    }

    fn bytes(&self) -> usize {
        serde_json::to_vec(self).map_or(0, |json| json.len())
    }

    /// Drops the last problems, and then the first commands, of an entry that is over the whole budget.
    fn shorten_to(&mut self, room: usize) {
        while self.bytes() > room && !(self.problems.is_empty() && self.commands.is_empty()) {
            if self.problems.pop().is_none() {
                self.commands.remove(0);
            }
            self.note = Some("Some problems or commands did not fit max_bytes.".into());
        }
    }
}

impl Reported {
    fn still_describes(&self, pane: &Observed<'_>) -> bool {
        let (state, screen) = look_of(pane);
        self.state.covers(&state) && self.screen == screen
    }
}

/// A pane's state, and its screen's fingerprint.
fn look_of(Observed { listed, tail, assessment }: &Observed<'_>) -> (StateKey, Option<u64>) {
    let snapshot = tail.as_ref().ok().map(|tail| &tail.snapshot);
    (StateKey::of(&listed.pane, snapshot, assessment), snapshot.map(fingerprint))
}
