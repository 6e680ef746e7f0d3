//! The selection. iTerm2 gives only its coordinates, in the order in which the parts were made.

use super::connection::Connection;
use super::wire::{self, SessionId, pb};
use crate::error::{Error, Result};
use crate::model::{Point, SelectedRange, Selection};
use crate::text::MAX_ROWS;

pub async fn selection(connection: &Connection, session: SessionId<'_>) -> Result<Selection> {
    let reply: pb::SelectionReply = connection.send(wire::selection(session)).answer().await?;
    // An unknown session gets "request malformed" here.
    if reply.status() != 0 {
        return Err(Error::NotFound(session.as_str().into()));
    }
    let parts = reply.answer.and_then(|answer| answer.selection).unwrap_or_default().parts;
    Ok(Selection { ranges: cancel_overlaps(parts.iter().flat_map(ranges_of).collect()), note: None })
}

/// A part that is confined to some columns becomes one range for each row.
fn ranges_of(part: &pb::SelectionPart) -> Vec<SelectedRange> {
    let Some(pb::Region { cells: Some(cells), columns }) = &part.region else { return Vec::new() };
    let (start, end) = (cells.start.unwrap_or_default().point(), cells.end.unwrap_or_default().point());
    let (start, end) = (start.min(end), start.max(end));
    let Some(columns) = columns.filter(|columns| columns.count() > 0) else {
        return vec![SelectedRange { start, end, connected: part.connected() }];
    };
    let column = |number: i64| number.clamp(0, u32::MAX.into()) as u32;
    let (left, right) = (column(columns.first()), column(columns.first().saturating_add(columns.count())));
    let in_row = |row: u64| SelectedRange {
        start: start.max(Point { row, col: left }),
        end: end.min(Point { row, col: right }),
        connected: false,
    };
    (start.row..=end.row).take(MAX_ROWS as usize + 1).map(in_row).filter(|range| range.start < range.end).collect()
}

/// Selecting cells a second time deselects them, so each boundary toggles the selection.
fn cancel_overlaps(ranges: Vec<SelectedRange>) -> Vec<SelectedRange> {
    let mut edges: Vec<(Point, bool)> =
        ranges.iter().flat_map(|range| [(range.start, false), (range.end, range.connected)]).collect();
    edges.sort_by_key(|(point, _)| *point);
    let range = |pair: &[(Point, bool)]| SelectedRange { start: pair[0].0, end: pair[1].0, connected: pair[1].1 };
    edges.chunks_exact(2).map(range).filter(|range| range.start < range.end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_sorted_and_their_overlap_is_deselected() {
        let at = |col| Point { row: 0, col };
        let range = |start, end| SelectedRange { start: at(start), end: at(end), connected: false };
        assert_eq!(cancel_overlaps(vec![range(4, 9), range(0, 6)]), [range(0, 4), range(6, 9)]);
    }
}
