//! Finding the lines on which a marked command was typed.
//!
//! iTerm2 keeps its marks current, except after a clear. What our tmux hook notes goes stale with
//! every trim and resize. So a recorded row is a hint, and the command's echo confirms it.

use std::ops::Range;

use crate::analysis::secrets::MARKER_PREFIX;
use crate::model::{Command, Point};
use crate::text::Snapshot;

/// The most lines that one prompt is taken to have above the command.
pub const PROMPT_LINES: usize = 3;

/// Where a recorded row may be now, lowest first.
pub fn candidates(command: &Command, recorded: Option<Point>, snapshot: &Snapshot) -> impl Iterator<Item = Point> {
    let frame = snapshot.frame;
    let rewrapped = command.noted_at_width.is_some_and(|width| width != frame.width);
    let trim = frame.possible_trim(0);
    let next = move |point: &Point| Some(Point { row: point.row.checked_sub(trim?)?, ..*point });
    std::iter::successors(recorded.filter(|_| !rewrapped), next)
}

/// The lines on which the command was typed, given the offset at which its output ends.
pub fn echo_of(command: &Command, snapshot: &Snapshot, end: usize) -> Option<Range<usize>> {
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
pub fn shown_above(snapshot: &Snapshot, below: usize, typed: &str, exactly: bool) -> Option<usize> {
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

pub fn last_typed_line(command: &Command) -> Option<&str> {
    command.text.as_deref()?.lines().map(str::trim).rfind(|line| !line.is_empty())
}
