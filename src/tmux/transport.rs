//! Running a batch on a tmux server without attaching to it or starting it.
//!
//! Each batch goes to the stdin of a short-lived `tmux -N source-file -`. Starting that client is most
//! of the cost of a read, so while calls keep coming one is started ahead of time.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::batch::{Batch, Reply};
use super::ssh::Ssh;
use crate::backend::REQUEST_DEADLINE;
use crate::error::{Error, Result};
use crate::locked;

/// Where tmux is installed when a GUI client's `PATH`, or that of an ssh command, leaves it out.
pub const USUAL_DIRECTORIES: &str =
    "/opt/homebrew/bin:/usr/local/bin:/opt/local/bin:/home/linuxbrew/.linuxbrew/bin:/usr/bin:/bin";
/// A waiting client keeps a server with no sessions from exiting, so it does not wait long.
const SPARE_LIFETIME: Duration = Duration::from_millis(750);
/// sshd allows ten sessions on a connection by default.
const CLIENTS_AT_ONCE: usize = 6;
const MAX_REPLY_BYTES: usize = 128 << 20;

pub enum Route {
    Local { socket: PathBuf },
    Remote(Box<Ssh>),
}

#[derive(Clone)]
pub struct Transport(Arc<Inner>);

struct Inner {
    name: String,
    route: Route,
    permits: Semaphore,
    spare: Mutex<Option<(Instant, Client)>>,
}

impl Transport {
    /// `name` stands for the server in messages.
    pub fn new(name: String, route: Route) -> Self {
        Self(Arc::new(Inner { name, route, permits: Semaphore::new(CLIENTS_AT_ONCE), spare: Mutex::default() }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn route(&self) -> &Route {
        &self.0.route
    }

    pub async fn run(&self, batch: Batch) -> Result<Reply> {
        let inner = self.0.clone();
        // In a task of its own, a batch runs to its end even if the call is cancelled.
        let task = tokio::spawn(async move {
            let outcome = timeout(REQUEST_DEADLINE, inner.run(&batch)).await;
            if let (Err(_), Route::Remote(ssh)) = (&outcome, &inner.route) {
                ssh.disconnect();
            }
            outcome.unwrap_or_else(|_| Err(Error::timed_out(&inner.name)))
        });
        task.await.unwrap_or(Err(Error::Internal("Panic")))
    }
}

impl Inner {
    async fn run(self: &Arc<Self>, batch: &Batch) -> Result<Reply> {
        let _permit = self.permits.acquire().await;
        let spare = locked(&self.spare).take();
        // A spare that answers nothing was waiting on a server that has gone since.
        let mut outcome = Err(String::new());
        if let Some((_, client)) = spare {
            outcome = client.exchange(batch).await;
        }
        if outcome.is_err() {
            outcome = self.start_client().await?.exchange(batch).await;
        }
        let reply = outcome.map_err(|complaint| self.explain(&complaint))?;
        tokio::spawn(self.clone().keep_a_spare());
        Ok(reply)
    }

    async fn keep_a_spare(self: Arc<Self>) {
        // Starting a process holds up this thread, so let the caller's answer go out first.
        sleep(Duration::from_millis(1)).await;
        if locked(&self.spare).is_some() {
            return;
        }
        let Ok(client) = self.start_client().await else { return };
        let expiry = Instant::now() + SPARE_LIFETIME;
        if let Some((_, surplus)) = locked(&self.spare).replace((expiry, client)) {
            surplus.dismiss();
        }
        sleep_until(expiry).await;
        if let Some((_, unused)) = locked(&self.spare).take_if(|(its_expiry, _)| *its_expiry == expiry) {
            unused.dismiss();
        }
    }

    async fn start_client(&self) -> Result<Client> {
        let mut command = match &self.route {
            Route::Local { socket } if !socket.exists() => return Err(Error::NotRunning(self.name.clone())),
            Route::Local { socket } => {
                let mut command = crate::child::command(find_program("tmux"));
                // Without -u, a client with no locale turns every non-ASCII character of a format into `_`.
                command.args(["-N", "-u", "-S"]).arg(socket).args(["source-file", "-"]);
                command.env_remove("TMUX").env_remove("TMUX_PANE");
                command
            }
            Route::Remote(ssh) => ssh.command(ssh.client).await?,
        };
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        child.map(Client).map_err(|error| {
            Error::unavailable(&self.name, format!("cannot run its client ({error}). Install it, or add it to PATH"))
        })
    }

    fn explain(&self, complaint: &str) -> Error {
        let gone = ["no server running", "No such file or directory)", "server exited"];
        if gone.iter().any(|phrase| complaint.contains(phrase)) {
            return Error::NotRunning(self.name.clone());
        }
        let why = match complaint.lines().next_back() {
            _ if complaint.contains("option -- N") => "tmux 3.2 or later is needed",
            Some(line) => line.trim_end_matches('.'),
            None => "it gave no answer that we understand. Check for a command-alias that replaces display-message",
        };
        Error::unavailable(&self.name, why)
    }
}

/// The first such program on `PATH` or in the usual directories, else the bare name.
pub fn find_program(name: &str) -> PathBuf {
    let directories = format!("{}:{USUAL_DIRECTORIES}", crate::env("PATH").unwrap_or_default());
    let mut candidates = directories.split(':').map(|directory| Path::new(directory).join(name));
    candidates.find(|path| path.is_absolute() && path.is_file()).unwrap_or_else(|| name.into())
}

/// A tmux client that is waiting for its script.
struct Client(Child);

impl Client {
    /// On failure, gives what the client said.
    async fn exchange(mut self, batch: &Batch) -> std::result::Result<Reply, String> {
        let (Some(mut stdin), Some(stdout)) = (self.0.stdin.take(), self.0.stdout.as_mut()) else {
            return Err(String::new());
        };
        // A client that could not connect has exited, and says why below.
        let _ = stdin.write_all(batch.script().as_bytes()).await;
        drop(stdin);
        let (end, mut output) = (batch.end(), Vec::with_capacity(16 << 10));
        while !output.ends_with(end.as_bytes()) && stdout.read_buf(&mut output).await.is_ok_and(|read| read > 0) {
            if output.len() > MAX_REPLY_BYTES {
                return Err("its reply exceeds limit of 128 MiB. Ask for fewer lines".into());
            }
        }
        let mut reply = batch.reply(output);
        let mut complaint = Vec::new();
        if let Some(stderr) = self.0.stderr.take().filter(|_| !reply.as_ref().is_some_and(|reply| reply.complete)) {
            let _ = timeout(Duration::from_secs(1), stderr.take(2048).read_to_end(&mut complaint)).await;
        }
        self.dismiss();
        let complaint = String::from_utf8_lossy(&complaint).trim().to_owned();
        reply.iter_mut().for_each(|reply| reply.complaint.clone_from(&complaint));
        reply.ok_or(complaint)
    }

    /// Lets the client exit by itself, and kills it only if it does not.
    fn dismiss(mut self) {
        self.0.stdin.take();
        let deadline = Instant::now() + Duration::from_secs(1);
        tokio::spawn(async move { timeout_at(deadline, self.0.wait()).await });
    }
}
