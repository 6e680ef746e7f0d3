//! The commands in a pane. Shell marks and the prompts in the text both yield the same list of them.

mod echo;
mod marked;

use std::ops::Range;
use std::time::SystemTime;

use crate::model::{CommandState, Marks, Pane};
use crate::text::Snapshot;

/// The statuses that a shell gives a command which the person stopped with Ctrl-C or Ctrl-Z. Those of Ctrl-Z differ
/// between macOS and Linux.
const INTERRUPTIONS: [i32; 3] = [130, 146, 148];
const SIGINT: i32 = 2;

/// How commands were told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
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
    /// The lines of the prompt and the typed command.
    pub echo: Range<usize>,
    /// Offsets in the snapshot.
    pub output: Range<usize>,
    /// The output's beginning is not in the snapshot, or could not be told.
    pub start_is_missing: bool,
}

impl Transcript {
    /// Only `is_shell_line` holds for a snapshot that stops short of the pane's end.
    pub fn read(snapshot: &Snapshot, marks: Option<&Marks>, _pane: Option<&Pane>) -> Self {
        marks.map(|marks| marked::read(snapshot, marks)).unwrap_or_default()
    }

    /// Whether a line is the shell's own: part of a prompt, or typed at one.
    pub fn is_shell_line(&self, _snapshot: &Snapshot, line: usize) -> bool {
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

    /// Whether it is known or taken to have failed. A command that the person interrupted has not.
    pub fn has_failed(&self) -> bool {
        self.state.exit_status().is_some_and(|status| status != 0 && !INTERRUPTIONS.contains(&status))
            || self.signal.is_some_and(|signal| signal != SIGINT)
            || self.failure.is_some()
    }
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
