//! A terminal emulator that numbers, clears and reflows its rows as iTerm2 does.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::{Cursor, Dimensions, Row};
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::Processor;

use super::cells;
use super::marks::Mark;
use super::scanner::{Scanner, Token};
use super::wire::Position;

/// The emulator is given no limit of its own, so that the rows we trim can be counted.
const UNLIMITED: usize = 10_000_000;

/// Something that a program told the terminal, beyond what to draw.
pub enum Event {
    Prompt,
    CommandStart(String),
    CommandEnd(u32),
    /// Any other operating system command, without its brackets.
    Osc(String),
}

pub struct Screen {
    /// Rows ever dropped off the top.
    pub overflow: i64,
    pub history_limit: usize,
    /// iTerm2 ignores `ESC[3J` until the person allows it.
    pub may_erase_history: bool,
    pub marks: Vec<Mark>,
    term: Term<VoidListener>,
    parser: Processor,
    scanner: Scanner,
    /// The main screen, while the alternate one is showing. Both share one history, unlike in the emulator.
    main: Option<Stashed>,
}

struct Stashed {
    rows: Vec<Row<Cell>>,
    cursor: Cursor<Cell>,
    /// The marks on those rows, counted from the top of the screen.
    marks: Vec<Mark>,
}

impl Screen {
    pub fn new(columns: usize, rows: usize) -> Self {
        let config = Config { scrolling_history: UNLIMITED, ..Config::default() };
        Self {
            overflow: 0,
            history_limit: 1000,
            may_erase_history: true,
            marks: Vec::new(),
            term: Term::new(config, &TermSize::new(columns, rows), VoidListener),
            parser: Processor::new(),
            scanner: Scanner::default(),
            main: None,
        }
    }

    pub fn columns(&self) -> usize {
        self.term.columns()
    }

    pub fn rows(&self) -> usize {
        self.term.screen_lines()
    }

    /// The absolute number of the screen's first row.
    pub fn top(&self) -> i64 {
        self.overflow + self.term.history_size() as i64
    }

    pub fn end(&self) -> i64 {
        self.top() + self.rows() as i64
    }

    pub fn is_alternate(&self) -> bool {
        self.main.is_some()
    }

    /// The column equals the width while a wrap is pending.
    pub fn cursor(&self) -> Position {
        let cursor = &self.term.grid().cursor;
        (self.top() + i64::from(cursor.point.line.0), cursor.point.column.0 + usize::from(cursor.input_needs_wrap))
    }

    pub fn row(&self, row: i64) -> &[Cell] {
        &self.term.grid()[Line((row - self.top()) as i32)][..]
    }

    pub fn wraps(&self, row: i64) -> bool {
        self.row(row).last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE))
    }

    /// The text between two cells, with wrapped rows joined.
    pub fn text(&self, start: Position, end: Position) -> String {
        let mut text = String::new();
        for row in start.0.max(self.overflow)..=end.0.min(self.end() - 1) {
            let from = if row == start.0 { start.1 } else { 0 };
            let to = if row == end.0 { end.1 } else { self.columns() };
            text.push_str(&cells::encode(self.row(row), from..to, false).text().replace('\0', " "));
            if row < end.0 && !self.wraps(row) {
                text.push('\n');
            }
        }
        text
    }

    pub fn feed(&mut self, bytes: &[u8], directory: &str) -> Vec<Event> {
        let mut events = Vec::new();
        for chunk in bytes.chunks(4096) {
            for token in self.scanner.scan(chunk) {
                match token {
                    Token::Plain(bytes) => self.parser.advance(&mut self.term, &bytes),
                    Token::Escape(bytes) => events.extend(self.escape(&bytes, directory)),
                }
            }
            self.trim();
        }
        events
    }

    fn escape(&mut self, sequence: &[u8], directory: &str) -> Option<Event> {
        match &sequence[1..] {
            b"[?1049h" | b"[?1047h" | b"[?47h" => self.enter_alternate(),
            b"[?1049l" | b"[?1047l" | b"[?47l" => self.leave_alternate(),
            b"[3J" if self.may_erase_history => self.erase_history(),
            // Synchronised updates would hold text back in the parser.
            b"[3J" | b"[?2026h" => {}
            [b']', body @ ..] => {
                let body = body.strip_suffix(b"\x07").or(body.strip_suffix(b"\x1b\\"))?;
                let body = String::from_utf8_lossy(body);
                if body.starts_with("7;") {
                    self.start_prompt(directory, None);
                }
                return match body.strip_prefix("133;") {
                    Some(mark) => self.mark(mark, directory),
                    None => Some(Event::Osc(body.into_owned())),
                };
            }
            _ => self.parser.advance(&mut self.term, sequence),
        }
        None
    }

    fn trim(&mut self) {
        let excess = self.term.history_size().saturating_sub(self.history_limit);
        if excess > 0 {
            self.term.grid_mut().update_history(self.history_limit);
            self.term.grid_mut().update_history(UNLIMITED);
            self.overflow += excess as i64;
            self.marks.retain(|mark| mark.prompt.0 >= self.overflow);
        }
    }

    /// `overflow` stays, so the screen's rows take numbers that other text has had.
    fn erase_history(&mut self) {
        self.trim();
        let top = self.top();
        self.term.grid_mut().clear_history();
        self.marks.retain(|mark| mark.prompt.0 >= top);
        shift(&mut self.marks, self.overflow - top);
    }

    /// Cmd-K: the cursor's line moves to the top and everything above it is gone.
    pub fn clear_buffer(&mut self) {
        let mut first = self.cursor().0;
        while first > self.top() && self.wraps(first - 1) {
            first -= 1;
        }
        let (count, region) = ((first - self.top()) as usize, Line(0)..Line(self.rows() as i32));
        self.term.grid_mut().scroll_up(&region, count);
        self.term.grid_mut().cursor.point.line -= count;
        self.erase_history();
    }

    fn stash(&mut self) -> Stashed {
        let top = self.top();
        let mut marks = self.marks.split_off(self.marks.partition_point(|mark| mark.prompt.0 < top));
        shift(&mut marks, -top);
        let grid = self.term.grid_mut();
        let rows = (0..grid.screen_lines()).map(|line| grid[Line(line as i32)].clone()).collect();
        grid.reset_region(..);
        Stashed { rows, cursor: grid.cursor.clone(), marks }
    }

    fn restore(&mut self, mut stashed: Stashed) {
        let (top, columns, rows) = (self.top(), self.columns(), self.rows());
        let grid = self.term.grid_mut();
        grid.reset_region(..);
        for (line, mut row) in stashed.rows.into_iter().take(rows).enumerate() {
            row.shrink(columns);
            row.grow(columns);
            grid[Line(line as i32)] = row;
        }
        grid.cursor = stashed.cursor;
        grid.cursor.point.line.0 = grid.cursor.point.line.0.min(rows as i32 - 1);
        grid.cursor.point.column.0 = grid.cursor.point.column.0.min(columns - 1);
        shift(&mut stashed.marks, top);
        self.marks.retain(|mark| mark.prompt.0 < top);
        self.marks.append(&mut stashed.marks);
    }

    fn enter_alternate(&mut self) {
        if self.main.is_none() {
            self.main = Some(self.stash());
        }
    }

    fn leave_alternate(&mut self) {
        if let Some(main) = self.main.take() {
            self.restore(main);
        }
    }

    pub fn resize(&mut self, columns: usize, rows: usize) {
        let alternate = self.is_alternate().then(|| self.stash());
        self.leave_alternate();

        // A reflow keeps each mark on its joined line, at the same distance from that line's start.
        let (starts, width) = (self.line_starts(), self.columns());
        self.term.resize(TermSize::new(columns, rows));
        let (new_starts, last) = (self.line_starts(), self.end() - 1);
        for position in self.marks.iter_mut().flat_map(Mark::positions) {
            let line = starts.partition_point(|start| *start <= position.0).saturating_sub(1);
            let offset = (position.0 - starts[line]).max(0) as usize * width + position.1;
            *position = (new_starts.get(line).unwrap_or(&last) + (offset / columns) as i64, offset % columns);
        }
        self.trim();

        if let Some(alternate) = alternate {
            self.enter_alternate();
            self.restore(alternate);
        }
    }

    fn line_starts(&self) -> Vec<i64> {
        (self.overflow..self.end()).filter(|row| *row == self.overflow || !self.wraps(row - 1)).collect()
    }
}

fn shift(marks: &mut [Mark], rows: i64) {
    marks.iter_mut().flat_map(Mark::positions).for_each(|position| position.0 += rows);
}
