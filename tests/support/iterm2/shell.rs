//! A real shell on a real tty behind a pane, with or without shell integration. As on a Mac, a `login` starts it and
//! stays as its parent.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::Arc;

use pty_process::blocking::{Command, Pty};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};

use super::super::sandbox::{LOCALE, find_program, search_path};
use super::super::{Sandbox, eventually};
use super::{Pane, jobs};

pub struct Shell {
    /// The shell's home, and its first working directory.
    pub home: Sandbox,
    pane: Pane,
    pty: Arc<Pty>,
    login: Child,
    /// `None` if it ended at once.
    program: Option<Pid>,
    _launcher: Sandbox,
    has_marks: bool,
}

impl Pane {
    /// Starts bash with shell integration in this pane, and waits for its prompt, `$ `.
    pub fn bash(&self) -> Shell {
        self.start_bash(&format!("tag='{}'\n{}", self.mark_tag(), include_str!("bashrc")), true)
    }

    /// Starts bash with no shell integration and `prompt` as its `PS1`, and waits for that prompt.
    pub fn plain_bash(&self, prompt: &str) -> Shell {
        self.plain_bash_with(&format!("PS1='{}'", prompt.replace('\'', r"'\''")))
    }

    /// As [`Pane::plain_bash`], with `bashrc` as the whole start-up file.
    pub fn plain_bash_with(&self, bashrc: &str) -> Shell {
        self.start_bash(&format!("HISTFILE=/dev/null\n{bashrc}\n"), false)
    }

    /// Starts any program, such as another shell, as the pane's own. It does not wait for output.
    pub fn spawn(&self, program: &str, arguments: &[&str]) -> Shell {
        self.spawn_in(Sandbox::default(), program, arguments)
    }

    fn start_bash(&self, bashrc: &str, has_marks: bool) -> Shell {
        let home = Sandbox::default();
        let (bashrc, before) = (home.write(".bashrc", bashrc), self.newest_prompt(has_marks));
        let mut shell = self.spawn_in(home, "bash", &["--noprofile", "--rcfile", &bashrc, "-i"]);
        shell.has_marks = has_marks;
        shell.await_prompt_after(before);
        shell
    }

    fn spawn_in(&self, home: Sandbox, program: &str, arguments: &[&str]) -> Shell {
        let (pty, pts) = self.open_tty();
        let program = if program.contains('/') { program.to_owned() } else { find_program(program) };
        let command = shell_words::join([program.as_str()].iter().chain(arguments));
        let launcher = Sandbox::default();
        std::os::unix::fs::symlink("/bin/sh", launcher.path("login")).unwrap();
        let script = launcher.write("ShellLauncher", &format!("trap : INT QUIT\n{command}\nexit\n"));
        let mut login = Command::new(launcher.path("login"))
            .args(["-f", &script, "--launch_shell"])
            .env_clear()
            .envs([("TERM", "xterm"), ("LANG", LOCALE), ("BASH_SILENCE_DEPRECATION_WARNING", "1")])
            .env("PATH", search_path())
            .env("HOME", home.root())
            .current_dir(home.root())
            .spawn(pts)
            .expect("the program starts");
        let (tty, mut program) = (self.variable("tty"), None);
        eventually("login starts the program", || {
            program = jobs::started_by(login.id(), tty.as_str().unwrap()).and_then(|pid| Pid::from_raw(pid as i32));
            program.is_some() || login.try_wait().unwrap().is_some()
        });
        self.set_variable("pid", login.id());
        self.set_variable("path", home.root().to_str());
        self.with(|session| session.has_processes = true);
        let (pane, pty) = (self.clone(), Arc::new(pty));
        let shell = Shell { home, pane, pty, login, program, _launcher: launcher, has_marks: false };
        let (pane, pty) = (self.clone(), Arc::clone(&shell.pty));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = (&*pty).read(&mut buffer) {
                pane.feed(&buffer[..count]);
            }
        });
        shell
    }

    /// Tells the newest prompt from earlier ones, once it is drawn: by its mark, or else by the cursor's row.
    fn newest_prompt(&self, has_marks: bool) -> Option<String> {
        if !has_marks {
            let (row, column) = self.with(|session| session.screen.cursor());
            return (column > 0).then(|| row.to_string());
        }
        let prompt = self.with(|session| Some(session.screen.describe(session.screen.marks.last()?)))?;
        prompt.command_range.and(prompt.id)
    }
}

impl Shell {
    /// Types keys as the person would.
    pub fn press(&self, keys: &str) {
        self.pane.let_job_lag();
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Types a command and waits until it has started. Without marks, it must be no builtin, and must keep running.
    pub fn enter(&self, command: &str) {
        self.pane.set_variable("lastCommand", serde_json::Value::Null);
        self.press(&format!("{command}\n"));
        eventually("the command starts", || match self.has_marks {
            true => !self.pane.variable("lastCommand").is_null(),
            false => !self.holds_terminal(),
        });
    }

    /// Types a command and waits for the next prompt.
    pub fn execute(&self, command: &str) {
        let before = self.pane.newest_prompt(self.has_marks);
        self.press(&format!("{command}\n"));
        self.await_prompt_after(before);
    }

    /// Presses Ctrl-C, and waits for the next prompt.
    pub fn interrupt(&self) {
        eventually("the shell reads keys", || self.reads_keys());
        let before = self.pane.newest_prompt(self.has_marks);
        self.press("\x03");
        self.await_prompt_after(before);
    }

    /// Resizes the pane and its tty.
    pub fn resize(&self, columns: u16, rows: u16) {
        self.pane.resize(columns.into(), rows.into());
        self.pty.resize(pty_process::Size::new(rows, columns)).unwrap();
    }

    /// That of the pane's first process, which is its `login`.
    pub fn pid(&self) -> u32 {
        self.login.id()
    }

    fn holds_terminal(&self) -> bool {
        tcgetpgrp(&*self.pty).is_ok_and(|group| Some(group) == self.program)
    }

    /// Whether the shell's line editor is reading keys, for which it turns the tty's own line editing off.
    fn reads_keys(&self) -> bool {
        self.holds_terminal() && tcgetattr(&*self.pty).is_ok_and(|tty| !tty.local_modes.contains(LocalModes::ICANON))
    }

    fn await_prompt_after(&self, before: Option<String>) {
        eventually("the shell shows a new prompt", || {
            let is_new = self.pane.newest_prompt(self.has_marks).is_some_and(|prompt| Some(prompt) != before);
            is_new && (self.has_marks || self.reads_keys())
        });
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // On a hang-up bash ends its jobs too. Other programs ignore that if the tests run under nohup.
        if let (Ok(None), Some(program)) = (self.login.try_wait(), self.program) {
            for signal in [Signal::HUP, Signal::TERM] {
                kill_process(program, signal).ok();
            }
        }
        self.login.wait().ok();
    }
}
