//! From rows of cells to the lines a person sees. No I/O, and nothing of either terminal's format.

pub mod budget;
pub mod cursor;
mod highlights;
mod row;
mod snapshot;
mod style;
mod tail;

pub use row::{Row, RowBuilder, is_tag};
pub use snapshot::Snapshot;
pub use style::{CellStyle, Color};
pub use tail::read_tail_until;

use crate::model::{Point, Visibility};

/// The most rows that one read may hold.
pub const MAX_ROWS: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Span {
    /// The screen, and this many rows of history above it.
    Tail(u64),
    /// `count` rows starting at row `from`, or at the oldest row if that one is gone.
    Rows { from: u64, count: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub span: Span,
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Display,
    /// A cursor will rest on the result, so the frame must be exactly that of the rows.
    Tracking,
    /// The rows that the person was looking at when they made the selection.
    Selection,
    /// As `Tracking`, but with the main screen in place of a full-screen program's, if the terminal can give it.
    /// `width` is the pane's when that program started.
    MainScreen {
        width: u32,
    },
}

/// Consecutive rows of a pane.
#[derive(Clone, Debug)]
pub struct Capture {
    pub frame: Frame,
    pub first_row: u64,
    /// No older row is retained.
    pub reaches_top: bool,
    pub rows: Vec<Row>,
    pub visibility: Visibility,
}

/// A pane's geometry at the moment of a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub width: u32,
    pub screen_top: u64,
    /// One past the screen's last row.
    pub end: u64,
    pub cursor: Point,
    pub alternate_screen: bool,
    pub numbering: Numbering,
    pub history: HistoryFacts,
    /// Changes when the pane's id comes to mean another process. See `Frame::epoch_of`.
    pub epoch: u64,
    /// When the pane last printed, in seconds, given only if any later output would change the value.
    pub quiet_since: Option<u64>,
    /// The pane's program has ended, and the terminal only keeps its text.
    pub is_dead: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbering {
    /// A row keeps its number while older rows are dropped.
    Absolute,
    /// The oldest row is always 0. A full history drops a tenth of itself at once and renumbers the rest.
    Trimmed { history_limit: u64 },
}

/// What a terminal can tell about the ways in which its rows change. The default is that it tells nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HistoryFacts {
    pub counters: Option<Counters>,
    /// A digest of rows spread over the history, given only if any trim would change it.
    pub samples: Option<u64>,
    /// The terminal may break a wrapped line in two when it rewraps, or when a full-screen program starts.
    pub breaks_wrapped_lines: bool,
}

/// The terminal's own count of what has renumbered its rows. All these numbers wrap around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counters {
    /// The rows that trims have taken from the top.
    pub dropped: u32,
    /// The rows that have left the history in any other way: by a clear, or by a resize.
    pub erased: u32,
    /// Rises by one each time the history is rewrapped or cleared.
    pub generation: u32,
}

impl Frame {
    /// An epoch from a hash of the terminal's process and one of the pane's, which a dead pane may no longer have.
    pub fn epoch_of(terminal: u32, process: Option<u32>) -> u64 {
        u64::from(terminal) << 32 | u64::from(process.unwrap_or(0))
    }

    /// The part of the epoch that stands for the pane's process, if the terminal says.
    pub fn process(&self) -> Option<u32> {
        Some(self.epoch as u32).filter(|process| *process != 0)
    }

    /// Whether the pane is, as far as the terminal says, the one that had `epoch`.
    pub fn is_of_epoch(&self, epoch: u64) -> bool {
        self.epoch == epoch || (self.process().is_none() && self.epoch >> 32 == epoch >> 32)
    }

    pub fn height(&self) -> u64 {
        self.end - self.screen_top
    }

    /// The number of rows by which a trim renumbers, if one may have happened.
    /// `slack` allows for rows that a taller screen has since taken back from history.
    pub fn possible_trim(&self, slack: u64) -> Option<u64> {
        let Numbering::Trimmed { history_limit } = self.numbering else { return None };
        let trim = (history_limit / 10).max(1);
        (self.screen_top + slack + trim > history_limit).then_some(trim)
    }
}
