//! Finding the commands that a shell recorded in a snapshot of its pane.
//!
//! iTerm2 keeps its marks current, except after a clear. What our tmux hook notes goes stale with
//! every trim and resize. So a recorded row is a hint, and the command's echo confirms it.

use std::ops::Range;

use super::Snapshot;
use crate::model::{Command, CommandState, Marks, Point};
use crate::secrets::MARKER_PREFIX;

/// The most rows that prompts are taken to fill between one command's output and the next command.
const PROMPT_ROWS: u64 = 24;
/// The most lines that one prompt is taken to have above the command.
const PROMPT_LINES: usize = 3;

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
            None if !matches!(command.state, CommandState::Finished(_)) => {
                snapshot.offset_of(snapshot.len_without_blank_tail())
            }
            None => end_of(command, snapshot, snapshot.cursor_line()),
            // What the newer command printed fills the snapshot, so none of this one is left.
            Some(newer) if newer.start_is_missing => snapshot.offset_of(0),
            Some(newer) => end_of(command, snapshot, newer.echo.start),
        };
        if command.is_pane_program {
            placed.push(place_program(command, snapshot, end));
            continue;
        }
        placed.push(match echo_of(command, snapshot, end) {
            Some(echo) => {
                let start = snapshot.offset_of(echo.end);
                Placed { echo, output: start..end.max(start), start_is_missing: false }
            }
            None => Placed { echo: 0..0, output: snapshot.offset_of(0)..end, start_is_missing: true },
        });
    }
    placed
}

/// With no recorded row, a program's output starts at the top, which is lost only if the history has overflowed.
fn place_program(command: &Command, snapshot: &Snapshot, end: usize) -> Placed {
    let (line, start_is_missing) = match command.output {
        Some(start) => (snapshot.line_at(start.row), start.row < snapshot.row_of(0)),
        None => (0, !snapshot.reaches_top || snapshot.frame.possible_trim(0).is_some()),
    };
    let start = snapshot.offset_of(line);
    Placed { echo: line..line, output: start..end.max(start), start_is_missing }
}

/// What was typed, if that is known.
pub fn typed<'a>(command: &'a Command, placed: &Placed, snapshot: &Snapshot) -> Option<&'a str> {
    let echoed =
        last_typed_line(command).is_some_and(|typed| shown_above(snapshot, placed.echo.end, typed, true).is_some());
    command.text.as_deref().filter(|_| echoed || !command.text_is_doubtful)
}

/// The lines of a command's output.
pub fn output<'a>(command: &Command, placed: &Placed, snapshot: &'a Snapshot) -> Vec<&'a str> {
    let mut lines: Vec<&str> = snapshot.slice(placed.output.clone()).lines().map(str::trim_end).collect();
    let prompt = prompt_text(command, placed, snapshot);
    while lines.pop_if(|last| last.is_empty() || prompt.is_some_and(|prompt| is_unused(prompt, last))).is_some() {}
    lines
}

/// What stands before the command on its line. Nothing while it runs, since it may show a prompt like that itself.
fn prompt_text<'a>(command: &Command, placed: &Placed, snapshot: &'a Snapshot) -> Option<&'a str> {
    let echo = snapshot.line(placed.echo.clone().last()?);
    let (prompt, _) = echo.rsplit_once(last_typed_line(command)?)?;
    Some(prompt).filter(|prompt| !prompt.trim().is_empty() && command.state != CommandState::Running)
}

/// A prompt that the person left with Enter or Ctrl-C leaves no mark, and is no output.
fn is_unused(prompt: &str, line: &str) -> bool {
    line == prompt.trim_end() || (line.starts_with(prompt) && line.ends_with("^C"))
}

/// Tells whether a line is the shell's own: part of a prompt, or typed at one.
pub fn shell_lines<'a>(marks: &Marks, snapshot: &'a Snapshot) -> impl Fn(usize) -> bool + use<'a> {
    let placed = place(marks, snapshot);
    let at_prompt = marks.prompt.is_some() && snapshot.reaches_end() && !snapshot.frame.alternate_screen;
    let newest = marks.commands.first().zip(placed.first());
    let prompt = newest.and_then(|(command, placed)| prompt_text(command, placed, snapshot));
    let upper = prompt.and_then(|prompt| upper_prompt_lines(marks, snapshot, prompt)).unwrap_or(0..0);
    let typing = at_prompt.then(|| being_typed(snapshot));
    let ranges = Vec::from_iter(placed.into_iter().map(|placed| placed.echo).chain(typing));
    move |line| {
        let text = snapshot.line(line);
        ranges.iter().any(|range| range.contains(&line))
            || snapshot.lines(upper.clone()).any(|upper| upper == text)
            || prompt.is_some_and(|prompt| is_unused(prompt, text))
    }
}

/// The lines of the waiting prompt above its last, which is known by looking as it did before the newest command.
/// What lies below that line is a background job's output.
fn upper_prompt_lines(marks: &Marks, snapshot: &Snapshot, last_line: &str) -> Option<Range<usize>> {
    let in_snapshot = |start: &Point| (snapshot.row_of(0)..=snapshot.frame.cursor.row).contains(&start.row);
    let start = candidates(marks.commands.first()?, marks.prompt, snapshot).find(in_snapshot)?;
    let top = snapshot.line_at(start.row);
    let mut lines = (top..snapshot.len()).take(PROMPT_LINES + 1);
    let last = lines.find(|&line| snapshot.line(line).contains(last_line.trim_end()))?;
    // A prompt that starts in mid-row shares its first line with output.
    Some((top + usize::from(start.col > 0)).min(last)..last)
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

/// The lines on which the command was typed, given the offset at which its output ends.
fn echo_of(command: &Command, snapshot: &Snapshot, end: usize) -> Option<Range<usize>> {
    let in_reach = |line: &usize| *line > 0 && snapshot.offset_of(*line) <= end;
    let recorded = candidates(command, command.output, snapshot).next();
    // Output can quote a command, so its text alone counts only if the recorded row fails or may have moved.
    let is_above = !snapshot.reaches_top && recorded.is_some_and(|start| start.row <= snapshot.row_of(0));
    let unmoved = recorded.filter(|start| start.row < snapshot.frame.end && snapshot.frame.possible_trim(0).is_none());
    let unmoved = unmoved.map(|start| snapshot.line_at(start.row)).filter(in_reach);
    let upwards = (1..=snapshot.len()).rev().filter(in_reach).filter(|_| !is_above);
    let typed = last_typed_line(command);
    let shows_typed = |line: usize, exactly: bool| shown_above(snapshot, line, typed?, exactly);

    let below = if let Some(echo) = &command.echo {
        // The hook saw only the screen, which the start of a very long line has left.
        let is_echo = |line: &usize| {
            let shown = snapshot.line(line - 1);
            shown == echo || (echo.len() >= snapshot.frame.width as usize && shown.ends_with(echo))
        };
        let is_typed = |line: &usize| !command.text_is_doubtful && shows_typed(*line, true).is_some();
        // Out of its context, the hook's copy of a line may be redacted differently.
        let is_redacted = |line: &usize| snapshot.line(line - 1).contains(MARKER_PREFIX);
        let at_its_row = unmoved.filter(|line| is_echo(line) || is_typed(line) || is_redacted(line));
        at_its_row.or_else(|| upwards.clone().find(is_echo)).or_else(|| upwards.clone().find(is_typed))?
    } else {
        // iTerm2 moves its marks with the text, so they hold even where the echo was redrawn.
        let at_its_row = unmoved.filter(|line| shows_typed(*line, false).is_some());
        at_its_row.or_else(|| upwards.clone().find(|line| shows_typed(*line, true).is_some())).or(unmoved)?
    };
    let earlier_lines = command.text.as_ref().map_or(0, |text| text.lines().count().saturating_sub(1));
    let by_text = shows_typed(below, false).unwrap_or(below - 1).saturating_sub(earlier_lines);
    let prompt_rows = command.prompt.zip(recorded).and_then(|(prompt, output)| output.row.checked_sub(prompt.row));
    let by_rows = prompt_rows.map(|rows| snapshot.line_at(snapshot.row_of(below).saturating_sub(rows)));
    // More than a few lines between the prompt and the command are a background job's output.
    let first = by_rows.filter(|first| first + PROMPT_LINES >= by_text).unwrap_or(by_text);
    Some(first.min(below - 1)..below)
}

/// The line on which `typed` starts, if it is shown so that it ends on the line above `below`.
/// `exactly` asks for a prompt before it, and for nothing after it but a prompt on the right.
fn shown_above(snapshot: &Snapshot, below: usize, typed: &str, exactly: bool) -> Option<usize> {
    let last = snapshot.line(below.checked_sub(1)?);
    let after_a_prompt = |text: &str| {
        text.strip_suffix(typed)
            .is_some_and(|prompt| prompt.ends_with(char::is_whitespace) && !prompt.trim().is_empty())
    };
    if last.contains(typed) {
        return (!exactly || after_a_prompt(last) || last.split("   ").any(after_a_prompt)).then_some(below - 1);
    }
    // zsh and fish wrap a long command themselves, so its rows are separate lines.
    let mut wanted = typed.chars().rev().filter(|character| !character.is_whitespace()).peekable();
    for line in (0..below).rev() {
        let shown = snapshot.line(line).chars().rev().filter(|character| !character.is_whitespace());
        for character in shown {
            if wanted.next_if_eq(&character).is_none() {
                return (wanted.peek().is_none() && line + 1 < below).then_some(line);
            }
        }
        if snapshot.line(line).is_empty() && line + 1 < below {
            break;
        }
    }
    None
}

/// The lines of the command that is being typed at a prompt.
fn being_typed(snapshot: &Snapshot) -> Range<usize> {
    let was_wrapped_by_the_shell = |line: &usize| snapshot.reaches_right_edge(*line);
    let cursor_line = snapshot.cursor_line();
    (0..cursor_line).rev().take_while(was_wrapped_by_the_shell).last().unwrap_or(cursor_line)..snapshot.len()
}

fn last_typed_line(command: &Command) -> Option<&str> {
    command.text.as_deref()?.lines().map(str::trim).rfind(|line| !line.is_empty())
}
