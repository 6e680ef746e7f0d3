//! The two terminals behind one interface, and the text that fills them.

use std::io::Write;
use std::ops::Range;
use std::time::Instant;

use crate::support::iterm2::Pane;
use crate::support::tmux::SILENT;
use crate::support::{Iterm2, Server, Tmux};

/// The headings for the terminals of [`both`].
pub const NAMES: [&str; 2] = ["iTerm2 double", "tmux"];

pub trait Terminal {
    /// A server that runs in a pane of its own.
    fn server(&self, binary: &str) -> Server;
    fn open(&mut self, columns: usize, rows: usize, history: usize) -> String;
    /// Returns once the terminal holds the text.
    fn print(&self, pane: &str, text: &str);
    /// Returns at once, with a moment just before the terminal got the text.
    fn print_timed(&self, pane: &str, text: &str) -> Instant;
    fn resize(&self, pane: &str, columns: usize, rows: usize);
}

pub fn both() -> [Box<dyn Terminal>; 2] {
    [Box::new(Double::default()), Box::new(Tmux::default())]
}

/// Lines like a compiler's, which start with their number.
pub fn build_log(numbers: Range<usize>) -> String {
    numbers.map(|n| format!("[{n:05}] compiling crate-{} v0.{}.0 (/src/project/crates/x)\n", n % 97, n % 13)).collect()
}

/// Asserts that `text` is exactly these lines of [`build_log`], blank rows at the end aside.
#[track_caller]
pub fn assert_log(text: &str, numbers: Range<usize>) {
    let (first, last) = (text.lines().next(), text.trim_end().lines().next_back());
    assert!(text.trim_end() == build_log(numbers.clone()).trim_end(), "wanted {numbers:?}, got {first:?} to {last:?}");
}

pub struct Double {
    pub iterm2: Iterm2,
    panes: Vec<Pane>,
}

impl Default for Double {
    fn default() -> Self {
        let iterm2 = Iterm2::default();
        Self { panes: vec![iterm2.window()], iterm2 }
    }
}

impl Double {
    fn pane(&self, id: &str) -> &Pane {
        self.panes.iter().find(|pane| pane.id == id).expect("an open pane")
    }
}

impl Terminal for Double {
    fn server(&self, binary: &str) -> Server {
        self.iterm2.server(binary, &self.panes[0])
    }

    fn open(&mut self, columns: usize, rows: usize, history: usize) -> String {
        let pane = self.panes[0].new_tab();
        pane.resize(columns, rows);
        pane.set_history_limit(history);
        self.panes.push(pane.clone());
        pane.id
    }

    fn print(&self, pane: &str, text: &str) {
        self.pane(pane).print(text);
    }

    fn print_timed(&self, pane: &str, text: &str) -> Instant {
        let now = Instant::now();
        self.print(pane, text);
        now
    }

    fn resize(&self, pane: &str, columns: usize, rows: usize) {
        self.pane(pane).resize(columns, rows);
    }
}

impl Terminal for Tmux {
    fn server(&self, binary: &str) -> Server {
        Tmux::server(self, binary)
    }

    fn open(&mut self, columns: usize, rows: usize, history: usize) -> String {
        self.run(&["set", "-g", "history-limit", &history.to_string()]);
        let pane = self.window(SILENT);
        Tmux::resize(self, &pane, columns, rows);
        pane
    }

    fn print(&self, pane: &str, text: &str) {
        Tmux::print(self, pane, text);
    }

    fn print_timed(&self, pane: &str, text: &str) -> Instant {
        let mut tty = self.tty(pane);
        let now = Instant::now();
        tty.write_all(text.as_bytes()).unwrap();
        now
    }

    fn resize(&self, pane: &str, columns: usize, rows: usize) {
        Tmux::resize(self, pane, columns, rows);
    }
}
