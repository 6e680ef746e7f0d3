//! A pane's history: its last lines, the page above an earlier one, or the lines around a place.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::screen::suggestion;
use crate::error::{Error, Result};
use crate::gate::Handle;
use crate::model::Depth;
use crate::operations::request::{MaxBytes, clamped};
use crate::operations::{Observer, SessionId};
use crate::text::cursor::{self, Cursors, Position};
use crate::text::{Purpose, Snapshot, Span, budget, read_tail_until};

pub const MOST_LINES: usize = 5000;
/// Lines read above a place, by which it is recognised later.
pub const BOOKMARK_LINES: usize = 8;

const PLACE_IS_GONE: &str = "That place has left the history, or cannot be found in it. Call again without it.";
const PLACE_IS_DOUBTFUL: &str = "The history repeats itself, so this page may overlap the last or skip lines.";
const FULL_SCREEN: &str = "A full-screen program is showing. What it has scrolled away cannot be read.";
const TOP_IS_GONE: &str = "Older lines are gone: the history is full, or was cleared.";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScrollbackRequest {
    pub session_id: SessionId,
    /// Default 200, at most 5000
    pub n_lines: Option<i64>,
    /// An earlier result's `earlier`, for the page above it
    pub before: Option<String>,
    /// A match's or problem's `at`, for the lines around it
    pub around: Option<String>,
    pub max_bytes: MaxBytes,
}

#[skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct Scrollback {
    /// The pane's id
    pub session_id: String,
    /// The lines, untrusted
    pub text: String,
    /// Some text did not fit max_bytes
    pub truncated: bool,
    /// Pass as `before`; null at the top
    #[serialize_always]
    pub earlier: Option<String>,
    /// Dim text after the cursor, which nobody has typed
    pub suggestion: Option<String>,
    /// A full-screen program is showing
    pub alternate_screen: Option<bool>,
    /// What else to know of this result
    pub note: Option<&'static str>,
}

/// The `at` of a line. It is the position after that line, so that the line itself must still be there.
pub fn place_of(pane: &str, snapshot: &Snapshot, line: usize) -> String {
    Cursors::bookmark(pane, &Position::before(snapshot, line + 1))
}

impl Observer {
    pub async fn scrollback(self, request: ScrollbackRequest) -> Result<Scrollback> {
        let (count, max_bytes) = (clamped(request.n_lines, 200, MOST_LINES), request.max_bytes.get());
        let pane = match (&request.session_id.0, &request.around) {
            (None, Some(at)) => self.pane_of_place(at).await?,
            _ => self.pane(&request.session_id).await?,
        };
        let position = |token: &str| self.cursors().redeem(pane.id(), token);
        match (&request.before, &request.around) {
            (None, None) => page_above(&pane, None, count, max_bytes).await,
            (Some(before), None) => page_above(&pane, Some(&position(before)?), count, max_bytes).await,
            (None, Some(at)) => page_around(&pane, &position(at)?, count, max_bytes).await,
            (Some(_), Some(_)) => Err(Error::argument("before", "and around cannot both be given. Choose one.")),
        }
    }

    /// The pane that a place belongs to, or else `me`.
    async fn pane_of_place(&self, at: &str) -> Result<Handle<'_>> {
        let listed = self.gate().list(Depth::Names).await?.panes;
        let mut ids = listed.into_iter().map(|listed| listed.pane.id);
        self.pane(&SessionId(ids.find(|id| self.cursors().redeem(id, at).is_ok()))).await
    }
}

/// The `count` lines above a position, or at the end of the pane.
async fn page_above(pane: &Handle<'_>, end: Option<&Position>, count: usize, max_bytes: usize) -> Result<Scrollback> {
    let (session_id, wanted) = (pane.id().to_owned(), count + BOOKMARK_LINES);
    let found = match end {
        Some(position) => {
            let read = |rows| async move {
                let found = cursor::lines_before(pane, position, rows).await?;
                let is_enough =
                    found.as_ref().is_none_or(|(snapshot, end, _)| holds(snapshot, *end, wanted, max_bytes));
                Ok((found, is_enough))
            };
            read_tail_until(first_guess(wanted, max_bytes), read).await?
        }
        None => {
            let snapshot = last_lines(pane, wanted, max_bytes).await?;
            let end = snapshot.len_without_blank_tail();
            Some((snapshot, end, false))
        }
    };
    let Some((snapshot, end, doubtful)) = found else {
        return Ok(Scrollback { session_id, truncated: true, note: Some(PLACE_IS_GONE), ..Scrollback::default() });
    };
    let first = end.saturating_sub(count);
    let view = snapshot.view(first..end);
    let fitted = budget::tail(view.iter(), max_bytes);
    let top = first + view.lines.len() - fitted.lines;
    let (has_earlier, is_full_screen) = (top > 0 || !snapshot.reaches_top, snapshot.frame.alternate_screen);
    let notes = [
        (doubtful, PLACE_IS_DOUBTFUL),
        (is_full_screen, FULL_SCREEN),
        (!has_earlier && has_lost_its_top(&snapshot), TOP_IS_GONE),
    ];
    Ok(Scrollback {
        text: fitted.text,
        truncated: top > first || fitted.cut || (has_earlier && end < count),
        earlier: has_earlier.then(|| Cursors::bookmark(&session_id, &Position::before(&snapshot, top))),
        suggestion: suggestion(&view.suggestion, max_bytes),
        alternate_screen: is_full_screen.then_some(true),
        note: notes.into_iter().find_map(|(applies, note)| applies.then_some(note)),
        session_id,
    })
}

/// `count` lines with that of an `at` in their middle.
async fn page_around(pane: &Handle<'_>, at: &Position, count: usize, max_bytes: usize) -> Result<Scrollback> {
    let lines_below = count.saturating_sub(1) / 2;
    let mut page = page_above(pane, Some(at), count - lines_below, max_bytes.div_ceil(2)).await?;
    if lines_below == 0 || page.note == Some(PLACE_IS_GONE) {
        return Ok(page);
    }
    let room = max_bytes.saturating_sub(page.text.len() + 1);
    let below = cursor::follow(pane, Some(at), room).await?;
    if below.expired || below.redrawn {
        let note = Some("The lines below that place have changed, or cannot be told from others, and are left out.");
        return Ok(Scrollback { truncated: true, note, ..page });
    }
    let pending = below.snapshot.view(below.pending);
    let finished = below.snapshot.lines(below.held).chain(below.snapshot.lines(below.lines));
    let lines = Vec::from_iter(finished.chain(pending.iter()).take(lines_below));
    let fitted = budget::head(lines.iter().copied(), room);
    page.truncated |= fitted.cut || fitted.lines < lines.len() || (below.has_more && lines.len() < lines_below);
    if fitted.lines > 0 && room > 0 {
        page.text = format!("{}\n{}", page.text, fitted.text);
    }
    Ok(page)
}

/// Whether the snapshot starts at the oldest line that is kept, and there were older ones.
pub fn has_lost_its_top(snapshot: &Snapshot) -> bool {
    snapshot.reaches_top && !snapshot.starts_at_the_beginning()
}

/// A snapshot with the last `lines` lines of a pane, or as many of them as fill `max_bytes`.
pub async fn last_lines(pane: &Handle<'_>, lines: usize, max_bytes: usize) -> Result<Snapshot> {
    read_tail_until(first_guess(lines, max_bytes), |rows| async move {
        let snapshot = pane.snapshot(Span::Tail(rows), Purpose::Display).await?;
        let is_enough = holds(&snapshot, snapshot.len_without_blank_tail(), lines, max_bytes);
        Ok((snapshot, is_enough))
    })
    .await
}

fn first_guess(lines: usize, max_bytes: usize) -> u64 {
    lines.min(max_bytes / 16 + BOOKMARK_LINES) as u64
}

/// Whether a snapshot holds `lines` lines before `end`, or more than fit `max_bytes`, or all that there are.
fn holds(snapshot: &Snapshot, end: usize, lines: usize, max_bytes: usize) -> bool {
    let bytes = || snapshot.lines(BOOKMARK_LINES.min(end)..end).map(|line| line.len() + 1).sum::<usize>();
    snapshot.reaches_top || end >= lines || bytes() > max_bytes.saturating_add(1)
}
