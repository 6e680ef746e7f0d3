//! The commands in a pane. Shell marks and the prompts in the text both yield the same list of them.
//!
//! `marked` places what a shell has recorded, with the help of `echo`. `inferred` reads the text alone: `prompt` says
//! which lines look like prompts, with `template` for unusual ones, `candidates` which of those are, and `headers`,
//! `typed` and `status` what is in them. `ending` serves both.

mod candidates;
#[cfg(test)]
mod corpus;
mod echo;
mod ending;
#[cfg(test)]
pub mod fixture;
mod foreground;
mod headers;
mod inferred;
mod marked;
mod prompt;
mod status;
mod template;
#[cfg(test)]
mod tests;
mod typed;

use std::ops::Range;
use std::time::SystemTime;

use crate::analysis::problems;
use crate::analysis::programs::{is_failure, is_interruption};
use crate::analysis::rules::Rulebook;
use crate::model::{Command, CommandState, Holder, Marks, Pane};
use crate::text::{Snapshot, budget};
pub use ending::{answers_no, may_resume_a_job};
pub use foreground::may_change_directory;
use foreground::{Foreground, opens_a_shell};
use prompt::Prompt;
pub use typed::join_continued;

/// How many lines a program is taken to print at most, once it is interrupted.
const LINES_AFTER_INTERRUPTION: usize = 60;

/// How commands were told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(description = "")]
pub enum Boundaries {
    Marks,
    Inferred,
    #[default]
    None,
}

/// A snapshot, read as prompts, commands and their output.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    /// Newest first.
    pub commands: Vec<Located>,
    /// A shell awaits a command.
    pub at_prompt: bool,
    /// Those of the waiting prompt, or else of the newest command.
    pub boundaries: Boundaries,
    /// Which of the commands opened the shell that is now in use, as `ssh` does. Those before it ran inside it.
    pub opener: Option<usize>,
    /// The lines that are part of a prompt or were typed at one, in order.
    shell_lines: Vec<usize>,
}

/// A command, and where it is in a snapshot.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Located {
    /// Its mark's id. Empty if it was inferred.
    pub id: String,
    pub boundaries: Boundaries,
    /// What was typed, if that is known.
    pub text: Option<String>,
    pub working_directory: Option<String>,
    pub state: CommandState,
    pub signal: Option<i32>,
    pub started_at: Option<SystemTime>,
    pub ended_at: Option<SystemTime>,
    /// The line by which a command with no exit status is taken to have failed.
    pub failure: Option<String>,
    /// Its job was stopped, as by Ctrl-Z. The shell went on as if it had finished, so `state` says that.
    pub is_stopped: bool,
    /// The lines of the prompt and the typed command.
    pub echo: Range<usize>,
    /// Offsets in the snapshot.
    pub output: Range<usize>,
    /// The output's beginning is not in the snapshot, or could not be told.
    pub start_is_missing: bool,
}

impl Transcript {
    /// Only `is_shell_line` holds for a snapshot that stops short of the pane's end.
    pub fn read(rules: &Rulebook, snapshot: &Snapshot, marks: Option<&Marks>, pane: Option<&Pane>) -> Self {
        let foreground = Foreground::of(pane);
        let shows_an_agent = pane.and_then(|pane| pane.foreground.as_ref()).is_some_and(|job| job.agent.is_some());
        let may_show_prompts = !snapshot.frame.alternate_screen && !snapshot.frame.is_dead && !shows_an_agent;
        let infer_from = |line| may_show_prompts.then(|| inferred::read(rules, snapshot, line, &foreground)).flatten();
        let Some(marks) = marks else {
            let from_the_job =
                || may_show_prompts.then(|| inferred::read_without_prompts(rules, snapshot, &foreground))?;
            let mut transcript = infer_from(0).or_else(from_the_job).unwrap_or_default();
            if foreground.holder != Holder::RemoteShell {
                transcript.set_directory(pane.and_then(|pane| pane.working_directory.as_deref()));
            }
            return transcript;
        };
        let marked = Self { opener: opener_among(marks, pane), ..marked::read(rules, snapshot, marks) };
        if !may_have_stopped(marks, pane) {
            return marked;
        }
        // A command that has just ended, and whose mark is late, also leaves a shell at a prompt, but one that ran nothing.
        let is_another_shell = |inner: &Self| {
            let ran_something = inner.commands.iter().any(|command| command.text.is_some());
            inner.boundaries == Boundaries::Inferred && (marked.opener == Some(0) || ran_something)
        };
        match infer_from(marked.commands[0].echo.end).filter(is_another_shell) {
            Some(inner) => inner.inside(marked),
            None => marked,
        }
    }

    /// The commands of the shell that is now in use, without those of the shells from which it was opened.
    pub fn of_this_shell(&self) -> &[Located] {
        &self.commands[..self.opener.unwrap_or(self.commands.len())]
    }

    /// Adds the commands of the shell whose newest command opened this one.
    fn inside(mut self, outer: Self) -> Self {
        self.opener = self.opener.or(Some(self.commands.len()));
        self.commands.extend(outer.commands);
        self.shell_lines.extend(outer.shell_lines);
        self.shell_lines.sort_unstable();
        self
    }

    /// Gives the shell's present directory to the commands since it last may have changed.
    fn set_directory(&mut self, directory: Option<&str>) {
        let stays = |command: &&mut Located| command.text.as_deref().is_some_and(|text| !may_change_directory(text));
        for command in self.commands.iter_mut().take(self.opener.unwrap_or(usize::MAX)).take_while(stays) {
            command.working_directory = directory.map(str::to_owned);
        }
    }

    /// Whether a line is the shell's own: part of a prompt, or typed at one.
    pub fn is_shell_line(&self, line: usize) -> bool {
        self.shell_lines.binary_search(&line).is_ok()
    }
}

impl Located {
    /// Its output, without blank lines at the end.
    pub fn lines<'a>(&self, snapshot: &'a Snapshot) -> Vec<&'a str> {
        snapshot.slice(self.output.clone()).trim_end().lines().map(str::trim_end).collect()
    }

    /// The line on which its output starts.
    pub fn first_line(&self, snapshot: &Snapshot) -> usize {
        lines_before(snapshot, self.output.start)
    }

    /// One past the last line that holds any of its output.
    pub fn end_line(&self, snapshot: &Snapshot) -> usize {
        lines_before(snapshot, self.output.end)
    }

    /// Whether it is known or taken to have failed. A command that the person interrupted has not, nor one that
    /// only answers no.
    pub fn has_failed(&self) -> bool {
        let has_failed = |status| is_failure(status) && !answers_no(self.text.as_deref(), status);
        self.state.exit_status().is_some_and(has_failed) && !self.is_stopped
            || self.signal.is_some_and(|signal| !is_interruption(signal))
            || self.failure.is_some()
    }

    /// What a mark says by itself, with no place in a snapshot.
    pub fn unplaced(mark: &Command) -> Self {
        Self {
            id: mark.id.clone(),
            boundaries: Boundaries::Marks,
            text: mark.text.clone().filter(|_| !mark.text_is_doubtful),
            working_directory: mark.working_directory.clone(),
            state: mark.state,
            signal: mark.signal,
            started_at: mark.started_at,
            ended_at: mark.ended_at,
            ..Self::default()
        }
    }

    /// Takes account of what the shell printed when the command gave the terminal back.
    fn read_ending(&mut self, snapshot: &Snapshot) {
        if let CommandState::Finished(status) = self.state {
            self.output.end = ending::end_without_sign(snapshot, &self.output);
            self.is_stopped = ending::was_stopped(self.text.as_deref(), status, snapshot.slice(self.output.clone()));
        }
    }

    /// The line by which its output says that it failed, unless the person interrupted it.
    fn verdict(&self, rules: &Rulebook, snapshot: &Snapshot) -> Option<String> {
        let first = self.first_line(snapshot);
        let red_in = |index| snapshot.red_text(first + index);
        verdict_in(rules, self.text.as_deref(), &self.lines(snapshot), red_in).filter(|_| !self.is_stopped)
    }

    fn is_in_background(&self) -> bool {
        self.text.as_deref().is_some_and(|text| text.ends_with('&'))
    }
}

/// Which of the marked commands opened the shell that is now in use, as `ssh` does.
pub fn opener_among(marks: &Marks, pane: Option<&Pane>) -> Option<usize> {
    let foreground = Foreground::of(pane);
    let leads_elsewhere = foreground.holder == Holder::RemoteShell;
    marks.commands.iter().position(|command| {
        let opens_one = command.text.as_deref().is_some_and(opens_a_shell);
        match command.state {
            CommandState::Running => opens_one || leads_elsewhere && foreground.is_exact,
            // The shell that it opened makes marks too.
            CommandState::Unknown => opens_one && leads_elsewhere,
            CommandState::Finished(_) => false,
        }
    })
}

/// Whether the newest marked command may be running a shell that makes no marks.
pub fn may_have_stopped(marks: &Marks, pane: Option<&Pane>) -> bool {
    let foreground = Foreground::of(pane);
    // By a name alone, a shell may be a script.
    let shows_a_shell = match foreground.holder {
        Holder::Shell => foreground.is_exact,
        Holder::RemoteShell => pane.is_some(),
        Holder::Program => false,
    };
    let is_running = marks.commands.first().is_some_and(|newest| newest.state == CommandState::Running);
    is_running && (shows_a_shell || opener_among(marks, pane) == Some(0))
}

/// A line as it is given for `Located::failure`.
fn as_failure(line: &str) -> String {
    budget::cut(line.trim(), problems::MAX_MESSAGE_BYTES).into_owned()
}

/// The prompt in a line that is known to hold one, and what follows it.
pub fn split_prompt(line: &str) -> Option<(&str, &str)> {
    let usual = Prompt::parse(line, None).filter(|_| !prompt::is_top_of_frame(line));
    usual.filter(|usual| usual.is_telling).or(Prompt::in_frame(line)).or(usual).map(|found| (found.text, found.typed))
}

/// The line by which a command's output says that it failed, unless the person interrupted it.
pub fn verdict_in<'r>(
    rules: &Rulebook,
    command: Option<&str>,
    lines: &[&str],
    red_in: impl Fn(usize) -> &'r str,
) -> Option<String> {
    let shows_ctrl_c = |line: &&str| line.starts_with("^C") || line.ends_with("^C");
    if lines.iter().rev().take(LINES_AFTER_INTERRUPTION).any(shows_ctrl_c) {
        return None;
    }
    Some(as_failure(lines[problems::failure_of(&rules.errors, command, lines, red_in)?.index]))
}

/// How many lines start before an offset.
fn lines_before(snapshot: &Snapshot, offset: usize) -> usize {
    let (mut low, mut high) = (0, snapshot.len());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if snapshot.offset_of(middle) < offset { (middle + 1, high) } else { (low, middle) };
    }
    low
}
