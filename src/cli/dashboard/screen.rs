//! The person's terminal while `watch` has it. Dropping it gives the terminal back as it was.

use std::io::{self, BufWriter, IsTerminal, Stdout, stdout};

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{self, DisableBracketedPaste, EnableBracketedPaste, Event};
use ratatui::crossterm::terminal::{
    self, Clear, ClearType, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
};
use ratatui::crossterm::{cursor, execute, queue};
use ratatui::layout::Rect;
use tokio::sync::mpsc;

use super::theme;
use crate::cli::runtime::LogHold;

/// Room for a whole frame, which then reaches the terminal in one piece.
const FRAME_BYTES: usize = 64 << 10;

pub struct Screen {
    backend: CrosstermBackend<BufWriter<Stdout>>,
    /// What the terminal shows, or an empty area if that is not known.
    shown: Buffer,
    events: mpsc::UnboundedReceiver<Event>,
    _log: LogHold,
}

impl Screen {
    pub fn open() -> Result<Self, String> {
        if !stdout().is_terminal() || crate::system::env("TERM").is_some_and(|name| name == "dumb") {
            return Err("The live view needs a terminal that can draw it. For a pipe or a file, use status.".into());
        }
        let failed = |error| format!("cannot take over the terminal: {error}");
        terminal::enable_raw_mode().map_err(failed)?;
        let (sender, events) = mpsc::unbounded_channel();
        // The thread ends with the process.
        std::thread::spawn(move || while event::read().is_ok_and(|event| sender.send(event).is_ok()) {});
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, stdout()));
        let mut screen = Self { backend, shown: Buffer::default(), events, _log: LogHold::begin() };
        // Without wrapping, a character that the terminal takes to be wider than we do spoils only its own row.
        execute!(screen.backend, EnterAlternateScreen, DisableLineWrap, EnableBracketedPaste, cursor::Hide)
            .map_err(failed)?;
        Ok(screen)
    }

    /// The next key or resize, or `None` if the terminal has gone. Safe to cancel.
    pub async fn event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Makes the next frame be drawn in full.
    pub fn forget(&mut self) {
        self.shown = Buffer::default();
    }

    /// Writes nothing if nothing differs, since any output makes tmux's change feed read the panes beside this one.
    pub fn draw(&mut self, render: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let (columns, rows) = terminal::size()?;
        let mut next = Buffer::empty(Rect::new(0, 0, columns, rows));
        render(&mut next);
        if !theme::has_color() {
            next.set_style(next.area, theme::COLORLESS);
        }
        if next == self.shown {
            return Ok(());
        }
        if next.area != self.shown.area {
            self.erase()?;
            self.shown = Buffer::empty(next.area);
        }
        self.backend.draw(self.shown.diff(&next).into_iter())?;
        self.shown = next;
        self.backend.flush()
    }

    /// Erases row by row. iTerm2 copies a screen that is erased whole into its history, even the alternate one, and
    /// a frame may show a pane that is hidden from agents.
    fn erase(&mut self) -> io::Result<()> {
        let (_, rows) = terminal::size()?;
        (0..rows).try_for_each(|row| queue!(self.backend, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine)))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.erase();
        let _ = execute!(self.backend, DisableBracketedPaste, EnableLineWrap, LeaveAlternateScreen, cursor::Show);
        let _ = terminal::disable_raw_mode();
    }
}
