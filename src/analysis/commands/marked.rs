//! The commands that a shell or the terminal has marked, placed in a snapshot.

use std::ops::Range;

use super::echo::{PROMPT_LINES, candidates, echo_of, last_typed_line, shown_above};
use super::typed::Typed;
use super::{Boundaries, Located, Transcript, split_prompt};
use crate::analysis::rules::Rulebook;
use crate::model::{Command, CommandState, Marks, Point};
use crate::text::Snapshot;

/// The most rows that prompts are taken to fill between one command's output and the next command.
const PROMPT_ROWS: u64 = 24;

pub fn read(rules: &Rulebook, snapshot: &Snapshot, marks: &Marks) -> Transcript {
    let mut commands: Vec<Located> = Vec::with_capacity(marks.commands.len());
    for command in &marks.commands {
        commands.push(locate(rules, command, commands.last(), snapshot));
    }
    let at_prompt = marks.prompt.is_some() && !snapshot.frame.alternate_screen;
    let newest = marks.commands.first().zip(commands.first());
    let prompt = newest.and_then(|(command, located)| prompt_text(command, &located.echo, snapshot));
    let upper = prompt.and_then(|prompt| upper_prompt_lines(marks, snapshot, prompt)).unwrap_or(0..0);
    let repeats_the_prompt = |line: &usize| {
        let text = snapshot.line(*line);
        snapshot.lines(upper.clone()).any(|upper| upper == text) || prompt.is_some_and(|prompt| is_unused(prompt, text))
    };
    let typing = (at_prompt && snapshot.reaches_end()).then(|| being_typed(snapshot));
    let typed = commands.iter().map(|command| command.echo.clone()).chain(typing).flatten();
    let mut shell_lines = Vec::from_iter(typed.chain((0..snapshot.len()).filter(repeats_the_prompt)));
    shell_lines.sort_unstable();
    Transcript { commands, at_prompt, boundaries: Boundaries::Marks, opener: None, shell_lines }
}

/// Places a command above the one that followed it.
fn locate(rules: &Rulebook, command: &Command, newer: Option<&Located>, snapshot: &Snapshot) -> Located {
    let end = match newer {
        None if !matches!(command.state, CommandState::Finished(_)) => {
            snapshot.offset_of(snapshot.len_without_blank_tail())
        }
        None => end_of(command, snapshot, snapshot.cursor_line()),
        // What the newer command printed fills the snapshot, so none of this one is left.
        Some(newer) if newer.start_is_missing => snapshot.offset_of(0),
        Some(newer) => end_of(command, snapshot, newer.echo.start),
    };
    let (echo, start_is_missing) = if command.is_pane_program {
        program_start(command, snapshot)
    } else {
        echo_of(command, snapshot, end).map_or((0..0, true), |echo| (echo, false))
    };
    let start = snapshot.offset_of(echo.end);
    let is_echoed =
        last_typed_line(command).is_some_and(|typed| shown_above(snapshot, echo.end, typed, true).is_some());
    let end = prompt_text(command, &echo, snapshot).map_or(end, |prompt| before_unused(prompt, snapshot, start..end));
    let mut located = Located {
        text: match &command.text {
            Some(text) => (is_echoed || !command.text_is_doubtful).then(|| text.clone()),
            None => typed_on(echo.clone(), snapshot).filter(|_| !command.text_is_doubtful),
        },
        echo,
        output: start..end.max(start),
        start_is_missing,
        ..Located::unplaced(command)
    };
    if !command.is_pane_program {
        located.read_ending(snapshot);
    }
    // A status can be lost, as it is when its mark leaves the history.
    if located.state == CommandState::Finished(None) && located.signal.is_none() {
        located.failure = located.verdict(rules, snapshot);
    }
    located
}

/// What was typed on some lines, for marks that do not say.
fn typed_on(echo: Range<usize>, snapshot: &Snapshot) -> Option<String> {
    let (line, (_, first)) = echo.clone().find_map(|line| Some((line, split_prompt(snapshot.line(line))?)))?;
    Some(Typed::read(snapshot, line, first, echo.end).text).filter(|text| !text.is_empty())
}

/// The empty echo of a pane's own program, and whether the start of its output is lost. With no recorded row it starts
/// at the top, which is lost only if the history has overflowed.
fn program_start(command: &Command, snapshot: &Snapshot) -> (Range<usize>, bool) {
    let (line, is_lost) = match command.output {
        Some(start) => (snapshot.line_at(start.row), start.row < snapshot.row_of(0)),
        None => (0, !snapshot.reaches_top || snapshot.frame.possible_trim(0).is_some()),
    };
    (line..line, is_lost)
}

/// Where some output ends, without the prompts below it that were left unused.
fn before_unused(prompt: &str, snapshot: &Snapshot, output: Range<usize>) -> usize {
    let lines = super::lines_before(snapshot, output.start)..super::lines_before(snapshot, output.end);
    let with_text = lines.rev().filter(|line| !snapshot.line(*line).is_empty());
    let first_unused = with_text.take_while(|line| is_unused(prompt, snapshot.line(*line))).last();
    first_unused.map_or(output.end, |line| snapshot.offset_of(line))
}

/// What stands before the command on its line. Nothing while it runs, since it may show a prompt like that itself.
fn prompt_text<'a>(command: &Command, echo: &Range<usize>, snapshot: &'a Snapshot) -> Option<&'a str> {
    let echo = snapshot.line(echo.clone().last()?);
    let (prompt, _) = echo.rsplit_once(last_typed_line(command)?)?;
    Some(prompt).filter(|prompt| !prompt.trim().is_empty() && command.state != CommandState::Running)
}

/// A prompt that the person left with Enter or Ctrl-C leaves no mark, and is no output.
fn is_unused(prompt: &str, line: &str) -> bool {
    line == prompt.trim_end() || (line.starts_with(prompt) && line.ends_with("^C"))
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

/// `below` is the line of the next command, or of the prompt that awaits one.
fn end_of(command: &Command, snapshot: &Snapshot, below: usize) -> usize {
    let last_row = snapshot.row_of((below + 1).min(snapshot.len()));
    let reach = if command.noted_at_width.is_some() { PROMPT_ROWS } else { u64::MAX };
    match candidates(command, command.end, snapshot).find(|end| end.row < last_row) {
        Some(end) if snapshot.row_of(below).saturating_sub(end.row) <= reach => snapshot.offset_at(end),
        _ => snapshot.offset_of(below),
    }
}

/// The lines of the command that is being typed at a prompt.
fn being_typed(snapshot: &Snapshot) -> Range<usize> {
    let was_wrapped_by_the_shell = |line: &usize| snapshot.reaches_right_edge(*line);
    let cursor_line = snapshot.cursor_line();
    (0..cursor_line).rev().take_while(was_wrapped_by_the_shell).last().unwrap_or(cursor_line)..snapshot.len()
}
