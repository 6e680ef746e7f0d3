//! The selection in copy mode. Copying it would change the person's buffers, so only its corners are read.

use super::Tmux;
use super::command::{Command, Form, PaneNumber};
use super::frame::{Variables, variables};
use crate::error::Result;
use crate::model::{Point, SelectedRange, Selection};
use crate::sync::locked;

const STATE: Variables = variables!(
    "selection_present",
    "selection_start_x",
    "selection_start_y",
    "selection_end_x",
    "selection_end_y",
    "rectangle_toggle",
    "mode-keys",
    "history_size",
    "history_limit"
);

const ABOVE_ANY_HISTORY: u64 = 1 << 30;

impl Tmux {
    pub(super) async fn read_selection(&self, pane: PaneNumber) -> Result<Selection> {
        let reply = self.run_on(pane, [Command::Print(pane, &["#{pane_id}", STATE.format])]).await?;
        let [_, state] = self.record(&reply, 0)?;
        let state = STATE.read(&state);
        // With vi keys the cell under the cursor is selected too. If it is the only one, tmux says that none is present.
        let includes_cursor = state.get::<String>("mode-keys").is_some_and(|keys| keys == "vi");
        let has_corners = state.get::<u32>("selection_start_x").is_some();
        if !(state.is_on("selection_present") || (includes_cursor && has_corners)) {
            return Ok(Selection::default());
        }
        let number = |name| state.get::<u32>(name).ok_or_else(|| self.malformed());
        let (x0, y0) = (number("selection_start_x")?, number("selection_start_y")?);
        let (x1, y1) = (number("selection_end_x")?, number("selection_end_y")?);
        let (size, limit) = (number("history_size")?, number("history_limit")?);
        let past = |col: u32| col.saturating_add(includes_cursor.into());
        let range =
            |start, end: Point| SelectedRange { start, end: Point { col: past(end.col), ..end }, connected: false };
        let at = |col: u32, row: u32| Point { row: row.into(), col };
        let ranges = if state.is_on("rectangle_toggle") {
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

    /// The number of rows in the history of the copy that copy mode shows. `None` if this tmux cannot read that copy.
    ///
    /// A selection counts its rows from the oldest and a capture from the screen, so one needs this to ask for the
    /// other. No format gives it before 3.8. A capture from the oldest row to so many above the screen does, by its
    /// length, and is short if that number is close.
    pub(super) async fn frozen_history_size(&self, pane: PaneNumber) -> Result<Option<u64>> {
        if !locked(&self.version).at_least(3, 6) {
            return Ok(None);
        }
        let form = Form { frozen: true, ..Form::default() };
        let down_to = |above: u64| Command::Capture { pane, start: None, end: Some(-(above as i64)), form };
        let (mut above, mut step) = (ABOVE_ANY_HISTORY, 16);
        loop {
            let state = Command::Print(pane, &["#{pane_id}", "#{history_size}"]);
            let reply = self.run_on(pane, [state, down_to(ABOVE_ANY_HISTORY), down_to(above)]).await?;
            // The first capture is one row, so what the person's hooks print cancels out.
            let more_rows = reply.output(2).lines().count().saturating_sub(reply.output(1).lines().count());
            if more_rows > 0 || above == 0 {
                return Ok(Some(above + more_rows as u64));
            }
            let [_, live_size] = self.record(&reply, 0)?;
            let live_size = live_size.parse().map_err(|_| self.malformed())?;
            above = above.min(live_size).saturating_sub(step);
            step *= 2;
        }
    }
}
