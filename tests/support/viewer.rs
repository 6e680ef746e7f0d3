//! A person's terminal, with one of our full-screen commands in it.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, Term, TermMode};
use alacritty_terminal::vte::ansi::Processor;
use pty_process::Size;
use pty_process::blocking::{Command, Pty};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use super::{PATIENCE, Sandbox, eventually, lock};

pub struct Viewer {
    pty: Arc<Pty>,
    child: Child,
    display: Arc<Mutex<Display>>,
    _sandbox: Sandbox,
}

struct Display {
    term: Term<VoidListener>,
    output: Vec<u8>,
    is_closed: bool,
}

impl Viewer {
    pub(super) fn start(command: Command, sandbox: Sandbox) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(30, 100)).unwrap();
        let (child, pty) = (command.spawn(pts).expect("the command starts"), Arc::new(pty));
        let term = Term::new(Config::default(), &TermSize::new(100, 30), VoidListener);
        let display = Arc::new(Mutex::new(Display { term, output: Vec::new(), is_closed: false }));
        let (source, shared) = (pty.clone(), display.clone());
        std::thread::spawn(move || {
            let (mut parser, mut buffer): (Processor, _) = (Processor::new(), vec![0; 1 << 16]);
            while let Ok(count @ 1..) = (&*source).read(&mut buffer) {
                let mut display = lock(&shared);
                parser.advance(&mut display.term, &buffer[..count]);
                display.output.extend(&buffer[..count]);
            }
            lock(&shared).is_closed = true;
        });
        Self { pty, child, display, _sandbox: sandbox }
    }

    pub fn screen(&self) -> String {
        let term = &lock(&self.display).term;
        let row =
            |row| term.bounds_to_string(Point::new(Line(row), Column(0)), Point::new(Line(row), term.last_column()));
        Vec::from_iter((0..term.screen_lines() as i32).map(row)).join("\n")
    }

    /// Every byte that the command has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&lock(&self.display).output).into_owned()
    }

    /// Waits until the screen is as wanted, and gives it.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "gave up waiting until {what}:\n{screen}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Waits for a row that has all these parts.
    #[track_caller]
    pub fn await_row(&self, parts: &[&str]) -> String {
        let has_parts = |row: &str| parts.iter().all(|part| row.contains(part));
        self.until(&format!("a row has {parts:?}"), |screen| screen.lines().any(has_parts))
    }

    #[track_caller]
    pub fn await_absence(&self, text: &str) -> String {
        self.until(&format!("{text:?} has gone"), |screen| !screen.contains(text))
    }

    pub fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        lock(&self.display).term.resize(TermSize::new(columns.into(), rows.into()));
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the command to end, checks that it left the terminal as it found it, and gives its status.
    #[track_caller]
    pub fn finish(&mut self) -> Option<i32> {
        eventually("the command ends", || self.child.try_wait().unwrap().is_some() && lock(&self.display).is_closed);
        assert_eq!(*lock(&self.display).term.mode(), TermMode::default());
        assert!(tcgetattr(&*self.pty).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO));
        self.child.wait().unwrap().code()
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
