//! Finding a position in a pane, with as few rows as will settle where it lies.

use super::align::{Aligner, CONVINCING_LINES, DISTINCTIVE_LINES, Fit, Search};
use super::renumbering::Renumbering;
use super::{Position, Source};
use crate::error::Result;
use crate::text::{Snapshot, Span, read_tail_until};

/// A history of up to this many rows is searched whole.
const SEARCH_ROWS: u64 = 6000;
/// The rows that a search starts with after a rewrap, when nothing says where to look.
const REWRAP_SEARCH_ROWS: u64 = 20_000;

/// A snapshot, and where a position lies in it.
pub struct Located {
    pub snapshot: Snapshot,
    /// `None` if the place is lost.
    pub fit: Option<Fit>,
    pub doubt: Option<Doubt>,
}

/// Why lines may be missed even though the remembered ones were found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// They fit in several places, and this is a guess.
    Repetition,
    /// Another process has the pane now, and the screen was wiped for it.
    Replaced,
}

/// Reads about `above` rows before the position and `below` after it, or more if it has to search.
pub async fn locate(source: &impl Source, position: &Position, above: u64, below: u64) -> Result<Located> {
    let mut snapshot = read_around(source, position, above, below).await?;
    let settle = |snapshot, fit| Ok(Located { snapshot, fit, doubt: None });
    let renumbering = Renumbering::since(position, &snapshot);
    if renumbering.cleared.is_some() || (renumbering.replaced && position.settled.len() < CONVINCING_LINES) {
        return settle(snapshot, None);
    }
    let fit = Aligner::new(position, &snapshot).by_rows().filter(|_| !renumbering.replaced);
    if snapshot.frame.alternate_screen {
        // Only history can be matched now, which is all that paging back needs.
        if (fit.is_some() && renumbering.possible_trim.is_none()) || !position.flags.mid_history {
            return Ok(Located { snapshot, fit, doubt: renumbering.possible_trim.map(|_| Doubt::Repetition) });
        }
    } else if renumbering.possible_trim.is_none() {
        // Unless it is counted, a resize there and back can renumber rows too, but then the lines are near.
        if fit.is_some() || renumbering.overflow.is_some_and(|rows| renumbering.shift > 0 || rows > SEARCH_ROWS) {
            return settle(snapshot, fit);
        }
    } else if snapshot.frame.screen_top > SEARCH_ROWS && fit.is_some() {
        // The rows agree, but may after a trim too. In a long history a distinctive stretch settles that.
        snapshot = read_around(source, position, above.max(4 * DISTINCTIVE_LINES as u64), below).await?;
        let aligner = Aligner::new(position, &snapshot);
        if let Some(fit) = aligner.by_rows().filter(|fit| aligner.by_content() == Search::Found(*fit)) {
            return settle(snapshot, Some(fit));
        }
    }
    let located =
        search(source, position, if renumbering.same_width { SEARCH_ROWS } else { REWRAP_SEARCH_ROWS }).await?;
    // A reader who is paging through repeated lines would skip them all by going to the newest.
    if located.doubt == Some(Doubt::Repetition) && position.flags.mid_history {
        let snapshot = read_around(source, position, above, below).await?;
        if let Some(fit) = Aligner::new(position, &snapshot).by_rows() {
            return Ok(Located { snapshot, fit: Some(fit), doubt: located.doubt });
        }
    }
    Ok(located)
}

/// The rows around the position's own, wherever the terminal says that those have moved.
async fn read_around(source: &impl Source, position: &Position, above: u64, below: u64) -> Result<Snapshot> {
    let (mut shift, mut slack) = (0, 0);
    loop {
        let from = position.base_row.saturating_sub(shift + above + slack);
        let count = position.resume_row.saturating_sub(shift) - from + below;
        let snapshot = source.read(Span::Rows { from, count }).await?;
        let now = Renumbering::since(position, &snapshot).shift;
        let is_covered = snapshot.reaches_top || snapshot.row_of(0) + above + now <= position.base_row;
        if now <= shift || is_covered {
            return Ok(snapshot);
        }
        // A pane that trims again while it is read is allowed more and more room.
        slack = if shift == 0 { 0 } else { 2 * (slack + now - shift) };
        shift = now;
    }
}

/// Looks for the remembered lines in the last `rows` rows of history, and further up if they are not there.
async fn search(source: &impl Source, position: &Position, rows: u64) -> Result<Located> {
    read_tail_until(rows, |rows| async move {
        let snapshot = source.read(Span::Tail(rows)).await?;
        let (aligner, renumbering) = (Aligner::new(position, &snapshot), Renumbering::since(position, &snapshot));
        let (fit, doubt, is_settled) = match aligner.by_count().map_or_else(|| aligner.by_content(), Search::Found) {
            _ if renumbering.cleared.is_some() => (None, None, true),
            Search::Found(fit) => (Some(fit), None, true),
            Search::Ambiguous(newest) => (newest, Some(Doubt::Repetition), true),
            Search::Missing => (None, None, snapshot.reaches_top),
        };
        Ok((Located { snapshot, fit, doubt: renumbering.replaced.then_some(Doubt::Replaced).or(doubt) }, is_settled))
    })
    .await
}
