//! Keeping the rows of long reads, so that the next one captures with styles only what is new.
//!
//! Styles, which concealed text needs, take tmux five times as long as text. A kept row is used only if the pane has
//! printed nothing since, or a plain capture shows the same text there, or tmux's counters show that it cannot have
//! changed.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::sleep;

use super::Tmux;
use super::command::PaneNumber;
use crate::cache::Cache;
use crate::error::Result;
use crate::text::{Capture, Frame, Reading, Row, Span};

/// The reads that are kept, by their rows of history. Fewer are captured as quickly as they could be checked.
pub const WORTH_KEEPING: RangeInclusive<u64> = 500..=10_000;
const PANES_KEPT: usize = 4;
/// The newest rows of history, which are checked even where tmux has counters. A screen that is made taller takes
/// them back, and they can then be rewritten with no change in the counters.
const RECLAIMABLE_ROWS: u64 = 256;
/// The rows of history that are captured afresh beyond those expected to be new.
const SPARE_ROWS: u64 = 32;
/// How long rows are kept after their last use. They are not redacted, so they must not stay in memory for good.
const LIFETIME: Duration = Duration::from_secs(60);

/// The rows of the panes read most recently, each with the timer that drops them.
#[derive(Default)]
pub struct KeptRows(Arc<Cache<PaneNumber, (Kept, Timer), PANES_KEPT>>);

/// A task that is cancelled when this is dropped.
type Timer = JoinSet<()>;

struct Kept {
    capture: Capture,
    /// Rows above this one are from an earlier read, and were not checked in the last.
    checked_from: u64,
    /// The rows that entered the history between the last two reads.
    growth: u64,
}

/// How kept rows relate to a new capture of the pane's end.
enum Continuity {
    /// They lead up to it, and their numbers have fallen by `shift`.
    Joined {
        shift: u64,
    },
    /// They stop short of it, because the history has gained this many rows.
    Behind {
        growth: u64,
    },
    Broken,
}

impl KeptRows {
    pub fn forget(&self, pane: PaneNumber) {
        self.take(pane);
    }

    fn take(&self, pane: PaneNumber) -> Option<Kept> {
        self.0.take(&pane).map(|(kept, _)| kept)
    }

    /// Keeps the rows, and gives a copy of the screen with `above` rows of history.
    fn keep(&self, pane: PaneNumber, kept: Kept, above: u64) -> Capture {
        let Capture { frame, first_row: kept_from, ref rows, visibility, .. } = kept.capture;
        let first_row = frame.screen_top.saturating_sub(above);
        let rows = rows[(first_row - kept_from) as usize..].to_vec();
        let (panes, mut timer) = (Arc::downgrade(&self.0), Timer::new());
        timer.spawn(async move {
            sleep(LIFETIME).await;
            panes.upgrade().map(|panes| panes.take(&pane));
        });
        self.0.put(pane, (kept, timer));
        Capture { frame, first_row, reaches_top: first_row == 0, rows, visibility }
    }
}

impl Tmux {
    /// The screen and `above` rows of history.
    pub(super) async fn read_long_tail(&self, pane: PaneNumber, reading: Reading, above: u64) -> Result<Capture> {
        let mut current = None;
        if let Some(kept) = self.reads.kept.take(pane) {
            current = self.bring_up_to_date(pane, reading, above, kept).await?;
        }
        let kept = match current {
            Some(kept) => kept,
            None => Kept::new(self.read_at_once(pane, reading).await?),
        };
        Ok(self.reads.kept.keep(pane, kept, above))
    }

    async fn bring_up_to_date(
        &self,
        pane: PaneNumber,
        reading: Reading,
        above: u64,
        mut kept: Kept,
    ) -> Result<Option<Kept>> {
        let (before, tail_of) = (kept.capture.frame, |rows| Reading { span: Span::Tail(rows), ..reading });
        let wanted_from = before.screen_top.saturating_sub(above);
        if kept.capture.first_row > wanted_from {
            return Ok(None);
        }
        if before.quiet_since.is_some() && kept.checked_from <= wanted_from {
            let screen = self.read_at_once(pane, tail_of(0)).await?;
            if is_same_moment(&before, &screen.frame) && kept.capture.rows.ends_with(&screen.rows) {
                (kept.capture.frame, kept.capture.visibility) = (screen.frame, screen.visibility);
                return Ok(Some(kept));
            }
        }
        let mut growth = kept.growth;
        for _ in 0..2 {
            let fresh = SPARE_ROWS + growth + growth / 2;
            if fresh > above / 2 {
                break;
            }
            let checked = if before.history.counters.is_some() { above.min(fresh + RECLAIMABLE_ROWS) } else { above };
            let (tail, plain) = self.read_with_plain_history(pane, tail_of(fresh), Some(checked)).await?;
            if tail.reaches_top {
                return Ok(Some(Kept::new(tail)));
            }
            match kept.continuity(&tail, &plain, above, checked) {
                Continuity::Joined { shift } => return Ok(Some(kept.joined_to(tail, shift, above))),
                Continuity::Behind { growth: more } => growth = more,
                Continuity::Broken => break,
            }
        }
        Ok(None)
    }
}

fn is_same_moment(before: &Frame, now: &Frame) -> bool {
    let mut before = *before;
    before.history.samples = now.history.samples;
    before == *now
}

impl Kept {
    fn new(capture: Capture) -> Self {
        Self { checked_from: capture.first_row, growth: 0, capture }
    }

    /// `plain` is the joined text from `checked` rows above the screen down to the first row of `tail`.
    fn continuity(&self, tail: &Capture, plain: &str, above: u64, checked: u64) -> Continuity {
        let (kept, before, now) = (&self.capture, &self.capture.frame, &tail.frame);
        let shifts = match before.history.counters.zip(now.history.counters) {
            _ if before.width != now.width || !now.is_of_epoch(before.epoch) => Vec::new(),
            Some((then, now)) if then.generation != now.generation => Vec::new(),
            Some((then, now)) => vec![u64::from(now.dropped.wrapping_sub(then.dropped))],
            None => Vec::from_iter((0..before.screen_top).step_by(now.possible_trim(0).unwrap_or(u64::MAX) as usize)),
        };
        let mut outcome = Continuity::Broken;
        for shift in shifts.into_iter().filter(|shift| now.screen_top.saturating_sub(above) + shift >= kept.first_row) {
            let (from, to) = (now.screen_top.saturating_sub(checked) + shift, tail.first_row + shift);
            let index = |row: u64| (row.min(before.screen_top) - kept.first_row) as usize;
            let Some(rest) = after_rows(plain, &kept.rows[index(from)..index(to)]) else { continue };
            if to > before.screen_top {
                if matches!(outcome, Continuity::Broken) {
                    outcome = Continuity::Behind { growth: now.screen_top + shift - before.screen_top };
                }
            } else if rest.strip_suffix('\n') == tail.rows.first().map(Row::text) {
                return Continuity::Joined { shift };
            }
        }
        outcome
    }

    fn joined_to(self, mut tail: Capture, shift: u64, above: u64) -> Self {
        let Capture { frame: before, first_row: kept_from, mut rows, .. } = self.capture;
        let now = tail.frame;
        let first_row = kept_from.saturating_sub(shift).max(now.screen_top.saturating_sub(*WORTH_KEEPING.end()));
        rows.truncate((tail.first_row + shift - kept_from) as usize);
        rows.drain(..(first_row + shift - kept_from) as usize);
        rows.append(&mut tail.rows);
        Self {
            capture: Capture { first_row, reaches_top: first_row == 0, rows, ..tail },
            checked_from: now.screen_top.saturating_sub(above),
            growth: (now.screen_top + shift).saturating_sub(before.screen_top),
        }
    }
}

/// What follows `rows` in a joined capture, if it begins with them.
fn after_rows<'a>(text: &'a str, rows: &[Row]) -> Option<&'a str> {
    rows.iter().try_fold(text, |text, row| {
        let rest = text.strip_prefix(row.text())?;
        if row.is_wrapped() { Some(rest) } else { rest.strip_prefix('\n') }
    })
}
