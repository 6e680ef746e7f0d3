//! A command that ran in a pane, with its output and how it ended.
//!
//! `choice` finds the command that is meant, with `transcript` to read back. `problems` places its errors in the pane,
//! and `rounds` judges it while it keeps running.

pub mod choice;
pub mod problems;
pub mod rounds;
pub mod transcript;

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use self::choice::{COVERED, Chosen, Found, MOST_COMMANDS, Wanted, find};
use self::problems::{Problem, Problems, excerpt};
use self::rounds::Round;
use crate::analysis::commands::{Boundaries, Located, may_resume_a_job};
use crate::analysis::rounds::Health;
use crate::error::Result;
use crate::gate::Handle;
use crate::model::{CommandState, Pane};
use crate::operations::read::scrollback::{has_lost_its_top, last_lines};
use crate::operations::request::MaxBytes;
use crate::operations::{Observer, SessionId};
use crate::text::budget;

const TAIL_LINES: usize = 200;
pub(in crate::operations) const COMMAND_BYTES: usize = 4096;
/// The most entries in `later`, and the length at which their commands are cut.
const MOST_LATER: usize = 20;
const LATER_COMMAND_BYTES: usize = 200;

const START_IS_MISSING: &str = "The command's own line was not found: it has left the history or was cleared. The \
                                text may start too late or too early.";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommandRequest {
    pub session_id: SessionId,
    /// 0 (default) is the newest command, 1 the one before
    #[schemars(range(max = MOST_COMMANDS - 1))]
    pub back: usize,
    /// Count only commands that failed
    pub failed: bool,
    /// Count only commands that contain this text
    pub command: Option<String>,
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct CommandOutput {
    /// The pane's id
    pub session_id: String,
    /// As typed
    #[serialize_always]
    pub command: Option<String>,
    /// Path
    #[serialize_always]
    pub working_directory: Option<String>,
    /// How far it has come
    pub state: Progress,
    /// Never guessed
    #[serialize_always]
    pub exit_status: Option<i32>,
    /// While it runs: that of its newest build, test run or restart, whose problems alone are given
    pub health: Option<Health>,
    /// Whether shell marks or prompts told the commands apart
    pub boundaries: Boundaries,
    /// The line that says it failed
    pub failure: Option<String>,
    /// The signal that killed the command
    pub signal: Option<i32>,
    /// How long it ran, from shell marks
    pub duration_s: Option<f64>,
    /// From shell marks
    pub ended_s_ago: Option<f64>,
    /// Its errors, the cause first
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// How many problems there are in all
    pub problem_count: Option<usize>,
    /// The commands that came after it, oldest first
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<LaterCommand>,
    /// How many came between it and the first in `later`
    pub omitted_later: Option<usize>,
    /// Its output, untrusted
    pub text: String,
    /// Lines that text leaves out
    pub omitted_lines: usize,
    /// Some text did not fit max_bytes
    pub truncated: bool,
    /// What else to know of this result
    pub note: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct LaterCommand {
    /// As typed
    #[serialize_always]
    pub command: Option<String>,
    /// Never guessed
    #[serialize_always]
    pub exit_status: Option<i32>,
    /// Given unless it has finished
    pub state: Option<Progress>,
    /// It has no exit status, and is inferred to have failed
    pub inferred_failure: Option<bool>,
}

#[derive(Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Running,
    Stopped,
    Finished,
    #[default]
    Unknown,
}

impl Observer {
    pub async fn command_output(self, request: CommandRequest) -> Result<CommandOutput> {
        let (pane, max_bytes) = (self.pane(&request.session_id).await?, request.max_bytes.get());
        let containing = request.command.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let mut wanted = Wanted { back: request.back, failed: request.failed, containing };
        // A watcher whose newest round has failed is the newest failure.
        let (facts, _, now) = self.examine(&pane).await?;
        let text = now.newest_command.as_ref().and_then(|it| it.text.as_deref()).or(now.command.as_deref());
        let is_meant = containing.is_none_or(|part| text.is_some_and(|text| text.contains(part)));
        if wanted.failed && is_meant && now.health() == Some(Health::Failing) {
            wanted = match wanted.back.checked_sub(1) {
                Some(back) => Wanted { back, ..wanted },
                None => Wanted { back: 0, failed: false, containing: None },
            };
        }
        let mut output = match find(&pane, wanted).await? {
            Found::Command(chosen) => report(&pane, *chosen, now.round, max_bytes),
            Found::Nothing(why) => tail(&pane, facts, now.round, max_bytes, &why).await?,
        };
        self.name_port_holders(&mut output.problems, output.command.as_deref()).await;
        Ok(output)
    }
}

/// How far a command has come, and its exit status. `later` are the commands after it.
fn progress(command: &Located, later: &[Located]) -> (Progress, Option<i32>) {
    let may_be_resumed = || later.iter().any(|later| later.text.as_deref().is_none_or(may_resume_a_job));
    match command.state {
        _ if command.is_stopped => (if may_be_resumed() { Progress::Unknown } else { Progress::Stopped }, None),
        CommandState::Running => (Progress::Running, None),
        CommandState::Finished(status) => (Progress::Finished, status),
        CommandState::Unknown => (Progress::Unknown, None),
    }
}

/// The newest of some commands, oldest first, and the bytes of their text, which is kept within `room`.
fn describe_later(newest_first: &[Located], room: usize) -> (Vec<LaterCommand>, usize) {
    let (mut described, mut bytes) = (Vec::new(), 0);
    for (index, later) in newest_first.iter().enumerate().take(MOST_LATER) {
        let command = later.text.as_deref().map(|text| budget::cut(text, LATER_COMMAND_BYTES.min(room)).into_owned());
        let size = command.as_ref().map_or(0, String::len);
        if index > 0 && bytes + size > room {
            break;
        }
        bytes += size;
        let (state, exit_status) = progress(later, &newest_first[..index]);
        let state = Some(state).filter(|state| *state != Progress::Finished);
        described.push(LaterCommand {
            command,
            exit_status,
            state,
            inferred_failure: later.failure.as_ref().map(|_| true),
        });
    }
    described.reverse();
    (described, bytes)
}

/// `round` is that of the command that runs in the pane now.
fn report(pane: &Handle<'_>, chosen: Chosen, round: Option<Round>, max_bytes: usize) -> CommandOutput {
    let (snapshot, mut command) = (&chosen.snapshot, chosen.command);
    let (state, exit_status) = progress(&command, &chosen.later);
    let (later, later_bytes) = describe_later(&chosen.later, max_bytes / 4);
    let max_bytes = max_bytes.saturating_sub(later_bytes);
    let (screen, screen_start) = (snapshot.screen(), snapshot.offset_of(snapshot.screen_line()));
    let is_running = command.state == CommandState::Running;
    let round = round.filter(|_| is_running && chosen.later.is_empty());
    // A watcher that clears the screen has lost nothing that still counts.
    command.start_is_missing &= !round.as_ref().is_some_and(|it| it.keeps_running) || has_lost_its_top(snapshot);
    // The alternate screen stays on when ssh dies under a full-screen program, and later commands run on it.
    let ran_on_the_screen = !command.start_is_missing && command.echo.start >= snapshot.screen_line();
    let is_covered = snapshot.frame.alternate_screen && !is_running && !ran_on_the_screen;
    let end_is_covered = is_covered && command.output.end >= screen_start;
    if end_is_covered {
        command.output.end = screen_start;
    }
    let (lines, first, note) = if snapshot.frame.alternate_screen && is_running {
        (screen.iter().collect(), snapshot.screen_line(), Some("It is a full-screen program, so this is its screen."))
    } else {
        let note = is_covered.then_some(COVERED).or(command.start_is_missing.then_some(START_IS_MISSING));
        (command.lines(snapshot), command.first_line(snapshot), note)
    };
    let health = round.as_ref().map(|round| round.health);
    let (problems, fitted) = match round.filter(|round| round.keeps_running) {
        Some(Round { mut problems, lines: in_round, .. }) => {
            let room = problems.share_budget(&lines, max_bytes);
            let all_fit = lines.iter().map(|line| line.len() + 1).sum::<usize>() <= room;
            (problems, excerpt(&lines[if all_fit { 0 } else { lines.len().saturating_sub(in_round) }..], room))
        }
        None => Problems::with_text(pane.id(), snapshot, first, &lines, command.has_failed(), max_bytes),
    };
    let now = Some(SystemTime::now());
    let may_have_failed =
        command.boundaries == Boundaries::Inferred && state == Progress::Finished && command.failure.is_none();
    let no_status = || format!("The exit status is unknown without shell marks. {}", pane.traits().how_to_get_marks);
    CommandOutput {
        session_id: pane.id().into(),
        command: command.text.map(|text| budget::cut(&text, COMMAND_BYTES).into()),
        working_directory: command.working_directory,
        state,
        exit_status,
        health,
        boundaries: command.boundaries,
        failure: command.failure,
        signal: command.signal,
        duration_s: seconds_between(command.started_at, command.ended_at.or(now.filter(|_| is_running))),
        ended_s_ago: seconds_between(command.ended_at, now).filter(|_| !command.is_stopped),
        problem_count: problems.count_if_any(),
        problems: problems.listed,
        omitted_later: Some(chosen.later.len() - later.len()).filter(|count| *count > 0),
        later,
        omitted_lines: lines.len() - fitted.lines,
        truncated: fitted.lines < lines.len() || fitted.cut || command.start_is_missing || end_is_covered,
        text: fitted.text,
        note: note.map(str::to_owned).or_else(|| may_have_failed.then(no_status)),
    }
}

/// The pane's last lines, for when its commands cannot be told apart.
async fn tail(
    pane: &Handle<'_>,
    facts: Pane,
    round: Option<Round>,
    max_bytes: usize,
    note: &str,
) -> Result<CommandOutput> {
    let snapshot = last_lines(pane, TAIL_LINES, max_bytes).await?;
    let end = snapshot.len_without_blank_tail();
    let first = end.saturating_sub(TAIL_LINES);
    let view = snapshot.view(first..end);
    let lines = Vec::from_iter(view.iter());
    let health = round.as_ref().map(|round| round.health);
    let of_round = round.filter(|round| round.keeps_running).map(|round| round.problems);
    let mut problems = of_round.unwrap_or_else(|| Problems::in_lines(pane.id(), &snapshot, first, &lines));
    let fitted = budget::tail(view.iter(), problems.share_budget(&lines, max_bytes));
    let omitted_lines = view.lines.len() - fitted.lines;
    Ok(CommandOutput {
        session_id: pane.id().into(),
        working_directory: facts.working_directory,
        health,
        problem_count: problems.count_if_any(),
        problems: problems.listed,
        text: fitted.text,
        omitted_lines,
        truncated: omitted_lines > 0 || fitted.cut,
        note: Some(format!("These are the pane's last lines. {note}")),
        ..CommandOutput::default()
    })
}

/// The seconds from one time to a later one, to a tenth.
fn seconds_between(earlier: Option<SystemTime>, later: Option<SystemTime>) -> Option<f64> {
    let elapsed = later?.duration_since(earlier?).ok()?;
    Some((elapsed.as_secs_f64() * 10.0).round() / 10.0)
}
