//! The selection in copy mode. Copying it would change the person's buffers, so only its corners are read.

use super::Tmux;
use super::capture::numbers;
use super::command::{Command, PaneNumber};
use crate::error::Result;
use crate::model::{Point, SelectedRange, Selection};

const FIELDS: [&str; 6] = [
    "#{pane_id}",
    "#{selection_present}",
    "#{selection_start_x} #{selection_start_y} #{selection_end_x} #{selection_end_y}",
    "#{rectangle_toggle}",
    "#{mode-keys}",
    "#{history_size} #{history_limit}",
];

impl Tmux {
    pub(super) async fn read_selection(&self, pane: PaneNumber) -> Result<Selection> {
        let reply = self.run_on(pane, [Command::Print(pane, &FIELDS)]).await?;
        let [_, present, corners, rectangle, keys, history] = self.record(&reply, 0)?;
        if present != "1" {
            return Ok(Selection::default());
        }
        let ([x0, y0, x1, y1], [size, limit]) =
            numbers(&corners).zip(numbers(&history)).ok_or_else(|| self.malformed())?;
        // With vi keys the cell under the cursor is selected too.
        let past = |col: u32| col.saturating_add(u32::from(keys == "vi"));
        let range =
            |start, end: Point| SelectedRange { start, end: Point { col: past(end.col), ..end }, connected: false };
        let at = |col: u32, row: u32| Point { row: row.into(), col };
        let ranges = if rectangle == "1" {
            let rows = (y0.min(y1)..=y0.max(y1)).take(crate::text::MAX_ROWS as usize + 1);
            rows.map(|row| range(at(x0.min(x1), row), at(x0.max(x1), row))).collect()
        } else {
            vec![range(at(x0, y0).min(at(x1, y1)), at(x0, y0).max(at(x1, y1)))]
        };
        let note = (!reply.version.at_least(3, 6) && size >= limit - limit / 10).then_some(
            "tmux before 3.6 cannot read the copy that was selected from. If the pane has printed since, \
             this is other text.",
        );
        Ok(Selection { ranges, note })
    }
}
