//! Reading rows without a transaction, which would freeze iTerm2.
//!
//! The last rows come first, from `tail`. Rows above those come in separate requests, which iTerm2 clamps without saying
//! so. They overlap, and are checked against its row counts afterwards.

use std::ops::Range;

use serde::Deserialize;

use super::cells;
use super::connection::{Connection, Pending};
use super::tail::{Shape, TailRequest, malformed};
use super::variables::{self, VISIBILITY, Variables};
use super::wire::{self, ROWS_PER_REQUEST, SessionId, pb};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::text::{Capture, Frame, MAX_ROWS, Reading, Row, Span};

/// Rows that two requests both read, to show that the text did not change between them.
const OVERLAP: u64 = 8;
const ATTEMPTS: u32 = 8;
/// After this many attempts, output is taken to be too fast for the cheapest way to read.
const CHEAP_ATTEMPTS: u32 = 3;

/// The height that is asked for from a pane that has not been read yet.
const USUAL_HEIGHT: u64 = 60;

/// Where a session's buffer ended at the last read, and how tall its screen was. The next read expects the same.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    end: u64,
    height: Option<u64>,
}

#[derive(Deserialize)]
struct RowCounts {
    overflow: u64,
    history: u64,
}

/// A capture, and the variables that came with it.
///
/// `also` names variables that the caller wants, which then need no request of their own.
pub async fn read(
    connection: &Connection,
    extents: &Cache<String, Extent>,
    session: SessionId<'_>,
    reading: Reading,
    also: &[&'static str],
) -> Result<(Capture, Variables)> {
    let mut extent = extents.get(session.as_str()).unwrap_or_default();
    let mut names = [&Shape::VARIABLES[..], &VISIBILITY, also].concat();
    names.sort_unstable();
    names.dedup();
    for attempt in 0..ATTEMPTS {
        // Output keeps arriving, so each further attempt allows for more of it.
        let slack = (8 << (2 * attempt)) - 8;
        let height = extent.height.unwrap_or(USUAL_HEIGHT);
        let count = match reading.span {
            Span::Tail(above) => height + above + slack,
            Span::Rows { from, count } if from + count + ROWS_PER_REQUEST < extent.end => height + slack,
            Span::Rows { from, .. } => extent.end.saturating_sub(from) + slack + 16,
        };
        let count = count.max(height + OVERLAP).min(ROWS_PER_REQUEST);
        let request = TailRequest { session, count, purpose: reading.purpose, names: &names };
        let Some((tail, variables)) = request.read(connection).await? else { continue };
        let frame = tail.frame;
        extent = Extent { end: frame.end, height: Some(frame.height()) };
        extents.put(session.as_str().into(), extent);
        let from = match reading.span {
            Span::Tail(above) => frame.screen_top.saturating_sub(above),
            Span::Rows { from, .. } => from.min(frame.screen_top),
        };
        if tail.reaches_top || tail.first_row <= from {
            return Ok((tail, variables));
        }
        let fits_one_request = frame.end - from <= ROWS_PER_REQUEST && attempt < CHEAP_ATTEMPTS;
        let overlap_is_on_screen = tail.first_row + OVERLAP > frame.screen_top;
        if fits_one_request || (overlap_is_on_screen && count < ROWS_PER_REQUEST) {
            continue;
        }
        let wanted = match reading.span {
            Span::Tail(_) => from..frame.end,
            Span::Rows { count, .. } => {
                let from = from.max(overflow(connection, session).await?);
                // A flood can drop the oldest rows faster than they are asked for, but never the tail that we hold.
                let stops_short = from + count < frame.screen_top && attempt < CHEAP_ATTEMPTS;
                from..if stops_short { from + count } else { frame.end.min(from + 2 * MAX_ROWS) }
            }
        };
        if let Some(capture) = with_earlier_rows(connection, session, tail, wanted).await? {
            return Ok((capture, variables));
        }
    }
    Err(Error::unavailable("The pane's text", "it kept being cleared or resized while it was read. Call again"))
}

/// Adds the rows in `wanted` to the tail, or gives them alone if they end above it. `None` if the pane changed
/// meanwhile.
async fn with_earlier_rows(
    connection: &Connection,
    session: SessionId<'_>,
    mut tail: Capture,
    wanted: Range<u64>,
) -> Result<Option<Capture>> {
    let mut top = wanted.end.min(tail.first_row);
    let from = wanted.start.max(top.saturating_sub(2 * MAX_ROWS));
    let joins_tail = top == tail.first_row;
    let mut chunks = Vec::from_iter(joins_tail.then(|| std::mem::take(&mut tail.rows)));
    let mut plan = plan_chunks(from..top, joins_tail);
    let request = async |chunk: Option<Chunk>| -> Result<_> {
        let Some(chunk) = chunk else { return Ok(None) };
        let rows = wire::rows(session, chunk.rows.start..chunk.rows.end + chunk.overlap);
        Ok(Some((chunk, connection.turn_to_read().await?.send(rows))))
    };
    // One request is always ahead, so that iTerm2 works on it while we render the last.
    let (mut ahead, mut clamped) = (request(plan.next()).await?, false);
    while let Some((chunk, pending)) = ahead.take().filter(|_| !clamped) {
        ahead = request(plan.next()).await?;
        let (mut rows, reply) = rendered(pending, session).await?;
        let (asked, overlap) = ((chunk.rows.end - chunk.rows.start) as usize, chunk.overlap as usize);
        let fresh = rows.len().saturating_sub(overlap);
        let below = chunks.last().and_then(|below: &Vec<Row>| below.get(..overlap)).unwrap_or_default();
        let cursor_row = reply.cursor.ok_or_else(malformed)?.point().row;
        if !below.ends_with(&rows[fresh..]) || fresh > asked || was_written_to(&chunk, &tail.frame, cursor_row) {
            return Ok(None);
        }
        rows.truncate(fresh);
        clamped = fresh < asked;
        top -= fresh as u64;
        chunks.push(rows);
    }
    let counts = connection.send(wire::row_counts(session));
    let shape = variables::by_name(connection, session, &Shape::VARIABLES);
    let (counts, shape) = (row_counts(counts, session).await?, Shape::parse(&shape.await?)?);
    // A short reply is innocent only if those rows have overflowed; otherwise the history was cleared.
    let cleared = counts.overflow + counts.history < tail.frame.screen_top || (clamped && counts.overflow < top);
    let screen_came_in_parts = tail.first_row > tail.frame.screen_top;
    if cleared || shape.width != tail.frame.width || (screen_came_in_parts && shape != Shape::of(&tail.frame)) {
        return Ok(None);
    }
    let lacks_part_of_screen = joins_tail && top > tail.frame.screen_top;
    if lacks_part_of_screen || (!joins_tail && !still_starts_alike(connection, session, &tail).await?) {
        return Ok(None);
    }
    let mut rows = Vec::with_capacity(chunks.iter().map(Vec::len).sum());
    rows.extend(chunks.into_iter().rev().flatten());
    let reaches_top = clamped || top <= counts.overflow;
    Ok((!rows.is_empty()).then_some(Capture { first_row: top, reaches_top, rows, ..tail }))
}

/// The rows of one request, which also reads `overlap` rows below them.
struct Chunk {
    rows: Range<u64>,
    overlap: u64,
}

/// Splits `rows` into requests, from the bottom up.
fn plan_chunks(rows: Range<u64>, first_overlaps: bool) -> impl Iterator<Item = Chunk> {
    const STEP: u64 = ROWS_PER_REQUEST - OVERLAP;
    (rows.start + 1..=rows.end).rev().step_by(STEP as usize).map(move |end| Chunk {
        rows: rows.start.max(end.saturating_sub(STEP))..end,
        overlap: if end < rows.end || first_overlaps { OVERLAP } else { 0 },
    })
}

/// Whether a chunk that lies on a very tall screen may be newer than the frame: the cursor has moved, in or above it.
fn was_written_to(chunk: &Chunk, frame: &Frame, cursor_row: u64) -> bool {
    chunk.rows.end > frame.screen_top
        && cursor_row != frame.cursor.row
        && cursor_row.min(frame.cursor.row) < chunk.rows.end
}

/// Whether the tail's first rows still have their numbers, which shows that the history was not cleared and refilled.
async fn still_starts_alike(connection: &Connection, session: SessionId<'_>, tail: &Capture) -> Result<bool> {
    let request = wire::rows(session, tail.first_row..tail.first_row + OVERLAP);
    let (rows, _) = rendered(connection.turn_to_read().await?.send(request), session).await?;
    Ok(tail.rows.get(..OVERLAP as usize) == Some(&rows[..]))
}

async fn rendered(pending: Pending<'_>, session: SessionId<'_>) -> Result<(Vec<Row>, pb::BufferReply)> {
    let reply: pb::BufferReply = pending.answer().await?;
    session.check(reply.status)?;
    Ok((cells::render_all(&reply.rows).ok_or_else(malformed)?, reply))
}

/// How many rows have left the history.
pub async fn overflow(connection: &Connection, session: SessionId<'_>) -> Result<u64> {
    Ok(row_counts(connection.send(wire::row_counts(session)), session).await?.overflow)
}

/// The number of the screen's first row.
pub async fn screen_top(connection: &Connection, session: SessionId<'_>) -> Result<u64> {
    let counts = row_counts(connection.send(wire::row_counts(session)), session).await?;
    Ok(counts.overflow + counts.history)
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn chunks_are_small_and_cover_each_row_once(start in 0..3000u64, count in 0..3000u64, joins: bool) {
            let mut top = start + count;
            for chunk in plan_chunks(start..top, joins) {
                prop_assert_eq!(chunk.rows.end, top);
                prop_assert!(chunk.rows.end + chunk.overlap - chunk.rows.start <= ROWS_PER_REQUEST);
                top = chunk.rows.start;
            }
            prop_assert_eq!(top, start);
        }
    }
}
