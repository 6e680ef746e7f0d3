//! Reading on from a position, and back from one.

use std::ops::Range;

use super::align::{Aligner, Fit};
use super::locate::{Doubt, Located, locate};
use super::{LineHashes, Position, Shape, Source};
use crate::error::Result;
use crate::text::{MAX_ROWS, Snapshot, Span};

/// The rows of history that a new position remembers, so that repeated output can be told apart later.
pub const FIRST_CONTEXT_ROWS: u64 = 2048;
/// The rows read above a position, to confirm that row numbers still mean what they did.
const CONTEXT_ROWS: u64 = 64;

const LOST: &str = "The cursor's place is gone or cannot be recognised, as after a clear or more output than the history \
                    holds. Reading went on from the oldest line that survives.";
const REPETITION: &str = "The output repeats itself, so the cursor's place fits more than once. Lines that only repeat \
                          those already returned may be left out.";
const REPLACED: &str = "The pane's program was restarted. What was on its screen at that moment is lost.";

/// What one read from a position gives. The ranges are lines of `snapshot`.
#[derive(Debug)]
pub struct Page {
    pub snapshot: Snapshot,
    /// Finished lines to deliver. Only a first line can exceed the budget.
    pub lines: Range<usize>,
    /// Lines that may still change.
    pub pending: Range<usize>,
    /// Lines that have reached the history, and are held back until the alternate screen is left.
    pub held: Range<usize>,
    pub next: Position,
    /// Lines may have been missed, or come again.
    pub expired: bool,
    /// Why it has expired, and where `lines` start.
    pub note: Option<&'static str>,
    pub redrawn: bool,
    pub has_more: bool,
    /// Lines that come again unchanged, after a redraw or when the place is lost.
    repeated: Vec<Range<usize>>,
}

impl Page {
    /// Whether a line among `lines` is known to have been in the pane, as it is now, before the position was made.
    pub fn is_from_before(&self, line: usize) -> bool {
        self.repeated.iter().any(|lines| lines.contains(&line))
    }
}

/// The finished lines after a position, or without one from the top of the screen.
pub async fn follow(source: &impl Source, from: Option<&Position>, max_bytes: usize) -> Result<Page> {
    let Some(from) = from else {
        let snapshot = source.read(Span::Tail(FIRST_CONTEXT_ROWS)).await?;
        let line = snapshot.main_screen_line();
        let start = Position::before(&snapshot, line);
        let fit = Some(Fit { base: line as isize, delivered: line, resume: line });
        return Ok(paginate(&start, Located { snapshot, fit, doubt: None }, max_bytes));
    };
    let mut rows = (max_bytes as u64 / 16).clamp(1024, 8192);
    loop {
        let mut located = locate(source, from, CONTEXT_ROWS, rows).await?;
        if located.fit.is_none() && !located.snapshot.reaches_top && !located.snapshot.frame.alternate_screen {
            located.snapshot = source.read(Span::Rows { from: 0, count: rows }).await?;
        }
        if located.snapshot.frame.alternate_screen && !located.snapshot.reaches_end() {
            let snapshot = source.read(Span::Tail(0)).await?;
            if !snapshot.frame.alternate_screen {
                continue;
            }
            (located.snapshot, located.fit) = (snapshot, None);
        }
        let page = paginate(from, located, max_bytes);
        let ran_out_of_rows = page.has_more && page.lines.end == finished(&page.snapshot);
        if !ran_out_of_rows || rows >= MAX_ROWS {
            return Ok(page);
        }
        rows = (rows * 4).min(MAX_ROWS);
    }
}

/// A snapshot with `rows` rows above a position, the line at the position, and whether that is a guess.
/// `None` if the place has left the history.
pub async fn lines_before(source: &impl Source, at: &Position, rows: u64) -> Result<Option<(Snapshot, usize, bool)>> {
    let Located { mut snapshot, fit, doubt } = locate(source, at, rows, 1).await?;
    let Some(fit) = fit.filter(|_| doubt != Some(Doubt::Replaced)) else { return Ok(None) };
    let mut line = fit.delivered.min(snapshot.len());
    if !snapshot.reaches_top && snapshot.row_of(line) - snapshot.row_of(0) < rows {
        // A search found the place near the top of what it read.
        let again = locate(source, &Position::before(&snapshot, line), rows, 1).await?;
        if let Some(fit) = again.fit.filter(|_| again.doubt.is_none()) {
            (line, snapshot) = (fit.delivered.min(again.snapshot.len()), again.snapshot);
        }
    }
    Ok(Some((snapshot, line, doubt.is_some())))
}

/// The number of finished lines. Those on the screen count only if all of it was read, since the cursor is there.
fn finished(snapshot: &Snapshot) -> usize {
    if snapshot.reaches_end() { snapshot.cursor_line() } else { snapshot.screen_line() }
}

fn paginate(from: &Position, located: Located, max_bytes: usize) -> Page {
    let Located { snapshot, fit, doubt } = located;
    if snapshot.frame.alternate_screen {
        let mut next = from.clone();
        next.flags.saw_alternate_screen = true;
        let pending = snapshot.screen_line()..snapshot.len_without_blank_tail().max(snapshot.screen_line());
        let held = fit.map_or(0..0, |fit| fit.resume.min(pending.start)..pending.start);
        return Page {
            snapshot,
            lines: 0..0,
            pending,
            held,
            next,
            expired: false,
            note: None,
            redrawn: false,
            has_more: false,
            repeated: Vec::new(),
        };
    }
    let start = fit.map_or(0, |fit| fit.resume);
    let limit = finished(&snapshot).max(start);
    let mut bytes = 0;
    let fits = |line: &&str| {
        bytes += line.len() + 1;
        bytes <= max_bytes + 1
    };
    let end = limit.min(start + snapshot.lines(start..limit).take_while(fits).count().max(1));
    let has_more = end < limit || !snapshot.reaches_end();

    let mut next = Position::before(&snapshot, end);
    next.flags.mid_history = has_more;
    // A screen with no history above it may have been cleared or only redrawn, so both are reported.
    let mut redrawn = from.settled.len() == 0
        && snapshot.frame.screen_top == from.base_row
        && snapshot.frame.cursor.row >= from.resume_row
        && Shape::of(&snapshot) == from.shape;
    if let Some(fit) = fit {
        redrawn = fit.resume < fit.delivered || (from.flags.redrawing && end > start);
        next.flags.redrawing = end < fit.delivered || (from.flags.redrawing && end == start);
        inherit(&mut next, from, fit, &snapshot, doubt.is_some());
    }
    let cursor_line = snapshot.cursor_line();
    let pending = if has_more { 0..0 } else { cursor_line..snapshot.len_without_blank_tail().max(cursor_line) };
    let (note, repeated) = match fit {
        None => (Some(LOST), Vec::from_iter(Aligner::new(from, &snapshot).surviving_screen())),
        Some(_) if doubt == Some(Doubt::Replaced) => (Some(REPLACED), Vec::new()),
        Some(fit) if fit.resume < fit.delivered => {
            (doubt.map(|_| REPETITION), Aligner::new(from, &snapshot).unchanged_after(fit))
        }
        Some(_) => (doubt.map(|_| REPETITION), Vec::new()),
    };
    Page {
        snapshot,
        lines: start..end,
        pending,
        held: 0..0,
        next,
        expired: note.is_some(),
        note,
        repeated,
        redrawn,
        has_more,
    }
}

/// Keeps what the old position knew about lines above this snapshot, so that each poll can be short.
fn inherit(next: &mut Position, from: &Position, fit: Fit, snapshot: &Snapshot, doubtful: bool) {
    let new_base = snapshot.line_at(next.base_row);
    let Ok(old_base) = usize::try_from(fit.base) else { return };
    if snapshot.reaches_top || doubtful || old_base > new_base {
        return;
    }
    let added = LineHashes::of(snapshot.lines(old_base..new_base));
    if let Some(settled) = from.settled.followed_by(&added).filter(|settled| settled.len() > next.settled.len()) {
        let complete = settled.len() == from.settled.len() + added.len();
        next.origin = from.origin.filter(|_| complete && snapshot.row_of(old_base) == from.base_row);
        next.settled = settled;
    }
}
