//! A workbench in a home of its own, and the tmux server that it leaves behind.

use std::ops::Deref;
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::sandbox::{LOCALE, find_program};
use crate::support::{Client, Sandbox, Server, Sshd, eventually, string};

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-server-workbench");

pub struct Bench {
    client: Client,
    pub server: Server,
    pub tmux: PrivateTmux,
    pub home: Sandbox,
}

/// The server that a workbench starts for an account whose `TMUX_TMPDIR` is this sandbox. Dropping it ends it.
pub struct PrivateTmux(pub Sandbox);

impl Bench {
    pub fn new(flags: &[&str]) -> Self {
        Self::with(flags, |server| server)
    }

    pub fn typing() -> Self {
        Self::new(&["--allow-typing", "--allowed-commands", "cat,sh"])
    }

    /// With the host `remote`, and the server that it will start there.
    pub fn reaching(sshd: &Sshd, flags: &[&str]) -> (Self, PrivateTmux) {
        furnish(&sshd.tmux.sandbox);
        let bench = Self::with(flags, |server| sshd.expose_to(server).args(&["--tmux-ssh", "remote"]));
        (bench, PrivateTmux(sshd.tmux.sandbox.clone()))
    }

    pub fn with(flags: &[&str], adjust: impl FnOnce(Server) -> Server) -> Self {
        let home = Sandbox::default();
        furnish(&home);
        let root = home.root().display().to_string();
        let server = Server::new(BINARY).env("HOME", &root).env("TMUX_TMPDIR", &root);
        let server = adjust(server.env("SHELL", "/bin/sh").env("LANG", LOCALE).args(flags));
        Self { client: server.start(), server, tmux: PrivateTmux(home.clone()), home }
    }

    /// Ends the workbench, and starts another.
    pub fn restart(&mut self) {
        std::mem::replace(&mut self.client, self.server.start()).close();
    }

    #[track_caller]
    pub fn open(&self, arguments: Value) -> String {
        string(&self.call("open_terminal", arguments), "session_id").to_owned()
    }

    /// The one record of a command in the default terminal.
    #[track_caller]
    pub fn run(&self, command: &str) -> Value {
        self.call("run_in_terminal", json!({"command": command}))["results"][0].take()
    }

    /// Begins a command in the default terminal, and gives its id.
    #[track_caller]
    pub fn launch(&self, command: &str) -> String {
        let result = self.call("run_in_terminal", json!({"command": command, "timeout_s": 0}));
        assert_eq!(result["results"][0]["state"], "running", "{result}");
        string(&result["results"][0], "command_id").to_owned()
    }

    pub fn screen(&self) -> String {
        self.text("get_screen_contents", json!({}))
    }

    #[track_caller]
    pub fn await_screen(&self, part: &str) {
        eventually(&format!("the screen shows {part:?}"), || self.screen().contains(part));
    }

    #[track_caller]
    pub fn await_job(&self, job: &str) {
        eventually(&format!("{job} is in the foreground"), || self.call("get_session_info", json!({}))["job"] == job);
    }
}

impl Deref for Bench {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

/// Keeps zsh and fish from their first-run chores.
fn furnish(home: &Sandbox) {
    home.write(".zshenv", "unsetopt global_rcs\n");
    home.write(".zshrc", "");
    home.directory(".local/share/fish/generated_completions");
    home.directory(".cache/fish/generated_completions");
}

impl PrivateTmux {
    pub fn socket(&self) -> String {
        self.0.path(&format!("tmux-{}/mcp-workbench", rustix::process::getuid().as_raw()))
    }

    fn output(&self, args: &[&str]) -> Output {
        let mut tmux = Command::new(find_program("tmux"));
        tmux.env_clear().args(["-N", "-u", "-S", &self.socket()]).args(args).output().expect("tmux runs")
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        let output = self.output(args);
        assert!(output.status.success(), "tmux {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    pub fn format(&self, pane: &str, format: &str) -> String {
        self.run(&["display-message", "-p", "-t", pane, format])
    }

    pub fn is_running(&self) -> bool {
        std::os::unix::net::UnixStream::connect(self.socket()).is_ok()
    }
}

impl Drop for PrivateTmux {
    fn drop(&mut self) {
        self.output(&["kill-server"]);
    }
}
