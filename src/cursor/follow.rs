//! Reading on from a position, and back from one, with as few rows as will settle where it lies.

use std::ops::Range;

use super::align::{Aligner, DISTINCTIVE_LINES, Fit, Search};
use super::{Position, Shape, Source, Trail};
use crate::error::Result;
use crate::text::{MAX_ROWS, Numbering, Snapshot, Span};

/// A new position remembers this much history, so that repeated output can be told apart later.
pub const FIRST_CONTEXT_ROWS: u64 = 2048;
/// Enough to confirm that row numbers still mean what they did.
const CONTEXT_ROWS: u64 = 64;
/// A history of up to this many rows is searched whole.
const SEARCH_ROWS: u64 = 6000;
/// After a rewrap nothing says where to look, so the search starts wider.
const REWRAP_SEARCH_ROWS: u64 = 20_000;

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
    pub redrawn: bool,
    pub has_more: bool,
}

struct Located {
    snapshot: Snapshot,
    fit: Option<Fit>,
    /// The fit is a guess.
    doubtful: bool,
}

/// The finished lines after a position, or without one from the top of the screen.
pub async fn follow(source: &impl Source, from: Option<&Position>, max_bytes: usize) -> Result<Page> {
    let Some(from) = from else {
        let snapshot = source.read(Span::Tail(FIRST_CONTEXT_ROWS)).await?;
        let line = snapshot.main_screen_line();
        let start = Position::before(&snapshot, line);
        let fit = Some(Fit { base: line as isize, delivered: line, resume: line });
        return Ok(paginate(&start, Located { snapshot, fit, doubtful: false }, max_bytes));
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
    let Located { mut snapshot, fit, doubtful } = locate(source, at, rows, 1).await?;
    let Some(fit) = fit else { return Ok(None) };
    let mut line = fit.delivered.min(snapshot.len());
    if !snapshot.reaches_top && snapshot.row_of(line) - snapshot.row_of(0) < rows {
        // A search found the place near the top of what it read.
        let again = locate(source, &Position::before(&snapshot, line), rows, 1).await?;
        if let Some(fit) = again.fit.filter(|_| !again.doubtful) {
            (line, snapshot) = (fit.delivered.min(again.snapshot.len()), again.snapshot);
        }
    }
    Ok(Some((snapshot, line, doubtful)))
}

/// Reads about `above` rows before the position and `below` after it, or more if it has to search.
async fn locate(source: &impl Source, position: &Position, above: u64, below: u64) -> Result<Located> {
    let around = |above: u64| {
        let from = position.base_row.saturating_sub(above);
        Span::Rows { from, count: position.resume_row - from + below }
    };
    let mut snapshot = source.read(around(above)).await?;
    let settle = |snapshot, fit| Ok(Located { snapshot, fit, doubtful: false });
    if Shape::of(&snapshot).epoch != position.shape.epoch {
        return settle(snapshot, None);
    }
    let aligner = Aligner::new(position, &snapshot);
    let (same_width, trim) = (aligner.same_width(), aligner.possible_trim());
    if snapshot.frame.alternate_screen {
        // Only history can be matched now, which is all that paging back needs.
        let fit = aligner.by_rows();
        if (fit.is_some() && trim.is_none()) || !position.flags.mid_history {
            return Ok(Located { snapshot, fit, doubtful: trim.is_some() });
        }
    } else if trim.is_none() {
        let fit = aligner.by_rows();
        let overflowed = same_width
            && snapshot.frame.numbering == Numbering::Absolute
            && snapshot.reaches_top
            && position.resume_row < snapshot.row_of(0);
        // A resize there and back can renumber rows too, but then the rows lost are few and the lines are near.
        if fit.is_some() || (overflowed && position.resume_row + SEARCH_ROWS < snapshot.row_of(0)) {
            return settle(snapshot, fit);
        }
    } else if same_width && snapshot.frame.screen_top > SEARCH_ROWS && aligner.by_rows().is_some() {
        // The rows agree, but may after a trim too. In a long history a distinctive stretch settles that.
        snapshot = source.read(around(above.max(4 * DISTINCTIVE_LINES as u64))).await?;
        let aligner = Aligner::new(position, &snapshot);
        if let Some(fit) = aligner.by_rows().filter(|fit| aligner.by_content() == Search::Found(*fit)) {
            return settle(snapshot, Some(fit));
        }
    }
    search(source, position, if same_width { SEARCH_ROWS } else { REWRAP_SEARCH_ROWS }, around(above)).await
}

async fn search(source: &impl Source, position: &Position, mut rows: u64, unmoved: Span) -> Result<Located> {
    loop {
        let snapshot = source.read(Span::Tail(rows)).await?;
        let aligner = Aligner::new(position, &snapshot);
        let outcome = aligner.by_count().map_or_else(|| aligner.by_content(), Search::Found);
        match outcome {
            _ if Shape::of(&snapshot).epoch != position.shape.epoch => {}
            Search::Found(fit) => return Ok(Located { snapshot, fit: Some(fit), doubtful: false }),
            // Starting over at the top would keep a reader who is paging through it there for ever.
            Search::Ambiguous if position.flags.mid_history => {
                let snapshot = source.read(unmoved).await?;
                return Ok(Located { fit: Aligner::new(position, &snapshot).by_rows(), snapshot, doubtful: true });
            }
            Search::Missing if !snapshot.reaches_top && rows < MAX_ROWS => {
                rows = (rows * 5).min(MAX_ROWS);
                continue;
            }
            Search::Ambiguous | Search::Missing => {}
        }
        return Ok(Located { snapshot, fit: None, doubtful: false });
    }
}

/// Lines on the screen count only if all of it was read, since the cursor and pending lines are there.
fn finished(snapshot: &Snapshot) -> usize {
    if snapshot.reaches_end() { snapshot.cursor_line() } else { snapshot.screen_line() }
}

fn paginate(from: &Position, located: Located, max_bytes: usize) -> Page {
    let Located { snapshot, fit, doubtful } = located;
    if snapshot.frame.alternate_screen {
        let mut next = from.clone();
        next.flags.saw_alternate_screen = true;
        let pending = snapshot.screen_line()..snapshot.len_without_blank_tail().max(snapshot.screen_line());
        let held = fit.map_or(0..0, |fit| fit.resume.min(pending.start)..pending.start);
        return Page { snapshot, lines: 0..0, pending, held, next, expired: false, redrawn: false, has_more: false };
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
        inherit(&mut next, from, fit, &snapshot, doubtful);
    }
    let cursor_line = snapshot.cursor_line();
    let pending = if has_more { 0..0 } else { cursor_line..snapshot.len_without_blank_tail().max(cursor_line) };
    Page {
        snapshot,
        lines: start..end,
        pending,
        held: 0..0,
        next,
        expired: fit.is_none() || doubtful,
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
    let added = Trail::of(snapshot.lines(old_base..new_base));
    if let Some(settled) = from.settled.followed_by(&added).filter(|settled| settled.len() > next.settled.len()) {
        let complete = settled.len() == from.settled.len() + added.len();
        next.origin = from.origin.filter(|_| complete && snapshot.row_of(old_base) == from.base_row);
        next.settled = settled;
    }
}
