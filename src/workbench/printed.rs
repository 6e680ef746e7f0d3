//! Reading what a command has printed, from between its markers.

use std::ops::Range;

use super::backend::with_markers;
use super::markers::{self, Marker};
use crate::error::Result;
use crate::gate::Handle;
use crate::model::Point;
use crate::operations::commands::problems::Problems;
use crate::text::{Purpose, Snapshot, Span, read_tail_until};

const FIRST_READ_ROWS: u64 = 200;

/// A command's output, redacted, as far as its pane holds it.
#[derive(Clone, Default)]
pub struct Printed {
    pub text: String,
    pub problems: Problems,
    pub has_start: bool,
    pub has_end: bool,
}

/// The end of a pane before a command is typed. It tells output from what came earlier, if the start marker is erased.
pub async fn baseline(pane: &Handle<'_>) -> Result<Snapshot> {
    pane.snapshot(Span::Tail(FIRST_READ_ROWS), Purpose::Display).await
}

/// Reads ever further back, until the start of the command `id` or that of the history.
pub async fn read(pane: &Handle<'_>, id: &str, baseline: &Snapshot) -> Result<Printed> {
    let (snapshot, top, start, end) = read_tail_until(FIRST_READ_ROWS, |rows| async move {
        let (snapshot, markers) = with_markers(pane.snapshot(Span::Tail(rows), Purpose::Display)).await?;
        let is_full_screen = snapshot.frame.alternate_screen;
        let top = if is_full_screen { snapshot.frame.screen_top } else { snapshot.row_of(0) };
        // A command can print its own markers again, as by capturing its pane, so the outermost ones count.
        let in_reach = || markers.iter().filter(|marker| marker.row >= top);
        let row_after = |marker: &Marker| marker.row + 1;
        let start = in_reach().find(|marker| marker.text == markers::start(id)).map(row_after);
        let end = in_reach().rfind(|marker| marker.text == markers::end(id)).map(row_after);
        let is_enough = start.is_some() || is_full_screen || snapshot.reaches_top;
        Ok(((snapshot, top, start, end), is_enough))
    })
    .await?;
    let from = start.or_else(|| first_changed_row(baseline, &snapshot).filter(|_| !snapshot.frame.alternate_screen));
    let printed = excerpt(pane, &snapshot, from.unwrap_or(top)..end.unwrap_or(snapshot.frame.end));
    Ok(Printed { has_start: start.is_some(), has_end: end.is_some(), ..printed })
}

fn excerpt(pane: &Handle<'_>, snapshot: &Snapshot, rows: Range<u64>) -> Printed {
    let offset = |row| snapshot.offset_at(Point { row, col: 0 });
    let mut lines = Vec::from_iter(snapshot.slice(offset(rows.start)..offset(rows.end)).trim_end().lines());
    // tmux writes this at the foot of a pane whose shell has exited.
    if snapshot.frame.is_dead && lines.pop_if(|line| line.starts_with("Pane is dead")).is_some() {
        while lines.pop_if(|line| line.is_empty()).is_some() {}
    }
    let problems = Problems::in_lines(pane.id(), snapshot, snapshot.line_at(rows.start), &lines);
    Printed { text: lines.join("\n"), problems, ..Printed::default() }
}

/// The first row of `now` that differs from `before`, unless the history has moved, so that they cannot be compared.
fn first_changed_row(before: &Snapshot, now: &Snapshot) -> Option<u64> {
    let above = now.line_starting_at(before.row_of(0))?;
    let compared = now.lines(above..now.len()).zip(before.lines(0..before.len()));
    let same = compared.take_while(|(now, before)| now == before).count();
    let history_is_intact = same > 0 && before.row_of(same) >= before.frame.screen_top;
    history_is_intact.then(|| now.row_of(above + same))
}
