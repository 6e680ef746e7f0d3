//! Reading rows, together with the geometry that numbers them.

use std::collections::HashMap;
use std::sync::Mutex;

use xxhash_rust::xxh3::xxh3_64;

use super::batch::Reply;
use super::command::{Command, Form, PaneNumber};
use super::layout::{CLIENT_MODES, may_be_mirrored};
use super::{Tmux, rows};
use crate::error::{Error, Result};
use crate::locked;
use crate::model::{Exposure, Point, is_set};
use crate::text::{Capture, Frame, Numbering, Purpose, Reading, Row, Span};

const ATTEMPTS: u32 = 7;
/// The server does nothing else while it captures, so a longer stretch is read in pieces.
const ROWS_PER_CAPTURE: u64 = 10_000;
/// Rows that two pieces both hold, to show that none were trimmed or rewrapped between them.
const OVERLAP: u64 = 64;
/// Fewer rows are captured as quickly as they could be checked.
const WORTH_KEEPING: u64 = 500;

const GEOMETRY: &str =
    "#{history_size} #{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{alternate_on} #{pane_dead}";
const FIELDS: [&str; 5] = [
    "#{pane_id}",
    GEOMETRY,
    // `display-message` turns `%s` into the time on the server's clock.
    "#{history_limit} #{window_activity} %s",
    "#{pid} #{start_time} #{pane_pid}",
    "#{@mcp_hidden}",
];

/// What earlier reads leave behind to make later ones cheaper.
#[derive(Default)]
pub struct Memory {
    hints: Mutex<HashMap<PaneNumber, Hint>>,
    idle_history: Mutex<Option<(PaneNumber, Capture)>>,
}

/// What the last read of a pane taught us about the next.
#[derive(Clone, Copy, Default)]
pub struct Hint {
    /// Rows are asked for relative to the screen, so this is needed before tmux has been asked.
    history: u64,
    /// Character widths did not give the right number of rows.
    needs_both_captures: bool,
}

impl Tmux {
    pub(super) async fn read_rows(&self, pane: PaneNumber, reading: Reading) -> Result<Capture> {
        let capture = self.read_shown_rows(pane, reading).await?;
        match reading.purpose {
            // tmux crops the covered rows to the present width, and a secret that has lost its name would show.
            Purpose::MainScreen { width } if capture.frame.alternate_screen && capture.frame.width >= width => {
                self.uncover(pane, capture).await
            }
            _ => Ok(capture),
        }
    }

    /// Puts the main screen, which tmux sets aside while the alternate one shows, below the history again.
    async fn uncover(&self, pane: PaneNumber, mut capture: Capture) -> Result<Capture> {
        let fields = ["#{pane_id}", "#{alternate_on} #{history_size} #{alternate_saved_x} #{alternate_saved_y}"];
        let reply = self.run_on(pane, [Command::Print(pane, &fields), Command::CaptureCovered(pane)]).await?;
        let [_, state] = self.record(&reply, 0)?;
        let frame = &mut capture.frame;
        let unchanged =
            |[alternate, history, ..]: &[u32; 4]| *alternate == 1 && u64::from(*history) == frame.screen_top;
        let Some([.., col, row]) = numbers(&state).filter(unchanged) else { return Ok(capture) };
        let lines = Vec::from_iter(reply.output(1).split_terminator('\n'));
        capture.rows.truncate((frame.screen_top - capture.first_row) as usize);
        capture.rows.extend(rows::split(&lines, frame.width as usize, !reply.version.at_least(3, 3), None));
        frame.end = capture.first_row + capture.rows.len() as u64;
        // A program that did not save the cursor leaves a row far below the screen.
        frame.cursor = Point { row: (frame.screen_top + u64::from(row)).min(frame.end.saturating_sub(1)), col };
        frame.alternate_screen = false;
        Ok(capture)
    }

    async fn read_shown_rows(&self, pane: PaneNumber, reading: Reading) -> Result<Capture> {
        let (Span::Tail(count) | Span::Rows { count, .. }) = reading.span;
        if matches!(reading.span, Span::Tail(WORTH_KEEPING..=ROWS_PER_CAPTURE)) {
            return self.read_or_reuse(pane, reading, count).await;
        }
        if count > ROWS_PER_CAPTURE && reading.purpose != Purpose::Selection {
            for _ in 0..2 {
                if let Some(capture) = self.read_in_pieces(pane, reading).await? {
                    return Ok(capture);
                }
            }
        }
        // A pane that never holds still for the pieces can only be read at once.
        self.read_at_once(pane, reading).await
    }

    /// Capturing styles, which concealed text needs, takes tmux five times as long as capturing text. So the last
    /// long read is kept, and serves again if its pane has provably printed nothing since.
    async fn read_or_reuse(&self, pane: PaneNumber, reading: Reading, above: u64) -> Result<Capture> {
        let wanted_from = |kept: &Capture| kept.frame.screen_top.saturating_sub(above);
        let kept = locked(&self.reads.idle_history)
            .take()
            .filter(|(its_pane, kept)| *its_pane == pane && kept.first_row <= wanted_from(kept));
        if let Some((_, kept)) = kept {
            let screen = self.read_at_once(pane, Reading { span: Span::Tail(0), ..reading }).await?;
            if screen.frame == kept.frame && kept.rows.ends_with(&screen.rows) {
                let first_row = wanted_from(&kept);
                let rows = kept.rows[(first_row - kept.first_row) as usize..].to_vec();
                *locked(&self.reads.idle_history) = Some((pane, kept));
                return Ok(Capture { first_row, reaches_top: first_row == 0, rows, ..screen });
            }
        }
        let capture = self.read_at_once(pane, reading).await?;
        *locked(&self.reads.idle_history) = capture.frame.quiet_since.map(|_| (pane, capture.clone()));
        Ok(capture)
    }

    /// Reads from the bottom up. `None` if rows were renumbered meanwhile.
    async fn read_in_pieces(&self, pane: PaneNumber, reading: Reading) -> Result<Option<Capture>> {
        let read = |span| self.read_at_once(pane, Reading { span, ..reading });
        let mut whole = read(Span::Tail(ROWS_PER_CAPTURE)).await?;
        let from = match reading.span {
            Span::Tail(above) => whole.frame.screen_top.saturating_sub(above),
            Span::Rows { from, count } => {
                if from + count < whole.first_row {
                    whole = read(Span::Rows { from: from + count - ROWS_PER_CAPTURE, count: ROWS_PER_CAPTURE }).await?;
                }
                from
            }
        };
        let mut history = whole.frame.screen_top;
        while whole.first_row > from {
            let start = from.max(whole.first_row.saturating_sub(ROWS_PER_CAPTURE));
            let mut piece = read(Span::Rows { from: start, count: whole.first_row - start + OVERLAP + 1 }).await?;
            let (fresh, overlap) = (whole.first_row.saturating_sub(piece.first_row) as usize, OVERLAP as usize);
            let same_numbers = piece.frame.width == whole.frame.width && piece.frame.screen_top >= history;
            if !same_numbers || piece.rows.get(fresh..fresh + overlap) != whole.rows.get(..overlap) {
                return Ok(None);
            }
            history = piece.frame.screen_top;
            piece.rows.truncate(fresh);
            piece.rows.append(&mut whole.rows);
            whole = Capture { frame: whole.frame, ..piece };
        }
        Ok(Some(whole))
    }

    async fn read_at_once(&self, pane: PaneNumber, reading: Reading) -> Result<Capture> {
        let frozen = reading.purpose == Purpose::Selection && locked(&self.version).at_least(3, 6);
        let mut hint = locked(&self.reads.hints).get(&pane).copied().unwrap_or_default();
        for attempt in 0..ATTEMPTS {
            // Output keeps arriving, so each further attempt allows for more of it.
            let slack = 16 << (2 * attempt);
            let (start, end) = match reading.span {
                // The frozen copy's history size is unknown, so its rows can only be counted from the top.
                _ if frozen => (None, None),
                Span::Tail(above) => (Some(-(above as i64)), None),
                Span::Rows { from, count } => {
                    let first = from as i64 - hint.history as i64;
                    let end = first + count as i64;
                    // There is nothing above the oldest row, so reaching well past it costs nothing unless it is needed.
                    let reach = if from == 0 { slack + 2048 } else { slack };
                    (Some(first.min(0) - reach), (end < -slack).then_some(end))
                }
            };
            let careful = frozen || hint.needs_both_captures;
            let capture = |joined| Command::Capture {
                pane,
                start,
                end,
                form: Form { styled: true, joined, frozen, ..Form::default() },
            };
            let mut commands =
                vec![Command::Print(pane, &FIELDS), capture(true), Command::Print(pane, &[GEOMETRY]), CLIENT_MODES];
            commands.extend(careful.then(|| capture(false)));
            commands.extend(careful.then_some(Command::Print(pane, &[GEOMETRY])));
            let reply = self.run_on(pane, commands).await?;
            let [_, geometry, times, process, hidden] = self.record(&reply, 0)?;
            // A hook that blocks lets output in between two commands.
            if self.record(&reply, if careful { 5 } else { 2 })? != [geometry.as_str()] {
                continue;
            }
            let mut frame = frame(&geometry, &times, &process).ok_or_else(|| self.malformed())?;
            hint.history = frame.screen_top;
            let clamp = |row: i64| (frame.screen_top as i64 + row).clamp(0, frame.end as i64 - 1) as u64;
            let (first_row, last_row) = (start.map_or(0, clamp), end.map_or(frame.end - 1, clamp));
            let expected = (!frozen).then_some((last_row - first_row + 1) as usize);
            let rows = parse(&reply, frame.width as usize, expected, careful);
            hint.needs_both_captures = rows.as_ref().is_none_or(|(_, by_width)| !by_width);
            self.remember(pane, hint);
            let covered = match reading.span {
                Span::Rows { from, count } => first_row <= from && last_row + 1 >= (from + count).min(frame.end),
                Span::Tail(_) => true,
            };
            if let Some((rows, _)) = rows.filter(|_| covered || frozen) {
                frame.end = if frozen { frame.screen_top.max(rows.len() as u64) } else { frame.end };
                let exposure = Exposure { hidden: is_set(&hidden), mirrored: may_be_mirrored(&reply, 3) };
                return Ok(Capture { frame, first_row, reaches_top: first_row == 0, rows, exposure });
            }
        }
        let why =
            "its text and size never agree. Check for a tmux hook or command-alias on capture-pane or display-message";
        Err(Error::unavailable(format!("Pane {}", self.id(pane)), why))
    }

    fn remember(&self, pane: PaneNumber, hint: Hint) {
        let mut hints = locked(&self.reads.hints);
        if hints.len() > 1000 {
            hints.clear();
        }
        hints.insert(pane, hint);
    }
}

pub(super) fn numbers<const N: usize>(text: &str) -> Option<[u32; N]> {
    text.split(' ').map(|number| number.parse().ok()).collect::<Option<Vec<u32>>>()?.try_into().ok()
}

fn frame(geometry: &str, times: &str, process: &str) -> Option<Frame> {
    let [history, width, height, col, row, alternate, dead] = numbers(geometry)?;
    let [history_limit, activity, now] = numbers(times)?.map(u64::from);
    let screen_top = u64::from(history);
    (row < height).then(|| Frame {
        width,
        screen_top,
        end: screen_top + u64::from(height),
        cursor: Point { row: screen_top + u64::from(row), col },
        alternate_screen: alternate == 1,
        numbering: Numbering::Trimmed { history_limit },
        epoch: xxh3_64(process.as_bytes()),
        // Within the same second, more output would leave the time as it is.
        quiet_since: (activity < now).then_some(activity),
        is_dead: dead == 1,
    })
}

/// The rows, and whether character widths alone gave them.
fn parse(reply: &Reply, width: usize, expected: Option<usize>, has_plain: bool) -> Option<(Vec<Row>, bool)> {
    let lines = |index: usize| reply.output(index).split_terminator('\n').collect::<Vec<&str>>();
    let joined = lines(1);
    // The person's hooks may print: one on display-message before each section, one on capture-pane after it.
    let before = (lines(2).len().saturating_sub(1)) / 2;
    let padded = !reply.version.at_least(3, 3);
    let rows = rows::split(&joined, width, padded, None);
    if before == 0 && Some(rows.len()) == expected {
        return Some((rows, true));
    }
    let plain = has_plain.then(|| lines(4))?;
    let after = plain.len().checked_sub(before + expected.unwrap_or(plain.len().checked_sub(before)?))?;
    let (joined, plain) = (joined.get(before..joined.len().checked_sub(after)?)?, &plain[before..plain.len() - after]);
    Some((rows::split(joined, width, padded, Some(&rows::count_rows(joined, plain)?)), false))
}
