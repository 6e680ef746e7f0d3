//! Reading a pane's lines exactly once. `ARCHITECTURE.md` gives the method and its limits.
//!
//! A `Position` holds a row number and fingerprints of the lines above it. The number says where
//! to look, and the fingerprints prove that nothing was cleared, trimmed or rewrapped meanwhile.

mod align;
mod follow;
mod line_hashes;
mod locate;
mod memory;
mod renumbering;
#[cfg(test)]
pub mod tests;
mod token;

use std::future::Future;

pub use follow::{FIRST_CONTEXT_ROWS, Page, follow, lines_before};
use line_hashes::LineHashes;
pub use memory::Cursors;

use crate::error::Result;
use crate::text::{Counters, Snapshot, Span};

/// A pane to read from.
pub trait Source: Sync {
    /// Whole lines that cover the span.
    fn read(&self, span: Span) -> impl Future<Output = Result<Snapshot>> + Send;
}

/// A place between two lines of a pane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    shape: Shape,
    /// The row of the first line in `screen`.
    base_row: u64,
    /// The row of the first line not yet delivered.
    resume_row: u64,
    /// Lines above `base_row`. They were in history, where no program can change them.
    settled: LineHashes,
    /// Delivered lines that were still on the screen.
    screen: LineHashes,
    /// A fingerprint of how the screen's lines begin, kept only in memory and only if nothing settled lies above them.
    labels: Option<line_hashes::Fingerprint>,
    /// The row of the first settled line, if that was the oldest line of the pane.
    origin: Option<u64>,
    /// The low bits of `Frame::quiet_since`.
    quiet_since: Option<u32>,
    /// The terminal's counters, if it has any. They take the place of `quiet_since`.
    counts: Option<Counts>,
    /// `HistoryFacts::samples`, kept only in memory.
    samples: Option<u64>,
    flags: Flags,
}

/// The parts of a frame that row numbers depend on, as far as a cursor has room for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Shape {
    epoch: u16,
    width: u16,
    height: u8,
}

/// The low bits of `Counters`, as far as a cursor has room for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Counts {
    dropped: u32,
    erased: u16,
    generation: u8,
}

/// The mask for the part of a time or a count that a cursor keeps.
const THREE_BYTES: u32 = 0xFF_FFFF;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Flags {
    /// Finished lines already lie beyond this position.
    mid_history: bool,
    /// The lines that come next replace some that were delivered.
    redrawing: bool,
    saw_alternate_screen: bool,
    /// The terminal cursor's line was at this position, and held text.
    had_pending_text: bool,
}

impl Shape {
    fn of(snapshot: &Snapshot) -> Self {
        let frame = &snapshot.frame;
        Self { epoch: frame.epoch as u16, width: frame.width as u16, height: frame.height() as u8 }
    }
}

impl Counts {
    fn of(snapshot: &Snapshot) -> Option<Self> {
        let Counters { dropped, erased, generation } = snapshot.frame.history.counters?;
        Some(Self { dropped: dropped & THREE_BYTES, erased: erased as u16, generation: generation as u8 })
    }
}

impl Position {
    /// The position before `line`.
    pub fn before(snapshot: &Snapshot, line: usize) -> Self {
        let base = snapshot.screen_line().min(line);
        let first = base.saturating_sub(line_hashes::MAX_LINES);
        let (counts, saw_alternate_screen) = (Counts::of(snapshot), snapshot.frame.alternate_screen);
        let is_at_cursor = !snapshot.frame.alternate_screen && line == snapshot.cursor_line() && line < snapshot.len();
        let had_pending_text = is_at_cursor && !snapshot.line(line).is_empty();
        Self {
            shape: Shape::of(snapshot),
            base_row: snapshot.row_of(base),
            resume_row: snapshot.row_of(line),
            settled: LineHashes::of(snapshot.lines(first..base)),
            screen: LineHashes::of(snapshot.lines(base..line)),
            labels: (base == 0).then(|| line_hashes::fingerprint_of_labels(snapshot.lines(0..line))),
            origin: (snapshot.reaches_top && first == 0).then(|| snapshot.row_of(0)),
            quiet_since: quiet_stamp(snapshot).filter(|_| counts.is_none()),
            counts,
            samples: snapshot.frame.history.samples,
            flags: Flags {
                mid_history: line < snapshot.screen_line(),
                had_pending_text,
                saw_alternate_screen,
                redrawing: false,
            },
        }
    }

    /// Whether the terminal cursor's line was at this position when it was made, and held text such as a prompt.
    pub fn had_pending_text(&self) -> bool {
        self.flags.had_pending_text
    }
}

fn quiet_stamp(snapshot: &Snapshot) -> Option<u32> {
    snapshot.frame.quiet_since.map(|seconds| seconds as u32 & THREE_BYTES)
}
