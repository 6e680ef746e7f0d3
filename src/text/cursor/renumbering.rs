//! What the terminal's facts say has happened to a position's row numbers, before any text is compared.

use super::{Counts, Position, Shape, THREE_BYTES, quiet_stamp};
use crate::text::{Numbering, Snapshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Renumbering {
    pub same_width: bool,
    /// The number of rows by which the terminal says that it has renumbered.
    pub shift: u64,
    /// The step by which it may have renumbered unseen.
    pub possible_trim: Option<u64>,
    /// The position's row has certainly left the history, by this many rows.
    pub overflow: Option<u64>,
    /// The terminal says that the history was cleared, and that this many rows went with it.
    pub cleared: Option<u64>,
    /// Another process has the pane now.
    pub replaced: bool,
}

impl Renumbering {
    pub fn since(position: &Position, snapshot: &Snapshot) -> Self {
        let (frame, now, then) = (&snapshot.frame, Shape::of(snapshot), position.shape);
        let (same_width, same_size) = (now.width == then.width, (now.width, now.height) == (then.width, then.height));
        let counts = position.counts.zip(Counts::of(snapshot));
        let dropped = counts.map(|(then, now)| u64::from(now.dropped.wrapping_sub(then.dropped) & THREE_BYTES));
        let generations = counts.map(|(then, now)| now.generation.wrapping_sub(then.generation));
        let counted_shift = dropped.filter(|_| generations == Some(0) && same_width);

        let is_quiet = position.quiet_since.is_some() && position.quiet_since == quiet_stamp(snapshot);
        let has_same_samples = position.samples.is_some() && position.samples == frame.history.samples;
        let possible_trim = match same_size {
            _ if counted_shift.is_some() || dropped == Some(0) => None,
            // Rows were dropped, but perhaps at another width, so their number says nothing.
            _ if dropped.is_some() => Some(1),
            true => frame.possible_trim(0).filter(|_| !is_quiet && !has_same_samples),
            false => frame.possible_trim(frame.height()),
        };
        let has_absolute_top = frame.numbering == Numbering::Absolute && same_width && snapshot.reaches_top;
        let oldest_row = counted_shift.or(has_absolute_top.then(|| snapshot.row_of(0)));
        let erased = counts.map(|(then, now)| now.erased.wrapping_sub(then.erased));
        // Several generations may also be a resize there and back. That can add rows, and erases only some of them.
        let rows_before = position.resume_row.min(position.base_row.max(frame.height()));
        let took_all = |rows: u16| rows.cast_signed() > 0 && u64::from(rows) + dropped.unwrap_or(0) >= rows_before;
        let is_a_clear = |rows: &u16| match generations {
            None | Some(0) => false,
            Some(1) => *rows > 0,
            Some(_) => took_all(*rows),
        };
        // Under a full-screen program, a rewrap waits until it ends.
        let may_be_cleared = same_size && !position.flags.saw_alternate_screen && !frame.alternate_screen;
        Self {
            same_width,
            shift: counted_shift.unwrap_or(0),
            possible_trim,
            overflow: oldest_row.and_then(|oldest| oldest.checked_sub(position.resume_row)).filter(|rows| *rows > 0),
            cleared: erased.filter(|rows| may_be_cleared && is_a_clear(rows)).map(u64::from),
            replaced: frame.process().is_some() && now.epoch != then.epoch,
        }
    }
}
