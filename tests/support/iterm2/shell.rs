//! A real shell on a real tty behind a pane, with or without shell integration.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::Arc;

use pty_process::blocking::{Command, Pty};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};

use super::super::sandbox::{LOCALE, find_program, search_path};
use super::super::{Sandbox, eventually};
use super::Pane;

pub struct Shell {
    /// The shell's home, and its first working directory.
    pub home: Sandbox,
    pane: Pane,
    pty: Arc<Pty>,
    child: Child,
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
        let child = Command::new(if program.contains('/') { program.to_owned() } else { find_program(program) })
            .args(arguments)
            .env_clear()
            .envs([("TERM", "xterm"), ("LANG", LOCALE), ("BASH_SILENCE_DEPRECATION_WARNING", "1")])
            .env("PATH", search_path())
            .env("HOME", home.root())
            .current_dir(home.root())
            .spawn(pts)
            .expect("the program starts");
        self.set_variable("pid", child.id());
        self.set_variable("path", home.root().to_str());
        self.with(|session| session.has_processes = true);
        let shell = Shell { home, pane: self.clone(), pty: Arc::new(pty), child, has_marks: false };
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

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    fn holds_terminal(&self) -> bool {
        tcgetpgrp(&*self.pty).is_ok_and(|group| group == Pid::from_child(&self.child))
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
        for signal in [Signal::HUP, Signal::TERM] {
            kill_process(Pid::from_child(&self.child), signal).ok();
        }
        self.child.wait().ok();
    }
}
