//! The output and exit status of a command that the person ran.

use serde_json::{Value, json};

use super::{MAX_BYTES, NOTE, PANE, SESSION_ID, TEXT, TRUNCATED, reading, untrusted, with};
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::{Command, CommandState, Marks};
use crate::text::commands::{self, Placed};
use crate::text::{MAX_ROWS, Purpose, Snapshot, Span, budget};
use crate::toolbox::schema::Type::{Boolean, Choice, Integer};
use crate::toolbox::schema::{Field, key, nullable, optional};
use crate::toolbox::{Access, Call, Tool};

const MOST_COMMANDS: usize = 1000;
const TAIL_LINES: usize = 200;
const COMMAND_BYTES: usize = 4096;

const FIELDS: (&[Field], &[Field]) = (
    &[
        SESSION_ID,
        optional("back", Integer, "0 (default) is the newest command, 1 the one before"),
        optional("failed", Boolean, "Count only commands that exited non-zero"),
        MAX_BYTES,
    ],
    &[
        PANE,
        nullable("command", "As typed"),
        nullable("working_directory", "Path"),
        key("state", Choice(&["running", "finished", "unknown"])),
        nullable("exit_status", "Never guessed"),
        TEXT,
        key("omitted_lines", Integer),
        TRUNCATED,
        NOTE,
    ],
);

pub fn tool() -> Tool {
    let description = "Get a command that ran in a pane, with its output and exit status. Use it to learn why a build or \
                       test failed. Without shell marks it gives the pane's last lines.";
    Tool::new("get_command_output", Access::Read, untrusted(description), FIELDS, get_command_output)
}

pub fn how_to_get_marks(pane: &Handle<'_>) -> String {
    format!("This pane has no shell marks. {}", pane.traits().how_to_get_marks)
}

const COVERED: &str = "A full-screen program is showing. Until it exits, the terminal hides the commands and output \
                       on the screen behind it.";

async fn get_command_output(call: Call) -> Result<Value> {
    let back = call.args.within("back", 0..=MOST_COMMANDS - 1)?.unwrap_or(0);
    let (failed, max_bytes) = (call.args.flag("failed")?, call.args.max_bytes()?);
    let pane = call.pane().await?;
    let mut count = back + 1;
    let mut marks = loop {
        let Some(mut marks) = pane.marks(count).await? else {
            return tail(&pane, max_bytes, &how_to_get_marks(&pane)).await;
        };
        let has_failed = |index: &usize| marks.commands[*index].state.exit_status().is_some_and(|status| status != 0);
        let (known, wanted) =
            (marks.commands.len(), Vec::from_iter((0..marks.commands.len()).filter(|i| !failed || has_failed(i))));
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
                return tail(&pane, max_bytes, "No command with an exit status is marked in this pane's history.")
                    .await;
            }
            None if wanted.is_empty() => {
                let message = format!(
                    "No failed command among the {known} that this pane has marked. Call again without `failed`."
                );
                return Err(Error::Refused(message));
            }
            None => {
                let kind = if failed { "failed commands" } else { "commands" };
                return Err(Error::argument(
                    "back",
                    format!("= {back} is out of range: this pane has marked {} {kind}.", wanted.len()),
                ));
            }
        }
    };
    // Its echo is covered too, so looking for it could only find an earlier run.
    if marks.commands.len() > 1 && marks.commands[0].hides_earlier_commands {
        marks.commands.remove(0);
    }
    let command = &marks.commands[marks.commands.len() - 1];
    let is_running = command.state == CommandState::Running;
    let purpose = match &marks.commands[0] {
        Command { state: CommandState::Running, noted_at_width: Some(width), .. } if !is_running => {
            Purpose::MainScreen { width: *width }
        }
        _ => Purpose::Tracking,
    };
    let (snapshot, mut placed) = locate_oldest(&pane, &marks, purpose).await?;
    let (screen, screen_start) = (snapshot.screen(), snapshot.offset_of(snapshot.screen_line()));
    let is_covered = snapshot.frame.alternate_screen && !is_running;
    let end_is_covered = is_covered && placed.output.end >= screen_start;
    if end_is_covered {
        placed.output.end = screen_start;
    }
    let (lines, note) = if snapshot.frame.alternate_screen && is_running {
        (screen.iter().collect(), Some("It is a full-screen program, so this is its screen."))
    } else {
        let not_found = placed.start_is_missing.then_some(
            "The command's own line was not found: it has left the history or was cleared. The text may start too \
             late or too early.",
        );
        (commands::output(command, &placed, &snapshot), is_covered.then_some(COVERED).or(not_found))
    };
    let fitted = budget::head_and_tail(&lines, max_bytes);
    let result = json!({
        "session_id": pane.id(),
        "command": commands::typed(command, &placed, &snapshot).map(|text| budget::cut(text, COMMAND_BYTES)),
        "working_directory": command.working_directory,
        "state": match command.state {
            CommandState::Running => "running",
            CommandState::Finished(_) => "finished",
            CommandState::Unknown => "unknown",
        },
        "exit_status": command.state.exit_status(),
        "text": fitted.text,
        "omitted_lines": lines.len() - fitted.lines,
        "truncated": fitted.lines < lines.len() || fitted.cut || placed.start_is_missing || end_is_covered,
    });
    Ok(with(result, "note", note))
}

/// Reads back far enough to hold the oldest of the commands, which must not be empty.
pub async fn locate_oldest(pane: &Handle<'_>, marks: &Marks, purpose: Purpose) -> Result<(Snapshot, Placed)> {
    let mut rows = 512;
    loop {
        let snapshot = pane.snapshot(Span::Tail(rows), purpose).await?;
        let placed = commands::place(marks, &snapshot).pop().ok_or(Error::Internal("NoCommand"))?;
        if !placed.start_is_missing || snapshot.reaches_top || rows >= MAX_ROWS {
            return Ok((snapshot, placed));
        }
        rows = (rows * 6).min(MAX_ROWS);
    }
}

async fn tail(pane: &Handle<'_>, max_bytes: usize, note: &str) -> Result<Value> {
    let snapshot = reading::last_lines(pane, TAIL_LINES, max_bytes).await?;
    let view =
        snapshot.view(snapshot.len_without_blank_tail().saturating_sub(TAIL_LINES)..snapshot.len_without_blank_tail());
    let fitted = budget::tail(view.iter(), max_bytes);
    let omitted = view.lines.len() - fitted.lines;
    Ok(json!({
        "session_id": pane.id(), "command": null, "working_directory": pane.info().await?.working_directory,
        "state": "unknown", "exit_status": null, "text": fitted.text, "omitted_lines": omitted,
        "truncated": omitted > 0 || fitted.cut, "note": format!("These are the pane's last lines. {note}"),
    }))
}
