//! Reading rows without a transaction, which would freeze iTerm2.
//!
//! One request for the last rows is atomic and numbers them truthfully. Older rows come in separate
//! requests, which iTerm2 clamps without saying so, and are checked against its row counts afterwards.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use serde::Deserialize;

use super::cells;
use super::connection::{Connection, Pending};
use super::variables::{self, ALTERNATE, HIDDEN, TMUX_ROLE};
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::locked;
use crate::text::{Capture, Frame, MAX_ROWS, Numbering, Purpose, Reading, Row, Span};

/// iTerm2 answers on the thread that draws, so a request is kept small enough not to be felt.
const ROWS_PER_REQUEST: u64 = 2500;
const ROWS_PER_CHUNK: u64 = ROWS_PER_REQUEST / 2;
/// Rows that two requests both read, to show that the text did not change between them.
const OVERLAP: u64 = 8;
const ATTEMPTS: u32 = 8;

/// Where each session's buffer ended last time, which sizes the next request.
#[derive(Default)]
pub struct Extents(Mutex<HashMap<String, Extent>>);

#[derive(Clone, Copy)]
struct Extent {
    end: u64,
    height: u64,
    /// Its history is known not to fit one request.
    is_deep: bool,
}

#[derive(Deserialize)]
struct RowCounts {
    overflow: u64,
    history: u64,
}

pub async fn capture(
    connection: &Connection,
    extents: &Extents,
    session: SessionId<'_>,
    reading: Reading,
) -> Result<Capture> {
    let mut extent =
        locked(&extents.0).get(session.as_str()).copied().unwrap_or(Extent { end: 0, height: 60, is_deep: false });
    for attempt in 0..ATTEMPTS {
        // Output keeps arriving, so each further attempt allows for more of it.
        let slack = (8 << (2 * attempt)) - 8;
        let count = match reading.span {
            Span::Tail(above) if above > ROWS_PER_REQUEST && extent.is_deep => extent.height + slack,
            Span::Tail(above) => extent.height + above + slack,
            Span::Rows { from, count } if from + count + ROWS_PER_REQUEST < extent.end => extent.height,
            Span::Rows { from, .. } => extent.end.saturating_sub(from) + slack + 16,
        };
        let count = count.min(ROWS_PER_REQUEST).max(extent.height + OVERLAP);
        let Some(tail) = last_rows(connection, session, count, reading.purpose).await? else { continue };
        let is_deep = !tail.reaches_top && (extent.is_deep || count >= ROWS_PER_REQUEST);
        extent = Extent { end: tail.frame.end, height: tail.frame.height(), is_deep };
        extents.remember(session, extent);
        let from = match reading.span {
            Span::Tail(above) => tail.frame.screen_top.saturating_sub(above),
            Span::Rows { from, .. } => from,
        };
        if tail.reaches_top || tail.first_row <= from.min(tail.frame.screen_top) {
            return Ok(tail);
        }
        let fits_one_request = extent.end.saturating_sub(from) <= ROWS_PER_REQUEST && attempt < 3;
        if fits_one_request || tail.first_row + OVERLAP > tail.frame.screen_top {
            continue;
        }
        let wanted = match reading.span {
            Span::Tail(_) => from..extent.end,
            Span::Rows { count, .. } => {
                let from = from.max(overflow(connection, session).await?);
                from..from + count
            }
        };
        if let Some(capture) = with_history(connection, session, tail, wanted).await? {
            return Ok(capture);
        }
    }
    Err(Error::unavailable("The pane's text", "it kept being cleared or resized while it was read. Call again"))
}

impl Extents {
    fn remember(&self, session: SessionId, extent: Extent) {
        let mut extents = locked(&self.0);
        if extents.len() > 1000 {
            extents.clear();
        }
        extents.insert(session.as_str().into(), extent);
    }
}

/// `None` if the pane changed its shape while it was read.
async fn last_rows(
    connection: &Connection,
    session: SessionId<'_>,
    count: u64,
    purpose: Purpose,
) -> Result<Option<Capture>> {
    let before = matches!(purpose, Purpose::Tracking | Purpose::MainScreen { .. })
        .then(|| variables::request(connection, session, ["columns", "rows", ALTERNATE]));
    let buffer = connection.send(&wire::last_rows(session, count));
    let after = variables::request(connection, session, ["columns", "rows", ALTERNATE, HIDDEN, TMUX_ROLE]);
    let buffer: pb::BufferReply = buffer.answer().await?;
    session.check(buffer.status)?;
    let rows = cells::render_all(&buffer.rows).ok_or_else(malformed)?;
    let [width, height, alternate, hidden, role] = after.values().await?;
    let shape = [width, height, alternate];
    if let Some(before) = before
        && before.values().await? != shape
    {
        return Ok(None);
    }
    let end = buffer.region.and_then(|region| region.cells?.end).map(|end| end.point().row);
    let (Some(end), Some(cursor), Some(width), Some(height)) =
        (end, buffer.cursor, variables::number(&shape[0]), variables::number(&shape[1]))
    else {
        return Err(malformed());
    };
    let first_row = end.checked_sub(rows.len() as u64).ok_or_else(malformed)?;
    let reaches_top = (rows.len() as u64) < count || first_row == 0;
    let (screen_top, cursor) = (end.saturating_sub(height.into()), cursor.point());
    if !(screen_top..end).contains(&cursor.row) || (reaches_top && screen_top < first_row) {
        return Ok(None);
    }
    let alternate_screen = variables::is_true(&shape[2]);
    let numbering = Numbering::Absolute;
    let frame = Frame {
        width,
        screen_top,
        end,
        cursor,
        alternate_screen,
        numbering,
        epoch: 0,
        quiet_since: None,
        is_dead: false,
    };
    Ok(Some(Capture { frame, first_row, reaches_top, rows, exposure: variables::exposure(&hidden, &role) }))
}

/// Adds the rows in `wanted` to the tail, or gives them alone if they end above it. `None` if the pane changed
/// meanwhile.
async fn with_history(
    connection: &Connection,
    session: SessionId<'_>,
    mut tail: Capture,
    wanted: Range<u64>,
) -> Result<Option<Capture>> {
    let mut end = wanted.end.min(tail.first_row);
    let from = wanted.start.max(end.saturating_sub(2 * MAX_ROWS));
    let joins_tail = end == tail.first_row;
    let mut chunks = Vec::from_iter(joins_tail.then(|| std::mem::take(&mut tail.rows)));
    let ends = (from + 1..=end).rev().step_by(ROWS_PER_CHUNK as usize).enumerate();
    let mut requests = ends.map(|(index, end)| {
        let start = from.max(end.saturating_sub(ROWS_PER_CHUNK));
        let overlap = if index > 0 || joins_tail { OVERLAP } else { 0 };
        (end - start, overlap as usize, connection.send(&wire::rows(session, start, end + overlap)))
    });
    // One request is always ahead, so that iTerm2 works on it while we render the last.
    let (mut ahead, mut clamped) = (requests.next(), false);
    while let Some((asked, overlap, pending)) = ahead.take().filter(|_| !clamped) {
        ahead = requests.next();
        let reply: pb::BufferReply = pending.answer().await?;
        session.check(reply.status)?;
        let mut rows = cells::render_all(&reply.rows).ok_or_else(malformed)?;
        let fresh = rows.len().saturating_sub(overlap);
        let below = chunks.last().and_then(|below: &Vec<Row>| below.get(..overlap)).unwrap_or_default();
        if !below.ends_with(&rows[fresh..]) || fresh as u64 > asked {
            return Ok(None);
        }
        rows.truncate(fresh);
        clamped = (fresh as u64) < asked;
        end -= fresh as u64;
        chunks.push(rows);
    }
    let after = connection.send(&wire::row_counts(session));
    let width = variables::request(connection, session, ["columns"]);
    let (after, [width]) = (row_counts(after, session).await?, width.values().await?);
    // A short reply is innocent only if those rows have overflowed; otherwise the history was cleared.
    let cleared = after.overflow + after.history < tail.frame.screen_top || (clamped && after.overflow < end);
    if cleared || variables::number(&width) != Some(tail.frame.width) {
        return Ok(None);
    }
    let mut rows = Vec::with_capacity(chunks.iter().map(Vec::len).sum());
    rows.extend(chunks.into_iter().rev().flatten());
    let reaches_top = clamped || end <= after.overflow;
    Ok((!rows.is_empty()).then_some(Capture { first_row: end, reaches_top, rows, ..tail }))
}

/// How many rows have left the history.
pub async fn overflow(connection: &Connection, session: SessionId<'_>) -> Result<u64> {
    Ok(row_counts(connection.send(&wire::row_counts(session)), session).await?.overflow)
}

async fn row_counts(pending: Pending<'_>, session: SessionId<'_>) -> Result<RowCounts> {
    const INVALID_TARGET: i32 = 2;
    let reply: pb::PropertyReply = pending.answer().await?;
    if reply.status == Some(INVALID_TARGET) {
        return Err(Error::NotFound(session.as_str().into()));
    }
    let counts = serde_json::from_str(reply.json()).ok();
    counts.filter(|counts: &RowCounts| counts.overflow.max(counts.history) < 1 << 41).ok_or_else(malformed)
}

fn malformed() -> Error {
    Error::unavailable("iTerm2", "its reply about the pane's text is malformed. Call again")
}
