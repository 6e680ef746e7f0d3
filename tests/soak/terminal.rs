//! The two terminals behind one interface, with each fault in the form that it takes there.

use std::fs::File;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::lines::HISTORY_ROWS;
use crate::support::tmux::SILENT;
use crate::support::{Iterm2, Server, Tmux, eventually, iterm2};

pub trait Terminal: Sync {
    fn name(&self) -> &'static str;
    fn server(&self, binary: &str) -> Server;
    fn open(&self) -> Box<dyn Pane + '_>;
    fn disconnect(&self, length: Duration);
    fn stall(&self, length: Duration);
    fn send_garbage(&self, length: Duration, random: &mut fastrand::Rng);
    fn restart(&self, downtime: Duration);
    fn panes_outlive_a_restart(&self) -> bool;
}

pub trait Pane: Send {
    fn id(&self) -> String;
    fn print(&mut self, text: &str);
    fn resize(&self, columns: usize, rows: usize);
    fn can_rewrap_an_unfinished_line(&self) -> bool {
        true
    }
    fn clear_history(&self);
    /// Starts over, empty, under the same id.
    fn respawn(&mut self);
    fn close(&self);
}

pub struct Double {
    iterm2: Iterm2,
    me: iterm2::Pane,
}

impl Default for Double {
    fn default() -> Self {
        let iterm2 = Iterm2::default();
        Self { me: iterm2.window(), iterm2 }
    }
}

impl Terminal for Double {
    fn name(&self) -> &'static str {
        "iTerm2 double"
    }

    fn server(&self, binary: &str) -> Server {
        self.iterm2.server(binary, &self.me)
    }

    fn open(&self) -> Box<dyn Pane + '_> {
        let pane = self.me.new_tab();
        pane.set_history_limit(HISTORY_ROWS);
        Box::new(pane)
    }

    fn disconnect(&self, _: Duration) {
        self.iterm2.drop_connections();
    }

    fn stall(&self, length: Duration) {
        self.iterm2.stall();
        std::thread::sleep(length);
        self.iterm2.resume();
    }

    fn send_garbage(&self, _: Duration, random: &mut fastrand::Rng) {
        self.iterm2.send_garbage();
        if random.bool() {
            self.iterm2.corrupt_stream();
        }
    }

    fn restart(&self, downtime: Duration) {
        self.iterm2.stop();
        std::thread::sleep(downtime);
        self.iterm2.start();
    }

    fn panes_outlive_a_restart(&self) -> bool {
        true
    }
}

impl Pane for iterm2::Pane {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn print(&mut self, text: &str) {
        iterm2::Pane::print(self, text);
    }

    fn resize(&self, columns: usize, rows: usize) {
        iterm2::Pane::resize(self, columns, rows);
    }

    /// The double's emulator now and then misplaces its cursor, and the rest of the line overwrites text.
    fn can_rewrap_an_unfinished_line(&self) -> bool {
        false
    }

    fn clear_history(&self) {
        self.clear_buffer();
    }

    fn respawn(&mut self) {
        self.feed(b"\x1b[H\x1b[2J\x1b[3J");
    }

    fn close(&self) {
        iterm2::Pane::close(self);
    }
}

impl Terminal for Tmux {
    fn name(&self) -> &'static str {
        "tmux"
    }

    fn server(&self, binary: &str) -> Server {
        Tmux::server(self, binary)
    }

    fn open(&self) -> Box<dyn Pane + '_> {
        self.run(&["set", "-g", "history-limit", &HISTORY_ROWS.to_string()]);
        let id = self.window(SILENT);
        Box::new(TmuxPane { tty: self.tty(&id), tmux: self, id })
    }

    /// No connection is kept to tmux, so its socket goes missing instead.
    fn disconnect(&self, length: Duration) {
        let aside = format!("{}.aside", self.socket);
        std::fs::rename(&self.socket, &aside).unwrap();
        std::thread::sleep(length);
        std::fs::rename(&aside, &self.socket).unwrap();
    }

    fn stall(&self, length: Duration) {
        let pid = pid_of(self);
        kill_process(pid, Signal::STOP).unwrap();
        std::thread::sleep(length);
        kill_process(pid, Signal::CONT).unwrap();
    }

    /// What a hook prints lands in the middle of the server's replies.
    fn send_garbage(&self, length: Duration, random: &mut fastrand::Rng) {
        let hook = if random.bool() { "after-capture-pane" } else { "after-display-message" };
        self.run(&["set-hook", "-g", hook, "display-message -p 'garbage from a hook'"]);
        std::thread::sleep(length);
        self.run(&["set-hook", "-gu", hook]);
    }

    fn restart(&self, downtime: Duration) {
        kill_process(pid_of(self), Signal::KILL).unwrap();
        eventually("tmux exits", || UnixStream::connect(&self.socket).is_err());
        std::thread::sleep(downtime);
        self.start();
    }

    fn panes_outlive_a_restart(&self) -> bool {
        false
    }
}

fn pid_of(tmux: &Tmux) -> Pid {
    Pid::from_raw(tmux.format("%0", "#{pid}").parse().expect("tmux's pid")).unwrap()
}

struct TmuxPane<'a> {
    tmux: &'a Tmux,
    id: String,
    tty: File,
}

impl Pane for TmuxPane<'_> {
    fn id(&self) -> String {
        self.id.clone()
    }

    fn print(&mut self, text: &str) {
        self.tty.write_all(text.as_bytes()).expect("the pane is open");
    }

    fn resize(&self, columns: usize, rows: usize) {
        self.tmux.resize(&self.id, columns, rows);
    }

    fn clear_history(&self) {
        self.tmux.run(&["clear-history", "-t", &self.id]);
    }

    /// A respawn wipes only the screen, which would leave a hole in the numbers if the history stayed.
    fn respawn(&mut self) {
        self.tmux.run(&["respawn-pane", "-k", "-t", &self.id, SILENT, ";", "clear-history", "-t", &self.id]);
        self.tty = self.tmux.tty(&self.id);
    }

    fn close(&self) {
        self.tmux.run(&["kill-pane", "-t", &self.id]);
    }
}
