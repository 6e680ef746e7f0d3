//! A real bash, with prompt marks, behind a pane.

use std::io::{Read, Write};
use std::process::Child;
use std::sync::Arc;

use pty_process::blocking::{Command, Pty};
use rustix::process::{Pid, Signal, kill_process};

use super::super::sandbox::{LOCALE, find_program, search_path};
use super::super::{Sandbox, eventually};
use super::Pane;

pub struct Shell {
    /// The shell's home, and its first working directory.
    pub home: Sandbox,
    pane: Pane,
    pty: Arc<Pty>,
    child: Child,
}

impl Pane {
    /// Starts bash in this pane and waits for its prompt, `$ `.
    pub fn bash(&self) -> Shell {
        let (home, (pty, pts)) = (Sandbox::default(), self.open_tty());
        let child = Command::new(find_program("bash"))
            .args(["--noprofile", "--rcfile", &home.write(".bashrc", include_str!("bashrc")), "-i"])
            .env_clear()
            .envs([("TERM", "xterm"), ("LANG", LOCALE), ("BASH_SILENCE_DEPRECATION_WARNING", "1")])
            .env("PATH", search_path())
            .env("HOME", home.root())
            .current_dir(home.root())
            .spawn(pts)
            .expect("bash starts");
        self.set_variable("pid", child.id());
        let shell = Shell { home, pane: self.clone(), pty: Arc::new(pty), child };
        let before = shell.prompt();
        let (pane, pty) = (self.clone(), Arc::clone(&shell.pty));
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = (&*pty).read(&mut buffer) {
                pane.feed(&buffer[..count]);
            }
        });
        shell.await_prompt_after(before);
        shell
    }
}

impl Shell {
    /// Types keys as the person would.
    pub fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Types a command and waits until it has started.
    pub fn enter(&self, command: &str) {
        self.pane.set_variable("lastCommand", serde_json::Value::Null);
        self.press(&format!("{command}\n"));
        eventually("the command starts", || !self.pane.variable("lastCommand").is_null());
    }

    /// Types a command and waits for the next prompt.
    pub fn execute(&self, command: &str) {
        let before = self.prompt();
        self.press(&format!("{command}\n"));
        self.await_prompt_after(before);
    }

    /// The id of the newest prompt, once it is drawn.
    fn prompt(&self) -> Option<String> {
        let prompt = self.pane.with(|session| Some(session.screen.describe(session.screen.marks.last()?)))?;
        prompt.prompt_range.and(prompt.id)
    }

    fn await_prompt_after(&self, before: Option<String>) {
        eventually("bash shows a new prompt", || self.prompt().is_some_and(|id| Some(id) != before));
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // On a hang-up bash ends its jobs too.
        kill_process(Pid::from_child(&self.child), Signal::HUP).ok();
        self.child.wait().ok();
    }
}
