//! One shared ssh connection to a host, made by the system's `ssh` with the person's own configuration.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::search_path::{USUAL_DIRECTORIES, find_program};
use crate::error::{Error, Result};

/// Never prompt, and leave out whatever a configuration adds for interactive logins.
const OPTIONS: &[&str] = &[
    "BatchMode=yes",
    "ConnectTimeout=6",
    "ServerAliveInterval=30",
    "ControlPersist=no",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
];
const READY: &str = "mcp-connected";

pub struct Ssh {
    host: String,
    /// The command that runs a batch there.
    pub client: &'static str,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    master: Option<Master>,
    failure: Option<(Instant, Error)>,
}

/// It reads our pipe until that closes, so it cannot outlive this process however that ends.
struct Master {
    process: Child,
    _stdout: BufReader<ChildStdout>,
    directory: TempDir,
}

impl Ssh {
    pub fn new(host: String, client: &'static str) -> Self {
        Self { host, client, state: Mutex::default() }
    }

    /// A process that runs `remote` on the host. It is constant, so caller text never meets the remote shell.
    pub async fn command(&self, remote: &'static str) -> Result<Command> {
        let arrived = Instant::now();
        let mut state = self.state.lock().await;
        state.master.take_if(|master| !matches!(master.process.try_wait(), Ok(None)));
        let master = match (state.master.take(), &state.failure) {
            (Some(master), _) => master,
            (None, Some((failed, error))) if *failed > arrived => return Err(error.clone()),
            (None, _) => {
                self.connect().await.inspect_err(|error| state.failure = Some((Instant::now(), error.clone())))?
            }
        };
        let remote = format!("PATH=$PATH:{USUAL_DIRECTORIES}; exec {remote}");
        Ok(self.ssh(state.master.insert(master).directory.path(), "ControlMaster=no", &remote))
    }

    /// Gives up on a connection that has stopped answering.
    pub fn disconnect(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            state.master = None;
        }
    }

    fn ssh(&self, directory: &Path, role: &str, script: &str) -> Command {
        let mut command = crate::system::child::command(find_program("ssh"));
        command.args(OPTIONS.iter().chain([&role]).flat_map(|option| ["-o", option]));
        // The login shell may be fish or csh, so it is given nothing but a quoted script for sh.
        command.arg("-S").arg(directory.join("ssh")).args(["-T", "--", &self.host, &format!("sh -c '{script}'")]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    async fn connect(&self) -> Result<Master> {
        let failed = |why: String| {
            let remedy = format!("Check that `ssh -o BatchMode=yes {} true` works", self.host);
            Error::unavailable(format!("tmux on {}", self.host), format!("{why}. {remedy}"))
        };
        // The temporary directory of macOS leaves too little of a socket path's 104 bytes.
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix("mcp-ssh-").permissions(private).tempdir_in("/tmp");
        let directory = directory.map_err(|error| failed(format!("cannot make a control directory ({error})")))?;
        let script = format!("echo {READY}; exec cat >/dev/null");
        let process = self.ssh(directory.path(), "ControlMaster=yes", &script).spawn();
        let mut process = process.map_err(|error| failed(format!("cannot run ssh ({error})")))?;
        let (Some(stdout), Some(mut stderr)) = (process.stdout.take(), process.stderr.take()) else {
            return Err(Error::Internal("Pipe"));
        };
        let (mut stdout, mut line) = (BufReader::new(stdout), Vec::new());
        while stdout.read_until(b'\n', &mut line).await.is_ok_and(|read| read > 0) {
            if line.trim_ascii_end().ends_with(READY.as_bytes()) {
                tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });
                return Ok(Master { process, _stdout: stdout, directory });
            }
            line.clear();
        }
        let mut complaint = Vec::new();
        let _ = timeout(Duration::from_secs(1), stderr.take(8192).read_to_end(&mut complaint)).await;
        let complaint = String::from_utf8_lossy(&complaint);
        Err(failed(complaint.trim().lines().next_back().unwrap_or("ssh gave up").trim_end_matches('.').into()))
    }
}
