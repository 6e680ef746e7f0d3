//! A command that ran in a pane, with its output and how it ended.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::request::MaxBytes;
use super::scrollback::{last_lines, place_of};
use super::transcript::{how_to_get_marks, read_back};
use super::{Observer, SessionId};
use crate::commands::{Boundaries, Located, Transcript};
use crate::cursor::Source;
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{Command, CommandState, Marks};
use crate::problems;
use crate::text::{Purpose, Snapshot, Span, budget};

const MOST_COMMANDS: usize = 1000;
const TAIL_LINES: usize = 200;
pub(super) const COMMAND_BYTES: usize = 4096;

const COVERED: &str = "A full-screen program is showing. Until it exits, the terminal hides the commands and output \
                       on the screen behind it.";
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
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct CommandOutput {
    pub session_id: String,
    /// As typed
    #[serialize_always]
    pub command: Option<String>,
    /// Path
    #[serialize_always]
    pub working_directory: Option<String>,
    pub state: Progress,
    /// Never guessed
    #[serialize_always]
    pub exit_status: Option<i32>,
    #[schemars(description = "")]
    pub boundaries: Boundaries,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    pub text: String,
    pub omitted_lines: usize,
    pub truncated: bool,
    pub note: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Running,
    Finished,
    #[default]
    Unknown,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Problem {
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub at: String,
}

/// The errors in some lines, which start at line `first` of a snapshot.
pub fn problems_in(pane: &str, snapshot: &Snapshot, first: usize, lines: &[&str]) -> Vec<Problem> {
    let placed = |problems::Problem { index, message, file, line }| Problem {
        message,
        file,
        line,
        at: place_of(pane, snapshot, (first + index).min(snapshot.len().saturating_sub(1))),
    };
    problems::find(lines).into_iter().map(placed).collect()
}

/// A pane that is read for one purpose.
struct ReadFor<'a>(&'a Handle<'a>, Purpose);

impl Source for ReadFor<'_> {
    fn read(&self, span: Span) -> impl Future<Output = Result<Snapshot>> + Send {
        self.0.snapshot(span, self.1)
    }
}

impl Observer {
    pub async fn command_output(self, request: CommandRequest) -> Result<CommandOutput> {
        let CommandRequest { back, failed, .. } = request;
        let (pane, max_bytes) = (self.pane(&request.session_id).await?, request.max_bytes.get());
        let mut count = back + 1;
        let mut marks = loop {
            let Some(mut marks) = pane.marks(count).await? else {
                return tail(&pane, max_bytes, &how_to_get_marks(&pane)).await;
            };
            let known = marks.commands.len();
            let has_failed = |index: usize| marks.commands[index].state.exit_status().is_some_and(|status| status != 0);
            let wanted = Vec::from_iter((0..known).filter(|index| !failed || has_failed(*index)));
            match wanted.get(back) {
                Some(index) => {
                    marks.commands.truncate(index + 1);
                    break marks;
                }
                None if known == count && count < MOST_COMMANDS => count = (count * 8).min(MOST_COMMANDS),
                None if marks.commands.first().is_some_and(|newest| newest.hides_earlier_commands) => {
                    return Err(Error::unavailable("That command", format!("{COVERED} Call again then")));
                }
                // The mark of a long command leaves the history with its first line, and its status goes with it.
                None if back == 0 && marks.commands.first().is_none_or(|newest| newest.id.is_empty()) => {
                    let note = "No command with an exit status is marked in this pane's history.";
                    return tail(&pane, max_bytes, note).await;
                }
                None if wanted.is_empty() => {
                    return Err(Error::Refused(format!(
                        "No failed command among the {known} that this pane has marked. Call again without `failed`."
                    )));
                }
                None => {
                    let kind = if failed { "failed commands" } else { "commands" };
                    let problem = format!("= {back} is out of range: this pane has marked {} {kind}.", wanted.len());
                    return Err(Error::argument("back", problem));
                }
            }
        };
        // Its echo is covered too, so looking for it could only find an earlier run.
        if marks.commands.len() > 1 && marks.commands[0].hides_earlier_commands {
            marks.commands.remove(0);
        }
        let holds_oldest = |_: &Snapshot, transcript: &Transcript| {
            transcript.commands.last().is_some_and(|oldest| !oldest.start_is_missing)
        };
        let (source, facts) = (ReadFor(&pane, purpose(&marks)), pane.info_with_job().await?);
        let (snapshot, mut transcript) = read_back(&source, Some(&marks), &facts, holds_oldest).await?;
        let command = transcript.commands.pop().ok_or(Error::Internal("NoCommand"))?;
        Ok(report(pane.id(), &snapshot, command, max_bytes))
    }
}

/// An earlier command than the running one is on the main screen, which a full-screen program may be covering.
fn purpose(marks: &Marks) -> Purpose {
    match &marks.commands[..] {
        [Command { state: CommandState::Running, noted_at_width: Some(width), .. }, _, ..] => {
            Purpose::MainScreen { width: *width }
        }
        _ => Purpose::Tracking,
    }
}

fn report(pane: &str, snapshot: &Snapshot, mut command: Located, max_bytes: usize) -> CommandOutput {
    let (screen, screen_start) = (snapshot.screen(), snapshot.offset_of(snapshot.screen_line()));
    let is_running = command.state == CommandState::Running;
    let is_covered = snapshot.frame.alternate_screen && !is_running;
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
    let fitted = problems::fit(&lines, max_bytes);
    CommandOutput {
        session_id: pane.into(),
        command: command.text.map(|text| budget::cut(&text, COMMAND_BYTES).into()),
        working_directory: command.working_directory,
        state: match command.state {
            CommandState::Running => Progress::Running,
            CommandState::Finished(_) => Progress::Finished,
            CommandState::Unknown => Progress::Unknown,
        },
        exit_status: command.state.exit_status(),
        boundaries: command.boundaries,
        problems: problems_in(pane, snapshot, first, &lines),
        omitted_lines: lines.len() - fitted.lines,
        truncated: fitted.lines < lines.len() || fitted.cut || command.start_is_missing || end_is_covered,
        text: fitted.text,
        note: note.map(str::to_owned),
    }
}

/// The pane's last lines, for when its commands cannot be told apart.
async fn tail(pane: &Handle<'_>, max_bytes: usize, note: &str) -> Result<CommandOutput> {
    let snapshot = last_lines(pane, TAIL_LINES, max_bytes).await?;
    let end = snapshot.len_without_blank_tail();
    let view = snapshot.view(end.saturating_sub(TAIL_LINES)..end);
    let fitted = budget::tail(view.iter(), max_bytes);
    let omitted_lines = view.lines.len() - fitted.lines;
    Ok(CommandOutput {
        session_id: pane.id().into(),
        working_directory: pane.info().await?.working_directory,
        text: fitted.text,
        omitted_lines,
        truncated: omitted_lines > 0 || fitted.cut,
        note: Some(format!("These are the pane's last lines. {note}")),
        ..CommandOutput::default()
    })
}
