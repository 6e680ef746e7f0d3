//! Reading as far back in a pane as its commands call for, and telling which of them came after some place.

use crate::analysis::commands::{Located, Transcript};
use crate::error::Result;
use crate::gate::Handle;
use crate::model::{CommandState, Marks, Pane};
use crate::system::rule_file;
use crate::text::cursor::{Page, Source};
use crate::text::{Snapshot, Span, read_tail_until};

const FIRST_ROWS: u64 = 512;
/// After this many rows with no sign of a command, a wait takes a pane to have no shell.
const ROWS_WITHOUT_A_PROMPT: u64 = 10_000;

pub fn how_to_get_marks(pane: &Handle<'_>) -> String {
    format!("This pane has no shell marks. {}", pane.traits().how_to_get_marks)
}

/// Reads ever more of the end of a pane, until it is `enough` or there is no more.
pub async fn read_back(
    source: &impl Source,
    marks: Option<&Marks>,
    facts: &Pane,
    enough: impl Fn(&Snapshot, &Transcript) -> bool + Sync,
) -> Result<(Snapshot, Transcript)> {
    let enough = &enough;
    read_tail_until(FIRST_ROWS, |rows| async move {
        let snapshot = source.read(Span::Tail(rows)).await?;
        let transcript = Transcript::read(&rule_file::rules(), &snapshot, marks, Some(facts));
        let is_enough = snapshot.reaches_top || enough(&snapshot, &transcript);
        Ok(((snapshot, transcript), is_enough))
    })
    .await
}

/// Whether the newest command is there from its start, or reading on would not find it.
pub fn holds_newest(snapshot: &Snapshot, transcript: &Transcript) -> bool {
    let has_given_up = || snapshot.frame.screen_top.saturating_sub(snapshot.row_of(0)) >= ROWS_WITHOUT_A_PROMPT;
    snapshot.frame.alternate_screen
        || transcript.commands.first().map_or_else(has_given_up, |newest| !newest.start_is_missing)
}

/// Where a wait started, stored as the current row and the lines read since, because a trim renumbers rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    /// The row of the first line that the reader has not passed.
    pub reached_row: u64,
    /// The lines that it has passed.
    pub passed: usize,
    /// The terminal's cursor stood at the origin behind some text, such as a prompt.
    pub had_pending_text: bool,
}

impl Origin {
    /// Notes that the reader has passed a page's lines, up to line `end`.
    pub fn pass(&mut self, page: &Page, end: usize) {
        if !page.snapshot.frame.alternate_screen {
            self.passed += end.saturating_sub(page.lines.start);
            self.reached_row = page.snapshot.row_of(end);
        }
    }

    /// Its line in a later snapshot, unless it lies above that.
    pub fn line(&self, snapshot: &Snapshot) -> Option<usize> {
        snapshot.line_at(self.reached_row).min(snapshot.cursor_line()).checked_sub(self.passed)
    }

    /// Whether a command has ended, and later than the origin.
    pub fn precedes_end_of(&self, command: &Located, snapshot: &Snapshot) -> bool {
        let end = command.end_line(snapshot);
        // With no prompt at the origin, a command that had printed its last text by then was still running.
        let was_running = |origin| !self.had_pending_text && snapshot.lines(end..origin).all(str::is_empty);
        let is_placed = end > 0 || !command.start_is_missing;
        matches!(command.state, CommandState::Finished(_))
            && is_placed
            && self.line(snapshot).is_none_or(|origin| end > origin || was_running(origin))
    }
}
