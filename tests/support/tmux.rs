//! A private tmux server, which shares nothing with that of the person running the tests.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{Mode, OFlags};

use super::sandbox::{LOCALE, find_program, search_path};
use super::screens::SIZE;
use super::{Sandbox, Server, eventually};

/// A program that prints nothing and ends with its terminal.
pub const SILENT: &str = "exec cat";

/// A server with one session, `main`, whose one pane is `%0`. Windows are 80 by 24 and keep 2,000 rows.
pub struct Tmux {
    pub socket: String,
    pub sandbox: Sandbox,
    prints: AtomicU64,
}

/// A client attached on a pty of its own.
pub struct Attached {
    pub tty: String,
    child: Child,
    output: std::sync::Arc<std::sync::Mutex<Vec<u8>>>,
}

impl Default for Tmux {
    fn default() -> Self {
        Self::named("default")
    }
}

impl Tmux {
    /// A server whose socket has this file name.
    pub fn named(name: &str) -> Self {
        let sandbox = Sandbox::default();
        let directory = sandbox.path(&format!("tmux-{}", rustix::process::getuid().as_raw()));
        DirBuilder::new().mode(0o700).create(&directory).unwrap();
        let tmux = Self { socket: format!("{directory}/{name}"), sandbox, prints: AtomicU64::new(0) };
        tmux.start();
        tmux
    }

    /// Starts the server, or starts it again after [`Tmux::stop`].
    pub fn start(&self) {
        let options = "set -g status off ; set -g history-limit 2000 ; set -g default-shell /bin/sh ;";
        let session = "new-session -d -s main -x 80 -y 24";
        self.run(&options.split(' ').chain(session.split(' ')).chain([SILENT]).collect::<Vec<_>>());
    }

    pub fn stop(&self) {
        self.run(&["kill-server"]);
        eventually("tmux exits", || std::os::unix::net::UnixStream::connect(&self.socket).is_err());
    }

    /// A server under test that is given this socket and believes that it runs in `%0`.
    pub fn server(&self, binary: &str) -> Server {
        Server::new(binary).env("TMUX", self.variable()).env("TMUX_PANE", "%0")
    }

    /// The value of `$TMUX` in this server's panes.
    pub fn variable(&self) -> String {
        format!("{},{},0", self.socket, self.format("%0", "#{pid}"))
    }

    fn environment(&self) -> [(&'static str, String); 5] {
        let root = self.sandbox.root().display().to_string();
        let term = "xterm-256color".to_owned();
        [
            ("HOME", root.clone()),
            ("TMUX_TMPDIR", root),
            ("PATH", search_path()),
            ("LANG", LOCALE.into()),
            ("TERM", term),
        ]
    }

    fn flags(&self) -> [&str; 5] {
        ["-u", "-f", "/dev/null", "-S", &self.socket]
    }

    fn command(&self) -> Command {
        let mut command = Command::new(find_program("tmux"));
        command.env_clear().envs(self.environment()).current_dir(self.sandbox.root()).args(self.flags());
        command
    }

    /// Runs a tmux command, and returns its output without the trailing newlines.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.command().args(args).output().expect("tmux runs");
        assert!(output.status.success(), "tmux {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()
    }

    pub fn format(&self, pane: &str, format: &str) -> String {
        self.run(&["display-message", "-p", "-t", pane, format])
    }

    /// The pane's own value of an option, empty if it has none.
    pub fn option(&self, pane: &str, name: &str) -> String {
        self.run(&["show-options", "-pqv", "-t", pane, name])
    }

    pub fn screen(&self, pane: &str) -> String {
        self.run(&["capture-pane", "-p", "-J", "-t", pane]).trim_end().to_owned()
    }

    /// Opens a window in the background, and returns its pane.
    pub fn window(&self, command: &str) -> String {
        self.run(&["new-window", "-d", "-P", "-F", "#{pane_id}", "-t", "main:", command])
    }

    pub fn split(&self, pane: &str, command: &str) -> String {
        self.run(&["split-window", "-d", "-P", "-F", "#{pane_id}", "-t", pane, command])
    }

    /// Opens a window with an interactive shell whose prompt ends in `$ `, and waits for that prompt.
    pub fn shell(&self, command: &str) -> String {
        let pane = self.window(command);
        self.await_prompt(&pane);
        pane
    }

    /// A [`Tmux::shell`] that is bash with no start-up files.
    pub fn bash(&self) -> String {
        self.shell("exec env PS1='$ ' HISTFILE=/dev/null BASH_SILENCE_DEPRECATION_WARNING=1 bash --noprofile --norc")
    }

    /// Opens a window that is large enough for an agent's screen, and whose silent program has this name.
    pub fn program_named(&self, name: &str) -> String {
        let path = self.sandbox.path(name);
        std::os::unix::fs::symlink(find_program("sleep"), &path).unwrap();
        // The agents' screens were captured in a directory of this name, which their titles show.
        let pane = self.window(&format!("cd {} && exec {path} 600", self.sandbox.directory("project")));
        self.resize(&pane, SIZE.0, SIZE.1);
        pane
    }

    /// Whatever is written to this shows as if the pane's program had printed it.
    pub fn tty(&self, pane: &str) -> File {
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        rustix::fs::open(self.format(pane, "#{pane_tty}"), flags, Mode::empty()).expect("the pane's tty").into()
    }

    /// Shows `text` as if the pane's program had printed it, and waits until tmux has taken it in.
    pub fn print(&self, pane: &str, text: &str) {
        // OSC 7 changes nothing on the screen, and tmux handles it in order with the text.
        let receipt = format!("printed-{}", self.prints.fetch_add(1, Ordering::Relaxed));
        self.tty(pane).write_all(format!("{text}\x1b]7;{receipt}\x07").as_bytes()).unwrap();
        eventually("tmux has read the text", || self.format(pane, "#{pane_path}") == receipt);
    }

    /// Types a command at a shell's prompt, and does not wait for it.
    pub fn enter(&self, pane: &str, command: &str) {
        self.await_size(pane);
        self.run(&["send-keys", "-t", pane, "-l", "--", command]);
        eventually("the shell echoes the command", || self.screen(pane).contains(command) && !self.at_prompt(pane));
        self.run(&["send-keys", "-t", pane, "Enter"]);
    }

    /// Types a command and waits for the next prompt.
    pub fn execute(&self, pane: &str, command: &str) {
        self.enter(pane, command);
        self.await_prompt(pane);
    }

    pub fn await_prompt(&self, pane: &str) {
        eventually("the shell shows its prompt", || self.at_prompt(pane));
    }

    fn at_prompt(&self, pane: &str) -> bool {
        // For root, bash shows `\$` as `#`.
        self.screen(pane).ends_with(['$', '#'])
    }

    pub fn resize(&self, pane: &str, columns: usize, rows: usize) {
        self.run(&["resize-window", "-t", pane, "-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// tmux tells a program of a resize up to 250 ms late. If bash hears just after Enter, it draws the command
    /// again, and the first line of output lands on the same row.
    fn await_size(&self, pane: &str) {
        let (tty, wanted) = (self.tty(pane), self.format(pane, "#{pane_width}x#{pane_height}"));
        eventually("the pane's program is told its size", || {
            let size = rustix::termios::tcgetwinsize(&tty).unwrap();
            format!("{}x{}", size.ws_col, size.ws_row) == wanted
        });
    }

    /// Attaches as a person's terminal would, or with `["-CC"]` as iTerm2 would.
    pub fn attach(&self, flags: &[&str]) -> Attached {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(24, 80)).unwrap();
        let tty = rustix::termios::ttyname(&pts, Vec::new()).unwrap().into_string().unwrap();
        let command = pty_process::blocking::Command::new(find_program("tmux")).env_clear().envs(self.environment());
        let child = command.args(self.flags()).args(flags).args(["attach", "-t", "main"]).spawn(pts).unwrap();
        let attached = Attached { tty, child, output: Default::default() };
        let output = attached.output.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = std::io::Read::read(&mut &pty, &mut buffer) {
                super::lock(&output).extend_from_slice(&buffer[..count]);
            }
        });
        eventually("the client attaches", || {
            self.run(&["list-clients", "-F", "#{client_tty}"]).contains(&attached.tty)
        });
        attached
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.command().arg("kill-server").output().ok();
    }
}

impl Attached {
    /// Everything that tmux has drawn on this client.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&super::lock(&self.output)).into_owned()
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
