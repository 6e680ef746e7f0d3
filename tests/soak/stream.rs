//! One pane's output, and the record of what happened to it, by which a flag or an error is judged.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard};

use crate::lines::{ALWAYS_KEPT, line};
use crate::terminal::{Pane, Terminal};

/// Streams number their lines apart, so that text from the wrong pane shows.
const NUMBERS_EACH: u64 = 100_000_000;

/// Tells whether something happened, or was happening, at any time since a mark was taken.
#[derive(Default)]
pub struct Events(AtomicU64);

#[derive(Clone, Copy, Debug)]
pub struct Mark(u64);

impl Events {
    /// The count is odd from here to [`Events::end`]. Only one thread causes events.
    pub fn begin(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub fn end(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    pub fn mark(&self) -> Mark {
        Mark(self.0.load(SeqCst))
    }

    pub fn since(&self, mark: Mark) -> bool {
        mark.0 % 2 == 1 || self.0.load(SeqCst) != mark.0
    }
}

pub struct Stream<'t> {
    /// The history was cleared, or the pane respawned or replaced.
    pub erasures: Events,
    /// The pane's id stopped meaning this pane.
    pub replacements: Events,
    pub first_number: u64,
    /// No line from this number on has been begun.
    end: AtomicU64,
    /// No line from this number on has been erased.
    erased_end: AtomicU64,
    /// Apart from the printer, which blocks while tmux is stopped.
    pane_id: Mutex<String>,
    printer: Mutex<Printer<'t>>,
}

struct Printer<'t> {
    pane: Box<dyn Pane + 't>,
    /// The rest of the line that was begun.
    unfinished: String,
}

/// A stream that prints nothing, and whose readers are excused a gap, until this is dropped.
pub struct Erasure<'a, 't> {
    stream: &'a Stream<'t>,
    printer: MutexGuard<'a, Printer<'t>>,
}

impl<'t> Stream<'t> {
    pub fn open(terminal: &'t dyn Terminal, index: u64) -> Self {
        let (pane, first_number) = (terminal.open(), (index + 1) * NUMBERS_EACH);
        Self {
            erasures: Events::default(),
            replacements: Events::default(),
            first_number,
            end: first_number.into(),
            erased_end: first_number.into(),
            pane_id: Mutex::new(pane.id()),
            printer: Mutex::new(Printer { pane, unfinished: String::new() }),
        }
    }

    pub fn pane_id(&self) -> String {
        self.pane_id.lock().unwrap().clone()
    }

    pub fn end(&self) -> u64 {
        self.end.load(SeqCst)
    }

    /// The terminal has dropped no line from this number on for lack of room.
    pub fn kept_from(&self) -> u64 {
        self.end() - ALWAYS_KEPT
    }

    /// The terminal has neither dropped nor erased any line from this number on.
    pub fn survives_from(&self) -> u64 {
        self.kept_from().max(self.erased_end())
    }

    pub fn erased_end(&self) -> u64 {
        self.erased_end.load(SeqCst)
    }

    /// Whether no line has been finished since the last erasure.
    pub fn is_blank(&self) -> bool {
        self.end() <= self.erased_end() + 1
    }

    /// Prints more lines, but holds back the last few characters until the next time.
    pub fn print(&self, count: u64, held_back: usize) {
        let mut printer = self.printer.lock().unwrap();
        let first = self.end.fetch_add(count, SeqCst);
        let mut text = std::mem::take(&mut printer.unfinished);
        text.extend((first..first + count).map(|number| line(number) + "\n"));
        let cut = text.char_indices().rev().take(held_back).last().map_or(text.len(), |(index, _)| index);
        printer.unfinished = text.split_off(cut);
        printer.pane.print(&text);
    }

    pub fn resize(&self, columns: usize, rows: usize) {
        let Printer { pane, unfinished } = &mut *self.printer.lock().unwrap();
        if !pane.can_rewrap_an_unfinished_line() {
            pane.print(&std::mem::take(unfinished));
        }
        pane.resize(columns, rows);
    }

    pub fn erase(&self) -> Erasure<'_, 't> {
        let printer = self.printer.lock().unwrap();
        self.erased_end.store(self.end(), SeqCst);
        self.erasures.begin();
        Erasure { stream: self, printer }
    }
}

impl<'t> Erasure<'_, 't> {
    pub fn clear_history(&self) {
        self.printer.pane.clear_history();
    }

    pub fn respawn(&mut self) {
        self.printer.unfinished.clear();
        self.printer.pane.respawn();
    }

    pub fn close(&self) {
        self.printer.pane.close();
    }

    pub fn move_to(&mut self, pane: Box<dyn Pane + 't>) {
        *self.stream.pane_id.lock().unwrap() = pane.id();
        *self.printer = Printer { pane, unfinished: String::new() };
    }
}

impl Drop for Erasure<'_, '_> {
    fn drop(&mut self) {
        self.stream.erasures.end();
    }
}
