//! The two terminals behind one interface, and the text that fills them.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use crate::support::iterm2::Pane;
use crate::support::sandbox::find_program;
use crate::support::screens::SIZE;
use crate::support::tmux::SILENT;
use crate::support::{Iterm2, Server, Tmux};

/// The headings for the terminals of [`both`].
pub const NAMES: [&str; 2] = ["iTerm2 double", "tmux"];

pub trait Terminal {
    /// A server that runs in a pane of its own.
    fn server(&self, binary: &str) -> Server;
    fn open(&mut self, columns: usize, rows: usize, history: usize) -> String;
    /// A pane whose silent program has an agent's name, and in which that agent's captured screens fit.
    fn open_agent(&mut self, name: &str) -> String;
    /// Returns once the terminal holds the text.
    fn print(&self, pane: &str, text: &str);
    /// Something that prints in the pane without waiting for the terminal.
    fn printer(&self, pane: &str) -> Box<dyn FnMut(&str)>;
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

    fn open_agent(&mut self, name: &str) -> String {
        let id = self.open(SIZE.0, SIZE.1, 2000);
        self.pane(&id).prompt();
        self.pane(&id).start_command(name);
        id
    }

    fn print(&self, pane: &str, text: &str) {
        self.pane(pane).print(text);
    }

    fn printer(&self, pane: &str) -> Box<dyn FnMut(&str)> {
        let pane = self.pane(pane).clone();
        Box::new(move |text| pane.print(text))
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

    fn open_agent(&mut self, name: &str) -> String {
        let program = self.sandbox.path(name);
        if !Path::new(&program).exists() {
            std::os::unix::fs::symlink(find_program("sleep"), &program).unwrap();
        }
        let pane = self.window(&format!("exec {program} 600"));
        Tmux::resize(self, &pane, SIZE.0, SIZE.1);
        pane
    }

    fn print(&self, pane: &str, text: &str) {
        Tmux::print(self, pane, text);
    }

    fn printer(&self, pane: &str) -> Box<dyn FnMut(&str)> {
        let mut tty = self.tty(pane);
        Box::new(move |text| tty.write_all(text.as_bytes()).unwrap())
    }

    fn resize(&self, pane: &str, columns: usize, rows: usize) {
        Tmux::resize(self, pane, columns, rows);
    }
}
