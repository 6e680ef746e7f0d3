//! How the server under test is started.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use pty_process::blocking::Pts;

use super::sandbox::search_path;
use super::{Client, Era, Sandbox, Viewer};

/// A command line and an environment that reach no terminal until a test points them at one.
#[derive(Clone)]
pub struct Server {
    command: Vec<String>,
    environment: BTreeMap<String, String>,
    era: Era,
    sandbox: Sandbox,
}

/// What a one-shot command printed.
#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Server {
    pub fn new(binary: &str) -> Self {
        let sandbox = Sandbox::default();
        let environment = [
            ("HOME", sandbox.directory("home")),
            ("PATH", search_path()),
            // The directory must exist, or tmux falls back to the socket of the person running the tests.
            ("TMUX_TMPDIR", sandbox.directory("tmux")),
            ("MCP_ITERM2_OSASCRIPT", sandbox.path("no-osascript")),
        ];
        let environment = environment.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { command: vec![binary.to_owned()], environment, era: Era::Handshake, sandbox }
    }

    pub fn args(mut self, args: &[&str]) -> Self {
        self.command.extend(args.iter().map(|arg| (*arg).to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.environment.insert(name.to_owned(), value.into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        assert_ne!(name, "TMUX_TMPDIR", "it keeps the server away from the default tmux socket");
        self.environment.remove(name);
        self
    }

    /// Puts a `ps` that answers in Apple's manner first on `PATH`. A Mac runs its own.
    pub fn with_apples_ps(self) -> Self {
        self.env("PATH", format!("{}/tests/support/Apple tools:{}", env!("CARGO_MANIFEST_DIR"), search_path()))
    }

    pub fn era(mut self, era: Era) -> Self {
        self.era = era;
        self
    }

    /// Runs the server as the trailing arguments of `wrapper`.
    pub fn through(mut self, wrapper: &[&str]) -> Self {
        self.command.splice(0..0, wrapper.iter().map(|word| (*word).to_owned()));
        self
    }

    /// The bare command, for callers that want to own the pipes.
    pub fn command(&self) -> Command {
        // A server in the terminal of the person running the tests would rightly disbelieve its environment.
        let detach = std::fs::File::open("/dev/tty").is_ok().then_some(["perl", "-MPOSIX", "-e", "setsid; exec @ARGV"]);
        let mut words = detach.into_iter().flatten().chain(self.command.iter().map(String::as_str));
        let mut command = Command::new(words.next().expect("a program"));
        command.args(words).env_clear().envs(&self.environment).current_dir(self.sandbox.root());
        command
    }

    /// The same, for callers that give it a terminal.
    pub fn command_for_a_tty(&self) -> pty_process::blocking::Command {
        pty_process::blocking::Command::new(&self.command[0])
            .args(&self.command[1..])
            .env_clear()
            .envs(&self.environment)
    }

    /// Serves MCP.
    pub fn start(&self) -> Client {
        let child = self.command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        Client::attach(child.expect("the server starts"), self.era, self.sandbox.clone())
    }

    /// Serves MCP with `tty` as the controlling terminal.
    pub fn start_on(&self, tty: Pts) -> Client {
        let child =
            self.command_for_a_tty().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn(tty);
        Client::attach(child.expect("the server starts"), self.era, self.sandbox.clone())
    }

    /// Runs a subcommand in a terminal of 100 by 30, as a person would.
    pub fn view(&self, args: &[&str]) -> Viewer {
        let command = pty_process::blocking::Command::new(&self.command[0]).args(&self.command[1..]).args(args);
        Viewer::start(command.env_clear().env("TERM", "xterm-256color").envs(&self.environment), self.sandbox.clone())
    }

    /// Runs a subcommand to its end.
    pub fn run(&self, args: &[&str]) -> Finished {
        let output = self.command().args(args).stdin(Stdio::null()).output().expect("the command starts");
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).expect("UTF-8");
        Finished { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}
