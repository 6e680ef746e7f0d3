//! Reading a span of a pane's rows, in as many requests as it takes.

use super::command::{Command, Form, PaneNumber};
use super::frame::{Variables, variables};
use super::layout::{CLIENT_MODES, may_be_mirrored};
use super::request::{Answer, Method, Request};
use super::row_cache::{KeptRows, WORTH_KEEPING};
use super::trim_check::Sampling;
use super::{Tmux, rows};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::model::Point;
use crate::sync::locked;
use crate::text::{Capture, Frame, Purpose, Reading, Span};

/// How often a read is tried while output keeps moving its rows.
pub(super) const ATTEMPTS: u32 = 7;
/// The most rows in one capture. The server does nothing else meanwhile, so a longer stretch is read in pieces.
const ROWS_PER_CAPTURE: u64 = 10_000;
/// Rows that two pieces both hold, to show that none were trimmed or rewrapped between them.
const OVERLAP: u64 = 64;
/// The most growth of the history between two reads that its samples allow for.
const MOST_SAMPLING_SLACK: u64 = 128;

/// What earlier reads leave behind to make later ones cheaper.
#[derive(Default)]
pub struct Memory {
    hints: Cache<PaneNumber, Hint>,
    pub(super) kept: KeptRows,
}

/// What the last read of a pane taught us about the next.
#[derive(Clone, Copy, Default)]
struct Hint {
    /// The last frame. Rows are asked for relative to the screen, so its place is needed before tmux has been asked.
    frame: Option<Frame>,
    /// The rows that the history lately gained between two reads.
    growth: u64,
    /// Character widths did not give the right number of rows.
    widths_fail: bool,
}

impl Tmux {
    pub(super) async fn read_rows(&self, pane: PaneNumber, reading: Reading) -> Result<Capture> {
        let shown = self.read_shown_rows(pane, reading).await?;
        let mut capture = match reading.purpose {
            // tmux crops the covered rows to the present width, and a secret that has lost its name would show.
            Purpose::MainScreen { width } if shown.frame.alternate_screen && shown.frame.width >= width => {
                self.uncover(pane, shown).await?
            }
            _ => shown,
        };
        rows::end_erased_wraps(&mut capture.rows, capture.frame.width as usize);
        Ok(capture)
    }

    /// Puts the main screen, which tmux sets aside while the alternate one shows, below the history again.
    async fn uncover(&self, pane: PaneNumber, mut capture: Capture) -> Result<Capture> {
        const STATE: Variables = variables!("alternate_on", "history_size", "alternate_saved_x", "alternate_saved_y");
        let fields = ["#{pane_id}", STATE.format];
        let reply = self.run_on(pane, [Command::Print(pane, &fields), Command::CaptureCovered(pane)]).await?;
        let [_, state] = self.record(&reply, 0)?;
        let (state, frame) = (STATE.read(&state), &mut capture.frame);
        let unchanged = state.is_on("alternate_on") && state.get("history_size") == Some(frame.screen_top);
        let saved_cursor = state.get("alternate_saved_x").zip(state.get::<u32>("alternate_saved_y"));
        let Some((col, row)) = saved_cursor.filter(|_| unchanged) else { return Ok(capture) };
        let lines = Vec::from_iter(reply.output(1).split_terminator('\n').skip(reply.hook_lines));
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
        if matches!(reading.span, Span::Tail(_)) && WORTH_KEEPING.contains(&count) {
            return self.read_long_tail(pane, reading, count).await;
        }
        if count > ROWS_PER_CAPTURE {
            for _ in 0..2 {
                if let Some(capture) = self.read_in_pieces(pane, reading).await? {
                    return Ok(capture);
                }
            }
        }
        // A pane that never holds still for the pieces can only be read at once.
        self.read_at_once(pane, reading).await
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

    pub(super) async fn read_at_once(&self, pane: PaneNumber, reading: Reading) -> Result<Capture> {
        Ok(self.read_with_plain_history(pane, reading, None).await?.0)
    }

    /// The rows, and from the same moment the joined plain text from `above` rows over the screen to the first of them.
    pub(super) async fn read_with_plain_history(
        &self,
        pane: PaneNumber,
        reading: Reading,
        above: Option<u64>,
    ) -> Result<(Capture, String)> {
        let frozen_history = match reading.purpose {
            Purpose::Selection => self.frozen_history_size(pane).await?,
            _ => None,
        };
        for attempt in 0..ATTEMPTS {
            let hint = self.hint(pane);
            let history = frozen_history.or(hint.frame.map(|last| last.screen_top)).unwrap_or(0);
            let (start, end) = bounds(reading.span, history, attempt);
            let mut request = Request { frozen_history, ..self.request(pane, start, end) };
            let form = Form { joined: true, ..Form::default() };
            request.extras.extend(above.map(|rows| Command::Capture {
                pane,
                start: Some(-(rows as i64)),
                end: start,
                form,
            }));
            let first_sample = request.first_extra() + request.extras.len();
            let sampling = (hint.frame.filter(|_| reading.purpose == Purpose::Tracking))
                .and_then(|last| Sampling::plan(&last, (4 + 2 * hint.growth).min(MOST_SAMPLING_SLACK)));
            request.extras.extend(sampling.iter().flat_map(|sampling| sampling.commands(pane)));

            let reply = self.run_on(pane, request.commands().into_iter().chain([CLIENT_MODES])).await?;
            let answer = request.answer(self, &reply, 0, may_be_mirrored(&reply, request.command_count()))?;
            let rows = self.learn_from(pane, answer).filter(|capture| covers(capture, reading.span));
            let Some(mut capture) = rows else { continue };
            capture.frame.history.samples =
                sampling.and_then(|sampling| sampling.digest(&capture.frame, |at| reply.output(first_sample + at)));
            return Ok((capture, above.map_or("", |_| reply.output(request.first_extra())).to_owned()));
        }
        Err(self.unsteady(pane))
    }

    /// A request for live rows, by the method that suits this tmux and this pane.
    pub(super) fn request(&self, pane: PaneNumber, start: Option<i64>, end: Option<i64>) -> Request {
        let widths_fail = self.hint(pane).widths_fail;
        let method = Method::for_pane(&locked(&self.version), widths_fail);
        Request { pane, start, end, frozen_history: None, method, extras: Vec::new() }
    }

    /// Notes what an answer teaches about its pane, and gives its rows if it has any.
    pub(super) fn learn_from(&self, pane: PaneNumber, answer: Answer) -> Option<Capture> {
        let (frame, widths_fail, capture) = match answer {
            Answer::Rows { capture, widths_fail } => (capture.frame, widths_fail, Some(capture)),
            Answer::Miscounted(frame) => (frame, true, None),
            Answer::Torn => return None,
        };
        let hint = self.hint(pane);
        let gained = hint.frame.map_or(0, |last| frame.screen_top.saturating_sub(last.screen_top));
        self.reads.hints.put(pane, Hint { frame: Some(frame), growth: gained.max(hint.growth * 3 / 4), widths_fail });
        capture
    }

    fn hint(&self, pane: PaneNumber) -> Hint {
        self.reads.hints.get(&pane).unwrap_or_default()
    }

    /// The error for a pane of which no attempt gave a sound read.
    pub(super) fn unsteady(&self, pane: PaneNumber) -> Error {
        let why =
            "its text and size never agree. Check for a tmux hook or command-alias on capture-pane or display-message";
        Error::unavailable(format!("Pane {}", self.id(pane)), why)
    }
}

/// The first and last row to ask for, counted from the top of the screen, if the history still has `history` rows.
fn bounds(span: Span, history: u64, attempt: u32) -> (Option<i64>, Option<i64>) {
    // Output keeps arriving, so each further attempt allows for more of it.
    let slack = 16 << (2 * attempt);
    match span {
        Span::Tail(above) => (Some(-(above as i64)), None),
        Span::Rows { from, count } => {
            let first = from as i64 - history as i64;
            let end = first + count as i64;
            // There is nothing above the oldest row, so reaching well past it costs nothing unless it is needed.
            let reach = if from == 0 { slack + 2048 } else { slack };
            (Some(first.min(0) - reach), (end < -slack).then_some(end))
        }
    }
}

fn covers(capture: &Capture, span: Span) -> bool {
    let end = capture.first_row + capture.rows.len() as u64;
    match span {
        Span::Rows { from, count } => capture.first_row <= from && end >= (from + count).min(capture.frame.end),
        Span::Tail(_) => true,
    }
}
