//! `setup`, `doctor` and `completions`, run by the built program in a home of their own, with real shells and tmux.

#[path = "../support/mod.rs"]
pub mod support;

mod clients;
mod consent;
mod doctor;
mod feedback;
mod files;
mod output;
mod privacy;
mod program;
mod shells;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use support::sandbox::find_program;
use support::{Sandbox, Server};

const BINARY: &str = env!("CARGO_BIN_EXE_mcp-server-iterm2");

/// An empty home, a `PATH` with no client on it, and the program installed outside both.
struct Home {
    sandbox: Sandbox,
    program: String,
    environment: Vec<(&'static str, String)>,
}

impl Home {
    fn new() -> Self {
        Self::with_program_in("opt")
    }

    fn with_program_in(directory: &str) -> Self {
        let sandbox = Sandbox::default();
        let program = format!("{}/mcp-server-iterm2", sandbox.directory(directory));
        if std::fs::hard_link(BINARY, &program).is_err() {
            assert!(Command::new("cp").args([BINARY, &program]).status().unwrap().success());
        }
        let environment = vec![("HOME", sandbox.directory("home")), ("PATH", sandbox.directory("bin"))];
        Self { sandbox, program, environment }
    }

    /// With a settings directory for each client.
    fn with_clients(self) -> Self {
        for directory in [".claude", "Library/Application Support/Claude", ".codex", ".gemini"] {
            self.sandbox.directory(&format!("home/{directory}"));
        }
        self
    }

    fn env(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    /// Puts one of the system's programs on `PATH`.
    fn offer(&self, name: &str) {
        std::os::unix::fs::symlink(find_program(name), self.sandbox.path(&format!("bin/{name}"))).unwrap();
    }

    fn path(&self, name: &str) -> String {
        self.sandbox.path(&format!("home/{name}"))
    }

    fn write(&self, name: &str, contents: &str) -> String {
        self.sandbox.write(&format!("home/{name}"), contents)
    }

    fn read(&self, name: &str) -> String {
        self.sandbox.read(&format!("home/{name}"))
    }

    #[track_caller]
    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).expect("JSON")
    }

    fn server(&self) -> Server {
        self.environment.iter().fold(Server::new(&self.program), |server, (name, value)| server.env(name, value))
    }

    /// Runs `setup --yes`, which must succeed, and gives what it printed.
    #[track_caller]
    fn setup(&self, flags: &[&str]) -> String {
        let finished = self.server().args(&["setup", "--yes"]).run(flags);
        assert_eq!(finished.code, Some(0), "{finished:?}");
        finished.stdout
    }

    /// Every file with its text, and every directory.
    fn contents(&self) -> BTreeMap<PathBuf, Option<String>> {
        let (mut found, mut pending) = (BTreeMap::new(), vec![PathBuf::from(self.path(""))]);
        while let Some(path) = pending.pop() {
            pending.extend(Path::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
            let text = std::fs::read(&path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            found.insert(path, text);
        }
        found
    }
}
