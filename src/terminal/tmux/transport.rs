//! Running batches on a tmux server without attaching to it or starting it.
//!
//! Each batch goes to the stdin of a short-lived `tmux -N source-file -`. Starting that client is most of the cost of
//! a read, so small reads that are asked for together share one, and while calls keep coming one is started early.
//!
//! `run` may send a batch twice. `run_once` never does, and is for one that types, or starts or closes something.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, sleep, sleep_until};

use super::batch::{Batch, Reply};
use super::client::Client;
use super::search_path::find_program;
use super::ssh::Ssh;
use crate::error::{Error, Result};
use crate::sync::locked;
use crate::system::deadline::timeout;
use crate::terminal::REQUEST_DEADLINE;

/// How long a client that was started early waits for work. It keeps a server with no sessions from exiting.
const SPARE_LIFETIME: Duration = Duration::from_millis(750);
/// The most clients that serve calls at one time. sshd allows ten sessions on a connection by default.
const CLIENTS_AT_ONCE: usize = 6;
/// The most rows that batches which share a client may read. The server does nothing else meanwhile.
const SHARED_ROWS: u64 = 10_000;
/// What a client says when the server hangs up on it: because it is exiting, or does not understand the client.
const HUNG_UP: &str = "server exited";
/// The pauses after which a server that hung up is tried again. One that is exiting has gone by the last.
const HANG_UP_RETRIES: [Duration; 3] =
    [Duration::from_millis(10), Duration::from_millis(100), Duration::from_millis(600)];
const CLIENT_IS_OLDER: &str = "the tmux client is older than the running server, which turns it away. \
                               Put the tmux that started the server first on PATH";
/// What a client says when it has reached no server.
const NO_SERVER: [&str; 2] = ["no server running", "No such file or directory)"];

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
    waiting: Mutex<VecDeque<Request>>,
    spare: Mutex<Option<(Instant, Client)>>,
}

struct Request {
    batch: Batch,
    /// About how many rows it reads. `None` if it must have a client to itself.
    rows: Option<u64>,
    may_repeat: bool,
    asked: Instant,
    outcome: oneshot::Sender<Result<Reply>>,
}

impl Transport {
    /// `name` stands for the server in messages.
    pub fn new(name: String, route: Route) -> Self {
        let permits = Semaphore::new(CLIENTS_AT_ONCE);
        Self(Arc::new(Inner { name, route, permits, waiting: Mutex::default(), spare: Mutex::default() }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn route(&self) -> &Route {
        &self.0.route
    }

    /// Runs a batch that does no harm if it runs twice. It runs to its end even if the call is cancelled.
    pub async fn run(&self, batch: Batch) -> Result<Reply> {
        self.request(batch, true).await
    }

    /// Runs a batch at most once. If its reply is lost, the error says that it may have run.
    #[cfg(feature = "workbench")]
    pub async fn run_once(&self, batch: Batch) -> Result<Reply> {
        self.request(batch, false).await
    }

    async fn request(&self, batch: Batch, may_repeat: bool) -> Result<Reply> {
        let ((outcome, receiver), asked) = (oneshot::channel(), Instant::now());
        self.0.enqueue(Request { rows: batch.rows_read().filter(|_| may_repeat), batch, may_repeat, asked, outcome });
        match timeout(REQUEST_DEADLINE, receiver).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(_)) if asked.elapsed() < REQUEST_DEADLINE => Err(Error::Internal("Panic")),
            _ => {
                self.0.give_up_connection();
                let error = Error::timed_out(self.name());
                Err(if may_repeat { error } else { error.after_acting() })
            }
        }
    }

    /// Runs batches that pause between them on one client, and hands over each reply, with its index, as it comes.
    /// It neither takes nor leaves a spare client, so that watching does not keep an empty server alive.
    pub async fn stream(&self, batches: &[Batch], mut take: impl FnMut(usize, Reply)) -> Result<()> {
        let stream = async {
            let mut client = self.0.start_client().await?;
            client.send(batches).await;
            for (index, batch) in batches.iter().enumerate() {
                take(index, client.reply(batch).await.map_err(|complaint| self.0.explain(&complaint))?);
            }
            client.dismiss();
            Ok(())
        };
        timeout(REQUEST_DEADLINE, stream).await.unwrap_or_else(|_| {
            self.0.give_up_connection();
            Err(Error::timed_out(self.name()))
        })
    }
}

impl Inner {
    fn enqueue(self: &Arc<Self>, request: Request) {
        locked(&self.waiting).push_back(request);
        tokio::spawn(self.clone().serve());
    }

    /// Serves the next requests, unless an earlier task has taken them all along with its own.
    async fn serve(self: Arc<Self>) {
        let _permit = self.permits.acquire().await;
        let mut group = self.next_group();
        let work = async {
            if group.len() > 1 {
                self.run_together(group).await;
            } else if let Some(request) = group.pop() {
                let outcome = match request.may_repeat {
                    true => self.run_alone(&request.batch).await,
                    false => self.run_once(&request.batch).await,
                };
                let _ = request.outcome.send(outcome);
            }
        };
        let _ = timeout(REQUEST_DEADLINE, work).await;
    }

    /// The oldest request, and those after it that can share its client.
    fn next_group(&self) -> Vec<Request> {
        let mut waiting = locked(&self.waiting);
        waiting.retain(|request| !request.outcome.is_closed() || request.asked.elapsed() < REQUEST_DEADLINE);
        let totals = waiting.iter().scan(0, |total: &mut u64, request| {
            *total = total.saturating_add(request.rows?);
            Some(*total)
        });
        let count = totals.take_while(|total| *total <= SHARED_ROWS).count().max(1).min(waiting.len());
        waiting.drain(..count).collect()
    }

    /// Runs reads on one client. tmux does not say which command an error belongs to, so any that fails runs again
    /// alone.
    async fn run_together(self: &Arc<Self>, group: Vec<Request>) {
        let mut client = match self.spare_or_new_client().await {
            Ok(client) => client,
            Err(error) => return group.into_iter().for_each(|request| drop(request.outcome.send(Err(error.clone())))),
        };
        client.send(Vec::from_iter(group.iter().map(|request| &request.batch))).await;
        for request in group {
            match client.reply(&request.batch).await {
                Ok(reply) if reply.complete => drop(request.outcome.send(Ok(reply))),
                _ => self.enqueue(Request { rows: None, ..request }),
            }
        }
        client.dismiss();
        tokio::spawn(self.clone().keep_a_spare());
    }

    async fn run_alone(self: &Arc<Self>, batch: &Batch) -> Result<Reply> {
        // A spare that answers nothing was waiting on a server that has gone since.
        if let Some(spare) = self.take_spare()
            && let Ok(reply) = self.exchange(spare, batch).await
        {
            return Ok(reply);
        }
        let mut retries = HANG_UP_RETRIES.into_iter();
        loop {
            match self.exchange(self.start_client().await?, batch).await {
                Err(complaint) if complaint.contains(HUNG_UP) => match retries.next() {
                    Some(pause) => sleep(pause).await,
                    None => return Err(Error::unavailable(&self.name, CLIENT_IS_OLDER)),
                },
                outcome => return outcome.map_err(|complaint| self.explain(&complaint)),
            }
        }
    }

    /// Uses a new client, since a spare that answers nothing leaves it open whether the batch ran.
    async fn run_once(self: &Arc<Self>, batch: &Batch) -> Result<Reply> {
        let complaint = match self.exchange(self.start_client().await?, batch).await {
            Ok(reply) => return Ok(reply),
            Err(complaint) => complaint,
        };
        if NO_SERVER.iter().any(|phrase| complaint.contains(phrase)) {
            return Err(self.explain(&complaint));
        }
        // An empty batch shows whether the server has gone, and with it all that ours could have acted on.
        match self.run_alone(&Batch::new([])).await {
            Err(gone @ Error::NotRunning(_)) => Err(gone),
            Err(error) => Err(error.after_acting()),
            Ok(_) => Err(Error::unavailable(&self.name, "its reply was lost").after_acting()),
        }
    }

    /// Runs one batch. On failure, gives what the client said.
    async fn exchange(self: &Arc<Self>, mut client: Client, batch: &Batch) -> std::result::Result<Reply, String> {
        client.send([batch]).await;
        let mut reply = client.reply(batch).await?;
        if reply.complete {
            tokio::spawn(self.clone().keep_a_spare());
        } else {
            reply.complaint = client.complaint().await;
            if client.was_cut_short {
                return Err(reply.complaint);
            }
        }
        client.dismiss();
        Ok(reply)
    }

    fn take_spare(&self) -> Option<Client> {
        locked(&self.spare).take().map(|(_, client)| client)
    }

    async fn spare_or_new_client(&self) -> Result<Client> {
        match self.take_spare() {
            Some(client) => Ok(client),
            None => self.start_client().await,
        }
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
        let command = match &self.route {
            Route::Local { socket } if !socket.exists() => return Err(Error::NotRunning(self.name.clone())),
            Route::Local { socket } => {
                let mut command = crate::system::child::command(find_program("tmux"));
                // Without -u, a client with no locale turns every non-ASCII character of a format into `_`.
                command.args(["-N", "-u", "-S"]).arg(socket).args(["source-file", "-"]);
                command.env_remove("TMUX").env_remove("TMUX_PANE");
                // Ctrl-Z stops our process group, and a server cannot exit while one of its clients is stopped.
                command.process_group(0);
                command
            }
            Route::Remote(ssh) => ssh.command(ssh.client).await?,
        };
        Client::start(command).map_err(|error| {
            Error::unavailable(&self.name, format!("cannot run its client ({error}). Install it, or add it to PATH"))
        })
    }

    /// Drops an ssh connection that has stopped answering, so that the next call makes a new one.
    fn give_up_connection(&self) {
        if let Route::Remote(ssh) = &self.route {
            ssh.disconnect();
        }
    }

    /// The error for what a client said instead of a reply.
    fn explain(&self, complaint: &str) -> Error {
        if NO_SERVER.iter().chain([&HUNG_UP]).any(|phrase| complaint.contains(phrase)) {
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
