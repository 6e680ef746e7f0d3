//! A pane on a real terminal emulator, which numbers its rows in any of the ways that a back end may.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;

use crate::error::Result;
use crate::model::{Point, Visibility};
use crate::sync::locked;
use crate::text::cursor::Source;
use crate::text::{Capture, Counters, Frame, HistoryFacts, Numbering, Row, Snapshot, Span};

/// The emulator has no limit of its own, so that the rows which are dropped can be counted.
const UNLIMITED: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Rows keep their numbers, as on iTerm2.
    Absolute,
    /// A full history is renumbered unseen, as on tmux before 3.8.
    Trimmed,
    /// It is renumbered, and counters say by how much, as on tmux 3.8.
    Counted,
}

pub const KINDS: [Kind; 3] = [Kind::Absolute, Kind::Trimmed, Kind::Counted];

pub struct Emulator {
    state: Mutex<State>,
    rows_read: AtomicU64,
}

struct State {
    kind: Kind,
    history_limit: usize,
    term: Term<VoidListener>,
    parser: Processor,
    /// The number of the oldest row, where rows keep their numbers.
    oldest_row: u64,
    counters: Counters,
    epoch: u64,
}

impl Emulator {
    /// 40 columns by 10 rows.
    pub fn new(kind: Kind, history_limit: usize) -> Self {
        let config = Config { scrolling_history: UNLIMITED, ..Config::default() };
        let term = Term::new(config, &TermSize::new(40, 10), VoidListener);
        let counters = Counters { dropped: 0, erased: 0, generation: 0 };
        let state = State { kind, history_limit, term, parser: Processor::new(), oldest_row: 0, counters, epoch: 1 };
        Self { state: Mutex::new(state), rows_read: AtomicU64::new(0) }
    }

    pub fn print(&self, text: &str) {
        let state = &mut *locked(&self.state);
        state.parser.advance(&mut state.term, text.replace('\n', "\r\n").as_bytes());
        state.trim();
    }

    pub fn resize(&self, columns: usize, rows: usize) {
        let state = &mut *locked(&self.state);
        let before = state.term.history_size() as u32;
        state.counters.generation += u32::from(columns != state.term.columns());
        state.term.resize(TermSize::new(columns, rows));
        let taken = before.wrapping_sub(state.term.history_size() as u32);
        state.counters.erased = state.counters.erased.wrapping_add(taken);
        state.trim();
    }

    /// Erases the history, and leaves the screen.
    pub fn clear_history(&self) {
        let state = &mut *locked(&self.state);
        let rows = state.term.history_size();
        state.drop_oldest(rows);
        state.counters.erased = state.counters.erased.wrapping_add(rows as u32);
        state.counters.generation += 1;
    }

    /// What the `clear` command does.
    pub fn clear(&self) {
        self.print("\x1b[H\x1b[2J");
        self.clear_history();
    }

    /// Wipes the screen for another process, and keeps the history.
    pub fn respawn(&self) {
        self.print("\x1b[H\x1b[J");
        locked(&self.state).epoch += 1;
    }

    /// Every line that the pane holds.
    pub fn snapshot(&self) -> Snapshot {
        locked(&self.state).snapshot(Span::Tail(UNLIMITED as u64))
    }

    /// The rows that were read through `Source` since this was last called.
    pub fn take_rows_read(&self) -> u64 {
        self.rows_read.swap(0, Ordering::Relaxed)
    }
}

impl Source for Emulator {
    async fn read(&self, span: Span) -> Result<Snapshot> {
        let snapshot = locked(&self.state).snapshot(span);
        self.rows_read.fetch_add(snapshot.row_of(snapshot.len()) - snapshot.row_of(0), Ordering::Relaxed);
        Ok(snapshot)
    }
}

impl State {
    fn trim(&mut self) {
        let step = if self.kind == Kind::Absolute { 1 } else { (self.history_limit / 10).max(1) };
        let rows = self.term.history_size().saturating_sub(self.history_limit).next_multiple_of(step);
        self.drop_oldest(rows);
        self.counters.dropped += rows as u32;
    }

    fn drop_oldest(&mut self, rows: usize) {
        let kept = self.term.history_size() - rows;
        self.term.grid_mut().update_history(kept);
        self.term.grid_mut().update_history(UNLIMITED);
        if self.kind == Kind::Absolute {
            self.oldest_row += rows as u64;
        }
    }

    fn frame(&self) -> Frame {
        let (screen_top, cursor) = (self.oldest_row + self.term.history_size() as u64, self.term.grid().cursor.point);
        Frame {
            width: self.term.columns() as u32,
            screen_top,
            end: screen_top + self.term.screen_lines() as u64,
            cursor: Point { row: screen_top + cursor.line.0 as u64, col: cursor.column.0 as u32 },
            alternate_screen: false,
            numbering: match self.kind {
                Kind::Absolute => Numbering::Absolute,
                Kind::Trimmed | Kind::Counted => Numbering::Trimmed { history_limit: self.history_limit as u64 },
            },
            history: HistoryFacts {
                counters: (self.kind == Kind::Counted).then_some(self.counters),
                ..HistoryFacts::default()
            },
            epoch: self.epoch,
            quiet_since: None,
            is_dead: false,
        }
    }

    /// The whole lines that cover a span, and no others.
    fn snapshot(&self, span: Span) -> Snapshot {
        let frame = self.frame();
        let cells = |row: u64| &self.term.grid()[Line((row as i64 - frame.screen_top as i64) as i32)][..];
        let wraps = |row: u64| cells(row).last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
        let (mut first_row, mut end) = match span {
            Span::Tail(above) => (frame.screen_top.saturating_sub(above).max(self.oldest_row), frame.end),
            Span::Rows { from, count } => {
                (from.clamp(self.oldest_row, frame.screen_top), (from.max(self.oldest_row) + count).min(frame.end))
            }
        };
        while first_row > self.oldest_row && wraps(first_row - 1) {
            first_row -= 1;
        }
        while end < frame.end && wraps(end - 1) {
            end += 1;
        }
        let row = |row: u64| Row::plain(cells(row).iter().map(|cell| cell.c).collect(), wraps(row));
        let (rows, reaches_top) = ((first_row..end).map(row).collect(), first_row == self.oldest_row);
        Snapshot::new(Capture { frame, first_row, reaches_top, rows, visibility: Visibility::default() })
    }
}
