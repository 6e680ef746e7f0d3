//! Finding the commands that a shell recorded in a snapshot of its pane.
//!
//! iTerm2 keeps its marks current, except after a clear. What our tmux hook notes goes stale with
//! every trim and resize. So a recorded row is a hint, and the command's echo confirms it.

use std::ops::Range;

use super::Snapshot;
use crate::model::{Command, CommandState, Marks, Point};

/// The most rows that prompts are taken to fill between one command's output and the next command.
const PROMPT_ROWS: u64 = 24;

#[derive(Debug, PartialEq, Eq)]
pub struct Placed {
    /// The lines of the prompt and the typed command.
    pub echo: Range<usize>,
    /// Offsets in the snapshot.
    pub output: Range<usize>,
    /// The output's beginning is not in the snapshot, or could not be told.
    pub start_is_missing: bool,
}

/// One entry for each of the commands, newest first. The snapshot must reach the end of the pane.
pub fn place(marks: &Marks, snapshot: &Snapshot) -> Vec<Placed> {
    let mut placed: Vec<Placed> = Vec::with_capacity(marks.commands.len());
    for command in &marks.commands {
        let end = match placed.last() {
            None if !matches!(command.state, CommandState::Finished(_)) => snapshot.offset_of(snapshot.used()),
            None => end_of(command, snapshot, snapshot.cursor_line()),
            // What the newer command printed fills the snapshot, so none of this one is left.
            Some(newer) if newer.start_is_missing => snapshot.offset_of(0),
            Some(newer) => end_of(command, snapshot, newer.echo.start),
        };
        placed.push(match start_of(command, snapshot, end) {
            Some(line) => {
                let typed = command.text.as_ref().map_or(1, |text| text.lines().count());
                let first = match command.prompt {
                    Some(prompt) if command.output.is_some_and(|at| at.row == snapshot.row_of(line)) => {
                        snapshot.line_at(prompt.row)
                    }
                    _ => line.saturating_sub(typed),
                };
                let start = snapshot.offset_of(line);
                Placed { echo: first..line, output: start..end.max(start), start_is_missing: false }
            }
            None => Placed { echo: 0..0, output: snapshot.offset_of(0)..end, start_is_missing: true },
        });
    }
    placed
}

/// What was typed, if that is known.
pub fn typed<'a>(command: &'a Command, placed: &Placed, snapshot: &Snapshot) -> Option<&'a str> {
    let echo = placed.echo.clone().last().map(|line| snapshot.line(line));
    let echoed = echo.zip(last_typed_line(command)).is_some_and(|(echo, typed)| echo.ends_with(typed));
    command.text.as_deref().filter(|_| echoed || !command.text_is_doubtful)
}

/// The lines of a command's output.
pub fn output<'a>(command: &Command, placed: &Placed, snapshot: &'a Snapshot) -> Vec<&'a str> {
    let mut lines: Vec<&str> = snapshot.slice(placed.output.clone()).lines().map(str::trim_end).collect();
    // A prompt at which the person only pressed Enter leaves no mark, and is no output.
    let echo = placed.echo.clone().last().map(|line| snapshot.line(line));
    let prompt = echo.zip(last_typed_line(command)).and_then(|(echo, typed)| echo.strip_suffix(typed));
    let prompt = prompt.filter(|_| command.state != CommandState::Running).map_or("", str::trim_end);
    while lines.last().is_some_and(|last| last.is_empty() || *last == prompt) {
        lines.pop();
    }
    lines
}

/// Where a recorded row may be now, lowest first.
fn candidates(command: &Command, recorded: Option<Point>, snapshot: &Snapshot) -> impl Iterator<Item = Point> {
    let frame = snapshot.frame;
    let rewrapped = command.noted_at_width.is_some_and(|width| width != frame.width);
    let trim = frame.possible_trim(0);
    let next = move |point: &Point| Some(Point { row: point.row.checked_sub(trim?)?, ..*point });
    std::iter::successors(recorded.filter(|_| !rewrapped), next)
}

/// `below` is the line of the next command, or of the prompt that awaits one.
fn end_of(command: &Command, snapshot: &Snapshot, below: usize) -> usize {
    let last_row = snapshot.row_of((below + 1).min(snapshot.len()));
    let reach = if command.noted_at_width.is_some() { PROMPT_ROWS } else { u64::MAX };
    match candidates(command, command.end, snapshot).find(|end| end.row < last_row) {
        Some(end) if snapshot.row_of(below).saturating_sub(end.row) <= reach => snapshot.offset_at(end),
        _ => snapshot.offset_of(below),
    }
}

/// The line at which the output starts, given the offset at which it ends.
fn start_of(command: &Command, snapshot: &Snapshot, end: usize) -> Option<usize> {
    let typed = last_typed_line(command);
    let in_reach = |line: &usize| *line > 0 && snapshot.offset_of(*line) <= end;
    let mut hinted = candidates(command, command.output, snapshot)
        .filter(|start| start.row < snapshot.frame.end)
        .map(|start| snapshot.line_at(start.row))
        .filter(in_reach)
        .peekable();
    let nearest = hinted.peek().copied();
    let Some(typed) = typed.filter(|_| !command.text_is_doubtful || nearest.is_none()) else { return nearest };
    let rewrapped = candidates(command, command.output, snapshot).next().is_none();
    let may_be_above = candidates(command, command.output, snapshot).any(|start| start.row <= snapshot.row_of(0));
    // A right prompt may follow the command, so at a recorded row it need not end the line.
    hinted.find(|&line| snapshot.line(line - 1).contains(typed)).or_else(|| {
        let echoes = |line: &usize| {
            let prompt = snapshot.line(line - 1).split("   ").find_map(|part| part.strip_suffix(typed));
            let prompt = prompt.or_else(|| snapshot.line(line - 1).strip_suffix(typed));
            prompt.is_some_and(|prompt| prompt.ends_with(char::is_whitespace) && !prompt.trim().is_empty())
        };
        let searchable = rewrapped || snapshot.reaches_top || !may_be_above;
        let by_text = (1..=snapshot.len()).rev().filter(in_reach).find(echoes).filter(|_| searchable);
        // iTerm2 moves its marks with the text, so they hold even where the echo was redrawn.
        by_text.or(nearest.filter(|_| command.noted_at_width.is_none()))
    })
}

fn last_typed_line(command: &Command) -> Option<&str> {
    command.text.as_deref()?.lines().map(str::trim).rfind(|line| !line.is_empty())
}
